//! The things that the catalog holds.

use std::sync::Arc;

use weir_functions::Pattern;
use weir_plan::{
    Index, IndexKind, KeyValue, ObjectId, Routine, StoredExpr, Table, TableColumn, TableKind, Timing, ViewDefinition,
};
use weir_storage::SequenceSteps;
use weir_types::Type;

#[derive(Clone)]
pub enum Object {
    Role(super::Role),
    Access(super::Access),
    Schema(Schema),
    Relation(Relation),
    Function(Arc<Routine>),
    Comment(Comment),
    Type(super::UserType),
    Database(super::DatabaseEntry),
    Defaults(super::Defaults),
    Extension(super::Extension),
    Search(Arc<super::SearchObject>),
    Statistics(super::ExtendedStatistics),
    Dataflow(Arc<super::Dataflow>),
    Expectation(Arc<weir_plan::Expectation>),
    Job(Arc<super::Job>),
    Secret(Arc<super::Secret>),
    Connection(Arc<super::ConnectionEntry>),
    Pipe(Arc<super::Pipe>),
    Token(Arc<super::Token>),
    Model(Arc<super::Model>),
}

#[derive(Clone)]
pub struct Comment {
    pub id: ObjectId,
    pub subject: ObjectId,
    /// The number of a column from 1, or 0 for the subject itself.
    pub column: i32,
    /// The table of `pg_catalog` that lists the subject.
    pub catalog: String,
    pub text: String,
}

#[derive(Clone)]
pub struct Schema {
    pub id: ObjectId,
    pub name: String,
}

/// A table, stream, view or sequence, with its indexes and constraints.
#[derive(Clone)]
pub struct Relation {
    pub table: Arc<Table>,
    /// Those of its `WITH` clause, checked and spelled in one way.
    pub options: Vec<(String, String)>,
    /// To a query, a sequence is a system view with one row.
    pub sequence: Option<Sequence>,
    /// How often a column has been added, dropped or given another type since the database was opened.
    pub reshaped: u64,
    /// The composite type of a typed table.
    pub of_type: Option<ObjectId>,
    pub replica_identity: Replica,
    /// The position of a stream's event time, and the delay of its watermark.
    pub watermark: Option<(usize, std::time::Duration)>,
    /// Set for the hidden stream behind `ISTREAM` or `CHANGES`.
    pub changes: Option<super::ChangeStream>,
}

/// What `REPLICA IDENTITY` has said. It is only recorded.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Replica {
    #[default]
    Default,
    Full,
    Nothing,
    Index,
}

impl Replica {
    const LETTERS: [(Replica, &str); 4] =
        [(Replica::Default, "d"), (Replica::Full, "f"), (Replica::Nothing, "n"), (Replica::Index, "i")];

