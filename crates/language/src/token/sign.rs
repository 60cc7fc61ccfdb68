//! Punctuation, symbols, emoticons, emoji and handles.

use unicode_properties::UnicodeEmoji;

use super::Kind;
use crate::class::{Class, class, run, starts_with};

/// The longest first.
const EMOTICONS: &[&str] = &[
    ">:-(", ":'-(", ">:(", ":'(", ":')", ":-)", ":-(", ";-)", ":-D", ":-P", ":-p", ":-/", ":-|", ":-O", ":-o", ":-*",
    ";-D", ";-P", "</3", "^_^", "-_-", ">_<", ":)", ":(", ";)", ";(", ":D", ";D", ":P", ":p", ";P", ";p", ":O", ":o",
    ":/", ":|", ":]", ":[", ":*", "=)", "=(", "=D", "<3", "^^",
];

/// Reads what the text starts with, given the character before it.
pub fn read(text: &str, before: Option<char>) -> (usize, Kind) {
    let first = text.chars().next().unwrap_or_default();
    let (width, rest) = (first.len_utf8(), &text[first.len_utf8()..]);
    let is_in_word = |sign| matches!(class(sign), Class::Letter | Class::Digit);
    let follows_word = before.is_some_and(is_in_word);
    if let Some(length) = emoticon(text, follows_word).or_else(|| emoji(text)) {
        return (length, Kind::Emoticon);
    }
    let starts_name = starts_with(rest, Class::Letter) || starts_with(rest, Class::Hangul);
    let length = match first {
        '@' | '#' if starts_name && !follows_word => {
            let is_in_name =
                |sign| is_in_word(sign) || sign == '_' || matches!(class(sign), Class::Mark | Class::Hangul);
            return (1 + run(rest, is_in_name), Kind::Handle);
        }
        '.' if before.is_none_or(|sign| sign == ' ' || sign == '$') && starts_with(rest, Class::Digit) => {
            return (1 + run(rest, |sign| class(sign) == Class::Digit), Kind::Number);
        }
        '.' | '!' | '?' => run(text, |sign| matches!(sign, '.' | '!' | '?')),
        '！' | '？' => run(text, |sign| matches!(sign, '！' | '？')),
        '-' | '*' | '=' | '_' | '~' | '+' | '<' | '>' | '#' | '/' | '\\' | '$' | ',' | '`' | '\'' | '…' | '—'
        | '。' => run(text, |sign| sign == first),
        _ => width,
    };
    let kind = if class(first) == Class::Punctuation { Kind::Punctuation } else { Kind::Symbol };
    (length + run(&text[length..], |sign| class(sign) == Class::Mark), kind)
}

fn emoticon(text: &str, follows_word: bool) -> Option<usize> {
    if !text.starts_with([':', ';', '>', '<', '^', '-', '=']) {
        return None;
    }
    let face = EMOTICONS.iter().find(|face| text.starts_with(**face))?;
    let mouth = face.chars().next_back().filter(|mouth| matches!(mouth, ')' | '(' | 'D'));
    let length = face.len() + run(&text[face.len()..], |sign| Some(sign) == mouth);
    // As in "Re:Price", "x<3" and "C:/".
    let is_other = text[length..].starts_with(|next: char| next.is_ascii_alphanumeric() || next == '/')
        || (follows_word && !face.ends_with([')', '(', 'D', 'P']));
    (!is_other).then_some(length)
}

/// An emoji with its skin tone and whatever is joined to it, or the two letters of a flag.
fn emoji(text: &str) -> Option<usize> {
    let is_emoji = |sign: char| sign >= '\u{231a}' && sign.is_emoji_char() && class(sign) == Class::Symbol;
    let is_flag = |sign| matches!(sign, '\u{1f1e6}'..='\u{1f1ff}');
    let first = text.chars().next().filter(|&first| is_emoji(first))?;
    let (mut last, mut wants_letter) = (first, is_flag(first));
    let rest = run(&text[first.len_utf8()..], |sign| {
        let is_joined = std::mem::replace(&mut last, sign) == '\u{200d}' && is_emoji(sign);
        let ends_flag = std::mem::take(&mut wants_letter) && is_flag(sign);
        is_joined || ends_flag || class(sign) == Class::Mark || matches!(sign, '\u{1f3fb}'..='\u{1f3ff}')
    });
    Some(first.len_utf8() + rest)
}
