//! Turns a row's texts into the values of its fields, so that most ways to write one thing become the same bytes.

pub mod date;
pub mod number;

use std::borrow::Cow;

use smallvec::SmallVec;
use weir_contact::{is_legal_form, is_suffix, is_title};
use weir_spelling::fold_into;

use crate::field::{Field, Shape};
use crate::records::pack;
use crate::vocabulary::{is_filler, is_particle, is_stand_in, is_unit, street_word};

/// Comparing two values takes the product of their words.
const MOST_WORDS: usize = 48;
const LONGEST_WORD: usize = 64;

/// What follows the letter in `&eacute;`.
const ACCENTS: [&str; 8] = ["acute", "grave", "uml", "circ", "tilde", "cedil", "ring", "slash"];

type Words<'a> = SmallVec<[&'a str; 12]>;

/// Buffers that serve row after row.
#[derive(Default)]
pub struct Tidier {
    folded: String,
    value: String,
}

impl Tidier {
    /// Appends the packed values to `record`.
    pub fn tidy<'a>(&mut self, fields: &[Field], text_of: impl Fn(usize) -> &'a str, record: &mut Vec<u8>) {
        let columns = || fields.chunk_by(|a, b| a.column == b.column);
        let texts: Words = columns().map(|of_column| text_of(of_column[0].column)).collect();
        for (of_column, written) in columns().zip(&texts) {
            let text = &*unescape(written);
            if of_column[0].shape == Shape::Words && has_digit(text.as_bytes()) {
                close_up_codes(text, &mut self.value);
                fold_into(&self.value, &mut self.folded);
            } else {
                fold_into(text, &mut self.folded);
            }
            // One text in many columns is no name, address and phone.
            let copies = texts.iter().filter(|other| *other == written);
            let is_repeated = text.len() > 3 && copies.count() > 2 && text.contains(char::is_alphabetic);
            let is_missing = is_repeated || is_stand_in(&self.folded);
            for field in of_column {
                self.value.clear();
                if !is_missing {
                    write(field.shape, text, &self.folded, of_column.len() > 1, &mut self.value);
                }
                let is_long = !field.shape.has_words() && self.value.len() > 2 * LONGEST_WORD;
                pack(&self.value.as_bytes()[..if is_long { 2 * LONGEST_WORD } else { self.value.len() }], record);
            }
        }
    }
}

/// Whether a text is blank, or what people and programs put where they have no value.
pub fn is_placeholder(text: &str) -> bool {
    if text.len() > 40 {
        return text.trim().is_empty();
    }
    let folded = weir_spelling::fold(text);
    // A text of signs alone, such as an emoji, may be meant.
    let is_blank = || text.chars().all(|next| next.is_whitespace() || matches!(next, '-' | '?' | '.'));
    if folded.is_empty() { is_blank() } else { is_stand_in(&folded) || date::is_placeholder(&folded) }
}

pub fn has_digit(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_digit)
}

fn write(shape: Shape, text: &str, folded: &str, is_part: bool, out: &mut String) {
    let words = || folded.split(' ').take(MOST_WORDS).map(|word| &word[..word.len().min(LONGEST_WORD)]);
    match shape {
        Shape::Name if !folded.contains(' ') => out.push_str(folded),
        Shape::Name => join(words().filter(|word| !is_title(word) && !is_suffix(word)), out),
        Shape::Given | Shape::Middle | Shape::Family => name(shape, text, words().collect(), out),
        Shape::Street if !is_part => street(words(), out),
        Shape::House | Shape::Street | Shape::Unit => address(shape, words().collect(), out),
        Shape::Words => join(significant(words().collect()).filter(|word| !has_digit(word.as_bytes())), out),
        Shape::Marks => join(significant(words().collect()).filter(|word| has_digit(word.as_bytes())), out),
        Shape::Text => join(significant(words().collect()), out),
        Shape::Email => email(text, out),
        Shape::Phone => phone(folded, out),
        Shape::Code => code(text, folded, out),
        Shape::Year => out.push_str(date::year(folded).unwrap_or(folded)),
        Shape::Date { day_first } => date::write(folded, day_first, out),
        Shape::Number { .. } => out.extend(number::read(text).map(|number| format!("{number:e}"))),
    }
}

/// Text taken from web pages keeps `&amp;` and `&#233;`.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('&') {
        return text.into();
    }
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let letter = |name: &str| match name {
            "amp" => Some('&'),
            "apos" => Some('\''),
            "quot" | "nbsp" | "lt" | "gt" | "mdash" | "ndash" => Some(' '),
            _ if name.starts_with("#x") => char::from_u32(u32::from_str_radix(&name[2..], 16).ok()?),
            _ if name.starts_with('#') => char::from_u32(name[1..].parse().ok()?),
            _ => name.chars().next().filter(|_| ACCENTS.iter().any(|accent| name.get(1..) == Some(accent))),
        };
        let (letter, rest) =
            piece.split_once(';').and_then(|(name, rest)| Some((letter(name)?, rest))).unwrap_or(('&', piece));
        plain.push(letter);
        plain.push_str(rest);
    }
    plain.into()
}

