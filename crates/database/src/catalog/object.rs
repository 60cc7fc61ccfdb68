//! The things that the catalog holds.

use std::sync::Arc;

use weir_plan::{Index, IndexKind, ObjectId, Table, TableColumn, TableKind, Timing};
use weir_storage::SequenceSteps;
use weir_types::Type;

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

/// A table, stream, live view, sequence or system view, with its indexes and constraints.
#[derive(Clone)]
pub struct Relation {
    pub table: Arc<Table>,
    /// Those of its `WITH` clause, checked and spelled in one way.
    pub options: Vec<(String, String)>,
    /// To a query, a sequence is a system view with one row.
    pub sequence: Option<Sequence>,
    /// How often a column has been added, dropped or given another type since the database was opened.
    pub reshaped: u64,
}

/// How a sequence counts. Storage has the counter.
#[derive(Clone, Copy)]
pub struct Sequence {
    pub ty: Type,
    pub start: i64,
    pub steps: SequenceSteps,
    pub cache: i64,
    pub unlogged: bool,
    /// The table, and the position of the column, that it is dropped with.
    pub owner: Option<(ObjectId, usize)>,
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
        Relation { table: Arc::new(table), options, sequence: None, reshaped: 0 }
    }

    pub fn of_sequence(id: ObjectId, schema: String, name: String, sequence: Sequence) -> Relation {
        let columns = [("last_value", Type::Int8), ("log_cnt", Type::Int8), ("is_called", Type::Bool)];
        let columns = columns.map(|(name, ty)| TableColumn { not_null: true, ..TableColumn::new(name, ty) });
        let table = Table::new(id, schema, name, TableKind::System, columns.into());
        Relation { sequence: Some(sequence), ..Relation::new(table, Vec::new()) }
    }

    /// What users call this kind of object.
    pub fn noun(&self) -> &'static str {
        if self.sequence.is_some() { "sequence" } else { self.table.noun() }
    }

    /// The relations whose removal would affect this one, perhaps more than once each.
    pub(super) fn references(&self) -> impl Iterator<Item = ObjectId> {
        let table = &self.table;
        let defaults = table.columns.iter().filter_map(|column| column.default.as_ref());
        let expressions = defaults.chain(table.checks.iter().map(|check| &check.expr));
        inputs(table)
            .chain(table.foreign_keys.iter().map(|key| key.parent))
            .chain(expressions.flat_map(|expr| &expr.sequences).map(|(_, sequence)| *sequence))
            .chain(self.sequence.and_then(|sequence| sequence.owner).map(|(owner, _)| owner))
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
pub fn inputs(table: &Table) -> impl Iterator<Item = ObjectId> {
    let inputs = if let TableKind::LiveView(definition) = &table.kind { &definition.inputs[..] } else { &[] };
    inputs.iter().map(|input| input.id)
}

/// Each of a table's constraints, with its name. A key has the id of its index.
pub fn constraints(table: &Table) -> impl Iterator<Item = (&str, ObjectId, Timing)> {
    let keys = table.indexes.iter().filter(|index| is_constraint(index));
    keys.map(|index| (&*index.name, index.id, index.timing))
        .chain(table.checks.iter().map(|check| (&*check.name, check.id, Timing::NotDeferrable)))
        .chain(table.foreign_keys.iter().map(|key| (&*key.name, key.id, key.timing)))
}

pub fn is_constraint(index: &Index) -> bool {
    matches!(index.kind, IndexKind::PrimaryKey | IndexKind::UniqueConstraint)
}

/// Whether a schema is Weir's own, so that DDL may not touch it or what it holds.
pub fn is_system_schema(name: &str) -> bool {
    matches!(name, "pg_catalog" | "sys" | "information_schema")
}
