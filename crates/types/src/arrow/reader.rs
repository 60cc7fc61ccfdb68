//! Reading values out of an Arrow column.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, UInt32Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;

use super::data_type;
use crate::fit::pad;
use crate::{Date, Error, Numeric, Result, Time, Timestamp, Type, Value, stored};

/// Shares the column's buffers, and has settled its type once so that reading a row is one branch.
#[derive(Clone, Debug)]
pub struct ColumnReader {
    len: usize,
    nulls: Option<NullBuffer>,
    column: Column,
}

#[derive(Clone, Debug)]
enum Column {
    Bool(BooleanBuffer),
    Int2(ScalarBuffer<i16>),
    Int4(ScalarBuffer<i32>),
    Int8(ScalarBuffer<i64>),
    Oid(ScalarBuffer<u32>),
    Float4(ScalarBuffer<f32>),
    Float8(ScalarBuffer<f64>),
    /// With the scale.
    Decimal64(ScalarBuffer<i64>, u16),
    Decimal128(ScalarBuffer<i128>, u16),
    Date(ScalarBuffer<i32>),
    Time(ScalarBuffer<i64>),
    Timestamp(ScalarBuffer<i64>),
    TimestampTz(ScalarBuffer<i64>),
    Text(StringViewArray),
    /// With the length to pad to.
    Char(StringViewArray, usize),
    Bytea(BinaryViewArray),
    Opaque(BinaryViewArray),
}

impl ColumnReader {
    /// `array` is in the form of `ty`. A `numeric` may also be any Arrow decimal, and is read at that decimal's scale.
    pub fn new(array: &ArrayRef, ty: Type) -> Result<ColumnReader> {
        let column = Column::new(array, ty.plain()).ok_or_else(|| {
            Error::internal(format!("an Arrow column of {} does not hold type {ty}", array.data_type()))
        })?;
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).cloned();
        Ok(ColumnReader { len: array.len(), nulls, column })
    }

    /// # Panics
    /// If `row` is past the end, or if an opaque column holds bytes that no builder wrote.
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        match &self.column {
            Column::Bool(values) => values.value(row).into(),
            Column::Int2(values) => values[row].into(),
            Column::Int4(values) => values[row].into(),
            Column::Int8(values) => values[row].into(),
            Column::Oid(values) => values[row].into(),
            Column::Float4(values) => values[row].into(),
            Column::Float8(values) => values[row].into(),
            Column::Decimal64(values, scale) => decimal(values[row].into(), i64::MAX.into(), *scale),
            Column::Decimal128(values, scale) => decimal(values[row], i128::MAX, *scale),
            Column::Date(values) => Date(values[row]).into(),
            Column::Time(values) => Time(values[row]).into(),
            Column::Timestamp(values) => Value::Timestamp(Timestamp(values[row])),
            Column::TimestampTz(values) => Value::TimestampTz(Timestamp(values[row])),
            Column::Text(values) => values.value(row).into(),
            Column::Char(values, length) => Value::Char(pad(values.value(row).into(), *length)),
            Column::Bytea(values) => Value::Bytea(values.value(row).into()),
            Column::Opaque(values) => {
                stored::decode(&mut values.value(row)).expect("an opaque column holds stored values")
            }
        }
    }

    /// Puts a row's value into a slot, whose text it may overwrite rather than allocate another.
    #[inline]
    pub fn assign(&self, row: usize, slot: &mut Value) {
        match (slot, self.text(row)) {
            (Value::Text(held), Some(text)) => {
                held.clear();
                held.push_str(text);
            }
            (slot, _) => *slot = self.get(row),
        }
    }

    /// A row's text without a copy. `None` for a null, and in a column of another type or of `character`.
    #[inline]
    pub fn text(&self, row: usize) -> Option<&str> {
        let Column::Text(values) = &self.column else { return None };
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| values.value(row))
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl Column {
    fn new(array: &ArrayRef, ty: Type) -> Option<Column> {
        Some(match (ty, array.data_type()) {
            (Type::Numeric(_), DataType::Decimal64(_, scale @ 0..)) => {
                Column::Decimal64(values::<Decimal64Type>(array)?, *scale as u16)
            }
            (Type::Numeric(_), DataType::Decimal128(_, scale @ 0..)) => {
                Column::Decimal128(values::<Decimal128Type>(array)?, *scale as u16)
            }
            (Type::Bool, _) => Column::Bool(array.as_boolean_opt()?.values().clone()),
            (Type::Int2, _) => Column::Int2(values::<Int16Type>(array)?),
            (Type::Int4, _) => Column::Int4(values::<Int32Type>(array)?),
            (Type::Int8, _) => Column::Int8(values::<Int64Type>(array)?),
            (Type::Oid, _) => Column::Oid(values::<UInt32Type>(array)?),
            (Type::Float4, _) => Column::Float4(values::<Float32Type>(array)?),
            (Type::Float8, _) => Column::Float8(values::<Float64Type>(array)?),
            (Type::Date, _) => Column::Date(values::<Date32Type>(array)?),
            (Type::Time(_), _) => Column::Time(values::<Time64MicrosecondType>(array)?),
            (Type::Timestamp(_), _) => Column::Timestamp(values::<TimestampMicrosecondType>(array)?),
            (Type::TimestampTz(_), _) => Column::TimestampTz(values::<TimestampMicrosecondType>(array)?),
            (Type::Char(length), _) => Column::Char(array.as_string_view_opt()?.clone(), length.unwrap_or(0) as usize),
            (Type::Bytea, _) => Column::Bytea(array.as_binary_view_opt()?.clone()),
            _ if data_type(ty) == DataType::Utf8View => Column::Text(array.as_string_view_opt()?.clone()),
            _ => Column::Opaque(array.as_binary_view_opt()?.clone()),
        })
    }
}

fn values<T: ArrowPrimitiveType>(array: &ArrayRef) -> Option<ScalarBuffer<T::Native>> {
    Some(array.as_primitive_opt::<T>()?.values().clone())
}

#[inline]
fn decimal(mantissa: i128, nan: i128, scale: u16) -> Value {
    Value::Numeric(if mantissa == nan { Numeric::NAN } else { Numeric::new(mantissa, scale) })
}
