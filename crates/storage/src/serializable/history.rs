//! Where the commits since the oldest open serializable transaction have written. With none open, it is empty.
//!
//! It is bounded. Of the commits that no longer fit, it keeps only the last position for each table, and a transaction
//! from before that conflicts if it has read the table at all. DDL is remembered in that way from the start.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_types::{Budget, Reservation};

use crate::rows::Write;
use crate::store::Changeset;
use crate::{Position, Table, TableId};

/// Counted in writes. It is less if that would be more than this share of the budget.
const CAPACITY: usize = 1 << 20;
const BUDGET_SHARE: usize = 32;
/// What an entry takes besides its writes.
const ENTRY_WEIGHT: usize = 4;

pub(crate) struct History {
    capacity: usize,
    has_readers: AtomicBool,
    state: Mutex<State>,
}

/// One commit's writes to one table.
#[derive(Clone)]
pub(super) struct Written {
    position: Position,
    pub table: Table,
    pub writes: Arc<[Write]>,
}

struct State {
    /// The snapshots of the open serializable transactions, with counts.
    readers: BTreeMap<Position, usize>,
    /// Ascending.
    entries: VecDeque<Written>,
    weight: usize,
    memory: Reservation,
    forgotten: HashMap<TableId, Position>,
}

impl History {
    pub fn new(budget: &Budget) -> History {
        let (readers, entries, forgotten) = Default::default();
        let state = Mutex::new(State { readers, entries, weight: 0, memory: budget.reservation(), forgotten });
        let capacity = CAPACITY.min(budget.limit() / BUDGET_SHARE / size_of::<Write>());
        History { capacity, has_readers: AtomicBool::new(false), state }
    }

    /// The caller holds the commit lock, and has yet to publish `position`.
    pub fn record(&self, changes: &Changeset, position: Position) {
        if !self.has_readers.load(SeqCst) {
            return;
        }
        let mut state = self.state.lock();
        if state.readers.is_empty() {
            return;
        }
        state.forgotten.extend(changes.ddl.keys().filter(|id| changes.replaces(**id)).map(|id| (*id, position)));
        for touched in &changes.touched {
            if touched.writes.len() > self.capacity / 2 {
                state.forgotten.insert(touched.table.id(), position);
            } else if !touched.writes.is_empty() && !touched.table.stored().shape.is_stream() {
                state.weight += ENTRY_WEIGHT + touched.writes.len();
                let (table, writes) = (touched.table.clone(), touched.writes[..].into());
                state.entries.push_back(Written { position, table, writes });
            }
        }
        while state.weight > self.capacity
            && let Some(oldest) = state.pop()
        {
            let last = state.forgotten.entry(oldest.table.id()).or_default();
            *last = oldest.position.max(*last);
        }
        state.charge();
    }

    /// The caller holds the commit lock, and `start` is the last commit.
    pub(super) fn enter(&self, start: Position) {
        let mut state = self.state.lock();
        *state.readers.entry(start).or_default() += 1;
        self.has_readers.store(true, SeqCst);
    }

    pub(super) fn leave(&self, start: Position) {
        let mut state = self.state.lock();
        match state.readers.get_mut(&start) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(state.readers.remove(&start)),
        }
        let oldest = state.readers.first_key_value().map_or(Position::PENDING, |(position, _)| *position);
        self.has_readers.store(!state.readers.is_empty(), SeqCst);
        state.forgotten.retain(|_, position| *position > oldest);
        while state.entries.front().is_some_and(|entry| entry.position <= oldest) {
            state.pop();
        }
        let kept = state.entries.len();
        state.entries.shrink_to(4 * kept.max(16));
        state.charge();
    }

    /// The writes to the tables that are `wanted`, after one position and up to another. `None` if any are forgotten.
    pub(super) fn between(
        &self,
        after: Position,
        last: Position,
        wanted: impl Fn(TableId) -> bool,
    ) -> Option<Vec<Written>> {
        let state = self.state.lock();
        if state.forgotten.iter().any(|(id, position)| *position > after && wanted(*id)) {
            return None;
        }
        let later = state.entries.range(state.entries.partition_point(|entry| entry.position <= after)..);
        let entries = later.take_while(|entry| entry.position <= last);
        Some(entries.filter(|entry| wanted(entry.table.id())).cloned().collect())
    }
}

impl State {
    fn charge(&mut self) {
        self.memory.resize(self.weight * size_of::<Write>());
    }

    fn pop(&mut self) -> Option<Written> {
        self.entries.pop_front().inspect(|oldest| self.weight -= ENTRY_WEIGHT + oldest.writes.len())
    }
}
