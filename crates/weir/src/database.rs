//! Opening a database with its engines, and serving it.

use std::net::ToSocketAddrs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use weir_columnar::Columnar;
use weir_database::{Files, NAME};
use weir_server::{Server, ServerOptions, Verifier};
use weir_types::{Budget, Error, Result};
use weir_web::{HttpServer, Timeouts};

use crate::{Connection, machine};

/// An open database. Clones share it, and it closes when the last clone and the last connection are dropped.
#[derive(Clone)]
pub struct Database(weir_database::Database);

pub struct Options {
    /// The data folder, created if it is missing. With `None`, everything is in memory.
    pub dir: Option<PathBuf>,
    /// The limit in bytes. The default is 80% of what the machine or its cgroup allows.
    pub memory: usize,
    /// The threads of the columnar engine. The default is one for each core.
    pub threads: NonZeroUsize,
    /// Where `COPY` may read and write files. The default is anywhere.
    pub files: Files,
    /// The file with the key that secrets are encrypted under. The default is in the data folder.
    pub secret_key: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            dir: None,
            memory: machine::memory().map_or(usize::MAX, |bytes| bytes / 5 * 4),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            files: Files::Anywhere,
            secret_key: None,
        }
    }
}

impl Database {
    /// Opens or creates the database in a folder. A folder that is already open, in any process, is refused.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Database> {
        Database::open_with(Options { dir: Some(dir.into()), ..Options::default() })
    }

    pub fn in_memory() -> Result<Database> {
        Database::open_with(Options::default())
    }

    pub fn open_with(options: Options) -> Result<Database> {
        let Options { dir, memory, threads, files, secret_key } = options;
        let (budget, connectors) = (Budget::new(memory), weir_connect::connectors());
        let engine = Some(Arc::new(Columnar::new(threads, dir.clone().unwrap_or_else(std::env::temp_dir))) as _);
        let hub = Some(Arc::new(weir_connect::hub::HuggingFace::from_environment()) as _);
        let transformers = Some(Arc::new(crate::transformers::Candle) as _);
        let options = weir_database::Options { dir, budget, files, engine, connectors, secret_key, hub, transformers };
        weir_database::Database::open(options).map(Database)
    }

    /// Connects to the database `weir` as the superuser, with no password.
    pub fn connect(&self) -> Result<Connection> {
        self.connect_to(NAME)
    }

    /// Likewise, to another of the folder's databases, such as one that `CREATE DATABASE` has made.
    pub fn connect_to(&self, database: &str) -> Result<Connection> {
        self.0.connect(NAME, database, &[]).map(Connection::new)
    }

    /// Serves PostgreSQL's protocol until the [`Server`] is dropped. Nobody can log in until there is a password.
    pub fn serve(&self, address: impl ToSocketAddrs, options: ServerOptions) -> Result<Server> {
        Server::start(self.0.clone(), address, options)
    }

    /// Likewise for HTTP and the console. Give both servers clones of the same options.
    pub fn serve_http(&self, address: impl ToSocketAddrs, options: ServerOptions) -> Result<HttpServer> {
        HttpServer::start(self.0.clone(), address, options, Timeouts::default())
    }

    /// Gives a setting the value that new connections start with, unless their database or their role has another.
    pub fn set_default(&self, name: &str, value: &str) -> Result<()> {
        self.0.set_default(name, value)
    }

    pub fn has_password(&self) -> bool {
        self.0.password_verifier(NAME).is_some()
    }

    /// Sets the password of the superuser `weir`, and tells whether it changed. Only a salted hash is stored.
    pub fn set_password(&self, password: &str) -> Result<bool> {
        let current = self.0.password_verifier(NAME).and_then(|text| Verifier::parse(&text));
        if current.is_some_and(|verifier| verifier.matches(password)) {
            return Ok(false);
        }
        self.0.set_password_verifier(NAME, &Verifier::new(password)?.to_string())?;
        Ok(true)
    }

    /// Names what to call if the log cannot be written, after which no commit succeeds. Only the first call counts.
    pub fn on_failure(&self, handler: impl Fn(&Error) + Send + Sync + 'static) {
        self.0.on_failure(handler);
    }

    /// Ends every connection's work, writes a checkpoint and unlocks the folder. Unlike a drop, it reports a failure.
    pub fn close(&self) -> Result<()> {
        self.0.close()
    }
}
