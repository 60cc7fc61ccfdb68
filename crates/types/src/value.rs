//! One SQL value. Its type lives beside it, in the plan or the column, so one variant serves several types.

use std::sync::Arc;

use crate::{Date, Interval, Numeric, Time, Timestamp};

/// A string that is inline up to 15 bytes and shared beyond.
pub type Text = ecow::EcoString;
pub type Bytes = ecow::EcoVec<u8>;

/// Cloning takes constant time. `Eq`, `Ord` and `Hash` are SQL's grouping equality and ascending sort order among
/// values of one type: NULL equals NULL and sorts last, NaN equals NaN and is the greatest number.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    /// `smallint`, `integer`, `bigint` and `oid`.
    Int(i64),
    Float4(f32),
    Float8(f64),
    Numeric(Numeric),
    /// `text`, `varchar` and `name`. `void` is the empty string.
    Text(Text),
    /// `character`, with its padding, which comparisons ignore.
    Char(Text),
    Bytea(Bytes),
    Date(Date),
    Time(Time),
    Timestamp(Timestamp),
    TimestampTz(Timestamp),
    Interval(Interval),
    /// One dimension, indexed from 1. No element is itself an array.
    Array(Arc<[Value]>),
}

const _: () = assert!(size_of::<Value>() == 24);

impl Value {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The bytes held outside the value itself, counted in full even where they are shared.
    pub fn heap_size(&self) -> usize {
        const HEADER: usize = 16;
        match self {
            Value::Text(text) | Value::Char(text) if text.len() > Text::INLINE_LIMIT => HEADER + text.len(),
            Value::Bytea(bytes) if bytes.capacity() > 0 => HEADER + bytes.capacity(),
            Value::Numeric(number) => number.heap_size(),
            Value::Array(items) => HEADER + size_of_val(&**items) + items.iter().map(Value::heap_size).sum::<usize>(),
            _ => 0,
        }
    }
}

macro_rules! accessors {
    ($($name:ident -> $output:ty { $($pattern:pat => $result:expr),+ })+) => {
        impl Value {
            $(
                #[inline]
                pub fn $name(&self) -> Option<$output> {
                    match self {
                        $($pattern => Some($result),)+
                        _ => None,
                    }
                }
            )+
        }
    };
}

accessors! {
    as_bool -> bool { Value::Bool(truth) => *truth }
    as_int -> i64 { Value::Int(int) => *int }
    as_f32 -> f32 { Value::Float4(float) => *float }
    as_f64 -> f64 { Value::Float8(float) => *float, Value::Float4(float) => f64::from(*float) }
    as_numeric -> &Numeric { Value::Numeric(number) => number }
    as_str -> &str { Value::Text(text) | Value::Char(text) => text.as_str() }
    as_bytes -> &[u8] { Value::Bytea(bytes) => bytes.as_slice() }
    as_date -> Date { Value::Date(date) => *date }
    as_time -> Time { Value::Time(time) => *time }
    as_timestamp -> Timestamp { Value::Timestamp(at) | Value::TimestampTz(at) => *at }
    as_interval -> Interval { Value::Interval(interval) => *interval }
    as_array -> &[Value] { Value::Array(items) => &items[..] }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident),+ $(,)?) => {
        $(
            impl From<$source> for Value {
                #[inline]
                fn from(source: $source) -> Value {
                    Value::$variant(source.into())
                }
            }
        )+
    };
}

conversions! {
    bool => Bool,
    i16 => Int,
    i32 => Int,
    u32 => Int,
    i64 => Int,
    f32 => Float4,
    f64 => Float8,
    Numeric => Numeric,
    &str => Text,
    String => Text,
    Text => Text,
    Date => Date,
    Time => Time,
    Interval => Interval,
    Vec<Value> => Array,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Value {
        source.map_or(Value::Null, Into::into)
    }
}
