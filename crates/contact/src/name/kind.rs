//! Tells a company's name from a person's: by rule where one word settles it, and otherwise by a trained model.
//!
//! The model was trained on American names. So that it carries over, it sees mostly what the lexicon says of each word,
//! and neither capitals nor words that are not English. `cargo xtask train names` writes it.

use std::sync::LazyLock;

use weir_tagger::{Feature, Model, Sequence};

use super::eastern;
use super::vocabulary::{
    BUILDINGS, COMPOUND_ENDINGS, LATE_SUFFIXES, LEADING_TITLES, OF_ORGANISATIONS, PARTICLES, SUFFIXES, TITLES,
};
pub use super::word::{Word, words};

pub const LABELS: [&str; 2] = ["person", "company"];

/// Whether it is a company's, if that is certain.
pub fn by_rule(text: &str, words: &[Word]) -> Option<bool> {
    if words.iter().all(|word| word.text.chars().all(|sign| eastern::is_ideographic(sign) || sign == '·')) {
        return Some(eastern::is_organisation(text));
    }
    let own = || words.iter().filter(|word| !word.is_aside);
    let is_titled = own().any(|word| TITLES.has(&word.key) || SUFFIXES.has(&word.key) || word.text == "Hon.");
    let is_telling = |word: &Word| {
        let is_compound = |ending: &&str| word.key.len() > ending.len() + 2 && word.key.ends_with(ending);
        let is_family = word.facts.family > 0 && (is_titled || (words.len() == 2 && words[1].follows_comma));
        (OF_ORGANISATIONS.has(&word.key) && !is_family)
            || COMPOUND_ENDINGS.iter().any(is_compound)
            || [".com", ".net", ".org", ".io"].iter().any(|ending| word.text.ends_with(ending))
    };
    if own().any(is_telling) || words.windows(2).any(|pair| pair[0].is_conjunction() && pair[1].key == "co") {
        return Some(true);
    }
    let own: Vec<&Word> = own().collect();
    is_person(&own, is_titled).then_some(false)
}

fn is_person(words: &[&Word], is_titled: bool) -> bool {
    use Class::{Either, English, Family, Given, Initials, Number, Particle, Possessive, Title, Unknown};
    let classes: Vec<Class> = words.iter().map(|word| class(word)).collect();
    let are_names =
        |classes: &[Class]| classes.iter().all(|it| matches!(it, Given | Family | Initials | Particle | Unknown));
    let comma = words.iter().position(|word| word.follows_comma);
    match classes[..] {
        // An occupation may follow.
        [Given, Family | Either, English | Title, ..] if comma == Some(2) => true,
        [_, Initials, Family | Either | English] if words[0].facts.given > 3 => true,
        [_, _] if eastern::is_whole_name(words[0], words[1]) || eastern::is_whole_name(words[1], words[0]) => true,
        [Family, Class::Acronym] if words[1].is_initials() && words[1].key.len() == 2 => true,
        [Given, Either] | [Given, Particle, ..]
            if !words[0].facts.is_english && words.len() < 5 && !BUILDINGS.has(&words[1].key) =>
        {
            true
        }
        [Either, Family] if words[0].facts.given > 0 && !words[1].facts.is_english => true,
        // A trade is mostly in the plural, or ends in -ing.
        [Given, English] if !words[0].facts.is_english && words[0].facts.given > 3 => {
            !words[1].key.ends_with(['s', 'g'])
        }
        [Title, English] if is_titled => true,
        [.., English | Number] | [_, Possessive, ..] => false,
        _ if is_titled => classes.iter().filter(|class| **class == English).count() < 2,
        [_, Given | Initials] | [Particle, _, Given | Family | Initials, ..]
            if comma == Some(1 + usize::from(words.len() > 2)) =>
        {
            true
        }
        _ if words.last().is_some_and(|last| BUILDINGS.has(&last.key)) => {
            words.len() == 2 && classes[0] == Given && !words[0].facts.is_english
        }
        _ if !are_names(&classes) => false,
        [Given, _] | [Given, _, _] | [Unknown, Family] => true,
        [Particle, Family] => words[0].facts.given > 0,
        [_, Given | Initials, ..] => comma == Some(1) || words.iter().any(|word| word.is_patronymic()),
        _ => false,
    }
}

