//! A batch of events in JSON, read strictly and straight into columns: an object, an array of them, or one on each line.
//!
//! Unlike a broker's messages, they come from a client that is waiting and can be told. So the first fault fails them
//! all, and a member that is not named exactly as a column is a fault.
//!
//! Lines are cut into pieces for all threads, wherever `}` ends a line and `{` starts the next. JSON has that only
//! between whole values. Nothing tells where an array's element starts but reading up to it, so one thread does.

mod reader;

use std::sync::Arc;

use arrow_buffer::Buffer;
use memchr::{memchr, memchr_iter, memmem};
use weir_files::Placed;
use weir_types::arrow::{ArrayRef, SharedText};
use weir_types::{Crew, Error, Locale, Pipeline, Reservation, Result, error, json, nearest, utf8};

use self::reader::Reader;
use super::Field;
use super::members::Scanner;

/// So much text, with its columns, stays in the second-level cache.
const PIECE_BYTES: usize = 256 << 10;

pub struct Events {
    text: SharedText,
    /// What the fields are of, as in `stream "calls"`.
    target: String,
    fields: Vec<Field>,
    locale: Locale,
    /// Where the first event starts.
    first: usize,
    is_array: bool,
}

/// Some events that follow one another.
pub struct Piece {
    /// One for each field, unless no event names it.
    pub columns: Vec<Option<ArrayRef>>,
    /// For each of those columns whose field has a default, the rows that give it no value, not even null.
    pub absent: Vec<Vec<usize>>,
    events: Arc<Events>,
    /// Where each event starts, and where the next piece does.
    starts: Vec<u32>,
    end: usize,
    /// How many lines or elements come before its first.
    before: usize,
    _memory: Reservation,
}

impl Events {
    pub fn new(body: Vec<u8>, target: String, fields: Vec<Field>, locale: &Locale) -> Result<Arc<Events>> {
        let body = Buffer::from_vec(body);
        let Some(text) = SharedText::new(body.clone()) else {
            let mut lines = body.split(|byte| *byte == b'\n').zip(1..);
            let fault = lines.find_map(|(line, number)| Some(utf8(line).err()?.within(&format!("line {number}"))));
            return Err(fault.unwrap_or_else(|| error!(PROGRAM_LIMIT_EXCEEDED, "the body is too long")));
        };
        let mark = if text.as_str().starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let mut scanner = Scanner { text: text.as_str(), at: mark };
        let is_array = scanner.eat(b'[').is_some();
        if scanner.peek().is_none() && !is_array {
            return Err(invalid("the body is empty").with_hint(FORMS));
        }
        let first = scanner.at;
        Ok(Arc::new(Events { text, target, fields, locale: locale.clone(), first, is_array }))
    }

    pub fn read(self: &Arc<Self>, crew: &Crew) -> Result<Vec<Piece>> {
        if self.is_array { self.read_array(crew) } else { self.read_lines(crew) }
    }

    fn read_lines(self: &Arc<Self>, crew: &Crew) -> Result<Vec<Piece>> {
        let bytes = self.text.as_str().as_bytes();
        let (mut pieces, mut under_way, mut start) = (Vec::new(), Pipeline::default(), self.first);
        let mut before = count_lines(&bytes[..start]);
        while start < bytes.len() {
            crew.interrupt.check()?;
            let (events, own, end) = (self.clone(), crew.clone(), next_cut(bytes, start + PIECE_BYTES));
            under_way.push(end - start, end < bytes.len(), crew, move || events.piece((start, end), before, &own));
            (before, start) = (before + count_lines(&bytes[start..end]), end);
            while let Some(piece) = under_way.next(start == bytes.len(), crew) {
                pieces.push(piece?);
            }
        }
        Ok(pieces)
    }

    fn read_array(self: &Arc<Self>, crew: &Crew) -> Result<Vec<Piece>> {
        let (mut pieces, mut before) = (Vec::new(), 0);
        let mut scanner = Scanner { text: self.text.as_str(), at: self.first };
        while scanner.eat(b']').is_none() {
            let piece = self.piece((scanner.at, scanner.at + PIECE_BYTES), before, crew)?;
            (scanner.at, before) = (piece.end, before + piece.rows());
            pieces.push(piece);
        }
        if scanner.peek().is_some() {
            let line = count_lines(&scanner.text.as_bytes()[..scanner.at]) + 1;
            return Err(invalid("something follows the array").with_hint(FORMS).within(&format!("line {line}")));
        }
        Ok(pieces)
    }

