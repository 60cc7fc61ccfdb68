//! Reading a script into records.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::Request;

/// Separates a record's SQL from its rows or data.
pub(crate) const DIVIDER: &str = "----";
/// Stands for an empty line of `COPY` data, since a blank line ends a record.
pub(crate) const EMPTY_LINE: &str = "(empty)";
/// Stops a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 8;

pub struct Script {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) records: Vec<Record>,
}

pub(crate) struct Record {
    pub path: PathBuf,
    /// Counted from 0, without the conditions and comments before it.
    pub lines: Range<usize>,
    /// Each is a target's name, and whether the record runs only there or everywhere else.
    pub conditions: Vec<(String, bool)>,
    pub action: Action,
}

pub(crate) enum Action {
    Run(Request, Expected),
    /// Starts a statement that has to wait for another connection.
    Block(Request),
    /// Takes the outcome of the current connection's waiting statement.
    Resume(Expected),
    Connection(String),
    Restart,
}

pub(crate) enum Expected {
    Ok,
    Count(u64),
    Error { code: String, text: String },
    Rows { options: QueryOptions, lines: Vec<String> },
}

#[derive(Clone, Copy, Default)]
pub(crate) struct QueryOptions {
    pub rowsort: bool,
    pub header: bool,
    pub copy: bool,
}

impl Script {
    pub fn read(path: &Path) -> Result<Script> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Script::parse(path, text)
    }

    /// `path` names the script in failures, and is where its includes start from.
    pub fn parse(path: &Path, text: String) -> Result<Script> {
        Ok(Script { records: records(path, &text, 0)?, path: path.to_owned(), text })
    }

    /// The SQL of its records, but for `COPY` from and to the client.
    pub fn statements(&self) -> impl Iterator<Item = &str> {
        self.records.iter().filter_map(|record| match &record.action {
            Action::Run(Request::Sql { sql, .. }, _) | Action::Block(Request::Sql { sql, .. }) => Some(sql.as_str()),
            _ => None,
        })
    }

    /// Whether it needs a database that outlives a restart.
    pub fn restarts(&self) -> bool {
        self.records.iter().any(|record| matches!(record.action, Action::Restart))
    }
}

/// The file itself, or the `.slt` files at any depth of a folder, in the order of their paths.
pub fn find_scripts(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut scripts = Vec::new();
    for entry in fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))? {
        let path = entry?.path();
        if path.is_dir() || path.extension().is_some_and(|extension| extension == "slt") {
            scripts.extend(find_scripts(&path)?);
        }
    }
    scripts.sort();
    Ok(scripts)
}

fn records(path: &Path, text: &str, depth: usize) -> Result<Vec<Record>> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut records, mut conditions) = (Vec::new(), Vec::new());
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        let start = next;
        let place = || format!("{}:{}", path.display(), start + 1);
        next += 1;
        match first_word(line) {
            ("", _) => {}
            (word, _) if word.starts_with('#') => {}
            (word @ ("onlyif" | "skipif"), name @ ("weir" | "postgres")) => {
                conditions.push((name.to_owned(), word == "onlyif"));
            }
            ("include", name) if conditions.is_empty() => {
                records.extend(included(&path.with_file_name(name), depth).with_context(place)?);
            }
            (word, _) => {
                if matches!(word, "statement" | "query") {
                    next += lines[next..].iter().take_while(|line| !line.is_empty()).count();
                }
                let action = action(line, &lines[start + 1..next]).with_context(place)?;
                let conditions = std::mem::take(&mut conditions);
                records.push(Record { path: path.to_owned(), lines: start..next, conditions, action });
            }
        }
    }
    Ok(records)
}

fn included(path: &Path, depth: usize) -> Result<Vec<Record>> {
    ensure!(depth < MAX_INCLUDE_DEPTH, "includes nest too deeply");
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    records(path, &text, depth + 1)
}

fn action(head: &str, body: &[&str]) -> Result<Action> {
    Ok(match first_word(head) {
        ("statement", "blocks") => Action::Block(statement(body)?),
        ("statement", rest) => Action::Run(statement(body)?, expected(rest)?),
        ("query", rest) => query(rest, body)?,
        ("resume", rest) => Action::Resume(expected(rest)?),
        ("connection", name) if !name.is_empty() => Action::Connection(name.to_owned()),
        ("restart", "") => Action::Restart,
        _ => bail!("unknown record: {head}"),
    })
}

fn statement(body: &[&str]) -> Result<Request> {
    Ok(match divide(body)? {
        (sql, None) if sql.starts_with("COPY") && sql.contains("TO STDOUT") => Request::CopyOut { sql },
        (sql, None) => Request::Sql { sql, describe: false },
        (sql, Some(data)) => {
            let lines = data.iter().flat_map(|line| [if *line == EMPTY_LINE { "" } else { line }, "\n"]);
            Request::CopyIn { sql, data: lines.collect() }
        }
    })
}

fn query(words: &str, body: &[&str]) -> Result<Action> {
    let mut options = QueryOptions::default();
    for word in words.split_whitespace() {
        match word {
            "rowsort" => options.rowsort = true,
            "header" => options.header = true,
            "copy" => options.copy = true,
            _ => bail!("unknown option of a query: {word}"),
        }
    }
    ensure!(!(options.copy && options.header), "COPY has no header of names and types");
    let (sql, lines) = divide(body)?;
    let lines = lines.unwrap_or_default().iter().map(|line| line.to_string()).collect();
    let request = if options.copy { Request::CopyOut { sql } } else { Request::Sql { sql, describe: options.header } };
    Ok(Action::Run(request, Expected::Rows { options, lines }))
}

fn expected(words: &str) -> Result<Expected> {
    Ok(match first_word(words) {
        ("ok", "") => Expected::Ok,
        ("count", count) => Expected::Count(count.parse().with_context(|| format!("not a count: {count}"))?),
        ("error", rest) => {
            let (code, text) = first_word(rest);
            ensure!(code.len() == 5, "an error needs its SQLSTATE");
            Expected::Error { code: code.to_owned(), text: text.to_owned() }
        }
        _ => bail!("expected ok, count N or error CODE, not: {words}"),
    })
}

/// The SQL, and the lines after the divider if there is one.
fn divide<'a>(body: &'a [&'a str]) -> Result<(String, Option<&'a [&'a str]>)> {
    let divider = body.iter().position(|line| *line == DIVIDER);
    let sql = &body[..divider.unwrap_or(body.len())];
    ensure!(!sql.is_empty(), "the record has no SQL");
    Ok((sql.join("\n"), divider.map(|divider| &body[divider + 1..])))
}

fn first_word(line: &str) -> (&str, &str) {
    let line = line.trim();
    line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}
