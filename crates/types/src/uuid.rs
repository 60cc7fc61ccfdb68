//! Universally unique identifiers.

use crate::text::invalid_syntax;
use crate::{Result, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// Marks these bytes as an identifier of a version.
    pub fn of_version(version: u8, mut bytes: [u8; 16]) -> Uuid {
        bytes[6] = bytes[6] & 0x0f | version << 4;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        Uuid(bytes)
    }

    /// Reads 32 hexadecimal digits, perhaps in braces, with or without a hyphen after any four.
    pub fn parse(text: &str) -> Result<Uuid> {
        let bare = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
        read(bare.as_bytes()).ok_or_else(|| invalid_syntax(Type::Uuid, text))
    }

    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        for (index, byte) in self.0.into_iter().enumerate() {
            out.extend(matches!(index, 4 | 6 | 8 | 10).then_some(b'-'));
            out.extend([byte >> 4, byte & 0x0f].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
        }
    }
}

fn read(mut text: &[u8]) -> Option<Uuid> {
    let mut bytes = [0; 16];
    for (index, byte) in bytes.iter_mut().enumerate() {
        if index > 0 && index % 2 == 0 {
            text = text.strip_prefix(b"-").unwrap_or(text);
        }
        let (&[high, low], rest) = text.split_first_chunk()?;
        *byte = (char::from(high).to_digit(16)? << 4 | char::from(low).to_digit(16)?) as u8;
        text = rest;
    }
    text.is_empty().then_some(Uuid(bytes))
}
