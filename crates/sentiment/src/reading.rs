//! Reads a sentence from left to right, and lets each entry work on those near it.
//!
//! ```text
//! It looks great but it is not very sturdy!
//!          +3    but       not more +1.9     great: 3 x 0.4 (before "but") x 1.1 ("!")
//!                                            sturdy: -1.5 (negated) x 0.8 ("not very") x 1.3 (after "but") x 1.1 x 1.2
//! ```
//!
//! A negation or a stress waits for the next value in its clause, for a few words. If none comes, its own value counts:
//! a review that says what a thing does not do is most often a complaint.

use std::ops::Range;

use crate::lexicon::{Cut, Lexicon};
use crate::pattern::{Entry, Role};
use crate::unit::{Shape, Unit};

/// A value below this is only a leaning: it tips a text that says nothing clearer, and no rule waits for it.
pub(crate) const CLEAR: f32 = 0.6;

/// In words. What is denied from afar is seldom the bad thing.
const NEGATION_REACH: usize = 5;
const NEGATION_REACH_TO_BAD: usize = 4;
const NEAR: usize = 2;

const MORE: f32 = 1.3;
const LESS: f32 = 0.6;
const MOST_STRESS: f32 = 2.0;
const EXCESS: f32 = -1.4;
const BEFORE_BUT: f32 = 0.4;
const AFTER_BUT: f32 = 1.3;
const CONCEDED: f32 = 0.4;
const SUPPOSED: f32 = 0.3;
/// People soften blame, and pad it with polite praise.
const BLAME: f32 = 1.2;

pub(crate) struct Judgement {
    pub value: f32,
    /// How much it counts for its text. "But" lowers this, and leaves the opinion itself as it was.
    pub weight: f32,
    /// The entry's own units.
    pub core: Range<usize>,
    /// With the words that negate or stress it.
    pub units: Range<usize>,
    /// Whether it is clear, and not in a question or a condition.
    pub is_asserted: bool,
    /// What it would be if a later word negated it.
    negated: Option<f32>,
}

/// An entry that waits for a value to work on.
#[derive(Clone)]
struct Waiting {
    entry: Entry,
    units: Range<usize>,
    factor: f32,
    is_used: bool,
    is_fenced: bool,
}

/// What lasts until the clause ends.
#[derive(Default)]
struct Clause {
    /// Its first judgement.
    first: usize,
    mood: Option<(Role, usize)>,
    has_negation: bool,
    negation: Option<Waiting>,
    stress: Option<Waiting>,
    /// Where a cure ends.
    cure: Option<usize>,
}

struct Reading<'a> {
    units: &'a [Unit<'a>],
    /// How many units make a word.
    scale: usize,
    judgements: Vec<Judgement>,
    clause: Clause,
    /// The first judgement after the last "but", and that word's end.
    contrast: Option<(usize, usize)>,
}

pub(crate) fn read(units: &[Unit], lexicon: &Lexicon) -> Vec<Judgement> {
    let scale = if lexicon.cut == Cut::Letters { 2 } else { 1 };
    let mut reading = Reading { units, scale, judgements: Vec::new(), clause: Clause::default(), contrast: None };
    let mut at = 0;
    while at < units.len() {
        let found = lexicon.find(units, at);
        let end = found.map_or(at + 1, |(_, end)| end);
        if units[at].is_pause() {
            reading.end_clause();
        }
        match found {
            Some((entry, _)) => reading.take(entry, at..end),
            None if units[at].shape == Shape::Word => reading.judge(Entry::plain(0.0), at..end),
            None => {}
        }
        at = end;
    }
    reading.finish()
}

