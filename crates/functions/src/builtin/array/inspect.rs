//! Functions that measure, search and unpack arrays.

use std::collections::BTreeSet;

use weir_types::{Dimension, Result, Value, error};

use super::{dimensions, elements};
use crate::builtin::string::format::join;
use crate::{Arguments, Call, Definition, RowSource, scalar, table};

pub const FUNCTIONS: &[Definition] = &[
    scalar("cardinality(array anyarray) -> int4", |a, _| Ok(Value::Int(a.array(0)?.len() as i64)))
        .about("The number of elements, in all dimensions.")
        .example("cardinality(ARRAY[10, 20, 30])", "3"),
    scalar("array_ndims(array anyarray) -> int4", |a, _| {
        Ok(Some(dimensions(a.value(0)?).len() as i64).filter(|count| *count > 0).into())
    })
    .about("The number of dimensions; null for an empty array.")
    .example("array_ndims(ARRAY[[1, 2], [3, 4]])", "2"),
    scalar("array_dims(array anyarray) -> text", |a, _| {
        let bounds = dimensions(a.value(0)?).iter().map(|it| format!("[{}:{}]", it.lower, it.upper()));
        Ok(Some(bounds.collect::<String>()).filter(|text| !text.is_empty()).into())
    })
    .about("The bounds of each dimension; null for an empty array.")
    .example("array_dims(ARRAY[[1, 2, 3], [4, 5, 6]])", "[1:2][1:3]"),
    scalar("array_length(array anyarray, dimension int4) -> int4", |a, _| {
        Ok(dimension(a)?.map(|it| it.length as i64).into())
    })
    .about("The length of a dimension; null if there is no such dimension.")
    .example("array_length(ARRAY[10, 20, 30], 1)", "3"),
    scalar("array_lower(array anyarray, dimension int4) -> int4", |a, _| Ok(dimension(a)?.map(|it| it.lower).into()))
        .about("The first index of a dimension.")
        .example("array_lower('[0:1]={7,8}'::int[], 1)", "0"),
    scalar("array_upper(array anyarray, dimension int4) -> int4", |a, _| {
        Ok(dimension(a)?.map(Dimension::upper).into())
    })
    .about("The last index of a dimension.")
    .example("array_upper('[0:1]={7,8}'::int[], 1)", "1"),
    scalar("array_position(array anyarray, element anyelement, start int4 = -2147483648) -> int4", position)
        .sees_nulls()
        .about("The index of the first element that is equal, or null if there is none.")
        .example("array_position(ARRAY['sun', 'mon', 'tue'], 'mon')", "2"),
    scalar("array_positions(array anyarray, element anyelement) -> int4[]", |a, _| {
        Ok(if a.value(0)?.is_null() { Value::Null } else { Value::Array(positions(a)?.map(Value::Int).collect()) })
    })
    .sees_nulls()
    .about("The indexes of all elements that are equal.")
    .example("array_positions(ARRAY['a', 'b', 'a'], 'a')", "{1,3}"),
    scalar("@>(left anyarray, right anyarray) -> bool", |a, _| Ok(found(a.array(1)?, a.array(0)?).all(|is| is).into()))
        .about("Whether each element of the right array is in the left.")
        .example("ARRAY[1, 4, 3] @> ARRAY[3, 1, 3]", "t"),
    scalar("<@(left anyarray, right anyarray) -> bool", |a, _| Ok(found(a.array(0)?, a.array(1)?).all(|is| is).into()))
        .about("Whether each element of the left array is in the right.")
        .example("ARRAY[2, 7] <@ ARRAY[1, 7, 4, 2]", "t"),
    scalar("&&(left anyarray, right anyarray) -> bool", |a, _| Ok(found(a.array(0)?, a.array(1)?).any(|is| is).into()))
        .about("Whether the arrays have an element in common.")
        .example("ARRAY[1, 4, 3] && ARRAY[2, 1]", "t"),
    scalar("array_to_string(array anyarray, delimiter text, null_string text = NULL) -> text", to_string)
        .sees_nulls()
        .zoned()
        .about("Joins the elements with a delimiter. Nulls are left out, unless there is a string for them.")
        .example("array_to_string(ARRAY[1, NULL, 3], ',', '*')", "1,*,3"),
    scalar("width_bucket(operand anyelement, thresholds anyarray) -> int4", width_bucket)
        .about("How many of the sorted thresholds are at most the operand.")
        .example("width_bucket(5, ARRAY[1, 4, 8])", "2"),
    table("unnest(array anyarray) -> anyelement", unnest)
        .about("A row for each element. In FROM it takes several arrays, and gives a column for each.")
        .example("sum(n) FROM unnest(ARRAY[1, 2, 3]) AS n", "6"),
    table("generate_subscripts(array anyarray, dim int4, reverse bool = false) -> int4", subscripts)
        .about("A row for each index of a dimension.")
        .example("sum(i) FROM generate_subscripts(ARRAY['a', 'b', 'c'], 1) AS i", "6"),
];

fn dimension(a: &[Value]) -> Result<Option<Dimension>> {
    let all = dimensions(a.value(0)?);
    Ok(usize::try_from(a.int(1)? - 1).ok().and_then(|at| all.get(at)).copied())
}

fn positions(a: &[Value]) -> Result<impl Iterator<Item = i64>> {
    let lower = match dimensions(a.value(0)?) {
        [] => 1,
        [only] => i64::from(only.lower),
        _ => {
            let message = "searching for elements in multidimensional arrays is not supported";
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}"));
        }
    };
    let wanted = a.value(1)?;
    Ok((lower..).zip(elements(a, 0)?).filter(move |(_, item)| *item == wanted).map(|(index, _)| index))
}

fn position(a: &[Value], _: &Call) -> Result<Value> {
    let mut found = positions(a)?;
    let Some(start) = a.value(2)?.as_int().or(elements(a, 0)?.is_empty().then_some(1)) else {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "initial position must not be null"));
    };
    Ok(found.find(|index| *index >= start).into())
}

/// Whether each of `items` is among the others. A null never is.
fn found<'v>(items: &'v [Value], among: &'v [Value]) -> impl Iterator<Item = bool> {
    const FEW: usize = 16;
    let set = (items.len() > FEW && among.len() > FEW).then(|| BTreeSet::from_iter(among));
    items
        .iter()
        .map(move |item| !item.is_null() && set.as_ref().map_or_else(|| among.contains(item), |set| set.contains(item)))
}

fn to_string(a: &[Value], call: &Call) -> Result<Value> {
    let (Some(items), Some(delimiter)) = (a.value(0)?.as_array(), a.value(1)?.as_str()) else { return Ok(Value::Null) };
    let null = a.value(2)?;
    join(items.iter().map(|item| if item.is_null() { null } else { item }), delimiter, call)
}

fn width_bucket(a: &[Value], _: &Call) -> Result<Value> {
    let (operand, thresholds) = (a.value(0)?, a.array(1)?);
    if dimensions(a.value(1)?).len() > 1 {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array"));
    }
    if thresholds.iter().any(Value::is_null) {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs"));
    }
    Ok(Value::Int(thresholds.partition_point(|threshold| threshold <= operand) as i64))
}

fn unnest(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let array = a.value(0)?.clone();
    Ok(Box::new((0..).map_while(move |index| array.as_array()?.get(index).cloned().map(Ok))))
}

fn subscripts(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let indexes = dimension(a)?.into_iter().flat_map(|it| it.lower.into()..=it.upper()).map(|at| Ok(Value::Int(at)));
    Ok(if a.bool(2)? { Box::new(indexes.rev()) } else { Box::new(indexes) })
}
