//! Window functions over rows that the caller holds, outside any statement. Live views compute theirs with it.

use std::ops::Range;

use weir_functions::Context;
use weir_plan::{Direction, FrameBound, FrameUnit, WindowCall, WindowFrame};
use weir_types::{Budget, Locale, Result, Type, Value};

use super::extent::{self, Place};
use super::fold::Fold;
use super::{Call, Partition};
use crate::compiler::Compiler;
use crate::frame::{Caller, Frame};
use crate::rows::Rows;

/// A row begins with the keys of the order. It has each call's arguments where that says, and just before them whether
/// it passes the call's filter.
pub struct WindowKernel {
    order: Vec<Direction>,
    calls: Vec<(Call, WindowFrame<Value>)>,
}

impl WindowKernel {
    /// Each call comes with the type of its result and the place of its arguments. Its frame must be constant.
    pub fn new(
        order: &[Direction],
        calls: &[(Type, &WindowCall, Range<usize>)],
        context: &dyn Context,
    ) -> Result<WindowKernel> {
        let compile = |(ty, call, held): &(Type, &WindowCall, Range<usize>)| {
            let frame = call.frame.map(|offset, _| Compiler::for_scalar().operand(offset))?;
            let bounds = extent::with_offsets(&frame, &mut bare_frame(context))?;
            let (function, types) = (call.function.clone(), call.arguments.iter().map(|it| it.ty()).collect());
            let (arguments, held) = (Vec::new(), held.clone());
            Ok((Call { slot: 0, function, arguments, types, ty: *ty, filter: None, frame, held }, bounds))
        };
        Ok(WindowKernel { order: order.to_vec(), calls: calls.iter().map(compile).collect::<Result<_>>()? })
    }

    /// The results of the `wanted` rows, as if `rows`, which are in order, were a whole partition.
    pub fn values(
        &self,
        rows: &[&[Value]],
        wanted: Range<usize>,
        context: &dyn Context,
        budget: &Budget,
    ) -> Result<Vec<Result<Vec<Value>>>> {
        let Some(first) = rows.first().filter(|_| !self.calls.is_empty()) else {
            return Ok(vec![Ok(Vec::new()); wanted.len()]);
        };
        let (mut held, keys) = (Rows::new(first.len(), budget), ..self.order.len());
        rows.iter().try_for_each(|row| held.push(row.iter().cloned()).map(drop))?;
        let starts = (0..rows.len()).filter(|at| *at == 0 || rows[at - 1][keys] != rows[*at][keys]);
        let partition = Partition { rows: held, groups: starts.chain([rows.len()]).collect() };
        let (mut frame, mut folds) =
            (bare_frame(context), Vec::from_iter(self.calls.iter().map(|_| Fold::new(budget))));
        let results = |row: usize| {
            let place = Place { row, group: partition.groups.partition_point(|start| *start <= row) - 1 };
            let value = |((call, bounds), fold): (&(Call, _), &mut Fold)| {
                call.value(bounds, self.order.first().copied(), fold, (&partition, place), &mut frame)
            };
            self.calls.iter().zip(&mut folds).map(value).collect()
        };
        Ok(wanted.map(results).collect())
    }

    /// Whether an offset of `RANGE` takes a frame of `row` as far as `other`, which lies ahead of it or behind.
    pub fn is_in_range(&self, row: &[Value], other: &[Value], is_ahead: bool, locale: &Locale) -> bool {
        self.calls.iter().any(|(_, bounds)| match (bounds.unit, &bounds.start, &bounds.end, is_ahead) {
            (FrameUnit::Range, FrameBound::Preceding(offset), _, false)
            | (FrameUnit::Range, _, FrameBound::Following(offset), true) => {
                extent::is_within(&row[0], offset, is_ahead == self.order[0].descending, &other[0], locale)
            }
            _ => false,
        })
    }
}

fn bare_frame(context: &dyn Context) -> Frame<'_> {
    Frame { slots: &mut [], parameters: &[], ticks: 0, held: None, caller: Caller::Scalar(context) }
}
