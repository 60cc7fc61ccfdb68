//! Which types convert to which, when, and how.

use weir_types::json::{Jsonb, Node};
use weir_types::{
    Array, Category, Error, Interval, Locale, MICROS_PER_DAY, Numeric, Ranges, Reg, Result, Time, TimeTz, Timestamp,
    Type, Value, error, mac,
};

use crate::Volatility;
use crate::builtin::{bits, narrow_float};

/// Where a cast is made. Each place allows the casts of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coercion {
    Implicit,
    Assignment,
    Explicit,
}

pub fn can_cast(from: Type, to: Type, coercion: Coercion) -> bool {
    least_coercion(from.base(), to.base()).is_some_and(|least| least <= coercion)
}

pub fn cast_volatility(from: Type, to: Type) -> Volatility {
    let (from, to) = (from.innermost().base(), to.innermost().base());
    match (from.category(), to.category()) {
        // The labels of an enum, and the fields of a record, may change.
        (Category::String | Category::Unknown, Category::Enum | Category::Composite) => Volatility::Stable,
        // The text may be 'now' or 'today'.
        (Category::String | Category::Unknown, Category::DateTime) => Volatility::Stable,
        // The text follows `DateStyle` or `IntervalStyle`.
        (Category::DateTime | Category::Timespan, Category::String) if from != Type::TIME && from != Type::TIMETZ => {
            Volatility::Zoned
        }
        (_, Category::String) if matches!(from, Type::Record(_)) || from.fields().is_some() => {
            let of_fields =
                from.fields().map(|fields| fields.iter().map(|field| cast_volatility(field.ty.plain(), to)));
            of_fields.map_or(Volatility::Zoned, |all| all.max().unwrap_or(Volatility::Immutable))
        }
        _ if let Some((from, to)) = from.fields().zip(to.fields()) => {
            let of_fields = from.iter().zip(to).map(|(from, to)| cast_volatility(from.ty.plain(), to.ty.plain()));
            of_fields.max().unwrap_or(Volatility::Immutable)
        }
        _ if from == Type::TIME && to == Type::TIMETZ => Volatility::Stable,
        _ if (from == Type::TIMESTAMPTZ) != (to == Type::TIMESTAMPTZ) => Volatility::Zoned,
        _ => Volatility::Immutable,
    }
}

/// Whether the cast always gives back the very value that it is given.
pub fn cast_is_noop(from: Type, to: Type) -> bool {
    match (from, to) {
        (Type::Int2, Type::Int4) | (Type::Int2 | Type::Int4 | Type::Oid, Type::Int8) => true,
        (Type::Text | Type::Varchar(_) | Type::Name, Type::Text | Type::Varchar(None)) => true,
        (Type::Varchar(Some(from)), Type::Varchar(Some(to))) => from <= to,
        (Type::Array(from), Type::Array(to)) => cast_is_noop(from.plain(), to.plain()),
        (Type::Record(_), Type::Record(_)) => {
            from.fields().zip(to.fields()).map_or(to == Type::RECORD, |(from, to)| {
                from.len() == to.len()
                    && from.iter().zip(to).all(|(from, to)| cast_is_noop(from.ty.plain(), to.ty.plain()))
            })
        }
        _ => from == to || from.base() == to,
    }
}

