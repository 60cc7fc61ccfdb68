//! What the tests of durability and isolation share. Nothing that ships depends on it.
//!
//! `kill -9` leaves the operating system's cache intact, so it never tests a flush. A [`SimulatedDisk`] does: it knows
//! what has been flushed, and a crash keeps any part of the rest. A [`History`] of appends to lists shows which
//! anomalies concurrent transactions have had.

mod contents;
mod cycles;
mod disk;
mod history;

use std::ops::Range;

pub use contents::Contents;
pub use disk::{Action, Call, SimulatedDisk};
pub use history::{Anomaly, AnomalyKind, Attempt, History, Outcome, Step};

/// The seeds that a test runs with: the first `quick`, or the range `FROM..TO` that `WEIR_SEEDS` gives.
pub fn seeds(quick: u64) -> Range<u64> {
    let Ok(range) = std::env::var("WEIR_SEEDS") else { return 0..quick };
    let parsed = range.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    parsed.expect("WEIR_SEEDS should look like 0..100")
}
