//! The text form of records: `(1,"two words",)`, where an empty field is NULL.

use super::is_blank;
use crate::{Error, Locale, Result, Type, Value, error};

pub(super) fn parse(text: &str, ty: Type, locale: &Locale) -> Result<Value> {
    let Some(fields) = ty.fields().filter(|_| ty.label().is_some()) else {
        return Err(error!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"));
    };
    let malformed =
        |detail: &str| error!(INVALID_TEXT_REPRESENTATION, "malformed record literal: \"{text}\"").with_detail(detail);
    let blank = |c: char| u8::try_from(c).is_ok_and(is_blank);
    let mut rest =
        text.trim_start_matches(blank).strip_prefix('(').ok_or_else(|| malformed("Missing left parenthesis."))?;
    let mut values = Vec::with_capacity(fields.len());
    for field in fields {
        if !values.is_empty() {
            rest = rest.strip_prefix(',').ok_or_else(|| malformed("Too few columns."))?;
        }
        let item = take_field(&mut rest, &[',', ')'], &malformed)?;
        values.push(item.map_or(Ok(Value::Null), |item| Value::parse(&item, field.ty, locale))?);
    }
    match rest.strip_prefix(')') {
        Some(after) if after.chars().all(blank) => Ok(Value::Record(values.into())),
        Some(_) => Err(malformed("Junk after right parenthesis.")),
        None => Err(malformed("Too many columns.")),
    }
}

pub(super) fn write(fields: &[Value], locale: &Locale, out: &mut Vec<u8>) {
    out.push(b'(');
    for (index, field) in fields.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        write_field(field, b"(),\"\\", locale, out);
    }
    out.push(b')');
}

/// Takes all before the first of `ends` that is not quoted, and unquotes it. `None` if there is nothing before it.
pub(super) fn take_field(rest: &mut &str, ends: &[char], malformed: &dyn Fn(&str) -> Error) -> Result<Option<String>> {
    if rest.starts_with(ends) {
        return Ok(None);
    }
    let (mut chars, mut item, mut quoted) = (rest.chars(), String::new(), false);
    let ended = || malformed("Unexpected end of input.");
    while quoted || !chars.as_str().starts_with(ends) {
        match chars.next().ok_or_else(ended)? {
            '\\' => item.push(chars.next().ok_or_else(ended)?),
            '"' if quoted && chars.as_str().starts_with('"') => item.extend(chars.next()),
            '"' => quoted = !quoted,
            c => item.push(c),
        }
    }
    *rest = chars.as_str();
    Ok(Some(item))
}

/// In quotes if it is empty, or holds a blank or one of `special`.
pub(super) fn write_field(field: &Value, special: &[u8], locale: &Locale, out: &mut Vec<u8>) {
    let start = out.len();
    field.write_text(locale, out);
    let is_special = |byte: &u8| is_blank(*byte) || special.contains(byte);
    if !field.is_null() && (out.len() == start || out[start..].iter().any(is_special)) {
        let text = out.split_off(start);
        out.push(b'"');
        for byte in text {
            out.extend(matches!(byte, b'"' | b'\\').then_some(byte));
            out.push(byte);
        }
        out.push(b'"');
    }
}
