//! Shows that the tests can fail: takes one safeguard at a time out of a copy of the source, and expects them to.

mod list;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};

use self::list::{MUTANTS, Mutant};
use crate::simulate::cargo_test;

/// All that a build of the tests reads.
const SOURCES: &[&str] = &["Cargo.toml", "Cargo.lock", "bench", "crates", "examples", "xtask"];

/// It has a build folder of its own, so no mutant's code can end up in another build.
struct Copy {
    source: PathBuf,
    target: PathBuf,
}

/// Checks only that each mutant still fits the source.
pub fn check(root: &Path) -> Result<()> {
    MUTANTS.iter().try_for_each(|mutant| mutated(root, mutant).map(drop))?;
    println!("{} mutants fit the source", MUTANTS.len());
    Ok(())
}

/// Tries those whose names contain `filter`.
pub fn run(root: &Path, filter: &str) -> Result<()> {
    check(root)?;
    let mutants: Vec<_> = MUTANTS.iter().filter(|mutant| mutant.name.contains(filter)).collect();
    ensure!(!mutants.is_empty(), "no mutant's name contains \"{filter}\"");
    let copy = Copy::of(root)?;
    for tests in mutants.iter().map(|mutant| mutant.tests).collect::<BTreeSet<_>>() {
        let output = copy.test(tests)?;
        ensure!(output.status.success(), "{tests:?} fail as they are:\n{}", String::from_utf8_lossy(&output.stdout));
    }
    let mut survivors = Vec::new();
    for mutant in mutants {
        let path = copy.source.join(mutant.file);
        let original = fs::read(&path)?;
        fs::write(&path, mutated(&copy.source, mutant)?)?;
        let output = copy.test(mutant.tests).with_context(|| mutant.name)?;
        fs::write(&path, original)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        match printed.lines().find_map(|line| line.strip_prefix("---- ")?.strip_suffix(" stdout ----")) {
            _ if output.status.success() => survivors.push(mutant.name),
            failed => println!("without {}: {} fails", mutant.name, failed.unwrap_or("the test binary")),
        }
    }
    ensure!(survivors.is_empty(), "no test misses {}", survivors.join(", nor "));
    Ok(())
}

fn mutated(root: &Path, Mutant { name, file, from, to, .. }: &Mutant) -> Result<String> {
    let source = fs::read_to_string(root.join(file)).with_context(|| format!("could not read {file}"))?;
    let places = source.matches(from).count();
    ensure!(places == 1, "{file} has `{from}` {places} times; fit \"{name}\" to it in xtask/src/mutants/list.rs");
    Ok(source.replace(from, to))
}

impl Copy {
    fn of(root: &Path) -> Result<Copy> {
        let folder = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root.join("target"), PathBuf::from);
        let folder = std::path::absolute(folder.join("mutants"))?;
        let copy = Copy { source: folder.join("source"), target: folder.join("target") };
        if copy.source.exists() {
            fs::remove_dir_all(&copy.source)?;
        }
        fs::create_dir_all(&copy.source)?;
        SOURCES.iter().try_for_each(|name| copy_all(&root.join(name), &copy.source.join(name)))?;
        Ok(copy)
    }

    /// A build that fails is an error, since it would say nothing about the tests.
    fn test(&self, (binary, filter): (&str, &str)) -> Result<Output> {
        let run =
            |argument| cargo_test(&self.source, binary).arg(argument).env("CARGO_TARGET_DIR", &self.target).output();
        let built = run("--no-run")?;
        ensure!(built.status.success(), "it does not build:\n{}", String::from_utf8_lossy(&built.stderr));
        Ok(run(filter)?)
    }
}

fn copy_all(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop).with_context(|| format!("could not copy {}", from.display()));
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy_all(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}
