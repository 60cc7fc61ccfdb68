//! `fuzzystrmatch`: how far apart two strings are, in spelling and in sound.

use weir_types::{Result, Value, error};

use super::{double_metaphone, metaphone};
use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar(
        "levenshtein(source text, target text, ins_cost int4 = 1, del_cost int4 = 1, sub_cost int4 = 1) -> int4",
        |a, call| Ok(call.ty.check_int(distance(a, [a.int(2)?, a.int(3)?, a.int(4)?])?)?.into()),
    )
    .about("The least cost of the insertions, deletions and substitutions that turn one string into another.")
    .example("levenshtein('kitten', 'sitting')", "3"),
    scalar("levenshtein_less_equal(source text, target text, max_d int4) -> int4", |a, _| {
        let limit = if a.int(2)? < 0 { i64::MAX } else { a.int(2)? + 1 };
        Ok(distance(a, [1; 3])?.min(limit).into())
    })
    .about("The edit distance or, if it is above a limit, some number that is too.")
    .example("levenshtein_less_equal('kitten', 'sitting', 1)", "2"),
    scalar(
        "levenshtein_less_equal(source text, target text, ins_cost int4, del_cost int4, sub_cost int4, max_d int4) -> int4",
        |a, call| {
            let limit = if a.int(5)? < 0 { i64::MAX } else { a.int(5)? + 1 };
            Ok(call.ty.check_int(distance(a, [a.int(2)?, a.int(3)?, a.int(4)?])?.min(limit))?.into())
        },
    )
    .about("The same, with a cost for each kind of edit.")
    .example("levenshtein_less_equal('kitten', 'sitting', 1, 1, 2, 9)", "5"),
    scalar("soundex|text_soundex(name text) -> text", |a, _| Ok(soundex(a.text(0)?).into()))
        .about("A letter and three digits, which English names that sound alike share.")
        .example("soundex('Robert')", "R163"),
    scalar("difference(left text, right text) -> int4", |a, _| {
        let [left, right] = [a.text(0)?, a.text(1)?].map(|name| format!("{:4}", soundex(name)));
        Ok(Value::Int(left.bytes().zip(right.bytes()).filter(|(left, right)| left == right).count() as i64))
    })
    .about("In how many of their four places the soundex codes agree.")
    .example("difference('Anne', 'Andrew')", "2"),
    scalar("metaphone(source text, max_output_length int4) -> text", |a, _| {
        Ok(metaphone::code(a.text(0)?, a.int(1)?)?.into())
    })
    .about("The consonants that an English word is spoken with, up to a number of them.")
    .example("metaphone('Knight', 10)", "NFT"),
    scalar("dmetaphone(source text) -> text", |a, _| Ok(double_metaphone::codes(a.text(0)?)[0].as_str().into()))
        .about("Up to four consonants, which names that sound alike share, whatever their origin.")
        .example("dmetaphone('Schmidt')", "XMT"),
    scalar("dmetaphone_alt(source text) -> text", |a, _| Ok(double_metaphone::codes(a.text(0)?)[1].as_str().into()))
        .about("As `dmetaphone`, for the other way in which a name may be spoken.")
        .example("dmetaphone_alt('Smith')", "XMT"),
];

/// The time is the product of the lengths.
const LONGEST: usize = 255;

fn distance(a: &[Value], [insertion, deletion, substitution]: [i64; 3]) -> Result<i64> {
    let [source, target] = [a.text(0)?, a.text(1)?].map(|text| Vec::from_iter(text.chars().take(LONGEST + 1)));
    if source.len().max(target.len()) > LONGEST {
        return Err(error!(
            INVALID_PARAMETER_VALUE,
            "levenshtein argument exceeds maximum length of {LONGEST} characters"
        ));
    }
    // The cost of turning each prefix of the source into as much of the target as has been read.
    let mut costs: Vec<i64> = (0..=source.len() as i64).map(|count| count * deletion).collect();
    for wanted in target {
        let mut diagonal = costs[0];
        costs[0] += insertion;
        for (at, given) in source.iter().enumerate() {
            let replaced = diagonal + if *given == wanted { 0 } else { substitution };
            diagonal = costs[at + 1];
            costs[at + 1] = replaced.min(diagonal + insertion).min(costs[at] + deletion);
        }
    }
    Ok(costs[source.len()])
}

fn soundex(name: &str) -> String {
    let sound = |c: char| "01230120022455012623010202".chars().nth((c as usize).wrapping_sub('A' as usize));
    let mut letters = name.chars().map(|c| c.to_ascii_uppercase()).skip_while(|c| !c.is_ascii_alphabetic());
    let Some(first) = letters.next() else { return String::new() };
    let mut before = sound(first);
    let changes = letters.map(sound).filter(|now| std::mem::replace(&mut before, *now) != *now).flatten();
    [first].into_iter().chain(changes.filter(|digit| *digit != '0')).chain(['0'; 3]).take(4).collect()
}
