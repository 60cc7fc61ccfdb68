//! The text form of arrays: `{1,"two words",NULL}`, `{{1,2},{3,4}}`, and `[0:1]={7,8}` where a lower bound is not 1.

use std::iter::Peekable;
use std::str::Chars;

use super::{is_blank, trim};
use crate::{Array, Dimension, Error, Locale, Result, Type, Value, error};

pub(super) fn parse(text: &str, element: Type, locale: &Locale) -> Result<Value> {
    let mut reader = Reader { text, chars: text.chars().peekable(), items: Vec::new() };
    let declared = reader.bounds()?;
    if !reader.eat('{') {
        return Err(reader.malformed(match declared.is_empty() {
            true => "Array value must start with \"{\" or dimension information.",
            false => "Array contents must start with \"{\".",
        }));
    }
    let lengths = reader.level(1)?;
    reader.skip_blanks();
    if reader.chars.peek().is_some() {
        return Err(reader.malformed("Junk after closing right brace."));
    }
    let dimensions = if declared.is_empty() { lengths.iter().copied().map(Dimension::of).collect() } else { declared };
    if !dimensions.iter().map(|dimension| dimension.length).eq(lengths) {
        return Err(reader.malformed("Specified array dimensions do not match array contents."));
    }
    let value = |item: &Option<String>| item.as_ref().map_or(Ok(Value::Null), |it| Value::parse(it, element, locale));
    Array::new(reader.items.iter().map(value).collect::<Result<_>>()?, &dimensions).map(Value::Array)
}

/// An `int2vector` or `oidvector`: numbers with blanks between them.
pub(super) fn parse_vector(text: &str, element: Type, locale: &Locale) -> Result<Value> {
    let items = text.split_ascii_whitespace().map(|item| Value::parse(item, element, locale));
    Ok(Value::Array(Array::vector(items.collect::<Result<_>>()?)))
}

pub(super) fn write(array: &Array, locale: &Locale, out: &mut Vec<u8>) {
    if array.is_vector() {
        return out.extend(array.iter().map(Value::to_string).collect::<Vec<_>>().join(" ").bytes());
    }
    if array.dimensions().iter().any(|dimension| dimension.lower != 1) {
        out.extend(array.dimensions().iter().flat_map(|it| format!("[{}:{}]", it.lower, it.upper()).into_bytes()));
        out.push(b'=');
    }
    write_level(array, array.dimensions(), locale, out);
}

fn write_level(items: &[Value], dimensions: &[Dimension], locale: &Locale, out: &mut Vec<u8>) {
    let [outer, _, ..] = dimensions else { return write_items(items, locale, out) };
    for (index, row) in items.chunks(items.len() / outer.length).enumerate() {
        out.push(if index == 0 { b'{' } else { b',' });
        write_level(row, &dimensions[1..], locale, out);
    }
    out.push(b'}');
}

fn write_items(items: &[Value], locale: &Locale, out: &mut Vec<u8>) {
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

struct Reader<'a> {
    text: &'a str,
    chars: Peekable<Chars<'a>>,
    /// The text of each element so far, or `None` for NULL.
    items: Vec<Option<String>>,
}

impl Reader<'_> {
    /// What a leading `[0:1][1:3]=` declares.
    fn bounds(&mut self) -> Result<Vec<Dimension>> {
        let mut dimensions = Vec::new();
        while self.eat('[') {
            Array::check_depth(dimensions.len() + 1)?;
            let first = self.bound("\"[\" must introduce explicitly-specified array dimensions.")?;
            let (lower, upper) =
                if self.eat(':') { (first, self.bound("Missing array dimension value.")?) } else { (1, first) };
            if !self.eat(']') {
                return Err(self.malformed("Missing \"]\" after array dimensions."));
            }
            if upper < lower {
                return Err(error!(ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound"));
            }
            dimensions.push(Dimension { lower, length: upper.abs_diff(lower) as usize + 1 });
        }
        if !dimensions.is_empty() && !self.eat('=') {
            return Err(self.malformed("Missing \"=\" after array dimensions."));
        }
        Ok(dimensions)
    }

    fn bound(&mut self, missing: &str) -> Result<i32> {
        let digits = std::iter::from_fn(|| self.chars.next_if(|c| matches!(c, '0'..='9' | '+' | '-')));
        let digits: String = digits.collect();
        trim(&digits).parse().map_err(|_| self.malformed(missing))
    }

    /// Reads from after a `{` to its `}`, and gives the lengths of the dimensions from this one inwards.
    fn level(&mut self, depth: usize) -> Result<Vec<usize>> {
        Array::check_depth(depth)?;
        let (mut length, mut inner) = (0, Vec::new());
        while !self.eat('}') {
            if length > 0 && !self.eat(',') {
                let detail = match self.next()? {
                    c @ ('{' | '\\') => format!("Unexpected \"{c}\" character."),
                    _ => "Unexpected array element.".to_owned(),
                };
                return Err(self.malformed(&detail));
            }
            let lengths = if (length == 0 || !inner.is_empty()) && self.eat('{') {
                self.level(depth + 1)?
            } else if inner.is_empty() {
                let item = if self.eat('"') { Some(self.quoted()?) } else { self.bare()? };
                self.items.push(item);
                Vec::new()
            } else {
                self.bare()?;
                return Err(self.malformed("Unexpected array element."));
            };
            if length > 0 && lengths != inner {
                return Err(self.malformed("Multidimensional arrays must have sub-arrays with matching dimensions."));
            }
            (length, inner) = (length + 1, lengths);
        }
        if length == 0 && depth > 1 {
            return Err(self.malformed("Unexpected \"}\" character."));
        }
        inner.insert(0, length);
        Ok(inner)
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
