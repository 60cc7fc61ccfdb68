//! Comparisons and `IN` lists.
//!
//! Comparing anything stored as an integer with a constant becomes a test of whether it lies in a span. That one form
//! sees through changes of scale, merges with its neighbours in a `WHERE` clause, and tells a scan what to skip.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Datum, Scalar};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::cmp;
use weir_plan::Comparison;
use weir_types::arrow::is_opaque;
use weir_types::{Numeric, Result, Type, Value};

use super::form::{aligned, key};
use super::logic::not;
use super::{Active, Frame, Origin, RowFunction, Vector, array_of};
use crate::dictionary::Dictionary;
use crate::error::internal;
use crate::lanes::{self, Lane};
use crate::native::Op;
use crate::shape::{Shape, Span};

pub fn compare(op: Comparison, left: Vector, right: Vector) -> Vector {
    if left.as_constant().is_some() && right.as_constant().is_none() {
        return compare(op.flipped(), right, left);
    }
    let numeric = matches!(left.shape.ty, Type::Numeric(_));
    let float = matches!(left.shape.ty, Type::Float4 | Type::Float8);
    if op == Comparison::Same || is_opaque(left.shape.ty) || is_opaque(right.shape.ty) {
        return by_value(op, left, right);
    }
    let origin = match (left.as_column(), right.as_constant()) {
        (Some(column), Some(value)) => Origin::Compared(column, op, value.clone()),
        _ => Origin::Computed,
    };
    let (left, right) = (key(left), key(right));
    match aligned(&left, &right) {
        Some((left, right)) if float => by_integer(op, left, right).with_origin(origin),
        Some((left, right)) => by_integer(op, left, right),
        None if numeric => by_value(op, left, right),
        None => by_arrow(op, left, right).with_origin(origin),
    }
}

/// Whether the stored integers lie in `span`.
pub fn within(vector: Vector, span: Span) -> Vector {
    /// Compares in `C`, which may be narrower than the stored `T`: the narrower, the more per instruction.
    fn test<T: Lane + Into<i128>, C: Lane>(array: &ArrayRef, span: Span, active: Active) -> Result<BooleanBuffer> {
        let (min, max) = (C::from_integer(span.min), C::from_integer(span.max));
        Ok(lanes::test(&lanes::read::<T>(array)?, active, |value| {
            let value = C::from_integer(value.into());
            (value >= min) & (value <= max)
        }))
    }
    if let Origin::Scaled(source, factor) = &vector.origin {
        return within(Vector::clone(source), span.before_scaling(*factor));
    }
    let origin = Origin::Within(Arc::new(vector.clone()), span);
    let possible = vector.shape.span.unwrap_or(span);
    let wanted = span.intersection(possible);
    let ends = if wanted.is_empty() { Span::EMPTY } else { wanted };
    let operands = vec![vector.clone(), Vector::integer(ends.min), Vector::integer(ends.max)];
    let result = Vector::new(Shape::boolean(vector.shape.nullable), vector.fallible, move |frame, active| {
        let array = vector.evaluate(frame, active)?;
        let truths = match vector.shape.ty {
            _ if wanted.is_empty() => BooleanBuffer::new_unset(frame.rows),
            _ if wanted == possible => BooleanBuffer::new_set(frame.rows),
            _ if vector.shape.is_wide() => test::<i128, i128>(&array, wanted, active)?,
            Type::Int2 | Type::Int4 | Type::Date => test::<i32, i32>(&array, wanted, active)?,
            _ if Span::INTEGER.covers(possible) => test::<i64, i32>(&array, wanted, active)?,
            _ => test::<i64, i64>(&array, wanted, active)?,
        };
        Ok(Arc::new(BooleanArray::new(truths, array.nulls().cloned())))
    });
    result.with_origin(origin).computing(Op::Within, operands)
}

/// `input IN (list)`, where the list is not empty and its values have the type `ty`.
pub fn in_list(input: Vector, list: &[Value], ty: Type) -> Result<Vector> {
    let has_null = list.iter().any(Value::is_null);
    let input = match input.shape {
        Shape { ty: Type::Numeric(_), span: None, .. } => super::convert(input, Shape::of(Type::NUMERIC)),
        _ => input,
    };
    let stored_as_integer = input.shape.span.is_some();
    let input = key(input);
    let members: Vec<Value> = match input.shape.span {
        Some(span) if stored_as_integer => {
            let possible = |value: &&Value| input.shape.stored_integer(value).is_some_and(|int| span.contains(int));
            list.iter().filter(possible).map(|value| at_scale(value, input.shape.scale())).collect()
        }
        _ => {
            let opaque = |value: &Value| Vector::constant_as(value.clone(), Shape::of(ty.base()));
            list.iter().filter_map(|value| key(opaque(value)).as_constant().cloned()).collect()
        }
    };
    let origin = match input.as_column() {
        Some(column) if stored_as_integer => {
            let points = members.iter().filter_map(|value| input.shape.stored_integer(value).map(Span::point));
            Origin::Among(column, points.reduce(Span::hull).unwrap_or(Span::EMPTY))
        }
        _ => Origin::Computed,
    };
    Ok(member_of(input, &members, has_null)?.with_origin(origin))
}

