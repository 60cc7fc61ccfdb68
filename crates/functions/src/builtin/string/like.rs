//! `LIKE` and `ILIKE`.
//!
//! Matching needs no recursion. On a mismatch only the latest `%` takes in more of the text: whatever an earlier one
//! could take instead, the latest can too.

use weir_types::{Result, Value, error};

use super::edit::lower;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("~~(string text|bpchar, pattern text) -> bool", |a, call| Ok(like(a, call)?.into()))
        .about("LIKE: whether a pattern, in which _ is any character and % any run of them, covers the string.")
        .example("'Thomas' LIKE 'Th_m%'", "t"),
    scalar("!~~(string text|bpchar, pattern text) -> bool", |a, call| Ok((!like(a, call)?).into()))
        .about("NOT LIKE.")
        .example("'Thomas' NOT LIKE 'th%'", "t"),
    scalar("~~*(string text|bpchar, pattern text) -> bool", |a, call| Ok(ilike(a, call)?.into()))
        .about("ILIKE: LIKE with case ignored.")
        .example("'Thomas' ILIKE 'th%'", "t"),
    scalar("!~~*(string text|bpchar, pattern text) -> bool", |a, call| Ok((!ilike(a, call)?).into()))
        .about("NOT ILIKE.")
        .example("'Thomas' NOT ILIKE 'th%'", "f"),
    scalar("~~(bytes bytea, pattern bytea) -> bool", |a, call| {
        Ok(matches::<false>(a.bytes(0)?, a.bytes(1)?, call)?.into())
    })
    .about("LIKE, in which _ is any byte.")
    .example("'abc'::bytea LIKE 'a_c'", "t"),
    scalar("!~~(bytes bytea, pattern bytea) -> bool", |a, call| {
        Ok((!matches::<false>(a.bytes(0)?, a.bytes(1)?, call)?).into())
    })
    .about("NOT LIKE, in which _ is any byte.")
    .example("'abc'::bytea NOT LIKE 'a_c'", "f"),
    scalar("like_escape(pattern text, escape text) -> text", like_escape)
        .about("Rewrites a pattern with its own ESCAPE character to use the backslash.")
        .example("'50%' LIKE '50!%' ESCAPE '!'", "t"),
    scalar("like_escape(pattern bytea, escape bytea) -> bytea", |a, _| {
        let [pattern, escape] = [a.bytes(0)?, a.bytes(1)?].map(|bytes| bytes.iter().copied().map(char::from));
        Ok(Value::Bytea(with_backslashes(pattern, escape)?.chars().map(|c| c as u8).collect()))
    })
    .about("Rewrites a pattern of bytes with its own ESCAPE byte to use the backslash.")
    .example("'50%'::bytea LIKE '50!%'::bytea ESCAPE '!'", "t"),
];

/// A text can make a pattern start over once for each of its bytes.
const RETRIES_BETWEEN_CHECKS: usize = 4096;

fn like(a: &[Value], call: &Call) -> Result<bool> {
    matches::<true>(a.text(0)?.as_bytes(), a.text(1)?.as_bytes(), call)
}

fn ilike(a: &[Value], call: &Call) -> Result<bool> {
    matches::<true>(lower(a.text(0)?).as_bytes(), lower(a.text(1)?).as_bytes(), call)
}

fn matches<const UTF8: bool>(mut text: &[u8], mut pattern: &[u8], call: &Call) -> Result<bool> {
    // The pattern after the latest `%`, and the text where it was last tried.
    let mut retry: Option<(&[u8], &[u8])> = None;
    let mut retries = 0;
    while let [byte, after @ ..] = text {
        (pattern, text) = match pattern {
            [b'%'] => return Ok(true),
            [b'%', rest @ ..] => *retry.insert((rest, text)),
            [b'\\'] => return Err(error!(INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character")),
            [b'_', rest @ ..] => (rest, skip_one::<UTF8>(text)),
            [b'\\', wanted, rest @ ..] if wanted == byte => (rest, after),
            [wanted, rest @ ..] if wanted == byte && *wanted != b'\\' => (rest, after),
            _ => {
                let Some((rest, tried)) = retry else { return Ok(false) };
                retries += 1;
                if retries % RETRIES_BETWEEN_CHECKS == 0 {
                    call.context.interrupt().check()?;
                }
                *retry.insert((rest, next_start(skip_one::<UTF8>(tried), rest)))
            }
        };
    }
    Ok(pattern.iter().all(|byte| *byte == b'%'))
}

fn skip_one<const UTF8: bool>(text: &[u8]) -> &[u8] {
    let width = if UTF8 { text.first().map_or(1, |lead| lead.leading_ones().max(1)) } else { 1 };
    text.get(width as usize..).unwrap_or_default()
}

/// The text from the first place at which the pattern could start.
fn next_start<'a>(text: &'a [u8], pattern: &[u8]) -> &'a [u8] {
    match pattern {
        [] => &[],
        [b'_' | b'\\', ..] => text,
        [first, ..] => &text[memchr::memchr(*first, text).unwrap_or(text.len())..],
    }
}

fn like_escape(a: &[Value], _: &Call) -> Result<Value> {
    with_backslashes(a.text(0)?.chars(), a.text(1)?.chars()).map(Value::from)
}

fn with_backslashes<I: Iterator<Item = char>>(pattern: I, mut escapes: I) -> Result<String> {
    let (escape, None) = (escapes.next(), escapes.next()) else {
        return Err(error!(INVALID_ESCAPE_SEQUENCE, "invalid escape string")
            .with_hint("Escape string must be empty or one character."));
    };
    let (mut rewritten, mut escaped) = (String::new(), false);
    for c in pattern {
        let escapes = !escaped && Some(c) == escape;
        match c {
            _ if escapes => rewritten.push('\\'),
            '\\' if !escaped => rewritten.push_str("\\\\"),
            _ => rewritten.push(c),
        }
        escaped = escapes;
    }
    Ok(rewritten)
}
