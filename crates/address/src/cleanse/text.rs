//! From a text to its fields, for the two kinds of text that the parser's model has not learnt.

use crate::Parsed;
use crate::facts::{self, Country};
use crate::parse::MOST_BYTES;
use crate::standard::{case, postcode};

/// In bytes, with a country's prefix.
const LONGEST_POSTCODE: usize = 14;

pub(super) fn fields(text: &str, country: Option<&'static Country>) -> Parsed {
    if text.len() > MOST_BYTES || !text.contains(case::is_wide) || !facts::is_latin(text) {
        return split(text, country);
    }
    // The fields go back to their written width, so that narrowing them is reported as a change.
    let narrow = case::narrow(text);
    let as_written = |field: String| match narrow.find(&field) {
        Some(at) => text.chars().skip(narrow[..at].chars().count()).take(field.chars().count()).collect(),
        None => field,
    };
    Parsed::from_fields(split(&narrow, country).into_fields().map(|field| field.map(as_written)))
}

/// A postcode that stands alone looks like a house number.
fn split(text: &str, country: Option<&'static Country>) -> Parsed {
    let code = text.trim();
    let is_postcode = code.len() <= LONGEST_POSTCODE
        && code.contains(|sign: char| sign.is_ascii_digit())
        && match country {
            Some(country) => postcode::standard(code, country).is_some(),
            None => !postcode::countries_with_form(code).is_empty(),
        };
    if is_postcode {
        return Parsed { postal_code: Some(code.to_owned()), ..Parsed::default() };
    }
    crate::parse(text, country.map(|country| country.code))
}
