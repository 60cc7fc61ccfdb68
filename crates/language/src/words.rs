//! The words of a text, for searching.

use crate::class::{Class, class, is_apostrophe, run, starts_with};
use crate::unspaced::Cuts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

impl Word<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Runs of letters and digits. An apostrophe between letters joins them, as does a point or comma between digits.
pub fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let (mut at, mut cuts) = (0, Cuts::default());
    std::iter::from_fn(move || {
        loop {
            let (start, first) = (at, text[at..].chars().next()?);
            at = match class(first) {
                Class::Letter | Class::Digit => start + word_length(&text[start..]),
                Class::Hangul => start + hangul_length(&text[start..]),
                Class::Unspaced => cuts.end_of_word(text, start),
                _ => {
                    at += first.len_utf8();
                    continue;
                }
            };
            return Some(Word { text: &text[start..at], start });
        }
    })
}

pub(crate) fn hangul_length(text: &str) -> usize {
    run(text, |sign| matches!(class(sign), Class::Hangul | Class::Mark))
}

/// The length of the word that the text starts with, if its script has spaces.
pub(crate) fn word_length(text: &str) -> usize {
    let mut at = 0;
    loop {
        at += text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let Some(next) = text[at..].chars().next() else { return at };
        let after = at + next.len_utf8();
        let is_between =
            |wanted| starts_with(&text[after..], wanted) && text[..at].ends_with(|last| class(last) == wanted);
        let goes_on = match next {
            ' ' => false,
            '.' | ',' => is_between(Class::Digit),
            // Catalan's l·l, and Hebrew's abbreviations.
            '·' | '׳' | '״' => is_between(Class::Letter),
            _ if is_apostrophe(next) => starts_with(&text[after..], Class::Letter),
            _ => matches!(class(next), Class::Letter | Class::Digit | Class::Mark),
        };
        if !goes_on {
            return at;
        }
        at = after;
    }
}
