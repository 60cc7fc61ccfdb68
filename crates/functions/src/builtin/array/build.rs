//! Functions that make arrays.

use weir_types::{Array, Dimension, Result, Value, error};

use super::{collected, dimensions, elements};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left anyarray, right anyarray) -> anyarray", concatenate)
        .sees_nulls()
        .about("Joins two arrays, or adds a row to an array of one more dimension.")
        .example("ARRAY[1, 2] || ARRAY[3]", "{1,2,3}"),
    scalar("||(array anyarray, element anyelement) -> anyarray", append)
        .sees_nulls()
        .about("Adds an element at the end.")
        .example("ARRAY[1, 2] || 3", "{1,2,3}"),
    scalar("||(element anyelement, array anyarray) -> anyarray", prepend)
        .sees_nulls()
        .about("Adds an element at the start.")
        .example("1 || ARRAY[2, 3]", "{1,2,3}"),
    scalar("array_cat(left anyarray, right anyarray) -> anyarray", concatenate)
        .sees_nulls()
        .about("Joins two arrays, or adds a row to an array of one more dimension.")
        .example("array_cat(ARRAY[1, 2], ARRAY[3])", "{1,2,3}"),
    scalar("array_append(array anyarray, element anyelement) -> anyarray", append)
        .sees_nulls()
        .about("Adds an element at the end.")
        .example("array_append(ARRAY[1, 2], 3)", "{1,2,3}"),
    scalar("array_prepend(element anyelement, array anyarray) -> anyarray", prepend)
        .sees_nulls()
        .about("Adds an element at the start.")
        .example("array_prepend(1, ARRAY[2, 3])", "{1,2,3}"),
    scalar("array_remove(array anyarray, element anyelement) -> anyarray", remove)
        .sees_nulls()
        .about("Removes all elements that are equal.")
        .example("array_remove(ARRAY[1, 2, 3, 2], 2)", "{1,3}"),
    scalar("array_replace(array anyarray, old anyelement, new anyelement) -> anyarray", replace)
        .sees_nulls()
        .about("Replaces all elements that are equal.")
        .example("array_replace(ARRAY[1, 2, 5], 5, 3)", "{1,2,3}"),
    scalar("array_fill(value anyelement, lengths int4[]) -> anyarray", fill)
        .sees_nulls()
        .about("An array of copies of a value, with dimensions of these lengths.")
        .example("array_fill(7, ARRAY[2, 2])", "{{7,7},{7,7}}"),
    scalar("array_fill(value anyelement, lengths int4[], lower_bounds int4[]) -> anyarray", fill)
        .sees_nulls()
        .about("An array of copies of a value, with dimensions of these lengths and lower bounds.")
        .example("array_fill(7, ARRAY[2], ARRAY[0])", "[0:1]={7,7}"),
    scalar("trim_array(array anyarray, n int4) -> anyarray", trim)
        .about("Removes the last n entries of the first dimension.")
        .example("trim_array(ARRAY[1, 2, 3], 2)", "{1}"),
    crate::table("string_to_table(string text, delimiter text, null_string text = NULL) -> text", |a, call| {
        let parts = from_string(a, call)?.as_array().unwrap_or_default().to_vec();
        Ok(Box::new(parts.into_iter().map(Ok)))
    })
    .sees_nulls()
    .about("A row for each part of a string between delimiters.")
    .example("count(part) FROM string_to_table('a,b,-', ',', '-') AS part", "2"),
    scalar("string_to_array(string text, delimiter text, null_string text = NULL) -> text[]", from_string)
        .sees_nulls()
        .about("Splits a string at a delimiter, or into characters if that is null.")
        .example("string_to_array('a,b,-', ',', '-')", "{a,b,NULL}"),
];

