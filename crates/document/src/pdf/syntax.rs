//! PDF's objects, and the parser for them. Pages and the maps of fonts have the same syntax, with operators between.

use std::rc::Rc;

use weir_types::{Result, error};

use super::damaged;
use crate::meter::{Held, Meter};

const DEEPEST: usize = 100;
/// An item of a list that is being gathered, with its allocation.
const ITEM_BYTES: usize = 64;

#[derive(Clone, Default)]
pub(super) enum Object {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Name(Rc<[u8]>),
    String(Rc<[u8]>),
    Array(Rc<[Object]>),
    Dictionary(Rc<Dictionary>),
    Reference(u32),
}

pub(super) struct Dictionary {
    /// In order of key.
    pub entries: Vec<(Rc<[u8]>, Object)>,
    pub stream: Option<Stream>,
}

#[derive(Clone, Copy)]
pub(super) struct Stream {
    /// Its place in the file.
    pub start: usize,
    /// The number and the generation of its object.
    pub id: (u32, u16),
}

pub(super) enum Token<'d> {
    Object(Object),
    Word(&'d [u8]),
    End,
}

pub(super) struct Parser<'d, 'a> {
    data: &'d [u8],
    pub at: usize,
    /// Whether `1 0 R` is one object.
    pub has_references: bool,
    /// For the lists and strings that it has made.
    pub memory: Held<'a>,
}

impl Object {
    /// From keys and values in turn.
    pub fn dictionary(items: Vec<Object>) -> Object {
        let (mut items, mut entries) = (items.into_iter(), Vec::new());
        while let Some(key) = items.next() {
            if let Object::Name(key) = key {
                entries.extend(items.next().map(|value| (key, value)));
            }
        }
        entries.sort_by(|(one, _), (other, _)| one.cmp(other));
        Object::Dictionary(Rc::new(Dictionary { entries, stream: None }))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Object::Null)
    }

    pub fn number(&self) -> Option<f64> {
        if let Object::Number(number) = self { Some(*number) } else { None }
    }

    /// A number that is not negative.
    pub fn count(&self) -> Option<usize> {
        self.number().filter(|number| *number >= 0.0).map(|number| number.min(u32::MAX.into()) as usize)
    }

    /// Empty for any other object, as the next two are.
    pub fn name(&self) -> &[u8] {
        if let Object::Name(name) = self { name } else { &[] }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Object::String(bytes) = self { bytes } else { &[] }
    }

    pub fn items(&self) -> &[Object] {
        if let Object::Array(items) = self { items } else { &[] }
    }

    /// The items of an array, or else itself unless it is null.
    pub fn one_or_more(&self) -> &[Object] {
        if let Object::Array(_) | Object::Null = self { self.items() } else { std::slice::from_ref(self) }
    }

    pub fn stream(&self) -> Option<Stream> {
        if let Object::Dictionary(dictionary) = self { dictionary.stream } else { None }
    }

    /// Tells a dictionary from all others that exist at the same time.
    pub fn identity(&self) -> Option<*const Dictionary> {
        if let Object::Dictionary(dictionary) = self { Some(Rc::as_ptr(dictionary)) } else { None }
    }

    /// A dictionary's entry, which may be a reference.
    pub fn raw(&self, key: impl AsRef<[u8]>) -> &Object {
        const NULL: &Object = &Object::Null;
        let Object::Dictionary(dictionary) = self else { return NULL };
        let found = dictionary.entries.binary_search_by(|(own, _)| own[..].cmp(key.as_ref()));
        found.map_or(NULL, |at| &dictionary.entries[at].1)
    }
}

impl<'d, 'a> Parser<'d, 'a> {
    pub fn new(data: &'d [u8], at: usize, meter: &'a Meter<'a>) -> Parser<'d, 'a> {
        Parser { data, at: at.min(data.len()), has_references: false, memory: Held::new(meter) }
    }

