//! Cutting the text of a date, time or interval into tokens, and the pieces that their readers share.

use crate::text::is_blank;
use crate::{Error, error};

/// No valid input is longer, blanks aside.
const MAX_LENGTH: usize = 256;
const MAX_TOKENS: usize = 25;

/// A token's kind follows from its punctuation alone; what it means depends on what came before it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `12`, `1.5`, `20240131`.
    Number,
    /// `12:30:05.25`.
    Clock,
    /// `2024-01-31`, `31-jan-2024`, and also `europe/paris`.
    Joined,
    /// A sign and digits: `+02:00`, `-3`.
    Signed,
    /// `pm`, `-infinity`.
    Word,
}

pub(super) struct Token {
    pub kind: Kind,
    /// In lower case, and ASCII.
    pub text: crate::Text,
}

/// Why a text is no date, time or interval.
pub(super) enum Fault {
    Syntax,
    Field,
    /// A month or day is out of range, perhaps because they were swapped.
    MonthOrDay,
    IntervalField,
    Offset,
    Zone(crate::Text),
}

/// The fields of `12:30:05.25`, `12:30` or, with no hours, `30:05.25`.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub hours: i64,
    pub minutes: i64,
    pub seconds: i64,
    pub micros: i64,
}

impl Fault {
    #[cold]
    pub fn explain(self, type_name: &str, text: &str) -> Error {
        match self {
            Fault::Syntax => error!(INVALID_DATETIME_FORMAT, "invalid input syntax for type {type_name}: \"{text}\""),
            Fault::Field => error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{text}\""),
            Fault::MonthOrDay => {
                Fault::Field.explain(type_name, text).with_hint("The month is read before the day, as in 2024-03-15.")
            }
            Fault::IntervalField => error!(INTERVAL_FIELD_OVERFLOW, "interval field value out of range: \"{text}\""),
            Fault::Offset => {
                error!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range: \"{text}\"")
            }
            Fault::Zone(name) => error!(INVALID_PARAMETER_VALUE, "time zone \"{name}\" not recognized"),
        }
    }
}

impl Reading {
    pub fn parse(text: &str) -> Result<Reading, Fault> {
        let (first, rest) = split_integer(text)?;
        let (second, rest) = split_integer(rest.strip_prefix(':').ok_or(Fault::Syntax)?)?;
        let reading = match rest.strip_prefix(':') {
            Some(rest) => {
                let (seconds, rest) = split_integer(rest)?;
                Reading { hours: first, minutes: second, seconds, micros: fraction_micros(rest)? }
            }
            None if rest.is_empty() => Reading { hours: first, minutes: second, ..Reading::default() },
            None => Reading { hours: 0, minutes: first, seconds: second, micros: fraction_micros(rest)? },
        };
        if reading.minutes > 59 || reading.seconds > 60 { Err(Fault::Field) } else { Ok(reading) }
    }
}

/// `is_keyword` tells `t10:00`, a keyword and a time, from `est5edt`, one name.
pub(super) fn tokenize(text: &str, is_keyword: impl Fn(&str) -> bool) -> Result<Vec<Token>, Fault> {
    let (mut scanner, mut tokens) = (Scanner { text, at: 0 }, Vec::with_capacity(8));
    let mut length = 0;
    while let Some(first) = scanner.peek() {
        let start = scanner.at;
        let kind = match first {
            b'0'..=b'9' => scanner.digits_first(),
            b'.' => scanner.fraction(),
            b'+' | b'-' => scanner.sign_first()?,
            _ if first.is_ascii_alphabetic() => scanner.letters_first(&is_keyword),
            _ if is_blank(first) || first.is_ascii_punctuation() => {
                scanner.at += 1;
                continue;
            }
            _ => return Err(Fault::Syntax),
        };
        let letters = text[start..scanner.at].bytes().filter(|byte| !is_blank(*byte)).take(MAX_LENGTH);
        let text: crate::Text = letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
        length += text.len() + 1;
        if length > MAX_LENGTH || tokens.len() == MAX_TOKENS {
            return Err(Fault::Syntax);
        }
        tokens.push(Token { kind, text });
    }
    Ok(tokens)
}

/// The value of the leading digits, which is 0 if there are none, and what follows them.
pub(super) fn split_integer(text: &str) -> Result<(i64, &str), Fault> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Ok((if digits.is_empty() { 0 } else { digits.parse().map_err(|_| Fault::Field)? }, rest))
}

/// The value of a point and its digits, or of nothing.
pub(super) fn fraction(text: &str) -> Result<f64, Fault> {
    match text.as_bytes() {
        [] | [b'.'] => Ok(0.0),
        [b'.', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => text.parse().map_err(|_| Fault::Syntax),
        _ => Err(Fault::Syntax),
    }
}

pub(super) fn fraction_micros(text: &str) -> Result<i64, Fault> {
    Ok((fraction(text)? * 1e6).round_ties_even() as i64)
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl Scanner<'_> {
    fn digits_first(&mut self) -> Kind {
        self.skip(|byte| byte.is_ascii_digit());
        match self.peek() {
            Some(b':') => {
                self.skip(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
                Kind::Clock
            }
            Some(separator @ (b'-' | b'/' | b'.')) => {
                self.at += 1;
                if !self.skip(|byte| byte.is_ascii_digit()) {
                    self.skip(|byte| byte.is_ascii_alphanumeric() || byte == separator);
                } else if self.peek() == Some(separator) {
                    self.skip(|byte| byte.is_ascii_digit() || byte == separator);
                } else if separator == b'.' {
                    return Kind::Number;
                }
                Kind::Joined
            }
            _ => Kind::Number,
        }
    }

    fn fraction(&mut self) -> Kind {
        self.at += 1;
        self.skip(|byte| byte.is_ascii_digit());
        Kind::Number
    }

    fn sign_first(&mut self) -> Result<Kind, Fault> {
        self.at += 1;
        self.skip(is_blank);
        if self.skip(|byte| byte.is_ascii_digit()) {
            self.skip(|byte| byte.is_ascii_digit() || b":.-".contains(&byte));
            return Ok(Kind::Signed);
        }
        if self.skip(|byte| byte.is_ascii_alphabetic()) { Ok(Kind::Word) } else { Err(Fault::Syntax) }
    }

    fn letters_first(&mut self, is_keyword: impl Fn(&str) -> bool) -> Kind {
        let start = self.at;
        self.skip(|byte| byte.is_ascii_alphabetic());
        match self.peek() {
            Some(b'-' | b'/' | b'.') => {}
            Some(b'+' | b'0'..=b'9') if !is_keyword(&self.text[start..self.at].to_ascii_lowercase()) => {}
            _ => return Kind::Word,
        }
        self.skip(|byte| byte.is_ascii_alphanumeric() || b"+-/_.:".contains(&byte));
        Kind::Joined
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Whether anything was skipped.
    fn skip(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let start = self.at;
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
        self.at > start
    }
}
