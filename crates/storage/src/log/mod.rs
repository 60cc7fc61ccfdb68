//! The write-ahead log, with group commit.
//!
//! Appending only queues a frame in memory. Whoever then needs it durable, and finds no flush under way, writes and
//! flushes all that has queued; the others wait for that flush, or lead the next. A lone commit costs no switch between
//! threads and never waits for company; [`gather`] says when others do.
//!
//! A frame is queued only once there is room for it in a segment that exists, so a full disk refuses a commit and
//! never breaks one. A flush that fails all the same is not tried again, since the operating system may have dropped
//! what it could not write: the log stays failed until a restart reads what is really there.

mod gather;
mod reader;
mod segment;
mod supply;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use weir_types::{Error, Result, Timestamp};

use self::gather::{Gathering, Turn};
pub(crate) use self::reader::{Rereader, holds_frames, read};
pub(crate) use self::segment::Segment;
use self::supply::Supply;
use crate::disk::failed;
use crate::format::FileKind;
use crate::format::frame::{Address, FRAME_HEADER_BYTES, Frame, Kind};
use crate::store::{Shared, closed};
use crate::timeline::Timeline;
use crate::{Disk, FailureHandler, Position};

/// Whoever queues a part flushes once this much waits, which bounds the memory and the delay to other commits.
const MOST_QUEUED: u64 = 4 << 20;

pub(crate) struct Log {
    disk: Arc<dyn Disk>,
    timeline: Arc<Timeline>,
    on_failure: Option<FailureHandler>,
    queue: Mutex<Queue>,
    /// Held while the next segment is being made. It comes before `queue`.
    supply: Mutex<Supply>,
}

/// The log at one moment, for a checkpoint.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub origin: Timestamp,
    /// No later commit needs anything before this.
    pub needed: Address,
    pub end: Address,
    /// The count of bytes logged up to each of the two.
    pub needless_bytes: u64,
    pub bytes: u64,
}

struct Queue {
    segment: Arc<Segment>,
    next: Option<Arc<Segment>>,
    /// The last segment whose next has been asked for ahead of need.
    prepared: u32,
    end: Address,
    durable: Address,
    /// The last commit queued.
    position: Position,
    /// What no flush has taken, one run for each segment.
    runs: Vec<Run>,
    /// The last flush's buffer, to be used again.
    spare: Vec<u8>,
    /// The end of the flush that is under way, and its last commit.
    flushing: Option<(Address, Position)>,
    /// Who waits meanwhile, and for how much of the log.
    sleepers: Vec<(Address, Thread)>,
    gathering: Gathering,
    /// Whether the last frame is a mark, or there has been none.
    is_marked: bool,
    /// The first part of each transaction that has logged some and is still open, and `bytes` before it.
    open_parts: HashMap<u64, (Address, u64)>,
    /// The bytes since the checkpoint that the store was opened from, and how many of them flushes have taken.
    bytes: u64,
    taken_bytes: u64,
    /// Since the store was opened: the flushes, and the bytes that they have taken.
    flushed: (u64, u64),
    /// Once set, nothing more is queued or flushed.
    refusal: Option<Error>,
}

struct Run {
    segment: Arc<Segment>,
    offset: u32,
    bytes: Vec<u8>,
}

impl Log {
    /// Goes on at `offset` in `segment`. All before that is durable, and `bytes` of it came after the checkpoint.
    pub fn new(disk: Arc<dyn Disk>, shared: &Shared, segment: Arc<Segment>, offset: u32, bytes: u64) -> Log {
        let end = Address { segment: segment.number, offset };
        let queue = Queue {
            segment,
            next: None,
            prepared: 0,
            end,
            durable: end,
            position: shared.timeline.committed(),
            runs: Vec::new(),
            spare: Vec::new(),
            flushing: None,
            sleepers: Vec::new(),
            gathering: Gathering::new(thread::available_parallelism().map_or(1, usize::from)),
            is_marked: true,
            open_parts: HashMap::new(),
            bytes,
            taken_bytes: bytes,
            flushed: (0, 0),
            refusal: None,
        };
        let (timeline, on_failure) = (shared.timeline.clone(), shared.options.on_failure.clone());
        let supply = Mutex::new(Supply::new(shared.options.checkpoint_bytes));
        Log { disk, timeline, on_failure, queue: Mutex::new(queue), supply }
    }

    /// The caller holds the commit lock.
    pub fn append_commit(&self, position: Position, parts_of: u64, pieces: &[&[u8]]) -> Result<()> {
        let mut queue = self.room_for(pieces.iter().map(|piece| piece.len()).sum())?;
        queue.push(Kind::Commit, position.0, pieces);
        queue.position = position;
        if parts_of != 0 {
            queue.open_parts.remove(&parts_of);
        }
        Ok(())
    }

