//! Numbers: `1,234.56`, `1.234,56`, `1 234`, `12,34,567`, `1.5 million`, `1億2000万`, `三百五十`, `twenty-five`.
//!
//! The signs within a number nearly always tell which is the decimal one. Only a single sign before three digits needs
//! the language.

use std::fmt;

use super::{Meaning, Reader};
use crate::pieces::{Class, Gap};

/// How many decimal places a [`Value`] has.
const PLACES: u32 = 12;
const ONE: u128 = 10_u128.pow(PLACES);
const MOST_DIGITS: usize = 24;
/// Of groups of digits, and of words.
const MOST_PARTS: usize = 16;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Value(u128);

#[derive(Clone, Copy)]
pub struct Number {
    pub end: usize,
    /// With a doubtful sign read as one between thousands.
    pub(super) value: Value,
    /// The sign of `1,234` or `1.234`.
    pub doubtful: Option<char>,
    /// The power of ten of the words after it, such as `million`.
    pub scale: u32,
    pub is_spelt: bool,
}

impl Number {
    /// `is_decimal` says what a doubtful sign is, if that is known.
    pub fn value(&self, is_decimal: Option<bool>) -> Option<Value> {
        if self.doubtful.is_some() && is_decimal? { Some(Value(self.value.0 / 1000)) } else { Some(self.value) }
    }

    pub fn scaled(self, power: u32) -> Option<Number> {
        let value = Value(self.value.0.checked_mul(10_u128.checked_pow(power)?)?);
        Some(Number { value, scale: self.scale + power, ..self })
    }

