//! Runs the `weir` binary in a temporary folder, with none of the user's variables.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use postgres::{Client, NoTls};
use tempfile::TempDir;

pub const PASSWORD: &str = "correct-horse";
/// Turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The working, home and temporary folder of the commands.
pub struct Home(TempDir);

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command in the background. It is killed on drop.
pub struct Running {
    pub child: Child,
    lines: Receiver<String>,
    /// What has been read so far of both its outputs.
    pub printed: String,
}

pub struct Served {
    pub process: Running,
    pub address: String,
}

impl Home {
    pub fn new() -> Home {
        Home(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn weir(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_weir"));
        command.args(arguments);
        command
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.0.path()).env("TMPDIR", self.0.path()).current_dir(self.0.path());
        // No server is to take the default port.
        command.env("WEIR_HTTP", "off");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        finish(&mut self.weir(arguments), b"")
    }

    /// `weir serve` on a port that the system picks.
    pub fn server(&self, arguments: &[&str]) -> Command {
        let mut command = self.weir(&["serve", "--listen", "127.0.0.1:0"]);
        command.args(arguments).env("WEIR_PASSWORD", PASSWORD);
        command
    }

    pub fn serve(&self, arguments: &[&str]) -> Served {
        Served::start(&mut self.server(arguments))
    }
}

pub fn finish(command: &mut Command, input: &[u8]) -> Finished {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A command that fails may not read all of its input.
        scope.spawn(move || drop(stdin.write_all(input)));
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code(), stdout, stderr }
}

impl Finished {
    /// What a command that must succeed has printed.
    #[track_caller]
    pub fn output(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    /// It must have ended with status 1, in words that contain `wanted`.
    #[track_caller]
    pub fn fails_with(self, wanted: &str) -> Finished {
        assert!(self.code == Some(1) && self.stderr.contains(wanted), "wanted {wanted:?} of {self:?}");
        self
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        let (reader, writer) = std::io::pipe().unwrap();
        let child = command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        // The command's copies of the pipe would keep it from ever ending.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        let mut output = BufReader::new(reader).lines().map_while(Result::ok);
        std::thread::spawn(move || output.try_for_each(|line| sender.send(line)));
        Running { child, lines, printed: String::new() }
    }

    /// Reads on to a line that contains `wanted`, and gives what follows that on the line.
    #[track_caller]
    pub fn wait_for(&mut self, wanted: &str) -> String {
        loop {
            let Ok(line) = self.lines.recv_timeout(PATIENCE) else { panic!("no {wanted:?} in:\n{}", self.printed) };
            self.printed.extend([&line, "\n"]);
            if let Some((_, rest)) = line.split_once(wanted) {
                return rest.to_owned();
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    /// Waits for its end, and gives its exit status.
    pub fn end(&mut self) -> Option<i32> {
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.printed.extend([&line, "\n"]),
                Err(mpsc::RecvTimeoutError::Disconnected) => return self.child.wait().unwrap().code(),
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("it did not end:\n{}", self.printed),
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Served {
    pub fn start(command: &mut Command) -> Served {
        let mut process = Running::start(command);
        let address = process.wait_for("ready: psql postgresql://weir@").replace("/weir", "");
        Served { process, address }
    }

    pub fn url_with(&self, password: &str) -> String {
        format!("postgresql://weir:{password}@{}/weir", self.address)
    }

    pub fn url(&self) -> String {
        self.url_with(PASSWORD)
    }

    pub fn connect(&self) -> Client {
        Client::connect(&self.url(), NoTls).unwrap()
    }
}
