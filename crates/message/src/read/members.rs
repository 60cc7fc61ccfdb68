//! The members of a JSON object, and the fields that they are for.
//!
//! A flat object is checked and split in one pass. Whatever is nested, escaped or odd goes to the general parser.

use hashbrown::HashMap;
use weir_files::squashed;
use weir_types::Result;
use weir_types::json::{self, Kind, Raw};

use super::Field;
use crate::bad;

/// So many members are remembered by their places. Any others are looked up.
const MOST_REMEMBERED: usize = 256;

pub struct Matcher<'a> {
    exact: HashMap<&'a str, usize>,
    /// By their names without case and punctuation, as `IMPORT` matches them.
    loose: HashMap<String, usize>,
    /// The names of the last object's members as they were written, with their fields.
    last: Vec<(String, Match)>,
    /// For each field, the last object that has named it exactly.
    named_in: Vec<u64>,
    objects: u64,
}

/// A field, and whether the name is its very own.
type Match = Option<(usize, bool)>;

impl<'a> Matcher<'a> {
    pub fn new(fields: &'a [Field], filled: &[usize], key_field: Option<usize>) -> Matcher<'a> {
        let own = || filled.iter().copied().chain(key_field).rev().map(|at| (fields[at].name.as_str(), at));
        let loose = own().map(|(name, at)| (squashed(name), at)).filter(|(name, _)| !name.is_empty()).collect();
        Matcher { exact: own().collect(), loose, last: Vec::new(), named_in: vec![0; fields.len()], objects: 0 }
    }

    /// Gives `take` the value for each field that the object has.
    pub fn each<'t>(&mut self, text: &'t str, mut take: impl FnMut(usize, Raw<'t>) -> Result<()>) -> Result<()> {
        self.objects += 1;
        let (mut place, mut is_matched) = (0, false);
        let mut member = |name: &'t str, value| {
            let found = match self.last.get(place) {
                Some((known, found)) if known == name => *found,
                _ => self.learn(place, name),
            };
            place += 1;
            let Some((at, is_exact)) = found.filter(|(at, is_exact)| *is_exact || self.named_in[*at] != self.objects)
            else {
                return Ok(());
            };
            if is_exact {
                self.named_in[at] = self.objects;
            }
            is_matched = true;
            take(at, value)
        };
        let Some(outcome) = (Scanner { text, at: 0 }).object(&mut member) else {
            json::parse(text)?;
            return Err(bad(format!("the message is a JSON {}, and no object", Raw::new(text).kind().name())));
        };
        outcome?;
        if is_matched || self.exact.is_empty() {
            Ok(())
        } else {
            Err(bad("no member of the message is named as a column"))
        }
    }

    #[cold]
    fn learn(&mut self, place: usize, quoted: &str) -> Match {
        let name = Raw::new(quoted).unquoted().unwrap_or_default();
        let exact = self.exact.get(&*name).map(|at| (*at, true));
        let found = exact.or_else(|| self.loose.get(&squashed(&name)).map(|at| (*at, false)));
        match self.last.get_mut(place) {
            Some(known) => *known = (quoted.to_owned(), found),
            None if place < MOST_REMEMBERED => self.last.push((quoted.to_owned(), found)),
            None => {}
        }
        found
    }
}

/// Those of `object`'s members that are not null.
pub fn named<'t, const N: usize>(object: Raw<'t>, names: [&str; N]) -> [Option<Raw<'t>>; N] {
    let mut found = [None; N];
    for (name, value) in object.members().filter(|(_, value)| value.kind() != Kind::Null) {
        if let Some(at) = names.iter().position(|wanted| name.text().trim_matches('"') == *wanted) {
            found[at] = Some(value);
        }
    }
    found
}

/// Each step gives `None` at what is not JSON.
pub struct Scanner<'t> {
    pub text: &'t str,
    pub at: usize,
}

impl<'t> Scanner<'t> {
    /// A name comes with its quotes.
    #[inline]
    fn object(mut self, member: &mut impl FnMut(&'t str, Raw<'t>) -> Result<()>) -> Option<Result<()>> {
        self.eat(b'{')?;
        let mut is_done = self.eat(b'}').is_some();
        while !is_done {
            self.peek().filter(|byte| *byte == b'"')?;
            let name = self.string()?;
            self.eat(b':')?;
            let value = self.value()?;
            is_done = self.eat(b',').is_none();
            if is_done {
                self.eat(b'}')?;
            }
            if let Err(fault) = member(name, Raw::new(value)) {
                return Some(Err(fault));
            }
        }
        self.peek().is_none().then_some(Ok(()))
    }

    /// The next byte that is not blank.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    pub fn eat(&mut self, sign: u8) -> Option<()> {
        (self.peek()? == sign).then(|| self.at += 1)
    }

    #[inline]
    pub fn value(&mut self) -> Option<&'t str> {
        let first = self.peek()?;
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        match first {
            b'"' => return self.string(),
            b'{' | b'[' => self.pass_nested()?,
            _ => self.at += rest.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '))?,
        }
        let value = &self.text[start..self.at];
        (is_plain(value.as_bytes()) || json::parse(value).is_ok()).then_some(value)
    }

    #[inline]
    pub fn string(&mut self) -> Option<&'t str> {
        let start = self.at;
        let is_escaped = self.pass_string()?;
        let string = &self.text[start..self.at];
        (!is_escaped || json::parse(string).is_ok()).then_some(string)
    }

    /// Says whether it has an escape.
    #[inline]
    pub fn pass_string(&mut self) -> Option<bool> {
        let (bytes, mut is_escaped) = (self.text.as_bytes(), false);
        loop {
            self.at += 1;
            self.at += plain_run(bytes.get(self.at..)?)?;
            match bytes[self.at] {
                b'"' => break,
                b'\\' => (self.at, is_escaped) = (self.at + 1, true),
                _ => return None,
            }
        }
        self.at += 1;
        Some(is_escaped)
    }

    /// It is at a digit or a minus sign. What follows the number is left for the next step to refuse.
    #[inline]
    pub fn pass_number(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        let past_digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let first = self.at + usize::from(bytes[self.at] == b'-');
        let point = past_digits(first);
        let end = if bytes.get(point) == Some(&b'.') { past_digits(point + 1) } else { point };
        let is_whole_sound = point == first + 1 || (point > first && bytes[first] != b'0');
        if !is_whole_sound || end == point + 1 || matches!(bytes.get(end), Some(b'e' | b'E')) {
            return self.value().map(drop);
        }
        self.at = end;
        Some(())
    }

    fn pass_nested(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b'"' => self.at = self.pass_string().map(|_| self.at - 1)?,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Some(());
            }
        }
    }
}

/// How many bytes come before the first quote, backslash or control character. It tests eight at a time.
#[inline]
fn plain_run(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // A borrow may mark bytes after the first that is found, but none before it.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        if let found @ 1.. = equal(b'"') | equal(b'\\') | below(word, b' ') {
            return Some(8 * index + found.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * words.len() + rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?)
}

/// Whether it is one of JSON's words, or a number with no exponent.
#[inline]
fn is_plain(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    let (whole, rest) = digits.split_at(digits.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(digits.len()));
    match (whole, rest) {
        ([], _) => matches!(word, b"true" | b"false" | b"null"),
        ([b'0', _, ..], _) => false,
        (_, [b'.', fraction @ ..]) => !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit),
        _ => rest.is_empty(),
    }
}
