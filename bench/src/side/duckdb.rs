//! DuckDB, in memory unless told otherwise, inside a Python process that runs `duckdb_driver.py`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::answer::Rows;
use crate::install;
use crate::options::Options;
use crate::process::isolated;

pub struct DuckDb {
    child: Child,
    statements: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    /// Where it runs, and would spill.
    folder: TempDir,
}

impl DuckDb {
    pub fn start(options: &Options) -> Result<DuckDb> {
        let python = install::duckdb(options)?;
        let folder = TempDir::with_prefix("weir-bench-")?;
        let mut command = isolated(&python);
        command.current_dir(&folder).args(["-X", "utf8", "-c", include_str!("duckdb_driver.py")]);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("could not start {}", python.display()))?;
        let (statements, replies) = child.stdin.take().zip(child.stdout.take()).context("Python has no pipes")?;
        let mut duckdb = DuckDb { child, statements, replies: BufReader::new(replies).lines(), folder };
        duckdb.run(&format!("SET threads = {}", options.threads)).map(|_| duckdb)
    }

    /// Puts the tables that are created from now on in a file, and gives that.
    pub fn use_file(&mut self) -> Result<PathBuf> {
        self.run("ATTACH 'stored.duckdb' AS stored")?;
        self.run("USE stored")?;
        Ok(self.folder.path().join("stored.duckdb"))
    }

    pub fn name(&mut self) -> Result<String> {
        Ok(self.run("SELECT 'DuckDB ' || ltrim(version(), 'v')")?.1.concat().concat())
    }

    /// The rows of a statement, and how long DuckDB took to give them.
    pub fn run(&mut self, sql: &str) -> Result<(Duration, Rows)> {
        self.statements.write_all(format!("{}\n", sql.replace('\n', " ")).as_bytes())?;
        let mut line = || self.replies.next().with_context(|| format!("DuckDB failed on {sql}"));
        let (nanoseconds, count): (u64, usize) = (line()??.parse()?, line()??.parse()?);
        let rows = (0..count).map(|_| Ok(line()??.split('\t').map(String::from).collect()));
        Ok((Duration::from_nanos(nanoseconds), rows.collect::<Result<_>>()?))
    }
}

impl Drop for DuckDb {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
