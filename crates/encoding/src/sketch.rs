//! An estimate of how many distinct values there are, which adds up across columns: HyperLogLog, good to about 3%.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

const BUCKET_BITS: u32 = 10;
const BUCKETS: usize = 1 << BUCKET_BITS;

/// For each bucket, one more than the longest run of zeros that a hash in it has had.
#[derive(Clone)]
pub struct Sketch(Box<[u8; BUCKETS]>);

impl Sketch {
    pub(crate) fn of(values: impl Iterator<Item: Hash>) -> Sketch {
        let (mut sketch, hasher) = (Sketch::default(), FixedState::default());
        for hash in values.map(|value| hasher.hash_one(value)) {
            let run = &mut sketch.0[(hash >> (u64::BITS - BUCKET_BITS)) as usize];
            *run = (*run).max(hash.trailing_zeros() as u8 + 1);
        }
        sketch
    }

    pub fn include(&mut self, other: &Sketch) {
        self.0.iter_mut().zip(other.0.iter()).for_each(|(own, other)| *own = (*own).max(*other));
    }

    pub fn distinct(&self) -> f64 {
        let (buckets, empty) = (BUCKETS as f64, self.0.iter().filter(|run| **run == 0).count() as f64);
        let harmonic: f64 = self.0.iter().map(|run| 0.5f64.powi((*run).into())).sum();
        let estimate = 0.7213 / (1.0 + 1.079 / buckets) * buckets * buckets / harmonic;
        // Few values are better told by how many buckets they have missed.
        if estimate < 2.5 * buckets && empty > 0.0 { buckets * (buckets / empty).ln() } else { estimate }.round()
    }
}

impl Default for Sketch {
    fn default() -> Sketch {
        Sketch(Box::new([0; BUCKETS]))
    }
}
