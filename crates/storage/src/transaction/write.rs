//! Writing rows. Each write adds a version, then its index entries, then its part of the log record.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use weir_encoding::Effort;
use weir_types::arrow::{ColumnReader, data_type};
use weir_types::{Error, Purpose, Result, error};

use super::Transaction;
use crate::format::redo;
use crate::rows::{Base, Charge, Stamp, Version, Write};
use crate::{GROUP_ROWS, Part, Record, Row, RowId, Table, TableKind, WriteError};

/// Fewer rows than this are not worth a group of their own, which scans pay for as long as it lasts.
pub const FEWEST_LOADED: usize = 4096;
/// Likewise for a group that will soon expire.
const FEWEST_FLEETING: usize = 1024;

impl Transaction {
    /// Adds a row, which has the declared columns. The table must be locked, as for all writes.
    pub fn insert(&mut self, table: &Table, row: Row) -> Result<RowId, WriteError> {
        check_writable(table, row.len())?;
        let (rows, stamp) = (table.stored(), self.stamp());
        let held = rows.shape.unsettled(row.clone(), self.work().changes.touch(table).inserted);
        let id = rows.insert(Version { stamp, row: Some(held) }, self.charge(), &self.shared.timeline)?;
        let record = Record::of_row(id, row.clone());
        let indexed = table.indexes().iter().try_for_each(|index| self.index(table, index, &record, None));
        self.conclude(table, Write::version(id), indexed, |out| redo::put_insert(table.id(), id, &row, out))?;
        self.work().changes.touch(table).count_insertions(table, 1, |_, column| row[column].clone());
        Ok(id)
    }

    /// Adds rows given as one array for each declared column, in the forms of [`weir_types::arrow`]. Large arrays
    /// become bases as they are, so give [`GROUP_ROWS`] rows at a time. If a row fails, some before it may stay.
    pub fn append(&mut self, table: &Table, arrays: Vec<ArrayRef>) -> Result<(), WriteError> {
        check_writable(table, arrays.len())?;
        let len = arrays.first().map_or(0, |array| array.len());
        let fits = |(array, ty): (&ArrayRef, &_)| array.len() == len && *array.data_type() == data_type(*ty);
        if !arrays.iter().zip(table.types()).all(fits) {
            return Err(Error::internal("the arrays of a bulk load do not match their table").into());
        }
        let fewest = if table.stored().shape.effort == Effort::None { FEWEST_FLEETING } else { FEWEST_LOADED };
        for start in (0..len).step_by(GROUP_ROWS) {
            let count = GROUP_ROWS.min(len - start);
            let slices = arrays.iter().map(|array| array.slice(start, count)).collect();
            let appended =
                if count < fewest { self.insert_each(table, count, slices) } else { self.load(table, count, slices) };
            appended.map_err(|error| error.shifted(start))?;
        }
        Ok(())
    }

    /// Replaces a row that [`Transaction::lock_row`] has locked. If a unique key changes, it waits for the row's
    /// key-share locks too.
    pub fn update(&mut self, table: &Table, id: RowId, row: Row) -> Result<(), WriteError> {
        check_writable(table, row.len())?;
        check_not_stream(table)?;
        let previous = self.replace(table, id, Some(row.clone()))?;
        let record = Record::of_row(id, row.clone());
        let locked = if table.changes_key(&previous, &record) { self.lock_keys(table, id) } else { Ok(()) };
        let indexed = locked.map_err(WriteError::Failed).and_then(|()| {
            table.indexes().iter().try_for_each(|index| self.index(table, index, &record, Some(&previous)))
        });
        self.conclude(table, Write::version(id), indexed, |out| redo::put_update(table.id(), &previous, &row, out))?;
        self.work().changes.touch(table).updated += 1;
        Ok(())
    }

    /// Deletes a row that [`Transaction::lock_row`] has locked in the strongest way. It works at the memory limit too.
    pub fn delete(&mut self, table: &Table, id: RowId) -> Result<()> {
        check_writable(table, table.definition().columns.len())?;
        check_not_stream(table)?;
        self.remove(table, id)
    }

    /// Deletes from any kind of table.
    pub(crate) fn remove(&mut self, table: &Table, id: RowId) -> Result<()> {
        self.replace(table, id, None)?;
        self.conclude(table, Write::version(id), Ok(()), |out| redo::put_delete(table.id(), id, out))?;
        let (command, work) = (self.command, self.work());
        let is_packed = work.changes.touch(table).count_deletion(id, command);
        work.row_locks = work.row_locks.saturating_sub(usize::from(is_packed));
        work.is_deleting = true;
        Ok(())
    }

