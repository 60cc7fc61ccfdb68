//! Finds where JSON values start and end in a stream, by their brackets and quotes alone.

use memchr::memchr2;
use weir_types::json::{MAX_DEPTH, Raw};
use weir_types::{Crew, Error, Interrupt, Result, error};

use super::fault;
use crate::LONGEST_ROW;
use crate::format::Text;
use crate::format::lines::too_long;
use crate::input::fill;
use crate::unpack::Stream;

const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct Scanner {
    stream: Stream,
    interrupt: Interrupt,
    buffer: Vec<u8>,
    at: usize,
    /// The bytes before the buffer's.
    passed: u64,
    /// Where the last carriage return ends.
    after_return: u64,
    pub line: u64,
}

impl Scanner {
    pub fn new(text: &Text, crew: &Crew) -> Result<Scanner> {
        let (stream, interrupt) = (text.open(crew)?, crew.interrupt.clone());
        Ok(Scanner { stream, interrupt, buffer: Vec::new(), at: 0, passed: 0, after_return: u64::MAX, line: 1 })
    }

    pub fn offset(&self) -> u64 {
        self.passed + self.at as u64
    }

    /// The next byte that is not blank.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        while self.has_more()? {
            match self.buffer[self.at] {
                b' ' | b'\t' | 0x1a | 0x1e => {}
                b'\n' | b'\r' => self.count_line(),
                byte => return Ok(Some(byte)),
            }
            self.at += 1;
        }
        Ok(None)
    }

    pub fn eat(&mut self, sign: u8) -> Result<bool> {
        let is_next = self.peek()? == Some(sign);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    /// Moves to the next part of an array or object, or else past its `close`.
    pub fn next_part(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close)? {
            return Ok(false);
        }
        if !is_first && !self.eat(b',')? {
            return Err(self.expected(&format!("\",\" or \"{}\"", char::from(close))));
        }
        let line = self.line;
        if self.peek()? == Some(close) {
            return Err(fault::at_line(fault::invalid(fault::TRAILING_COMMA), line));
        }
        Ok(true)
    }

    /// The next key of an object, with its colon.
    pub fn key(&mut self, is_first: bool) -> Result<Option<String>> {
        if !self.next_part(is_first, b'}')? {
            return Ok(None);
        }
        if self.peek()? != Some(b'"') {
            return Err(self.expected("a key"));
        }
        let mut quoted = Vec::new();
        self.value(Some(&mut quoted))?;
        let quoted = String::from_utf8_lossy(&quoted);
        fault::check(&quoted).map_err(|(error, _)| fault::at_line(error, self.line))?;
        let key = Raw::new(&quoted).unquoted().map_err(|error| fault::at_line(error, self.line))?.into_owned();
        if self.eat(b':')? { Ok(Some(key)) } else { Err(self.expected("\":\"")) }
    }

    /// Passes a value. Where it plainly is none, it stops there, and what it has passed does not parse.
    pub fn value(&mut self, mut out: Option<&mut Vec<u8>>) -> Result<()> {
        let is_word = match self.peek()? {
            Some(b'[' | b'{' | b'"') => false,
            Some(b'-' | b'0'..=b'9' | b't' | b'f' | b'n') => true,
            _ => return Err(self.expected("a value")),
        };
        let (line, start) = (self.line, self.offset());
        let (mut depth, mut is_quoted, mut is_escaped, mut is_done) = (0, false, false, false);
        while !is_done && self.has_more()? {
            let from = self.at;
            while !is_done && let Some(&byte) = self.buffer.get(self.at) {
                match byte {
                    _ if is_word && (byte.is_ascii_whitespace() || b",[]{}\"".contains(&byte)) => is_done = true,
                    b'\n' | b'\r' if is_quoted => is_done = true,
                    _ if is_escaped => is_escaped = false,
                    b'"' => (is_done, is_quoted) = (is_quoted && depth == 0, !is_quoted),
                    _ if is_quoted => is_escaped = byte == b'\\',
                    b'[' | b'{' if depth == MAX_DEPTH => return Err(fault::at_line(fault::too_deep(), self.line)),
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => (depth, is_done) = (depth - 1, depth == 1),
                    b'\n' | b'\r' => self.count_line(),
                    _ => {}
                }
                self.at += usize::from(!(is_done && (is_word || is_quoted)));
            }
            if let Some(out) = &mut out {
                out.extend_from_slice(&self.buffer[from..self.at]);
                if self.offset() - start > LONGEST_ROW as u64 {
                    return Err(too_long(line));
                }
            }
        }
        if out.is_none() && (is_quoted || depth > 0) {
            return Err(fault::at_line(fault::invalid("a quote or a bracket is never closed"), line));
        }
        Ok(())
    }

    pub fn rest_of_line(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        while self.has_more()? {
            let rest = &self.buffer[self.at..];
            let end = memchr2(b'\n', b'\r', rest);
            out.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            self.at += end.unwrap_or(rest.len());
            if out.len() - start > LONGEST_ROW {
                return Err(too_long(self.line));
            } else if end.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The error for what [`Scanner::peek`] has found.
    pub fn expected(&self, wanted: &str) -> Error {
        let rest = String::from_utf8_lossy(&self.buffer[self.at..self.buffer.len().min(self.at + 30)]);
        let error =
            match rest.lines().next() {
                None => error!(BAD_COPY_FILE_FORMAT, "the file is cut short: {wanted} should follow"),
                Some(found) => fault::invalid(&fault::habit(found).map_or_else(
                    || format!("expected {wanted}, but found \"{}\"", crate::clipped(found)),
                    str::to_owned,
                )),
            };
        fault::at_line(error, self.line)
    }

    fn count_line(&mut self) {
        let is_return = self.buffer[self.at] == b'\r';
        self.line += u64::from(is_return || self.after_return != self.offset());
        if is_return {
            self.after_return = self.offset() + 1;
        }
    }

    #[inline]
    fn has_more(&mut self) -> Result<bool> {
        if self.at == self.buffer.len() {
            self.interrupt.check()?;
            (self.passed, self.at) = (self.offset(), 0);
            self.buffer.clear();
            fill(&mut self.stream, &mut self.buffer, BUFFER_BYTES)?;
        }
        Ok(self.at < self.buffer.len())
    }
}