/// Makes one word of `KDL-40/B`, and of `2.5`.
fn close_up_codes(text: &str, out: &mut String) {
    out.clear();
    for word in text.split_whitespace() {
        let is_code = has_digit(word.as_bytes())
            && word.split(['-', '/']).all(|part| part.len() < 5 || has_digit(part.as_bytes()));
        let is_digit = |at: usize| word.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        for (at, next) in word.char_indices() {
            match next {
                '-' | '/' if is_code => {}
                '.' | ',' if is_digit(at.wrapping_sub(1)) && is_digit(at + 1) => out.push('d'),
                _ => out.push(next),
            }
        }
        out.push(' ');
    }
}

fn join<'a>(words: impl IntoIterator<Item = &'a str>, out: &mut String) {
    for word in words {
        if !out.is_empty() {
            out.push(' ');
        }
        out.push_str(word);
    }
}

/// Leaves out fillers and a closing legal form, unless that is all.
fn significant(mut words: Words<'_>) -> impl Iterator<Item = &str> {
    if !words.iter().all(|word| is_filler(word)) {
        words.retain(|word| !is_filler(word));
    }
    while words.len() > 1 && words.last().is_some_and(|last| is_legal_form(last)) {
        words.pop();
    }
    words.into_iter().map(|word| match word {
        "ii" => "2",
        "iii" => "3",
        "iv" => "4",
        _ => word,
    })
}

fn name(part: Shape, text: &str, mut words: Words, out: &mut String) {
    let before_comma = text.split_once(',').map(|(before, _)| weir_spelling::fold(before).split(' ').count());
    let is_extra = |word: &str| word.len() > 1 && (is_suffix(word) || is_legal_form(word));
    let mut is_generation = None;
    while words.len() > 2 && words.last().is_some_and(|last| is_extra(last)) {
        is_generation = words.pop().filter(|word| matches!(*word, "jr" | "sr" | "ii" | "iii")).or(is_generation);
    }
    let mut family: Words = match before_comma.filter(|&count| count < words.len()) {
        Some(count) => words.drain(..count).collect(),
        None => words.pop().into_iter().collect(),
    };
    family.retain(|word| !is_stand_in(word));
    while words.first().is_some_and(|first| first.len() > 1 && (is_title(first) || is_stand_in(first))) {
        words.remove(0);
    }
    while words.len() > 1 && words.last().is_some_and(|last| is_particle(last)) {
        family.insert_many(0, words.pop());
    }
    match part {
        Shape::Given => join(words.first().copied(), out),
        Shape::Middle => join(words.into_iter().skip(1).chain(is_generation), out),
        _ => join(family, out),
    }
}

fn address(part: Shape, mut words: Words, out: &mut String) {
    let unit = words.iter().rev().skip(1).rposition(|word| is_unit(word)).map(|from_end| words.len() - 2 - from_end);
    let unit = unit.and_then(|at| words.drain(at..at + 2).next_back());
    let is_number = |word: &&str| {
        let letters = word.trim_start_matches(|next: char| next.is_ascii_digit());
        letters.len() < word.len() && letters.len() < 2
    };
    let house = words.iter().position(is_number).map(|at| words.remove(at));
    match part {
        Shape::House => join(house, out),
        Shape::Unit => join(unit, out),
        _ => street(words, out),
    }
}

fn street<'a>(words: impl IntoIterator<Item = &'a str>, out: &mut String) {
    for word in words {
        // German joins the word for a street to its name.
        let stem = word.strip_suffix("strasse").or(word.strip_suffix("str")).filter(|stem| stem.len() > 2);
        match stem {
            Some(stem) => join([stem, "st"], out),
            None => join([street_word(word)], out),
        }
    }
}

fn email(text: &str, out: &mut String) {
    let text = text.rsplit_once('<').map_or(text, |(_, inner)| inner.trim_end_matches('>'));
    let (local, domain) = text.trim_start_matches("mailto:").rsplit_once('@').unwrap_or((text, ""));
    let local = weir_spelling::fold(local.split('+').next().unwrap_or(local));
    if !is_stand_in(&local) && !matches!(local.as_str(), "noemail" | "nomail" | "noreply" | "no reply" | "na" | "no") {
        out.extend(local.split(' '));
        out.push('@');
        out.extend(weir_spelling::fold(domain).split(' '));
    }
}

/// The last nine digits are the same with or without the codes for a country and a trunk call.
fn phone(folded: &str, out: &mut String) {
    let number = folded.trim_start_matches(|next: char| !next.is_ascii_digit());
    let digits = number.bytes().take_while(|byte| !byte.is_ascii_alphabetic()).filter(u8::is_ascii_digit);
    let digits = SmallVec::<[u8; 20]>::from_iter(digits.take(20));
    let last = &digits[digits.len().saturating_sub(9)..];
    if last.len() > 3 && last.iter().any(|digit| *digit != last[0]) && !matches!(last, b"234567890" | b"123456789") {
        out.extend(last.iter().copied().map(char::from));
    }
}

fn code(text: &str, folded: &str, out: &mut String) {
    // A spreadsheet drops leading zeros, and adds a fraction.
    let folded = if text.ends_with(".0") { folded.strip_suffix(" 0").unwrap_or(folded) } else { folded };
    let is_prefix = |word: &&str| matches!(*word, "http" | "https" | "www");
    out.extend(folded.split(' ').skip_while(is_prefix).flat_map(str::chars).skip_while(|next| *next == '0'));
    if out.len() > 4 && out.bytes().all(|byte| byte == b'9') {
        out.clear();
    }
}
