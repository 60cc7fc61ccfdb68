//! A group: up to 65,536 slots, as a base and a delta behind one latch.
//!
//! A slot's row is the newest version in the delta that the reader sees, or else the base's, which for an old snapshot
//! is that of its past. The latch is held only to look at or change the two together, never while waiting for a
//! transaction or building columns.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;
use weir_types::{Purpose, Reservation, Result};

use super::delta::{Delta, Slot};
use super::merge::Backoff;
use super::past::Past;
use super::{Base, Part, Record, Shape, Stamp, Version};
use crate::checkpoint::Saved;
use crate::timeline::{Sight, Timeline};
use crate::{GROUP_ROWS, Position, RowId};

/// Versions that have left a slot, and whose index entries may have to follow.
pub(crate) type Removed = SmallVec<[Record; 2]>;

pub(crate) struct Group {
    pub number: u32,
    pub state: Latch,
    /// Where the last checkpoint has this group.
    pub saved: Mutex<Option<Saved>>,
    pub(super) backoff: Mutex<Backoff>,
}

pub(crate) struct GroupState {
    pub(super) number: u32,
    pub(super) shape: Arc<Shape>,
    pub(super) base: Option<Arc<Base>>,
    pub(super) delta: Delta,
    /// The first slot never used, or [`GROUP_ROWS`] once the group takes no more inserts.
    pub(super) next_slot: usize,
    /// The newest commit that a merge has folded into the base.
    pub(super) folded: Position,
    /// For the snapshots from before that, ascending.
    pub(super) pasts: Vec<Past>,
    /// Rounds of maintenance since the last write.
    pub(super) quiet: AtomicU32,
    pub(super) memory: Reservation,
    /// The part that has every version, kept for later scans until the next write.
    pub(super) whole: OnceLock<Box<Part>>,
}

pub(crate) struct Latch(RwLock<GroupState>);

/// Whether the budget may refuse a write. It may not refuse a deletion, nor recovery.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Charge {
    Refusable(Purpose),
    Forced,
}

impl Group {
    pub(super) fn new(shape: &Arc<Shape>, number: u32, base: Option<Arc<Base>>, next_slot: usize) -> Arc<Group> {
        let state = GroupState {
            number,
            shape: shape.clone(),
            base,
            delta: Delta::default(),
            next_slot,
            folded: Position::default(),
            pasts: Vec::new(),
            quiet: AtomicU32::new(0),
            memory: shape.budget.lasting(Purpose::Write),
            whole: OnceLock::new(),
        };
        Arc::new(Group { number, state: Latch(RwLock::new(state)), saved: Mutex::new(None), backoff: Mutex::default() })
    }
}

impl Latch {
    #[inline]
    pub fn read(&self) -> RwLockReadGuard<'_, GroupState> {
        self.0.read()
    }

    #[inline]
    pub fn write(&self) -> RwLockWriteGuard<'_, GroupState> {
        let mut state = self.0.write();
        state.whole.take();
        state
    }
}

impl GroupState {
    pub fn visible(&self, slot: u16, sight: Sight) -> Option<Record> {
        let sight = self.shape.restrict(sight);
        match self.delta.get(slot).and_then(|entry| entry.visible(sight)) {
            Some(version) => Some(Record::of_row(self.id(slot), self.shape.settled(version)?)),
            None => {
                self.visible_base(sight).and_then(|base| Some(Record::of_base(self.number, base, base.find(slot)?)))
            }
        }
    }

    /// The row as its last writer left it, committed or not.
    pub fn newest(&self, slot: u16) -> Option<Record> {
        match self.versions(slot).last() {
            Some(version) => self.record(slot, version),
            None => self.in_base(slot),
        }
    }

    /// `None` if every snapshot sees the last write. If a merge has folded it, its stamp is a stand-in that is seen by
    /// the same snapshots.
    pub fn newest_stamp(&self, slot: u16) -> Option<&Stamp> {
        self.versions(slot).last().map(|version| &version.stamp).or_else(|| self.base_stamp(slot))
    }

    /// Likewise, passing over the versions of an open transaction.
    pub fn committed_stamp(&self, slot: u16) -> Option<&Stamp> {
        let mut stamps = self.versions(slot).iter().map(|version| &version.stamp);
        stamps.rfind(|stamp| stamp.is_seen(Sight::LATEST)).or_else(|| self.base_stamp(slot))
    }

    fn base_stamp(&self, slot: u16) -> Option<&Stamp> {
        let folded = self.pasts.iter().rfind(|past| past.is_written(slot)).map(|past| &past.later);
        folded.or_else(|| self.base.as_ref()?.stamp())
    }

    /// Every version of the row that is still kept, newest first, each with its stamp. `None` is a deletion.
    pub fn history(&self, slot: u16) -> impl Iterator<Item = (Option<&Stamp>, Option<Record>)> {
        let versions = self.versions(slot).iter().rev();
        let base = std::iter::once_with(move || (self.base.as_ref().and_then(|base| base.stamp()), self.in_base(slot)));
        let pasts = self.pasts.iter().rev().map(move |past| (None, past.record(self.number, slot)));
        versions.map(move |version| (Some(&version.stamp), self.record(slot, version))).chain(base).chain(pasts)
    }

