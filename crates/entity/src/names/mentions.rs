//! Makes the mentions of one name agree, and normalizes them.
//!
//! A name is easiest to know where it is written in full. Once `Dana Frost` is a person, so is `Frost` alone.

use foldhash::HashMap;
use weir_address::facts::country_named;
use weir_tagger::Feature;

use super::Name;
use super::tables::{CITY, COUNTRY, PLACES, TELLING};
use super::words::Word;
use crate::pieces::Text;
use crate::{Entity, Kind, overlay};

/// What a word stands for elsewhere in the text.
struct Referent {
    kind: Kind,
    /// The longer name that it is short for, unless there are several.
    full: Option<String>,
    is_from_longer: bool,
}

/// `names` are in order.
pub fn agree(text: &Text, words: &[Word], mut names: Vec<Name>) -> Vec<Entity> {
    let words_of = |name: &Name| {
        let index = |piece: usize| words.partition_point(|word| word.pieces.start < piece);
        &words[index(name.pieces.start)..index(name.pieces.end)]
    };
    names.dedup_by(|next, last| next.pieces.start < last.pieces.end);
    let mut referents = HashMap::<Feature, Referent>::default();
    for name in &names {
        let parts = words_of(name);
        let short = match (&name.kind, parts) {
            (_, [only]) if !is_common(only) => vec![only],
            (Kind::Person, [first, .., last]) => vec![first, last],
            (Kind::Organization, [first, last]) if last.lists & TELLING != 0 && first.lists & PLACES == 0 => {
                vec![first]
            }
            _ => continue,
        };
        let full = (parts.len() > 1).then(|| tidy(text.slice(name.pieces.clone())));
        for word in short.into_iter().filter(|word| word.has_capital() && word.facts.length > 2) {
            let new = || Referent { kind: name.kind.clone(), full: full.clone(), is_from_longer: full.is_some() };
            let known = referents.entry(word.key).or_insert_with(new);
            match (known.is_from_longer, &full) {
                (false, Some(_)) => *known = new(),
                (true, Some(_)) if known.full != full => known.full = None,
                _ => {}
            }
        }
    }
    let entity = |name: &Name| {
        let (bytes, only) = (text.bytes(name.pieces.clone()), Some(words_of(name)).filter(|words| words.len() == 1));
        let referent = only.filter(|it| !is_known_as(&it[0], &name.kind)).and_then(|it| referents.get(&it[0].key));
        let referent = referent.filter(|it| it.is_from_longer);
        let kind = referent.map_or(&name.kind, |it| &it.kind).clone();
        let full = referent.and_then(|it| it.full.clone());
        Entity { normalized: full.or_else(|| Some(normalized(&kind, &text.written[bytes.clone()]))), kind, bytes }
    };
    let missed = words.iter().filter(|word| word.has_capital() && !word.is_barred).filter_map(|word| {
        let starts_sentence = !text.is_on_the_line(word.pieces.start) || text.is_sign(word.pieces.start - 1, ".!?\"");
        let is_alone = !(text.is_capitalized(word.pieces.end) || (starts_sentence && is_common(word)));
        let referent = referents.get(&word.key).filter(|_| is_alone)?;
        Some(entity(&Name { kind: referent.kind.clone(), pieces: word.pieces.clone() }))
    });
    overlay(names.iter().map(entity).collect(), missed.collect())
}

/// `Paris` may be the city in a text that also names Paris Hilton.
fn is_known_as(word: &Word, kind: &Kind) -> bool {
    *kind == Kind::Place && word.lists & (COUNTRY | CITY) != 0
}

fn is_common(word: &Word) -> bool {
    (1..=4).contains(&word.facts.usage.capitals)
}

/// A country gets its English name. Two or three letters more often stand for something else than for its code.
fn normalized(kind: &Kind, written: &str) -> String {
    let letters = written.replace('.', "").to_uppercase();
    let may_be_country = letters.len() > 3 || ["US", "USA", "UK", "UAE"].contains(&letters.as_str());
    let country = (*kind == Kind::Place && may_be_country).then(|| country_named(written)).flatten();
    // `England` and `Hawaii` are found as the countries whose addresses they end.
    let country =
        country.filter(|country| letters.len() <= 3 || country.names().any(|name| name.to_uppercase() == letters));
    country.map_or_else(|| tidy(written), |country| country.name.to_owned())
}

fn tidy(written: &str) -> String {
    Vec::from_iter(written.split_whitespace()).join(" ")
}
