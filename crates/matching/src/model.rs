//! The weights: Fellegi and Sunter's model, with more than two classes of pair.
//!
//! Two classes, *the same* and *strangers*, assume that strangers agree in each field by a separate chance. Then a wife,
//! who shares her husband's family name, street, house and phone, looks like him. So there are also classes of pairs that
//! are related and yet not the same (see `learn::classes`), and a pair's odds are those of all the classes that are the
//! same against all the others.
//!
//! A class has a [`Habit`] for each field: one record's value is either copied from the other's, with some level of
//! damage, or drawn anew from the column. If strangers are as alike as the two values with the chance `u`, the class
//! gives the outcome the likelihood `copied[level] + anew * u`. Strangers never copy.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Kind;
use crate::candidates::Blocking;
use crate::compare::{AGREEMENTS, Level, Outcome};
use crate::field::{Field, Role};

/// Counts of sharers are told apart by their powers of two, up to this one.
pub const COUNT_CLASSES: usize = 10;

/// The partners that a record has among those with which it shares nothing telling.
const HOLLOW_PARTNERS: f64 = 1e-20;

/// In bits.
const SUREST: f64 = 200.0;

/// What has been learned of a table. It holds none of the table's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) version: u32,
    pub(crate) rows: usize,
    pub(crate) kinds: Vec<Kind>,
    pub(crate) fields: Vec<Field>,
    pub(crate) chances: Vec<Chance>,
    pub(crate) blocking: Blocking,
    /// The first is the plain class of pairs that are the same.
    pub(crate) classes: Vec<Class>,
}

/// How often two different things agree in a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chance {
    pub levels: [f32; AGREEMENTS],
    /// What a count of sharers is multiplied by, since some of them are the same thing and no strangers.
    pub discounts: [f32; COUNT_CLASSES],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Class {
    pub is_same: bool,
    /// How many partners of this class a record has, on average. It stays true as a table grows.
    pub partners: f64,
    /// A field without which a pair is not of this class.
    pub needs: Option<usize>,
    pub habits: Vec<Habit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Habit {
    pub copied: [f32; AGREEMENTS],
    pub anew: f32,
}

/// The number of records that a pair is drawn from.
#[derive(Clone, Copy)]
pub(crate) struct Population {
    /// Those that terms are counted over.
    pub records: f64,
    /// Those that one record may pair with.
    pub others: f64,
    /// The fewest partners that are the same which a record is taken to have.
    pub least_partners: f64,
}

/// How likely a pair is under each class, and last under that of strangers.
pub(crate) type Likelihoods = SmallVec<[f64; 10]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Reasons {
    pub score: f32,
    /// The weight of a pair of which nothing is known, in bits.
    pub prior: f32,
    /// One for each column, in their order.
    pub columns: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub column: usize,
    /// `equal`, `misspelt`, `different`, `missing` and so on.
    pub agreement: &'static str,
    /// What the column adds, in bits, to the prior and the columns before it.
    pub weight: f32,
}

/// What the model believes of a column, or of a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldFacts {
    pub column: usize,
    pub part: Option<&'static str>,
    /// How often it is equal in two rows that are the same thing, and in two that are not.
    pub equal_if_same: f32,
    pub equal_by_chance: f32,
    /// The weights, in bits, of equal values of average frequency and of wholly different ones.
    pub equal_weight: f32,
    pub different_weight: f32,
}

