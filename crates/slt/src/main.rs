//! Runs the SQL tests on PostgreSQL, or records its answers in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use weir_slt::{Postgres, Script, find_scripts, recorded, run};

const USAGE: &str = "usage: weir-slt --postgres URL [--record] [FILE | FOLDER]...   (default: tests/sql)";

struct Arguments {
    url: String,
    record: bool,
    paths: Vec<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let arguments = arguments()?;
    let (mut files, mut failed) = (0, 0);
    for path in &arguments.paths {
        for file in find_scripts(path)? {
            files += 1;
            failed += check(&file, &arguments)?;
        }
    }
    println!("{files} files, {failed} records {}", if arguments.record { "rewritten" } else { "failed" });
    Ok(if failed == 0 || arguments.record { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Gives the number of records that PostgreSQL disagrees with.
fn check(file: &Path, arguments: &Arguments) -> Result<usize> {
    let script = Script::read(file)?;
    let failures = run(&script, &mut Postgres::create(&arguments.url)?)?;
    if !arguments.record {
        failures.iter().for_each(|failure| println!("{failure}\n"));
    } else if !failures.is_empty() {
        fs::write(file, recorded(&script, &failures)?).with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(failures.len())
}

fn arguments() -> Result<Arguments> {
    let (mut url, mut record, mut paths) = (None, false, Vec::new());
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        match word.as_str() {
            "--postgres" => url = words.next(),
            "--record" => record = true,
            _ if word.starts_with('-') => bail!(USAGE),
            _ => paths.push(PathBuf::from(word)),
        }
    }
    if paths.is_empty() {
        paths.push(PathBuf::from("tests/sql"));
    }
    Ok(Arguments { url: url.context(USAGE)?, record, paths })
}
