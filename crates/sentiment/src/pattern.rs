//! A lexicon's entries, and how their patterns match. Gaps are short and patterns are ours, so a match takes bounded time.

use crate::unit::Unit;

/// What a word or phrase does to its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Nothing: it only has a value.
    Plain,
    /// Has a value that nothing around it changes, as an emoji does.
    Fixed,
    /// Negates what follows.
    Not,
    /// Negates what it follows.
    NotAfter,
    /// Negates what follows, or else what it follows.
    NotEither,
    /// Negates what follows unless it is negated itself: "fails to".
    Fails,
    /// Cancels the bad thing that follows: "fixed the crash".
    Cures,
    More,
    /// Stresses what it follows. If it has a value, it stresses only a fault: "breaks easily".
    MoreAfter,
    Less,
    /// Makes a fault of whatever follows.
    Too,
    /// What follows outweighs what came before.
    But,
    /// Its clause is conceded, and counts less.
    Though,
    /// Its clause may not be so.
    If,
    /// The good in its clause is missed.
    Wish,
    /// Keeps a negation from the bad things beyond it: "no cover for the awful lens".
    Fence,
    /// Ends a negation.
    And,
    /// Carries a negation on.
    Or,
    /// Starts a clause.
    Clause,
}

/// The value of an entry that negates or stresses counts only if it finds nothing to work on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub role: Role,
    pub value: f32,
    /// Its value when negated, if not the usual.
    pub negated: Option<f32>,
}

pub(crate) struct Pattern {
    /// What must come just before, without being part of the match.
    pub before: Option<Choice>,
    /// The first is a `One`.
    pub slots: Vec<Slot>,
    pub entry: Entry,
}

pub(crate) enum Slot {
    One(Choice),
    Optional(Choice),
    /// Up to so many words, but none that negates or ends a clause.
    Gap(usize),
    /// What must follow, without being part of the match.
    Ahead(Choice),
}

#[derive(Default)]
pub(crate) struct Choice {
    /// The lexicon's numbers for them, ascending.
    pub words: Vec<u32>,
    pub prefixes: Vec<String>,
    /// Punctuation, or the sentence's edge.
    pub takes_edge: bool,
}

impl Entry {
    pub const fn plain(value: f32) -> Entry {
        Entry { role: Role::Plain, value, negated: None }
    }

    /// Whether it is there only to keep another entry from matching.
    pub fn is_idle(self) -> bool {
        self.role == Role::Plain && self.value == 0.0 && self.negated.is_none()
    }

    /// "Not excellent" is far from "terrible", and "not terrible" is faint praise.
    pub fn negated_value(self) -> f32 {
        self.negated.unwrap_or(if self.value > 0.0 {
            -(self.value * 0.8).clamp(0.8, 1.6)
        } else {
            (self.value * -0.5).min(1.0)
        })
    }
}

impl Pattern {
    pub fn has_context(&self) -> bool {
        self.before.is_some() || matches!(self.slots.last(), Some(Slot::Ahead(_)))
    }

    /// Where it ends, if it matches from `start` on. The caller has matched the first slot.
    pub fn end(&self, units: &[Unit], start: usize) -> Option<usize> {
        let previous = start.checked_sub(1).map(|at| &units[at]);
        end_of(&self.slots[1..], units, start + 1).filter(|_| self.before.as_ref().is_none_or(|it| it.takes(previous)))
    }
}

impl Choice {
    fn takes(&self, unit: Option<&Unit>) -> bool {
        let Some(unit) = unit else { return self.takes_edge };
        unit.word.is_some_and(|word| self.words.binary_search(&word).is_ok())
            || self.prefixes.iter().any(|prefix| unit.form.starts_with(prefix))
            || (self.takes_edge && unit.is_pause())
    }
}

fn end_of(slots: &[Slot], units: &[Unit], at: usize) -> Option<usize> {
    let Some((slot, rest)) = slots.split_first() else { return Some(at) };
    let past = |choice: &Choice| {
        units.get(at).filter(|unit| choice.takes(Some(unit))).and_then(|_| end_of(rest, units, at + 1))
    };
    match slot {
        Slot::One(choice) => past(choice),
        Slot::Optional(choice) => past(choice).or_else(|| end_of(rest, units, at)),
        Slot::Ahead(choice) => choice.takes(units.get(at)).then_some(at),
        Slot::Gap(most) => {
            let free = units[at..].iter().take(*most).take_while(|unit| !unit.is_barrier && !unit.is_pause()).count();
            (at..=at + free).find_map(|next| end_of(rest, units, next))
        }
    }
}