pub fn by_model(words: &[Word]) -> bool {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        Model::from_bytes(include_bytes!("../../words/kind.model"))
            .expect("the built-in model has this version's format")
    });
    MODEL.label(&as_one_token(words)) == [1]
}

/// The whole name takes one label.
pub fn as_one_token(words: &[Word]) -> Sequence {
    let mut sequence = Sequence::default();
    sequence.token(0);
    let own: Vec<Word> = words.iter().filter(|word| !word.is_aside).cloned().collect();
    sequence.add(Feature::named("count").number(own.len().min(5) as u64));
    sequence.add(own.iter().fold(Feature::named("classes"), |all, word| all.number(class(word) as u64)));
    (0..own.len()).for_each(|at| add_features(&own, at, &mut sequence));
    sequence
}

pub fn add_features(words: &[Word], at: usize, sequence: &mut Sequence) {
    let (word, facts) = (&words[at], words[at].facts);
    let (own, place) = (class(word), u64::from(at == 0) + 2 * u64::from(at + 1 == words.len()));
    let before = at.checked_sub(1).map_or(u64::MAX, |at| class(&words[at]) as u64);
    let named = |name| Feature::named(name).number(place);
    sequence.add(Feature::named("class").number(own as u64));
    sequence.add(named("place").number(own as u64));
    sequence.add(Feature::named("pair").number(before).number(own as u64).number(word.follows_comma.into()));
    sequence.add(named("given").number(facts.given.div_ceil(2).into()).number(facts.is_english.into()));
    sequence.add(named("family").number(facts.family.div_ceil(2).into()).number(facts.is_english.into()));
    if facts.is_english {
        sequence.add(Feature::named("word").text(&word.key).number((at == 0).into()));
    } else if own == Class::Unknown {
        sequence.add(Feature::named("ending").text(&word.key[word.key.len().saturating_sub(3)..]));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Conjunction,
    Number,
    Possessive,
    Title,
    Suffix,
    Initials,
    Particle,
    Given,
    Family,
    /// An English word that is also a name, though a rare one.
    Either,
    English,
    Acronym,
    Unknown,
}

pub fn class(word: &Word) -> Class {
    let (key, facts) = (word.key.as_str(), word.facts);
    match facts.given.max(facts.family) {
        _ if word.is_conjunction() => Class::Conjunction,
        _ if TITLES.has(key) || (LEADING_TITLES.has(key) && key != "general") => Class::Title,
        _ if SUFFIXES.has(key) || (LATE_SUFFIXES.has(key) && key.len() > 1) => Class::Suffix,
        _ if key.contains(|sign: char| sign.is_ascii_digit()) => Class::Number,
        _ if ["'s", "'S", "’s"].iter().any(|ending| word.text.ends_with(ending)) => Class::Possessive,
        _ if key.len() == 1 || (word.is_initials() && word.text.contains('.')) => Class::Initials,
        _ if PARTICLES.has(key) => Class::Particle,
        0 if eastern::is_family(word) => Class::Family,
        0 if facts.is_english => Class::English,
        0 if word.text.split_once('.').is_some_and(|(first, rest)| first.len() == 1 && rest.len() > 3) => Class::Family,
        0 if word.text.contains('&') || (key.len() < 5 && (word.stands_out || !word.has_vowel())) => Class::Acronym,
        0 => Class::Unknown,
        1..=3 if facts.is_english => Class::Either,
        _ if word.leaning() > 0 => Class::Given,
        _ => Class::Family,
    }
}
