//! Key bytes: a form of values that sorts bytewise as the values do.
//!
//! Among values of one type, equal values have equal keys and no key is a prefix of another. So the keys of several
//! columns can be joined end to end, and inverting a key's bits reverses its order. A key cannot be read back: it drops
//! whatever equality ignores.
//!
//! Every key starts with a byte from 1 to 254, except NULL's. That leaves 0 to end an array or a record.

use crate::order::{float_rank, unpadded};
use crate::{Cut, MICROS_PER_DAY, Numeric, Ranges, Value};

/// The whole key of NULL, which sorts last.
pub const NULL: u8 = 0xFF;

const END: u8 = 0;
/// Starts a key whose own first byte could be anything.
const PRESENT: u8 = 1;
/// In a string, the bytes 0 and 1 are written as this and then 1 or 2.
const ESCAPE: u8 = 1;

/// The key of 0. The eight bytes below it start negative integers, the longest first.
const ZERO: u8 = 9;
/// The integers below this are one byte. The eight bytes after theirs start the larger ones, the shortest first.
const SMALL: i64 = 238;

/// Appends the key of `value`.
#[inline]
pub fn encode(value: &Value, out: &mut impl Extend<u8>) {
    match value {
        Value::Array(_) | Value::Record(_) => encode_container(value, out),
        _ => encode_scalar(value, out),
    }
}

/// The parts, an end, and then an array's shape.
#[inline(never)]
fn encode_container(value: &Value, out: &mut impl Extend<u8>) {
    out.extend([PRESENT]);
    value.as_array().or(value.as_record()).into_iter().flatten().for_each(|item| encode(item, out));
    out.extend([END]);
    if let Value::Array(array) = value {
        array.shape_rank().for_each(|number| encode_int(number, 0, out));
    }
}

#[inline]
fn encode_scalar(value: &Value, out: &mut impl Extend<u8>) {
    match value {
        Value::Null | Value::Array(_) | Value::Record(_) => out.extend([NULL]),
        Value::Named(named) => encode_int(named.number().into(), 0, out),
        Value::Bool(truth) => encode_int((*truth).into(), 0, out),
        Value::Int(int) => encode_int(*int, 0, out),
        Value::Float4(float) => encode_float((*float).into(), out),
        Value::Float8(float) => encode_float(*float, out),
        Value::Numeric(number) => encode_numeric(number, out),
        Value::Text(text) => encode_bytes(text.as_bytes(), out),
        Value::Char(text) => encode_bytes(unpadded(text).as_bytes(), out),
        Value::Bytea(bytes) => encode_bytes(bytes, out),
        Value::Date(date) => encode_int(date.0.into(), 0, out),
        Value::Time(time) => encode_int(time.0, 0, out),
        Value::Timestamp(at) | Value::TimestampTz(at) => encode_int(at.0, 0, out),
        Value::TimeTz(time) => {
            encode_int(time.utc_micros(), 0, out);
            encode_int(-i64::from(time.offset), 0, out);
        }
        Value::Uuid(uuid) => out.extend([PRESENT].into_iter().chain(uuid.0)),
        Value::Inet(inet) => out.extend(inet.key()),
        Value::Money(cents) => encode_int(*cents, 0, out),
        Value::Ranges(ranges) => encode_ranges(ranges, out),
        Value::Json(text) => encode_bytes(text.as_bytes(), out),
        Value::Jsonb(document) => out.extend(document.key()),
        Value::Packed(packed) => encode_bytes(&packed.rank(), out),
        Value::JsonPath(path) => encode_bytes(path.as_str().as_bytes(), out),
        Value::Interval(interval) => {
            encode_int(interval.span().div_euclid(MICROS_PER_DAY.into()) as i64, 0, out);
            encode_int(interval.micros.rem_euclid(MICROS_PER_DAY), 0, out);
        }
    }
}

/// Each cut after a byte that tells its kind, and then an end.
#[inline(never)]
fn encode_ranges(ranges: &Ranges, out: &mut impl Extend<u8>) {
    out.extend([PRESENT]);
    for cut in ranges.cuts() {
        match cut {
            Cut::Start => out.extend([1]),
            Cut::At(value, after) => {
                out.extend([2]);
                encode_scalar(value, out);
                out.extend([u8::from(*after)]);
            }
            Cut::End => out.extend([3]),
        }
    }
    out.extend([END]);
}

/// A byte that gives the sign and length, then the significant bytes; all exclusive-ored with `flip`.
#[inline]
pub(crate) fn encode_int(int: i64, flip: u8, out: &mut impl Extend<u8>) {
    if (0..SMALL).contains(&int) {
        return out.extend([(ZERO + int as u8) ^ flip]);
    }
    let length = (8 - ((int ^ int >> 63).leading_zeros() / 8) as u8).max(1);
    out.extend([if int < 0 { ZERO - length } else { ZERO + (SMALL as u8 - 1) + length } ^ flip]);
    out.extend(int.to_be_bytes()[usize::from(8 - length)..].iter().map(|byte| byte ^ flip));
}

fn encode_float(float: f64, out: &mut impl Extend<u8>) {
    out.extend([PRESENT]);
    out.extend(float_rank(float).to_be_bytes());
}

pub(crate) fn encode_bytes(mut bytes: &[u8], out: &mut impl Extend<u8>) {
    out.extend([PRESENT]);
    while let Some(at) = memchr::memchr2(END, ESCAPE, bytes) {
        out.extend(bytes[..at].iter().copied().chain([ESCAPE, bytes[at] + 1]));
        bytes = &bytes[at + 1..];
    }
    out.extend(bytes.iter().copied());
    out.extend([END]);
}

/// The number's class; then the place of its first digit, and its digits two to a byte, inverted if it is negative.
pub(crate) fn encode_numeric(number: &Numeric, out: &mut impl Extend<u8>) {
    let class = match (number.is_finite(), number.is_negative()) {
        (false, true) => 1,
        (true, true) => 2,
        _ if number.is_zero() => 3,
        (true, false) => 4,
        (false, false) => 5 + u8::from(number.is_nan()),
    };
    out.extend([class]);
    let Some(scale) = number.scale().filter(|_| !number.is_zero()) else { return };
    let flip = if number.is_negative() { 0xFF } else { 0 };
    number.with_digits(|digits| {
        encode_int(digits.len() as i64 - i64::from(scale), flip, out);
        let significant = digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1);
        let byte = |pair: &[u8]| 1 + (pair[0] - b'0') * 10 + pair.get(1).map_or(0, |digit| digit - b'0');
        out.extend(digits[..significant].chunks(2).map(byte).chain([END]).map(|byte| byte ^ flip));
    });
}
