//! Shows that the tests can fail: takes one safeguard at a time out of a copy of the source, and expects them to.
//!
//! The copy is built once. In it each safeguard `from` has become `if WEIR_MUTANT is its name { to } else { from }`.

mod list;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Output;

use anyhow::{Context, Result, ensure};

use self::list::{MUTANTS, Mutant};
use crate::simulate::cargo_test;

/// All that a build of the tests reads.
const SOURCES: &[&str] = &["Cargo.toml", "Cargo.lock", "bench", "crates", "examples", "xtask"];
const SWITCH: &str = "WEIR_MUTANT";
/// Whether a race shows is a matter of timing, so a mutant that passes the quick set gets these seeds too.
const MORE_SEEDS: &str = "2..34";

/// It has a build folder of its own, so no mutant's code can end up in another build.
struct Copy {
    source: PathBuf,
    target: PathBuf,
}

/// Checks only that each mutant still fits the source.
pub fn check(root: &Path) -> Result<()> {
    mutated_files(root)?;
    println!("{} mutants fit the source", MUTANTS.len());
    Ok(())
}

/// Tries those whose names contain `filter`.
pub fn run(root: &Path, filter: &str) -> Result<()> {
    let mutants: Vec<_> = MUTANTS.iter().filter(|mutant| mutant.name.contains(filter)).collect();
    ensure!(!mutants.is_empty(), "no mutant's name contains \"{filter}\"");
    let copy = Copy::of(root)?;
    for tests in mutants.iter().map(|mutant| mutant.tests).collect::<BTreeSet<_>>() {
        copy.build(tests.0)?;
        let output = copy.test(tests, "", None)?;
        ensure!(output.status.success(), "{tests:?} fail as they are:\n{}", String::from_utf8_lossy(&output.stdout));
    }
    let mut survivors = Vec::new();
    for Mutant { name, tests, .. } in mutants {
        if let Some(test) = copy.failure(*tests, name, None)? {
            println!("without {name}: {test} fails");
        } else if let Some(test) = copy.failure(*tests, name, Some(MORE_SEEDS))? {
            println!("without {name}: {test} fails, with more seeds");
        } else {
            println!("without {name}: NO TEST FAILS");
            survivors.push(*name);
        }
    }
    ensure!(survivors.is_empty(), "no test misses {}", survivors.join(", nor "));
    Ok(())
}

/// The files that hold safeguards, with a switch at each.
fn mutated_files(root: &Path) -> Result<BTreeMap<&'static str, String>> {
    let mut files = BTreeMap::new();
    for Mutant { name, file, from, to, .. } in MUTANTS {
        let source = files.remove(file).map_or_else(|| fs::read_to_string(root.join(file)), Ok);
        let source = source.with_context(|| format!("could not read {file}"))?;
        let places = source.matches(from).count();
        ensure!(places == 1, "{file} has `{from}` {places} times; fit \"{name}\" to it in xtask/src/mutants/list.rs");
        let switch =
            format!("(if std::env::var({SWITCH:?}).is_ok_and(|it| it == {name:?}) {{ {to} }} else {{ {from} }})");
        files.insert(*file, source.replace(from, &switch));
    }
    Ok(files)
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
        mutated_files(&copy.source)?.iter().try_for_each(|(file, source)| fs::write(copy.source.join(file), source))?;
        Ok(copy)
    }

    /// A build that fails is an error, since it would say nothing about the tests.
    fn build(&self, binary: &str) -> Result<()> {
        let built = cargo_test(&self.source, binary).arg("--no-run").env("CARGO_TARGET_DIR", &self.target).output()?;
        ensure!(built.status.success(), "the copy does not build:\n{}", String::from_utf8_lossy(&built.stderr));
        Ok(())
    }

    /// The first test that fails without the safeguard `mutant`.
    fn failure(&self, tests: (&str, &str), mutant: &str, seeds: Option<&str>) -> Result<Option<String>> {
        let output = self.test(tests, mutant, seeds)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let failed = printed.lines().find_map(|line| line.strip_prefix("---- ")?.strip_suffix(" stdout ----"));
        ensure!(
            output.status.success() || failed.is_some(),
            "without {mutant}:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(failed.map(str::to_owned))
    }

    fn test(&self, (binary, filter): (&str, &str), mutant: &str, seeds: Option<&str>) -> Result<Output> {
        let mut command = cargo_test(&self.source, binary);
        command.arg(filter).env("CARGO_TARGET_DIR", &self.target).env(SWITCH, mutant).env_remove("WEIR_SEEDS");
        Ok(command.envs(seeds.map(|seeds| ("WEIR_SEEDS", seeds))).output()?)
    }
}

/// Files keep their times, so that the next run builds only what has changed.
fn copy_all(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        fs::copy(from, to).with_context(|| format!("could not copy {}", from.display()))?;
        return Ok(File::open(to)?.set_modified(from.metadata()?.modified()?)?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy_all(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}
