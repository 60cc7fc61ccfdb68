//! Who wrote a version. Versions point at their writer, so one store commits them all and one more unlocks them all.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;
use weir_types::{Interrupt, Result, Timestamp, Value};

use crate::timeline::Sight;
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
    latch: Mutex<()>,
    ended: Condvar,
}

/// All that a commit stamps on the batches that it adds to streams. Their hidden columns derive from it.
pub(crate) struct BatchHeader {
    pub time: Timestamp,
    pub first_offsets: SmallVec<[(TableId, u64); 2]>,
}

impl Stamp {
    #[inline]
    pub fn position(&self) -> Position {
        self.writer.position()
    }

    #[inline]
    pub fn is_seen(&self, sight: Sight) -> bool {
        self.position() <= sight.position
            || sight.own.is_some_and(|(id, command)| id == self.writer.id && self.command < command)
    }
}

impl Writer {
    pub fn new(id: u64) -> Arc<Writer> {
        Arc::new(Writer {
            id,
            position: AtomicU64::new(Position::PENDING.0),
            active: AtomicBool::new(true),
            header: OnceLock::new(),
            latch: Mutex::new(()),
            ended: Condvar::new(),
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

    /// Whether this writer still holds its row locks against the writer `other`.
    pub fn blocks(&self, other: u64) -> bool {
        self.id != other && self.active.load(SeqCst)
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
        drop(self.latch.lock());
        self.ended.notify_all();
    }

    pub fn wait(&self, interrupt: &Interrupt) -> Result<()> {
        let mut latch = self.latch.lock();
        while self.active.load(SeqCst) {
            interrupt.check()?;
            self.ended.wait_for(&mut latch, Interrupt::POLL);
        }
        Ok(())
    }

    /// `_batch`, `_offset`, `_time` and `_late` of the row at `ordinal` in this writer's batch. Null until it commits.
    pub fn hidden_values(&self, stream: TableId, ordinal: u64) -> [Value; 4] {
        let values = self.header.get().and_then(|header| {
            let (_, first) = header.first_offsets.iter().find(|(id, _)| *id == stream)?;
            let (batch, offset) = (self.position().0 as i64, (first + ordinal) as i64);
            Some([Value::Int(batch), Value::Int(offset), Value::TimestampTz(header.time), Value::Bool(false)])
        });
        values.unwrap_or_default()
    }
}
