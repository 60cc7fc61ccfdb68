//! `macaddr` and `macaddr8`. A value is its text, such as `08:00:2b:01:02:03`, which sorts as its bytes do.

use crate::text::{invalid_syntax, trim};
use crate::{Result, Type, Value, error};

/// What widens six bytes to eight, in their middle.
const FILLER: [u8; 2] = [0xff, 0xfe];

pub fn from_bytes(bytes: &[u8]) -> Value {
    Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(":").into()
}

pub fn to_bytes(address: &str) -> Vec<u8> {
    address.split(':').filter_map(|pair| u8::from_str_radix(pair, 16).ok()).collect()
}

/// Six or eight bytes as an address of either type.
pub fn convert(bytes: &[u8], to: Type) -> Result<Value> {
    match (bytes.len(), to) {
        (6, Type::Mac) | (8, Type::Mac8) => Ok(from_bytes(bytes)),
        (6, _) => Ok(from_bytes(&[&bytes[..3], &FILLER, &bytes[3..]].concat())),
        (8, _) if bytes[3..5] == FILLER => Ok(from_bytes(&[&bytes[..3], &bytes[5..]].concat())),
        (8, _) => Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "macaddr8 data out of range to convert to macaddr")
            .with_hint("Only an address whose fourth and fifth bytes are FF and FE can be converted.")),
        _ => Err(error!(INVALID_BINARY_REPRESENTATION, "incorrect binary data format")),
    }
}

pub(crate) fn parse(text: &str, ty: Type) -> Result<Value> {
    let bytes = read(trim(text), ty).filter(|bytes| bytes.len() == 6 || (bytes.len() == 8 && ty == Type::Mac8));
    convert(&bytes.ok_or_else(|| invalid_syntax(ty, text))?, ty)
}

/// Groups of digits, with one kind of separator between them.
fn read(text: &str, ty: Type) -> Option<Vec<u8>> {
    const LONGEST: usize = 23;
    if text.len() > LONGEST {
        return None;
    }
    let separator = text.chars().find(|c| ":-.".contains(*c)).unwrap_or(':');
    let groups: Vec<&str> = text.split(separator).collect();
    let is_lone = |group: &str| ty == Type::Mac && groups.len() == 6 && group.len() == 1;
    let fits = |group: &&str| {
        group.bytes().all(|byte| byte.is_ascii_hexdigit())
            && (is_lone(group) || (!group.is_empty() && group.len().is_multiple_of(2)))
    };
    let is_known =
        ty == Type::Mac8 || matches!((groups.len(), separator), (1, _) | (2 | 6, ':' | '-') | (3, '.' | '-'));
    if !is_known || !groups.iter().all(fits) {
        return None;
    }
    let pairs = groups.iter().flat_map(|group| group.as_bytes().chunks(2));
    pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}
