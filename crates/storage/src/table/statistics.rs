//! Sizes for the system views, and estimates for the planner.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::quality::FixedState;
use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_encoding::Sketch;
use weir_types::{Error, Result, Value};

use super::Table;
use crate::timeline::Sight;
use crate::{Bounds, IndexId, LockMode, Part};

/// Enough to see repeats among a million distinct values, and read in under a millisecond.
const SAMPLE_ROWS: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub rows: u64,
    /// Slots that have changed since their last merge.
    pub delta_rows: u64,
    pub memory_bytes: u64,
    pub index_bytes: u64,
    /// In the last checkpoint.
    pub disk_bytes: u64,
    pub groups: u64,
    /// What the bases take, and what they would take as plain Arrow arrays.
    pub compressed_bytes: u64,
    pub uncompressed_bytes: u64,
    /// Of one group each, since the store was opened or the table was truncated.
    pub merges: u64,
    /// By compaction, since then.
    pub moved_rows: u64,
}

/// Estimates, renewed when a tenth of the table has changed. To skip rows, use [`Part::bounds`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnStatistics {
    /// Not counting null.
    pub distinct: f64,
    pub null_fraction: f64,
    pub min: Option<Value>,
    pub max: Option<Value>,
}

/// By column, each with the count of the table's changes up to which it is good.
pub(super) type Estimates = Mutex<HashMap<usize, (u64, ColumnStatistics)>>;

impl Table {
    pub fn statistics(&self) -> Statistics {
        let index_bytes = self.indexes().iter().map(|index| index.bytes() as u64).sum();
        let mut statistics = Statistics { rows: self.rows(), index_bytes, ..Statistics::default() };
        for group in self.stored().groups().iter() {
            statistics.disk_bytes += group.saved.lock().as_ref().map_or(0, |saved| saved.bytes());
            let state = group.state.read();
            statistics.delta_rows += state.delta_rows() as u64;
            statistics.memory_bytes += state.bytes() as u64;
            statistics.groups += 1;
            for column in state.base().into_iter().flat_map(|base| base.columns()) {
                statistics.compressed_bytes += column.bytes() as u64;
                statistics.uncompressed_bytes += column.encoded().plain_bytes() as u64;
            }
        }
        let rows = self.stored();
        Statistics { merges: rows.merges.load(Relaxed), moved_rows: rows.moved_rows.load(Relaxed), ..statistics }
    }

    /// The rows that commits have inserted, updated and deleted, since the last checkpoint before the store was opened
    /// or since the table was truncated.
    pub fn writes(&self) -> [u64; 3] {
        self.stored().writes.each_ref().map(|count| count.load(Relaxed))
    }

    pub fn index_bytes(&self, id: IndexId) -> u64 {
        self.index(id).map_or(0, |index| index.bytes() as u64)
    }

    /// Each transaction that holds or wants its lock, with the mode and whether that is granted.
    pub fn locks(&self) -> Vec<(u64, LockMode, bool)> {
        self.lock().claims()
    }

    /// The names of the encodings that its bases use, in alphabetical order and with commas between them.
    pub fn encodings(&self) -> String {
        let mut names = BTreeSet::new();
        for group in self.stored().groups().iter() {
            let state = group.state.read();
            names.extend(
                state.base().into_iter().flat_map(|base| base.columns()).map(|column| column.encoded().encoding()),
            );
        }
        Vec::from_iter(names).join(", ")
    }

    pub fn column_statistics(&self, column: usize) -> Result<ColumnStatistics> {
        if column >= self.types().len() {
            return Err(Error::internal(format!("table {} has no column {column}", self.id().0)));
        }
        let changes = self.stored().changes();
        if let Some((_, known)) = self.0.estimates.lock().get(&column).filter(|(until, _)| changes <= *until) {
            return Ok(known.clone());
        }
        let estimate =
            estimate(&self.stored().parts(Sight::LATEST), &|part| part.place_of(&self.stored().shape, column));
        self.0.estimates.lock().insert(column, (changes + self.rows() / 10, estimate.clone()));
        Ok(estimate)
    }
}

fn estimate(parts: &[Part], column: &dyn Fn(&Part) -> usize) -> ColumnStatistics {
    let mut bounds = Bounds::default();
    for Bounds { min, max, .. } in parts.iter().map(|part| part.bounds(column(part))) {
        min.iter().chain(&max).for_each(|value| bounds.include(value));
    }
    let rows: usize = parts.iter().map(Part::rows).sum();
    let mut sample = sample(parts, column, rows.div_ceil(SAMPLE_ROWS).max(1));
    let taken = sample.len();
    sample.retain(|value| !value.is_null());
    let null_fraction = (taken - sample.len()) as f64 / taken.max(1) as f64;
    let span = match (&bounds.min, &bounds.max) {
        (Some(Value::Int(min)), Some(Value::Int(max))) => min.abs_diff(*max) as f64 + 1.0,
        _ => f64::INFINITY,
    };
    let present = rows as f64 * (1.0 - null_fraction);
    let sketched = (rows > SAMPLE_ROWS).then(|| sketched(parts, column, rows)).flatten();
    let distinct = sketched.map_or_else(|| distinct(sample, present), |distinct| distinct.min(present)).min(span);
    ColumnStatistics { distinct, null_fraction, min: bounds.min, max: bounds.max }
}

/// From the bases' sketches, if those cover most rows. Unlike a sample, they are not fooled by values that lie together.
fn sketched(parts: &[Part], column: &dyn Fn(&Part) -> usize, rows: usize) -> Option<f64> {
    let (mut all, mut missed) = (Sketch::default(), 0);
    for (sketch, left_out) in parts.iter().map(|part| part.sketch(column(part))) {
        sketch.into_iter().for_each(|sketch| all.include(sketch));
        missed += left_out;
    }
    (missed <= rows / 5).then(|| all.distinct())
}

/// One row from each run of `stride`, at a scattered place in it so that periodic data does not fool the sample.
fn sample(parts: &[Part], column: &dyn Fn(&Part) -> usize, stride: usize) -> Vec<Value> {
    let scatter = FixedState::default();
    let mut sample = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        let starts = (0..part.rows()).step_by(stride);
        let picks = starts.map(|start| start + scatter.hash_one((number, start)) as usize % stride);
        sample.extend(picks.filter(|pick| *pick < part.rows()).filter_map(|pick| part.sample(column(part), pick)));
    }
    sample
}

/// Haas and Stokes's estimator: the more values the sample has only once, the more it has missed.
fn distinct(mut sample: Vec<Value>, population: f64) -> f64 {
    if sample.is_empty() {
        return 0.0;
    }
    sample.sort_unstable();
    let runs = || sample.chunk_by(|a, b| a == b);
    let (taken, seen) = (sample.len() as f64, runs().count() as f64);
    let once = runs().filter(|run| run.len() == 1).count() as f64;
    taken * seen / (taken - once + once * taken / population.max(taken))
}
