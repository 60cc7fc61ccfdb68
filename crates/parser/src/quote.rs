//! Writing names and strings so that the parser reads them back.

use std::borrow::Cow;

use crate::keyword::{KeywordClass, class_of};

/// The name as it stands in SQL: in double quotes only if it needs them.
pub fn quote_identifier(name: &str) -> Cow<'_, str> {
    let plain = name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
        && class_of(name) == KeywordClass::Unreserved;
    if plain { Cow::Borrowed(name) } else { Cow::Owned(format!("\"{}\"", name.replace('"', "\"\""))) }
}

/// The text as a string literal, in the form that PostgreSQL's `quote_literal` gives.
pub fn quote_literal(text: &str) -> String {
    let body = text.replace('\'', "''");
    if body.contains('\\') { format!("E'{}'", body.replace('\\', "\\\\")) } else { format!("'{body}'") }
}
