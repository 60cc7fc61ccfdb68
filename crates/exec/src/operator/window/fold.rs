//! An aggregate over one frame after another, in no more than logarithmic time for each.
//!
//! - While a frame only grows, one accumulator takes in the new rows.
//! - If it slides, and the aggregate can take rows out again exactly, the accumulator does that too.
//! - Otherwise each frame starts afresh. A long one merges the saved states of blocks of rows, and of blocks of blocks,
//!   in their order. A short one reads its rows, and so rounds floats as PostgreSQL does.

use std::ops::Range;

use weir_functions::Accumulator;
use weir_plan::{FrameBound, FrameExclusion, WindowFrame};
use weir_types::{Budget, Reservation, Result, Type, Value};

use super::Call;
use super::extent::Extent;
use super::user::UserFold;
use crate::frame::Frame;
use crate::held::may_be_long;
use crate::rows::Rows;

/// The rows or blocks in a block.
const FANOUT: usize = 8;
/// A frame of no more rows than this is read row by row.
const SHORT_FRAME: usize = 128;

pub(super) struct Fold {
    /// The last frame and its result, which peers share.
    last: Option<(Extent, Value)>,
    /// An accumulator, and the rows that it holds.
    running: Option<(Box<dyn Accumulator>, Range<usize>)>,
    /// For each level of blocks, from the smallest, their saved states.
    levels: Vec<Vec<Vec<Value>>>,
    level_bytes: usize,
    /// For a user's aggregate, in place of all but `last`.
    user: Option<UserFold>,
    memory: Reservation,
}

impl Fold {
    pub fn new(budget: &Budget) -> Fold {
        Fold { last: None, running: None, levels: Vec::new(), level_bytes: 0, user: None, memory: budget.reservation() }
    }

    /// Forgets the partition.
    pub fn clear(&mut self) {
        (self.last, self.running, self.level_bytes) = (None, None, 0);
        self.levels.clear();
        self.user.iter_mut().for_each(UserFold::clear);
        self.memory.resize(0);
    }

    pub fn value(
        &mut self,
        call: &Call,
        bounds: &WindowFrame<Value>,
        rows: &Rows,
        extent: Extent,
        frame: &mut Frame<'_>,
    ) -> Result<Value> {
        if let Some((_, value)) = self.last.as_ref().filter(|(last, _)| *last == extent) {
            return Ok(value.clone());
        }
        if let Some(routine) = call.function.routine().filter(|_| frame.context().routines().is_none()) {
            // The last result may share the state, which could then not grow in place.
            self.last = None;
            let user = self.user.take().map_or_else(|| UserFold::new(routine, call, frame), Ok)?;
            let value = self.user.insert(user).value(call, rows, &extent, frame)?;
            return Ok(self.last.insert((extent, value)).1.clone());
        }
        let (is_whole, wanted) = (bounds.exclusion == FrameExclusion::NoOthers, extent[0].clone());
        let grows = bounds.start == FrameBound::Unbounded;
        let reaches =
            |held: &Range<usize>| held.start <= wanted.start && wanted.start <= held.end && held.end <= wanted.end;
        let running = match self.running.take().filter(|(_, held)| reaches(held)) {
            Some(running) => Some(running),
            None if !is_whole => None,
            None if grows => Some((call.function.accumulator_in(&call.types, frame.context())?, 0..0)),
            None if matches!(call.types.first(), Some(Type::Float4 | Type::Float8)) => None,
            None => call.function.retractable(&call.types).map(|empty| (empty, wanted.start..wanted.start)),
        };
        let value = match running {
            Some((mut accumulator, held)) => {
                self.feed(&mut *accumulator, call, rows, held.start..wanted.start, -1, frame)?;
                self.feed(&mut *accumulator, call, rows, held.end..wanted.end, 1, frame)?;
                self.running.insert((accumulator, wanted)).0.finish()?
            }
            None => {
                let mut accumulator = call.function.accumulator_in(&call.types, frame.context())?;
                for part in extent.clone() {
                    self.add_part(&mut *accumulator, call, rows, part, frame)?;
                }
                accumulator.finish()?
            }
        };
        Ok(self.last.insert((extent, value)).1.clone())
    }

    fn feed(
        &mut self,
        accumulator: &mut dyn Accumulator,
        call: &Call,
        rows: &Rows,
        part: Range<usize>,
        weight: i64,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        for row in part {
            frame.tick()?;
            if call.counts(rows, row) {
                accumulator.add(call.arguments(rows, row), weight)?;
                self.memory.fit(self.level_bytes + accumulator.heap_size())?;
            }
        }
        Ok(())
    }

    fn add_part(
        &mut self,
        accumulator: &mut dyn Accumulator,
        call: &Call,
        rows: &Rows,
        part: Range<usize>,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        // A result that holds all its rows takes as long to make from blocks.
        let collects = may_be_long(call.ty) && !matches!(call.function.name, "min" | "max");
        if part.len() <= SHORT_FRAME || collects || call.function.routine().is_some() {
            return self.feed(accumulator, call, rows, part, 1, frame);
        }
        if self.levels.is_empty() {
            self.build(call, rows, frame)?;
        }
        let (before, blocks, after) = split(part);
        self.feed(accumulator, call, rows, before, 1, frame)?;
        merge_blocks(accumulator, &self.levels, blocks)?;
        self.feed(accumulator, call, rows, after, 1, frame)
    }

    fn build(&mut self, call: &Call, rows: &Rows, frame: &mut Frame<'_>) -> Result<()> {
        let mut count = rows.len() / FANOUT;
        while count > 0 {
            let mut level = Vec::with_capacity(count);
            for block in 0..count {
                let (mut accumulator, parts) =
                    (call.function.accumulator_in(&call.types, frame.context())?, block * FANOUT..(block + 1) * FANOUT);
                match self.levels.last() {
                    Some(below) => below[parts].iter().try_for_each(|state| accumulator.merge(state))?,
                    None => self.feed(&mut *accumulator, call, rows, parts, 1, frame)?,
                }
                let state = accumulator.save();
                self.level_bytes += size_of::<Vec<Value>>() + size_of_val(&state[..]);
                self.level_bytes += state.iter().map(Value::heap_size).sum::<usize>();
                self.memory.fit(self.level_bytes)?;
                level.push(state);
            }
            self.levels.push(level);
            count /= FANOUT;
        }
        Ok(())
    }
}

/// `blocks` are of the first of `levels`.
fn merge_blocks(accumulator: &mut dyn Accumulator, levels: &[Vec<Vec<Value>>], blocks: Range<usize>) -> Result<()> {
    let merge = |accumulator: &mut dyn Accumulator, blocks: Range<usize>| {
        levels[0][blocks].iter().try_for_each(|state| accumulator.merge(state))
    };
    if blocks.len() < 2 * FANOUT {
        return merge(accumulator, blocks);
    }
    let (before, above, after) = split(blocks);
    merge(accumulator, before)?;
    merge_blocks(accumulator, &levels[1..], above)?;
    merge(accumulator, after)
}

/// What comes before the first whole block of `part`, its whole blocks, and what comes after them.
fn split(part: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
    let (first, end) = (part.start.div_ceil(FANOUT), part.end / FANOUT);
    (part.start..first * FANOUT, first..end, end * FANOUT..part.end)
}
