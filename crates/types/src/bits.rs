//! `bit` and `bit varying`. A value is its text, a digit for each bit, which sorts as the bits do.

use crate::binary::take;
use crate::{Result, Text, Type, Value, error};

/// Binary digits, perhaps after a `b`, or hexadecimal ones after an `x`.
pub(crate) fn parse(text: &str) -> Result<Value> {
    let invalid = |c: char, kind| error!(INVALID_TEXT_REPRESENTATION, "\"{c}\" is not a valid {kind} digit");
    if let Some(digits) = text.strip_prefix(['x', 'X']) {
        let mut bits = Text::new();
        for c in digits.chars() {
            let digit = c.to_digit(16).ok_or_else(|| invalid(c, "hexadecimal"))?;
            bits.extend((0..4).rev().map(|place| digit_of(digit >> place)));
        }
        return Ok(bits.into());
    }
    let digits = text.strip_prefix(['b', 'B']).unwrap_or(text);
    digits.chars().find(|c| !matches!(c, '0' | '1')).map_or_else(|| Ok(digits.into()), |c| Err(invalid(c, "binary")))
}

/// Only an `explicit` cast changes the number of bits, at their right end.
pub(crate) fn fit(bits: Text, ty: Type, explicit: bool) -> Result<Value> {
    match ty {
        Type::Bit(Some(length)) if bits.len() != length as usize && !explicit => {
            Err(error!(STRING_DATA_LENGTH_MISMATCH, "bit string length {} does not match type {ty}", bits.len()))
        }
        Type::VarBit(Some(length)) if bits.len() > length as usize && !explicit => {
            Err(error!(STRING_DATA_RIGHT_TRUNCATION, "bit string too long for type {ty}"))
        }
        Type::Bit(Some(length)) | Type::VarBit(Some(length)) if bits.len() > length as usize => {
            Ok(bits[..length as usize].into())
        }
        Type::Bit(Some(length)) => Ok((bits.to_string() + &"0".repeat(length as usize - bits.len())).into()),
        _ => Ok(bits.into()),
    }
}

/// The number of bits, and then eight to a byte, the first highest.
pub(crate) fn write_binary(bits: &str, out: &mut Vec<u8>) {
    out.extend((bits.len() as u32).to_be_bytes());
    let byte = |digits: &[u8]| digits.iter().fold(0, |byte, digit| byte << 1 | digit & 1) << (8 - digits.len());
    out.extend(bits.as_bytes().chunks(8).map(byte));
}

pub(crate) fn read_binary(input: &mut &[u8]) -> Result<Value> {
    let length = u32::from_be_bytes(take(input)?) as usize;
    let bytes = input.split_off(..length.div_ceil(8));
    let bytes = bytes.ok_or_else(|| error!(INVALID_BINARY_REPRESENTATION, "invalid length in external bit string"))?;
    Ok(Value::Text((0..length).map(|at| digit_of(u32::from(bytes[at / 8] >> (7 - at % 8)))).collect()))
}

fn digit_of(lowest: u32) -> char {
    if lowest & 1 == 1 { '1' } else { '0' }
}
