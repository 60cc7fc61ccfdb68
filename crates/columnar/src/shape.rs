//! What is known of a column before any of its rows is read: its Arrow form and the range of its values.
//!
//! Storage knows the least and greatest value of each group, and arithmetic on those ranges bounds every expression.
//! If `price` is at most 104949.50 and `discount` lies between 0.00 and 0.10, then `price * (1 - discount)` has scale 4
//! and a mantissa below 1.1e9, so it is computed in 64 bits with no test for overflow. A `numeric` that cannot be
//! bounded by 128 bits, may be NaN, or has no one scale takes the opaque form and is computed a row at a time.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use weir_storage::Bounds;
use weir_types::arrow::{data_type, is_opaque};
use weir_types::{Digits, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The type whose Arrow form the column has. It holds the same values as the SQL type, but may be another:
    /// an `integer` sum is kept as `bigint`, and a bare `numeric` of known scale as `numeric(18, s)`.
    pub ty: Type,
    /// Bounds on the stored integers. Present for each type that is stored and ordered as an integer, except for a
    /// decimal that may be NaN.
    pub span: Option<Span>,
    pub nullable: bool,
}

/// An inclusive range of integers, empty if `min > max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub min: i128,
    pub max: i128,
}

const NARROW_DIGITS: u16 = 18;
pub const WIDE_DIGITS: u16 = 38;

impl Shape {
    /// Any values of a SQL type, in the form that storage gives them.
    pub fn of(ty: Type) -> Shape {
        let ty = match ty {
            Type::Varchar(_) | Type::Name => Type::Text,
            Type::Numeric(_) | Type::Char(_) if !is_opaque(ty) => ty,
            _ => ty.base(),
        };
        Shape { ty, span: Span::of_type(ty), nullable: true }
    }

    pub fn of_value(value: &Value, ty: Type) -> Shape {
        if let Some((mantissa, scale)) = value.as_numeric().and_then(|number| number.to_parts())
            && let Some(shape) = Shape::decimal(scale, Span::point(mantissa), false)
        {
            return shape;
        }
        let shape = Shape::of(ty.base());
        let span = shape.span.map(|_| Span::point(shape.stored_integer(value).unwrap_or(0)));
        Shape { span, nullable: value.is_null(), ..shape }
    }

    /// A stored column of type `ty`, whose parts have these bounds.
    pub fn of_bounds(ty: Type, bounds: &[Bounds]) -> Shape {
        let shape = Shape { nullable: bounds.iter().any(|bounds| bounds.has_nulls), ..Shape::of(ty) };
        if !shape.is_stored_as_integer() {
            return shape;
        }
        let ends = bounds.iter().flat_map(|bounds| bounds.min.iter().chain(&bounds.max));
        let points: Option<Vec<Span>> = ends.map(|value| shape.stored_integer(value).map(Span::point)).collect();
        Shape { span: points.map(|points| points.into_iter().reduce(Span::hull).unwrap_or(Span::point(0))), ..shape }
    }

    pub fn boolean(nullable: bool) -> Shape {
        Shape { ty: Type::Bool, span: None, nullable }
    }

    pub fn bigint(span: Span, nullable: bool) -> Shape {
        Shape { ty: Type::Int8, span: Some(span), nullable }
    }

    /// The narrowest decimal that holds these mantissas, if any does.
    pub fn decimal(scale: u16, span: Span, nullable: bool) -> Option<Shape> {
        let fits = |digits: &u16| scale <= *digits && Span::of_digits(*digits).is_some_and(|all| all.covers(span));
        let precision = [NARROW_DIGITS, WIDE_DIGITS].into_iter().find(fits)?;
        Some(Shape { ty: Type::Numeric(Some(Digits { precision, scale: scale as i16 })), span: Some(span), nullable })
    }

    /// The shape of a column that mixes the values of several, all of the SQL type `ty`.
    pub fn union(shapes: &[Shape], ty: Type) -> Shape {
        let nullable = shapes.iter().any(|shape| shape.nullable);
        let fallback = Shape { nullable, ..Shape::of(ty.base()) };
        let Some((first, rest)) = shapes.split_first() else { return fallback };
        let span = first.span.and_then(|span| rest.iter().try_fold(span, |all, shape| Some(all.hull(shape.span?))));
        match span {
            _ if rest.iter().all(|shape| shape.ty == first.ty) => Shape { ty: first.ty, span, nullable },
            Some(span) if ty.base() != Type::NUMERIC => Shape::bigint(span, nullable),
            Some(span) if rest.iter().all(|shape| shape.scale() == first.scale()) => {
                Shape::decimal(first.scale(), span, nullable).unwrap_or(fallback)
            }
            _ => fallback,
        }
    }

