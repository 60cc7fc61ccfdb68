//! A whole database on a disk that crashes and fails. `cargo xtask simulate` runs these with many more seeds.

mod bank;
mod changes;
mod crowd;
mod dataflows;
mod jobs;
mod lists;
mod matchers;
mod models;
mod scripted;

use weir_database::{Database, Options};
use weir_simulation::SimulatedDisk;
use weir_types::Result;

/// With `background`, merges and checkpoints happen by themselves, and the checkpoints often.
fn open(disk: &SimulatedDisk, background: bool) -> Result<Database> {
    let storage = weir_storage::Options { background, checkpoint_bytes: 200_000, ..Default::default() };
    Database::open_on(Some(disk.clone()), storage, Options::default())
}
