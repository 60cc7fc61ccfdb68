//! The merge: folding committed versions into a new base, one group at a time.
//!
//! A merge picks a position `h` that no follower and no recent snapshot reads below. The versions up to `h` can no
//! longer change, so the new base is built from the group as of `h` with no latch held, and so is a [`Past`] for each
//! older snapshot. Only columns that have changed are encoded again. Then the base is swapped under the latch.
//!
//! The folded versions now say nothing that the base does not, so they can leave the delta a few at a time, and no
//! writer waits for long. Last, the index entries that only they had a use for are swept.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weir_encoding::Effort;
use weir_types::Result;

use super::group::Removed;
use super::past::Past;
use super::{Base, Group, GroupState, Record, Rows, Shape};
use crate::timeline::{Horizon, Sight, Timeline};
use crate::{GROUP_ROWS, Position, RowId};

/// A merge costs about as much as the base is large, so a busy group waits until this share of it has changed.
const CHANGED_SHARE: usize = 16;
const FEWEST_CHANGES: usize = 1024;
/// With this many times as many, it is merged however busy maintenance is.
const OVERDUE: usize = 4;
/// A group with fewer changes is merged once it has gone this many rounds without a write.
const QUIET_ROUNDS: u32 = 20;
const LONGEST_PAUSE: u32 = 32;
/// Each past may be a copy of the group, so merges wait for the snapshots beyond so many.
const MOST_PASTS: usize = 8;
/// Taking so many slots out of the delta holds the latch for about 20 microseconds.
const DRAINED_AT_ONCE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    /// The delta slows scans and holds memory.
    Full,
    /// A merge pays, and can wait for a later round.
    Ripe,
    /// The delta is small, and worth merging if there is time.
    Quiet,
}

/// Keeps a group whose versions are uncommitted, or still read, from being tried in every round.
#[derive(Default)]
pub(super) struct Backoff {
    pause: u32,
    left: u32,
    /// The floor of the horizon at the last try. A snapshot from before that has been waited for once.
    floor: Position,
}

/// A slot, its versions that are gone for good, and the one that lives on in the base.
type Folded = (u16, Removed, Option<Record>);

impl Group {
    /// Counts one round of maintenance, and says whether a merge is due.
    pub fn due(&self, committed: &Shape) -> Option<Urgency> {
        let state = self.state.read();
        if state.is_merged(committed) {
            return None;
        }
        let quiet = state.quiet.fetch_add(1, Relaxed);
        let mut backoff = self.backoff.lock();
        if backoff.left > 0 {
            backoff.left -= 1;
            return None;
        }
        // Versions are many times the size of their compressed rows, so merging is the first way to make room.
        let is_tight = committed.budget.used() > committed.budget.limit() / 4 * 3;
        // A view waits for its merges. So while one of its groups fills, it is merged only each time that it doubles.
        let share = if committed.effort == Effort::Some && state.next_slot < GROUP_ROWS { 1 } else { CHANGED_SHARE };
        let enough = FEWEST_CHANGES.max(state.base.as_ref().map_or(0, |base| base.len()) / share);
        match state.delta.len() {
            changes if changes >= if is_tight { FEWEST_CHANGES } else { OVERDUE * enough } => Some(Urgency::Full),
            changes if changes >= enough => Some(Urgency::Ripe),
            _ => (quiet >= if is_tight { 1 } else { QUIET_ROUNDS }).then_some(Urgency::Quiet),
        }
    }
}

impl Rows {
    /// Waits for no snapshot. Like every merge, it is for a table's committed rows only, whose shape says what is dropped.
    pub fn merge_all(&self, timeline: &Timeline, mut breathe: impl FnMut() -> Result<()>) -> Result<()> {
        self.groups().iter().try_for_each(|group| {
            breathe()?;
            self.forget_pasts(group, &timeline.horizon());
            self.merge_past(group, timeline, Position::PENDING)
        })
    }

    pub fn merge(&self, group: &Group, timeline: &Timeline) -> Result<()> {
        let waited_for = group.backoff.lock().floor;
        self.merge_past(group, timeline, waited_for)
    }

