//! Learns a model by expectation and maximisation: share each sampled pair among the classes by how well they explain it,
//! describe each class by the pairs that it got, and repeat.

mod blocking;
mod classes;
mod sample;

use std::ops::Range;

use self::classes::{Belief, Rule};
use self::sample::{Drawn, Sample};
use crate::candidates::Blocking;
use crate::compare::{AGREEMENTS, Level, Outcome};
use crate::field::Role;
use crate::host::in_pieces;
use crate::model::{COUNT_CLASSES, Chance, Habit, Model, Population, count_class};
use crate::store::{RecordId, Store};
use crate::{Host, Kind, Stopped};

/// Up to this many records, every candidate is compared.
const SMALL_TABLE: usize = 20_000;

const ROUNDS: usize = 25;

/// In the first rounds, matches keep their believed habits, so that the other classes find their pairs first.
const SETTLING: usize = 5;

/// What is believed beforehand counts as this many pairs, so a table of a few rows is matched by the beliefs.
const BELIEF_PAIRS: f64 = 20.0;
/// Likewise in records for how common a class is, and in pairs of strangers for their chances.
const BELIEF_RECORDS: f64 = 10.0;
const BELIEF_STRANGERS: f64 = 1000.0;

/// The sums that describe the classes.
#[derive(Clone)]
struct Tally {
    /// By class.
    pairs: Vec<f64>,
    /// By class and field: the pairs that were copied at each level, and last those drawn anew.
    habits: Vec<[f64; AGREEMENTS + 1]>,
    /// By field: the pairs that are not the same, at each level.
    others: Vec<[f64; AGREEMENTS + 1]>,
    /// By field and count of sharers, for equal values.
    equal: Vec<[Equal; COUNT_CLASSES]>,
}

#[derive(Clone, Copy, Default)]
struct Equal {
    /// The pairs that are the same.
    same: f64,
    /// The records that have such a value, and as many of those as its other sharers stand for.
    records: f64,
    of_others: f64,
}

pub fn learn(
    store: &Store,
    kinds: Vec<Kind>,
    [from, among]: [Range<RecordId>; 2],
    population: Population,
    host: &dyn Host,
) -> Result<Model, Stopped> {
    let beliefs = classes::beliefs(&store.fields, population.others);
    let mut model = Model {
        version: Model::VERSION,
        rows: store.live_rows(),
        kinds,
        fields: store.fields.clone(),
        chances: store.fields.iter().map(classes::chance).collect(),
        blocking: Blocking::WIDEST,
        classes: beliefs.iter().map(|belief| belief.class.clone()).collect(),
    };
    let sample = sample::draw(store, from, among.clone(), host)?;
    host.hold(store.bytes() + size_of_val(&sample.outcomes[..]))?;
    let population = Population { least_partners: 0.0, ..population };
    for round in 0..ROUNDS {
        let tally = expect(&model, &sample, population, host)?;
        for (at, chance) in model.chances.iter_mut().enumerate() {
            *chance = tally.chance(at, classes::chance(&store.fields[at]), population);
        }
        // The first round has gone by believed chances, which may be far off.
        if round > 0 {
            maximise(&mut model, &beliefs, &tally, sample.searched as f64, round > SETTLING);
        }
    }
    if store.live_records() > SMALL_TABLE {
        let pairs = sample.pairs.iter().zip(sample.outcomes.chunks(model.fields.len()));
        let matches = pairs.filter_map(|(pair, outcomes)| {
            pair.candidate.filter(|(id, other)| id != other && model.weight(outcomes, population) > 0.0)
        });
        model.blocking = blocking::cheapest(store, &Vec::from_iter(matches), among.end, host)?;
    }
    Ok(model)
}

fn expect(model: &Model, sample: &Sample, population: Population, host: &dyn Host) -> Result<Tally, Stopped> {
    let width = model.fields.len();
    let empty = Tally {
        pairs: vec![0.0; model.classes.len()],
        habits: vec![Default::default(); model.classes.len() * width],
        others: vec![Default::default(); width],
        equal: vec![Default::default(); width],
    };
    let pieces = in_pieces(host, sample.pairs.len(), 4096, |piece| {
        let (mut tally, mut chances) = (empty.clone(), vec![0.0; width]);
        for at in piece {
            tally.add(model, &sample.pairs[at], &sample.outcomes[at * width..][..width], &mut chances, population);
        }
        Ok(tally)
    })?;
    Ok(pieces.iter().fold(empty, Tally::plus))
}

fn maximise(model: &mut Model, beliefs: &[Belief], tally: &Tally, searched: f64, is_settled: bool) {
    let is_learned = |rule| rule != Rule::Intact && (is_settled || rule != Rule::Same);
    let width = model.fields.len();
    for (at, belief) in beliefs.iter().enumerate() {
        let believed = belief.class.partners.min(1.0) * BELIEF_RECORDS;
        let partners = (tally.pairs[at] + believed) / (searched + BELIEF_RECORDS);
        model.classes[at].partners = partners.min(belief.most * model.classes[0].partners);
        for (field, rule) in belief.rules.iter().enumerate().filter(|(_, rule)| is_learned(**rule)) {
            let is_counted = |other: &usize| match rule {
                Rule::Same => beliefs[*other].rules[field] == Rule::Same,
                _ => *other == at,
            };
            let mut counts = [0.0; AGREEMENTS + 1];
            (0..beliefs.len())
                .filter(is_counted)
                .for_each(|other| add(&mut counts, &tally.habits[other * width + field]));
            let mut believed = belief.class.habits[field];
            if let Rule::Free(share) = rule {
                // Relatives' values are damaged as those of matches are.
                believed.copied = model.classes[0].habits[field].copied.map(|copied| copied * share);
            }
            model.classes[at].habits[field] = habit(counts, &believed, *rule, model.fields[field].role);
        }
    }
}

