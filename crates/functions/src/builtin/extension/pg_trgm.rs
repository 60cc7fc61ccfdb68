//! `pg_trgm`: how alike two strings are, by the runs of three characters that their words share.

use std::collections::BTreeSet;

use weir_types::{Result, Type, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("similarity(left text, right text) -> float4", |a, call| similarity(a, call).map(Value::from))
        .about("The share of their trigrams that both strings have, from 0 to 1.")
        .example("similarity('word', 'two words')", "0.36363637"),
    scalar("<->(left text, right text) -> float4", |a, call| Ok((1.0 - similarity(a, call)?).into()))
        .about("One less the similarity.")
        .example("'word' <-> 'WORD'", "0"),
    scalar("%(left text, right text) -> bool", |a, call| {
        Ok((f64::from(similarity(a, call)?) >= threshold(call)?).into())
    })
    .stable()
    .about("Whether the similarity reaches the setting pg_trgm.similarity_threshold, or 0.3.")
    .example("'word'::text % 'words'", "t"),
    scalar("show_limit() -> float4", |_, call| Ok((threshold(call)? as f32).into()))
        .stable()
        .about("The similarity that the operator % asks for.")
        .example("show_limit()", "0.3"),
    scalar("set_limit(limit float4) -> float4", |a, call| match a.float(0)? {
        0.0..=1.0 => call.context.set_setting(THRESHOLD, Some(&a[0].to_string()), false).map(|_| a[0].clone()),
        _ => Err(error!(
            INVALID_PARAMETER_VALUE,
            "{} is outside the valid range for parameter \"{THRESHOLD}\" (0 .. 1)", a[0]
        )),
    })
    .volatile()
    .about("Changes the similarity that the operator % asks for.")
    .example("set_limit(0.3)", "0.3"),
    scalar("show_trgm(string text) -> text[]", |a, call| {
        Ok(Value::Array(trigrams(a.text(0)?, call)?.iter().map(|it| Value::from(String::from_iter(it))).collect()))
    })
    .about("The trigrams of a string.")
    .example("show_trgm('Hi')", r#"{"  h"," hi","hi "}"#),
];

const THRESHOLD: &str = "pg_trgm.similarity_threshold";

fn threshold(call: &Call) -> Result<f64> {
    match call.context.setting(THRESHOLD)?.filter(|text| !text.is_empty()) {
        Some(text) => [Value::parse(&text, Type::Float8, call.context.locale())?].float(0),
        None => Ok(0.3),
    }
}

/// Each word is in lower case, after two blanks and before one.
fn trigrams(string: &str, call: &Call) -> Result<BTreeSet<[char; 3]>> {
    let mut all = BTreeSet::new();
    for word in string.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let mut window = [' '; 3];
        for c in word.chars().filter_map(|c| c.to_lowercase().next()).chain([' ']) {
            window = [window[1], window[2], c];
            all.insert(window);
            call.reserve(2 * all.len() * size_of::<[char; 3]>())?;
        }
    }
    Ok(all)
}

fn similarity(a: &[Value], call: &Call) -> Result<f32> {
    let (left, right) = (trigrams(a.text(0)?, call)?, trigrams(a.text(1)?, call)?);
    let shared = left.intersection(&right).count();
    Ok(shared as f32 / (left.len() + right.len() - shared).max(1) as f32)
}
