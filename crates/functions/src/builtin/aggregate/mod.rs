//! Aggregates. Where sums and counts are the whole state, one accumulator serves as both forms.

pub mod bits;
pub mod collect;
pub mod count;
mod exact_float;
mod exact_moments;
pub mod extreme;
pub mod folded;
mod numeric_total;
pub mod ordered;
pub mod regression;
pub mod step;
pub mod sum;
pub mod variance;
