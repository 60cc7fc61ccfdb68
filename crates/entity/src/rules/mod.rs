//! Rules: patterns over the tokens, stems, parts of speech and entities of a sentence. docs/facts.md has the language.
//!
//! ```text
//! acquisition    buyer:<organization> (~acquire | bought) target:<organization> (for price:<money>)?
//! ```
//!
//! | module | job |
//! |---|---|
//! | `syntax` | Reads a pattern into a tree |
//! | `vocabulary` | Numbers the words, stems and types of entity that the rules mention |
//! | `compile` | Makes a tree into the steps of an automaton, within limits |
//! | `sentence` | What each token of a sentence can be read as |
//! | `search` | Runs an automaton over a sentence, trying each step at each token at most once |
//! | `built_in` | The sets that are built in |

mod built_in;
mod compile;
mod search;
mod sentence;
mod syntax;
mod vocabulary;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

pub use built_in::{BUILT_IN, built_in_rows};
use compile::{Compiler, Program};
use search::Search;
use sentence::Sentence;
use vocabulary::Vocabulary;
use weir_language::{Language, detect, sentences};

use crate::Entity;

/// All the rules' names and patterns together, in bytes.
pub const MOST_BYTES: usize = 4 << 20;

/// A set of rules, ready to run.
pub struct Rules {
    /// In the order of their names.
    rules: Vec<Rule>,
    /// Each is named for the rule whose facts it discards, or has an empty name if it discards those of all.
    vetoes: Vec<Rule>,
    vocabulary: Vocabulary,
    /// The language that the rules are written for, if it is known.
    language: Option<Language>,
}

struct Rule {
    name: String,
    /// One for each row with this name.
    programs: Vec<Program>,
}

/// A match of a rule. Its ranges are bytes of the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact<'a> {
    pub rule: &'a str,
    pub bytes: Range<usize>,
    pub parts: Vec<(&'a str, Range<usize>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleError {
    pub rule: String,
    pub pattern: String,
    /// In characters of the pattern, from 1.
    pub place: Option<usize>,
    pub message: String,
    /// Whether the rule is well formed, but too large.
    pub is_limit: bool,
}

/// What is wrong with a pattern, and at which byte of it.
struct Fault {
    at: Option<usize>,
    message: String,
    is_limit: bool,
}

