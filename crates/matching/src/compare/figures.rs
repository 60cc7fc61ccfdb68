//! Compares codes, dates and amounts.

use weir_spelling::edits_within;

use super::Level;

pub fn code(a: &[u8], b: &[u8]) -> Level {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    // A phone with no area code, a ZIP code with no extension, 12 for 12a.
    let is_lettered = long.strip_prefix(short).is_some_and(|rest| !crate::tidy::has_digit(rest) && rest.len() == 1);
    if is_lettered || (short.len() > 4 && (long.starts_with(short) || long.ends_with(short))) {
        return Level::Shortened;
    }
    match edits_within(short, long, if long.len() > 5 { 2 } else { 1 }) {
        Some(1) if long.len() > 1 => Level::Misspelt,
        Some(2) => Level::Close,
        _ => Level::Different,
    }
}

pub fn date(a: &[u8], b: &[u8]) -> Level {
    let (Some(day), Some(other)) = (a.get(..8), b.get(..8)) else {
        return if a.starts_with(b) || b.starts_with(a) { Level::Similar } else { code(a, b) };
    };
    let same = [0..4, 4..6, 6..8].map(|part| day[part.clone()] == other[part]);
    if day == other {
        Level::Shortened
    } else if same[0] && day[4..6] == other[6..] && day[6..] == other[4..6] {
        Level::Variant
    } else if edits_within(day, other, 1).is_some() {
        Level::Misspelt
    } else if same.iter().filter(|is| **is).count() == 2 {
        Level::Close
    } else if same[0] {
        Level::Partial
    } else {
        Level::Different
    }
}

pub fn year(a: &[u8], b: &[u8]) -> Level {
    let read = |text| str::from_utf8(text).ok().and_then(|text| text.parse::<u32>().ok());
    match read(a).zip(read(b)).map(|(a, b)| a.abs_diff(b)) {
        Some(1) => Level::Close,
        _ if edits_within(a, b, 1).is_some() => Level::Partial,
        _ => Level::Different,
    }
}

/// By their size, or by the spread of the column where that is less: two latitudes are never far apart in size.
pub fn number(a: &[u8], b: &[u8], spread: f64) -> Level {
    let read = |text| str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
    let (Some(a), Some(b)) = (read(a), read(b)) else { return Level::Different };
    match (a - b).abs() / a.abs().max(b.abs()).min(spread) {
        ..0.001 => Level::Variant,
        0.001..0.02 => Level::Close,
        0.02..0.08 => Level::Similar,
        0.08..0.2 => Level::Partial,
        0.2..0.4 => Level::Slight,
        _ => Level::Different,
    }
}
