//! The form in which values are kept on disk. It describes itself, keeps a value exactly, and never changes.
//!
//! A value is a tag byte and then:
//!
//! | tag | value | what follows |
//! |---|---|---|
//! | 0, 1, 2 | NULL, false, true | nothing |
//! | 3 | integer | signed varint |
//! | 4, 5 | `real`, `double precision` | its bits, little-endian |
//! | 6 | `numeric` with a 64-bit mantissa | varint scale, signed varint mantissa |
//! | 7 | other finite `numeric` | varint scale, then as bytes the mantissa in little-endian two's complement |
//! | 8, 9, 10 | `numeric` NaN, infinity, negative infinity | nothing |
//! | 11, 12, 13 | text, `character`, `bytea` | bytes |
//! | 14, 15, 16, 17 | date, time, timestamp, `timestamptz` | signed varint |
//! | 18 | interval | signed varints: months, days, microseconds |
//! | 19 | array that is empty, or has one dimension from 1 | varint length, values |
//! | 20 | other array | varint number of dimensions, for each a signed lower bound and a length, then as for 19 |
//! | 21, 22 | record, `int2vector` or `oidvector` | as for 19 |
//! | 23 | enum label, `regclass` and its kin | varint number, the name as bytes |
//! | 40 | `timetz` | signed varints: microseconds, seconds east of UTC |
//! | 41 | `uuid` | its 16 bytes |
//! | 42, 43, 44 | `json`, `jsonb`, `jsonpath` | as bytes: the text, the [binary form](crate::json), the text |
//! | 50 | `inet`, `cidr` | as on the wire: family, prefix, whether it is a `cidr`, the address after its length |
//! | 51 | `money` | signed varint |
//! | 52, 53 | range, multirange | varint number of bounds; each 0 or 3 for no lower or upper one, or 1 or 2 and a value |
//! | 60 | `tsvector`, `tsquery` | as bytes: the number of its [`Packing`](crate::Packing), and its [own form](crate::search) |
//! | 128 + n | the integer n, below 128 | nothing |
//!
//! A varint holds seven bits a byte, lowest first, with the top bit set on all but the last. A signed one moves the sign
//! to the lowest bit. Bytes follow their length as a varint.

use num_bigint::BigInt;

use crate::defined::MOST_DEPTH;
use crate::json::{JsonPath, Jsonb};
use crate::{
    Array, Cut, Date, Dimension, Error, Inet, Interval, Named, Numeric, Packed, Ranges, Result, Span, Time, TimeTz,
    Timestamp, Uuid, Value, error,
};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT4: u8 = 4;
const FLOAT8: u8 = 5;
const NUMERIC: u8 = 6;
const LONG_NUMERIC: u8 = 7;
const NAN: u8 = 8;
const INFINITY: u8 = 9;
const NEGATIVE_INFINITY: u8 = 10;
const TEXT: u8 = 11;
const CHAR: u8 = 12;
const BYTEA: u8 = 13;
const DATE: u8 = 14;
const TIME: u8 = 15;
const TIMESTAMP: u8 = 16;
const TIMESTAMPTZ: u8 = 17;
const INTERVAL: u8 = 18;
const ARRAY: u8 = 19;
const SHAPED_ARRAY: u8 = 20;
const RECORD: u8 = 21;
const VECTOR: u8 = 22;
const NAMED: u8 = 23;
const TIMETZ: u8 = 40;
const UUID: u8 = 41;
const JSON: u8 = 42;
const JSONB: u8 = 43;
const JSONPATH: u8 = 44;
const INET: u8 = 50;
const MONEY: u8 = 51;
const RANGE: u8 = 52;
const MULTIRANGE: u8 = 53;
const PACKED: u8 = 60;
const SMALL_INT: u8 = 128;

