//! Statements that create, change and drop objects.

use super::{Constraints, Expr, Ident, IdentityDefinition, NamedOption, ObjectName, Query, Sourced, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub name: ObjectName,
    pub unlogged: bool,
    pub if_not_exists: bool,
    pub on_commit: Option<OnCommit>,
    pub likes: Vec<Like>,
    pub columns: Vec<ColumnDefinition>,
    /// Those of the columns and those of the table.
    pub constraints: Constraints,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs {
    pub name: ObjectName,
    pub unlogged: bool,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
    pub on_commit: Option<OnCommit>,
    pub query: Query,
    pub with_data: bool,
}

/// The schema that `TEMPORARY` puts in a name. It stands for the connection's own.
pub const TEMP_SCHEMA: &str = "pg_temp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnCommit {
    PreserveRows,
    DeleteRows,
    Drop,
}

/// `LIKE table INCLUDING ...`
#[derive(Clone, Debug, PartialEq)]
pub struct Like {
    pub table: ObjectName,
    /// How many of the columns that are written out come before it.
    pub place: usize,
    /// The words of what it includes, such as `defaults`.
    pub including: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: Ident,
    pub ty: TypeName,
    pub collation: Option<ObjectName>,
    /// Written `NOT NULL`; a primary key, an identity or a serial type does not set it.
    pub not_null: bool,
    pub default: Option<Sourced<Expr>>,
    /// Never together with a default.
    pub identity: Option<IdentityDefinition>,
    /// `GENERATED ALWAYS AS (expression) STORED`. Never together with either.
    pub generation: Option<Sourced<Expr>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<Ident>,
    pub table: ObjectName,
    pub unique: bool,
    pub if_not_exists: bool,
    /// `USING method`
    pub method: Option<Ident>,
    pub keys: Vec<IndexKey>,
    pub include: Vec<Ident>,
    pub nulls_not_distinct: bool,
    /// `WHERE`
    pub predicate: Option<Sourced<Expr>>,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
}

/// A plain column is an [`ExprKind::Column`](super::ExprKind::Column) of one part.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexKey {
    pub expr: Sourced<Expr>,
    pub descending: bool,
    /// As written, or else true just when descending.
    pub nulls_first: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateStream {
    pub name: ObjectName,
    pub unlogged: bool,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnDefinition>,
    pub constraints: Constraints,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateLiveView {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub options: Vec<NamedOption>,
    pub query: Sourced<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSchema {
    /// `None` is that of its owner.
    pub name: Option<Ident>,
    /// `AUTHORIZATION`
    pub owner: Option<super::RoleName>,
    pub if_not_exists: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropObjects {
    pub kind: ObjectKind,
    /// A schema's name has no qualifier.
    pub names: Vec<ObjectName>,
    pub if_exists: bool,
    pub cascade: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    Index,
    Stream,
    LiveView,
    View,
    MaterializedView,
    Schema,
    Sequence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Truncate {
    pub tables: Vec<ObjectName>,
    pub restart_identity: bool,
    pub cascade: bool,
}
