//! The keys of a word. Each starts with a byte that says what follows, in lower case and without accents:
//!
//! | first byte | what follows | which serves |
//! |---|---|---|
//! | its language's number | the stem | every search |
//! | [`SPELLED`] | the word itself, if it is not its own stem | prefixes and typos, which stems would distort |
//! | [`ACCENTED`] | likewise, if it had accents | also a query without them, which may be stemmed differently |
//!
//! A query is too short to tell its language by. So where each row has its own, a word is stemmed in every language, and
//! each stem meets only the rows of that language. Keys are never stored, so the numbers may change.

use std::borrow::Cow;
use std::sync::LazyLock;

use weir_language::{Language, lower};
use weir_postings::{KeySet, Keys, Term};
use weir_types::{Result, error};

use crate::piece::{each_piece, unaccented};

const UNSTEMMED: u8 = 0;
const SPELLED: u8 = 254;
const ACCENTED: u8 = 255;
/// In one row. No text of 10 MB has as many.
const MOST_WORDS: usize = 10_000_000;
/// In characters. A longer word has no typos forgiven.
const LONGEST_FUZZY: usize = 40;

/// Numbered from 1.
static STEMMED: LazyLock<Vec<Language>> = LazyLock::new(|| Language::all().filter(|it| it.has_stems()).collect());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analyzer {
    /// No stems and no stop words.
    Simple,
    /// Each row in the language that it is detected to have.
    Auto,
    Of(Language),
}

impl Analyzer {
    pub fn named(name: &str) -> Result<Analyzer> {
        let lowered = name.to_lowercase();
        match &*lowered {
            "simple" => Ok(Analyzer::Simple),
            "auto" => Ok(Analyzer::Auto),
            _ => Language::named(name).map(Analyzer::Of).ok_or_else(|| {
                error!(INVALID_PARAMETER_VALUE, "language \"{name}\" is not known")
                    .with_hint("Give a language's English name or its ISO 639-1 code, or 'auto' or 'simple'.")
                    .suggesting(&lowered, Language::all().map(|it| it.name()).chain(["auto", "simple"]))
            }),
        }
    }

    /// Adds the words of a row. No phrase reaches from one of its texts into the next.
    pub fn keys(self, texts: &[&str], keys: &mut Keys) -> Result<()> {
        let kind = match texts {
            [only] => self.kind_of(only),
            _ if self == Analyzer::Auto => self.kind_of(&texts.join("\n")),
            _ => self.kind_of(""),
        };
        for (gaps, text) in texts.iter().enumerate() {
            each_piece(text, |piece| {
                keys.push_as(kind, piece.text.as_bytes(), (keys.len() + gaps) as u32);
                keys.len() <= MOST_WORDS
            });
            if keys.len() > MOST_WORDS {
                return Err(error!(
                    PROGRAM_LIMIT_EXCEEDED,
                    "a row may have at most {MOST_WORDS} words in a full-text index"
                ));
            }
        }
        Ok(())
    }

    /// See [`weir_postings::Normalize`].
    pub fn normalize(kind: u8, written: &[u8], key: &mut Vec<u8>, alias: &mut Vec<u8>) {
        let written = String::from_utf8_lossy(written);
        let lowered = lower(&written, language_of(kind));
        let (stem, plain) = (stem(kind, &lowered), unaccented(&lowered));
        key.push(kind);
        key.extend(stem.bytes());
        if plain != lowered || plain != stem {
            alias.push(if plain != lowered { ACCENTED } else { SPELLED });
            alias.extend(plain.bytes());
        }
    }

    pub(crate) fn kind_of(self, text: &str) -> u8 {
        let language = if self == Analyzer::Auto { weir_language::detect(text) } else { self.language() };
        STEMMED.iter().position(|stemmed| Some(*stemmed) == language).map_or(UNSTEMMED, |at| at as u8 + 1)
    }

    pub(crate) fn is_stop_word(self, word: &str) -> bool {
        self.language().is_some_and(|language| language.is_stop_word(&lower(word, Some(language))))
    }

    pub(crate) fn word(self, word: &str) -> Term {
        self.term(word, |kind, lowered, plain, keys| {
            keys.extend([lowered, plain].map(|form| KeySet::Exact(key(kind, &stem(kind, form)))));
            keys.push(KeySet::Exact(key(ACCENTED, plain)));
        })
    }

    pub(crate) fn prefix(self, word: &str) -> Term {
        self.term(word, |kind, _, plain, keys| {
            keys.extend([kind, SPELLED, ACCENTED].map(|first| KeySet::Prefix(key(first, plain))));
        })
    }

    /// The word and its likely typos, unless it is too short to tell or has digits.
    pub(crate) fn near(self, word: &str) -> Option<Term> {
        let edits = |word: &str| match word.chars().count() {
            3..=5 => 1,
            6..=LONGEST_FUZZY => 2,
            _ => 0,
        };
        if edits(word) == 0 || word.contains(char::is_numeric) {
            return None;
        }
        let near = |first: u8, word: &str, edits| KeySet::Near { head: vec![first], word: word.to_owned(), edits };
        let typos = self.term(word, |kind, lowered, plain, keys| {
            keys.extend([kind, SPELLED, ACCENTED].map(|first| near(first, plain, edits(word))));
            let stem = stem(kind, lowered);
            keys.extend((stem != plain).then(|| near(kind, &stem, edits(&stem).min(1))));
        });
        Some(Term { keys: [self.word(word).keys, typos.keys].concat(), is_guess: true })
    }

    fn language(self) -> Option<Language> {
        if let Analyzer::Of(language) = self { Some(language) } else { None }
    }

    /// `add` is given each language that rows may have, and the word in lower case, with and without its accents.
    fn term(self, word: &str, add: impl Fn(u8, &str, &str, &mut Vec<KeySet>)) -> Term {
        let own = self.kind_of("");
        let (mut keys, mut added) = (Vec::new(), Vec::new());
        for kind in if self == Analyzer::Auto { 0..=STEMMED.len() as u8 } else { own..=own } {
            let lowered = lower(word, language_of(kind));
            add(kind, &lowered, &unaccented(&lowered), &mut added);
            for set in added.drain(..) {
                if !keys.contains(&set) {
                    keys.push(set);
                }
            }
        }
        Term::of(keys)
    }
}

fn language_of(kind: u8) -> Option<Language> {
    STEMMED.get(usize::from(kind).checked_sub(1)?).copied()
}

fn stem<'a>(kind: u8, lowered: &'a str) -> Cow<'a, str> {
    match language_of(kind).map_or(lowered.into(), |language| language.stem(lowered)) {
        stem if stem.is_ascii() => stem,
        stem => unaccented(&stem).into_owned().into(),
    }
}

fn key(first: u8, rest: &str) -> Vec<u8> {
    [&[first], rest.as_bytes()].concat()
}
