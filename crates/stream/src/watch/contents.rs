//! A relation as it stood when a subscription began, read as the rows are asked for.

use weir_storage::{Position, Record, Scan, Snapshot, Table};
use weir_types::{Budget, Reservation, Result};

use super::subscription::{Portion, RowChange};

pub enum Contents {
    Rows(Box<Scan>, Position),
    Stream(Box<Retained>),
}

/// A stream's rows in the order of their offsets, which is not the order in which they lie.
pub struct Retained {
    stream: Table,
    snapshot: Snapshot,
    /// The offset up to which rows are left out.
    after: i64,
    /// The last batch that has been read into `records`.
    through: Position,
    records: std::vec::IntoIter<Record>,
    memory: Reservation,
}

impl Contents {
    pub fn of_table(table: &Table, snapshot: &Snapshot) -> Contents {
        Contents::Rows(Box::new(table.scan(snapshot)), snapshot.position())
    }

    pub fn of_stream(stream: Table, snapshot: Snapshot, after: i64, budget: &Budget) -> Contents {
        let (through, records) = (stream.position_before(&snapshot, after), Vec::new().into_iter());
        Contents::Stream(Box::new(Retained { stream, snapshot, after, through, records, memory: budget.reservation() }))
    }

    /// Says whether there may be more.
    pub fn fill(&mut self, portion: &mut Portion) -> Result<bool> {
        while !portion.is_full() {
            let (row, position) = match self {
                Contents::Rows(scan, position) => (scan.advance()?.map(Record::row), *position),
                Contents::Stream(retained) => {
                    (retained.next()?.as_ref().map(Record::row), retained.snapshot.position())
                }
            };
            let Some(row) = row else { return Ok(false) };
            portion.push(RowChange { position, diff: 1, row });
        }
        Ok(true)
    }
}

impl Retained {
    fn next(&mut self) -> Result<Option<Record>> {
        loop {
            let record = self.records.find(|record| record.hidden(1).as_int() > Some(self.after));
            if record.is_some() || self.through >= self.snapshot.position() {
                return Ok(record);
            }
            let batches = self.stream.scan_batches(&self.snapshot, self.through)?;
            self.memory.shrink(self.memory.bytes());
            self.memory.grow(size_of_val(&batches.rows[..]))?;
            (self.through, self.records) = (batches.through, batches.rows.into_iter());
        }
    }
}
