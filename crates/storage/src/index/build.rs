//! Building an index over rows that exist: gather every entry, sort once, and pack the leaves full.

use std::sync::Arc;

use weir_types::{Error, Interrupt, Reservation, Result};

use super::{Index, IndexDefinition, IndexKey, Tree, WriteError, entry, split};
use crate::rows::{Charge, Rows};
use crate::{Record, RowId};

/// All entries end to end, and a small item for each to sort in its place.
struct Gathered {
    bytes: Vec<u8>,
    items: Vec<Item>,
    memory: Reservation,
}

struct Item {
    /// The entry's first eight bytes, which decide most comparisons.
    head: u64,
    start: usize,
    len: u32,
    /// Whether no other row may have this key: the version is its row's newest, and the key has no null.
    is_exclusive: bool,
}

impl Index {
    /// Indexes every version, since older snapshots may use the index too. The caller keeps other writers out.
    pub fn build(
        definition: IndexDefinition,
        rows: &Rows,
        charge: Charge,
        interrupt: &Interrupt,
    ) -> Result<Arc<Index>, WriteError> {
        let width = rows.shape.declared;
        if matches!(&definition.key, IndexKey::Columns(columns) if columns.iter().any(|column| *column >= width)) {
            return Err(Error::unsupported("an index on a hidden column").into());
        }
        let _upkeep = rows.upkeep.lock();
        let mut gathered = Gathered { bytes: Vec::new(), items: Vec::new(), memory: rows.shape.budget.reservation() };
        for group in rows.groups().iter() {
            interrupt.check()?;
            group.state.read().each_version(|record, is_newest| gathered.add(&definition, width, record, is_newest))?;
            gathered.charge(charge)?;
        }
        gathered.sort();
        if let Some(holder) = gathered.first_duplicate().and_then(|id| rows.newest(id)) {
            return Err(WriteError::Duplicate(definition.duplicate(&holder, holder.id(), width)));
        }
        let Gathered { bytes, items, .. } = &mut gathered;
        items.dedup_by(|a, b| a.head == b.head && a.entry(bytes) == b.entry(bytes));
        Ok(Index::attached(definition, rows, Tree::of_sorted(items.iter().map(|item| item.entry(bytes)))))
    }
}

impl Gathered {
    fn add(&mut self, definition: &IndexDefinition, width: usize, record: &Record, is_newest: bool) -> Result<()> {
        let key = match definition.key(record, width) {
            Ok(Some(key)) => key,
            Err(error) if is_newest => return Err(error),
            // A row that has been changed or deleted must not stop the build.
            Ok(None) | Err(_) => return Ok(()),
        };
        let is_exclusive = definition.unique && is_newest && !key.has_null;
        let entry = entry(key.bytes, record.id());
        let (mut head, shared) = ([0; 8], entry.len().min(8));
        head[..shared].copy_from_slice(&entry[..shared]);
        let (head, start, len) = (u64::from_be_bytes(head), self.bytes.len(), entry.len() as u32);
        self.items.push(Item { head, start, len, is_exclusive });
        self.bytes.extend_from_slice(&entry);
        Ok(())
    }

    fn charge(&mut self, charge: Charge) -> Result<()> {
        let bytes = self.bytes.len() + size_of_val(&self.items[..]);
        match charge {
            Charge::Refusable => self.memory.grow(bytes - self.memory.bytes())?,
            Charge::Forced => self.memory.resize(bytes),
        }
        Ok(())
    }

    fn sort(&mut self) {
        let bytes = &self.bytes;
        self.items.sort_unstable_by(|a, b| a.head.cmp(&b.head).then_with(|| a.entry(bytes).cmp(b.entry(bytes))));
    }

    fn first_duplicate(&self) -> Option<RowId> {
        let mut exclusive =
            self.items.iter().filter(|item| item.is_exclusive).map(|item| split(item.entry(&self.bytes)));
        let mut previous = exclusive.next()?;
        exclusive
            .find_map(|next| Some(std::mem::replace(&mut previous, next)).filter(|before| before.0 == next.0))
            .map(|(_, id)| id)
    }
}

impl Item {
    fn entry<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start..self.start + self.len as usize]
    }
}
