//! Tokens, cut as Universal Dependencies cuts them. Every character that can be seen is in exactly one.
//!
//! The first character chooses the reader: `word`, `number` or `sign`, after `address` has had its turn. A reader looks
//! only a bounded way past the end of the token that it gives, which keeps the time linear.

mod address;
mod number;
mod sign;
mod word;

pub(crate) use word::is_title;

use crate::Language;
use crate::class::{Class, class, run};
use crate::unspaced::Cuts;
use crate::words::hangul_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Word,
    /// Digits with what joins them: an amount, a date, a time or a phone number.
    Number,
    Punctuation,
    Symbol,
    Url,
    Email,
    /// Or an emoji.
    Emoticon,
    /// `@name` or `#tag`.
    Handle,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub fn tokens(text: &str, language: Option<Language>) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut cuts, mut clitic) = (0, Cuts::default(), 0);
    std::iter::from_fn(move || {
        let start = at + run(&text[at..], |sign| class(sign) == Class::Space);
        at = start;
        let rest = &text[start..];
        let (length, kind) = match class(rest.chars().next()?) {
            _ if clitic > 0 => (std::mem::take(&mut clitic), Kind::Word),
            Class::Unspaced => (cuts.end_of_word(text, start) - start, Kind::Word),
            Class::Hangul => (hangul_length(rest), Kind::Word),
            Class::Letter | Class::Digit => address::read(rest).or_else(|| number::read(rest)).unwrap_or_else(|| {
                let length = word::length(rest, language);
                clitic = word::clitic(&rest[..length], language);
                (length - clitic, Kind::Word)
            }),
            _ => sign::read(rest, text[..start].chars().next_back()),
        };
        at += length;
        Some(Token { text: &rest[..length], start, kind })
    })
}

/// Whether a list of words with spaces between them has this one, in either case.
fn is_among(word: &str, list: &str) -> bool {
    word.len() <= 12 && list.as_bytes().split(|&byte| byte == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}
