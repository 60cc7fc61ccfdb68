//! A language's entries, and the search for the longest that starts at a place. Each is loaded when it is first needed.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use weir_language::{Language, lower};

use crate::pattern::{Entry, Pattern, Role, Slot};
use crate::unit::{Shape, Unit, unstretched};
use crate::{inflection, rated, source};

macro_rules! sources {
    ($($code:literal)+) => { [$(($code, include_str!(concat!("../words/", $code, ".txt")))),+] };
}

/// Where two fit a short text alike, the earlier reads it.
const SOURCES: &[(&str, &str)] = &sources!(
    "en" "es" "pt" "fr" "de" "it" "ru" "zh" "ja" "ko" "nl" "sv" "da" "no" "pl" "cs" "uk" "ro" "el" "tr" "id" "vi" "th"
    "hi" "bn" "ur" "ar" "fa" "he"
);
/// Languages that are read with a neighbour's lexicon.
const SHARED: [(&str, &str); 1] = [("ms", "id")];
/// In bytes.
const LONGEST_PREFIX: usize = 32;

#[derive(Default)]
pub(crate) struct Lexicon {
    /// None for that of emoji, which every language shares.
    pub language: Option<Language>,
    pub cut: Cut,
    pub drops_accents: bool,
    /// Articles and conjunctions that are written onto the next word.
    pub clitics: Vec<String>,
    /// What short forms stand for.
    pub spellings: HashMap<String, String>,
    numbers: HashMap<String, u32>,
    /// By a word's number.
    words: Vec<Word>,
    /// The patterns that start with each prefix.
    by_prefix: HashMap<String, Vec<u32>>,
    patterns: Vec<Pattern>,
}

/// How a language's patterns are cut into slots.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Cut {
    #[default]
    Spaces,
    /// Texts are cut so too, which needs no list of a word's endings and no agreement on where it ends.
    Letters,
    Dictionary,
}

#[derive(Default)]
struct Word {
    /// The patterns that start with it.
    patterns: Vec<u32>,
    is_barrier: bool,
}

