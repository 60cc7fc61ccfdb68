//! A user's aggregate over one frame after another.
//!
//! One state takes in the rows that enter the frame. When rows leave, the aggregate's moving form takes them out again
//! if it has one. Otherwise the frame starts afresh.

use std::ops::Range;
use std::sync::Arc;

use weir_functions::RoutineCall;
use weir_plan::{FrameBound, FrameExclusion};
use weir_types::{Reservation, Result, Value};

use super::Call;
use super::extent::Extent;
use crate::frame::Frame;
use crate::rows::Rows;
use crate::{UserAggregate, UserState};

pub(super) struct UserFold {
    aggregate: Arc<dyn UserAggregate>,
    /// A state, and the rows that it holds.
    running: Option<(UserState, Range<usize>)>,
    memory: Reservation,
}

impl UserFold {
    pub fn new(routine: RoutineCall, call: &Call, frame: &mut Frame<'_>) -> Result<UserFold> {
        let (host, moves) = (frame.host()?, !matches!(call.frame.start, FrameBound::Unbounded));
        let aggregate = host.user_aggregate(routine, &call.types, moves)?;
        Ok(UserFold { aggregate, running: None, memory: host.budget().reservation() })
    }

    /// Forgets the partition.
    pub fn clear(&mut self) {
        self.running = None;
    }

    pub fn value(&mut self, call: &Call, rows: &Rows, extent: &Extent, frame: &mut Frame<'_>) -> Result<Value> {
        let (is_whole, mut parts) = (call.frame.exclusion == FrameExclusion::NoOthers, extent.clone());
        let kept = if is_whole { self.advanced(call, rows, &extent[0], frame)? } else { None };
        let mut state;
        (state, parts[0].start) = kept.unwrap_or_else(|| (self.aggregate.start(), extent[0].start));
        self.memory.fit(state.bytes)?;
        for row in parts.into_iter().flatten() {
            frame.tick()?;
            if call.counts(rows, row) {
                state.feed(&*self.aggregate, call.arguments(rows, row), &mut self.memory, frame)?;
            }
        }
        self.running.insert((state, extent[0].clone())).0.result(&*self.aggregate, frame)
    }

    /// The last state without the rows before `wanted`, and the first row that it lacks.
    fn advanced(
        &mut self,
        call: &Call,
        rows: &Rows,
        wanted: &Range<usize>,
        frame: &mut Frame<'_>,
    ) -> Result<Option<(UserState, usize)>> {
        let overlaps = |held: &Range<usize>| held.contains(&wanted.start) && held.end <= wanted.end;
        let Some((mut state, held)) = self.running.take().filter(|(_, held)| overlaps(held)) else { return Ok(None) };
        for row in (held.start..wanted.start).filter(|row| call.counts(rows, *row)) {
            let (host, origin) = frame.calling()?;
            if !self.aggregate.remove(&mut state, call.arguments(rows, row), host, origin)? {
                return Ok(None);
            }
        }
        Ok(Some((state, held.end)))
    }
}
