//! What all transactions share, and the commit that puts them in one order.
//!
//! A commit holds the ledger's lock while it queues its log record, stamps its writer, applies its DDL, tells the
//! followers and moves the committed position, in that order. None of that waits for the disk. Its row locks go right
//! after, so the next writer of a hot row joins the same flush.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;
use weir_types::{Budget, Error, Purpose, Reservation, Result, Timestamp, error};

use super::{Changeset, Options};
use crate::capture;
use crate::checkpoint::Files;
use crate::feed::{Audience, Delivery, Ending};
use crate::format::redo::Redo;
use crate::log::Log;
use crate::rows::BatchHeader;
use crate::sequence::Counters;
use crate::serializable::History;
use crate::timeline::Timeline;
use crate::transaction::Waits;
use crate::{Position, Table, TableId};

/// As in PostgreSQL, lower ids are left to built-in objects.
const FIRST_ID: u32 = 16384;

pub(crate) struct Shared {
    pub options: Options,
    pub timeline: Arc<Timeline>,
    /// Changed under the ledger's lock.
    pub tables: RwLock<HashMap<TableId, Table>>,
    /// Its lock is the commit lock.
    pub ledger: Mutex<Ledger>,
    pub waits: Waits,
    /// The views that hear of ticks.
    pub clock: Arc<Audience>,
    pub history: History,
    /// Held while rows are being expired, which so needs no row locks.
    pub expiring: Mutex<()>,
    /// Unset while consumers may have yet to claim their rows.
    pub expires: AtomicBool,
    /// The position of the last checkpoint.
    pub saved: AtomicU64,
    /// How many have been written since the store was opened.
    pub checkpoints: AtomicU64,
    /// That of the last commit that has truncated or rewritten a table.
    pub last_replaced: AtomicU64,
    pub counters: Counters,
    pub next_id: AtomicU32,
    pub next_transaction: AtomicU64,
    /// The open transactions that have written or locked a row.
    pub writing: AtomicUsize,
    /// `None` in memory, and during recovery.
    pub files: Option<Files>,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// Of the last commit. It never falls, whatever the clock does.
    pub time: Timestamp,
    pub objects: BTreeMap<u32, Arc<[u8]>>,
    /// The rows that commits have written since the store was opened.
    pub rows: u64,
    pub is_closed: bool,
    memory: Option<Reservation>,
}

impl Ledger {
    /// What an object is charged: its stored form, and an estimate of all that is made from it.
    pub fn object_bytes(stored: &[u8]) -> usize {
        2048 + 8 * stored.len()
    }

    /// `None` deletes the object.
    pub fn set_object(&mut self, id: u32, object: Option<Arc<[u8]>>, budget: &Budget) {
        let added = object.as_deref().map_or(0, Ledger::object_bytes);
        let old = match object {
            Some(bytes) => self.objects.insert(id, bytes),
            None => self.objects.remove(&id),
        };
        let memory = self.memory.get_or_insert_with(|| budget.lasting(Purpose::Write));
        memory.resize(memory.bytes() + added - old.as_deref().map_or(0, Ledger::object_bytes));
    }

    pub fn check_open(&self) -> Result<()> {
        if self.is_closed { Err(closed()) } else { Ok(()) }
    }
}

impl Shared {
    pub fn new(options: Options, position: Position) -> Shared {
        Shared {
            history: History::new(&options.budget),
            expires: AtomicBool::new(!options.awaits_consumers),
            saved: AtomicU64::new(position.0),
            checkpoints: AtomicU64::new(0),
            options,
            timeline: Arc::new(Timeline::new(position)),
            tables: RwLock::default(),
            ledger: Mutex::default(),
            waits: Waits::default(),
            clock: Arc::default(),
            expiring: Mutex::new(()),
            last_replaced: AtomicU64::new(0),
            counters: Counters::default(),
            next_id: AtomicU32::new(FIRST_ID),
            next_transaction: AtomicU64::new(1),
            writing: AtomicUsize::new(0),
            files: None,
        }
    }

    pub fn table(&self, id: TableId) -> Option<Table> {
        self.tables.read().get(&id).cloned()
    }

    pub fn all_tables(&self) -> Vec<Table> {
        self.tables.read().values().cloned().collect()
    }

    /// A restart needs no commit up to here made again.
    pub fn saved(&self) -> Position {
        if self.files.is_some() { Position(self.saved.load(SeqCst)) } else { self.timeline.committed() }
    }

    pub fn log(&self) -> Option<&Log> {
        self.files.as_ref().map(|files| &files.log)
    }

    pub fn wait_durable(&self, position: Position) -> Result<()> {
        let position = position.min(self.timeline.committed());
        match self.log() {
            Some(log) if self.timeline.durable() < position => log.wait_durable(position, &self.writing),
            Some(_) => Ok(()),
            None => {
                self.timeline.make_durable(position);
                Ok(())
            }
        }
    }

