//! Lets a transaction read at the snapshot of another, as the workers of a parallel `pg_dump` do.
//!
//! An export lapses when its transaction ends. At `READ COMMITTED` it is of the last commit.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use weir_storage::{Isolation, Snapshot};
use weir_types::{Error, Result, error};

use super::{Session, SessionContext};

/// Each keeps old versions of rows from being freed.
const MOST_EXPORTS: usize = 1000;

/// The snapshots that a database's transactions have exported, by name.
#[derive(Default)]
pub struct Exports(Mutex<Vec<(String, Weak<Snapshot>)>>);

/// Those of one transaction.
#[derive(Default)]
pub(super) struct Snapshots {
    /// Above `READ COMMITTED`, the one that all its statements read.
    pub fixed: Option<Snapshot>,
    exported: Vec<Arc<Snapshot>>,
}

impl SessionContext {
    pub(super) fn export(&self) -> Result<String> {
        let own = &mut *self.snapshots.borrow_mut();
        if own.exported.len() == MOST_EXPORTS {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a transaction can export at most {MOST_EXPORTS} snapshots"));
        }
        let latest = || Some(self.shared.upgrade()?.store.begin(&self.interrupt).latest());
        let snapshot = own.fixed.clone().or_else(latest).ok_or_else(|| Error::internal("the database is closed"))?;
        let name = format!("{:08X}-{:08X}-{}", self.process_id, snapshot.position().0, own.exported.len() + 1);
        let (snapshot, mut exports) = (Arc::new(snapshot), self.home.exports.0.lock());
        exports.retain(|(_, snapshot)| snapshot.strong_count() > 0);
        exports.push((name.clone(), Arc::downgrade(&snapshot)));
        own.exported.push(snapshot);
        Ok(name)
    }
}

impl Session {
    pub fn import_snapshot(&mut self, name: &str) -> Result<()> {
        if self.settings().has_queried() || self.has_savepoint() {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "SET TRANSACTION SNAPSHOT must be called before any query"));
        }
        let effective = self.settings().effective();
        match effective.isolation {
            Isolation::ReadCommitted => {
                let wanted = "isolation level SERIALIZABLE or REPEATABLE READ";
                return Err(error!(FEATURE_NOT_SUPPORTED, "a snapshot-importing transaction must have {wanted}"));
            }
            Isolation::Serializable if !effective.read_only => {
                return Err(Error::unsupported("importing a snapshot into a serializable transaction that may write"));
            }
            _ => {}
        }
        let found = self.context.home.exports.0.lock().iter().find(|(known, _)| known == name).cloned();
        let snapshot = found.and_then(|(_, snapshot)| snapshot.upgrade());
        let snapshot =
            snapshot.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid snapshot identifier: \"{name}\""))?;
        self.settings().note_query();
        self.storage().read_at(Arc::unwrap_or_clone(snapshot));
        Ok(())
    }
}