impl Reading<'_> {
    fn take(&mut self, entry: Entry, units: Range<usize>) {
        let waiting =
            Waiting { entry, units: units.clone(), factor: self.loudness(&units), is_used: false, is_fenced: false };
        match entry.role {
            Role::Plain => self.judge(entry, units),
            Role::Fixed => {
                self.clause.negation = None;
                self.push(entry.value * waiting.factor, units.clone(), units.start);
            }
            Role::Cures => {
                let is_negated = self.negation_at(units.start, NEGATION_REACH).is_some();
                self.judge(entry, units.clone());
                self.clause.cure = (!is_negated).then_some(units.end);
            }
            Role::Fails if self.negation_at(units.start, NEAR + 1).is_some() => self.judge(entry, units),
            Role::Not | Role::NotEither | Role::Fails => self.start_negation(waiting),
            Role::NotAfter => {
                if !self.negate_last(&waiting) {
                    self.push(entry.value, units.clone(), units.start);
                }
            }
            Role::More | Role::Less | Role::Too => self.start_stress(waiting),
            Role::MoreAfter => {
                let (reach, last) = (NEAR * self.scale, self.judgements[self.clause.first..].last_mut());
                let is_near = |last: &Judgement| last.units.end + reach >= units.start;
                match last.filter(|last| is_near(last) && (entry.value == 0.0 || last.value <= -CLEAR)) {
                    Some(last) => (last.value, last.units.end) = (last.value * MORE, units.end),
                    None => self.judge(entry, units),
                }
            }
            Role::But => {
                self.end_clause();
                self.judgements.iter_mut().for_each(|judgement| judgement.weight *= BEFORE_BUT);
                self.contrast = Some((self.judgements.len(), units.end));
                self.push(entry.value, units.clone(), units.start);
            }
            Role::Though | Role::If | Role::Wish => {
                self.end_clause();
                self.push(entry.value, units.clone(), units.start);
                self.clause.mood = Some((entry.role, units.start));
            }
            Role::Fence => self.clause.negation.iter_mut().for_each(|it| it.is_fenced |= it.units.end < units.start),
            Role::And => self.end_waiting(),
            Role::Or => self.clause.negation.iter_mut().for_each(|it| (it.units.end, it.is_used) = (units.end, false)),
            Role::Clause => self.end_clause(),
        }
    }

    fn start_negation(&mut self, mut negation: Waiting) {
        // Many languages negate twice, and mean it once.
        if let Some(first) = self.negation_at(negation.units.start, NEAR) {
            (negation.units.start, negation.entry.value) =
                (first.units.start, first.entry.value.min(negation.entry.value));
        } else {
            self.end_negation();
            if self.clause.has_negation && negation.entry.role != Role::Fails {
                negation.entry.value = 0.0;
            }
        }
        // "Really not good" is worse than "not good".
        if let Some(stress) = self.clause.stress.take_if(|stress| stress.units.end + self.scale >= negation.units.start)
        {
            negation.factor *= stress.factor;
            negation.units.start = negation.units.start.min(stress.units.start);
        }
        (self.clause.negation, self.clause.has_negation) = (Some(negation), true);
    }

    fn start_stress(&mut self, mut stress: Waiting) {
        stress.factor *= if stress.entry.role == Role::Less { LESS } else { MORE };
        if let Some(first) = self.clause.stress.take_if(|first| first.units.end == stress.units.start) {
            stress.factor = (stress.factor * first.factor).min(MOST_STRESS);
            stress.units.start = first.units.start;
        }
        self.end_stress();
        self.clause.stress = Some(stress);
    }

    /// The negation that waits for a value here.
    fn negation_at(&self, at: usize, reach: usize) -> Option<&Waiting> {
        self.clause.negation.as_ref().filter(|it| !it.is_used && at <= it.units.end + reach * self.scale)
    }

    fn negation_of(&self, entry: Entry, at: usize) -> Option<&Waiting> {
        // One that has found its value still reaches praise just after it: "does not charge quickly".
        let start = self.clause.stress.as_ref().map_or(at, |stress| stress.units.start);
        let goes_on = |it: &&Waiting| {
            let was_blame = self.judgements.last().is_some_and(|last| last.value < 0.0);
            it.is_used && was_blame && entry.value >= CLEAR && start <= it.units.end + 1
        };
        match entry.value < 0.0 {
            true => self.negation_at(at, NEGATION_REACH_TO_BAD).filter(|negation| !negation.is_fenced),
            false => self.negation_at(at, NEGATION_REACH).or(self.clause.negation.as_ref().filter(goes_on)),
        }
    }

    fn judge(&mut self, mut entry: Entry, core: Range<usize>) {
        let negation = self.negation_of(entry, core.start).cloned();
        let is_excess = |stress: &Waiting| stress.entry.role == Role::Too && stress.units.end == core.start;
        if self.clause.stress.as_ref().is_some_and(is_excess) && (negation.is_none() || entry.value.abs() < CLEAR) {
            entry = Entry::plain(entry.value.min(EXCESS));
        }
        let is_clear = entry.value.abs() >= CLEAR;
        if !is_clear && (entry.negated.is_none() || negation.is_none()) {
            if negation.is_none() && (entry.value != 0.0 || entry.negated.is_some()) {
                self.push(entry.value, core.clone(), core.start).negated = entry.negated;
            }
            return;
        }
        let stress = self.clause.stress.take_if(|stress| core.start <= stress.units.end + NEAR * self.scale);
        let mut start = stress.as_ref().map_or(core.start, |stress| stress.units.start);
        let (mut factor, loudness) = (stress.map_or(1.0, |stress| stress.factor), self.loudness(&core));
        let mut value = entry.value;
        if let Some(negation) = &negation {
            // "Not very good" is milder than "not good".
            factor = negation.factor * if factor > 1.0 { 0.8 } else { 1.0 };
            (value, start) = (entry.negated_value(), start.min(negation.units.start));
            self.clause.negation =
                Some(Waiting { entry: Entry::plain(0.0), units: start..core.end, is_used: true, ..*negation });
        } else if value < 0.0 && self.clause.cure.take().is_some_and(|end| core.start <= end + 2 * NEAR * self.scale) {
            if let Some(cure) = self.judgements.last_mut() {
                (cure.value, cure.units.end, cure.is_asserted) = (cure.value.max(1.0), core.end, true);
            }
            return;
        }
        factor *= loudness;
        self.push(value * factor, core, start).negated = negation.is_none().then(|| entry.negated_value());
    }

    fn push(&mut self, mut value: f32, core: Range<usize>, mut start: usize) -> &mut Judgement {
        let (mut is_asserted, mut weight) =
            (value.abs() >= CLEAR, if self.contrast.is_some() { AFTER_BUT } else { 1.0 });
        match self.clause.mood {
            Some((Role::If, _)) => (value, is_asserted) = (value * SUPPOSED, false),
            Some((Role::Though, _)) => weight *= CONCEDED,
            Some((_, wish)) if value > 0.0 => {
                (value, start) = (if is_asserted { -(value * 0.5).max(0.8) } else { 0.0 }, wish)
            }
            _ => {}
        }
        self.judgements.push_mut(Judgement { value, weight, units: start..core.end, core, is_asserted, negated: None })
    }

    /// Returns whether there was a value to negate.
    fn negate_last(&mut self, negation: &Waiting) -> bool {
        let reach = (NEAR + 1) * self.scale;
        let (latest, at) = (self.judgements[self.clause.first..].iter_mut().rev(), negation.units.start);
        let mut near = latest.take(4 * reach).filter(|last| (last.units.end..=last.units.end + reach).contains(&at));
        let Some((value, last)) = near.find_map(|last| Some((last.negated.take()?, last))) else { return false };
        let (core, start) = (last.core.clone(), last.units.start);
        (last.value, last.is_asserted) = (0.0, false);
        self.push(value * negation.factor, core, start).units.end = negation.units.end;
        true
    }

    fn loudness(&self, units: &Range<usize>) -> f32 {
        self.units[units.clone()].iter().map(|unit| unit.stress).fold(1.0, f32::max)
    }

    fn end_negation(&mut self) {
        let Some(negation) = self.clause.negation.take().filter(|negation| !negation.is_used) else { return };
        if negation.entry.role != Role::NotEither || !self.negate_last(&negation) {
            let Waiting { entry, mut units, factor, .. } = negation;
            // "Hard to" is a phrase only with its verb, and "not" is none.
            units.end += usize::from(self.units.get(units.end).is_some_and(|next| next.shape == Shape::Word));
            self.push(entry.value * factor, units.clone(), units.start).is_asserted &= entry.role == Role::Fails;
        }
    }

    fn end_stress(&mut self) {
        if let Some(Waiting { entry, units, .. }) = self.clause.stress.take().filter(|stress| stress.entry.value != 0.0)
        {
            self.judge(Entry { role: Role::Plain, ..entry }, units);
        }
    }

    fn end_waiting(&mut self) {
        self.end_stress();
        self.end_negation();
        (self.clause.cure, self.clause.has_negation) = (None, false);
    }

    fn end_clause(&mut self) {
        self.end_waiting();
        self.clause = Clause { first: self.judgements.len(), ..Clause::default() };
    }

    fn finish(mut self) -> Vec<Judgement> {
        self.end_clause();
        // "It looks good, but the lid comes off": whatever follows takes the praise back.
        if let Some((first, end)) = self.contrast
            && end + NEAR < self.units.len()
            && !self.judgements[first..].iter().any(|judgement| judgement.is_asserted)
        {
            self.judgements[..first].iter_mut().for_each(|judgement| judgement.weight *= LESS * BEFORE_BUT);
        }
        let marks = |wanted: &[char]| {
            let pauses = self.units.iter().filter(|unit| unit.shape == Shape::Pause);
            pauses.map(|unit| unit.form.matches(wanted).count()).sum::<usize>()
        };
        let (cries, asks) = (marks(&['!', '！']), marks(&['?', '？', '؟']));
        for judgement in &mut self.judgements {
            judgement.value *= 1.0 + 0.1 * cries.min(3) as f32;
            if judgement.value < 0.0 {
                judgement.value *= BLAME;
            } else if asks > 0 && cries == 0 && self.units[judgement.core.start].shape != Shape::Face {
                (judgement.value, judgement.is_asserted) = (judgement.value * CONCEDED, false);
            }
        }
        self.judgements.retain(|judgement| judgement.value != 0.0);
        self.judgements
    }
}
