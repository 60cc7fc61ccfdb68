//! Lets a scan drop the rows that an operator above it has no use for, before any of their columns is copied.
//!
//! A sieve has a range of integers, which a join sets from its build side and a top-N narrows as it goes. A join's also
//! has a bit for each remainder of a key by a power of two. So it is exact for keys that lie close together, and a table
//! that is stored in key order reads it from one end to the other. It never drops a row that is wanted.

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use weir_types::Result;

use super::{Active, Vector};
use crate::lanes;
use crate::shape::{Shape, Span};

/// Lets about one stranger in this many through.
const BITS_PER_KEY: usize = 64;
/// 32 kB, which fits the first-level cache, and 4 MB, which still fits the last.
const CHEAP_BITS: usize = 1 << 18;
const MOST_BITS: usize = 1 << 25;
/// After this many rows, a sieve that lets most of them through is no longer asked.
const TRIAL_ROWS: usize = 50_000;

pub struct Sieve {
    /// An estimate of the share of the rows that it lets through.
    pub share: f64,
    pub wants_null: bool,
    least: AtomicI64,
    greatest: AtomicI64,
    words: OnceLock<Vec<u64>>,
    tested: AtomicUsize,
    passed: AtomicUsize,
}

impl Sieve {
    /// Every row passes at first.
    pub fn new(share: f64, wants_null: bool) -> Arc<Sieve> {
        let (least, greatest, (words, tested, passed)) = (i64::MIN.into(), i64::MAX.into(), Default::default());
        Arc::new(Sieve { share, wants_null, least, greatest, words, tested, passed })
    }

    /// Takes all the integer keys of a join's build side.
    pub fn fill(&self, keys: &ArrayRef) -> Result<()> {
        let keys = lanes::read::<i64>(keys)?;
        let (least, greatest) = lanes::extremes(&keys).unwrap_or((1, 0));
        let wanted = (keys.len() * BITS_PER_KEY).clamp(CHEAP_BITS, MOST_BITS);
        let bits = (greatest.abs_diff(least).min(wanted as u64 - 1) as usize + 1).next_power_of_two().max(CHEAP_BITS);
        let mut words = vec![0u64; bits / 64];
        for key in keys.iter() {
            words[(*key as usize & (bits - 1)) / 64] |= 1 << (key & 63);
        }
        self.narrow(least, greatest);
        self.words.get_or_init(|| words);
        Ok(())
    }

    pub fn narrow(&self, least: i64, greatest: i64) {
        self.least.fetch_max(least, Relaxed);
        self.greatest.fetch_min(greatest, Relaxed);
    }

    pub fn span(&self) -> Span {
        Span::new(self.least.load(Relaxed).into(), self.greatest.load(Relaxed).into())
    }

    /// Whether its range is all that it knows.
    pub fn is_range(&self) -> bool {
        self.words.get().is_none()
    }

    pub fn is_worth_asking(&self) -> bool {
        let (tested, passed) = (self.tested.load(Relaxed), self.passed.load(Relaxed));
        self.span() != Span::BIGINT && (self.is_range() || tested < TRIAL_ROWS || passed < tested / 8 * 5)
    }

    /// True of each row whose `key` may be wanted.
    pub fn test(self: Arc<Sieve>, key: Vector) -> Vector {
        Vector::new(Shape::boolean(false), false, move |frame, active| {
            let keys = key.evaluate(frame, active)?;
            Ok(Arc::new(BooleanArray::new(self.sift(&keys, active)?, None)))
        })
    }

    fn sift(&self, keys: &ArrayRef, active: Active) -> Result<BooleanBuffer> {
        let values = lanes::read::<i64>(keys)?;
        let Some(words) = self.words.get() else {
            let (least, greatest) = (self.least.load(Relaxed), self.greatest.load(Relaxed));
            let within = lanes::test(&values, active, |key| (key >= least) & (key <= greatest));
            return Ok(lanes::valid(keys)
                .filter(|_| self.wants_null)
                .map_or_else(|| within.clone(), |it| &within | &!it));
        };
        let (words, mask) = (words.as_slice(), words.len() - 1);
        let passing = lanes::test_bits(&values, active, |key| words[(key as usize / 64) & mask] >> (key & 63));
        let passing = active.map_or_else(|| passing.clone(), |active| active & &passing);
        self.tested.fetch_add(active.map_or(keys.len(), BooleanBuffer::count_set_bits), Relaxed);
        self.passed.fetch_add(passing.count_set_bits(), Relaxed);
        Ok(passing)
    }
}
