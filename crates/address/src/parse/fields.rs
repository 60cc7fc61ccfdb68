//! The fields of an address, their labels, and how labelled tokens become text again.

use std::ops::Range;

use weir_tagger::Label;

use super::tokens::{Form, Tokens};

/// The input's own words, as written, in the field that each belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    pub recipient: Option<String>,
    pub house_number: Option<String>,
    pub street: Option<String>,
    pub unit: Option<String>,
    pub po_box: Option<String>,
    pub district: Option<String>,
    pub city: Option<String>,
    pub region: Option<String>,
    pub postal_code: Option<String>,
    pub country: Option<String>,
}

/// What the model tells apart, which is more than the fields. Each has two labels: one for its first token, and one for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tag {
    Recipient,
    HouseNumber,
    Street,
    Unit,
    PoBox,
    District,
    City,
    Region,
    PostalCode,
    Country,
    /// Given as the district, but written in another place.
    County,
    /// No part of an address.
    Other,
}

impl Tag {
    /// The fields of [`Parsed`] come first, in their order.
    pub const ALL: [(Self, &str); 12] = [
        (Self::Recipient, "recipient"),
        (Self::HouseNumber, "house_number"),
        (Self::Street, "street"),
        (Self::Unit, "unit"),
        (Self::PoBox, "po_box"),
        (Self::District, "district"),
        (Self::City, "city"),
        (Self::Region, "region"),
        (Self::PostalCode, "postal_code"),
        (Self::Country, "country"),
        (Self::County, "county"),
        (Self::Other, "other"),
    ];

    pub(super) fn label(self, is_first: bool) -> Label {
        self as Label * 2 + Label::from(!is_first)
    }

    pub(super) fn of(label: Label) -> Self {
        Self::ALL[usize::from(label / 2)].0
    }
}

/// Each run of tokens with one field.
pub(super) fn runs(labels: &[Label]) -> impl Iterator<Item = (Tag, Range<usize>)> {
    labels.chunk_by(|a, b| a / 2 == b / 2).scan(0, |end, run| {
        *end += run.len();
        Some((Tag::of(run[0]), *end - run.len()..*end))
    })
}

impl Parsed {
    pub(super) fn new(tokens: &Tokens<'_>, labels: &[Label]) -> Self {
        let mut parsed = Self::default();
        for (field, run) in runs(labels) {
            let slot = match field {
                Tag::Recipient => &mut parsed.recipient,
                Tag::HouseNumber => &mut parsed.house_number,
                Tag::Street => &mut parsed.street,
                Tag::Unit => &mut parsed.unit,
                Tag::PoBox => &mut parsed.po_box,
                Tag::District | Tag::County => &mut parsed.district,
                Tag::City => &mut parsed.city,
                Tag::Region => &mut parsed.region,
                Tag::PostalCode => &mut parsed.postal_code,
                Tag::Country => &mut parsed.country,
                Tag::Other => continue,
            };
            append(slot.get_or_insert_default(), tokens, field, run);
        }
        parsed
    }
}

/// Adds a run's text, on one line, with the brackets, quotes and full stop that belong to it.
fn append(to: &mut String, tokens: &Tokens<'_>, field: Tag, run: Range<usize>) {
    let (text, last) = (tokens.written(run.clone()), &tokens.all[run.end - 1]);
    let (before, after) = (&tokens.text[..tokens.all[run.start].span.start], &tokens.text[last.span.end..]);
    to.reserve(text.len() + 2);
    if !to.is_empty() {
        to.push_str(", ");
    }
    let (mut opening, mut closing) = (None, None);
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b' ') {
        for (open, close) in [('(', ')'), ('（', '）'), ('[', ']'), ('«', '»'), ('“', '”'), ('"', '"')] {
            let (opens, closes) = (text.matches(open).count(), text.matches(close).count());
            let is_odd = (opens + if open == close { 0 } else { closes }) % 2 == 1;
            if is_odd && opens >= closes && after.trim_start_matches('.').starts_with(close) {
                closing = Some(close);
            } else if is_odd && before.ends_with(open) {
                opening = Some(open);
            }
        }
    }
    // As in 's-Hertogenbosch.
    let is_elided = before.ends_with('\'') && matches!(text.as_bytes(), [b's' | b't' | b'S' | b'T', b'-' | b' ', ..]);
    to.extend(opening.or(is_elided.then_some('\'')));
    for (at, line) in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).enumerate() {
        if at > 0 {
            to.push_str(if to.ends_with([',', ';']) { " " } else { ", " });
        }
        let words = line.split(|next: char| next.is_whitespace() || next.is_control()).filter(|word| !word.is_empty());
        words.enumerate().for_each(|(at, word)| to.extend([if at > 0 { " " } else { "" }, word]));
    }
    let may_be_short = matches!(field, Tag::Street | Tag::Recipient | Tag::Unit | Tag::Region | Tag::District);
    let is_short = may_be_short && (last.length <= 5 || tokens.word(last).ends_with(b"str"));
    if last.is_dotted && last.form == Form::Letters && (is_short || tokens.written(run.end - 1..run.end).contains('.'))
    {
        to.push('.');
    }
    to.extend(closing);
}
