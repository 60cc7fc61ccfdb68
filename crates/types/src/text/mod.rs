//! The text form of values: PostgreSQL's input and output functions.

mod array;
pub(crate) mod bytea;
mod money;
pub(crate) mod number;
mod range;
mod record;

use std::fmt;

use crate::json::{self, JsonPath, Jsonb};
use crate::search::built_in_id;
use crate::{
    Date, Error, Interval, Locale, Named, Numeric, Reg, Result, Time, TimeTz, Timestamp, Type, Uuid, Value, error,
};

impl Value {
    /// Reads `text` as a value of `ty`, and fits it to the modifier as an assignment does.
    pub fn parse(text: &str, ty: Type, locale: &Locale) -> Result<Value> {
        match ty {
            Type::Bool => parse_bool(text).map(Value::Bool).ok_or_else(|| invalid_syntax(ty, text)),
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Oid => number::parse_int(text, ty).map(Value::Int),
            Type::Float4 => number::parse_float(text, ty).map(Value::Float4),
            Type::Float8 => number::parse_float(text, ty).map(Value::Float8),
            Type::Numeric(None) => Numeric::parse(text).map(Value::Numeric),
            Type::Numeric(Some(digits)) => Numeric::parse(text)?.fit(digits).map(Value::Numeric),
            Type::Text | Type::Unknown => Ok(text.into()),
            Type::Varchar(_) | Type::Name => Value::from(text).fit(ty, false),
            Type::Char(_) => Value::Char(text.into()).fit(ty, false),
            Type::Void => Ok("".into()),
            Type::Bytea => bytea::parse(text).map(Value::Bytea),
            Type::Date => Date::parse(text, locale).map(Value::Date),
            Type::Time(_) => Value::Time(Time::parse(text, locale)?).fit(ty, false),
            Type::Timestamp(_) => Value::Timestamp(Timestamp::parse(text, locale)?).fit(ty, false),
            Type::TimestampTz(_) => Value::TimestampTz(Timestamp::parse_zoned(text, locale)?).fit(ty, false),
            Type::TimeTz(_) => Value::TimeTz(TimeTz::parse(text, locale)?).fit(ty, false),
            Type::Uuid => Uuid::parse(text).map(Value::Uuid),
            Type::Inet | Type::Cidr => crate::Inet::parse(text, ty).map(Value::Inet),
            Type::Mac | Type::Mac8 => crate::mac::parse(text, ty),
            Type::Bit(_) | Type::VarBit(_) => crate::bits::parse(text)?.fit(ty, false),
            Type::Money => money::parse(text).map(Value::Money),
            Type::Range(subtype) => range::parse(text, subtype, locale).map(Value::Ranges),
            Type::Multirange(subtype) => range::parse_many(text, subtype, locale).map(Value::Ranges),
            Type::Json => json::parse(text),
            Type::Jsonb => Jsonb::parse(text).map(Value::Jsonb),
            Type::JsonPath => JsonPath::parse(text).map(Value::JsonPath),
            Type::Interval(shape) => {
                let read = |text: &str| shape.map_or_else(|| Interval::parse(text), |shape| shape.parse(text));
                locale.style.read_interval(text, read).map(Value::Interval)
            }
            Type::Array(element) => array::parse(text, *element, locale),
            Type::Int2Vector => array::parse_vector(text, Type::Int2, locale),
            Type::OidVector => array::parse_vector(text, Type::Oid, locale),
            Type::Internal(kind) => kind.parse(text),
            Type::Letter => Ok(parse_letter(text)),
            Type::Reg(kind) => parse_object_id(text, kind),
            Type::Packed(packing) => (packing.codec().parse)(text).map(Value::Packed),
            Type::Record(_) => record::parse(text, ty, locale),
            Type::Enum(_) => ty.enum_value(text),
            Type::Domain(_) => Value::parse(text, ty.plain(), locale),
        }
    }

