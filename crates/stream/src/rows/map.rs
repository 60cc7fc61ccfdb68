//! A map whose keys are rows, and whose entries are reached by their place.
//!
//! The entries lie side by side, so walking a map costs its length and never its capacity, and an operator can note
//! which entries a step has touched without copying their keys. Most maps are tiny (the rows under one join key), and
//! those have no hash table at all.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use weir_storage::Row;
use weir_types::{Reservation, Result, Value};

use super::{copy, identical, row_bytes};

/// Up to this many entries, comparing a row with each is quicker than hashing it.
const UNINDEXED: usize = 4;
/// To remove one entry in so many, a pass over all is quicker than hashing those that go and those that move.
pub const MANY_SHARE: usize = 8;

/// With `EXACT`, `1.0` and `1.00` are two keys. Without, keys are equal as in `GROUP BY`.
pub struct RowMap<T, const EXACT: bool = false> {
    entries: Vec<(Row, T)>,
    index: Option<Box<Index>>,
}

#[derive(Default)]
struct Index {
    hasher: RandomState,
    /// Each entry's hash and place. With the hash at hand, the table grows without reading a row.
    places: HashTable<(u32, u32)>,
}

impl<T, const EXACT: bool> RowMap<T, EXACT> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn entries(&self) -> &[(Row, T)] {
        &self.entries
    }

    pub fn into_entries(self, memory: &mut Reservation) -> Vec<(Row, T)> {
        memory.shrink(self.entries.iter().map(|(key, _)| Self::entry_bytes(key)).sum());
        self.entries
    }

    #[inline]
    pub fn entry(&mut self, place: usize) -> (&Row, &mut T) {
        let (key, value) = &mut self.entries[place];
        (key, value)
    }

    /// The place of `key`, which gets the value of `create` if it is new.
    #[inline]
    pub fn place(&mut self, key: &[Value], memory: &mut Reservation, create: impl FnOnce() -> T) -> Result<usize> {
        match self.search(key) {
            Ok(place) => Ok(place),
            Err(hash) => self.push(key.iter().map(copy).collect(), hash, create(), memory),
        }
    }

    /// Likewise, and a new entry shares the key.
    pub fn place_shared(&mut self, key: &Row, memory: &mut Reservation, create: impl FnOnce() -> T) -> Result<usize> {
        self.search(key).or_else(|hash| self.push(key.clone(), hash, create(), memory))
    }

    #[inline]
    pub fn find(&self, key: &[Value]) -> Option<usize> {
        self.search(key).ok()
    }

    /// Removes an entry, whose place the last one takes.
    pub fn remove(&mut self, place: usize, memory: &mut Reservation) {
        let (key, _) = self.entries.swap_remove(place);
        memory.shrink(Self::entry_bytes(&key));
        if let Some(index) = &mut self.index {
            index.relocate(&key, place, None);
            if let Some((moved, _)) = self.entries.get(place) {
                index.relocate(moved, self.entries.len(), Some(place));
            }
        }
        if self.entries.len() * 4 <= self.entries.capacity() {
            self.shrink();
        }
    }

    /// Removes the entries at `places`.
    pub fn remove_all(&mut self, mut places: Vec<usize>, memory: &mut Reservation) {
        places.sort_unstable();
        places.dedup();
        let Some(index) = self.index.as_mut().filter(|_| places.len() * MANY_SHARE >= self.entries.len()) else {
            return places.into_iter().rev().for_each(|place| self.remove(place, memory));
        };
        let (mut gone, mut moves, mut kept) =
            (places.into_iter().peekable(), Vec::with_capacity(self.entries.len()), 0);
        self.entries.retain(|(key, _)| {
            let stays = gone.next_if_eq(&moves.len()).is_none();
            moves.push(stays.then_some(kept));
            kept += u32::from(stays);
            if !stays {
                memory.shrink(Self::entry_bytes(key));
            }
            stays
        });
        index.places.retain(|(_, place)| moves[*place as usize].map(|new| *place = new).is_some());
        if self.entries.len() * 4 <= self.entries.capacity() {
            self.shrink();
        }
    }

    /// The place of `key`, or else its hash if there is an index.
    #[inline]
    fn search(&self, key: &[Value]) -> Result<usize, Option<u32>> {
        let same = |known: &[Value]| if EXACT { identical(known, key) } else { known == key };
        let Some(index) = &self.index else {
            return self.entries.iter().position(|(known, _)| same(known)).ok_or(None);
        };
        let hash = index.hash(key);
        let matches = |(known, place): &(u32, u32)| *known == hash && same(&self.entries[*place as usize].0);
        index.places.find(spread(hash), matches).map(|(_, place)| *place as usize).ok_or(Some(hash))
    }

    fn push(&mut self, key: Row, hash: Option<u32>, value: T, memory: &mut Reservation) -> Result<usize> {
        let place = self.entries.len();
        if place == u32::MAX as usize {
            return Err(weir_types::error!(PROGRAM_LIMIT_EXCEEDED, "a live view holds more than {place} rows"));
        }
        memory.grow(Self::entry_bytes(&key))?;
        if place == self.entries.capacity() {
            self.entries.reserve_exact(place.max(1));
        }
        self.entries.push((key, value));
        match (&mut self.index, hash) {
            (Some(index), Some(hash)) => index.insert(hash, place),
            _ if place >= UNINDEXED => {
                let index = self.index.insert(Box::default());
                self.entries.iter().enumerate().for_each(|(place, (key, _))| index.insert(index.hash(key), place));
            }
            _ => {}
        }
        Ok(place)
    }

    fn shrink(&mut self) {
        let room = self.entries.len() * 2;
        self.entries.shrink_to(room);
        match &mut self.index {
            Some(index) if self.entries.len() > UNINDEXED => index.places.shrink_to(room, |(hash, _)| spread(*hash)),
            _ => self.index = None,
        }
    }

    /// Both the list and the table are about two thirds full.
    fn entry_bytes(key: &[Value]) -> usize {
        row_bytes(key) + (size_of::<(Row, T)>() + size_of::<(u32, u32)>()) * 3 / 2
    }
}

impl<T, const EXACT: bool> Default for RowMap<T, EXACT> {
    fn default() -> Self {
        RowMap { entries: Vec::new(), index: None }
    }
}

impl<T> AsMut<RowMap<T, true>> for RowMap<T, true> {
    fn as_mut(&mut self) -> &mut RowMap<T, true> {
        self
    }
}

impl Index {
    #[inline]
    fn hash(&self, key: &[Value]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        for value in key {
            value.hash(&mut hasher);
        }
        (hasher.finish() >> 32) as u32
    }

    fn insert(&mut self, hash: u32, place: usize) {
        self.places.insert_unique(spread(hash), (hash, place as u32), |(hash, _)| spread(*hash));
    }

    fn relocate(&mut self, key: &[Value], from: usize, to: Option<usize>) {
        let found = self.places.find_entry(spread(self.hash(key)), |(_, place)| *place as usize == from);
        match (found, to) {
            (Ok(mut entry), Some(to)) => entry.get_mut().1 = to as u32,
            (Ok(entry), None) => drop(entry.remove()),
            (Err(_), _) => unreachable!("every entry is in the index"),
        }
    }
}

/// The table takes its bucket from the low bits of a hash, and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
