//! Advisory locks: locks on numbers, whose meaning is the application's.
//!
//! They belong to connections and may outlast transactions, so they are apart from storage's locks. A deadlock among
//! them is found as it forms. One that also takes in a row or table lock is looked for by whoever waits here, once in
//! each [`SEARCH`].

use std::time::{Duration, Instant};

use hashbrown::{HashMap, HashSet};
use parking_lot::{Condvar, Mutex, MutexGuard};
use weir_functions::AdvisoryLock;
use weir_types::{Interrupt, Result, error};

const SEARCH: Duration = Duration::from_millis(400);

type Key = (i64, bool);

#[derive(Default)]
pub struct Locks {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    /// How often each connection holds the lock, shared or not.
    holders: HashMap<Key, HashMap<(i32, bool), usize>>,
    waiting: HashMap<i32, AdvisoryLock>,
}

impl Locks {
    pub fn try_acquire(&self, me: i32, lock: AdvisoryLock) -> bool {
        self.state.lock().try_grant(me, lock)
    }

    /// `is_stuck` tells whether this connection seems to be in a cycle of waits of any kind.
    pub fn acquire(
        &self,
        me: i32,
        lock: AdvisoryLock,
        interrupt: &Interrupt,
        timeout: Option<Duration>,
        is_stuck: &dyn Fn() -> bool,
    ) -> Result<()> {
        let (mut state, started) = (self.state.lock(), Instant::now());
        state.waiting.insert(me, lock);
        let (mut searched, mut sightings) = (started, 0);
        let outcome = loop {
            if state.try_grant(me, lock) {
                break Ok(());
            }
            // The waits are not all read at one instant, so a cycle counts when it is seen twice running.
            if state.is_in_cycle(me) || sightings == 2 {
                break Err(error!(DEADLOCK_DETECTED, "deadlock detected")
                    .with_detail("This connection waits for an advisory lock whose holder waits for one of its own."));
            }
            if timeout.is_some_and(|timeout| started.elapsed() >= timeout) {
                break Err(error!(LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout"));
            }
            if let Err(error) = interrupt.check() {
                break Err(error);
            }
            self.freed.wait_for(&mut state, Interrupt::POLL);
            if searched.elapsed() >= SEARCH {
                sightings = if MutexGuard::unlocked(&mut state, is_stuck) { sightings + 1 } else { 0 };
                searched = Instant::now();
            }
        };
        state.waiting.remove(&me);
        outcome
    }

    /// Each connection with a lock that it holds or waits for: its key, whether it is shared, and whether it is granted.
    pub fn list(&self) -> Vec<(i32, (Key, bool), bool)> {
        let state = self.state.lock();
        let held =
            state.holders.iter().flat_map(|(key, all)| all.keys().map(|(id, shared)| (*id, (*key, *shared), true)));
        held.chain(state.waiting.iter().map(|(id, lock)| (*id, (lock.key, lock.shared), false))).collect()
    }

    /// Each connection that waits, with those that it waits for.
    pub fn waits(&self) -> Vec<(i32, Vec<i32>)> {
        let state = self.state.lock();
        state.waiting.iter().map(|(id, lock)| (*id, state.blockers(*id, *lock).collect())).collect()
    }

    /// Gives up each of these once.
    pub fn release(&self, me: i32, locks: impl IntoIterator<Item = AdvisoryLock>) {
        let mut state = self.state.lock();
        for lock in locks {
            let Some(holders) = state.holders.get_mut(&lock.key) else { continue };
            holders.entry((me, lock.shared)).and_modify(|count| *count -= 1);
            holders.retain(|_, count| *count > 0);
            if holders.is_empty() {
                state.holders.remove(&lock.key);
            }
        }
        self.freed.notify_all();
    }
}

impl State {
    fn blockers(&self, me: i32, lock: AdvisoryLock) -> impl Iterator<Item = i32> {
        let holders = self.holders.get(&lock.key).into_iter().flat_map(HashMap::keys);
        holders.filter(move |(holder, shared)| *holder != me && !(*shared && lock.shared)).map(|(holder, _)| *holder)
    }

    fn try_grant(&mut self, me: i32, lock: AdvisoryLock) -> bool {
        let is_free = self.blockers(me, lock).next().is_none();
        if is_free {
            *self.holders.entry(lock.key).or_default().entry((me, lock.shared)).or_default() += 1;
        }
        is_free
    }

    fn is_in_cycle(&self, me: i32) -> bool {
        let (mut open, mut seen) = (vec![me], HashSet::new());
        while let Some(waiter) = open.pop() {
            let blockers = self.waiting.get(&waiter).into_iter().flat_map(|lock| self.blockers(waiter, *lock));
            open.extend(blockers.filter(|blocker| seen.insert(*blocker)));
        }
        seen.contains(&me)
    }
}
