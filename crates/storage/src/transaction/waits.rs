//! The one graph of who waits for whom, over row, table and key locks alike.
//!
//! A transaction looks for a cycle as it starts to wait, so a deadlock is found at once, by the one who closes it. No
//! deadlock is imagined: a transaction that has ended has no edges of its own, and one that rolls back to a savepoint
//! voids the edges that lead to it, which its waiters then draw again.
//!
//! A cycle that needs an edge to a mere waiter, further up the same queue, is no deadlock. Whoever waits only for such
//! a one goes first.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use weir_types::{Interrupt, Result, error};

use super::Lock;
use super::line::Lines;
use crate::rows::Blocker;

#[derive(Default)]
pub(crate) struct Waits {
    graph: Mutex<HashMap<u64, Blockers>>,
    /// The key locks that somebody holds or wants.
    keys: Mutex<HashMap<u64, Arc<Lock>>>,
    pub(super) lines: Lines,
}

#[derive(Default)]
pub(super) struct Blockers {
    /// Of a table or key lock.
    pub holders: SmallVec<[u64; 2]>,
    /// In its queue.
    pub ahead: SmallVec<[u64; 2]>,
    /// Of a row, or of a unique key.
    pub writers: SmallVec<[Blocker; 1]>,
}

/// A transaction that waits, and those that it waits for.
pub struct Waiting {
    pub waiter: u64,
    /// They hold a table or key lock, or are ahead in its queue.
    pub lockers: Vec<u64>,
    /// They have a row, or a unique key.
    pub writers: Vec<u64>,
}

/// What ends one wait before its lock is free.
pub(super) struct Patience<'a> {
    interrupt: &'a Interrupt,
    timeout: Option<Duration>,
    since: Option<Instant>,
}

impl<'a> Patience<'a> {
    pub fn new(interrupt: &'a Interrupt, timeout: Option<Duration>) -> Patience<'a> {
        Patience { interrupt, timeout, since: None }
    }

    /// The first call starts the clock.
    pub fn check(&mut self) -> Result<()> {
        if self.timeout.is_some_and(|timeout| self.since.get_or_insert_with(Instant::now).elapsed() >= timeout) {
            return Err(error!(LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout"));
        }
        self.interrupt.check()
    }
}

impl Blockers {
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty() && self.ahead.is_empty() && self.writers.is_empty()
    }
}

impl Waits {
    pub(crate) fn list(&self) -> Vec<Waiting> {
        let waiting = |(waiter, Blockers { holders, ahead, writers }): (&u64, &Blockers)| Waiting {
            waiter: *waiter,
            lockers: holders.iter().chain(ahead).copied().collect(),
            writers: writers.iter().filter(|writer| writer.stands()).map(Blocker::id).collect(),
        };
        self.graph.lock().iter().map(waiting).collect()
    }

    /// Waits until one of `writers` has ended or taken something back, after which the caller looks again.
    pub(super) fn wait_for(&self, me: u64, writers: SmallVec<[Blocker; 1]>, patience: &mut Patience<'_>) -> Result<()> {
        self.must_wait(me, Blockers { writers: writers.clone(), ..Blockers::default() })?;
        let mut outcome = Ok(());
        while let Some(first) = writers.first().filter(|_| outcome.is_ok() && writers.iter().all(Blocker::stands)) {
            outcome = patience.check().map(|()| first.sleep());
        }
        self.stop_waiting(me);
        outcome
    }

    /// Records the edges of `me`, in place of its earlier ones. Fails with 40P01 if they close a cycle of holders.
    pub(super) fn must_wait(&self, me: u64, blockers: Blockers) -> Result<bool> {
        if blockers.is_empty() {
            return Ok(false);
        }
        let is_held = !blockers.holders.is_empty() || !blockers.writers.is_empty();
        let mut graph = self.graph.lock();
        graph.insert(me, blockers);
        if is_held && is_in_cycle(&graph, me, false) {
            graph.remove(&me);
            return Err(error!(DEADLOCK_DETECTED, "deadlock detected")
                .with_detail("This transaction waits for a lock whose holder waits, directly or not, for this one.")
                .with_hint("Try the transaction again. Taking locks in the same order everywhere avoids deadlocks."));
        }
        Ok(is_held || !is_in_cycle(&graph, me, true))
    }

    pub(super) fn stop_waiting(&self, me: u64) {
        self.graph.lock().remove(&me);
    }

    /// For one who has freed table or key locks, and goes on.
    pub(super) fn forget_holder(&self, holder: u64) {
        self.graph.lock().values_mut().for_each(|blockers| blockers.holders.retain(|id| *id != holder));
    }

    pub(super) fn key_lock(&self, key: u64) -> Arc<Lock> {
        self.keys.lock().entry(key).or_default().clone()
    }

    /// Frees a key's lock, unless somebody still has a reference to it.
    pub(super) fn forget_key(&self, key: u64) {
        let mut keys = self.keys.lock();
        if keys.get(&key).is_some_and(|lock| Arc::strong_count(lock) == 1) {
            keys.remove(&key);
        }
    }
}

fn is_in_cycle(graph: &HashMap<u64, Blockers>, me: u64, counts_queues: bool) -> bool {
    let (mut open, mut visited): (SmallVec<[u64; 8]>, _) = (smallvec![me], HashSet::new());
    while let Some(waiter) = open.pop() {
        let Blockers { holders, ahead, writers } = &graph[&waiter];
        let writers = writers.iter().filter(|writer| writer.stands()).map(Blocker::id);
        for next in holders.iter().chain(ahead.iter().filter(|_| counts_queues)).copied().chain(writers) {
            if next == me {
                return true;
            }
            if graph.contains_key(&next) && visited.insert(next) {
                open.push(next);
            }
        }
    }
    false
}
