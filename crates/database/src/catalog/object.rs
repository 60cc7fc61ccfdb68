//! The things that the catalog holds.

use std::sync::Arc;

use weir_plan::{ObjectId, Table, TableKind};

#[derive(Clone)]
pub enum Object {
    Role(Role),
    Schema(Schema),
    Relation(Relation),
}

#[derive(Clone)]
pub struct Role {
    pub id: ObjectId,
    pub name: String,
    /// What a password is checked against. No view shows it.
    pub verifier: Option<String>,
}

#[derive(Clone)]
pub struct Schema {
    pub id: ObjectId,
    pub name: String,
}

/// A table, stream, live view or system view, with its indexes.
#[derive(Clone)]
pub struct Relation {
    pub table: Arc<Table>,
    /// Those of its `WITH` clause, checked and spelled in one way.
    pub options: Vec<(String, String)>,
}

/// The ids that PostgreSQL gives the same things, where it has them.
pub const SUPERUSER: ObjectId = ObjectId(10);
pub const PG_CATALOG: ObjectId = ObjectId(11);
pub const SYS: ObjectId = ObjectId(12);
pub const INFORMATION_SCHEMA: ObjectId = ObjectId(13);
pub const PUBLIC: ObjectId = ObjectId(2200);

impl Object {
    pub fn id(&self) -> ObjectId {
        match self {
            Object::Role(role) => role.id,
            Object::Schema(schema) => schema.id,
            Object::Relation(relation) => relation.table.id,
        }
    }
}

impl Relation {
    pub fn new(table: Table, options: Vec<(String, String)>) -> Relation {
        Relation { table: Arc::new(table), options }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(option, _)| option == name).map(|(_, value)| value.as_str())
    }
}

impl From<Relation> for Object {
    fn from(relation: Relation) -> Object {
        Object::Relation(relation)
    }
}

/// The relations that a live view reads. Other relations have none.
pub fn inputs(table: &Table) -> &[ObjectId] {
    match &table.kind {
        TableKind::LiveView(definition) => &definition.inputs,
        _ => &[],
    }
}

/// Whether a schema is Weir's own, so that DDL may not touch it or what it holds.
pub fn is_system_schema(name: &str) -> bool {
    matches!(name, "pg_catalog" | "sys" | "information_schema")
}
