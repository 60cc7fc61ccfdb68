//! The text form of integers and floats.

use std::fmt::LowerExp;
use std::str::FromStr;

use num_traits::Float;

use super::{invalid_syntax, split_sign, trim};
use crate::{Result, Type, error};

#[inline]
pub(crate) fn parse_int(text: &str, ty: Type) -> Result<i64> {
    let digit = |byte: u8| Some(i64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    // So few digits cannot overflow.
    if (1..=18).contains(&text.len())
        && let Some(int) = text.bytes().try_fold(0, |sum, byte| Some(sum * 10 + digit(byte)?))
        && let Ok(int) = ty.check_int(int)
    {
        return Ok(int);
    }
    parse_any_int(text, ty)
}

fn parse_any_int(text: &str, ty: Type) -> Result<i64> {
    let int = match text.parse::<i64>() {
        Ok(int) => Some(int),
        Err(_) => match split_sign(trim(text).as_bytes()).1 {
            digits @ [_, ..] if digits.iter().all(u8::is_ascii_digit) => trim(text).parse().ok(),
            // Digits are read until they overflow, whatever follows them.
            rest if overflows(rest, ty) => None,
            _ => return Err(invalid_syntax(ty, text)),
        },
    };
    // An oid may be written as the signed integer with the same bits.
    let int = int.map(|int| if ty == Type::Oid && (i32::MIN.into()..0).contains(&int) { int + (1 << 32) } else { int });
    int.and_then(|int| ty.check_int(int).ok())
        .ok_or_else(|| error!(NUMERIC_VALUE_OUT_OF_RANGE, "value \"{text}\" is out of range for type {ty}"))
}

fn overflows(text: &[u8], ty: Type) -> bool {
    let mut digits = text.iter().take_while(|byte| byte.is_ascii_digit());
    let negated = digits.try_fold(0i64, |sum, digit| sum.checked_mul(10)?.checked_sub((digit - b'0').into()));
    ty != Type::Oid && negated.is_none_or(|int| ty.check_int(int).is_err())
}

#[inline]
pub(crate) fn parse_float<F: Float + FromStr>(text: &str, ty: Type) -> Result<F> {
    let float: F = match text.parse().or_else(|_| trim(text).parse()) {
        Ok(float) => float,
        Err(_) => return parse_hexadecimal(text, ty),
    };
    let significand = || text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    if (float.is_infinite() || float.is_zero()) && significand().any(|byte| matches!(byte, b'1'..=b'9')) {
        return Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "\"{text}\" is out of range for type {ty}"));
    }
    Ok(float)
}

/// `0x1.8p3`: hexadecimal digits, and a power of two.
#[cold]
fn parse_hexadecimal<F: Float>(text: &str, ty: Type) -> Result<F> {
    let read = || {
        let (negative, rest) = split_sign(trim(text).as_bytes());
        let rest = str::from_utf8(rest).ok()?.to_ascii_lowercase();
        let rest = rest.strip_prefix("0x")?;
        let (number, power) = rest.split_once('p').unwrap_or((rest, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let (mut bits, mut power) = (0u64, i64::from(power.parse::<i32>().ok()?) - 4 * fraction.len() as i64);
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u64::from(digit.to_digit(16)?);
            // Digits past the 64th bit matter only to break a tie.
            (bits, power) = if bits >> 60 == 0 { (bits << 4 | digit, power) } else { (bits | digit.min(1), power + 4) };
        }
        let half = |power: i64| 2f64.powi(power.clamp(-1000, 1000) as i32);
        let size = bits as f64 * half(power / 2) * half(power - power / 2);
        let float = F::from(if negative { -size } else { size })?;
        (whole.len() + fraction.len() > 0).then_some((float, bits == 0))
    };
    match read().ok_or_else(|| invalid_syntax(ty, text))? {
        (float, is_zero) if float.is_finite() && float.is_zero() == is_zero => Ok(float),
        _ => Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "\"{text}\" is out of range for type {ty}")),
    }
}

