//! What each token of a sentence can be read as.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use weir_language::{Kind, PartOfSpeech, Token, lower, parts_of_speech};

use super::compile::{Program, Test};
use super::syntax::Class;
use super::vocabulary::{Lookup, Term};
use crate::Entity;

/// A word of a rule matches this many tokens at most, if no space is between them.
const MOST_JOINED: usize = 16;
/// In bytes. No regular expression matches a longer token.
const LONGEST_EXAMINED: usize = 1000;

pub struct Sentence<'a> {
    tokens: &'a [Token<'a>],
    lookup: &'a Lookup<'a>,
    /// For each token, the terms that start there and the token after each, the shortest first.
    readings: Vec<Vec<(usize, Term)>>,
    /// For each token, the types of the entities that it is in.
    within: Vec<Vec<Term>>,
    present: HashSet<Term>,
    /// Most sentences match no rule's words, and are never tagged.
    tags: OnceCell<Vec<Option<PartOfSpeech>>>,
    /// Whether a regular expression matches a token. Thousands of steps may ask, and one answer may be dear.
    answers: RefCell<HashMap<(usize, usize), bool>>,
}

impl<'a> Sentence<'a> {
    pub fn new(tokens: &'a [Token<'a>], entities: &[Entity], lookup: &'a Lookup<'a>) -> Self {
        let (mut readings, mut within) = (vec![Vec::new(); tokens.len()], vec![Vec::new(); tokens.len()]);
        let mut joined = String::new();
        // The rules' words are lowered in no language, so in Turkish an I is read both with a dot and without.
        let has_dotless_i = lower("I", lookup.language) != "i";
        for language in [lookup.language, None].into_iter().take(1 + usize::from(has_dotless_i)) {
            let lowered: Vec<_> = tokens.iter().map(|token| lower(token.text, language)).collect();
            for (start, readings) in readings.iter_mut().enumerate() {
                readings.extend(lookup.stems(&lowered[start]).iter().map(|&term| (start + 1, term)));
                // So a rule need not know where "l'eau", "Inc." or a Chinese phrase is cut.
                joined.clear();
                for at in (start..tokens.len()).take(MOST_JOINED) {
                    let is_apart = at > start && tokens[at - 1].end() < tokens[at].start;
                    if is_apart || joined.len() + lowered[at].len() > lookup.longest_word() {
                        break;
                    }
                    joined.push_str(&lowered[at]);
                    readings.extend(lookup.word(&joined).map(|term| (at + 1, term)));
                }
            }
        }
        for entity in entities {
            let first = tokens.partition_point(|token| token.end() <= entity.bytes.start);
            let end = tokens.partition_point(|token| token.start < entity.bytes.end);
            if let Some(term) = lookup.entity(entity.kind.name()).filter(|_| first < end) {
                readings[first].push((end, term));
                within[first..end].iter_mut().for_each(|types| types.push(term));
            }
        }
        readings.iter_mut().for_each(|readings| readings.sort_unstable());
        let present = readings.iter().flatten().map(|&(_, term)| term).collect();
        Self { tokens, lookup, readings, within, present, tags: OnceCell::new(), answers: RefCell::default() }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn may_match(&self, program: &Program) -> bool {
        program.needs.iter().all(|terms| terms.iter().any(|term| self.present.contains(term)))
    }

    pub fn readings(&self, at: usize) -> &[(usize, Term)] {
        self.readings.get(at).map_or(&[], Vec::as_slice)
    }

    /// The bytes of the text that some tokens cover. There must be at least one.
    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end()
    }

    /// Whether there is a token here, and it passes.
    pub fn passes(&self, at: usize, test: &Test) -> bool {
        let Some(token) = self.tokens.get(at) else { return false };
        match test {
            Test::Term(term) if self.lookup.vocabulary.is_entity(*term) => self.within[at].contains(term),
            Test::Term(term) => self.readings[at].contains(&(at + 1, *term)),
            Test::Not(test) => !self.passes(at, test),
            Test::All(tests) => tests.iter().all(|test| self.passes(at, test)),
            Test::Any(tests) => tests.iter().any(|test| self.passes(at, test)),
            Test::Class(Class::Any) => true,
            Test::Class(Class::Word) => token.kind == Kind::Word,
            Test::Class(Class::Capital) => token.text.starts_with(char::is_uppercase),
            Test::Class(Class::Lower) => token.text.starts_with(char::is_lowercase),
            Test::Class(Class::Upper) => {
                let start = || token.text.chars().take(LONGEST_EXAMINED);
                start().any(char::is_uppercase) && !start().any(char::is_lowercase)
            }
            Test::Class(Class::Tag(tag)) => {
                self.tags.get_or_init(|| parts_of_speech(self.tokens, self.lookup.language))[at] == Some(*tag)
            }
            Test::Class(Class::Expression(number)) => {
                let expression = &self.lookup.vocabulary.expressions[*number];
                let answer = || token.text.len() <= LONGEST_EXAMINED && expression.is_match(token.text);
                *self.answers.borrow_mut().entry((*number, at)).or_insert_with(answer)
            }
        }
    }
}
