//! Functions that take a part of a text.

use std::collections::HashSet;
use std::ops::Range;

use weir_types::{Result, Type, Value, error};

use super::edit::concatenate;
use super::inspect::characters;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("substring|substr(string text, start int4) -> text", substring)
        .about("The characters from a place to the end.")
        .example("substring('Thomas' FROM 3)", "omas"),
    scalar("substring|substr(string text, start int4, count int4) -> text", substring)
        .about("A number of characters from a place on.")
        .example("substring('Thomas' FROM 2 FOR 3)", "hom"),
    scalar("left(string text, count int4) -> text", |a, _| {
        let (string, count) = (a.text(0)?, a.int(1)?);
        Ok(string[..if count < 0 { before_last(string, -count) } else { after_first(string, count) }].into())
    })
    .about("The first characters or, for a negative count, all but the last.")
    .example("left('abcde', 2)", "ab"),
    scalar("right(string text, count int4) -> text", |a, _| {
        let (string, count) = (a.text(0)?, a.int(1)?);
        Ok(string[if count < 0 { after_first(string, -count) } else { before_last(string, count) }..].into())
    })
    .about("The last characters or, for a negative count, all but the first.")
    .example("right('abcde', 2)", "de"),
    scalar("split_part(string text, delimiter text, field int4) -> text", split_part)
        .about("One of the fields between delimiters. A negative number counts from the end.")
        .example("split_part('a,b,c', ',', 2)", "b"),
    scalar("btrim(string text, characters text = ' ') -> text", |a, _| {
        Ok(a.text(0)?.trim_matches(among(a.text(1)?)).into())
    })
    .about("Drops the given characters from both ends.")
    .example("trim(BOTH 'xy' FROM 'yxTomx')", "Tom"),
    scalar("ltrim(string text, characters text = ' ') -> text", |a, _| {
        Ok(a.text(0)?.trim_start_matches(among(a.text(1)?)).into())
    })
    .about("Drops the given characters from the start.")
    .example("ltrim('007', '0')", "7"),
    scalar("rtrim(string text, characters text = ' ') -> text", |a, _| {
        Ok(a.text(0)?.trim_end_matches(among(a.text(1)?)).into())
    })
    .about("Drops the given characters from the end.")
    .example("rtrim('2.500', '0')", "2.5"),
    scalar("overlay(string text, part text, start int4) -> text", overlay)
        .about("Writes a part over the characters from a place on.")
        .example("overlay('Txxxas' PLACING 'hom' FROM 2)", "Thomas"),
    scalar("overlay(string text, part text, start int4, count int4) -> text", overlay)
        .about("Replaces a number of characters from a place on.")
        .example("overlay('Txas' PLACING 'hom' FROM 2 FOR 1)", "Thomas"),
];

/// Tests for one of `characters`, in a time that does not grow with a long list of them.
fn among(characters: &str) -> impl Fn(char) -> bool {
    const LONGEST_SEARCHED: usize = 64;
    let set = (characters.len() > LONGEST_SEARCHED).then(|| characters.chars().collect::<HashSet<char>>());
    move |c| set.as_ref().map_or_else(|| characters.contains(c), |set| set.contains(&c))
}

/// The offset in bytes that follows the first `count` characters.
pub(super) fn after_first(string: &str, count: i64) -> usize {
    let count = usize::try_from(count).unwrap_or(0).min(string.len());
    if string.as_bytes()[..count].is_ascii() {
        return count;
    }
    string.char_indices().nth(count).map_or(string.len(), |(offset, _)| offset)
}

/// The places, from 0, that `substring` takes. They may lie beyond the end.
pub(super) fn taken(a: &[Value]) -> Result<Range<i64>> {
    let start = a.int(1)? - 1;
    match a.get(2).and_then(Value::as_int) {
        Some(..0) => Err(negative_length()),
        Some(count) => Ok(start.max(0)..(start + count).max(0)),
        None => Ok(start.max(0)..i64::MAX),
    }
}

/// How much `overlay` keeps before a part of this length, and where it goes on after it.
pub(super) fn covered(a: &[Value], length: i64) -> Result<(i64, i64)> {
    let start = a.int(2)?;
    if start < 1 {
        return Err(negative_length());
    }
    let end = Type::Int4.check_int(start + a.get(3).and_then(Value::as_int).unwrap_or(length))?;
    Ok((start - 1, (end - 1).max(0)))
}

fn negative_length() -> weir_types::Error {
    error!(SUBSTRING_ERROR, "negative substring length not allowed")
}

/// The offset in bytes at which the last `count` characters start.
fn before_last(string: &str, count: i64) -> usize {
    string.char_indices().rev().take(count as usize).last().map_or(string.len(), |(offset, _)| offset)
}

pub(super) fn substring(a: &[Value], _: &Call) -> Result<Value> {
    let (string, places) = (a.text(0)?, taken(a)?);
    let rest = &string[after_first(string, places.start)..];
    Ok(rest[..after_first(rest, places.end - places.start)].into())
}

fn split_part(a: &[Value], _: &Call) -> Result<Value> {
    let (string, delimiter) = (a.text(0)?, a.text(1)?);
    let field = match a.int(2)? {
        0 => return Err(error!(INVALID_PARAMETER_VALUE, "field position must not be zero")),
        field if delimiter.is_empty() => Some(string).filter(|_| field.abs() == 1),
        field @ 1.. => string.split(delimiter).nth(field as usize - 1),
        // Delimiters that overlap are found from the left, whichever end the count starts at.
        field => (string.split(delimiter).count().checked_sub(-field as usize))
            .and_then(|index| string.split(delimiter).nth(index)),
    };
    Ok(field.unwrap_or_default().into())
}

pub(super) fn overlay(a: &[Value], _: &Call) -> Result<Value> {
    let (string, part) = (a.text(0)?, a.text(1)?);
    let (kept, resumed) = covered(a, characters(part))?;
    concatenate(&[&string[..after_first(string, kept)], part, &string[after_first(string, resumed)..]])
}
