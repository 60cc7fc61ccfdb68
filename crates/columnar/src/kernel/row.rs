//! A function as the row executor calls it, applied to a batch: a row at a time, or as the judge behind a fast loop.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use weir_functions::Context;
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Result, Value};

use super::{Active, Frame, Vector};
use crate::lanes::{self, Lane, Operand};
use crate::shape::Shape;

#[derive(Clone)]
pub struct RowFunction {
    pub arguments: Vec<Vector>,
    body: Arc<Body>,
}

type Body = dyn Fn(&[Value], &dyn Context) -> Result<Value> + Send + Sync;

/// An evaluated argument; `None` for a constant, which needs no array.
type Argument = Option<ArrayRef>;

impl RowFunction {
    pub fn new(
        arguments: Vec<Vector>,
        body: impl Fn(&[Value], &dyn Context) -> Result<Value> + Send + Sync + 'static,
    ) -> RowFunction {
        RowFunction { arguments, body: Arc::new(body) }
    }

    /// Calls the body for each active row. Its results must suit `shape`.
    pub fn each_row(&self, shape: Shape, fallible: bool) -> Vector {
        let function = self.clone();
        Vector::new(shape, fallible || self.has_fallible_argument(), move |frame, active| {
            let arguments = function.evaluate_arguments(frame, active)?;
            function.call_rows(&arguments, shape, frame, active)
        })
    }

    /// A strict function of the argument at `position`, whose other arguments are constants that are not null.
    pub fn unary<T: Lane, R: Lane>(
        &self,
        position: usize,
        shape: Shape,
        fallible: bool,
        apply: impl Fn(T) -> (R, bool) + Send + Sync + 'static,
    ) -> Vector {
        self.fast([Some(position), None], shape, fallible, move |value, _| apply(value))
    }

    /// A strict function of two arguments. `apply` gives a result, and whether it doubts it.
    pub fn binary<T: Lane, R: Lane>(
        &self,
        shape: Shape,
        fallible: bool,
        apply: impl Fn(T, T) -> (R, bool) + Send + Sync + 'static,
    ) -> Vector {
        self.fast([Some(0), Some(1)], shape, fallible, apply)
    }

    /// The same function of other vectors with the same values.
    pub(super) fn of(&self, arguments: Vec<Vector>) -> RowFunction {
        RowFunction { arguments, body: self.body.clone() }
    }

    pub(super) fn has_nullable_argument(&self) -> bool {
        self.arguments.iter().any(|argument| argument.shape.nullable)
    }

    fn has_fallible_argument(&self) -> bool {
        self.arguments.iter().any(|argument| argument.fallible)
    }

    fn fast<T: Lane, R: Lane>(
        &self,
        positions: [Option<usize>; 2],
        shape: Shape,
        fallible: bool,
        apply: impl Fn(T, T) -> (R, bool) + Send + Sync + 'static,
    ) -> Vector {
        let function = self.clone();
        Vector::new(shape, fallible || self.has_fallible_argument(), move |frame, active| {
            let arguments = function.evaluate_arguments(frame, active)?;
            let left = function.operand(&arguments, positions[0])?;
            let right = function.operand(&arguments, positions[1])?;
            let nulls = NullBuffer::union_many(arguments.iter().flatten().map(|array| array.nulls()));
            let (results, doubted) = lanes::zip(&left, &right, frame.rows, &apply);
            if doubted {
                let counted = lanes::both(active, nulls.as_ref().map(NullBuffer::inner));
                let doubts = |row| apply(left.get(row), right.get(row)).1;
                if lanes::test_among(frame.rows, counted.as_ref(), doubts).has_true() {
                    return function.call_rows(&arguments, shape, frame, active);
                }
            }
            lanes::write(results, nulls, shape)
        })
    }

    fn evaluate_arguments(&self, frame: &mut Frame, active: Active) -> Result<Vec<Argument>> {
        let evaluate = |argument: &Vector| match argument.as_constant() {
            Some(_) => Ok(None),
            None => argument.evaluate(frame, active).map(Some),
        };
        self.arguments.iter().map(evaluate).collect()
    }

    fn operand<T: Lane>(&self, arguments: &[Argument], position: Option<usize>) -> Result<Operand<T>> {
        let Some(position) = position else { return Ok(Operand::Constant(T::ZERO)) };
        let vector = &self.arguments[position];
        Ok(match (&arguments[position], vector.shape.span) {
            (Some(array), _) => Operand::Column(lanes::read(array)?),
            (None, Some(span)) => Operand::Constant(T::from_integer(span.min)),
            (None, None) => {
                Operand::Constant(T::from_float(vector.as_constant().and_then(Value::as_f64).unwrap_or(0.0)))
            }
        })
    }

    fn call_rows(&self, arguments: &[Argument], shape: Shape, frame: &mut Frame, active: Active) -> Result<ArrayRef> {
        let mut readers = Vec::new();
        for (position, (array, vector)) in arguments.iter().zip(&self.arguments).enumerate() {
            if let Some(array) = array {
                readers.push((position, ColumnReader::new(array, vector.shape.ty)?));
            }
        }
        let constant = |vector: &Vector| vector.as_constant().cloned().unwrap_or_default();
        let mut values: Vec<Value> = self.arguments.iter().map(constant).collect();
        let mut results = ColumnBuilder::new(shape.ty, frame.rows);
        let memory = frame.memory.get_or_insert_with(|| frame.run.budget.reservation());
        // The result for `values`. Rows that are sorted, or loaded in order, often repeat them.
        let mut last: Option<Value> = None;
        for row in 0..frame.rows {
            if active.is_some_and(|active| !active.value(row)) {
                results.push(&Value::Null);
                continue;
            }
            frame.run.check()?;
            for (position, reader) in &readers {
                let value = reader.get(row);
                last.take_if(|_| !value.identical(&values[*position]));
                values[*position] = value;
            }
            let result = match &last {
                Some(result) => result,
                None => last.insert((self.body)(&values, &frame.run.context)?),
            };
            memory.grow(result.heap_size())?;
            results.push(result);
        }
        Ok(results.finish())
    }
}
