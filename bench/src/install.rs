//! Finds the programs that a run needs, and builds or installs those that are missing.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use crate::options::Options;

const POSTGRES_PACKAGE: &str = "postgresql=18";
const DUCKDB_PACKAGE: &str = "duckdb~=2.0";
const KAFKA_PACKAGE: &str = "confluent-kafka~=2.16";
const SPLINK_PACKAGES: &str = include_str!("side/requirements-splink.txt");
/// The part of PyPI's `apache-flink` that holds Flink itself. The rest is its Python client.
const FLINK_PACKAGE: &str = include_str!("side/requirements-flink.txt");

/// Where peers and generated data are kept between runs.
pub fn cache() -> Result<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = folder.context("there is no cache folder; set XDG_CACHE_HOME")?.join("weir");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}

pub fn weir(options: &Options) -> Result<PathBuf> {
    if let Some(binary) = &options.weir {
        return existing(binary, "");
    }
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    if let Some(binary) = BUILT.get() {
        return Ok(binary.clone());
    }
    if cfg!(debug_assertions) {
        eprintln!("This is an unoptimised build, so its figures mean little. Use `cargo run --release`.");
    }
    let mut build = Command::new(env::var_os("CARGO").unwrap_or_else(|| OsString::from("cargo")));
    build.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).args(["build", "--workspace", "--bin", "weir"]);
    run(build.args((!cfg!(debug_assertions)).then_some("--release")), "name a weir binary with --weir")?;
    let binary = env::current_exe()?.with_file_name("weir");
    Ok(BUILT.get_or_init(|| binary).clone())
}

/// The folder that holds PostgreSQL's `bin`.
pub fn postgres(options: &Options) -> Result<PathBuf> {
    if let Some(prefix) = &options.postgres {
        return existing(prefix, "bin/postgres");
    }
    let prefix = cache()?.join("postgresql-18");
    if !prefix.join("bin/postgres").exists() {
        let mut create = Command::new("micromamba");
        create.args(["create", "-y", "-c", "conda-forge", "-p"]).arg(&prefix).arg(POSTGRES_PACKAGE);
        run(&mut create, "install micromamba, or install PostgreSQL 18 and name its folder with --postgres")?;
    }
    Ok(prefix)
}

/// Makes a second installation. A plain copy would not do: conda's programs have their folder written into them.
pub fn clone_postgres(prefix: &Path, copy: &Path) -> Result<()> {
    let mut clone = Command::new("micromamba");
    clone.args(["create", "-y", "-q", "-p"]).arg(copy).arg("--clone").arg(prefix);
    run(&mut clone, "run as an ordinary user, or name with --postgres an installation that all users can read")
}

/// A Python that can import `duckdb`.
pub fn duckdb(options: &Options) -> Result<PathBuf> {
    python_with(("duckdb", DUCKDB_PACKAGE), ("duckdb", options.duckdb.as_deref()))
}

/// A Python that can import `confluent_kafka`, whose librdkafka has the mock cluster.
pub fn kafka(options: &Options) -> Result<PathBuf> {
    python_with(("confluent_kafka", KAFKA_PACKAGE), ("kafka", options.kafka.as_deref()))
}

/// A Python that can import `splink`.
pub fn splink(options: &Options) -> Result<PathBuf> {
    python_with(("splink", SPLINK_PACKAGES), ("splink", options.splink.as_deref()))
}

/// `packages` has one on each line. `given` is the environment that the option `flag` names.
fn python_with((module, packages): (&str, &str), (flag, given): (&str, Option<&Path>)) -> Result<PathBuf> {
    if let Some(environment) = given {
        return Ok(existing(environment, "bin/python")?.join("bin/python"));
    }
    let environment = cache()?.join(module);
    let python = environment.join("bin/python");
    if !Command::new(&python)
        .args(["-c", &format!("import {module}")])
        .output()
        .is_ok_and(|output| output.status.success())
    {
        let advice = &format!("install Python 3 with venv, or name an environment that has {module} with --{flag}");
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment), advice)?;
        run(Command::new(&python).args(["-m", "pip", "install"]).args(packages.lines()), advice)?;
    }
    Ok(python)
}

/// A path as an SQL literal.
pub fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', "''"))
}

/// The folder that holds Flink's jars.
pub fn flink(options: &Options) -> Result<PathBuf> {
    if let Some(folder) = &options.flink {
        return Ok(existing(folder, "lib")?.join("lib"));
    }
    let folder = cache()?.join("flink");
    let jars = folder.join("pyflink/lib");
    if !jars.exists() {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", FLINK_PACKAGE.trim(), "--target"]).arg(&folder);
        run(&mut pip, "install Python 3 with pip, or name a folder that holds Flink 2 with --flink")?;
    }
    Ok(jars)
}

/// The absolute form of a path from the command line, which must hold `inside` or, if that is empty, exist.
fn existing(path: &Path, inside: &str) -> Result<PathBuf> {
    let wanted = if inside.is_empty() { path.to_owned() } else { path.join(inside) };
    ensure!(wanted.exists(), "{} does not exist", wanted.display());
    Ok(std::path::absolute(path)?)
}

/// Runs a command in the user's view, since it may take minutes.
fn run(command: &mut Command, advice: &str) -> Result<()> {
    eprintln!("running {command:?}");
    let succeeded = command.stdout(std::io::stderr()).status().is_ok_and(|status| status.success());
    ensure!(succeeded, "{} is missing or failed; {advice}", command.get_program().display());
    Ok(())
}
