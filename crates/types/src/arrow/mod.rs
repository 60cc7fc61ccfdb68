//! The Arrow form of columns.
//!
//! Each form is chosen so that Arrow's own comparisons agree with SQL's where they can. `character(n)` is held without
//! its padding, which reading restores. A `numeric` that fits an Arrow decimal is one, with NaN as the greatest integer.
//! The types that Arrow has no exact match for are *opaque*: binary columns of the [`stored`](crate::stored) form,
//! which can be moved but not compared.

mod builder;
mod reader;
mod texts;

use arrow_schema::{DataType, TimeUnit};

pub use arrow_array::ArrayRef;
pub use builder::ColumnBuilder;
pub use reader::ColumnReader;
pub use texts::{Field, SharedText};

pub use crate::fit::pad;
use crate::{Digits, Type};

pub fn data_type(ty: Type) -> DataType {
    match ty {
        Type::Domain(_) => data_type(ty.plain()),
        Type::Internal(crate::Internal::Tid) => DataType::BinaryView,
        Type::Letter | Type::Internal(_) => DataType::Utf8View,
        Type::Record(_) | Type::Enum(_) | Type::Reg(_) | Type::Int2Vector | Type::OidVector => DataType::BinaryView,
        Type::Bool => DataType::Boolean,
        Type::Int2 => DataType::Int16,
        Type::Int4 => DataType::Int32,
        Type::Int8 => DataType::Int64,
        Type::Oid => DataType::UInt32,
        Type::Float4 => DataType::Float32,
        Type::Float8 => DataType::Float64,
        Type::Text | Type::Varchar(_) | Type::Char(_) | Type::Name | Type::Unknown | Type::Void => DataType::Utf8View,
        Type::Bit(_) | Type::VarBit(_) | Type::Mac | Type::Mac8 => DataType::Utf8View,
        Type::Inet | Type::Cidr | Type::Money | Type::Range(_) | Type::Multirange(_) => DataType::BinaryView,
        Type::Date => DataType::Date32,
        Type::Time(_) => DataType::Time64(TimeUnit::Microsecond),
        Type::Timestamp(_) => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::TimestampTz(_) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        Type::Numeric(Some(Digits { precision: precision @ ..=38, scale }))
            if (0..=precision as i16).contains(&scale) =>
        {
            let decimal = if precision <= 18 { DataType::Decimal64 } else { DataType::Decimal128 };
            decimal(precision as u8, scale as i8)
        }
        Type::TimeTz(_) | Type::Uuid | Type::Json | Type::Jsonb | Type::JsonPath => DataType::BinaryView,
        Type::Bytea | Type::Numeric(_) | Type::Interval(_) | Type::Array(_) | Type::Packed(_) => DataType::BinaryView,
    }
}

pub fn is_opaque(ty: Type) -> bool {
    ty.plain() != Type::Bytea && data_type(ty) == DataType::BinaryView
}
