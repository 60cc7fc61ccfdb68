//! Events by their key, for a join's side whose rows never go back and seldom repeat.
//!
//! A [`Bag`](super::Bag) pays to find each row again: an allocation, a hash of all its values, and a search when it
//! expires. Here rows lie end to end in the order of their arrival, and each points to the one before it in its key's
//! bucket. Expired rows are passed over, and stay until a sweep pays: it copies the others, once the journal has
//! doubled or half of those from the last sweep have expired. So at most three rows in four are dead.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use weir_types::{Reservation, Result, Value, error};

use super::{Weight, copy, identical, sum};

/// Growing by blocks copies nothing, and a sweep frees them as it goes.
const BLOCK_ROWS: usize = 1024;
/// An older row is no longer in the cache, and not worth comparing with a new one.
const RECENT_ROWS: usize = 4096;
const NONE: u32 = u32::MAX;
/// A row's entry and its share of the buckets.
const ENTRY_BYTES: usize = size_of::<Entry>() + 2 * size_of::<u32>();

pub struct Journal {
    key_width: usize,
    /// With the key.
    width: usize,
    blocks: Vec<Block>,
    len: usize,
    hasher: RandomState,
    /// The newest row of each. There are none, or a power of two that is no less than the rows.
    buckets: Vec<u32>,
    /// How many rows the last sweep kept, and the median of their times.
    kept: usize,
    median: i64,
    /// No row has a lower time.
    earliest: i64,
    /// The rows below it have expired.
    floor: i64,
}

#[derive(Default)]
struct Block {
    entries: Vec<Entry>,
    /// Each row's key, and then its other values.
    values: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// It has expired once a floor is above this.
    time: i64,
    weight: Weight,
    hash: u32,
    previous: u32,
}

impl Journal {
    pub fn new(key_width: usize, row_width: usize) -> Journal {
        let (blocks, hasher, buckets) = Default::default();
        let (width, never) = (key_width + row_width, i64::MAX);
        Journal {
            key_width,
            width,
            blocks,
            len: 0,
            hasher,
            buckets,
            kept: 0,
            median: never,
            earliest: never,
            floor: i64::MIN,
        }
    }

    /// Each key, row and weight.
    pub fn rows(&self) -> impl Iterator<Item = (&[Value], &[Value], Weight)> {
        let live = (0..self.len).map(|place| self.at(place)).filter(|(entry, _)| entry.time >= self.floor);
        live.map(|(entry, values)| (&values[..self.key_width], &values[self.key_width..], entry.weight))
    }

