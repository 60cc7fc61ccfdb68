//! Counters and histograms of durations that have one writer at a time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// In microseconds: from a lookup by key, through a flush of the log, to a long scan. They are at most 2.5 times apart
/// up to 10 s, so a quantile read from them is off by less than that.
const BOUNDS: [u64; 20] = [
    25,
    50,
    100,
    250,
    500,
    1_000,
    2_500,
    5_000,
    10_000,
    25_000,
    50_000,
    100_000,
    250_000,
    500_000,
    1_000_000,
    2_500_000,
    5_000_000,
    10_000_000,
    30_000_000,
    300_000_000,
];

/// Anyone may read it. Adding is a plain load and store, with no locked instruction, so writers must take turns.
#[derive(Default)]
pub struct Counter(AtomicU64);

#[derive(Default)]
pub struct Histogram {
    /// Each counts those above the bound before it, and the last has no bound of its own.
    buckets: [Counter; BOUNDS.len() + 1],
    micros: Counter,
}

impl Counter {
    #[inline]
    pub fn add(&self, count: u64) {
        self.0.store(self.get().wrapping_add(count), Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Histogram {
    #[inline]
    pub fn observe(&self, duration: Duration) {
        let micros = u64::try_from(duration.as_micros()).unwrap_or(u64::MAX);
        self.buckets[BOUNDS.iter().take_while(|bound| **bound < micros).count()].add(1);
        self.micros.add(micros);
    }

    pub fn absorb(&self, other: &Histogram) {
        self.buckets.iter().zip(&other.buckets).for_each(|(own, other)| own.add(other.get()));
        self.micros.add(other.micros.get());
    }

    /// Each bound in seconds, with how many took no longer. The last has no bound, and so counts all.
    pub fn cumulative(&self) -> impl Iterator<Item = (Option<f64>, u64)> {
        self.buckets.iter().enumerate().scan(0, |total, (at, bucket)| {
            *total += bucket.get();
            Some((BOUNDS.get(at).map(|micros| seconds(*micros)), *total))
        })
    }

    pub fn total_seconds(&self) -> f64 {
        seconds(self.micros.get())
    }
}

fn seconds(micros: u64) -> f64 {
    micros as f64 / 1e6
}
