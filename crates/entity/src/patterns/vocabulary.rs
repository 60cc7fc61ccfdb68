//! The names of months, currencies and units, and the small words around them, in every language at once.
//!
//! They come from CLDR, in `words/locales.txt.gz`, and from `words.txt`, which describes the format of both. The text's
//! language only chooses between a word's senses, and rules out the short words of other languages. So little is lost
//! when it is detected wrongly.

use std::sync::LazyLock;

use weir_language::{Language, english_word};
use weir_spelling::built_in_table;

use super::Reader;
use crate::TABLE_VERSION;
use crate::phrases::Phrases;
use crate::pieces::{Class, Gap, Text};

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let generated = built_in_table(include_bytes!("../../words/locales.txt.gz"), TABLE_VERSION);
    Vocabulary::read(include_str!("words.txt").lines().chain(generated))
});

/// A set of languages, a bit for each. The first is English.
type Languages = u64;
const ENGLISH: Languages = 1;

#[derive(Default)]
pub struct Vocabulary {
    phrases: Phrases<Vec<Sense>>,
    locales: Vec<(&'static str, Locale)>,
}

/// How a language writes.
#[derive(Clone, Copy, Default)]
pub struct Locale {
    bit: Languages,
    pub decimal: Option<char>,
    /// Of a date in digits: `dmy`, `mdy` or `ymd`.
    pub order: &'static str,
    pub has_twelve_hours: bool,
    /// The codes of the countries where it is most written, with commas between them.
    pub countries: &'static str,
}

/// `words.txt` says what each is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Month(u32),
    Era(i32),
    Digit(u32),
    Scale(u32),
    Currency(&'static str),
    Unit(&'static str),
    Period(&'static str),
    Zone(&'static str),
    Role(&'static str),
}

struct Sense {
    meaning: Meaning,
    languages: Languages,
    /// If its case counts.
    spelling: Option<&'static str>,
    is_short: bool,
    leads: bool,
}

/// A phrase that has been found.
#[derive(Clone, Copy)]
pub struct Word<T> {
    pub value: T,
    pub end: usize,
    /// Whether it is an abbreviation, or otherwise needs more evidence beside it.
    pub is_short: bool,
    /// Whether it may stand before its number.
    pub leads: bool,
}

impl Vocabulary {
    pub fn locale(&self, language: Language) -> Locale {
        self.locales.iter().find(|(code, _)| *code == language.code()).map(|(_, locale)| *locale).unwrap_or_default()
    }

    pub fn starts_at(&self, text: &Text, at: usize) -> bool {
        self.phrases.at(text, at).next().is_some()
    }

    fn read(lines: impl Iterator<Item = &'static str>) -> Vocabulary {
        let (mut vocabulary, mut languages) = (Vocabulary::default(), 0);
        vocabulary.locale_named("en");
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((codes, settings)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                languages = vocabulary.start_section(codes, settings);
                continue;
            }
            for entry in line.split(" | ") {
                let (name, phrases) = entry.split_once(": ").expect("each entry of the vocabulary has a meaning");
                phrases.split(", ").for_each(|phrase| vocabulary.add(Meaning::named(name), phrase, languages));
            }
        }
        vocabulary
    }

    fn start_section(&mut self, codes: &'static str, settings: &'static str) -> Languages {
        if let [decimal, order, hours, countries] = Vec::from_iter(settings.split_whitespace())[..] {
            let (locale, decimal) = (self.locale_named(codes), decimal.chars().next());
            *locale = Locale { decimal, order, has_twelve_hours: hours == "12", countries, ..*locale };
        }
        codes.split(' ').fold(0, |all, code| all | if code == "*" { !0 } else { self.locale_named(code).bit })
    }

    fn locale_named(&mut self, code: &'static str) -> &mut Locale {
        let at = self.locales.iter().position(|(known, _)| *known == code).unwrap_or_else(|| {
            self.locales.push((code, Locale { bit: 1 << self.locales.len(), ..Locale::default() }));
            self.locales.len() - 1
        });
        &mut self.locales[at].1
    }

    fn add(&mut self, meaning: Meaning, marked: &'static str, languages: Languages) {
        let phrase = marked.trim_start_matches(['=', '?', '<']);
        let marks = &marked[..marked.len() - phrase.len()];
        let (spelling, is_short, leads) =
            (marks.contains('=').then_some(phrase), marks.contains('?'), marks.contains('<'));
        let Some(senses) = self.phrases.entry(&Text::new(phrase)) else { return };
        let sense = Sense { meaning, languages, spelling, is_short, leads };
        let content = |it: &Sense| (it.meaning, it.spelling, it.is_short, it.leads);
        match senses.iter_mut().find(|known| content(known) == content(&sense)) {
            Some(known) => known.languages |= languages,
            None => senses.push(sense),
        }
    }
}

impl Meaning {
    fn named(name: &'static str) -> Meaning {
        let (name, value) = name.split_once(' ').unwrap_or((name, ""));
        let number = || value.parse::<i32>().expect("the vocabulary has a number here");
        match name {
            "month" => Meaning::Month(number() as u32),
            "era" => Meaning::Era(number()),
            "digit" => Meaning::Digit(number() as u32),
            "scale" => Meaning::Scale(number() as u32),
            "currency" => Meaning::Currency(value),
            "unit" => Meaning::Unit(value),
            "period" => Meaning::Period(value),
            "zone" => Meaning::Zone(value),
            _ => Meaning::Role(name),
        }
    }
}

impl Reader<'_> {
    /// The longest phrase here that has a meaning which `pick` takes.
    pub fn word<T: Copy>(&self, at: usize, pick: impl Fn(Meaning) -> Option<T>) -> Option<Word<T>> {
        self.word_of(at, if self.spoken.is_sure { 5 } else { 4 }, pick)
    }

    /// The same, where a word of another language counts if it has `least` letters, or is not in Latin ones.
    pub fn word_of<T: Copy>(&self, at: usize, least: usize, pick: impl Fn(Meaning) -> Option<T>) -> Option<Word<T>> {
        let (text, mut best) = (self.text, None);
        for (end, senses) in VOCABULARY.phrases.at(text, at).filter(|(_, senses)| !senses.is_empty()) {
            let written = text.slice(at..end);
            let is_distinct = !text.is_latin(at) || written.chars().nth(least.saturating_sub(1)).is_some();
            // `5 times` is no duration, though it is in Norwegian.
            let is_english = || self.spoken.may_be_english() && english_word(&written.to_lowercase()).is_common();
            let rank = |sense: &Sense| match sense.languages {
                all if self.spoken.is_sure && all & self.locale.bit != 0 && all != !0 => Some(0),
                all if all == !0 || (all & ENGLISH != 0 && self.spoken.may_be_english()) => Some(1),
                all if all & self.locale.bit != 0 && (is_distinct || !sense.is_short) => Some(2),
                _ => (is_distinct && (least < 4 || !is_english())).then_some(3),
            };
            let spelt = senses.iter().filter(|sense| sense.spelling.is_none_or(|spelling| spelling == written));
            let ranked = spelt.filter_map(|sense| Some((rank(sense)?, pick(sense.meaning)?, sense)));
            match ranked.min_by_key(|(rank, ..)| *rank) {
                Some((_, value, sense)) => {
                    best = Some(Word { value, end, is_short: sense.is_short, leads: sense.leads })
                }
                // Where there are no spaces, the shorter phrase was only the start of this word.
                None if matches!(text.class(end - 1), Class::Glyph(_)) => best = None,
                None => {}
            }
        }
        best
    }

    /// The end of a word here that has this role.
    pub fn role(&self, at: usize, role: &str) -> Option<usize> {
        self.word(at, |meaning| matches!(meaning, Meaning::Role(name) if name == role).then_some(())).map(|it| it.end)
    }

    /// Likewise for one that goes on with what is being read, and so is in the same paragraph.
    pub fn then(&self, at: usize, role: &str) -> Option<usize> {
        self.role(at, role).filter(|_| self.text.gap(at) < Gap::Paragraph)
    }

    /// The start of a word with this role that ends just before the piece, or before a sign such as a colon there.
    pub fn role_before(&self, at: usize, role: &str) -> Option<usize> {
        let text = self.text;
        let leads_here =
            |start: &usize| self.role(*start, role).is_some_and(|end| end == at || text.skip(end, ".:#") == at);
        (at.saturating_sub(6)..at).find(leads_here).filter(|_| text.is_on_the_line(at))
    }

    /// Whether a word with this role starts within so many pieces before, in the same paragraph.
    pub fn has_role_near(&self, at: usize, role: &str, pieces: usize) -> bool {
        let mut near = (at.saturating_sub(pieces)..at).rev().take_while(|it| self.text.gap(it + 1) < Gap::Paragraph);
        near.any(|start| self.role(start, role).is_some())
    }

    /// An abbreviation keeps its last dot only if it has others, as `p.m.` does. Otherwise that may end the sentence.
    pub fn with_dot(&self, start: usize, end: usize) -> usize {
        let has_dot = (start + 1..end).any(|at| self.text.is_sign(at, "."));
        end + usize::from(has_dot && self.text.is_sign(end, ".") && self.text.is_joined(end))
    }
}
