//! Seeded damage to the statements of the SQL tests and to the values in them. What the tests gain, these gain too.
//!
//! `WEIR_SEED` picks other damage.

mod inputs;
mod statements;

use std::path::{Path, PathBuf};

use fastrand::Rng;
use weir_slt::{Script, find_scripts};

/// The statements of each SQL test.
fn corpus() -> Vec<(PathBuf, Vec<String>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join("tests/sql");
    let read = |file: PathBuf| {
        let statements = Script::read(&file).unwrap().statements().map(str::to_owned).collect();
        (file, statements)
    };
    find_scripts(&root).unwrap().into_iter().map(read).collect()
}

/// The damage to one text does not depend on which other texts there are.
fn rng_for(text: &str) -> Rng {
    let seed = std::env::var("WEIR_SEED").map_or(0, |seed| seed.parse().unwrap());
    Rng::with_seed(text.bytes().fold(seed, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
}
