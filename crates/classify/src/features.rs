//! What is counted in a text: its words, pairs of words, and runs of letters within a word.
//!
//! The runs stand in for stemming and for a spelling checker, in any language. Stored classifiers hold these hashes, so
//! a change to them needs a new version of the stored form.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use weir_language::{lower, words};

/// The lengths of runs, counting a space at each end of the word.
const RUNS: RangeInclusive<usize> = 2..=5;
/// A longer word is a code, of which only the start gives runs.
const MOST_LETTERS: usize = 40;
/// From here on, a single character may be a word.
const IDEOGRAPHS: char = '\u{2e80}';

/// A hash, whose two lowest bits are its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Feature(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Pair,
    /// Two words that are close together, in either order.
    Near,
    Run,
}

/// A way to take features from a text.
pub(crate) trait Reading {
    /// By kind: its share of a vector, or the many runs would drown the few words.
    const SHARES: [f32; 4];

    /// Gives each feature as often as it occurs.
    fn each_feature(&self, text: &str, found: &mut dyn FnMut(Feature));
}

/// How a classifier reads: its training finds out what matters.
pub(crate) struct Everything;

impl Feature {
    pub fn word(word: &str) -> Feature {
        Feature::new(Kind::Word, hash(word))
    }

    pub fn pair(first: &str, second: &str) -> Feature {
        Feature::following(hash(first), hash(second))
    }

    pub fn kind(self) -> Kind {
        [Kind::Word, Kind::Pair, Kind::Near, Kind::Run][self.0 as usize & 3]
    }

    fn new(kind: Kind, hash: u64) -> Feature {
        Feature((mix(hash) >> 32) as u32 & !3 | kind as u32)
    }

    fn following(first: u64, second: u64) -> Feature {
        Feature::new(Kind::Pair, mix(first) ^ second)
    }
}

impl Reading for Everything {
    /// Chosen by cross-validation, on short questions and on long documents.
    const SHARES: [f32; 4] = [0.2, 0.1, 0.15, 0.55];

    fn each_feature(&self, text: &str, found: &mut dyn FnMut(Feature)) {
        let mut before = [None; 3];
        for term in terms(text) {
            let word = hash(&term);
            found(Feature::new(Kind::Word, word));
            if let Some(last) = before[0] {
                found(Feature::following(last, word));
            }
            for &other in before.iter().flatten() {
                found(Feature::new(Kind::Near, mix(word.min(other)) ^ word.max(other)));
            }
            before.rotate_right(1);
            before[0] = Some(word);
            each_run(&term, RUNS, found);
        }
    }
}

pub(crate) fn each_run(word: &str, lengths: RangeInclusive<usize>, found: &mut dyn FnMut(Feature)) {
    let (mut letters, mut count) = ([' '; MOST_LETTERS + 2], 2);
    for letter in word.chars().take(MOST_LETTERS) {
        letters[count - 1] = letter;
        count += 1;
    }
    for start in 0..count {
        let mut run = 0;
        for (length, &letter) in (1..=*lengths.end()).zip(&letters[start..count]) {
            run = step(run, letter.into());
            if length >= *lengths.start() || letter >= IDEOGRAPHS {
                found(Feature::new(Kind::Run, run));
            }
        }
    }
}

/// The words in lower case, and the signs between them that may mean something, such as `?`, `$` and emoji.
pub(crate) fn terms(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut end = 0;
    words(text).map(Some).chain([None]).flat_map(move |word| {
        let between = &text[end..word.as_ref().map_or(text.len(), |word| word.start)];
        end = word.as_ref().map_or(end, |word| word.end());
        let signs = between.matches(|sign: char| !sign.is_whitespace() && !".,;'\"-’“”。，、".contains(sign));
        signs.map(Cow::Borrowed).chain(word.map(|word| lower(word.text, None)))
    })
}

/// The same on every machine and in every release.
pub(crate) fn hash(text: &str) -> u64 {
    mix(text.bytes().fold(0, |hash, byte| step(hash, byte.into())))
}

pub(crate) fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn step(hash: u64, next: u32) -> u64 {
    (hash.rotate_left(23) ^ (u64::from(next) + 1)).wrapping_mul(0x2545_f491_4f6c_dd1d)
}
