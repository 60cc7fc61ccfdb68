//! Sends one file, and shows how far it has come: first the bytes sent, then each pass that the database makes.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use weir_server::client::{Diagnostic, Reply};

use crate::sql::link::{CopySource, Link, Listener};
use crate::sql::report;

const PIECE_BYTES: u64 = 256 << 10;
const PHASES: [&str; 2] = ["examining", "loading"];
const SENDING: &str = "{prefix} sending [{wide_bar}] {decimal_bytes} of {decimal_total_bytes}, {eta} left";
const SENDING_PIPE: &str = "{prefix} sending {decimal_bytes}";
const WORKING: &str = "{prefix} {msg} [{wide_bar}] {pos}%, {eta} left";

pub enum Source {
    StandardInput,
    /// With its size, which a pipe has not.
    File(PathBuf, Option<u64>),
}

pub struct Counts {
    pub loaded: u64,
    pub rejected: u64,
}

/// Runs a statement that takes no data, and gives its error.
pub fn command(link: &mut Link, sql: &str) -> Result<Option<Diagnostic>> {
    let bar = ProgressBar::hidden();
    link.run(
        sql,
        &mut Watcher { bar: &bar, counts: None },
        &mut Feeder { input: &mut io::empty(), bar: &bar, failure: None },
    )
}

impl Source {
    pub fn find(path: &Path) -> Result<Source> {
        if path.as_os_str() == "-" {
            return Ok(Source::StandardInput);
        }
        // The usual complaint would print a URL with its password.
        ensure!(
            path.exists() || !path.to_string_lossy().contains("://"),
            "a file cannot be a URL; give a server with --url"
        );
        let metadata =
            path.metadata().with_context(|| format!("could not read {}", Source::File(path.into(), None)))?;
        let source = Source::File(path.into(), metadata.is_file().then_some(metadata.len()));
        ensure!(!metadata.is_dir(), "{source} is a folder; name the files in it, as in {source}/*.csv");
        Ok(source)
    }

    /// What the database calls it in errors and in `sys.rejects`, and takes a hint of the format from.
    pub fn name(&self) -> String {
        match self {
            Source::StandardInput => "stdin".into(),
            Source::File(path, _) => path.display().to_string(),
        }
    }

    /// `sql` is told whether anyone would see the progress.
    pub fn send(&self, link: &mut Link, sql: impl Fn(bool) -> String) -> Result<Result<Counts, Diagnostic>> {
        let unreadable = || format!("could not read {self}");
        let (mut input, size): (Box<dyn Read>, _) = match self {
            Source::StandardInput => (Box::new(io::stdin().lock()), None),
            Source::File(path, size) => (Box::new(File::open(path).with_context(unreadable)?), *size),
        };
        let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::stderr()).with_prefix(self.to_string());
        bar.set_style(style(if size.is_some() { SENDING } else { SENDING_PIPE }));
        let (mut watcher, mut feeder) =
            (Watcher { bar: &bar, counts: None }, Feeder { input: &mut input, bar: &bar, failure: None });
        let outcome = link.run(&sql(!bar.is_hidden()), &mut watcher, &mut feeder);
        bar.finish_and_clear();
        match (feeder.failure, outcome?, watcher.counts) {
            (Some(cause), ..) => Err(cause).with_context(unreadable),
            (_, Some(error), _) => Ok(Err(error)),
            (.., Some(counts)) => Ok(Ok(counts)),
            (.., None) => bail!("the server gave no counts for {self}"),
        }
    }
}

/// A file's name must not command the terminal.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name().replace(char::is_control, "\u{fffd}"))
    }
}

struct Feeder<'a> {
    input: &'a mut dyn Read,
    bar: &'a ProgressBar,
    failure: Option<io::Error>,
}

impl CopySource for Feeder<'_> {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<()> {
        let read = self.input.take(PIECE_BYTES).read_to_end(piece);
        read.map(|length| self.bar.inc(length as u64)).map_err(|cause| self.failure.insert(cause).kind().into())
    }
}

struct Watcher<'a> {
    bar: &'a ProgressBar,
    counts: Option<Counts>,
}

impl Listener for Watcher<'_> {
    fn hear(&mut self, reply: Reply<'_>) -> io::Result<()> {
        match reply {
            Reply::Notice(notice) if let Some((phase, percent)) = progress(&notice) => {
                if self.bar.message() != phase {
                    self.bar.reset();
                    self.bar.set_style(style(WORKING));
                    self.bar.set_message(phase);
                    self.bar.set_length(100);
                }
                self.bar.set_position(percent);
                self.bar.force_draw();
            }
            Reply::Notice(notice) => {
                self.bar.suspend(|| io::stderr().write_all(report::render(&notice, "", None).as_bytes()))?;
            }
            Reply::Row(cells) if let [_, Some(loaded), Some(rejected)] = cells[..] => {
                let counts = loaded.parse().ok().zip(rejected.parse().ok());
                self.counts = counts.map(|(loaded, rejected)| Counts { loaded, rejected });
            }
            _ => {}
        }
        Ok(())
    }
}

/// Reads `loading 40%`.
fn progress(notice: &Diagnostic) -> Option<(&'static str, u64)> {
    let (phase, percent) = notice.message.strip_suffix('%').filter(|_| notice.severity == "INFO")?.split_once(' ')?;
    Some((PHASES.into_iter().find(|known| *known == phase)?, percent.parse().ok()?))
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ")
}