fn member_of(input: Vector, members: &[Value], has_null: bool) -> Result<Vector> {
    let set = Dictionary::of(&array_of(members, input.shape))?;
    Ok(Vector::new(Shape::boolean(input.shape.nullable || has_null), input.fallible, move |frame, active| {
        let array = input.evaluate(frame, active)?;
        let found = set.find(&array, lanes::both(active, lanes::valid(&array)).as_ref())?;
        let nulls = if has_null { Some(NullBuffer::new(found.clone())) } else { array.nulls().cloned() };
        Ok(Arc::new(BooleanArray::new(found, nulls)))
    }))
}

fn at_scale(value: &Value, scale: u16) -> Value {
    let mantissa = value.as_numeric().and_then(|number| number.to_scaled(scale));
    mantissa.map_or_else(|| value.clone(), |mantissa| Numeric::new(mantissa, scale).into())
}

fn by_integer(op: Comparison, left: Vector, right: Vector) -> Vector {
    if let Some(Span { min: constant, .. }) = right.as_constant().and(right.shape.span) {
        return match op {
            Comparison::Equal | Comparison::Same => within(left, Span::point(constant)),
            Comparison::NotEqual => not(within(left, Span::point(constant))),
            Comparison::Less => within(left, Span::new(i128::MIN, constant - 1)),
            Comparison::LessOrEqual => within(left, Span::new(i128::MIN, constant)),
            Comparison::Greater => within(left, Span::new(constant + 1, i128::MAX)),
            Comparison::GreaterOrEqual => within(left, Span::new(constant, i128::MAX)),
        };
    }
    let narrow = |vector: &Vector| matches!(vector.shape.ty, Type::Int2 | Type::Int4 | Type::Date);
    let operands = vec![left.clone(), right.clone()];
    let result = match () {
        () if left.shape.is_wide() || right.shape.is_wide() => pairwise::<i128>(op, left, right),
        () if narrow(&left) && narrow(&right) => pairwise::<i32>(op, left, right),
        () => pairwise::<i64>(op, left, right),
    };
    result.computing(Op::comparing(op), operands)
}

fn pairwise<T: Lane>(op: Comparison, left: Vector, right: Vector) -> Vector {
    Vector::new(shape_of(&left, &right), left.fallible || right.fallible, move |frame, active| {
        let (left, right) = (left.evaluate(frame, active)?, right.evaluate(frame, active)?);
        let (a, b) = (lanes::read::<T>(&left)?, lanes::read::<T>(&right)?);
        let truths = match op {
            Comparison::Equal | Comparison::Same => lanes::test_pairs(&a, &b, |a, b| a == b),
            Comparison::NotEqual => lanes::test_pairs(&a, &b, |a, b| a != b),
            Comparison::Less => lanes::test_pairs(&a, &b, |a, b| a < b),
            Comparison::LessOrEqual => lanes::test_pairs(&a, &b, |a, b| a <= b),
            Comparison::Greater => lanes::test_pairs(&b, &a, |a, b| a < b),
            Comparison::GreaterOrEqual => lanes::test_pairs(&b, &a, |a, b| a <= b),
        };
        Ok(Arc::new(BooleanArray::new(truths, NullBuffer::union(left.nulls(), right.nulls()))))
    })
}

/// For strings and booleans.
fn by_arrow(op: Comparison, left: Vector, right: Vector) -> Vector {
    let kernel = match op {
        Comparison::Equal => cmp::eq,
        Comparison::NotEqual => cmp::neq,
        Comparison::Less => cmp::lt,
        Comparison::LessOrEqual => cmp::lt_eq,
        Comparison::Greater => cmp::gt,
        Comparison::GreaterOrEqual => cmp::gt_eq,
        Comparison::Same => cmp::not_distinct,
    };
    let constant = right.as_constant().map(|value| Scalar::new(array_of([value], right.shape)));
    let (shape, fallible) = (shape_of(&left, &right), left.fallible || right.fallible);
    Vector::new(shape, fallible, move |frame: &mut Frame, active: Active| {
        let left = left.evaluate(frame, active)?;
        let truths = match &constant {
            Some(constant) => kernel(&left, constant as &dyn Datum),
            None => kernel(&left, &right.evaluate(frame, active)?),
        };
        Ok(Arc::new(truths.map_err(internal)?))
    })
}

fn by_value(op: Comparison, left: Vector, right: Vector) -> Vector {
    let shape = shape_of(&left, &right);
    let function = RowFunction::new(vec![left, right], move |values, _| {
        let unknown = op != Comparison::Same && values.iter().any(Value::is_null);
        Ok(if unknown { Value::Null } else { op.holds(values[0].cmp(&values[1])).into() })
    });
    function.each_row(shape, false)
}

fn shape_of(left: &Vector, right: &Vector) -> Shape {
    Shape::boolean(left.shape.nullable || right.shape.nullable)
}
