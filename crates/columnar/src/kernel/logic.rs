//! Three-valued logic and choices: the expressions that evaluate an operand for only some rows.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{interleave, nullif};
use weir_types::{Result, Type, Value};

use super::compare::within;
use super::form::{convert, rescaled};
use super::{Active, Frame, Origin, Vector, array_of, true_rows};
use crate::error::internal;
use crate::lanes;
use crate::native::Op;
use crate::shape::{Shape, Span};

/// The conditions of a `WHERE` clause, in order. Each sees only the rows that all before it are true of.
#[derive(Clone, Default)]
pub struct Predicates(Vec<Vector>);

impl Predicates {
    pub fn push(&mut self, term: Vector) {
        if let (Some(last), Origin::Within(vector, span)) = (self.0.last_mut(), &term.origin)
            && let Origin::Within(earlier, earlier_span) = &last.origin
            && vector.as_column().is_some_and(|column| earlier.as_column() == Some(column))
        {
            *last = within(Vector::clone(vector), span.intersection(*earlier_span));
            return;
        }
        self.0.push(term);
    }

    pub fn terms(&self) -> &[Vector] {
        &self.0
    }

    /// The rows that pass, or `None` if there is no condition.
    pub fn select(&self, frame: &mut Frame) -> Result<Option<BooleanBuffer>> {
        let mut selected: Option<BooleanBuffer> = None;
        for term in &self.0 {
            if selected.as_ref().is_some_and(|rows| !rows.has_true()) {
                break;
            }
            frame.run.check()?;
            let truths = true_rows(&term.evaluate(frame, selected.as_ref())?);
            selected = lanes::both(selected.as_ref(), Some(&truths));
        }
        Ok(selected)
    }
}

pub fn not(input: Vector) -> Vector {
    let operands = vec![input.clone()];
    Vector::new(input.shape, input.fallible, move |frame, active| {
        let array = input.evaluate(frame, active)?;
        Ok(Arc::new(BooleanArray::new(!array.as_boolean().values(), array.nulls().cloned())))
    })
    .computing(Op::Not, operands)
}

pub fn is_null(input: Vector) -> Vector {
    let operands = vec![input.clone()];
    Vector::new(Shape::boolean(false), input.fallible, move |frame, active| {
        Ok(Arc::new(BooleanArray::new(!&present(&input.evaluate(frame, active)?), None)))
    })
    .computing(Op::IsNull, operands)
}

/// `OR` if `decisive` is true, and `AND` if it is false: the first term with that value ends a row's evaluation.
pub fn connective(terms: Vec<Vector>, decisive: bool) -> Vector {
    let (shape, operands) = (Shape::boolean(terms.iter().any(|term| term.shape.nullable)), terms.clone());
    Vector::new(shape, terms.iter().any(|term| term.fallible), move |frame, active| {
        let mut open = all_of(active, frame.rows);
        let mut known: Option<BooleanBuffer> = None;
        for term in &terms {
            if !open.has_true() {
                break;
            }
            frame.run.check()?;
            let array = term.evaluate(frame, Some(&open))?;
            let truths = array.as_boolean().values();
            let leaves_open = if decisive { !truths } else { truths.clone() };
            open = &open & &lanes::valid(&array).map_or_else(|| leaves_open.clone(), |valid| &leaves_open | &!valid);
            known = lanes::both(known.as_ref(), lanes::valid(&array));
        }
        let nulls = known.map(|known| NullBuffer::new(&known | &!&open));
        Ok(Arc::new(BooleanArray::new(if decisive { !&open } else { open }, nulls)))
    })
    .computing(Op::Connective(decisive), operands)
}

/// `results` has one more entry than `conditions`, for `ELSE`.
pub fn case(conditions: Vec<Vector>, results: Vec<Vector>, ty: Type) -> Vector {
    with_scales(results, ty, |results, ty| plain_case(conditions.clone(), results, ty))
}

pub fn coalesce(options: Vec<Vector>, ty: Type) -> Vector {
    with_scales(options, ty, plain_coalesce)
}

/// What `choose` makes of `options`. `CASE WHEN paid THEN amount ELSE 0 END` has no one scale, and so no quick form, but its
/// sum can do without.
fn with_scales(options: Vec<Vector>, ty: Type, choose: impl Fn(Vec<Vector>, Type) -> Vector) -> Vector {
    let chosen = choose(options.clone(), ty);
    let greatest = options.iter().map(|option| option.shape.scale()).max().unwrap_or(0);
    let forms = |option: Vector| {
        if option.is_null() {
            return Some((option, Vector::constant(Value::Null, Type::Int8)));
        }
        let (aligned, scale) = (rescaled(&option, greatest)?, Vector::integer(option.shape.scale().into()));
        if !option.shape.nullable {
            return Some((aligned, scale));
        }
        let scales = vec![Vector::constant(Value::Null, Type::Int8), scale];
        Some((aligned, plain_case(vec![is_null(option)], scales, Type::Int8)))
    };
    if ty.base() != Type::NUMERIC || chosen.shape.span.is_some() {
        return chosen;
    }
    let Some((aligned, scales)) = options.into_iter().map(forms).collect() else { return chosen };
    chosen.with_origin(Origin::Mixed(Arc::new([choose(aligned, ty), choose(scales, Type::Int8)])))
}

