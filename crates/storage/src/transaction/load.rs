//! Adding rows as columns, which become the bases of new groups.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use weir_encoding::Effort;
use weir_types::arrow::{ColumnReader, data_type};
use weir_types::{Error, Purpose, Result};

use super::Transaction;
use super::write::check_writable;
use crate::format::redo;
use crate::rows::{Base, Column, Write};
use crate::{GROUP_ROWS, Record, Table, WriteError};

/// Fewer rows than this are not worth a group of their own, which scans pay for as long as it lasts.
pub const FEWEST_LOADED: usize = 4096;
/// Likewise for a group that will soon expire.
const FEWEST_FLEETING: usize = 1024;

/// One column of at most [`GROUP_ROWS`] rows, ready for its table.
pub struct Loadable {
    array: ArrayRef,
    /// `None` if the rows are too few for a group.
    column: Option<Arc<Column>>,
}

impl Loadable {
    pub fn array(&self) -> &ArrayRef {
        &self.array
    }
}

impl Table {
    /// Compresses an array, in the form of [`weir_types::arrow`], for a declared column. Any thread may do it.
    pub fn loadable(&self, column: usize, array: ArrayRef) -> Result<Loadable> {
        let shape = &self.stored().shape;
        let ty = shape.types.get(column).filter(|ty| data_type(**ty) == *array.data_type());
        let ty = ty.filter(|_| array.len() <= GROUP_ROWS).ok_or_else(mismatch)?;
        let fewest = if shape.effort == Effort::None { FEWEST_FLEETING } else { FEWEST_LOADED };
        let column = (array.len() >= fewest).then(|| Column::new(*ty, &array, shape.effort, &shape.budget));
        Ok(Loadable { column: column.transpose()?, array })
    }
}

impl Transaction {
    /// Adds rows given as one array for each declared column. Large arrays become bases as they are, so give
    /// [`GROUP_ROWS`] rows at a time. If a row fails, some before it may stay.
    pub fn append(&mut self, table: &Table, arrays: Vec<ArrayRef>) -> Result<(), WriteError> {
        check_writable(table, arrays.len())?;
        let len = common_len(arrays.iter())?;
        for start in (0..len).step_by(GROUP_ROWS) {
            let slice =
                |(at, array): (usize, &ArrayRef)| table.loadable(at, array.slice(start, GROUP_ROWS.min(len - start)));
            let columns = arrays.iter().enumerate().map(slice).collect::<Result<_>>()?;
            self.load(table, columns).map_err(|error| error.shifted(start))?;
        }
        Ok(())
    }

    /// Likewise, for one group's worth.
    pub fn load(&mut self, table: &Table, columns: Vec<Loadable>) -> Result<(), WriteError> {
        check_writable(table, columns.len())?;
        let count = common_len(columns.iter().map(Loadable::array))?;
        let readers = columns.iter().zip(table.types()).map(|(column, ty)| ColumnReader::new(&column.array, *ty));
        let readers = readers.collect::<Result<Vec<_>>>()?;
        match columns.into_iter().map(|loadable| loadable.column).collect() {
            Some(columns) if count > 0 => {
                self.load_base(table, Base::new(&table.stored().shape, count, None, columns), &readers)
            }
            _ => (0..count).try_for_each(|row| {
                let inserted = self.insert(table, readers.iter().map(|reader| reader.get(row)).collect());
                inserted.map(drop).map_err(|error| error.shifted(row))
            }),
        }
    }

    fn load_base(&mut self, table: &Table, base: Base, readers: &[ColumnReader]) -> Result<(), WriteError> {
        let (rows, count) = (table.stored(), base.len());
        // The columns have been charged by force, so asking for nothing more tells whether they fit.
        if !self.is_making_room {
            rows.shape.budget.check(0, Purpose::Write)?;
        }
        let ordinal = self.work().changes.touch(table).inserted;
        let base = Arc::new(base.loaded_by(self.stamp(), ordinal));
        let group = rows.load(None, base.clone()).number;
        let indexed = table.indexes().iter().try_for_each(|index| {
            self.interrupt.check()?;
            if let Some(inverted) = index.inverted() {
                let writer = self.stamp().writer;
                return Ok(inverted.add_base(rows, (group, &base), Some(&writer), &self.interrupt)?);
            }
            let mut record = None;
            (0..count).try_for_each(|row| {
                let record = Record::move_within(&mut record, group, &base, row);
                self.index(table, index, record, None).map_err(|error| error.shifted(row))
            })
        });
        self.conclude(table, Write::Load(group), indexed, |out| redo::put_load(table, group, &base, out))?;
        self.work().changes.touch(table).count_insertions(table, count, |row, column| readers[column].get(row));
        Ok(())
    }
}

fn common_len<'a>(mut arrays: impl Iterator<Item = &'a ArrayRef>) -> Result<usize> {
    let len = arrays.next().map_or(0, |array| array.len());
    if arrays.all(|array| array.len() == len) { Ok(len) } else { Err(mismatch()) }
}

fn mismatch() -> Error {
    Error::internal("the arrays of a bulk load do not match their table")
}