    /// If this fails, nothing has been sequenced.
    pub fn commit(&self, changes: &Changeset, redo: &Redo, published: impl FnOnce(Position)) -> Result<Position> {
        self.commit_if(|| Ok(()), changes, redo, published)
    }

    /// Runs `validate` first, under the commit lock.
    pub fn commit_if(
        &self,
        validate: impl FnOnce() -> Result<()>,
        changes: &Changeset,
        redo: &Redo,
        published: impl FnOnce(Position),
    ) -> Result<Position> {
        let now = self.options.clock.now();
        let mut ledger = self.ledger.lock();
        ledger.check_open()?;
        validate()?;
        let (position, time) = (self.timeline.committed().next(), now.max(ledger.time));
        if let Some(log) = self.log() {
            redo.commit(log, position, time, self.next_id.load(SeqCst))?;
        }
        self.publish(&mut ledger, changes, position, time);
        published(position);
        Ok(position)
    }

    pub fn publish(&self, ledger: &mut Ledger, changes: &Changeset, position: Position, time: Timestamp) {
        ledger.time = time;
        self.history.record(changes, position);
        for (id, object) in &changes.objects {
            ledger.set_object(*id, object.clone(), &self.options.budget);
        }
        self.counters.publish(&changes.sequences);
        let created = self.apply_ddl(changes, position, time);
        let mut first_offsets = SmallVec::new();
        let mut consumed = SmallVec::<[&Table; 2]>::new();
        for touched in changes.touched.iter().filter(|touched| !touched.writes.is_empty()) {
            let (table, id) = (&touched.table, touched.table.id());
            if changes.ddl.contains_key(&id) && !self.table(id).is_some_and(|current| current.shares_rows(table)) {
                continue;
            }
            table.stored().count_commit(touched.inserted as i64 - touched.deleted as i64, touched.writes.len());
            table.stored().count_writes([touched.inserted, touched.updated, touched.deleted]);
            ledger.rows += touched.inserted + touched.updated + touched.deleted;
            let mut has_late = false;
            if table.stored().shape.is_stream() {
                if !touched.is_news() {
                    continue;
                }
                let hold = || changes.holds.iter().filter(|(held, _)| *held == id).map(|(_, at)| *at).min();
                let threshold =
                    touched.times.as_ref().and_then(|times| self.admit(id, (times, hold()), position, time));
                has_late = threshold.is_some();
                first_offsets.push((id, table.take_offsets(touched.inserted), threshold));
                self.note_standing(table, position);
                consumed.extend(table.consumers().note(position, &touched.writes).then_some(table));
            }
            let delivery = || Delivery { has_late, ..Delivery::of_writes(position, table.stored(), &touched.writes) };
            table.audience().tell(position, time, delivery);
        }
        changes.advances.iter().for_each(|(id, to)| self.advance(*id, *to, position, time));
        if changes.is_tick {
            self.clock.nudge(position, time);
        }
        changes.writer.commit(position, (!first_offsets.is_empty()).then_some(BatchHeader { time, first_offsets }));
        for feed in created.iter().filter_map(Table::feed) {
            feed.start((position, time), self, None);
        }
        self.timeline.publish(position);
        consumed.iter().for_each(|stream| stream.consumers().wake());
        if self.files.is_none() {
            self.timeline.make_durable(position);
        } else if changes.changes_catalog() {
            self.timeline.make_readable(position);
        }
    }

    /// Gives the tables that are new.
    fn apply_ddl(&self, changes: &Changeset, position: Position, time: Timestamp) -> Vec<Table> {
        capture::detach(self, changes);
        let (mut created, mut moved) = (Vec::new(), Vec::new());
        for id in changes.ddl.keys() {
            let mut tables = self.tables.write();
            let old = tables.remove(id);
            let new = changes.edited(*id, old.clone());
            tables.extend(new.clone().map(|table| (*id, table)));
            drop(tables);
            match (old, new) {
                (None, new) => created.extend(new),
                (Some(old), None) => old.end_feeds(&Ending::Dropped(missing(*id))),
                (Some(old), Some(new)) if !old.shares_rows(&new) && !old.stored().shape.is_stream() => {
                    self.last_replaced.store(position.0, SeqCst);
                    old.audience()
                        .tell(position, time, || Delivery::of_truncation(position, old.stored(), new.stored()));
                }
                (Some(old), Some(new)) if old.event_time() != new.event_time() => {
                    old.retime(&new, position, time);
                    self.note_marks(&new, position, time);
                }
                (Some(old), Some(new)) if old.source() != new.source() => moved.push(new),
                (Some(_), Some(_)) => {}
            }
        }
        capture::attach_created(self, &created, position);
        moved.iter().for_each(|stream| capture::attach_moved(self, stream, position));
        created
    }
}

pub(crate) fn missing(id: TableId) -> Error {
    error!(UNDEFINED_TABLE, "relation with OID {} does not exist", id.0)
}

pub(crate) fn closed() -> Error {
    error!(ADMIN_SHUTDOWN, "the database has been closed")
}
