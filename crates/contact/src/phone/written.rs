//! Finds a number's digits among the signs, labels, notes and extensions that people write around them.

use weir_spelling::fold;

/// A way to read a text, as digits with or without a plus before them.
pub struct Reading {
    pub digits: String,
    pub has_plus: bool,
    /// Whether letters that may only be a note were read as the keys that bear them.
    pub has_doubtful_letters: bool,
}

/// The plainest first.
pub fn readings(text: &str) -> Vec<Reading> {
    let text = with_context(text.chars().map(plain).collect());
    let Some(first) = text.find(|sign: char| sign.is_ascii_digit()) else { return Vec::new() };
    let has_plus = text[..first].trim_end_matches(is_separator).ends_with('+');
    let text = &text[first..];
    let (number, rest) =
        text.split_at(text.find(|it: char| !it.is_ascii_digit() && !is_separator(it)).unwrap_or(text.len()));
    let read =
        |part: &str| Reading { digits: part.chars().filter_map(key).collect(), has_plus, has_doubtful_letters: false };

    let mut readings = vec![read(number)];
    readings.extend(number.contains("(0)").then(|| read(&number.replacen("(0)", "", 1))));
    // A spreadsheet has taken it for a quantity.
    if let Some(whole) = number.trim_end().strip_suffix(".0").filter(|it| it.bytes().all(|it| it.is_ascii_digit())) {
        readings.insert(0, read(whole));
    }
    // A slash may follow an area code, or come before a second number.
    readings.extend(number.match_indices('/').take(2).map(|(at, _)| read(&number[..at])));
    let word = rest.split(|sign: char| !sign.is_ascii_alphanumeric() && !"-. ".contains(sign)).next().unwrap_or(rest);
    if word.bytes().filter(u8::is_ascii_alphabetic).count() >= 3 && !word.to_ascii_lowercase().starts_with("ext") {
        let has_doubtful_letters = !number.ends_with('-') || word.bytes().any(|letter| letter.is_ascii_lowercase());
        readings.push(Reading { has_doubtful_letters, ..read(&text[..number.len() + word.len()]) });
    }
    readings
}

/// A `tel:` link may give the start of its number in a parameter.
fn with_context(text: String) -> String {
    match text.split_once(";phone-context=+") {
        Some((number, context)) if !number.contains('+') => {
            let number = number.trim_start_matches(|sign: char| !sign.is_ascii_digit());
            format!("+{} {number}", context.split(';').next().unwrap_or(context))
        }
        _ => text,
    }
}

fn is_separator(sign: char) -> bool {
    " -./()[]_~".contains(sign)
}

/// The ASCII form of a digit or a separator of any script.
fn plain(sign: char) -> char {
    match sign {
        ' '..='~' => sign,
        '\n' | '\r' => ';',
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(sign as u32 - 0xfee0).unwrap_or(sign),
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{30fc}' | '\u{b7}' | '\u{2022}' | '\u{30fb}' => '-',
        // Copying leaves marks of direction around a number.
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' => ' ',
        _ if sign.is_whitespace() => ' ',
        // These are footnotes and fractions.
        '\u{b2}'..='\u{be}' | '\u{2070}'..='\u{218f}' => sign,
        _ if sign.is_numeric() => match fold(sign.encode_utf8(&mut [0; 4])).as_bytes() {
            [digit @ b'0'..=b'9'] => char::from(*digit),
            _ => sign,
        },
        _ => sign,
    }
}

fn key(sign: char) -> Option<char> {
    match sign.to_ascii_lowercase() {
        '0'..='9' => Some(sign),
        letter @ 'a'..='z' => Some(b"22233344455566677778889999"[letter as usize - 'a' as usize].into()),
        _ => None,
    }
}
