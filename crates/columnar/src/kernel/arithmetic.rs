//! `+`, `-`, `*`, `/` and `%` on integers, decimals, floats and dates.

use weir_types::Type;

use super::calendar::PLAIN_DAYS;
use super::form::aligned;
use super::{RowFunction, Vector};
use crate::lanes::Lane;
use crate::native::{Op, Operator};
use crate::shape::{Shape, Span};

/// A fast form of the operator `name`, whose arguments have `types` and whose result has `ty`.
pub fn operator(name: &str, function: &RowFunction, types: &[Type], ty: Type) -> Option<Vector> {
    match (types, ty) {
        ([left, right], _) if left.is_integer() && right.is_integer() && ty.is_integer() => integer(name, function, ty),
        ([Type::Numeric(_), Type::Numeric(_)], Type::Numeric(_)) => decimal(name, function),
        ([Type::Float8, Type::Float8], Type::Float8) => float(name, function),
        ([Type::Date, Type::Int4], Type::Date) | ([Type::Date, Type::Date], Type::Int4) => date(name, function, ty),
        ([_], _) if name == "-" => negation(function, ty),
        _ => None,
    }
}

fn negation(function: &RowFunction, ty: Type) -> Option<Vector> {
    let input = function.arguments.first()?.shape;
    let span = input.span?.negated();
    let shape = match ty {
        Type::Numeric(_) => Shape::decimal(input.scale(), span, input.nullable)?,
        _ if ty.is_integer() && Span::of_type(ty)?.covers(span) => Shape::bigint(span, input.nullable),
        _ => return None,
    };
    if shape.is_wide() {
        return Some(function.unary(0, shape, false, |value: i128| (value.wrapping_neg(), false)));
    }
    let negated = function.unary(0, shape, false, |value: i64| (value.wrapping_neg(), false));
    Some(
        negated
            .computing(Op::Integer(Operator::Subtract, None), vec![Vector::integer(0), function.arguments[0].clone()]),
    )
}

fn integer(name: &str, function: &RowFunction, ty: Type) -> Option<Vector> {
    let (left, right) = spans(function)?;
    let limits = Span::of_type(ty)?;
    let exact = match name {
        "/" => left.hull(left.negated()),
        "%" => left.hull(Span::point(0)).intersection(right.hull(right.negated())),
        _ => result_span(name, left, right)?,
    };
    let shape = Shape::bigint(exact.clamped(limits), function.has_nullable_argument());
    let fallible = !limits.covers(exact) || (matches!(name, "/" | "%") && right.contains(0));
    let (min, max) = (limits.min as i64, limits.max as i64);
    let judge = move |(result, overflowed): (i64, bool)| (result, overflowed | (result < min) | (result > max));
    let or_doubt = move |result: Option<i64>| judge((result.unwrap_or(0), result.is_none()));
    let result = match name {
        "/" => function.binary(shape, fallible, move |a: i64, b| or_doubt(a.checked_div(b))),
        "%" => function.binary(shape, fallible, move |a: i64, b| or_doubt(a.checked_rem(b))),
        _ if !fallible => return wrapping::<i64>(name, function, shape),
        "+" => function.binary(shape, true, move |a: i64, b| judge(a.overflowing_add(b))),
        "-" => function.binary(shape, true, move |a: i64, b| judge(a.overflowing_sub(b))),
        _ => function.binary(shape, true, move |a: i64, b| judge(a.overflowing_mul(b))),
    };
    let op = Op::Integer(Operator::named(name)?, fallible.then_some((min, max)));
    Some(result.computing(op, function.arguments.clone()))
}

/// A quotient is left to the row function, since its scale depends on its value.
fn decimal(name: &str, function: &RowFunction) -> Option<Vector> {
    let [left, right] = function.arguments.as_slice() else { return None };
    let (function, scale) = if name == "*" {
        (function.clone(), left.shape.scale() + right.shape.scale())
    } else {
        let (left, right) = aligned(left, right)?;
        let scale = left.shape.scale();
        (function.of(vec![left, right]), scale)
    };
    let (left, right) = spans(&function)?;
    let shape = Shape::decimal(scale, result_span(name, left, right)?, function.has_nullable_argument())?;
    if shape.is_wide() { wrapping::<i128>(name, &function, shape) } else { wrapping::<i64>(name, &function, shape) }
}

fn float(name: &str, function: &RowFunction) -> Option<Vector> {
    let shape = Shape { nullable: function.has_nullable_argument(), ..Shape::of(Type::Float8) };
    let sum = |result: f64| (result, !result.is_finite());
    let product =
        |a: f64, b: f64, result: f64| (result, !result.is_finite() | (result == 0.0) & (a != 0.0) & (b != 0.0));
    let result = match name {
        "+" => function.binary(shape, true, move |a: f64, b| sum(a + b)),
        "-" => function.binary(shape, true, move |a: f64, b| sum(a - b)),
        "*" => function.binary(shape, true, move |a, b| product(a, b, a * b)),
        "/" => function.binary(shape, true, move |a, b| product(a, b, a / b)),
        _ => return None,
    };
    Some(result.computing(Op::Float(Operator::named(name)?), function.arguments.clone()))
}

/// Only where the bounds rule out infinite dates and overflow.
fn date(name: &str, function: &RowFunction, ty: Type) -> Option<Vector> {
    let (left, right) = spans(function)?;
    let span = result_span(name, left, right)?;
    if !PLAIN_DAYS.covers(left) || !PLAIN_DAYS.covers(right) || (ty == Type::Date && !PLAIN_DAYS.covers(span)) {
        return None;
    }
    wrapping::<i32>(name, function, Shape { ty, span: Some(span), nullable: function.has_nullable_argument() })
}

/// For results that are known to fit.
fn wrapping<T: Lane>(name: &str, function: &RowFunction, shape: Shape) -> Option<Vector> {
    let result = match name {
        "+" => function.binary(shape, false, |a: T, b| (a.add_wrapping(b), false)),
        "-" => function.binary(shape, false, |a: T, b| (a.sub_wrapping(b), false)),
        "*" => function.binary(shape, false, |a: T, b| (a.mul_wrapping(b), false)),
        _ => return None,
    };
    Some(result.computing(Op::Integer(Operator::named(name)?, None), function.arguments.clone()))
}

fn result_span(name: &str, left: Span, right: Span) -> Option<Span> {
    match name {
        "+" => left.plus(right),
        "-" => left.plus(right.negated()),
        "*" => left.times(right),
        _ => None,
    }
}

fn spans(function: &RowFunction) -> Option<(Span, Span)> {
    let [left, right] = function.arguments.as_slice() else { return None };
    left.shape.span.zip(right.shape.span)
}
