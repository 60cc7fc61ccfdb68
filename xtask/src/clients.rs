//! Runs the tests in `tests/clients`, with the servers that they need: the one to test, and a PostgreSQL to compare with.
//!
//! The clients must be installed. `PYTHON`, `NODE_PATH` and `CLASSPATH` say where, and `.ci/run clients` sets them.

use std::env;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::postgres::{Postgres, output};

/// The superuser and the certificate that the servers of one run share.
pub struct Login {
    pub password: String,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub fn run(root: &Path, on_postgres: bool, arguments: &[OsString]) -> Result<()> {
    let mut build = crate::cargo();
    build.args(["build", "--quiet", "--bin", "weir", "--bin", "tokio-postgres-client"]).current_dir(root);
    ensure!(build.status().context("could not run cargo")?.success(), "the build failed");

    let folder = tempfile::Builder::new().prefix("weir-clients-").tempdir()?;
    let login = Login::new(folder.path())?;
    let (reference, reference_url) = start_postgres(&login)?;
    let (_postgres, _weir, tested_url);
    if on_postgres {
        (_postgres, tested_url) = start_postgres(&login)?;
    } else {
        (_weir, tested_url) = Weir::start(&login, folder.path())?;
    }

    let mut pytest = pytest(&root.join("tests/clients"), folder.path());
    pytest.args(arguments);
    pytest.env("TESTED_URL", tested_url).env("TESTED_CERTIFICATE", &login.certificate);
    pytest.env("REFERENCE_URL", reference_url).env("POSTGRES_BIN", &reference.programs);
    pytest.env("TOKIO_POSTGRES_CLIENT", built("tokio-postgres-client")?);
    ensure!(pytest.status().context("could not run Python")?.success(), "the client tests failed");
    Ok(())
}

/// Runs the tests in a folder, and leaves nothing outside `scratch`.
pub fn pytest(tests: &Path, scratch: &Path) -> Command {
    let mut pytest = Command::new(env::var_os("PYTHON").unwrap_or_else(|| "python3".into()));
    pytest.args(["-B", "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", "--basetemp"]);
    pytest.arg(scratch.join("tests")).current_dir(tests);
    // They would change how the drivers connect, and whom Weir is to S3.
    let is_ambient = |name: &OsString| [&b"PG"[..], b"AWS_"].iter().any(|it| name.as_encoded_bytes().starts_with(it));
    for name in env::vars_os().map(|(name, _)| name).filter(is_ambient) {
        pytest.env_remove(name);
    }
    pytest
}

impl Login {
    pub const USER: &str = "weir";

    fn new(folder: &Path) -> Result<Login> {
        let (certificate, key) = (folder.join("server.crt"), folder.join("server.key"));
        let mut openssl = Command::new("openssl");
        openssl.args(["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]);
        openssl.args(["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]);
        output(openssl.arg("-out").arg(&certificate).arg("-keyout").arg(&key))?;
        let password = output(Command::new("openssl").args(["rand", "-hex", "16"]))?.trim().to_owned();
        Ok(Login { password, certificate, key })
    }

    fn url(&self, place: &str) -> String {
        format!("postgresql://{}:{}@{place}", Login::USER, self.password)
    }
}

/// Killed on drop.
struct Weir(Child);

impl Weir {
    /// Also gives its URL.
    fn start(login: &Login, folder: &Path) -> Result<(Weir, String)> {
        let mut command = Command::new(built("weir")?);
        command.args(["serve", "--listen", "127.0.0.1:0", "--http", "off", "--data"]).arg(folder.join("data"));
        command.arg("--tls-cert").arg(&login.certificate).arg("--tls-key").arg(&login.key);
        command.env_clear().env("WEIR_PASSWORD", &login.password).stderr(Stdio::piped());
        let mut server = Weir(command.spawn().context("could not run weir")?);
        let mut log = BufReader::new(server.0.stderr.take().context("no log")?).lines().map_while(Result::ok);
        while let Some(line) = log.next() {
            if let Some((_, place)) = line.split_once("ready: psql postgresql://weir@") {
                // Refused logins are part of the tests.
                std::thread::spawn(|| log.filter(|line| !line.contains("WARN")).for_each(|line| eprintln!("{line}")));
                return Ok((server, login.url(place)));
            }
            eprintln!("{line}");
        }
        bail!("Weir did not start")
    }
}

impl Drop for Weir {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Also gives its URL.
fn start_postgres(login: &Login) -> Result<(Postgres, String)> {
    // PostgreSQL cannot pick a port itself.
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    Ok((Postgres::start(Some((login, port)))?, login.url(&format!("127.0.0.1:{port}/postgres"))))
}

/// Cargo puts a program of the workspace beside this one.
pub fn built(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}
