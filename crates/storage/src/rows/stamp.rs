//! Who wrote a version. Versions point at their writer, so one store commits them all and one more unlocks them all.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;
use weir_types::{Interrupt, Timestamp, Value};

use crate::timeline::Sight;
use crate::watermark::Threshold;
use crate::{Position, TableId};

#[derive(Clone)]
pub(crate) struct Stamp {
    pub writer: Arc<Writer>,
    /// Counts the writer's statements.
    pub command: u32,
}

/// The part of a transaction that its row versions and row locks refer to.
pub(crate) struct Writer {
    pub id: u64,
    position: AtomicU64,
    active: AtomicBool,
    header: OnceLock<Box<BatchHeader>>,
    /// Rises whenever it takes something back while it is open, for those who wait for it to look again.
    epoch: AtomicU64,
    /// The commands that rollbacks to savepoints have undone, ascending.
    undone: Mutex<Vec<Range<u32>>>,
    changed: Condvar,
}

/// A writer as it was found in somebody's way.
#[derive(Clone)]
pub(crate) struct Blocker {
    writer: Arc<Writer>,
    epoch: u64,
}

/// All that a commit stamps on the batches that it adds to streams. Their hidden columns derive from it.
pub(crate) struct BatchHeader {
    pub time: Timestamp,
    /// Each with its threshold, if any of its rows is late.
    pub first_offsets: SmallVec<[(TableId, u64, Option<Threshold>); 2]>,
}

impl Stamp {
    #[inline]
    pub fn position(&self) -> Position {
        self.writer.position()
    }

    pub fn is(&self, other: &Stamp) -> bool {
        Arc::ptr_eq(&self.writer, &other.writer) && self.command == other.command
    }

    #[inline]
    pub fn is_seen(&self, sight: Sight) -> bool {
        self.position() <= sight.position
            || sight.own.is_some_and(|(id, command)| id == self.writer.id && self.command < command)
    }

    /// Whether the writer is open and has not undone the command, and so holds the locks that the command took.
    pub fn stands(&self) -> bool {
        let is_undone = || {
            let undone = self.writer.undone.lock();
            let range = undone.get(undone.partition_point(|range| range.end <= self.command));
            range.is_some_and(|range| range.contains(&self.command))
        };
        self.writer.active.load(SeqCst) && (self.writer.epoch.load(SeqCst) == 0 || !is_undone())
    }

    /// `None` unless the stamp stands. The epoch is read first, so that a rollback in between is not slept through.
    pub fn blocker(&self) -> Option<Blocker> {
        let epoch = self.writer.epoch.load(SeqCst);
        self.stands().then(|| Blocker { writer: self.writer.clone(), epoch })
    }
}

impl Blocker {
    /// The caller holds the latch under which it has found the writer's version.
    pub fn of(writer: &Arc<Writer>) -> Blocker {
        Blocker { writer: writer.clone(), epoch: writer.epoch.load(SeqCst) }
    }

    pub fn id(&self) -> u64 {
        self.writer.id
    }

    /// Whether it is surely still in the way.
    pub fn stands(&self) -> bool {
        self.writer.active.load(SeqCst) && self.writer.epoch.load(SeqCst) == self.epoch
    }

    /// Sleeps while it stands, but no longer than a wait may go without a look at its interrupt.
    pub fn sleep(&self) {
        let mut latch = self.writer.undone.lock();
        if self.stands() {
            self.writer.changed.wait_for(&mut latch, Interrupt::POLL);
        }
    }
}

impl Writer {
    pub fn new(id: u64) -> Arc<Writer> {
        Arc::new(Writer {
            id,
            position: AtomicU64::new(Position::PENDING.0),
            active: AtomicBool::new(true),
            header: OnceLock::new(),
            epoch: AtomicU64::new(0),
            undone: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// The writer of a live view's step, whose position is known from the start. No transaction has its id.
    pub fn of_step(position: Position) -> Arc<Writer> {
        let writer = Writer::new(0);
        writer.commit(position, None);
        writer.end();
        writer
    }

    #[inline]
    pub fn position(&self) -> Position {
        Position(self.position.load(SeqCst))
    }

    pub fn is_open(&self) -> bool {
        self.active.load(SeqCst)
    }

    /// Whether this writer still holds its row locks against the writer `other`.
    pub fn blocks(&self, other: u64) -> bool {
        self.id != other && self.is_open()
    }

    pub fn commit(&self, position: Position, header: Option<BatchHeader>) {
        if let Some(header) = header {
            self.header.get_or_init(|| Box::new(header));
        }
        self.position.store(position.0, SeqCst);
    }

    /// Releases every row lock. A writer that rolls back has removed its versions by now.
    pub fn end(&self) {
        self.active.store(false, SeqCst);
        self.wake();
    }

    /// Releases the row locks of its latest commands, whose versions it has removed.
    pub fn undo_commands(&self, commands: Range<u32>) {
        let mut undone = self.undone.lock();
        let kept = undone.partition_point(|range| range.start < commands.start);
        undone.truncate(kept);
        undone.push(commands);
        drop(undone);
        self.took_back();
    }

    /// Says that it has removed a version, which somebody may be waiting on.
    pub fn took_back(&self) {
        self.epoch.fetch_add(1, SeqCst);
        self.wake();
    }

    /// `_batch`, `_offset`, `_time` and `_late` of the row at `ordinal` in this writer's batch. Null until it commits.
    /// `declared` reads the row's other columns.
    pub fn hidden_values(&self, stream: TableId, ordinal: u64, declared: impl FnOnce(usize) -> Value) -> [Value; 4] {
        let values = self.header.get().and_then(|header| {
            let (_, first, threshold) = header.first_offsets.iter().find(|(id, ..)| *id == stream)?;
            let is_late = threshold.is_some_and(|threshold| threshold.is_late(&declared(threshold.column)));
            let (batch, offset) = (self.position().0 as i64, (first + ordinal) as i64);
            Some([Value::Int(batch), Value::Int(offset), Value::TimestampTz(header.time), Value::Bool(is_late)])
        });
        values.unwrap_or_default()
    }

    /// What makes a row of its batch late, if any is.
    pub fn threshold(&self, stream: TableId) -> Option<Threshold> {
        self.header.get()?.first_offsets.iter().find(|(id, ..)| *id == stream)?.2
    }

    fn wake(&self) {
        drop(self.undone.lock());
        self.changed.notify_all();
    }
}
