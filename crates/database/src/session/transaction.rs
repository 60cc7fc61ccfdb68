//! PostgreSQL's transaction states.
//!
//! Every statement runs in a transaction. Outside a block it is implicit, and the connection commits it after the
//! last statement of a query, or at `Sync`. `BEGIN` makes a block of the transaction at hand, with what it has done so
//! far. An error rolls back at once, to the last savepoint if there is one, and frees the locks; a block then refuses
//! all but `COMMIT`, `ROLLBACK` and `ROLLBACK TO`.
//!
//! However a transaction ends, the end waits until all that it saw or wrote is durable. That goes for a rollback too:
//! a duplicate key error tells the client that the other row is there.

use std::sync::Arc;

use hashbrown::HashSet;
use weir_exec::{Deferred, run_deferred};
use weir_plan::ObjectId;
use weir_storage::{Access, Isolation, Position, Snapshot, Transaction};
use weir_stream::Upkeep;
use weir_types::{Clock, Result, SystemClock, error};

use super::Session;
use super::savepoint::Savepoint;
use crate::catalog::{Catalog, Change, Object, stored};
use crate::dataflow::Dataflows;
use crate::ddl::{dataflow, reached, temporary};
use crate::job::Jobs;
use crate::model::Models;
use crate::pipe::Pipes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    None,
    Open,
    Failed,
}

/// What the transaction at hand has done.
#[derive(Default)]
pub struct Work {
    started: bool,
    /// Begun when it is first needed.
    pub storage: Option<Transaction>,
    /// Whether a statement has run that may write or lock rows.
    pub has_written: bool,
    /// Whether the extended protocol has run a statement in it, with no `Sync` since.
    is_pipelined: bool,
    /// Whether its statement must have a transaction to itself.
    is_alone: bool,
    pub changes: Vec<Change>,
    /// Above `READ COMMITTED`, the catalog as it was at the first snapshot.
    pub first_catalog: Option<std::sync::Arc<crate::catalog::Catalog>>,
    /// The live views that it has created, which have no rows until it commits.
    pub new_views: HashSet<ObjectId>,
    /// Their upkeep, in the order of their creation.
    pub upkeep: Vec<(ObjectId, Upkeep)>,
    whole_streams: Vec<(ObjectId, ObjectId)>,
    pub deferred: Deferred,
    pub(super) digests: super::consult::PrivateDigests,
    /// Oldest first.
    pub savepoints: Vec<Savepoint>,
    /// The keepers of the matchers that it has changed, which its commit waits for.
    awaited: Vec<ObjectId>,
    matching: crate::matcher::Unshared,
    /// Made when it first reaches another database.
    pub remote: std::cell::OnceCell<Arc<crate::remote::Transactions>>,
}

impl Session {
    /// Starts the statement's clock, and the transaction if this is its first.
    pub fn begin_statement(&mut self) -> Result<()> {
        let context = &mut self.context;
        let effective = context.settings.get_mut().effective();
        context.interrupt.arm(effective.statement_timeout);
        context.statement_time = SystemClock.now();
        context.timed_from = context.statement_time;
        context.follow_zone();
        if !std::mem::replace(&mut self.work.started, true) {
            context.locale.now = context.statement_time;
        }
        self.follow_lock_timeout();
        self.refresh_catalog();
        self.context.interrupt.check()
    }

    /// A function can change the setting between two of its statements.
    #[inline]
    pub(super) fn follow_lock_timeout(&mut self) {
        if let Some(transaction) = &mut self.work.storage {
            transaction.set_lock_timeout(self.context.settings.get_mut().effective().lock_timeout);
        }
    }

    pub fn storage(&mut self) -> &mut Transaction {
        self.work.storage.get_or_insert_with(|| {
            let mut transaction = self.shared.store.begin(&self.context.interrupt);
            transaction.set_lock_timeout(self.context.effective().lock_timeout);
            self.peer.transaction.store(transaction.id(), std::sync::atomic::Ordering::Relaxed);
            transaction
        })
    }

