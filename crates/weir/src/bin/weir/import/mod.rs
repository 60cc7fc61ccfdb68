//! `weir import`: sends each of the user's files to an `IMPORT ... FROM STDIN`, all in one transaction.

mod statement;
mod transfer;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use statement::Settings;
use transfer::{Counts, Source};
use weir_server::client::Diagnostic;

use crate::sql::link::{Link, Place};
use crate::sql::report;

/// How long Ctrl-C waits for a server that does not answer.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "It needs --url, --data or WEIR_URL. All the files load, or none does.\n\
    What the flags leave open about a file is found out from its contents.")]
pub struct Flags {
    /// CSV, JSON, Parquet, xlsx, XML or fixed-width text, which may be compressed; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The table, which is created if it is missing [default: for each file, its name]
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    table: Option<String>,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    settings: Settings,
}

struct Load {
    source: Source,
    /// As SQL.
    table: String,
}

pub fn run(flags: &Flags) -> Result<ExitCode> {
    let loads = loads(flags)?;
    ensure!(!flags.place.is_memory(), "name a server with --url or WEIR_URL, or a data folder with --data");
    let mut link = flags.place.open()?;
    let signalled = cancel_on_signal(&link)?;
    let outcome = load_all(&mut link, &loads, &flags.settings);
    let closed = link.close();
    match outcome? {
        Ok(counts) => {
            for (Load { source, table }, Counts { loaded, rejected }) in loads.iter().zip(counts) {
                let rows = if loaded == 1 { "row" } else { "rows" };
                let aside = if rejected > 0 { format!(", {rejected} set aside in sys.rejects") } else { String::new() };
                writeln!(io::stdout(), "{source}: {loaded} {rows} loaded into {table}{aside}")?;
            }
            closed.map(|()| ExitCode::SUCCESS)
        }
        Err(error) => {
            writeln!(io::stderr(), "{}Nothing was loaded.", report::render(&error, "", None))?;
            Ok(signalled.get().map_or(ExitCode::FAILURE, |status| (*status).into()))
        }
    }
}

/// Finds what is wrong with the arguments before any file is sent, or a data folder is made.
fn loads(flags: &Flags) -> Result<Vec<Load>> {
    let standard = flags.files.iter().filter(|path| path.as_os_str() == "-").count();
    ensure!(standard <= 1, "standard input can be read only once");
    ensure!(standard == 0 || flags.table.is_some(), "standard input has no name; give the table's with --table");
    let load = |path: &PathBuf| {
        let source = Source::find(path)?;
        let table =
            flags.table.as_deref().map_or_else(|| statement::table_for(path), |name| Ok(statement::table(name)))?;
        Ok(Load { source, table })
    };
    flags.files.iter().map(load).collect()
}

/// The inner error is the database's, and leaves the transaction to be rolled back.
fn load_all(link: &mut Link, loads: &[Load], settings: &Settings) -> Result<Result<Vec<Counts>, Diagnostic>> {
    if let Some(error) = transfer::command(link, "BEGIN")? {
        return Ok(Err(error));
    }
    let mut counts = Vec::new();
    for (index, Load { source, table }) in loads.iter().enumerate() {
        let is_first = loads[..index].iter().all(|earlier| earlier.table != *table);
        let sql = |progress| settings.statement(table, &source.name(), is_first, progress);
        match source.send(link, sql)? {
            Ok(sent) => counts.push(sent),
            Err(error) => return Ok(Err(error)),
        }
    }
    Ok(transfer::command(link, "COMMIT")?.map_or(Ok(counts), Err))
}

/// A server would otherwise work through the whole file, with its locks, before it found the client gone. Gives
/// the exit status, once there has been a signal.
fn cancel_on_signal(link: &Link) -> io::Result<Arc<OnceLock<u8>>> {
    let (mut signals, cancel) = (Signals::new([SIGINT, SIGTERM])?, link.canceller());
    let ((done, cancelled), signalled) = (mpsc::channel(), Arc::new(OnceLock::new()));
    let status = signalled.clone();
    std::thread::Builder::new().name("weir-signals".into()).spawn(move || {
        if let Some(signal) = signals.forever().next() {
            status.get_or_init(|| 128 + signal as u8);
            std::thread::spawn(move || {
                cancel();
                done.send(())
            });
            let _ = cancelled.recv_timeout(CANCEL_PATIENCE);
            std::process::exit(128 + signal);
        }
    })?;
    Ok(signalled)
}
