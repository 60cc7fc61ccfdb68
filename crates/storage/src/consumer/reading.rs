//! Finding a stream's next batches: through the tail if they are recent, and else by the bounds of `_batch`.
//!
//! It takes no lock, so it may meet rows that an open transaction has given another column.

use weir_types::{Result, Value};

use super::Consumer;
use crate::rows::Write;
use crate::{HIDDEN_COLUMNS, Part, Position, Record, Snapshot, Table};

/// A read through the tail ends with the batch that brings it to so many writes.
const ENOUGH_WRITES: usize = 4096;

/// Whole batches.
pub struct Batches {
    /// In the order of their offsets, with the columns of the handle that they were read through.
    pub rows: Vec<Record>,
    /// No batch up to here is left out.
    pub through: Position,
}

impl Consumer {
    /// Some of the batches that `snapshot` sees after `after`, the earliest first. There may be none before
    /// [`Batches::through`].
    pub fn read(&self, stream: &Table, snapshot: &Snapshot, after: Position) -> Result<Batches> {
        self.claim.marks.lock().read = after;
        let mut batches = match self.recent(after, snapshot.position()) {
            Some((writes, through)) => Batches { rows: stream.fetch_batches(snapshot, writes)?, through },
            None => stream.scan_batches(snapshot, after)?,
        };
        let declared = stream.batch_column();
        for record in batches.rows.iter_mut().filter(|record| record.declared() > declared) {
            let mut values = record.values();
            values.drain(declared..record.declared());
            *record = Record::of_row(record.id(), values.into());
        }
        Ok(batches)
    }

    /// `None` if the tail does not reach back so far.
    fn recent(&self, after: Position, last: Position) -> Option<(Vec<(Position, Write)>, Position)> {
        let mut state = self.all.state.lock();
        state.forget_what_is_read();
        if after < state.tail_start {
            return None;
        }
        let (mut found, mut weight) = (Vec::new(), 0);
        let later = state.tail.range(state.tail.partition_point(|(position, _)| *position <= after)..);
        for (position, writes) in later.take_while(|(position, _)| *position <= last) {
            found.extend(writes.iter().map(|write| (*position, *write)));
            weight += writes.iter().map(|it| if let Write::Load(_) = it { ENOUGH_WRITES } else { 1 }).sum::<usize>();
            if weight >= ENOUGH_WRITES {
                return Some((found, *position));
            }
        }
        Some((found, last))
    }
}

impl Table {
    /// How many of a stream's rows have been committed after `after`.
    pub fn rows_after(&self, snapshot: &Snapshot, after: Position) -> Result<u64> {
        let mut count = 0;
        for (first, part) in self.parts_after(snapshot, after) {
            if first > after {
                count += part.rows() as u64;
                continue;
            }
            let mut scan = part.scan();
            while let Some(record) = scan.advance()? {
                count += u64::from(self.batch_of(record) > after);
            }
        }
        Ok(count)
    }

    /// A position after which a stream's batches have every row that follows `offset`, and few others.
    pub fn position_before(&self, snapshot: &Snapshot, offset: i64) -> Position {
        let earlier = |(first, part): (Position, Part)| {
            let last = part.bounds(part.place_of(&self.stored().shape, self.batch_column() + 1)).max?.as_int()?;
            (last <= offset).then(|| first.previous())
        };
        self.parts_after(snapshot, Position::default()).into_iter().filter_map(earlier).max().unwrap_or_default()
    }

    pub(crate) fn batch_of(&self, record: &Record) -> Position {
        position(Some(record.hidden(0)))
    }

    fn fetch_batches(&self, snapshot: &Snapshot, writes: Vec<(Position, Write)>) -> Result<Vec<Record>> {
        let (stored, mut rows) = (self.stored(), Vec::with_capacity(writes.len()));
        // After `TRUNCATE` a place may hold another row.
        let is_of = |record: &Record, position| self.batch_of(record) == position;
        for (position, write) in writes {
            rows.extend(write.rows().filter_map(|id| self.fetch(snapshot, id)).filter(|it| is_of(it, position)));
            if let Write::Load(group) = write
                && let Some(mut scan) = stored.with_group(group, |group| group.part(snapshot.sight).scan())
            {
                while let Some(record) = scan.advance()? {
                    rows.extend(is_of(record, position).then(|| record.clone()));
                }
            }
        }
        Ok(rows)
    }

    /// A stream's batches after `after`, up to where the next group starts, so about one group at a time.
    pub fn scan_batches(&self, snapshot: &Snapshot, after: Position) -> Result<Batches> {
        let parts = self.parts_after(snapshot, after);
        let starts = || parts.iter().map(|(first, _)| *first);
        let first = starts().min().unwrap_or_default().max(after.next());
        let through = starts().filter(|start| *start > first).min().map_or(snapshot.position(), Position::previous);
        let mut rows = Vec::new();
        for (_, part) in parts.iter().filter(|(start, _)| *start <= through) {
            let mut scan = part.scan();
            while let Some(record) = scan.advance()? {
                rows.extend((first..=through).contains(&self.batch_of(record)).then(|| record.clone()));
            }
        }
        rows.sort_by_cached_key(|record| record.hidden(1).as_int());
        Ok(Batches { rows, through })
    }

    /// The parts that may have a later batch, each with a batch that none of its rows is before.
    fn parts_after(&self, snapshot: &Snapshot, after: Position) -> Vec<(Position, Part)> {
        let later = |part: Part| {
            let bounds = part.bounds(part.place_of(&self.stored().shape, self.batch_column()));
            (position(bounds.max) > after).then(|| (position(bounds.min), part))
        };
        self.parts(snapshot).into_iter().filter_map(later).collect()
    }

    pub(crate) fn batch_column(&self) -> usize {
        self.types().len() - HIDDEN_COLUMNS.len()
    }
}

fn position(batch: Option<Value>) -> Position {
    Position(batch.and_then(|batch| batch.as_int()).unwrap_or_default() as u64)
}
