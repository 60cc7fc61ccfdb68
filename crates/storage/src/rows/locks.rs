//! The locks on one row.
//!
//! A lock names its writer and the command that took it, and is held for as long as that command stands. So neither
//! the end of a transaction nor a rollback to a savepoint visits its rows, and a transaction keeps no list of them. A
//! lapsed lock is cleared away by the row's next locker, or by a merge.

use smallvec::SmallVec;

use super::delta::Slot;
use super::{Blocker, GroupState, Stamp};

/// From the weakest to the strongest. Each conflicts with all that a weaker one conflicts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RowLock {
    /// Keeps the row from being deleted, and its unique keys from changing.
    KeyShare,
    /// Keeps the row from changing.
    Share,
    /// For a change that leaves the unique keys alone.
    NoKeyUpdate,
    /// For any change.
    Update,
}

#[derive(Default)]
pub(crate) struct Locks(SmallVec<[(Stamp, RowLock); 1]>);

impl RowLock {
    fn conflicts_with(self, other: RowLock) -> bool {
        self as u8 + other as u8 >= RowLock::Update as u8
    }
}

impl Locks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_all_of(&self, command: &Stamp) -> bool {
        self.0.iter().all(|(stamp, _)| stamp.is(command))
    }

    /// Forgets the locks that have lapsed.
    pub fn prune(&mut self) {
        self.0.retain(|(stamp, _)| stamp.stands());
    }
}

impl GroupState {
    /// The writers whom `me` must wait for before it can have this lock.
    pub fn blockers(&self, slot: u16, me: u64, wanted: RowLock) -> SmallVec<[Blocker; 1]> {
        let holders = self.delta.get(slot).into_iter().flat_map(Slot::holders);
        let rivals = holders.filter(|(stamp, held)| stamp.writer.id != me && held.conflicts_with(wanted));
        rivals.filter_map(|(stamp, _)| stamp.blocker()).collect()
    }

    /// Whether `me` has a lock on the row, or has had one that nobody has cleared away yet.
    pub fn is_holder(&self, slot: u16, me: u64) -> bool {
        self.delta.get(slot).is_some_and(|entry| entry.holders().any(|(stamp, _)| stamp.writer.id == me))
    }

    /// Takes a lock that has no blockers, on a row that is not deleted. Says whether the delta has grown for it.
    pub fn lock(&mut self, slot: u16, stamp: Stamp, wanted: RowLock) -> bool {
        let entry = self.delta.entry(slot);
        entry.locks.prune();
        let locks = &mut entry.locks.0;
        match locks.iter_mut().rfind(|(held, _)| held.writer.id == stamp.writer.id) {
            Some((_, held)) if *held >= wanted => return false,
            Some((taken, held)) if taken.command == stamp.command => *held = wanted,
            // An earlier command keeps its weaker lock, which a rollback to a savepoint may return to.
            _ => locks.push((stamp, wanted)),
        }
        entry.versions.is_empty() || locks.len() > 1
    }
}

impl Slot {
    /// Lapsed ones included. Writing a version locks the row too.
    fn holders(&self) -> impl Iterator<Item = (&Stamp, RowLock)> {
        let written = self.versions.last().map(|version| match version.row {
            Some(_) => (&version.stamp, RowLock::NoKeyUpdate),
            None => (&version.stamp, RowLock::Update),
        });
        written.into_iter().chain(self.locks.0.iter().map(|(stamp, held)| (stamp, *held)))
    }
}
