//! How the standard describes a type, and the functions that tell the same from an oid and a modifier.

use weir_functions::{Arguments, Call, Definition, scalar, table};
use weir_plan::ObjectId;
use weir_storage::Row;
use weir_types::{Result, Type, Value};

use crate::catalog::Object;
use crate::system::functions::{connection, rows};
use crate::system::row;
use crate::system::types::type_name;

/// What PostgreSQL gives for text with no limit.
const MOST_BYTES: i32 = 1 << 30;
const MOST_CHARACTER_BYTES: i32 = 4;
const FRACTIONAL_DIGITS: i32 = 6;
/// The places of `atttypid` and `atttypmod` in a row of `pg_attribute`.
const OF_ATTRIBUTE: [usize; 2] = [2, 8];
/// Those of `typbasetype` and `typtypmod` in a row of `pg_type`.
const OF_DOMAIN: [usize; 2] = [25, 26];

pub const FUNCTIONS: &[Definition] = &[
    scalar("_pg_char_max_length(type oid, modifier int4) -> int4", |a, _| measure(a, length))
        .about("The most characters or bits in a value of a type.")
        .example("information_schema._pg_char_max_length(1043, 24)", "20"),
    scalar("_pg_char_octet_length(type oid, modifier int4) -> int4", |a, _| measure(a, octets))
        .about("The most bytes in a string of a type.")
        .example("information_schema._pg_char_octet_length(1043, 24)", "80"),
    scalar("_pg_numeric_precision(type oid, modifier int4) -> int4", |a, _| measure(a, precision))
        .about("The number of digits of a type, in its radix.")
        .example("information_schema._pg_numeric_precision(23, -1)", "32"),
    scalar("_pg_numeric_precision_radix(type oid, modifier int4) -> int4", |a, _| measure(a, radix))
        .about("The base in which a type's digits are counted.")
        .example("information_schema._pg_numeric_precision_radix(1700, -1)", "10"),
    scalar("_pg_numeric_scale(type oid, modifier int4) -> int4", |a, _| measure(a, scale))
        .about("The number of a type's digits after the point.")
        .example("information_schema._pg_numeric_scale(23, -1)", "0"),
    scalar("_pg_datetime_precision(type oid, modifier int4) -> int4", |a, _| measure(a, fraction))
        .about("The number of a type's fractional digits of a second.")
        .example("information_schema._pg_datetime_precision(1114, -1)", "6"),
    scalar("_pg_interval_type(type oid, modifier int4) -> text", |a, _| measure(a, interval_fields))
        .about("The fields that an interval type is restricted to.")
        .example("information_schema._pg_interval_type(1186, 327679)", "YEAR"),
    scalar("_pg_truetypid(attribute record, type record) -> oid", |a, _| beneath_domain(a, 0))
        .about("From a row of pg_attribute and its row of pg_type, the column's type beneath any domain.")
        .example(
            "information_schema._pg_truetypid(a, t) FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid \
                WHERE attname = 'relkind'",
            "18",
        ),
    scalar("_pg_truetypmod(attribute record, type record) -> int4", |a, _| beneath_domain(a, 1))
        .about("From a row of pg_attribute and its row of pg_type, the column's modifier beneath any domain.")
        .example(
            "information_schema._pg_truetypmod(a, t) FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid \
                WHERE attname = 'relkind'",
            "-1",
        ),
    scalar("_pg_index_position(index oid, column int2) -> int4", index_position)
        .stable()
        .about("The place of a table's column in an index, from 1.")
        .example("information_schema._pg_index_position(0, 1::int2) IS NULL", "t"),
    table("_pg_expandarray(array anyarray) -> x anyelement, n int4", |a, _| {
        Ok(rows(a.array(0)?.iter().zip(1..).map(|(item, number): (_, i32)| row![item.clone(), number]).collect()))
    })
    .about("The elements of an array, each with its place from 1.")
    .example("n FROM information_schema._pg_expandarray(ARRAY[7, 8]) WHERE x = 8", "2"),
];

/// In characters and in bytes.
pub fn lengths(ty: Type) -> Row {
    row![length(ty), octets(ty)]
}