    /// Appends the value's text, which is UTF-8. NULL has none.
    pub fn write_text(&self, locale: &Locale, out: &mut Vec<u8>) {
        match self {
            Value::Null => {}
            Value::Date(_)
            | Value::Timestamp(_)
            | Value::TimestampTz(_)
            | Value::Interval(_)
            | Value::Float4(_)
            | Value::Float8(_)
            | Value::Bytea(_)
                if locale.style != crate::Style::default()
                    && let Some(text) = locale.style.text(self, locale) =>
            {
                out.extend_from_slice(text.as_bytes());
            }
            Value::Bool(truth) => out.push(if *truth { b't' } else { b'f' }),
            Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(*int).as_bytes()),
            Value::Float4(float) => number::write_float(*float, out),
            Value::Float8(float) => number::write_float(*float, out),
            Value::Numeric(number) => number.write_text(out),
            Value::Text(text) | Value::Char(text) => out.extend_from_slice(text.as_bytes()),
            Value::Bytea(bytes) => bytea::write(bytes, out),
            Value::Date(date) => date.write_text(out),
            Value::Time(time) => time.write_text(out),
            Value::Timestamp(at) => at.write_text(out),
            Value::TimestampTz(at) => at.write_zoned(&locale.zone, out),
            Value::TimeTz(time) => time.write_text(out),
            Value::Uuid(uuid) => uuid.write_text(out),
            Value::Inet(inet) => out.extend_from_slice(inet.to_string().as_bytes()),
            Value::Money(cents) => money::write(*cents, out),
            Value::Ranges(ranges) => range::write(ranges, locale, out),
            Value::Json(text) => out.extend_from_slice(text.as_bytes()),
            Value::Jsonb(document) => document.root().write_text(out),
            Value::JsonPath(path) => out.extend_from_slice(path.as_str().as_bytes()),
            Value::Interval(interval) => interval.write_text(out),
            Value::Array(items) => array::write(items, locale, out),
            Value::Record(fields) => record::write(fields, locale, out),
            Value::Packed(packed) => (packed.packing().codec().write_text)(packed.bytes(), out),
            Value::Named(named) => out.extend_from_slice(named.name().as_bytes()),
        }
    }

    pub fn to_text(&self, locale: &Locale) -> String {
        written(|out| self.write_text(locale, out))
    }
}

/// The text form in UTC, or `NULL`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.pad("NULL") } else { display(f, |out| self.write_text(&Locale::default(), out)) }
    }
}

/// Reads `true`, `yes`, `on`, `1` or their opposites, in any case, or a prefix that only one of them has.
pub fn parse_bool(text: &str) -> Option<bool> {
    const WORDS: [(&str, bool); 8] = [
        ("true", true),
        ("false", false),
        ("yes", true),
        ("no", false),
        ("on", true),
        ("off", false),
        ("1", true),
        ("0", false),
    ];
    let text = trim(text);
    if text.is_empty() || text.eq_ignore_ascii_case("o") {
        return None;
    }
    let begins = |word: &str| word.get(..text.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(text));
    WORDS.iter().find(|(word, _)| begins(word)).map(|(_, truth)| *truth)
}

/// A `"char"` is the first byte of its text, or the byte that `\ooo` gives in octal.
fn parse_letter(text: &str) -> Value {
    let octal = text.strip_prefix('\\').filter(|digits| digits.len() == 3);
    let escaped = octal.and_then(|digits| u8::from_str_radix(digits, 8).ok());
    Value::letter(escaped.or(text.bytes().next()).unwrap_or(0))
}

/// Only the catalog can look a name up, so this reads only numbers, and the names that every catalog has.
fn parse_object_id(text: &str, kind: Reg) -> Result<Value> {
    let (ty, name) = (Type::Reg(kind), trim(text).to_ascii_lowercase());
    match text.parse() {
        Ok(oid) => Ok(Named::of(kind, oid).into()),
        Err(_) if text == "-" => Ok(Named::bare(0).into()),
        Err(_) if let Some(oid) = built_in_id(kind, name.strip_prefix("pg_catalog.").unwrap_or(&name)) => {
            Ok(Named::of(kind, oid).into())
        }
        Err(_) => Err(Error::unsupported(format_args!("reading a name as {ty} here"))
            .with_hint(format!("Pass it as text, and cast that to {ty}."))),
    }
}

/// Checks that bytes from outside are text: UTF-8 with no NUL.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    let bad = match (simdutf8::compat::from_utf8(bytes), memchr::memchr(0, bytes)) {
        (Ok(text), None) => return Ok(text),
        (Ok(_), Some(nul)) => nul,
        (Err(error), nul) => error.valid_up_to().min(nul.unwrap_or(usize::MAX)),
    };
    let length = match bytes[bad].leading_ones() {
        length @ 2..=4 => length as usize,
        _ => 1,
    };
    let shown: Vec<String> = bytes[bad..].iter().take(length).map(|byte| format!("0x{byte:02x}")).collect();
    Err(error!(CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"UTF8\": {}", shown.join(" ")))
}

#[cold]
pub(crate) fn invalid_syntax(ty: Type, text: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type {ty}: \"{text}\"")
}

/// C's `isspace`, which unlike Rust's includes the vertical tab.
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c| u8::try_from(c).is_ok_and(is_blank))
}

/// Whether there is a minus sign, and what follows the sign.
#[inline]
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// What an output function writes, as a string.
pub(crate) fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes);
    String::from_utf8(bytes).unwrap_or_default()
}

pub(crate) fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut Vec<u8>)) -> fmt::Result {
    f.pad(&written(write))
}
