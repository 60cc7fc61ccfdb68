//! The entities that have a form: dates, times, amounts, phones, links and addresses.
//!
//! | module | job |
//! |---|---|
//! | `vocabulary` | The names of months, currencies and units, and the small words around them, in every language |
//! | `number` | Numbers, in digits and in words |
//! | `amount` | Money, percentages and measures |
//! | `date`, `time`, `phone`, `link`, `address` | One type each; `link` has both `url` and `email` |
//!
//! Each is a function that reads a bounded number of pieces from a given one. The text is read from left to right, and
//! at each piece the longest reading wins.

mod address;
mod amount;
mod date;
mod link;
mod number;
mod phone;
mod time;
mod vocabulary;

use std::ops::Range;

use self::vocabulary::{Locale, VOCABULARY};
pub use self::vocabulary::{Meaning, Word};
use crate::pieces::{Class, Text};
use crate::spoken::Spoken;
use crate::{Entity, Kind};

pub struct Reader<'a> {
    text: &'a Text<'a>,
    spoken: Spoken,
    locale: Locale,
    /// The end of the latest entity.
    taken: usize,
}

struct Reading {
    kind: Kind,
    pieces: Range<usize>,
    normalized: Option<String>,
}

pub fn find(text: &Text, spoken: Spoken) -> Vec<Entity> {
    let (mut reader, mut found, mut at) = (Reader::new(text, spoken), Vec::new(), 0);
    while at < text.len() {
        let Some(Reading { kind, pieces, normalized }) = reader.read(at) else {
            at += 1;
            continue;
        };
        (at, reader.taken) = (pieces.end, pieces.end);
        found.push(Entity { kind, bytes: text.bytes(pieces), normalized });
    }
    found
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a Text<'a>, spoken: Spoken) -> Reader<'a> {
        Reader { text, spoken, locale: VOCABULARY.locale(spoken.language), taken: 0 }
    }

    fn read(&self, at: usize) -> Option<Reading> {
        let text = self.text;
        if let Some(link) = self.link(at) {
            return Some(link);
        }
        let may_start = text.class(at) == Class::Digits || text.is_sign(at, "+-(.") || VOCABULARY.starts_at(text, at);
        if !may_start || self.is_inside(at) {
            return None;
        }
        let readings = [self.date(at), self.time(at), self.amount(at), self.phone(at), self.address(at)];
        let whole = readings.into_iter().flatten().filter(|reading| !self.goes_on(reading));
        whole.reduce(|best, next| if next.pieces.end > best.pieces.end { next } else { best })
    }

    /// Whether the piece is a later part of a code, such as `A5`, `v1.2.3` or `INV-2026-03-14`.
    fn is_inside(&self, at: usize) -> bool {
        let text = self.text;
        if !text.is_joined(at) || !text.is_alphanumeric(at) || (self.taken > 0 && at <= self.taken + 1) {
            return false;
        }
        let is_code = |at: usize| text.class(at) == Class::Digits || text.is_cased(at) || text.is_sign(at, "_#");
        let is_linked = text.is_link(at - 1, ".,:/-") && text.class(at) == Class::Digits && {
            let is_wide_comma = text.piece(at - 1) == "，";
            let is_label = text.is_sign(at - 1, ":,.") && text.length(at - 2) > 2;
            if text.class(at - 2) == Class::Digits { !is_wide_comma } else { is_code(at - 2) && !is_label }
        };
        let is_dimension = text.piece(at - 1) == "x" && text.class_before(at - 1) == Class::Digits;
        (is_code(at - 1) && !is_dimension) || is_linked
    }

    /// Whether what has been read is only the start of a code.
    fn goes_on(&self, reading: &Reading) -> bool {
        let (text, end) = (self.text, reading.pieces.end);
        let is_before_time = reading.kind == Kind::Date && text.piece(end) == "T" && text.is_link(end + 2, ":");
        let is_more = text.is_cased(end) || text.class(end) == Class::Digits || text.is_sign(end, "_");
        text.is_alphanumeric(end - 1) && text.is_joined(end) && is_more && !is_before_time
    }

    /// Whether more digits hang on the ones before this piece.
    fn has_more_digits(&self, end: usize, signs: &str) -> bool {
        self.text.is_link(end, signs) && self.text.class(end + 1) == Class::Digits
    }
}
