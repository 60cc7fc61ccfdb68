//! A leaf: a few hundred entries in order, stored without the bytes that they all share.
//!
//! Neighbouring keys start alike, and so do the ids of rows that were added at about the same time. A leaf keeps both
//! starts once:
//!
//! ```text
//! entries   F9 01 E2 40 | 00 00 00 01 E2 3F        stored   F9 01 E2  40 3F  41 40  42 41
//!           F9 01 E2 41 | 00 00 00 01 E2 40
//!           F9 01 E2 42 | 00 00 00 01 E2 41
//! ```
//!
//! What is left of an entry is its cell. Cells of one length need no offsets. An entry that does not share as much as
//! the others makes the leaf pack them all again, which is rare, since what they share can only shrink.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::head;
use crate::index::ROW_ID_BYTES;

/// An insert moves half a leaf on average, which at these sizes costs less than a cache miss or two.
const MOST_ENTRIES: usize = 256;
/// Of whole entries, so that packing them again has a bound however much they shared.
const MOST_BYTES: usize = 16 << 10;

pub(super) type Entry = SmallVec<[u8; 64]>;

#[derive(Default)]
pub(in crate::index) struct Leaf {
    /// The shared start of the keys, then the cells.
    bytes: Vec<u8>,
    /// Where each cell ends. Empty while they all have `cell_len` bytes.
    ends: Vec<u32>,
    prefix_len: u32,
    cell_len: u32,
    len: u16,
    /// One entry's row id, all but the last `row_len` bytes of which the others share.
    row: [u8; ROW_ID_BYTES],
    row_len: u8,
}

/// Whole entries, end to end.
#[derive(Default)]
pub(in crate::index) struct Unpacked {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Leaf {
    /// Packs entries that ascend, with no repeats, into full leaves.
    pub fn pack_all<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Vec<Leaf> {
        let (mut leaves, mut waiting, mut bytes) = (Vec::new(), Vec::with_capacity(MOST_ENTRIES), 0);
        for entry in entries {
            waiting.push(entry);
            bytes += entry.len();
            if waiting.len() == MOST_ENTRIES || bytes >= MOST_BYTES {
                leaves.push(Leaf::pack(&waiting));
                waiting.clear();
                bytes = 0;
            }
        }
        leaves.extend((!waiting.is_empty()).then(|| Leaf::pack(&waiting)));
        leaves
    }

    pub fn len(&self) -> usize {
        self.len.into()
    }

    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + size_of::<u32>() * self.ends.capacity()
    }

    pub fn entry(&self, at: usize) -> Entry {
        let (mut entry, (key, row)) = (Entry::from_slice(self.prefix()), self.cell(at));
        entry.extend_from_slice(key);
        entry.extend_from_slice(&self.whole_row(row));
        entry
    }

    /// How an entry compares with any string.
    #[inline]
    pub fn compare(&self, at: usize, other: &[u8]) -> Ordering {
        compare_start(self.prefix(), other).map_or_else(|order| order, |rest| self.compare_cell(at, rest))
    }

