//! Statements that create, change and drop objects.

use super::{Constraints, Expr, Ident, IdentityDefinition, NamedOption, ObjectName, Query, Sourced, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub name: ObjectName,
    pub unlogged: bool,
    pub if_not_exists: bool,
    pub on_commit: Option<OnCommit>,
    /// For a typed table. Its `columns` then only add to those of the type, and their own types mean nothing.
    pub of_type: Option<TypeName>,
    /// `USING method`
    pub method: Option<Ident>,
    pub likes: Vec<Like>,
    pub columns: Vec<ColumnDefinition>,
    /// Those of the columns and those of the table.
    pub constraints: Constraints,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTableAs<Source = Query> {
    pub name: ObjectName,
    pub unlogged: bool,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
    pub on_commit: Option<OnCommit>,
    pub method: Option<Ident>,
    pub query: Source,
    pub with_data: bool,
}

impl<Source> CreateTableAs<Source> {
    pub fn with_query<Other>(self, query: Other) -> CreateTableAs<Other> {
        let CreateTableAs { name, unlogged, if_not_exists, columns, options, tablespace, on_commit, method, .. } = self;
        let with_data = self.with_data;
        CreateTableAs {
            name,
            unlogged,
            if_not_exists,
            columns,
            options,
            tablespace,
            on_commit,
            method,
            query,
            with_data,
        }
    }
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
    pub compression: Option<Ident>,
}

impl ColumnDefinition {
    pub fn new(name: Ident, ty: TypeName) -> ColumnDefinition {
        let (collation, default, identity, generation, compression) = Default::default();
        ColumnDefinition { name, ty, collation, not_null: false, default, identity, generation, compression }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Option<Ident>,
    pub table: ObjectName,
    pub unique: bool,
    pub concurrently: bool,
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
    pub collation: Option<ObjectName>,
    /// The operator class.
    pub class: Option<ObjectName>,
    pub class_options: Vec<NamedOption>,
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
    pub watermark: Option<Watermark>,
    pub options: Vec<NamedOption>,
}

/// `WATERMARK FOR column AS expr`
#[derive(Clone, Debug, PartialEq)]
pub struct Watermark {
    pub column: Ident,
    pub expr: Expr,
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
    /// The statements within it, in the order written.
    pub elements: Vec<super::Statement>,
    pub if_not_exists: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropObjects {
    pub kind: ObjectKind,
    /// A schema's name has no qualifier.
    pub names: Vec<ObjectName>,
    pub if_exists: bool,
    pub cascade: bool,
    /// Only for an index.
    pub concurrently: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    Index,
    Stream,
    LiveView,
    View,
    MaterializedView,
    Matcher,
    Schema,
    Sequence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Truncate {
    pub tables: Vec<ObjectName>,
    pub restart_identity: bool,
    pub cascade: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reindex {
    pub scope: ReindexScope,
    pub name: ObjectName,
    /// The word `CONCURRENTLY` is an option with no value.
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReindexScope {
    Index,
    Table,
    Schema,
    Database,
    System,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// `None` for all that have been clustered before.
    pub table: Option<ObjectName>,
    pub index: Option<Ident>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatisticsStatement {
    Create { name: ObjectName, if_not_exists: bool, kinds: Vec<Ident>, columns: Vec<Ident>, table: ObjectName },
    Alter { name: ObjectName, if_exists: bool, change: StatisticsChange },
    Drop { names: Vec<ObjectName>, if_exists: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatisticsChange {
    Rename(Ident),
    Schema(Ident),
    Owner(super::RoleName),
    Target(NamedOption),
}
