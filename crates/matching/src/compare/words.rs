//! Compares texts word by word, in any order. A word counts for as much as it is rare in its column.

use smallvec::SmallVec;
use weir_spelling::edits_within;

use super::Level;
use crate::store::Store;
use crate::terms::{Form, compact, words};
use crate::tidy::has_digit;

const MOST_WORD_PAIRS: usize = 600;

pub struct Words<'a> {
    pub store: &'a Store,
    pub field: usize,
}

struct Word<'a> {
    text: &'a [u8],
    count: u32,
    /// How much of it the other text has, from 0 to 1.
    found: f32,
}

type Side<'a> = SmallVec<[Word<'a>; 12]>;

impl Words<'_> {
    /// The level and the sharers of two texts that differ. `counts` are those of the first one's words, and `count` is that of the whole.
    pub fn compare(&self, own: &[u8], counts: &[u32], count: u32, other: &[u8]) -> (Level, f32) {
        if let Some(level) = self.as_wholes(own, other) {
            return (level, count.max(self.store.count(self.field, Form::Value, other)) as f32);
        }
        let mut a = Side::from_iter(words(own).zip(counts).map(|(text, &count)| Word { text, count, found: 0.0 }));
        let mut b = Side::from_iter(words(other).map(|text| Word { text, count: 0, found: 0.0 }));
        self.align(&mut a, &mut b);
        if a.iter().all(|word| word.found == 0.0) {
            return (Level::Different, 0.0);
        }
        for word in b.iter_mut().filter(|word| word.count == 0) {
            word.count = self.store.count(self.field, Form::Word, word.text);
        }
        let all = self.store.live_records() as f32 + 1.0;
        let share = |side: &Side| {
            // In a small table no word is known to be rare, or common.
            let worth = |word: &Word| ((all + 20.0) / word.count.max(1) as f32).ln() * word.text.len().min(3) as f32;
            let (found, whole) = side
                .iter()
                .map(|word| (word.found, worth(word)))
                .fold((0.0, 0.0), |sum, (found, worth)| (sum.0 + found * worth, sum.1 + worth));
            found / whole
        };
        let (less, more) = (share(&a).min(share(&b)), share(&a).max(share(&b)));
        let level = match (less + more) / 2.0 {
            _ if less >= 0.97 => Level::Variant,
            _ if a.iter().chain(&b).all(|word| word.found > 0.0) && less >= 0.7 => Level::Misspelt,
            _ if more >= 0.88 => Level::Shortened,
            0.75.. => Level::Close,
            0.55.. => Level::Similar,
            0.38.. => Level::Partial,
            0.2.. => Level::Slight,
            _ => Level::Different,
        };
        (level, sharers(&a, all).max(count as f32))
    }

    /// Slips that split or join words.
    fn as_wholes(&self, a: &[u8], b: &[u8]) -> Option<Level> {
        if a.len().abs_diff(b.len()) > 4 {
            return None;
        }
        let (a, b) = (compact(a), compact(b));
        let digits = |text: &[u8]| SmallVec::<[u8; 32]>::from_iter(text.iter().copied().filter(u8::is_ascii_digit));
        let limit = slips(a.len().max(b.len()));
        match edits_within(&a, &b, limit)? {
            0 => Some(Level::Variant),
            _ => (digits(&a) == digits(&b)).then_some(Level::Misspelt),
        }
    }

    fn align(&self, a: &mut Side, b: &mut Side) {
        for word in a.iter_mut() {
            for other in b.iter_mut().filter(|other| other.text == word.text) {
                (word.found, other.found, other.count) = (1.0, 1.0, word.count);
            }
        }
        // The rest takes too long on prose, which has words enough that are equal.
        if a.len() * b.len() > MOST_WORD_PAIRS {
            return;
        }
        join(a, b);
        join(b, a);
        for word in a.iter_mut().filter(|word| word.found == 0.0) {
            let free = b.iter_mut().filter(|other| other.found == 0.0);
            let alike = free.filter_map(|other| Some((self.likeness(word.text, other.text)?, other)));
            if let Some((likeness, other)) = alike.reduce(|best, next| if next.0 > best.0 { next } else { best }) {
                // A misspelling is rare, and no more telling than the word that was meant.
                word.count = word.count.max(self.store.count(self.field, Form::Word, other.text));
                (word.found, other.found, other.count) = (likeness, likeness, word.count);
            }
        }
    }

    fn likeness(&self, a: &[u8], b: &[u8]) -> Option<f32> {
        let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        if has_digit(short) || has_digit(long) {
            // Letters around a number may be left off, but another digit makes another number.
            let rest = long.strip_prefix(short).or(long.strip_suffix(short))?;
            return (has_digit(short) && (!has_digit(rest) || short.len() > 4)).then_some(1.0);
        }
        if edits_within(short, long, slips(long.len())).is_some() {
            return Some(0.9);
        }
        if short[0] != long[0] {
            return None;
        }
        let mut letters = long.iter();
        let is_contraction = short.len() < 6 && short.iter().all(|letter| letters.any(|other| other == letter));
        match short.len() {
            1 => Some(0.7),
            3.. if long.starts_with(short) => Some(0.85),
            _ => (is_contraction && (short.last() == long.last() || short.len() > 2)).then_some(0.7),
        }
    }
}

/// The slips to expect in so many letters.
fn slips(length: usize) -> usize {
    usize::from(length > 4) + usize::from(length > 9)
}

/// Finds the words of `a` that `b` writes as several, or whose letters start several of its words.
fn join(a: &mut Side, b: &mut Side) {
    for word in a.iter_mut().filter(|word| word.found == 0.0 && word.text.len() > 1) {
        for start in (0..b.len()).filter(|&at| b[at].found == 0.0 && b[at].text[0] == word.text[0]).take(4) {
            let mut rest = Some(word.text);
            let joined = b[start..].iter().position(|next| {
                rest = rest.and_then(|rest| rest.strip_prefix(next.text));
                rest.is_none_or(<[u8]>::is_empty)
            });
            let run = b.get(start..start + word.text.len()).filter(|run| run.len() > 2);
            let is_initials = run.is_some_and(|run| run.iter().map(|next| &next.text[0]).eq(word.text));
            let length =
                joined.filter(|_| rest.is_some()).map(|last| last + 1).or(is_initials.then_some(word.text.len()));
            if let Some(length) = length {
                word.found = 1.0;
                b[start..start + length].iter_mut().for_each(|next| next.found = 1.0);
                break;
            }
        }
    }
}

/// About how many records hold all the words that are shared. Words come in phrases, so all but the rarest count half.
fn sharers(side: &Side, all: f32) -> f32 {
    let shares = || side.iter().filter(|word| word.found > 0.0).map(|word| (word.count as f32 / all).min(1.0));
    let rarest = shares().fold(1.0, f32::min);
    all * (rarest * shares().product::<f32>()).sqrt()
}
