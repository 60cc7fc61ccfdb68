//! Child processes, which never outlive a run.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(1);

/// A server in the background, which writes to a log.
pub struct Daemon {
    child: Child,
    log: PathBuf,
    is_stopped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Clean,
    Kill,
}

/// A command with no inherited variables, so that no `PG*` or `WEIR_*` setting can change what is measured.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    command
}

/// Runs a command to its end, and gives what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("could not run {program}"))?;
    ensure!(output.status.success(), "{program} failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The most that a process has had resident. Only Linux tells.
pub fn peak_resident_bytes(process: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).context("peak memory is read from /proc")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    Ok(kibibytes.trim_end_matches("kB").trim().parse::<u64>().context("a process has no peak size")? * 1024)
}

/// The processor time that a process has taken, in the kernel and out of it. Only Linux tells.
pub fn busy_time(process: u32) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).context("processor time is read from /proc")?;
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let hundredths = after_name.split(' ').skip(11).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?;
    Ok(Duration::from_millis(hundredths * 10))
}

impl Daemon {
    pub fn start(command: &mut Command, log: &Path) -> Result<Daemon> {
        // Ctrl-C reaches the servers too. This program outlives it, fails on their absence, and removes their folders.
        signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
        let file = File::create(log)?;
        let child = command.stdout(file.try_clone()?).stderr(file).spawn();
        let child = child.with_context(|| format!("could not start {}", command.get_program().display()))?;
        Ok(Daemon { child, log: log.to_owned(), is_stopped: false })
    }

    /// Waits until a line of the log holds `marker`, and gives the rest of that line.
    pub fn wait_for(&mut self, marker: &str) -> Result<String> {
        let start = Instant::now();
        loop {
            let ended = self.child.try_wait()?.is_some();
            let log = fs::read_to_string(&self.log)?;
            if let Some((rest, _)) = log.split_once(marker).and_then(|(_, rest)| rest.split_once('\n')) {
                return Ok(rest.to_owned());
            }
            ensure!(!ended && start.elapsed() < START_TIMEOUT, "the server did not start:\n{}", log.trim_end());
            thread::sleep(POLL);
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn resident_bytes(&self) -> Result<u64> {
        let kibibytes = match fs::read_to_string(format!("/proc/{}/status", self.child.id())) {
            Ok(status) => status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default().to_owned(),
            Err(_) => output(Command::new("ps").args(["-o", "rss=", "-p", &self.child.id().to_string()]))?,
        };
        Ok(kibibytes.trim_end_matches("kB").trim().parse::<u64>().context("the server has no resident size")? * 1024)
    }

    /// The server has ended when this returns. It fails if a clean stop was asked for and did not happen.
    pub fn stop(&mut self, how: Stop) -> Result<()> {
        self.is_stopped = true;
        if how == Stop::Clean {
            // An interrupt lets PostgreSQL free its shared memory. The standard library can only kill.
            let _ = output(Command::new("sh").arg("-c").arg(format!("kill -INT {}", self.child.id())));
            let start = Instant::now();
            while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < STOP_TIMEOUT {
                thread::sleep(POLL);
            }
        }
        let status = self.child.kill().and_then(|()| self.child.wait())?;
        ensure!(how == Stop::Kill || status.success(), "the server did not stop cleanly: {status}");
        Ok(())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if self.is_stopped {
            return;
        }
        // The log goes with its folder, so this is the last chance to tell why a server ended by itself.
        if let Ok(Some(status)) = self.child.try_wait() {
            eprintln!("a server ended with {status}:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
            return;
        }
        let _ = self.stop(Stop::Clean);
    }
}
