//! The `weir` command.

mod demo;
mod deploy;
mod import;
mod logging;
mod serve;
mod sql;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};

use clap::{Parser, Subcommand};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tables, streams and live views behind PostgreSQL's protocol and SQL
#[derive(Parser)]
#[command(name = "weir", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Bring a database to the state that a folder of SQL files defines, in one transaction
    Apply(deploy::ApplyFlags),
    /// Watch generated calls stream into a live view and raise alerts, with no set-up
    Demo(demo::Flags),
    /// Write every definition into a folder as SQL, a file for each object
    Export(deploy::ExportFlags),
    /// Load files from this machine into a table, on a server or in a folder
    Import(Box<import::Flags>),
    /// Show what weir apply would do
    Plan(deploy::PlanFlags),
    /// Run the server
    Serve(serve::Flags),
    /// Run SQL: a shell, a command or a file, on a server, a folder or in memory
    Sql(sql::Flags),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Apply(flags) => run_client(move || deploy::apply(&flags)),
        Command::Demo(flags) => demo::run(&flags).map(|()| ExitCode::SUCCESS),
        Command::Export(flags) => run_client(move || deploy::export(&flags)),
        Command::Import(flags) => run_client(move || import::run(&flags)),
        Command::Plan(flags) => run_client(move || deploy::plan(&flags)),
        Command::Serve(flags) => serve::run(flags).map(|()| ExitCode::SUCCESS),
        Command::Sql(flags) => sql::run(flags),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` that has seen enough is not worth a message.
        if error.downcast_ref::<io::Error>().is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
            let _ = writeln!(io::stderr(), "error: {}", explain(&error));
        }
        ExitCode::FAILURE
    })
}

/// The chain of causes on one line, then the detail and the hint if the database gave them.
fn explain(error: &anyhow::Error) -> String {
    let mut text = format!("{error:#}");
    if let Some(error) = error.downcast_ref::<weir::Error>() {
        for line in [&error.detail, &error.hint].into_iter().flatten() {
            text = format!("{text}\n{line}");
        }
    }
    text
}

/// Runs a command that may embed a database, whose statements are parsed and run on the calling thread.
fn run_client(work: impl FnOnce() -> anyhow::Result<ExitCode> + Send + 'static) -> anyhow::Result<ExitCode> {
    log_to_stderr(tracing::Level::WARN);
    let worker = std::thread::Builder::new().stack_size(weir_database::STACK_BYTES).spawn(work)?;
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Turns the first SIGINT or SIGTERM into a message. A second one ends the process at once, which loses no commit.
fn stop_requests() -> io::Result<Receiver<()>> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().name("weir-signals".into()).spawn(move || {
        for (earlier, signal) in signals.forever().enumerate() {
            if earlier > 0 {
                std::process::exit(128 + signal);
            }
            let _ = sender.send(());
        }
    })?;
    Ok(receiver)
}

fn log_to_stderr(level: tracing::Level) {
    logging::start(level, logging::Format::Text);
}
