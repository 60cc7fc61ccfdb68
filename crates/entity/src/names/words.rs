//! Joins pieces into the words and sentences that the model labels, and looks each word up.
//!
//! `O'Neill`, `U.S.`, `AT&T` and `Mr.` are one word each. A hyphen is a word, and so is `'s`.

use std::ops::Range;

use foldhash::HashMap;
use weir_contact::name_frequencies;
use weir_spelling::fold;
use weir_tagger::Feature;

use super::tables::{self, Lists, TELLING, Usage};
use crate::Entity;
use crate::pieces::{Class, Gap, Text, key};

/// A longer sentence is cut.
const MOST_WORDS: usize = 200;
const MOST_PIECES: usize = 12;
const CLITICS: [&str; 7] = ["s", "t", "m", "d", "ll", "re", "ve"];
const FILE_ENDINGS: [&str; 12] =
    ["pdf", "doc", "docx", "xls", "xlsx", "csv", "ppt", "pptx", "txt", "jpg", "png", "zip"];
/// They keep their dots.
const ABBREVIATIONS: [&str; 26] = [
    "mr", "mrs", "ms", "dr", "prof", "st", "mt", "ft", "jr", "sr", "inc", "corp", "co", "ltd", "pvt", "bros", "gen",
    "sen", "rep", "gov", "capt", "col", "lt", "sgt", "rev", "dept",
];

#[derive(Clone)]
pub struct Word {
    pub pieces: Range<usize>,
    /// Of its letters and digits, folded.
    pub key: Feature,
    pub shape: Shape,
    pub gap: Gap,
    /// Whether it can be no part of a name.
    pub is_barred: bool,
    pub facts: Facts,
    /// The lists that have it by itself.
    pub lists: Lists,
    /// Those of the longest name of several words that it is in, and whether it is the first word and the last.
    pub within: (Lists, bool, bool),
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub usage: Usage,
    /// From 0 to 9, how common it is as each kind of name.
    pub given: u8,
    pub family: u8,
    pub length: u8,
    /// Its last two letters, and its last three.
    pub endings: [Feature; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Small,
    Capitalized,
    Capitals,
    Initial,
    /// `iPhone`, `YouTube`.
    Mixed,
    /// Letters and digits.
    Code,
    Number,
    Clitic,
    Sign,
    /// Another script, or an entity of another type.
    Other,
}

impl Word {
    pub fn has_capital(&self) -> bool {
        matches!(self.shape, Shape::Capitalized | Shape::Capitals | Shape::Initial | Shape::Mixed)
    }

    pub fn may_start_name(&self) -> bool {
        !self.is_barred && (self.has_capital() || matches!(self.shape, Shape::Small | Shape::Code))
    }