    pub fn next(&mut self) -> Result<Token<'d>> {
        self.token(0)
    }

    /// Null if a word comes next.
    pub fn object(&mut self) -> Result<Object> {
        Ok(if let Token::Object(object) = self.next()? { object } else { Object::Null })
    }

    pub fn is_next(&mut self, word: &[u8]) -> Result<bool> {
        Ok(matches!(self.next()?, Token::Word(own) if own == word))
    }

    fn token(&mut self, depth: usize) -> Result<Token<'d>> {
        let start = self.at;
        let token = self.simple_token();
        self.memory.meter.spend(self.at - start)?;
        Ok(Token::Object(match token? {
            Token::Word(b"[" | b"<<") if depth == DEEPEST => {
                return Err(error!(STATEMENT_TOO_COMPLEX, "the PDF file nests more than {DEEPEST} levels deep"));
            }
            Token::Word(b"[") => Object::Array(self.items(b"]", depth)?.into()),
            Token::Word(b"<<") => Object::dictionary(self.items(b">>", depth)?),
            Token::Object(object @ (Object::String(_) | Object::Name(_))) => {
                self.memory.grow(self.at - start).map(|()| object)?
            }
            token => return Ok(token),
        }))
    }

    /// The objects up to a word. Other words are passed over, as viewers do.
    pub fn items(&mut self, end: &[u8], depth: usize) -> Result<Vec<Object>> {
        let mut items = Vec::new();
        loop {
            match self.token(depth + 1)? {
                Token::Object(item) => self.memory.grow(ITEM_BYTES).map(|()| items.push(item))?,
                Token::Word(word) if word == end => return Ok(items),
                Token::Word(b"endobj") | Token::End => return Err(damaged("an array or a dictionary is not closed")),
                Token::Word(_) => {}
            }
        }
    }

    fn simple_token(&mut self) -> Result<Token<'d>> {
        self.take(is_space);
        while self.data.get(self.at) == Some(&b'%') {
            self.take(|byte| !matches!(byte, b'\n' | b'\r'));
            self.take(is_space);
        }
        let (start, Some(first)) = (self.at, self.data.get(self.at).copied()) else { return Ok(Token::End) };
        self.at += 1;
        Ok(Token::Object(match first {
            b'/' => Object::Name(unescaped(self.take(is_regular))),
            b'(' => Object::String(self.literal()?.into()),
            b'<' | b'>' if self.data.get(self.at) == Some(&first) => {
                self.at += 1;
                return Ok(Token::Word(&self.data[start..self.at]));
            }
            b'<' => {
                let digits = self.take(|byte| byte != b'>');
                self.data.get(self.at).ok_or_else(|| damaged("a string is not closed"))?;
                self.at += 1;
                Object::String(from_hex(digits).into())
            }
            b'0'..=b'9' | b'+' | b'-' | b'.' => {
                self.take(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
                let number = number(&self.data[start..self.at]);
                if self.has_references && self.eat_reference() {
                    Object::Reference(number as u32)
                } else {
                    Object::Number(number)
                }
            }
            _ => {
                self.take(|byte| is_regular(first) && is_regular(byte));
                match &self.data[start..self.at] {
                    b"true" => Object::Bool(true),
                    b"false" => Object::Bool(false),
                    b"null" => Object::Null,
                    word => return Ok(Token::Word(word)),
                }
            }
        }))
    }

    fn eat_reference(&mut self) -> bool {
        let start = self.at;
        self.take(is_space);
        let has_generation = !self.take(|byte| byte.is_ascii_digit()).is_empty();
        self.take(is_space);
        let is_reference = has_generation && self.take(is_regular) == b"R";
        self.at = if is_reference { self.at } else { start };
        is_reference
    }

    fn literal(&mut self) -> Result<Vec<u8>> {
        let (mut bytes, mut depth) = (Vec::new(), 0);
        loop {
            bytes.extend_from_slice(self.take(|byte| !matches!(byte, b'(' | b')' | b'\\')));
            let (len, byte) = match self.data[self.at..] {
                [b')', ..] if depth == 0 => {
                    self.at += 1;
                    return Ok(bytes);
                }
                [byte @ (b'(' | b')'), ..] => {
                    depth += if byte == b'(' { 1 } else { -1 };
                    (1, Some(byte))
                }
                [_, b'\r', b'\n', ..] => (3, None),
                [_, b'\r' | b'\n', ..] => (2, None),
                [_, b'0'..=b'7', ..] => {
                    let digits = self.data[self.at + 1..].iter().take(3).take_while(|it| matches!(it, b'0'..=b'7'));
                    let (len, byte) = digits.fold((1, 0), |(len, byte), digit| (len + 1, byte << 3 | (digit - b'0')));
                    (len, Some(byte))
                }
                [_, byte, ..] => {
                    (2, Some(b"nrtbf".iter().position(|it| *it == byte).map_or(byte, |at| b"\n\r\t\x08\x0c"[at])))
                }
                _ => return Err(damaged("a string is not closed")),
            };
            self.at += len;
            bytes.extend(byte);
        }
    }

    #[inline]
    fn take(&mut self, is_taken: impl Fn(u8) -> bool) -> &'d [u8] {
        let start = self.at;
        while self.at < self.data.len() && is_taken(self.data[self.at]) {
            self.at += 1;
        }
        &self.data[start..self.at]
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, 0 | b'\t' | b'\n' | 0x0c | b'\r' | b' ')
}

/// Other bytes than digits are passed over, and a missing last digit is zero.
pub(super) fn from_hex(text: &[u8]) -> Vec<u8> {
    let mut digits = text.iter().filter_map(|digit| char::from(*digit).to_digit(16));
    std::iter::from_fn(|| Some((digits.next()? << 4 | digits.next().unwrap_or(0)) as u8)).collect()
}

pub(super) fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}

fn is_regular(byte: u8) -> bool {
    !is_space(byte) && !matches!(byte, b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | b'/' | b'%')
}

fn number(text: &[u8]) -> f64 {
    let (mut digits, mut divisor, mut has_point) = (0.0, 1.0, false);
    for byte in &text[..text.len().min(40)] {
        match byte {
            b'0'..=b'9' => {
                digits = digits * 10.0 + f64::from(byte - b'0');
                divisor *= if has_point { 10.0 } else { 1.0 };
            }
            _ => has_point |= *byte == b'.',
        }
    }
    if text.starts_with(b"-") { -digits / divisor } else { digits / divisor }
}

fn unescaped(name: &[u8]) -> Rc<[u8]> {
    let mut parts = name.split(|byte| *byte == b'#');
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.map(|part| part.split_at(part.len().min(2))) {
        plain.extend(from_hex(digits).iter().chain(rest));
    }
    plain.into()
}
