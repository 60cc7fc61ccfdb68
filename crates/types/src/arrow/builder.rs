//! Building an Arrow column from values.

use arrow_array::builder::{ArrayBuilder, BinaryViewBuilder, BooleanBuilder, PrimitiveBuilder, StringViewBuilder};
use arrow_array::types::{
    Date32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, UInt32Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType};
use arrow_schema::DataType;

use super::{data_type, is_opaque};
use crate::order::unpadded;
use crate::text::number::{parse_float, parse_int};
use crate::{Date, Locale, Numeric, Result, Timestamp, Type, Value, stored};

pub struct ColumnBuilder {
    pub(super) ty: Type,
    pub(super) len: usize,
    pub(super) column: Column,
    /// The address and length of the last text that strings point into, and its number among the column's buffers.
    pub(super) shared: Option<((usize, usize), u32)>,
}

pub(super) enum Column {
    Bool(BooleanBuilder),
    Int2(PrimitiveBuilder<Int16Type>),
    Int4(PrimitiveBuilder<Int32Type>),
    Int8(PrimitiveBuilder<Int64Type>),
    Oid(PrimitiveBuilder<UInt32Type>),
    Float4(PrimitiveBuilder<Float32Type>),
    Float8(PrimitiveBuilder<Float64Type>),
    /// With the scale.
    Decimal64(PrimitiveBuilder<Decimal64Type>, u16),
    Decimal128(PrimitiveBuilder<Decimal128Type>, u16),
    Date(PrimitiveBuilder<Date32Type>),
    Time(PrimitiveBuilder<Time64MicrosecondType>),
    Timestamp(PrimitiveBuilder<TimestampMicrosecondType>),
    Text(StringViewBuilder),
    Unpadded(StringViewBuilder),
    Bytea(BinaryViewBuilder),
    /// With room to encode one value.
    Opaque(BinaryViewBuilder, Vec<u8>),
}

/// Evaluates `$action` on the builder, whichever it is.
macro_rules! with_builder {
    ($column:expr, $builder:ident => $action:expr) => {
        match $column {
            Column::Bool($builder) => $action,
            Column::Int2($builder) => $action,
            Column::Int4($builder) => $action,
            Column::Int8($builder) => $action,
            Column::Oid($builder) => $action,
            Column::Float4($builder) => $action,
            Column::Float8($builder) => $action,
            Column::Decimal64($builder, _) => $action,
            Column::Decimal128($builder, _) => $action,
            Column::Date($builder) => $action,
            Column::Time($builder) => $action,
            Column::Timestamp($builder) => $action,
            Column::Text($builder) | Column::Unpadded($builder) => $action,
            Column::Bytea($builder) | Column::Opaque($builder, _) => $action,
        }
    };
}

impl ColumnBuilder {
    pub fn new(ty: Type, capacity: usize) -> ColumnBuilder {
        let ty = ty.plain();
        let column = match data_type(ty) {
            DataType::Boolean => Column::Bool(BooleanBuilder::with_capacity(capacity)),
            DataType::Int16 => Column::Int2(primitive(ty, capacity)),
            DataType::Int32 => Column::Int4(primitive(ty, capacity)),
            DataType::Int64 => Column::Int8(primitive(ty, capacity)),
            DataType::UInt32 => Column::Oid(primitive(ty, capacity)),
            DataType::Float32 => Column::Float4(primitive(ty, capacity)),
            DataType::Float64 => Column::Float8(primitive(ty, capacity)),
            DataType::Decimal64(_, scale) => Column::Decimal64(primitive(ty, capacity), scale as u16),
            DataType::Decimal128(_, scale) => Column::Decimal128(primitive(ty, capacity), scale as u16),
            DataType::Date32 => Column::Date(primitive(ty, capacity)),
            DataType::Time64(_) => Column::Time(primitive(ty, capacity)),
            DataType::Timestamp(..) => Column::Timestamp(primitive(ty, capacity)),
            DataType::Utf8View if matches!(ty, Type::Char(Some(_))) => {
                Column::Unpadded(StringViewBuilder::with_capacity(capacity))
            }
            DataType::Utf8View => Column::Text(StringViewBuilder::with_capacity(capacity)),
            _ if is_opaque(ty) => Column::Opaque(BinaryViewBuilder::with_capacity(capacity), Vec::new()),
            _ => Column::Bytea(BinaryViewBuilder::with_capacity(capacity)),
        };
        ColumnBuilder { ty, len: 0, column, shared: None }
    }

    /// Appends NULL or a value that has been fitted to the column's type.
    ///
    /// # Panics
    /// If the column cannot hold the value. That is a fault of the caller, and storing anything else would lose data.
    #[inline]
    pub fn push(&mut self, value: &Value) {
        let pushed = self.column.push(value);
        assert!(pushed.is_some(), "a column of type {} cannot hold {value:?}", self.ty);
        self.len += 1;
    }

