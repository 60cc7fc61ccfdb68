//! The containers in which operators keep rows. Each charges what it holds to its view's reservation.

mod bag;
mod journal;
mod map;
mod sorted;
mod spellings;

pub use self::sorted::{Order, Sorted};
pub use self::{bag::Bag, journal::Journal, map::MANY_SHARE, map::RowMap, spellings::Spellings};

use weir_types::{Error, Result, Value, error};

/// How many times a row is added, or with a minus sign taken away.
pub type Weight = i64;

/// What a `BTreeMap` of rows takes as soon as it has one.
pub const TREE_BYTES: usize = 512;

/// Whether two rows are equal and also print alike.
#[inline]
pub fn identical(left: &[Value], right: &[Value]) -> bool {
    let are_alike = || left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.identical(right));
    std::ptr::eq(left, right) || are_alike()
}

/// A clone that is inlined for the commonest types. The general one is a call and a jump by type.
#[inline(always)]
pub fn copy(value: &Value) -> Value {
    match value {
        Value::Int(int) => Value::Int(*int),
        Value::Timestamp(time) => Value::Timestamp(*time),
        Value::TimestampTz(time) => Value::TimestampTz(*time),
        Value::Text(text) => Value::Text(text.clone()),
        other => other.clone(),
    }
}

/// Likewise an assignment, which for those types has nothing to drop.
#[inline(always)]
pub fn assign(slot: &mut Value, value: &Value) {
    match (slot, value) {
        (Value::Int(slot), Value::Int(int)) => *slot = *int,
        (Value::Timestamp(slot), Value::Timestamp(time)) | (Value::TimestampTz(slot), Value::TimestampTz(time)) => {
            *slot = *time;
        }
        (Value::Text(slot), Value::Text(text)) if std::ptr::eq(slot.as_str(), text.as_str()) => {}
        (Value::Text(slot), Value::Text(text)) => *slot = text.clone(),
        (slot, other) => *slot = other.clone(),
    }
}

/// The bytes of a shared row.
#[inline]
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
