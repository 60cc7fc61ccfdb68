//! The rows of one window, in one lane.
//!
//! Each row has a **key**: its number among those that have entered, or its time. A window that has slid to `end` holds
//! the keys from `end - size` to just before `end`, and it may slide as far as its **reach**: the count of rows, the
//! lane's clock or a watermark. With a size of 4 and a slide of 3, once eight rows have entered:
//!
//! ```text
//! keys    0 1 2 3 4 5 6 7
//! end 3   . . .
//! end 6       . . . .          6 and 7 wait for the slide to 9
//! ```
//!
//! Until a commit, rows only come, so undoing is forgetting the last few. Those that have left go after the commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_storage::{Row, RowId, Table, Transaction};
use weir_types::stored::{self, get_signed, get_str, get_varint, put_bytes, put_signed, put_varint};
use weir_types::{Budget, Purpose, Reservation, Result, Timestamp, Value};

use super::graph::{Measure, WindowPlan};
use super::progress;
use crate::footprint;

/// A chunk takes no more rows once it is this long.
const CHUNK_BYTES: usize = 32 << 10;
/// What a row costs besides its values.
const ENTRY_BYTES: usize = 64;
/// Before every time, with room to subtract any size.
const DAWN: i64 = i64::MIN / 2;

pub struct Window {
    pub plan: Arc<WindowPlan>,
    pub extent: Extent,
    /// By key, and then in the order of entering.
    rows: BTreeMap<(i64, i64), Row>,
    unsaved: Vec<(i64, i64)>,
    /// Each with its highest key.
    chunks: BTreeSet<(i64, RowId)>,
    memory: Reservation,
}

#[derive(Clone, Copy)]
pub struct Extent {
    pub entered: i64,
    pub reach: i64,
    pub end: i64,
    /// No row below this key counts, though a chunk may still have it.
    pub low: i64,
    /// By time: whether it was empty at its last slide. It then rests until it has rows again. By rows: whether no batch
    /// has been skipped over it since its last slide.
    pub is_quiet: bool,
}

/// What it takes to go back.
#[derive(Clone, Copy)]
pub struct Mark(Extent, usize);

impl Window {
    pub fn new(plan: Arc<WindowPlan>, extent: Option<Extent>, budget: &Budget) -> Window {
        let start = if plan.measure == Measure::Rows { 0 } else { DAWN };
        let extent = extent.unwrap_or(Extent { entered: 0, reach: start, end: start, low: start, is_quiet: true });
        let (rows, unsaved, chunks) = Default::default();
        Window { plan, extent, rows, unsaved, chunks, memory: budget.lasting(Purpose::Write) }
    }

    /// `clock` is the time of the row's batch.
    pub fn add(&mut self, row: &Row, clock: Timestamp) -> Result<()> {
        let (WindowPlan { size, slide, .. }, extent) = (&*self.plan, &mut self.extent);
        let key = match self.plan.measure {
            Measure::Rows => extent.entered,
            Measure::Clock => clock.0.max(extent.end),
            Measure::Event(event_time) => match row[event_time.column].as_timestamp() {
                Some(time) if time.is_finite() && time.0 >= extent.reach => time.0,
                _ => return Ok(()),
            },
        };
        let number = extent.entered;
        extent.entered += 1;
        if self.plan.measure == Measure::Rows {
            extent.reach = extent.entered;
        } else if key.rem_euclid(*slide) < slide - size {
            // It falls between two slides.
            return Ok(());
        }
        self.memory.grow(bytes_of(row))?;
        self.rows.insert((key, number), row.clone());
        self.unsaved.push((key, number));
        Ok(())
    }

    pub fn reach(&mut self, time: Timestamp) {
        self.extent.reach = self.extent.reach.max(time.0);
        if !self.plan.has_steps {
            self.extent.end = self.extent.end.max(self.floor(self.extent.reach.min(i64::MAX / 2)));
        }
    }

    /// The end of the next slide that steps run on, if there is one without more rows.
    pub fn next_end(&self) -> Option<i64> {
        let (WindowPlan { size, slide, .. }, end) = (&*self.plan, self.extent.end);
        if self.plan.measure == Measure::Rows {
            return Some(end + slide);
        }
        let mut end = self.floor(end).saturating_add(*slide);
        while self.extent.is_quiet
            && let ((first, _), _) = self.rows.range((end - size, i64::MIN)..).next()?
            && *first >= end
        {
            end = self.floor(*first).saturating_add(*slide);
        }
        self.plan.has_steps.then_some(end)
    }

    pub fn due(&self) -> Option<i64> {
        self.next_end().filter(|end| *end <= self.extent.reach)
    }

    pub fn slide_to(&mut self, end: i64) {
        self.extent.end = end;
        let is_quiet = self.plan.measure == Measure::Rows || self.within(end).next().is_none();
        self.extent.is_quiet = is_quiet;
    }