    /// Takes a commit that has nothing to log. It is durable as soon as all before it is.
    pub fn skip(&self, position: Position) -> Result<()> {
        let queue = &mut *self.queue.lock();
        queue.check_open()?;
        queue.position = position;
        match &mut queue.flushing {
            Some((end, last)) if *end == queue.end => *last = position,
            None if queue.durable == queue.end => self.timeline.make_durable(position),
            _ => {}
        }
        Ok(())
    }

    pub fn append_part(&self, transaction: u64, pieces: &[&[u8]]) -> Result<()> {
        let mut queue = self.room_for(pieces.iter().map(|piece| piece.len()).sum())?;
        let at = (queue.end, queue.bytes);
        queue.open_parts.entry(transaction).or_insert(at);
        queue.push(Kind::Part, transaction, pieces);
        let (is_full, end) = (queue.bytes - queue.taken_bytes >= MOST_QUEUED, queue.end);
        if is_full { self.flush_to(queue, end, || 0) } else { Ok(()) }
    }

    pub fn abandon_parts(&self, transaction: u64) {
        self.queue.lock().open_parts.remove(&transaction);
    }

    /// `position` has committed. `writing` counts the open transactions that have written.
    pub fn wait_durable(&self, position: Position, writing: &AtomicUsize) -> Result<()> {
        let queue = self.queue.lock();
        let end = match queue.flushing {
            _ if self.timeline.durable() >= position => return Ok(()),
            Some((end, last)) if last >= position => end,
            _ => queue.end,
        };
        self.flush_to(queue, end, || writing.load(Relaxed))
    }

    /// Makes all that has been queued so far durable.
    pub fn flush(&self) -> Result<()> {
        let queue = self.queue.lock();
        let end = queue.end;
        self.flush_to(queue, end, || 0)
    }

    /// Flushes, and records that. Without a later frame, damage to the last commits would pass for a torn tail.
    pub fn mark(&self) -> Result<()> {
        self.flush()?;
        if !self.queue.lock().is_marked {
            self.room_for(0)?.push(Kind::Mark, 0, &[]);
        }
        self.flush()
    }

    /// Makes the next segment ahead of need, once a quarter of this one is used. It tries once: if the disk is full,
    /// the commit that needs the room tries again.
    pub fn prepare(&self) -> Result<()> {
        let mut queue = self.queue.lock();
        let number = queue.segment.number;
        let is_due =
            queue.end.offset > queue.segment.size / 4 && std::mem::replace(&mut queue.prepared, number) != number;
        drop(queue);
        if is_due { self.prepare_after(number) } else { Ok(()) }
    }

    /// Frees the segments before `first_needed`, to be used again if `recycles`. A durable manifest says so.
    pub fn retire(&self, first_needed: u32, recycles: bool) -> Result<()> {
        let needless = self.supply.lock().retire(&*self.disk, first_needed, recycles)?;
        needless.iter().try_for_each(|name| self.disk.remove(name).map_err(failed("remove", name)))
    }

    pub fn extent(&self) -> Extent {
        let queue = self.queue.lock();
        let (needed, needless_bytes) = queue.open_parts.values().copied().min().unwrap_or((queue.end, queue.bytes));
        Extent { origin: queue.segment.origin, needed, end: queue.end, needless_bytes, bytes: queue.bytes }
    }

    /// The flushes since the store was opened, and their bytes.
    pub fn flushed(&self) -> (u64, u64) {
        self.queue.lock().flushed
    }

    /// Once this returns, the log touches no file again.
    pub fn close(&self) -> Result<()> {
        let flushed = self.flush();
        // A full disk may have no room for the mark, which loses nothing.
        let _ = self.mark();
        let _supply = self.supply.lock();
        let mut queue = self.queue.lock();
        queue.refusal.get_or_insert_with(closed);
        while let Some((end, _)) = queue.flushing {
            sleep(&mut queue, end, None);
        }
        queue.sleepers.drain(..).for_each(|(_, thread)| thread.unpark());
        if let Some(unused) = queue.next.take() {
            // If it stays, the next start removes it.
            let _ = self.disk.remove(&FileKind::Log.name(unused.number));
        }
        flushed
    }

