//! Opening and closing a store, and what can be asked of it outside a transaction.

mod changeset;
mod sequencer;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use weir_types::{Budget, Clock, Error, Interrupt, Result, SqlState, SystemClock, Timestamp};

pub(crate) use self::changeset::{Changeset, ChangesetMark, Ddl, Touched};
pub(crate) use self::sequencer::{Ledger, Shared, closed, missing};
use crate::capture;
use crate::feed::{Ending, Feed};
use crate::index::Index;
use crate::maintenance::{self, Background};
use crate::pace::Pace;
use crate::rows::Charge;
use crate::{
    Bell, Consumer, Disk, Follower, IndexDefinition, Position, Sequences, Table, TableId, Transaction, checkpoint,
    recovery,
};

/// How long closing waits for the views whose state its checkpoint would hold.
const VIEW_PATIENCE: Duration = Duration::from_secs(2);

/// Called once if the log cannot be flushed. Nothing can commit after that, and a server should stop.
pub type FailureHandler = Arc<dyn Fn(&Error) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    pub budget: Budget,
    pub clock: Arc<dyn Clock>,
    pub on_failure: Option<FailureHandler>,
    /// A checkpoint starts by itself once this much has been logged since the last. It bounds the time of a restart.
    pub checkpoint_bytes: u64,
    /// How many changed rows may wait for a live view before writers of its inputs wait too.
    pub backlog: usize,
    /// Whether merges, retention, checkpoints and the flushing of unawaited commits happen by themselves.
    pub background: bool,
    /// If so, no stream drops a row before [`Store::start_retention`].
    pub awaits_consumers: bool,
}

/// A set of tables with one order of commits. The last clone to go closes it, without a checkpoint.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    opening: Arc<Opening>,
}

/// What a store has done since it was opened.
pub struct Totals {
    /// Inserted, updated or deleted by commits.
    pub rows: u64,
    pub log_bytes: u64,
    pub flushes: u64,
    pub checkpoints: u64,
}

/// What lasts only while the store is open. Transactions and followers may outlive it.
struct Opening {
    shared: Arc<Shared>,
    /// The last commit from before.
    position: Position,
    /// The threads, and the lock on the folder.
    running: Mutex<Option<(Background, Option<FolderGuard>)>>,
}

type FolderGuard = Box<dyn Send + Sync>;

impl Default for Options {
    fn default() -> Options {
        Options {
            budget: Budget::unlimited(),
            clock: Arc::new(SystemClock),
            on_failure: None,
            checkpoint_bytes: 128 << 20,
            backlog: 1 << 19,
            background: true,
            awaits_consumers: false,
        }
    }
}

impl Store {
    /// A store with no files, whose commits count as durable at once.
    pub fn in_memory(options: Options) -> Result<Store> {
        Store::start(Shared::new(options, Position::FIRST), None)
    }

    /// Recovers the store on `disk`, or creates one. Fails with 55006 if it is open already, and with XX001 if
    /// something that was durable is damaged.
    pub fn open(disk: impl Disk + 'static, options: Options) -> Result<Store> {
        let guard = recovery::lock(&disk)?;
        Store::start(recovery::recover(Arc::new(disk), options)?, Some(guard))
    }

    /// The committed catalog objects, ascending by id.
    pub fn objects(&self) -> Vec<(u32, Arc<[u8]>)> {
        self.shared.ledger.lock().objects.iter().map(|(id, bytes)| (*id, bytes.clone())).collect()
    }

    /// Builds an index again after a restart, before any transaction writes to its table. Indexes are not stored,
    /// since only the catalog knows how to compute their keys.
    pub fn restore_index(&self, id: TableId, definition: IndexDefinition) -> Result<()> {
        let table = self.table(id).ok_or_else(|| missing(id))?;
        let index = Index::build(definition, table.stored(), Charge::Forced, &Interrupt::default())?;
        if let Some(table) = self.shared.tables.write().get_mut(&id) {
            *table = table.with_index(index);
        }
        Ok(())
    }

