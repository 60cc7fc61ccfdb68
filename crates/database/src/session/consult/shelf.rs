//! The digests that connections share. Of those that want the same one at once, the first makes it and the rest wait.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use weir_functions::Digest;
use weir_storage::{Store, TableId};
use weir_types::{Interrupt, Reservation, Result};

use super::source::{Source, State};

/// Past this many, the one that has gone unused for longest is dropped.
const MOST_DIGESTS: usize = 32;
/// How often one who waits looks at the interrupt.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Digests {
    entries: Mutex<Vec<Entry>>,
    /// Counts the entries that have been made.
    clock: AtomicU64,
}

struct Entry {
    source: Arc<Source>,
    state: State,
    slot: Arc<Slot>,
}

#[derive(Default)]
pub struct Slot {
    made: OnceLock<(Digest, Reservation)>,
    /// Its maker has its locks already, and calls no user's function. So it never waits for one who waits here.
    making: Mutex<()>,
    used: AtomicU64,
}

impl Digests {
    pub(super) fn slot(&self, source: &Arc<Source>, state: &State) -> Arc<Slot> {
        let mut entries = self.entries.lock();
        if let Some(known) = entries.iter().find(|entry| entry.state == *state && entry.source == *source) {
            return known.slot.clone();
        }
        // Those of older rows go before the new one takes its memory.
        let is_older = |(table, old): &(_, weir_storage::Edition)| {
            state.editions().iter().any(|(other, new)| other == table && old.position < new.position)
        };
        entries.retain(|entry| !entry.state.editions().iter().any(is_older));
        if entries.len() >= MOST_DIGESTS {
            entries.sort_by_key(|entry| std::cmp::Reverse(entry.slot.used.load(Relaxed)));
            entries.pop();
        }
        self.clock.fetch_add(1, Relaxed);
        let slot = Arc::<Slot>::default();
        entries.push(Entry { source: source.clone(), state: state.clone(), slot: slot.clone() });
        slot
    }

    pub(super) fn note_use(&self, slot: &Slot) {
        let now = self.clock.load(Relaxed);
        if slot.used.load(Relaxed) != now {
            slot.used.store(now, Relaxed);
        }
    }

    pub(super) fn keep_only(&self, slot: &Arc<Slot>) {
        self.entries.lock().retain(|entry| Arc::ptr_eq(&entry.slot, slot));
    }

    /// Frees those whose tables have been dropped or changed.
    pub fn sweep(&self, store: &Store) {
        let is_current = |(id, edition): &(weir_plan::ObjectId, weir_storage::Edition)| {
            store.table(TableId(id.0)).is_some_and(|table| table.last_commit() <= edition.position)
        };
        self.entries.lock().retain(|entry| entry.state.editions().iter().all(is_current));
    }
}

impl Slot {
    /// If making it fails, the next caller tries again.
    pub(super) fn digest(
        &self,
        interrupt: &Interrupt,
        make: impl FnOnce() -> Result<(Digest, Reservation)>,
    ) -> Result<Digest> {
        let _making = loop {
            if let Some((digest, _)) = self.made.get() {
                return Ok(digest.clone());
            }
            match self.making.try_lock_for(PATIENCE) {
                Some(making) if self.made.get().is_none() => break making,
                _ => interrupt.check()?,
            }
        };
        let made = make()?;
        Ok(self.made.get_or_init(|| made).0.clone())
    }
}
