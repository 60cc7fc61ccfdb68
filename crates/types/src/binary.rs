//! The binary form of values in PostgreSQL's protocol: big-endian, with dates and times counted from 2000.

use crate::json::{self, JsonPath, Jsonb};
use crate::{
    Array, Date, Dimension, Inet, Interval, MICROS_PER_DAY, Named, Numeric, Ranges, Result, Span, Subtype, Time,
    TimeTz, Timestamp, Type, Uuid, Value, bits, error, mac, utf8,
};

/// The byte before the text of a `jsonb` or `jsonpath` value.
const JSON_VERSION: u8 = 1;

// The flags of a range.
const EMPTY: u8 = 1;
const INCLUDED: [u8; 2] = [2, 4];
const UNBOUNDED: [u8; 2] = [8, 16];

impl Value {
    /// Reads all of `bytes` as a value of `ty`, and fits it to the modifier as an assignment does.
    pub fn from_binary(mut bytes: &[u8], ty: Type) -> Result<Value> {
        let value = read(&mut bytes, ty.plain())?;
        if !bytes.is_empty() {
            return Err(error!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format"));
        }
        value.fit(ty, false)
    }

    /// Appends the value, with no length before it. NULL has no form.
    pub fn write_binary(&self, ty: Type, out: &mut Vec<u8>) {
        let ty = ty.plain();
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
            Value::Text(text) if matches!(ty, Type::Internal(kind) if kind.is_number()) => {
                out.extend(text.parse::<u32>().unwrap_or(0).to_be_bytes());
            }
            Value::Text(_) if ty == Type::Letter => out.extend(self.as_letter()),
            Value::Text(text) if matches!(ty, Type::Bit(_) | Type::VarBit(_)) => bits::write_binary(text, out),
            Value::Text(text) if matches!(ty, Type::Mac | Type::Mac8) => out.extend(mac::to_bytes(text)),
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
            Value::TimeTz(zoned) => {
                out.extend(zoned.time.0.to_be_bytes().into_iter().chain((-zoned.offset).to_be_bytes()));
            }
            Value::Uuid(uuid) => out.extend(uuid.0),
            Value::Inet(inet) => inet.write_binary(out),
            Value::Money(cents) => out.extend(cents.to_be_bytes()),
            Value::Ranges(ranges) => match ty.subtype() {
                Some(subtype) => write_ranges(ranges, subtype, out),
                // A field of a record whose shape is unknown goes as text.
                None => self.write_text(&crate::Locale::default(), out),
            },
            Value::Json(text) => out.extend_from_slice(text.as_bytes()),
            Value::Jsonb(document) => {
                out.push(JSON_VERSION);
                document.root().write_text(out);
            }
            Value::JsonPath(path) => out.extend([JSON_VERSION].into_iter().chain(path.as_str().bytes())),
            Value::Interval(Interval { months, days, micros }) => {
                out.extend(micros.to_be_bytes().into_iter().chain(days.to_be_bytes()).chain(months.to_be_bytes()));
            }
            Value::Packed(packed) => (packed.packing().codec().write_binary)(packed.bytes(), out),
            Value::Array(array) => write_array(array, ty.declared_element().unwrap_or(ty), out),
            Value::Record(parts) if ty == Type::TID => crate::tuple_id::write_binary(parts, out),
            Value::Record(fields) => write_record(fields, ty, out),
            Value::Named(named) if matches!(ty, Type::Reg(_)) => out.extend(named.number().to_be_bytes()),
            Value::Named(named) => out.extend_from_slice(named.name().as_bytes()),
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
        Type::TimeTz(_) => TimeTz::checked(read_i64(input)?, read_i32(input)?.saturating_neg())?.into(),
        Type::Uuid => Uuid(take(input)?).into(),
        Type::Inet | Type::Cidr => Inet::read_binary(input, Some(ty))?.into(),
        Type::Mac => mac::from_bytes(&take::<6>(input)?),
        Type::Mac8 => mac::convert(std::mem::take(input), ty)?,
        Type::Bit(_) | Type::VarBit(_) => bits::read_binary(input)?,
        Type::Money => Value::Money(read_i64(input)?),
        Type::Range(subtype) => read_range(input, subtype)?.into(),
        Type::Multirange(subtype) => {
            let mut spans = Vec::new();
            for _ in 0..read_i32(input)? {
                spans.extend(read_element(input, Type::Range(subtype))?.as_ranges().and_then(Ranges::hull));
            }
            Ranges::many(spans).into()
        }
        Type::Json => json::parse(utf8(std::mem::take(input))?)?,
        Type::Jsonb => Jsonb::parse(read_versioned(input, ty)?)?.into(),
        Type::JsonPath => Value::JsonPath(JsonPath::parse(read_versioned(input, ty)?)?),
        Type::Interval(_) => {
            Interval { micros: read_i64(input)?, days: read_i32(input)?, months: read_i32(input)? }.into()
        }
        Type::Array(element) => read_array(input, *element)?.into(),
        Type::Int2Vector => Array::vector(read_array(input, Type::Int2)?.to_vec()).into(),
        Type::OidVector => Array::vector(read_array(input, Type::Oid)?.to_vec()).into(),
        Type::Internal(kind) => kind.read_binary(input)?,
        Type::Letter => Value::letter(u8::from_be_bytes(take(input)?)),
        Type::Reg(kind) => Named::of(kind, u32::from_be_bytes(take(input)?)).into(),
        Type::Packed(packing) => (packing.codec().read_binary)(input)?.into(),
        Type::Record(_) => read_record(input, ty)?,
        Type::Enum(_) => ty.enum_value(utf8(std::mem::take(input))?)?,
        Type::Domain(_) => read(input, ty.plain())?,
    })
}

