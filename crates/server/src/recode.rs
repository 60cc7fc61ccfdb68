//! Text for a client whose `client_encoding` has one byte a character. Any other client's passes as it is.

use weir_database::Format;
use weir_types::{Category, Encoding, Error, Locale, Result, Type, Value};

/// The body of a client's message with its strings in UTF-8. The values of a Bind are left to [`read_value`].
pub(crate) fn message(kind: u8, mut body: &[u8], encoding: &Encoding) -> Result<Vec<u8>> {
    let strings = match kind {
        b'P' | b'B' => 2,
        b'Q' | b'E' | b'D' | b'C' => 1,
        _ => 0,
    };
    let mut recoded = Vec::with_capacity(body.len());
    for _ in 0..strings {
        let Some(string) = memchr::memchr(0, body).and_then(|end| body.split_off(..=end)) else { break };
        recoded.extend_from_slice(encoding.decode(&string[..string.len() - 1])?.as_bytes());
        recoded.push(0);
    }
    recoded.extend_from_slice(body);
    Ok(recoded)
}

pub(crate) fn read_value(
    bytes: &[u8],
    ty: Type,
    format: Format,
    locale: &Locale,
    encoding: &Encoding,
) -> Result<Value> {
    match format {
        Format::Text => Value::parse(&encoding.decode(bytes)?, ty, locale),
        Format::Binary if is_text(ty) => Value::from_binary(encoding.decode(bytes)?.as_bytes(), ty),
        Format::Binary => Value::from_binary(bytes, ty).and_then(|value| check_ascii(&value, locale).map(|()| value)),
    }
}

/// `None` for null.
pub(crate) fn write_value(
    value: &Value,
    ty: Type,
    format: Format,
    locale: &Locale,
    encoding: &Encoding,
) -> Result<Option<Vec<u8>>> {
    if value.is_null() {
        return Ok(None);
    }
    if format == Format::Text {
        return encoding.encode(&value.to_text(locale)).map(Some);
    }
    let mut bytes = Vec::new();
    value.write_binary(ty, &mut bytes);
    if is_text(ty) {
        return encoding.encode(&String::from_utf8_lossy(&bytes)).map(Some);
    }
    check_ascii(value, locale).map(|()| Some(bytes))
}

/// For names and messages, which must get through: a character that the encoding lacks becomes `?`.
pub(crate) fn write_loosely(text: &str, encoding: &Encoding, output: &mut Vec<u8>) {
    for character in text.chars() {
        output.extend(encoding.encode(character.encode_utf8(&mut [0; 4])).unwrap_or_else(|_| vec![b'?']));
    }
}

/// Whether the binary form is text, at most after a byte that gives its version.
fn is_text(ty: Type) -> bool {
    matches!(ty.base().category(), Category::String | Category::Enum | Category::Unknown)
        || matches!(ty.base(), Type::Json | Type::Jsonb | Type::JsonPath)
}

fn check_ascii(value: &Value, locale: &Locale) -> Result<()> {
    if value.to_text(locale).is_ascii() {
        return Ok(());
    }
    Err(Error::unsupported("converting the encoding of an array, a record, a tsvector or a tsquery in binary"))
}
