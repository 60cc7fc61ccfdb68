//! The catalog: every schema, relation, function, type and role, as an immutable snapshot.
//!
//! Each object is a row in storage, written by the transaction that changes it. That transaction also keeps a list of
//! its [`Change`]s. It sees the published snapshot with that list applied, and applies the list again whenever another
//! commit publishes a new one. Its own commit publishes before its locks go, so whoever waited for one of them finds
//! the change. The locks (see `ddl::names`) are what keeps two lists from touching the same object or name.

mod acl;
mod changes;
mod connection;
mod database;
mod dataflow;
mod expectation;
mod job;
mod map;
mod model;
mod named;
mod object;
mod pipe;
mod published;
mod rights;
pub mod role;
mod statistics;
pub mod stored;
mod text_search;
mod token;
mod user_type;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use acl::{Acl, Grant};
pub use changes::{ChangeStream, Offer, Offers, change_table};
pub use connection::{Address, ConnectionEntry, Sealed, Secret, Setting};
use database::Listed;
pub use database::{DatabaseEntry, Defaults, Extension, MAIN, POSTGRES, TEMPLATE0, TEMPLATE1};
pub use dataflow::{Dataflow, FlowInput, WindowOutline};
pub use job::Job;
use map::SharedMap;
pub use model::{Model, Recipe, Training, Weights, WeightsOrigin};
pub use object::{
    Comment, INFORMATION_SCHEMA, Object, PG_CATALOG, PUBLIC, Relation, Replica, SUPERUSER, SYS, Schema, Sequence,
    constraints, index_expressions, inputs, is_constraint, is_system_schema, named_by, named_in, needed_by,
    type_object,
};
pub use pipe::{Duty, Pipe};
pub use published::{Planning, Published};
pub use rights::{Access, DefaultRights, LANGUAGES, Reach, Rights, RowSecurity, Securable};
pub use role::{Attributes, EVERYONE, Membership, Role};
pub use statistics::{ExtendedStatistics, STATISTICS_KINDS};
pub use text_search::{Mappings, SearchForm, SearchObject, Template, UNACCENT};
pub use token::{Token, TokenState};
pub use user_type::UserType;
use weir_parser::ast::NamedKind;
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Routine, Table, Timing};
use weir_storage::Position;
use weir_types::{Result, error};

#[derive(Clone)]
pub struct Catalog {
    /// No two snapshots with different contents share one.
    pub version: u64,
    /// The version that the last change gave it, leaving out those to temporary objects.
    pub lasting_version: u64,
    /// The database whose objects it has, beside the global ones.
    pub database: ObjectId,
    listed: SharedMap<Listed, BTreeSet<ObjectId>>,
    /// A statement that uses this snapshot must read at or after this commit.
    pub position: Position,
    objects: SharedMap<ObjectId, Object>,
    schemas: SharedMap<String, ObjectId>,
    roles: SharedMap<String, ObjectId>,
    /// By their subject.
    rights: SharedMap<ObjectId, ObjectId>,
    /// By schema and name. Indexes share these names, and each leads to its relation.
    relations: SharedMap<(String, String), ObjectId>,
    /// By schema and name, the tables that have such a constraint.
    constraints: SharedMap<(String, String), BTreeSet<ObjectId>>,
    dependants: SharedMap<ObjectId, BTreeSet<ObjectId>>,
    /// By their reader, the change streams.
    readers: SharedMap<ObjectId, BTreeSet<ObjectId>>,
    /// By schema and name, the overloads.
    functions: SharedMap<(String, String), BTreeSet<ObjectId>>,
    types: SharedMap<(String, String), ObjectId>,
    /// By the id of an index or a constraint, the relation or domain that has it.
    parts: SharedMap<ObjectId, ObjectId>,
    /// By their subject.
    comments: SharedMap<ObjectId, BTreeSet<ObjectId>>,
}

#[derive(Clone)]
pub enum Change {
    Put(Object),
    Delete(ObjectId),
}

impl Change {
    pub fn id(&self) -> ObjectId {
        match self {
            Change::Put(object) => object.id(),
            Change::Delete(id) => *id,
        }
    }
}

impl Catalog {
    pub fn new(contents: impl IntoIterator<Item = Object>, position: Position) -> Catalog {
        let (objects, schemas, relations, constraints, dependants, functions, types, comments) = Default::default();
        let mut catalog = Catalog {
            version: 0,
            lasting_version: 0,
            database: ObjectId(0),
            listed: SharedMap::default(),
            parts: SharedMap::default(),
            readers: SharedMap::default(),
            roles: SharedMap::default(),
            rights: SharedMap::default(),
            position,
            objects,
            schemas,
            relations,
            constraints,
            dependants,
            functions,
            types,
            comments,
        };
        contents.into_iter().for_each(|object| catalog.apply(&Change::Put(object)));
        catalog
    }

