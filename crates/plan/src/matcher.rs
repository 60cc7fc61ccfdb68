//! What a matcher is defined by. Its relation has a row for each of its table's: the key, the cluster and the score.

use crate::{ObjectId, Table, TableKind};

#[derive(Clone, Debug, PartialEq)]
pub struct Matcher {
    pub table: ObjectId,
    /// The position of that table's primary key, and the key's index.
    pub key: usize,
    pub key_index: ObjectId,
    pub columns: Vec<MatchedColumn>,
    /// The pipe that keeps its rows, and has its options.
    pub keeper: ObjectId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MatchedColumn {
    pub position: usize,
    /// `None` leaves it to be inferred.
    pub kind: Option<String>,
}

impl Matcher {
    /// The positions of its relation's columns.
    pub const KEY: usize = 0;
    pub const CLUSTER: usize = 1;
    pub const SCORE: usize = 2;

    /// The positions of the table's columns that it reads, the key first.
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        [self.key].into_iter().chain(self.columns.iter().map(|column| column.position))
    }
}

impl Table {
    pub fn matcher(&self) -> Option<&Matcher> {
        if let TableKind::Matcher(matcher) = &self.kind { Some(matcher) } else { None }
    }
}
