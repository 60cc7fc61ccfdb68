//! The text form of records: `(1,"two words",)`, where an empty field is NULL.

use super::is_blank;
use crate::{Locale, Result, Type, Value, error};

pub(super) fn parse(text: &str, ty: Type, locale: &Locale) -> Result<Value> {
    let Some(fields) = ty.fields().filter(|_| ty.label().is_some()) else {
        return Err(error!(FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented"));
    };
    let malformed =
        |detail: &str| error!(INVALID_TEXT_REPRESENTATION, "malformed record literal: \"{text}\"").with_detail(detail);
    let blank = |c: char| u8::try_from(c).is_ok_and(is_blank);
    let body =
        text.trim_start_matches(blank).strip_prefix('(').ok_or_else(|| malformed("Missing left parenthesis."))?;
    let (mut chars, mut values) = (body.chars().peekable(), Vec::with_capacity(fields.len()));
    let ended = || malformed("Unexpected end of input.");
    for field in fields {
        if !values.is_empty() && chars.next() != Some(',') {
            return Err(malformed("Too few columns."));
        }
        let (mut item, mut quoted, mut is_null) = (String::new(), false, true);
        while quoted || !matches!(chars.peek(), Some(',' | ')')) {
            is_null = false;
            match chars.next().ok_or_else(ended)? {
                '\\' => item.push(chars.next().ok_or_else(ended)?),
                '"' if quoted && chars.next_if_eq(&'"').is_some() => item.push('"'),
                '"' => quoted = !quoted,
                c => item.push(c),
            }
        }
        values.push(if is_null { Value::Null } else { Value::parse(&item, field.ty, locale)? });
    }
    if chars.next() != Some(')') {
        return Err(malformed("Too many columns."));
    }
    if chars.all(blank) { Ok(Value::Record(values.into())) } else { Err(malformed("Junk after right parenthesis.")) }
}

pub(super) fn write(fields: &[Value], locale: &Locale, out: &mut Vec<u8>) {
    out.push(b'(');
    for (index, field) in fields.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        let start = out.len();
        field.write_text(locale, out);
        let is_special = |byte: &u8| is_blank(*byte) || b"(),\"\\".contains(byte);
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
    out.push(b')');
}
