//! Strings and quoted names. Each is first scanned to its end and only then decoded, so that a bad escape leaves the
//! lexer outside the quotes.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memmem};
use weir_types::Result;

use super::{Kind, Lexeme, Lexer, continues_name, cut_name, escape, is_blank, is_newline, starts_name};

impl<'a> Lexer<'a> {
    /// `'it''s'`, with the parts that continue it on later lines.
    pub(super) fn plain_string(&mut self) -> Result<Cow<'a, str>> {
        let mut text = undouble(&self.sql[self.string_part(false)?], "''");
        while self.string_continues() {
            text.to_mut().push_str(&undouble(&self.sql[self.string_part(false)?], "''"));
        }
        self.without_nul(text)
    }

    /// `E'a\tb'`
    pub(super) fn escape_string(&mut self) -> Result<Cow<'a, str>> {
        self.at += 1;
        self.escaped_parts()
    }

    pub(super) fn escaped_parts(&mut self) -> Result<Cow<'a, str>> {
        let mut parts = vec![self.string_part(true)?];
        while self.string_continues() {
            parts.push(self.string_part(true)?);
        }
        let mut bytes = Vec::new();
        for part in parts {
            escape::resolve_backslashes(&self.sql[part.clone()], part.start, &mut bytes)?;
        }
        self.without_nul(Cow::Owned(escape::into_text(bytes)?))
    }

    /// `$tag$text$tag$`, or else a lone `$`.
    pub(super) fn dollar_string(&mut self) -> Result<Lexeme<'a>> {
        self.at += 1;
        self.skip_while(|byte| starts_name(byte) || byte.is_ascii_digit());
        if !self.rest().starts_with(b"$") {
            self.at = self.start;
            return Ok(self.symbol(1));
        }
        self.at += 1;
        let (delimiter, body) = (self.text(), self.at);
        let Some(length) = memmem::find(self.rest(), delimiter.as_bytes()) else {
            return Err(self.unterminated('$', "unterminated dollar-quoted string"));
        };
        self.at += length + delimiter.len();
        Ok((Kind::String, self.without_nul(Cow::Borrowed(&self.sql[body..body + length]))?))
    }

    /// `"Mixed ""Case"""`, at its full length.
    pub(super) fn quoted_name(&mut self) -> Result<Cow<'a, str>> {
        let body = self.at + 1;
        while self.rest().starts_with(b"\"") {
            let Some(length) = memchr(b'"', &self.rest()[1..]) else {
                return Err(self.unterminated('"', "unterminated quoted identifier"));
            };
            self.at += length + 2;
        }
        match &self.sql[body..self.at - 1] {
            "" => Err(self.fault("zero-length delimited identifier")),
            name => self.without_nul(undouble(name, "\"\"")),
        }
    }

    /// `U&'d\0061ta'` or `U&"d\0061ta"`, with an optional `UESCAPE '!'`.
    pub(super) fn unicode_quoted(&mut self) -> Result<Lexeme<'a>> {
        self.at += 2;
        let body = self.at + 1;
        let is_name = self.rest().starts_with(b"\"");
        let raw = if is_name { self.quoted_name()? } else { self.plain_string()? };
        let text = Cow::Owned(escape::resolve_code_points(&raw, self.escape_character()?, body)?);
        Ok(if is_name { (Kind::QuotedName, cut_name(text)) } else { (Kind::String, text) })
    }

    fn escape_character(&mut self) -> Result<char> {
        const KEYWORD: &str = "uescape";
        let mut ahead = Lexer { at: self.at, ..Lexer::new(self.sql) };
        let hinted = ahead.skip_to_token().unwrap_or(true);
        ahead.skip_while(continues_name);
        if hinted || !ahead.text().eq_ignore_ascii_case(KEYWORD) {
            return Ok('\\');
        }
        self.at = ahead.at;
        ahead.skip_to_token()?;
        let text = match ahead.rest() {
            [b'\'', ..] => ahead.plain_string()?,
            [b'e' | b'E', b'\'', ..] => ahead.escape_string()?,
            _ => {
                ahead.skip_while(continues_name);
                return Err(ahead.fault("UESCAPE must be followed by a simple string literal"));
            }
        };
        self.at = ahead.at;
        match *text.as_bytes() {
            [byte] if !byte.is_ascii_hexdigit() && !is_blank(byte) && !b"+'\"".contains(&byte) => Ok(byte.into()),
            _ => Err(ahead.fault("invalid Unicode escape character")),
        }
    }

    /// Scans from an opening quote past the closing one, and gives the range between them.
    fn string_part(&mut self, backslashes: bool) -> Result<Range<usize>> {
        self.at += 1;
        let body = self.at;
        let escape = if backslashes { b'\\' } else { b'\'' };
        while let Some(offset) = memchr2(b'\'', escape, self.rest()) {
            self.at += offset;
            match self.rest() {
                [b'\'', b'\'', ..] | [b'\\', _, ..] => self.at += 2,
                [b'\'', ..] => {
                    self.at += 1;
                    return Ok(body..self.at - 1);
                }
                _ => break,
            }
        }
        Err(self.unterminated('\'', "unterminated quoted string"))
    }

    /// Moves to the next quote if only blanks and line comments, with a newline among them, stand before it.
    fn string_continues(&mut self) -> bool {
        let end = self.at;
        let mut newline = false;
        loop {
            match self.rest() {
                [b'\'', ..] if newline => return true,
                [b'-', b'-', ..] => self.skip_while(|byte| !is_newline(byte)),
                [byte, ..] if is_blank(*byte) => {
                    newline |= is_newline(*byte);
                    self.at += 1;
                }
                _ => {
                    self.at = end;
                    return false;
                }
            }
        }
    }

    fn without_nul(&self, text: Cow<'a, str>) -> Result<Cow<'a, str>> {
        match memchr(0, text.as_bytes()) {
            Some(_) => Err(escape::invalid_bytes(&[0]).at(self.start)),
            None => Ok(text),
        }
    }
}

fn undouble<'a>(text: &'a str, doubled: &str) -> Cow<'a, str> {
    let single = &doubled[..1];
    if text.contains(single) { Cow::Owned(text.replace(doubled, single)) } else { Cow::Borrowed(text) }
}
