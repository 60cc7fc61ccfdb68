//! What a serializable transaction has read, as questions that can be asked of any row.
//!
//! Every read goes through a [`Snapshot`], which records it, so no engine can forget to. Where the questions about one
//! table grow too many, or memory runs out, they give way to "the whole table", which is always safe.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use parking_lot::{Mutex, MutexGuard};
use weir_types::{Budget, Reservation};

use crate::index::Index;
use crate::{Record, RowId, Snapshot, Table, TableId, TableKind};

/// For the ranges and rows of one table: some 40,000 lookups of an integer key.
const MOST_BYTES: usize = 4 << 20;
const RANGE_BYTES: usize = 80;
const ROW_BYTES: usize = 16;
/// For one index. Sorting them may have to be done under the commit lock.
const MOST_UNSORTED: usize = 4096;
/// For one table. Each is asked of every changed row.
const MOST_FILTERS: usize = 64;

/// Says whether a read would have given this row. It runs on its transaction's thread, perhaps under the commit lock,
/// so it must not use the store. If it cannot tell, it says yes.
pub type Filter = Box<dyn FnMut(&Record) -> bool + Send>;

pub(crate) struct Reads {
    tables: Mutex<HashMap<TableId, TableReads>>,
    budget: Budget,
}

#[derive(Default)]
pub(super) struct TableReads {
    is_whole: bool,
    /// The most columns that a question may read.
    width: usize,
    ranges: Vec<(Arc<Index>, Ranges)>,
    filters: Vec<Filter>,
    rows: HashSet<RowId>,
    bytes: usize,
    memory: Option<Reservation>,
}

/// Ranges of keys, each from its start to just before its end, if it has one.
#[derive(Default)]
struct Ranges {
    /// These do not touch.
    sorted: BTreeMap<Key, Option<Key>>,
    /// The keys of the later ones, end to end. Most are never asked about, since nobody else has written to the table.
    unsorted: Vec<u8>,
    /// The lengths of those keys.
    lengths: Vec<(usize, Option<usize>)>,
}

type Key = Box<[u8]>;

impl Snapshot {
    /// Whether it belongs to a serializable transaction.
    pub fn records_reads(&self) -> bool {
        self.reads.is_some()
    }

    /// Records a read of the rows that pass `filter`, and gives the snapshot through which to make that read.
    pub fn reading_where(&self, table: &Table, filter: Filter) -> Snapshot {
        match &self.reads {
            Some(reads) if table.kind() == TableKind::Table => {
                reads.note(table.id(), table.types().len(), |reads| reads.filters.push(filter));
                self.unrecorded()
            }
            _ => self.clone(),
        }
    }

    /// The same snapshot, for a read whose result a row lock will keep true.
    pub fn unrecorded(&self) -> Snapshot {
        let mut snapshot = self.clone();
        snapshot.reads = None;
        snapshot
    }

    /// Records a read of all of a table, or of all the tables beneath a live view.
    #[inline]
    pub(crate) fn note_table(&self, table: &Table) {
        let Some(reads) = &self.reads else { return };
        let whole = |id: TableId| reads.note(id, 0, TableReads::widen);
        match table.feed() {
            Some(feed) => feed.tables().iter().copied().for_each(whole),
            None if table.kind() == TableKind::Table => whole(table.id()),
            None => {}
        }
    }

    /// Records a read of the keys from `start`, and below `end` if there is one.
    #[inline]
    pub(crate) fn note_range(&self, table: &Table, index: &Arc<Index>, start: &[u8], end: Option<&[u8]>) {
        match &self.reads {
            Some(reads) if table.kind() == TableKind::Table => {
                reads.note(table.id(), table.types().len(), |reads| reads.add_range(index, start, end));
            }
            _ => self.note_table(table),
        }
    }
}

impl Reads {
    pub fn new(budget: &Budget) -> Reads {
        Reads { tables: Mutex::default(), budget: budget.clone() }
    }

    pub fn note_row(&self, table: &Table, row: RowId) {
        self.note(table.id(), 0, |reads| reads.bytes += ROW_BYTES * usize::from(reads.rows.insert(row)));
    }

