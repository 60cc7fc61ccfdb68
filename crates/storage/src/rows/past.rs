//! What a merge leaves for a snapshot that has been open too long to wait for.
//!
//! If merges stopped at the oldest snapshot, one idle transaction would make every delta grow for as long as it lasts.
//! So a merge goes past it, and keeps the group as that snapshot sees it as a *past*: a base of its own, which shares
//! the columns that never change. A snapshot so costs at most one more compressed copy of the changed columns, however
//! many writes follow.
//!
//! A past also marks the slots that have been written since, by which its transaction still finds its conflicts, and
//! its rows keep their index entries until it goes.

use std::sync::Arc;

use arrow_buffer::bit_iterator::BitIndexIterator;
use arrow_buffer::bit_util::{get_bit, set_bit};
use weir_types::Result;

use super::{Base, Group, Record, Rows, Stamp, Writer};
use crate::timeline::{Horizon, Sight};
use crate::{GROUP_ROWS, Position};

pub(super) struct Past {
    /// Of its snapshot.
    pub position: Position,
    pub base: Option<Arc<Base>>,
    /// The newest commit that shows in it.
    pub changed: Position,
    /// Stands for every folded write that came after it. No later snapshot misses it.
    pub later: Stamp,
    /// A bit for each slot.
    written: Vec<u8>,
}

impl Past {
    pub fn of(group: &Group, position: Position) -> Result<Past> {
        let part = group.part(Sight::at(position));
        let is_loaded_later = group.state.read().base.as_ref().is_some_and(|_| part.base.is_none());
        Ok(Past {
            position,
            base: part.merged()?,
            changed: part.changed,
            later: Stamp { writer: Writer::of_step(position.next()), command: 0 },
            written: vec![if is_loaded_later { u8::MAX } else { 0 }; GROUP_ROWS / 8],
        })
    }

    /// Hears that the newest version of a slot that has been folded is from `position`.
    pub fn note(&mut self, slot: u16, position: Position) {
        if position > self.position {
            set_bit(&mut self.written, slot.into());
        }
    }

    pub fn is_written(&self, slot: u16) -> bool {
        get_bit(&self.written, slot.into())
    }

    pub fn record(&self, group: u32, slot: u16) -> Option<Record> {
        let base = self.base.as_ref()?;
        Some(Record::of_base(group, base, base.find(slot)?))
    }

    /// Its rows that the group's base no longer has as they were.
    pub fn outdated(&self, group: u32) -> impl Iterator<Item = Record> {
        BitIndexIterator::new(&self.written, 0, GROUP_ROWS).filter_map(move |slot| self.record(group, slot as u16))
    }

    /// Leaves out the columns that it shares with `present`.
    pub fn bytes(&self, present: Option<&Arc<Base>>) -> usize {
        let columns = self.base.iter().flat_map(|base| base.columns().enumerate());
        let own = columns.filter(|(at, column)| present.is_none_or(|base| !Arc::ptr_eq(base.column(*at), column)));
        self.written.len() + own.map(|(_, column)| column.bytes()).sum::<usize>()
    }
}

impl Rows {
    /// Drops the pasts whose snapshots have gone.
    pub fn forget_pasts(&self, group: &Group, horizon: &Horizon) {
        let is_over = |past: &Past| !horizon.reads_within(past.position, past.position.next());
        if !group.state.read().pasts.iter().any(is_over) {
            return;
        }
        let _upkeep = self.upkeep.lock();
        let mut state = group.state.write();
        let over: Vec<Past> = state.pasts.extract_if(.., |past| is_over(past)).collect();
        let is_spent = state.is_spent();
        drop(state);
        if !self.indexes().is_empty() {
            for record in over.iter().flat_map(|past| past.outdated(group.number)) {
                self.sweep(std::slice::from_ref(&record), self.newest(record.id()).as_ref());
            }
        }
        if is_spent {
            self.remove(group.number);
        }
    }
}
