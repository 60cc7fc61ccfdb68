//! Changes of form that leave the values alone, and the forms in which Arrow's equality and order are SQL's.

use weir_types::arrow::is_opaque;
use weir_types::{Bytes, Digits, Numeric, Type, Value};

use super::{Origin, RowFunction, Vector};
use crate::lanes::{self, Lane};
use crate::native::{Op, Operator};
use crate::shape::{Shape, Span, WIDE_DIGITS, power_of_ten};

/// The same values in the form of `shape`, which must be able to hold them.
pub fn convert(vector: Vector, shape: Shape) -> Vector {
    if vector.shape.ty == shape.ty {
        return vector;
    }
    if let Origin::Constant(value) = &vector.origin {
        let span = shape.span.and(shape.stored_integer(value)).map(Span::point).or(shape.span);
        return Vector::constant_as(value.clone(), Shape { span, ..shape });
    }
    if vector.shape.span.is_some() && shape.span.is_some() && vector.shape.scale() == shape.scale() {
        return scaled(vector, 1, shape);
    }
    RowFunction::new(vec![vector], |values, _| Ok(values[0].clone())).each_row(shape, false)
}

/// A vector whose bits are equal, and whose Arrow order is ascending, where SQL says so of the given one's values.
pub fn key(vector: Vector) -> Vector {
    let nullable = vector.shape.nullable;
    match vector.shape.ty {
        Type::Float4 | Type::Float8 => {
            let rank = |value: &Value| value.as_f64().map(float_rank).into();
            if let Some(value) = vector.as_constant() {
                return Vector::constant(rank(value), Type::Int8);
            }
            let function = RowFunction::new(vec![vector], move |values, _| Ok(rank(&values[0])));
            let shape = Shape::bigint(Span::BIGINT, nullable);
            function.unary(0, shape, false, |float| (float_rank(float), false)).computing(Op::Rank, function.arguments)
        }
        Type::Char(None) => {
            map_values(vector, Type::Text, |value| value.as_str().map(|text| text.trim_end_matches(' ')).into())
        }
        ty if is_opaque(ty) => encoded(vector),
        _ => vector,
    }
}

/// A [`key`] in one of the few Arrow types that every path of DataFusion's merge handles.
pub fn sort_key(vector: Vector) -> Vector {
    let key = key(vector);
    if matches!(key.shape.ty, Type::Numeric(_)) && !key.shape.is_wide() {
        let shape = Shape::bigint(Span::BIGINT, key.shape.nullable);
        return scaled(key, 1, shape);
    }
    key
}

/// Keys, as those of [`key`], of one Arrow type for the two sides of an equality.
pub fn join_keys(left: Vector, right: Vector) -> (Vector, Vector) {
    if let Some((left, right)) = aligned(&left, &right) {
        let wide = left.shape.is_wide() || right.shape.is_wide();
        let ty = if wide { Type::Numeric(Some(Digits { precision: WIDE_DIGITS, scale: 0 })) } else { Type::Int8 };
        let widen = |vector: Vector| scaled(vector.clone(), 1, Shape { ty, ..vector.shape });
        return (widen(left), widen(right));
    }
    if let Type::Numeric(_) = left.shape.ty { (encoded(left), encoded(right)) } else { (key(left), key(right)) }
}

/// Both vectors with one scale, if both are stored as integers and stay within 128 bits.
pub(super) fn aligned(left: &Vector, right: &Vector) -> Option<(Vector, Vector)> {
    let scale = left.shape.scale().max(right.shape.scale());
    Some((rescaled(left, scale)?, rescaled(right, scale)?))
}

/// The same numbers with `scale` digits after the point, which is no fewer than they have.
pub(super) fn rescaled(vector: &Vector, scale: u16) -> Option<Vector> {
    let span = vector.shape.span?;
    if scale == vector.shape.scale() {
        return Some(vector.clone());
    }
    let factor = power_of_ten(scale - vector.shape.scale())?;
    let shape = Shape::decimal(scale, span.times(Span::point(factor))?, vector.shape.nullable)?;
    if vector.as_constant().is_some() {
        return Some(Vector::constant_as(Numeric::new(span.min * factor, scale).into(), shape));
    }
    Some(scaled(vector.clone(), factor, shape))
}

/// Multiplies the stored integers by a positive factor. The products must fit `shape`, of 64 bits or 128.
pub(super) fn scaled(vector: Vector, factor: i128, shape: Shape) -> Vector {
    fn multiply<T: Lane>(vector: Vector, factor: i128, shape: Shape) -> Vector {
        let factor = T::from_integer(factor);
        Vector::new(shape, vector.fallible, move |frame, active| {
            let array = vector.evaluate(frame, active)?;
            let mut values = lanes::read::<T>(&array)?;
            if factor != T::ONE {
                values = values.iter().map(|value| value.mul_wrapping(factor)).collect();
            }
            lanes::write(values, array.nulls().cloned(), shape)
        })
    }
    if factor == 1 && vector.shape.ty == shape.ty {
        return vector;
    }
    let origin = Origin::Scaled(vector.clone().into(), factor);
    let product = if shape.is_wide() { multiply::<i128> } else { multiply::<i64> };
    let result = product(vector.clone(), factor, shape).with_origin(origin);
    match factor {
        1 => result.computing(Op::Same, vec![vector]),
        _ => result.computing(Op::Integer(Operator::Multiply, None), vec![vector, Vector::integer(factor)]),
    }
}

/// The bytes of an index key, which any value has.
fn encoded(vector: Vector) -> Vector {
    map_values(vector, Type::Bytea, |value| {
        if value.is_null() {
            return Value::Null;
        }
        let mut bytes = Bytes::new();
        weir_types::key::encode(value, &mut bytes);
        Value::Bytea(bytes)
    })
}

fn map_values(vector: Vector, ty: Type, map: fn(&Value) -> Value) -> Vector {
    if let Origin::Constant(value) = &vector.origin {
        return Vector::constant(map(value), ty);
    }
    let shape = Shape { nullable: vector.shape.nullable, ..Shape::of(ty) };
    RowFunction::new(vec![vector], move |values, _| Ok(map(&values[0]))).each_row(shape, false)
}

/// An integer that sorts as SQL sorts the float: the two zeros are one, and every NaN is the greatest.
#[inline]
fn float_rank(float: f64) -> i64 {
    let magnitude = float.abs().to_bits() as i64;
    match float {
        _ if float.is_nan() => i64::MAX,
        _ if float < 0.0 => -magnitude,
        _ => magnitude,
    }
}
