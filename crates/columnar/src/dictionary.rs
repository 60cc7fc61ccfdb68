//! Gives each distinct value a 32-bit code. Grouping and `IN` lists rest on it.

use std::hash::{BuildHasher, Hash};

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use foldhash::quality::RandomState;
use hashbrown::HashTable;
use weir_types::Result;

use crate::lanes;

/// For the values of one array type, null among them. Values are equal if their bits are.
#[derive(Default)]
pub struct Dictionary {
    len: u32,
    null: Option<u32>,
    narrow: IdTable<u64>,
    /// 128-bit integers, and the strings that lie whole in their view.
    wide: IdTable<(u64, u64)>,
    long: LongStrings,
}

/// A hash table from keys to ids, probed linearly. It starts large enough for a handful of keys not to collide, so
/// that looking one up takes a multiplication or two and one branch that is always predicted.
#[derive(Default)]
pub struct IdTable<K> {
    slots: Vec<(K, u32)>,
    used: usize,
    hasher: RandomState,
}

#[derive(Default)]
struct LongStrings {
    /// The start and length in `bytes` of each string, and its id.
    table: HashTable<(usize, u32, u32)>,
    bytes: Vec<u8>,
    hasher: RandomState,
}

/// The longest string that Arrow keeps inside its view, padded with zeros.
pub const INLINE_BYTES: u32 = 12;
/// The longest string that is its own code, as flags and the codes of countries and airports are.
const TINY_BYTES: u32 = 3;
/// Set in the code of a tiny string. All other codes count up from 0, and must stay below it.
const TINY: u32 = 1 << 31;
const VACANT: u32 = u32::MAX;

impl Dictionary {
    pub fn of(members: &ArrayRef) -> Result<Dictionary> {
        let mut dictionary = Dictionary::default();
        dictionary.intern::<false>(members)?;
        Ok(dictionary)
    }

    /// The code of each row's value. A tiny string takes no lookup, and so is not there for [`Dictionary::find`].
    pub fn codes(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        self.intern::<true>(array)
    }

    /// Likewise, but these count up from 0 in the order in which the values first come.
    pub fn ids(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        self.intern::<false>(array)
    }

    pub fn is_half_full(&self) -> bool {
        self.len > TINY / 2
    }

    pub fn size(&self) -> usize {
        self.narrow.size() + self.wide.size() + self.long.table.allocation_size() + self.long.bytes.capacity()
    }

    fn intern<const SKIP_TINY: bool>(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        let Dictionary { len, null, narrow, wide, long } = self;
        if let Some(strings) = as_bytes(array) {
            let views = strings.views();
            return Ok(number(array, len, null, |row, len| match views[row] {
                view if SKIP_TINY && view as u32 <= TINY_BYTES => TINY | ((view as u32) << 24) | (view >> 32) as u32,
                view if view as u32 <= INLINE_BYTES => wide.intern(halves(view), len),
                _ => long.intern(strings.value(row), len),
            }));
        }
        if let DataType::Decimal128(..) = array.data_type() {
            let values = lanes::read::<i128>(array)?;
            return Ok(number(array, len, null, |row, len| wide.intern(halves(values[row] as u128), len)));
        }
        let values = lanes::read::<i64>(array)?;
        Ok(number(array, len, null, |row, len| narrow.intern(values[row] as u64, len)))
    }

    /// Whether each row of `among` has a value that has been interned.
    pub fn find(&self, array: &ArrayRef, among: Option<&BooleanBuffer>) -> Result<BooleanBuffer> {
        if let Some(strings) = as_bytes(array) {
            let views = strings.views();
            return Ok(lanes::test_among(array.len(), among, |row| match views[row] {
                view if view as u32 <= INLINE_BYTES => self.wide.contains(halves(view)),
                _ => self.long.contains(strings.value(row)),
            }));
        }
        if let DataType::Decimal128(..) = array.data_type() {
            let values = lanes::read::<i128>(array)?;
            return Ok(lanes::test_among(array.len(), among, |row| self.wide.contains(halves(values[row] as u128))));
        }
        let values = lanes::read::<i64>(array)?;
        Ok(lanes::test_among(array.len(), among, |row| self.narrow.contains(values[row] as u64)))
    }
}