    /// A batch has been skipped because a step on this window failed. If that goes on, the fault may be in a row that it
    /// holds, which no batch could ever push out. So it then slides by itself, over a gap.
    pub fn note_skip(&mut self) {
        let (extent, slide) = (&mut self.extent, self.plan.slide);
        if self.plan.measure == Measure::Rows && !std::mem::take(&mut extent.is_quiet) {
            (extent.entered, extent.reach, extent.end) =
                (extent.entered + slide, extent.reach + slide, extent.end + slide);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// As steps read them at the slide to `end`.
    pub fn contents(&self, end: i64) -> Vec<Row> {
        let Some(bound) = self.plan.bound else { return self.within(end).cloned().collect() };
        let bounds = [end - self.plan.size, end].map(|time| bound(Timestamp(time)));
        self.within(end).map(|row| row.iter().chain(&bounds).cloned().collect()).collect()
    }

    pub fn mark(&self) -> Mark {
        Mark(self.extent, self.unsaved.len())
    }

    pub fn rewind(&mut self, Mark(extent, unsaved): Mark) {
        self.extent = extent;
        for key in self.unsaved.drain(unsaved..) {
            self.memory.shrink(self.rows.remove(&key).as_ref().map_or(0, bytes_of));
        }
    }

    /// Writes the rows that have come and still count, and deletes the chunks whose rows have all left. Gives the new
    /// chunks, for [`Window::settle`].
    pub fn save(&mut self, transaction: &mut Transaction, table: &Table, lane: usize) -> Result<Vec<(i64, RowId)>> {
        let low = self.extent.low.max(self.extent.end - self.plan.size);
        self.extent.low = low;
        let mut spent = self.chunks.iter().take_while(|(last, _)| *last < low);
        spent.try_for_each(|(_, row)| progress::erase(transaction, table, *row))?;
        let mut kept = self.unsaved.iter().filter(|(key, _)| *key >= low).peekable();
        let (mut chunks, mut bytes) = (Vec::new(), Vec::new());
        while kept.peek().is_some() {
            let mut last = low;
            bytes.clear();
            self.put_columns(&mut bytes);
            while let Some((key, number)) = kept.next_if(|_| last == low || bytes.len() < CHUNK_BYTES) {
                last = last.max(*key + 1);
                [*key, *number].into_iter().for_each(|part| put_signed(part, &mut bytes));
                self.rows[&(*key, *number)].iter().for_each(|value| stored::encode(value, &mut bytes));
            }
            chunks.push((
                last - 1,
                progress::write(transaction, table, None, progress::part(lane, self.plan.id, &bytes))?,
            ));
        }
        Ok(chunks)
    }

    /// Follows the commit of a [`Window::save`].
    pub fn settle(&mut self, chunks: Vec<(i64, RowId)>) {
        self.unsaved.clear();
        self.unsaved.shrink_to(1024);
        self.chunks.extend(chunks);
        while self.chunks.first().is_some_and(|(last, _)| *last < self.extent.low) {
            self.chunks.pop_first();
        }
        while let Some(first) = self.rows.first_entry().filter(|first| first.key().0 < self.extent.low) {
            self.memory.shrink(bytes_of(&first.remove()));
        }
    }

    /// Takes a stored chunk. A column that its stream has been given since then is null.
    pub fn restore(&mut self, id: RowId, chunk: &Value) -> Result<()> {
        let (input, columns) = (&mut chunk.as_bytes().ok_or_else(progress::damaged)?, self.plan.stored_columns());
        let (mut places, mut last) = (Vec::new(), DAWN);
        for _ in 0..get_varint(input)? {
            let (name, oid) = (get_str(input)?, get_varint(input)?);
            places.push(columns.iter().position(|it| it.name == name && u64::from(it.ty.oid()) == oid));
        }
        while !input.is_empty() {
            let (key, mut row) = ((get_signed(input)?, get_signed(input)?), vec![Value::Null; columns.len()]);
            for place in &places {
                let value = stored::decode(input)?;
                place.iter().for_each(|place| row[*place] = value.clone());
            }
            last = last.max(key.0);
            if key.0 >= self.extent.low {
                let row = Row::from(row);
                self.memory.overdraw(bytes_of(&row));
                self.rows.insert(key, row);
            }
        }
        self.chunks.insert((last, id));
        Ok(())
    }

    fn put_columns(&self, out: &mut Vec<u8>) {
        put_varint(self.plan.stored_columns().len() as u64, out);
        for column in self.plan.stored_columns() {
            put_bytes(column.name.as_bytes(), out);
            put_varint(column.ty.oid().into(), out);
        }
    }

    fn within(&self, end: i64) -> impl Iterator<Item = &Row> {
        self.rows.range((end - self.plan.size, i64::MIN)..(end, i64::MIN)).map(|(_, row)| row)
    }

    /// Slides by time are aligned to the Unix epoch.
    fn floor(&self, time: i64) -> i64 {
        time - time.rem_euclid(self.plan.slide)
    }
}

fn bytes_of(row: &Row) -> usize {
    ENTRY_BYTES + footprint::of_values(row)
}
