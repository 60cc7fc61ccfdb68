//! Fitting a value to a type's range and modifier, as a cast or an assignment does.

use crate::order::unpadded;
use crate::{Error, Result, Text, Type, Value, error};

/// The longest `name`, in bytes.
const NAME_LENGTH: usize = 63;

impl Value {
    /// Rounds, pads or truncates the value to `ty`. Only an `explicit` cast may cut more than blanks off a string.
    #[inline]
    pub fn fit(self, ty: Type, explicit: bool) -> Result<Value> {
        let ty = ty.plain();
        Ok(match (self, ty) {
            (Value::Int(int), _) => Value::Int(ty.check_int(int)?),
            (Value::Numeric(number), Type::Numeric(Some(digits))) => Value::Numeric(number.fit(digits)?),
            (Value::Text(text), Type::Varchar(Some(length))) => Value::Text(cut(text, length as usize, ty, explicit)?),
            (Value::Text(text), Type::Name) if text.len() > NAME_LENGTH => {
                text[..text.floor_char_boundary(NAME_LENGTH)].into()
            }
            (Value::Text(text) | Value::Char(text), Type::Char(Some(length))) => {
                Value::Char(pad(cut(text, length as usize, ty, explicit)?, length as usize))
            }
            (Value::Text(bits), Type::Bit(Some(_)) | Type::VarBit(Some(_))) => crate::bits::fit(bits, ty, explicit)?,
            (Value::Time(time), Type::Time(Some(digits))) => Value::Time(time.round(digits)),
            (Value::Interval(interval), Type::Interval(Some(shape))) => Value::Interval(shape.fit(interval)?),
            (Value::TimeTz(zoned), Type::TimeTz(Some(digits))) => {
                Value::TimeTz(crate::TimeTz { time: zoned.time.round(digits), ..zoned })
            }
            (Value::Timestamp(at), Type::Timestamp(Some(digits))) => Value::Timestamp(at.round(digits)),
            (Value::TimestampTz(at), Type::TimestampTz(Some(digits))) => Value::TimestampTz(at.round(digits)),
            (Value::Array(items), Type::Array(element)) => {
                Value::Array(items.try_map(|item| item.clone().fit(element.plain(), explicit))?)
            }
            (value, _) => value,
        })
    }
}

impl Type {
    /// Gives `int` back if this integer type can hold it.
    #[inline]
    pub fn check_int(self, int: i64) -> Result<i64> {
        let fits = match self {
            Type::Int2 => i16::try_from(int).is_ok(),
            Type::Int4 => i32::try_from(int).is_ok(),
            Type::Oid => u32::try_from(int).is_ok(),
            _ => true,
        };
        if fits { Ok(int) } else { Err(self.out_of_range()) }
    }

    /// Refuses an index on a type that has no order.
    pub fn check_indexable(self) -> Result<()> {
        if self.is_comparable() {
            return Ok(());
        }
        Err(error!(UNDEFINED_OBJECT, "data type {self} has no default operator class for access method \"btree\""))
    }

    /// The error for a result that this type cannot hold.
    #[cold]
    pub fn out_of_range(self) -> Error {
        match self {
            Type::Oid => error!(NUMERIC_VALUE_OUT_OF_RANGE, "OID out of range"),
            Type::Date | Type::Interval(_) => error!(DATETIME_FIELD_OVERFLOW, "{self} out of range"),
            Type::Time(_) | Type::TimeTz(_) => error!(DATETIME_FIELD_OVERFLOW, "time out of range"),
            Type::Timestamp(_) | Type::TimestampTz(_) => error!(DATETIME_FIELD_OVERFLOW, "timestamp out of range"),
            Type::Numeric(_) => error!(NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format"),
            Type::Float4 | Type::Float8 => error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow"),
            _ => error!(NUMERIC_VALUE_OUT_OF_RANGE, "{self} out of range"),
        }
    }
}

/// Adds blanks up to `length` characters.
pub fn pad(mut text: Text, length: usize) -> Text {
    const BLANKS: &str = "                                                                ";
    let mut missing = length.saturating_sub(text.chars().count());
    while missing > 0 {
        let step = missing.min(BLANKS.len());
        text.push_str(&BLANKS[..step]);
        missing -= step;
    }
    text
}

fn cut(text: Text, length: usize, ty: Type, explicit: bool) -> Result<Text> {
    if text.len() <= length {
        return Ok(text);
    }
    match text.char_indices().nth(length) {
        None => Ok(text),
        Some((end, _)) if explicit || unpadded(&text).len() <= end => Ok(text[..end].into()),
        Some(_) => Err(error!(STRING_DATA_RIGHT_TRUNCATION, "value too long for type {ty}")),
    }
}
