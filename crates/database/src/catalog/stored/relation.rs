//! The stored form of a table, stream or live view, and of its columns.

use serde::{Deserialize, Serialize};
use weir_plan::{Identity, ObjectId, Table, TableColumn, TableKind, ViewDefinition, ViewInput, ViewInputColumn};
use weir_types::{Error, Result, Type};

use super::constraint::{StoredCheck, StoredExpression, StoredForeignKey, StoredIndex};
use super::each;
use crate::catalog::Relation;

#[derive(Serialize, Deserialize)]
pub struct StoredRelation {
    schema: String,
    name: String,
    kind: StoredKind,
    columns: Vec<StoredColumn>,
    indexes: Vec<StoredIndex>,
    checks: Vec<StoredCheck>,
    foreign_keys: Vec<StoredForeignKey>,
    options: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredKind {
    Table { unlogged: bool },
    Stream { unlogged: bool },
    LiveView { sql: String, search_path: Vec<String>, time_zone: String, inputs: Vec<StoredInput> },
}

#[derive(Serialize, Deserialize)]
struct StoredInput {
    id: u32,
    schema: String,
    name: String,
    /// Each one's name, whether it is hidden, and its position if the view reads it.
    columns: Vec<(String, bool, Option<usize>)>,
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    type_oid: u32,
    type_modifier: i32,
    not_null: bool,
    default: Option<StoredExpression>,
    /// Whether it is `GENERATED ALWAYS`, and its sequence.
    identity: Option<(bool, u32)>,
    hidden: bool,
    dropped: bool,
}

impl StoredRelation {
    pub fn new(relation: Relation) -> Result<StoredRelation> {
        let Table { schema, name, kind, columns, indexes, checks, foreign_keys, .. } = Table::clone(&relation.table);
        let kind = match kind {
            TableKind::Table { unlogged } => StoredKind::Table { unlogged },
            TableKind::Stream { unlogged } => StoredKind::Stream { unlogged },
            TableKind::LiveView(ViewDefinition { sql, search_path, time_zone, inputs }) => {
                StoredKind::LiveView { sql, search_path, time_zone, inputs: each(inputs) }
            }
            TableKind::System => return Err(Error::internal("a system view is never stored")),
        };
        let (columns, indexes, checks, foreign_keys) = (each(columns), each(indexes), each(checks), each(foreign_keys));
        Ok(StoredRelation { schema, name, kind, columns, indexes, checks, foreign_keys, options: relation.options })
    }

    /// `None` if a column's type is unknown.
    pub fn load(self, id: ObjectId) -> Option<Relation> {
        let StoredRelation { schema, name, kind, columns, indexes, checks, foreign_keys, options } = self;
        let kind = match kind {
            StoredKind::Table { unlogged } => TableKind::Table { unlogged },
            StoredKind::Stream { unlogged } => TableKind::Stream { unlogged },
            StoredKind::LiveView { sql, search_path, time_zone, inputs } => {
                TableKind::LiveView(ViewDefinition { sql, search_path, time_zone, inputs: each(inputs) })
            }
        };
        let columns = columns.into_iter().map(StoredColumn::load).collect::<Option<_>>()?;
        let (indexes, checks, foreign_keys) = (each(indexes), each(checks), each(foreign_keys));
        Some(Relation::new(Table { id, schema, name, kind, columns, indexes, checks, foreign_keys }, options))
    }
}

impl From<ViewInput> for StoredInput {
    fn from(ViewInput { id, schema, name, columns }: ViewInput) -> StoredInput {
        let columns = columns.into_iter().map(|ViewInputColumn { name, hidden, position }| (name, hidden, position));
        StoredInput { id: id.0, schema, name, columns: columns.collect() }
    }
}

impl From<StoredInput> for ViewInput {
    fn from(StoredInput { id, schema, name, columns }: StoredInput) -> ViewInput {
        let columns = columns.into_iter().map(|(name, hidden, position)| ViewInputColumn { name, hidden, position });
        ViewInput { id: ObjectId(id), schema, name, columns: columns.collect() }
    }
}

impl From<TableColumn> for StoredColumn {
    fn from(TableColumn { name, ty, not_null, default, identity, hidden, dropped }: TableColumn) -> StoredColumn {
        let (type_oid, type_modifier, default) = (ty.oid(), ty.modifier(), default.map(Into::into));
        let identity = identity.map(|Identity { always, sequence }| (always, sequence.0));
        StoredColumn { name, type_oid, type_modifier, not_null, default, identity, hidden, dropped }
    }
}

impl StoredColumn {
    fn load(self) -> Option<TableColumn> {
        let StoredColumn { name, type_oid, type_modifier, not_null, default, identity, hidden, dropped } = self;
        let (ty, default) = (Type::from_oid(type_oid, type_modifier)?, default.map(Into::into));
        let identity = identity.map(|(always, sequence)| Identity { always, sequence: ObjectId(sequence) });
        Some(TableColumn { name, ty, not_null, default, identity, hidden, dropped })
    }
}
