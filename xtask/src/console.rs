//! The web console: its linter and type checker, its built files, and its tests in a browser.
//!
//! They take Node 20.19 or later, and the tests take Chromium on `PATH`. The same sources give the same files, byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub fn rebuild(root: &Path) -> Result<()> {
    install(root)?;
    run(npm(root).args(["run", "build"]), "the console's build failed")
}

pub fn check(root: &Path) -> Result<()> {
    install(root)?;
    run(npm(root).args(["run", "types"]), "the console has type errors")?;
    run(npm(root).args(["run", "lint"]), "the console's linter or formatter objects")?;
    let folder = tempfile::Builder::new().prefix("weir-console-").tempdir()?;
    let mut build = npm(root);
    build.args(["run", "build", "--", "--logLevel", "warn", "--emptyOutDir", "--outDir"]).arg(folder.path());
    run(&mut build, "the console's build failed")?;
    let (built, committed) = (files(folder.path())?, files(&root.join("console/dist"))?);
    let stale: BTreeSet<_> =
        built.keys().chain(committed.keys()).filter(|name| built.get(*name) != committed.get(*name)).collect();
    ensure!(
        stale.is_empty(),
        "console/dist differs from its sources in {stale:?}: run `cargo xtask console --rebuild`"
    );
    Ok(())
}

/// Tests the files that the binary embeds. `WEIR_BINARY` names one that is already built.
pub fn test(root: &Path, arguments: &[OsString]) -> Result<()> {
    let binary = match env::var_os("WEIR_BINARY") {
        Some(path) => fs::canonicalize(path).context("WEIR_BINARY names no file")?,
        None => {
            run(crate::cargo().args(["build", "--quiet", "--bin", "weir"]).current_dir(root), "the build failed")?;
            crate::clients::built("weir")?
        }
    };
    run(npm(root).args(["test", "--"]).args(arguments).env("WEIR_BINARY", binary), "the browser tests failed")
}

fn install(root: &Path) -> Result<()> {
    run(npm(root).args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"]), "npm could not install the packages")
}

fn npm(root: &Path) -> Command {
    let mut npm = Command::new("npm");
    npm.current_dir(root.join("console"));
    npm
}

fn run(command: &mut Command, failure: &'static str) -> Result<()> {
    let program = command.get_program().display().to_string();
    ensure!(command.status().with_context(|| format!("could not run {program}"))?.success(), failure);
    Ok(())
}

/// The contents of each file under a folder, by its path from there.
fn files(top: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                folders.push(path);
            } else {
                found.insert(path.strip_prefix(top)?.to_owned(), fs::read(&path)?);
            }
        }
    }
    Ok(found)
}
