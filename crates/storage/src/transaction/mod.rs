//! Transactions: snapshots by the isolation level, and locks that last to the end.
//!
//! Writes go straight into the tables, as versions that nobody else sees until the commit stamps their writer. A
//! rollback takes them out again. A statement that changes rows works like this:
//!
//! ```text
//! let table = transaction.table(id, RowExclusive)?;     // lock first, so the snapshot sees what a wait was for
//! let snapshot = transaction.start_statement(Write);
//! for each row of table.scan(&snapshot) that passes the filter {
//!     match transaction.lock_row(&table, &snapshot, row.id(), NoKeyUpdate, Block)? {
//!         Unchanged(row) => update it,
//!         Changed(newest) => test the filter on `newest`, and update that,
//!         Gone | Written => skip it,
//!     }
//! }
//! ```
//!
//! Above `READ COMMITTED` all statements share the first one's position, and `Changed` and `Gone` become 40001.

mod alter;
mod capture;
mod compact;
mod ddl;
mod held;
mod keeper;
mod line;
mod load;
mod lock;
mod nested;
mod own_rows;
mod row_lock;
mod savepoint;
mod sequence;
mod stand_in;
mod unique;
mod waits;
mod write;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use smallvec::SmallVec;
use weir_types::{Interrupt, Reservation, Result};

use self::held::{Held, Target};
use self::keeper::Keeper;
pub use self::load::{FEWEST_LOADED, Loadable};
pub use self::nested::Suspended;
pub use self::own_rows::WritesTold;
pub use self::row_lock::{Locked, Wait};
pub use self::stand_in::StandIn;
use self::waits::Patience;
pub(crate) use self::{compact::Compaction, keeper::Keeping, lock::Lock, waits::Waits};
pub use self::{lock::LockMode, savepoint::Savepoint, unique::Suspect, waits::Waiting};
use crate::format::redo::Redo;
use crate::rows::Blocker;
use crate::serializable::Validator;
use crate::store::{Changeset, ChangesetMark, Shared, Touched, missing};
use crate::{Position, Snapshot, Table, TableId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Isolation {
    /// A snapshot for each statement.
    #[default]
    ReadCommitted,
    /// One snapshot, and no writing of rows that have changed since.
    RepeatableRead,
    /// Besides, no commit of any write if something that was read has changed since.
    Serializable,
}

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
    /// The last that has begun. It is later if the statement at hand has called a function that ran others.
    last_command: u32,
    seen: Position,
    isolation: Isolation,
    /// Above `READ COMMITTED`, the first statement's.
    snapshot: Option<Snapshot>,
    validator: Option<Validator>,
    lock_timeout: Option<Duration>,
    is_making_room: bool,
    keeper: Keeper,
    locks: Held,
    /// Made by the first write or row lock.
    work: Option<Box<Work>>,
}

struct Work {
    changes: Changeset,
    redo: Redo,
    suspects: Vec<Suspect>,
    /// How many row locks have taken room of their own, and are yet to be charged.
    row_locks: usize,
    /// Whether it has deleted a row since locks were last charged.
    is_deleting: bool,
    /// For those locks, and for the catalog objects that it has written.
    memory: Option<Reservation>,
}

impl Transaction {
    /// It has no effect once the transaction has a snapshot of its own.
    pub fn set_isolation(&mut self, isolation: Isolation) {
        if self.snapshot.is_none() {
            self.isolation = isolation;
        }
    }

    /// No other transaction has had it since the store was opened.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Makes it `REPEATABLE READ` at the snapshot of another transaction, less that one's own writes.
    pub fn read_at(&mut self, mut snapshot: Snapshot) {
        (snapshot.sight.own, snapshot.reads) = (None, None);
        self.observe(snapshot.position());
        (self.isolation, self.snapshot) = (Isolation::RepeatableRead, Some(snapshot));
    }

    pub fn isolation(&self) -> Isolation {
        self.isolation
    }

    /// A wait for a lock that lasts this long fails with 55P03.
    pub fn set_lock_timeout(&mut self, timeout: Option<Duration>) {
        self.lock_timeout = timeout;
    }

    /// Locks a table until the transaction ends, and gives it as this transaction's own DDL has left it. Fails with
    /// 42P01 if it is gone, perhaps after the wait.
    pub fn table(&mut self, id: TableId, mode: LockMode) -> Result<Table> {
        if !self.locks.contains(Target::Table(id), mode) {
            let lock = self.find(id)?.lock().clone();
            self.acquire(Target::Table(id), lock, mode)?;
        }
        let table = self.find(id)?;
        if mode == LockMode::RowExclusive {
            self.check_keeper(&table)?;
        }
        Ok(table)
    }

