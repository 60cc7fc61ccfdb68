//! The compiled parts of a restriction, which are evaluated each time that a scan starts.
//!
//! That is earlier than the filter would evaluate them, and perhaps past a guard such as `n <> 0 AND id = 100 / n`. So
//! an error here is dropped: the scan looks everywhere, and its filter raises the error if it gets that far.

use std::ops::Bound;

use weir_types::{Result, Value};

use crate::access::{Edge, Wanted, after_prefix, fixed_prefix};
use crate::compiler::Compiler;
use crate::expr::Operand;
use crate::frame::Frame;

/// The values that a column may have.
pub(super) enum Choices {
    Null,
    One(Operand),
    List(Vec<Operand>),
    Elements(Operand),
}

/// One end of a range.
pub(super) struct End {
    bound: Bound<Operand>,
    /// See [`Edge::is_pattern`]. The lower end is the one that is included.
    is_pattern: bool,
}

impl Choices {
    pub fn compile(compiler: &mut Compiler<'_>, wanted: &Wanted<'_>) -> Result<Choices> {
        compiler.without_caching(|compiler| match wanted {
            Wanted::Null => Ok(Choices::Null),
            Wanted::Truth(truth) => Ok(Choices::One(Operand::Constant(Value::Bool(*truth)))),
            Wanted::One(value) => compiler.operand(value).map(Choices::One),
            Wanted::List(values) => compiler.operands(values.iter().copied()).map(Choices::List),
            Wanted::Elements(array) => compiler.operand(array).map(Choices::Elements),
        })
    }

    /// Ascending and distinct. Null is among them only if a null column matches.
    pub fn values(&self, frame: &mut Frame<'_>) -> Result<Vec<Value>> {
        let mut values = match self {
            Choices::Null => return Ok(vec![Value::Null]),
            Choices::One(value) => vec![value.value(frame)?],
            Choices::List(values) => values.iter().map(|value| value.value(frame)).collect::<Result<_>>()?,
            Choices::Elements(array) => array.value(frame)?.as_array().unwrap_or_default().to_vec(),
        };
        values.retain(|value| !value.is_null());
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }
}

impl End {
    pub fn compile(compiler: &mut Compiler<'_>, edge: Option<Edge<'_>>) -> Result<End> {
        let Some(Edge { value, inclusive, is_pattern }) = edge else {
            return Ok(End { bound: Bound::Unbounded, is_pattern: false });
        };
        let value = compiler.without_caching(|compiler| compiler.operand(value))?;
        Ok(End { bound: if inclusive { Bound::Included(value) } else { Bound::Excluded(value) }, is_pattern })
    }

    #[inline]
    pub fn value(&self, frame: &mut Frame<'_>) -> Result<Bound<Value>> {
        let bound = match &self.bound {
            Bound::Included(value) => Bound::Included(value.value(frame)?),
            Bound::Excluded(value) => Bound::Excluded(value.value(frame)?),
            Bound::Unbounded => Bound::Unbounded,
        };
        Ok(if self.is_pattern { of_pattern(bound) } else { bound })
    }
}

fn of_pattern(pattern: Bound<Value>) -> Bound<Value> {
    match pattern {
        Bound::Included(Value::Text(pattern)) => Bound::Included(fixed_prefix(&pattern).into()),
        Bound::Excluded(Value::Text(pattern)) => {
            after_prefix(fixed_prefix(&pattern)).map_or(Bound::Unbounded, |after| Bound::Excluded(after.into()))
        }
        null => null,
    }
}

pub(super) fn value_of(bound: &Bound<Value>) -> Option<&Value> {
    match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    }
}