/// From `numeric_precision` to `interval_type`.
pub fn digits(ty: Type) -> Row {
    row![precision(ty), radix(ty), scale(ty), fraction(ty), interval_fields(ty)]
}

/// The schema and the name.
pub fn udt(ty: Type) -> Row {
    row![ty.named_label().map_or("pg_catalog", |label| &*label.schema), type_name(ty)]
}

pub fn kind(ty: Type) -> String {
    match ty {
        _ if ty.underlying().is_none() && ty.element().is_some() => "ARRAY".to_owned(),
        _ if ty.label().is_some() => "USER-DEFINED".to_owned(),
        _ => ty.base().to_string(),
    }
}

fn measure<T: Into<Value>>(a: &[Value], of: fn(Type) -> Option<T>) -> Result<Value> {
    Ok(Type::from_oid(a.int(0)? as u32, a.int(1)? as i32).and_then(of).into())
}

fn length(ty: Type) -> Option<i32> {
    match ty {
        Type::Varchar(length) | Type::Char(length) => length.map(|length| length as i32),
        Type::Array(_) => None,
        _ => Some(ty.modifier()).filter(|bits| *bits >= 0 && matches!(ty.catalog_name(), "bit" | "varbit")),
    }
}

fn octets(ty: Type) -> Option<i32> {
    let is_text = matches!(ty, Type::Text | Type::Varchar(_) | Type::Char(_));
    is_text.then(|| length(ty).map_or(MOST_BYTES, |length| length.saturating_mul(MOST_CHARACTER_BYTES)))
}

/// In bits, but for `numeric`.
fn precision(ty: Type) -> Option<i32> {
    match ty {
        Type::Int2 | Type::Int4 | Type::Int8 => Some(i32::from(ty.wire_size()) * 8),
        Type::Float4 => Some(24),
        Type::Float8 => Some(53),
        Type::Numeric(digits) => digits.map(|digits| digits.precision.into()),
        _ => None,
    }
}

fn radix(ty: Type) -> Option<i32> {
    if matches!(ty, Type::Numeric(_)) { Some(10) } else { precision(ty).map(|_| 2) }
}

fn scale(ty: Type) -> Option<i32> {
    if let Type::Numeric(digits) = ty { digits.map(|digits| digits.scale.into()) } else { ty.is_integer().then_some(0) }
}

fn fraction(ty: Type) -> Option<i32> {
    match ty {
        Type::Date => Some(0),
        Type::Time(_) | Type::TimeTz(_) | Type::Timestamp(_) | Type::TimestampTz(_) | Type::Interval(_) => {
            Some((ty.modifier() & 0xffff).min(FRACTIONAL_DIGITS))
        }
        _ => None,
    }
}

fn interval_fields(ty: Type) -> Option<String> {
    matches!(ty, Type::Interval(_)).then(|| ty.to_string())?.split_once(' ').map(|(_, fields)| fields.to_uppercase())
}

fn beneath_domain(a: &[Value], part: usize) -> Result<Value> {
    let [attribute, ty] = [a.value(0)?, a.value(1)?].map(|row| row.as_record().unwrap_or_default());
    let is_domain = ty.get(OF_DOMAIN[0]).and_then(Value::as_int).is_some_and(|base| base != 0);
    let found = if is_domain { ty.get(OF_DOMAIN[part]) } else { attribute.get(OF_ATTRIBUTE[part]) };
    Ok(found.and_then(Value::as_int).and_then(|int| i32::try_from(int).ok()).into())
}

fn index_position(a: &[Value], call: &Call) -> Result<Value> {
    let (id, number) = (ObjectId(a.int(0)? as u32), a.int(1)?);
    let Some(Object::Relation(relation)) = connection(call)?.catalog.part_holder(id) else { return Ok(Value::Null) };
    let index = relation.table.indexes.iter().find(|index| index.id == id);
    let place = index.and_then(|index| {
        let mut columns = index.keys.iter().map(|key| key.column()).chain(index.include.iter().copied().map(Some));
        columns.position(|column| column.map_or(0, |position| position as i64 + 1) == number)
    });
    Ok(place.map(|place| place as i64 + 1).into())
}
