//! Correlation. A subquery that reads the enclosing row is kept once, for all enclosing rows together.
//!
//! The distinct values that it reads make its **domain**, and each gets a number. Every row within the subquery carries
//! the number and the values of the entry that it belongs to, and every operator there adds the number to its keys. Rows
//! that know nothing of the domain get those by a join with it. For `(SELECT count(*) FROM b WHERE b.g = a.g)`:
//!
//! ```text
//! a.g        domain      joined with b    counted, by number    joined with a, by number
//! 5, 5, 7    #1 5, #2 7  #1 (5), #1 (5)   #1 2, #2 0            5 2, 5 2, 7 0
//! ```
//!
//! So the subquery sees no value that no enclosing row has, and a change costs what it touches. This is the unnesting of
//! Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).

use weir_plan::{Column, ColumnId};
use weir_storage::Row;

use super::Flow;
use crate::rows::Weight;

#[derive(Clone)]
pub struct Domain {
    pub number: Column,
    pub columns: Vec<ColumnId>,
    /// That of its entries.
    pub flow: Flow,
}

/// What one step has brought to a subquery from outside.
#[derive(Default)]
pub struct Dependence {
    /// The enclosing rows, each ending in its entry's number, with its weight and its [`Run::change`](super::Run).
    pub rows: Vec<(Row, Weight, u64)>,
    /// The entries that have come or gone, each as its number and its values.
    pub entries: Vec<(Row, Weight)>,
}

impl Domain {
    /// The number first.
    pub fn ids(&self) -> impl Iterator<Item = ColumnId> {
        [self.number.id].into_iter().chain(self.columns.iter().copied())
    }

    pub fn slots(&self) -> Vec<usize> {
        self.ids().map(|id| id.0 as usize).collect()
    }
}
