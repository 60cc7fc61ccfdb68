//! `ts_rank`, which goes by how often a query's lexemes occur or, under `&` and in a phrase, how near each other.
//!
//! Each step has the precision that it has in PostgreSQL, so that the results are the same to the last digit.

use weir_types::search::{Entry, LAST_POSITION, Node, Operator, Position, Term, TsQuery, TsVector};
use weir_types::{Result, error};

use crate::Work;

/// The sum of 1/n², as far as PostgreSQL spells it out.
const LIMIT_OF_SERIES: f64 = 1.644_934_066_85;
/// The rank of a document that has no two of the lexemes.
const NO_PAIR: f32 = 1e-20;
const FARTHEST_PAIR: u16 = 100;

/// What a position counts for, by its weight.
#[derive(Clone, Copy)]
pub struct Weights([f32; 4]);

impl Default for Weights {
    fn default() -> Weights {
        Weights([0.1, 0.2, 0.4, 1.0])
    }
}

impl Weights {
    /// For D, C, B and A. A negative one keeps its default.
    pub fn new(given: [f32; 4]) -> Result<Weights> {
        if given.iter().any(|weight| *weight > 1.0) {
            return Err(error!(INVALID_PARAMETER_VALUE, "weight out of range"));
        }
        Ok(Weights(std::array::from_fn(|at| if given[at] >= 0.0 { given[at] } else { Weights::default().0[at] })))
    }

    pub(crate) fn of(self, position: Position) -> f32 {
        self.0[usize::from(position.weight())]
    }
}

pub fn rank(vector: TsVector, query: &TsQuery, weights: Weights, normalization: i64, work: &mut Work) -> Result<f32> {
    let Some(root) = query.nodes().last().filter(|_| !vector.is_empty()) else { return Ok(0.0) };
    let mut terms = Vec::from_iter(query.terms().rev());
    terms.sort_by_key(|term| term.lexeme);
    terms.dedup_by_key(|term| term.lexeme);
    let mut rank = match root {
        Node::Operator(Operator::And | Operator::Phrase(_)) if terms.len() > 1 => {
            nearness(vector, &terms, weights, work)?.unwrap_or(NO_PAIR)
        }
        _ => frequency(vector, &terms, weights, work)?,
    };
    let by_logarithm = |rank: f32, count: usize| (f64::from(rank) / log2_of_next(count)) as f32;
    for flag in [1, 2, 8, 16, 32].into_iter().filter(|flag| normalization & flag != 0) {
        rank = match flag {
            1 => by_logarithm(rank, length(vector)),
            2 => rank / length(vector) as f32,
            8 => rank / vector.len() as f32,
            16 => by_logarithm(rank, vector.len()),
            _ => rank / (rank + 1.0),
        };
    }
    Ok(rank)
}

/// In words.
pub(crate) fn length(vector: TsVector) -> usize {
    vector.entries().map(|entry| entry.positions().len().max(1)).sum()
}

pub(crate) fn log2_of_next(count: usize) -> f64 {
    ((count + 1) as f64).ln() / 2f64.ln()
}

/// A lexeme without positions counts as the last word of the document.
fn positions(entry: Entry<'_>) -> impl Iterator<Item = Position> {
    entry.positions().chain(entry.is_stripped().then(|| Position::new(LAST_POSITION.into(), 0)))
}

/// A lexeme's nth position counts for 1/n² of its weight, but for the heaviest, which counts in full.
fn frequency(vector: TsVector, terms: &[Term<&str>], weights: Weights, work: &mut Work) -> Result<f32> {
    let mut total = 0f32;
    for entry in terms.iter().flat_map(|term| vector.find(term.lexeme.as_bytes(), term.is_prefix)) {
        work.step(1 + entry.positions().len())?;
        let (mut sum, mut heaviest, mut its_share) = (0f32, -1f32, 0f32);
        for (position, n) in positions(entry).zip(1u32..) {
            let (weight, share) = (weights.of(position), weights.of(position) / (n * n) as f32);
            sum += share;
            if weight > heaviest {
                (heaviest, its_share) = (weight, share);
            }
        }
        total = (f64::from(total) + f64::from(heaviest + sum - its_share) / LIMIT_OF_SERIES) as f32;
    }
    Ok(total / terms.len() as f32)
}

/// Each pair of positions of two terms is one more chance that the document is about them. A prefix is paired with
/// later terms only by the last of its lexemes.
fn nearness(vector: TsVector, terms: &[Term<&str>], weights: Weights, work: &mut Work) -> Result<Option<f32>> {
    let (mut rank, mut earlier) = (None, Vec::<Entry>::new());
    for term in terms {
        let mut last = None;
        for entry in vector.find(term.lexeme.as_bytes(), term.is_prefix) {
            for other in &earlier {
                work.step(1 + entry.positions().len() * other.positions().len())?;
                for (a, b) in positions(entry).flat_map(|a| positions(*other).map(move |b| (a, b))) {
                    let closeness = match a.place().abs_diff(b.place()) {
                        0 if !entry.is_stripped() && !other.is_stripped() => continue,
                        near @ 1..=FARTHEST_PAIR => (1.0 / (1.005 + 0.05 * (f64::from(near) / 1.5 - 2.0).exp())) as f32,
                        _ => 1e-30,
                    };
                    let chance = (weights.of(a) * weights.of(b) * closeness).sqrt();
                    let either = |rank: f32| (1.0 - (1.0 - f64::from(rank)) * (1.0 - f64::from(chance))) as f32;
                    rank = Some(rank.map_or(chance, either));
                }
            }
            last = Some(entry);
        }
        earlier.extend(last);
    }
    Ok(rank)
}
