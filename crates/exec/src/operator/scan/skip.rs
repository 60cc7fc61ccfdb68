//! Passes over the groups whose least and greatest values show that none of their rows can match.

use std::ops::{Bound, RangeBounds};

use weir_plan::Scan;
use weir_storage::{Bounds, GROUP_ROWS, Part};
use weir_types::{Result, Value};

use super::condition::{Choices, End};
use crate::access::{Restriction, Test};
use crate::compiler::Compiler;
use crate::frame::Frame;

/// Each by the position of its column.
pub(super) struct Skip(Vec<(usize, Rule)>);
pub(super) struct Limits(Vec<(usize, Limit)>);

enum Rule {
    Is(Choices),
    Above(End),
    Below(End),
}

enum Limit {
    Is(Vec<Value>),
    Above(Bound<Value>),
    Below(Bound<Value>),
}

impl Skip {
    /// `None` if there is nothing to go by, or the table has too few groups to skip any.
    pub fn compile(compiler: &mut Compiler<'_>, scan: &Scan, restrictions: &[Restriction<'_>]) -> Result<Option<Skip>> {
        if restrictions.is_empty() || scan.statistics.rows <= GROUP_ROWS as f64 {
            return Ok(None);
        }
        let compile = |restriction: &Restriction<'_>| {
            let rule = match &restriction.test {
                Test::Is(wanted) => Rule::Is(Choices::compile(compiler, wanted)?),
                Test::Above(edge) => Rule::Above(End::compile(compiler, Some(*edge))?),
                Test::Below(edge) => Rule::Below(End::compile(compiler, Some(*edge))?),
                Test::Matches(_) => return Ok(None),
            };
            Ok(Some((restriction.position, rule)))
        };
        Ok(Some(Skip(restrictions.iter().map(compile).filter_map(Result::transpose).collect::<Result<_>>()?)))
    }

    pub fn limits(&self, frame: &mut Frame<'_>) -> Limits {
        let evaluate = |(position, rule): &(usize, Rule)| {
            let limit = match rule {
                Rule::Is(choices) => choices.values(frame).map(Limit::Is),
                Rule::Above(end) => end.value(frame).map(Limit::Above),
                Rule::Below(end) => end.value(frame).map(Limit::Below),
            };
            Some((*position, limit.ok()?))
        };
        Limits(self.0.iter().filter_map(evaluate).collect())
    }
}

impl Limits {
    pub fn allow(&self, part: &Part) -> bool {
        self.0.iter().all(|(position, limit)| limit.allows(&part.bounds(*position)))
    }
}

impl Limit {
    fn allows(&self, bounds: &Bounds) -> bool {
        match (self, bounds.min.as_ref().zip(bounds.max.as_ref())) {
            (Limit::Is(values), _) if values.last().is_some_and(Value::is_null) => bounds.has_nulls,
            (_, None) => false,
            (Limit::Is(values), Some((min, max))) => {
                values.get(values.partition_point(|value| value < min)).is_some_and(|value| value <= max)
            }
            (Limit::Above(lower), Some((_, max))) => (lower.as_ref(), Bound::Unbounded).contains(max),
            (Limit::Below(upper), Some((min, _))) => (Bound::Unbounded, upper.as_ref()).contains(min),
        }
    }
}
