//! A query over one segment, as a tree of cursors that only move forward.
//!
//! The documents are taken a *window* at a time, which ends where the first of the current blocks does. The blocks'
//! bounds add up to the most that any document in the window can score. If that is below what is needed, nothing is
//! decoded (block-max pruning). Otherwise the weakest parts of an `Any`, which together cannot reach it, propose no
//! documents and are only asked about those of the others (MaxScore). Positions are read last, and only for a document
//! that would be good enough.

use crate::bm25;
use crate::list::{Cursor, END};

pub(crate) struct Matcher<'a> {
    kind: Kind<'a>,
    /// The most that it scores in the current window, unless it matches nothing there.
    bound: Option<f64>,
    /// No candidate lies between the last target and this.
    next: u32,
    /// Whether `next` is a candidate itself.
    is_found: bool,
}

enum Kind<'a> {
    Term(Box<Cursor<'a>>, f64),
    /// The rarest comes first in `order`. A phrase also has, for each of its places, the lists of the keys there.
    All {
        parts: Vec<Matcher<'a>>,
        order: Vec<usize>,
        phrase: Vec<Vec<Cursor<'a>>>,
    },
    /// The first `idle` in `order` propose no documents.
    Any {
        parts: Vec<Matcher<'a>>,
        order: Vec<usize>,
        idle: usize,
    },
    Not(Box<Matcher<'a>>),
}

/// What scoring needs besides the tree.
pub(crate) struct Scorer<'a> {
    pub lengths: &'a [u32],
    pub mean_length: f64,
    /// See [`bm25::drift`].
    pub drift: f64,
    pub pace: Pace<'a>,
    /// Where a phrase may start, and the positions of its next term.
    pub scratch: [Vec<u32>; 2],
}

/// Asks whether to stop, once in so many steps.
pub(crate) struct Pace<'a> {
    should_stop: &'a dyn Fn() -> bool,
    steps: usize,
    pub is_stopped: bool,
}

impl<'a> Matcher<'a> {
    pub fn term(list: &'a [u8], weight: f64) -> Matcher<'a> {
        Matcher::of(Kind::Term(Box::new(Cursor::new(list)), weight))
    }

    pub fn all(parts: Vec<Matcher<'a>>, phrase: Vec<Vec<Cursor<'a>>>) -> Matcher<'a> {
        let mut order = Vec::from_iter(0..parts.len());
        order.sort_by_cached_key(|at| parts[*at].cost());
        Matcher::of(Kind::All { parts, order, phrase })
    }