    /// Builds several indexes again, as many at a time as there are cores, those of the largest tables first.
    pub fn restore_indexes(&self, mut indexes: Vec<(TableId, IndexDefinition)>) -> Result<()> {
        indexes.sort_by_cached_key(|(id, _)| std::cmp::Reverse(self.table(*id).map(|table| table.rows())));
        recovery::in_parallel(&indexes, |(id, definition)| self.restore_index(*id, definition.clone())).map(drop)
    }

    /// The committed sequences.
    pub fn sequences(&self) -> Sequences {
        Sequences::new(self.shared.clone(), 0)
    }

    /// An id for a catalog object. Ids rise, and one that was taken before a commit is never given again.
    pub fn next_id(&self) -> u32 {
        self.shared.next_id.fetch_add(1, SeqCst)
    }

    /// Every wait of the transaction ends when `interrupt` says so.
    pub fn begin(&self, interrupt: &Interrupt) -> Transaction {
        Transaction::new(self.shared.clone(), interrupt.clone())
    }

    /// A committed table, with no lock on it. To read its rows, use [`Transaction::table`].
    pub fn table(&self, id: TableId) -> Option<Table> {
        self.shared.table(id)
    }

    pub fn waits(&self) -> Vec<crate::Waiting> {
        self.shared.waits.list()
    }

    pub fn totals(&self) -> Totals {
        let (flushes, log_bytes) = self.shared.log().map(crate::log::Log::flushed).unwrap_or_default();
        Totals {
            rows: self.shared.ledger.lock().rows,
            log_bytes,
            flushes,
            checkpoints: self.shared.checkpoints.load(SeqCst),
        }
    }

    pub fn committed(&self) -> Position {
        self.shared.timeline.committed()
    }

    /// The last commit from before the store was opened. Nothing unlogged is left of those up to it.
    pub fn opened(&self) -> Position {
        self.opening.position
    }

    pub fn durable(&self) -> Position {
        self.shared.timeline.durable()
    }

    /// Returns once the commits up to `position` would survive a crash.
    pub fn wait_durable(&self, position: Position) -> Result<()> {
        self.shared.wait_durable(position)
    }

    /// Says that a client has been told of a commit that may not be durable, so that plain reads must see it.
    pub fn acknowledge(&self, position: Position) {
        self.shared.timeline.make_readable(position.min(self.committed()));
    }

    /// Drops a stream's expired rows, folds a table's committed versions into its bases, and compacts its small
    /// groups unless it is in use.
    pub fn merge(&self, id: TableId, interrupt: &Interrupt) -> Result<()> {
        let table = self.table(id).ok_or_else(|| missing(id))?;
        maintenance::expire(&self.shared, &table)?;
        let mut pace = Pace::new(interrupt, &self.shared.timeline, &|| true);
        table.stored().merge_all(&self.shared.timeline, || pace.breathe())?;
        maintenance::compact(&self.shared, &table)?;
        maintenance::tidy_indexes(&self.shared, &table, true, interrupt);
        Ok(())
    }

    /// Saves everything committed so far, and drops the log that this makes needless.
    pub fn checkpoint(&self, interrupt: &Interrupt) -> Result<()> {
        checkpoint::write(&self.shared, interrupt)
    }

    /// The one follower of a committed live view. Its readers wait until somebody takes this and runs it.
    pub fn follow(&self, view: TableId) -> Result<Follower> {
        let table = self.table(view).ok_or_else(|| missing(view))?;
        let feed = table.feed().ok_or_else(|| Error::internal(format!("relation {} is no live view", view.0)))?;
        Follower::new(self.shared.clone(), feed.clone(), Some(table.clone()))
    }

    /// Keeps a committed stream's batches after `floor`, and rings `bell` for each new one.
    pub fn consume(&self, stream: TableId, floor: Position, bell: &Arc<Bell>) -> Result<Consumer> {
        let table = self.table(stream).ok_or_else(|| missing(stream))?;
        Ok(Consumer::new(&table, floor, bell, || self.committed()))
    }

    /// Says that the consumers from before the restart are back.
    pub fn start_retention(&self) {
        self.shared.expires.store(true, SeqCst);
    }

