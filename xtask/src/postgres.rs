//! A private PostgreSQL 15 for the SQL tests and the client tests.
//!
//! Its socket is in a temporary folder that no other user can enter, so that needs no password. Only for the client
//! tests does it have a TCP port too, on loopback and behind a password.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::clients::Login;

/// Where Debian, Red Hat and Homebrew put the programs.
const USUAL_FOLDERS: [&str; 4] = [
    "/usr/lib/postgresql/15/bin",
    "/usr/pgsql-15/bin",
    "/opt/homebrew/opt/postgresql@15/bin",
    "/usr/local/opt/postgresql@15/bin",
];
const START_TIMEOUT: Duration = Duration::from_secs(60);

pub fn run_sql_tests(root: &Path, arguments: &[OsString]) -> Result<()> {
    let server = Postgres::start(None)?;
    let mut runner = cargo_run(root, "weir-slt");
    runner.args(["--postgres", &server.url()]).args(arguments);
    if arguments.iter().all(|argument| argument == "--record") {
        runner.current_dir(root);
    }
    ensure!(runner.status().context("could not run cargo")?.success(), "the SQL tests failed on PostgreSQL");
    Ok(())
}

/// Builds and runs one of the workspace's programs. Further arguments are the program's.
pub fn cargo_run(root: &Path, program: &str) -> Command {
    let mut runner = crate::cargo();
    runner.args(["run", "--quiet", "--bin", program, "--manifest-path"]).arg(root.join("Cargo.toml")).arg("--");
    runner
}

/// Stopped and removed on drop.
pub struct Postgres {
    pub programs: PathBuf,
    folder: TempDir,
    /// The user and group to run as. PostgreSQL refuses to run as root.
    account: Option<(u32, u32)>,
    process: Option<Child>,
}

impl Postgres {
    /// With a login, it is also reached by the port that comes with it.
    pub fn start(network: Option<(&Login, u16)>) -> Result<Postgres> {
        let programs = find_programs()?;
        let folder =
            tempfile::Builder::new().prefix("weir-pg-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let is_root = folder.path().metadata()?.uid() == 0;
        let account = if is_root { Some((account_id("-u")?, account_id("-g")?)) } else { None };
        if let Some((user, group)) = account {
            chown(folder.path(), Some(user), Some(group))?;
        }
        let mut server = Postgres { programs, folder, account, process: None };
        let (mut initdb, mut command, mut probe) =
            (server.command("initdb"), server.command("postgres"), server.command("pg_isready"));
        initdb.args(["--auth-local=trust", "--auth-host=scram-sha-256", "-E", "UTF8", "--locale=C", "-N"]);
        command.args(["--fsync=off", "--timezone=UTC", "-k"]).arg(server.folder.path());
        probe.arg("-h").arg(server.folder.path());
        if let Some((login, port)) = network {
            let password = server.give("password", login.password.as_bytes())?;
            initdb.args(["-U", Login::USER, "--lc-ctype=C.UTF-8", "--pwfile"]).arg(password);
            command.args(["--listen_addresses=127.0.0.1", "--ssl=on", &format!("--port={port}")]);
            for (setting, file) in [("ssl_cert_file", &login.certificate), ("ssl_key_file", &login.key)] {
                command.arg(format!("--{setting}={}", server.give(setting, &fs::read(file)?)?.display()));
            }
            probe.arg(format!("--port={port}"));
        } else {
            initdb.args(["-U", "postgres"]);
            command.arg("--listen_addresses=");
        }
        output(&mut initdb)?;

        let log = server.folder.path().join("log");
        server.process = Some(command.stderr(File::create(&log)?).spawn().context("could not run postgres")?);
        let started = Instant::now();
        while output(&mut probe).is_err() {
            let is_alive = server.process.as_mut().is_some_and(|process| matches!(process.try_wait(), Ok(None)));
            ensure!(
                is_alive && started.elapsed() < START_TIMEOUT,
                "PostgreSQL did not start:\n{}",
                fs::read_to_string(log)?
            );
            sleep(Duration::from_millis(50));
        }
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("host='{}' user=postgres", self.folder.path().display())
    }

    /// Writes a file that only the server's account may read.
    fn give(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::write(&path, contents)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        if let Some((user, group)) = self.account {
            chown(&path, Some(user), Some(group))?;
        }
        Ok(path)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder.path()).env("PGDATA", self.folder.path().join("data")).env_remove("PGPORT");
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        if output(self.command("pg_ctl").args(["stop", "--mode=immediate", "--no-wait"])).is_err() {
            let _ = process.kill();
        }
        let _ = process.wait();
    }
}

fn find_programs() -> Result<PathBuf> {
    let candidates: Vec<PathBuf> = match env::var_os("POSTGRES_BIN") {
        Some(folder) => vec![folder.into()],
        None => {
            let path = env::var_os("PATH").unwrap_or_default();
            USUAL_FOLDERS.into_iter().map(PathBuf::from).chain(env::split_paths(&path)).collect()
        }
    };
    let is_15 = |folder: &PathBuf| {
        output(Command::new(folder.join("postgres")).arg("--version"))
            .is_ok_and(|text| text.contains("(PostgreSQL) 15."))
    };
    let found = candidates.into_iter().find(is_15);
    Ok(found.context("PostgreSQL 15 is not installed, or POSTGRES_BIN must name its bin folder")?.canonicalize()?)
}

fn account_id(flag: &str) -> Result<u32> {
    let id =
        output(Command::new("id").args([flag, "postgres"])).context("root needs the user postgres to run it as")?;
    Ok(id.trim().parse()?)
}

pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("could not run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