    /// The place of the first entry that is not below `other`.
    pub fn lower_bound(&self, other: &[u8]) -> usize {
        let rest = match compare_start(self.prefix(), other) {
            Ok(rest) => rest,
            Err(order) => return if order.is_lt() { self.len() } else { 0 },
        };
        let (mut low, mut high, wanted) = (0, self.len(), head(rest));
        while low < high {
            let middle = low.midpoint(high);
            // The first bytes of the keys decide most comparisons, as one number.
            let (start, end) = (self.start(middle), self.start(middle + 1) - usize::from(self.row_len));
            let known = !u64::MAX.unbounded_shr(8 * (end - start).min(rest.len()).min(8) as u32);
            let order = (head(&self.bytes[start..]) & known).cmp(&(wanted & known));
            if order.then_with(|| self.compare_cell(middle, rest)).is_lt() { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Visits the entries at `places`, and says whether `visit` always returned true.
    #[inline]
    pub fn visit(&self, mut places: impl Iterator<Item = usize>, visit: &mut impl FnMut(&[u8]) -> bool) -> bool {
        let (mut entry, prefix_len) = (Entry::from_slice(self.prefix()), self.prefix_len as usize);
        places.all(|at| {
            let (key, row) = self.cell(at);
            entry.resize(prefix_len + key.len() + ROW_ID_BYTES, 0);
            let (key_out, row_out) = entry[prefix_len..].split_at_mut(key.len());
            key_out.copy_from_slice(key);
            row_out.copy_from_slice(&self.whole_row(row));
            visit(&entry)
        })
    }

    pub(super) fn find(&self, entry: &[u8]) -> Result<usize, usize> {
        let at = self.lower_bound(entry);
        if at < self.len() && self.compare(at, entry).is_eq() { Ok(at) } else { Err(at) }
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MOST_ENTRIES || self.whole_bytes() >= MOST_BYTES
    }

    /// Whether the two would make a leaf with room to spare, so that it does not soon split again.
    pub(super) fn can_join(&self, other: &Leaf) -> bool {
        self.len == 0
            || other.len == 0
            || (self.len() + other.len() <= MOST_ENTRIES / 2
                && self.whole_bytes() + other.whole_bytes() <= MOST_BYTES / 2)
    }

    pub(super) fn join(&mut self, right: &Leaf) {
        if right.len > 0 {
            let mut entries = Unpacked::of(self);
            entries.extend(right, 0..right.len());
            *self = Leaf::pack(&entries.iter().collect::<Vec<_>>());
        }
    }

    pub(super) fn insert(&mut self, at: usize, entry: &[u8]) {
        let (key, row) = halves(entry);
        let (shared_row, row) = row.split_at(ROW_ID_BYTES - usize::from(self.row_len));
        let fits = |key: &&[u8]| {
            self.len > 0
                && self.row.starts_with(shared_row)
                && (!self.ends.is_empty() || key.len() + row.len() == self.cell_len as usize)
        };
        let Some(key) = key.strip_prefix(self.prefix()).filter(fits) else {
            let unpacked = Unpacked::of(self);
            let mut entries: Vec<_> = unpacked.iter().collect();
            entries.insert(at, entry);
            *self = Leaf::pack(&entries);
            return;
        };
        let (start, old_len, added) = (self.start(at), self.bytes.len(), key.len() + row.len());
        reserve(&mut self.bytes, added);
        self.bytes.resize(old_len + added, 0);
        self.bytes.copy_within(start..old_len, start + added);
        self.bytes[start..][..key.len()].copy_from_slice(key);
        self.bytes[start + key.len()..][..row.len()].copy_from_slice(row);
        if !self.ends.is_empty() {
            reserve(&mut self.ends, 1);
            self.ends.insert(at, start as u32);
            self.ends[at..].iter_mut().for_each(|end| *end += added as u32);
        }
        self.len += 1;
    }

    pub(super) fn remove(&mut self, at: usize) {
        if self.len == 1 {
            *self = Leaf::default();
            return;
        }
        let cell = self.start(at)..self.start(at + 1);
        if !self.ends.is_empty() {
            self.ends.remove(at);
            self.ends[at..].iter_mut().for_each(|end| *end -= cell.len() as u32);
        }
        self.bytes.drain(cell);
        self.len -= 1;
        if self.bytes.len() < self.bytes.capacity() / 2 {
            self.shrink();
        }
    }

    pub(super) fn split_off(&mut self, at: usize) -> Leaf {
        let unpacked = Unpacked::of(self);
        let entries: Vec<_> = unpacked.iter().collect();
        *self = Leaf::pack(&entries[..at]);
        Leaf::pack(&entries[at..])
    }

    pub(super) fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
        self.ends.shrink_to_fit();
    }

    pub(super) fn pack(entries: &[&[u8]]) -> Leaf {
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return Leaf::default() };
        let (mut shortest, mut total, mut differing) = (first.len(), 0, 0);
        let row = row_of(first);
        for entry in entries {
            shortest = shortest.min(entry.len());
            total += entry.len();
            differing |= number(row_of(entry)) ^ number(row);
        }
        let prefix_len = shared_len(first, last).min(shortest - ROW_ID_BYTES);
        let row_len = (u64::BITS - differing.leading_zeros()).div_ceil(8) as usize;
        let shared = prefix_len + ROW_ID_BYTES - row_len;
        let is_uniform = total == shortest * entries.len();
        let mut bytes = Vec::with_capacity(prefix_len + total - shared * entries.len());
        let mut ends = Vec::with_capacity(if is_uniform { 0 } else { entries.len() });
        bytes.extend_from_slice(&first[..prefix_len]);
        for entry in entries {
            append(&mut bytes, &entry[prefix_len..entry.len() - ROW_ID_BYTES]);
            append(&mut bytes, &entry[entry.len() - row_len..]);
            if !is_uniform {
                ends.push(bytes.len() as u32);
            }
        }
        let (prefix_len, cell_len) = (prefix_len as u32, (shortest - shared) as u32);
        Leaf { bytes, ends, prefix_len, cell_len, len: entries.len() as u16, row, row_len: row_len as u8 }
    }

    fn whole_bytes(&self) -> usize {
        self.bytes.len() + self.len() * (self.prefix().len() + ROW_ID_BYTES - usize::from(self.row_len))
    }

    #[inline]
    fn prefix(&self) -> &[u8] {
        &self.bytes[..self.prefix_len as usize]
    }

    #[inline]
    fn start(&self, at: usize) -> usize {
        match self.ends.get(at.wrapping_sub(1)) {
            Some(end) => *end as usize,
            None => self.prefix_len as usize + at * self.cell_len as usize,
        }
    }

    /// The rest of an entry's key, and the rest of its row id.
    #[inline]
    fn cell(&self, at: usize) -> (&[u8], &[u8]) {
        let cell = &self.bytes[self.start(at)..self.start(at + 1)];
        cell.split_at(cell.len() - usize::from(self.row_len))
    }

    #[inline]
    fn whole_row(&self, rest: &[u8]) -> [u8; ROW_ID_BYTES] {
        let shared = number(self.row) >> (8 * rest.len());
        let [_, _, row @ ..] = rest.iter().fold(shared, |row, byte| row << 8 | u64::from(*byte)).to_be_bytes();
        row
    }

    /// `other` is what follows the shared start of the keys.
    #[inline]
    fn compare_cell(&self, at: usize, other: &[u8]) -> Ordering {
        let (key, row) = self.cell(at);
        compare_start(key, other).map_or_else(|order| order, |rest| self.whole_row(row)[..].cmp(rest))
    }
}

impl Unpacked {
    pub fn with_capacity(entries: usize, bytes: usize) -> Unpacked {
        Unpacked { bytes: Vec::with_capacity(bytes), ends: Vec::with_capacity(entries) }
    }

