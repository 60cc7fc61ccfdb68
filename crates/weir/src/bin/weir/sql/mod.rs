//! `weir sql`: runs commands, files, standard input or a shell, on a server or on a database in this process.

mod completion;
pub mod link;
mod output;
pub mod report;
mod runner;
pub mod script;
mod shell;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use link::Place;
use output::Format;
use runner::{Runner, Step};

#[derive(clap::Args)]
#[command(after_help = "With no --url or --data, it uses the server in WEIR_URL, or else a database in memory.\n\
    With no -c or -f, it reads standard input, as a shell if that is a terminal.\n\
    A password that the URL lacks comes from WEIR_PASSWORD or PGPASSWORD, or is asked for.")]
pub struct Flags {
    /// Run these statements, as one transaction; repeatable
    #[arg(short, long, value_name = "SQL", conflicts_with = "file", allow_hyphen_values = true)]
    command: Vec<String>,
    /// Run this file's statements one by one, up to the first that fails; repeatable; - is standard input
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// How to print results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    place: Place,
    /// Takes a URL given without --url, which the usual complaint about a stray argument would print with its password.
    #[arg(hide = true)]
    stray: Vec<String>,
}

pub fn run(flags: Flags) -> Result<ExitCode> {
    anyhow::ensure!(flags.stray.is_empty(), "give SQL with -c, a file with -f, and a server with --url");
    crate::run_client(move || work(&flags))
}

fn work(flags: &Flags) -> Result<ExitCode> {
    let mut runner = Runner::new(flags.place.open()?, flags.format)?;
    let last = feed(flags, &mut runner);
    let closed = runner.close();
    let last = last?;
    closed?;
    Ok(if last == Step::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn feed(flags: &Flags, runner: &mut Runner) -> Result<Step> {
    if flags.command.is_empty() && flags.file.is_empty() {
        return if io::stdin().is_terminal() { shell::run(runner) } else { run_file("-".as_ref(), runner) };
    }
    for command in &flags.command {
        let step = if command.starts_with('\\') {
            runner.meta(command)?
        } else {
            runner.execute(command, None, &mut script::StandardInput)?
        };
        if step != Step::Done {
            return Ok(step);
        }
    }
    for path in &flags.file {
        match run_file(path, runner)? {
            Step::Done => {}
            step => return Ok(step),
        }
    }
    Ok(Step::Done)
}

fn run_file(path: &std::path::Path, runner: &mut Runner) -> Result<Step> {
    let (name, source) = match path.to_str() {
        Some("-") => ("stdin".to_owned(), crate::text::decode(io::stdin().lock())),
        _ => (path.display().to_string(), crate::text::open(path)),
    };
    script::run(source.with_context(|| format!("could not read {name}"))?, &name, runner)
}
