//! Expressions over whole batches.
//!
//! An expression compiles to a [`Vector`]: a closure from a batch to an array, with the [`Shape`] of that array.
//!
//! A closure is told which rows are *active*: those for which the row executor would evaluate it. `CASE`, `AND` and the
//! like narrow that set for their operands. A cheap kernel may compute the other rows too, but their results mean
//! nothing and they never raise an error.
//!
//! No kernel words an error or decides a hard case. It computes the plain cases and *doubts* the rest, such as an
//! overflow or an infinity. If it doubts an active row, the batch goes through the function that the row executor
//! calls, so values and errors cannot drift apart.

mod arithmetic;
mod calendar;
mod cast;
mod compare;
mod compiler;
mod form;
mod like;
mod logic;
mod piece;
mod row;
mod sieve;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use weir_plan::Comparison;
use weir_types::arrow::ColumnBuilder;
use weir_types::{Reservation, Result, Type, Value};

pub use cast::cast;
pub use compiler::{Compiler, Environment, Subqueries, equated_with};
pub use form::{convert, join_keys, key, sort_key};
pub use logic::{Predicates, unless_zero};
pub use row::RowFunction;
pub use sieve::Sieve;

use crate::error::internal;
use crate::lanes;
use crate::native::{Formula, Op};
use crate::run::Run;
use crate::shape::{Shape, Span};

#[derive(Clone)]
pub struct Vector {
    kernel: Arc<Kernel>,
    pub shape: Shape,
    pub origin: Origin,
    /// Whether some row could make it raise an error.
    pub fallible: bool,
    pub formula: Option<Arc<Formula>>,
}

/// How a vector comes about, where that allows a shortcut.
#[derive(Clone)]
pub enum Origin {
    Computed,
    Constant(Value),
    /// The input's column at this position.
    Column(usize),
    /// The stored integers of another vector, times a positive factor.
    Scaled(Arc<Vector>, i128),
    /// True where the stored integers of another vector lie in the span.
    Within(Arc<Vector>, Span),
    /// True only where the stored integers of the input's column lie in the span.
    Among(usize, Span),
    /// True where the input's column compares so with the value.
    Compared(usize, Comparison, Value),
    /// Decimals whose scale differs from row to row: the same numbers at the greatest, and the scale of each.
    Mixed(Arc<[Vector; 2]>),
}

/// One batch, with the intermediate results that several expressions read.
pub struct Frame<'a> {
    columns: &'a [ArrayRef],
    rows: usize,
    slots: Vec<Option<ArrayRef>>,
    /// For the long values that functions have made of this batch.
    memory: Option<Reservation>,
    run: &'a Run,
}

/// The rows whose results count; `None` for all.
pub type Active<'a> = Option<&'a BooleanBuffer>;

type Kernel = dyn Fn(&mut Frame, Active) -> Result<ArrayRef> + Send + Sync;

impl Vector {
    pub fn column(position: usize, shape: Shape) -> Vector {
        let read = Vector::new(shape, false, move |frame, _| Ok(frame.columns[position].clone()));
        read.with_origin(Origin::Column(position))
    }

    pub fn constant(value: Value, ty: Type) -> Vector {
        let shape = Shape::of_value(&value, ty);
        Vector::constant_as(value, shape)
    }

    pub fn evaluate(&self, frame: &mut Frame, active: Active) -> Result<ArrayRef> {
        (self.kernel)(frame, active)
    }

    pub fn as_column(&self) -> Option<usize> {
        if let Origin::Column(position) = self.origin { Some(position) } else { None }
    }

    /// Whether they are the same column, or copies of one vector.
    pub fn is(&self, other: &Vector) -> bool {
        Arc::ptr_eq(&self.kernel, &other.kernel) || self.as_column().is_some_and(|own| other.as_column() == Some(own))
    }

    /// The same values, by other means.
    pub fn with_kernel(
        self,
        kernel: impl Fn(&mut Frame, Active) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Vector {
        Vector { kernel: Arc::new(kernel), ..self }
    }

    fn new(
        shape: Shape,
        fallible: bool,
        kernel: impl Fn(&mut Frame, Active) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Vector {
        Vector { kernel: Arc::new(kernel), shape, origin: Origin::Computed, fallible, formula: None }
    }

    fn constant_as(value: Value, shape: Shape) -> Vector {
        let origin = Origin::Constant(value.clone());
        let repeat = move |frame: &mut Frame, _: Active| {
            if value.is_null() {
                return Ok(new_null_array(&shape.data_type(), frame.rows));
            }
            take(&array_of([&value], shape), &UInt32Array::from(vec![0; frame.rows]), None).map_err(internal)
        };
        Vector::new(shape, false, repeat).with_origin(origin)
    }

    /// The same arrays, understood as another type with the same Arrow form.
    fn relabelled(self, ty: Type) -> Vector {
        Vector { shape: Shape { ty, ..self.shape }, origin: Origin::Computed, ..self }
    }

    fn with_origin(self, origin: Origin) -> Vector {
        Vector { origin, ..self }
    }

    /// Says what its kernel computes.
    fn computing(self, op: Op, operands: Vec<Vector>) -> Vector {
        Vector { formula: Formula::new(op, operands, self.shape), ..self }
    }

    fn integer(value: i128) -> Vector {
        Vector::constant((value as i64).into(), Type::Int8)
    }

    /// The value of a constant that is not null.
    fn as_constant(&self) -> Option<&Value> {
        match &self.origin {
            Origin::Constant(value) if !value.is_null() => Some(value),
            _ => None,
        }
    }

    fn is_null(&self) -> bool {
        matches!(self.origin, Origin::Constant(Value::Null))
    }
}

impl<'a> Frame<'a> {
    pub fn new(columns: &'a [ArrayRef], rows: usize, run: &'a Run) -> Frame<'a> {
        Frame { columns, rows, slots: Vec::new(), memory: None, run }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn run(&self) -> &'a Run {
        self.run
    }

    fn slot(&mut self, index: usize) -> &mut Option<ArrayRef> {
        if self.slots.len() <= index {
            self.slots.resize(index + 1, None);
        }
        &mut self.slots[index]
    }
}

pub fn array_of<'a>(values: impl IntoIterator<Item = &'a Value>, shape: Shape) -> ArrayRef {
    let values = values.into_iter();
    let mut builder = ColumnBuilder::new(shape.ty, values.size_hint().0);
    values.for_each(|value| builder.push(value));
    builder.finish()
}

/// The rows in which a boolean array is true: neither false nor null.
pub fn true_rows(array: &dyn Array) -> BooleanBuffer {
    let truths = array.as_boolean().values();
    lanes::valid(array).map_or_else(|| truths.clone(), |valid| truths & valid)
}
