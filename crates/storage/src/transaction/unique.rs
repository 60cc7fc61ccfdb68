//! A transaction's side of unique keys: waiting for a key's fate, finding its holder, and putting the check off.

use weir_types::Result;

use super::Transaction;
use crate::index::{Index, Obstacle};
use crate::{Duplicate, IndexId, Record, Row, RowId, Table, TableId, WriteError};

/// A row that met a rival for its key in a deferrable index. Of two rivals, only the later is a suspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspect {
    pub table: TableId,
    pub index: IndexId,
    pub row: RowId,
}

/// For a row that is not in its table.
const NO_ROW: RowId = RowId(u64::MAX);

impl Transaction {
    /// The row that holds one of `row`'s keys in `arbiters`, once that is decided. Above `READ COMMITTED` it fails with
    /// 40001 if that row is newer than the snapshot.
    pub fn find_conflict(&mut self, table: &Table, row: &Row, arbiters: &[IndexId]) -> Result<Option<RowId>> {
        let record = Record::of_row(NO_ROW, row.clone());
        for id in arbiters {
            if let Some(duplicate) = self.rival(table, table.index(*id)?, &record)? {
                self.check_visible(table, duplicate.row)?;
                self.note_holder(table, &duplicate);
                return Ok(Some(duplicate.row));
            }
        }
        Ok(None)
    }

    /// The suspects since the last call. Each must pass [`Transaction::recheck`] before the commit.
    pub fn take_suspects(&mut self) -> Vec<Suspect> {
        self.work.as_mut().map(|work| std::mem::take(&mut work.suspects)).unwrap_or_default()
    }

    /// Fails if the row still shares its key with another, waiting for whoever has yet to decide that.
    pub fn recheck(&mut self, suspect: Suspect) -> Result<(), WriteError> {
        let Ok(table) = self.find(suspect.table) else { return Ok(()) };
        let (Ok(index), Some(record)) = (table.index(suspect.index), table.stored().newest(suspect.row)) else {
            return Ok(());
        };
        self.rival(&table, index, &record)?.map_or(Ok(()), |duplicate| Err(self.refuse(&table, duplicate)))
    }

    /// Adds the entry for a version that has just been put after `old`.
    pub(super) fn index(
        &mut self,
        table: &Table,
        index: &Index,
        record: &Record,
        old: Option<&Record>,
    ) -> Result<(), WriteError> {
        if let Some(inverted) = index.inverted() {
            return Ok(inverted.add(record, old, &self.work().changes.writer)?);
        }
        loop {
            match index.add(table.stored(), record, old, self.id)? {
                None => return Ok(()),
                Some(_) if index.is_deferrable() => {
                    self.work().suspects.push(Suspect { table: table.id(), index: index.id(), row: record.id() });
                    return Ok(());
                }
                Some(Obstacle::Undecided(blocker)) => self.wait_for([blocker].into())?,
                Some(Obstacle::Taken(duplicate)) => return Err(self.refuse(table, duplicate)),
            }
        }
    }

    fn rival(&mut self, table: &Table, index: &Index, record: &Record) -> Result<Option<Box<Duplicate>>> {
        loop {
            match index.conflict(table.stored(), record, self.id)? {
                None => return Ok(None),
                Some(Obstacle::Undecided(blocker)) => self.wait_for([blocker].into())?,
                Some(Obstacle::Taken(duplicate)) => return Ok(Some(duplicate)),
            }
        }
    }

    /// A serializable transaction that has found the key free gets 40001, since alone it would not have failed.
    fn refuse(&mut self, table: &Table, duplicate: Box<Duplicate>) -> WriteError {
        let is_new = self.check_visible(table, duplicate.row).is_err();
        let validated = match &self.validator {
            Some(validator) if is_new => validator.catch_up(&self.shared, &self.interrupt).map(drop),
            _ => Ok(()),
        };
        self.note_holder(table, &duplicate);
        validated.map_or_else(WriteError::Failed, |()| WriteError::Duplicate(duplicate))
    }

    /// Learning that a key is taken is a read of the row that has it.
    fn note_holder(&mut self, table: &Table, duplicate: &Duplicate) {
        self.observe(self.shared.timeline.committed());
        if let Some(validator) = &self.validator {
            validator.reads.note_row(table, duplicate.row);
        }
    }
}