    pub fn may_end_name(&self) -> bool {
        self.shape != Shape::Sign || self.within.2
    }
}

pub fn read(text: &Text, taken: &[Entity]) -> Vec<Word> {
    let (mut words, mut known, mut taken, mut at) = (Vec::new(), HashMap::default(), taken.iter().peekable(), 0);
    while at < text.len() {
        let bytes = text.bytes(at..at + 1);
        while taken.next_if(|entity| entity.bytes.end <= bytes.start).is_some() {}
        let limit = taken.peek().map_or(usize::MAX, |entity| entity.bytes.start);
        let (end, key, shape) = match taken.peek().filter(|_| limit < bytes.end) {
            Some(entity) => {
                let end = (at..text.len()).find(|at| text.bytes(*at..at + 1).start >= entity.bytes.end);
                (end.unwrap_or(text.len()), key("entity").text(entity.kind.name()), Shape::Other)
            }
            None => cut(text, at, limit),
        };
        let is_handle = (text.is_joined(at) && text.is_sign(at - 1, "@_")) || text.is_link(end, "_");
        let is_file = text.is_link(end, ".") && FILE_ENDINGS.iter().any(|it| self::key(it) == text.key(end + 1));
        let is_barred = shape == Shape::Other || is_handle || is_file || text.length(at) > 40;
        let (gap, facts, lists, within) = (text.gap(at), Facts::default(), 0, (0, false, false));
        let mut word = Word { pieces: at..end, key, shape, gap, is_barred, facts, lists, within };
        if word.may_start_name() {
            word.facts = *known.entry(key).or_insert_with(|| facts_of(key, text.slice(at..end)));
        }
        words.push(word);
        at = end;
    }
    find_listed(text, &mut words);
    words
}

pub fn sentences(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    let goes_on = |word: &Word, next: &Word| match next.gap {
        Gap::None => true,
        Gap::Space => ![key("."), key("!"), key("?")].contains(&word.key) || word.within.0 != 0,
        // A line that is wrapped ends in the middle of a phrase.
        Gap::Line => word.shape == Shape::Small || next.shape == Shape::Small || (word.within.0 != 0 && !word.within.2),
        Gap::Paragraph => false,
    };
    words.chunk_by(goes_on).flat_map(|sentence| sentence.chunks(MOST_WORDS))
}

/// The end, key and shape of the word here, which stays before the byte `limit`.
fn cut(text: &Text, start: usize, limit: usize) -> (usize, Feature, Shape) {
    let is_clitic = |at: usize| text.is_link(at, "'") && CLITICS.iter().any(|it| key(it) == text.key(at + 1));
    match text.class(start) {
        _ if is_clitic(start) => return (start + 2, key("'").and(text.key(start + 1)), Shape::Clitic),
        Class::Sign(_) => return (start + 1, text.key(start), Shape::Sign),
        Class::Digits => {}
        _ if text.is_latin(start) => {}
        _ => return (start + 1, key("foreign"), Shape::Other),
    }
    let is_part =
        |at: usize| (text.is_latin(at) || text.class(at) == Class::Digits) && text.bytes(at..at + 1).end <= limit;
    let is_letter = |at: usize| text.is_latin(at) && text.length(at) == 1;
    let mut end = start + 1;
    while end < start + MOST_PIECES && text.is_joined(end) {
        let is_linked = (text.is_link(end, "'&") && !is_clitic(end))
            || (text.is_link(end, ".") && is_letter(end - 1) && is_letter(end + 1));
        let next = end + usize::from(is_linked);
        if !is_part(next) {
            break;
        }
        end = next + 1;
    }
    let written = text.slice(start..end);
    let (capitals, small) = (written.matches(char::is_uppercase).count(), written.matches(char::is_lowercase).count());
    let shape = match (capitals, small) {
        (0, 0) => Shape::Number,
        _ if written.contains(char::is_numeric) => Shape::Code,
        (0, _) => Shape::Small,
        (1, 0) => Shape::Initial,
        (_, 0) => Shape::Capitals,
        (1, _) if text.is_capitalized(start) => Shape::Capitalized,
        _ if ["Mc", "Mac", "O'", "O’", "De", "Di", "La", "Le"].iter().any(|it| written.starts_with(it)) => {
            Shape::Capitalized
        }
        _ => Shape::Mixed,
    };
    let whole = if end == start + 1 { text.key(start) } else { key(&fold(written).replace(' ', "")) };
    let is_short = (is_letter(end - 1)
        && (end > start + 1 || shape == Shape::Initial)
        && whole != key("i")
        && shape != Shape::Code
        && !written.contains('&'))
        || ABBREVIATIONS.iter().any(|it| key(it) == whole);
    let has_dot = is_short && text.is_sign(end, ".") && text.is_joined(end) && !text.is_sign(end + 2, ".");
    (end + usize::from(has_dot), whole, shape)
}

fn facts_of(word: Feature, written: &str) -> Facts {
    let folded = fold(written).replace(' ', "");
    let (given, family) = name_frequencies(&folded);
    let endings = [2, 3].map(|count| key(&folded[folded.len().saturating_sub(count)..]));
    Facts { usage: tables::usage(word), given, family, length: folded.len().min(12) as u8, endings }
}

fn find_listed(text: &Text, words: &mut [Word]) {
    let mut covered = 0;
    for first in 0..words.len() {
        if words[first].is_barred || words[first].shape == Shape::Sign {
            continue;
        }
        let mut longest = None;
        for (end, lists) in tables::listed(text, words[first].pieces.start) {
            let Some(count) = words[first..].iter().position(|word| word.pieces.end >= end) else { break };
            let last = &words[first + count];
            if last.pieces.end > end && !(last.pieces.end == end + 1 && text.is_sign(end, ".")) {
                continue;
            }
            if count == 0 || lists & TELLING != 0 {
                words[first].lists |= if count == 0 { lists } else { lists & TELLING };
            }
            longest = (count > 0 && lists & !TELLING != 0).then_some((first + count, lists)).or(longest);
        }
        if let Some((last, lists)) = longest.filter(|_| first >= covered) {
            (first..=last).for_each(|at| words[at].within = (lists, at == first, at == last));
            covered = last + 1;
        }
    }
}
