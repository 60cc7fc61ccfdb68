//! Adds rows to a table or stream. A few go into its delta one by one. Many are built straight into Arrow columns, a
//! group at a time, which the engine's threads compress.

use std::sync::Arc;

use smallvec::SmallVec;
use weir_plan::Table;
use weir_storage::{GROUP_ROWS, Loadable, LockMode, Row, TableId, WriteError, group_bytes};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Budget, Reservation, Result, Value};

use crate::constraint::{Guard, Queue, drop_satisfied, enforce, wording};
use crate::groups::Groups;
use crate::{Columns, Host};

/// A statement with more rows than this is a bulk load.
pub(crate) const FEW_ROWS: usize = 1024;
/// The most that an Arrow column takes for a value, not counting long text.
pub(crate) const CELL_BYTES: usize = 16;

/// Checks the table's constraints. A duplicate key may be reported by a later call than the one that brought it, and
/// foreign keys are checked at the end.
pub struct Inserter {
    table: Arc<Table>,
    stored: weir_storage::Table,
    width: usize,
    /// `None` if rows are taken as they come.
    guard: Option<Guard>,
    queue: Queue,
    /// The events before this one have had their early look.
    looked_at: usize,
    few: SmallVec<[Row; 1]>,
    few_memory: Reservation,
    many: Option<Batch>,
    /// What comes before `many`.
    groups: Groups,
    count: u64,
}

/// Rows on their way to a table, as columns.
pub(crate) struct Batch {
    pub columns: Vec<ColumnBuilder>,
    rows: usize,
    most_bytes: usize,
    memory: Reservation,
}

impl Inserter {
    /// Locks the table.
    pub fn new(table: Arc<Table>, host: &mut dyn Host) -> Result<Inserter> {
        let stored = host.transaction().table(TableId(table.id.0), LockMode::RowExclusive)?;
        let mut inserter = Inserter::of_locked(table, stored, host)?;
        if let Some(guard) = &mut inserter.guard {
            guard.begin(weir_plan::TriggerEvent::Insert, &[], &mut inserter.queue, host)?;
        }
        Ok(inserter)
    }

    /// For rows that are known to be sound, as when a table is rewritten. Only its unique indexes look at them.
    pub fn unchecked(table: Arc<Table>, host: &mut dyn Host) -> Result<Inserter> {
        let stored = host.transaction().table(TableId(table.id.0), LockMode::RowExclusive)?;
        Ok(Inserter::guarded(table, stored, None, host.budget()))
    }

    /// `row` has a value for each column that is not hidden, already of the column's type.
    pub fn push(&mut self, row: &[Value], host: &mut dyn Host) -> Result<()> {
        let Some(guard) = self.guard.as_mut().filter(|guard| guard.has_triggers()) else {
            return self.add(|position| &row[position], host).map(drop);
        };
        let written = guard.insert((&self.table, &self.stored), row.into(), &mut self.queue, host)?;
        self.count += u64::from(written.is_some());
        Ok(())
    }

    /// Whether its rows have turned out to be many.
    pub fn is_bulk(&self) -> bool {
        self.many.is_some()
    }

    /// For one that [is bulk](Inserter::is_bulk), of a table that needs no guard but for `NOT NULL`.
    pub fn push_columns(&mut self, columns: Columns, host: &mut dyn Host) -> Result<()> {
        let mut arrays = columns.arrays.iter().zip(&self.table.columns);
        if arrays.any(|((array, _), column)| column.not_null && array.null_count() > 0) {
            let readers = columns.readers()?;
            let row = |row| Vec::from_iter(readers.iter().map(|reader| reader.get(row)));
            return (0..columns.rows).try_for_each(|number| self.push(&row(number), host));
        }
        self.count += columns.rows as u64;
        self.hand_on(host)?;
        self.groups.add(columns, &self.stored, host, &mut loading(&self.table, &self.stored))
    }

    /// Gives the number of rows.
    pub fn finish(mut self, host: &mut dyn Host) -> Result<u64> {
        enforce(self.end(host)?, host).map(|()| self.count)
    }

    pub(crate) fn of_locked(table: Arc<Table>, stored: weir_storage::Table, host: &mut dyn Host) -> Result<Inserter> {
        let guard = Guard::new(&table, Guard::concerns_insert(&table), host)?;
        Ok(Inserter::guarded(table, stored, Some(guard), host.budget()))
    }