    /// The queue, with room for a frame and for the one that ends a segment after it.
    fn room_for(&self, payload: usize) -> Result<MutexGuard<'_, Queue>> {
        loop {
            let mut queue = self.queue.lock();
            queue.check_open()?;
            if queue.end.offset as usize + payload + 2 * FRAME_HEADER_BYTES <= queue.segment.size as usize {
                return Ok(queue);
            }
            if let Some(next) = queue.next.take() {
                queue.push(Kind::End, 0, &[]);
                (queue.end, queue.segment) = (Address::start_of(next.number), next);
                return Ok(queue);
            }
            let number = queue.segment.number;
            drop(queue);
            self.prepare_after(number)?;
        }
    }

    fn prepare_after(&self, number: u32) -> Result<()> {
        let mut supply = self.supply.lock();
        let queue = self.queue.lock();
        queue.check_open()?;
        if queue.next.is_none() && queue.segment.number == number {
            let current = queue.segment.clone();
            drop(queue);
            let next = supply.after(&*self.disk, &current)?;
            self.queue.lock().next = Some(next);
        }
        Ok(())
    }

    fn flush_to(&self, mut queue: MutexGuard<'_, Queue>, end: Address, writing: impl Fn() -> usize) -> Result<()> {
        while queue.durable < end {
            queue.check_open()?;
            let waiting = queue.sleepers.len() + 1;
            let turn = match queue.flushing {
                Some(_) => Turn::Sleep(None),
                None => queue.gathering.turn(waiting, writing(), thread::current().id(), Instant::now),
            };
            match turn {
                Turn::Flush => return self.lead_flush(queue),
                Turn::Sleep(longest) => sleep(&mut queue, end, longest),
            }
        }
        Ok(())
    }

    /// Flushes all that has queued. Wakes those whom that serves, and one of the others to lead the next flush.
    fn lead_flush(&self, mut queue: MutexGuard<'_, Queue>) -> Result<()> {
        let (mut runs, end, position) = (std::mem::take(&mut queue.runs), queue.end, queue.position);
        queue.flushed = (queue.flushed.0 + 1, queue.flushed.1 + queue.bytes - queue.taken_bytes);
        (queue.flushing, queue.taken_bytes) = (Some((end, position)), queue.bytes);
        queue.gathering.start_flush();
        drop(queue);
        // In order, so that no frame is in a segment before the one ahead of it is whole.
        let written = runs.iter().try_for_each(Run::write);
        if let Err(error) = &written {
            tracing::error!("the log has failed: {error}");
            self.on_failure.iter().for_each(|handler| handler(error));
        }
        let mut queue = self.queue.lock();
        match &written {
            Ok(()) => {
                queue.durable = end;
                self.timeline.make_durable(queue.flushing.map_or(position, |(_, last)| last));
            }
            Err(error) => queue.refusal = Some(error.clone().with_hint("Restart to recover what is durable.")),
        }
        (queue.flushing, queue.spare) = (None, runs.pop().map(|run| run.bytes).unwrap_or_default());
        let (is_over, mut needs_leader) = (queue.refusal.is_some(), true);
        let wakes =
            |(wanted, _): &mut (Address, Thread)| *wanted <= end || is_over || std::mem::take(&mut needs_leader);
        let woken: SmallVec<[_; 16]> = queue.sleepers.extract_if(.., wakes).collect();
        drop(queue);
        // The next leader came last, and goes first so that the disk is not left idle.
        woken.iter().rev().for_each(|(_, thread)| thread.unpark());
        written
    }
}

impl Queue {
    fn check_open(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    fn push(&mut self, kind: Kind, subject: u64, pieces: &[&[u8]]) {
        if self.runs.last().is_none_or(|run| run.segment.number != self.end.segment) {
            let mut bytes = std::mem::take(&mut self.spare);
            bytes.clear();
            self.runs.push(Run { segment: self.segment.clone(), offset: self.end.offset, bytes });
        }
        let last = self.runs.len() - 1;
        let bytes = &mut self.runs[last].bytes;
        let before = bytes.len();
        Frame::put(kind, subject, self.durable, pieces, self.end, bytes);
        self.end.offset += (bytes.len() - before) as u32;
        self.bytes += (bytes.len() - before) as u64;
        self.is_marked = kind == Kind::Mark;
        assert!(self.end.offset <= self.segment.size, "a frame has overrun its segment");
    }
}

impl Run {
    fn write(&self) -> Result<()> {
        let file = &self.segment.file;
        let written = file.write_at(self.offset.into(), &self.bytes).and_then(|()| file.sync());
        written.map_err(|cause| failed("flush", &FileKind::Log.name(self.segment.number))(cause))
    }
}

/// Sleeps until the flush that is under way has reached `wanted`, or there is none. It may wake sooner.
fn sleep(queue: &mut MutexGuard<'_, Queue>, wanted: Address, longest: Option<Duration>) {
    let me = thread::current();
    let id = me.id();
    queue.sleepers.push((wanted, me));
    MutexGuard::unlocked(queue, || longest.map_or_else(thread::park, thread::park_timeout));
    queue.sleepers.retain(|(_, thread)| thread.id() != id);
}