    /// Takes the statement's snapshot. Its tables must be locked by now.
    pub fn snapshot(&mut self, access: Access) -> Snapshot {
        self.settings().note_query();
        self.work.has_written |= matches!(access, Access::Write);
        let seen = self.seen.max(self.context.catalog.position);
        let effective = self.context.settings.get_mut().effective();
        // A transaction that can never write is serializable at its snapshot, and need not record what it reads.
        let isolation = match effective.isolation {
            Isolation::Serializable if effective.read_only && self.work.savepoints.is_empty() => {
                Isolation::RepeatableRead
            }
            isolation => isolation,
        };
        if isolation != Isolation::ReadCommitted {
            self.work.first_catalog.get_or_insert_with(|| self.context.catalog.clone());
        }
        let transaction = self.storage();
        transaction.set_isolation(isolation);
        transaction.observe(seen);
        let snapshot = transaction.start_statement(access);
        if isolation != Isolation::ReadCommitted {
            self.context.snapshots.get_mut().fixed.get_or_insert_with(|| snapshot.clone());
        }
        snapshot
    }

    /// Comes before DDL, so that the transaction draws from the sequences that it creates or restarts.
    pub fn adopt_sequences(&mut self) {
        self.context.draws.counters = self.storage().sequences();
    }

    /// Takes up what other transactions have committed to the catalog. Returns whether there was anything.
    pub fn refresh_catalog(&mut self) -> bool {
        if self.context.home.catalog.version() == self.base_version || self.confinement.is_some() {
            return false;
        }
        self.reload_catalog();
        true
    }

    /// The latest, without this transaction's changes. The session's own is then derived from it, or from a later one.
    pub fn committed_catalog(&mut self) -> Arc<Catalog> {
        let committed = self.context.home.catalog.load();
        self.refresh_catalog();
        committed
    }

    /// As [`Session::refresh_catalog`], after an attempt to lock. A table leaves storage a moment before the same commit takes it out of the
    /// catalog, so one that was not found means waiting for that.
    pub fn refresh_catalog_after<T>(&mut self, locked: &Result<T>) -> bool {
        if locked.as_ref().is_err_and(|error| error.code == weir_types::SqlState::UNDEFINED_TABLE) {
            self.shared.store.settled();
        }
        self.refresh_catalog()
    }

    pub fn put(&mut self, object: impl Into<Object>) -> Result<()> {
        let object = object.into();
        self.lock_needs(&object)?;
        reached::check_unchanged(&self.context.catalog, &object)?;
        let (id, owner) = (object.id(), self.admit(&object)?);
        let bytes = stored::encode_in(self.context.catalog.database, &object)?;
        let key = self.context.catalog.storage_key(object.id());
        self.storage().put_object(key, &bytes)?;
        self.record(Change::Put(object));
        owner.map_or(Ok(()), |owner| self.adopt(id, owner))
    }

    pub fn delete(&mut self, id: ObjectId) -> Result<()> {
        self.delete_comments(id, None)?;
        self.delete_rights(id)?;
        let key = self.context.catalog.storage_key(id);
        self.storage().delete_object(key)?;
        self.record(Change::Delete(id));
        Ok(())
    }

    /// The live views that replace a history, each with a stream that must still have all its rows at the commit.
    pub fn whole_streams(&mut self) -> &mut Vec<(ObjectId, ObjectId)> {
        &mut self.work.whole_streams
    }

    /// Whether a relation is a live view that reads tables as of each event's commit.
    pub fn looks_up(&self, view: ObjectId) -> bool {
        let is_new = self.work.upkeep.iter().any(|(id, upkeep)| *id == view && upkeep.looks_up());
        let hidden =
            self.context.catalog.relation(view).into_iter().flat_map(|it| crate::delegate::hidden_tables(&it.table));
        let mut stored = hidden.chain([weir_storage::TableId(view.0)]).filter_map(|id| self.shared.store.table(id));
        is_new || stored.any(|stored| stored.needs().looks_up)
    }

    pub fn start_at_commit(&mut self, view: ObjectId, upkeep: Upkeep) {
        self.work.new_views.insert(view);
        self.work.upkeep.push((view, upkeep));
    }

    /// For a change to rows that takes no snapshot.
    pub fn note_write(&mut self) {
        self.work.has_written = true;
    }

    pub fn is_between_transactions(&self) -> bool {
        self.block == Block::None && !self.work.started
    }

    pub fn has_written(&self) -> bool {
        self.work.has_written
    }

    pub fn check_not_failed(&self) -> Result<()> {
        if self.block == Block::Failed {
            let message = "current transaction is aborted, commands ignored until end of transaction block";
            return Err(error!(IN_FAILED_SQL_TRANSACTION, "{message}"));
        }
        Ok(())
    }

    pub fn check_writable(&self, command: &str) -> Result<()> {
        self.context.check_writable(command)
    }

    pub fn is_in_block(&self) -> bool {
        self.block != Block::None || self.in_batch || self.calls.is_running()
    }