    pub(super) fn tables(&self) -> MutexGuard<'_, HashMap<TableId, TableReads>> {
        self.tables.lock()
    }

    fn note(&self, table: TableId, width: usize, add: impl FnOnce(&mut TableReads)) {
        let mut tables = self.tables.lock();
        let reads = tables.entry(table).or_default();
        if !reads.is_whole {
            reads.width = reads.width.max(width);
            add(reads);
        }
        if !reads.fits(&self.budget) {
            reads.sort();
            if !reads.fits(&self.budget) {
                reads.widen();
            }
        }
    }
}

impl TableReads {
    /// Questions about columns that the transaction has added cannot be asked of the rows that others wrote before.
    pub fn covers_all_of(&self, table: &Table) -> bool {
        self.is_whole || self.width > table.types().len()
    }

    pub fn has_row(&self, row: RowId) -> bool {
        self.rows.contains(&row)
    }

    pub fn covers(&mut self, record: &Record) -> bool {
        self.sort();
        let is_in = |(index, ranges): &(Arc<Index>, Ranges)| {
            index.with_key(record, |key| ranges.contains(key)).map_or(true, |found| found == Some(true))
        };
        self.ranges.iter().any(is_in) || self.filters.iter_mut().any(|filter| filter(record))
    }

    fn fits(&mut self, budget: &Budget) -> bool {
        if self.bytes > MOST_BYTES || self.filters.len() > MOST_FILTERS {
            return false;
        }
        self.bytes < Budget::STEP || self.memory.get_or_insert_with(|| budget.reservation()).fit(self.bytes).is_ok()
    }

    fn sort(&mut self) {
        self.ranges.iter_mut().for_each(|(_, ranges)| ranges.sort(&mut self.bytes));
    }

    fn widen(&mut self) {
        *self = TableReads { is_whole: true, ..TableReads::default() };
    }

    fn add_range(&mut self, index: &Arc<Index>, start: &[u8], end: Option<&[u8]>) {
        let at = self.ranges.iter().position(|(known, _)| Arc::ptr_eq(known, index)).unwrap_or_else(|| {
            self.ranges.push((index.clone(), Ranges::default()));
            self.ranges.len() - 1
        });
        self.ranges[at].1.push(start, end, &mut self.bytes);
    }
}

impl Ranges {
    fn push(&mut self, start: &[u8], end: Option<&[u8]>, bytes: &mut usize) {
        self.unsorted.extend_from_slice(start);
        self.unsorted.extend_from_slice(end.unwrap_or_default());
        self.lengths.push((start.len(), end.map(<[u8]>::len)));
        *bytes += size(start, end);
        if self.lengths.len() == MOST_UNSORTED {
            self.sort(bytes);
        }
    }

    fn sort(&mut self, bytes: &mut usize) {
        let unsorted = std::mem::take(&mut self.unsorted);
        let mut rest = &unsorted[..];
        let mut next = |length: usize| rest.split_off(..length).unwrap_or_default();
        for (start, end) in std::mem::take(&mut self.lengths) {
            let (start, end) = (next(start), end.map(&mut next));
            *bytes -= size(start, end);
            self.add(start, end, bytes);
        }
    }

    /// Looks at the sorted ones only.
    fn contains(&self, key: &[u8]) -> bool {
        self.last_from(Some(key)).is_some_and(|(_, end)| end.as_deref().is_none_or(|end| key < end))
    }

    /// Joins the range with those that it touches, and keeps `bytes` up to date.
    fn add(&mut self, start: &[u8], end: Option<&[u8]>, bytes: &mut usize) {
        if end.is_some_and(|end| end <= start) {
            return;
        }
        let (mut start, mut end) = (Key::from(start), end.map(Key::from));
        while let Some((from, to)) = self.last_from(end.as_deref())
            && to.as_ref().is_none_or(|to| *to >= start)
        {
            let from = from.clone();
            let to = self.sorted.remove(&from).flatten();
            *bytes -= size(&from, to.as_deref());
            (start, end) = (start.min(from), end.zip(to).map(|(end, to)| end.max(to)));
        }
        *bytes += size(&start, end.as_deref());
        self.sorted.insert(start, end);
    }

    /// The last range that starts at or before `key`, or the last of all.
    fn last_from(&self, key: Option<&[u8]>) -> Option<(&Key, &Option<Key>)> {
        self.sorted.range::<[u8], _>((Unbounded, key.map_or(Unbounded, Included))).next_back()
    }
}

fn size(start: &[u8], end: Option<&[u8]>) -> usize {
    RANGE_BYTES + start.len() + end.map_or(0, <[u8]>::len)
}
