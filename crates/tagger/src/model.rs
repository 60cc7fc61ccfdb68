//! The weights in memory, and the search for the best paths.
//!
//! Weights are whole numbers, so every platform finds the same path. A row of them is padded to whole [`LANES`], which
//! lets the compiler use vector instructions.

use std::collections::BinaryHeap;

use crate::{Label, Labels, Sequence};

const LANES: usize = 8;
const MOST_GROUPS: usize = Labels::MOST / LANES;
/// Sums of whole weights are exact in an `f32`, which has a vector maximum on every processor.
type Scores = [f32; LANES];
/// Below any sum of weights, but finite, so that a token that allows no label still gets one.
const BARRED: f32 = -1e6;

/// A trained labeller.
#[derive(Debug)]
pub struct Model {
    pub(crate) names: Vec<String>,
    /// The natural logarithm of the odds that a weight of one stands for.
    pub(crate) unit: f32,
    pub(crate) joints: usize,
    /// How many groups of lanes a row has.
    groups: usize,
    /// For each joint and label, a row with the weight of each label after it.
    moves: Vec<Scores>,
    /// An open-addressed table of each feature's key and row, at most half full. A key of zero is a free slot.
    slots: Vec<(u32, u32)>,
    /// Row 0 is all zeros, and is the row of a free slot.
    rows: Vec<[i8; LANES]>,
}

/// A label for each token.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub labels: Vec<Label>,
    /// The difference between two paths' scores is the natural logarithm of their odds.
    pub score: f32,
}

impl Model {
    /// The labels' names, in the order of their numbers.
    pub fn labels(&self) -> &[String] {
        &self.names
    }

    /// How many features have weights.
    pub fn features(&self) -> usize {
        self.rows.len() / self.groups - 1
    }

    /// The likeliest label for each token, taken together. The time is linear in the length.
    pub fn label(&self, sequence: &Sequence) -> Vec<Label> {
        self.search(sequence).best()
    }

    /// Up to `most` paths, the likeliest first, for a caller that knows something that the model cannot see. Each is
    /// found only when it is asked for, and the first costs no more than [`Self::label`].
    pub fn paths<'a>(&'a self, sequence: &'a Sequence, most: usize) -> impl Iterator<Item = Path> + 'a {
        let search = self.search(sequence);
        let (mut found, mut detours) = (Vec::<(Path, usize)>::new(), BinaryHeap::new());
        let next = move || {
            let (mut labels, score, fixed_from) = match found.last() {
                None => (vec![0; sequence.len()], None, sequence.len()),
                Some((path, fixed_from)) => {
                    search.add_detours(found.len() - 1, path, *fixed_from, &mut detours);
                    let Detour { score, path, at, label } = detours.pop()?;
                    let mut labels = found[path].0.labels.clone();
                    labels[at] = label;
                    (labels, Some(score as f32), at)
                }
            };
            search.complete(&mut labels, fixed_from);
            let score = score.or_else(|| Some(search.reach(labels.len() - 1, *labels.last()?, None))).unwrap_or(0.0);
            found.push((Path { labels: labels.clone(), score }, fixed_from));
            Some(Path { labels, score: score * self.unit })
        };
        std::iter::from_fn(next).take(if sequence.is_empty() { 0 } else { most })
    }

    /// A model with room for this many features. `moves` has a weight for each joint, label and next label.
    pub(crate) fn new(names: Vec<String>, unit: f32, moves: &[i16], features: usize) -> Self {
        let (count, groups) = (names.len(), names.len().div_ceil(LANES));
        let mut padded = vec![[0.0; LANES]; moves.len() / count * groups];
        for (row, weights) in padded.chunks_mut(groups).zip(moves.chunks(count)) {
            row.as_flattened_mut().iter_mut().zip(weights).for_each(|(to, &weight)| *to = weight.into());
        }
        let mut rows = Vec::with_capacity((features + 1) * groups);
        rows.resize(groups, [0; LANES]);
        let slots = vec![(0, 0); (features * 2 + 1).next_power_of_two()];
        Self { names, unit, joints: moves.len() / count / count, groups, moves: padded, slots, rows }
    }

    /// Adds a feature, and gives its weights to be filled.
    pub(crate) fn insert(&mut self, key: u32) -> &mut [i8] {
        let (slot, start) = (self.slot_of(key), self.rows.len());
        self.slots[slot] = (key, start as u32);
        self.rows.resize(start + self.groups, [0; LANES]);
        &mut self.rows[start..].as_flattened_mut()[..self.names.len()]
    }

    /// Each feature's key and weights, in no order.
    pub(crate) fn weights(&self) -> impl Iterator<Item = (u32, &[i8])> {
        let row = |start: u32| &self.rows[start as usize..].as_flattened()[..self.names.len()];
        self.slots.iter().filter(|(key, _)| *key != 0).map(move |&(key, start)| (key, row(start)))
    }

