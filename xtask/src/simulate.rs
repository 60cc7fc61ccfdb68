//! The long run of the seeded tests: those that `cargo test` runs with a seed or two, for as long as is asked.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The scripted tests take this many seeds in a row to fail every call and to crash every start.
const SEEDS_AT_ONCE: u64 = 8;
/// Each test binary, and what picks its seeded tests.
const SUITES: &[(&str, &[&str])] =
    &[("storage", &["consumers::", "crashes::", "log::", "sequences::"]), ("database", &["simulation::"])];

pub fn run(root: &Path, first_seed: u64, time: Duration) -> Result<()> {
    let (start, mut seed) = (Instant::now(), first_seed);
    while seed == first_seed || start.elapsed() < time {
        let seeds = format!("{seed}..{}", seed + SEEDS_AT_ONCE);
        println!("seeds {seeds}");
        for (binary, filters) in SUITES {
            let passed =
                cargo_test(root, binary).arg("--").args(*filters).env("WEIR_SEEDS", &seeds).status()?.success();
            ensure!(
                passed,
                "to try again: WEIR_SEEDS={seeds} cargo test --workspace --test {binary} -- {}",
                filters.join(" ")
            );
        }
        seed += SEEDS_AT_ONCE;
    }
    println!("seeds {first_seed}..{seed} have passed");
    Ok(())
}

/// With `--workspace`, so that it shares the usual build.
pub fn cargo_test(root: &Path, binary: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root).args(["test", "--quiet", "--workspace", "--test", binary]);
    command
}
