//! What the texts of a column are. A meaning holds if nine in ten of the rows that are not blank have its syntax.
//!
//! Bare digits could be a postcode, a phone number or a number. There the column's name decides, or a leading zero.

use std::net::IpAddr;

use super::email::{is_domain, is_email};
use super::pattern::fits;
use super::profile::Counted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Email,
    Url,
    Uuid,
    IpAddress,
    Iban,
    Date,
    Timestamp,
    Postcode,
    Phone,
    Number,
    Boolean,
}

type Test<'t> = &'t dyn Fn(&str) -> bool;

const POSTCODE_WORDS: [&str; 8] = ["zip", "zipcode", "postcode", "postal", "postalcode", "post", "plz", "postleitzahl"];
const PHONE_WORDS: [&str; 7] = ["phone", "telephone", "telefon", "tel", "mobile", "cell", "fax"];
/// Those of the United Kingdom, Canada, the Netherlands and the United States that nothing else looks like.
const DISTINCT_POSTCODES: [&str; 9] =
    ["A9 9AA", "A99 9AA", "AA9 9AA", "AA99 9AA", "A9A 9AA", "AA9A 9AA", "A9A 9A9", "9999 AA", "99999-9999"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

impl Meaning {
    pub fn of(texts: &[Counted<&str>], column: &str) -> Option<Meaning> {
        let filled = || texts.iter().map(|(text, count)| (text.trim(), *count)).filter(|(text, _)| !text.is_empty());
        let rows = |test: Test| filled().filter(|it| test(it.0)).map(|it| it.1).sum::<i64>();
        let total = Some(rows(&|_| true)).filter(|total| *total > 0)?;
        let is_named = |words: &[&str]| {
            let mut parts = column.split(|it: char| !it.is_alphabetic());
            parts.any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
        };
        // Most of a padded serial number's values start with a zero, and few ZIP codes do.
        let padded = rows(&|text| text.starts_with('0') && fits(text, "99999"));
        let is_zip = padded > 0 && padded * 2 <= total;
        let (says_postcode, says_phone) = (is_named(&POSTCODE_WORDS), is_named(&PHONE_WORDS));
        let tests: [(Meaning, Test); 11] = [
            (Meaning::Email, &is_email),
            (Meaning::Url, &is_url),
            (Meaning::Uuid, &is_uuid),
            (Meaning::IpAddress, &|text| text.parse::<IpAddr>().is_ok()),
            (Meaning::Iban, &is_iban),
            (Meaning::Date, &is_date),
            (Meaning::Timestamp, &|text| is_timestamp(text) || is_date(text)),
            (Meaning::Postcode, &|text| {
                DISTINCT_POSTCODES.iter().any(|pattern| fits(text, pattern))
                    || (is_zip && fits(text, "99999"))
                    || (says_postcode && may_be_postcode(text))
            }),
            (Meaning::Phone, &|text| is_phone(text, says_phone)),
            (Meaning::Number, &is_number),
            (Meaning::Boolean, &|text| {
                ["true", "false", "t", "f", "yes", "no", "y", "n"].iter().any(|word| text.eq_ignore_ascii_case(word))
            }),
        ];
        let holds = |test: Test| {
            let mut spare = total / 10;
            filled().all(|(text, count)| {
                spare -= if test(text) { 0 } else { count };
                spare >= 0
            })
        };
        tests.into_iter().find(|(_, test)| holds(*test)).map(|(meaning, _)| meaning)
    }

    pub fn name(self) -> &'static str {
        match self {
            Meaning::Email => "e-mail",
            Meaning::Url => "URL",
            Meaning::Uuid => "UUID",
            Meaning::IpAddress => "IP address",
            Meaning::Iban => "IBAN",
            Meaning::Date => "date",
            Meaning::Timestamp => "timestamp",
            Meaning::Postcode => "postcode",
            Meaning::Phone => "phone",
            Meaning::Number => "number",
            Meaning::Boolean => "boolean",
        }
    }
}

