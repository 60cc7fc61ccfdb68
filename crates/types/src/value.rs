//! One SQL value. Its type lives beside it, in the plan or the column, so one variant serves several types.

use std::sync::Arc;

use crate::json::{JsonPath, Jsonb};
use crate::search::{TsQuery, TsVector};
use crate::{
    Array, Date, Inet, Interval, Named, Numeric, Packed, Packing, Ranges, Time, TimeTz, Timestamp, Type, Uuid,
};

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
    /// `text`, `varchar` and `name`; also bit strings and MAC addresses, as their text. `void` is the empty string.
    Text(Text),
    /// `character`, with its padding, which comparisons ignore.
    Char(Text),
    Bytea(Bytes),
    Date(Date),
    Time(Time),
    Timestamp(Timestamp),
    TimestampTz(Timestamp),
    TimeTz(TimeTz),
    Interval(Interval),
    Uuid(Uuid),
    /// Valid JSON, as it was written.
    Json(Text),
    Jsonb(Jsonb),
    JsonPath(JsonPath),
    /// `inet` and `cidr`.
    Inet(Inet),
    /// In cents.
    Money(i64),
    /// A range or a multirange.
    Ranges(Ranges),
    Array(Array),
    /// Its type has the names and types of the fields.
    Record(Arc<[Value]>),
    /// An enum's label, or a `regclass` or one of its kin.
    Named(Named),
    /// `tsvector` and `tsquery`.
    Packed(Packed),
}

const _: () = assert!(size_of::<Value>() == 24);

/// What a shared allocation takes beside its contents.
const HEADER: usize = 16;

impl Value {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The `"char"` that is this byte.
    pub fn letter(byte: u8) -> Value {
        match byte {
            0 => "".into(),
            1..128 => (&*char::from(byte).encode_utf8(&mut [0])).into(),
            _ => format!("\\{byte:o}").into(),
        }
    }

    /// The byte of a `"char"`.
    pub fn as_letter(&self) -> Option<u8> {
        let text = self.as_str()?;
        Some(text.get(1..).and_then(|octal| u8::from_str_radix(octal, 8).ok()).or(text.bytes().next()).unwrap_or(0))
    }

    #[inline]
    pub fn as_ts_vector(&self) -> Option<TsVector<'_>> {
        self.as_packed(Packing::TsVector).map(TsVector::new)
    }

    pub fn as_ts_query(&self) -> Option<TsQuery<'_>> {
        self.as_packed(Packing::TsQuery).map(TsQuery::new)
    }

    #[inline]
    fn as_packed(&self, packing: Packing) -> Option<&[u8]> {
        if let Value::Packed(packed) = self { (packed.packing() == packing).then(|| packed.bytes()) } else { None }
    }

    /// A type that can hold the value, for a field of a record whose shape is unknown.
    pub fn natural_type(&self) -> Type {
        match self {
            Value::Bool(_) => Type::Bool,
            Value::Int(int) if i32::try_from(*int).is_ok() => Type::Int4,
            Value::Int(_) => Type::Int8,
            Value::Float4(_) => Type::Float4,
            Value::Float8(_) => Type::Float8,
            Value::Numeric(_) => Type::NUMERIC,
            Value::Char(_) => Type::CHAR,
            Value::Bytea(_) => Type::Bytea,
            Value::Date(_) => Type::Date,
            Value::Time(_) => Type::TIME,
            Value::Timestamp(_) => Type::TIMESTAMP,
            Value::TimestampTz(_) => Type::TIMESTAMPTZ,
            Value::Interval(_) => Type::INTERVAL,
            Value::Array(items) => {
                let types = || items.iter().filter(|item| !item.is_null()).map(Value::natural_type);
                types().find(|ty| *ty != Type::Int4).or_else(|| types().next()).unwrap_or(Type::Text).array()
            }
            Value::Record(_) => Type::RECORD,
            Value::Uuid(_) => Type::Uuid,
            Value::Json(_) => Type::Json,
            Value::Jsonb(_) => Type::Jsonb,
            Value::JsonPath(_) => Type::JsonPath,
            Value::TimeTz(_) => Type::TIMETZ,
            Value::Inet(inet) => {
                if inet.is_cidr() {
                    Type::Cidr
                } else {
                    Type::Inet
                }
            }
            Value::Money(_) => Type::Money,
            Value::Packed(packed) => Type::Packed(packed.packing()),
            _ => Type::Text,
        }
    }

    /// The bytes held outside the value itself, counted in full even where they are shared.
    #[inline(always)]
    pub fn heap_size(&self) -> usize {
        match self {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Timestamp(_) | Value::TimestampTz(_) => 0,
            Value::Text(text) | Value::Char(text) | Value::Json(text) => {
                usize::from(text.len() > Text::INLINE_LIMIT) * (HEADER + text.len())
            }
            _ => self.heap_size_of_rarer(),
        }
    }

    fn heap_size_of_rarer(&self) -> usize {
        match self {
            Value::Packed(packed) => HEADER + packed.stored().len(),
            Value::Bytea(bytes) if bytes.capacity() > 0 => HEADER + bytes.capacity(),
            Value::Numeric(number) => number.heap_size(),
            Value::Jsonb(document) => HEADER + document.root().as_bytes().len(),
            Value::JsonPath(path) => path.heap_size(),
            Value::Ranges(ranges) => HEADER + ranges.heap_size(),
            Value::Array(array) => HEADER + array.heap_size(),
            Value::Named(named) => HEADER + named.heap_size(),
            Value::Record(items) => HEADER + size_of_val(&**items) + items.iter().map(Value::heap_size).sum::<usize>(),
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
    as_time_tz -> TimeTz { Value::TimeTz(time) => *time }
    as_jsonb -> &Jsonb { Value::Jsonb(document) => document }
    as_json_path -> &JsonPath { Value::JsonPath(path) => path }
    as_uuid -> Uuid { Value::Uuid(uuid) => *uuid }
    as_inet -> Inet { Value::Inet(inet) => *inet }
    as_cents -> i64 { Value::Money(cents) => *cents }
    as_ranges -> &Ranges { Value::Ranges(ranges) => ranges }
    as_interval -> Interval { Value::Interval(interval) => *interval }
    as_record -> &[Value] { Value::Record(fields) => &fields[..] }
    as_named -> &Named { Value::Named(named) => named }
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
    String => Text,
    Text => Text,
    Date => Date,
    Time => Time,
    Interval => Interval,
    TimeTz => TimeTz,
    Uuid => Uuid,
    Jsonb => Jsonb,
    Vec<Value> => Array,
    Array => Array,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Value {
        source.map_or(Value::Null, Into::into)
    }
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Value {
        // `Text::from` copies a long string a byte at a time.
        let mut copy = Text::with_capacity(text.len());
        copy.push_str(text);
        Value::Text(copy)
    }
}
