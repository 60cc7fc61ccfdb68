//! Taking a `tsvector` apart, and editing it.

use std::collections::BTreeSet;

use weir_functions::{Arguments, Call, Definition, RowSource, scalar, table};
use weir_tsearch::vectors::{concatenate, edited};
use weir_types::search::{Entry, Position, VectorBuilder, WEIGHTS, weight_of};
use weir_types::{Result, Value, error};

use super::rows;

pub const FUNCTIONS: &[Definition] = &[
    scalar("||(left tsvector, right tsvector) -> tsvector", |a, _| concatenate(a.ts_vector(0)?, a.ts_vector(1)?))
        .about("One document after the other.")
        .example("'a:1 b:2'::tsvector || 'a:1'", "'a':1,3 'b':2"),
    scalar("length(vector tsvector) -> int4", |a, _| Ok((a.ts_vector(0)?.len() as i64).into()))
        .about("The number of distinct lexemes.")
        .example("length('a:1,3 b:2'::tsvector)", "2"),
    scalar("strip(vector tsvector) -> tsvector", |a, _| edited(a.ts_vector(0)?, |_| Some([])))
        .about("The lexemes without their positions and weights.")
        .example("strip('a:1A b:2')", "'a' 'b'"),
    scalar("setweight(vector tsvector, weight char) -> tsvector", set_weight)
        .about("Gives every position the weight A, B, C or D.")
        .example("setweight('a:1 b:2', 'A')", "'a':1A 'b':2A"),
    scalar("setweight(vector tsvector, weight char, lexemes text[]) -> tsvector", set_weight)
        .about("The same, for these lexemes only.")
        .example("setweight('a:1 b:2', 'A', '{b}')", "'a':1 'b':2A"),
    scalar("ts_delete(vector tsvector, lexemes text|text[]) -> tsvector", |a, _| {
        let unwanted = lexemes(a.value(1)?);
        edited(a.ts_vector(0)?, |entry| (!unwanted.contains(entry.text())).then(|| entry.positions()))
    })
    .about("The document without a lexeme, or without several.")
    .example("ts_delete('a:1 b:2', 'a')", "'b':2"),
    scalar("ts_filter(vector tsvector, weights char[]) -> tsvector", filter)
        .about("Only the positions that have these weights.")
        .example("ts_filter('a:1A,3 b:2', '{a}')", "'a':1A"),
    scalar("array_to_tsvector(lexemes text[]) -> tsvector", from_array)
        .about("A document of these lexemes, as they are.")
        .example("array_to_tsvector('{b, a, b}')", "'a' 'b'"),
    scalar("tsvector_to_array(vector tsvector) -> text[]", |a, _| {
        Ok(Vec::from_iter(a.ts_vector(0)?.entries().map(|entry| Value::from(entry.text()))).into())
    })
    .about("The lexemes of a document.")
    .example("tsvector_to_array('b:1 a:2')", "{a,b}"),
    table("unnest(tsvector tsvector) -> lexeme text, positions int2[], weights text[]", unnest)
        .about("A row for each lexeme of a document.")
        .example("weights FROM unnest('a:1A,3'::tsvector)", "{A,D}"),
];

fn weight(letter: &Value) -> Result<u8> {
    let missing = || error!(NULL_VALUE_NOT_ALLOWED, "weight array may not contain nulls");
    weight_of(letter.as_letter().ok_or_else(missing)?).ok_or_else(|| {
        error!(INVALID_PARAMETER_VALUE, "unrecognized weight: \"{letter}\"").with_hint("The weights are A, B, C and D.")
    })
}

/// One, or those of an array.
fn lexemes(given: &Value) -> BTreeSet<&str> {
    given.as_array().unwrap_or(std::slice::from_ref(given)).iter().filter_map(Value::as_str).collect()
}

fn set_weight(a: &[Value], _: &Call) -> Result<Value> {
    let (weight, only) = (weight(a.value(1)?)?, a.get(2).map(lexemes));
    edited(a.ts_vector(0)?, |entry| {
        let is_meant = only.as_ref().is_none_or(|only| only.contains(entry.text()));
        Some(entry.positions().map(move |it| if is_meant { Position::new(it.place().into(), weight) } else { it }))
    })
}

fn filter(a: &[Value], _: &Call) -> Result<Value> {
    let wanted = a.array(1)?.iter().try_fold(0u8, |all, letter| weight(letter).map(|weight| all | 1 << weight))?;
    edited(a.ts_vector(0)?, |entry| {
        let kept = entry.positions().filter(move |position| wanted >> position.weight() & 1 == 1);
        kept.clone().next().map(|_| kept)
    })
}

fn from_array(a: &[Value], _: &Call) -> Result<Value> {
    match a.array(0)?.iter().map(Value::as_str).find(|lexeme| lexeme.is_none_or(str::is_empty)) {
        Some(None) => return Err(error!(NULL_VALUE_NOT_ALLOWED, "lexeme array may not contain nulls")),
        Some(_) => return Err(error!(ZERO_LENGTH_CHARACTER_STRING, "lexeme array may not contain empty strings")),
        None => {}
    }
    let mut builder = VectorBuilder::default();
    lexemes(a.value(0)?).into_iter().try_for_each(|lexeme| builder.push(lexeme.as_bytes(), []))?;
    Ok(builder.finish())
}

fn unnest(a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let list = |entry: Entry, item: fn(Position) -> Value| {
        Value::from((!entry.is_stripped()).then(|| Vec::from_iter(entry.positions().map(item))))
    };
    let row = |entry: Entry| {
        let places = list(entry, |position| i32::from(position.place()).into());
        [entry.text().into(), places, list(entry, |position| Value::letter(WEIGHTS[usize::from(position.weight())]))]
    };
    rows(a.ts_vector(0)?.entries().map(row), call)
}
