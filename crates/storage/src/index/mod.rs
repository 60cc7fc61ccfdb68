//! Ordered indexes. An entry is a key's bytes followed by a row id, and says only that some version of that row may
//! have that key: readers check it against the version that they see.
//!
//! A writer adds its version first and its entry second. Whoever removes versions then removes their entries, but
//! looks at the row again under the index's latch and spares the keys that it still has. Whichever of the two comes
//! first, no version is left without its entry.
//!
//! Uniqueness is settled under the same latch, on the newest versions and not on a snapshot. If a key's fate depends
//! on a transaction that is still open, the writer adds nothing, waits for it, and tries again.
//!
//! An index with several keys a row keeps them in `inverted`, and leaves its tree empty.

mod build;
mod claimants;
mod exclusion;
mod inverted;
mod scan;
mod style;
mod tree;

use std::sync::Arc;

use parking_lot::RwLock;
use smallvec::SmallVec;
use weir_types::{Error, Purpose, Reservation, Result, Value, error};

use self::claimants::Claimants;
pub use self::exclusion::Exclusion;
use self::inverted::Inverted;
pub use self::inverted::{Inverter, Matches, Ranking, Searcher};
pub use self::scan::{IndexScan, KeyRange};
pub use self::style::{KeyOrder, KeyStyle};
use self::tree::Tree;
use crate::rows::{Blocker, GroupState, Rows};
use crate::{IndexId, Record, RowId};

/// A group number and a slot, big-endian.
const ROW_ID_BYTES: usize = 6;
/// A key whose check has passed over so many rows is worth a place among the [`Claimants`].
const MANY_PASSED: usize = 4;

#[derive(Clone)]
pub struct IndexDefinition {
    pub id: IndexId,
    pub unique: bool,
    /// Whether a write that meets a rival for its key goes through, as a [`Suspect`](crate::Suspect).
    pub deferrable: bool,
    pub key: IndexKey,
    pub style: KeyStyle,
}

#[derive(Clone)]
pub enum IndexKey {
    /// Declared columns, by number.
    Columns(Vec<usize>),
    Computed(Arc<KeyFunction>),
    /// Not for a unique index.
    Exclusive(Arc<Exclusion>),
    /// Nor this. It is read through [`Table::searcher`](crate::Table::searcher).
    Inverted(Arc<dyn Inverter>),
}

/// Gives the key for a row's declared columns, or `None` to leave the row out. It must always give the same answer for
/// the same row, and must not use the store: it runs under latches, on any thread.
pub type KeyFunction = dyn Fn(&[Value]) -> Result<Option<Vec<Value>>> + Send + Sync;

/// Why a write failed. It has left nothing behind, and the transaction can go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteError {
    Duplicate(Box<Duplicate>),
    Failed(Error),
}

/// A key that a unique index already has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Duplicate {
    pub index: IndexId,
    /// As the row being written has it: `1.00` where the holder may have `1.0`. For an [`Exclusion`], the
    /// holder's key follows.
    pub key: Vec<Value>,
    /// The row that has it.
    pub row: RowId,
    /// Which row of an [`append`](crate::Transaction::append) wanted it, from 0.
    pub ordinal: usize,
}

pub(crate) struct Index {
    definition: IndexDefinition,
    /// The number of declared columns, which are all that a key may read.
    width: usize,
    entries: RwLock<Entries>,
    inverted: Option<Box<Inverted>>,
}

/// What stands between a writer and a key.
pub(crate) enum Obstacle {
    Taken(Box<Duplicate>),
    Undecided(Blocker),
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    bytes: KeyBytes,
    /// It has a null that keeps it from conflicting.
    has_null: bool,
}

type KeyBytes = SmallVec<[u8; 32]>;

struct Entries {
    tree: Tree,
    claimants: Claimants,
    memory: Reservation,
}

impl WriteError {
    /// For a table that has no index.
    pub fn of_unindexed(self) -> Error {
        match self {
            WriteError::Failed(error) => error,
            WriteError::Duplicate(_) => Error::internal("a table with no index has a duplicate key"),
        }
    }

    /// The same error, for a bulk load that has `rows` more before the row at fault.
    pub(crate) fn shifted(mut self, rows: usize) -> WriteError {
        if let WriteError::Duplicate(duplicate) = &mut self {
            duplicate.ordinal += rows;
        }
        self
    }
}

impl From<Error> for WriteError {
    fn from(error: Error) -> WriteError {
        WriteError::Failed(error)
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Error {
        match error {
            WriteError::Failed(error) => error,
            WriteError::Duplicate(duplicate) => {
                let key: Vec<String> = duplicate.key.iter().map(Value::to_string).collect();
                error!(UNIQUE_VIOLATION, "duplicate key value violates unique index {}", duplicate.index.0)
                    .with_detail(format!("Key ({}) already exists.", key.join(", ")))
            }
        }
    }
}

impl Index {
    pub fn id(&self) -> IndexId {
        self.definition.id
    }

