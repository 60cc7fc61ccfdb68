//! Dates as eight digits, and then those of the time. No calendar is asked, since a mistyped date still says much.

use std::fmt::Write;

use smallvec::SmallVec;
use weir_spelling::fold;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// What programs store when they have no date.
const PLACEHOLDERS: [[u32; 3]; 7] =
    [[0, 0, 0], [1, 1, 1], [1753, 1, 1], [1800, 1, 1], [1899, 12, 30], [1900, 1, 1], [9999, 12, 31]];

pub fn is_date(text: &str) -> bool {
    let folded = fold(text);
    let is_whole = text.len() == 8 || !text.bytes().all(|byte| byte.is_ascii_digit());
    let is_real = |[year, month, day]: [u32; 3]| {
        (1500..2200).contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day)
    };
    is_whole && text.len() <= 35 && read(&folded, true).is_some_and(|(date, _)| is_real(date))
}

/// `None` unless the date can be read in only one of the two ways.
pub fn is_day_first(text: &str) -> Option<bool> {
    let folded = fold(text);
    match numbers(&folded)[..] {
        [(first, ..=2), (second, _), _, ..] if (first > 12) != (second > 12) => Some(first > 12),
        _ => None,
    }
}

/// The first number that could be one.
pub fn year(folded: &str) -> Option<&str> {
    folded.split(|next: char| !next.is_ascii_digit()).find(|run| run.len() == 4 && ("1500".."2100").contains(run))
}

pub fn is_placeholder(folded: &str) -> bool {
    folded.len() >= 8 && read(folded, true).is_some_and(|(date, time)| time == 0 && PLACEHOLDERS.contains(&date))
}

pub fn write(folded: &str, day_first: bool, out: &mut String) {
    match read(folded, day_first) {
        Some((date, _)) if PLACEHOLDERS.contains(&date) => {}
        Some(([year, month, day], time)) => {
            _ = write!(out, "{year:04}{month:02}{day:02}");
            if time != 0 {
                _ = write!(out, "{time:06}");
            }
        }
        None => out.extend(folded.split(' ')),
    }
}

/// Each run of digits, with its length.
fn numbers(folded: &str) -> SmallVec<[(u32, usize); 8]> {
    let runs = folded.split(|next: char| !next.is_ascii_digit()).take(32);
    runs.filter_map(|run| Some((run.parse().ok()?, run.len()))).collect()
}

fn read(folded: &str, day_first: bool) -> Option<([u32; 3], u32)> {
    let numbers = numbers(folded);
    let named = folded
        .split(|next: char| !next.is_ascii_alphabetic())
        .filter(|word| word.len() > 2)
        .find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)).map(|at| at as u32 + 1));
    let full = |year: u32, digits| year + if digits > 2 { 0 } else { 1900 + u32::from(year < 30) * 100 };
    let ordered = |first: u32, second: u32, year| {
        let is_day = if (first > 12) != (second > 12) { first > 12 } else { day_first };
        if is_day { [year, second, first] } else { [year, first, second] }
    };
    let (date, used) = match (named, &numbers[..]) {
        (Some(month), &[(year, 4), (day, ..=2), ..]) => ([year, month, day], 2),
        (Some(month), &[(day, ..=2), (year, digits @ (2 | 4)), ..]) => ([full(year, digits), month, day], 2),
        (None, &[(all, 8), ..])
            if !(1500..2200).contains(&(all / 10_000)) && (1900..2100).contains(&(all % 10_000)) =>
        {
            (ordered(all / 1_000_000, all / 10_000 % 100, all % 10_000), 1)
        }
        (None, &[(all, 8), ..]) => ([all / 10_000, all / 100 % 100, all % 100], 1),
        (None, &[(year, 4), (month, ..=2), (day, ..=2), ..]) => ([year, month, day], 3),
        (None, &[(first, ..=2), (second, ..=2), (year, digits @ (2 | 4)), ..]) => {
            (ordered(first, second, full(year, digits)), 3)
        }
        _ => return None,
    };
    let part = |at: usize| numbers.get(used + at).map_or(0, |(number, _)| number % 100);
    Some((date, part(0) * 10_000 + part(1) * 100 + part(2)))
}
