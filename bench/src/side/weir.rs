//! Starts `weir serve`, with its default settings but for the limit on connections.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use tempfile::TempDir;

use super::server::{HOST, Server, free_port, new_password};
use crate::install;
use crate::options::Options;
use crate::process::{Daemon, Stop, isolated};

/// The default leaves no room for a writer beside a thousand subscribers.
const MOST_CONNECTIONS: &str = "10000";

impl Server {
    pub fn weir(options: &Options) -> Result<Server> {
        Server::start_weir(options, None)
    }

    /// Also gives the port of its HTTP routes.
    pub fn weir_with_http(options: &Options) -> Result<(Server, u16)> {
        let port = free_port(options)?;
        Ok((Server::start_weir(options, Some(port))?, port))
    }

    fn start_weir(options: &Options, http: Option<u16>) -> Result<Server> {
        let (folder, password) = (TempDir::with_prefix("weir-bench-")?, new_password()?);
        let (daemon, port) = serve(&install::weir(options)?, options, folder.path(), (&password, http))?;
        Ok(Server { name: "Weir".into(), port, database: "weir", password, daemon, folder })
    }

    /// Stops Weir and starts it again on the same data. Gives the moment at which the new process was started.
    pub fn restart_weir(&mut self, options: &Options, how: Stop) -> Result<Instant> {
        self.daemon.stop(how)?;
        let (binary, start) = (install::weir(options)?, Instant::now());
        (self.daemon, self.port) = serve(&binary, options, self.folder.path(), (&self.password, None))?;
        Ok(start)
    }

    /// How much of its log's segments Weir has filled. They start as zeros, until a checkpoint frees some for reuse.
    pub fn log_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        for file in fs::read_dir(self.folder.path().join("data"))? {
            let file = file?;
            let number = file.file_name().to_str().and_then(|name| name.strip_prefix("log-")?.parse::<u64>().ok());
            if number.is_some() {
                bytes += fs::read(file.path())?.iter().rposition(|byte| *byte != 0).map_or(0, |last| last as u64 + 1);
            }
        }
        Ok(bytes)
    }

    /// Differs after each of Weir's checkpoints.
    pub fn manifest(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.folder.path().join("data/manifest"))?)
    }
}

fn serve(
    binary: &Path,
    options: &Options,
    folder: &Path,
    (password, http): (&str, Option<u16>),
) -> Result<(Daemon, u16)> {
    let mut serve = isolated(binary);
    serve.env("WEIR_PASSWORD", password).arg("serve").arg("--data").arg(folder.join("data"));
    // HTTP's port is held meanwhile, or it could be chosen again.
    let held = http.map(|port| TcpListener::bind((HOST, port))).transpose()?;
    let (port, http) = (free_port(options)?, http.map_or("off".to_owned(), |port| format!("{HOST}:{port}")));
    drop(held);
    serve.args(["--listen", &format!("{HOST}:{port}"), "--http", &http, "--threads", &options.threads.to_string()]);
    serve.args(["--max-connections", MOST_CONNECTIONS, "--files"]).arg(install::cache()?);
    serve.args(options.memory.map(|bytes| format!("--memory={}kB", bytes >> 10)));
    let mut daemon = Daemon::start(&mut serve, &folder.join("log"))?;
    daemon.wait_for(&format!("@{HOST}:"))?;
    Ok((daemon, port))
}
