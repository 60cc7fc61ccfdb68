//! Tells a name from what else is typed into a field for one.
//!
//! Losing a real name is worse than keeping a false one, so one word that could be a name saves the whole text.

use super::vocabulary::{List, PARTICLES, PLACEHOLDERS};
use super::word::Word;
use super::{kind, legal};

/// A name may be in its own script and in Latin.
const MOST_SCRIPTS: u32 = 2;
const KEYBOARD_ROWS: [&str; 7] =
    ["qwertyuiop", "asdfghjkl", "zxcvbnm", "qwertzuiop", "yxcvbnm", "azertyuiop", "qsdfghjklm"];
/// The fewest words of a sentence, and of a text that is prose by its length alone.
const SENTENCE: usize = 5;
const LONG: usize = 8;

/// English words that sentences have and names seldom do.
static OF_SENTENCES: List = List::new(
    "is are was were been am has have had does did not dont cannot would should could please this that these those it i \
    you we they she him her me my your our their what which who when because but if about just very",
);

pub fn is_nonsense(text: &str, words: &[Word]) -> bool {
    words.iter().all(is_filler)
        || is_one_letter(text)
        || weir_spelling::scripts(text) > MOST_SCRIPTS
        || is_prose(text, words)
}

fn is_filler(word: &Word) -> bool {
    let is_repeated = word.key.len() > 2 && word.key.bytes().all(|letter| letter == word.key.as_bytes()[0]);
    let is_unknown = word.facts.given == 0 && word.facts.family == 0 && !word.facts.is_english;
    (is_repeated && word.text != "AAA")
        || word.is_conjunction()
        || PLACEHOLDERS.has(&word.key)
        || (word.text.is_ascii() && (has_no_vowel(word) || (is_unknown && (is_keyed(word) || is_unspeakable(word)))))
}

/// Czech has syllables around l and r, and Welsh around w.
fn has_no_vowel(word: &Word) -> bool {
    let is_proper = word.text.starts_with(char::is_uppercase) && !word.is_capitals();
    word.key.len() > 5 && !word.has_vowel() && !(is_proper && word.key.contains(['l', 'r', 'w']))
}

/// Six consonants in a row. An h or a z is mostly half of one, as in `szcz` and `tskh`.
fn is_unspeakable(word: &Word) -> bool {
    let mut runs = word.key.split(|sign: char| "aeiouylrw".contains(sign) || sign.is_ascii_digit());
    !word.is_capitals() && runs.any(|run| run.bytes().filter(|letter| !b"hz".contains(letter)).count() >= 6)
}

/// Whether it is made of runs of three or more neighbouring keys, or has a run of six.
fn is_keyed(word: &Word) -> bool {
    let key = word.key.as_bytes();
    let is_run = |keys: &[u8]| {
        let mut stretches = KEYBOARD_ROWS.iter().flat_map(|row| row.as_bytes().windows(keys.len()));
        stretches.any(|stretch| stretch == keys || stretch.iter().rev().eq(keys))
    };
    // Whether each start of the word is made of runs. Any run can be cut into some of three to five keys.
    let mut is_covered = vec![true];
    for end in 1..=key.len() {
        is_covered.push((3..=end.min(5)).any(|length| is_covered[end - length] && is_run(&key[end - length..end])));
    }
    // Three keys may be an acronym, or a short name.
    let is_long_enough = key.len() > 3 || (key.len() == 3 && !word.text.contains(char::is_uppercase));
    (is_long_enough && is_covered[key.len()]) || key.windows(6).any(is_run)
}

/// One Chinese character is a name, and so is `3M`.
fn is_one_letter(text: &str) -> bool {
    let mut signs = text.chars().filter(|sign| sign.is_alphanumeric());
    signs.next().is_some_and(|first| first.is_uppercase() || first.is_lowercase()) && signs.next().is_none()
}

fn is_prose(text: &str, words: &[Word]) -> bool {
    let is_small = |word: &Word| word.text == "I" || word.is_conjunction() || word.text.starts_with(char::is_lowercase);
    if words.len() < SENTENCE || !words[1..].iter().all(is_small) || legal::find(text, words, false).is_some() {
        return false;
    }
    let is_name = |word: &&Word| {
        let facts = word.facts;
        PARTICLES.has(&word.key) || facts.given > 3 || (!facts.is_english && facts.given.max(facts.family) > 0)
    };
    let telling = words.iter().filter(|word| OF_SENTENCES.has(&word.key)).count();
    let has_few_names = 2 * words.iter().filter(is_name).count() < words.len();
    has_few_names && (telling > 1 || ((telling > 0 || words.len() >= LONG) && kind::by_rule(text, words) != Some(true)))
}