fn plain_case(conditions: Vec<Vector>, results: Vec<Vector>, ty: Type) -> Vector {
    let fallible = conditions.iter().chain(&results).any(|vector| vector.fallible);
    let (results, shape) = unified(results, ty);
    let operands = [&conditions[..], &results].concat();
    Vector::new(shape, fallible, move |frame, active| {
        let mut choice = Choice::new(shape, frame, active);
        for (index, result) in results.iter().enumerate() {
            let taken = match conditions.get(index) {
                Some(condition) => &choice.open & &true_rows(&condition.evaluate(frame, Some(&choice.open))?),
                None => choice.open.clone(),
            };
            match &result.origin {
                _ if !taken.has_true() => {}
                Origin::Constant(value) => choice.take(array_of([value], shape), &taken, |_| 0),
                _ => choice.take(result.evaluate(frame, Some(&taken))?, &taken, |row| row),
            }
            if !choice.open.has_true() {
                break;
            }
        }
        choice.finish()
    })
    .computing(Op::Case, operands)
}

fn plain_coalesce(options: Vec<Vector>, ty: Type) -> Vector {
    let nullable = options.iter().all(|option| option.shape.nullable);
    let (options, shape) = unified(options, ty);
    let (shape, operands) = (Shape { nullable, ..shape }, options.clone());
    Vector::new(shape, options.iter().any(|option| option.fallible), move |frame, active| {
        let mut choice = Choice::new(shape, frame, active);
        for option in &options {
            if !choice.open.has_true() {
                break;
            }
            let array = option.evaluate(frame, Some(&choice.open))?;
            let taken = &choice.open & &present(&array);
            choice.take(array, &taken, |row| row);
        }
        choice.finish()
    })
    .computing(Op::Coalesce, operands)
}

/// Evaluates `value` once, for `body` to read from the frame's `slot`.
pub fn bind(slot: usize, value: Vector, body: Vector) -> Vector {
    Vector::new(body.shape, value.fallible || body.fallible, move |frame, active| {
        *frame.slot(slot) = Some(value.evaluate(frame, active)?);
        body.evaluate(frame, active)
    })
}

pub fn bound(slot: usize, shape: Shape) -> Vector {
    Vector::new(shape, false, move |frame, _| frame.slot(slot).clone().ok_or_else(|| internal("a slot is unset")))
}

/// `value`, but null where the integer `count` is zero.
pub fn unless_zero(value: Vector, count: Vector) -> Vector {
    let is_zero = within(count, Span::point(0));
    Vector::new(Shape { nullable: true, ..value.shape }, value.fallible, move |frame, active| {
        nullif(&value.evaluate(frame, active)?, is_zero.evaluate(frame, active)?.as_boolean()).map_err(internal)
    })
}

/// Gathers each row's result from one of several arrays. A row that none is chosen for is null.
struct Choice {
    open: BooleanBuffer,
    sources: Vec<ArrayRef>,
    picks: Vec<(usize, usize)>,
}

impl Choice {
    fn new(shape: Shape, frame: &Frame, active: Active) -> Choice {
        let null = arrow::array::new_null_array(&shape.data_type(), 1);
        Choice { open: all_of(active, frame.rows), sources: vec![null], picks: vec![(0, 0); frame.rows] }
    }

    fn take(&mut self, source: ArrayRef, rows: &BooleanBuffer, position: impl Fn(usize) -> usize) {
        for row in rows.set_indices() {
            self.picks[row] = (self.sources.len(), position(row));
        }
        self.sources.push(source);
        self.open = &self.open & &!rows;
    }

    fn finish(self) -> Result<ArrayRef> {
        let sources: Vec<&dyn Array> = self.sources.iter().map(AsRef::as_ref).collect();
        interleave(&sources, &self.picks).map_err(internal)
    }
}

fn unified(vectors: Vec<Vector>, ty: Type) -> (Vec<Vector>, Shape) {
    let shapes: Vec<Shape> = vectors.iter().filter(|vector| !vector.is_null()).map(|vector| vector.shape).collect();
    let shape = Shape { nullable: vectors.iter().any(|vector| vector.shape.nullable), ..Shape::union(&shapes, ty) };
    (vectors.into_iter().map(|vector| convert(vector, shape)).collect(), shape)
}

fn all_of(active: Active, rows: usize) -> BooleanBuffer {
    active.cloned().unwrap_or_else(|| BooleanBuffer::new_set(rows))
}

fn present(array: &ArrayRef) -> BooleanBuffer {
    all_of(lanes::valid(array), array.len())
}
