//! The text form of ranges and multiranges: `empty`, `[1,5)`, `(,"2024-01-01 12:00:00"]`, `{[1,3),[5,9)}`.

use super::record::{take_field, write_field};
use super::trim;
use crate::{Error, Locale, Ranges, Result, Span, Subtype, Value, error};

pub(super) fn parse(text: &str, subtype: Subtype, locale: &Locale) -> Result<Ranges> {
    let malformed =
        |detail: &str| error!(INVALID_TEXT_REPRESENTATION, "malformed range literal: \"{text}\"").with_detail(detail);
    let mut rest = text;
    let bounds = take_bounds(&mut rest, &malformed)?;
    if !trim(rest).is_empty() {
        let end = if bounds.is_some() { "right parenthesis or bracket" } else { "\"empty\" key word" };
        return Err(malformed(&format!("Junk after {end}.")));
    }
    span(bounds, subtype, locale).map(Ranges::one)
}

pub(super) fn parse_many(text: &str, subtype: Subtype, locale: &Locale) -> Result<Ranges> {
    let malformed = |detail: &str| {
        error!(INVALID_TEXT_REPRESENTATION, "malformed multirange literal: \"{text}\"").with_detail(detail)
    };
    let mut rest = trim(trim(text).strip_prefix('{').ok_or_else(|| malformed("Missing left brace."))?);
    let (mut spans, mut goes_on) = (Vec::new(), !rest.starts_with('}'));
    while goes_on {
        spans.extend(span(take_bounds(&mut rest, &malformed)?, subtype, locale)?);
        (goes_on, rest) = trim(rest).strip_prefix(',').map_or((false, trim(rest)), |after| (true, after));
    }
    match rest.strip_prefix('}') {
        Some("") => Ok(Ranges::many(spans)),
        Some(_) => Err(malformed("Junk after closing right brace.")),
        None => Err(malformed("Expected comma or end of multirange.")),
    }
}

pub(super) fn write(ranges: &Ranges, locale: &Locale, out: &mut Vec<u8>) {
    if ranges.spans().is_empty() && !ranges.is_multirange() {
        return out.extend_from_slice(b"empty");
    }
    out.extend(ranges.is_multirange().then_some(b'{'));
    for (index, span) in ranges.spans().iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        out.push(if span.includes_lower() { b'[' } else { b'(' });
        for (cut, end) in [(&span.lower, b','), (&span.upper, if span.includes_upper() { b']' } else { b')' })] {
            write_field(cut.value().unwrap_or(&Value::Null), b"()[],\"\\", locale, out);
            out.push(end);
        }
    }
    out.extend(ranges.is_multirange().then_some(b'}'));
}

/// The text of each bound, if it has one, and whether it is included. An empty range has none.
type Bounds = Option<[(Option<String>, bool); 2]>;

fn take_bounds(rest: &mut &str, malformed: &dyn Fn(&str) -> Error) -> Result<Bounds> {
    const ENDS: &[char] = &[',', ')', ']'];
    let text = rest.trim_ascii_start();
    if let Some((_, after)) = text.split_at_checked(5).filter(|(word, _)| word.eq_ignore_ascii_case("empty")) {
        *rest = after;
        return Ok(None);
    }
    *rest = text.strip_prefix(['[', '(']).ok_or_else(|| malformed("Missing left parenthesis or bracket."))?;
    let lower = take_field(rest, ENDS, malformed)?;
    *rest = rest.strip_prefix(',').ok_or_else(|| malformed("Missing comma after lower bound."))?;
    let bounds = [(lower, text.starts_with('[')), (take_field(rest, ENDS, malformed)?, rest.starts_with(']'))];
    *rest = rest.strip_prefix([']', ')']).ok_or_else(|| malformed("Too many commas."))?;
    Ok(Some(bounds))
}

fn span(bounds: Bounds, subtype: Subtype, locale: &Locale) -> Result<Option<Span>> {
    let Some([lower, upper]) = bounds else { return Ok(None) };
    let read = |(text, included): (Option<String>, bool)| -> Result<_> {
        Ok((text.map_or(Ok(Value::Null), |text| Value::parse(&text, subtype.ty(), locale))?, included))
    };
    Span::new(read(lower)?, read(upper)?, subtype)
}
