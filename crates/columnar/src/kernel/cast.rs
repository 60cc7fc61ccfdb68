//! The casts that need no more than arithmetic, and `round` of a decimal, which is one of them.

use weir_functions::cast_is_noop;
use weir_types::{Digits, MICROS_PER_DAY, Type};

use super::calendar::PLAIN_DAYS;
use super::form::{rescaled, scaled};
use super::{RowFunction, Vector};
use crate::native::Op;
use crate::shape::{Shape, Span, power_of_ten};

/// `utc` tells whether local time is UTC.
pub fn cast(input: Vector, from: Type, to: Type, explicit: bool, utc: bool) -> Vector {
    let function = RowFunction::new(vec![input], move |values, context| {
        weir_functions::cast(values[0].clone(), from, to, explicit, context.locale())
    });
    fast(&function, from, to, utc).unwrap_or_else(|| function.each_row(Shape::of(to), true))
}

fn fast(function: &RowFunction, from: Type, to: Type, utc: bool) -> Option<Vector> {
    let input = function.arguments.first()?;
    let exact = from.is_integer() || matches!(from, Type::Numeric(_));
    match (input.shape.ty, to) {
        _ if cast_is_noop(from, to) => Some(input.clone()),
        // The stored form has already lost the padding that this cast removes.
        (Type::Char(Some(_)), Type::Text | Type::Varchar(None)) => Some(input.clone().relabelled(Type::Text)),
        (Type::Date, Type::Timestamp(_)) => midnight(input, to),
        (Type::Date, Type::TimestampTz(_)) if utc => midnight(input, to),
        (Type::Timestamp(_), Type::Date) => day(function, input),
        (Type::TimestampTz(_), Type::Date) if utc => day(function, input),
        (Type::Float4, Type::Float8) => {
            Some(function.unary(0, Shape { ty: to, ..input.shape }, false, |float: f64| (float, false)))
        }
        (_, Type::Float8) if exact => to_float(function, input),
        (_, Type::Numeric(None)) if exact => as_decimal(input),
        (_, Type::Numeric(Some(Digits { precision, scale }))) if exact => {
            narrow(function, scale.try_into().ok()?, Span::of_digits(precision), to)
        }
        _ if exact && to.is_integer() => narrow(function, 0, Span::of_type(to), to),
        _ => None,
    }
}

pub fn round(function: &RowFunction, types: &[Type]) -> Option<Vector> {
    let scale = match (types, function.arguments.get(1)) {
        ([Type::Numeric(_)], _) => 0,
        ([Type::Numeric(_), Type::Int4], Some(digits)) => digits.as_constant()?.as_int()?.try_into().ok()?,
        _ => return None,
    };
    narrow(function, scale, Some(Span::new(i128::MIN, i128::MAX)), Type::NUMERIC)
}

fn midnight(date: &Vector, ty: Type) -> Option<Vector> {
    let days = date.shape.span.filter(|span| PLAIN_DAYS.covers(*span))?;
    let factor = MICROS_PER_DAY.into();
    Some(scaled(date.clone(), factor, Shape { ty: ty.base(), span: days.times(Span::point(factor)), ..date.shape }))
}

fn day(function: &RowFunction, timestamp: &Vector) -> Option<Vector> {
    let (micros, per_day) = (timestamp.shape.span?, MICROS_PER_DAY.into());
    let days = Span::new(micros.min.div_euclid(per_day), micros.max.div_euclid(per_day));
    let shape = Shape { ty: Type::Date, span: Some(days), ..timestamp.shape };
    let truncate = |micros: i64| (micros.div_euclid(MICROS_PER_DAY) as i32, false);
    PLAIN_DAYS.covers(days).then(|| function.unary(0, shape, false, truncate))
}

/// One division rounds correctly if both its operands are exact as floats.
fn to_float(function: &RowFunction, input: &Vector) -> Option<Vector> {
    const EXACT: Span = Span::new(-(1 << 53), 1 << 53);
    let (span, scale) = (input.shape.span?, input.shape.scale());
    if !(EXACT.covers(span) && scale <= 22 || Span::BIGINT.covers(span) && scale == 0) {
        return None;
    }
    let divisor = power_of_ten(scale)? as f64;
    let shape = Shape { ty: Type::Float8, span: None, ..input.shape };
    let float = function.unary(0, shape, false, move |mantissa: i64| (mantissa as f64 / divisor, false));
    Some(float.computing(Op::ToFloat, vec![input.clone(), Vector::constant(divisor.into(), Type::Float8)]))
}

fn as_decimal(input: &Vector) -> Option<Vector> {
    if let Type::Numeric(_) = input.shape.ty {
        return Some(input.clone());
    }
    Some(scaled(input.clone(), 1, Shape::decimal(0, input.shape.span?, input.shape.nullable)?))
}

/// Rounds the first argument to `scale`, halves away from zero, and doubts a result outside `limits`.
fn narrow(function: &RowFunction, scale: u16, limits: Option<Span>, ty: Type) -> Option<Vector> {
    let (input, limits) = (function.arguments.first()?, limits?);
    let span = input.shape.span?;
    if ty.is_integer() && input.shape.ty.is_integer() && limits.covers(span) {
        return Some(input.clone());
    }
    if !ty.is_integer()
        && scale >= input.shape.scale()
        && let Some(widened) = as_decimal(input).and_then(|decimal| rescaled(&decimal, scale))
        && widened.shape.span.is_some_and(|span| limits.covers(span))
    {
        return Some(widened);
    }
    let factor = power_of_ten(scale.saturating_sub(input.shape.scale()))?;
    let divisor = power_of_ten(input.shape.scale().saturating_sub(scale))?;
    let round = move |mantissa: i128| match divisor {
        1 => mantissa.wrapping_mul(factor),
        _ => mantissa.wrapping_add(divisor / 2 * mantissa.signum()) / divisor,
    };
    span.times(Span::point(factor))?;
    let exact = Span::new(round(span.min), round(span.max));
    let (span, nullable) = (exact.clamped(limits), input.shape.nullable);
    let shape = if ty.is_integer() { Shape::bigint(span, nullable) } else { Shape::decimal(scale, span, nullable)? };
    let judged = move |mantissa| {
        let rounded = round(mantissa);
        (rounded, !limits.contains(rounded))
    };
    let fallible = !limits.covers(exact);
    if shape.is_wide() {
        return Some(function.unary(0, shape, fallible, judged));
    }
    Some(function.unary(0, shape, fallible, move |mantissa| {
        let (rounded, doubt) = judged(mantissa);
        (rounded as i64, doubt)
    }))
}