    fn of(leaf: &Leaf) -> Unpacked {
        let mut unpacked = Unpacked::with_capacity(leaf.len(), leaf.whole_bytes());
        unpacked.extend(leaf, 0..leaf.len());
        unpacked
    }

    pub fn extend(&mut self, leaf: &Leaf, places: std::ops::Range<usize>) {
        for at in places {
            let (key, row) = leaf.cell(at);
            append(&mut self.bytes, leaf.prefix());
            append(&mut self.bytes, key);
            self.end_with(leaf.whole_row(row));
        }
    }

    /// Where the next entry's key is to be appended.
    #[inline]
    pub fn key_space(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn end_with(&mut self, row: [u8; ROW_ID_BYTES]) {
        self.bytes.extend_from_slice(&row);
        self.ends.push(self.bytes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + size_of::<usize>() * self.ends.capacity()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|at| self.get(at))
    }
}

/// How many bytes two strings start with alike.
#[inline]
pub(in crate::index) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The rest of `other` if it starts with `start`, or else how every string that does compares with it.
#[inline]
fn compare_start<'a>(start: &[u8], other: &'a [u8]) -> Result<&'a [u8], Ordering> {
    let (front, rest) = other.split_at(start.len().min(other.len()));
    // The first byte decides most comparisons, and spares the call.
    let order = start.first().cmp(&front.first()).then_with(|| start.cmp(front));
    if order.is_eq() { Ok(rest) } else { Err(order) }
}

#[inline]
fn halves(entry: &[u8]) -> (&[u8], &[u8]) {
    entry.split_at(entry.len() - ROW_ID_BYTES)
}

#[inline]
fn row_of(entry: &[u8]) -> [u8; ROW_ID_BYTES] {
    entry.last_chunk().copied().unwrap_or_default()
}

#[inline]
fn number([a, b, c, d, e, f]: [u8; ROW_ID_BYTES]) -> u64 {
    u64::from_be_bytes([0, 0, a, b, c, d, e, f])
}

/// Most pieces of an entry are shorter than a call to copy them is worth.
#[inline]
fn append(bytes: &mut Vec<u8>, piece: &[u8]) {
    match *piece {
        [] => {}
        [a] => bytes.push(a),
        [a, b] => bytes.extend_from_slice(&[a, b]),
        [a, b, c] => bytes.extend_from_slice(&[a, b, c]),
        _ => bytes.extend_from_slice(piece),
    }
}

/// Grows by a quarter, where a vector would double.
fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        items.reserve_exact((items.len() / 4).max(more).max(32));
    }
}