    pub fn is_below(&self, limit: u32) -> bool {
        self.value.0 < u128::from(limit) * ONE
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let whole = format!("{}.{:0places$}", self.0 / ONE, self.0 % ONE, places = PLACES as usize);
        out.write_str(whole.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Reader<'_> {
    /// A scale takes in all the smaller terms before it, so `two hundred thousand` and `二千三百万` follow one rule.
    pub(super) fn number(&self, start: usize) -> Option<Number> {
        let text = self.text;
        let first = self.in_digits(start);
        let (mut at, mut pending) = first.map_or((start, None), |first| (first.end, Some(first.value.0)));
        let (mut terms, mut end) = (Vec::<(u128, u32)>::new(), at);
        for _ in 0..MOST_PARTS {
            let is_after_glyph = at > start && matches!(text.class(at - 1), Class::Glyph(_));
            if at > start && !text.is_on_the_line(at) {
                break;
            } else if let Some(scale) = self.scale(at).filter(|it| !it.is_short && (at > start || is_glyph(self, at))) {
                // Of the scales, only 十 and its kin are numbers by themselves.
                let mut sum = pending.take();
                while let Some((term, _)) = terms.pop_if(|(_, power)| *power < scale.value) {
                    sum = Some(sum.unwrap_or(0).checked_add(term)?);
                }
                let sum = sum.or((scale.value < 4 && is_glyph(self, at)).then_some(ONE))?;
                terms.push((sum.checked_mul(10_u128.pow(scale.value))?, scale.value));
                (at, end) = (scale.end, scale.end);
            } else if let Some(digit) = self.spelt_digit(at).filter(|_| first.is_none()) {
                let value = u128::from(digit.value) * ONE;
                pending = match pending {
                    None | Some(0) => Some(value),
                    Some(tens) if tens >= 20 * ONE && tens % (10 * ONE) == 0 && digit.value < 10 => Some(tens + value),
                    Some(_) => return None,
                };
                (at, end) = (digit.end + usize::from(text.is_link(digit.end, "-")), digit.end);
            } else if let Some(more) = self.in_digits(at).filter(|_| is_after_glyph && pending.is_none()) {
                (pending, at, end) = (Some(more.value.0), more.end, more.end);
            } else if let Some(next) =
                self.role(at, "and").filter(|_| first.is_none() && pending.is_none() && at > start)
            {
                at = next;
            } else {
                break;
            }
        }
        // In Chinese a last digit takes the place after the scale before it: 三百五 is 350, and 305 is 三百零五.
        if end > start + 1
            && self.spoken.is("zh")
            && text.is_glyph(end - 2, "百千万萬亿億")
            && text.length(end - 1) == 1
        {
            let place = terms.last().map_or(0, |(_, power)| power.saturating_sub(1));
            pending = pending.map(|digit| digit * 10_u128.pow(place));
        }
        let value = terms.iter().try_fold(pending.unwrap_or(0), |sum, (term, _)| sum.checked_add(*term))?;
        let (scale, doubtful) = (terms.first().map_or(0, |(_, power)| *power), first.and_then(|first| first.doubtful));
        (end > start).then_some(Number { end, value: Value(value), doubtful, scale, is_spelt: first.is_none() })
    }

    pub(super) fn scale(&self, at: usize) -> Option<super::Word<u32>> {
        let scale = self.word(at, |meaning| if let Meaning::Scale(power) = meaning { Some(power) } else { None })?;
        // 千克 is a kilogram, and 千米 a kilometre.
        let unit = self.word(at, |meaning| matches!(meaning, Meaning::Unit(_)).then_some(()));
        unit.is_none_or(|unit| unit.end <= scale.end).then_some(scale)
    }

    /// A whole number below 100, in digits or in Han numerals, and its end.
    pub(super) fn small_number(&self, at: usize) -> Option<(u32, usize)> {
        if !is_glyph(self, at) {
            return Some((self.text.integer(at, 1..=2)?, at + 1));
        }
        self.number(at).filter(|it| it.is_below(100)).map(|it| ((it.value.0 / ONE) as u32, it.end))
    }

    pub(super) fn spelt_digit(&self, at: usize) -> Option<super::Word<u32>> {
        self.word(at, |meaning| if let Meaning::Digit(value) = meaning { Some(value) } else { None })
    }

    /// What the text's language makes of a number's doubtful sign. One that is not sure must agree with English.
    pub(super) fn is_decimal(&self, number: &Number) -> Option<bool> {
        let decimal = self.locale.decimal.filter(|decimal| self.spoken.is_sure || *decimal == '.')?;
        Some(number.doubtful? == decimal)
    }

    fn in_digits(&self, start: usize) -> Option<Number> {
        let text = self.text;
        let is_bare_fraction = text.is_sign(start, ".")
            && text.is_joined(start + 1)
            && (!text.is_joined(start) || text.is_sign(start - 1, "$£€("));
        let mut at = start + usize::from(is_bare_fraction);
        if text.class(at) != Class::Digits {
            return None;
        }
        // Each group's length, with the sign before it.
        let mut groups = vec![(if is_bare_fraction { '.' } else { '^' }, text.length(at))];
        at += 1;
        while groups.len() < MOST_PARTS {
            match text.class(at) {
                Class::Sign(sign) if self.has_more_digits(at, ".,'") && text.piece(at) != "，" => {
                    groups.push((sign, text.length(at + 1)));
                    at += 2;
                }
                Class::Digits if self.is_group(at) && groups[0].1 <= 3 && "^ ".contains(groups[groups.len() - 1].0) => {
                    groups.push((' ', 3));
                    at += 1;
                }
                _ => break,
            }
        }
        let is_zero = text.digits(start).next() == Some(0);
        let (places, doubtful) = match groups[..] {
            [('.', places)] => (places, None),
            [_] => (0, None),
            [(_, 1..=3), (sign @ ('.' | ','), 3)] if !is_zero => (0, Some(sign)),
            [ref whole @ .., (sign @ ('.' | ','), places)] if whole.iter().all(|(other, _)| *other != sign) => {
                (are_thousands(whole).then_some(places)?, None)
            }
            _ => (are_thousands(&groups).then_some(0)?, None),
        };
        if groups.iter().map(|(_, length)| length).sum::<usize>() > MOST_DIGITS {
            return None;
        }
        let digits = (start..at).flat_map(|at| text.digits(at)).fold(0, |sum, next| sum * 10 + u128::from(next));
        let value = Value(digits * 10_u128.pow(PLACES.checked_sub(places as u32)?));
        Some(Number { end: at, value, doubtful, scale: 0, is_spelt: false })
    }

    /// Whether three digits go on with the number before a space. In English only a space that does not break counts.
    fn is_group(&self, at: usize) -> bool {
        let text = self.text;
        let space = &text.written[text.bytes(at - 1..at).end..text.bytes(at..at + 1).start];
        let is_narrow = ["\u{a0}", "\u{202f}", "\u{2009}"].contains(&space);
        let is_plain = space == " " && (!self.spoken.is("en") || text.digits(at).next() == Some(0));
        text.gap(at) == Gap::Space && text.length(at) == 3 && (is_narrow || is_plain)
    }
}

fn is_glyph(reader: &Reader, at: usize) -> bool {
    reader.text.class(at) == Class::Glyph(crate::pieces::Script::Han)
}

/// In India the groups before the last have two digits.
fn are_thousands(groups: &[(char, usize)]) -> bool {
    match groups {
        [(_, 1..=3), middle @ .., (sign, 3)] => {
            [2, 3].iter().any(|length| middle.iter().all(|group| *group == (*sign, *length)))
        }
        _ => groups.len() == 1,
    }
}
