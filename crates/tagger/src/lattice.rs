//! The forward-backward algorithm: how likely each label is at each token, and each two labels in a row.
//!
//! It multiplies odds rather than adding their logarithms, and scales each token's row to a sum of one. It uses only
//! the arithmetic that IEEE 754 fixes, in a fixed order, so training gives the same model on every platform.

use crate::sequence::Token;
use crate::{Label, Labels};

/// Odds are kept above this, so that products of three stay normal numbers.
const LEAST: f32 = 1e-12;

/// The odds of each joint, label and next label, and the same with the two labels swapped.
#[derive(Default)]
pub(crate) struct Moves {
    pub(crate) onward: Vec<f32>,
    backward: Vec<f32>,
}

impl Moves {
    pub(crate) fn set(&mut self, weights: &[f32], count: usize) {
        self.onward.clear();
        self.onward.extend(weights.iter().map(|&weight| exp(weight.clamp(-12.0, 12.0))));
        self.backward.resize(weights.len(), 0.0);
        for (backward, onward) in self.backward.chunks_mut(count * count).zip(self.onward.chunks(count * count)) {
            for (label, row) in onward.chunks(count).enumerate() {
                row.iter().enumerate().for_each(|(next, &odds)| backward[next * count + label] = odds);
            }
        }
    }
}

/// Buffers, each with a row for each token.
#[derive(Default)]
pub(crate) struct Lattice {
    odds: Vec<f32>,
    forward: Vec<f32>,
    sums: Vec<f32>,
}

impl Lattice {
    /// Among the paths that keep to `allowed`, adds `factor` times the probability of each token's labels to `labels`,
    /// and that of each move, divided by the move's odds, to `pairs`.
    pub(crate) fn expect(
        &mut self,
        (tokens, scores, moves): (&[Token], &[f32], &Moves),
        allowed: impl Fn(usize) -> Labels,
        factor: f32,
        (labels, pairs): (&mut [f32], &mut [f32]),
    ) {
        let count = scores.len() / tokens.len();
        let square = |at: usize| tokens[at].joint * count * count..(tokens[at].joint + 1) * count * count;
        self.odds.clear();
        for (at, row) in scores.chunks(count).enumerate() {
            let allowed = allowed(at);
            let masked = row.iter().zip(0..).map(|(&score, label): (_, Label)| allowed.has(label).then_some(score));
            let top = masked.clone().flatten().fold(f32::MIN, f32::max);
            self.odds.extend(masked.map(|score| score.map_or(0.0, |score| exp((score - top).max(-25.0)))));
        }

        self.forward.clear();
        self.sums.clear();
        for (at, odds) in self.odds.chunks(count).enumerate() {
            let row = &mut [if at == 0 { 1.0 } else { 0.0 }; Labels::MOST][..count];
            if at > 0 {
                add_product(row, &self.forward[(at - 1) * count..], &moves.onward[square(at)]);
            }
            row.iter_mut().zip(odds).for_each(|(value, odds)| *value *= odds);
            let sum = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            self.forward
                .extend(row.iter().map(|value| value / sum).map(|share| if share < LEAST { 0.0 } else { share }));
            self.sums.push(sum);
        }

        let (after, here) = (&mut [1.0; Labels::MOST][..count], &mut [0.0; Labels::MOST][..count]);
        for at in (0..tokens.len()).rev() {
            let row = at * count..(at + 1) * count;
            for ((label, forward), after) in labels[row.clone()].iter_mut().zip(&self.forward[row.clone()]).zip(&*after)
            {
                *label += factor * forward * after;
            }
            let Some(before) = at.checked_sub(1) else { break };
            for ((here, odds), after) in here.iter_mut().zip(&self.odds[row]).zip(&*after) {
                let value = odds * after / self.sums[at];
                *here = if value < LEAST { 0.0 } else { value.min(1.0 / LEAST) };
            }
            for (pairs, &share) in pairs[square(at)].chunks_mut(count).zip(&self.forward[before * count..]) {
                if share > 0.0 {
                    add_scaled(pairs, here, factor * share);
                }
            }
            after.fill(0.0);
            add_product(after, here, &moves.backward[square(at)]);
        }
    }
}

#[inline]
pub(crate) fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Adds a vector times a square matrix.
fn add_product(sums: &mut [f32], vector: &[f32], matrix: &[f32]) {
    for (&factor, row) in vector.iter().zip(matrix.chunks(sums.len())).filter(|(factor, _)| **factor > 0.0) {
        add_scaled(sums, row, factor);
    }
}

/// To about four digits, between -25 and 25. The standard library's differs among platforms.
#[inline]
fn exp(power: f32) -> f32 {
    let small = power / 256.0;
    (0..8).fold(1.0 + small * (1.0 + small * (0.5 + small * (1.0 / 6.0 + small / 24.0))), |root, _| root * root)
}