    pub fn check_outside_block(&mut self, command: &str) -> Result<()> {
        if self.calls.is_running() && self.block == Block::None {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "{command} cannot be executed from a function"));
        }
        if self.is_in_block() {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "{command} cannot run inside a transaction block"));
        }
        if self.work.is_pipelined {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "{command} cannot be executed within a pipeline"));
        }
        self.work.is_alone = true;
        Ok(())
    }

    /// Follows a statement of the extended protocol, whose transaction usually lasts until `Sync`.
    pub fn end_pipelined(&mut self) -> Result<()> {
        self.work.is_pipelined = self.work.started;
        if self.work.is_alone { self.commit_implicit() } else { Ok(()) }
    }

    pub fn commit_implicit(&mut self) -> Result<()> {
        if self.block == Block::None && self.work.started { self.commit() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<()> {
        self.block = Block::None;
        self.work.savepoints.clear();
        if !self.cursors.is_empty() {
            self.hold_cursors()?;
        }
        run_deferred(self, true)?;
        if !self.on_commit.is_empty() {
            temporary::before_commit(self)?;
        }
        if !self.work.changes.is_empty() {
            crate::ddl::live_view_swap::check_at_commit(self)?;
            dataflow::before_commit(self, &self.work.changes.clone())?;
        }
        self.work.remote.get().map_or(Ok(()), |remote| remote.commit(&self.context.interrupt))?;
        // A failure to serialize tells of the commits that were seen, as any error does.
        self.observe(self.work.storage.as_ref().map_or(self.seen, Transaction::seen));
        let (shared, home, changes) = (&self.shared, &self.context.home, &self.work.changes);
        let publish = |position| {
            shared.homes.publish(home, changes, position);
            let catalog = home.catalog.load();
            shared.dataflows.follow(&catalog, &shared.store);
            shared.pipes.follow(&catalog, &shared.store, Some(position));
        };
        let has_defined = self.work.storage.as_ref().is_some_and(Transaction::has_defined);
        let models = if has_defined { Models::all_in(&shared.homes.catalogs()) } else { Vec::new() };
        let mut commit = || match self.work.storage.take() {
            None => Ok(self.seen),
            Some(transaction) if changes.is_empty() => transaction.commit(),
            Some(transaction) => transaction.commit_with(publish),
        };
        let outbox = &self.context.claims.get_mut().outbox;
        let position;
        match outbox.mark() {
            0 => position = commit()?,
            _ => {
                let sender = (self.context.process_id, outbox);
                (position, self.listens) = home.channels.commit(sender, &self.shared.budget, commit)?;
            }
        }
        if has_defined {
            self.shared.digests.sweep(&self.shared.store);
            Models::free_gone(&self.shared.store, models);
        }
        self.work.upkeep.drain(..).for_each(|(_, upkeep)| self.shared.views.start(upkeep));
        if !self.work.changes.is_empty() {
            Dataflows::launch(&self.shared);
            Jobs::launch(&self.shared);
            Pipes::launch(&self.shared);
            self.shared.links.follow(&self.context.home.catalog.load());
        }
        let pipe = |change: &Change| if let Change::Put(Object::Pipe(pipe)) = change { Some(pipe.id) } else { None };
        let pipes = Vec::from_iter(self.work.changes.iter().filter_map(pipe));
        let awaited = std::mem::take(&mut self.work.awaited);
        self.peer.tally.commits.add(self.is_under_way().into());
        self.end(position, true)?;
        self.shared.pipes.await_start(&pipes, &self.context.interrupt);
        awaited.into_iter().for_each(|keeper| crate::matcher::await_commit(self, keeper, position));
        Ok(())
    }

    pub fn await_at_commit(&mut self, keeper: ObjectId) {
        if !self.work.awaited.contains(&keeper) {
            self.work.awaited.push(keeper);
        }
    }

    pub fn matching(&mut self) -> &mut crate::matcher::Unshared {
        &mut self.work.matching
    }

    pub fn rollback(&mut self) -> Result<()> {
        self.count_rollback();
        self.undo()
    }

    pub(super) fn count_rollback(&self) {
        self.peer.tally.rollbacks.add(self.is_under_way().into());
    }

    fn is_under_way(&self) -> bool {
        self.work.started || self.block != Block::None
    }

    fn undo(&mut self) -> Result<()> {
        self.block = Block::None;
        let seen = self.work.storage.take().map_or(self.seen, |transaction| transaction.seen());
        self.end(seen, false)
    }

    /// Ends the transaction in the middle of a procedure, and starts the next. The statement's clock runs on.
    pub(super) fn next_transaction(&mut self, commits: bool, chain: bool) -> Result<()> {
        let modes = chain.then(|| self.settings().modes());
        if commits { self.commit() } else { self.rollback() }?;
        (self.work.started, self.context.locale.now) = (true, SystemClock.now());
        self.refresh_catalog();
        modes.iter().flatten().try_for_each(|(mode, value)| self.settings().set(mode, Some(value), false))
    }

    /// Deals with an error.
    pub fn abort(&mut self) {
        self.forget_subtransactions();
        self.context.trigger_depth = 0;
        let block = if self.block == Block::None { Block::None } else { Block::Failed };
        if !self.rewind() {
            // If the log has failed too, the next commit says so; the error at hand is the one to report.
            // A block is counted once, when it ends.
            let _ = if block == Block::None { self.rollback() } else { self.undo() };
        }
        self.block = block;
        self.in_batch = false;
        self.calls.unwind();
    }

    /// Waits until what the transaction has seen so far is durable.
    pub fn flush(&mut self) -> Result<()> {
        match &self.work.storage {
            Some(transaction) if self.context.effective().synchronous_commit => {
                self.shared.store.wait_durable(transaction.seen().max(self.context.draws.position()))
            }
            _ => Ok(()),
        }
    }

    /// Lets go of the locks and the snapshot if the transaction has only read, so that it is in nobody's way.
    pub fn release(&mut self) {
        if let Some(transaction) = self.work.storage.take_if(|_| !self.work.has_written) {
            self.seen = self.seen.max(transaction.seen());
            self.context.snapshots.get_mut().fixed = None;
        }
    }

    pub fn observe(&mut self, position: Position) {
        self.seen = self.seen.max(position);
    }

    fn end(&mut self, position: Position, committed: bool) -> Result<()> {
        let synchronous = self.context.effective().synchronous_commit;
        self.settings().end_transaction(committed);
        if let bytes @ 1.. = weir_types::Type::take_described_bytes() {
            self.shared.budget.force(bytes);
        }
        self.context.follow_zone();
        self.undone = Some(0);
        self.context.snapshots.take();
        self.context.shapes.sweep();
        self.context.rewind_claims(Default::default());
        self.context.claims.get_mut().transaction_number = None;
        self.cursors.retain(|_, cursor| cursor.era.take().is_none() || committed);
        let position = position.max(self.context.draws.position());
        self.observe(position);
        self.work.remote.get().into_iter().for_each(|remote| remote.end());
        if !std::mem::take(&mut self.work).changes.is_empty() {
            self.reload_catalog();
        }
        // A lane has no client to answer.
        if self.peer.is_lane() {
            return Ok(());
        }
        if synchronous {
            return self.shared.store.wait_durable(position);
        }
        self.shared.store.acknowledge(position);
        Ok(())
    }

    /// Also gives each catalog that others' commits have brought meanwhile, without the changes that `work` has made.
    pub fn witness<T>(&mut self, work: impl FnOnce(&mut Session) -> T) -> (T, Vec<Arc<Catalog>>) {
        let (outer, earlier) = (self.witnessed.replace(Vec::new()), self.work.changes.len());
        let outcome = work(self);
        let mut seen = std::mem::replace(&mut self.witnessed, outer).unwrap_or_default();
        self.witnessed.iter_mut().for_each(|outer| outer.extend_from_slice(&seen));
        for catalog in &mut seen {
            self.work.changes.iter().take(earlier).for_each(|change| Arc::make_mut(catalog).apply(change));
        }
        (outcome, seen)
    }

    /// For a statement that has failed, perhaps by a panic.
    pub fn unwind_rights(&mut self) {
        (self.context.definer, self.context.is_restricted, self.witnessed) = (None, false, None);
        self.offers = Default::default();
    }

    pub(super) fn reload_catalog(&mut self) {
        self.rules.clear();
        self.context.catalog = self.context.home.catalog.load();
        self.base_version = self.context.catalog.version;
        self.witnessed.iter_mut().for_each(|seen| seen.push(self.context.catalog.clone()));
        for change in &self.work.changes {
            Arc::make_mut(&mut self.context.catalog).apply(change);
        }
    }

    fn record(&mut self, change: Change) {
        self.rules.clear();
        Arc::make_mut(&mut self.context.catalog).apply(&change);
        self.work.changes.push(change);
        self.work.has_written = true;
    }
}
