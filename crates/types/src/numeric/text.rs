//! The text form of exact numbers.

use std::fmt;

use num_bigint::BigInt;

use super::round::{Rounding, rescale};
use super::{MAX_SCALE, MAX_WHOLE_DIGITS, Numeric, Repr};
use crate::text::{display, invalid_syntax, split_sign, trim};
use crate::{Result, Type};

impl Numeric {
    /// Reads `12.50`, `-.5e3`, `NaN` or `Infinity`, with blanks around it.
    #[inline]
    pub fn parse(text: &str) -> Result<Numeric> {
        parse_plain(text.as_bytes()).map_or_else(|| parse_any(text), Ok)
    }

    pub(crate) fn write_text(&self, out: &mut Vec<u8>) {
        let Some(scale) = self.scale().map(usize::from) else {
            return out.extend_from_slice(match self.0 {
                Repr::NegativeInfinity => b"-Infinity",
                Repr::Infinity => b"Infinity",
                _ => b"NaN",
            });
        };
        if self.is_negative() {
            out.push(b'-');
        }
        self.with_digits(|digits| {
            let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
            out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
            if scale > 0 {
                out.push(b'.');
                out.resize(out.len() + scale - fraction.len(), b'0');
                out.extend_from_slice(fraction);
            }
        });
    }

    /// Lends the mantissa's ASCII digits, with no sign. A special value has none.
    pub(crate) fn with_digits<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        match &self.0 {
            Repr::Small(_, mantissa) => {
                let (magnitude, mut buffer) = ({ mantissa.0 }.unsigned_abs(), itoa::Buffer::new());
                match u64::try_from(magnitude) {
                    Ok(narrow) => read(buffer.format(narrow).as_bytes()),
                    Err(_) => read(buffer.format(magnitude).as_bytes()),
                }
            }
            Repr::Big(_, mantissa) => read(mantissa.magnitude().to_string().as_bytes()),
            _ => read(&[]),
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| self.write_text(out))
    }
}

impl fmt::Debug for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A sign, then up to 19 digits with at most one point among them.
#[inline]
fn parse_plain(text: &[u8]) -> Option<Numeric> {
    let (negative, body) = split_sign(text);
    if body.len() > 19 || matches!(body, b"" | b".") {
        return None;
    }
    let (mut magnitude, mut scale) = (0u64, None);
    for (index, &byte) in body.iter().enumerate() {
        match byte {
            b'0'..=b'9' => magnitude = magnitude * 10 + u64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some((body.len() - index - 1) as u16),
            _ => return None,
        }
    }
    let magnitude = i128::from(magnitude);
    Some(Numeric::new(if negative { -magnitude } else { magnitude }, scale.unwrap_or(0)))
}

fn parse_any(text: &str) -> Result<Numeric> {
    let trimmed = trim(text).as_bytes();
    let (negative, body) = split_sign(trimmed);
    if trimmed.eq_ignore_ascii_case(b"nan") {
        return Ok(Numeric::NAN);
    }
    if body.eq_ignore_ascii_case(b"infinity") || body.eq_ignore_ascii_case(b"inf") {
        return Ok(if negative { Numeric::NEG_INFINITY } else { Numeric::INFINITY });
    }
    let (whole, fraction, exponent) = split_number(body).ok_or_else(|| invalid_syntax(Type::NUMERIC, text))?;
    let digits = || whole.iter().chain(fraction).map(|digit| digit - b'0').skip_while(|digit| *digit == 0);
    let (count, scale) = (digits().count() as i64, fraction.len() as i64 - exponent);
    if exponent.abs() >= i64::from(i32::MAX / 2)
        || scale > MAX_SCALE.into()
        || (count > 0 && count - scale > MAX_WHOLE_DIGITS)
    {
        return Err(Type::NUMERIC.out_of_range());
    }
    let magnitude = if count <= 38 && scale >= 0 {
        Numeric::new(digits().fold(0, |sum, digit| sum * 10 + i128::from(digit)), scale as u16)
    } else {
        let int = BigInt::from_radix_be(num_bigint::Sign::Plus, &digits().collect::<Vec<_>>(), 10).unwrap_or_default();
        Numeric::within_limits(rescale(&int, (-scale).max(0), Rounding::Nearest), scale.max(0) as u16)
    };
    Ok(if negative { magnitude.neg() } else { magnitude })
}

/// The digits before the point, those after it, and the exponent.
fn split_number(body: &[u8]) -> Option<(&[u8], &[u8], i64)> {
    let (whole, rest) = split_digits(body);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        [] => 0,
        [b'e' | b'E', rest @ ..] => {
            let (negative, rest) = split_sign(rest.trim_ascii_start());
            let (digits @ [_, ..], []) = split_digits(rest) else { return None };
            let size = digits.iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(i32::MAX.into()));
            if negative { -size } else { size }
        }
        _ => return None,
    };
    (whole.len() + fraction.len() > 0).then_some((whole, fraction, exponent))
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}
