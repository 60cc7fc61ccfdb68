//! Cuts a name into words, and notes how each was written.

use std::ops::Range;

use weir_spelling::fold;

use super::lexicon::{self, Facts};
use super::vocabulary::{LEADING_TITLES, PARTICLES, SUFFIXES, TITLES};

#[derive(Clone)]
pub struct Word<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Folded, with no spaces: `S.à r.l.` is `sa` and `rl`.
    pub key: String,
    pub follows_comma: bool,
    /// In quotes or brackets, as a nickname is.
    pub is_aside: bool,
    /// In capitals, where other words are not.
    pub stands_out: bool,
    /// Cut from a longer word. In Chinese and Japanese, a dot parts the names of a foreigner.
    pub is_piece: bool,
    pub facts: Facts,
}

const CONJUNCTIONS: [&str; 7] = ["&", "+", "and", "und", "et", "och", "и"];

pub fn words(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut start, mut follows_comma, mut is_aside) = (Vec::<Word>::new(), 0, false, false);
    let is_break = |sign: char| {
        sign.is_whitespace() || sign.is_control() || ",;，、()（）[]\"“”„«»\u{feff}\u{200b}".contains(sign)
    };
    for (at, sign) in text.char_indices().filter(|(_, sign)| is_break(*sign)).chain([(text.len(), ' ')]) {
        let piece = &text[start..at];
        if piece.chars().any(char::is_alphanumeric) || CONJUNCTIONS.contains(&piece) {
            let mut word = Word { follows_comma, is_aside, ..Word::new(piece, start) };
            word.is_aside |= piece.starts_with(['\'', '‘']) && piece.ends_with(['\'', '’']);
            follows_comma = false;
            words.push(word);
        }
        start = at + sign.len_utf8();
        match sign {
            ',' | ';' | '，' | '、' => follows_comma = !words.is_empty(),
            '(' | '（' | '[' => is_aside = true,
            ')' | '）' | ']' => is_aside = false,
            '"' | '“' | '”' | '„' | '«' | '»' => {
                is_aside = !is_aside && text[start..].contains(['"', '“', '”', '«', '»'])
            }
            _ => {}
        }
    }
    // "Mrs JANE McDONALD" is as much in capitals as it can be.
    let is_affix =
        |word: &Word| [&TITLES, &LEADING_TITLES, &SUFFIXES, &PARTICLES].iter().any(|list| list.has(&word.key));
    let ends_small = |word: &Word| word.text.chars().rfind(|sign| sign.is_alphabetic()).is_some_and(char::is_lowercase);
    if words.iter().any(|word| ends_small(word) && !is_affix(word) && !word.is_conjunction()) {
        words.iter_mut().for_each(|word| word.stands_out = word.key.len() > 1 && word.is_capitals());
    }
    if words.iter().all(|word| word.is_aside) {
        words.iter_mut().for_each(|word| word.is_aside = false);
    }
    words
}

impl<'a> Word<'a> {
    pub fn new(text: &'a str, start: usize) -> Word<'a> {
        let mut key = fold(text);
        // Of a double name, the first half is the likelier to be known.
        let first_half = key.find(' ').filter(|at| *at > 2 && text.contains('-'));
        key.retain(|sign| sign != ' ');
        let facts = lexicon::facts(&key).or_else(|| lexicon::facts(&key[..first_half?])).unwrap_or_default();
        Word { text, start, key, follows_comma: false, is_aside: false, stands_out: false, is_piece: false, facts }
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_conjunction(&self) -> bool {
        CONJUNCTIONS.iter().any(|known| self.text.eq_ignore_ascii_case(known))
    }

    pub fn is_capitals(&self) -> bool {
        self.text.chars().any(char::is_uppercase) && !self.text.chars().any(char::is_lowercase)
    }

    /// As `S.A.` and `A/S` are.
    pub fn is_dotted(&self) -> bool {
        self.text.trim_end_matches('.').contains(['.', '/'])
    }

    /// One letter or several: `J`, `J.-P.`, `JK`.
    pub fn is_initials(&self) -> bool {
        let is_letter =
            |piece: &str| piece.chars().count() <= 1 && piece.chars().all(|it| it.is_uppercase() || it.is_lowercase());
        let is_bare = self.stands_out && self.key.len() <= 3 && !self.has_vowel();
        is_bare || self.text.split(['.', '-']).all(is_letter)
    }

    pub fn has_vowel(&self) -> bool {
        self.key.contains(['a', 'e', 'i', 'o', 'u', 'y'])
    }

    pub fn is_patronymic(&self) -> bool {
        ["vich", "vna", "ichna"].iter().any(|ending| self.key.ends_with(ending))
    }

    /// Above zero for what is more often a given name, and below for a family name.
    pub fn leaning(&self) -> i8 {
        self.facts.given as i8 - self.facts.family as i8
    }
}
