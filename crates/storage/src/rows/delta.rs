//! A group's delta: for each slot that has changed or is locked since the last merge, its lock and its versions.
//!
//! Slots are kept in pages of 64, each a bitmap and the occupied slots only. A lookup is two steps, a walk is in slot
//! order, and scattered changes cost memory in proportion to their number.

use weir_types::Value;

use super::deletions::Deletions;
use super::graves::Graves;
use super::{Changed, Locks, Row, Stamp};
use crate::Position;
use crate::timeline::{Horizon, Sight};

/// A chain shorter than this is left to the merge, which spares most writes a look at the timeline.
const SHORTEST_PRUNED: usize = 4;

#[derive(Default)]
pub(crate) struct Delta {
    pages: Vec<Page>,
    /// The pages before this one are empty.
    first: usize,
    len: usize,
    pub(super) deletions: Deletions,
}

#[derive(Default)]
pub(crate) struct Slot {
    pub locks: Locks,
    /// Oldest first, so their positions ascend. Only the newest writer can be uncommitted.
    pub versions: Vec<Version>,
}

pub(crate) struct Version {
    pub stamp: Stamp,
    /// `None` for a deletion.
    pub row: Option<Row>,
    /// Against each older version of the slot, and against the base.
    pub changed: Changed,
}

#[derive(Default)]
struct Page {
    occupied: u64,
    slots: Vec<Slot>,
    graves: Option<Box<Graves>>,
}

impl Delta {
    pub fn len(&self) -> usize {
        self.len + self.deletions.len()
    }

    #[inline]
    pub fn get(&self, slot: u16) -> Option<&Slot> {
        let page = self.pages.get(usize::from(slot / 64))?;
        page.find(slot).ok().map(|at| &page.slots[at]).or_else(|| self.deletions.get(slot))
    }

    /// The slot, added if it is missing. It is not among the packed deletions.
    pub fn entry(&mut self, slot: u16) -> &mut Slot {
        let number = usize::from(slot / 64);
        self.first = if self.pages.is_empty() { number } else { self.first.min(number) };
        if number >= self.pages.len() {
            self.pages.resize_with(number + 1, Page::default);
        }
        let page = &mut self.pages[number];
        let at = page.find(slot).unwrap_or_else(|at| {
            page.occupied |= 1 << (slot % 64);
            page.slots.insert(at, Slot::default());
            self.len += 1;
            at
        });
        &mut page.slots[at]
    }

    /// Makes the first `count` pages of an empty delta, which a walk needs in order to find their packed deletions.
    pub(super) fn open_pages(&mut self, count: usize) {
        self.first = 0;
        self.pages.resize_with(count.max(self.pages.len()), Page::default);
    }

    /// Hears of the version that a slot is about to end in, or with `None` of one that is not a deletion.
    #[inline]
    pub fn note_end(&mut self, slot: u16, deletion: Option<&Stamp>) {
        let Some(Page { graves, .. }) = self.pages.get_mut(usize::from(slot / 64)) else { return };
        match deletion {
            Some(stamp) => graves.get_or_insert_with(|| Box::new(Graves::new(stamp))).add(slot, stamp),
            None => graves.iter_mut().for_each(|graves| graves.remove(slot)),
        }
    }

    /// Visits the version that `sight` sees in each slot, in their order. It may pass over deletions in the slots from
    /// `unfolded` on, where the base has no rows. Gives the newest commit among all those versions.
    #[inline]
    pub fn each_visible(&self, sight: Sight, unfolded: usize, mut visit: impl FnMut(u16, &Version)) -> Position {
        let mut newest = Position::default();
        for (number, page) in self.pages.iter().enumerate().skip(self.first) {
            let mut slots = page.occupied | self.deletions.of_page(number);
            if let Some((graves, position)) = page.graves.as_ref().and_then(|graves| graves.seen(sight)) {
                slots &= !(graves & u64::MAX.unbounded_shl(unfolded.saturating_sub(64 * number) as u32));
                newest = newest.max(position);
            }
            for slot in occupied(number, slots) {
                let entry = page.find(slot).ok().map(|at| &page.slots[at]).or_else(|| self.deletions.get(slot));
                if let Some(version) = entry.and_then(|entry| entry.visible(sight)) {
                    newest = newest.max(version.stamp.position());
                    visit(slot, version);
                }
            }
        }
        newest
    }

    pub fn iter(&self) -> impl Iterator<Item = (u16, &Slot)> {
        self.pages.iter().enumerate().flat_map(move |(number, page)| {
            let mut own = page.slots.iter();
            occupied(number, page.occupied | self.deletions.of_page(number)).filter_map(move |slot| {
                Some((slot, if page.occupied >> (slot % 64) & 1 == 1 { own.next() } else { self.deletions.get(slot) }?))
            })
        })
    }

