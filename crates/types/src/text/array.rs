//! The text form of one-dimensional arrays: `{1,"two words",NULL}`.

use std::iter::Peekable;
use std::str::Chars;

use super::{is_blank, trim};
use crate::{Error, Locale, Result, Type, Value, error};

pub(super) fn parse(text: &str, element: Type, locale: &Locale) -> Result<Value> {
    let (declared, body) = split_bounds(text)?;
    let mut reader = Reader { text, chars: body.chars().peekable() };
    let items = reader.items()?;
    if declared.is_some_and(|length| length != items.len()) {
        return Err(reader.malformed("Specified array dimensions do not match array contents."));
    }
    let values =
        items.iter().map(|item| item.as_ref().map_or(Ok(Value::Null), |item| Value::parse(item, element, locale)));
    values.collect::<Result<_>>().map(Value::Array)
}

pub(super) fn write(items: &[Value], locale: &Locale, out: &mut Vec<u8>) {
    out.push(b'{');
    for (index, item) in items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        if item.is_null() {
            out.extend_from_slice(b"NULL");
            continue;
        }
        let start = out.len();
        item.write_text(locale, out);
        if needs_quotes(&out[start..]) {
            let text = out.split_off(start);
            out.push(b'"');
            for byte in text {
                out.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
                out.push(byte);
            }
            out.push(b'"');
        }
    }
    out.push(b'}');
}

fn needs_quotes(text: &[u8]) -> bool {
    text.is_empty()
        || text.eq_ignore_ascii_case(b"null")
        || text.iter().any(|byte| is_blank(*byte) || b"{},\"\\".contains(byte))
}

/// The length that a leading `[1:3]=` declares, and the text after it.
fn split_bounds(text: &str) -> Result<(Option<usize>, &str)> {
    let Some((bounds, rest)) = trim(text).strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return Ok((None, text));
    };
    let (lower, upper) = bounds.split_once(':').unwrap_or(("1", bounds));
    match (lower.parse::<i32>(), upper.parse(), trim(rest).strip_prefix('=')) {
        _ if trim(rest).starts_with('[') => Err(Error::unsupported("an array of more than one dimension")),
        (Ok(1), Ok(length), Some(body)) => Ok((Some(length), body)),
        (Ok(_), Ok(_), Some(_)) => Err(Error::unsupported("an array whose lower bound is not 1")),
        _ => Ok((None, text)),
    }
}

struct Reader<'a> {
    text: &'a str,
    chars: Peekable<Chars<'a>>,
}

impl Reader<'_> {
    /// The text of each element, or `None` for NULL.
    fn items(&mut self) -> Result<Vec<Option<String>>> {
        if !self.eat('{') {
            return Err(self.malformed("Array value must start with \"{\" or dimension information."));
        }
        if self.eat('{') {
            return Err(Error::unsupported("an array of more than one dimension"));
        }
        let mut items = Vec::new();
        while !self.eat('}') {
            if !items.is_empty() && !self.eat(',') {
                self.next()?;
                return Err(self.malformed("Unexpected array element."));
            }
            items.push(if self.eat('"') { Some(self.quoted()?) } else { self.bare()? });
        }
        self.skip_blanks();
        if self.chars.peek().is_some() { Err(self.malformed("Junk after closing right brace.")) } else { Ok(items) }
    }

    fn quoted(&mut self) -> Result<String> {
        let mut item = String::new();
        loop {
            match self.next()? {
                '"' => return Ok(item),
                '\\' => item.push(self.next()?),
                c => item.push(c),
            }
        }
    }

    /// Trailing blanks are dropped unless they are escaped.
    fn bare(&mut self) -> Result<Option<String>> {
        let (mut item, mut kept, mut escaped) = (String::new(), 0, false);
        while item.is_empty() || !matches!(self.chars.peek(), Some(',' | '}')) {
            let c = self.next()?;
            match c {
                '"' => return Err(self.malformed("Unexpected array element.")),
                ',' | '{' | '}' => return Err(self.malformed(&format!("Unexpected \"{c}\" character."))),
                '\\' => item.push(self.next()?),
                _ => item.push(c),
            }
            escaped |= c == '\\';
            if !u8::try_from(c).is_ok_and(is_blank) {
                kept = item.len();
            }
        }
        item.truncate(kept);
        Ok((escaped || !item.eq_ignore_ascii_case("null")).then_some(item))
    }

    /// Skips blanks, and then `wanted` if it is next.
    fn eat(&mut self, wanted: char) -> bool {
        self.skip_blanks();
        self.chars.next_if_eq(&wanted).is_some()
    }

    fn skip_blanks(&mut self) {
        while self.chars.next_if(|c| u8::try_from(*c).is_ok_and(is_blank)).is_some() {}
    }

    fn next(&mut self) -> Result<char> {
        self.chars.next().ok_or_else(|| self.malformed("Unexpected end of input."))
    }

    fn malformed(&self, detail: &str) -> Error {
        error!(INVALID_TEXT_REPRESENTATION, "malformed array literal: \"{}\"", self.text).with_detail(detail)
    }
}
