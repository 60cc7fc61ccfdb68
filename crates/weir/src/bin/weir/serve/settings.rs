//! The server's settings. Each comes from its flag, or else its `WEIR_*` variable, or else the `--config` file, or
//! else its default. An error says which of these the bad value came from.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tracing::Level;
use weir::{Files, Options, ServerOptions, Tls};

use crate::logging::Format;

pub const NAMES: [&str; 13] = [
    "data",
    "listen",
    "http",
    "files",
    "memory",
    "threads",
    "max-connections",
    "tls-cert",
    "tls-key",
    "secret-key",
    "log-format",
    "log-level",
    "log-min-duration-statement",
];

#[derive(clap::Args)]
#[command(after_help = "Each flag is also a variable (--tls-cert is WEIR_TLS_CERT) and a key of the config file.\n\
    A flag wins over its variable, and a variable over the file.\n\
    The user weir's password is WEIR_PASSWORD, or else is generated into the file `password` in the data folder.")]
pub struct Flags {
    /// The data folder, created if it is missing [default: weir-data]
    #[arg(long, value_name = "DIR")]
    data: Option<OsString>,
    /// Where PostgreSQL clients connect [default: 127.0.0.1:5433]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<OsString>,
    /// Where the console and the HTTP services are, or `off` [default: 127.0.0.1:8433]
    #[arg(long, value_name = "HOST:PORT")]
    http: Option<OsString>,
    /// A folder under which COPY may read and write files; repeatable [default: none]
    #[arg(long, value_name = "DIR")]
    files: Vec<OsString>,
    /// The memory limit, such as 8GB [default: 80% of what the machine or its cgroup allows]
    #[arg(long, value_name = "SIZE")]
    memory: Option<OsString>,
    /// Threads of the columnar engine [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<OsString>,
    /// Connections beyond this number are refused [default: 1000]
    #[arg(long, value_name = "N")]
    max_connections: Option<OsString>,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<OsString>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: Option<OsString>,
    /// The file with the key that secrets are encrypted under, created if it is missing [default: in the data folder]
    #[arg(long, value_name = "FILE")]
    secret_key: Option<OsString>,
    /// How each line of the log is written [default: text]
    #[arg(long, value_name = "text|json")]
    log_format: Option<OsString>,
    /// The least severe events that are logged [default: info]
    #[arg(long, value_name = "error|warn|info|debug")]
    log_level: Option<OsString>,
    /// Statements that take this long, such as 250ms, are logged [default: -1, for none]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    log_min_duration_statement: Option<OsString>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub struct Settings {
    pub data: PathBuf,
    pub listen: String,
    pub http: Option<String>,
    pub database: Options,
    pub server: ServerOptions,
    pub log: Log,
}

pub struct Log {
    pub format: Format,
    pub level: Level,
    /// A value of `log_min_duration_statement`.
    pub slow: Option<String>,
}

/// A value as the user gave it.
pub struct Given {
    pub origin: String,
    pub text: OsString,
    /// Where a relative path starts.
    pub base: PathBuf,
}

impl Settings {
    pub fn gather(flags: Flags) -> Result<Settings> {
        let config = flags.config.or_else(|| variable("WEIR_CONFIG").map(PathBuf::from));
        let mut sources = Sources(config.as_deref().map(super::config::read).transpose()?.unwrap_or_default());
        let http = sources.one("http", flags.http, http)?.unwrap_or_else(|| Some("127.0.0.1:8433".into()));
        let data = sources.one("data", flags.data, Given::path)?.unwrap_or_else(|| "weir-data".into());
        let listen = sources.one("listen", flags.listen, address)?.unwrap_or_else(|| "127.0.0.1:5433".into());
        let defaults = Options::default();
        let database = Options {
            dir: Some(data.clone()),
            memory: sources.one("memory", flags.memory, size)?.unwrap_or(defaults.memory),
            threads: sources.one("threads", flags.threads, threads)?.unwrap_or(defaults.threads),
            files: Files::Under(sources.all("files", flags.files, folder)?),
            secret_key: sources.one("secret-key", flags.secret_key, Given::path)?,
        };
        let mut server = ServerOptions::default();
        if let Some(limit) = sources.one("max-connections", flags.max_connections, count)? {
            server.max_connections = limit.get();
        }
        let certificate = sources.one("tls-cert", flags.tls_cert, Given::path)?;
        server.tls = match (certificate, sources.one("tls-key", flags.tls_key, Given::path)?) {
            (Some(certificate), Some(key)) => Some(Tls::load(&certificate, &key)?),
            (None, None) => None,
            _ => bail!("--tls-cert and --tls-key go together, and only one of them is set"),
        };
        let log = Log {
            format: sources.one("log-format", flags.log_format, log_format)?.unwrap_or(Format::Text),
            level: sources.one("log-level", flags.log_level, log_level)?.unwrap_or(Level::INFO),
            slow: sources.one("log-min-duration-statement", flags.log_min_duration_statement, slow)?,
        };
        Ok(Settings { data, listen, http, database, server, log })
    }
}

