//! How both types spell a lexeme: bare or in single quotes, with backslashes, and on the wire before a zero.

use std::borrow::Cow;

use super::LONGEST_LEXEME;
use crate::{Error, Result, Type, error, utf8};

/// The blanks of the C library's Unicode locales, which leave out those that do not break a line.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

/// A place in the text of a value.
pub(super) struct Reader<'a> {
    pub whole: &'a str,
    pub rest: &'a str,
    ty: Type,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, ty: Type) -> Reader<'a> {
        Reader { whole: text, rest: text, ty }
    }

    /// Skips blanks, and says whether anything follows.
    pub fn has_more(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches(is_space);
        !self.rest.is_empty()
    }

    pub fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    pub fn word(&mut self) -> Result<Cow<'a, str>> {
        let (is_quoted, is_query) = (self.eat('\''), self.ty == Type::TSQUERY);
        let ends = |c: char| match is_quoted {
            true => c == '\'',
            false => is_space(c) || c == ':' || (is_query && "!&|()<".contains(c)),
        };
        let mut word = Cow::Borrowed(if !is_quoted && !is_query && self.eat(':') { ":" } else { "" });
        loop {
            word += self.take_while(|c| c != '\\' && !ends(c));
            if self.eat('\\') {
                let lacking = || error!(SYNTAX_ERROR, "there is no escaped character: \"{}\"", self.whole);
                let escaped = self.rest.chars().next().ok_or_else(lacking)?;
                self.eat(escaped);
                word.to_mut().push(escaped);
            } else if is_quoted && !self.eat('\'') {
                return Err(self.malformed());
            } else if is_quoted && self.eat('\'') {
                word.to_mut().push('\'');
            } else {
                return if word.is_empty() { Err(self.malformed()) } else { Ok(word) };
            }
        }
    }

    pub fn malformed(&self) -> Error {
        error!(SYNTAX_ERROR, "syntax error in {}: \"{}\"", self.ty, self.whole)
    }
}

pub(super) fn write_quoted(lexeme: &[u8], out: &mut Vec<u8>) {
    out.push(b'\'');
    for &byte in lexeme {
        out.extend(std::iter::repeat_n(byte, 1 + usize::from(matches!(byte, b'\'' | b'\\'))));
    }
    out.push(b'\'');
}

pub(super) fn check_length(lexeme: &[u8]) -> Result<()> {
    match lexeme.len() {
        0 => Err(error!(ZERO_LENGTH_CHARACTER_STRING, "a lexeme may not be empty")),
        1..=LONGEST_LEXEME => Ok(()),
        long => Err(error!(PROGRAM_LIMIT_EXCEEDED, "word is too long ({long} bytes, max {LONGEST_LEXEME} bytes)")),
    }
}

pub(super) fn read_terminated<'a>(input: &mut &'a [u8]) -> Result<&'a str> {
    let bytes = memchr::memchr(0, input).and_then(|end| input.split_off(..=end));
    let bytes = bytes.ok_or_else(|| error!(PROTOCOL_VIOLATION, "invalid string in message"))?;
    utf8(&bytes[..bytes.len() - 1])
}
