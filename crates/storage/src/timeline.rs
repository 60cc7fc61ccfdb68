//! The positions that matter, and the register of those that are still being read.
//!
//! - **committed**: the last commit sequenced. Statements that write read here.
//! - **durable**: the last commit flushed.
//! - **readable**: where a plain read starts, so that it never waits for the disk. It is the highest of durable, the
//!   last commit acknowledged without a flush, and the last DDL (whose effect on the catalog has no older version).
//!
//! All three only rise. A snapshot chooses its position and registers it under one latch, and never chooses less than
//! readable. So whoever reads the register under that latch knows every position that anyone will ever read at: the
//! registered ones, and anything from readable on. Pruning, merging and the cutting of view steps all rest on that.
//!
//! A **hold** widens the second set: it keeps every position from its own on, for a follower that is behind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::Position;
use crate::serializable::Reads;

/// What one statement sees: the commits up to a position, and its transaction's earlier statements.
///
/// It keeps the row versions that it needs from being freed, so drop it when the statement ends. Once its transaction
/// has ended, it no longer reliably shows that transaction's own writes.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) sight: Sight,
    /// Where a serializable transaction records what is read through it.
    pub(crate) reads: Option<Arc<Reads>>,
    pin: Arc<Pin>,
}

/// The rule of visibility alone. Whoever uses one keeps its position registered or held.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    pub position: Position,
    /// A writer's id, and the first of its commands that is not seen.
    pub own: Option<(u64, u32)>,
}

pub(crate) struct Timeline {
    committed: AtomicU64,
    durable: AtomicU64,
    readable: AtomicU64,
    register: Mutex<Register>,
}

/// Every position that may yet be read: `pins`, ascending, and all from `floor` on.
pub(crate) struct Horizon {
    pub floor: Position,
    pins: SmallVec<[Position; 16]>,
}

pub(crate) struct Hold {
    timeline: Arc<Timeline>,
    position: Position,
}

struct Pin {
    timeline: Arc<Timeline>,
    position: Position,
}

#[derive(Default)]
struct Register {
    /// Ascending, with counts. A vector, since it is short and a statement should not allocate here.
    pins: Vec<(Position, usize)>,
    holds: BTreeMap<Position, usize>,
}

impl Snapshot {
    pub fn position(&self) -> Position {
        self.pin.position
    }
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Snapshot").field(&self.position()).finish()
    }
}

impl Sight {
    /// Sees whatever has committed when each group is read. Good for estimates only.
    pub const LATEST: Sight = Sight::at(Position(u64::MAX - 1));

    pub const fn at(position: Position) -> Sight {
        Sight { position, own: None }
    }
}

impl Timeline {
    pub fn new(position: Position) -> Timeline {
        let start = || AtomicU64::new(position.0);
        Timeline { committed: start(), durable: start(), readable: start(), register: Mutex::default() }
    }

    pub fn committed(&self) -> Position {
        Position(self.committed.load(SeqCst))
    }

    pub fn durable(&self) -> Position {
        Position(self.durable.load(SeqCst))
    }

    /// Capped, since a flush can finish before the commit that queued it has been published.
    pub fn readable(&self) -> Position {
        Position(self.readable.load(SeqCst)).min(self.committed())
    }

    pub fn publish(&self, position: Position) {
        self.committed.store(position.0, SeqCst);
    }

    pub fn make_readable(&self, position: Position) {
        self.readable.fetch_max(position.0, SeqCst);
    }

    /// Readable comes first: whoever is told that a commit is durable may at once expect others to read it.
    pub fn make_durable(&self, position: Position) {
        self.make_readable(position);
        self.durable.fetch_max(position.0, SeqCst);
    }

    /// Registers a snapshot at readable, or as near to `wanted` as has committed if that is later.
    pub fn snapshot(self: &Arc<Self>, wanted: Position, own: Option<(u64, u32)>) -> Snapshot {
        let register = self.register.lock();
        let position = self.readable().max(wanted.min(self.committed()));
        self.enter(register, Sight { position, own })
    }

    pub fn latest(self: &Arc<Self>) -> Snapshot {
        self.snapshot(Position::PENDING, None)
    }

    pub fn hold(self: &Arc<Self>, position: Position) -> Hold {
        *self.register.lock().holds.entry(position).or_default() += 1;
        Hold { timeline: self.clone(), position }
    }

    /// What snapshots and followers may yet read.
    pub fn horizon(&self) -> Horizon {
        let register = self.register.lock();
        let held = register.holds.first_key_value().map_or(Position::PENDING, |(position, _)| *position);
        register.below(self.readable().min(held))
    }

    /// Registers a snapshot at the first position from `next` on that anybody may read. A live view's step can take in
    /// all the commits up to there.
    pub fn cut(self: &Arc<Self>, next: Position) -> Snapshot {
        let register = self.register.lock();
        let pin = register.pins.get(register.pins.partition_point(|pin| pin.0 < next));
        let position = self.readable().max(next).min(pin.map_or(Position::PENDING, |pin| pin.0));
        self.enter(register, Sight::at(position))
    }

    /// Registers a snapshot at exactly `position`, which is not below readable or is held.
    pub fn pin(self: &Arc<Self>, position: Position) -> Snapshot {
        self.enter(self.register.lock(), Sight::at(position))
    }

    fn enter(self: &Arc<Self>, mut register: MutexGuard<'_, Register>, sight: Sight) -> Snapshot {
        let position = sight.position;
        match register.pins.binary_search_by_key(&position, |pin| pin.0) {
            Ok(at) => register.pins[at].1 += 1,
            Err(at) => register.pins.insert(at, (position, 1)),
        }
        drop(register);
        Snapshot { sight, reads: None, pin: Arc::new(Pin { timeline: self.clone(), position }) }
    }
}

impl Register {
    fn below(&self, floor: Position) -> Horizon {
        Horizon { floor, pins: self.pins.iter().map(|pin| pin.0).take_while(|pin| *pin < floor).collect() }
    }
}

impl Horizon {
    pub fn oldest(&self) -> Position {
        self.pins.first().copied().unwrap_or(self.floor)
    }

    /// The registered positions below the floor, ascending.
    pub fn pins(&self) -> &[Position] {
        &self.pins
    }

    /// Whether anyone may read at `from`, or after it and before `until`.
    pub fn reads_within(&self, from: Position, until: Position) -> bool {
        until > self.floor
            || self.pins.get(self.pins.partition_point(|pin| *pin < from)).is_some_and(|pin| *pin < until)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let pins = &mut self.timeline.register.lock().pins;
        if let Ok(at) = pins.binary_search_by_key(&self.position, |pin| pin.0) {
            pins[at].1 -= 1;
            if pins[at].1 == 0 {
                pins.remove(at);
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let holds = &mut self.timeline.register.lock().holds;
        match holds.get_mut(&self.position) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(holds.remove(&self.position)),
        }
    }
}