fn read_versioned<'a>(input: &mut &'a [u8], ty: Type) -> Result<&'a str> {
    match take(input)? {
        [JSON_VERSION] => utf8(std::mem::take(input)),
        [version] => Err(error!(INVALID_BINARY_REPRESENTATION, "unsupported {ty} version number {version}")),
    }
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
fn write_array(array: &Array, element: Type, out: &mut Vec<u8>) {
    let header = [array.dimensions().len() as u32, array.iter().any(Value::is_null).into(), element.oid()];
    let bounds = array.dimensions().iter().flat_map(|dimension| [dimension.length as u32, dimension.lower as u32]);
    out.extend(header.into_iter().chain(bounds).flat_map(u32::to_be_bytes));
    array.iter().for_each(|item| write_element(item, element, out));
}

/// The number of fields, and then each one's type, length and value.
fn write_record(values: &[Value], ty: Type, out: &mut Vec<u8>) {
    out.extend((values.len() as u32).to_be_bytes());
    for (index, value) in values.iter().enumerate() {
        let ty = ty.fields().and_then(|fields| fields.get(index)).map_or_else(|| value.natural_type(), |it| it.ty);
        out.extend(ty.oid().to_be_bytes());
        write_element(value, ty, out);
    }
}

/// A range is its flags, and then each bound after its length. A multirange is a count, and then each range likewise.
fn write_ranges(ranges: &Ranges, subtype: Subtype, out: &mut Vec<u8>) {
    if ranges.is_multirange() {
        out.extend((ranges.spans().len() as u32).to_be_bytes());
        let each = ranges.spans().iter().map(|span| Value::from(Ranges::one(Some(span.clone()))));
        return each.for_each(|range| write_element(&range, Type::Range(subtype), out));
    }
    let [span] = ranges.spans() else { return out.push(EMPTY) };
    let bounds = [(span.lower.value(), span.includes_lower()), (span.upper.value(), span.includes_upper())];
    let flags = |side: usize| match bounds[side] {
        (None, _) => UNBOUNDED[side],
        (_, included) => INCLUDED[side] * u8::from(included),
    };
    out.push(flags(0) | flags(1));
    bounds.iter().filter_map(|(value, _)| *value).for_each(|value| write_element(value, subtype.ty(), out));
}

fn read_range(input: &mut &[u8], subtype: Subtype) -> Result<Ranges> {
    let [flags] = take(input)?;
    if flags & EMPTY != 0 {
        return Ok(Ranges::one(None));
    }
    let mut bound = |side: usize| -> Result<_> {
        let value = if flags & UNBOUNDED[side] == 0 { read_element(input, subtype.ty())? } else { Value::Null };
        Ok((value, flags & INCLUDED[side] != 0))
    };
    Span::new(bound(0)?, bound(1)?, subtype).map(Ranges::one)
}

fn write_element(value: &Value, ty: Type, out: &mut Vec<u8>) {
    out.extend((-1i32).to_be_bytes());
    if !value.is_null() {
        let start = out.len();
        value.write_binary(ty, out);
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
}

fn read_record(input: &mut &[u8], ty: Type) -> Result<Value> {
    let Some(fields) = ty.fields().filter(|_| ty.label().is_some()) else {
        return Err(error!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"));
    };
    let count = read_i32(input)?;
    if count as usize != fields.len() {
        return Err(error!(DATATYPE_MISMATCH, "wrong number of columns: {count}, expected {}", fields.len()));
    }
    let values = fields.iter().map(|field| match read_i32(input)? as u32 {
        oid if oid == field.ty.oid() => read_element(input, field.ty),
        oid => Err(error!(DATATYPE_MISMATCH, "binary data has type {oid} instead of expected {}", field.ty.oid())),
    });
    values.collect::<Result<_>>().map(Value::Record)
}

fn read_array(input: &mut &[u8], element: Type) -> Result<Array> {
    let (dimensions, flags, oid) = (read_i32(input)?, read_i32(input)?, read_i32(input)? as u32);
    if !matches!(flags, 0 | 1) {
        return Err(error!(INVALID_BINARY_REPRESENTATION, "invalid array flags"));
    }
    if oid != element.oid() {
        let found = Type::from_oid(oid, -1).map_or("???".to_owned(), |ty| ty.to_string());
        let types = format!("{oid} ({found}) instead of expected {} ({element})", element.oid());
        return Err(error!(DATATYPE_MISMATCH, "binary data has array element type {types}"));
    }
    let depth = usize::try_from(dimensions)
        .map_err(|_| error!(INVALID_BINARY_REPRESENTATION, "invalid number of dimensions: {dimensions}"))?;
    Array::check_depth(depth)?;
    let dimension = |_| match (usize::try_from(read_i32(input)?), read_i32(input)?) {
        (Ok(length), lower) => Ok(Dimension { lower, length }),
        _ => Err(error!(INVALID_BINARY_REPRESENTATION, "invalid array length")),
    };
    let dimensions = (0..depth).map(dimension).collect::<Result<Vec<_>>>()?;
    let items = (0..Array::count(&dimensions)?).map(|_| read_element(input, element));
    Array::new(items.collect::<Result<_>>()?, &dimensions)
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
