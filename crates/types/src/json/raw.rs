//! Finding the parts of a `json` value, whose text is known to be valid.

use std::borrow::Cow;

use super::Kind;
use super::parse::unquote;
use crate::Result;

/// The text of a `json` value or of any part of one, with no blanks around it.
#[derive(Clone, Copy, Debug)]
pub struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    pub fn new(valid: &'a str) -> Raw<'a> {
        Raw(valid.trim_ascii())
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn kind(self) -> Kind {
        match self.0.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    /// What a string stands for, or else the text as it is. Fails on an escape that no `text` can hold.
    pub fn unquoted(self) -> Result<Cow<'a, str>> {
        if self.kind() == Kind::String { unquote(self.0) } else { Ok(self.0.into()) }
    }

    /// Fails where [`Raw::unquoted`] would, for any string within.
    pub fn check_escapes(self) -> Result<()> {
        if memchr::memmem::find(self.0.as_bytes(), b"\\u").is_none() {
            return Ok(());
        }
        let (mut start, mut escaped) = (None, false);
        for (at, byte) in self.0.bytes().enumerate() {
            if byte == b'"' && !escaped {
                match start.take() {
                    Some(start) => drop(unquote(&self.0[start..=at])?),
                    None => start = Some(at),
                }
            }
            escaped = byte == b'\\' && !escaped;
        }
        Ok(())
    }

    pub fn elements(self) -> impl Iterator<Item = Raw<'a>> {
        let mut rest = self.0.strip_prefix('[').unwrap_or("");
        std::iter::from_fn(move || take(&mut rest))
    }

    /// Each key, as a string, with its value. A key may come more than once.
    pub fn members(self) -> impl Iterator<Item = (Raw<'a>, Raw<'a>)> {
        let mut rest = self.0.strip_prefix('{').unwrap_or("");
        std::iter::from_fn(move || Some((take(&mut rest)?, take(&mut rest)?)))
    }
}

/// Takes all before the next comma, colon or closing bracket that is not inside a string or brackets.
fn take<'a>(rest: &mut &'a str) -> Option<Raw<'a>> {
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    let end = rest.bytes().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            _ if quoted => {}
            b',' | b':' | b']' | b'}' if depth == 0 => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        false
    })?;
    let part = Raw::new(&rest[..end]);
    *rest = &rest[end + 1..];
    (!part.0.is_empty()).then_some(part)
}