/// C's `%g`, with `extra` more significant digits than the `usual`. `None` if there is nothing to round.
pub(crate) fn rounded(float: f64, usual: u32, extra: i8) -> Option<String> {
    let count = (usual as i32 + i32::from(extra)).max(1);
    if float == 0.0 || !float.is_finite() {
        return None;
    }
    let digits = decimal(&format!("{:.*e}", count as usize - 1, float.abs()));
    Some(super::written(|out| {
        out.extend((float < 0.0).then_some(b'-'));
        write_decimal(digits, count, out);
    }))
}

/// Writes the fewest digits that read back as `float`, with an exponent if it is very large or small.
pub(super) fn write_float<F: Float + FromStr + LowerExp + ryu::Float>(float: F, out: &mut Vec<u8>) {
    if float.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if float.is_sign_negative() {
        out.push(b'-');
    }
    if float.is_infinite() || float.is_zero() {
        return out.extend_from_slice(if float.is_zero() { b"0" } else { b"Infinity" });
    }
    let plain_digits = if size_of::<F>() == size_of::<f32>() { f32::DIGITS } else { f64::DIGITS };
    write_decimal(shortest(float.abs()), plain_digits as i32, out);
}

/// With an exponent if there would be more than `plain_digits` before the point, or many zeros after it.
fn write_decimal((significand, power): (u64, i32), plain_digits: i32, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(significand).as_bytes();
    let whole = digits.len() as i32 + power;
    if (-3..=plain_digits).contains(&whole) {
        return write_plain(digits, whole, out);
    }
    write_plain(digits, 1, out);
    out.extend_from_slice(if whole > 0 { b"e+" } else { b"e-" });
    let exponent = (whole - 1).unsigned_abs();
    out.extend((exponent < 10).then_some(b'0'));
    out.extend_from_slice(itoa::Buffer::new().format(exponent).as_bytes());
}

/// Writes `digits` with the point after the first `whole` of them.
fn write_plain(digits: &[u8], whole: i32, out: &mut Vec<u8>) {
    let (before, after) = digits.split_at((whole.max(0) as usize).min(digits.len()));
    out.extend_from_slice(before);
    out.resize(out.len() + whole.max(1) as usize - before.len(), b'0');
    if !after.is_empty() {
        out.push(b'.');
        out.resize(out.len() + whole.min(0).unsigned_abs() as usize, b'0');
        out.extend_from_slice(after);
    }
}

/// The digits of a positive float and the power of ten to multiply them by.
///
/// PostgreSQL passes over a decimal that lies exactly halfway to the next float, so that reading it back does not
/// depend on how ties are broken. Hence `1e23` prints as `9.999999999999999e+22`.
fn shortest<F: Float + FromStr + LowerExp + ryu::Float>(float: F) -> (u64, i32) {
    let best = decimal(ryu::Buffer::new().format_finite(float));
    if !is_halfway(float, best) {
        return best;
    }
    let longer = (best.0.ilog10() as usize + 1..17).map(|decimals| format!("{float:.decimals$e}"));
    let mut exact = longer.filter(|text| text.parse().is_ok_and(|read: F| read == float)).map(|text| decimal(&text));
    exact.find(|candidate| !is_halfway(float, *candidate)).unwrap_or(best)
}

/// A midpoint is an odd number times a power of two. For a decimal this near, comparing the odd parts is enough.
fn is_halfway<F: Float>(float: F, (significand, power): (u64, i32)) -> bool {
    let (mantissa, exponent, _) = float.integer_decode();
    let odd = || 5u64.checked_pow(power.try_into().ok()?)?.checked_mul(significand >> significand.trailing_zeros());
    exponent > 0 && odd().is_some_and(|odd| odd.abs_diff(2 * mantissa) == 1)
}

/// Reads a formatted float that is not zero into digits with no trailing zero and their power of ten.
fn decimal(text: &str) -> (u64, i32) {
    let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let decimals = number.find('.').map_or(0, |point| number.len() - point - 1);
    let mut significand =
        number.bytes().filter(u8::is_ascii_digit).fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
    let mut power = exponent.parse().unwrap_or(0) - decimals as i32;
    while significand > 0 && significand.is_multiple_of(10) {
        (significand, power) = (significand / 10, power + 1);
    }
    (significand, power)
}
