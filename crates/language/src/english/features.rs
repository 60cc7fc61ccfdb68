//! What the tagger sees of a sentence. Any change here needs the model to be trained again.

use std::borrow::Cow;

use weir_tagger::{Feature, Labels, Sequence};

use super::{EnglishWord, english_word};
use crate::{Kind, PartOfSpeech, lower, tokens};

/// Only this many bytes of a token are looked at.
const LONGEST: usize = 48;

/// The features of each token of a sentence.
pub fn describe(words: &[&str]) -> Sequence {
    let seen: Vec<Seen> = words.iter().map(|word| Seen::new(word)).collect();
    let edge = Seen::new("");
    let style = style(&seen);
    let mut sequence = Sequence::with_capacity(words.len(), words.len() * 48);
    for (at, word) in seen.iter().enumerate() {
        let near = |offset| at.checked_add_signed(offset).and_then(|at| seen.get(at)).unwrap_or(&edge);
        let (before, after) = (near(-1), near(1));
        let is_first = at == 0 || matches!(&*before.lowered, "\"" | "“" | ":" | "(" | "-" | "." | "*");
        let case = Feature::named("case").number(word.case as u64).number(is_first.into()).number(style);
        sequence.token(0);
        sequence.allow(word.allowed);
        word.add_spelling(&mut sequence);
        let mut add = |name: u64, first: Feature, second: Feature| sequence.add(first.and(second).number(name));
        let none = Feature::default();
        add(0, none, none);
        add(1, case, none);
        add(2, case, none.number(word.entry.capitals.into()));
        add(3, case, word.likeliest);
        add(4, case, none.text(word.entry.tags[1]).number(word.entry.is_common().into()));
        add(5, none.number(word.case as u64).number(style), none.number(before.case as u64).number(after.case as u64));
        for (name, other) in [(10, before), (20, after)] {
            add(name, other.word, none);
            add(name + 1, other.word, word.word);
            add(name + 2, other.tags, none);
            add(name + 3, other.likeliest, word.tags);
            add(name + 4, other.likeliest, word.word);
            add(name + 5, other.word, word.likeliest);
            add(name + 6, other.cluster(6), none);
            add(name + 7, other.cluster(16), none);
            add(name + 8, other.shape, none);
            add(name + 9, other.likeliest, none);
        }
        for (name, other, between) in [(30, near(-2), before), (40, near(2), after)] {
            add(name, other.word, none);
            add(name + 1, other.likeliest, none);
            add(name + 2, other.likeliest.and(between.likeliest), word.likeliest);
        }
        add(50, before.likeliest.and(after.likeliest), word.likeliest);
        // Whether a verb is near tells an auxiliary from a verb, and a conjunction from a preposition.
        let clause =
            seen[at + 1..].iter().take(6).take_while(|it| !matches!(it.first_tag, "," | "." | "IN" | "CC" | "TO"));
        let verb = clause.map(|it| it.first_tag).find(|tag| tag.starts_with("VB") || *tag == "MD").unwrap_or_default();
        add(51, none.text(verb), word.word);
        add(52, none.text(verb), word.likeliest);
    }
    sequence
}

/// The tags that a token of its kind can have.
pub fn allowed_tags(word: &str) -> Labels {
    Seen::new(word).allowed
}

#[derive(Clone, Copy, PartialEq)]
enum Case {
    None,
    Lower,
    Capital,
    Upper,
    Mixed,
}

/// What is worked out once for each token.
struct Seen<'a> {
    lowered: Cow<'a, str>,
    entry: EnglishWord,
    case: Case,
    allowed: Labels,
    word: Feature,
    shape: Feature,
    tags: Feature,
    first_tag: &'static str,
    /// The first tag, or else the shape and ending.
    likeliest: Feature,
}

