//! Writing the binary form of `jsonb`. The limits on nesting and size are kept here, so every value obeys them.

use super::node::{ARRAY, NUMBER, OBJECT, STRING, key_order};
use super::{Jsonb, MAX_DEPTH, Node, too_deep};
use crate::{Numeric, Result, error, stored};

/// The most bytes in an array or object, as in PostgreSQL.
const MAX_BYTES: usize = (1 << 28) - 1;

impl Jsonb {
    pub fn string(text: &str) -> Jsonb {
        Jsonb::from_stored(&[&[STRING], text.as_bytes()].concat())
    }

    /// JSON has no NaN or infinity, so they become strings.
    pub fn number(number: &Numeric) -> Jsonb {
        if !number.is_finite() {
            return Jsonb::string(&number.to_string());
        }
        let mut bytes = Vec::new();
        write_number(number, &mut bytes);
        Jsonb::from_stored(&bytes)
    }

    pub fn array<'a>(elements: impl Iterator<Item = Node<'a>> + Clone) -> Result<Jsonb> {
        let mut bytes = Vec::new();
        write_array(elements, &mut bytes).map(|()| Jsonb::from_stored(&bytes))
    }

    /// Of members with the same key, the last is kept.
    pub fn object<'a>(members: impl Iterator<Item = (&'a str, Node<'a>)>) -> Result<Jsonb> {
        let mut bytes = Vec::new();
        write_object(members.map(|(key, value)| (key.as_bytes(), value)), &mut bytes)?;
        Ok(Jsonb::from_stored(&bytes))
    }
}

pub(super) fn write_number(number: &Numeric, out: &mut Vec<u8>) {
    out.push(NUMBER);
    stored::encode_numeric(number, out);
}

pub(super) fn write_array<'a>(elements: impl Iterator<Item = Node<'a>> + Clone, out: &mut Vec<u8>) -> Result<()> {
    let depth = elements.clone().map(Node::depth).max().unwrap_or(0);
    write_container(ARRAY, depth + 1, elements.map(Node::as_bytes), out)
}

pub(super) fn write_object<'a>(members: impl Iterator<Item = (&'a [u8], Node<'a>)>, out: &mut Vec<u8>) -> Result<()> {
    let mut members: Vec<_> = members.collect();
    members.sort_by(|a, b| key_order(a.0, b.0));
    members.dedup_by(|later, kept| {
        let repeats = later.0 == kept.0;
        if repeats {
            *kept = *later;
        }
        repeats
    });
    let depth = members.iter().map(|(_, value)| value.depth()).max().unwrap_or(0);
    let parts = members.iter().map(|(key, _)| *key).chain(members.iter().map(|(_, value)| value.as_bytes()));
    write_container(OBJECT, depth + 1, parts, out)
}

fn write_container<'a>(
    tag: u8,
    depth: usize,
    parts: impl Iterator<Item = &'a [u8]> + Clone,
    out: &mut Vec<u8>,
) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let (count, length) = parts.clone().fold((0usize, 0), |(count, length), part| (count + 1, length + part.len()));
    let scale: u16 = match count.max(length) {
        ..=0xff => 0,
        0x100..=0xffff => 1,
        _ => 2,
    };
    let width = 1usize << scale;
    let total = 2 + (1 + count) * width + length;
    if total > MAX_BYTES {
        let kind = if tag == ARRAY { "array" } else { "object" };
        return Err(error!(
            PROGRAM_LIMIT_EXCEEDED,
            "total size of jsonb {kind} elements exceeds the maximum of {MAX_BYTES} bytes"
        ));
    }
    out.reserve(total);
    out.extend((u16::from(tag) | scale << 3 | (depth as u16) << 5).to_le_bytes());
    out.extend_from_slice(&count.to_le_bytes()[..width]);
    let mut end = 0usize;
    for part in parts.clone() {
        end += part.len();
        out.extend_from_slice(&end.to_le_bytes()[..width]);
    }
    parts.for_each(|part| out.extend_from_slice(part));
    Ok(())
}
