//! Describes each word to the model. Train it again after any change.
//!
//! Few names are in the training text, so nearly all features say what kind of word this is and not which. A word's
//! capital is always weighed with how often that word has one, and with how its sentence uses capitals. Each word of a
//! capitalized phrase also sees the phrase's ends, since `Bank` settles the type of `First Pacific National Bank`.

use std::ops::Range;

use weir_tagger::{Feature, Labels, Sequence};

use super::tables::{ABROAD, LISTS, Lists, TELLING};
use super::words::{Shape, Word};
use crate::pieces::{Gap, key};

/// Of a capitalized phrase.
const MOST_WORDS: usize = 10;

/// How a sentence uses capitals.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Usual,
    None,
    /// On common words too, as in a headline.
    Many,
    Only,
}

pub fn describe(sentence: &[Word], sequence: &mut Sequence) {
    sequence.clear();
    let (style, mut phrase) = (style_of(sentence), 0..0);
    let first = sentence.iter().position(Word::may_start_name);
    for (at, word) in sentence.iter().enumerate() {
        sequence.token(u8::from(word.gap == Gap::None));
        if word.is_barred {
            sequence.allow(Labels::only(0));
            continue;
        }
        let is_first = Some(at) == first || (at > 0 && [key(":"), key("\"")].contains(&sentence[at - 1].key));
        let capital = Feature::default().number(word.has_capital().into());
        let look = Feature::default().number(word.shape as u64).number(style as u64).number(is_first.into());
        of_word(word, capital, look, sequence);
        for (offset, name) in [(-2, "-2"), (-1, "-1"), (1, "+1"), (2, "+2")] {
            let (other, name) = (at.checked_add_signed(offset).and_then(|at| sentence.get(at)), key(name).and(capital));
            match other {
                Some(other) if offset.abs() == 1 => {
                    of_neighbour(other, name, sequence);
                    sequence.add(name.and(sketch(other)).and(sketch(word)));
                    sequence.add(name.and(other.key).and(sketch(word)));
                }
                Some(other) => {
                    sequence.add(name.and(other.key));
                    sequence.add(name.and(sentence[(2 * at).wrapping_add_signed(offset) / 2].key).and(sketch(other)));
                }
                None => sequence.add(name.and(sketch(word))),
            }
        }
        if at >= phrase.end && word.has_capital() {
            phrase = phrase_from(sentence, at);
        }
        if phrase.contains(&at) {
            of_phrase(sentence, phrase.clone(), at, sequence);
        }
    }
}

fn of_word(word: &Word, capital: Feature, look: Feature, sequence: &mut Sequence) {
    let (facts, usage) = (&word.facts, &word.facts.usage);
    let habit = Feature::default().number(u64::from(usage.capitals).div_ceil(2)).and(capital);
    let mut add = |name: &str, feature: Feature| sequence.add(key(name).and(feature));
    add("bias", Feature::default());
    add("look", look);
    add("word", word.key);
    add("word", word.key.and(capital));
    if word.may_start_name() {
        add("capitals", look.number(usage.capitals.into()));
        add("capitals", capital.number(usage.capitals.into()).number(usage.frequency.into()));
        add("all capitals", capital.number(word.shape as u64).number(usage.all_capitals.into()));
        add("length", habit.number(word.shape as u64).number(facts.length.min(7).into()));
        add("noun", habit.number(usage.noun_class.into()));
        add("given", habit.number(facts.given.into()));
        add("family", habit.number(facts.family.into()));
        add("sketch", sketch(word).and(look));
        add("sketch", sketch(word).and(habit));
        // Steps that add up let a rare value learn from its neighbours.
        for (name, level) in [("capitals", usage.capitals), ("given", facts.given), ("family", facts.family)] {
            for step in [2, 4, 6, 8].into_iter().take_while(|step| level >= *step) {
                add(name, key("step").number(step.into()));
                add(name, key("step").number(step.into()).and(capital).number((usage.capitals > 3).into()));
            }
        }
        bits(word.lists).for_each(|list| add("list", key("alone").number(list).number((usage.capitals > 3).into())));
        facts.endings.iter().for_each(|ending| add("ending", ending.and(capital)));
        for mask in [0xf, 0x3f, 0xff, 0xffff] {
            add("capital cluster", habit.number((usage.capital_cluster & mask).into()).number(mask.into()));
            add("small cluster", capital.number((usage.small_cluster & mask).into()).number(mask.into()));
        }
        add("capital cluster", Feature::default().number(usage.capital_cluster.into()));
        add("lists", capital.number((word.lists & (ABROAD - 1)).into()).number((word.within.0 != 0).into()));
        bits(word.lists).for_each(|list| add("list", habit.number(list).number((word.within.0 != 0).into())));
    }
    let (lists, is_first, is_last) = word.within;
    bits(lists).for_each(|list| add("within", key("any").number(list)));
    bits(lists).for_each(|list| add("within", capital.number(list).number(is_first.into()).number(is_last.into())));
}

