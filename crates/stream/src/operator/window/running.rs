//! The window functions whose result rests on all the rows before: ranks, and aggregates from the partition's start.
//!
//! Each row keeps their state as of that row. So they start again from the row before a change, and a row that is added
//! at the end costs the same however many there are.

use std::ops::Range;

use weir_functions::{Analytic, Context, FunctionRef};
use weir_plan::{Expr, FrameBound, FrameExclusion, FrameUnit, WindowCall};
use weir_types::{Result, Type, Value};

use crate::rows::Sorted;

pub struct Running {
    function: FunctionRef,
    types: Vec<Type>,
    /// Where a row has its arguments. Before them is whether it passes the filter.
    held: Range<usize>,
    has_peers: bool,
}

/// For one row.
pub struct Outcome {
    pub result: Result<Value>,
    /// `None` from a row on that the aggregate could not take.
    pub state: Option<Value>,
}

pub fn runs_to_own_row(call: &WindowCall) -> bool {
    let frame = &call.frame;
    matches!((&frame.start, &frame.end), (FrameBound::Unbounded, FrameBound::CurrentRow))
        && frame.exclusion == FrameExclusion::NoOthers
}

impl Running {
    pub fn of(call: &WindowCall, held: Range<usize>) -> Option<Running> {
        let runs = match call.function.analytic() {
            Some(Analytic::RowNumber | Analytic::Rank | Analytic::DenseRank) => true,
            None | Some(Analytic::FirstValue) => runs_to_own_row(call),
            Some(_) => false,
        };
        let (function, types) = (call.function.clone(), call.arguments.iter().map(Expr::ty).collect());
        runs.then(|| Running { function, types, held, has_peers: call.frame.unit != FrameUnit::Rows })
    }

    /// For `rows`, which follow the row that is `before`, with its state, and go on to the partition's end.
    pub fn outcomes(&self, before: Option<(&Sorted, &Value)>, rows: &[&Sorted], context: &dyn Context) -> Vec<Outcome> {
        let state = if let Some((_, Value::Record(state))) = before { &state[..] } else { &[] };
        let Some(function) = self.function.analytic() else {
            let mut outcomes = Vec::new();
            if let Err(error) = self.aggregate(before.map(|_| state), rows, context, &mut outcomes) {
                outcomes.resize_with(rows.len(), || Outcome { result: Err(error.clone()), state: None });
            }
            return outcomes;
        };
        let (mut last, mut result) = (before.map(|(row, _)| row), state.first().cloned());
        let mut count = state.get(1).and_then(Value::as_int).unwrap_or(0);
        let next = |at: usize| {
            let row = rows[at];
            count += 1;
            let is_tie = last.is_some_and(|last| last.is_peer(row));
            let value = match (function, result.take()) {
                (Analytic::FirstValue, first) => first.unwrap_or_else(|| row.row[self.held.start].clone()),
                (Analytic::Rank | Analytic::DenseRank, Some(rank)) if is_tie => rank,
                (Analytic::DenseRank, rank) => Value::Int(rank.as_ref().and_then(Value::as_int).unwrap_or(0) + 1),
                _ => Value::Int(count),
            };
            (last, result) = (Some(row), Some(value.clone()));
            Outcome { result: Ok(value.clone()), state: Some(record(vec![value, Value::Int(count)])) }
        };
        (0..rows.len()).map(next).collect()
    }

    fn aggregate(
        &self,
        state: Option<&[Value]>,
        rows: &[&Sorted],
        context: &dyn Context,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        let mut accumulator = self.function.accumulator_in(&self.types, context)?;
        state.into_iter().try_for_each(|state| accumulator.merge(state))?;
        let mut states = Vec::new();
        for peers in rows.chunk_by(|a, b| self.has_peers && a.is_peer(b)) {
            for Sorted { row, .. } in peers {
                if row[self.held.start - 1].as_bool() == Some(true) {
                    accumulator.add(&row[self.held.clone()], 1)?;
                }
                states.push(record(accumulator.save()));
            }
            let result = accumulator.finish();
            outcomes.extend(states.drain(..).map(|state| Outcome { result: result.clone(), state: Some(state) }));
        }
        Ok(())
    }
}

fn record(values: Vec<Value>) -> Value {
    Value::Record(values.into_iter().collect())
}