    /// Appends what [`Value::parse`] makes of `text`. The common types go straight into the column.
    #[inline]
    pub fn push_text(&mut self, text: &str, locale: &Locale) -> Result<()> {
        if self.column.push_text(text, self.ty, locale)? {
            self.len += 1;
        } else {
            self.push(&Value::parse(text, self.ty, locale)?);
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Takes the column, and leaves the builder empty.
    pub fn finish(&mut self) -> ArrayRef {
        (self.len, self.shared) = (0, None);
        with_builder!(&mut self.column, builder => ArrayBuilder::finish(builder))
    }
}

impl Column {
    #[inline]
    fn push(&mut self, value: &Value) -> Option<()> {
        match (self, value) {
            (column, Value::Null) => with_builder!(column, builder => builder.append_null()),
            (Column::Bool(builder), Value::Bool(truth)) => builder.append_value(*truth),
            (Column::Int2(builder), Value::Int(int)) => builder.append_value((*int).try_into().ok()?),
            (Column::Int4(builder), Value::Int(int)) => builder.append_value((*int).try_into().ok()?),
            (Column::Int8(builder), Value::Int(int)) => builder.append_value(*int),
            (Column::Oid(builder), Value::Int(int)) => builder.append_value((*int).try_into().ok()?),
            (Column::Float4(builder), Value::Float4(float)) => builder.append_value(*float),
            (Column::Float8(builder), Value::Float8(float)) => builder.append_value(*float),
            (Column::Decimal64(builder, scale), Value::Numeric(number)) => {
                builder.append_value(if number.is_nan() {
                    i64::MAX
                } else {
                    number.to_scaled(*scale)?.try_into().ok()?
                });
            }
            (Column::Decimal128(builder, scale), Value::Numeric(number)) => {
                builder.append_value(if number.is_nan() { i128::MAX } else { number.to_scaled(*scale)? });
            }
            (Column::Date(builder), Value::Date(date)) => builder.append_value(date.0),
            (Column::Time(builder), Value::Time(time)) => builder.append_value(time.0),
            (Column::Timestamp(builder), Value::Timestamp(at) | Value::TimestampTz(at)) => builder.append_value(at.0),
            (Column::Text(builder), Value::Text(text) | Value::Char(text)) => builder.append_value(text.as_str()),
            (Column::Unpadded(builder), Value::Text(text) | Value::Char(text)) => builder.append_value(unpadded(text)),
            (Column::Bytea(builder), Value::Bytea(bytes)) => builder.append_value(bytes.as_slice()),
            (Column::Opaque(builder, buffer), _) => {
                buffer.clear();
                stored::encode(value, buffer);
                builder.append_value(buffer.as_slice());
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether the text has been appended. If not, it needs the general way.
    #[inline]
    fn push_text(&mut self, text: &str, ty: Type, locale: &Locale) -> Result<bool> {
        match (self, ty) {
            (Column::Int2(builder), _) => builder.append_value(parse_int(text, ty)? as i16),
            (Column::Int4(builder), _) => builder.append_value(parse_int(text, ty)? as i32),
            (Column::Int8(builder), _) => builder.append_value(parse_int(text, ty)?),
            (Column::Float8(builder), _) => builder.append_value(parse_float(text, ty)?),
            (Column::Date(builder), _) => builder.append_value(Date::parse(text, locale)?.0),
            (Column::Timestamp(builder), Type::Timestamp(digits) | Type::TimestampTz(digits)) => {
                let parse = if matches!(ty, Type::Timestamp(_)) { Timestamp::parse } else { Timestamp::parse_zoned };
                let at = parse(text, locale)?;
                builder.append_value(digits.map_or(at, |digits| at.round(digits)).0);
            }
            (Column::Decimal64(builder, _), Type::Numeric(Some(digits))) => {
                let number = Numeric::parse(text)?.fit(digits)?;
                builder.append_value(number.to_parts().map_or(i64::MAX, |(mantissa, _)| mantissa as i64));
            }
            (Column::Text(builder), Type::Text | Type::Varchar(None)) => builder.append_value(text),
            (Column::Text(builder), Type::Varchar(Some(length))) if text.len() <= length as usize => {
                builder.append_value(text);
            }
            (Column::Unpadded(builder), Type::Char(Some(length))) if text.len() <= length as usize => {
                builder.append_value(unpadded(text));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn primitive<T: ArrowPrimitiveType>(ty: Type, capacity: usize) -> PrimitiveBuilder<T> {
    PrimitiveBuilder::with_capacity(capacity).with_data_type(data_type(ty))
}
