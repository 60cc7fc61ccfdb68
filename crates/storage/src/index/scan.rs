//! A cursor over a range of an index.
//!
//! It copies a few entries at a time under the latch, and narrows its range past them. An entry counts only if the
//! visible version of its row has that very key, so a row whose key has changed is met once, in its right place.

use std::ops::Bound;
use std::sync::Arc;

use smallvec::SmallVec;
use weir_types::{Result, Value};

use super::style::{KeyStyle, NULL_FIRST, NULL_LAST};
use super::{Index, KeyBytes, split};
use crate::rows::Rows;
use crate::{Record, Snapshot, Table};

/// Batches start small for lookups and `LIMIT`, and double up to a size that still holds the latch only briefly.
const FIRST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 256;

/// The keys that start with `prefix`, and whose next value lies between the bounds. Values must have the key's types,
/// except that all integer widths are alike.
#[derive(Clone, Copy, Debug)]
pub struct KeyRange<'a> {
    /// A null here finds the rows that have a null.
    pub prefix: &'a [Value],
    /// The bounds go by value, whichever way the key sorts. With either of them set, nulls are left out.
    pub lower: Bound<&'a Value>,
    pub upper: Bound<&'a Value>,
    /// Against the index's own order.
    pub reverse: bool,
}

/// Holds no latch and borrows nothing, so it can be left and resumed while its transaction writes.
pub struct IndexScan {
    rows: Arc<Rows>,
    index: Arc<Index>,
    snapshot: Snapshot,
    /// The entries not yet copied: from `start`, and below `end` if there is one. `None` when there are no more.
    start: Option<KeyBytes>,
    end: Option<KeyBytes>,
    reverse: bool,
    batch: Batch,
    current: Option<Record>,
}

#[derive(Default)]
struct Batch {
    bytes: SmallVec<[u8; 64]>,
    ends: SmallVec<[usize; FIRST_BATCH]>,
    next: usize,
}

impl<'a> KeyRange<'a> {
    pub fn equal(prefix: &'a [Value]) -> KeyRange<'a> {
        KeyRange { prefix, lower: Bound::Unbounded, upper: Bound::Unbounded, reverse: false }
    }

    /// The first entry that it may have, or `None` if it is empty, and the first past it, if there is one.
    fn ends(&self, style: &KeyStyle) -> (Option<KeyBytes>, Option<KeyBytes>) {
        let mut prefix = KeyBytes::new();
        self.prefix.iter().enumerate().for_each(|(place, value)| style.order(place).encode(value, &mut prefix));
        let (lower, upper) = match (self.lower, self.upper) {
            (Bound::Unbounded, Bound::Unbounded) => {
                return (Some(KeyBytes::from_slice(&prefix)), after_all_with(prefix));
            }
            (Bound::Included(Value::Null) | Bound::Excluded(Value::Null), _) => return (None, None),
            (lower, Bound::Included(Value::Null) | Bound::Excluded(Value::Null)) => (lower, Bound::Unbounded),
            bounds => bounds,
        };
        let order = style.order(self.prefix.len());
        let (first, last) = if order.descending { (upper, lower) } else { (lower, upper) };
        let with = |value: &Value| {
            let mut bytes = KeyBytes::from_slice(&prefix);
            order.encode(value, &mut bytes);
            bytes
        };
        let with_byte = |byte| Some(prefix.iter().copied().chain([byte]).collect());
        let start = match first {
            Bound::Included(value) => Some(with(value)),
            Bound::Excluded(value) => after_all_with(with(value)),
            Bound::Unbounded => with_byte(NULL_FIRST + 1),
        };
        let end = match last {
            Bound::Included(value) => after_all_with(with(value)),
            Bound::Excluded(value) => Some(with(value)),
            Bound::Unbounded => with_byte(NULL_LAST),
        };
        (start, end)
    }
}

impl IndexScan {
    pub fn advance(&mut self) -> Result<Option<&Record>> {
        while self.batch.next < self.batch.ends.len() || self.refill() {
            self.batch.next += 1;
            let (key, id) = split(self.batch.entry(self.batch.next - 1));
            self.current = self.rows.fetch(id, self.snapshot.sight).filter(|record| self.index.has_key(record, key));
            if self.current.is_some() {
                return Ok(self.current.as_ref());
            }
        }
        Ok(None)
    }

    pub(crate) fn new(table: &Table, index: Arc<Index>, snapshot: Snapshot, range: KeyRange<'_>) -> IndexScan {
        let (start, end) = range.ends(&index.definition.style);
        start.iter().for_each(|start| snapshot.note_range(table, &index, start, end.as_deref()));
        let rows = table.stored().clone();
        IndexScan { rows, index, snapshot, start, end, reverse: range.reverse, batch: Batch::default(), current: None }
    }

    /// Copies the next entries, and says whether there were any.
    fn refill(&mut self) -> bool {
        let Some(start) = self.start.take() else { return false };
        let (batch, end) = (&mut self.batch, self.end.as_deref());
        let wanted = (2 * batch.ends.len()).clamp(FIRST_BATCH, LARGEST_BATCH);
        batch.clear();
        let entries = self.index.entries.read();
        if self.reverse {
            entries.tree.descend(end, |entry| entry >= &start[..] && batch.push(entry) < wanted);
        } else {
            entries.tree.ascend(&start, |entry| end.is_none_or(|end| entry < end) && batch.push(entry) < wanted);
        }
        drop(entries);
        if batch.ends.len() == wanted {
            let mut last = KeyBytes::from_slice(batch.entry(wanted - 1));
            if self.reverse {
                (self.start, self.end) = (Some(start), Some(last));
            } else {
                last.push(0);
                self.start = Some(last);
            }
        }
        !batch.ends.is_empty()
    }
}

impl Batch {
    fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.next = 0;
    }

    /// Returns the number of entries.
    fn push(&mut self, entry: &[u8]) -> usize {
        self.bytes.extend_from_slice(entry);
        self.ends.push(self.bytes.len());
        self.ends.len()
    }

    fn entry(&self, at: usize) -> &[u8] {
        &self.bytes[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }
}

/// The least string above all that start with `prefix`, if there is one.
fn after_all_with(mut prefix: KeyBytes) -> Option<KeyBytes> {
    loop {
        if let Some(raised) = prefix.pop()?.checked_add(1) {
            prefix.push(raised);
            return Some(prefix);
        }
    }
}
