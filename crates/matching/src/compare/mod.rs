//! How alike two records are, field by field.

mod figures;
mod marks;
mod name;
mod words;

use smallvec::SmallVec;

use crate::field::{Role, Shape};
use crate::probe::Probe;
use crate::records::{Values, unpack};
use crate::store::Store;
use crate::terms::{Form, mailbox};

/// From the most alike down. Each shape uses those that suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Equal,
    /// The same, written another way: a nickname, other spacing or order, the wrong column.
    Variant,
    /// One slip of the hand apart.
    Misspelt,
    /// One is a part of the other.
    Shortened,
    Close,
    Similar,
    Partial,
    Slight,
    Different,
    Missing,
}

/// The levels that are better than [`Level::Different`].
pub const AGREEMENTS: usize = Level::Different as usize;

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub level: Level,
    /// How many other records share what the two do.
    pub sharers: f32,
    /// Whether a crowd of rows has the value.
    pub is_crowded: bool,
}

pub type Outcomes = SmallVec<[Outcome; 16]>;

/// A probe with its values at hand.
pub struct Comparer<'a> {
    store: &'a Store,
    probe: &'a Probe,
    own: Values<'a>,
}

impl Level {
    pub fn name(self) -> &'static str {
        let names = [
            "equal",
            "variant",
            "misspelt",
            "shortened",
            "close",
            "similar",
            "partial",
            "slight",
            "different",
            "missing",
        ];
        names[self as usize]
    }
}

impl<'a> Comparer<'a> {
    pub fn new(store: &'a Store, probe: &'a Probe) -> Comparer<'a> {
        Comparer { store, probe, own: probe.values() }
    }

    pub fn compare(&self, other: &[u8]) -> Outcomes {
        let other = unpack(other);
        let mut outcomes = Outcomes::from_iter((0..other.len()).map(|at| self.outcome(at, other[at])));
        for (first, field) in self.store.fields.iter().enumerate() {
            let Some(second) = field.partner.filter(|second| *second > first) else { continue };
            if outcomes[first].level.min(outcomes[second].level) <= Level::Close {
                continue;
            }
            let mut crossed = [self.outcome(first, other[second]), self.outcome(second, other[first])];
            // Either row may be the swapped one. If only one name is shared, it is likelier the family's.
            if (field.role == Role::Given) == (crossed[0].level < crossed[1].level) && field.shape.is_name() {
                crossed.swap(0, 1);
            }
            if crossed.iter().any(|outcome| outcome.level <= Level::Misspelt) {
                [outcomes[first], outcomes[second]] =
                    crossed.map(|it| Outcome { level: it.level.max(Level::Variant), ..it });
            }
        }
        outcomes
    }

    fn outcome(&self, at: usize, other: &[u8]) -> Outcome {
        let (level, sharers) = self.level(at, other);
        Outcome { level, sharers, is_crowded: self.probe.crowded[at] }
    }

    fn level(&self, at: usize, other: &[u8]) -> (Level, f32) {
        let (own, count) = (self.own[at], self.probe.counts[at]);
        if own.is_empty() || other.is_empty() {
            return (Level::Missing, 0.0);
        }
        if own == other {
            return (Level::Equal, (count - 1).max(1) as f32);
        }
        let level = match self.store.fields[at].shape {
            Shape::Marks => {
                let (level, shared) = marks::compare(own, other);
                let sharers = shared.map_or(0, |word| self.store.count(at, Form::Word, word));
                return (level, sharers as f32);
            }
            Shape::Street | Shape::Words | Shape::Text => {
                let words = words::Words { store: self.store, field: at };
                return words.compare(own, self.probe.word_counts(at), count, other);
            }
            Shape::Name | Shape::Given | Shape::Middle | Shape::Family => {
                name::compare(own, other, self.store.fields[at].role != Role::Family)
            }
            Shape::House | Shape::Unit | Shape::Phone | Shape::Code => figures::code(own, other),
            Shape::Email => name::mailboxes(own, other),
            Shape::Year => figures::year(own, other),
            Shape::Date { .. } => figures::date(own, other),
            Shape::Number { spread } => figures::number(own, other, spread),
        };
        let sharers = match (self.store.fields[at].shape, level) {
            (_, Level::Different) => 0,
            (Shape::Email, Level::Variant) => count.max(self.store.count(at, Form::Rough, mailbox(own).0)),
            (Shape::Email, Level::Slight) => self.store.count(at, Form::Domain, mailbox(own).1),
            (Shape::Email | Shape::Phone | Shape::Date { .. }, _) => count,
            _ => count.max(self.store.count(at, Form::Value, other)),
        };
        (level, sharers as f32)
    }
}