/// Converts a value and fits it to the modifier of `to`. Only an `explicit` cast cuts a string that is too long.
pub fn cast(value: Value, from: Type, to: Type, explicit: bool, locale: &Locale) -> Result<Value> {
    let (from, to) = (from.plain(), to.plain());
    let converted = match value {
        Value::Null => return Ok(Value::Null),
        Value::Array(items) if let (Some(from), Some(to)) = (from.element(), to.element()) => {
            let cast = items.try_map(|item| cast(item.clone(), from, to, explicit, locale))?;
            return Ok(Value::Array(if cast.is_vector() {
                Array::new(cast.to_vec(), cast.dimensions())?
            } else {
                cast
            }));
        }
        Value::Record(values) if to.is_record() => return cast_record(&values, from, to, explicit, locale),
        value if from == Type::Letter && to == Type::Int4 => value.as_letter().map(|byte| i32::from(byte as i8)).into(),
        Value::Int(int) if to == Type::Letter => Value::letter(i8::try_from(int).map_err(|_| to.out_of_range())? as u8),
        Value::Named(named) if to.is_integer() || to == Type::Oid => {
            return cast(named.number().into(), Type::Oid, to, explicit, locale);
        }
        Value::Text(digits) if to.is_integer() && matches!(from, Type::Bit(_)) => bits::to_int(&digits, to)?,
        Value::Text(address) if (from, to) == (Type::Mac8, Type::Mac) => mac::convert(&mac::to_bytes(&address), to)?,
        value if to.category() == Category::String => to_string(value, to, locale),
        Value::Text(text) | Value::Char(text) => Value::parse(&text, to.base(), locale)?,
        value => convert(value, from, to, locale)?.ok_or_else(|| cannot_cast(from, to))?,
    };
    converted.fit(to, explicit)
}

fn least_coercion(from: Type, to: Type) -> Option<Coercion> {
    use Coercion::{Assignment, Explicit, Implicit};
    use Type::{Array, Bool, Char, Date, Int2, Int4, Int8, Name, Oid, Time, Timestamp, TimestampTz, Unknown, Varchar};
    if let (Some(from), Some(to)) = (number_rank(from), number_rank(to)) {
        return Some(if from <= to { Implicit } else { Assignment });
    }
    Some(match (from, to) {
        _ if from == to => Implicit,
        (Unknown, _) => Implicit,
        (Array(_) | Type::Int2Vector | Type::OidVector, Array(to)) => {
            return least_coercion(from.element()?.base(), to.base());
        }
        (Type::Record(_) | Type::Enum(_), _) if from.label().is_some() && from.oid() == to.oid() => Implicit,
        (Type::Record(_), Type::Record(_)) => return record_coercion(from, to),
        (Int2 | Int4 | Int8 | Oid, Type::Reg(_)) | (Type::Reg(_), Oid) => Implicit,
        (Type::Text | Varchar(_), Type::Reg(Reg::Class)) => Implicit,
        (Type::Reg(Reg::Proc | Reg::Procedure), Type::Reg(Reg::Proc | Reg::Procedure)) => Implicit,
        (Type::Reg(_), Int4 | Int8) => Assignment,
        (Type::Letter | Type::Internal(weir_types::Internal::NodeTree), Type::Text) => Implicit,
        (Type::Reg(Reg::Oper | Reg::Operator), Type::Reg(Reg::Oper | Reg::Operator)) => Implicit,
        (Type::Text | Varchar(_) | Char(_), Type::Letter) => Assignment,
        (Type::Letter, Int4) | (Int4, Type::Letter) => Explicit,
        (Type::Cidr, Type::Inet) | (Type::Mac | Type::Mac8, Type::Mac | Type::Mac8) => Implicit,
        (Type::Bit(_) | Type::VarBit(_), Type::Bit(_) | Type::VarBit(_)) => Implicit,
        (Type::Inet, Type::Cidr) | (Int4 | Int8 | Type::NUMERIC, Type::Money) | (Type::Money, Type::NUMERIC) => {
            Assignment
        }
        (Int4 | Int8, Type::Bit(_)) | (Type::Bit(_), Int4 | Int8) => Explicit,
        (Type::Range(from), Type::Multirange(to)) if from == to => Explicit,
        (Int2 | Int4 | Int8, Oid) => Implicit,
        (Oid, Int4 | Int8) => Assignment,
        (Int4, Bool) | (Bool, Int4) => Explicit,
        (Date, Timestamp(_) | TimestampTz(_)) | (Timestamp(_), TimestampTz(_)) | (Time(_), Type::INTERVAL) => Implicit,
        (Timestamp(_) | TimestampTz(_), Date | Time(_) | Timestamp(_)) | (Type::INTERVAL, Time(_)) => Assignment,
        (Name, Varchar(_) | Char(_)) => Assignment,
        (Time(_), Type::TimeTz(_)) => Implicit,
        (Type::TimeTz(_), Time(_)) | (TimestampTz(_), Type::TimeTz(_)) => Assignment,
        (Type::Json, Type::Jsonb) | (Type::Jsonb, Type::Json) => Assignment,
        (Type::Jsonb, _) if to == Bool || number_rank(to).is_some() => Explicit,
        _ => match (from.category(), to.category()) {
            (Category::String, Category::String) => Implicit,
            (_, Category::String) => Assignment,
            (Category::String, _) if to != Unknown => Explicit,
            _ => return None,
        },
    })
}

