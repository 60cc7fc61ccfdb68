//! Runs the tests in `tests/models`, which download two models and compare Weir with Python's `transformers`.
//!
//! `PYTHON` must have that library, and `.ci/run models` sees to it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

pub fn run(root: &Path, arguments: &[OsString]) -> Result<()> {
    let passed = crate::federation::test_with_servers(root, "models", arguments, None)?;
    ensure!(passed, "the tests of pretrained models failed");
    Ok(())
}
