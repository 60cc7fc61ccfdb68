//! Lawrence Philips's first Metaphone, with the same answers as PostgreSQL's. `0` is the sound of "th", and `X` that of
//! "sh".

use weir_types::{Error, Result, SqlState, error};

const LONGEST: usize = 255;

pub fn code(text: &str, longest_code: i64) -> Result<String> {
    match longest_code {
        _ if text.is_empty() => return Ok(String::new()),
        _ if text.len() > LONGEST => {
            return Err(error!(INVALID_PARAMETER_VALUE, "argument exceeds the maximum length of {LONGEST} bytes"));
        }
        ..=0 => {
            let code = SqlState::named("zero_length_character_string").next();
            return Err(Error::new(code.unwrap_or(SqlState::INVALID_PARAMETER_VALUE), "output cannot be empty string"));
        }
        _ if longest_code > LONGEST as i64 => {
            return Err(error!(INVALID_PARAMETER_VALUE, "output exceeds the maximum length of {LONGEST} bytes"));
        }
        _ => {}
    }
    let word = text.to_ascii_uppercase().into_bytes();
    let first = word.iter().position(u8::is_ascii_alphabetic).unwrap_or(word.len());
    let (mut code, mut at) = match word[first..] {
        [b'A', b'E', ..] => ("E".to_owned(), first + 2),
        [b'G' | b'K' | b'P', b'N', ..] => ("N".to_owned(), first + 2),
        [b'W', next @ (b'R' | b'H'), ..] => (char::from(next).into(), first + 2),
        [b'W', b'A' | b'E' | b'I' | b'O' | b'U', ..] => ("W".to_owned(), first + 2),
        [b'X', ..] => ("S".to_owned(), first + 1),
        [vowel @ (b'A' | b'E' | b'I' | b'O' | b'U'), ..] => (char::from(vowel).into(), first + 1),
        _ => (String::new(), first),
    };
    while at < word.len() {
        let (sound, letters) = sound(&word, at);
        code.push_str(sound);
        at += letters;
    }
    code.truncate(longest_code as usize);
    Ok(code)
}

/// Also gives how many letters make the sound.
fn sound(word: &[u8], at: usize) -> (&str, usize) {
    let back = |by: usize| at.checked_sub(by).map_or(0, |at| word[at]);
    let single = match word[at..] {
        [letter, ..] if letter == back(1) && letter != b'C' => "",
        [b'B', ..] if back(1) == b'M' => "",
        [b'C', b'I', b'A', ..] => "X",
        [b'C', b'E' | b'I' | b'Y', ..] if back(1) == b'S' => "",
        [b'C', b'E' | b'I' | b'Y', ..] => "S",
        [b'C', b'H', b'R', ..] => return ("K", 2),
        [b'C', b'H', ..] => return (if back(1) == b'S' { "K" } else { "X" }, 2),
        [b'D', b'G', b'E' | b'I' | b'Y', ..] => return ("J", 2),
        [b'G', b'H', ..] if b"BDH".contains(&back(3)) || back(4) == b'H' => "",
        [b'G', b'H', ..] => return ("F", 2),
        [b'G', b'N'] | [b'G', b'N', b'E', b'D', ..] => "",
        [b'G', b'N', after, ..] if !after.is_ascii_alphabetic() => "",
        [b'G', b'E' | b'I' | b'Y', ..] => "J",
        [b'H', b'A' | b'E' | b'I' | b'O' | b'U', ..] if !b"CGPST".contains(&back(1)) => "H",
        [b'K', ..] if back(1) == b'C' => "",
        [b'C' | b'G' | b'K' | b'Q', ..] => "K",
        [b'P', b'H', ..] | [b'V', ..] => "F",
        [b'S' | b'T', b'I', b'O' | b'A', ..] => "X",
        [b'S', b'H', ..] => return ("X", 2),
        [b'S', b'C', b'H', b'W', ..] => return ("X", 3),
        [b'T', b'H', ..] => return ("0", 2),
        [b'D', ..] => "T",
        [b'X', ..] => "KS",
        [b'Z', ..] => "S",
        [b'W' | b'Y', b'A' | b'E' | b'I' | b'O' | b'U', ..]
        | [b'B' | b'F' | b'J' | b'L' | b'M' | b'N' | b'P' | b'R' | b'S' | b'T', ..] => {
            str::from_utf8(&word[at..=at]).unwrap_or_default()
        }
        _ => "",
    };
    (single, 1)
}
