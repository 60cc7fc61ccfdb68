//! The deletions of a large statement, a bit each.
//!
//! A version and a lock take many times the room of the compressed row that they delete, and a deletion may not be
//! refused. So the rows of one page of the delta that one command has deleted, and that have no other version or lock,
//! share one [`Slot`]. A row is either here or in its page, and readers cannot tell which.

use super::delta::{Slot, occupied};
use super::{GroupState, Stamp, Version};
use crate::Position;

/// What the budget is charged for a pack, with its share of the page and of the undo list.
const PACK_BYTES: usize = 224;

#[derive(Default)]
pub(super) struct Deletions {
    pages: Vec<Vec<Pack>>,
    len: usize,
}

struct Pack {
    slots: u64,
    /// Has the deletion as its only version, and no locks.
    shared: Slot,
}

impl Deletions {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, slot: u16) -> Option<&Slot> {
        let packs = self.pages.get(usize::from(slot / 64))?;
        packs.iter().find(|pack| pack.slots & bit(slot) != 0).map(|pack| &pack.shared)
    }

    #[inline]
    pub fn of_page(&self, page: usize) -> u64 {
        self.pages.get(page).into_iter().flatten().fold(0, |slots, pack| slots | pack.slots)
    }

    /// Gives the bytes that it has grown by.
    fn add(&mut self, slot: u16, deletion: Version) -> usize {
        let page = usize::from(slot / 64);
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, Vec::new);
        }
        self.len += 1;
        let packs = &mut self.pages[page];
        if let Some(pack) = packs.iter_mut().rfind(|pack| pack.stamp().is(&deletion.stamp)) {
            pack.slots |= bit(slot);
            return 0;
        }
        packs.reserve_exact(1);
        packs.push(Pack { slots: bit(slot), shared: Slot { versions: vec![deletion], ..Slot::default() } });
        PACK_BYTES
    }

    /// Gives the deletion's stamp, and the bytes that it has shrunk by.
    fn remove(&mut self, slot: u16) -> Option<(Stamp, usize)> {
        let packs = self.pages.get_mut(usize::from(slot / 64))?;
        let at = packs.iter().position(|pack| pack.slots & bit(slot) != 0)?;
        packs[at].slots &= !bit(slot);
        let (stamp, is_empty) = (packs[at].stamp().clone(), packs[at].slots == 0);
        if is_empty {
            packs.remove(at);
            packs.shrink_to_fit();
        }
        self.len -= 1;
        if self.len == 0 {
            self.pages = Vec::new();
        }
        Some((stamp, if is_empty { PACK_BYTES } else { 0 }))
    }
}

impl Pack {
    fn stamp(&self) -> &Stamp {
        &self.shared.versions[0].stamp
    }
}

impl GroupState {
    /// Packs a row that has just been deleted, if that loses nothing. Says whether it has.
    pub fn pack(&mut self, slot: u16) -> bool {
        let is_bare = |entry: &Slot| match &entry.versions[..] {
            [Version { stamp, row: None }] => entry.locks.are_all_of(stamp),
            _ => false,
        };
        let Some(deletion) = self.delta.remove_if(slot, is_bare).and_then(|mut entry| entry.versions.pop()) else {
            return false;
        };
        self.memory.shrink(deletion.bytes());
        self.memory.overdraw(self.delta.deletions.add(slot, deletion));
        true
    }

    /// Takes a row's deletion out of the delta, if it is packed.
    #[inline]
    pub(super) fn unpack(&mut self, slot: u16) -> Option<Version> {
        let (stamp, freed) = self.delta.deletions.remove(slot)?;
        self.memory.shrink(freed);
        Some(Version { stamp, row: None })
    }

    /// Takes out one page's deletions up to `horizon`, for a merge that has folded them. `None` past the last page.
    pub(super) fn drain_deletions(&mut self, horizon: Position, page: usize) -> Option<Vec<u16>> {
        let packs = self.delta.deletions.pages.get(page)?;
        let due = packs.iter().filter(|pack| pack.stamp().position() <= horizon);
        let slots: Vec<u16> = due.flat_map(|pack| occupied(page, pack.slots)).collect();
        for slot in &slots {
            if let Some(deletion) = self.unpack(*slot) {
                self.pasts.iter_mut().for_each(|past| past.note(*slot, deletion.stamp.position()));
            }
        }
        Some(slots)
    }
}

fn bit(slot: u16) -> u64 {
    1 << (slot % 64)
}