fn habit(counts: [f64; AGREEMENTS + 1], believed: &Habit, rule: Rule, role: Role) -> Habit {
    let all = counts.iter().sum::<f64>() + BELIEF_PAIRS;
    let share = |at: usize| ((counts[at] + f64::from(believed.copied[at]) * BELIEF_PAIRS) / all) as f32;
    let mut copied: [f32; AGREEMENTS] = std::array::from_fn(share);
    if let Rule::Apart(level, _) = rule {
        let most = believed.copied.map(|share| share * classes::APART_GROWTH);
        (0..=level as usize).for_each(|at| copied[at] = copied[at].min(most[at]));
    }
    let mut bound = |levels: Range<usize>, least: f32, most: f32| {
        let sum: f32 = copied[levels.clone()].iter().sum();
        let factor = if sum > 0.0 { sum.clamp(least, most) / sum } else { 0.0 };
        copied[levels].iter_mut().for_each(|share| *share *= factor);
    };
    // Pairs that mostly have different names are not the same, however well they cluster.
    let is_name = rule == Rule::Same && matches!(role, Role::Given | Role::Family | Role::Title);
    if rule == Rule::Same && role == Role::Edition {
        bound(0..1, 0.9, 0.97);
        bound(1..AGREEMENTS, 0.02, 0.05);
    }
    if is_name || rule == Rule::Alike {
        bound(0..Level::Partial as usize, 0.6, 1.0);
        bound(Level::Partial as usize..AGREEMENTS, 0.0, 0.35);
    }
    bound(0..AGREEMENTS, 0.0, 0.998);
    Habit { copied, anew: 1.0 - copied.iter().sum::<f32>() }
}

fn add(sums: &mut [f64], more: &[f64]) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

impl Tally {
    fn add(&mut self, model: &Model, pair: &Drawn, outcomes: &[Outcome], chances: &mut [f64], population: Population) {
        let mut likelihoods = model.priors(outcomes, population);
        for (field, outcome) in outcomes.iter().enumerate() {
            chances[field] = model.chance(field, *outcome, population);
            model.observe(field, outcome.level, chances[field], &mut likelihoods);
        }
        let weight = f64::from(pair.weight);
        let scale = weight / (likelihoods.iter().sum::<f64>() + f64::MIN_POSITIVE * weight);
        let (mut same, mut other) = (0.0, likelihoods[model.classes.len()] * scale);
        let present = || outcomes.iter().enumerate().filter(|(_, outcome)| outcome.level != Level::Missing);
        for (at, class) in model.classes.iter().enumerate() {
            let share = likelihoods[at] * scale;
            // One match among the other pairs would stand for thousands.
            if share < 1e-4 || (class.is_same && pair.candidate.is_none()) {
                continue;
            }
            *(if class.is_same { &mut same } else { &mut other }) += share;
            self.pairs[at] += share;
            for (field, outcome) in present() {
                let (habit, counts) = (&class.habits[field], &mut self.habits[at * outcomes.len() + field]);
                let copied = f64::from(habit.copied.get(outcome.level as usize).copied().unwrap_or(0.0));
                let by_copy = share * copied / (copied + f64::from(habit.anew) * chances[field]);
                counts[outcome.level as usize] += by_copy;
                counts[AGREEMENTS] += share - by_copy;
            }
        }
        for (field, outcome) in present() {
            self.others[field][outcome.level as usize] += other;
            if outcome.level == Level::Equal {
                let equal = &mut self.equal[field][count_class(outcome.sharers)];
                equal.same += same;
                equal.records += (same + other) / f64::from(outcome.sharers);
                equal.of_others += other / f64::from(outcome.sharers);
            }
        }
    }

    fn plus(mut self, more: &Tally) -> Tally {
        add(&mut self.pairs, &more.pairs);
        add(self.habits.as_flattened_mut(), more.habits.as_flattened());
        add(self.others.as_flattened_mut(), more.others.as_flattened());
        for (sum, more) in self.equal.as_flattened_mut().iter_mut().zip(more.equal.as_flattened()) {
            sum.same += more.same;
            sum.records += more.records;
            sum.of_others += more.of_others;
        }
        self
    }

    fn chance(&self, field: usize, believed: Chance, population: Population) -> Chance {
        let (others, equal) = (&self.others[field], &self.equal[field]);
        let strangers = others.iter().sum::<f64>() + BELIEF_STRANGERS;
        let level = |at: usize| ((others[at] + f64::from(believed.levels[at]) * BELIEF_STRANGERS) / strangers) as f32;
        let (same, records) = equal.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.same, sum.1 + it.records));
        let discount = |at: usize| {
            let Equal { same: own_same, records: own, of_others } = equal[at];
            // The chance that strangers share such a value, over the share of equal matches that have one.
            let of_matches = (own_same + BELIEF_PAIRS * own / (records + 1.0) + 1e-3) / (same + BELIEF_PAIRS);
            let seen = of_others * population.records / strangers / of_matches;
            let trust = own / (own + BELIEF_PAIRS);
            let believed = f64::from(believed.discounts[at]);
            (seen.clamp(0.02, 2.0).powf(trust) * believed.powf(1.0 - trust)) as f32
        };
        Chance { levels: std::array::from_fn(level), discounts: std::array::from_fn(discount) }
    }
}
