//! Functions that make one text from another.

use std::collections::HashMap;

use weir_types::{Result, Text, Type, Value};

use super::inspect::characters;
use super::slice::after_first;
use crate::arguments::check_size;
use crate::{Arguments, Call, Definition, cast, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left text, right text) -> text", |a, _| concatenate(&[a.text(0)?, a.text(1)?]))
        .about("Joins two strings.")
        .example("'we' || 'ir'", "weir"),
    scalar("||(left text, right anynonarray) -> text", concatenate_as_text)
        .zoned()
        .about("Joins a string and the text of a value.")
        .example("'gate ' || 42", "gate 42"),
    scalar("||(left anynonarray, right text) -> text", concatenate_as_text)
        .zoned()
        .about("Joins the text of a value and a string.")
        .example("42 || ' gates'", "42 gates"),
    scalar("lower(string text) -> text", |a, _| Ok(lower(a.text(0)?).into()))
        .about("In lower case.")
        .example("lower('JOSÉ')", "josé"),
    scalar("upper(string text) -> text", |a, _| {
        let string = Text::from(a.text(0)?);
        Ok(if string.is_ascii() { string.to_ascii_uppercase() } else { string.chars().map(capital).collect() }.into())
    })
    .about("In upper case.")
    .example("upper('josé')", "JOSÉ"),
    scalar("initcap(string text) -> text", initcap)
        .about("With the first letter of each word in upper case, and the rest in lower case.")
        .example("initcap('new YORK')", "New York"),
    scalar("reverse(string text) -> text", |a, _| Ok(Value::Text(a.text(0)?.chars().rev().collect())))
        .about("The characters in reverse order.")
        .example("reverse('abc')", "cba"),
    scalar("repeat(string text, count int4) -> text", repeat)
        .about("A string several times over.")
        .example("repeat('ab', 3)", "ababab"),
    scalar("replace(string text, from text, to text) -> text", replace)
        .about("Replaces every occurrence of a part.")
        .example("replace('banana', 'an', 'o')", "booa"),
    scalar("translate(string text, from text, to text) -> text", translate)
        .about("Replaces each character of one set by its match in another, or drops it if it has none.")
        .example("translate('12345', '143', 'ax')", "a2x5"),
    scalar("lpad(string text, length int4, fill text = ' ') -> text", |a, call| {
        let (string, padding) = padded(a, call)?;
        concatenate(&[&padding, string])
    })
    .about("Fills a string on the left, or cuts it, to a length.")
    .example("lpad('7', 3, '0')", "007"),
    scalar("rpad(string text, length int4, fill text = ' ') -> text", |a, call| {
        let (string, padding) = padded(a, call)?;
        concatenate(&[string, &padding])
    })
    .about("Fills a string on the right, or cuts it, to a length.")
    .example("rpad('hi', 5, 'xy')", "hixyx"),
];

pub(super) fn concatenate(parts: &[&str]) -> Result<Value> {
    let mut joined = Text::with_capacity(check_size(parts.iter().map(|part| part.len()).sum())?);
    parts.iter().for_each(|part| joined.push_str(part));
    Ok(joined.into())
}

pub(super) fn lower(string: &str) -> Text {
    if string.is_ascii() { Text::from(string).to_ascii_lowercase() } else { string.chars().map(small).collect() }
}

/// Case changes one character into one, as the C library's does: ß has no capital.
fn capital(letter: char) -> char {
    let mut capitals = letter.to_uppercase();
    if capitals.len() == 1 { capitals.next().unwrap_or(letter) } else { letter }
}

fn small(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn concatenate_as_text(a: &[Value], call: &Call) -> Result<Value> {
    let text = |index: usize| {
        let from = call.types.get(index).copied().unwrap_or(Type::Text);
        cast(a.value(index)?.clone(), from, Type::Text, true, call.context.locale())
    };
    let both = [text(0)?, text(1)?];
    concatenate(&[both.text(0)?, both.text(1)?])
}

fn initcap(a: &[Value], _: &Call) -> Result<Value> {
    let mut in_word = false;
    let recase = |c: char| if std::mem::replace(&mut in_word, c.is_alphanumeric()) { small(c) } else { capital(c) };
    Ok(Value::Text(a.text(0)?.chars().map(recase).collect()))
}

fn repeat(a: &[Value], call: &Call) -> Result<Value> {
    // Built from pieces of this size, a long result is never held twice.
    const PIECE_BYTES: usize = 16 << 10;
    let (string, count) = (a.text(0)?, a.int(1)?.max(0) as usize);
    let bytes = call.reserve(string.len().saturating_mul(count))?;
    let piece = string.repeat(count.min(PIECE_BYTES.div_ceil(string.len().max(1))));
    let mut repeated = Text::with_capacity(bytes);
    while repeated.len() < bytes {
        repeated.push_str(&piece[..piece.len().min(bytes - repeated.len())]);
    }
    Ok(repeated.into())
}

fn replace(a: &[Value], call: &Call) -> Result<Value> {
    let (string, from, to) = (a.text(0)?, a.text(1)?, a.text(2)?);
    if from.is_empty() {
        return a.value(0).cloned();
    }
    if to.len() > from.len() {
        call.reserve(string.matches(from).count().saturating_mul(to.len() - from.len()).saturating_add(string.len()))?;
    }
    Ok(string.replace(from, to).into())
}

fn translate(a: &[Value], _: &Call) -> Result<Value> {
    let (mut matches, mut to) = (HashMap::new(), a.text(2)?.chars());
    for from in a.text(1)?.chars() {
        matches.entry(from).or_insert(to.next());
    }
    let translated: Text = a.text(0)?.chars().filter_map(|c| matches.get(&c).copied().unwrap_or(Some(c))).collect();
    check_size(translated.len())?;
    Ok(translated.into())
}

/// What is kept of the string, and the padding that brings it to the length.
fn padded<'a>(a: &'a [Value], call: &Call) -> Result<(&'a str, String)> {
    let (string, length, fill) = (a.text(0)?, a.int(1)?, a.text(2)?);
    let kept = &string[..after_first(string, length)];
    let missing = check_size((length - characters(kept)).max(0) as usize)?;
    call.reserve(missing.saturating_mul(fill.len()) / fill.chars().count().max(1))?;
    Ok((kept, fill.chars().cycle().take(missing).collect()))
}
