//! Statements that change rows or move them in bulk.

use super::{Expr, FromItem, Ident, NamedOption, ObjectName, Query, SelectItem, With};

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub with: Option<With>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    /// Written as `INSERT INTO STREAM`, so the target must be a stream.
    pub into_stream: bool,
    pub columns: Vec<Ident>,
    /// For each of `columns`, the way to the part of it that is given: empty for the whole.
    pub paths: Vec<Vec<super::Step>>,
    /// `None` is `DEFAULT VALUES`.
    pub source: Option<Query>,
    pub overriding: Option<Overriding>,
    pub on_conflict: Option<OnConflict>,
    pub returning: Vec<SelectItem>,
}

/// `OVERRIDING SYSTEM VALUE` or `OVERRIDING USER VALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overriding {
    System,
    User,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    pub target: ConflictTarget,
    /// Empty for `DO NOTHING`.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConflictTarget {
    /// None is written, which only `DO NOTHING` allows.
    Any,
    /// `(keys) [WHERE predicate]`
    Keys {
        keys: Vec<Expr>,
        predicate: Option<Expr>,
    },
    Constraint(Ident),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Update {
    pub with: Option<With>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    /// `SET (a, b) = (x, y)` is two assignments.
    pub assignments: Vec<Assignment>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    /// As for a table in `FROM`.
    pub system_columns: bool,
    pub returning: Vec<SelectItem>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: Ident,
    pub value: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Delete {
    pub with: Option<With>,
    pub table: ObjectName,
    pub alias: Option<Ident>,
    pub using: Vec<FromItem>,
    pub filter: Option<Expr>,
    /// As for a table in `FROM`.
    pub system_columns: bool,
    pub returning: Vec<SelectItem>,
}

/// `COPY table FROM`
#[derive(Clone, Debug, PartialEq)]
pub struct CopyFrom {
    pub table: ObjectName,
    pub columns: Vec<Ident>,
    /// `None` is `STDIN`.
    pub file: Option<String>,
    /// In the parenthesised form: the old `CSV HEADER FORCE QUOTE *` is `format csv, header, force_quote *`.
    pub options: Vec<NamedOption>,
    pub filter: Option<Expr>,
}

/// `COPY ... TO`
#[derive(Clone, Debug, PartialEq)]
pub struct CopyTo {
    pub source: CopySource,
    /// `None` is `STDOUT`.
    pub file: Option<String>,
    /// As for [`CopyFrom`].
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopySource {
    Table { name: ObjectName, columns: Vec<Ident> },
    Query(Box<Query>),
    Subscription(Box<super::Subscribe>),
}
