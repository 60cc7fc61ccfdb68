//! Catalog objects, and the view of them that the binder needs.

use std::sync::Arc;

use weir_types::{Type, Value};

/// An object's stable id, which is also its `oid`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub u32);

/// The catalog as one transaction sees it.
pub trait Catalog {
    fn has_schema(&self, schema: &str) -> bool;
    fn table(&self, schema: &str, name: &str) -> Option<Arc<Table>>;
    /// Asked only to word an error.
    fn has_index(&self, _schema: &str, _name: &str) -> bool {
        false
    }
    fn table_by_id(&self, id: ObjectId) -> Option<Arc<Table>>;
    /// Called once per scan when a statement is planned, so it must be quick.
    fn statistics(&self, table: &Table) -> Statistics;
}

/// Anything with columns that can be scanned: a table, stream, live view or system view.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    /// In stored order. Hidden columns come last.
    pub columns: Vec<TableColumn>,
    pub indexes: Vec<Index>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TableKind {
    Table {
        unlogged: bool,
    },
    Stream {
        unlogged: bool,
    },
    LiveView(ViewDefinition),
    /// Its rows are computed by the host each time that it is scanned.
    System,
}

/// A view's query, with what it takes to bind it again to the same meaning.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewDefinition {
    pub sql: String,
    pub search_path: Vec<String>,
    pub time_zone: String,
    /// The relations that the query names. Its names resolve among these alone.
    pub inputs: Vec<ObjectId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableColumn {
    pub name: String,
    pub ty: Type,
    pub not_null: bool,
    /// SQL text.
    pub default: Option<String>,
    /// Not part of `*`, and never written by a statement.
    pub hidden: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub id: ObjectId,
    pub name: String,
    /// Positions in the table's columns.
    pub columns: Vec<usize>,
    pub kind: IndexKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexKind {
    Plain,
    Unique,
    UniqueConstraint,
    PrimaryKey,
}

/// Estimates for planning. Nothing here may decide an answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    pub rows: f64,
    /// By position in the table; may be shorter than its columns.
    pub columns: Vec<ColumnStatistics>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStatistics {
    pub distinct: Option<f64>,
    /// The least and greatest value.
    pub range: Option<(Value, Value)>,
}

impl Table {
    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// The number of columns that are not hidden.
    pub fn width(&self) -> usize {
        self.columns.iter().take_while(|column| !column.hidden).count()
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.kind, TableKind::Stream { .. })
    }

    /// Whether an index starts with the column at this position.
    pub fn is_indexed(&self, position: usize) -> bool {
        self.indexes.iter().any(|index| index.columns.first() == Some(&position))
    }

    /// What users call this kind of object.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            TableKind::Table { .. } => "table",
            TableKind::Stream { .. } => "stream",
            TableKind::LiveView(_) => "live view",
            TableKind::System => "system view",
        }
    }
}

impl TableColumn {
    pub fn new(name: impl Into<String>, ty: Type) -> TableColumn {
        TableColumn { name: name.into(), ty, not_null: false, default: None, hidden: false }
    }
}

impl Index {
    pub fn is_unique(&self) -> bool {
        self.kind != IndexKind::Plain
    }
}
