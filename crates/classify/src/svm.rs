//! Linear support vector machines, each of one class against the rest, by coordinate descent on the dual problem with
//! squared hinge loss (Hsieh and others, 2008).
//!
//! Each row has a multiplier, and the weights are the sum of the rows times theirs. A step sets one row's multiplier to
//! its best value given the others. Several classes take their steps together, in the lanes of an array, so a row is
//! read once for them all.

use crate::features::mix;
use crate::host::{Host, Stopped};
use crate::vectors::Vector;

pub(crate) const LANES: usize = 8;
pub(crate) type Lanes = [f32; LANES];

const MOST_PASSES: u64 = 30;
/// Training ends once no row's margin is further than this from where it should be.
const TOLERANCE: f32 = 0.1;
/// The value of a feature that every row has.
const CONSTANT: f32 = 0.3;

pub(crate) struct Row {
    pub vector: Vector,
    pub class: usize,
    /// What a mistake on it costs.
    pub cost: f32,
}

/// The machines of the classes from some first one on.
pub(crate) struct Machines {
    pub weights: Vec<Lanes>,
    pub biases: Lanes,
}

impl Machines {
    pub fn train(rows: &[&Row], first: usize, features: usize, host: &dyn Host) -> Result<Machines, Stopped> {
        host.hold((features + rows.len() * 2) * size_of::<Lanes>())?;
        let mut machines = Machines { weights: vec![[0.0; LANES]; features], biases: [0.0; LANES] };
        let mut multipliers = vec![[0.0; LANES]; rows.len()];
        let mut order = Vec::from_iter(0..rows.len());
        for pass in 1..=MOST_PASSES {
            let mut worst = 0.0f32;
            for turn in 0..order.len() {
                if turn % 64 == 0 {
                    host.check()?;
                }
                let pick = turn + (mix(mix(pass) ^ turn as u64) >> 16) as usize % (order.len() - turn);
                order.swap(turn, pick);
                worst = worst.max(machines.step(rows[order[turn]], first, &mut multipliers[order[turn]]));
            }
            if worst < TOLERANCE {
                break;
            }
        }
        Ok(machines)
    }

    pub fn margins(&self, vector: &[(u32, f32)]) -> Lanes {
        let mut sums = self.biases;
        for &(place, value) in vector {
            add(&mut sums, self.weights[place as usize], value);
        }
        sums
    }

    /// Returns the steepest slope that it found.
    fn step(&mut self, row: &Row, first: usize, multipliers: &mut Lanes) -> f32 {
        let (margins, slack) = (self.margins(&row.vector), 0.5 / row.cost);
        let (mut changes, mut steepest) = ([0.0; LANES], 0.0f32);
        for (lane, multiplier) in multipliers.iter_mut().enumerate() {
            let sign = if row.class == first + lane { 1.0 } else { -1.0 };
            let slope = sign * margins[lane] - 1.0 + slack * *multiplier;
            if slope < 0.0 || *multiplier > 0.0 {
                let best = (*multiplier - slope / (1.0 + CONSTANT * CONSTANT + slack)).max(0.0);
                (changes[lane], *multiplier) = (sign * (best - *multiplier), best);
                steepest = steepest.max(slope.abs());
            }
        }
        if steepest > 0.0 {
            for &(place, value) in &row.vector {
                add(&mut self.weights[place as usize], changes, value);
            }
            add(&mut self.biases, changes, CONSTANT * CONSTANT);
        }
        steepest
    }
}

/// Spelt out, since a build with debug assertions would not turn a loop into vector instructions.
#[inline(always)]
fn add(sums: &mut Lanes, terms: Lanes, factor: f32) {
    let ([a, b, c, d, e, f, g, h], [s, t, u, v, w, x, y, z]) = (*sums, terms);
    let k = factor;
    *sums = [a + s * k, b + t * k, c + u * k, d + v * k, e + w * k, f + x * k, g + y * k, h + z * k];
}
