//! The text form of `bytea`: hexadecimal, and the older escape format.

use crate::{Bytes, Result, error};

pub(super) fn parse(text: &str) -> Result<Bytes> {
    text.strip_prefix("\\x").map_or_else(|| parse_escaped(text.as_bytes()), parse_hex).map(Bytes::from)
}

pub(super) fn write(bytes: &[u8], out: &mut Vec<u8>) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    out.extend_from_slice(b"\\x");
    out.extend(bytes.iter().flat_map(|byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]));
}

/// The text under `bytea_output = escape`.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for byte in bytes {
        match byte {
            b'\\' => text.push_str("\\\\"),
            b' '..=b'~' => text.push(char::from(*byte)),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    text
}

/// Blanks may stand between the pairs of digits.
fn parse_hex(text: &str) -> Result<Vec<u8>> {
    let digit =
        |c: char| c.to_digit(16).ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"{c}\""));
    let odd = || error!(INVALID_PARAMETER_VALUE, "invalid hexadecimal data: odd number of digits");
    let (mut bytes, mut chars) = (Vec::with_capacity(text.len() / 2), text.chars());
    while let Some(high) = chars.find(|c| !matches!(c, ' ' | '\n' | '\t' | '\r')) {
        bytes.push((digit(high)? << 4 | digit(chars.next().ok_or_else(odd)?)?) as u8);
    }
    Ok(bytes)
}

fn parse_escaped(mut text: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return Ok(bytes),
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', ..] => return Err(error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type bytea")),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
