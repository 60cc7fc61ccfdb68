//! Sequences: counters that no rollback turns back.
//!
//! A counter logs a **ceiling** some values ahead, as a commit of its own, and then counts up to it in memory. A crash
//! resumes from the ceiling, so it skips values and repeats none. Each value comes with the position of its ceiling:
//! a later commit is durable only after that one, and whoever commits nothing must wait for it instead.
//!
//! Creating or restarting a sequence makes a new counter, which only its transaction sees. That logs no ceilings; its
//! state goes into the transaction's own record. Each counter has a serial number, so a ceiling that an old counter
//! logs just after it has been replaced counts for nothing.
//!
//! A counter's latch comes before the commit lock, and the map of counters after it.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use weir_types::{Result, error};

use crate::Position;
use crate::format::redo::{self, Redo};
use crate::store::{Changeset, Shared};

/// The values that one ceiling covers beyond the first. As in PostgreSQL, a crash skips no more than this.
const AHEAD: i128 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SequenceId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceState {
    pub last: i64,
    /// If not, `last` is the next value.
    pub is_called: bool,
}

/// How a sequence counts. The catalog keeps this, and may change it between any two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceSteps {
    pub increment: i64,
    pub min: i64,
    pub max: i64,
    pub cycles: bool,
}

/// The sequences as one transaction sees them. All methods fail with 42P01 for one that does not exist.
#[derive(Clone)]
pub struct Sequences {
    shared: Arc<Shared>,
    transaction: u64,
}

/// A counter as the log and checkpoints have it.
#[derive(Clone, Copy)]
pub(crate) struct SavedSequence {
    pub id: SequenceId,
    pub serial: u32,
    pub state: SequenceState,
}

#[derive(Clone, Default)]
pub(crate) struct Counters(Arc<RwLock<HashMap<SequenceId, Entry>>>);

/// A transaction's new counter, or its drop of a sequence. Dropping an edit that was not published undoes it.
pub(crate) struct SequenceEdit {
    counters: Counters,
    id: SequenceId,
    counter: Option<Arc<Counter>>,
}

#[derive(Default)]
struct Entry {
    /// With the state that a crash would leave it in.
    committed: Option<(Arc<Counter>, SequenceState)>,
    /// By transaction, oldest first.
    private: Vec<(u64, Arc<Counter>)>,
}

struct Counter {
    serial: u32,
    count: Mutex<Count>,
}

struct Count {
    state: SequenceState,
    /// How many more values the last ceiling covers, and by which steps.
    covered: Option<(u32, SequenceSteps)>,
    /// The commit of the last ceiling.
    position: Position,
}

impl Sequences {
    /// The next value, or `None` at the limit. Nobody may be told the value before the position is durable.
    pub fn next(&self, id: SequenceId, steps: &SequenceSteps) -> Result<Option<(i64, Position)>> {
        let (counter, is_private) = self.find(id)?;
        let mut count = counter.count.lock();
        let Some(value) = steps.after(count.state) else { return Ok(None) };
        match &mut count.covered {
            Some((left @ 1.., logged)) if logged == steps => *left -= 1,
            _ if is_private => {}
            _ => {
                let (ahead, last) = steps.ceiling(value);
                count.position = counter.log(&self.shared, id, SequenceState { last, is_called: true })?;
                count.covered = Some((ahead, *steps));
            }
        }
        count.state = SequenceState { last: value, is_called: true };
        Ok(Some((value, count.position)))
    }

    /// Sets the state at once, for everybody. It survives a crash once the position is durable.
    pub fn set(&self, id: SequenceId, state: SequenceState) -> Result<Position> {
        let (counter, is_private) = self.find(id)?;
        let mut count = counter.count.lock();
        let position = if is_private { count.position } else { counter.log(&self.shared, id, state)? };
        *count = Count { state, covered: None, position };
        Ok(position)
    }

    pub fn state(&self, id: SequenceId) -> Result<SequenceState> {
        Ok(self.find(id)?.0.count.lock().state)
    }

    pub(crate) fn new(shared: Arc<Shared>, transaction: u64) -> Sequences {
        Sequences { shared, transaction }
    }

    /// The counter, and whether it is this transaction's own.
    fn find(&self, id: SequenceId) -> Result<(Arc<Counter>, bool)> {
        let found = self.shared.counters.0.read().get(&id).and_then(|entry| {
            let own = entry.private.iter().rfind(|(owner, _)| *owner == self.transaction);
            own.map(|(_, counter)| (counter.clone(), true)).or_else(|| Some((entry.committed.clone()?.0, false)))
        });
        found.ok_or_else(|| error!(UNDEFINED_TABLE, "sequence with OID {} does not exist", id.0))
    }
}

