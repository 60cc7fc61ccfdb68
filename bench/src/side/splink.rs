//! Splink on DuckDB, in a Python process that runs `splink_driver.py` once.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::install;
use crate::options::Options;
use crate::process::{isolated, output};

/// What one side has made of a set of records.
pub struct Matched {
    pub side: String,
    pub taken: Duration,
    /// Of the whole process, with the records loaded.
    pub peak_bytes: u64,
    /// The id of each row with its cluster's or, for two tables, the ids of each pair.
    pub rows: Vec<(usize, usize)>,
}

/// `set` chooses the model. There is one file, or two to link.
pub fn match_by_splink(options: &Options, set: &str, files: &[PathBuf]) -> Result<Matched> {
    // Where it runs, and would spill.
    let folder = TempDir::with_prefix("weir-bench-")?;
    let mut command = isolated(install::splink(options)?);
    command.current_dir(&folder).args(["-X", "utf8", "-c", include_str!("splink_driver.py"), set]);
    let printed = output(command.arg(options.threads.to_string()).args(files))?;
    let mut lines = printed.lines();
    let mut line = || lines.next().context("Splink's answer is cut short");
    let (side, taken, peak_bytes) = (format!("Splink {}", line()?), line()?.parse()?, line()?.parse()?);
    let rows = lines.map(|line| {
        let (first, second) = line.split_once(' ').context("Splink has given a row without two ids")?;
        Ok((first.parse()?, second.parse()?))
    });
    Ok(Matched { side, taken: Duration::from_nanos(taken), peak_bytes, rows: rows.collect::<Result<_>>()? })
}