    /// The events that start in a range. The quick way only has to get sound ones right, and gives up at any doubt.
    fn piece(self: &Arc<Self>, (start, limit): (usize, usize), before: usize, crew: &Crew) -> Result<Piece> {
        let read = |is_careful| {
            let mut reader = Reader::new(self, start, is_careful, crew);
            match reader.read(limit) {
                Ok(()) => Ok(reader.finish(before)),
                Err(fault) if matches!(&fault.code.as_str()[..2], "53" | "57") => Err(fault),
                Err(fault) => Err(fault.within(&self.place(&reader.starts, reader.starts.len() - 1, before))),
            }
        };
        read(false).or_else(|_| read(true))
    }

    fn place(&self, starts: &[u32], row: usize, before: usize) -> String {
        if self.is_array {
            return format!("element {}", before + row + 1);
        }
        let passed = &self.text.as_str().as_bytes()[starts[0] as usize..starts[row] as usize];
        format!("line {}", before + count_lines(passed) + 1)
    }

    /// Why there is no object at a place.
    #[cold]
    fn no_object(&self, start: usize) -> Error {
        let mut scanner = Scanner { text: self.text.as_str(), at: start };
        let rest = &scanner.text[start..];
        match (rest.bytes().next(), scanner.value()) {
            (None, _) => invalid("the array is never closed"),
            (Some(b']'), _) if self.is_array => invalid("a comma comes before the end of the array"),
            (Some(b','), _) if !self.is_array => invalid("a comma comes between objects").with_hint(FORMS),
            (_, Some(value)) => {
                let kind = json::Raw::new(value).kind().name();
                error!(INVALID_PARAMETER_VALUE, "an event must be a JSON object, but this is a JSON {kind}")
            }
            _ => {
                let mut fault = json::parse(rest).err().unwrap_or_else(|| invalid("an event must be a JSON object"));
                // It would count lines from this event on.
                fault.context = None;
                fault.detail.iter_mut().for_each(|detail| detail.truncate(detail.floor_char_boundary(SHOWN_BYTES)));
                fault
            }
        }
    }
}

impl Piece {
    pub fn rows(&self) -> usize {
        self.starts.len()
    }

    /// Its line, or its place in the array, from 1.
    pub fn place(&self, row: usize) -> String {
        self.events.place(&self.starts, row, self.before)
    }

    /// As it was written.
    pub fn raw(&self, row: usize) -> &str {
        let mut scanner = Scanner { text: self.events.text.as_str(), at: self.starts[row] as usize };
        scanner.value().unwrap_or_default()
    }
}

const FORMS: &str = "Send a JSON object, an array of objects, or one object on each line.";
/// The most that an error shows of what was sent.
const SHOWN_BYTES: usize = 200;

/// For a member that `owner` has no place for.
pub fn unknown<'a>(name: &str, owner: &str, known: impl Iterator<Item = &'a str> + Clone) -> Error {
    let name = &name[..name.floor_char_boundary(SHOWN_BYTES)];
    let error = error!(UNDEFINED_COLUMN, "{owner} has no column \"{name}\" that can be given a value");
    let squashed = weir_files::squashed(name);
    let alike = known.clone().find(|known| !squashed.is_empty() && weir_files::squashed(known) == squashed);
    match alike.or_else(|| nearest(name, known)) {
        Some(near) => error.with_hint(format!("Perhaps you meant \"{near}\".")),
        None => error,
    }
}

fn invalid(message: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "{message}")
}

/// The first place after `from` where one object ends a line and another starts the next, or else the end.
fn next_cut(bytes: &[u8], from: usize) -> usize {
    let Some(newline) = bytes.get(from..).and_then(|rest| memchr(b'\n', rest)) else { return bytes.len() };
    let mut starts = memmem::find_iter(&bytes[from + newline..], b"\n{").map(|at| from + newline + at + 1);
    starts.find(|start| bytes[..*start].trim_ascii_end().ends_with(b"}")).unwrap_or(bytes.len())
}

fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}