    pub fn apply(&mut self, change: &Change) {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        self.version = VERSIONS.fetch_add(1, Relaxed);
        let changed = match change {
            Change::Put(object) => Some(object),
            Change::Delete(id) => self.object(*id),
        };
        if !changed.is_some_and(Object::is_temporary) {
            self.lasting_version = self.version;
        }
        match change {
            Change::Delete(id) => self.remove(*id),
            Change::Put(object) => {
                self.remove(object.id());
                self.insert(object.clone());
            }
        }
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.objects.get(&id)
    }

    /// In order of id.
    pub fn objects(&self) -> Vec<&Object> {
        let mut objects: Vec<_> = self.objects.values().collect();
        objects.sort_unstable_by_key(|object| object.id());
        objects
    }

    /// In order of id, those whose [`Object::references`] list this one.
    pub fn dependant_objects(&self, id: ObjectId) -> impl Iterator<Item = &Object> {
        self.dependants.members(&id).filter_map(|id| self.object(id))
    }

    pub fn routine(&self, id: ObjectId) -> Option<&Arc<Routine>> {
        if let Object::Function(routine) = self.object(id)? { Some(routine) } else { None }
    }

    pub fn routines(&self, schema: &str, name: &str) -> Vec<Arc<Routine>> {
        let key = (schema.to_owned(), name.to_owned());
        self.functions.members(&key).filter_map(|id| self.routine(id)).cloned().collect()
    }

    /// Those on an object and on its columns.
    pub fn comments(&self, subject: ObjectId) -> impl Iterator<Item = &Comment> {
        let objects = self.comments.members(&subject).filter_map(|id| self.object(id));
        objects.filter_map(|object| if let Object::Comment(comment) = object { Some(comment) } else { None })
    }

    pub fn schema(&self, name: &str) -> Option<ObjectId> {
        self.schemas.get(&name.to_owned()).copied()
    }

    /// In order of id.
    pub fn schemas(&self) -> Vec<&Schema> {
        let schemas = self.objects.values().filter_map(|object| match object {
            Object::Schema(schema) => Some(schema),
            _ => None,
        });
        let mut schemas: Vec<_> = schemas.collect();
        schemas.sort_unstable_by_key(|schema| schema.id);
        schemas
    }

    pub fn relation(&self, id: ObjectId) -> Option<&Relation> {
        match self.objects.get(&id)? {
            Object::Relation(relation) => Some(relation),
            _ => None,
        }
    }

    /// The relation or domain that has this index or constraint.
    pub fn part_holder(&self, id: ObjectId) -> Option<&Object> {
        self.object(*self.parts.get(&id)?)
    }

    pub fn index(&self, id: ObjectId) -> Option<(&Arc<Table>, &weir_plan::Index)> {
        let table = &self.relation(*self.parts.get(&id)?)?.table;
        Some((table, table.indexes.iter().find(|index| index.id == id)?))
    }

    /// The relation that has this name, or that has an index of this name.
    pub fn holder(&self, schema: &str, name: &str) -> Option<&Relation> {
        self.relation(*self.relations.get(&(schema.to_owned(), name.to_owned()))?)
    }

    /// In order of id, which puts every live view after the relations that it reads. Change streams are left out.
    pub fn relations(&self) -> Vec<&Relation> {
        let relations = self.objects.values().filter_map(|object| match object {
            Object::Relation(relation) if relation.changes.is_none() => Some(relation),
            _ => None,
        });
        let mut relations: Vec<_> = relations.collect();
        relations.sort_unstable_by_key(|relation| relation.table.id);
        relations
    }

    /// For a name that none of these schemas has: one that is spelled much like it.
    pub fn relation_hint(&self, schemas: &[String], name: &str) -> Option<String> {
        /// A shorter name is near to too many others.
        const SHORTEST: usize = 4;
        let tables = self.relations().into_iter().map(|it| &it.table).filter(|it| schemas.contains(&it.schema));
        let names = Vec::from_iter(tables.map(|table| table.name.as_str()));
        let other_case = names.iter().copied().find(|known| known.eq_ignore_ascii_case(name));
        let near = other_case.or_else(|| weir_types::nearest(name, names).filter(|_| name.len() >= SHORTEST))?;
        Some(format!("Perhaps you meant the relation \"{near}\"."))
    }

    pub fn sequence(&self, id: ObjectId) -> Option<&Sequence> {
        self.relation(id)?.sequence.as_ref()
    }

    /// In order of id: the views that name this relation, the tables whose foreign keys, defaults or checks do,
    /// and the sequences that it owns.
    pub fn dependants(&self, id: ObjectId) -> impl Iterator<Item = &Relation> {
        self.dependants.members(&id).filter_map(|id| self.relation(id))
    }

