//! The form in which catalog objects are logged and checkpointed: a version byte, then JSON.
//!
//! The structs here are that format, and nothing else uses them, so the in-memory objects are free to change. A new
//! field needs a default; any other change needs a new version. A type is stored as its oid and modifier.

use serde::{Deserialize, Serialize};
use weir_plan::{Index, IndexKind, ObjectId, Table, TableColumn, TableKind, ViewDefinition};
use weir_types::{Error, Result, Type, error};

use super::{Object, Relation, Role, Schema};

const VERSION: u8 = 1;

pub fn encode(object: &Object) -> Result<Vec<u8>> {
    let stored = match object.clone() {
        Object::Role(Role { name, verifier, .. }) => StoredObject::Role { name, verifier },
        Object::Schema(Schema { name, .. }) => StoredObject::Schema { name },
        Object::Relation(relation) => StoredObject::Relation(StoredRelation::new(relation)?),
    };
    let mut bytes = vec![VERSION];
    serde_json::to_writer(&mut bytes, &stored).map_err(|cause| Error::internal(cause.to_string()))?;
    Ok(bytes)
}

pub fn decode(id: ObjectId, bytes: &[u8]) -> Result<Object> {
    let Some((&VERSION, json)) = bytes.split_first() else {
        return Err(damaged(id, "its format is unknown").with_hint("A newer version of Weir may have written it."));
    };
    Ok(match serde_json::from_slice(json).map_err(|cause| damaged(id, &cause.to_string()))? {
        StoredObject::Role { name, verifier } => Object::Role(Role { id, name, verifier }),
        StoredObject::Schema { name } => Object::Schema(Schema { id, name }),
        StoredObject::Relation(relation) => Object::Relation(relation.load(id)?),
    })
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "object", rename_all = "snake_case")]
enum StoredObject {
    Role { name: String, verifier: Option<String> },
    Schema { name: String },
    Relation(StoredRelation),
}

#[derive(Serialize, Deserialize)]
struct StoredRelation {
    schema: String,
    name: String,
    kind: StoredKind,
    columns: Vec<StoredColumn>,
    indexes: Vec<StoredIndex>,
    options: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredKind {
    Table { unlogged: bool },
    Stream { unlogged: bool },
    LiveView { sql: String, search_path: Vec<String>, time_zone: String, inputs: Vec<u32> },
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    type_oid: u32,
    type_modifier: i32,
    not_null: bool,
    default: Option<String>,
    hidden: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredIndex {
    id: u32,
    name: String,
    columns: Vec<usize>,
    kind: StoredIndexKind,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredIndexKind {
    Plain,
    Unique,
    UniqueConstraint,
    PrimaryKey,
}

impl StoredRelation {
    fn new(relation: Relation) -> Result<StoredRelation> {
        let Table { schema, name, kind, columns, indexes, .. } = Table::clone(&relation.table);
        let kind = match kind {
            TableKind::Table { unlogged } => StoredKind::Table { unlogged },
            TableKind::Stream { unlogged } => StoredKind::Stream { unlogged },
            TableKind::LiveView(ViewDefinition { sql, search_path, time_zone, inputs }) => {
                StoredKind::LiveView { sql, search_path, time_zone, inputs: inputs.iter().map(|id| id.0).collect() }
            }
            TableKind::System => return Err(Error::internal("a system view is never stored")),
        };
        let columns = columns.into_iter().map(StoredColumn::new).collect();
        let indexes = indexes.into_iter().map(StoredIndex::new).collect();
        Ok(StoredRelation { schema, name, kind, columns, indexes, options: relation.options })
    }

    fn load(self, id: ObjectId) -> Result<Relation> {
        let kind = match self.kind {
            StoredKind::Table { unlogged } => TableKind::Table { unlogged },
            StoredKind::Stream { unlogged } => TableKind::Stream { unlogged },
            StoredKind::LiveView { sql, search_path, time_zone, inputs } => {
                let inputs = inputs.into_iter().map(ObjectId).collect();
                TableKind::LiveView(ViewDefinition { sql, search_path, time_zone, inputs })
            }
        };
        let columns = self.columns.into_iter().map(StoredColumn::load).collect::<Option<_>>();
        let columns = columns.ok_or_else(|| damaged(id, "a column's type is unknown"))?;
        let indexes = self.indexes.into_iter().map(StoredIndex::load).collect();
        Ok(Relation::new(Table { id, schema: self.schema, name: self.name, kind, columns, indexes }, self.options))
    }
}

impl StoredColumn {
    fn new(TableColumn { name, ty, not_null, default, hidden }: TableColumn) -> StoredColumn {
        StoredColumn { name, type_oid: ty.oid(), type_modifier: ty.modifier(), not_null, default, hidden }
    }

    fn load(self) -> Option<TableColumn> {
        let StoredColumn { name, type_oid, type_modifier, not_null, default, hidden } = self;
        Some(TableColumn { name, ty: Type::from_oid(type_oid, type_modifier)?, not_null, default, hidden })
    }
}

impl StoredIndex {
    fn new(index: Index) -> StoredIndex {
        let kind = match index.kind {
            IndexKind::Plain => StoredIndexKind::Plain,
            IndexKind::Unique => StoredIndexKind::Unique,
            IndexKind::UniqueConstraint => StoredIndexKind::UniqueConstraint,
            IndexKind::PrimaryKey => StoredIndexKind::PrimaryKey,
        };
        StoredIndex { id: index.id.0, name: index.name, columns: index.columns, kind }
    }

    fn load(self) -> Index {
        let kind = match self.kind {
            StoredIndexKind::Plain => IndexKind::Plain,
            StoredIndexKind::Unique => IndexKind::Unique,
            StoredIndexKind::UniqueConstraint => IndexKind::UniqueConstraint,
            StoredIndexKind::PrimaryKey => IndexKind::PrimaryKey,
        };
        Index { id: ObjectId(self.id), name: self.name, columns: self.columns, kind }
    }
}

fn damaged(id: ObjectId, reason: &str) -> Error {
    error!(DATA_CORRUPTED, "catalog object {} cannot be read: {reason}", id.0)
}
