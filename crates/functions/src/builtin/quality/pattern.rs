//! The pattern of a text: `A` for each capital, `a` for any other letter, `9` for a digit, and all else as it is.

use std::cmp::Reverse;
use std::fmt::Write;

use hashbrown::HashMap;

use super::profile::Counted;

/// In characters. A longer pattern ends in [`CUT`].
const LONGEST: usize = 40;
const CUT: char = '…';
/// Beyond so many the texts are prose, and further patterns go uncounted.
const MOST_COUNTED: usize = 50_000;

/// The most common first. The texts come in that order too.
pub fn patterns(texts: &[Counted<&str>]) -> Vec<Counted<String>> {
    let (mut counts, mut pattern) = (HashMap::<String, i64>::new(), String::new());
    for (text, count) in texts {
        let mut characters = text.chars();
        pattern.clear();
        pattern.extend(characters.by_ref().take(LONGEST).map(class));
        pattern.extend(characters.next().map(|_| CUT));
        if let Some(known) = counts.get_mut(&pattern) {
            *known += count;
        } else if counts.len() < MOST_COUNTED {
            counts.insert(pattern.clone(), *count);
        }
    }
    let mut patterns = Vec::from_iter(counts);
    patterns.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    patterns
}

/// Whether a text in ASCII has this pattern.
pub fn fits(text: &str, pattern: &str) -> bool {
    text.len() == pattern.len() && text.is_ascii() && text.chars().map(class).eq(pattern.chars())
}

/// What matches the texts in ASCII that have this pattern. `None` if it is cut, or holds what is hard to read.
pub fn regular_expression(pattern: &str) -> Option<String> {
    let mut expression = String::from("^");
    for run in pattern.as_bytes().chunk_by(u8::eq) {
        match run[0] {
            b'A' => expression.push_str("[A-Z]"),
            b'a' => expression.push_str("[a-z]"),
            b'9' => expression.push_str("[0-9]"),
            special if br"\^$.|?*+()[]{}".contains(&special) => expression.extend(['\\', special.into()]),
            plain @ b' '..=b'~' => expression.push(plain.into()),
            _ => return None,
        }
        if run.len() > 1 {
            write!(expression, "{{{}}}", run.len()).ok()?;
        }
    }
    Some(expression + "$")
}

fn class(character: char) -> char {
    match character {
        '0'..='9' => '9',
        _ if character.is_uppercase() => 'A',
        _ if character.is_alphabetic() => 'a',
        _ => character,
    }
}