    /// The tables that have a foreign key to this one.
    pub fn children(&self, parent: ObjectId) -> impl Iterator<Item = &Arc<Table>> {
        let tables = self.dependants(parent).map(|relation| &relation.table);
        tables.filter(move |table| table.foreign_keys.iter().any(|key| key.parent == parent))
    }

    /// The sequences that a table owns, each with the position of its column.
    pub fn owned_sequences(&self, table: ObjectId) -> impl Iterator<Item = (&Relation, usize)> {
        self.dependants(table).filter_map(|relation| Some((relation, relation.sequence?.owner?.1)))
    }

    /// The table and the position of the identity column that a sequence fills.
    pub fn identity_column(&self, sequence: ObjectId) -> Option<(&Table, usize)> {
        let (owner, position) = self.sequence(sequence)?.owner?;
        let table = &*self.relation(owner)?.table;
        (table.columns.get(position)?.identity?.sequence == sequence).then_some((table, position))
    }

    /// The qualified name of the sequence that a column owns.
    pub fn serial_sequence(&self, table: ObjectId, column: &str) -> Result<Option<String>> {
        let Some(Relation { table, .. }) = self.relation(table) else { return Ok(None) };
        let missing = || error!(UNDEFINED_COLUMN, "column \"{column}\" of relation \"{}\" does not exist", table.name);
        let position = table.column_position(column).ok_or_else(missing)?;
        let owned = self.owned_sequences(table.id).find(|(_, owner)| *owner == position);
        Ok(owned.map(|(Relation { table, .. }, _)| {
            format!("{}.{}", quote_identifier(&table.schema), quote_identifier(&table.name))
        }))
    }

    /// Constraints of different tables may share a name.
    pub fn constraints_named(&self, schema: &str, name: &str) -> Vec<(ObjectId, Timing)> {
        let tables = self.constraints.members(&(schema.to_owned(), name.to_owned())).filter_map(|id| self.relation(id));
        let all = tables.flat_map(|relation| constraints(&relation.table));
        all.filter(|(found, ..)| *found == name).map(|(_, id, timing)| (id, timing)).collect()
    }