    pub fn data_type(self) -> DataType {
        data_type(self.ty)
    }

    /// The digits after the point of a decimal, and 0 for anything else.
    pub fn scale(self) -> u16 {
        if let Type::Numeric(Some(digits)) = self.ty { digits.scale.unsigned_abs() } else { 0 }
    }

    pub fn is_stored_as_integer(self) -> bool {
        self.span.is_some() || matches!(self.ty, Type::Numeric(Some(_)))
    }

    /// Whether the stored integers take 128 bits.
    pub fn is_wide(self) -> bool {
        matches!(self.ty, Type::Numeric(Some(digits)) if digits.precision > NARROW_DIGITS)
    }

    /// Whether a column of this shape that has these bounds may have a value whose stored integer is in `span`.
    pub fn may_reach(self, bounds: &Bounds, span: Span) -> bool {
        let Bounds { min: Some(min), max: Some(max), .. } = bounds else { return false };
        let ends = self.stored_integer(min).zip(self.stored_integer(max));
        ends.is_none_or(|(min, max)| !Span::new(min, max).intersection(span).is_empty())
    }

    /// The integer that stands for `value` in this form, if one does exactly.
    pub fn stored_integer(self, value: &Value) -> Option<i128> {
        match value {
            Value::Int(int) => Some((*int).into()),
            Value::Date(date) => Some(date.0.into()),
            Value::Time(time) => Some(time.0.into()),
            Value::Timestamp(at) | Value::TimestampTz(at) => Some(at.0.into()),
            Value::Numeric(number) if !is_opaque(self.ty) && number.min_scale()? <= self.scale() => {
                number.to_scaled(self.scale())
            }
            _ => None,
        }
    }
}

impl Span {
    pub const EMPTY: Span = Span { min: 1, max: 0 };
    pub const INTEGER: Span = Span::new(i32::MIN as i128, i32::MAX as i128);
    pub const BIGINT: Span = Span::new(i64::MIN as i128, i64::MAX as i128);

    pub const fn new(min: i128, max: i128) -> Span {
        Span { min, max }
    }

    pub const fn point(value: i128) -> Span {
        Span::new(value, value)
    }

    /// The integers of at most so many digits.
    pub fn of_digits(digits: u16) -> Option<Span> {
        power_of_ten(digits).map(|limit| Span::new(1 - limit, limit - 1))
    }

    pub fn of_type(ty: Type) -> Option<Span> {
        match ty {
            Type::Int2 => Some(Span::new(i16::MIN.into(), i16::MAX.into())),
            Type::Int4 | Type::Date => Some(Span::INTEGER),
            Type::Oid => Some(Span::new(0, u32::MAX.into())),
            Type::Int8 | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_) => Some(Span::BIGINT),
            _ => None,
        }
    }

    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    #[inline]
    pub fn contains(self, value: i128) -> bool {
        self.min <= value && value <= self.max
    }

    pub fn covers(self, other: Span) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn hull(self, other: Span) -> Span {
        Span::new(self.min.min(other.min), self.max.max(other.max))
    }

    pub fn intersection(self, other: Span) -> Span {
        Span::new(self.min.max(other.min), self.max.min(other.max))
    }

    /// The part that lies within `limits`, or their nearer end if none does.
    pub fn clamped(self, limits: Span) -> Span {
        Span::new(self.min.clamp(limits.min, limits.max), self.max.clamp(limits.min, limits.max))
    }

    pub fn plus(self, other: Span) -> Option<Span> {
        Some(Span::new(self.min.checked_add(other.min)?, self.max.checked_add(other.max)?))
    }

    pub fn negated(self) -> Span {
        Span::new(self.max.saturating_neg(), self.min.saturating_neg())
    }

    pub fn times(self, other: Span) -> Option<Span> {
        let by = |factor: i128| {
            Some(Span::point(self.min.checked_mul(factor)?).hull(Span::point(self.max.checked_mul(factor)?)))
        };
        Some(by(other.min)?.hull(by(other.max)?))
    }

    /// The integers that fall in this span once multiplied by the positive `factor`.
    pub fn before_scaling(self, factor: i128) -> Span {
        let round_up = i128::from(self.min.rem_euclid(factor) != 0);
        Span::new(self.min.div_euclid(factor) + round_up, self.max.div_euclid(factor))
    }
}

pub fn power_of_ten(exponent: u16) -> Option<i128> {
    10i128.checked_pow(exponent.into())
}

/// Columns are known by position, so their names only have to differ.
pub fn schema(shapes: &[Shape]) -> SchemaRef {
    let field = |(index, shape): (usize, &Shape)| Field::new(format!("c{index}"), shape.data_type(), true);
    Arc::new(Schema::new(shapes.iter().enumerate().map(field).collect::<Vec<_>>()))
}
