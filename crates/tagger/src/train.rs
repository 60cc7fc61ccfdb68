//! Training: stochastic gradient descent on the likelihood of the right labels, and then pruning and rounding.
//!
//! Each feature has its own rate, which falls as its gradients add up (AdaGrad), so rare words learn as fast as common
//! shapes. Hiding features at random (dropout) keeps the model from leaning on one that new text may lack. The same
//! examples in the same order give the same model.

use std::ops::Range;

use foldhash::HashMap;

use crate::lattice::{Lattice, Moves, add_scaled};
use crate::{Label, Labels, Model, Sequence};

/// The weights of moves change once for this many examples, since their odds must then be worked out again.
const BATCH: usize = 16;
/// A token whose labels' probabilities are this near to right teaches too little to be worth the update.
const SETTLED: f32 = 1e-5;

/// How to train. The defaults suit a few thousand short sequences.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Passes over the examples.
    pub epochs: usize,
    pub rate: f32,
    /// The share of features that is hidden at each visit to a token.
    pub dropout: f32,
    /// The share by which all weights shrink between passes.
    pub decay: f32,
    /// A feature that is seen fewer times is left out.
    pub least_count: u32,
    /// A weight that is nearer to zero is left out, which makes the stored model smaller.
    pub least_weight: f32,
    /// Beyond this many, the features with the least effect are left out. Each takes about 12 bytes when stored.
    pub most_features: usize,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            epochs: 12,
            rate: 0.3,
            dropout: 0.15,
            decay: 0.02,
            least_count: 1,
            least_weight: 0.05,
            most_features: 100_000,
            seed: 1,
        }
    }
}

/// Gathers examples, and makes a model of them.
pub struct Trainer {
    names: Vec<String>,
    /// In these, a feature's key has been replaced by its position in `features`.
    examples: Vec<Example>,
    /// Each feature's key, and how often it is seen.
    features: Vec<(u32, u32)>,
    positions: HashMap<u32, u32>,
}

struct Example {
    sequence: Sequence,
    right: Vec<Labels>,
    weight: f32,
}

impl Trainer {
    /// Panics unless there are from 1 to [`Labels::MOST`] labels, with names of under 256 bytes.
    pub fn new(labels: &[impl AsRef<str>]) -> Self {
        let names: Vec<String> = labels.iter().map(|name| name.as_ref().into()).collect();
        assert!((1..=Labels::MOST).contains(&names.len()) && names.iter().all(|name| name.len() < 256));
        Self { names, examples: Vec::new(), features: Vec::new(), positions: HashMap::default() }
    }

    /// Panics unless there is a label for each token.
    pub fn add(&mut self, sequence: &Sequence, right: &[Label]) {
        self.add_weighted(sequence, right.iter().map(|&label| Labels::only(label)).collect(), 1.0);
    }

    /// An example that counts `weight` times, and in which any of a token's labels is right. Panics unless each token
    /// has a right label that it allows.
    pub fn add_weighted(&mut self, sequence: &Sequence, right: Vec<Labels>, weight: f32) {
        assert_eq!(sequence.len(), right.len(), "a label for each token");
        for (token, right) in sequence.tokens.iter().zip(&right) {
            let mut labels = 0..self.names.len() as Label;
            assert!(labels.any(|label| right.has(label) && token.allowed.has(label)), "a right label that is allowed");
        }
        if sequence.is_empty() {
            return;
        }
        let mut sequence = sequence.clone();
        for key in &mut sequence.keys {
            *key = *self.positions.entry(*key).or_insert_with(|| {
                self.features.push((*key, 0));
                self.features.len() as u32 - 1
            });
            self.features[*key as usize].1 += 1;
        }
        self.examples.push(Example { sequence, right, weight });
    }

    pub fn train(mut self, settings: &Settings) -> Model {
        self.drop_rare_features(settings.least_count);
        let tokens = self.examples.iter().flat_map(|example| &example.sequence.tokens);
        let joints = tokens.map(|token| token.joint + 1).max().unwrap_or(1);
        let mut descent = Descent::new(settings, self.names.len(), joints, self.features.len());
        let mut order: Vec<&Example> = self.examples.iter().collect();
        for epoch in 0..settings.epochs {
            // The library's own shuffle draws numbers as wide as the platform's.
            (1..order.len()).for_each(|at| order.swap(at, descent.random.u32(..=at as u32) as usize));
            descent.weights.iter_mut().chain(&mut descent.moves).for_each(|weight| *weight *= 1.0 - settings.decay);
            // Smaller steps at the end settle the weights, as averaging them would.
            descent.rate = settings.rate * (2.0 * (settings.epochs - epoch) as f32 / settings.epochs as f32).min(1.0);
            order.chunks(BATCH).for_each(|batch| descent.learn(batch));
        }
        self.rounded(descent, settings)
    }

