//! An ordered set of byte strings, packed into leaves.
//!
//! An entry costs its bytes and four more, and the tree above the leaves has one key for a hundred entries, so it
//! stays in the processor's cache. A leaf holds the entries from its key up to the next leaf's; the first key is empty.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

/// An insert moves half a leaf on average, which at these sizes costs less than a cache miss or two.
const LEAF_ENTRIES: usize = 128;
const LEAF_BYTES: usize = 8192;
/// What a leaf costs beside its entries: its key, its vectors and its share of the tree.
const LEAF_OVERHEAD: usize = 160;

pub(super) struct Tree {
    leaves: BTreeMap<Box<[u8]>, Leaf>,
    bytes: usize,
}

#[derive(Default)]
struct Leaf {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Tree {
    /// `entries` ascend, with no repeats.
    pub fn of_sorted<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Tree {
        let mut leaves = Vec::new();
        let (mut key, mut leaf) = (Box::default(), Leaf::default());
        for entry in entries {
            if leaf.is_full() {
                let full = Leaf { bytes: leaf.bytes.clone(), ends: leaf.ends.clone() };
                leaves.push((std::mem::replace(&mut key, entry.into()), full));
                leaf.truncate(0);
            }
            leaf.bytes.extend_from_slice(entry);
            leaf.ends.push(leaf.bytes.len() as u32);
        }
        leaves.push((key, leaf));
        let bytes = leaves.iter().map(|(_, leaf)| leaf.memory()).sum();
        Tree { leaves: leaves.into_iter().collect(), bytes }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether `bytes` sort after every entry. Keys that arrive in order so need no search.
    pub fn is_past_end(&self, bytes: &[u8]) -> bool {
        self.leaves.last_key_value().is_some_and(|(_, leaf)| leaf.len() > 0 && leaf.entry(leaf.len() - 1) < bytes)
    }

    pub fn insert(&mut self, entry: &[u8]) {
        let place = if self.is_past_end(entry) {
            self.leaves.values_mut().next_back().map(|leaf| (Err(leaf.len()), leaf))
        } else {
            let found = self.leaves.range_mut::<[u8], _>((Unbounded, Included(entry))).next_back();
            found.map(|(_, leaf)| (leaf.find(entry), leaf))
        };
        let Some((Err(at), leaf)) = place else { return };
        self.bytes -= leaf.memory();
        let was_full = leaf.is_full();
        leaf.insert(at, entry);
        // Keys that arrive in order leave full leaves behind them.
        let right = was_full.then(|| leaf.split_off(if at + 1 == leaf.len() { at } else { leaf.len() / 2 }));
        self.bytes += leaf.memory();
        if let Some(right) = right {
            self.bytes += right.memory();
            self.leaves.insert(right.entry(0).into(), right);
        }
    }

    pub fn remove(&mut self, entry: &[u8]) {
        let Some((key, leaf)) = self.leaves.range_mut::<[u8], _>((Unbounded, Included(entry))).next_back() else {
            return;
        };
        let Ok(at) = leaf.find(entry) else { return };
        self.bytes -= leaf.memory();
        leaf.remove(at);
        if leaf.len() == 0 && !key.is_empty() {
            let key = key.clone();
            self.leaves.remove(&key);
        } else {
            self.bytes += leaf.memory();
        }
    }

    /// Visits the entries from `start` on, until `visit` returns false.
    pub fn ascend(&self, start: &[u8], mut visit: impl FnMut(&[u8]) -> bool) {
        let Some((_, first)) = self.leaves.range::<[u8], _>((Unbounded, Included(start))).next_back() else { return };
        if (first.lower_bound(start)..first.len()).all(|at| visit(first.entry(at))) {
            let mut later = self.leaves.range::<[u8], _>((Excluded(start), Unbounded));
            later.all(|(_, leaf)| (0..leaf.len()).all(|at| visit(leaf.entry(at))));
        }
    }

    /// Visits the entries below `end`, or all, from the greatest down, until `visit` returns false.
    pub fn descend(&self, end: Option<&[u8]>, mut visit: impl FnMut(&[u8]) -> bool) {
        self.leaves.range::<[u8], _>((Unbounded, end.map_or(Unbounded, Excluded))).rev().all(|(_, leaf)| {
            (0..end.map_or(leaf.len(), |end| leaf.lower_bound(end))).rev().all(|at| visit(leaf.entry(at)))
        });
    }
}

impl Leaf {
    fn len(&self) -> usize {
        self.ends.len()
    }

    fn is_full(&self) -> bool {
        self.len() >= LEAF_ENTRIES || self.bytes.len() >= LEAF_BYTES
    }

    fn memory(&self) -> usize {
        LEAF_OVERHEAD + self.bytes.capacity() + size_of::<u32>() * self.ends.capacity()
    }

    #[inline]
    fn start(&self, at: usize) -> usize {
        at.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    #[inline]
    fn entry(&self, at: usize) -> &[u8] {
        &self.bytes[self.start(at)..self.ends[at] as usize]
    }

    fn lower_bound(&self, entry: &[u8]) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.entry(middle) < entry { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn find(&self, entry: &[u8]) -> Result<usize, usize> {
        let at = self.lower_bound(entry);
        if at < self.len() && self.entry(at) == entry { Ok(at) } else { Err(at) }
    }

    fn insert(&mut self, at: usize, entry: &[u8]) {
        let (start, old_len) = (self.start(at), self.bytes.len());
        self.bytes.extend_from_slice(entry);
        self.bytes.copy_within(start..old_len, start + entry.len());
        self.bytes[start..start + entry.len()].copy_from_slice(entry);
        self.ends.insert(at, start as u32);
        self.ends[at..].iter_mut().for_each(|end| *end += entry.len() as u32);
    }

    fn remove(&mut self, at: usize) {
        let range = self.start(at)..self.ends.remove(at) as usize;
        self.ends[at..].iter_mut().for_each(|end| *end -= range.len() as u32);
        self.bytes.drain(range);
        if self.bytes.len() < self.bytes.capacity() / 4 {
            self.shrink();
        }
    }

    fn split_off(&mut self, at: usize) -> Leaf {
        let start = self.start(at);
        let ends = self.ends[at..].iter().map(|end| end - start as u32).collect();
        let right = Leaf { bytes: self.bytes[start..].to_vec(), ends };
        self.truncate(at);
        self.shrink();
        right
    }

    fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.start(len));
        self.ends.truncate(len);
    }

    fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
        self.ends.shrink_to_fit();
    }
}
