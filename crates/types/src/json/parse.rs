//! Reading JSON text, to check it or to turn it into `jsonb`.
//!
//! While it builds, the parser appends each value to one buffer. At the end of an array or object, the parts that lie
//! at the buffer's end are replaced by the node that holds them.

use std::borrow::Cow;

use super::build::{write_array, write_number, write_object};
use super::node::STRING;
use super::{Jsonb, MAX_DEPTH, Node, descend, too_deep};
use crate::{Error, Numeric, Result, error};

/// A number's exponent can make a few bytes of text into 50 kB, so the buffer has a limit of its own.
const MAX_BUFFER: usize = 1 << 28;

impl Jsonb {
    pub fn parse(text: &str) -> Result<Jsonb> {
        let mut parser = Parser::new(text, true);
        parser.document().map(|()| Jsonb::from_stored(&parser.out))
    }
}

pub(super) fn check(text: &str) -> Result<()> {
    Parser::new(text, false).document()
}

/// What a valid string, with its quotes, stands for.
pub(super) fn unquote(quoted: &str) -> Result<Cow<'_, str>> {
    if !quoted.contains('\\') {
        return Ok(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or("").into());
    }
    let mut parser = Parser::new(quoted, true);
    parser.string()?;
    Ok(String::from_utf8(parser.out).unwrap_or_default().into())
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    builds: bool,
    out: Vec<u8>,
    /// Where in `out` each part of each unfinished array and object starts.
    starts: Vec<usize>,
    scratch: Vec<u8>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, builds: bool) -> Parser<'a> {
        Parser { text, at: 0, builds, out: Vec::new(), starts: Vec::new(), scratch: Vec::new() }
    }

    fn document(&mut self) -> Result<()> {
        self.value(0)?;
        if self.next().is_some() { Err(self.expected("end of input")) } else { Ok(()) }
    }

    fn value(&mut self, depth: usize) -> Result<()> {
        match self.next() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => Err(too_deep()),
            Some(open @ (b'[' | b'{')) => descend(|| self.container(open == b'{', depth + 1)),
            Some(b'"') => {
                self.emit(&[STRING]);
                self.string()
            }
            None | Some(b']' | b'}' | b',' | b':') => Err(self.expected("JSON value")),
            Some(_) => {
                match self.word()? {
                    _ if !self.builds => {}
                    "null" => self.emit(Node::NULL.as_bytes()),
                    word @ ("true" | "false") => self.emit(Node::from_bool(word == "true").as_bytes()),
                    number => write_number(&Numeric::parse(number)?, &mut self.out),
                }
                if self.out.len() > MAX_BUFFER {
                    return Err(error!(
                        PROGRAM_LIMIT_EXCEEDED,
                        "jsonb value exceeds the maximum of {MAX_BUFFER} bytes"
                    ));
                }
                Ok(())
            }
        }
    }

    fn container(&mut self, object: bool, depth: usize) -> Result<()> {
        let (first, start, close) = (self.starts.len(), self.out.len(), if object { b'}' } else { b']' });
        self.at += 1;
        let mut wanted = "string or \"}\"";
        let mut more = self.next() != Some(close);
        while more {
            if object {
                if self.next() != Some(b'"') {
                    return Err(self.expected(wanted));
                }
                self.mark();
                self.string()?;
                if self.next() != Some(b':') {
                    return Err(self.expected("\":\""));
                }
                self.at += 1;
                wanted = "string";
            }
            self.mark();
            self.value(depth)?;
            more = self.next() == Some(b',');
            self.at += usize::from(more);
        }
        if self.next() != Some(close) {
            return Err(self.expected(&format!("\",\" or \"{}\"", char::from(close))));
        }
        self.at += 1;
        if self.builds { self.enclose(object, first, start) } else { Ok(()) }
    }

    fn enclose(&mut self, object: bool, first: usize, start: usize) -> Result<()> {
        self.mark();
        self.scratch.clear();
        let (bounds, out) = (&self.starts[first..], &self.out);
        if object {
            let members = bounds.windows(3).step_by(2).map(|at| (&out[at[0]..at[1]], Node(&out[at[1]..at[2]])));
            write_object(members, &mut self.scratch)?;
        } else {
            write_array(bounds.windows(2).map(|at| Node(&out[at[0]..at[1]])), &mut self.scratch)?;
        }
        self.starts.truncate(first);
        self.out.truncate(start);
        self.out.extend_from_slice(&self.scratch);
        Ok(())
    }

    /// A number, `true`, `false` or `null`.
    fn word(&mut self) -> Result<&'a str> {
        let (text, start) = (self.text, self.at);
        let valid_number = matches!(self.peek(), Some(b'-' | b'0'..=b'9')) && self.number();
        let number_end = self.at;
        self.skip(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii());
        self.at = self.at.max(start + 1);
        match &text[start..self.at] {
            word @ ("true" | "false" | "null") => Ok(word),
            number if valid_number && self.at == number_end => Ok(number),
            token => Err(self.invalid(&format!("Token \"{token}\" is invalid."))),
        }
    }

    fn number(&mut self) -> bool {
        let digits = |parser: &mut Parser| parser.skip(|byte| byte.is_ascii_digit()) > 0;
        self.eat(b"-");
        let mut valid = self.eat(b"0") || digits(self);
        if self.eat(b".") {
            valid &= digits(self);
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            valid &= digits(self);
        }
        valid
    }

    fn string(&mut self) -> Result<()> {
        let (text, opening) = (self.text, self.at);
        self.at += 1;
        loop {
            let start = self.at;
            self.skip(|byte| !matches!(byte, b'"' | b'\\' | ..0x20));
            self.emit(&text.as_bytes()[start..self.at]);
            match self.peek() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(());
                }
                Some(b'\\') if self.at + 1 < text.len() => {
                    let meant = self.escape()?;
                    self.emit(meant.encode_utf8(&mut [0; 4]).as_bytes());
                }
                Some(byte @ ..0x20) => {
                    return Err(self.invalid(&format!("Character with value 0x{byte:02x} must be escaped.")));
                }
                _ => {
                    self.at = text.len();
                    return Err(self.invalid(&format!("Token \"{}\" is invalid.", &text[opening..])));
                }
            }
        }
    }

    fn escape(&mut self) -> Result<char> {
        let letter = self.text[self.at + 1..].chars().next().unwrap_or('\\');
        self.at += 1 + letter.len_utf8();
        Ok(match letter {
            '"' | '\\' | '/' => letter,
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => return self.code_point(),
            _ => return Err(self.invalid(&format!("Escape sequence \"\\{letter}\" is invalid."))),
        })
    }

    /// `json` takes any four digits, and fails only when the string is decoded.
    fn code_point(&mut self) -> Result<char> {
        const LONE: &str = "Unicode low surrogate must follow a high surrogate.";
        let code = match self.code_unit()? {
            _ if !self.builds => return Ok(' '),
            0 => {
                return Err(error!(UNTRANSLATABLE_CHARACTER, "unsupported Unicode escape sequence")
                    .with_detail("\\u0000 cannot be converted to text.")
                    .with_context(self.context()));
            }
            high @ 0xd800..0xdc00 if self.text[self.at..].starts_with("\\u") => {
                self.at += 2;
                match self.code_unit()? {
                    low @ 0xdc00..0xe000 => 0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff),
                    0xd800..0xdc00 => {
                        return Err(self.invalid("Unicode high surrogate must not follow a high surrogate."));
                    }
                    _ => return Err(self.invalid(LONE)),
                }
            }
            code => code,
        };
        char::from_u32(code).ok_or_else(|| self.invalid(LONE))
    }

    fn code_unit(&mut self) -> Result<u32> {
        (0..4).try_fold(0, |code, _| {
            let digit = self.text[self.at..].chars().next();
            self.at += digit.map_or(0, char::len_utf8);
            let digit = digit.and_then(|digit| digit.to_digit(16));
            Ok(code << 4 | digit.ok_or_else(|| self.invalid("\"\\u\" must be followed by four hexadecimal digits."))?)
        })
    }

    /// The first byte of the next token.
    fn next(&mut self) -> Option<u8> {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.peek()
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| any_of.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn skip(&mut self, skipped: impl Fn(u8) -> bool) -> usize {
        let count = self.text.as_bytes()[self.at..].iter().take_while(|byte| skipped(**byte)).count();
        self.at += count;
        count
    }

    fn emit(&mut self, bytes: &[u8]) {
        if self.builds {
            self.out.extend_from_slice(bytes);
        }
    }

    fn mark(&mut self) {
        self.starts.extend(self.builds.then_some(self.out.len()));
    }

    /// The error for the next token, which is out of place unless it is no token at all.
    #[cold]
    fn expected(&mut self, wanted: &str) -> Error {
        let start = self.at;
        let read = match self.peek() {
            None => return self.invalid("The input string ended unexpectedly."),
            Some(b'"') => self.string(),
            Some(_) if self.eat(b"[]{},:") => Ok(()),
            Some(_) => self.word().map(drop),
        };
        let misplaced = || self.invalid(&format!("Expected {wanted}, but found \"{}\".", &self.text[start..self.at]));
        read.err().unwrap_or_else(misplaced)
    }

    #[cold]
    fn invalid(&self, detail: &str) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json")
            .with_detail(detail)
            .with_context(self.context())
    }

    /// The end of what has been read of this line.
    fn context(&self) -> String {
        const SHOWN: usize = 49;
        let (read, rest) = self.text.split_at(self.at);
        let (number, line) = (1 + read.matches('\n').count(), read.rsplit('\n').next().unwrap_or(""));
        let cut = Some(line.ceil_char_boundary(line.len().saturating_sub(SHOWN))).filter(|cut| *cut > 3);
        let before = if cut.is_some() { "..." } else { "" };
        let after = if rest.is_empty() || rest.starts_with(['\n', '\r']) { "" } else { "..." };
        format!("JSON data, line {number}: {before}{}{after}", &line[cut.unwrap_or(0)..])
    }
}