impl Rules {
    /// Compiles rows of a name and a pattern. Their order makes no difference.
    pub fn compile<'a>(rows: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Rules, RuleError> {
        let mut rows = Vec::from_iter(rows);
        rows.sort_unstable();
        rows.dedup();
        let (mut vocabulary, mut trees, mut bytes) = (Vocabulary::default(), BTreeMap::<_, Vec<_>>::new(), 0);
        for &(name, pattern) in &rows {
            bytes += name.len() + pattern.len();
            let is_named = |other: &str| rows.binary_search_by_key(&other, |row| row.0).is_ok();
            let tree = match name.strip_prefix('!') {
                _ if bytes > MOST_BYTES => Err(Fault::limit(format!("the rules are over {MOST_BYTES} bytes long"))),
                _ if matches!(name, "" | "@") => Err(Fault::general("a rule needs a name".into())),
                Some(other) if !other.is_empty() && (!is_named(other) || other.starts_with(['@', '!'])) => {
                    Err(Fault::general(format!("there is no rule \"{other}\" to veto")))
                }
                _ => syntax::parse(pattern, &mut vocabulary, &is_named),
            };
            trees.entry(name).or_default().push((pattern, tree.map_err(|fault| fault.of(name, pattern))?));
        }
        let mut compiler = Compiler::new(&trees, &vocabulary);
        let (mut rules, mut vetoes) = (Vec::new(), Vec::new());
        for (name, rows) in trees.iter().filter(|(name, _)| !name.starts_with('@')) {
            let programs = rows.iter().map(|(pattern, tree)| compiler.program(tree).map_err(|it| it.of(name, pattern)));
            let programs = programs.collect::<Result<_, _>>()?;
            match name.strip_prefix('!') {
                Some(other) => vetoes.push(Rule { name: other.into(), programs }),
                None => rules.push(Rule { name: (*name).into(), programs }),
            }
        }
        Ok(Rules { rules, vetoes, vocabulary, language: None })
    }

    /// The language to read a text in when none is given.
    pub fn language_of(&self, text: &str) -> Option<Language> {
        self.language.or_else(|| detect(text))
    }

    /// About how much memory they hold.
    pub fn bytes(&self) -> usize {
        let programs = self.rules.iter().chain(&self.vetoes).flat_map(|rule| &rule.programs);
        programs.map(|program| program.bytes).sum::<usize>() + self.vocabulary.bytes()
    }

    /// The facts in a text, by where they start and then by rule. `entities` are the text's, by where they start.
    /// `check` is told now and then how many bytes the facts hold, and ends the work by failing.
    pub fn find<E>(
        &self,
        text: &str,
        language: Option<Language>,
        mut entities: &[Entity],
        check: &mut dyn FnMut(usize) -> Result<(), E>,
    ) -> Result<Vec<Fact<'_>>, E> {
        let (lookup, mut search) = (self.vocabulary.lookup(language), Search::default());
        let (mut facts, mut held) = (Vec::<Fact>::new(), 0);
        for tokens in sentences(text, language) {
            check(held)?;
            let end = tokens.last().map_or(0, |token| token.end());
            let own = entities.split_off(..entities.partition_point(|entity| entity.bytes.start < end));
            let sentence = Sentence::new(&tokens, own.unwrap_or_default(), &lookup);
            let first = facts.len();
            for rule in &self.rules {
                let found = rule.matches(&sentence, &mut search, &mut || check(held))?;
                held += found.iter().map(|fact| 2 * size_of::<Fact>() + size_of_val(&*fact.parts)).sum::<usize>();
                facts.extend(found);
            }
            let mut found = facts.split_off(first);
            for veto in &self.vetoes {
                let applies = |fact: &Fact| veto.name.is_empty() || veto.name == fact.rule;
                for program in veto.programs.iter().filter(|program| sentence.may_match(program)) {
                    if found.iter().any(applies) {
                        check(held)?;
                        let spans = search.matches(&veto.name, program, &sentence);
                        found.retain(|fact| !applies(fact) || !spans.iter().any(|span| overlap(span, fact)));
                    }
                }
            }
            found.sort_by_key(|fact| fact.bytes.start);
            facts.extend(found);
        }
        check(held)?;
        Ok(facts)
    }
}

impl Rule {
    /// Where its rows' matches overlap, the first to start is kept, and of those the one with most parts, or the longest.
    fn matches<E>(
        &self,
        sentence: &Sentence,
        search: &mut Search,
        check: &mut dyn FnMut() -> Result<(), E>,
    ) -> Result<Vec<Fact<'_>>, E> {
        let mut found = Vec::new();
        for program in self.programs.iter().filter(|program| sentence.may_match(program)) {
            check()?;
            found.extend(search.matches(&self.name, program, sentence));
            // Only the best that starts at each token can be kept, which bounds what many rows hold.
            found.sort_by_key(|fact| (fact.bytes.start, Reverse((fact.parts.len(), fact.bytes.end))));
            found.dedup_by_key(|fact| fact.bytes.start);
        }
        found.dedup_by(|fact, before| overlap(fact, before));
        Ok(found)
    }
}

fn overlap(one: &Fact, other: &Fact) -> bool {
    one.bytes.start < other.bytes.end && other.bytes.start < one.bytes.end
}

impl Fault {
    fn at(at: usize, message: impl Into<String>) -> Fault {
        Fault { at: Some(at), message: message.into(), is_limit: false }
    }

    fn general(message: String) -> Fault {
        Fault { at: None, message, is_limit: false }
    }

    fn limit(message: String) -> Fault {
        Fault { at: None, message, is_limit: true }
    }

    fn of(self, rule: &str, pattern: &str) -> RuleError {
        let place = self.at.map(|at| pattern[..at].chars().count() + 1);
        RuleError { rule: rule.into(), pattern: pattern.into(), place, message: self.message, is_limit: self.is_limit }
    }
}
