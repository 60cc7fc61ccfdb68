//! Numbers, with the dates, times and phone numbers that are written as one.

use super::{Kind, is_among};
use crate::class::{Class, class, run, starts_with};
use crate::words::word_length;

/// These are cut from the number before them. Any other letters make a word with it: `29th`, `1990s`, `3G`.
const UNITS: &str = "am pm k m mm cm km kg mg ml oz lb lbs ft mi mph kb mb gb tb hz khz mhz ghz kw kwh mah bn mn h hr \
                     hrs min mins sec ms yr yrs day days hours years usd eur gbp p";

/// Gives nothing if the text starts with no number, or with a word that starts with digits.
pub fn read(text: &str) -> Option<(usize, Kind)> {
    let mut length = Some(digits(text)).filter(|&length| length > 0)?;
    if let Some(dashed) = dashed(text) {
        return Some((dashed, Kind::Number));
    }
    let is_joint = |sign| matches!(sign, '.' | ',' | ':' | '/' | '٫' | '٬' | '．' | '\u{202f}');
    while let Some(after) = text[length..].strip_prefix(is_joint).filter(|after| digits(after) > 0) {
        length = text.len() - after.len() + digits(after);
    }
    let rest = &text[length..];
    let suffix = &rest[..run(rest, |sign| class(sign) == Class::Letter)];
    let has_unit = is_among(suffix, UNITS) && !starts_with(&rest[suffix.len()..], Class::Digit);
    (has_unit || word_length(text) <= length).then_some((length, Kind::Number))
}

fn digits(text: &str) -> usize {
    run(text, |sign| class(sign) == Class::Digit)
}

/// The length of a date or phone number with hyphens in it. A range, such as `10-20`, is neither.
fn dashed(text: &str) -> Option<usize> {
    let near = &text[..text.floor_char_boundary(32)];
    let groups = near[..run(near, |sign| sign.is_ascii_digit() || sign == '-')].split('-');
    let lengths: Vec<usize> = groups.map(str::len).take_while(|&length| length > 0).collect();
    let length = lengths.iter().sum::<usize>() + lengths.len().checked_sub(1)?;
    let is_one = matches!(lengths[..], [3, 4] | [5, 4] | [_, _, _, ..]);
    (is_one && digits(&text[length..]) == 0).then_some(length)
}
