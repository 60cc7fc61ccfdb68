//! Those who work through a stream's batches at their own pace, as dataflows do.
//!
//! A consumer holds no snapshot and no queue of its own: it reads the stream, by position. All that it asks of the
//! stream is to keep the rows after its **floor**, and to ring its [`Bell`]. So it can rest for a day at no cost but
//! those rows.

mod bell;
mod reading;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use smallvec::SmallVec;

pub use self::bell::Bell;
pub use self::reading::Batches;
use crate::rows::Write;
use crate::{Position, Table};

/// The most writes that the tail lists. Whoever is further behind finds its rows by scanning.
const LONGEST_TAIL: usize = 1 << 16;
/// The most floors that wait for a checkpoint. Past that, every other one is forgotten.
const MOST_WAITING: usize = 1024;

/// Dropping it lets the rows go.
pub struct Consumer {
    all: Arc<Consumers>,
    claim: Arc<Claim>,
}

/// Those of one stream.
#[derive(Default)]
pub(crate) struct Consumers {
    has_any: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    claims: Vec<Arc<Claim>>,
    /// Where each commit after `tail_start` has written. Rows lie in the order of writing, not of commits.
    tail: VecDeque<(Position, SmallVec<[Write; 1]>)>,
    tail_start: Position,
    tail_writes: usize,
}

struct Claim {
    bell: Arc<Bell>,
    marks: Mutex<Marks>,
}

#[derive(Default)]
struct Marks {
    floor: Position,
    /// It has read the batches up to here.
    read: Position,
    /// Floors, each after the commit that a checkpoint must cover first.
    waiting: VecDeque<(Position, Position)>,
}

impl Consumer {
    /// `committed` gives the last commit.
    pub(crate) fn new(stream: &Table, floor: Position, bell: &Arc<Bell>, committed: impl Fn() -> Position) -> Consumer {
        let marks = Mutex::new(Marks { floor, read: floor, ..Marks::default() });
        let (all, claim) = (stream.consumers().clone(), Arc::new(Claim { bell: bell.clone(), marks }));
        let mut state = all.state.lock();
        if !all.has_any.swap(true, SeqCst) {
            // One commit may be under way that has found no consumer.
            state.tail_start = committed().next();
        }
        state.claims.push(claim.clone());
        drop(state);
        Consumer { all, claim }
    }

    pub fn floor(&self) -> Position {
        self.claim.marks.lock().floor
    }

    /// Lets the batches up to `floor` go.
    pub fn release(&self, floor: Position) {
        let mut marks = self.claim.marks.lock();
        marks.floor = marks.floor.max(floor);
    }

    /// Likewise, but only once a checkpoint covers `commit`.
    pub fn release_when_saved(&self, floor: Position, commit: Position) {
        let waiting = &mut self.claim.marks.lock().waiting;
        if waiting.len() == MOST_WAITING {
            *waiting = waiting.iter().copied().step_by(2).collect();
        }
        waiting.push_back((commit, floor));
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        let mut state = self.all.state.lock();
        state.claims.retain(|claim| !Arc::ptr_eq(claim, &self.claim));
        if state.claims.is_empty() {
            self.all.has_any.store(false, SeqCst);
            *state = State::default();
        }
    }
}

impl Consumers {
    /// Notes a batch, under the commit lock and before it is published. Says whether anyone is to be woken.
    #[inline]
    pub fn note(&self, position: Position, writes: &[Write]) -> bool {
        self.has_any.load(SeqCst) && {
            let mut state = self.state.lock();
            state.tail.push_back((position, writes.into()));
            state.tail_writes += writes.len();
            while state.tail_writes > LONGEST_TAIL {
                state.forget_first();
            }
            true
        }
    }

    pub fn wake(&self) {
        self.state.lock().claims.iter().for_each(|claim| claim.bell.ring());
    }

    /// The last batch that every consumer is done with, given the position of the last checkpoint.
    pub fn floor(&self, saved: Position) -> Position {
        let floor = |claim: &Arc<Claim>| {
            let mut marks = claim.marks.lock();
            while let Some((_, floor)) = marks.waiting.pop_front_if(|(commit, _)| *commit <= saved) {
                marks.floor = marks.floor.max(floor);
            }
            marks.floor
        };
        self.state.lock().claims.iter().map(floor).min().unwrap_or(Position::PENDING)
    }
}

impl State {
    fn forget_first(&mut self) {
        if let Some((position, writes)) = self.tail.pop_front() {
            (self.tail_start, self.tail_writes) = (self.tail_start.max(position), self.tail_writes - writes.len());
        }
    }

    fn forget_what_is_read(&mut self) {
        let read = self.claims.iter().map(|claim| claim.marks.lock().read).min().unwrap_or_default();
        while self.tail.front().is_some_and(|(position, _)| *position <= read) {
            self.forget_first();
        }
        self.tail.shrink_to(4 * self.tail.len().max(256));
    }
}