    /// Whether any version of the row is left, as none is once its insertion has been rolled back.
    pub fn has_row(&self, slot: u16) -> bool {
        !self.versions(slot).is_empty() || self.base.as_ref().is_some_and(|base| base.find(slot).is_some())
    }

    /// Visits every kept version of every row, saying whether it is the row's newest.
    pub fn each_version(&self, mut visit: impl FnMut(&Record, bool) -> Result<()>) -> Result<()> {
        self.pasts.iter().flat_map(|past| past.outdated(self.number)).try_for_each(|record| visit(&record, false))?;
        if let Some(base) = &self.base {
            let mut record = None;
            for row in 0..base.len() {
                let record = Record::move_within(&mut record, self.number, base, row);
                visit(record, self.versions(base.slot(row)).is_empty())?;
            }
        }
        for (slot, entry) in self.delta.iter() {
            for (at, version) in entry.versions.iter().enumerate() {
                if let Some(record) = self.record(slot, version) {
                    visit(&record, at + 1 == entry.versions.len())?;
                }
            }
        }
        Ok(())
    }

    /// Visits the stamp of every version in the delta, deletions included.
    pub fn each_stamp(&self, mut visit: impl FnMut(RowId, &Stamp)) {
        for (slot, entry) in self.delta.iter() {
            entry.versions.iter().for_each(|version| visit(self.id(slot), &version.stamp));
        }
    }

    /// Those of the snapshots that merges have gone past.
    pub fn past_positions(&self) -> impl Iterator<Item = Position> {
        self.pasts.iter().map(|past| past.position)
    }

    /// Whether the row has no version but its base's.
    pub fn is_only_in_base(&self, slot: u16) -> bool {
        self.versions(slot).is_empty() && !self.pasts.iter().any(|past| past.is_written(slot))
    }

    /// Adds a version to a slot that no other writer holds, and prunes the chain if it has grown.
    pub fn push(&mut self, slot: u16, mut version: Version, charge: Charge, timeline: &Timeline) -> Result<Removed> {
        match charge {
            Charge::Refusable(purpose) => self.memory.grow_for(version.bytes(), purpose)?,
            Charge::Forced => self.memory.overdraw(version.bytes()),
        }
        self.quiet.store(0, Relaxed);
        let (id, mut removed) = (self.id(slot), Removed::new());
        // Recovery meets a slot that was deleted, and used again after a restart.
        if let Some(deletion) = self.unpack(slot) {
            self.memory.overdraw(deletion.bytes());
            self.delta.entry(slot).versions.push(deletion);
        }
        self.delta.note_end(slot, version.row.is_none().then_some(&version.stamp));
        let entry = self.delta.entry(slot);
        match entry.versions.last() {
            Some(older) => version.changed = version.changed.and(older.changed),
            None => entry.versions.reserve_exact(1),
        }
        if entry.is_due_for_pruning() {
            entry.prune(&timeline.horizon(), |version| {
                self.memory.shrink(version.bytes());
                removed.extend(version.row.map(|row| Record::of_row(id, row)));
            });
        }
        entry.versions.push(version);
        Ok(removed)
    }

    /// Takes back the last `count` versions of a slot.
    pub fn pop(&mut self, slot: u16, count: usize) -> Removed {
        let (id, mut removed) = (self.id(slot), Removed::new());
        if self.unpack(slot).is_some() {
            return removed;
        }
        self.delta.note_end(slot, None);
        let versions = &mut self.delta.entry(slot).versions;
        for version in versions.drain(versions.len().saturating_sub(count)..) {
            self.memory.shrink(version.bytes());
            removed.extend(version.row.map(|row| Record::of_row(id, row)));
        }
        removed
    }

    pub fn base(&self) -> Option<&Arc<Base>> {
        self.base.as_ref()
    }

    pub fn delta_rows(&self) -> usize {
        self.delta.len()
    }

    pub fn bytes(&self) -> usize {
        let pasts: usize = self.pasts.iter().map(|past| past.bytes(self.base.as_ref())).sum();
        self.memory.bytes() + pasts + self.base.as_ref().map_or(0, |base| base.bytes())
    }

    /// What stands in for the base, if a merge has gone past `sight`.
    #[inline]
    pub(super) fn past(&self, sight: Sight) -> Option<&Past> {
        self.pasts.iter().find(|past| sight.position <= past.position)
    }

    #[inline]
    pub(super) fn visible_base(&self, sight: Sight) -> Option<&Arc<Base>> {
        self.past(sight)
            .map_or(&self.base, |past| &past.base)
            .as_ref()
            .filter(|base| base.stamp().is_none_or(|stamp| stamp.is_seen(sight)))
    }

    pub(super) fn is_spent(&self) -> bool {
        self.next_slot == GROUP_ROWS && self.base.is_none() && self.delta.len() == 0 && self.pasts.is_empty()
    }

    pub(super) fn id(&self, slot: u16) -> RowId {
        RowId::new(self.number, slot)
    }

    fn versions(&self, slot: u16) -> &[Version] {
        self.delta.get(slot).map_or(&[], |entry: &Slot| &entry.versions)
    }

    fn record(&self, slot: u16, version: &Version) -> Option<Record> {
        Some(Record::of_row(self.id(slot), version.row.clone()?))
    }

    pub fn in_base(&self, slot: u16) -> Option<Record> {
        let base = self.base.as_ref()?;
        Some(Record::of_base(self.number, base, base.find(slot)?))
    }
}