    pub fn bytes(&self) -> usize {
        self.inverted().map_or_else(|| self.entries.read().tree.bytes(), Inverted::bytes)
    }

    /// If there is one, it is what writers add to.
    #[inline]
    pub fn inverted(&self) -> Option<&Inverted> {
        self.inverted.as_deref()
    }

    /// The same index over `rows`, which are new and empty.
    pub fn emptied(&self, rows: &Rows) -> Arc<Index> {
        Index::attached(self.definition.clone(), rows, Tree::of_sorted(std::iter::empty()))
    }

    /// Adds the entry for the version that the writer `me` has just put after `previous`, unless something stands in
    /// the way. A deferrable index adds it even then.
    pub fn add(&self, rows: &Rows, record: &Record, previous: Option<&Record>, me: u64) -> Result<Option<Obstacle>> {
        let Some(key) = self.key(record)? else { return Ok(None) };
        if previous.is_some_and(|previous| self.has_key(previous, &key.bytes)) {
            return Ok(None);
        }
        let mut entries = self.entries.write();
        let (obstacle, is_churned) = self.obstacle(&entries, rows, &key, record, me);
        if obstacle.is_none() || self.is_deferrable() {
            if is_churned && previous.is_none() && !self.is_deferrable() {
                entries.claimants.set(&key.bytes, record.id());
            } else {
                entries.claimants.forget(&key.bytes);
            }
            entries.tree.insert(&entry(key.bytes, record.id()));
            entries.charge();
        }
        Ok(obstacle)
    }

    /// Adds the entry for a row's new place, while the old one still has the key.
    pub fn add_moved(&self, record: &Record) -> Result<()> {
        if let Some(key) = self.key(record)? {
            let mut entries = self.entries.write();
            entries.tree.insert(&entry(key.bytes, record.id()));
            entries.charge();
        }
        Ok(())
    }

    pub fn is_deferrable(&self) -> bool {
        self.definition.deferrable
    }

    /// What stands between `record` and its key now.
    pub fn conflict(&self, rows: &Rows, record: &Record, me: u64) -> Result<Option<Obstacle>> {
        Ok(self.key(record)?.and_then(|key| self.obstacle(&self.entries.read(), rows, &key, record, me).0))
    }

    /// `None` if the index leaves the row out.
    pub fn with_key<T>(&self, record: &Record, look: impl FnOnce(&[u8]) -> T) -> Result<Option<T>> {
        Ok(self.key(record)?.map(|key| look(&key.bytes)))
    }

    /// Whether a foreign key could refer to this index, and two versions differ in its columns.
    pub fn changes_key(&self, old: &Record, new: &Record) -> bool {
        let IndexKey::Columns(columns) = &self.definition.key else { return false };
        self.definition.unique && columns.iter().any(|column| !old.get(*column).identical(&new.get(*column)))
    }

    /// See [`Rows::sweep`].
    pub fn sweep(&self, rows: &Rows, removed: &[Record], kept: Option<&Record>) {
        if let Some(inverted) = self.inverted() {
            return inverted.sweep(rows, removed, kept);
        }
        let key = |record: &Record| Some(self.key(record).ok()??.bytes);
        let kept = kept.and_then(key);
        let mut stale: SmallVec<[KeyBytes; 2]> =
            removed.iter().filter_map(key).filter(|stale| Some(stale) != kept.as_ref()).collect();
        let Some(id) = removed.first().map(Record::id).filter(|_| !stale.is_empty()) else { return };
        let mut entries = self.entries.write();
        rows.with_group(id.group(), |group| {
            let state = group.state.read();
            let mut held: SmallVec<[KeyBytes; 2]> =
                state.history(id.slot()).filter_map(|(_, row)| key(&row?)).collect();
            held.sort_unstable();
            stale.retain(|stale| held.binary_search(stale).is_err());
        });
        for stale in stale {
            if entries.claimants.get(&stale) == Some(id) {
                entries.claimants.forget(&stale);
            }
            entries.tree.remove(&entry(stale, id));
        }
        entries.charge();
    }

    fn attached(definition: IndexDefinition, rows: &Rows, tree: Tree) -> Arc<Index> {
        let memory = rows.shape.budget.lasting(Purpose::Write);
        let mut entries = Entries { tree, claimants: Claimants::default(), memory };
        entries.charge();
        let inverted = match &definition.key {
            IndexKey::Inverted(inverter) => Some(Box::new(Inverted::new(inverter.clone(), rows))),
            _ => None,
        };
        let index = Arc::new(Index { definition, width: rows.shape.declared, entries: RwLock::new(entries), inverted });
        rows.attach(&index);
        index
    }