    /// Deletes all the rows of a part at once, if its group has had no write since it was loaded or merged. Says
    /// whether it has.
    pub(crate) fn remove_part(&mut self, table: &Table, part: &Part) -> Result<bool> {
        let Some(writes) = table.stored().delete_part(part, &self.stamp()) else { return Ok(false) };
        let work = self.work();
        let touched = work.changes.touch(table);
        touched.writes.extend_from_slice(&writes);
        touched.deleted += part.rows() as u64;
        work.is_deleting = true;
        for write in writes.iter().filter(|_| table.logs_writes()) {
            self.log(|out| write.rows().for_each(|id| redo::put_delete(table.id(), id, out)))?;
        }
        Ok(true)
    }

    /// While set, no write is refused for want of memory: for the updates that a deletion brings with it.
    pub fn set_making_room(&mut self, is_making_room: bool) {
        self.is_making_room = is_making_room;
    }

    pub(super) fn charge(&self) -> Charge {
        if self.is_making_room { Charge::Forced } else { Charge::Refusable(Purpose::Write) }
    }

    pub(super) fn stamp(&mut self) -> Stamp {
        Stamp { command: self.command, writer: self.work().changes.writer.clone() }
    }

    fn replace(&mut self, table: &Table, id: RowId, row: Option<Row>) -> Result<Record> {
        let version = Version { stamp: self.stamp(), row };
        table.stored().replace(id, version, self.charge(), &self.shared.timeline)
    }

    fn insert_each(&mut self, table: &Table, count: usize, arrays: Vec<ArrayRef>) -> Result<(), WriteError> {
        let readers = arrays.iter().zip(table.types()).map(|(array, ty)| ColumnReader::new(array, *ty));
        let readers = readers.collect::<Result<Vec<_>>>()?;
        (0..count).try_for_each(|row| {
            let inserted = self.insert(table, readers.iter().map(|reader| reader.get(row)).collect());
            inserted.map(drop).map_err(|error| error.shifted(row))
        })
    }

    fn load(&mut self, table: &Table, count: usize, arrays: Vec<ArrayRef>) -> Result<(), WriteError> {
        let rows = table.stored();
        let base = Base::of_arrays(&rows.shape, count, arrays)?;
        // The columns have been charged by force, so asking for nothing more tells whether they fit.
        if !self.is_making_room {
            rows.shape.budget.check(0, Purpose::Write)?;
        }
        let ordinal = self.work().changes.touch(table).inserted;
        let base = Arc::new(base.loaded_by(self.stamp(), ordinal));
        let group = rows.load(None, base.clone()).number;
        let indexed = table.indexes().iter().try_for_each(|index| {
            self.interrupt.check()?;
            let mut record = None;
            (0..count).try_for_each(|row| {
                let record = Record::move_within(&mut record, group, &base, row);
                self.index(table, index, record, None).map_err(|error| error.shifted(row))
            })
        });
        self.conclude(table, Write::Load(group), indexed, |out| redo::put_load(table, group, &base, out))?;
        self.work().changes.touch(table).count_insertions(table, count, |row, column| base.get(column, row));
        Ok(())
    }

    /// Logs and keeps a write whose index entries are in, and takes any other back.
    fn conclude(
        &mut self,
        table: &Table,
        write: Write,
        indexed: Result<(), WriteError>,
        encode: impl FnOnce(&mut Vec<u8>),
    ) -> Result<(), WriteError> {
        let logged = indexed.and_then(|()| if table.logs_writes() { Ok(self.log(encode)?) } else { Ok(()) });
        match logged {
            Ok(()) => self.work().changes.touch(table).writes.push(write),
            Err(_) => {
                table.stored().undo(&mut [write]);
                self.work().changes.writer.took_back();
            }
        }
        logged
    }
}

fn check_writable(table: &Table, width: usize) -> Result<()> {
    if table.kind() == TableKind::View {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot change a live view"));
    }
    table.stored().shape.check_width(width)
}

fn check_not_stream(table: &Table) -> Result<()> {
    match table.kind() {
        TableKind::Stream { .. } => Err(error!(WRONG_OBJECT_TYPE, "cannot change the rows of a stream")),
        _ => Ok(()),
    }
}
