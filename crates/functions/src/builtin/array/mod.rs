//! Functions of arrays.

pub mod build;
pub mod inspect;
pub mod subscript;

use weir_types::{Array, Dimension, Result, Value};

use crate::{Arguments, Call};

/// The elements of an argument; a null array has none.
fn elements(a: &[Value], index: usize) -> Result<&[Value]> {
    Ok(a.value(index)?.as_array().unwrap_or_default())
}

/// A null array has none.
fn dimensions(array: &Value) -> &[Dimension] {
    if let Value::Array(array) = array { array.dimensions() } else { &[] }
}

/// An array of copies of `items`. Elements are shared, but whoever prints or stores the array pays for each.
fn collected<'v>(items: impl Iterator<Item = &'v Value> + Clone, shape: &[Dimension], call: &Call) -> Result<Value> {
    Array::count(shape)?;
    call.reserve(items.clone().map(|item| size_of::<Value>() + item.heap_size()).sum())?;
    Array::new(items.cloned().collect(), shape).map(Value::Array)
}