    /// Also says whether many rows have had the key.
    fn obstacle(&self, entries: &Entries, rows: &Rows, key: &Key, own: &Record, me: u64) -> (Option<Obstacle>, bool) {
        let Entries { tree, claimants, .. } = entries;
        if let IndexKey::Exclusive(rule) = &self.definition.key {
            return (self.clashing(rule, tree, rows, own, me), false);
        }
        if !self.definition.unique || key.has_null || tree.is_past_end(&key.bytes) {
            return (None, false);
        }
        let examine = |state: &GroupState, id: RowId| {
            let duplicate = || self.definition.duplicate(own, id, self.width);
            claim(state, id, me, |record| self.has_key(record, &key.bytes).then(duplicate))
        };
        let settled = claimants.get(&key.bytes).filter(|id| *id != own.id()).and_then(|id| {
            rows.with_group(id.group(), |group| {
                let state = group.state.read();
                state.has_row(id.slot()).then(|| examine(&state, id))
            })?
        });
        if let Some(found) = settled {
            return (found, true);
        }
        let (mut found, mut passed) = (None, 0);
        tree.ascend(&key.bytes, |entry| {
            let (entry_key, id) = split(entry);
            let matches = entry_key == &key.bytes[..];
            if matches && id != own.id() {
                found = rows.with_group(id.group(), |group| examine(&group.state.read(), id)).flatten();
                passed += 1;
            }
            matches && found.is_none()
        });
        (found, passed >= MANY_PASSED)
    }

    fn key(&self, record: &Record) -> Result<Option<Key>> {
        self.definition.key(record, self.width)
    }

    /// A version whose key cannot be computed has no entry, so it has no key either.
    fn has_key(&self, record: &Record, bytes: &[u8]) -> bool {
        matches!(self.key(record), Ok(Some(key)) if &key.bytes[..] == bytes)
    }
}

impl IndexDefinition {
    fn key(&self, record: &Record, width: usize) -> Result<Option<Key>> {
        let (mut key, mut place) = (Key::default(), 0);
        let is_indexed = self.each_key_value(record, width, |value| {
            key.has_null |= value.is_null() && !self.style.nulls_not_distinct;
            self.style.order(place).encode(&value, &mut key.bytes);
            place += 1;
        })?;
        Ok(is_indexed.then_some(key))
    }

    fn duplicate(&self, wanting: &Record, holder: RowId, width: usize) -> Box<Duplicate> {
        let mut key = Vec::new();
        // This key has been computed before, so this cannot fail.
        let _ = self.each_key_value(wanting, width, |value| key.push(value));
        Box::new(Duplicate { index: self.id, key, row: holder, ordinal: 0 })
    }

    /// Returns whether the row belongs in the index.
    #[inline]
    fn each_key_value(&self, record: &Record, width: usize, mut visit: impl FnMut(Value)) -> Result<bool> {
        let compute = match &self.key {
            IndexKey::Columns(columns) => {
                columns.iter().for_each(|column| visit(record.get(*column)));
                return Ok(true);
            }
            IndexKey::Computed(compute) => compute,
            IndexKey::Exclusive(rule) => &rule.key,
            IndexKey::Inverted(_) => return Ok(false),
        };
        let row: SmallVec<[Value; 8]> = (0..width).map(|column| record.get(column)).collect();
        let Some(values) = compute(&row)? else { return Ok(false) };
        values.into_iter().for_each(visit);
        Ok(true)
    }
}

impl Entries {
    /// Never refused: the version that an entry is for has already been let through.
    fn charge(&mut self) {
        self.memory.resize(self.tree.bytes() + self.claimants.bytes());
    }
}

/// Whether a row is a `rival`, or is one in any of the states that an open transaction may leave it in.
fn claim(
    group: &GroupState,
    id: RowId,
    me: u64,
    rival: impl Fn(&Record) -> Option<Box<Duplicate>>,
) -> Option<Obstacle> {
    let mut open = None;
    for (stamp, record) in group.history(id.slot()) {
        let writer = stamp.map(|stamp| &stamp.writer).filter(|writer| writer.blocks(me));
        open = open.or(writer);
        if let Some(duplicate) = record.and_then(|record| rival(&record)) {
            return Some(open.map_or(Obstacle::Taken(duplicate), |writer| Obstacle::Undecided(Blocker::of(writer))));
        }
        writer?;
    }
    None
}

fn entry(mut key: KeyBytes, id: RowId) -> KeyBytes {
    key.extend_from_slice(&id.0.to_be_bytes()[8 - ROW_ID_BYTES..]);
    key
}

fn split(entry: &[u8]) -> (&[u8], RowId) {
    let (key, id) = entry.split_at(entry.len() - ROW_ID_BYTES);
    (key, RowId(id.iter().fold(0, |id, byte| id << 8 | u64::from(*byte))))
}
