//! Finds the rows in bytes that arrive in arbitrary pieces.
//!
//! A row ends at a line break that is neither escaped nor inside quotes. The first such break settles whether lines end
//! in LF, CRLF or CR, and any other kind is then an error, since it more likely belongs to a value. The search resumes
//! where it stopped, so a row that spans many pieces is still read once.

use memchr::{memchr_iter, memchr2, memchr3};
use weir_types::{Error, Result, error};

use super::encoding::Encoding;
use super::options::{Options, Quoting};

/// PostgreSQL's limit. A longer row is almost surely a quote that is never closed.
const LONGEST_ROW: usize = 1 << 30;

pub(super) struct Lines {
    csv: Option<Quoting>,
    encoding: Encoding,
    buffer: Vec<u8>,
    /// Where the next row starts.
    start: usize,
    /// How far the search for its end has come, and what it has seen.
    searched: usize,
    quoted: bool,
    plain: bool,
    ending: Option<Ending>,
    stage: Stage,
    /// The number of lines before the next row.
    passed: u64,
    /// Whether the rows that it has given stay in the buffer, until they are taken.
    pub keeps_passed: bool,
}

/// Where a row is in the buffer.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
    /// It has no quote or escape, so every delimiter in it parts two fields.
    pub plain: bool,
    /// Counted from 1. That of its last line, if a quoted value spans several.
    pub number: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Lf,
    CrLf,
    Cr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Mark,
    Rows,
    /// After the line `\.`, nothing counts.
    Ended,
}

impl Span {
    #[inline]
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Lines {
    pub fn new(options: &Options) -> Lines {
        Lines {
            csv: options.csv,
            encoding: options.encoding,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            quoted: false,
            plain: true,
            ending: None,
            stage: Stage::Mark,
            passed: 0,
            keeps_passed: false,
        }
    }

    pub fn feed(&mut self, piece: &[u8]) {
        if !self.keeps_passed {
            self.buffer.drain(..self.start);
            self.searched -= std::mem::take(&mut self.start);
        }
        if self.stage != Stage::Ended {
            self.buffer.extend_from_slice(piece);
        }
    }

    /// The buffer up to the next row.
    pub fn take_passed(&mut self) -> Vec<u8> {
        let mut rest = Vec::with_capacity(self.buffer.len().min(1 << 20).next_multiple_of(128 << 10));
        rest.extend_from_slice(&self.buffer[self.start..]);
        self.buffer.truncate(self.start);
        self.searched -= std::mem::take(&mut self.start);
        std::mem::replace(&mut self.buffer, rest)
    }

    pub fn bytes(&self, line: &Span) -> &[u8] {
        &self.buffer[line.range()]
    }

    /// The bytes that it holds, with those of the rows that it keeps.
    pub fn held(&self) -> usize {
        if self.keeps_passed { self.buffer.len() } else { self.buffered() }
    }

    pub fn buffered(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// The number of the line on which the next row starts.
    pub fn upcoming(&self) -> u64 {
        self.passed + 1
    }

    /// The next whole row. Once the input is `complete`, the last one needs no line break.
    #[inline]
    pub fn next(&mut self, complete: bool) -> Result<Option<Span>> {
        if self.stage == Stage::Mark && (complete || self.buffer.len() >= Encoding::MARK) {
            self.start = self.encoding.skip_mark(&self.buffer)?;
            (self.searched, self.stage) = (self.start, Stage::Rows);
        }
        if self.stage != Stage::Rows {
            return Ok(None);
        }
        let (end, after) = match self.find_end(complete)? {
            Some(found) => found,
            None if complete && self.start < self.buffer.len() => (self.buffer.len(), self.buffer.len()),
            None if self.buffer.len() - self.start > LONGEST_ROW => {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a row of COPY data is longer than 1 GB"));
            }
            None => return Ok(None),
        };
        let (start, bytes) = (self.start as u32, &self.buffer[self.start..end]);
        let plain = std::mem::replace(&mut self.plain, true);
        (self.start, self.searched) = (after, after);
        if bytes == b"\\." {
            self.stage = Stage::Ended;
            return Ok(None);
        }
        self.passed += 1;
        if !plain && self.csv.is_some() {
            let line_break = if self.ending == Some(Ending::Cr) { b'\r' } else { b'\n' };
            self.passed += memchr_iter(line_break, bytes).count() as u64;
        }
        Ok(Some(Span { start, end: end as u32, plain, number: self.passed }))
    }

    /// Where the row's line break starts and ends.
    fn find_end(&mut self, complete: bool) -> Result<Option<(usize, usize)>> {
        loop {
            let rest = &self.buffer[self.searched..];
            let found = match self.csv {
                Some(csv) if self.quoted => memchr2(csv.quote, csv.escape, rest),
                Some(csv) => memchr3(b'\n', b'\r', csv.quote, rest),
                None => memchr3(b'\n', b'\r', b'\\', rest),
            };
            let Some(offset) = found else {
                self.searched = self.buffer.len();
                return Ok(None);
            };
            let at = self.searched + offset;
            let (byte, following) = (self.buffer[at], self.buffer.get(at + 1).copied());
            if following.is_none() && byte != b'\n' && !complete {
                // What this byte means depends on the next.
                self.searched = at;
                return Ok(None);
            }
            if !self.quoted && matches!(byte, b'\n' | b'\r') {
                return Ok(Some((at, at + self.line_break(byte, following)?)));
            }
            self.plain = false;
            self.searched = at + self.pass_special(byte, following);
        }
    }

    /// Takes note of a quote or an escape, and tells how many bytes it covers.
    fn pass_special(&mut self, byte: u8, following: Option<u8>) -> usize {
        let Some(Quoting { quote, escape }) = self.csv else { return 1 + usize::from(following.is_some()) };
        if self.quoted && byte == escape && (following == Some(quote) || following == Some(escape)) {
            return 2;
        }
        self.quoted ^= byte == quote;
        1
    }

    /// The length of the line break that starts with `byte`.
    fn line_break(&mut self, byte: u8, following: Option<u8>) -> Result<usize> {
        let found = match (byte, following) {
            (b'\n', _) => Ending::Lf,
            (_, Some(b'\n')) if self.ending != Some(Ending::Cr) => Ending::CrLf,
            _ => Ending::Cr,
        };
        let expected = *self.ending.get_or_insert(found);
        if found != expected {
            return Err(self.stray_break(found, expected));
        }
        Ok(if found == Ending::CrLf { 2 } else { 1 })
    }

    fn stray_break(&self, found: Ending, expected: Ending) -> Error {
        let (name, escaped) = if found == Ending::Lf { ("newline", "\\n") } else { ("carriage return", "\\r") };
        let (kind, remedy) = match self.csv {
            Some(_) => ("unquoted", "quoted CSV field".to_owned()),
            None => ("literal", format!("\"{escaped}\"")),
        };
        error!(BAD_COPY_FILE_FORMAT, "{kind} {name} found in data")
            .with_detail(format!("The first line ends in {}, and this one in {}.", expected.name(), found.name()))
            .with_hint(format!("Use {remedy} to represent {name}."))
    }
}

impl Ending {
    fn name(self) -> &'static str {
        match self {
            Ending::Lf => "LF",
            Ending::CrLf => "CRLF",
            Ending::Cr => "CR",
        }
    }
}
