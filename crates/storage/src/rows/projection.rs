//! Reads some columns of one record after another. Where those follow one another in a base, it unpacks a strip of each
//! column at once, which is several times quicker than finding each value.

use std::ops::Range;
use std::sync::Arc;

use weir_encoding::Unpacked;
use weir_types::Value;

use super::{Base, Record};

const STRIP_ROWS: usize = 512;
/// A strip is unpacked once so many rows have come in turn.
const PATIENCE: usize = 8;

/// Where a record has a column.
#[derive(Clone, Copy)]
pub enum Source {
    Declared(usize),
    /// One of [`HIDDEN_COLUMNS`](crate::HIDDEN_COLUMNS).
    Hidden(usize),
}

/// It holds on to the last base that it has read.
pub struct Projection<'a> {
    /// Each with the slot that it goes to.
    columns: &'a [(Source, usize)],
    base: Option<Arc<Base>>,
    /// The rows that have come in turn.
    run: Range<usize>,
    unpacked: Range<usize>,
    strips: Vec<Option<Unpacked>>,
}

impl Source {
    #[inline]
    pub fn get(self, record: &Record) -> Value {
        record.get(self.place(record))
    }

    #[inline]
    fn place(self, record: &Record) -> usize {
        match self {
            Source::Declared(column) => column,
            Source::Hidden(which) => record.declared() + which,
        }
    }
}

impl<'a> Projection<'a> {
    pub fn new(columns: &'a [(Source, usize)]) -> Projection<'a> {
        Projection { columns, base: None, run: 0..0, unpacked: 0..0, strips: Vec::new() }
    }

    #[inline]
    pub fn read(&mut self, record: &Record, slots: &mut [Value]) {
        let Some(at) = self.place_in_strips(record) else {
            return self.columns.iter().for_each(|(source, slot)| slots[*slot] = source.get(record));
        };
        for ((source, slot), strip) in self.columns.iter().zip(&self.strips) {
            match strip {
                Some(strip) => strip.assign(at, &mut slots[*slot]),
                None => slots[*slot] = source.get(record),
            }
        }
    }

    #[inline]
    fn place_in_strips(&mut self, record: &Record) -> Option<usize> {
        let (base, row) = record.in_base()?;
        if !self.base.as_ref().is_some_and(|held| Arc::ptr_eq(held, base)) {
            (self.base, self.run, self.unpacked) = (Some(base.clone()), row..row, 0..0);
        }
        self.run = if row == self.run.end { self.run.start } else { row }..row + 1;
        if !self.unpacked.contains(&row) && self.run.len() >= PATIENCE {
            self.unpack(record, base, row);
        }
        self.unpacked.contains(&row).then(|| row - self.unpacked.start)
    }

    #[cold]
    fn unpack(&mut self, record: &Record, base: &Base, row: usize) {
        self.unpacked = row..base.len().min((row + 1).next_multiple_of(STRIP_ROWS));
        let strip = |(source, _): &(Source, usize)| {
            let column = Some(source.place(record)).filter(|column| *column < base.width())?;
            base.column(column).encoded().unpack(self.unpacked.clone())
        };
        self.strips = self.columns.iter().map(strip).collect();
    }
}
