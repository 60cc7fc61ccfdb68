//! Reading and replacing the elements and slices of arrays.
//!
//! Each function takes the array, then the new value if there is one, and then an index or a pair of bounds for each
//! dimension. A bound that was left out is passed as `true`.

use weir_types::{Array, Dimension, Error, Result, Value, error};

use super::{collected, dimensions, elements};
use crate::{Arguments, Call};

pub fn element(a: &[Value], _: &Call) -> Result<Value> {
    let (shape, indexes) = (dimensions(a.value(0)?), &a[1..]);
    let items = a.array(0)?;
    Ok(offset(shape, indexes).and_then(|at| items.get(at)).cloned().into())
}

/// What lies outside the array is left out, and the result's dimensions start at 1.
pub fn slice(a: &[Value], call: &Call) -> Result<Value> {
    let (shape, items) = (dimensions(a.value(0)?), a.array(0)?);
    if a[1..].len() / 2 > shape.len() {
        return Ok(Vec::new().into());
    }
    let clip = |(whole, (lower, upper)): (&Dimension, (i64, i64))| {
        span(lower.max(whole.lower.into()), upper.min(whole.upper()))
    };
    let part: Vec<_> = shape.iter().zip(ranges(shape, &a[1..])).map(clip).collect();
    let rebased: Vec<_> = part.iter().map(|it| Dimension::of(it.length)).collect();
    collected(offsets(shape, &part).map(|at| &items[at]), &rebased, call)
}

pub fn set_element(a: &[Value], call: &Call) -> Result<Value> {
    let (old, indexes) = (dimensions(a.value(0)?), &a[2..]);
    let part = indexes.iter().map(|index| index.as_int().map(|index| span(index, index)).ok_or_else(null_subscript));
    let part = part.collect::<Result<Vec<_>>>()?;
    if !old.is_empty() && old.len() != part.len() {
        return Err(wrong_count());
    }
    overwritten(a, &part, &a[1..2], call)
}

pub fn set_slice(a: &[Value], call: &Call) -> Result<Value> {
    let (old, bounds) = (dimensions(a.value(0)?), &a[2..]);
    if bounds.iter().any(Value::is_null) {
        return Err(null_subscript());
    }
    let Some(source) = a.value(1)?.as_array() else { return a.value(0).cloned() };
    let part: Vec<_> = if old.is_empty() {
        let pair = |pair: &[Value]| Some(span(pair.first()?.as_int()?, pair.get(1)?.as_int()?));
        bounds.chunks(2).map(pair).collect::<Option<_>>().ok_or_else(|| {
            error!(ARRAY_SUBSCRIPT_ERROR, "array slice subscript must provide both boundaries").with_detail(
                "When assigning to a slice of an empty array value, slice boundaries must be fully specified.",
            )
        })?
    } else if bounds.len() / 2 > old.len() {
        return Err(wrong_count());
    } else {
        ranges(old, bounds).map(|(lower, upper)| span(lower, upper)).collect()
    };
    if !old.is_empty() && part.iter().any(|dimension| dimension.length == 0) {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound"));
    }
    overwritten(a, &part, source, call)
}

/// The first argument, with `source` written over `part`. Only an array of one dimension grows, by nulls.
fn overwritten(a: &[Value], part: &[Dimension], source: &[Value], call: &Call) -> Result<Value> {
    let (old, old_items) = (dimensions(a.value(0)?), elements(a, 0)?);
    let holds = |(whole, part): (&Dimension, &Dimension)| whole.lower <= part.lower && part.upper() <= whole.upper();
    let shape = match (old, part) {
        ([], _) => part.to_vec(),
        ([old], [part]) => vec![span(old.lower.min(part.lower).into(), old.upper().max(part.upper()))],
        _ if old.iter().zip(part).all(holds) => old.to_vec(),
        _ => return Err(error!(ARRAY_SUBSCRIPT_ERROR, "array subscript out of range")),
    };
    let count = Array::count(&shape)?;
    if source.len() < Array::count(part)? {
        return Err(error!(ARRAY_SUBSCRIPT_ERROR, "source array too small"));
    }
    call.reserve(count * size_of::<Value>() + a[..2].iter().map(Value::heap_size).sum::<usize>())?;
    let mut items = vec![Value::Null; count];
    for (region, values) in [(old, old_items), (part, source)] {
        offsets(&shape, region).zip(values).for_each(|(at, value)| items[at] = value.clone());
    }
    Array::new(items, &shape).map(Value::Array)
}

fn offset(shape: &[Dimension], indexes: &[Value]) -> Option<usize> {
    let step = |offset: usize, (dimension, index): (&Dimension, &Value)| {
        let within = usize::try_from(index.as_int()? - i64::from(dimension.lower)).ok()?;
        (within < dimension.length).then(|| offset * dimension.length + within)
    };
    shape.iter().zip(indexes).try_fold(0, step).filter(|_| shape.len() == indexes.len())
}

/// The bounds for each dimension of `shape`, which supplies those that were not given.
fn ranges(shape: &[Dimension], bounds: &[Value]) -> impl Iterator<Item = (i64, i64)> {
    let given = |at: usize| bounds.get(at).and_then(Value::as_int);
    let range = move |(at, whole): (usize, &Dimension)| {
        (given(2 * at).unwrap_or(whole.lower.into()), given(2 * at + 1).unwrap_or(whole.upper()))
    };
    shape.iter().enumerate().map(range)
}

/// Where the elements of `part`, which lies within `shape`, are among those of the whole.
fn offsets(shape: &[Dimension], part: &[Dimension]) -> impl Iterator<Item = usize> + Clone {
    let count = if part.is_empty() { 0 } else { part.iter().fold(1usize, |all, it| all.saturating_mul(it.length)) };
    (0..count).map(move |mut rest| {
        let (mut offset, mut stride) = (0, 1);
        for (whole, part) in shape.iter().zip(part).rev() {
            offset += (part.lower.abs_diff(whole.lower) as usize + rest % part.length) * stride;
            (rest, stride) = (rest / part.length, stride * whole.length);
        }
        offset
    })
}

fn span(lower: i64, upper: i64) -> Dimension {
    Dimension { lower: lower as i32, length: usize::try_from(upper - lower + 1).unwrap_or(0) }
}

fn null_subscript() -> Error {
    error!(NULL_VALUE_NOT_ALLOWED, "array subscript in assignment must not be null")
}

fn wrong_count() -> Error {
    error!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts")
}
