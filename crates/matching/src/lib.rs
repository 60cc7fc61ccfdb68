//! Finding the records that stand for the same thing, with no labels.
//!
//! ```text
//! records --infer--> kinds --field--> fields --tidy--> store --candidates--> pairs --compare--> outcomes
//!                                                                       learn <--/         \--> model --> cluster
//! ```
//!
//! A column becomes one or more **fields**: a name has a given and a family part. Two values of a field compare to an
//! **outcome**, which says how alike they are and how often strangers are as alike. The **model** turns a pair's
//! outcomes into a **weight**, the base-2 logarithm of the odds that it is one thing. A **score** is that probability.
//!
//! Results depend on the rows and their order, and not on the threads.

mod candidates;
mod cluster;
mod compare;
mod field;
mod host;
mod index;
mod infer;
mod kind;
mod learn;
mod link;
mod model;
mod probe;
mod records;
mod store;
mod terms;
mod tidy;
mod vocabulary;

pub use cluster::{Decision, Member};
pub use host::{Host, Stopped};
pub use index::{Index, Pair};
pub use kind::{Column, Kind, Typed};
pub use link::link;
pub use model::{FieldFacts, Model, Reason, Reasons};
pub use probe::Probe;
pub use records::{LONGEST_VALUE, Records};
pub use tidy::is_placeholder;

/// Rows are numbered from 0 as they are added, and no number is used twice.
pub type Row = u32;

/// More could round every class's likelihood to zero.
pub const MOST_COLUMNS: usize = 32;

/// A pair matches if that is likelier than not.
pub const THRESHOLD: f64 = 0.5;

/// The cluster of each row, in their order.
pub fn duplicates(records: Records, threshold: f64, host: &dyn Host) -> Result<Vec<Member>, Stopped> {
    let rows = Vec::from_iter(0..records.len() as Row);
    let index = Index::train(records, host)?;
    let pairs = index.pairs(threshold, host)?;
    index.cluster(&rows, &pairs, &[], threshold, host)
}
