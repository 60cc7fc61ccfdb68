//! An expectation as the catalog keeps it.

pub use weir_parser::ast::OnViolation;

use crate::{ObjectId, ViewDefinition};

/// A rule on the rows of a table or stream. It has the schema and the owner of that relation.
#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    pub id: ObjectId,
    pub table: ObjectId,
    pub name: String,
    pub action: OnViolation,
    /// Bound as a policy's condition is. Its first input is the table.
    pub condition: ViewDefinition,
    /// Its own table in storage, which the catalog does not list: `(hour timestamptz, checked int8, violated int8)`.
    pub counts: ObjectId,
}