fn concatenate(a: &[Value], call: &Call) -> Result<Value> {
    let (left, right) = (a.value(0)?, a.value(1)?);
    let incompatible =
        |detail: String| error!(ARRAY_SUBSCRIPT_ERROR, "cannot concatenate incompatible arrays").with_detail(detail);
    let (mut shape, added) = match (dimensions(left), dimensions(right)) {
        ([], _) if !right.is_null() => return Ok(right.clone()),
        (_, []) => return Ok(left.clone()),
        (first @ [_, inner @ ..], [outer, other @ ..]) if inner == other => (first.to_vec(), outer.length),
        (whole @ [_, inner @ ..], row) if inner == row => (whole.to_vec(), 1),
        (row, whole @ [_, inner @ ..]) if inner == row => (whole.to_vec(), 1),
        (first, second) => {
            let what = match first.len().abs_diff(second.len()) {
                0 => "with differing element dimensions".to_owned(),
                1 => "with differing dimensions".to_owned(),
                _ => format!("of {} and {} dimensions", first.len(), second.len()),
            };
            return Err(incompatible(format!("Arrays {what} are not compatible for concatenation.")));
        }
    };
    shape[0].length += added;
    collected(elements(a, 0)?.iter().chain(elements(a, 1)?), &shape, call)
}

fn append(a: &[Value], call: &Call) -> Result<Value> {
    collected(elements(a, 0)?.iter().chain([a.value(1)?]), &[lengthened(a.value(0)?)?], call)
}

fn prepend(a: &[Value], call: &Call) -> Result<Value> {
    collected([a.value(0)?].into_iter().chain(elements(a, 1)?), &[lengthened(a.value(1)?)?], call)
}

fn lengthened(array: &Value) -> Result<Dimension> {
    match dimensions(array) {
        [] => Ok(Dimension::of(1)),
        [only] => Ok(Dimension { length: only.length + 1, ..*only }),
        _ => Err(error!(DATA_EXCEPTION, "argument must be empty or one-dimensional array")),
    }
}

fn remove(a: &[Value], call: &Call) -> Result<Value> {
    let unwanted = a.value(1)?;
    let kept = elements(a, 0)?.iter().filter(|item| *item != unwanted);
    match dimensions(a.value(0)?) {
        [] => a.value(0).cloned(),
        [only] => collected(kept.clone(), &[Dimension { length: kept.count(), ..*only }], call),
        _ => Err(error!(FEATURE_NOT_SUPPORTED, "removing elements from multidimensional arrays is not supported")),
    }
}

fn replace(a: &[Value], call: &Call) -> Result<Value> {
    let (Value::Array(array), old, new) = (a.value(0)?, a.value(1)?, a.value(2)?) else { return Ok(Value::Null) };
    collected(array.iter().map(|item| if item == old { new } else { item }), array.dimensions(), call)
}

fn fill(a: &[Value], call: &Call) -> Result<Value> {
    if a[1..].iter().any(Value::is_null) {
        return Err(error!(NULL_VALUE_NOT_ALLOWED, "dimension array or low bound array cannot be null"));
    }
    let wrong = |detail| error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts").with_detail(detail);
    let numbers = |list: &Value| -> Result<Vec<i64>> {
        if dimensions(list).len() > 1 {
            return Err(wrong("Dimension array must be one dimensional."));
        }
        let numbers = list.as_array().into_iter().flatten().map(Value::as_int).collect::<Option<_>>();
        numbers.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null"))
    };
    let lengths = numbers(a.value(1)?)?;
    let lowers = a.get(2).map_or_else(|| Ok(vec![1; lengths.len()]), numbers)?;
    if lowers.len() != lengths.len() {
        return Err(wrong("Low bound array has different size than dimensions array."));
    }
    let dimension = |(length, lower): (i64, i64)| {
        Ok(Dimension { lower: lower as i32, length: length.try_into().map_err(|_| Array::too_large())? })
    };
    let shape = lengths.into_iter().zip(lowers).map(dimension).collect::<Result<Vec<_>>>()?;
    let (value, count) = (a.value(0)?, Array::count(&shape)?);
    call.reserve(count.saturating_mul(size_of::<Value>() + value.heap_size()))?;
    Array::new(vec![value.clone(); count], &shape).map(Value::Array)
}

fn trim(a: &[Value], call: &Call) -> Result<Value> {
    let mut shape: Vec<_> = dimensions(a.value(0)?).iter().map(|it| Dimension::of(it.length)).collect();
    let length = shape.first().map_or(0, |outer| outer.length);
    let Some(kept) = usize::try_from(a.int(1)?).ok().and_then(|trimmed| length.checked_sub(trimmed)) else {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "number of elements to trim must be between 0 and {length}"));
    };
    shape.iter_mut().take(1).for_each(|outer| outer.length = kept);
    collected(a.array(0)?.iter().take(Array::count(&shape)?), &shape, call)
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