    /// These relations and all that they read, however indirectly.
    pub fn with_inputs(&self, ids: impl IntoIterator<Item = ObjectId>) -> BTreeSet<ObjectId> {
        let mut found = BTreeSet::new();
        let mut waiting: Vec<_> = ids.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if let Some(relation) = self.relation(id).filter(|_| found.insert(id)) {
                waiting.extend(inputs(&relation.table).chain(relation.changes.map(|changes| changes.source)));
            }
        }
        found
    }

    /// Whether this very definition is still the current one.
    pub fn holds(&self, table: &Arc<Table>) -> bool {
        self.relation(table.id).is_some_and(|relation| Arc::ptr_eq(&relation.table, table))
    }

    fn insert(&mut self, object: Object) {
        match &object {
            Object::Role(role) => {
                self.roles.insert(role.name.clone(), role.id);
                self.listed.join(Listed::Roles, role.id);
            }
            Object::Access(Access::Rights(rights)) => self.rights.insert(rights.subject, rights.id),
            Object::Access(Access::Defaults(defaults)) => self.listed.join(Listed::DefaultRights, defaults.id),
            Object::Access(Access::Policy(_)) => {}
            Object::Function(routine) => {
                self.functions.join((routine.schema.clone(), routine.name.clone()), routine.id)
            }
            Object::Type(UserType { label, .. }) => {
                self.types.insert((label.schema.clone(), label.name.clone()), object.id())
            }
            Object::Database(_) => self.listed.join(Listed::Databases, object.id()),
            Object::Defaults(_) => self.listed.join(Listed::Defaults, object.id()),
            Object::Statistics(_) => self.listed.join(Listed::Statistics, object.id()),
            Object::Dataflow(_) => self.listed.join(Listed::Named(NamedKind::Dataflow), object.id()),
            Object::Expectation(_) => self.listed.join(Listed::Named(NamedKind::Expectation), object.id()),
            Object::Job(_) => self.listed.join(Listed::Named(NamedKind::Job), object.id()),
            Object::Model(_) => self.listed.join(Listed::Named(NamedKind::Model), object.id()),
            Object::Token(_) => self.listed.join(Listed::Named(NamedKind::Token), object.id()),
            Object::Secret(_) => self.listed.join(Listed::Named(NamedKind::Secret), object.id()),
            Object::Connection(_) => self.listed.join(Listed::Named(NamedKind::Connection), object.id()),
            Object::Pipe(pipe) => pipe.lists().for_each(|list| self.listed.join(list, pipe.id)),
            Object::Search(it) => self.listed.join(Listed::Named(it.kind()), it.id),
            Object::Extension(_) => self.listed.join(Listed::Extensions, object.id()),
            Object::Comment(comment) => self.comments.join(comment.subject, comment.id),
            Object::Schema(schema) => self.schemas.insert(schema.name.clone(), schema.id),
            Object::Relation(Relation { table, changes: Some(changes), .. }) => {
                self.readers.join(changes.reader, table.id)
            }
            Object::Relation(Relation { table, .. }) => {
                names(table).for_each(|name| self.relations.insert(name, table.id));
                constraint_names(table).for_each(|name| self.constraints.join(name, table.id));
            }
        }
        parts(&object).into_iter().for_each(|part| self.parts.insert(part, object.id()));
        object.references().into_iter().for_each(|other| self.dependants.join(other, object.id()));
        let table = if let Object::Expectation(expectation) = &object { expectation.table } else { object.id() };
        self.objects.insert(object.id(), object);
        self.list_expectations(table);
    }

    fn remove(&mut self, id: ObjectId) {
        let removed = self.objects.remove(&id);
        removed.iter().flat_map(Object::references).for_each(|other| self.dependants.leave(&other, id));
        removed.iter().flat_map(parts).for_each(|part| _ = self.parts.remove(&part));
        match removed {
            Some(Object::Function(routine)) => {
                self.functions.leave(&(routine.schema.clone(), routine.name.clone()), id)
            }
            Some(Object::Type(UserType { label, .. })) => _ = self.types.remove(&(label.schema, label.name)),
            Some(Object::Database(_)) => self.listed.leave(&Listed::Databases, id),
            Some(Object::Defaults(_)) => self.listed.leave(&Listed::Defaults, id),
            Some(Object::Statistics(_)) => self.listed.leave(&Listed::Statistics, id),
            Some(Object::Dataflow(_)) => self.listed.leave(&Listed::Named(NamedKind::Dataflow), id),
            Some(Object::Job(_)) => self.listed.leave(&Listed::Named(NamedKind::Job), id),
            Some(Object::Model(_)) => self.listed.leave(&Listed::Named(NamedKind::Model), id),
            Some(Object::Token(_)) => self.listed.leave(&Listed::Named(NamedKind::Token), id),
            Some(Object::Secret(_)) => self.listed.leave(&Listed::Named(NamedKind::Secret), id),
            Some(Object::Connection(_)) => self.listed.leave(&Listed::Named(NamedKind::Connection), id),
            Some(Object::Pipe(pipe)) => pipe.lists().for_each(|list| self.listed.leave(&list, id)),
            Some(Object::Expectation(expectation)) => {
                self.listed.leave(&Listed::Named(NamedKind::Expectation), id);
                self.list_expectations(expectation.table);
            }
            Some(Object::Search(it)) => self.listed.leave(&Listed::Named(it.kind()), id),
            Some(Object::Extension(_)) => self.listed.leave(&Listed::Extensions, id),
            Some(Object::Comment(comment)) => self.comments.leave(&comment.subject, id),
            Some(Object::Role(role)) => {
                self.roles.remove(&role.name);
                self.listed.leave(&Listed::Roles, id);
            }
            Some(Object::Access(Access::Rights(rights))) => _ = self.rights.remove(&rights.subject),
            Some(Object::Access(Access::Defaults(_))) => self.listed.leave(&Listed::DefaultRights, id),
            None | Some(Object::Access(Access::Policy(_))) => {}
            Some(Object::Schema(schema)) => _ = self.schemas.remove(&schema.name),
            Some(Object::Relation(Relation { changes: Some(changes), .. })) => self.readers.leave(&changes.reader, id),
            Some(Object::Relation(relation)) => {
                names(&relation.table).for_each(|name| _ = self.relations.remove(&name));
                constraint_names(&relation.table).for_each(|name| self.constraints.leave(&name, id));
            }
        }
    }
}

fn parts(object: &Object) -> Vec<ObjectId> {
    match object {
        Object::Relation(Relation { table, .. }) => {
            table.indexes.iter().map(|index| index.id).chain(constraints(table).map(|(_, id, _)| id)).collect()
        }
        Object::Type(defined) => defined.domain.iter().flat_map(|domain| &domain.checks).map(|it| it.id).collect(),
        _ => Vec::new(),
    }
}

fn names(table: &Table) -> impl Iterator<Item = (String, String)> {
    let indexes = table.indexes.iter().map(|index| &index.name);
    indexes.chain([&table.name]).map(|name| (table.schema.clone(), name.clone()))
}

fn constraint_names(table: &Table) -> impl Iterator<Item = (String, String)> {
    constraints(table).map(|(name, ..)| (table.schema.clone(), name.to_owned()))
}
