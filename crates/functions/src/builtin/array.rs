//! Functions of arrays, which have one dimension and start at 1.

use weir_types::{Result, Value, error};

use super::string::format::join;
use crate::arguments::check_size;
use crate::{Arguments, Call, Definition, RowSource, scalar, table};

pub const FUNCTIONS: &[Definition] = &[
    scalar("[](array anyarray, index int4) -> anyelement", |a, _| {
        let (items, index) = (a.array(0)?, usize::try_from(a.int(1)? - 1).ok());
        Ok(index.and_then(|index| items.get(index)).cloned().into())
    })
    .about("The element at an index, or null if there is none.")
    .example("(ARRAY[10, 20, 30])[2]", "20"),
    scalar("cardinality(array anyarray) -> int4", |a, _| Ok(Value::Int(a.array(0)?.len() as i64)))
        .about("The number of elements.")
        .example("cardinality(ARRAY[10, 20, 30])", "3"),
    scalar("array_length|array_upper(array anyarray, dimension int4) -> int4", |a, _| Ok(length(a)?.into()))
        .about("The length of a dimension, which is also its last index; null for an empty array.")
        .example("array_length(ARRAY[10, 20, 30], 1)", "3"),
    scalar("array_lower(array anyarray, dimension int4) -> int4", |a, _| Ok(length(a)?.map(|_| 1).into()))
        .about("The first index of a dimension; null for an empty array.")
        .example("array_lower(ARRAY[10, 20, 30], 1)", "1"),
    scalar("array_position(array anyarray, element anyelement, start int4 = 1) -> int4", position)
        .sees_nulls()
        .about("The index of the first element that is equal, or null if there is none.")
        .example("array_position(ARRAY['sun', 'mon', 'tue'], 'mon')", "2"),
    scalar("||(left anyarray, right anyarray) -> anyarray", concatenate)
        .sees_nulls()
        .about("Joins two arrays.")
        .example("ARRAY[1, 2] || ARRAY[3]", "{1,2,3}"),
    scalar("||(array anyarray, element anyelement) -> anyarray", append)
        .sees_nulls()
        .about("Adds an element at the end.")
        .example("ARRAY[1, 2] || 3", "{1,2,3}"),
    scalar("||(element anyelement, array anyarray) -> anyarray", |a, _| {
        joined(std::slice::from_ref(a.value(0)?), elements(a, 1)?)
    })
    .sees_nulls()
    .about("Adds an element at the start.")
    .example("1 || ARRAY[2, 3]", "{1,2,3}"),
    scalar("array_cat(left anyarray, right anyarray) -> anyarray", concatenate)
        .sees_nulls()
        .about("Joins two arrays.")
        .example("array_cat(ARRAY[1, 2], ARRAY[3])", "{1,2,3}"),
    scalar("array_append(array anyarray, element anyelement) -> anyarray", append)
        .sees_nulls()
        .about("Adds an element at the end.")
        .example("array_append(ARRAY[1, 2], 3)", "{1,2,3}"),
    scalar("array_to_string(array anyarray, delimiter text, null_string text = NULL) -> text", to_string)
        .sees_nulls()
        .zoned()
        .about("Joins the elements with a delimiter. Nulls are left out, unless there is a string for them.")
        .example("array_to_string(ARRAY[1, NULL, 3], ',', '*')", "1,*,3"),
    scalar("string_to_array(string text, delimiter text, null_string text = NULL) -> text[]", from_string)
        .sees_nulls()
        .about("Splits a string at a delimiter, or into characters if that is null.")
        .example("string_to_array('a,b,-', ',', '-')", "{a,b,NULL}"),
    table("unnest(array anyarray) -> anyelement", unnest)
        .about("A row for each element.")
        .example("sum(n) FROM unnest(ARRAY[1, 2, 3]) AS n", "6"),
];

/// The elements of an argument; a null array has none.
fn elements(a: &[Value], index: usize) -> Result<&[Value]> {
    Ok(a.value(index)?.as_array().unwrap_or_default())
}

fn length(a: &[Value]) -> Result<Option<i64>> {
    let length = a.array(0)?.len() as i64;
    Ok((a.int(1)? == 1 && length > 0).then_some(length))
}

fn position(a: &[Value], _: &Call) -> Result<Value> {
    let (items, wanted) = (elements(a, 0)?, a.value(1)?);
    let Some(start) = a.value(2)?.as_int().or(items.is_empty().then_some(1)) else {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "initial position must not be null"));
    };
    Ok((1i64..).zip(items).find(|(index, item)| *index >= start && *item == wanted).map(|(index, _)| index).into())
}

fn concatenate(a: &[Value], _: &Call) -> Result<Value> {
    if a.iter().all(Value::is_null) { Ok(Value::Null) } else { joined(elements(a, 0)?, elements(a, 1)?) }
}

fn append(a: &[Value], _: &Call) -> Result<Value> {
    joined(elements(a, 0)?, std::slice::from_ref(a.value(1)?))
}

fn joined(left: &[Value], right: &[Value]) -> Result<Value> {
    let items = || left.iter().chain(right);
    // Elements are shared, but whoever prints or stores the array pays for each.
    check_size(items().map(|item| size_of::<Value>() + item.heap_size()).sum())?;
    Ok(Value::Array(items().cloned().collect()))
}

fn to_string(a: &[Value], call: &Call) -> Result<Value> {
    let (Some(items), Some(delimiter)) = (a.value(0)?.as_array(), a.value(1)?.as_str()) else { return Ok(Value::Null) };
    let null = a.value(2)?;
    join(items.iter().map(|item| if item.is_null() { null } else { item }), delimiter, call)
}

fn from_string(a: &[Value], call: &Call) -> Result<Value> {
    let Some(string) = a.value(0)?.as_str() else { return Ok(Value::Null) };
    let null = a.value(2)?.as_str();
    match a.value(1)?.as_str() {
        _ if string.is_empty() => Ok(Vec::new().into()),
        None => from_parts(string.split_inclusive(|_| true), null, call),
        Some("") => from_parts(std::iter::once(string), null, call),
        Some(delimiter) => from_parts(string.split(delimiter), null, call),
    }
}

fn from_parts<'a>(parts: impl Iterator<Item = &'a str> + Clone, null: Option<&str>, call: &Call) -> Result<Value> {
    call.reserve(parts.clone().count() * size_of::<Value>())?;
    Ok(Value::Array(parts.map(|part| Some(part).filter(|part| Some(*part) != null).into()).collect()))
}

fn unnest(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let array = a.value(0)?.clone();
    Ok(Box::new((0..).map_while(move |index| array.as_array()?.get(index).cloned().map(Ok))))
}
