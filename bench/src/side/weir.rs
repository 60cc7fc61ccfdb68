//! Starts `weir serve`, with its default settings.

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::server::{HOST, Server, new_password};
use crate::install;
use crate::options::Options;
use crate::process::{Daemon, isolated};

impl Server {
    pub fn weir(options: &Options) -> Result<Server> {
        let mut serve = isolated(install::weir(options)?);
        let (folder, password) = (TempDir::with_prefix("weir-bench-")?, new_password()?);
        serve.env("WEIR_PASSWORD", &password).arg("serve").arg("--data").arg(folder.path().join("data"));
        serve.args(["--listen", &format!("{HOST}:0"), "--http", "off", "--threads", &options.threads.to_string()]);
        let mut daemon = Daemon::start(&mut serve, &folder.path().join("log"))?;
        let address = daemon.wait_for(&format!("@{HOST}:"))?;
        let port = address.split('/').next().and_then(|port| port.parse().ok());
        let port = port.with_context(|| format!("Weir's log names no port in \"{address}\""))?;
        Ok(Server { name: "Weir".into(), port, database: "weir", password, _running: (daemon, folder) })
    }
}