    /// As in `pg_class`.
    pub fn letter(self) -> &'static str {
        Replica::LETTERS[self as usize].1
    }

    pub fn of_letter(letter: &str) -> Replica {
        Replica::LETTERS.iter().find(|(_, known)| *known == letter).map_or(Replica::Default, |(replica, _)| *replica)
    }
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
            Object::Access(access) => access.id(),
            Object::Schema(schema) => schema.id,
            Object::Relation(relation) => relation.table.id,
            Object::Function(routine) => routine.id,
            Object::Comment(comment) => comment.id,
            Object::Type(defined) => defined.id(),
            Object::Database(database) => database.id,
            Object::Defaults(defaults) => defaults.id,
            Object::Extension(extension) => extension.id,
            Object::Search(it) => it.id,
            Object::Statistics(statistics) => statistics.id,
            Object::Dataflow(dataflow) => dataflow.id,
            Object::Expectation(expectation) => expectation.id,
            Object::Job(job) => job.id,
            Object::Secret(secret) => secret.id,
            Object::Connection(connection) => connection.id,
            Object::Pipe(pipe) => pipe.id,
            Object::Token(token) => token.id,
            Object::Model(model) => model.id,
        }
    }

    /// Whether it belongs to no one database, and so is in the catalog of each.
    pub fn is_global(&self) -> bool {
        match self {
            Object::Role(_) | Object::Database(_) | Object::Defaults(_) => true,
            Object::Access(access) => access.reach() == super::Reach::Server,
            Object::Comment(comment) => matches!(&*comment.catalog, "pg_database" | "pg_authid"),
            _ => false,
        }
    }

    /// Whether only one connection has any use for it.
    pub fn is_temporary(&self) -> bool {
        match self {
            Object::Schema(schema) => weir_plan::is_temporary(&schema.name),
            Object::Access(access) => access.reach() == super::Reach::Connection,
            _ => self.schema_and_name().is_some_and(|(schema, _)| weir_plan::is_temporary(schema)),
        }
    }

    /// `None` for what is in no schema, or only by way of its table.
    pub fn schema_and_name(&self) -> Option<(&str, &str)> {
        match self {
            Object::Role(_) | Object::Schema(_) | Object::Comment(_) | Object::Access(_) => None,
            Object::Relation(Relation { changes: Some(_), .. }) => None,
            Object::Relation(relation) => Some((&relation.table.schema, &relation.table.name)),
            Object::Database(_) | Object::Defaults(_) => None,
            Object::Extension(extension) => Some((&extension.schema, &extension.name)),
            Object::Search(it) => Some((&it.schema, &it.name)),
            Object::Statistics(statistics) => Some((&statistics.schema, &statistics.name)),
            Object::Dataflow(dataflow) => Some((&dataflow.schema, &dataflow.name)),
            Object::Expectation(_) => None,
            Object::Job(job) => Some((&job.schema, &job.name)),
            Object::Token(token) => Some((&token.schema, &token.name)),
            Object::Model(model) => Some((&model.schema, &model.name)),
            Object::Secret(secret) => Some((&secret.schema, &secret.name)),
            Object::Connection(connection) => Some((&connection.schema, &connection.name)),
            Object::Pipe(pipe) => pipe.kind().map(|_| (&*pipe.schema, &*pipe.name)),
            Object::Function(routine) => Some((&routine.schema, &routine.name)),
            Object::Type(defined) => Some((&defined.label.schema, &defined.label.name)),
        }
    }

    pub fn move_to(&mut self, schema: &str) {
        match self {
            Object::Role(_) | Object::Schema(_) | Object::Comment(_) | Object::Access(_) => {}
            Object::Relation(relation) => schema.clone_into(&mut Arc::make_mut(&mut relation.table).schema),
            Object::Database(_) | Object::Defaults(_) => {}
            Object::Extension(extension) => schema.clone_into(&mut extension.schema),
            Object::Search(it) => schema.clone_into(&mut Arc::make_mut(it).schema),
            Object::Statistics(statistics) => schema.clone_into(&mut statistics.schema),
            Object::Dataflow(dataflow) => schema.clone_into(&mut Arc::make_mut(dataflow).schema),
            Object::Expectation(_) => {}
            Object::Job(job) => schema.clone_into(&mut Arc::make_mut(job).schema),
            Object::Token(token) => schema.clone_into(&mut Arc::make_mut(token).schema),
            Object::Model(model) => schema.clone_into(&mut Arc::make_mut(model).schema),
            Object::Secret(secret) => schema.clone_into(&mut Arc::make_mut(secret).schema),
            Object::Connection(connection) => schema.clone_into(&mut Arc::make_mut(connection).schema),
            Object::Pipe(pipe) => schema.clone_into(&mut Arc::make_mut(pipe).schema),
            Object::Function(routine) => schema.clone_into(&mut Arc::make_mut(routine).schema),
            Object::Type(defined) => {
                schema.clone_into(&mut defined.label.schema);
                defined.ty = Type::define(Some(defined.label.clone()), defined.form()).unwrap_or(defined.ty);
            }
        }
    }

    /// The objects whose removal would affect this one, perhaps more than once each.
    pub fn references(&self) -> Vec<ObjectId> {
        match self {
            Object::Role(_) | Object::Schema(_) | Object::Comment(_) => Vec::new(),
            Object::Relation(Relation { changes: Some(changes), .. }) => vec![changes.source],
            Object::Relation(relation) => relation.references().collect(),
            Object::Database(_) | Object::Defaults(_) | Object::Extension(_) => Vec::new(),
            Object::Search(it) => it.references(),
            Object::Statistics(statistics) => vec![statistics.table],
            Object::Dataflow(dataflow) => dataflow.references().collect(),
            Object::Expectation(it) => named_in(&it.condition).chain([it.table]).collect(),
            Object::Job(_) | Object::Model(_) | Object::Secret(_) => Vec::new(),
            Object::Connection(connection) => connection.references().collect(),
            Object::Pipe(pipe) => pipe.references(),
            Object::Token(token) => Vec::from_iter(Some(token.role).filter(|role| *role != SUPERUSER)),
            Object::Type(defined) => defined.references(),
            Object::Access(access) => access.references(),
            Object::Function(routine) => {
                let patterns = routine.input_patterns().chain(routine.outputs.iter().map(|(_, pattern)| *pattern));
                let types = patterns.filter_map(|it| if let Pattern::Exact(ty) = it { type_object(ty) } else { None });
                let defaults = routine.inputs.iter().flat_map(|input| &input.default).flat_map(named_by);
                let supports = routine.aggregate().into_iter().flat_map(|aggregate| &aggregate.functions);
                let supports = supports
                    .filter_map(|(_, it)| if let weir_plan::Support::Routine(id) = it { Some(*id) } else { None });
                types.chain(defaults).chain(named_in(&routine.body)).chain(supports).collect()
            }
        }
    }

    /// What users call this kind of object.
    pub fn noun(&self) -> &'static str {
        match self {
            Object::Role(_) => "role",
            Object::Access(super::Access::Policy(_)) => "policy",
            Object::Access(_) => "privileges",
            Object::Schema(_) => "schema",
            Object::Relation(relation) => relation.noun(),
            Object::Function(_) => "function",
            Object::Database(_) => "database",
            Object::Defaults(_) => "settings",
            Object::Extension(_) => "extension",
            Object::Search(it) => it.kind().noun(),
            Object::Statistics(_) => "statistics object",
            Object::Dataflow(_) => "dataflow",
            Object::Expectation(_) => "expectation",
            Object::Job(_) => "job",
            Object::Model(_) => "model",
            Object::Secret(_) => "secret",
            Object::Token(_) => "token",
            Object::Connection(_) => "connection",
            Object::Pipe(pipe) => pipe.duty.noun(),
            Object::Comment(_) => "comment",
            Object::Type(_) => "type",
        }
    }
}

