//! The current rows of the target, numbered in stored order and found by their keys.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use weir_storage::{Part, RowId, Slice};
use weir_types::arrow::ColumnReader;
use weir_types::{Pipeline, Reservation, Result, Value, error};

use super::Synchronization;
use crate::{Host, groups};

const SLICE_ROWS: usize = 8 << 10;
/// What a row takes besides its key: its id, its place, its entry in the index, and whether the source has it.
const ROW_BYTES: usize = 24;

pub(super) struct Current {
    runs: Vec<Run>,
    /// The number of each run's first row.
    starts: Vec<u32>,
    index: HashTable<u32>,
    hasher: RandomState,
    _memory: Reservation,
}

/// The current rows of a slice.
pub(super) struct Run {
    pub slice: Slice,
    /// Their places in it.
    pub rows: Vec<u32>,
    pub ids: Vec<RowId>,
    keys: Vec<ColumnReader>,
    bytes: usize,
}

impl Current {
    pub fn new(sync: &Arc<Synchronization>, parts: Vec<Part>, host: &dyn Host) -> Result<Current> {
        let (crew, hasher, mut memory) = (host.crew(), RandomState::default(), host.budget().reservation());
        let (mut under_way, mut runs, mut hashes) = (Pipeline::<Result<Vec<_>>>::default(), Vec::new(), Vec::new());
        let mut parts = parts.into_iter().peekable();
        while let Some(part) = parts.next() {
            crew.interrupt.check()?;
            let (sync, hasher) = (sync.clone(), hasher.clone());
            under_way.push(0, parts.peek().is_some(), &crew, move || {
                let (ids, mut start) = (part.ids(), 0);
                let run = |slice: Slice| {
                    start += slice.rows();
                    let run = Run::new(&sync, &ids[start - slice.rows()..start], slice)?;
                    Ok((Vec::from_iter((0..run.rows.len()).map(|row| hash(&hasher, &run.keys, row))), run))
                };
                part.slices(SLICE_ROWS).into_iter().map(run).collect()
            });
            while let Some(found) = under_way.next(parts.peek().is_none(), &crew).transpose()? {
                for (own, run) in found.into_iter().filter(|(own, _)| !own.is_empty()) {
                    memory.grow(run.bytes + own.len() * ROW_BYTES)?;
                    hashes.extend(own);
                    runs.push(run);
                }
            }
        }
        if u32::try_from(hashes.len()).is_err() {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the target of SYNC has more than {} current rows", u32::MAX));
        }
        let start = |next: &mut u32, run: &Run| Some(std::mem::replace(next, *next + run.rows.len() as u32));
        let (starts, mut index) = (runs.iter().scan(0, start).collect(), HashTable::with_capacity(hashes.len()));
        let current = Current { runs, starts, index: HashTable::new(), hasher, _memory: memory };
        for (number, hash) in hashes.iter().enumerate() {
            let of = |other: &u32| hashes[*other as usize];
            let is_same = |other: &u32| of(other) == *hash && current.key(*other as usize) == current.key(number);
            let Entry::Vacant(place) = index.entry(*hash, is_same, of) else {
                let key = sync.describe_key(&current.key(number), host);
                let error = error!(CARDINALITY_VIOLATION, "\"{}\" holds the key {key} more than once", sync.table.name);
                let hint = "KEY must tell the target's rows apart. If it holds versions of rows, add KEEP HISTORY.";
                return Err(if sync.history.is_none() { error.with_hint(hint) } else { error });
            };
            place.insert(number as u32);
            if number.is_multiple_of(SLICE_ROWS) {
                crew.interrupt.check()?;
            }
        }
        Ok(Current { index, ..current })
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn id(&self, number: usize) -> RowId {
        let (run, row) = self.locate(number);
        self.runs[run].ids[row]
    }

    pub fn key(&self, number: usize) -> Vec<Value> {
        let (run, row) = self.locate(number);
        self.runs[run].keys.iter().map(|reader| reader.get(row)).collect()
    }

    /// The number of the row that has each of these keys.
    pub fn find(&self, keys: &[ColumnReader], rows: usize) -> Vec<Option<u32>> {
        let has_key = |(run, own): (usize, usize), row: usize| {
            self.runs[run].keys.iter().zip(keys).all(|(held, sought)| match held.text(own) {
                None => held.get(own) == sought.get(row),
                text => text == sought.text(row),
            })
        };
        // Most sources come in the order of the last load, so the row after the last match is worth trying first.
        let (mut next, mut is_in_step) = ((0, 0), false);
        let find = |row: usize| {
            let is_next = is_in_step && next.0 < self.runs.len() && has_key(next, row);
            let (run, own) = if is_next {
                next
            } else {
                let found =
                    self.index.find(hash(&self.hasher, keys, row), |it| has_key(self.locate(*it as usize), row))?;
                let place = self.locate(*found as usize);
                is_in_step |= place == next;
                place
            };
            next = if own + 1 < self.runs[run].rows.len() { (run, own + 1) } else { (run + 1, 0) };
            Some(self.starts[run] + own as u32)
        };
        (0..rows).map(find).collect()
    }

    /// The run that has a row, and the numbers of all its rows.
    pub fn run_of(&self, number: u32) -> (&Run, std::ops::Range<u32>) {
        let (run, _) = self.locate(number as usize);
        (&self.runs[run], self.starts[run]..self.starts[run] + self.runs[run].rows.len() as u32)
    }

    fn locate(&self, number: usize) -> (usize, usize) {
        let run = self.starts.partition_point(|start| *start as usize <= number) - 1;
        (run, number - self.starts[run] as usize)
    }
}

impl Run {
    fn new(sync: &Synchronization, ids: &[RowId], slice: Slice) -> Result<Run> {
        let ends = sync.history.as_ref().map(|history| slice.read(history.valid_to.0, None)).transpose()?;
        let is_current = |row: &u32| ends.as_ref().is_none_or(|ends| ends.is_null(*row as usize));
        let rows = Vec::from_iter((0..slice.rows() as u32).filter(is_current));
        let ids = rows.iter().map(|row| ids[*row as usize]).collect();
        let mut run = Run { slice, rows, ids, keys: Vec::new(), bytes: 0 };
        for position in sync.key.iter().map(|at| sync.columns[*at].position) {
            let array = run.read(position, &run.rows)?;
            run.bytes += groups::bytes(&array);
            run.keys.push(ColumnReader::new(&array, sync.table.columns[position].ty)?);
        }
        Ok(run)
    }

    /// `picks` are places in the slice, in ascending order.
    pub fn read(&self, position: usize, picks: &[u32]) -> Result<ArrayRef> {
        self.slice.read(position, Some(picks).filter(|picks| picks.len() < self.slice.rows()))
    }
}

#[inline]
fn hash(hasher: &RandomState, keys: &[ColumnReader], row: usize) -> u64 {
    let mut state = hasher.build_hasher();
    for reader in keys {
        match reader.text(row) {
            Some(text) => text.hash(&mut state),
            None => reader.get(row).hash(&mut state),
        }
    }
    state.finish()
}
