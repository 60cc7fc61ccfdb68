//! Documents with the shape of English prose, and queries of them.
//!
//! Two words in five are stop words. The others are invented stems with a Zipf distribution, inflected as English words
//! are. A document comes back to words that it has used, and its length is skewed: 100 words on average.

use crate::messy::Dice;

const STEMS: usize = 100_000;
const STOP_WORDS: [&str; 20] = [
    "the", "of", "and", "to", "a", "in", "is", "that", "it", "was", "for", "on", "with", "as", "at", "by", "this",
    "from", "but", "not",
];
/// No version of the English stemmer takes anything off a word that ends so, but for [`INFLECTIONS`].
const ENDINGS: [&str; 6] = ["mp", "sk", "lk", "rp", "nk", "rk"];
const INFLECTIONS: [&str; 4] = ["", "s", "ed", "ing"];
const CONSONANTS: &[u8] = b"bdfghjklmnprstvz";
const VOWELS: &[u8] = b"aeiou";

/// Makes one query, given the number of documents.
pub type Ask = fn(&mut Dice, usize) -> String;

/// Each is written alike for `search` and for `websearch_to_tsquery`.
pub const QUERIES: [(&str, Ask); 6] = [
    ("a rare word", |dice, _| ranked_between(dice, 10_000, STEMS)),
    ("a middling word", |dice, _| ranked_between(dice, 500, 5000)),
    ("a common word", |dice, _| ranked_between(dice, 10, 200)),
    ("all of two or three words", |dice, count| some_words(dice, count).join(" ")),
    ("any of two or three words", |dice, count| some_words(dice, count).join(" OR ")),
    ("a phrase", phrase),
];

pub fn document(number: usize) -> String {
    let (mut dice, mut text, mut used) = (Dice::of("document", number), String::new(), Vec::new());
    let mut left_in_sentence = 0;
    for _ in 0..20 + dice.skewed(400, 8) {
        let start = text.len();
        if dice.percent(40) {
            text += STOP_WORDS[dice.skewed(STOP_WORDS.len(), 2)];
        } else {
            let rank = if !used.is_empty() && dice.percent(15) { dice.pick(&used) } else { dice.skewed(STEMS, 10) };
            used.push(rank);
            text += &word(&mut dice, rank);
        }
        if left_in_sentence == 0 {
            text[start..=start].make_ascii_uppercase();
            left_in_sentence = dice.between(6, 24);
        }
        left_in_sentence -= 1;
        text += match left_in_sentence {
            0 => ". ",
            _ if dice.percent(6) => ", ",
            _ => " ",
        };
    }
    text
}

fn word(dice: &mut Dice, rank: usize) -> String {
    let (mut word, mut rest) = (String::new(), rank / ENDINGS.len() + 1);
    while rest > 0 {
        rest -= 1;
        word.push(CONSONANTS[rest % CONSONANTS.len()].into());
        word.push(VOWELS[rest / CONSONANTS.len() % VOWELS.len()].into());
        rest /= CONSONANTS.len() * VOWELS.len();
    }
    word + ENDINGS[rank % ENDINGS.len()] + INFLECTIONS[dice.weighted(&[60, 20, 12, 8])]
}

fn ranked_between(dice: &mut Dice, low: usize, high: usize) -> String {
    let rank = dice.between(low, high - 1);
    word(dice, rank)
}

/// Those of a document, with `None` for a stop word.
fn words_of_one(dice: &mut Dice, count: usize) -> Vec<Option<String>> {
    let text = document(dice.below(count)).to_lowercase();
    let words = text.split([' ', ',', '.']).filter(|word| !word.is_empty());
    words.map(|word| (!STOP_WORDS.contains(&word)).then(|| word.to_owned())).collect()
}

/// From one document, so that something has them all.
fn some_words(dice: &mut Dice, count: usize) -> Vec<String> {
    let mut words = Vec::from_iter(words_of_one(dice, count).into_iter().flatten());
    dice.shuffle(&mut words);
    words.truncate(dice.between(2, 3));
    words
}

fn phrase(dice: &mut Dice, count: usize) -> String {
    loop {
        let words = words_of_one(dice, count);
        if let [Some(first), Some(second), ..] = &words[dice.below(words.len())..] {
            return format!("\"{first} {second}\"");
        }
    }
}
