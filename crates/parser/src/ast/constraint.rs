//! Constraints, as `CREATE TABLE` and `ALTER TABLE` write them. One on a column has the form of one on the table.

use super::{Expr, Ident, NamedOption, ObjectName, Sourced};

/// Each kind in the order written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constraints {
    pub keys: Vec<KeyConstraint>,
    pub checks: Vec<CheckConstraint>,
    pub foreign_keys: Vec<ForeignKeyConstraint>,
}

/// `[CONSTRAINT name] PRIMARY KEY | UNIQUE (columns) [INCLUDE (columns)] [WITH (options)] [USING INDEX TABLESPACE name]`
#[derive(Clone, Debug, PartialEq)]
pub struct KeyConstraint {
    pub name: Option<Ident>,
    pub primary: bool,
    /// Empty just when there is a `using_index` or an `exclusion`.
    pub columns: Vec<Ident>,
    /// `ADD PRIMARY KEY USING INDEX name`, which only `ALTER TABLE` takes.
    pub using_index: Option<Ident>,
    pub exclusion: Option<Box<Exclusion>>,
    pub include: Vec<Ident>,
    pub nulls_not_distinct: bool,
    pub timing: Timing,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
    pub position: usize,
}

/// `EXCLUDE [USING method] (key WITH operator, ...) [WHERE (predicate)]`
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion {
    pub method: Option<Ident>,
    pub keys: Vec<(super::IndexKey, Ident)>,
    pub predicate: Option<Sourced<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CheckConstraint {
    pub name: Option<Ident>,
    pub expr: Sourced<Expr>,
    pub not_valid: bool,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForeignKeyConstraint {
    pub name: Option<Ident>,
    pub columns: Vec<Ident>,
    pub parent: ObjectName,
    /// Empty for the parent's primary key.
    pub parent_columns: Vec<Ident>,
    pub match_full: bool,
    pub on_update: ReferentialAction,
    pub on_delete: ReferentialAction,
    /// `ON DELETE SET NULL (columns)` or `SET DEFAULT (columns)`. Empty for all of the key's.
    pub delete_sets: Vec<Ident>,
    pub timing: Timing,
    pub not_valid: bool,
    pub position: usize,
}

/// What becomes of the rows that refer to a key which is deleted or changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReferentialAction {
    #[default]
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

/// When a constraint is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Timing {
    #[default]
    NotDeferrable,
    /// `DEFERRABLE INITIALLY IMMEDIATE`
    Immediate,
    /// `DEFERRABLE INITIALLY DEFERRED`
    Deferred,
}

impl Timing {
    pub fn is_deferrable(self) -> bool {
        self != Timing::NotDeferrable
    }
}
