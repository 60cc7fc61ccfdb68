//! Transactions at `READ COMMITTED`: a snapshot for each statement, and locks that last to the end.
//!
//! Writes go straight into the tables, as versions that nobody else sees until the commit stamps their writer. A
//! rollback takes them out again. A statement that changes rows works like this:
//!
//! ```text
//! let table = transaction.table(id, RowExclusive)?;     // lock first, so the snapshot sees what a wait was for
//! let snapshot = transaction.start_statement(Write);
//! for each row of table.scan(&snapshot) that passes the filter {
//!     match transaction.lock_row(&table, &snapshot, row.id())? {
//!         Unchanged => update it,
//!         Changed(newest) => test the filter on `newest`, and update that,
//!         Gone => skip it,
//!     }
//! }
//! ```

mod alter;
mod ddl;
mod lock;
mod sequence;
mod waits;
mod write;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use weir_types::{Interrupt, Result};

pub(crate) use self::{lock::Lock, waits::Waits};
pub use self::{lock::LockMode, write::Locked};
use crate::format::redo::Redo;
use crate::store::{Changeset, Ddl, Shared, missing};
use crate::{Position, Snapshot, Table, TableId};

/// What a statement will do, which decides where its snapshot stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Sees what is durable or acknowledged, and so never has to wait for the disk.
    Read,
    /// Sees all that has committed.
    Write,
}

/// Dropping it rolls it back.
pub struct Transaction {
    shared: Arc<Shared>,
    interrupt: Interrupt,
    id: u64,
    /// The statement at hand.
    command: u32,
    seen: Position,
    locks: SmallVec<[Held; 4]>,
    /// Made by the first write or row lock.
    work: Option<Box<Work>>,
}

struct Work {
    changes: Changeset,
    redo: Redo,
}

struct Held {
    target: Target,
    lock: Arc<Lock>,
    modes: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Table(TableId),
    Key(u64),
}

impl Transaction {
    /// Locks a table until the transaction ends, and gives it as this transaction's own DDL has left it. Fails with
    /// 42P01 if it is gone, perhaps after the wait.
    pub fn table(&mut self, id: TableId, mode: LockMode) -> Result<Table> {
        if !self.holds(Target::Table(id), mode) {
            let lock = self.find(id)?.lock().clone();
            self.acquire(Target::Table(id), lock, mode)?;
        }
        self.find(id)
    }

    /// Locks a number that means something to the caller, such as the hash of a name, until the transaction ends.
    pub fn lock_key(&mut self, key: u64, mode: LockMode) -> Result<()> {
        if self.holds(Target::Key(key), mode) {
            return Ok(());
        }
        let acquired = self.acquire(Target::Key(key), self.shared.waits.key_lock(key), mode);
        acquired.inspect_err(|_| self.shared.waits.forget_key(key))
    }

    /// Keeps later statements from reading before `position`.
    pub fn observe(&mut self, position: Position) {
        self.seen = self.seen.max(position);
    }

    /// The last commit that may have shown in anything this transaction has read or run into. Its last reply should
    /// wait until that is durable.
    pub fn seen(&self) -> Position {
        self.seen
    }

    /// Whether it has changed the table's rows, or created or truncated it.
    pub fn wrote(&self, id: TableId) -> bool {
        self.work.as_ref().is_some_and(|work| {
            work.changes.touched.iter().any(|touched| touched.table.id() == id && !touched.writes.is_empty())
                || matches!(work.changes.ddl.get(&id).and_then(|edits| edits.first()), Some(Ddl::Put(_)))
        })
    }

    /// The snapshot sees this transaction's writes so far, and none that come after it.
    pub fn start_statement(&mut self, access: Access) -> Snapshot {
        self.command = self.command.saturating_add(1);
        // Its own versions lie on top of the last commit, so a writer cannot read from before that.
        let wanted = if access == Access::Write || self.work.is_some() { Position::PENDING } else { self.seen };
        let snapshot = self.shared.timeline.snapshot(wanted, Some((self.id, self.command)));
        self.observe(snapshot.position());
        snapshot
    }

    /// Commits and frees the locks, without waiting for the disk: follow it with [`Store::wait_durable`] or
    /// [`Store::acknowledge`]. With nothing to commit it gives [`Transaction::seen`]. If it fails, it has rolled back.
    ///
    /// [`Store::wait_durable`]: crate::Store::wait_durable
    /// [`Store::acknowledge`]: crate::Store::acknowledge
    pub fn commit(self) -> Result<Position> {
        self.commit_with(drop)
    }

    /// Calls `published` once the commit is visible, before any later commit and before the locks are freed.
    pub fn commit_with(mut self, published: impl FnOnce(Position)) -> Result<Position> {
        self.log_sequences()?;
        let Some(work) = self.work.as_ref().filter(|work| !work.changes.is_empty()) else {
            published(self.seen);
            return Ok(self.seen);
        };
        for touched in work.changes.touched.iter().filter(|touched| touched.is_news()) {
            touched.table.audience().wait_for_room(&self.interrupt)?;
        }
        self.shared.commit(&work.changes, &work.redo, published)
    }

    pub(crate) fn new(shared: Arc<Shared>, interrupt: Interrupt) -> Transaction {
        let id = shared.next_transaction.fetch_add(1, Relaxed);
        Transaction { shared, interrupt, id, command: 0, seen: Position::default(), locks: SmallVec::new(), work: None }
    }

    fn find(&self, id: TableId) -> Result<Table> {
        let committed = self.shared.table(id);
        let found = match &self.work {
            Some(work) => work.changes.edited(id, committed),
            None => committed,
        };
        found.ok_or_else(|| missing(id))
    }

    fn holds(&self, target: Target, mode: LockMode) -> bool {
        self.locks.iter().any(|held| held.target == target && held.modes & mode.bit() != 0)
    }

    fn acquire(&mut self, target: Target, lock: Arc<Lock>, mode: LockMode) -> Result<()> {
        lock.acquire(self.id, mode, &self.shared.waits, &self.interrupt)?;
        match self.locks.iter_mut().find(|held| held.target == target) {
            Some(held) => held.modes |= mode.bit(),
            None => self.locks.push(Held { target, lock, modes: mode.bit() }),
        }
        Ok(())
    }

    fn work(&mut self) -> &mut Work {
        let id = self.id;
        self.work.get_or_insert_with(|| Box::new(Work { changes: Changeset::new(id), redo: Redo::new(id) }))
    }

    /// Adds to the log record. If that fails, the record is as it was.
    fn log(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.work();
        match (self.shared.log(), &mut self.work) {
            (Some(log), Some(work)) => work.redo.add(log, encode),
            _ => Ok(()),
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(work) = &mut self.work {
            if work.changes.writer.position() == Position::PENDING {
                work.changes.undo();
                self.shared.log().into_iter().for_each(|log| work.redo.abandon(log));
            }
            work.changes.writer.end();
        }
        for Held { target, lock, .. } in self.locks.drain(..) {
            lock.release(self.id);
            drop(lock);
            if let Target::Key(key) = target {
                self.shared.waits.forget_key(key);
            }
        }
    }
}