impl SequenceSteps {
    fn after(&self, state: SequenceState) -> Option<i64> {
        if !state.is_called {
            return Some(state.last);
        }
        let ascends = self.increment > 0;
        let is_within = |next: &i64| if ascends { *next <= self.max } else { *next >= self.min };
        let wrapped = self.cycles.then_some(if ascends { self.min } else { self.max });
        state.last.checked_add(self.increment).filter(is_within).or(wrapped)
    }

    /// How many values after `value` a ceiling covers, and the last of them. It stops at the limit.
    fn ceiling(&self, value: i64) -> (u32, i64) {
        let (value, increment) = (i128::from(value), i128::from(self.increment));
        let limit = i128::from(if increment > 0 { self.max } else { self.min });
        let ahead = (limit - value).checked_div(increment).unwrap_or_default().clamp(0, AHEAD);
        (ahead as u32, (value + ahead * increment) as i64)
    }
}

impl Counters {
    /// A counter that only `transaction` sees until the edit is published.
    pub fn put(&self, transaction: u64, SavedSequence { id, serial, state }: SavedSequence) -> SequenceEdit {
        let count = Mutex::new(Count { state, covered: None, position: Position::default() });
        let counter = Arc::new(Counter { serial, count });
        self.0.write().entry(id).or_default().private.push((transaction, counter.clone()));
        SequenceEdit { counters: self.clone(), id, counter: Some(counter) }
    }

    pub fn remove(&self, id: SequenceId) -> SequenceEdit {
        SequenceEdit { counters: self.clone(), id, counter: None }
    }

    /// The caller holds the commit lock. Nobody else has the new counters yet, so their latches are free.
    pub fn publish(&self, edits: &[SequenceEdit]) {
        for edit in edits {
            let committed = edit.counter.as_ref().map(|counter| (counter.clone(), counter.count.lock().state));
            self.0.write().entry(edit.id).or_default().committed = committed;
        }
    }

    /// Takes up a ceiling from the log.
    pub fn replay(&self, saved: SavedSequence) {
        if let Some(counter) = self.record(saved) {
            counter.count.lock().state = saved.state;
        }
    }

    /// As of the last commit. The caller holds the commit lock.
    pub fn saved(&self) -> Vec<SavedSequence> {
        let save = |(id, entry): (&SequenceId, &Entry)| {
            entry.committed.as_ref().map(|(counter, state)| SavedSequence {
                id: *id,
                serial: counter.serial,
                state: *state,
            })
        };
        let mut saved: Vec<_> = self.0.read().iter().filter_map(save).collect();
        saved.sort_unstable_by_key(|saved| saved.id);
        saved
    }

    /// Lowers each ceiling to the last value given, so that a clean stop skips none.
    pub fn settle(&self, shared: &Shared) -> Result<()> {
        let committed = |(id, entry): (&SequenceId, &Entry)| Some((*id, entry.committed.clone()?.0));
        let counters: Vec<_> = self.0.read().iter().filter_map(committed).collect();
        for (id, counter) in counters {
            let mut count = counter.count.lock();
            if count.covered.take().is_some_and(|(left, _)| left > 0) {
                count.position = counter.log(shared, id, count.state)?;
            }
        }
        Ok(())
    }

    /// Notes what a crash would leave of a counter, and gives the counter unless it has been replaced.
    fn record(&self, saved: SavedSequence) -> Option<Arc<Counter>> {
        let mut entries = self.0.write();
        let committed = entries.get_mut(&saved.id)?.committed.as_mut();
        let (counter, state) = committed.filter(|(counter, _)| counter.serial == saved.serial)?;
        *state = saved.state;
        Some(counter.clone())
    }
}

impl SequenceEdit {
    /// The edit as it stands now, as an operation of its transaction's record.
    pub fn encode(&self, out: &mut Vec<u8>) {
        match &self.counter {
            Some(counter) => redo::put_sequence(&counter.saved(self.id, counter.count.lock().state), out),
            None => redo::put_drop_sequence(self.id, out),
        }
    }
}

impl Drop for SequenceEdit {
    fn drop(&mut self) {
        let mut entries = self.counters.0.write();
        let Some(entry) = entries.get_mut(&self.id) else { return };
        entry.private.retain(|(_, private)| self.counter.as_ref().is_none_or(|own| !Arc::ptr_eq(own, private)));
        if entry.committed.is_none() && entry.private.is_empty() {
            entries.remove(&self.id);
        }
    }
}

impl Counter {
    fn saved(&self, id: SequenceId, state: SequenceState) -> SavedSequence {
        SavedSequence { id, serial: self.serial, state }
    }

    /// Commits the state that a crash is to leave. The caller holds the counter's latch.
    fn log(&self, shared: &Shared, id: SequenceId, state: SequenceState) -> Result<Position> {
        let Some(log) = shared.log() else { return Ok(Position::default()) };
        let (saved, mut redo) = (self.saved(id, state), Redo::new(0));
        redo.add(log, |out| redo::put_ceiling(&saved, out))?;
        shared.commit(&Changeset::new(0), &redo, |_| drop(shared.counters.record(saved)))
    }
}
