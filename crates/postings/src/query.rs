//! What can be asked of an index. Whether a document matches depends on that document alone.

use crate::near::Speller;
use crate::segment::Strings;

/// A document's score is the sum of those of the terms through which it matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    Term(Term),
    /// Terms at positions that follow one another.
    Phrase(Vec<Term>),
    /// With no parts, every document.
    All(Vec<Query>),
    Any(Vec<Query>),
    Not(Box<Query>),
}

/// Keys that count as one. A document has the term as often as it has the most frequent of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub keys: Vec<KeySet>,
    /// It counts half.
    pub is_guess: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KeySet {
    Exact(Vec<u8>),
    Prefix(Vec<u8>),
    /// `head`, and then UTF-8 that is within so many edits of `word`. An edit adds, drops or replaces a character, or
    /// swaps two neighbours.
    Near {
        head: Vec<u8>,
        word: String,
        edits: u8,
    },
}

impl Query {
    pub fn key(key: &[u8]) -> Query {
        Query::Term(Term::of(vec![KeySet::Exact(key.to_vec())]))
    }

    pub fn prefix(prefix: &[u8]) -> Query {
        Query::Term(Term::of(vec![KeySet::Prefix(prefix.to_vec())]))
    }

    /// Matches the same documents, but the terms of an `Any` are one term, whose cost does not grow with their number.
    pub(crate) fn unranked(&self) -> Query {
        match self {
            Query::Term(_) | Query::Phrase(_) => self.clone(),
            Query::All(parts) => Query::All(parts.iter().map(Query::unranked).collect()),
            Query::Not(inner) => Query::Not(Box::new(inner.unranked())),
            Query::Any(parts) => {
                let (mut keys, mut others) = (Vec::new(), Vec::new());
                for part in parts.iter().map(Query::unranked) {
                    match part {
                        Query::Term(term) => keys.extend(term.keys),
                        other => others.push(other),
                    }
                }
                let union = Query::Term(Term::of(keys));
                if others.is_empty() { union } else { Query::Any(others.into_iter().chain([union]).collect()) }
            }
        }
    }

    pub(crate) fn each_term<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        match self {
            Query::Term(term) => visit(term),
            Query::Phrase(terms) => terms.iter().for_each(visit),
            Query::All(parts) | Query::Any(parts) => parts.iter().for_each(|part| part.each_term(visit)),
            Query::Not(inner) => inner.each_term(visit),
        }
    }
}

impl Term {
    pub fn of(keys: Vec<KeySet>) -> Term {
        Term { keys, is_guess: false }
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.keys.iter().any(|set| match set {
            KeySet::Exact(own) => own == key,
            KeySet::Prefix(prefix) => key.starts_with(prefix),
            KeySet::Near { head, word, edits } => {
                key.strip_prefix(&head[..]).is_some_and(|rest| Speller::new(word, *edits).test(rest) == Ok(true))
            }
        })
    }

    /// The numbers of those of the sorted `keys` that it has, ascending.
    pub(crate) fn among(&self, keys: &Strings) -> Vec<usize> {
        let mut found = Vec::new();
        let starting = |prefix: &[u8]| {
            let first = keys.lower_bound(prefix);
            first..keys.past_prefix(first, prefix)
        };
        for set in &self.keys {
            match set {
                KeySet::Exact(key) => {
                    found.extend(Some(keys.lower_bound(key)).filter(|at| *at < keys.len() && keys.get(*at) == key));
                }
                KeySet::Prefix(prefix) => found.extend(starting(prefix)),
                KeySet::Near { head, word, edits } => {
                    let (mut rest, mut speller) = (starting(head), Speller::new(word, *edits));
                    while let Some(at) = rest.next() {
                        let key = keys.get(at);
                        match speller.test(&key[head.len()..]) {
                            Ok(is_near) => found.extend(is_near.then_some(at)),
                            Err(hopeless) => rest.start = keys.past_prefix(at, &key[..head.len() + hopeless]),
                        }
                    }
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
