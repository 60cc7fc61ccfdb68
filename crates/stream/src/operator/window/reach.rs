//! How far from its own row a window function looks, and so how far a change is felt.

use weir_functions::Analytic;
use weir_plan::{Expr, FrameBound, FrameUnit, WindowCall};
use weir_types::Value;

use super::Key;
use super::running::runs_to_own_row;

pub const ALL: Reach = Reach { rows: usize::MAX, groups: None };

/// In one direction. An offset of `RANGE` is not a part of it.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    rows: usize,
    /// To the far end of the group of peers that is so many from the row's own.
    groups: Option<usize>,
}

impl Reach {
    /// Behind the row, and ahead of it.
    pub fn of(call: &WindowCall) -> [Reach; 2] {
        let constant = |expr: &Expr| expr.as_constant().map(|value| Value::as_int(value).unwrap_or(0));
        let rows = |count: i64| Reach { rows: count.max(0) as usize, groups: None };
        let bound = |bound: &FrameBound<Expr>, is_end: bool| {
            let count = match (bound, is_end) {
                (FrameBound::Unbounded, _) => return ALL,
                (FrameBound::Preceding(offset), false) | (FrameBound::Following(offset), true) => constant(offset),
                _ => None,
            };
            match call.frame.unit {
                FrameUnit::Rows => rows(count.unwrap_or(0)),
                FrameUnit::Groups => Reach { rows: 0, groups: Some(rows(count.unwrap_or(0)).rows) },
                FrameUnit::Range => Reach { rows: 0, groups: Some(0) },
            }
        };
        match call.function.analytic() {
            Some(Analytic::RowNumber | Analytic::Rank | Analytic::DenseRank) => [ALL, Reach::default()],
            Some(Analytic::PercentRank | Analytic::CumeDist | Analytic::Ntile) => [ALL, ALL],
            Some(function @ (Analytic::Lag | Analytic::Lead)) => {
                let Some(offset) = call.arguments.get(1).map_or(Some(1), constant) else { return [ALL, ALL] };
                let behind = if function == Analytic::Lag { offset } else { -offset };
                [rows(behind), rows(-behind)]
            }
            Some(Analytic::LastValue) if runs_to_own_row(call) => [Reach::default(), bound(&call.frame.end, true)],
            _ => [bound(&call.frame.start, false), bound(&call.frame.end, true)],
        }
    }

    #[must_use]
    pub fn or(self, other: Reach) -> Reach {
        Reach { rows: self.rows.max(other.rows), groups: self.groups.max(other.groups) }
    }

    pub fn is_all(self) -> bool {
        self.rows == ALL.rows
    }

    /// The farthest of `neighbours`, which lead away from `from`, that is within it or `is_in_range`.
    pub fn farthest<'a>(
        self,
        from: &'a Key,
        neighbours: impl Iterator<Item = &'a Key>,
        is_in_range: impl Fn(&Key) -> bool,
    ) -> Key {
        let (mut last, mut groups) = (from, 0);
        for (taken, key) in neighbours.enumerate() {
            groups += usize::from(!last.0.is_peer(&key.0));
            if taken >= self.rows && self.groups.is_none_or(|most| groups > most) && !is_in_range(key) {
                break;
            }
            last = key;
        }
        last.clone()
    }
}
