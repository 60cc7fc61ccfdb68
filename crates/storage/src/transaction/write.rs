//! Writing rows. Each write adds a version, then its index entries, then its part of the log record.

use weir_types::{Purpose, Result, error};

use super::Transaction;
use crate::format::redo;
use crate::rows::{Changed, Charge, Stamp, Version, Write};
use crate::{Part, Record, Row, RowId, Table, TableKind, WriteError};

impl Transaction {
    /// Adds a row, which has the declared columns. The table must be locked, as for all writes.
    pub fn insert(&mut self, table: &Table, row: Row) -> Result<RowId, WriteError> {
        check_writable(table, row.len())?;
        let (rows, stamp) = (table.stored(), self.stamp());
        let held = rows.shape.unsettled(row.clone(), self.work().changes.touch(table).inserted);
        let id = rows.insert(Version::new(stamp, Some(held)), self.charge(), &self.shared.timeline)?;
        let record = Record::of_row(id, row.clone());
        let indexed = table.indexes().iter().try_for_each(|index| self.index(table, index, &record, None));
        self.conclude(table, Write::version(id), indexed, |out| redo::put_insert(table.id(), id, &row, out))?;
        self.work().changes.touch(table).count_insertions(table, 1, |_, column| row[column].clone());
        Ok(id)
    }

    /// Replaces a row that [`Transaction::lock_row`] has locked. If a unique key changes, it waits for the row's
    /// key-share locks too.
    pub fn update(&mut self, table: &Table, id: RowId, row: Row) -> Result<(), WriteError> {
        self.update_only(table, id, row, None)
    }

    /// Likewise. If the caller knows the only `columns` that may differ, the old row need not be decoded.
    pub fn update_only(
        &mut self,
        table: &Table,
        id: RowId,
        row: Row,
        columns: Option<&[usize]>,
    ) -> Result<(), WriteError> {
        check_writable(table, row.len())?;
        check_not_stream(table)?;
        let changed = match columns {
            Some(columns) => Changed::of(columns.iter().copied()),
            None => table.stored().newest(id).map_or(Changed::ALL, |old| Changed::between(&old, &row)),
        };
        let previous = self.replace(table, id, Some(row.clone()), changed)?;
        let record = Record::of_row(id, row.clone());
        let locked = if table.changes_key(&previous, &record) { self.lock_keys(table, id) } else { Ok(()) };
        let indexed = locked.map_err(WriteError::Failed).and_then(|()| {
            table.indexes().iter().try_for_each(|index| self.index(table, index, &record, Some(&previous)))
        });
        self.conclude(table, Write::version(id), indexed, |out| redo::put_update(table.id(), id, &row, changed, out))?;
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
        self.replace(table, id, None, Changed::ALL)?;
        table.stored().note_deletion(id.0..id.0 + 1, &self.work().changes.writer);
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
        table.stored().note_deletion(part.id_range(), &work.changes.writer);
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

    fn replace(&mut self, table: &Table, id: RowId, row: Option<Row>, changed: Changed) -> Result<Record> {
        let version = Version { stamp: self.stamp(), row, changed };
        table.stored().replace(id, version, self.charge(), &self.shared.timeline)
    }

    /// Logs and keeps a write whose index entries are in, and takes any other back.
    pub(super) fn conclude(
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

pub(super) fn check_writable(table: &Table, width: usize) -> Result<()> {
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
