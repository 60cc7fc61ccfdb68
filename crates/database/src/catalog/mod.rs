//! The catalog: every schema, relation and role, as an immutable snapshot.
//!
//! Each object is a row in storage, written by the transaction that changes it. That transaction also keeps a list of
//! its [`Change`]s. It sees the published snapshot with that list applied, and applies the list again whenever another
//! commit publishes a new one. Its own commit publishes before its locks go, so whoever waited for one of them finds
//! the change. The locks (see `ddl::names`) are what keeps two lists from touching the same object or name.

mod map;
mod object;
mod published;
pub mod stored;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use map::SharedMap;
pub use object::{
    INFORMATION_SCHEMA, Object, PG_CATALOG, PUBLIC, Relation, Role, SUPERUSER, SYS, Schema, inputs, is_system_schema,
};
pub use published::{Planning, Published};
use weir_plan::{ObjectId, Table};
use weir_storage::Position;

#[derive(Clone)]
pub struct Catalog {
    /// No two snapshots with different contents share one.
    pub version: u64,
    /// A statement that uses this snapshot must read at or after this commit.
    pub position: Position,
    objects: SharedMap<ObjectId, Object>,
    schemas: SharedMap<String, ObjectId>,
    /// By schema and name. Indexes share these names, and each leads to its relation.
    relations: SharedMap<(String, String), ObjectId>,
    dependants: SharedMap<ObjectId, BTreeSet<ObjectId>>,
}

#[derive(Clone)]
pub enum Change {
    Put(Object),
    Delete(ObjectId),
}

impl Catalog {
    pub fn new(objects: impl IntoIterator<Item = Object>, position: Position) -> Catalog {
        let (schemas, relations, dependants) = Default::default();
        let mut catalog =
            Catalog { version: 0, position, objects: SharedMap::default(), schemas, relations, dependants };
        objects.into_iter().for_each(|object| catalog.apply(&Change::Put(object)));
        catalog
    }

    pub fn apply(&mut self, change: &Change) {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        self.version = VERSIONS.fetch_add(1, Relaxed);
        match change {
            Change::Delete(id) => self.remove(*id),
            Change::Put(object) => {
                self.remove(object.id());
                self.insert(object.clone());
            }
        }
    }

    pub fn role(&self, name: &str) -> Option<&Role> {
        match self.objects.get(&SUPERUSER)? {
            Object::Role(role) if role.name == name => Some(role),
            _ => None,
        }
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

    /// The relation that has this name, or that has an index of this name.
    pub fn holder(&self, schema: &str, name: &str) -> Option<&Relation> {
        self.relation(*self.relations.get(&(schema.to_owned(), name.to_owned()))?)
    }

    /// In order of id, which puts every live view after the relations that it reads.
    pub fn relations(&self) -> Vec<&Relation> {
        let relations = self.objects.values().filter_map(|object| match object {
            Object::Relation(relation) => Some(relation),
            _ => None,
        });
        let mut relations: Vec<_> = relations.collect();
        relations.sort_unstable_by_key(|relation| relation.table.id);
        relations
    }

    /// The live views that name this relation.
    pub fn dependants(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        self.dependants.get(&id).into_iter().flatten().copied()
    }

    /// These relations and all that they read, however indirectly.
    pub fn with_inputs(&self, ids: impl IntoIterator<Item = ObjectId>) -> BTreeSet<ObjectId> {
        let mut found = BTreeSet::new();
        let mut waiting: Vec<_> = ids.into_iter().collect();
        while let Some(id) = waiting.pop() {
            if let Some(relation) = self.relation(id).filter(|_| found.insert(id)) {
                waiting.extend(inputs(&relation.table));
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
            Object::Role(_) => {}
            Object::Schema(schema) => self.schemas.insert(schema.name.clone(), schema.id),
            Object::Relation(Relation { table, .. }) => {
                names(table).for_each(|name| self.relations.insert(name, table.id));
                for input in inputs(table) {
                    self.dependants.part_mut(input).entry(*input).or_default().insert(table.id);
                }
            }
        }
        self.objects.insert(object.id(), object);
    }

    fn remove(&mut self, id: ObjectId) {
        match self.objects.remove(&id) {
            None | Some(Object::Role(_)) => {}
            Some(Object::Schema(schema)) => _ = self.schemas.remove(&schema.name),
            Some(Object::Relation(Relation { table, .. })) => {
                names(&table).for_each(|name| _ = self.relations.remove(&name));
                for input in inputs(&table) {
                    let part = self.dependants.part_mut(input);
                    if part.get_mut(input).is_some_and(|views| views.remove(&id) && views.is_empty()) {
                        part.remove(input);
                    }
                }
            }
        }
    }
}

fn names(table: &Table) -> impl Iterator<Item = (String, String)> {
    let indexes = table.indexes.iter().map(|index| &index.name);
    indexes.chain([&table.name]).map(|name| (table.schema.clone(), name.clone()))
}