    #[inline]
    pub fn find<'a>(&'a self, key: &'a [Value]) -> impl Iterator<Item = (&'a [Value], Weight)> {
        let hash = self.hash(key);
        let mut next = self.newest(hash);
        std::iter::from_fn(move || {
            while next != NONE {
                let (entry, values) = self.at(next as usize);
                next = entry.previous;
                if entry.hash == hash && entry.time >= self.floor && values[..self.key_width] == *key {
                    return Some((&values[self.key_width..], entry.weight));
                }
            }
            None
        })
    }

    /// A row that soon repeats the last one of its key only adds to that one's weight.
    #[inline]
    pub fn add<'v>(
        &mut self,
        key: &[Value],
        row: impl Iterator<Item = &'v Value> + Clone,
        (time, weight): (i64, Weight),
        memory: &mut Reservation,
    ) -> Result<()> {
        let hash = self.hash(key);
        let newest = self.newest(hash) as usize;
        if (self.len.saturating_sub(RECENT_ROWS)..self.len).contains(&newest)
            && let (entry, values) = self.at(newest)
            && (entry.hash, entry.time) == (hash, time)
            && values[self.key_width..].iter().zip(row.clone()).all(|(held, new)| held.identical(new))
            && identical(&values[..self.key_width], key)
        {
            let entry = &mut self.blocks[newest / BLOCK_ROWS].entries[newest % BLOCK_ROWS];
            return sum(entry.weight, weight).map(|total| entry.weight = total);
        }
        if self.len == NONE as usize {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a live view holds more than {NONE} rows"));
        }
        memory.grow(ENTRY_BYTES + bytes(key.iter()) + bytes(row.clone()))?;
        if self.len == self.buckets.len() {
            self.link(2 * self.len);
        }
        let bucket = hash as usize & (self.buckets.len() - 1);
        let previous = std::mem::replace(&mut self.buckets[bucket], self.len as u32);
        let values = self.push(Entry { time, weight, hash, previous });
        key.iter().for_each(|value| values.push(copy(value)));
        row.for_each(|value| values.push(copy(value)));
        Ok(())
    }

    /// Gives each row the time that `time` finds from its key and its values.
    pub fn retime(&mut self, mut time: impl FnMut(&[Value], &[Value]) -> i64) {
        for Block { entries, values } in &mut self.blocks {
            for (at, entry) in entries.iter_mut().enumerate() {
                let (key, row) = values[at * self.width..][..self.width].split_at(self.key_width);
                entry.time = time(key, row);
                self.earliest = self.earliest.min(entry.time);
            }
        }
    }

    /// Expires the rows whose time is below `floor`, and drops them if there may be enough.
    pub fn sweep(&mut self, floor: i64, memory: &mut Reservation) {
        self.floor = floor;
        if floor <= self.earliest || (self.len < 2 * self.kept && floor <= self.median) {
            return;
        }
        let mut times = Vec::new();
        (self.len, self.earliest) = (0, i64::MAX);
        for Block { entries, values } in std::mem::take(&mut self.blocks) {
            let mut values = values.into_iter();
            for entry in entries {
                let row = values.by_ref().take(self.width);
                if entry.time < floor {
                    memory.shrink(ENTRY_BYTES + row.map(|value| bytes([&value].into_iter())).sum::<usize>());
                } else {
                    times.push(entry.time);
                    self.push(entry).extend(row);
                }
            }
        }
        self.kept = self.len;
        self.median = if times.is_empty() { i64::MAX } else { *times.select_nth_unstable(self.len / 2).1 };
        self.link(self.len);
    }

    #[inline]
    fn at(&self, place: usize) -> (&Entry, &[Value]) {
        let (block, at) = (&self.blocks[place / BLOCK_ROWS], place % BLOCK_ROWS);
        (&block.entries[at], &block.values[at * self.width..][..self.width])
    }

    #[inline]
    fn hash(&self, key: &[Value]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        key.iter().for_each(|value| value.hash(&mut hasher));
        (hasher.finish() >> 32) as u32
    }

    #[inline]
    fn newest(&self, hash: u32) -> u32 {
        self.buckets.get(hash as usize & self.buckets.len().wrapping_sub(1)).copied().unwrap_or(NONE)
    }

    /// Gives the list to which the caller adds the row's values.
    #[inline]
    fn push(&mut self, entry: Entry) -> &mut Vec<Value> {
        let number = self.len / BLOCK_ROWS;
        if number == self.blocks.len() {
            // The first grows as it fills, so that a few rows take little room.
            let rows = if number == 0 { 0 } else { BLOCK_ROWS };
            self.blocks
                .push(Block { entries: Vec::with_capacity(rows), values: Vec::with_capacity(rows * self.width) });
        }
        (self.len, self.earliest) = (self.len + 1, self.earliest.min(entry.time));
        self.blocks[number].entries.push(entry);
        &mut self.blocks[number].values
    }

    /// Puts the rows into new buckets, with room for `rows`.
    fn link(&mut self, rows: usize) {
        self.buckets = vec![NONE; rows.next_power_of_two()];
        let mask = self.buckets.len() - 1;
        for (entry, place) in self.blocks.iter_mut().flat_map(|block| &mut block.entries).zip(0..) {
            entry.previous = std::mem::replace(&mut self.buckets[entry.hash as usize & mask], place);
        }
    }
}

#[inline]
fn bytes<'v>(values: impl Iterator<Item = &'v Value>) -> usize {
    values.map(|value| size_of::<Value>() + value.heap_size()).sum()
}

#[cfg(test)]
mod tests {
    use weir_types::{Budget, Purpose};

    use super::*;

    #[test]
    fn it_finds_every_live_row_and_keeps_few_dead_ones() {
        let (mut journal, mut memory) = (Journal::new(1, 1), Budget::new(1 << 30).lasting(Purpose::View));
        let mut added = Vec::new();
        for now in 0..6000_i64 {
            // Some come twice, some out of order, and a few are dated far ahead.
            let (key, time) = (now % 37, if now % 1000 == 3 { now + 1_000_000 } else { now - now % 7 * 20 });
            for _ in 0..1 + now % 2 {
                journal.add(&[key.into()], [Value::Int(time)].iter(), (time, 1), &mut memory).unwrap();
                added.push((key, time));
            }
            let floor = if now < 4000 { now - 1500 } else { 2 * now - 5500 };
            journal.sweep(floor, &mut memory);
            if now % 50 == 0 {
                added.retain(|(_, time)| *time >= floor);
                let probe = [key.into()];
                let found = journal.find(&probe).map(|(_, weight)| weight);
                assert_eq!(found.sum::<i64>(), added.iter().filter(|row| row.0 == key).count() as i64);
                assert!(journal.len <= 4 * added.len(), "{} rows for {}", journal.len, added.len());
            }
        }
        journal.sweep(i64::MAX, &mut memory);
        assert_eq!((journal.len, memory.bytes()), (0, 0));
    }
}
