//! Runs the generator of random statements on a private PostgreSQL and a private Weir.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::postgres::{Postgres, cargo_run};

pub fn run(root: &Path, arguments: &[OsString]) -> Result<()> {
    let (postgres, folder, mut secret) = (Postgres::start(None)?, tempfile::tempdir()?, [0; 16]);
    File::open("/dev/urandom")?.read_exact(&mut secret)?;
    let (password, log) = (format!("{:x}", u128::from_le_bytes(secret)), folder.path().join("log"));
    let mut command = cargo_run(root, "weir");
    command.args(["serve", "--listen", "127.0.0.1:0", "--http", "off", "--data"]).arg(folder.path().join("data"));
    command.env("WEIR_PASSWORD", &password).stdin(Stdio::null()).stderr(File::create(&log)?);
    let mut weir = Server(command.spawn().context("could not run cargo")?);
    let address = loop {
        let printed = fs::read_to_string(&log)?;
        let ready = printed.split_once("ready: psql postgresql://weir@").and_then(|(_, rest)| rest.split_once('\n'));
        if let Some((address, _)) = ready {
            break address.to_owned();
        }
        ensure!(weir.0.try_wait()?.is_none(), "Weir did not start:\n{printed}");
        sleep(Duration::from_millis(100));
    };
    let mut generator = cargo_run(root, "weir-generator");
    generator.args(["--postgres", &postgres.url(), "--weir", &format!("postgresql://weir:{password}@{address}")]);
    ensure!(generator.args(arguments).status().context("could not run cargo")?.success(), "the comparison failed");
    Ok(())
}

/// Stopped on drop. `cargo run` becomes the program that it runs, so this is the server's own process.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
