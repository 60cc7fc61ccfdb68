//! Rows that an operator holds on to, charged to the memory budget.

use std::hash::{BuildHasher, Hash, Hasher};
use std::num::NonZeroUsize;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use weir_types::{Budget, Reservation, Result, Value};

/// An entry of the hash table, at its average load.
const ENTRY_BYTES: usize = 28;
/// The most rows, and values, whose room is kept for the next run. It is not charged meanwhile.
const KEPT: usize = 128;

/// Rows of one width, end to end in one vector.
pub(crate) struct Rows {
    width: usize,
    len: usize,
    values: Vec<Value>,
    memory: Reservation,
}

/// Distinct rows, numbered in the order in which they first came. Nulls are equal here.
pub(crate) struct Keys {
    rows: Rows,
    /// Each row's hash and number.
    table: HashTable<(u64, usize)>,
    hasher: RandomState,
}

/// For each key, the numbers that were added with it, in order.
pub(crate) struct Chains {
    keys: Keys,
    /// By key, its first and last number.
    ends: Vec<(usize, usize)>,
    /// By number, the next with its key.
    links: Vec<Option<NonZeroUsize>>,
}

impl Rows {
    pub fn new(width: usize, budget: &Budget) -> Rows {
        Rows { width, len: 0, values: Vec::new(), memory: budget.reservation() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes()
    }

    #[inline]
    pub fn get(&self, number: usize) -> &[Value] {
        &self.values[number * self.width..][..self.width]
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Value>) -> Result<()> {
        let start = self.values.len();
        self.values.extend(row);
        self.len += 1;
        self.memory.grow(self.values[start..].iter().map(|value| size_of::<Value>() + value.heap_size()).sum())
    }

    /// Accounts for something that is kept beside the rows, and goes when they do.
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.memory.grow(bytes)
    }

    /// Leaves only these rows, in this order. Each may be named once.
    pub fn keep(&mut self, numbers: &[usize]) {
        let mut kept = Vec::with_capacity(self.values.len());
        for number in numbers {
            kept.extend(self.values[number * self.width..][..self.width].iter_mut().map(std::mem::take));
        }
        self.memory.resize(kept.iter().map(|value| size_of::<Value>() + value.heap_size()).sum());
        (self.values, self.len) = (kept, numbers.len());
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.len = 0;
        self.memory.resize(0);
    }

    /// Empties it, and says whether it is small enough to be kept for another run.
    pub fn release(&mut self) -> bool {
        let is_small = self.len.max(self.values.capacity()) <= KEPT;
        self.clear();
        is_small
    }
}

impl Keys {
    pub fn new(width: usize, budget: &Budget) -> Keys {
        Keys { rows: Rows::new(width, budget), table: HashTable::new(), hasher: RandomState::default() }
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn len(&self) -> usize {
        self.rows.len
    }

    pub fn find(&self, key: &[Value]) -> Option<usize> {
        self.find_hashed(self.hash(key), key)
    }

    /// The key's number, and whether the key is new.
    pub fn intern(&mut self, key: &[Value]) -> Result<(usize, bool)> {
        let hash = self.hash(key);
        if let Some(number) = self.find_hashed(hash, key) {
            return Ok((number, false));
        }
        let number = self.rows.len;
        self.rows.charge(ENTRY_BYTES)?;
        self.rows.push(key.iter().cloned())?;
        self.table.insert_unique(hash, (hash, number), |entry| entry.0);
        Ok((number, true))
    }

    /// As [`Rows::charge`].
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.rows.charge(bytes)
    }

    pub fn clear(&mut self) {
        // Clearing a table takes time by its capacity, so one large run must not tax all the small ones after it.
        let last = self.rows.len;
        self.table.clear();
        self.table.shrink_to(KEPT.max(last * 2), |entry| entry.0);
        self.rows.clear();
    }

    /// As [`Rows::release`].
    pub fn release(&mut self) -> bool {
        let is_small = self.rows.release();
        if is_small {
            self.table.clear();
        }
        is_small
    }

    #[inline]
    fn find_hashed(&self, hash: u64, key: &[Value]) -> Option<usize> {
        self.table.find(hash, |entry| entry.0 == hash && self.rows.get(entry.1) == key).map(|entry| entry.1)
    }

    #[inline]
    fn hash(&self, key: &[Value]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        key.iter().for_each(|value| value.hash(&mut hasher));
        hasher.finish()
    }
}

impl Chains {
    pub fn new(width: usize, budget: &Budget) -> Chains {
        Chains { keys: Keys::new(width, budget), ends: Vec::new(), links: Vec::new() }
    }

    /// Takes the next number, and charges for the `bytes` that its owner keeps with it. With no key, it is never found.
    pub fn add(&mut self, key: Option<&[Value]>, bytes: usize) -> Result<()> {
        let number = self.links.len();
        self.keys.charge(size_of::<usize>() + bytes)?;
        self.links.push(None);
        match key.map(|key| self.keys.intern(key)).transpose()? {
            Some((_, true)) => {
                self.ends.push((number, number));
                self.keys.charge(size_of::<(usize, usize)>())?;
            }
            Some((key, false)) => {
                let last = std::mem::replace(&mut self.ends[key].1, number);
                self.links[last] = NonZeroUsize::new(number);
            }
            None => {}
        }
        Ok(())
    }

    #[inline]
    pub fn first(&self, key: &[Value]) -> Option<usize> {
        self.keys.find(key).map(|key| self.ends[key].0)
    }

    #[inline]
    pub fn after(&self, number: usize) -> Option<usize> {
        self.links[number].map(NonZeroUsize::get)
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.ends.clear();
        self.links.clear();
    }

    /// As [`Rows::release`].
    pub fn release(&mut self) -> bool {
        self.ends.clear();
        self.links.clear();
        self.links.capacity() <= KEPT && self.keys.release()
    }
}
