//! Array values: elements in row-major order, and the bounds of up to six dimensions.
//!
//! An empty array has no dimensions, however it was made. No element is itself an array, but for a domain over one.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::{Error, Result, Value, error};

/// Derefs to its elements.
#[derive(Clone, Debug)]
pub struct Array(Arc<Parts>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub lower: i32,
    pub length: usize,
}

#[derive(Clone, Debug)]
struct Parts {
    items: Vec<Value>,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    One(Dimension),
    /// An `int2vector` or `oidvector`, which prints in its own way.
    Vector(Dimension),
    Other(Box<[Dimension]>),
}

impl Array {
    pub const MOST_DIMENSIONS: usize = 6;
    const MOST_ELEMENTS: usize = (1 << 27) - 1;

    pub fn new(items: Vec<Value>, dimensions: &[Dimension]) -> Result<Array> {
        if Array::count(dimensions)? != items.len() {
            return Err(Error::internal("an array's dimensions do not match its elements"));
        }
        let shape = match dimensions {
            _ if items.is_empty() => Shape::Other(Box::default()),
            [only] => Shape::One(*only),
            _ => Shape::Other(dimensions.into()),
        };
        Ok(Array(Arc::new(Parts { items, shape })))
    }

    /// An `int2vector` or `oidvector`, whose first index is 0.
    pub fn vector(items: Vec<Value>) -> Array {
        let shape = Shape::Vector(Dimension { lower: 0, length: items.len() });
        Array(Arc::new(Parts { items, shape }))
    }

    /// Arrays of one shape, as the rows of an array with one more dimension. A null counts as an empty array.
    pub fn stack(rows: &[Value]) -> Result<Array> {
        fn shape(row: &Value) -> &[Dimension] {
            if let Value::Array(row) = row { row.dimensions() } else { &[] }
        }
        let inner = rows.first().map_or(&[][..], shape);
        if rows.iter().any(|row| shape(row) != inner) {
            let message = "multidimensional arrays must have array expressions with matching dimensions";
            return Err(error!(ARRAY_SUBSCRIPT_ERROR, "{message}"));
        }
        if inner.is_empty() {
            return Ok(Vec::new().into());
        }
        let dimensions = [&[Dimension::of(rows.len())], inner].concat();
        Array::count(&dimensions)?;
        Array::new(rows.iter().filter_map(Value::as_array).flatten().cloned().collect(), &dimensions)
    }

    /// The number of elements of an array with these dimensions, if there can be one.
    pub fn count(dimensions: &[Dimension]) -> Result<usize> {
        Array::check_depth(dimensions.len())?;
        let count = dimensions.iter().fold(1usize, |count, dimension| count.saturating_mul(dimension.length));
        if count > Array::MOST_ELEMENTS {
            return Err(Array::too_large());
        }
        match dimensions.iter().find(|dimension| dimension.upper() >= i32::MAX.into()) {
            Some(Dimension { lower, .. }) => {
                Err(error!(PROGRAM_LIMIT_EXCEEDED, "array lower bound is too large: {lower}"))
            }
            None => Ok(if dimensions.is_empty() { 0 } else { count }),
        }
    }

    pub fn check_depth(depth: usize) -> Result<()> {
        let most = Array::MOST_DIMENSIONS;
        if depth <= most {
            return Ok(());
        }
        Err(error!(PROGRAM_LIMIT_EXCEEDED, "number of array dimensions ({depth}) exceeds the maximum allowed ({most})"))
    }

    pub fn too_large() -> Error {
        error!(PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed ({})", Array::MOST_ELEMENTS)
    }

    pub fn dimensions(&self) -> &[Dimension] {
        match &self.0.shape {
            Shape::One(only) | Shape::Vector(only) => std::slice::from_ref(only),
            Shape::Other(all) => all,
        }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.0.shape, Shape::Vector(_))
    }

    /// Whether its elements say all about it: it is empty, or has one dimension that starts at 1.
    pub fn is_list(&self) -> bool {
        matches!(self.dimensions(), [] | [Dimension { lower: 1, .. }])
    }

    /// Replaces an element of an array of one dimension, or adds one at its end, in place unless the array is shared.
    /// Gives the value that was there. For any other index or shape, the error gives `value` back.
    pub fn put(&mut self, index: i64, value: Value) -> Result<Value, Value> {
        let Shape::One(Dimension { lower, length }) = self.0.shape else { return Err(value) };
        let fits = |at: &usize| *at <= length && *at < Array::MOST_ELEMENTS && index < i32::MAX.into();
        let Some(at) = usize::try_from(index - i64::from(lower)).ok().filter(fits) else { return Err(value) };
        let Parts { items, shape } = Arc::make_mut(&mut self.0);
        if at == length {
            items.push(Value::Null);
            *shape = Shape::One(Dimension { lower, length: length + 1 });
        }
        Ok(std::mem::replace(&mut items[at], value))
    }

    /// An array of the same shape.
    pub fn try_map(&self, map: impl FnMut(&Value) -> Result<Value>) -> Result<Array> {
        let items = self.iter().map(map).collect::<Result<_>>()?;
        Ok(Array(Arc::new(Parts { items, shape: self.0.shape.clone() })))
    }

    pub(crate) fn heap_size(&self) -> usize {
        size_of::<Parts>() + size_of_val(&**self) + self.iter().map(Value::heap_size).sum::<usize>()
    }

    /// What orders two arrays that have the same elements.
    pub(crate) fn shape_rank(&self) -> impl Iterator<Item = i64> {
        let all = self.dimensions();
        let (lengths, lowers) = (all.iter().map(|it| it.length as i64), all.iter().map(|it| it.lower.into()));
        [all.len() as i64].into_iter().chain(lengths).chain(lowers)
    }
}

impl Dimension {
    /// Starts at 1.
    pub fn of(length: usize) -> Dimension {
        Dimension { lower: 1, length }
    }

    pub fn upper(self) -> i64 {
        i64::from(self.lower) + self.length as i64 - 1
    }
}

impl From<Vec<Value>> for Array {
    fn from(items: Vec<Value>) -> Array {
        let shape =
            if items.is_empty() { Shape::Other(Box::default()) } else { Shape::One(Dimension::of(items.len())) };
        Array(Arc::new(Parts { items, shape }))
    }
}

impl From<&[Value]> for Array {
    fn from(items: &[Value]) -> Array {
        items.to_vec().into()
    }
}

impl FromIterator<Value> for Array {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Array {
        Vec::from_iter(items).into()
    }
}

impl Deref for Array {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

impl Ord for Array {
    fn cmp(&self, other: &Array) -> Ordering {
        self[..].cmp(&other[..]).then_with(|| self.shape_rank().cmp(other.shape_rank()))
    }
}

impl PartialOrd for Array {
    fn partial_cmp(&self, other: &Array) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Array) -> bool {
        self.dimensions() == other.dimensions() && self[..] == other[..]
    }
}

impl Eq for Array {}

impl Hash for Array {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self[..].hash(state);
    }
}