    /// Passes over the packed deletions, as the methods below do.
    pub fn remove_if(&mut self, slot: u16, test: impl FnOnce(&Slot) -> bool) -> Option<Slot> {
        let page = self.pages.get_mut(usize::from(slot / 64))?;
        let at = page.find(slot).ok().filter(|at| test(&page.slots[*at]))?;
        page.occupied &= !(1 << (slot % 64));
        page.graves.iter_mut().for_each(|graves| graves.remove(slot));
        self.len -= 1;
        let removed = page.slots.remove(at);
        page.slots.shrink_to(2 * page.slots.len());
        Some(removed)
    }

    pub fn retain(&mut self, keep: impl FnMut(u16, &mut Slot) -> bool) {
        self.retain_from(0, usize::MAX, keep);
    }

    /// Starts at the page `first`, and stops after the page that brings it to `most` slots. Gives the page to go on
    /// at, unless it has reached the end.
    pub fn retain_from(
        &mut self,
        first: usize,
        most: usize,
        mut keep: impl FnMut(u16, &mut Slot) -> bool,
    ) -> Option<usize> {
        let mut visited = 0;
        for (number, page) in self.pages.iter_mut().enumerate().skip(first) {
            if visited >= most {
                return Some(number);
            }
            let (mut numbers, before) = (occupied(number, page.occupied), page.slots.len());
            page.slots.retain_mut(|entry| {
                let slot = numbers.next().unwrap_or_default();
                let kept = keep(slot, entry);
                page.occupied &= !(u64::from(!kept) << (slot % 64));
                kept
            });
            page.slots.shrink_to(2 * page.slots.len());
            page.graves.take_if(|_| page.occupied == 0);
            visited += before;
            self.len -= before - page.slots.len();
        }
        if self.len() == 0 {
            self.pages = Vec::new();
        }
        let is_used = |number: &usize| self.pages[*number].occupied | self.deletions.of_page(*number) != 0;
        self.first = (self.first..self.pages.len()).find(is_used).unwrap_or(self.pages.len());
        None
    }
}

impl Page {
    #[inline]
    fn find(&self, slot: u16) -> Result<usize, usize> {
        let bit = 1 << (slot % 64);
        let at = (self.occupied & (bit - 1)).count_ones() as usize;
        if self.occupied & bit != 0 { Ok(at) } else { Err(at) }
    }
}

pub(super) fn occupied(page: usize, mut bits: u64) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(page as u16 * 64 + bit as u16)
    })
}

impl Slot {
    /// The newest version that `sight` sees. It sees all older ones too, so a long chain is searched by halves.
    #[inline]
    pub fn visible(&self, sight: Sight) -> Option<&Version> {
        let (newest, older) = self.versions.split_last()?;
        if newest.stamp.is_seen(sight) {
            return Some(newest);
        }
        if sight.own.is_some_and(|(id, _)| id == newest.stamp.writer.id) {
            // Commits that the snapshot missed may lie between those it sees and its own writes.
            return older.iter().rev().find(|version| version.stamp.is_seen(sight));
        }
        older[..older.partition_point(|version| version.stamp.position() <= sight.position)].last()
    }

    /// A chain is pruned when it fills its vector, which then keeps room for as many again: constant work per write.
    pub fn is_due_for_pruning(&self) -> bool {
        self.versions.len() >= SHORTEST_PRUNED && self.versions.len() == self.versions.capacity()
    }

    /// Removes the versions that nobody can see, even between two that somebody can.
    pub fn prune(&mut self, horizon: &Horizon, mut removed: impl FnMut(Version)) {
        let mut kept = 0;
        for at in 0..self.versions.len() {
            let from = self.versions[at].stamp.position();
            if self.versions.get(at + 1).is_none_or(|newer| horizon.reads_within(from, newer.stamp.position())) {
                self.versions.swap(kept, at);
                kept += 1;
            }
        }
        self.versions.drain(kept..).for_each(&mut removed);
        self.versions.shrink_to(4 * kept.max(SHORTEST_PRUNED));
        self.versions.reserve_exact(kept);
    }
}

impl Version {
    pub fn new(stamp: Stamp, row: Option<Row>) -> Version {
        Version { stamp, row, changed: Changed::ALL }
    }

    /// What the budget is charged, with a share of the slot and the writer.
    pub fn bytes(&self) -> usize {
        let values = |row: &Row| size_of_val(&**row) + row.iter().map(Value::heap_size).sum::<usize>();
        104 + self.row.as_ref().map_or(0, values)
    }
}
