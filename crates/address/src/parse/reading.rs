//! All that is known of an address before it is labelled: its tokens, their roles, the places that they name, and the
//! country that it is in.

use weir_tagger::Feature;

use super::gazetteer::{Gazetteer, Mention, Place};
use super::lexicon::{self, Entry, LEXICON, Languages, Roles};
use super::tokens::{Form, Tokens};
use super::whereabouts::{self, country_code};
use crate::facts::{self, Country};

/// A text that shows no other sign of its country is taken to be in the first of these whose postcode it has.
const KNOWN_BY_POSTCODE: [&str; 3] = ["US", "GB", "CA"];

pub(super) struct Reading<'a> {
    pub tokens: Tokens<'a>,
    pub words: Vec<Word>,
    pub country: Option<&'static Country>,
    /// Neither the text nor the hint gave the country: it is only the likeliest.
    pub is_guessed: bool,
    pub language: Feature,
}

/// What is known of a token.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub hash: Feature,
    /// In the country's languages, and failing that in any other.
    pub roles: Roles,
    pub foreign_roles: Roles,
    pub town: Within,
    pub district: Within,
    pub region: Within,
    pub country: Within,
    pub postcode: Within,
    /// A place in another country.
    pub abroad: Within,
    /// The places, a bit for each kind, whose names start and end here, though they be not the longest.
    pub starts: u8,
    pub ends: u8,
    pub entry: Entry,
}

/// Where a token stands in the longest name that it is part of. All zeros if there is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Within {
    pub length: u8,
    pub offset: u8,
    pub kind: u8,
}

impl Within {
    pub fn is_some(self) -> bool {
        self.length > 0
    }
}

impl<'a> Reading<'a> {
    pub fn new(tokens: Tokens<'a>, hint: Option<&str>, gazetteer: &Gazetteer) -> Self {
        let lexicon = &*LEXICON;
        let word = |token| {
            let hash = lexicon::hash(tokens.word(token));
            Word { hash, entry: lexicon.entry(token, tokens.word(token), hash), ..Word::default() }
        };
        let (words, mut mentions): (Vec<_>, _) = (tokens.all.iter().map(word).collect(), gazetteer.mentions(&tokens));
        mentions.extend((0..tokens.all.len()).filter_map(|at| country_code(&tokens, at)));
        let hint = hint.and_then(|code| facts::country(code.trim()));
        let (country, is_guessed) = whereabouts::choose(&tokens, &words, &mentions, hint);
        let mut reading = Self { tokens, words, country, is_guessed, language: Feature::default() };
        let mut guesses = KNOWN_BY_POSTCODE.into_iter().filter_map(facts::country);
        match country {
            Some(country) => _ = reading.mark_postcodes(country),
            None => reading.country = guesses.find(|country| reading.mark_postcodes(country)),
        }
        let mut languages = Languages::MAX;
        if let Some(country) = reading.country {
            (reading.language, languages) = lexicon.spoken_in(country.code);
        }
        for (word, token) in reading.words.iter_mut().zip(&reading.tokens.all) {
            word.roles = lexicon.roles(word.entry, languages | 1);
            if word.roles == 0 && token.length > 1 {
                word.foreign_roles = lexicon.roles(word.entry, Languages::MAX);
            }
        }
        mentions.iter().for_each(|mention| reading.mark_place(mention));
        reading
    }

    /// Returns whether there are any.
    fn mark_postcodes(&mut self, country: &Country) -> bool {
        let mut upper = String::with_capacity(16);
        for (start, length) in (0..self.words.len()).flat_map(|start| [(start, 1), (start, 2)]) {
            let Some(tokens) = self.tokens.all.get(start..start + length) else { continue };
            let text = self.tokens.written(start..start + length).trim_start_matches('〒');
            let has_digits = tokens.iter().any(|token| matches!(token.form, Form::Digits | Form::Mixed));
            let is_short = tokens.iter().all(|token| token.form != Form::Letters || token.length <= 3);
            if !has_digits || !is_short {
                continue;
            }
            upper.clear();
            text.split_whitespace().for_each(|piece| upper.extend([piece, " "]));
            upper.make_ascii_uppercase();
            if country.is_postcode(upper.trim_end()) {
                mark(&mut self.words[start..start + length], 0, |word| &mut word.postcode);
            }
        }
        self.words.iter().any(|word| word.postcode.is_some())
    }

    fn mark_place(&mut self, mention: &Mention) {
        let is_home = self.country.is_none_or(|country| country == mention.country);
        let words = &mut self.words[mention.tokens.clone()];
        let kind = mention.place as u8;
        match mention.place {
            Place::Country => mark(words, is_home.into(), |word| &mut word.country),
            Place::RegionCode if !is_home => return,
            _ if !is_home => return mark(words, kind.min(Place::District as u8), |word| &mut word.abroad),
            Place::Village | Place::Town | Place::City => mark(words, kind, |word| &mut word.town),
            Place::District => mark(words, kind, |word| &mut word.district),
            Place::MinorRegion | Place::Region | Place::RegionCode => mark(words, kind, |word| &mut word.region),
        }
        if is_home {
            words[0].starts |= 1 << kind;
            words[words.len() - 1].ends |= 1 << kind;
        }
    }
}

/// Marks words as one name, except those that are in a longer one.
fn mark(words: &mut [Word], kind: u8, slot: fn(&mut Word) -> &mut Within) {
    let length = words.len() as u8;
    for (word, offset) in words.iter_mut().zip(0..) {
        let within = slot(word);
        if (length, kind) >= (within.length, within.kind) {
            *within = Within { length, offset, kind };
        }
    }
}
