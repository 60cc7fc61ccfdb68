//! Lets a scan drop the rows that a join above it will find no match for, before any of their columns is copied.
//!
//! The sieve has a bit for each remainder of a key by a power of two. So it is exact for keys that lie close together,
//! and a table that is stored in key order reads it from one end to the other. It never drops a row that has a match.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use weir_types::Result;

use super::{Active, Vector};
use crate::lanes;
use crate::shape::Shape;

/// Lets about one stranger in this many through.
const BITS_PER_KEY: usize = 64;
/// 4 MB, which still fits a last-level cache.
const MOST_BITS: usize = 1 << 25;
/// After this many rows, a sieve that lets most of them through is no longer asked.
const TRIAL_ROWS: usize = 100_000;

#[derive(Default)]
pub struct Sieve {
    words: OnceLock<Vec<u64>>,
    tested: AtomicUsize,
    passed: AtomicUsize,
}

impl Sieve {
    /// Takes all the integer keys of the join's build side. Until then, every row passes.
    pub fn fill(&self, keys: &ArrayRef) -> Result<()> {
        let bits = (keys.len() * BITS_PER_KEY).next_power_of_two().clamp(1 << 12, MOST_BITS);
        let mut words = vec![0u64; bits / 64];
        for key in lanes::read::<i64>(keys)?.iter() {
            words[(*key as usize & (bits - 1)) / 64] |= 1 << (key & 63);
        }
        self.words.get_or_init(|| words);
        Ok(())
    }

    /// True of each row whose `key` may have a match.
    pub fn test(self: Arc<Sieve>, key: Vector) -> Vector {
        Vector::new(Shape::boolean(false), false, move |frame, active| {
            let keys = key.evaluate(frame, active)?;
            Ok(Arc::new(BooleanArray::new(self.sift(&keys, active)?, None)))
        })
    }

    fn sift(&self, keys: &ArrayRef, active: Active) -> Result<BooleanBuffer> {
        let (tested, passed) = (self.tested.load(Relaxed), self.passed.load(Relaxed));
        let Some(words) = self.words.get().filter(|_| tested < TRIAL_ROWS || passed < tested / 4 * 3) else {
            return Ok(BooleanBuffer::new_set(keys.len()));
        };
        let (words, mask) = (words.as_slice(), words.len() - 1);
        let holds = |key: i64| (words[(key as usize / 64) & mask] >> (key & 63)) & 1 == 1;
        let passing = lanes::test(&lanes::read::<i64>(keys)?, active, holds);
        let passing = active.map_or_else(|| passing.clone(), |active| active & &passing);
        self.tested.fetch_add(active.map_or(keys.len(), BooleanBuffer::count_set_bits), Relaxed);
        self.passed.fetch_add(passing.count_set_bits(), Relaxed);
        Ok(passing)
    }
}