/// Holds what the config file says, beneath the flags and the variables.
struct Sources(HashMap<&'static str, Vec<Given>>);

impl Sources {
    fn one<T>(&mut self, name: &str, flag: Option<OsString>, read: fn(&Given) -> Result<T>) -> Result<Option<T>> {
        Ok(self.all(name, flag.into_iter().collect(), read)?.pop())
    }

    fn all<T>(&mut self, name: &str, flags: Vec<OsString>, read: fn(&Given) -> Result<T>) -> Result<Vec<T>> {
        let variable_name = format!("WEIR_{}", name.to_uppercase().replace('-', "_"));
        let from = |origin: &str, texts: Vec<OsString>| {
            texts.into_iter().map(|text| Given { origin: origin.to_owned(), text, base: PathBuf::new() }).collect()
        };
        let given: Vec<Given> = match variable(&variable_name) {
            _ if !flags.is_empty() => from(&format!("--{name}"), flags),
            Some(list) if name == "files" => from(&variable_name, env::split_paths(&list).map(Into::into).collect()),
            Some(text) => from(&variable_name, vec![text]),
            None => self.0.remove(name).unwrap_or_default(),
        };
        given.iter().map(|given| read(given).with_context(|| given.origin.clone())).collect()
    }
}

impl Given {
    fn path(&self) -> Result<PathBuf> {
        ensure!(!self.text.is_empty(), "the path is empty");
        // No shell stands between a file or a service's variable and this program, to expand `~`.
        match (std::path::Path::new(&self.text).strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => Ok(home.join(rest)),
            _ => Ok(self.base.join(&self.text)),
        }
    }

    fn word(&self) -> Result<&str> {
        self.text.to_str().map(str::trim).context("the value is not UTF-8")
    }
}

/// An empty variable counts as not set.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|text| !text.is_empty())
}

fn http(given: &Given) -> Result<Option<String>> {
    if given.word()?.eq_ignore_ascii_case("off") {
        return Ok(None);
    }
    address(given).map(Some).map_err(|error| anyhow!("{error}, nor `off`"))
}

fn address(given: &Given) -> Result<String> {
    let text = given.word()?;
    let sound = text.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok());
    ensure!(sound, "\"{text}\" is not a host and a port, such as 127.0.0.1:5433");
    Ok(text.to_owned())
}

fn log_format(given: &Given) -> Result<Format> {
    choice(given, &[("text", Format::Text), ("json", Format::Json)])
}

fn log_level(given: &Given) -> Result<Level> {
    choice(given, &[("error", Level::ERROR), ("warn", Level::WARN), ("info", Level::INFO), ("debug", Level::DEBUG)])
}

fn choice<T: Copy>(given: &Given, choices: &[(&str, T)]) -> Result<T> {
    let (text, words) = (given.word()?, Vec::from_iter(choices.iter().map(|(word, _)| *word)));
    let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
    found.map(|(_, value)| *value).with_context(|| format!("\"{text}\" is not one of {}", words.join(", ")))
}

fn slow(given: &Given) -> Result<String> {
    let text = given.word()?;
    weir_database::Database::check_setting("log_min_duration_statement", text)?;
    Ok(text.to_owned())
}

fn folder(given: &Given) -> Result<PathBuf> {
    let path = given.path()?;
    let found = path.canonicalize().with_context(|| path.display().to_string())?;
    ensure!(found.is_dir(), "{} is not a folder", path.display());
    Ok(found)
}

fn count(given: &Given) -> Result<NonZeroUsize> {
    let text = given.word()?;
    text.parse().map_err(|_| anyhow!("\"{text}\" is not a whole number above 0"))
}

fn threads(given: &Given) -> Result<NonZeroUsize> {
    const MOST: usize = 4096;
    let threads = count(given)?;
    ensure!(threads.get() <= MOST, "{threads} is over the limit of {MOST}");
    Ok(threads)
}

/// As in PostgreSQL, each unit is 1024 of the one before.
fn size(given: &Given) -> Result<usize> {
    const LEAST: usize = 16 << 20;
    let text = given.word()?;
    let (number, unit) = text.split_at(text.find(|digit: char| !digit.is_ascii_digit() && digit != '.').unwrap_or(0));
    let shift = match unit.trim_start().to_lowercase().as_str() {
        "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    let (Ok(number), Some(shift)) = (number.parse::<f64>(), shift) else {
        bail!("\"{text}\" is not a size with a unit, such as 512MB or 1.5GB");
    };
    let bytes = (number * 2f64.powi(shift)) as usize;
    ensure!(bytes >= LEAST, "{text} is below the least of {}MB", LEAST >> 20);
    Ok(bytes)
}
