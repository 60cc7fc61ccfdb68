//! Compares the numbers in two titles. Texts that are alike in all else differ here: `KDL-40` is not `KDL-46`.

use smallvec::SmallVec;
use weir_spelling::edits_within;

use super::Level;
use crate::terms::{compact, words};

/// The level, and the word of `a` that says most of those that are shared.
pub fn compare<'a>(a: &'a [u8], b: &[u8]) -> (Level, Option<&'a [u8]>) {
    let shared = |word: &[u8], other: &[u8]| words(other).any(|other| is_same(word, other));
    let best = words(a).filter(|word| shared(word, b)).max_by_key(|word| (is_model(word), word.len()));
    if compact(a) == compact(b) {
        return (Level::Variant, best);
    }
    let only_a = SmallVec::<[_; 8]>::from_iter(words(a).filter(|word| !shared(word, b)));
    let only_b = SmallVec::<[_; 8]>::from_iter(words(b).filter(|word| !shared(word, a)));
    let both_have = |test: fn(&[u8]) -> bool| only_a.iter().any(|it| test(it)) && only_b.iter().any(|it| test(it));
    let sizes_differ = both_have(|word| !is_model(word));
    let shares_model = words(a).any(|a| words(b).any(|b| is_same(a, b) && (is_model(a) || is_model(b))));
    let level = if both_have(is_model) {
        let are_near = |a: &[u8], b: &[u8]| is_model(a) && edits_within(a, b, 1).is_some();
        match only_a.iter().any(|a| only_b.iter().any(|b| are_near(a, b))) {
            _ if shares_model => Level::Similar,
            true => Level::Slight,
            false => Level::Different,
        }
    } else {
        match (shares_model, sizes_differ) {
            (true, false) => Level::Variant,
            (true, true) => Level::Misspelt,
            (false, true) => Level::Partial,
            (false, false) if best.is_some() => Level::Shortened,
            // One gives a model and the other a size.
            (false, false) => Level::Missing,
        }
    };
    (level, best)
}

/// Whether it looks like the name of a model, and not like a size.
fn is_model(word: &[u8]) -> bool {
    let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let has_more_digits = word[digits..].iter().any(u8::is_ascii_digit) && word[digits] != b'd';
    word.len() > 3 && (digits > 3 || has_more_digits)
}

/// Letters around a number may be left off, and the end of a long code. Another digit makes another number.
fn is_same(a: &[u8], b: &[u8]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
    let fits = |at: usize| {
        let (before, after) = (&long[..at], &long[at + short.len()..]);
        let is_cut =
            (is_digit(before.last()) && is_digit(short.first())) || (is_digit(short.last()) && is_digit(after.first()));
        let is_tail = short.len() < 3 && !before.is_empty();
        long[at..].starts_with(short) && !is_cut && !is_tail
    };
    let number = |word: &'_ [u8]| word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    // 12in and 12inch.
    let is_size = !is_model(a) && !is_model(b) && number(a) > 0 && a.get(..=number(a)) == b.get(..=number(a));
    (0..=long.len() - short.len()).any(fits)
        || (is_size && !a[number(a)..].iter().chain(&b[number(b)..]).any(u8::is_ascii_digit))
}