impl<'a> Seen<'a> {
    fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(LONGEST)];
        let lowered = lower(text, None);
        let entry = english_word(&lowered);
        let case = match (text.contains(char::is_uppercase), text.contains(char::is_lowercase)) {
            (false, false) => Case::None,
            (false, true) => Case::Lower,
            (true, false) if text.len() > 1 => Case::Upper,
            _ if text.chars().skip(1).any(char::is_uppercase) => Case::Mixed,
            _ => Case::Capital,
        };
        let kind = if text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            Kind::Word
        } else {
            tokens(text, None).next().filter(|token| token.text == text).map_or(Kind::Word, |token| token.kind)
        };
        let allowed = match kind {
            Kind::Url | Kind::Email | Kind::Handle => Labels::only(PartOfSpeech::Propn as u8),
            Kind::Emoticon => Labels::only(PartOfSpeech::Sym as u8),
            Kind::Word if text.contains(char::is_alphanumeric) => Labels::ANY.except(PartOfSpeech::Punct as u8),
            _ => Labels::ANY,
        };
        let shape = shape(text).number(kind as u64);
        let is_name = entry.tags[0].is_empty() || (case != Case::Lower && entry.is_name());
        let tags = entry.tags[usize::from(is_name)];
        let first_tag = tags.split(' ').next().unwrap_or_default();
        let likeliest = match first_tag {
            "" if kind == Kind::Number => Feature::named("CD"),
            "" => Feature::named("unknown").number(case as u64).text(entry.classes),
            _ => Feature::named(first_tag),
        };
        let word = Feature::named("word").text(&lowered);
        Self { lowered, entry, case, allowed, word, shape, tags: Feature::named(tags), first_tag, likeliest }
    }

    /// The first steps of the path to the cluster of the word as it is written.
    fn cluster(&self, steps: u32) -> Feature {
        let [plain, capital] = self.entry.clusters;
        let cluster = if plain == 0 || (self.case != Case::Lower && capital != 0) { capital } else { plain };
        path(cluster, steps)
    }

    fn add_spelling(&self, sequence: &mut Sequence) {
        let bytes = self.lowered.as_bytes();
        [self.word, self.shape, self.tags, self.likeliest].into_iter().for_each(|feature| sequence.add(feature));
        for length in (1..=4).filter(|&length| length < bytes.len()) {
            sequence.add(Feature::named("suffix").bytes(&bytes[bytes.len() - length..]));
        }
        for length in (2..=3).filter(|&length| length + 2 < bytes.len()) {
            sequence.add(Feature::named("prefix").bytes(&bytes[..length]));
        }
        sequence.add(Feature::named("classes").text(self.entry.classes));
        sequence.add(Feature::named("capitals").number(self.entry.capitals.into()));
        self.entry.tags[0].split(' ').for_each(|tag| sequence.add(Feature::named("may be").text(tag)));
        for steps in [4, 6, 10, 16] {
            sequence.add(self.cluster(steps));
        }
        for steps in [8, 16] {
            sequence.add(Feature::named("in lower case").and(path(self.entry.clusters[0], steps)));
        }
    }
}

fn path(cluster: u16, steps: u32) -> Feature {
    let start = if cluster == 0 { u64::MAX } else { u64::from(cluster) & ((1 << steps) - 1) };
    Feature::named("cluster").number(steps.into()).number(start)
}

/// The kinds of a token's characters, with each run as one: `Xx-d` for "Covid-19".
fn shape(text: &str) -> Feature {
    let kind = |sign: char| match sign {
        _ if sign.is_uppercase() => 'X',
        _ if sign.is_alphabetic() => 'x',
        _ if sign.is_numeric() => 'd',
        '$' | '£' | '€' | '¥' | '₹' => '$',
        _ => sign,
    };
    let mut last = None;
    let kinds = text.chars().map(kind).filter(|&kind| last.replace(kind) != Some(kind));
    kinds.take(6).fold(Feature::named("shape"), |shape, kind| shape.number(kind.into()))
}

/// How the writer uses capitals, which says what one is worth: never, as usual, or on most words.
fn style(sentence: &[Seen]) -> u64 {
    let words = sentence.iter().filter(|word| word.case != Case::None);
    let ordinary = || words.clone().filter(|word| word.entry.is_common() && !word.entry.is_name());
    let capitals = ordinary().filter(|word| word.case != Case::Lower).count();
    if words.clone().all(|word| word.case == Case::Lower) {
        0
    } else if capitals > 1 && capitals * 2 > ordinary().count() {
        2
    } else {
        1
    }
}
