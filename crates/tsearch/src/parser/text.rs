//! Looking at a text by byte offset, and the classes of characters.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a str);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    AsciiLetter,
    /// As in the C library, this includes the digits of other scripts.
    Letter,
    Digit,
    /// It goes on a word, but starts none.
    Mark,
    Other,
}

impl Class {
    #[inline]
    pub fn of(c: char) -> Class {
        match c {
            'a'..='z' | 'A'..='Z' => Class::AsciiLetter,
            '0'..='9' => Class::Digit,
            _ if c.is_ascii() => Class::Other,
            _ if c.is_alphabetic() => Class::Letter,
            _ => match c.general_category() {
                GeneralCategory::DecimalNumber => Class::Letter,
                GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark => Class::Mark,
                GeneralCategory::SpacingMark if is_virama_or_tone(c) => Class::Mark,
                _ => Class::Other,
            },
        }
    }

    pub fn is_alphanumeric(self) -> bool {
        !matches!(self, Class::Mark | Class::Other)
    }
}

impl Text<'_> {
    /// Zero past the end.
    #[inline]
    pub fn byte(self, at: usize) -> u8 {
        self.0.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Likewise.
    #[inline]
    pub fn char(self, at: usize) -> char {
        match self.byte(at) {
            ascii @ ..128 => ascii.into(),
            _ => self.0.get(at..).and_then(|rest| rest.chars().next()).unwrap_or('\0'),
        }
    }

    #[inline]
    pub fn class(self, at: usize) -> Class {
        Class::of(self.char(at))
    }

    /// The end of the run of such characters from here.
    #[inline]
    pub fn skip(self, mut at: usize, mut belongs: impl FnMut(char) -> bool) -> usize {
        while let c @ '\u{1}'.. = self.char(at)
            && belongs(c)
        {
            at += c.len_utf8();
        }
        at
    }

    /// Likewise, unless the run is empty.
    #[inline]
    pub fn run(self, at: usize, belongs: impl FnMut(char) -> bool) -> Option<usize> {
        Some(self.skip(at, belongs)).filter(|end| *end > at)
    }

    #[inline]
    pub fn digits(self, at: usize) -> Option<usize> {
        self.run(at, |c| c.is_ascii_digit())
    }

    /// The place after this byte, if it is one of these.
    #[inline]
    pub fn one_of(self, at: usize, bytes: &[u8]) -> Option<usize> {
        bytes.contains(&self.byte(at)).then_some(at + 1)
    }
}

/// The spacing marks that are not letters, and that PostgreSQL still keeps within a word.
fn is_virama_or_tone(c: char) -> bool {
    matches!(c, '\u{f3e}' | '\u{f3f}' | '\u{1b44}' | '\u{1baa}' | '\u{a953}')
}
