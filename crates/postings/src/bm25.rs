//! Okapi BM25, written as `weight / (1 + damping)`. The weight belongs to the term, and the damping to one posting.

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// For a term that `holders` of all the `documents` have.
pub(crate) fn weight(holders: usize, documents: usize) -> f64 {
    let (holders, documents) = (holders as f64, documents as f64);
    (K1 + 1.0) * (1.0 + (documents - holders + 0.5) / (holders + 0.5)).ln()
}

/// Never zero.
pub(crate) fn mean_length(total: u64, documents: usize) -> f64 {
    total.max(1) as f64 / documents.max(1) as f64
}

#[inline]
pub(crate) fn damping(count: u32, length: u32, mean_length: f64) -> f64 {
    K1 * (1.0 - B + B * f64::from(length) / mean_length) / f64::from(count)
}

/// A posting's damping under the mean length `now` is at least its damping under `then`, times this. The margin covers
/// the rounding of a stored bound, and of sums taken in another order.
pub(crate) fn drift(then: f64, now: f64) -> f64 {
    (then / now).min(1.0) * (1.0 - 1e-6)
}
