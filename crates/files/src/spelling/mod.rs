//! Numbers, dates, booleans and null markers, as people and their programs write them.

mod moment;
mod number;
mod pattern;
mod word;

pub(crate) use self::moment::{Day, Moment, Order};
pub(crate) use self::number::{Decimal, Number, plain_integer};
pub(crate) use self::pattern::Pattern;
pub(crate) use self::word::{Truth, is_null_marker, special_number};
use crate::Options;
use crate::grid::Kind;

/// What one value looks like, by any convention.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Blank,
    Marker,
    Number,
    Moment,
    Bool,
    Text,
}

impl Class {
    pub fn is_typed(self) -> bool {
        matches!(self, Class::Number | Class::Moment | Class::Bool)
    }

    pub fn is_missing(self) -> bool {
        matches!(self, Class::Blank | Class::Marker)
    }
}

pub(crate) fn class_of(text: &str, kind: Kind, options: &Options) -> Class {
    let text = trimmed(text);
    let amount = text.trim_matches(['$', '€', '£', '¥', '%', ' ']);
    let is_number = || [Decimal::Point, Decimal::Comma].into_iter().any(|it| Number::parse(amount, it).is_some());
    match kind {
        _ if text.is_empty() => Class::Blank,
        Kind::Number => Class::Number,
        Kind::Bool => Class::Bool,
        _ if is_null_marker(text, options) => Class::Marker,
        _ if Moment::parse(text, options.date_format.as_ref()).is_some() => Class::Moment,
        _ if is_number() => Class::Number,
        // The shorter words are as likely to be names: `no`, `x,y`, `n`.
        _ if Truth::parse(text).is_some_and(|truth| truth.is_plain()) => Class::Bool,
        _ => Class::Text,
    }
}

#[inline]
pub(crate) fn trimmed(text: &str) -> &str {
    let is_solid = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_solid(text.as_bytes().first()) && is_solid(text.as_bytes().last()) { text } else { text.trim() }
}