/// An anonymous record casts to any record whose fields its own cast to, and any record to the one of unknown shape.
fn record_coercion(from: Type, to: Type) -> Option<Coercion> {
    let (Some(sources), Some(targets)) = (from.fields(), to.fields()) else { return Some(Coercion::Implicit) };
    if sources.len() != targets.len() || (from.label().is_some() && to.label().is_some()) {
        return None;
    }
    let mut fields = sources.iter().zip(targets).map(|(from, to)| least_coercion(from.ty.base(), to.ty.base()));
    fields.try_fold(Coercion::Implicit, |most, next| Some(most.max(next?)))
}

fn cast_record(values: &[Value], from: Type, to: Type, explicit: bool, locale: &Locale) -> Result<Value> {
    let Some(targets) = to.fields() else { return Ok(Value::Record(values.into())) };
    if targets.len() != values.len() {
        return Err(cannot_cast(from, to));
    }
    let field = |(at, value): (usize, &Value)| {
        let from = from.fields().and_then(|fields| fields.get(at)).map_or_else(|| value.natural_type(), |it| it.ty);
        cast(value.clone(), from, targets[at].ty, explicit, locale)
    };
    values.iter().enumerate().map(field).collect::<Result<_>>().map(Value::Record)
}

/// A number casts implicitly to the types that rank above its own.
fn number_rank(ty: Type) -> Option<usize> {
    [Type::Int2, Type::Int4, Type::Int8, Type::NUMERIC, Type::Float4, Type::Float8]
        .iter()
        .position(|&known| known == ty)
}

fn to_string(value: Value, to: Type, locale: &Locale) -> Value {
    let padded = matches!(to, Type::Char(_));
    let text = match value {
        Value::Char(text) if !padded => text.trim_end_matches(' ').into(),
        Value::Text(text) | Value::Char(text) => text,
        Value::Bool(truth) if to != Type::Name => if truth { "true" } else { "false" }.into(),
        Value::Inet(inet) if to != Type::Name => format!("{}/{}", inet.host(), inet.prefix()).into(),
        other => other.to_text(locale).into(),
    };
    if padded { Value::Char(text) } else { Value::Text(text) }
}

