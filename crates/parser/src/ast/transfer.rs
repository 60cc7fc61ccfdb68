//! `IMPORT` and `SYNC`, which fill a table and create it if it is missing.

use super::{Expr, Ident, NamedOption, ObjectName, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub table: ObjectName,
    /// A path, or a pattern of paths. `None` is `STDIN`.
    pub files: Option<Expr>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Synchronize {
    pub table: ObjectName,
    /// `FROM t` is `SELECT * FROM t`.
    pub source: Query,
    pub key: Vec<Ident>,
    /// The columns after `KEEP HISTORY OF`, which are none where it tracks all.
    pub history: Option<Vec<Ident>>,
    pub deletes_missing: bool,
    pub as_of: Option<Expr>,
    pub options: Vec<NamedOption>,
}
