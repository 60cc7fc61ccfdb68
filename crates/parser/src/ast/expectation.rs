//! Expectations: rules that every row written to a table or stream is tested against.

use super::{Expr, Ident, ObjectName, Sourced};

#[derive(Clone, Debug, PartialEq)]
pub enum ExpectationStatement {
    Create(Box<CreateExpectation>),
    Alter { name: ObjectName, if_exists: bool, change: ExpectationChange },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateExpectation {
    /// If it has a schema, that must be the table's.
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub table: ObjectName,
    pub condition: Sourced<Expr>,
    pub action: OnViolation,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpectationChange {
    Rename(Ident),
    Action(OnViolation),
}

/// What becomes of a row that breaks an expectation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnViolation {
    #[default]
    Warn,
    Reject,
    Fail,
}

impl OnViolation {
    pub const ALL: [OnViolation; 3] = [OnViolation::Warn, OnViolation::Reject, OnViolation::Fail];

    /// In lower case.
    pub fn keyword(self) -> &'static str {
        match self {
            OnViolation::Warn => "warn",
            OnViolation::Reject => "reject",
            OnViolation::Fail => "fail",
        }
    }
}
