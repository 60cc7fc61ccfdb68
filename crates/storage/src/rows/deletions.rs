//! The deletions of a large statement, a bit each.
//!
//! A version and a lock take many times the room of the compressed row that they delete, and a deletion may not be
//! refused. So the rows of one page of the delta that one command has deleted, and that have no other version or lock,
//! share one [`Slot`]. A row is either here or in its page, and readers cannot tell which.

use std::sync::Arc;

use super::delta::{Slot, occupied};
use super::{GroupState, Part, Rows, Stamp, Version, Write};
use crate::Position;
use crate::timeline::Sight;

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
    fn add(&mut self, page: usize, slots: u64, deletion: Version) -> usize {
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, Vec::new);
        }
        self.len += slots.count_ones() as usize;
        let packs = &mut self.pages[page];
        if let Some(pack) = packs.iter_mut().rfind(|pack| pack.stamp().is(&deletion.stamp)) {
            pack.slots |= slots;
            return 0;
        }
        packs.reserve_exact(1);
        packs.push(Pack { slots, shared: Slot { versions: vec![deletion], ..Slot::default() } });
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

impl Rows {
    /// Deletes every row of a part, a page at a time. `None` unless the part is its group's base, with no delta.
    pub fn delete_part(&self, part: &Part, stamp: &Stamp) -> Option<Vec<Write>> {
        let base = part.base.as_ref().filter(|_| part.patches.is_empty())?;
        let mut pages = vec![0; usize::from(base.slot(base.len() - 1) / 64) + 1];
        (0..base.len()).map(|row| base.slot(row)).for_each(|slot| pages[usize::from(slot / 64)] |= bit(slot));
        self.with_group(part.group, |group| {
            let mut state = group.state.write();
            if state.delta.len() > 0 || !state.base.as_ref().is_some_and(|held| Arc::ptr_eq(held, base)) {
                return None;
            }
            state.delta.open_pages(pages.len());
            let mut writes = Vec::with_capacity(2 * pages.len());
            for (page, slots) in pages.into_iter().enumerate().filter(|(_, slots)| *slots != 0) {
                let bytes = state.delta.deletions.add(page, slots, Version::new(stamp.clone(), None));
                state.memory.overdraw(bytes);
                let halves = [0, 32].map(|shift| (state.id(page as u16 * 64 + shift), (slots >> shift) as u32));
                writes.extend(
                    halves.into_iter().filter(|(_, bits)| *bits != 0).map(|(id, bits)| Write::Versions(id, bits)),
                );
            }
            Some(writes)
        })?
    }
}

impl GroupState {
    /// Whether packed deletions alone leave `sight` no row, which a part would find out a row at a time.
    pub(super) fn is_emptied(&self, sight: Sight) -> bool {
        let (deletions, sight) = (&self.delta.deletions, self.shape.restrict(sight));
        let is_seen = |pack: &Pack| pack.stamp().is_seen(sight);
        // With as many deletions as rows, and none past the last row, each row has one.
        self.visible_base(sight).is_some_and(|base| {
            let (len, last) = (base.len(), base.len() / 64);
            base.slots().is_none()
                && (deletions.len, self.delta.len()) == (len, len)
                && deletions.pages.len() <= last + 1
                && deletions.of_page(last) >> (len % 64) == 0
                && deletions.pages.iter().flatten().all(is_seen)
        })
    }

    /// Packs a row that has just been deleted, if that loses nothing. Says whether it has.
    pub fn pack(&mut self, slot: u16) -> bool {
        let is_bare = |entry: &Slot| match &entry.versions[..] {
            [Version { stamp, row: None, .. }] => entry.locks.are_all_of(stamp),
            _ => false,
        };
        let Some(deletion) = self.delta.remove_if(slot, is_bare).and_then(|mut entry| entry.versions.pop()) else {
            return false;
        };
        self.memory.shrink(deletion.bytes());
        self.memory.overdraw(self.delta.deletions.add(usize::from(slot / 64), bit(slot), deletion));
        true
    }

    /// Takes a row's deletion out of the delta, if it is packed.
    #[inline]
    pub(super) fn unpack(&mut self, slot: u16) -> Option<Version> {
        let (stamp, freed) = self.delta.deletions.remove(slot)?;
        self.memory.shrink(freed);
        Some(Version::new(stamp, None))
    }

    /// Takes out one page's deletions up to `horizon`, for a merge that has folded them. `None` past the last page.
    pub(super) fn drain_deletions(&mut self, horizon: Position, page: usize) -> Option<Vec<u16>> {
        let (deletions, mut slots) = (&mut self.delta.deletions, Vec::with_capacity(64));
        let packs = deletions.pages.get_mut(page)?;
        for pack in packs.extract_if(.., |pack| pack.stamp().position() <= horizon) {
            for past in &mut self.pasts {
                occupied(page, pack.slots).for_each(|slot| past.note(slot, pack.stamp().position()));
            }
            slots.extend(occupied(page, pack.slots));
            self.memory.shrink(PACK_BYTES);
        }
        packs.shrink_to_fit();
        deletions.len -= slots.len();
        if deletions.len == 0 {
            deletions.pages = Vec::new();
        }
        Some(slots)
    }
}

fn bit(slot: u16) -> u64 {
    1 << (slot % 64)
}