impl<K: Copy + Default + Eq + Hash> IdTable<K> {
    const FIRST_SLOTS: usize = 512;

    pub fn size(&self) -> usize {
        size_of_val(self.slots.as_slice())
    }

    /// The id of `key`. A new key takes `next`, which then moves on.
    #[inline]
    pub fn intern(&mut self, key: K, next: &mut u32) -> u32 {
        match self.slots.get(self.position(key)) {
            Some(&(_, id)) if id != VACANT => id,
            _ => self.insert(key, next),
        }
    }

    #[inline]
    fn contains(&self, key: K) -> bool {
        self.slots.get(self.position(key)).is_some_and(|slot| slot.1 != VACANT)
    }

    /// The slot that holds `key`, or else the vacant one where it belongs.
    #[inline]
    fn position(&self, key: K) -> usize {
        let mask = self.slots.len().wrapping_sub(1);
        let mut position = self.hasher.hash_one(key) as usize & mask;
        while self.slots.get(position).is_some_and(|slot| slot.0 != key && slot.1 != VACANT) {
            position = (position + 1) & mask;
        }
        position
    }

    #[inline(never)]
    fn insert(&mut self, key: K, next: &mut u32) -> u32 {
        if self.used * 8 >= self.slots.len() * 5 {
            let slots = vec![(K::default(), VACANT); (self.slots.len() * 2).max(Self::FIRST_SLOTS)];
            for slot in std::mem::replace(&mut self.slots, slots).into_iter().filter(|slot| slot.1 != VACANT) {
                let position = self.position(slot.0);
                self.slots[position] = slot;
            }
        }
        let (position, id) = (self.position(key), take_id(next));
        self.slots[position] = (key, id);
        self.used += 1;
        id
    }
}

impl LongStrings {
    fn intern(&mut self, string: &[u8], next: &mut u32) -> u32 {
        let LongStrings { table, bytes, hasher } = self;
        let text = |entry: &(usize, u32, u32)| &bytes[entry.0..][..entry.1 as usize];
        let hash = hasher.hash_one(string);
        if let Some(entry) = table.find(hash, |entry| text(entry) == string) {
            return entry.2;
        }
        let id = take_id(next);
        table.insert_unique(hash, (bytes.len(), string.len() as u32, id), |entry| hasher.hash_one(text(entry)));
        bytes.extend_from_slice(string);
        id
    }

    fn contains(&self, string: &[u8]) -> bool {
        let matches = |entry: &(usize, u32, u32)| &self.bytes[entry.0..][..entry.1 as usize] == string;
        !self.table.is_empty() && self.table.find(self.hasher.hash_one(string), matches).is_some()
    }
}

#[inline]
pub fn take_id(next: &mut u32) -> u32 {
    std::mem::replace(next, *next + 1)
}

#[inline]
fn number(
    array: &ArrayRef,
    len: &mut u32,
    null: &mut Option<u32>,
    mut id_of: impl FnMut(usize, &mut u32) -> u32,
) -> Vec<u32> {
    let Some(valid) = lanes::valid(array) else { return (0..array.len()).map(|row| id_of(row, len)).collect() };
    let id = |(row, valid)| if valid { id_of(row, len) } else { *null.get_or_insert_with(|| take_id(len)) };
    valid.iter().enumerate().map(id).collect()
}

pub fn as_bytes(array: &ArrayRef) -> Option<BinaryViewArray> {
    let text = array.as_string_view_opt().map(|text| text.clone().to_binary_view());
    text.or_else(|| array.as_binary_view_opt().cloned())
}

#[inline]
fn halves(value: u128) -> (u64, u64) {
    (value as u64, (value >> 64) as u64)
}
