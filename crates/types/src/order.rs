//! Equality, order and hashing of values.
//!
//! SQL calls some values equal that print differently: `1.0` and `1.00`, `0` and `-0`, `1 day` and `24:00:00`.
//! The standard traits follow SQL. [`Value::identical`] and [`Value::cmp_exact`] tell such values apart, for code that
//! has to give back the very value it was given.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::{Cut, Value};

impl Value {
    /// Whether the two are equal and also print alike.
    #[inline]
    pub fn identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Timestamp(a), Value::Timestamp(b)) | (Value::TimestampTz(a), Value::TimestampTz(b)) => a == b,
            _ => self == other && self.cmp_display(other).is_eq(),
        }
    }

    /// A total order that agrees with `Ord` and breaks its ties between values that print differently.
    pub fn cmp_exact(&self, other: &Value) -> Ordering {
        self.cmp(other).then_with(|| self.cmp_display(other))
    }

    /// Orders two equal values by how they print.
    fn cmp_display(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Float4(a), Value::Float4(b)) if !a.is_nan() => a.total_cmp(b),
            (Value::Float8(a), Value::Float8(b)) if !a.is_nan() => a.total_cmp(b),
            (Value::Numeric(a), Value::Numeric(b)) => a.scale().cmp(&b.scale()),
            (Value::Jsonb(a), Value::Jsonb(b)) => a.root().as_bytes().cmp(b.root().as_bytes()),
            (Value::Packed(a), Value::Packed(b)) => a.bytes().cmp(b.bytes()),
            (Value::Char(a), Value::Char(b)) => a.len().cmp(&b.len()),
            (Value::Interval(a), Value::Interval(b)) => (a.months, a.days).cmp(&(b.months, b.days)),
            (Value::Array(a), Value::Array(b)) => cmp_displays(a.iter(), b.iter()),
            (Value::Ranges(a), Value::Ranges(b)) => {
                cmp_displays(a.cuts().filter_map(Cut::value), b.cuts().filter_map(Cut::value))
            }
            (Value::Record(a), Value::Record(b)) => cmp_displays(a.iter(), b.iter()),
            (Value::Named(a), Value::Named(b)) => a.name().cmp(b.name()),
            _ => Ordering::Equal,
        }
    }

    /// Places NULL last, and keeps the order total across types.
    fn rank(&self) -> u8 {
        match self {
            Value::Bool(_) => 0,
            Value::Int(_) => 1,
            Value::Float4(_) => 2,
            Value::Float8(_) => 3,
            Value::Numeric(_) => 4,
            Value::Text(_) => 5,
            Value::Char(_) => 6,
            Value::Bytea(_) => 7,
            Value::Date(_) => 8,
            Value::Time(_) => 9,
            Value::Timestamp(_) => 10,
            Value::TimestampTz(_) => 11,
            Value::Interval(_) => 12,
            Value::Array(_) => 13,
            Value::Record(_) => 30,
            Value::Named(_) => 31,
            Value::TimeTz(_) => 40,
            Value::Uuid(_) => 41,
            Value::Json(_) => 42,
            Value::Jsonb(_) => 43,
            Value::JsonPath(_) => 44,
            Value::Inet(_) => 50,
            Value::Money(_) => 51,
            Value::Ranges(_) => 52,
            Value::Packed(_) => 60,
            Value::Null => u8::MAX,
        }
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Float4(a), Value::Float4(b)) => float_rank((*a).into()).cmp(&float_rank((*b).into())),
            (Value::Float8(a), Value::Float8(b)) => float_rank(*a).cmp(&float_rank(*b)),
            (Value::Numeric(a), Value::Numeric(b)) => a.cmp(b),
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            (Value::Char(a), Value::Char(b)) => unpadded(a).cmp(unpadded(b)),
            (Value::Bytea(a), Value::Bytea(b)) => a.cmp(b),
            (Value::Date(a), Value::Date(b)) => a.cmp(b),
            (Value::Time(a), Value::Time(b)) => a.cmp(b),
            (Value::Timestamp(a), Value::Timestamp(b)) | (Value::TimestampTz(a), Value::TimestampTz(b)) => a.cmp(b),
            (Value::Interval(a), Value::Interval(b)) => a.cmp(b),
            (Value::TimeTz(a), Value::TimeTz(b)) => a.cmp(b),
            (Value::Uuid(a), Value::Uuid(b)) => a.cmp(b),
            (Value::Inet(a), Value::Inet(b)) => a.cmp(b),
            (Value::Money(a), Value::Money(b)) => a.cmp(b),
            (Value::Ranges(a), Value::Ranges(b)) => a.cmp(b),
            (Value::Json(a), Value::Json(b)) => a.cmp(b),
            (Value::Jsonb(a), Value::Jsonb(b)) => a.cmp(b),
            (Value::JsonPath(a), Value::JsonPath(b)) => a.as_str().cmp(b.as_str()),
            (Value::Array(a), Value::Array(b)) => a.cmp(b),
            (Value::Record(a), Value::Record(b)) => a.cmp(b),
            (Value::Named(a), Value::Named(b)) => a.number().cmp(&b.number()),
            (Value::Packed(a), Value::Packed(b)) => a.compare(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Timestamp(a), Value::Timestamp(b)) | (Value::TimestampTz(a), Value::TimestampTz(b)) => a == b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Null => state.write_u8(2),
            Value::Bool(truth) => truth.hash(state),
            Value::Int(int) => int.hash(state),
            Value::Float4(float) => float_rank((*float).into()).hash(state),
            Value::Float8(float) => float_rank(*float).hash(state),
            Value::Numeric(number) => number.hash(state),
            Value::Text(text) => text.as_str().hash(state),
            Value::Char(text) => unpadded(text).hash(state),
            Value::Bytea(bytes) => bytes.hash(state),
            Value::Date(date) => date.hash(state),
            Value::Time(time) => time.hash(state),
            Value::Timestamp(at) | Value::TimestampTz(at) => at.hash(state),
            Value::Interval(interval) => interval.hash(state),
            Value::TimeTz(time) => time.hash(state),
            Value::Uuid(uuid) => uuid.hash(state),
            Value::Inet(inet) => inet.hash(state),
            Value::Money(cents) => cents.hash(state),
            Value::Ranges(ranges) => ranges.hash(state),
            Value::Json(text) => text.as_str().hash(state),
            Value::Jsonb(document) => document.hash(state),
            Value::JsonPath(path) => path.as_str().hash(state),
            Value::Packed(packed) => packed.rank().hash(state),
            Value::Array(items) => items.hash(state),
            Value::Record(fields) => fields.hash(state),
            Value::Named(named) => named.number().hash(state),
        }
    }
}

fn cmp_displays<'a>(first: impl Iterator<Item = &'a Value>, second: impl Iterator<Item = &'a Value>) -> Ordering {
    let mut orders = first.zip(second).map(|(a, b)| a.cmp_display(b));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// An integer that sorts as SQL sorts the float: the two zeros are one, and every NaN is the greatest value.
#[inline]
pub(crate) fn float_rank(float: f64) -> u64 {
    if float.is_nan() {
        return u64::MAX;
    }
    if float < 0.0 { !float.to_bits() } else { float.to_bits() | 1 << 63 }
}

/// A `character` value without its trailing blanks.
#[inline]
pub(crate) fn unpadded(text: &str) -> &str {
    let length = text.bytes().rposition(|byte| byte != b' ').map_or(0, |last| last + 1);
    &text[..length]
}
