//! The one graph of who waits for whom, over row, table and key locks alike.
//!
//! A transaction looks for a cycle as it starts to wait, so a deadlock is found at once, by the one who closes it. An
//! edge to a holder stays true until that holder ends, and an ended transaction has no edges: no deadlock is imagined.
//!
//! A cycle that needs an edge to a mere waiter, further up the same queue, is no deadlock. Whoever waits only for such
//! a one goes first.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use weir_types::{Interrupt, Result, error};

use super::Lock;
use crate::rows::Writer;

#[derive(Default)]
pub(crate) struct Waits {
    graph: Mutex<HashMap<u64, Blockers>>,
    /// The key locks that somebody holds or wants.
    keys: Mutex<HashMap<u64, Arc<Lock>>>,
}

pub(super) struct Blockers {
    pub holders: SmallVec<[u64; 2]>,
    pub ahead: SmallVec<[u64; 2]>,
}

impl Blockers {
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty() && self.ahead.is_empty()
    }
}

impl Waits {
    /// Waits until `writer` has committed or rolled back.
    pub(super) fn wait_for(&self, me: u64, writer: &Writer, interrupt: &Interrupt) -> Result<()> {
        let blockers = Blockers { holders: smallvec![writer.id], ahead: SmallVec::new() };
        let outcome = self.must_wait(me, blockers).and_then(|_| writer.wait(interrupt));
        self.stop_waiting(me);
        outcome
    }

    /// Records the edges of `me`, in place of its earlier ones. Fails with 40P01 if they close a cycle of holders.
    pub(super) fn must_wait(&self, me: u64, blockers: Blockers) -> Result<bool> {
        if blockers.is_empty() {
            return Ok(false);
        }
        let is_held = !blockers.holders.is_empty();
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
        let Blockers { holders, ahead } = &graph[&waiter];
        for next in holders.iter().chain(ahead.iter().filter(|_| counts_queues)) {
            if *next == me {
                return true;
            }
            if graph.contains_key(next) && visited.insert(*next) {
                open.push(*next);
            }
        }
    }
    false
}