pub fn encode(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(truth) => out.push(if *truth { TRUE } else { FALSE }),
        Value::Int(small @ 0..128) => out.push(SMALL_INT + *small as u8),
        Value::Int(int) => put_signed(*int, tagged(INT, out)),
        Value::Float4(float) => tagged(FLOAT4, out).extend(float.to_le_bytes()),
        Value::Float8(float) => tagged(FLOAT8, out).extend(float.to_le_bytes()),
        Value::Numeric(number) => encode_numeric(number, out),
        Value::Text(text) => put_bytes(text.as_bytes(), tagged(TEXT, out)),
        Value::Char(text) => put_bytes(text.as_bytes(), tagged(CHAR, out)),
        Value::Bytea(bytes) => put_bytes(bytes, tagged(BYTEA, out)),
        Value::Date(date) => put_signed(date.0.into(), tagged(DATE, out)),
        Value::Time(time) => put_signed(time.0, tagged(TIME, out)),
        Value::Timestamp(at) => put_signed(at.0, tagged(TIMESTAMP, out)),
        Value::TimestampTz(at) => put_signed(at.0, tagged(TIMESTAMPTZ, out)),
        Value::TimeTz(zoned) => {
            put_signed(zoned.time.0, tagged(TIMETZ, out));
            put_signed(zoned.offset.into(), out);
        }
        Value::Uuid(uuid) => tagged(UUID, out).extend(uuid.0),
        Value::Inet(inet) => inet.write_binary(tagged(INET, out)),
        Value::Money(cents) => put_signed(*cents, tagged(MONEY, out)),
        Value::Ranges(ranges) => encode_ranges(ranges, out),
        Value::Json(text) => put_bytes(text.as_bytes(), tagged(JSON, out)),
        Value::Jsonb(document) => put_bytes(document.root().as_bytes(), tagged(JSONB, out)),
        Value::JsonPath(path) => put_bytes(path.as_str().as_bytes(), tagged(JSONPATH, out)),
        Value::Interval(interval) => {
            put_signed(interval.months.into(), tagged(INTERVAL, out));
            put_signed(interval.days.into(), out);
            put_signed(interval.micros, out);
        }
        Value::Array(array) if array.is_list() => put_values(array, tagged(ARRAY, out)),
        Value::Array(array) if array.is_vector() => put_values(array, tagged(VECTOR, out)),
        Value::Array(array) => {
            put_varint(array.dimensions().len() as u64, tagged(SHAPED_ARRAY, out));
            for dimension in array.dimensions() {
                put_signed(dimension.lower.into(), out);
                put_varint(dimension.length as u64, out);
            }
            put_values(array, out);
        }
        Value::Packed(packed) => put_bytes(packed.stored(), tagged(PACKED, out)),
        Value::Record(fields) => put_values(fields, tagged(RECORD, out)),
        Value::Named(named) => {
            put_varint(named.number().into(), tagged(NAMED, out));
            put_bytes(named.name().as_bytes(), out);
        }
    }
}

/// Reads one value off the front of `input`. This and the other readers fail with XX001 on damaged bytes.
pub fn decode(input: &mut &[u8]) -> Result<Value> {
    // Each level of a type may be an array of the next.
    decode_within(input, 2 * MOST_DEPTH + 1)
}

#[inline]
pub fn put_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn get_varint(input: &mut &[u8]) -> Result<u64> {
    let mut number = 0;
    for (index, &byte) in input.iter().take(10).enumerate() {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 && (index < 9 || byte <= 1) {
            *input = &input[index + 1..];
            return Ok(number);
        }
    }
    Err(damaged())
}

#[inline]
pub fn put_signed(number: i64, out: &mut Vec<u8>) {
    put_varint((number << 1 ^ number >> 63) as u64, out);
}

#[inline]
pub fn get_signed(input: &mut &[u8]) -> Result<i64> {
    get_varint(input).map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
}

#[inline]
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[inline]
pub fn get_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length: usize = narrow(get_varint(input)?)?;
    input.split_off(..length).ok_or_else(damaged)
}

#[inline]
pub fn get_str<'a>(input: &mut &'a [u8]) -> Result<&'a str> {
    str::from_utf8(get_bytes(input)?).map_err(|_| damaged())
}

pub(crate) fn put_values(values: &[Value], out: &mut Vec<u8>) {
    put_varint(values.len() as u64, out);
    values.iter().for_each(|value| encode(value, out));
}

/// `room` is how many more containers may lie within each other.
#[inline]
fn decode_within(input: &mut &[u8], room: usize) -> Result<Value> {
    match get_chunk(input)? {
        [tag @ ARRAY..=VECTOR] => decode_container(tag, input, room.checked_sub(1).ok_or_else(damaged)?),
        [tag] => decode_scalar(tag, input),
    }
}

fn decode_container(tag: u8, input: &mut &[u8], room: usize) -> Result<Value> {
    let depth = if tag == SHAPED_ARRAY { get_varint(input)? } else { 0 };
    let dimension =
        |_| Ok(Dimension { lower: narrow(get_signed(input)?)?, length: narrow::<u32>(get_varint(input)?)? as usize });
    let dimensions = (0..depth).map(dimension).collect::<Result<Vec<_>>>()?;
    let items = (0..get_varint(input)?).map(|_| decode_within(input, room)).collect::<Result<Vec<_>>>()?;
    Ok(match tag {
        ARRAY => items.into(),
        VECTOR => Array::vector(items).into(),
        RECORD => Value::Record(items.into()),
        _ => Array::new(items, &dimensions).map_err(|_| damaged())?.into(),
    })
}

