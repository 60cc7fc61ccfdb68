//! Chores of the project: `cargo xtask --help`.

mod layers;
mod postgres;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;

/// Chores of the project
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Check that each crate uses only the layers beneath it
    Layers {
        /// The folder that holds the crates [default: the workspace's]
        crates: Option<PathBuf>,
    },
    /// Start a private PostgreSQL 15 and run the SQL tests on it
    Postgres {
        /// For weir-slt: --record, files and folders [default: all of tests/sql]
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    match Chore::parse() {
        Chore::Layers { crates } => layers::check(&crates.unwrap_or_else(|| root.join("crates"))),
        Chore::Postgres { arguments } => postgres::run_sql_tests(&root, &arguments),
    }
}
