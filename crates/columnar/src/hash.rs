//! A hash for each row of some key columns. Rows whose bits are equal hash alike, within one process.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use foldhash::quality::RandomState;
use weir_types::Result;

use crate::dictionary::{INLINE_BYTES, as_bytes};
use crate::lanes;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

pub fn hashes(keys: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
    let (mut hashes, hasher) = (vec![0; rows], &*HASHER);
    for array in keys {
        if let Some(strings) = as_bytes(array) {
            let views = strings.views();
            mix(&mut hashes, array, |hash, row| match views[row] {
                view if view as u32 <= INLINE_BYTES => hasher.hash_one((hash, view)),
                _ => hasher.hash_one((hash, strings.value(row))),
            });
        } else if let DataType::Decimal128(..) = array.data_type() {
            let values = lanes::read::<i128>(array)?;
            mix(&mut hashes, array, |hash, row| hasher.hash_one((hash, values[row])));
        } else {
            let values = lanes::read::<i64>(array)?;
            mix(&mut hashes, array, |hash, row| hasher.hash_one((hash, values[row])));
        }
    }
    Ok(hashes)
}

/// A null leaves its row's hash as it was.
#[inline]
fn mix(hashes: &mut [u64], array: &ArrayRef, with: impl Fn(u64, usize) -> u64) {
    match lanes::valid(array) {
        None => hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = with(*hash, row)),
        Some(valid) => valid.set_indices().for_each(|row| hashes[row] = with(hashes[row], row)),
    }
}
