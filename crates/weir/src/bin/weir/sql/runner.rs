//! Runs one statement or backslash command: its output, its error, its timing, and Ctrl-C.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use weir::{SqlState, Status};
use weir_parser::quote_literal;

use super::link::{CopySource, Link};
use super::output::{Format, Output};
use super::report::{self, Origin};
use super::script::StandardInput;

const HELP: &str = r"End a statement with a semicolon. Tab completes, Ctrl-C cancels and Ctrl-D leaves.
  \d                       list the tables, streams and live views
  \d NAME                  list the columns of one
  \format table|csv|json   choose how results are printed
  \timing                  turn the time of each statement off or on
  \?                       show this help
  \q                       leave";

const RELATIONS: &str = "SELECT table_schema AS schema, table_name AS name,
        CASE WHEN (table_schema, table_name) IN (SELECT schema, name FROM sys.streams) THEN 'stream'
             WHEN (table_schema, table_name) IN (SELECT schema, name FROM sys.live_views) THEN 'live view'
             ELSE lower(replace(table_type, 'BASE ', '')) END AS kind
    FROM information_schema.tables
    WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'sys') ORDER BY 1, 2";

pub struct Runner {
    pub link: Link,
    pub timing: bool,
    output: Output,
    /// Set while a statement runs that no Ctrl-C has yet been aimed at.
    cancellable: Arc<AtomicBool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Done,
    Failed,
    Quit,
}

impl Runner {
    /// From here on, Ctrl-C cancels the running statement. With none running, or a second time, it ends the process.
    /// At the shell's prompt it is a key, and raises no signal.
    pub fn new(link: Link, format: Format) -> Result<Runner> {
        let cancellable = Arc::new(AtomicBool::new(false));
        let (mut signals, cancel, running) = (Signals::new([SIGINT])?, link.canceller(), cancellable.clone());
        std::thread::Builder::new().name("weir-signals".into()).spawn(move || {
            for signal in signals.forever() {
                if !running.swap(false, SeqCst) {
                    std::process::exit(128 + signal);
                }
                cancel();
            }
        })?;
        Ok(Runner { link, timing: false, output: Output::new(format), cancellable })
    }

    pub fn execute(&mut self, sql: &str, origin: Option<Origin<'_>>, source: &mut dyn CopySource) -> Result<Step> {
        let started = Instant::now();
        self.output.subscribes = subscribes(sql);
        self.cancellable.store(true, SeqCst);
        let failure = self.link.run(sql, &mut self.output, source);
        let is_interrupted = !self.cancellable.swap(false, SeqCst);
        // Ctrl-C is how a subscription ends. It counts as an error only if it has failed a block.
        let is_ended = is_interrupted && self.output.subscribes && self.link.status() == Status::Idle;
        let failure = failure?.filter(|error| !(is_ended && error.code == SqlState::QUERY_CANCELED.as_str()));
        self.output.finish()?;
        if let Some(error) = failure {
            io::stderr().write_all(report::render(&error, sql, origin).as_bytes())?;
            return Ok(Step::Failed);
        }
        if self.timing {
            writeln!(io::stderr(), "Time: {:.3} ms", started.elapsed().as_secs_f64() * 1000.0)?;
        }
        Ok(Step::Done)
    }

    pub fn meta(&mut self, line: &str) -> Result<Step> {
        let line = line.trim().trim_end_matches(';');
        let (command, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match (command, argument.trim()) {
            (r"\q", "") => return Ok(Step::Quit),
            (r"\?", "") => writeln!(io::stdout(), "{HELP}")?,
            (r"\d" | r"\dt", "") => return self.execute(RELATIONS, None, &mut StandardInput),
            (r"\d", name) => return self.describe(name),
            (r"\timing", choice @ ("" | "on" | "off")) => {
                self.timing = if choice.is_empty() { !self.timing } else { choice == "on" };
                writeln!(io::stderr(), "Timing is {}.", if self.timing { "on" } else { "off" })?;
            }
            (r"\format", name) => match Format::from_str(name, true) {
                Ok(format) => self.output.format = format,
                Err(_) => return complain("the formats are table, csv and json"),
            },
            _ => return complain(&format!(r"{command} is not a command of this shell, in this form; \? lists them")),
        }
        Ok(Step::Done)
    }

    pub fn close(self) -> Result<()> {
        if self.link.status() == Status::InTransaction {
            writeln!(io::stderr(), "WARNING: the open transaction is rolled back")?;
        }
        self.link.close()
    }

    fn describe(&mut self, name: &str) -> Result<Step> {
        let literal = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(exact) => quote_literal(exact).to_string(),
            None => quote_literal(&part.to_ascii_lowercase()).to_string(),
        };
        let filter = match name.split_once('.') {
            Some((schema, table)) => format!("table_schema = {} AND table_name = {}", literal(schema), literal(table)),
            None => format!("table_schema <> 'information_schema' AND table_name = {}", literal(name)),
        };
        let sql = format!(
            "SELECT column_name AS name, data_type AS type, is_nullable AS nullable, column_default AS default \
             FROM information_schema.columns WHERE {filter} ORDER BY table_schema, ordinal_position"
        );
        if self.link.rows(&sql).is_some_and(|rows| rows.is_empty()) {
            return complain(&format!("there is no table, stream or view named {name}"));
        }
        self.execute(&sql, None, &mut StandardInput)
    }
}

/// Whether one of the statements starts with `SUBSCRIBE` or `COPY (SUBSCRIBE`.
fn subscribes(sql: &str) -> bool {
    const COPY: &str = "copy(subscribe";
    let split = weir_parser::split(sql);
    split.statements.iter().map(|span| span.start).chain(split.rest).any(|start| {
        let signs = sql[start..].chars().filter(|sign| !sign.is_whitespace());
        let opening = String::from_iter(signs.take(COPY.len())).to_ascii_lowercase();
        opening.starts_with("subscribe") || opening == COPY
    })
}

fn complain(message: &str) -> Result<Step> {
    writeln!(io::stderr(), "ERROR: {message}")?;
    Ok(Step::Failed)
}