impl Relation {
    pub fn new(table: Table, options: Vec<(String, String)>) -> Relation {
        let (sequence, reshaped, of_type, replica_identity, watermark, changes) = Default::default();
        Relation { table: Arc::new(table), options, sequence, reshaped, of_type, replica_identity, watermark, changes }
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

    fn references(&self) -> impl Iterator<Item = ObjectId> {
        let table = &self.table;
        let defaults = table.columns.iter().filter_map(|column| column.default.as_ref());
        let expressions = defaults.chain(table.checks.iter().map(|check| &check.expr));
        let types = table.visible_columns().filter_map(|(_, column)| type_object(column.ty));
        (table.definition().into_iter().flat_map(named_in).chain(types))
            .chain(self.of_type)
            .chain(table.matcher().map(|matcher| matcher.table))
            .chain(table.foreign_keys.iter().map(|key| key.parent))
            .chain(table.triggers.iter().flat_map(needed_by))
            .chain(expressions.chain(table.indexes.iter().flat_map(index_expressions)).flat_map(named_by))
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

/// The user's type behind a type or its array.
pub fn type_object(ty: Type) -> Option<ObjectId> {
    ty.named_label().map(|label| ObjectId(label.oid))
}

/// The sequences, functions and types that an expression names.
pub fn named_by(expr: &StoredExpr) -> impl Iterator<Item = ObjectId> {
    expr.sequences.iter().map(|(_, id)| *id).chain(expr.uses.iter().map(|used| used.id))
}

/// Likewise, and the relations.
pub fn named_in(definition: &ViewDefinition) -> impl Iterator<Item = ObjectId> {
    let (inputs, uses) = (definition.inputs.iter().map(|it| it.id), definition.uses.iter().map(|used| used.id));
    inputs
        .chain(uses)
        .chain(definition.sequences.iter().map(|(_, id)| *id))
        .chain(definition.reach.objects.iter().copied())
}

/// The function that a trigger calls, and whatever else it names but its table.
pub fn needed_by(trigger: &weir_plan::Trigger) -> impl Iterator<Item = ObjectId> {
    let referenced = trigger.constraint.as_ref().and_then(|constraint| constraint.referenced);
    trigger.condition.iter().flat_map(named_by).chain(trigger.function.routine()).chain(referenced)
}

pub fn index_expressions(index: &Index) -> impl Iterator<Item = &StoredExpr> {
    let keys =
        index.keys.iter().filter_map(|key| if let KeyValue::Expr(expr) = &key.value { Some(expr) } else { None });
    keys.chain(&index.predicate)
}

/// The relations that a live or plain view reads. Other relations have none.
pub fn inputs(table: &Table) -> impl Iterator<Item = ObjectId> {
    let definition = table.definition().filter(|_| !matches!(table.kind, TableKind::Materialized { .. }));
    definition.into_iter().flat_map(|definition| &definition.inputs).map(|input| input.id)
}

/// Each of a table's constraints, with its name. A key has the id of its index.
pub fn constraints(table: &Table) -> impl Iterator<Item = (&str, ObjectId, Timing)> {
    let keys = table.indexes.iter().filter(|index| is_constraint(index));
    keys.map(|index| (&*index.name, index.id, index.timing))
        .chain(table.checks.iter().map(|check| (&*check.name, check.id, Timing::NotDeferrable)))
        .chain(table.foreign_keys.iter().map(|key| (&*key.name, key.id, key.timing)))
        .chain(table.triggers.iter().flat_map(|it| &it.constraint).map(|it| (&*it.name, it.id, it.timing)))
}

pub fn is_constraint(index: &Index) -> bool {
    matches!(index.kind, IndexKind::PrimaryKey | IndexKind::UniqueConstraint | IndexKind::Exclusion)
}

/// Whether a schema is Weir's own, so that DDL may not touch it or what it holds.
pub fn is_system_schema(name: &str) -> bool {
    matches!(name, "pg_catalog" | "sys" | "information_schema")
}
