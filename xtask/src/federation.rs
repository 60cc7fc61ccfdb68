//! Runs the tests in `tests/federation`, each of which starts the servers that it needs.
//!
//! Those must be installed. `PYTHON`, `POSTGRES_BIN` and `WEED` say where, and `.ci/run federation` sets them.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::clients::{built, pytest};

pub fn run(root: &Path, arguments: &[OsString], flink_jars: Option<&Path>) -> Result<()> {
    ensure!(test_with_servers(root, "federation", arguments, flink_jars)?, "the tests against other systems failed");
    Ok(())
}

/// Runs a folder under `tests`, which may start servers as those in `federation` do. Tells whether all passed.
pub fn test_with_servers(root: &Path, tests: &str, arguments: &[OsString], flink_jars: Option<&Path>) -> Result<bool> {
    let mut build = crate::cargo();
    build.args(["build", "--quiet", "--bin", "weir"]).current_dir(root);
    ensure!(build.status().context("could not run cargo")?.success(), "the build failed");
    let folder = tempfile::Builder::new().prefix("weir-federation-").tempdir()?;
    let mut pytest = pytest(&root.join("tests").join(tests), folder.path());
    pytest.env("PYTHONPATH", root.join("tests/federation"));
    pytest.args(arguments).env("WEIR_BINARY", built("weir")?).envs(flink_jars.map(|folder| ("FLINK_LIB", folder)));
    Ok(pytest.status().context("could not run Python")?.success())
}
