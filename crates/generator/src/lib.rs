//! Random schemas, data and statements from a seed, run on a reference and on both of Weir's engines.
//!
//! `grammar` turns a tree of `choices` into SQL whose answer is determined, `verdict` compares two answers, and
//! `trial` runs a seed and shrinks each difference to a short script. `text_search` draws texts and queries of its own.
//! Like `weir-slt`, this crate knows Weir only as a connection.

mod choices;
mod grammar;
mod text_search;
mod trial;
mod verdict;

pub use text_search::TextReport;
pub use trial::{Fault, Report, Sides};