    /// The position of the last checkpoint. In memory, that of the last commit.
    pub fn saved(&self) -> Position {
        self.shared.saved()
    }

    /// The time now, and a position after which no commit has an earlier one.
    pub fn clock(&self) -> (Timestamp, Position) {
        let (now, mut ledger) = (self.shared.options.clock.now(), self.shared.ledger.lock());
        ledger.time = ledger.time.max(now);
        (ledger.time, self.committed())
    }

    /// The last commit, once any that is under way is over, with all that its caller does as it is published.
    pub fn settled(&self) -> Position {
        let _ledger = self.shared.ledger.lock();
        self.committed()
    }

    /// Why a change stream of a live view will get no more changes, if it will not.
    pub fn failure_of_changes(&self, stream: TableId) -> Option<weir_types::Error> {
        crate::capture::failure(&self.shared, stream)
    }

    /// A snapshot at the commit of a live view's step, for whoever is taking that step.
    pub fn snapshot_behind(&self, position: Position) -> crate::Snapshot {
        self.shared.timeline.pin(position)
    }

    /// A follower with no view. It has one step for each later commit that changes `relation`, once that is durable.
    /// It never slows writers: if it falls too far behind, it ends with 54000.
    pub fn tap(&self, relation: TableId) -> Result<Follower> {
        let ledger = self.shared.ledger.lock();
        ledger.check_open()?;
        let table = self.table(relation).ok_or_else(|| missing(relation))?;
        let feed = Feed::tap(&table, self.committed(), &self.shared);
        drop(ledger);
        Follower::new(self.shared.clone(), feed, None)
    }

    /// Waits until a change stream has all that the commits up to `position` have caused, which takes time only if its
    /// source is a live view. Gives the last commit that has added to it. If the view has failed, raises its error.
    pub fn wait_for_changes(&self, stream: TableId, position: Position, interrupt: &Interrupt) -> Result<Position> {
        capture::wait(&self.shared, stream, position, interrupt)
    }

    /// Writes a checkpoint, ends every follower and unlocks the folder. Later commits fail with 57P01.
    ///
    /// The checkpoint is left out if a view that keeps state has no follower to give it, or is busy for long, or if the
    /// disk is full. The log then serves.
    pub fn close(&self) -> Result<()> {
        self.opening.close(true)
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    fn start(shared: Shared, guard: Option<FolderGuard>) -> Result<Store> {
        // Recovery has made commits again.
        shared.ledger.lock().rows = 0;
        let shared = Arc::new(shared);
        let position = shared.timeline.committed();
        let running = Mutex::new(Some((Background::start(&shared)?, guard)));
        Ok(Store { shared: shared.clone(), opening: Arc::new(Opening { shared, position, running }) })
    }
}

impl Opening {
    fn close(&self, saves: bool) -> Result<()> {
        let mut running = self.running.lock();
        let Some((background, _guard)) = running.take() else { return Ok(()) };
        drop(background);
        let shared = &self.shared;
        // If the log refuses this, the ceilings stand.
        let _ = shared.counters.settle(shared);
        let patience = Interrupt::default();
        patience.arm(Some(VIEW_PATIENCE));
        let is_ready = |feed: &Arc<Feed>| feed.can_save() && feed.catches_up(shared.timeline.committed(), &patience);
        let can_save = || shared.all_tables().iter().filter_map(Table::feed).all(is_ready);
        let saved = if saves && can_save() { checkpoint::write(shared, &Interrupt::default()) } else { Ok(()) };
        shared.ledger.lock().is_closed = true;
        for table in shared.all_tables() {
            table.end_feeds(&Ending::Stopped(closed()));
        }
        let flushed = shared.files.as_ref().map_or(Ok(()), |files| files.close());
        flushed?;
        match saved {
            Err(error) if error.code == SqlState::DISK_FULL => {
                tracing::warn!("the next start will replay the log, since there is no room for a checkpoint: {error}");
                Ok(())
            }
            saved => saved,
        }
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        if let Err(error) = self.close(false) {
            tracing::error!("could not close the store: {error}");
        }
    }
}
