//! Cuts a text into runs of whole rows, and counts its lines. A line ends with LF, CRLF or CR.

use memchr::{memchr, memchr_iter, memchr2, memrchr2};
use weir_types::{Error, Result, error};

use super::PIECE_BYTES;
use crate::LONGEST_ROW;
use crate::input::fill;
use crate::unpack::Stream;

/// `whole` gives the length of the whole rows at the start of some bytes.
pub(crate) struct Runs<F> {
    stream: Option<Stream>,
    rest: Vec<u8>,
    line: u64,
    /// Lines that are yet to be passed over.
    skip: u64,
    whole: F,
}

pub(crate) struct Run {
    pub bytes: Vec<u8>,
    /// The number of its first line.
    pub line: u64,
    /// How many lines it has, or one fewer.
    pub lines: usize,
}

impl<F: FnMut(&[u8]) -> usize> Runs<F> {
    pub fn new(stream: Stream, skip: u64, whole: F) -> Runs<F> {
        Runs { stream: Some(stream), rest: Vec::new(), line: 1, skip, whole }
    }

    fn cut(&mut self) -> Result<Option<Run>> {
        let mut bytes = std::mem::take(&mut self.rest);
        while let Some(stream) = &mut self.stream {
            // Doubling keeps the work on a long row linear.
            let more = PIECE_BYTES.max(bytes.len());
            if !fill(stream, &mut bytes, more)? {
                self.stream = None;
            }
            // A line feed may be still to come.
            let mut known = bytes.len() - usize::from(self.stream.is_some() && bytes.ends_with(b"\r"));
            let mut passed = 0;
            while self.skip > 0 && passed < known {
                let (end, next) = line_at(&bytes[..known], passed);
                (passed, self.skip, self.line) =
                    (next, self.skip - u64::from(end < next), self.line + u64::from(end < next));
            }
            bytes.drain(..passed);
            known -= passed;
            match if self.stream.is_some() { (self.whole)(&bytes[..known]) } else { bytes.len() } {
                0 if bytes.len() > LONGEST_ROW => return Err(too_long(self.line)),
                0 => {}
                end => {
                    self.rest = bytes.split_off(end);
                    let (line, lines) = (self.line, count(&bytes));
                    self.line += lines as u64;
                    return Ok(Some(Run { bytes, line, lines }));
                }
            }
        }
        Ok(None)
    }
}

impl<F: FnMut(&[u8]) -> usize> Iterator for Runs<F> {
    type Item = Result<Run>;

    fn next(&mut self) -> Option<Result<Run>> {
        self.cut().inspect_err(|_| self.stream = None).transpose()
    }
}

impl Run {
    /// For rows that are lines: runs of at most so many.
    pub fn parts(self, most: usize) -> Vec<Run> {
        if self.lines < most {
            return vec![self];
        }
        let (mut parts, mut start) = (Vec::new(), 0);
        while start < self.bytes.len() {
            let end = (0..most).fold(start, |start, _| line_at(&self.bytes, start).1);
            let (bytes, line) = (self.bytes[start..end].to_vec(), self.line + (parts.len() * most) as u64);
            parts.push(Run { lines: count(&bytes), bytes, line });
            start = end;
        }
        parts
    }
}

pub(crate) fn too_long(line: u64) -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "the row that starts at line {line} takes more than {} MiB", LONGEST_ROW >> 20)
        .with_hint("A quote or a bracket may have been left open there.")
}

/// For rows that are lines.
pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', bytes).map_or(0, |last| last + 1)
}

/// Where the line at `start` ends, and where the next begins.
#[inline]
pub(crate) fn line_at(bytes: &[u8], start: usize) -> (usize, usize) {
    let end = memchr2(b'\n', b'\r', &bytes[start..]).map_or(bytes.len(), |length| start + length);
    (end, after_break(bytes, end))
}

/// Past the line end that is at `end`, if there is one.
#[inline]
pub(crate) fn after_break(bytes: &[u8], end: usize) -> usize {
    bytes.len().min(end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
}

/// How many line ends there are.
pub(crate) fn count(bytes: &[u8]) -> usize {
    let lone = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n')).count();
    memchr_iter(b'\n', bytes).count() + lone
}

pub(crate) fn describe(sample: &[u8]) -> &'static str {
    match (memchr(b'\r', sample), memchr(b'\n', sample)) {
        (Some(cr), Some(lf)) if cr + 1 == lf => "CRLF line ends",
        (Some(_), None) => "CR line ends",
        _ => "LF line ends",
    }
}