    /// The weight of each label after this one. A joint that training never saw counts as the first.
    pub(crate) fn moves_from(&self, joint: usize, label: usize) -> &[Scores] {
        let joint = if joint < self.joints { joint } else { 0 };
        &self.moves[(joint * self.names.len() + label) * self.groups..][..self.groups]
    }

    #[inline]
    fn slot_of(&self, key: u32) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = key as usize & mask;
        while self.slots[slot].0 != key && self.slots[slot].0 != 0 {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn search<'a>(&'a self, sequence: &'a Sequence) -> Search<'a> {
        // With the width known to the compiler, a row stays in registers.
        let best = match self.groups {
            1 => self.forward::<1>(sequence),
            2 => self.forward::<2>(sequence),
            3 => self.forward::<3>(sequence),
            4 => self.forward::<4>(sequence),
            5 => self.forward::<5>(sequence),
            6 => self.forward::<6>(sequence),
            7 => self.forward::<7>(sequence),
            _ => self.forward::<MOST_GROUPS>(sequence),
        };
        Search { model: self, sequence, best }
    }

    /// Viterbi's forward pass: for each token and label, the score of the best path that ends there.
    fn forward<const GROUPS: usize>(&self, sequence: &Sequence) -> Vec<Scores> {
        let mut best: Vec<[Scores; GROUPS]> = Vec::with_capacity(sequence.len());
        for (at, token) in sequence.tokens.iter().enumerate() {
            let mut sums = [[0i16; LANES]; GROUPS];
            for &key in sequence.keys_of(at) {
                let row = &self.rows[self.slots[self.slot_of(key)].1 as usize..][..GROUPS];
                for (sum, &weight) in sums.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
                    *sum = sum.saturating_add(weight.into());
                }
            }
            let mut scores = [[if at == 0 { 0.0 } else { f32::MIN }; LANES]; GROUPS];
            let before = best.last().map_or(&[][..], |before| &before.as_flattened()[..self.names.len()]);
            for (label, &so_far) in before.iter().enumerate() {
                let moves = &self.moves_from(token.joint, label)[..GROUPS];
                for (score, weight) in scores.as_flattened_mut().iter_mut().zip(moves.as_flattened()) {
                    *score = if so_far + weight > *score { so_far + weight } else { *score };
                }
            }
            for (score, &sum) in scores.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                *score += f32::from(sum);
            }
            if token.allowed != Labels::ANY {
                let barred = (0..self.names.len()).filter(|&label| !token.allowed.has(label as Label));
                barred.for_each(|label| scores.as_flattened_mut()[label] += BARRED);
            }
            best.push(scores);
        }
        best.into_flattened()
    }
}

/// The result of the forward pass, from which paths are read backwards.
struct Search<'a> {
    model: &'a Model,
    sequence: &'a Sequence,
    best: Vec<Scores>,
}

/// The best path that ends as an earlier one does after `at`, and has another label there.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    score: i64,
    path: usize,
    at: usize,
    label: Label,
}

impl Search<'_> {
    fn best(&self) -> Vec<Label> {
        let mut labels = vec![0; self.sequence.len()];
        self.complete(&mut labels, self.sequence.len());
        labels
    }

    /// The score of the best path up to this label, with its move to the next.
    fn reach(&self, at: usize, label: Label, next: Option<Label>) -> f32 {
        let moves = |next: Label| {
            self.model.moves_from(self.sequence.tokens[at + 1].joint, label.into()).as_flattened()[usize::from(next)]
        };
        self.best.as_flattened()[at * self.model.groups * LANES + usize::from(label)] + next.map_or(0.0, moves)
    }

    /// Fills in the best labels before those that are fixed.
    fn complete(&self, labels: &mut [Label], fixed_from: usize) {
        for at in (0..fixed_from).rev() {
            let (next, mut best) = (labels.get(at + 1).copied(), f32::MIN);
            for label in 0..self.model.names.len() as Label {
                let score = self.reach(at, label, next);
                if score > best {
                    (best, labels[at]) = (score, label);
                }
            }
        }
    }

    /// Every path is a detour from exactly one better path, at a token before that one's own detour.
    fn add_detours(&self, number: usize, path: &Path, fixed_from: usize, detours: &mut BinaryHeap<Detour>) {
        for at in 0..fixed_from {
            let (taken, next) = (path.labels[at], path.labels.get(at + 1).copied());
            let rest = path.score - self.reach(at, taken, next);
            let allowed = self.sequence.tokens[at].allowed;
            for label in (0..self.model.names.len() as Label).filter(|&label| label != taken && allowed.has(label)) {
                detours.push(Detour { score: (rest + self.reach(at, label, next)) as i64, path: number, at, label });
            }
        }
    }
}