    /// Gives all rare features position 0, which is never learnt, so that they take no room.
    fn drop_rare_features(&mut self, least_count: u32) {
        let mut kept = vec![(0, 0)];
        let renumber = |&feature: &(u32, u32)| {
            kept.extend((feature.1 >= least_count).then_some(feature));
            if feature.1 >= least_count { kept.len() as u32 - 1 } else { 0 }
        };
        let positions: Vec<u32> = self.features.iter().map(renumber).collect();
        let keys = self.examples.iter_mut().flat_map(|example| &mut example.sequence.keys);
        keys.for_each(|key| *key = positions[*key as usize]);
        self.features = kept;
    }

    fn rounded(self, mut descent: Descent, settings: &Settings) -> Model {
        // Dropout trained each weight to stand in for its hidden neighbours too.
        descent.weights.iter_mut().for_each(|weight| *weight *= 1.0 - settings.dropout);
        let unit = descent.weights.iter().fold(1.0, |most, weight| weight.abs().max(most)) / f32::from(i8::MAX);
        let round = |weight: &f32| if weight.abs() < settings.least_weight { 0 } else { (weight / unit).round() as i8 };
        let mut features: Vec<(f32, u32, &[f32])> = Vec::new();
        for (&(key, seen), row) in self.features.iter().zip(descent.weights.chunks(descent.count)) {
            if row.iter().any(|weight| round(weight) != 0) {
                let effect = row.iter().map(|weight| weight * weight).sum::<f32>() * (seen as f32).sqrt();
                features.push((effect, key, row));
            }
        }
        features.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        features.truncate(settings.most_features);
        let moves: Vec<i16> = descent.moves.iter().map(|weight| (weight / unit).round() as i16).collect();
        let mut model = Model::new(self.names, unit, &moves, features.len());
        for (_, key, row) in features {
            model.insert(key).iter_mut().zip(row).for_each(|(to, weight)| *to = round(weight));
        }
        model
    }
}

/// The weights as they are learnt.
struct Descent {
    count: usize,
    rate: f32,
    /// A feature is hidden if a random byte is below this.
    hide_below: u8,
    random: fastrand::Rng,
    /// A row for each feature, and the sum of the squares of each row's gradients.
    weights: Vec<f32>,
    squares: Vec<f32>,
    /// A weight for each joint, label and next label, and the same sum for each.
    moves: Vec<f32>,
    move_squares: Vec<f32>,
    odds: Moves,
    lattice: Lattice,
}

impl Descent {
    fn new(settings: &Settings, count: usize, joints: usize, features: usize) -> Self {
        // Starting the sums above zero keeps a feature's first small gradient from making a full step.
        const FIRST_SQUARE: f32 = 0.1;
        Self {
            count,
            rate: settings.rate,
            hide_below: (settings.dropout * 256.0) as u8,
            random: fastrand::Rng::with_seed(settings.seed),
            weights: vec![0.0; features * count],
            squares: vec![FIRST_SQUARE; features],
            moves: vec![0.0; joints * count * count],
            move_squares: vec![FIRST_SQUARE; joints * count * count],
            odds: Moves::default(),
            lattice: Lattice::default(),
        }
    }

    fn learn(&mut self, batch: &[&Example]) {
        self.odds.set(&self.moves, self.count);
        let mut pairs = vec![0.0; self.moves.len()];
        batch.iter().for_each(|example| self.learn_features(example, &mut pairs));
        let moves = self.moves.iter_mut().zip(&mut self.move_squares);
        for ((weight, squares), (pair, odds)) in moves.zip(pairs.iter().zip(&self.odds.onward)) {
            let gradient = pair * odds;
            *squares += gradient * gradient;
            *weight += self.rate * gradient / squares.sqrt();
        }
    }

    /// The gradient is what the right paths use, less what all paths are expected to.
    fn learn_features(&mut self, Example { sequence, right, weight }: &Example, pairs: &mut [f32]) {
        let count = self.count;
        let mut scores = vec![0.0; sequence.len() * count];
        let (mut shown, mut spans) = (Vec::with_capacity(sequence.keys.len()), Vec::<Range<usize>>::new());
        for (at, scores) in scores.chunks_mut(count).enumerate() {
            let start = shown.len();
            for &feature in sequence.keys_of(at) {
                if feature != 0 && self.random.u8(..) >= self.hide_below {
                    shown.push(feature as usize);
                    add_scaled(scores, &self.weights[feature as usize * count..], 1.0);
                }
            }
            spans.push(start..shown.len());
        }
        let mut gradients = vec![0.0; scores.len()];
        let given = (&sequence.tokens[..], &scores[..], &self.odds);
        self.lattice.expect(given, |at| right[at], *weight, (&mut gradients, pairs));
        self.lattice.expect(given, |at| sequence.tokens[at].allowed, -weight, (&mut gradients, pairs));
        for (gradient, span) in gradients.chunks(count).zip(spans) {
            let square: f32 = gradient.iter().map(|part| part * part).sum();
            for &feature in if square < SETTLED { &[][..] } else { &shown[span] } {
                self.squares[feature] += square;
                add_scaled(&mut self.weights[feature * count..], gradient, self.rate / self.squares[feature].sqrt());
            }
        }
    }
}