fn is_url(text: &str) -> bool {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|it: char| it.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let has_start = match text.split_once("://") {
        Some((scheme, rest)) => is_scheme(scheme) && !rest.is_empty(),
        None => text.starts_with("www.") && text.split(['/', '?', '#']).next().is_some_and(is_domain),
    };
    has_start && !text.contains(char::is_whitespace)
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.bytes().all(|it| it == b'-' || it.is_ascii_hexdigit())
}

/// By ISO 13616: with its first four characters moved to the end and letters as 10 to 35, it leaves 1 when divided by 97.
fn is_iban(text: &str) -> bool {
    let characters = || text.chars().filter(|character| *character != ' ');
    let append = |rest: u32, next: char| next.to_digit(36).map(|it| (rest * if it < 10 { 10 } else { 100 } + it) % 97);
    text.get(..4).is_some_and(|start| fits(start, "AA99"))
        && (15..=34).contains(&characters().count())
        && characters().skip(4).chain(characters().take(4)).try_fold(0, append) == Some(1)
}

/// Three parts, of which the year comes first or last.
fn is_date(text: &str) -> bool {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (Some(first), Some(second), Some(third), None) = (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return false;
    };
    let is_up_to = |part: &str, most: u8| {
        part.len() <= 2 && is_digits(part) && part.parse::<u8>().is_ok_and(|number| (1..=most).contains(&number))
    };
    let is_month = |part: &str| {
        let starts = |month: &&str| month.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
        is_up_to(part, 12) || (part.len() >= 3 && MONTHS.iter().any(starts))
    };
    let is_year = |part: &str| fits(part, "9999") && part.starts_with(['1', '2']);
    // With dots, a short year would make a version a date.
    let is_short_year = fits(third, "99") && (text.contains('/') || !is_digits(second));
    let are_day_and_month = |day, month| is_up_to(day, 31) && is_month(month);
    (is_year(first) && are_day_and_month(third, second))
        || ((is_year(third) || is_short_year) && (are_day_and_month(first, second) || are_day_and_month(second, first)))
}

fn is_timestamp(text: &str) -> bool {
    let Some((before, after)) = text.split_once(':') else { return false };
    let Some((date, hour)) = before.rsplit_once([' ', 'T']) else { return false };
    is_date(date) && hour.parse::<u8>().is_ok_and(|hour| hour <= 24) && after.get(..2).is_some_and(is_digits)
}

fn may_be_postcode(text: &str) -> bool {
    (3..=10).contains(&text.len())
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -".contains(&byte))
}

/// E.164 allows 15 digits, and a prefix may come before them.
fn is_phone(text: &str, is_named: bool) -> bool {
    let rest = text.strip_prefix('+').unwrap_or(text);
    let digits = rest.bytes().filter(u8::is_ascii_digit).count();
    let has_form = || {
        let is_national = text.starts_with('0') && digits >= 9 && !is_digits(text);
        let forms = ["999-999-9999", "999.999.9999", "999 999 9999", "9-999-999-9999"];
        text.starts_with(['+', '(']) || is_national || forms.iter().any(|form| fits(text, form))
    };
    (7..=17).contains(&digits)
        && rest.bytes().all(|byte| byte.is_ascii_digit() || b" -./()".contains(&byte))
        && (is_named || has_form())
}

/// With either decimal mark, and perhaps the other between thousands. A leading zero makes it a code.
fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let reads_with = |mark: char, separator: char| {
        let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, "0"));
        let mut groups = whole.split(separator);
        let first = groups.next().unwrap_or_default();
        let is_grouped = first.len() < whole.len();
        (whole.is_empty() || (is_digits(first) && (whole == "0" || !first.starts_with('0'))))
            && (!is_grouped || (first.len() <= 3 && groups.all(|group| fits(group, "999"))))
            && is_digits(fraction)
    };
    !mantissa.is_empty()
        && is_digits(exponent.strip_prefix(['-', '+']).unwrap_or(exponent))
        && (reads_with('.', ',') || reads_with(',', '.'))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