    /// Goes past the snapshots before `limit`, and stops at the first other one.
    fn merge_past(&self, group: &Group, timeline: &Timeline, limit: Position) -> Result<()> {
        let _upkeep = self.upkeep.lock();
        let horizon = timeline.horizon();
        group.backoff.lock().floor = horizon.floor;
        let state = group.state.read();
        let (passed, position) = state.reach(&horizon, limit);
        let is_loading = state.base.is_some() && state.visible_base(Sight::at(position)).is_none();
        if is_loading || (state.is_merged(&self.shape) && !state.is_spent()) {
            return Ok(());
        }
        let before = state.delta.len();
        // For a while the group's rows are there twice.
        let _twice = self.shape.budget.excuse(state.bytes());
        drop(state);

        let part = group.part(Sight::at(position));
        let base = part.merged()?.map(|base| base.without_dropped_values(&self.shape));
        let left_behind = passed.iter().filter(|pin| **pin < part.changed);
        let pasts = left_behind.map(|pin| Past::of(group, *pin)).collect::<Result<Vec<_>>>()?;
        self.merges.fetch_add(u64::from(!part.patches.is_empty()), Relaxed);

        let mut state = group.state.write();
        (state.base, state.folded) = (base, part.changed);
        state.pasts.extend(pasts);
        drop(state);
        self.drain(group, position, part.base.as_ref());

        let state = group.state.read();
        let (after, is_spent) = (state.delta.len(), state.is_spent());
        drop(state);
        if is_spent {
            self.remove(group.number);
        }
        let mut backoff = group.backoff.lock();
        backoff.pause = if after > before / 2 { (2 * backoff.pause).clamp(1, LONGEST_PAUSE) } else { 0 };
        backoff.left = backoff.pause;
        Ok(())
    }

    /// Frees the versions up to `position`, and the index entries of those and of the rows of `old` that they replaced.
    fn drain(&self, group: &Group, position: Position, old: Option<&Arc<Base>>) {
        let (is_indexed, mut folded, mut next) = (!self.indexes().is_empty(), Vec::new(), Some(0));
        let in_old = |slot| old.and_then(|old| Some(Record::of_base(group.number, old, old.find(slot)?)));
        for slots in (0..).map_while(|page| group.state.write().drain_deletions(position, page)) {
            slots.into_iter().filter(|_| is_indexed).filter_map(in_old).for_each(|gone| self.sweep(&[gone], None));
        }
        while let Some(page) = next {
            next = group.state.write().drain_through(position, page, &mut folded);
            for (slot, mut removed, kept) in folded.drain(..).filter(|_| is_indexed) {
                removed.extend(in_old(slot));
                self.sweep(&removed, kept.as_ref());
            }
        }
    }
}

impl GroupState {
    fn is_merged(&self, committed: &Shape) -> bool {
        self.delta.len() == 0 && !self.base.as_ref().is_some_and(|base| base.has_dropped_values(committed))
    }

    /// The snapshots that a merge goes past for the first time, and the position up to which it folds.
    fn reach<'a>(&self, horizon: &'a Horizon, limit: Position) -> (&'a [Position], Position) {
        let pins = &horizon.pins()[horizon.pins().partition_point(|pin| *pin < self.folded)..];
        let passed = pins.partition_point(|pin| *pin < limit).min(MOST_PASTS - self.pasts.len());
        (&pins[..passed], pins.get(passed).copied().unwrap_or(horizon.floor).max(self.folded))
    }

    /// Takes some slots' versions up to `horizon` out of the delta, from its page `first` on, to be freed outside the
    /// latch. Gives the page to go on at.
    fn drain_through(&mut self, horizon: Position, first: usize, folded: &mut Vec<Folded>) -> Option<usize> {
        let (group, mut freed) = (self.number, 0);
        let next = self.delta.retain_from(first, DRAINED_AT_ONCE, |slot, entry| {
            let count = entry.versions.partition_point(|version| version.stamp.position() <= horizon);
            if let Some(newest) = entry.versions[..count].last() {
                self.pasts.iter_mut().for_each(|past| past.note(slot, newest.stamp.position()));
            }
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
        next
    }
}
