//! Turning changes into the rows of a change stream. Many of them are loaded as columns, as `COPY` would load them.

use weir_types::arrow::ColumnBuilder;
use weir_types::{Result, Value};

use super::{Origin, RowChange};
use crate::transaction::FEWEST_LOADED;
use crate::{GROUP_ROWS, Row, Table, Transaction, group_bytes};

pub(crate) struct Appender<'a> {
    transaction: &'a mut Transaction,
    stream: Table,
    has_removals: bool,
    /// How many of the source's columns the stream has.
    width: usize,
    rows: Vec<Row>,
    bytes: usize,
    /// Whether the budget may refuse `rows`. It may not refuse what deletions alone bring, nor a view's changes.
    is_refusable: bool,
    is_of_view: bool,
}

impl<'a> Appender<'a> {
    pub fn new(transaction: &'a mut Transaction, stream: Table, origin: Origin, is_of_view: bool) -> Appender<'a> {
        let (has_removals, rows) = (origin.has_removals, Vec::new());
        let width = stream.definition().columns.len() - 1 - usize::from(has_removals);
        Appender { transaction, stream, has_removals, width, rows, bytes: 0, is_refusable: false, is_of_view }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// An update that leaves the stream's columns as they were is no change.
    pub fn add(&mut self, (old, new): &RowChange) -> Result<()> {
        let op = match (old, new) {
            (Some(old), Some(new)) if (0..self.width).all(|at| old[at].identical(&new[at])) => return Ok(()),
            (Some(_), Some(_)) => "update",
            (Some(_), None) => "delete",
            (None, _) => "insert",
        };
        if let Some(old) = old.as_ref().filter(|_| self.has_removals) {
            self.push(old, -1, op)?;
        }
        self.is_refusable |= new.is_some() && !self.is_of_view;
        new.iter().try_for_each(|new| self.push(new, 1, op))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.transaction.set_making_room(!std::mem::take(&mut self.is_refusable));
        let (rows, stream) = (std::mem::take(&mut self.rows), &self.stream);
        self.bytes = 0;
        if rows.len() < FEWEST_LOADED {
            return Ok(rows.into_iter().try_for_each(|row| self.transaction.insert(stream, row).map(drop))?);
        }
        let column = |(at, ty): (usize, &_)| {
            let mut builder = ColumnBuilder::new(*ty, rows.len());
            rows.iter().for_each(|row| builder.push(&row[at]));
            builder.finish()
        };
        Ok(self.transaction.append(stream, stream.definition().columns.iter().enumerate().map(column).collect())?)
    }

    fn push(&mut self, row: &[Value], diff: i64, op: &str) -> Result<()> {
        let diff = self.has_removals.then_some(Value::Int(diff));
        let row: Row = row[..self.width].iter().cloned().chain(diff).chain([op.into()]).collect();
        self.bytes += super::net::row_bytes(&row);
        self.rows.push(row);
        let is_full = self.rows.len() == GROUP_ROWS || self.bytes >= group_bytes(&self.stream.stored().shape.budget);
        if is_full { self.flush() } else { Ok(()) }
    }
}