impl Lexicon {
    pub fn english() -> &'static Lexicon {
        Lexicon::at(0)
    }

    pub fn signs() -> &'static Lexicon {
        static SIGNS: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::read(None, include_str!("../words/signs.txt")));
        &SIGNS
    }

    pub fn of(language: Language) -> Option<&'static Lexicon> {
        let code = SHARED.iter().find(|(code, _)| *code == language.code()).map_or(language.code(), |(_, other)| other);
        SOURCES.iter().position(|(its, _)| *its == code).map(Lexicon::at)
    }

    pub fn all() -> impl Iterator<Item = &'static Lexicon> {
        (0..SOURCES.len()).map(Lexicon::at)
    }

    pub fn is_english(&self) -> bool {
        self.language == Some(Language::ENGLISH)
    }

    /// The form in which words are compared.
    pub fn plain<'a>(&self, word: &'a str) -> Cow<'a, str> {
        let word = lower(word, self.language);
        // The shortest words differ by their accents alone, as Italian "è" and "e" do.
        if !self.drops_accents || word.is_ascii() || word.len() <= 3 {
            return word;
        }
        let plain = |letter| match letter {
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{640}' | '\u{64b}'..='\u{655}' | '\u{200c}' => None,
            'ı' => Some('i'),
            'ł' => Some('l'),
            'ς' => Some('σ'),
            'ی' | 'ى' => Some('ي'),
            'ک' => Some('ك'),
            'ة' => Some('ه'),
            _ => Some(letter),
        };
        word.nfd().filter_map(plain).collect()
    }

    /// A word's number, and whether a gap in a pattern stops at it.
    pub fn look_up(&self, form: &str) -> (Option<u32>, bool) {
        let number = self.numbers.get(form).copied();
        (number, number.is_some_and(|number| self.words[number as usize].is_barrier))
    }

    pub fn knows(&self, form: &str) -> bool {
        self.numbers.contains_key(form)
            || self.spellings.contains_key(form)
            || self.prefixed(form).next().is_some()
            || (self.is_english() && rated::value(form).is_some())
    }

    /// Stretched or not.
    pub fn has_word(&self, form: &str) -> bool {
        self.knows(form) || unstretched(form, self).is_some_and(|form| self.knows(&form))
    }

    /// The entry that starts at this unit, and where it ends. Of two as long, one that looks at its neighbours wins,
    /// then a whole word over a prefix, a longer prefix over a shorter, and then the earlier in the file.
    pub fn find(&self, units: &[Unit], at: usize) -> Option<(Entry, usize)> {
        let unit = &units[at];
        if unit.shape == Shape::Face {
            return Lexicon::signs().single(&unit.form).map(|entry| (entry, at + 1));
        }
        let mut best = None::<(Entry, (usize, bool))>;
        let whole = unit.word.map(|word| &self.words[word as usize].patterns);
        for patterns in whole.into_iter().chain(self.prefixed(&unit.form)) {
            for &pattern in patterns {
                let pattern = &self.patterns[pattern as usize];
                let rank = pattern.end(units, at).map(|end| (end, pattern.has_context()));
                if let Some(rank) = rank.filter(|&rank| best.is_none_or(|(_, other)| rank > other)) {
                    best = Some((pattern.entry, rank));
                }
            }
        }
        let is_rated = self.is_english() && unit.shape == Shape::Word;
        best.map(|(entry, (end, _))| (entry, end))
            .or_else(|| is_rated.then(|| self.english_entry(&unit.form)).flatten().map(|entry| (entry, at + 1)))
    }

    /// The share of the words that are in an entry or are stop words. None if no word has a clear value.
    pub fn cover(&self, units: &[Unit], is_stop: impl Fn(&str) -> bool) -> Option<f32> {
        let (mut covered, mut count, mut until, mut has_value) = (0, 0, 0, false);
        for (at, unit) in units.iter().enumerate().filter(|(_, unit)| unit.shape == Shape::Word) {
            if at >= until
                && let Some((entry, end)) = self.find(units, at)
            {
                has_value |= entry.value.abs() >= 1.0 || entry.negated.is_some();
                until = if entry.is_idle() { at } else { end };
            }
            count += 1;
            covered += usize::from(at < until || is_stop(&unit.form));
        }
        has_value.then(|| covered as f32 / count as f32)
    }

    pub fn number(&mut self, word: &str) -> u32 {
        let (form, next) = (self.plain(word).into_owned(), self.words.len() as u32);
        *self.numbers.entry(form).or_insert_with(|| {
            self.words.push(Word::default());
            next
        })
    }

    pub fn add(&mut self, pattern: Pattern) {
        let (number, role) = (self.patterns.len() as u32, pattern.entry.role);
        let Some(Slot::One(first)) = pattern.slots.first() else { panic!("a pattern must start with a word") };
        let is_barrier = matches!(role, Role::Not | Role::NotAfter | Role::NotEither | Role::But | Role::Though);
        for &word in &first.words {
            let word = &mut self.words[word as usize];
            word.patterns.push(number);
            word.is_barrier |= is_barrier && pattern.slots.len() == 1;
        }
        first.prefixes.iter().for_each(|prefix| self.by_prefix.entry(prefix.clone()).or_default().push(number));
        self.patterns.push(pattern);
    }

    fn at(place: usize) -> &'static Lexicon {
        static LOADED: [OnceLock<Lexicon>; SOURCES.len()] = [const { OnceLock::new() }; SOURCES.len()];
        let (code, text) = SOURCES[place];
        LOADED[place].get_or_init(|| Lexicon::read(Language::named(code), text))
    }

    fn read(language: Option<Language>, text: &str) -> Lexicon {
        let mut lexicon = Lexicon { language, ..Lexicon::default() };
        source::read(text, &mut lexicon);
        lexicon
    }

    /// The patterns of each prefix of the form, the longest first.
    fn prefixed<'a>(&'a self, form: &'a str) -> impl Iterator<Item = &'a Vec<u32>> {
        let longest = if self.by_prefix.is_empty() { 0 } else { form.len().min(LONGEST_PREFIX) };
        (2..=longest).rev().filter_map(|length| self.by_prefix.get(form.get(..length)?))
    }

    /// The entry of a word that stands alone.
    fn single(&self, form: &str) -> Option<Entry> {
        let patterns = &self.words[*self.numbers.get(form)? as usize].patterns;
        let mut patterns = patterns.iter().map(|&pattern| &self.patterns[pattern as usize]);
        patterns.find(|pattern| pattern.slots.len() == 1 && !pattern.has_context()).map(|pattern| pattern.entry)
    }

    /// For a word that starts no pattern: its rating, or else that of a word that it is made from.
    fn english_entry(&self, form: &str) -> Option<Entry> {
        let rated = |form: &str| rated::value(form).map(Entry::plain);
        let any = |form: &str| self.single(form).filter(|entry| entry.role == Role::Plain).or_else(|| rated(form));
        if Language::ENGLISH.is_stop_word(form) {
            return None;
        }
        rated(form).or_else(|| inflection::bases(form).find_map(|base| any(&base))).or_else(|| {
            let base = form.strip_prefix("un").or(form.strip_prefix("non")).filter(|base| base.len() > 3)?;
            any(base).filter(|entry| entry.value.abs() >= 1.0).map(|entry| Entry::plain(entry.negated_value()))
        })
    }
}
