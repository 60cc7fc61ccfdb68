//! `MERGE`.

use super::{Assignment, Expr, FromItem, Ident, Insert, ObjectName, With};

#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub with: Option<With>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub source: FromItem,
    pub condition: Expr,
    pub clauses: Vec<MergeClause>,
}

/// `WHEN [NOT] MATCHED [AND condition] THEN action`
#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub matched: bool,
    pub condition: Option<Expr>,
    pub action: MergeAction,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    Update(Vec<Assignment>),
    Delete,
    /// Into the statement's table, of one row.
    Insert(Box<Insert>),
    Nothing,
}
