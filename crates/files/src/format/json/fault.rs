//! What is wrong with a JSON text, in words that name the cause.

use weir_types::json::{self, MAX_DEPTH, Raw};
use weir_types::{Error, Result, SqlState, error};

use crate::tally::Placed;

pub(super) const TRAILING_COMMA: &str = "it has a trailing comma";

/// The error comes with the number of line ends before it.
pub(super) fn check(text: &str) -> Result<(), (Error, u64)> {
    let Err(error) = json::parse(text) else { return Ok(()) };
    if error.code == SqlState::STATEMENT_TOO_COMPLEX {
        return Err((too_deep(), 0));
    }
    let number = error.context.as_deref().and_then(|it| it.strip_prefix("JSON data, line ")?.split_once(':'));
    let breaks = number.and_then(|(number, _)| number.parse::<u64>().ok()).map_or(0, |line| line.saturating_sub(1));
    let is_early = |(at, _): &(usize, &str)| text[..*at].matches('\n').count() as u64 <= breaks;
    let habit = outside_strings(text).find_map(|at| Some((at, habit(&text[at..])?))).filter(is_early);
    let detail = crate::clipped(error.detail.as_deref().unwrap_or_default().trim_end_matches('.'));
    Err((invalid(habit.map_or(&detail, |(_, habit)| habit)), breaks))
}

/// What people write in JSON, and it does not allow, if the text starts with it.
pub(super) fn habit(text: &str) -> Option<&'static str> {
    Some(match text.as_bytes() {
        [b'/', b'/' | b'*', ..] | [b'#', ..] => "it has a comment",
        [b'`', b'`', b'`', ..] => "it has a Markdown code fence (```)",
        [b',', rest @ ..] if matches!(rest.trim_ascii_start(), [b']' | b'}', ..]) => TRAILING_COMMA,
        [b'\'', ..] => "it has single quotes in place of double ones",
        [0xe2, 0x80, 0x9c..=0x9e, ..] => "it has typographic quotes in place of straight ones",
        _ if text.starts_with("NaN") || text.starts_with("Infinity") => "it has NaN or Infinity without quotes",
        _ => return None,
    })
}

/// Fails if an object anywhere in a valid text has a key twice, since `jsonb` would keep only the last.
pub(crate) fn check_keys(text: &str) -> Result<()> {
    let (mut keys, mut firsts, mut string) = (Vec::new(), Vec::new(), 0);
    for at in outside_strings(text) {
        match text.as_bytes()[at] {
            b'"' => string = at,
            b':' => keys.push(Raw::new(&text[string..at]).unquoted()?),
            b'{' => firsts.push(keys.len()),
            b'}' => {
                let first = firsts.pop().unwrap_or_default();
                keys[first..].sort_unstable();
                if let Some(pair) = keys[first..].windows(2).find(|pair| pair[0] == pair[1]) {
                    return Err(repeated(&pair[0]));
                }
                keys.truncate(first);
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn repeated(key: &str) -> Error {
    error!(BAD_COPY_FILE_FORMAT, "an object has the key \"{}\" twice", crate::clipped(key))
}

pub(super) fn invalid(cause: &str) -> Error {
    error!(INVALID_TEXT_REPRESENTATION, "invalid JSON: {cause}")
}

pub(super) fn too_deep() -> Error {
    error!(STATEMENT_TOO_COMPLEX, "the JSON nests more than {MAX_DEPTH} levels deep")
}

pub(super) fn at_line(error: Error, line: u64) -> Error {
    error.within(&format!("line {line}"))
}

/// The places of the characters that are in no string, and of the quotes that open one.
fn outside_strings(text: &str) -> impl Iterator<Item = usize> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        let is_outside = !is_quoted && text.is_char_boundary(at);
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = is_quoted && byte == b'\\' && !is_escaped;
        is_outside.then_some(at)
    })
}