    /// Like [`Transaction::table`], but gives `None` where that would wait.
    pub fn try_table(&mut self, id: TableId, mode: LockMode) -> Result<Option<Table>> {
        if !self.locks.contains(Target::Table(id), mode) {
            let lock = self.find(id)?.lock().clone();
            if !lock.try_acquire(self.id, mode) {
                return Ok(None);
            }
            self.keep(Target::Table(id), lock, mode, false);
        }
        self.find(id).map(Some)
    }

    /// Locks a number that means something to the caller, such as the hash of a name, until the transaction ends.
    pub fn lock_key(&mut self, key: u64, mode: LockMode) -> Result<()> {
        if self.locks.contains(Target::Key(key), mode) {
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
        self.wrote_rows(id) || self.work.as_ref().is_some_and(|work| work.changes.replaces(id))
    }

    /// The rows of a table that it has inserted, updated and deleted.
    pub fn writes(&self, id: TableId) -> [u64; 3] {
        let touched = self.work.iter().flat_map(|work| &work.changes.touched).rfind(|it| it.table.id() == id);
        touched.map_or([0; 3], |touched| [touched.inserted, touched.updated, touched.deleted])
    }

    /// The tables whose rows it has changed.
    pub fn written(&self) -> impl Iterator<Item = &Table> {
        let touched = self.work.iter().flat_map(|work| &work.changes.touched);
        touched.filter(|touched| !touched.writes.is_empty()).map(|touched| &touched.table)
    }

    /// Whether it has created, dropped, emptied or altered anything.
    pub fn has_defined(&self) -> bool {
        self.work.as_ref().is_some_and(|work| work.changes.changes_catalog())
    }

    pub fn table_locks(&self) -> impl Iterator<Item = (TableId, LockMode)> {
        self.locks.tables()
    }

    pub fn wrote_rows(&self, id: TableId) -> bool {
        let mut touched = self.work.iter().flat_map(|work| &work.changes.touched);
        touched.any(|touched| touched.table.id() == id && !touched.writes.is_empty())
    }

    /// Whether it has one snapshot, from before this live view was created. The view has no rows there.
    pub fn predates(&self, view: TableId) -> bool {
        let Some(snapshot) = &self.snapshot else { return false };
        self.shared
            .table(view)
            .is_some_and(|view| view.feed().is_some_and(|feed| feed.starts_after(snapshot.position())))
    }

    /// The snapshot sees this transaction's writes so far, and none that come after it.
    pub fn start_statement(&mut self, access: Access) -> Snapshot {
        if self.isolation == Isolation::ReadCommitted {
            // Its own versions lie on top of the last commit, so a writer cannot read from before that.
            let is_writer = access == Access::Write || self.work.is_some();
            return self.snapshot_near(if is_writer { Position::PENDING } else { self.seen });
        }
        let mut snapshot = self.snapshot.clone().unwrap_or_else(|| self.fix_snapshot());
        snapshot.sight.own = Some((self.id, self.next_command()));
        snapshot
    }

    /// Like [`Transaction::start_statement`], but sees all that has committed whatever the isolation level, as a check
    /// of a constraint must. What is read through it is not validated.
    pub fn latest(&mut self) -> Snapshot {
        self.snapshot_near(Position::PENDING)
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
        if self.work.as_ref().is_none_or(|work| work.changes.is_empty()) {
            published(self.seen);
            return Ok(self.seen);
        }
        self.commit_captured(published)
    }

    fn wait_for_room(&self) -> Result<()> {
        let mut news = self.work.iter().flat_map(|work| &work.changes.touched).filter(|touched| touched.is_news());
        news.try_for_each(|touched| touched.table.audience().wait_for_room(&self.interrupt))
    }

    /// `check` has the first word under the commit lock.
    fn commit_if(
        &self,
        check: impl FnOnce(&Changeset) -> Result<()>,
        published: impl FnOnce(Position),
    ) -> Result<Position> {
        let Some(work) = &self.work else { return Ok(self.seen) };
        let (shared, interrupt) = (&*self.shared, &self.interrupt);
        let tested =
            self.validator.as_ref().map(|it| it.catch_up(shared, interrupt).map(|tested| (it, tested))).transpose()?;
        let validate = || {
            check(&work.changes)?;
            tested.map_or(Ok(()), |(validator, tested)| validator.finish(shared, tested, interrupt))
        };
        shared.commit_if(validate, &work.changes, &work.redo, published)
    }

    pub(crate) fn new(shared: Arc<Shared>, interrupt: Interrupt) -> Transaction {
        let id = shared.next_transaction.fetch_add(1, Relaxed);
        Transaction {
            shared,
            interrupt,
            id,
            command: 0,
            last_command: 0,
            seen: Position::default(),
            isolation: Isolation::default(),
            snapshot: None,
            validator: None,
            lock_timeout: None,
            is_making_room: false,
            keeper: Keeper::default(),
            locks: Held::default(),
            work: None,
        }
    }

    fn next_command(&mut self) -> u32 {
        self.last_command = self.last_command.saturating_add(1);
        self.command = self.last_command;
        self.command
    }

    fn snapshot_near(&mut self, wanted: Position) -> Snapshot {
        let own = Some((self.id, self.next_command()));
        let snapshot = self.shared.timeline.snapshot(wanted, own);
        self.observe(snapshot.position());
        snapshot
    }

    /// At the last commit, durable or not: from any earlier, a write to a busy row would be sure to fail.
    fn fix_snapshot(&mut self) -> Snapshot {
        let snapshot = if self.isolation == Isolation::Serializable {
            let (validator, mut snapshot) = Validator::begin(&self.shared);
            snapshot.reads = Some(self.validator.insert(validator).reads.clone());
            snapshot
        } else {
            self.shared.timeline.latest()
        };
        self.observe(snapshot.position());
        self.snapshot.insert(snapshot).clone()
    }

    fn find(&self, id: TableId) -> Result<Table> {
        let committed = self.shared.table(id);
        let found = match &self.work {
            Some(work) => work.changes.edited(id, committed),
            None => committed,
        };
        found.ok_or_else(|| missing(id))
    }

    fn acquire(&mut self, target: Target, lock: Arc<Lock>, mode: LockMode) -> Result<()> {
        let patience = Patience::new(&self.interrupt, self.lock_timeout);
        let has_waited = lock.acquire(self.id, mode, &self.shared.waits, patience)?;
        self.keep(target, lock, mode, has_waited);
        Ok(())
    }

    /// The last holder may have let go before its commit was durable, and what is read under the lock must include it.
    fn keep(&mut self, target: Target, lock: Arc<Lock>, mode: LockMode, has_waited: bool) {
        self.locks.push(target, mode, lock);
        if has_waited || mode > LockMode::AccessShare {
            self.observe(self.shared.timeline.committed());
        }
    }

    fn wait_for(&mut self, writers: SmallVec<[Blocker; 1]>) -> Result<()> {
        self.shared.waits.wait_for(self.id, writers, &mut Patience::new(&self.interrupt, self.lock_timeout))?;
        self.observe(self.shared.timeline.committed());
        Ok(())
    }

    fn work(&mut self) -> &mut Work {
        let id = self.id;
        let work = self.work.get_or_insert_with(|| {
            self.shared.writing.fetch_add(1, Relaxed);
            let (changes, redo) = (Changeset::new(id), Redo::new(id));
            Box::new(Work { changes, redo, suspects: Vec::new(), row_locks: 0, is_deleting: false, memory: None })
        });
        work.changes.command = self.command;
        work
    }

    /// Its writes to these rows, and whether it has redefined their table.
    pub(crate) fn changes_to(&self, table: &Table) -> (Option<&Touched>, bool) {
        let Some(Work { changes, .. }) = self.work.as_deref() else { return (None, false) };
        (changes.touched.iter().rfind(|touched| touched.table.shares_rows(table)), changes.replaces(table.id()))
    }

    pub(crate) fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    pub(crate) fn changes(&mut self) -> &mut Changeset {
        &mut self.work().changes
    }

    fn memory(&mut self) -> &mut Reservation {
        let budget = self.shared.options.budget.clone();
        self.work().memory.get_or_insert_with(|| budget.reservation())
    }

    /// Adds to the log record. If that fails, the record is as it was.
    pub(crate) fn log(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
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
                work.changes.rewind(&ChangesetMark::default());
                self.shared.log().into_iter().for_each(|log| work.redo.abandon(log));
            }
            work.changes.writer.end();
            self.shared.writing.fetch_sub(1, Relaxed);
        }
        self.locks.release_from(0, self.id, &self.shared.waits);
        if let Some(validator) = &self.validator {
            validator.end(&self.shared);
        }
    }
}