fn of_neighbour(word: &Word, name: Feature, sequence: &mut Sequence) {
    let (usage, named) = (&word.facts.usage, name.number(word.has_capital().into()));
    let cluster = if word.has_capital() { usage.capital_cluster } else { usage.small_cluster };
    sequence.add(name.and(word.key));
    sequence.add(name.text("shape").number(word.shape as u64).number((word.gap == Gap::None).into()));
    sequence.add(named.text("noun").number(usage.noun_class.into()));
    sequence.add(named.text("telling").number((word.lists & TELLING).into()));
    [0x3f, 0xffff].into_iter().for_each(|mask| sequence.add(named.number((cluster & mask).into()).number(mask.into())));
}

fn of_phrase(sentence: &[Word], phrase: Range<usize>, at: usize, sequence: &mut Sequence) {
    let words = &sentence[phrase.clone()];
    let place = key("phrase").number((at == phrase.start).into()).number((at + 1 == phrase.end).into());
    let head = words.iter().position(|word| word.key == key("of") || word.key == key("for")).unwrap_or(words.len());
    let (first, head) = (&words[0], &words[head.max(1) - 1]);
    let telling = |words: &[Word]| u64::from(words.iter().fold(0, |all, word| all | word.lists & TELLING));
    sequence.add(place.text("length").number(words.len().min(5) as u64));
    if words.len() > 1 {
        sequence.add(place.text("ends").and(sketch(first)).and(sketch(head)));
        sequence.add(place.text("before").number(telling(&sentence[phrase.start..at])).and(sketch(&sentence[at])));
        sequence.add(place.text("after").number(telling(&sentence[at + 1..phrase.end])));
        sequence.add(key("phrase has").number(telling(words)).number(u64::from(head.lists & TELLING)));
        sequence.add(key("head").and(head.key));
        sequence.add(key("head noun").number(head.facts.usage.noun_class.into()));
        sequence.add(key("head cluster").number(head.facts.usage.capital_cluster.into()));
        sequence.add(key("head sketch").and(sketch(head)));
        sequence.add(key("first sketch").and(sketch(first)));
    }
    for (name, other) in [("phrase after", phrase.start.checked_sub(1)), ("phrase before", Some(phrase.end))] {
        let other = other.and_then(|at| sentence.get(at));
        sequence.add(key(name).and(other.map_or(Feature::default(), |other| other.key)));
        sequence.add(key(name).number(other.map_or(0, |other| other.facts.usage.small_cluster).into()));
    }
}

/// The one thing that best sums a word up.
fn sketch(word: &Word) -> Feature {
    let (facts, sketch) = (&word.facts, Feature::default().number(word.shape as u64));
    let is_common = (1..=4).contains(&facts.usage.capitals);
    let sort = match word.lists.trailing_zeros() {
        _ if word.lists & TELLING != 0 => 30 + (word.lists & TELLING).trailing_zeros(),
        _ if is_common => 20 + u32::from(facts.given.max(facts.family) >= 5),
        list @ 0..=2 if facts.given < 7 => list,
        _ if facts.given >= facts.family.max(3) => 22,
        list @ (6 | 7) => list,
        _ if facts.family >= 3 => 23,
        list @ 0..=11 => list,
        _ => 24 + u32::from(facts.usage.capitals == 0),
    };
    sketch.number(sort.into())
}

/// Capitalized words, with the small ones that join them.
fn phrase_from(sentence: &[Word], start: usize) -> Range<usize> {
    const JOINING: [&str; 12] = ["of", "for", "the", "&", "-", "de", "al", "van", "von", "der", "bin", "la"];
    let mut end = start + 1;
    for (at, word) in sentence.iter().enumerate().skip(end).take(MOST_WORDS) {
        let is_of_name =
            sentence[end - 1].lists & TELLING != 0 || ![key("of"), key("for"), key("the")].contains(&word.key);
        if word.has_capital() && word.key != key("i") {
            end = at + 1;
        } else if word.key == key(",")
            && sentence.get(at + 1).is_some_and(|next| ["inc", "llc", "ltd"].map(key).contains(&next.key))
        {
            return start..at + 2;
        } else if !is_of_name || !JOINING.iter().any(|it| key(it) == word.key) {
            break;
        }
    }
    start..end
}

fn style_of(sentence: &[Word]) -> Style {
    let words = || sentence.iter().filter(|word| word.may_start_name() && word.facts.length > 1);
    let common =
        || words().skip(1).filter(|word| (1..=3).contains(&word.facts.usage.capitals) && word.facts.length > 3);
    match common().filter(|word| word.has_capital()).count() {
        _ if !words().any(Word::has_capital) => Style::None,
        _ if words().all(|word| word.shape == Shape::Capitals) => Style::Only,
        count if count >= 2 && count * 3 >= common().count() * 2 => Style::Many,
        _ => Style::Usual,
    }
}

/// The numbers of the lists that bear on English.
fn bits(lists: Lists) -> impl Iterator<Item = u64> {
    (0..LISTS.len() as u64).filter(move |bit| (lists & (ABROAD - 1)) >> bit & 1 == 1)
}