pub(crate) fn encode_numeric(number: &Numeric, out: &mut Vec<u8>) {
    if let Some((mantissa, scale)) = number.to_parts()
        && let Ok(mantissa) = i64::try_from(mantissa)
    {
        put_varint(scale.into(), tagged(NUMERIC, out));
        return put_signed(mantissa, out);
    }
    match number.to_big() {
        Some((mantissa, scale)) => {
            put_varint(scale.into(), tagged(LONG_NUMERIC, out));
            put_bytes(&mantissa.to_signed_bytes_le(), out);
        }
        None if number.is_nan() => out.push(NAN),
        None => out.push(if number.is_negative() { NEGATIVE_INFINITY } else { INFINITY }),
    }
}

fn decode_scalar(tag: u8, input: &mut &[u8]) -> Result<Value> {
    Ok(match tag {
        NULL => Value::Null,
        FALSE | TRUE => Value::Bool(tag == TRUE),
        SMALL_INT.. => Value::Int((tag - SMALL_INT).into()),
        INT => Value::Int(get_signed(input)?),
        FLOAT4 => f32::from_le_bytes(get_chunk(input)?).into(),
        FLOAT8 => f64::from_le_bytes(get_chunk(input)?).into(),
        NUMERIC => {
            let scale = narrow(get_varint(input)?)?;
            Numeric::new(get_signed(input)?.into(), scale).into()
        }
        LONG_NUMERIC => {
            let scale = narrow(get_varint(input)?)?;
            Numeric::from_big(BigInt::from_signed_bytes_le(get_bytes(input)?), scale).map_err(|_| damaged())?.into()
        }
        NAN => Numeric::NAN.into(),
        INFINITY => Numeric::INFINITY.into(),
        NEGATIVE_INFINITY => Numeric::NEG_INFINITY.into(),
        TEXT => Value::Text(get_str(input)?.into()),
        CHAR => Value::Char(get_str(input)?.into()),
        BYTEA => Value::Bytea(get_bytes(input)?.into()),
        DATE => Date(narrow(get_signed(input)?)?).into(),
        TIME => Time(get_signed(input)?).into(),
        TIMESTAMP => Value::Timestamp(Timestamp(get_signed(input)?)),
        TIMESTAMPTZ => Value::TimestampTz(Timestamp(get_signed(input)?)),
        TIMETZ => TimeTz { time: Time(get_signed(input)?), offset: narrow(get_signed(input)?)? }.into(),
        UUID => Uuid(get_chunk(input)?).into(),
        INET => Inet::read_binary(input, None).map_err(|_| damaged())?.into(),
        MONEY => Value::Money(get_signed(input)?),
        RANGE | MULTIRANGE => decode_ranges(tag, input)?.into(),
        JSON => Value::Json(get_str(input)?.into()),
        JSONB => Jsonb::from_stored(get_bytes(input)?).into(),
        JSONPATH => Value::JsonPath(JsonPath::parse(get_str(input)?).map_err(|_| damaged())?),
        PACKED => Packed::from_stored(get_bytes(input)?).ok_or_else(damaged)?.into(),
        NAMED => Named::new(narrow(get_varint(input)?)?, get_str(input)?).into(),
        INTERVAL => Interval::new(narrow(get_signed(input)?)?, narrow(get_signed(input)?)?, get_signed(input)?).into(),
        _ => return Err(damaged()),
    })
}

fn encode_ranges(ranges: &Ranges, out: &mut Vec<u8>) {
    put_varint(2 * ranges.spans().len() as u64, tagged(if ranges.is_multirange() { MULTIRANGE } else { RANGE }, out));
    for cut in ranges.cuts() {
        match cut {
            Cut::Start => out.push(0),
            Cut::At(value, after) => encode(value, tagged(1 + u8::from(*after), out)),
            Cut::End => out.push(3),
        }
    }
}

fn decode_ranges(tag: u8, input: &mut &[u8]) -> Result<Ranges> {
    let count = get_varint(input)? / 2;
    let mut cut = || match get_chunk(input)? {
        [0] => Ok(Cut::Start),
        [side @ (1 | 2)] => match get_chunk(input)? {
            [RANGE | MULTIRANGE] => Err(damaged()),
            [tag] => Ok(Cut::At(decode_scalar(tag, input)?, side == 2)),
        },
        [3] => Ok(Cut::End),
        _ => Err(damaged()),
    };
    let spans = (0..count).map(|_| Span::between(cut()?, cut()?).ok_or_else(damaged));
    let mut spans = spans.collect::<Result<Vec<_>>>()?;
    Ok(if tag == RANGE { Ranges::one(spans.pop()) } else { Ranges::many(spans) })
}

fn tagged(tag: u8, out: &mut Vec<u8>) -> &mut Vec<u8> {
    out.push(tag);
    out
}

fn get_chunk<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    let (chunk, rest) = input.split_first_chunk().ok_or_else(damaged)?;
    *input = rest;
    Ok(*chunk)
}

fn narrow<T>(number: impl TryInto<T>) -> Result<T> {
    number.try_into().map_err(|_| damaged())
}

#[cold]
fn damaged() -> Error {
    error!(DATA_CORRUPTED, "a stored value is damaged")
}
