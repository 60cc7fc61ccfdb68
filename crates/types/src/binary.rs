//! The binary form of values in PostgreSQL's protocol: big-endian, with dates and times counted from 2000.

use crate::{Date, Error, Interval, MICROS_PER_DAY, Numeric, Result, Time, Timestamp, Type, Value, error, utf8};

impl Value {
    /// Reads all of `bytes` as a value of `ty`, and fits it to the modifier as an assignment does.
    pub fn from_binary(mut bytes: &[u8], ty: Type) -> Result<Value> {
        let value = read(&mut bytes, ty)?;
        if !bytes.is_empty() {
            return Err(error!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format"));
        }
        value.fit(ty, false)
    }

    /// Appends the value, with no length before it. NULL has no form.
    pub fn write_binary(&self, ty: Type, out: &mut Vec<u8>) {
        match self {
            Value::Null => {}
            Value::Bool(truth) => out.push(u8::from(*truth)),
            Value::Int(int) => match ty {
                Type::Int2 => out.extend((*int as i16).to_be_bytes()),
                Type::Int4 | Type::Oid => out.extend((*int as i32).to_be_bytes()),
                _ => out.extend(int.to_be_bytes()),
            },
            Value::Float4(float) => out.extend(float.to_be_bytes()),
            Value::Float8(float) => out.extend(float.to_be_bytes()),
            Value::Numeric(number) => number.write_binary(out),
            Value::Text(text) | Value::Char(text) => out.extend_from_slice(text.as_bytes()),
            Value::Bytea(bytes) => out.extend_from_slice(bytes),
            Value::Date(date) => {
                let epoch = if date.is_finite() { Date::POSTGRES_EPOCH.0 } else { 0 };
                out.extend(date.0.saturating_sub(epoch).to_be_bytes());
            }
            Value::Time(time) => out.extend(time.0.to_be_bytes()),
            Value::Timestamp(at) | Value::TimestampTz(at) => {
                let epoch = if at.is_finite() { Timestamp::POSTGRES_EPOCH.0 } else { 0 };
                out.extend(at.0.saturating_sub(epoch).to_be_bytes());
            }
            Value::Interval(Interval { months, days, micros }) => {
                out.extend(micros.to_be_bytes().into_iter().chain(days.to_be_bytes()).chain(months.to_be_bytes()));
            }
            Value::Array(items) => write_array(items, ty.element().unwrap_or(ty), out),
        }
    }
}

pub(crate) fn take<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    let (bytes, rest) =
        input.split_first_chunk().ok_or_else(|| error!(PROTOCOL_VIOLATION, "insufficient data left in message"))?;
    *input = rest;
    Ok(*bytes)
}

fn read(input: &mut &[u8], ty: Type) -> Result<Value> {
    Ok(match ty {
        Type::Bool => Value::Bool(take(input)? != [0]),
        Type::Int2 => i16::from_be_bytes(take(input)?).into(),
        Type::Int4 => read_i32(input)?.into(),
        Type::Int8 => read_i64(input)?.into(),
        Type::Oid => u32::from_be_bytes(take(input)?).into(),
        Type::Float4 => f32::from_be_bytes(take(input)?).into(),
        Type::Float8 => f64::from_be_bytes(take(input)?).into(),
        Type::Numeric(_) => Numeric::read_binary(input)?.into(),
        Type::Text | Type::Varchar(_) | Type::Name | Type::Unknown => utf8(std::mem::take(input))?.into(),
        Type::Char(_) => Value::Char(utf8(std::mem::take(input))?.into()),
        Type::Void => "".into(),
        Type::Bytea => Value::Bytea(std::mem::take(input).into()),
        Type::Date => Date(read_i32(input)?).add_days(Date::POSTGRES_EPOCH.0.into())?.into(),
        Type::Time(_) => match read_i64(input)? {
            micros @ 0..=MICROS_PER_DAY => Time(micros).into(),
            _ => return Err(ty.out_of_range()),
        },
        Type::Timestamp(_) => Value::Timestamp(read_timestamp(input)?),
        Type::TimestampTz(_) => Value::TimestampTz(read_timestamp(input)?),
        Type::Interval => {
            Interval { micros: read_i64(input)?, days: read_i32(input)?, months: read_i32(input)? }.into()
        }
        Type::Array(element) => read_array(input, element.base())?.into(),
    })
}

fn read_i32(input: &mut &[u8]) -> Result<i32> {
    take(input).map(i32::from_be_bytes)
}

fn read_i64(input: &mut &[u8]) -> Result<i64> {
    take(input).map(i64::from_be_bytes)
}

fn read_timestamp(input: &mut &[u8]) -> Result<Timestamp> {
    match Timestamp(read_i64(input)?) {
        at if at.is_finite() => Timestamp::checked(i128::from(at.0) + i128::from(Timestamp::POSTGRES_EPOCH.0)),
        infinite => Ok(infinite),
    }
}

/// The number of dimensions, a flag for NULLs, the element type, each dimension's length and lower bound, and then
/// each element after its length.
fn write_array(items: &[Value], element: Type, out: &mut Vec<u8>) {
    let header =
        [(!items.is_empty()).into(), items.iter().any(Value::is_null).into(), element.oid(), items.len() as u32, 1];
    out.extend(header.into_iter().take(if items.is_empty() { 3 } else { 5 }).flat_map(u32::to_be_bytes));
    for item in items {
        out.extend((-1i32).to_be_bytes());
        if !item.is_null() {
            let start = out.len();
            item.write_binary(element, out);
            let length = (out.len() - start) as u32;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    }
}

fn read_array(input: &mut &[u8], element: Type) -> Result<Vec<Value>> {
    let (dimensions, flags, oid) = (read_i32(input)?, read_i32(input)?, read_i32(input)? as u32);
    if !matches!(flags, 0 | 1) {
        return Err(error!(INVALID_BINARY_REPRESENTATION, "invalid array flags"));
    }
    if oid != element.oid() {
        let found = Type::from_oid(oid, -1).map_or("???".to_owned(), |ty| ty.to_string());
        let types = format!("{oid} ({found}) instead of expected {} ({element})", element.oid());
        return Err(error!(DATATYPE_MISMATCH, "binary data has array element type {types}"));
    }
    match dimensions {
        ..0 => Err(error!(INVALID_BINARY_REPRESENTATION, "invalid number of dimensions: {dimensions}")),
        0 => Ok(Vec::new()),
        1 => match (read_i32(input)?, read_i32(input)?) {
            (..0, _) => Err(error!(INVALID_BINARY_REPRESENTATION, "invalid array length")),
            (length @ 0, _) | (length, 1) => (0..length).map(|_| read_element(input, element)).collect(),
            _ => Err(Error::unsupported("an array whose lower bound is not 1")),
        },
        _ => Err(Error::unsupported("an array of more than one dimension")),
    }
}

fn read_element(input: &mut &[u8], element: Type) -> Result<Value> {
    let length = read_i32(input)?;
    if length == -1 {
        return Ok(Value::Null);
    }
    let bytes = usize::try_from(length).ok().and_then(|length| input.split_off(..length));
    let bytes = bytes.ok_or_else(|| error!(INVALID_BINARY_REPRESENTATION, "insufficient data left in message"))?;
    Value::from_binary(bytes, element)
}
