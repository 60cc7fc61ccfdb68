//! Runs a file or a pipe, each statement as soon as its last line has come, so a script of any length takes little
//! memory. As in psql, the data of `COPY ... FROM STDIN` follows the statement and ends at a line of `\.`.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, bail};

use super::link::CopySource;
use super::report::Origin;
use super::runner::{Runner, Step};
use crate::text::{count_line_ends, read_line};

const PIECE_BYTES: usize = 64 << 10;

/// Standard input, whole, as the data of a `COPY` given with `-c`.
pub struct StandardInput;

/// Lines of SQL on their way to becoming statements.
#[derive(Default)]
pub struct Pending {
    text: String,
    /// The number of the line on which `text` starts.
    first_line: usize,
}

pub struct Statement {
    pub sql: String,
    pub line: usize,
}

pub fn run(source: Box<dyn BufRead>, file: &str, runner: &mut Runner) -> Result<Step> {
    let mut lines = Lines { source, number: 0, at_end_of_data: false };
    let (mut pending, mut bytes) = (Pending::default(), Vec::new());
    loop {
        bytes.clear();
        let ended = lines.read(&mut bytes).with_context(|| format!("could not read {file}"))? == 0;
        if bytes.contains(&0) {
            bail!(
                "{file}:{}: the line holds a zero byte; remove it or, if the file is UTF-16, save it as UTF-8",
                lines.number
            );
        }
        let Ok(line) = str::from_utf8(&bytes) else {
            bail!("{file}:{}: the text is not UTF-8; save the file as UTF-8", lines.number);
        };
        if pending.is_command(line) {
            match runner.meta(line)? {
                Step::Done => continue,
                step => return Ok(step),
            }
        }
        for Statement { sql, line } in if ended { pending.finish() } else { pending.push(line, lines.number) } {
            if runner.execute(&sql, Some(Origin { file, line }), &mut lines)? == Step::Failed {
                return Ok(Step::Failed);
            }
        }
        if ended {
            return Ok(Step::Done);
        }
    }
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The quote, comment or parenthesis that is still open.
    pub fn open(&self) -> Option<char> {
        weir_parser::split(&self.text).open
    }

    /// Whether a line is a backslash command: one that starts so, with only comments before it.
    pub fn is_command(&mut self, line: &str) -> bool {
        if !line.trim_start().starts_with('\\') {
            return false;
        }
        self.drop_if_blank();
        self.is_empty()
    }

    /// Adds a line, and takes out the statements that it completes.
    pub fn push(&mut self, line: &str, number: usize) -> Vec<Statement> {
        // Splitting reads all that is pending, so in a long statement a semicolon within a line must not set it off.
        const SHORT: usize = 4096;
        if self.is_empty() {
            self.first_line = number;
        }
        self.text.push_str(line);
        let closes_line = |(at, _)| {
            let rest: &str = line[at + 1..].trim_start();
            rest.is_empty() || rest.starts_with("--") || rest.starts_with("/*")
        };
        let may_end =
            if self.text.len() < SHORT { line.contains(';') } else { line.match_indices(';').any(closes_line) };
        if may_end { self.take(false) } else { Vec::new() }
    }

    /// Takes out all that is left, since the last statement needs no semicolon.
    pub fn finish(&mut self) -> Vec<Statement> {
        self.take(true)
    }

    /// Forgets text that is only blanks and finished comments. Its length is that of the run of such lines.
    pub fn drop_if_blank(&mut self) {
        let split = weir_parser::split(&self.text);
        if split.statements.is_empty() && split.rest.is_none() && split.open.is_none() {
            self.text.clear();
        }
    }

    fn take(&mut self, all: bool) -> Vec<Statement> {
        let mut split = weir_parser::split(&self.text);
        // An open comment starts no statement, but its lines must stay together.
        let after_last = split.statements.last().map_or(0, |span| span.end + 1).min(self.text.len());
        let rest = split.rest.or(split.open.map(|_| after_last));
        let kept = rest.filter(|_| !all).unwrap_or(self.text.len());
        split.statements.extend(rest.filter(|_| all).map(|start| start..self.text.trim_end().len().max(start)));

        let mut counted = 0;
        let mut line_at = |offset: usize| {
            self.first_line += count_line_ends(&self.text[std::mem::replace(&mut counted, offset)..offset]);
            self.first_line
        };
        let statement =
            |span: std::ops::Range<usize>| Statement { line: line_at(span.start), sql: self.text[span].into() };
        let statements = split.statements.into_iter().map(statement).collect();
        line_at(kept);
        self.text.drain(..kept);
        statements
    }
}

struct Lines {
    source: Box<dyn BufRead>,
    /// That of the last line read.
    number: usize,
    /// The `\.` has been read, and the `COPY` has yet to be told.
    at_end_of_data: bool,
}

impl Lines {
    fn read(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        self.number += 1;
        read_line(&mut self.source, bytes)
    }
}

impl CopySource for Lines {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<()> {
        while !self.at_end_of_data && piece.len() < PIECE_BYTES {
            let start = piece.len();
            if self.read(piece)? == 0 || ends_data(&piece[start..]) {
                piece.truncate(start);
                self.at_end_of_data = true;
            }
        }
        self.at_end_of_data &= !piece.is_empty();
        Ok(())
    }
}

impl CopySource for StandardInput {
    fn next_piece(&mut self, piece: &mut Vec<u8>) -> io::Result<()> {
        io::stdin().take(PIECE_BYTES as u64).read_to_end(piece).map(drop)
    }
}

pub fn ends_data(line: &[u8]) -> bool {
    line.trim_ascii_end() == br"\."
}
