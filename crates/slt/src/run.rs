//! Running a script's records in order, and rewriting the ones that fail.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::judge::{Correction, judge};
use crate::script::{Action, DIVIDER, Expected, Record};
use crate::worker::Worker;
use crate::{Request, Script, Target};

/// A statement that takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a statement that must block is watched. A slow machine can only make that check pass.
const BLOCKED_FOR: Duration = Duration::from_millis(100);

/// A record whose outcome is not the expected one. It prints with its file and line.
#[derive(Debug)]
pub struct Failure {
    path: PathBuf,
    lines: Range<usize>,
    sql: String,
    expected: String,
    correction: Correction,
}

/// Runs every record, also after one has failed. An `Err` means that the script could not go on.
pub fn run(script: &Script, target: &mut dyn Target) -> Result<Vec<Failure>> {
    let name = target.name();
    let mut runner = Runner { target, workers: BTreeMap::new(), current: "default" };
    let mut failures = Vec::new();
    for record in &script.records {
        if record.conditions.iter().all(|(target, only)| (target == name) == *only) {
            let place = || format!("{}:{}", record.path.display(), record.lines.start + 1);
            failures.extend(runner.step(record).with_context(place)?);
        }
    }
    runner.close().with_context(|| script.path.display().to_string())?;
    Ok(failures)
}

/// The script's text with each failed record changed to expect what happened. All else stays as it is written.
pub fn recorded(script: &Script, failures: &[Failure]) -> Result<String> {
    let mut lines: Vec<String> = script.text.lines().map(str::to_owned).collect();
    for failure in failures.iter().rev() {
        if failure.path != script.path {
            bail!("an included file fails:\n{failure}");
        }
        let Range { start, end } = failure.lines;
        let divider = (start..end).find(|line| lines[*line] == DIVIDER).unwrap_or(end);
        match &failure.correction {
            Correction::Rows(rows) => {
                lines.splice(divider..end, [DIVIDER.to_owned()].into_iter().chain(rows.iter().cloned()));
            }
            Correction::Head(head) => {
                if lines[start].starts_with("query") {
                    lines.drain(divider..end);
                }
                let verb = if lines[start].starts_with("resume") { "resume" } else { "statement" };
                lines[start] = format!("{verb} {head}");
            }
        }
    }
    Ok(lines.join("\n") + "\n")
}

struct Runner<'a> {
    target: &'a mut dyn Target,
    workers: BTreeMap<&'a str, Worker>,
    current: &'a str,
}

impl<'a> Runner<'a> {
    fn step(&mut self, record: &'a Record) -> Result<Option<Failure>> {
        match &record.action {
            Action::Run(request, expected) => {
                self.worker()?.send(request)?;
                let (Request::Sql { sql, .. } | Request::CopyIn { sql, .. } | Request::CopyOut { sql }) = request;
                return self.finish(record, sql, expected);
            }
            Action::Resume(expected) => return self.finish(record, "resume", expected),
            Action::Block(request) => {
                let worker = self.worker()?;
                worker.send(request)?;
                if let Some(outcome) = worker.receive(BLOCKED_FOR)? {
                    bail!("the statement does not block, but gives {outcome:?}");
                }
            }
            Action::Connection(name) => self.current = name,
            Action::Restart => {
                self.close()?;
                self.target.restart()?;
            }
        }
        Ok(None)
    }

    fn finish(&mut self, record: &Record, sql: &str, expected: &Expected) -> Result<Option<Failure>> {
        let outcome = self.worker()?.receive(PATIENCE)?.context("the statement does not end")?;
        Ok(judge(expected, &outcome).map(|correction| Failure {
            path: record.path.clone(),
            lines: record.lines.clone(),
            sql: sql.to_owned(),
            expected: match expected {
                Expected::Ok => "ok".to_owned(),
                Expected::Count(count) => format!("count {count}"),
                Expected::Error { code, text } => format!("error {code} {text}"),
                Expected::Rows { lines, .. } => lines.join("\n"),
            },
            correction,
        }))
    }

    /// A connection opens when it is first used.
    fn worker(&mut self) -> Result<&mut Worker> {
        Ok(match self.workers.entry(self.current) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Worker::start(self.target.connect()?)),
        })
    }

    fn close(&mut self) -> Result<()> {
        std::mem::take(&mut self.workers).into_values().try_for_each(Worker::close)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actual = match &self.correction {
            Correction::Head(head) => head.clone(),
            Correction::Rows(rows) => rows.join("\n"),
        };
        write!(f, "{}:{}: {}", self.path.display(), self.lines.start + 1, self.sql)?;
        self.expected.lines().try_for_each(|line| write!(f, "\n  expected  {line}"))?;
        actual.lines().try_for_each(|line| write!(f, "\n  actual    {line}"))
    }
}
