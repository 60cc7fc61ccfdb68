//! The escapes of `E'...'` and `U&'...'`.

use weir_types::{Error, Result, error};

use super::error_near;

/// Appends the bytes that the body of an `E'...'` stands for. `position` is where the body starts.
pub(super) fn resolve_backslashes(body: &str, position: usize, out: &mut Vec<u8>) -> Result<()> {
    let mut at = 0;
    loop {
        let (byte, length) = match &body.as_bytes()[at..] {
            [] => return Ok(()),
            [b'\\', b'u' | b'U', ..] => {
                let (character, length) = backslash_character(&body[at..], position + at)?;
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                at += length;
                continue;
            }
            [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                let (value, digits) = leading_number(&body[at + 2..], 16, 2);
                (value as u8, 2 + digits)
            }
            [b'\\', b'0'..=b'7', ..] => {
                let (value, digits) = leading_number(&body[at + 1..], 8, 3);
                (value as u8, 1 + digits)
            }
            [b'\\', b'b', ..] => (0x08, 2),
            [b'\\', b'f', ..] => (0x0c, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\' | b'\'', byte, ..] => (*byte, 2),
            [byte, ..] => (*byte, 1),
        };
        out.push(byte);
        at += length;
    }
}

/// The text that the body of a `U&'...'` stands for: `\0061`, `\+000061`, and a doubled escape for itself.
pub(super) fn resolve_code_points(body: &str, escape: char, position: usize) -> Result<String> {
    let mut text = String::with_capacity(body.len());
    let mut rest = body;
    while let Some((plain, escaped)) = rest.split_once(escape) {
        text.push_str(plain);
        if let Some(after) = escaped.strip_prefix(escape) {
            text.push(escape);
            rest = after;
            continue;
        }
        let here = position + body.len() - escaped.len() - 1;
        let (first, after) = code_point(escaped).ok_or_else(|| {
            error!(SYNTAX_ERROR, "invalid Unicode escape")
                .with_hint("Unicode escapes must be \\XXXX or \\+XXXXXX.")
                .at(here)
        })?;
        let second = after.strip_prefix(escape).and_then(code_point).filter(|_| is_high_surrogate(first));
        let character = character(first, second.map(|(unit, _)| unit));
        text.push(character.map_err(|message| error!(SYNTAX_ERROR, "{message}").at(here))?);
        rest = second.map_or(after, |(_, after)| after);
    }
    text.push_str(rest);
    Ok(text)
}

pub(super) fn into_text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|fault| {
        let rest = &fault.as_bytes()[fault.utf8_error().valid_up_to()..];
        let length = match rest.first() {
            Some(0xc0..=0xdf) => 2,
            Some(0xe0..=0xef) => 3,
            Some(0xf0..=0xf7) => 4,
            _ => 1,
        };
        invalid_bytes(&rest[..rest.len().min(length)])
    })
}

pub(super) fn invalid_bytes(bytes: &[u8]) -> Error {
    let bytes: Vec<String> = bytes.iter().map(|byte| format!("0x{byte:02x}")).collect();
    error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", bytes.join(" "))
}

/// Reads `\uXXXX` or `\UXXXXXXXX`, or a surrogate pair of them, and gives its length.
fn backslash_character(text: &str, position: usize) -> Result<(char, usize)> {
    let (first, length) = backslash_unit(text).ok_or_else(|| {
        error!(INVALID_ESCAPE_SEQUENCE, "invalid Unicode escape")
            .with_hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX.")
            .at(position)
    })?;
    let second = backslash_unit(&text[length..]).filter(|_| is_high_surrogate(first));
    let length = length + second.map_or(0, |(_, length)| length);
    match character(first, second.map(|(unit, _)| unit)) {
        Ok(character) => Ok((character, length)),
        Err(message) => Err(error_near(message, &text[..length], position)),
    }
}

fn backslash_unit(text: &str) -> Option<(u32, usize)> {
    let wanted = match text.as_bytes() {
        [b'\\', b'u', ..] => 4,
        [b'\\', b'U', ..] => 8,
        _ => return None,
    };
    let (value, digits) = leading_number(&text[2..], 16, wanted);
    (digits == wanted).then_some((value, 2 + digits))
}

fn code_point(text: &str) -> Option<(u32, &str)> {
    let (text, wanted) = text.strip_prefix('+').map_or((text, 4), |text| (text, 6));
    let (value, digits) = leading_number(text, 16, wanted);
    (digits == wanted).then(|| (value, &text[digits..]))
}

/// The character of one code point, or of a surrogate pair.
fn character(first: u32, second: Option<u32>) -> Result<char, &'static str> {
    let code = match (first, second) {
        (0xd800..=0xdbff, Some(low @ 0xdc00..=0xdfff)) => 0x10000 + ((first & 0x3ff) << 10 | low & 0x3ff),
        (0xd800..=0xdfff, _) => return Err("invalid Unicode surrogate pair"),
        _ => first,
    };
    char::from_u32(code).filter(|character| *character != '\0').ok_or("invalid Unicode escape value")
}

fn is_high_surrogate(unit: u32) -> bool {
    (0xd800..=0xdbff).contains(&unit)
}

/// The value and the count of up to `most` leading digits.
fn leading_number(text: &str, radix: u32, most: usize) -> (u32, usize) {
    let digits = text.chars().take(most).map_while(|character| character.to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}
