//! The databases of one store, each the [`Home`] of the connections to it.
//!
//! All share one log, one range of ids and one budget. Each has a catalog of its own, and the global objects, such as
//! roles and the databases themselves, are in every one. So a statement never looks beyond its own snapshot, and a
//! commit that changes a global object publishes a new snapshot of each database.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use weir_plan::ObjectId;
use weir_storage::{Position, Store, Transaction};
use weir_types::{Interrupt, Result};

use crate::catalog::{
    Catalog, Change, DatabaseEntry, MAIN, Object, POSTGRES, PUBLIC, Published, Relation, Schema, TEMPLATE0, TEMPLATE1,
    stored,
};
use crate::peers::{Channels, Locks};
use crate::session::Exports;
use crate::{NAME, system};

/// What the connections to one database share.
pub struct Home {
    pub catalog: Published,
    pub channels: Channels,
    pub locks: Locks,
    pub exports: Exports,
}

/// With a count of the commits that have changed any catalog.
pub struct Homes(Mutex<State>, AtomicU64);

struct State {
    homes: BTreeMap<ObjectId, Arc<Home>>,
    /// What every catalog holds: the system's objects and the global ones.
    blank: Catalog,
}

impl Homes {
    /// Reads the stored objects. A store that is new, or from before there were several, gets its first databases.
    pub fn recover(store: &Store) -> Result<Homes> {
        if store.objects().iter().all(|(key, _)| *key != MAIN.0) {
            create_first_databases(store)?;
        }
        let (mut global, mut placed) = (system::objects(), BTreeMap::<_, Vec<_>>::new());
        global.extend(crate::catalog::Role::predefined().map(Object::Role));
        for (key, bytes) in store.objects() {
            match stored::decode_placed(key, &bytes)? {
                (_, object) if object.is_global() => global.push(object),
                (database, object) => placed.entry(database).or_default().push(object),
            }
        }
        let blank = Catalog::new(global, store.committed());
        let home = |entry: &DatabaseEntry| (entry.id, Home::new(&blank, entry, placed.remove(&entry.id)));
        let homes = blank.databases().map(home).collect();
        Ok(Homes(Mutex::new(State { homes, blank }), AtomicU64::new(0)))
    }

    pub fn get(&self, database: ObjectId) -> Option<Arc<Home>> {
        self.0.lock().homes.get(&database).cloned()
    }

    /// The committed global objects, in a snapshot that is of no database.
    pub fn global(&self) -> Catalog {
        self.0.lock().blank.clone()
    }

    /// A committed role. Each HTTP request asks, and a copy of the snapshot would cost more than its statement.
    pub fn role(&self, name: &str) -> Option<crate::catalog::Role> {
        self.0.lock().blank.role(name).cloned()
    }

    pub fn revision(&self) -> u64 {
        self.1.load(Ordering::SeqCst)
    }

    /// The committed catalog of each database, in order of id.
    pub fn catalogs(&self) -> Vec<Arc<Catalog>> {
        self.0.lock().homes.values().map(|home| home.catalog.load()).collect()
    }

    /// Publishes the changes that a connection to `own` has committed.
    pub fn publish(&self, own: &Home, changes: &[Change], position: Position) {
        let mut state = self.0.lock();
        let State { homes, blank } = &mut *state;
        // Whoever sees the new count and then asks for a catalog waits for this lock.
        self.1.fetch_add(1, Ordering::SeqCst);
        own.catalog.publish(changes, position);
        let mut global = Vec::new();
        for change in changes {
            let is_global = match change {
                Change::Put(object) => object.is_global(),
                Change::Delete(id) => blank.object(*id).is_some_and(Object::is_global),
            };
            if is_global {
                blank.apply(change);
                global.push(change.clone());
            }
        }
        if global.is_empty() {
            return;
        }
        blank.position = position;
        homes.retain(|id, _| blank.database_entry(*id).is_some());
        let others = homes.values().filter(|home| !std::ptr::eq(Arc::as_ptr(home), own));
        others.for_each(|home| home.catalog.publish(&global, position));
        for entry in blank.databases() {
            homes.entry(entry.id).or_insert_with(|| Home::new(blank, entry, Some(vec![public_schema()])));
        }
    }
}

impl Home {
    fn new(blank: &Catalog, entry: &DatabaseEntry, objects: Option<Vec<Object>>) -> Arc<Home> {
        let mut catalog = blank.clone();
        catalog.database = entry.id;
        let rejects = Relation::new(weir_stream::rejects_table(entry.rejects), Vec::new()).into();
        objects.into_iter().flatten().chain([rejects]).for_each(|object| catalog.apply(&Change::Put(object)));
        Arc::new(Home {
            catalog: Published::new(catalog),
            channels: Channels::default(),
            locks: Locks::default(),
            exports: Exports::default(),
        })
    }
}

pub fn public_schema() -> Object {
    Object::Schema(Schema { id: PUBLIC, name: "public".to_owned() })
}

/// Stores what a new database holds from the start.
pub fn furnish(transaction: &mut Transaction, entry: &DatabaseEntry) -> Result<()> {
    weir_stream::create_rejects(transaction, entry.rejects)?;
    transaction.put_object(entry.public_key, &stored::encode_in(entry.id, &public_schema())?)
}

/// `weir` has its contents already. The others take ids below those that storage gives, as it does.
fn create_first_databases(store: &Store) -> Result<()> {
    let main = DatabaseEntry::new(MAIN, NAME, PUBLIC.0, weir_stream::FIRST_REJECTS);
    let others = [
        DatabaseEntry::new(POSTGRES, "postgres", 102, ObjectId(103)),
        DatabaseEntry { is_template: true, ..DatabaseEntry::new(TEMPLATE1, "template1", 104, ObjectId(105)) },
        DatabaseEntry {
            is_template: true,
            allows_connections: false,
            ..DatabaseEntry::new(TEMPLATE0, "template0", 106, ObjectId(107))
        },
    ];
    let mut transaction = store.begin(&Interrupt::default());
    others.iter().try_for_each(|entry| furnish(&mut transaction, entry))?;
    for entry in others.into_iter().chain([main]) {
        transaction.put_object(entry.id.0, &stored::encode(&Object::Database(entry))?)?;
    }
    store.wait_durable(transaction.commit()?)
}