    pub fn any(parts: Vec<Matcher<'a>>) -> Matcher<'a> {
        Matcher::of(Kind::Any { order: Vec::from_iter(0..parts.len()), parts, idle: 0 })
    }

    pub fn not(inner: Matcher<'a>) -> Matcher<'a> {
        Matcher::of(Kind::Not(Box::new(inner)))
    }

    /// Whether a candidate may yet turn out not to match.
    pub fn is_approximate(&self) -> bool {
        match &self.kind {
            Kind::Term(..) => false,
            Kind::All { phrase, .. } if !phrase.is_empty() => true,
            Kind::All { parts, .. } | Kind::Any { parts, .. } => parts.iter().any(Matcher::is_approximate),
            Kind::Not(_) => true,
        }
    }

    /// Starts a window at `first`. Gives its last document, and the most that any in it scores if any may match.
    pub fn open(&mut self, first: u32, drift: f64) -> (Option<f64>, u32) {
        let (bound, last) = match &mut self.kind {
            _ if self.next > first => (None, self.next - 1),
            Kind::Term(cursor, weight) => {
                let (damping, last) = cursor.bound(first);
                (damping.map(|damping| *weight / (1.0 + damping * drift)), last)
            }
            Kind::All { parts, order, .. } => {
                let mut whole = (Some(0.0), END - 1);
                for at in order {
                    let (bound, last) = parts[*at].open(first, drift);
                    whole = (whole.0.zip(bound).map(|(sum, bound)| sum + bound), whole.1.min(last));
                    if bound.is_none() {
                        whole.1 = last;
                        break;
                    }
                }
                whole
            }
            Kind::Any { parts, .. } => parts.iter_mut().fold((None, END - 1), |(sum, end), part| {
                let (bound, last) = part.open(first, drift);
                (bound.map(|bound| bound + sum.unwrap_or(0.0)).or(sum), end.min(last))
            }),
            Kind::Not(_) => (Some(0.0), END - 1),
        };
        if bound.is_none() && self.next <= last {
            (self.next, self.is_found) = (last + 1, false);
        }
        self.bound = bound;
        (bound, last)
    }

    /// Says that in this window it may pass over the documents for which it scores less than `needed`.
    pub fn focus(&mut self, needed: f64) {
        let Some(own) = self.bound else { return };
        let parts = match &mut self.kind {
            Kind::Term(..) | Kind::Not(_) => return,
            Kind::All { parts, .. } => parts,
            Kind::Any { parts, order, idle } => {
                let bound = |at: &usize| parts[*at].bound.unwrap_or(0.0);
                order.sort_by(|a, b| bound(a).total_cmp(&bound(b)));
                let mut sum = 0.0;
                let is_idle = |at: &&usize| {
                    sum += bound(at);
                    sum < needed
                };
                *idle = order.iter().take_while(is_idle).count();
                parts
            }
        };
        parts.iter_mut().for_each(|part| part.focus(needed - (own - part.bound.unwrap_or(0.0))));
    }

    /// The first candidate from `target` to `last`, which lie in the window. If there is none, a later document before
    /// which there is none either.
    #[inline]
    pub fn seek(&mut self, target: u32, last: u32) -> u32 {
        if self.next > last || (self.is_found && self.next >= target) {
            return self.next;
        }
        let target = target.max(self.next);
        self.next = match &mut self.kind {
            Kind::Term(cursor, _) => cursor.seek(target),
            other => other.seek(target, last),
        };
        self.is_found = self.next <= last;
        self.next
    }

    /// For the candidate that it stands on. Unless `is_exact`, it takes every phrase and exclusion to hold.
    #[inline]
    pub fn score(&mut self, is_exact: bool, scorer: &mut Scorer<'_>) -> Option<f64> {
        match &mut self.kind {
            Kind::Term(cursor, weight) => {
                let length = scorer.lengths[self.next as usize];
                Some(*weight / (1.0 + bm25::damping(cursor.count(), length, scorer.mean_length)))
            }
            other => other.score(self.next, is_exact, scorer),
        }
    }

    fn of(kind: Kind<'a>) -> Matcher<'a> {
        Matcher { kind, bound: None, next: 0, is_found: false }
    }

    /// About how many candidates it has.
    fn cost(&self) -> usize {
        match &self.kind {
            Kind::Term(cursor, _) => cursor.len(),
            Kind::All { parts, order, .. } => order.first().map_or(usize::MAX, |rarest| parts[*rarest].cost()),
            Kind::Any { parts, .. } => parts.iter().map(Matcher::cost).fold(0, usize::saturating_add),
            Kind::Not(_) => usize::MAX,
        }
    }
}

impl Kind<'_> {
    fn seek(&mut self, mut target: u32, last: u32) -> u32 {
        match self {
            Kind::Term(cursor, _) => cursor.seek(target),
            Kind::All { parts, order, .. } => {
                let mut agreed = 0;
                while agreed < order.len() && target <= last {
                    let next = parts[order[agreed]].seek(target, last);
                    agreed = if next == target { agreed + 1 } else { usize::from(agreed == 0) };
                    target = next;
                }
                target
            }
            Kind::Any { parts, order, idle } => {
                // The idle ones are idle only in this window.
                let limit = if *idle > 0 { last + 1 } else { END };
                order[*idle..].iter().map(|at| parts[*at].seek(target, last)).fold(limit, u32::min)
            }
            Kind::Not(_) => target,
        }
    }

    /// Sums are taken in the order of the query, so that no score depends on how documents lie in segments.
    fn score(&mut self, document: u32, is_exact: bool, scorer: &mut Scorer<'_>) -> Option<f64> {
        let ask = |part: &mut Matcher<'_>, scorer: &mut Scorer<'_>| {
            if part.seek(document, document) == document { part.score(is_exact, scorer) } else { None }
        };
        match self {
            Kind::Term(..) => None,
            Kind::All { parts, phrase, .. } => {
                let sum = parts.iter_mut().try_fold(0.0, |sum, part| Some(sum + ask(part, scorer)?))?;
                (!is_exact || phrase.is_empty() || has_phrase(phrase, document, scorer)).then_some(sum)
            }
            Kind::Any { parts, .. } => parts.iter_mut().filter_map(|part| ask(part, scorer)).reduce(|a, b| a + b),
            Kind::Not(inner) => (!is_exact || ask(inner, scorer).is_none()).then_some(0.0),
        }
    }
}

impl<'a> Pace<'a> {
    const STEPS: usize = 1024;

    pub fn new(should_stop: &'a dyn Fn() -> bool) -> Pace<'a> {
        Pace { should_stop, steps: 0, is_stopped: false }
    }

    /// Says whether to go on.
    #[inline]
    pub fn step(&mut self, steps: usize) -> bool {
        self.steps += steps;
        if self.steps >= Pace::STEPS {
            (self.steps, self.is_stopped) = (0, self.is_stopped || (self.should_stop)());
        }
        !self.is_stopped
    }
}

fn has_phrase(phrase: &mut [Vec<Cursor<'_>>], document: u32, scorer: &mut Scorer<'_>) -> bool {
    let [starts, positions] = &mut scorer.scratch;
    phrase.iter_mut().enumerate().all(|(place, lists)| {
        positions.clear();
        for list in lists.iter_mut() {
            if list.seek(document) == document {
                positions.extend(list.positions());
            }
        }
        if lists.len() > 1 {
            positions.sort_unstable();
        }
        let steps = positions.len();
        if place == 0 {
            std::mem::swap(starts, positions);
        } else {
            let mut rest = positions.iter().map(|position| u64::from(*position)).peekable();
            starts.retain(|start| {
                let wanted = u64::from(*start) + place as u64;
                while rest.next_if(|position| *position < wanted).is_some() {}
                rest.peek() == Some(&wanted)
            });
        }
        scorer.pace.step(steps) && !starts.is_empty()
    })
}