/// The casts that do not go through text. `None` if there is none.
fn convert(value: Value, from: Type, to: Type, locale: &Locale) -> Result<Option<Value>> {
    Ok(Some(match (value, to) {
        (Value::Int(int), Type::Money) => Value::Money(int.checked_mul(100).ok_or_else(|| Type::Int8.out_of_range())?),
        (Value::Int(int), _) => return Ok(from_int(int, from, to)),
        (value @ Value::Named(_), Type::Enum(_) | Type::Reg(_)) => value,
        (Value::Bool(truth), Type::Int4) => Value::Int(truth.into()),
        (Value::Float4(float), Type::Numeric(_)) => Numeric::from_f32(float).into(),
        (Value::Float4(float), _) => return from_float(float.into(), to),
        (Value::Float8(float), _) => return from_float(float, to),
        (Value::Numeric(number), Type::Int2 | Type::Int4 | Type::Int8) => number.to_int(to)?.into(),
        (Value::Numeric(number), Type::Float4) => number.to_f32()?.into(),
        (Value::Numeric(number), Type::Float8) => number.to_f64()?.into(),
        (value, _) if from.base() == to.base() => value,
        (Value::Numeric(number), Type::Money) => Value::Money(number.mul(&100.into())?.to_int(Type::Int8)?),
        (Value::Money(cents), Type::Numeric(_)) => Numeric::new(cents.into(), 2).into(),
        (Value::Inet(inet), Type::Cidr) => inet.to_cidr().into(),
        (Value::Inet(inet), Type::Inet) => inet.with(inet.address(), inet.prefix()).into(),
        (Value::Ranges(range), Type::Multirange(_)) => Ranges::many(range.spans().to_vec()).into(),
        (Value::Json(text), Type::Jsonb) => Jsonb::parse(&text)?.into(),
        (Value::Jsonb(document), _) => from_jsonb(document.root(), to, locale)?,
        (Value::Time(time), Type::TimeTz(_)) => TimeTz::today(time, locale)?.into(),
        (Value::TimeTz(zoned), Type::Time(_)) => zoned.time.into(),
        (Value::TimestampTz(at), Type::TimeTz(_)) => {
            at.is_finite().then(|| TimeTz::at(at, &locale.zone)).transpose()?.into()
        }
        (Value::Date(date), _) => return from_local_time(date.to_timestamp()?, to, locale),
        (Value::Timestamp(at), _) => return from_local_time(at, to, locale),
        (Value::TimestampTz(at), _) => return from_local_time(locale.zone.to_local(at)?, to, locale),
        (Value::Time(time), Type::Interval(_)) => Interval::from_micros(time.0).into(),
        (Value::Interval(interval), Type::Time(_)) => Time(interval.micros.rem_euclid(MICROS_PER_DAY)).into(),
        _ => return Ok(None),
    }))
}

fn from_jsonb(root: Node, to: Type, locale: &Locale) -> Result<Value> {
    match (to, root.as_bool(), root.as_number()) {
        (Type::Json, ..) => Ok(Value::Json(root.to_string().into())),
        (Type::Bool, Some(truth), _) => Ok(truth.into()),
        (_, _, Some(number)) if to != Type::Bool => cast(number.into(), Type::NUMERIC, to, true, locale),
        (_, _, number) => {
            let kind = if number.is_some() { "numeric" } else { root.kind().name() };
            Err(error!(INVALID_PARAMETER_VALUE, "cannot cast jsonb {kind} to type {}", to.base()))
        }
    }
}

fn from_int(int: i64, from: Type, to: Type) -> Option<Value> {
    Some(match to {
        // An oid and an integer share their 32 bits.
        Type::Oid if from != Type::Int8 => (int as u32).into(),
        Type::Int4 if from == Type::Oid => (int as i32).into(),
        Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid => int.into(),
        Type::Reg(_) => weir_types::Named::bare(int as u32).into(),
        Type::Float4 => (int as f32).into(),
        Type::Float8 => (int as f64).into(),
        Type::Numeric(_) => Numeric::from(int).into(),
        Type::Bool => (int != 0).into(),
        Type::Bit(length) => bits::from_int(int, length.unwrap_or(1)),
        _ => return None,
    })
}

fn from_float(float: f64, to: Type) -> Result<Option<Value>> {
    Ok(Some(match to {
        Type::Int2 | Type::Int4 | Type::Int8 => {
            let (rounded, limit) = (float.round_ties_even(), -(i64::MIN as f64));
            if !(-limit..limit).contains(&rounded) {
                return Err(to.out_of_range());
            }
            Value::Int(rounded as i64)
        }
        Type::Float4 | Type::Float8 => narrow_float(float, to, float.is_infinite(), float == 0.0)?,
        Type::Numeric(_) => Numeric::from_f64(float).into(),
        _ => return Ok(None),
    }))
}

fn from_local_time(local: Timestamp, to: Type, locale: &Locale) -> Result<Option<Value>> {
    Ok(Some(match to {
        Type::Date => local.date().into(),
        Type::Time(_) => local.is_finite().then(|| local.time()).into(),
        Type::Timestamp(_) => Value::Timestamp(local),
        Type::TimestampTz(_) => Value::TimestampTz(locale.zone.to_utc(local)?),
        _ => return Ok(None),
    }))
}

fn cannot_cast(from: Type, to: Type) -> Error {
    error!(CANNOT_COERCE, "cannot cast type {} to {}", from.base(), to.base())
}
