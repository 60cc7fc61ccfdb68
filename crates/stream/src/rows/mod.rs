//! The containers in which operators keep rows. Each charges what it holds to its view's reservation.

mod bag;
mod map;
mod sorted;
mod spellings;

pub use self::sorted::{Order, Sorted};
pub use self::{bag::Bag, map::RowMap, spellings::Spellings};

use weir_types::{Error, Result, Value, error};

/// How many times a row is added, or with a minus sign taken away.
pub type Weight = i64;

/// What a `BTreeMap` of rows takes as soon as it has one.
pub const TREE_BYTES: usize = 512;

/// Whether two rows are equal and also print alike.
#[inline]
pub fn identical(left: &[Value], right: &[Value]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.identical(right))
}

/// The bytes of a shared row.
pub fn row_bytes(row: &[Value]) -> usize {
    2 * size_of::<usize>() + size_of_val(row) + row.iter().map(Value::heap_size).sum::<usize>()
}

#[inline]
pub fn sum(left: Weight, right: Weight) -> Result<Weight> {
    left.checked_add(right).ok_or_else(too_many)
}

#[inline]
pub fn product(left: Weight, right: Weight) -> Result<Weight> {
    left.checked_mul(right).ok_or_else(too_many)
}

#[cold]
fn too_many() -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "a row occurs more than {} times", Weight::MAX)
}
