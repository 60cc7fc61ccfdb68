//! The merge: folding the versions that everybody sees into a new base, one group at a time.
//!
//! Let `h` be the oldest position that anyone may yet read. The versions up to `h` can no longer change, so the new
//! base is built from the group as of `h` with no latch held. Then, under the latch, the base is swapped and those
//! versions leave the delta. A reader finds the same row before and after, since it never reads below `h`. Last, the
//! index entries that only the removed versions had a use for are swept.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weir_types::Result;

use super::group::Removed;
use super::{Group, GroupState, Record, Rows, Shape};
use crate::timeline::{Sight, Timeline};
use crate::{Position, RowId};

/// A merge costs about as much as the base is large, so a busy group waits until this share of it has changed.
const CHANGED_SHARE: usize = 8;
const FEWEST_CHANGES: usize = 1024;
/// A group with fewer changes is merged once it has gone this many rounds without a write.
const QUIET_ROUNDS: u32 = 20;
const LONGEST_PAUSE: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// The delta slows scans and holds memory.
    Full,
    /// The delta is small, and worth merging if there is time.
    Quiet,
}

/// Keeps a group whose versions are uncommitted, or still read, from being tried in every round.
#[derive(Default)]
pub(super) struct Pace {
    pause: u32,
    left: u32,
}

impl Group {
    /// Counts one round of maintenance, and says whether a merge is due.
    pub fn due(&self, committed: &Shape) -> Option<Urgency> {
        let state = self.state.read();
        if state.is_merged(committed) {
            return None;
        }
        let quiet = state.quiet.fetch_add(1, Relaxed);
        let mut pace = self.pace.lock();
        if pace.left > 0 {
            pace.left -= 1;
            return None;
        }
        let enough = FEWEST_CHANGES.max(state.base.as_ref().map_or(0, |base| base.len()) / CHANGED_SHARE);
        if state.delta.len() >= enough {
            Some(Urgency::Full)
        } else {
            (quiet >= QUIET_ROUNDS).then_some(Urgency::Quiet)
        }
    }
}

impl Rows {
    pub fn merge_all(&self, timeline: &Timeline) -> Result<()> {
        self.groups().iter().try_for_each(|group| self.merge(group, timeline))
    }

    pub fn merge(&self, group: &Group, timeline: &Timeline) -> Result<()> {
        let _upkeep = self.upkeep.lock();
        let horizon = timeline.horizon().oldest();
        let before = {
            let state = group.state.read();
            let is_loading = state.base.is_some() && state.visible_base(Sight::at(horizon)).is_none();
            if is_loading || (state.is_merged(&self.shape) && !state.is_spent()) {
                return Ok(());
            }
            state.delta.len()
        };
        let part = group.part(Sight::at(horizon));
        let base = if part.patches.is_empty() { part.base.clone() } else { part.fold()?.map(Arc::new) };
        let base = base.map(|base| base.without_dropped_values(&self.shape));
        self.merges.fetch_add(1, Relaxed);

        let mut state = group.state.write();
        let folded = state.drain_through(horizon);
        (state.base, state.folded) = (base, part.changed);
        let (after, is_spent) = (state.delta.len(), state.is_spent());
        drop(state);

        let is_indexed = !self.indexes().is_empty();
        for (slot, mut removed, kept) in folded.into_iter().filter(|_| is_indexed) {
            let replaced = part.base.as_ref().and_then(|old| Some(Record::of_base(group.number, old, old.find(slot)?)));
            removed.extend(replaced);
            self.sweep(&removed, kept.as_ref());
        }
        if is_spent {
            self.remove(group.number);
        }
        let mut pace = group.pace.lock();
        pace.pause = if after > before / 2 { (2 * pace.pause).clamp(1, LONGEST_PAUSE) } else { 0 };
        pace.left = pace.pause;
        Ok(())
    }
}

impl GroupState {
    fn is_merged(&self, committed: &Shape) -> bool {
        self.delta.len() == 0 && !self.base.as_ref().is_some_and(|base| base.has_dropped_values(committed))
    }

    /// Takes the versions up to `horizon` out of the delta, to be freed outside the latch. For each slot that had any,
    /// gives those that are gone for good, and the one that lives on in the base.
    fn drain_through(&mut self, horizon: Position) -> Vec<(u16, Removed, Option<Record>)> {
        let (group, mut folded, mut freed) = (self.number, Vec::new(), 0);
        self.delta.retain(|slot, entry| {
            let count = entry.versions.partition_point(|version| version.stamp.position() <= horizon);
            let mut records = entry.versions.drain(..count).map(|version| {
                freed += version.bytes();
                version.row.map(|row| Record::of_row(RowId::new(group, slot), row))
            });
            if let Some(kept) = records.next_back() {
                folded.push((slot, records.by_ref().flatten().collect(), kept));
            }
            drop(records);
            entry.locks.prune();
            !entry.versions.is_empty() || !entry.locks.is_empty()
        });
        self.memory.shrink(freed);
        folded
    }
}
