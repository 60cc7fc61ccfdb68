//! The text form of `money`, a count of cents, as in the C locale: `-$1,234.50`.

use super::{invalid_syntax, is_blank};
use crate::{Result, Type, error};

/// A minus before or after the number makes it negative, and so do parentheses.
pub(super) fn parse(text: &str) -> Result<i64> {
    let is_padding = |c: char| c == '$' || u8::try_from(c).is_ok_and(is_blank);
    let signed = text.trim_start_matches(is_padding);
    let rest = signed.strip_prefix(['-', '(', '+']).unwrap_or(signed).trim_start_matches(is_padding);
    let (number, after) = rest.split_at(rest.find(|c| !matches!(c, '0'..='9' | ',' | '.')).unwrap_or(rest.len()));
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    if decimals.contains('.') || !after.chars().all(|c| is_padding(c) || "-+)".contains(c)) {
        return Err(invalid_syntax(Type::Money, text));
    }
    let mills = decimals.bytes().filter(u8::is_ascii_digit).chain([b'0'; 3]).take(3);
    let digits = whole.bytes().filter(u8::is_ascii_digit).chain(mills);
    let mills = digits.fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
    let sign = if signed.starts_with(['-', '(']) || after.contains('-') { -1 } else { 1 };
    i64::try_from(mills.saturating_add(5) / 10 * sign)
        .map_err(|_| error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type money"))
}

pub(super) fn write(cents: i64, out: &mut Vec<u8>) {
    let digits = format!("{:03}", cents.unsigned_abs());
    let (whole, decimals) = digits.as_bytes().split_at(digits.len() - 2);
    out.extend_from_slice(if cents < 0 { b"-$" } else { b"$" });
    out.extend(Vec::from_iter(whole.rchunks(3).rev()).join(&b','));
    out.push(b'.');
    out.extend_from_slice(decimals);
}
