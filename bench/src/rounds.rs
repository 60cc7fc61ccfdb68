//! Measures the sides in turn, and reports the ratio of their medians.
//!
//! A machine's speed drifts. So the sides alternate, and take turns to go first.

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub enum Unit {
    TransactionsPerSecond,
    /// Of something else, by its name: `votes/s`.
    Rate(&'static str),
    Milliseconds,
    Megabytes,
}

pub struct Contest<'a> {
    pub title: &'a str,
    /// The ratio is the first side's speed or size over the second's.
    pub sides: [&'a str; 2],
    pub unit: Unit,
    pub rounds: u32,
}

/// The round, from 1, and the index of the side whose turn it is.
pub fn turns(rounds: u32) -> impl Iterator<Item = (u32, usize)> {
    turns_among(2, rounds)
}

/// Calls `measure` with the index of each side in each round, and gives each side's figures.
pub fn measure<const SIDES: usize>(
    title: &str,
    sides: [&str; SIDES],
    unit: Unit,
    rounds: u32,
    mut measure: impl FnMut(usize) -> Result<f64>,
) -> Result<[Vec<f64>; SIDES]> {
    let mut figures = sides.map(|_| Vec::new());
    for (round, side) in turns_among(SIDES, rounds) {
        let label = format!("{title}, round {round}, {}", sides[side]);
        let figure = measure(side).with_context(|| label.clone())?;
        eprintln!("{label}: {} {}", rounded(figure), unit.name());
        figures[side].push(figure);
    }
    Ok(figures)
}

fn turns_among(sides: usize, rounds: u32) -> impl Iterator<Item = (u32, usize)> {
    let side = move |round: u32, turn: usize| if round % 2 == 1 { turn } else { sides - 1 - turn };
    (1..=rounds).flat_map(move |round| (0..sides).map(move |turn| (round, side(round, turn))))
}

impl Contest<'_> {
    /// Calls `measure` with the index of each side in each round, and gives the line that reports the outcome.
    pub fn run(&self, figure: impl FnMut(usize) -> Result<f64>) -> Result<String> {
        Ok(self.report(measure(self.title, self.sides, self.unit, self.rounds, figure)?))
    }

    /// The line for each side's figures, one from each round.
    pub fn report(&self, mut figures: [Vec<f64>; 2]) -> String {
        figures.iter_mut().for_each(|figures| figures.sort_by(f64::total_cmp));
        let [first, second] = [0, 1].map(|side| self.summary(self.sides[side], &figures[side]));
        let (quality, ratio) = match self.unit {
            Unit::TransactionsPerSecond | Unit::Rate(_) => ("speed", median(&figures[0]) / median(&figures[1])),
            Unit::Milliseconds => ("speed", median(&figures[1]) / median(&figures[0])),
            Unit::Megabytes => ("size", median(&figures[0]) / median(&figures[1])),
        };
        format!("{}: {first}, {second}, {quality} ratio {ratio:.2}", self.title)
    }

    fn summary(&self, side: &str, sorted: &[f64]) -> String {
        let [low, middle, high] = [sorted[0], median(sorted), sorted[sorted.len() - 1]].map(rounded);
        format!("{side} {middle} {} ({low} to {high})", self.unit.name())
    }
}

impl Unit {
    fn name(self) -> &'static str {
        match self {
            Unit::TransactionsPerSecond => "tx/s",
            Unit::Rate(name) => name,
            Unit::Milliseconds => "ms",
            Unit::Megabytes => "MB",
        }
    }
}

/// To three significant digits, but with every digit before the point and at most three after it.
pub fn rounded(figure: f64) -> String {
    format!("{figure:.0$}", (2.0 - figure.log10().floor()).clamp(0.0, 3.0) as usize)
}

/// Of a million bytes.
pub fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

pub fn median(sorted: &[f64]) -> f64 {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn play(unit: Unit, figures: [[f64; 3]; 2]) -> (Vec<usize>, String) {
        let (mut order, mut figures) = (Vec::new(), figures.map(IntoIterator::into_iter));
        let report = Contest { title: "test", sides: ["a", "b"], unit, rounds: 3 }.run(|side| {
            order.push(side);
            figures[side].next().context("too many rounds")
        });
        (order, report.unwrap())
    }

    #[test]
    fn sides_take_turns_and_an_outlier_does_not_count() {
        let (order, report) = play(Unit::TransactionsPerSecond, [[9000.0, 200.0, 300.0], [100.0, 150.0, 160.0]]);
        assert_eq!(order, [0, 1, 1, 0, 0, 1]);
        assert_eq!(report, "test: a 300 tx/s (200 to 9000), b 150 tx/s (100 to 160), speed ratio 2.00");
    }

    #[test]
    fn a_longer_time_is_a_lower_speed() {
        let (_, report) = play(Unit::Milliseconds, [[1.0; 3], [0.25; 3]]);
        assert_eq!(report, "test: a 1.00 ms (1.00 to 1.00), b 0.250 ms (0.250 to 0.250), speed ratio 0.25");
    }
}