impl Model {
    /// The format of a model, which includes what its fields and levels mean.
    pub const VERSION: u32 = 1;

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.kinds.clone()
    }

    /// The rows that it learned from.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn describe(&self) -> Vec<FieldFacts> {
        let describe = |((field, chance), habit): ((&Field, &Chance), &Habit)| {
            let by_chance = chance.levels[Level::Equal as usize];
            let if_same = habit.copied[Level::Equal as usize] + habit.anew * by_chance;
            FieldFacts {
                column: field.column,
                part: field.shape.part(),
                equal_if_same: if_same,
                equal_by_chance: by_chance,
                equal_weight: (if_same / by_chance).log2(),
                different_weight: habit.anew.log2(),
            }
        };
        self.fields.iter().zip(&self.chances).zip(&self.classes[0].habits).map(describe).collect()
    }

    pub(crate) fn weight(&self, outcomes: &[Outcome], population: Population) -> f32 {
        let mut likelihoods = self.priors(outcomes, population);
        for (field, outcome) in outcomes.iter().enumerate() {
            self.observe(field, outcome.level, self.chance(field, *outcome, population), &mut likelihoods);
        }
        self.bits(&likelihoods)
    }

    /// In bits, at most 0: how much rarer a match is that disagrees as this pair does. What is missing costs nothing.
    pub(crate) fn conflict(&self, outcomes: &[Outcome]) -> f32 {
        let cost = |(outcome, habit): (&Outcome, &Habit)| match outcome.level {
            Level::Different => habit.anew.log2(),
            Level::Close | Level::Similar | Level::Partial | Level::Slight => {
                let worse: f32 = habit.copied[outcome.level as usize..].iter().sum();
                (worse + habit.anew).log2()
            }
            _ => 0.0,
        };
        outcomes.iter().zip(&self.classes[0].habits).map(cost).sum()
    }

    pub(crate) fn reasons(&self, outcomes: &[Outcome], population: Population) -> Reasons {
        let mut likelihoods = self.priors(outcomes, population);
        let prior = self.bits(&likelihoods);
        let (mut columns, mut before) = (Vec::new(), prior);
        for column in 0..self.kinds.len() {
            let (mut best, mut worst) = (Level::Missing, None);
            for (field, outcome) in outcomes.iter().enumerate().filter(|(at, _)| self.fields[*at].column == column) {
                self.observe(field, outcome.level, self.chance(field, *outcome, population), &mut likelihoods);
                best = best.min(outcome.level);
                worst = worst.max(Some(outcome.level).filter(|level| *level != Level::Missing));
            }
            let level = match worst {
                Some(Level::Different) if best < Level::Partial => Level::Partial,
                _ => worst.unwrap_or(Level::Missing),
            };
            let after = self.bits(&likelihoods);
            columns.push(Reason { column, agreement: level.name(), weight: after - before });
            before = after;
        }
        Reasons { score: score(before), prior, columns }
    }

    pub(crate) fn priors(&self, outcomes: &[Outcome], population: Population) -> Likelihoods {
        let is_hollow = self.is_hollow(outcomes);
        let partners = |(at, class): (usize, &Class)| match class.needs {
            _ if is_hollow && class.is_same => HOLLOW_PARTNERS,
            Some(field) if outcomes[field].level == Level::Missing => 0.0,
            _ if at == 0 => class.partners.max(population.least_partners),
            _ => class.partners,
        };
        let mut priors = Likelihoods::from_iter(self.classes.iter().enumerate().map(partners));
        priors.push((population.others - priors.iter().sum::<f64>()).max(population.others / 10.0));
        priors
    }

    /// The chance that a stranger is as alike.
    pub(crate) fn chance(&self, field: usize, outcome: Outcome, population: Population) -> f64 {
        let chance = &self.chances[field];
        let Some(usual) = chance.levels.get(outcome.level as usize) else { return 1.0 };
        let by_count = f64::from(chance.discounts[count_class(outcome.sharers)] * outcome.sharers) / population.records;
        if outcome.level == Level::Equal { by_count } else { by_count.max(f64::from(*usual)) }.min(1.0)
    }

    pub(crate) fn observe(&self, field: usize, level: Level, chance: f64, likelihoods: &mut [f64]) {
        if level == Level::Missing {
            return;
        }
        for (class, likelihood) in self.classes.iter().zip(likelihoods.iter_mut()) {
            let habit = &class.habits[field];
            let copied = habit.copied.get(level as usize).copied().unwrap_or(0.0);
            *likelihood *= f64::from(copied) + f64::from(habit.anew) * chance;
        }
        likelihoods[self.classes.len()] *= chance;
    }

    /// Whether the pair agrees in too little that tells things apart. A few values that a crowd has are some program's
    /// way to say that it does not know, however unlikely the pair is otherwise.
    fn is_hollow(&self, outcomes: &[Outcome]) -> bool {
        let (mut crowded, mut traits) = (SmallVec::<[_; 8]>::new(), 0);
        for (field, outcome) in self.fields.iter().zip(outcomes).filter(|(_, outcome)| outcome.level <= Level::Partial)
        {
            match field.role {
                Role::Edition | Role::Trait | Role::Middle => traits += usize::from(!outcome.is_crowded),
                _ if !outcome.is_crowded => return false,
                // A name is one value, and so is an address.
                Role::Given | Role::Family | Role::Title | Role::Mark => crowded.push(Err(Role::Title)),
                Role::Street | Role::House => crowded.push(Err(Role::Street)),
                _ => crowded.push(Ok(field.column)),
            }
        }
        crowded.sort_unstable();
        crowded.dedup();
        if crowded.is_empty() { traits < self.fields.len().min(2) } else { crowded.len() < 4 }
    }

    fn bits(&self, likelihoods: &[f64]) -> f32 {
        let (mut same, mut other) = (f64::MIN_POSITIVE, likelihoods[self.classes.len()] + f64::MIN_POSITIVE);
        for (class, likelihood) in self.classes.iter().zip(likelihoods) {
            *(if class.is_same { &mut same } else { &mut other }) += likelihood;
        }
        (same / other).log2().clamp(-SUREST, SUREST) as f32
    }
}

pub(crate) fn count_class(sharers: f32) -> usize {
    ((sharers as u32).max(1).ilog2() as usize).min(COUNT_CLASSES - 1)
}

pub(crate) fn score(weight: f32) -> f32 {
    1.0 / (1.0 + (-weight).exp2())
}

/// The least weight that has this score.
pub(crate) fn weight_of(score: f64) -> f32 {
    let score = score.clamp(1e-12, 1.0 - 1e-7);
    (score / (1.0 - score)).log2() as f32
}
