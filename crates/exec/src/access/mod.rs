//! Chooses how to read tables and how to join them.
//!
//! A choice here changes speed, never an answer. An index or a group's bounds only narrow where a scan looks: the scan
//! still tests its whole filter, and a join all its conditions.
//!
//! Costs are in units of one row of a sequential scan, about 20 ns.

mod join;
mod path;
mod pattern;
mod restriction;
mod work;

pub(crate) use self::join::Method;
pub(crate) use self::path::{Path, Span, extreme_paths};
pub(crate) use self::pattern::{after_prefix, fixed_prefix};
pub(crate) use self::restriction::{Edge, Restriction, Test, Wanted};
pub use self::work::estimated_work;
pub(crate) use self::work::{for_each_subplan, limit_share, suits_another_engine};

/// One descent of an index.
const SEEK: f64 = 20.0;
/// One row fetched through an index.
const FETCH: f64 = 6.0;
/// One row put into a hash table.
const BUILD: f64 = 6.0;
/// One lookup in a hash table.
const PROBE: f64 = 2.0;
/// One row of a full sort.
const SORT: f64 = 15.0;

/// An index pays for up to this share of a table's rows.
pub(crate) const WIDEST_RANGE: f64 = 1.0 / FETCH;
