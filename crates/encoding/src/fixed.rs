//! The types of a fixed width, as 64-bit integers. A float is its bits, and a wide decimal is two integers.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, UInt32Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use weir_types::arrow::data_type;
use weir_types::{Date, Numeric, Time, Timestamp, Type, Value};

use crate::Selection;
use crate::numbers::Numbers;

/// Some rows of a column, to be read as values.
pub struct Unpacked {
    numbers: Vec<i64>,
    ty: Type,
}

impl Unpacked {
    pub(crate) fn new(numbers: Vec<i64>, ty: Type) -> Unpacked {
        Unpacked { numbers, ty }
    }

    /// For the commonest types this has nothing to drop.
    #[inline(always)]
    pub fn assign(&self, row: usize, slot: &mut Value) {
        let number = self.numbers[row];
        match (slot, self.ty) {
            (Value::Int(slot), Type::Int2 | Type::Int4 | Type::Int8) => *slot = number,
            (Value::Timestamp(slot), Type::Timestamp(_)) | (Value::TimestampTz(slot), Type::TimestampTz(_)) => {
                *slot = Timestamp(number);
            }
            (Value::Bool(slot), Type::Bool) => *slot = number as i32 != 0,
            (slot, ty) => *slot = value(number, ty),
        }
    }
}

/// The integers of an array that is not of wide decimals.
pub fn integers(array: &ArrayRef) -> Vec<i64> {
    match array.data_type() {
        DataType::Boolean => filled(array.as_boolean().values().iter().map(i64::from).collect(), array),
        DataType::Int16 => natives::<i16>(array, i64::from),
        DataType::UInt32 => natives::<u32>(array, i64::from),
        DataType::Int32 | DataType::Date32 | DataType::Float32 => natives::<i32>(array, i64::from),
        _ => natives::<i64>(array, |value| value),
    }
}

/// The lower half of each wide decimal, and what that lacks: 0 for all that fit 64 bits.
pub fn halves(array: &ArrayRef) -> [Vec<i64>; 2] {
    let upper = |value: i128| (value.wrapping_sub((value as i64).into()) >> 64) as i64;
    [natives::<i128>(array, |value| value as i64), natives::<i128>(array, upper)]
}

pub fn select(numbers: &Numbers, selection: &Selection<'_>, ty: Type, nulls: Option<NullBuffer>) -> ArrayRef {
    let narrow = || numbers.select(selection, |value| value as i32);
    let whole = || numbers.select(selection, |value| value);
    match data_type(ty) {
        DataType::Boolean => {
            let truths = narrow();
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(truths.len(), |row| truths[row] != 0), nulls))
        }
        DataType::Int16 => primitive::<Int16Type, _>(numbers.select(selection, |value| value as i16), ty, nulls),
        DataType::Int32 => primitive::<Int32Type, _>(narrow(), ty, nulls),
        DataType::UInt32 => primitive::<UInt32Type, _>(narrow(), ty, nulls),
        DataType::Date32 => primitive::<Date32Type, _>(narrow(), ty, nulls),
        DataType::Float32 => primitive::<Float32Type, _>(narrow(), ty, nulls),
        DataType::Float64 => primitive::<Float64Type, _>(whole(), ty, nulls),
        DataType::Decimal64(..) => primitive::<Decimal64Type, _>(whole(), ty, nulls),
        DataType::Time64(_) => primitive::<Time64MicrosecondType, _>(whole(), ty, nulls),
        DataType::Timestamp(..) => primitive::<TimestampMicrosecondType, _>(whole(), ty, nulls),
        _ => primitive::<Int64Type, _>(whole(), ty, nulls),
    }
}

pub fn select_wide(halves: &[Numbers; 2], selection: &Selection<'_>, ty: Type, nulls: Option<NullBuffer>) -> ArrayRef {
    let [lower, upper] = halves.each_ref().map(|half| half.select(selection, |value| value));
    primitive::<Decimal128Type, _>(lower.into_iter().zip(upper).map(|(a, b)| joined(a, b)).collect(), ty, nulls)
}

#[inline]
pub fn value(number: i64, ty: Type) -> Value {
    match ty {
        Type::Bool => Value::Bool(number as i32 != 0),
        Type::Float4 => Value::Float4(f32::from_bits(number as u32)),
        Type::Float8 => Value::Float8(f64::from_bits(number as u64)),
        Type::Numeric(_) => decimal(number.into(), i64::MAX.into(), ty),
        Type::Date => Value::Date(Date(number as i32)),
        Type::Time(_) => Value::Time(Time(number)),
        Type::Timestamp(_) => Value::Timestamp(Timestamp(number)),
        Type::TimestampTz(_) => Value::TimestampTz(Timestamp(number)),
        _ => Value::Int(number),
    }
}

#[inline]
pub fn wide_value(halves: &[Numbers; 2], row: usize, ty: Type) -> Value {
    decimal(joined(halves[0].get(row), halves[1].get(row)), i128::MAX, ty)
}

#[inline]
fn joined(lower: i64, upper: i64) -> i128 {
    (i128::from(upper) << 64).wrapping_add(lower.into())
}

#[inline]
fn decimal(mantissa: i128, nan: i128, ty: Type) -> Value {
    Value::Numeric(match ty {
        Type::Numeric(Some(digits)) if mantissa != nan => Numeric::new(mantissa, digits.scale as u16),
        _ => Numeric::NAN,
    })
}

fn natives<T: ArrowNativeType>(array: &ArrayRef, cast: impl Fn(T) -> i64) -> Vec<i64> {
    let data = array.to_data();
    let values = ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
    filled(values.iter().map(|value| cast(*value)).collect(), array)
}

/// Gives each null the value before it, which widens no range and breaks no run.
fn filled(mut values: Vec<i64>, array: &ArrayRef) -> Vec<i64> {
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        let mut last = nulls.valid_indices().next().map_or(0, |row| values[row]);
        for (value, is_valid) in values.iter_mut().zip(nulls) {
            last = if is_valid { *value } else { last };
            *value = last;
        }
    }
    values
}

/// `N` is as wide as `T`'s numbers, and has their bits.
fn primitive<T: ArrowPrimitiveType, N: ArrowNativeType>(
    values: Vec<N>,
    ty: Type,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let len = values.len();
    Arc::new(PrimitiveArray::<T>::new(ScalarBuffer::new(values.into(), 0, len), nulls).with_data_type(data_type(ty)))
}
