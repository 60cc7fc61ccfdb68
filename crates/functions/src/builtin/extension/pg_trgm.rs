//! `pg_trgm`: how alike two strings are, by the runs of three characters that their words share.

use std::collections::{BTreeMap, BTreeSet};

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
        Ok((f64::from(similarity(a, call)?) >= threshold(THRESHOLD, 0.3, call)?).into())
    })
    .stable()
    .about("Whether the similarity reaches the setting pg_trgm.similarity_threshold, or 0.3.")
    .example("'word'::text % 'words'", "t"),
    scalar("word_similarity(word text, string text) -> float4", |a, call| best_run(a, 0, false, call).map(Value::from))
        .about("The greatest similarity of the first string to any part of the second.")
        .example("word_similarity('word', 'two words')", "0.8"),
    scalar("strict_word_similarity(word text, string text) -> float4", |a, call| {
        best_run(a, 0, true, call).map(Value::from)
    })
    .about("The greatest similarity of the first string to any whole words of the second.")
    .example("strict_word_similarity('word', 'two words')", "0.5714286"),
    scalar("<%(word text, string text) -> bool", |a, call| has_word(a, 0, call))
        .stable()
        .about("Whether the word_similarity reaches the setting pg_trgm.word_similarity_threshold, or 0.6.")
        .example("'word' <% 'two words'", "t"),
    scalar("%>(string text, word text) -> bool", |a, call| has_word(a, 1, call))
        .stable()
        .about("The operator <% with its operands swapped.")
        .example("'word' %> 'two words'", "f"),
    scalar("<<->(word text, string text) -> float4", |a, call| Ok((1.0 - best_run(a, 0, false, call)?).into()))
        .about("One less the word_similarity.")
        .example("'word' <<-> 'a word'", "0"),
    scalar("<->>(string text, word text) -> float4", |a, call| Ok((1.0 - best_run(a, 1, false, call)?).into()))
        .about("The operator <<-> with its operands swapped.")
        .example("'a word' <->> 'word'", "0"),
    scalar("show_limit() -> float4", |_, call| Ok((threshold(THRESHOLD, 0.3, call)? as f32).into()))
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
        Ok(Value::Array(distinct(a.text(0)?, 0, call)?.iter().map(|it| Value::from(String::from_iter(it))).collect()))
    })
    .about("The trigrams of a string.")
    .example("show_trgm('Hi')", r#"{"  h"," hi","hi "}"#),
];

const THRESHOLD: &str = "pg_trgm.similarity_threshold";
const WORD_THRESHOLD: &str = "pg_trgm.word_similarity_threshold";

type Trigram = [char; 3];

fn threshold(name: &str, usual: f64, call: &Call) -> Result<f64> {
    match call.context.setting(name)?.filter(|text| !text.is_empty()) {
        Some(text) => [Value::parse(&text, Type::Float8, call.context.locale())?].float(0),
        None => Ok(usual),
    }
}

/// What a distinct trigram may take, in the trees here or in the array of `show_trgm`.
const TRIGRAM_BYTES: usize = 96;
/// How many trigrams are read between two looks at the interrupt and the memory.
const STRIDE: usize = 4096;

/// In order. Each word is in lower case, after two blanks and before one.
fn trigrams(string: &str) -> impl Iterator<Item = Trigram> {
    string.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).flat_map(|word| {
        word.chars().filter_map(|c| c.to_lowercase().next()).chain([' ']).scan([' '; 3], |window, c| {
            *window = [window[1], window[2], c];
            Some(*window)
        })
    })
}

fn heed(read: usize, held: usize, call: &Call) -> Result<()> {
    if (read + 1).is_multiple_of(STRIDE) {
        call.context.interrupt().check()?;
        call.reserve(held * TRIGRAM_BYTES)?;
    }
    Ok(())
}

/// `held` trigrams are in memory already.
fn distinct(string: &str, held: usize, call: &Call) -> Result<BTreeSet<Trigram>> {
    let mut all = BTreeSet::new();
    for (at, trigram) in trigrams(string).enumerate() {
        all.insert(trigram);
        heed(at, held + all.len(), call)?;
    }
    Ok(all)
}

fn share(common: usize, left: usize, right: usize) -> f32 {
    common as f32 / (left + right - common).max(1) as f32
}

fn similarity(a: &[Value], call: &Call) -> Result<f32> {
    let left = distinct(a.text(0)?, 0, call)?;
    let right = distinct(a.text(1)?, left.len(), call)?;
    Ok(share(left.intersection(&right).count(), left.len(), right.len()))
}

/// The greatest similarity of the argument at `sought` to any run of the other's trigrams, or of its `whole_words`.
///
/// A run that ends here has the trigrams that were seen most lately, so only the last place of each is kept.
fn best_run(a: &[Value], sought: usize, whole_words: bool, call: &Call) -> Result<f32> {
    let wanted = distinct(a.text(sought)?, 0, call)?;
    // By place: the number of the word, and whether the trigram is wanted.
    let (mut places, mut latest) = (BTreeMap::new(), BTreeMap::<usize, (usize, bool)>::new());
    let (mut best, mut word, mut is_promising) = (0f32, 0, false);
    for (at, trigram) in trigrams(a.text(1 - sought)?).enumerate() {
        let (is_wanted, ends_word) = (wanted.contains(&trigram), trigram[2] == ' ');
        if let Some(before) = places.insert(trigram, at) {
            latest.remove(&before);
        }
        latest.insert(at, (word, is_wanted));
        heed(at, wanted.len() + places.len(), call)?;
        word += usize::from(ends_word);
        // A run is no worse without an end that has nothing wanted.
        is_promising |= is_wanted;
        if (whole_words && !ends_word) || !std::mem::take(&mut is_promising) {
            continue;
        }
        call.context.interrupt().check()?;
        let (mut back, mut seen, mut common) = (latest.values().rev().peekable(), 0, 0);
        while let Some(&(word, is_wanted)) = back.next() {
            (seen, common) = (seen + 1, common + usize::from(is_wanted));
            if !whole_words || back.peek().is_none_or(|(earlier, _)| *earlier != word) {
                best = best.max(share(common, wanted.len(), seen));
            }
            // Not even all that is wanted could make up for the rest of a longer run.
            if share(wanted.len(), wanted.len(), wanted.len() + seen - common) <= best {
                break;
            }
        }
    }
    Ok(best)
}

fn has_word(a: &[Value], sought: usize, call: &Call) -> Result<Value> {
    Ok((f64::from(best_run(a, sought, false, call)?) >= threshold(WORD_THRESHOLD, 0.6, call)?).into())
}
