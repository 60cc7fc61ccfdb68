//! The words, stems and types of entity that a set of rules mentions, each with a number, and its regular expressions.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use regex::{Regex, RegexBuilder};
use weir_language::{Language, lower};

use super::Fault;

const MOST_EXPRESSIONS: usize = 200;
/// For one expression's automaton, and again for its cache.
const EXPRESSION_BYTES: usize = 512 << 10;
/// The stems of the rules' words are kept for this many languages.
const MOST_LANGUAGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Word,
    Stem,
    Entity,
}

/// The terms that have each stem.
type Stems = HashMap<String, Vec<Term>>;

#[derive(Default)]
pub struct Vocabulary {
    /// By their sort.
    terms: [HashMap<String, Term>; 3],
    /// Each term's sort, and whether many sentences have it.
    traits: Vec<(Sort, bool)>,
    longest_word: usize,
    pub expressions: Vec<Regex>,
    stems: Mutex<Vec<(Option<Language>, Arc<Stems>)>>,
}

/// The vocabulary, for a text in one language.
pub struct Lookup<'a> {
    pub vocabulary: &'a Vocabulary,
    pub language: Option<Language>,
    stems: Arc<Stems>,
}

impl Vocabulary {
    pub fn term(&mut self, sort: Sort, text: &str) -> Term {
        let text = lower(text, None).into_owned();
        self.longest_word = self.longest_word.max(text.len());
        let is_common = sort == Sort::Entity || text.len() < 3 || Language::ENGLISH.is_stop_word(&text);
        *self.terms[sort as usize].entry(text).or_insert_with(|| {
            self.traits.push((sort, is_common));
            Term(self.traits.len() as u32 - 1)
        })
    }

    /// The number of a regular expression that must match a whole token.
    pub fn expression(&mut self, source: &str, at: usize) -> Result<usize, Fault> {
        let whole = format!("^(?:{source})$");
        if let Some(known) = self.expressions.iter().position(|known| known.as_str() == whole) {
            return Ok(known);
        }
        if self.expressions.len() == MOST_EXPRESSIONS {
            return Err(Fault::limit(format!("the rules have more than {MOST_EXPRESSIONS} regular expressions")));
        }
        let build =
            |source| RegexBuilder::new(source).size_limit(EXPRESSION_BYTES).dfa_size_limit(EXPRESSION_BYTES).build();
        // Alone first, so that a stray bracket cannot pair with those around it.
        let expression = build(source).and_then(|_| build(&whole)).map_err(|error| match error {
            regex::Error::Syntax(report) => {
                let reason = report.rsplit("error: ").next().unwrap_or_default();
                Fault::at(at, format!("the regular expression is invalid: {reason}"))
            }
            _ => Fault { is_limit: true, ..Fault::at(at, "the regular expression is too large") },
        })?;
        self.expressions.push(expression);
        Ok(self.expressions.len() - 1)
    }

    pub fn is_entity(&self, term: Term) -> bool {
        self.traits[term.0 as usize].0 == Sort::Entity
    }

    /// A guess at how many sentences have the term.
    pub fn frequency(&self, term: Term) -> usize {
        if self.traits[term.0 as usize].1 { 200 } else { 1 }
    }

    pub fn bytes(&self) -> usize {
        let of = |sort: Sort| self.terms[sort as usize].keys().map(|text| text.len() + 96).sum::<usize>();
        let terms = of(Sort::Word) + of(Sort::Entity) + of(Sort::Stem) * (1 + MOST_LANGUAGES);
        terms + self.expressions.len() * EXPRESSION_BYTES
    }

    pub fn lookup(&self, language: Option<Language>) -> Lookup<'_> {
        let language_of_stems = language.filter(|language| language.has_stems());
        let mut known = self.stems.lock().unwrap_or_else(PoisonError::into_inner);
        let stems = known.iter().find(|(of, _)| *of == language_of_stems).map(|(_, stems)| stems.clone());
        let stems = stems.unwrap_or_else(|| {
            let mut stems = Stems::default();
            for (word, &term) in &self.terms[Sort::Stem as usize] {
                let stem = language_of_stems.map_or(word.into(), |language| language.stem(word));
                stems.entry(stem.into_owned()).or_default().push(term);
            }
            known.truncate(MOST_LANGUAGES - 1);
            known.insert(0, (language_of_stems, stems.into()));
            known[0].1.clone()
        });
        Lookup { vocabulary: self, language, stems }
    }
}

impl Lookup<'_> {
    pub fn word(&self, lowered: &str) -> Option<Term> {
        self.vocabulary.terms[Sort::Word as usize].get(lowered).copied()
    }

    pub fn entity(&self, kind: &str) -> Option<Term> {
        self.vocabulary.terms[Sort::Entity as usize].get(&*lower(kind, None)).copied()
    }

    pub fn stems(&self, lowered: &str) -> &[Term] {
        let stem = self.language.filter(|_| !self.stems.is_empty()).map_or(lowered.into(), |it| it.stem(lowered));
        self.stems.get(&*stem).map_or(&[], Vec::as_slice)
    }

    /// In bytes.
    pub fn longest_word(&self) -> usize {
        self.vocabulary.longest_word
    }
}