    /// False if an expectation has rejected the row.
    pub(crate) fn add<'v>(&mut self, get: impl Fn(usize) -> &'v Value + Copy, host: &mut dyn Host) -> Result<bool> {
        if let Some(guard) = &mut self.guard {
            match guard.admits(&self.table, get, &mut self.queue, host) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                // A fault in an earlier row comes first.
                Err(error) => return self.flush(host).and(Err(error)),
            }
            guard.note_insert(get, &mut self.queue, host.budget())?;
        }
        let row = (0..self.width).map(get);
        self.count += 1;
        // Columns cannot tell how many rows a table with none has.
        if self.few.len() == FEW_ROWS && self.width > 0 {
            let batch = self.many.insert(Batch::new(&self.table, host.budget()));
            self.few_memory.resize(0);
            self.few.drain(..).try_for_each(|earlier| batch.push(earlier.iter()))?;
        }
        let is_full = match &mut self.many {
            Some(batch) => batch.push(row).map(|()| batch.is_full())?,
            None => {
                self.few_memory.grow(row.clone().map(|value| size_of::<Value>() + value.heap_size()).sum())?;
                self.few.push(row.cloned().collect());
                self.few.len() > FEW_ROWS || self.few_memory.bytes() > group_bytes(host.budget())
            }
        };
        if is_full && self.is_bulk() && self.queue.len() == 0 {
            self.hand_on(host)?;
        } else if is_full {
            self.flush(host)?;
            drop_satisfied(&mut self.queue, self.looked_at, host)?;
            self.looked_at = self.queue.len();
        }
        Ok(true)
    }

    /// Writes the rows that it holds, unless they have turned out to be a bulk load.
    pub(crate) fn write_few(&mut self, host: &mut dyn Host) -> Result<()> {
        if self.count <= FEW_ROWS as u64 { self.flush(host) } else { Ok(()) }
    }

    /// Writes the last rows, and gives the events that are left to handle.
    pub(crate) fn end(&mut self, host: &mut dyn Host) -> Result<Queue> {
        self.looked_at = 0;
        self.flush(host).map(|()| std::mem::take(&mut self.queue))
    }

    fn guarded(table: Arc<Table>, stored: weir_storage::Table, guard: Option<Guard>, budget: &Budget) -> Inserter {
        Inserter {
            width: table.width(),
            table,
            stored,
            guard,
            queue: Queue::default(),
            looked_at: 0,
            few: SmallVec::new(),
            few_memory: budget.reservation(),
            many: None,
            groups: Groups::default(),
            count: 0,
        }
    }

    /// Writes the rows that it holds.
    pub(crate) fn flush(&mut self, host: &mut dyn Host) -> Result<()> {
        self.few_memory.resize(0);
        if self.is_bulk() {
            self.hand_on(host)?;
            return self.groups.finish(&self.stored, host, &mut loading(&self.table, &self.stored));
        }
        let written = self.few.drain(..).try_for_each(|row| host.transaction().insert(&self.stored, row).map(drop));
        written.map_err(|error| wording::failed_write(error, &self.table, host.context()))
    }

    fn hand_on(&mut self, host: &mut dyn Host) -> Result<()> {
        let Some(batch) = self.many.as_mut().filter(|batch| batch.rows > 0) else { return Ok(()) };
        let (rows, types) = (std::mem::take(&mut batch.rows), self.table.columns.iter().map(|column| column.ty));
        let arrays = batch.columns.iter_mut().map(ColumnBuilder::finish).zip(types).collect();
        batch.memory.resize(0);
        self.groups.add(Columns { rows, arrays }, &self.stored, host, &mut loading(&self.table, &self.stored))
    }
}

fn loading(table: &Table, stored: &weir_storage::Table) -> impl FnMut(Vec<Loadable>, &mut dyn Host) -> Result<()> {
    |columns, host| {
        let loaded = host.transaction().load(stored, columns);
        loaded.map_err(|error| wording::failed_write(error, table, host.context()))
    }
}

impl Batch {
    pub fn new(table: &Table, budget: &Budget) -> Batch {
        let columns = table.columns[..table.width()].iter().map(|column| ColumnBuilder::new(column.ty, 0)).collect();
        Batch { columns, rows: 0, most_bytes: group_bytes(budget), memory: budget.reservation() }
    }

    /// Counts a row that has been added to each column, and whose text takes `bytes`.
    #[inline]
    pub fn end_row(&mut self, bytes: usize) -> Result<()> {
        self.rows += 1;
        self.memory.grow(self.columns.len() * CELL_BYTES + bytes)
    }

    pub fn is_full(&self) -> bool {
        self.rows == GROUP_ROWS || self.memory.bytes() > self.most_bytes
    }

    /// Leaves the batch empty.
    pub fn write(&mut self, table: &weir_storage::Table, host: &mut dyn Host) -> Result<(), WriteError> {
        let rows = std::mem::take(&mut self.rows);
        self.memory.resize(0);
        if rows == 0 || self.columns.is_empty() {
            return (0..rows).try_for_each(|_| host.transaction().insert(table, Row::default()).map(drop));
        }
        host.context().interrupt().check()?;
        host.transaction().append(table, self.columns.iter_mut().map(ColumnBuilder::finish).collect())
    }

    fn push<'v>(&mut self, row: impl Iterator<Item = &'v Value>) -> Result<()> {
        let mut bytes = 0;
        for (column, value) in self.columns.iter_mut().zip(row) {
            column.push(value);
            bytes += value.heap_size();
        }
        self.end_row(bytes)
    }
}
