//! Times a list of queries on Weir and on DuckDB, and checks every answer.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use postgres::Client;

use crate::answer::{self, Rows};
use crate::options::Options;
use crate::rounds::{self, Contest, Unit};
use crate::side::DuckDb;

/// A round's figure is the fastest of this many runs.
const RUNS: usize = 3;

pub struct Query {
    pub name: String,
    pub sql: String,
}

/// Prints a line for each query, and one for their total in each round.
pub fn compare(
    title: &str,
    queries: &[Query],
    weir: &mut Client,
    duckdb: &mut DuckDb,
    options: &Options,
) -> Result<()> {
    let (peer, rounds) = (duckdb.name()?, options.rounds);
    let (sides, unit) = (["Weir", &peer], Unit::Milliseconds);
    let mut totals = sides.map(|_| vec![0.0; rounds as usize]);
    for query in queries {
        // These first runs also warm both sides up.
        let (_, expected) = duckdb.run(&query.sql)?;
        timed(weir, query, &expected)?;
        let title = format!("{title}, {}", query.name);
        let figures = rounds::measure(&title, sides, unit, rounds, |side| {
            fastest(|| if side == 0 { timed(weir, query, &expected) } else { Ok(duckdb.run(&query.sql)?.0) })
        })?;
        add(&mut totals, &figures);
        println!("{}", Contest { title: &title, sides, unit, rounds }.report(figures));
    }
    println!("{}", Contest { title: &format!("{title}, total"), sides, unit, rounds }.report(totals));
    Ok(())
}

/// Both are by side and by round.
pub fn add(totals: &mut [Vec<f64>; 2], figures: &[Vec<f64>; 2]) {
    totals.iter_mut().flatten().zip(figures.iter().flatten()).for_each(|(total, figure)| *total += figure);
}

pub fn timed(weir: &mut Client, query: &Query, expected: &Rows) -> Result<Duration> {
    let start = Instant::now();
    let (rows, taken) = (answer::query(weir, &query.sql).context(query.name.clone())?, start.elapsed());
    answer::agree(&query.name, &rows, expected).map(|()| taken)
}

/// In milliseconds.
pub fn fastest(mut run: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let fastest = (0..RUNS).try_fold(Duration::MAX, |fastest, _| run().map(|taken| fastest.min(taken)))?;
    Ok(fastest.as_secs_f64() * 1000.0)
}

/// Fails unless the columnar engine runs all of the query.
pub fn check_columnar(weir: &mut Client, query: &Query) -> Result<()> {
    let plan = answer::query(weir, &format!("EXPLAIN ANALYZE {}", query.sql))?.concat();
    let engines = Vec::from_iter(plan.iter().filter_map(|line| line.trim().strip_prefix("Engine: ")));
    anyhow::ensure!(engines == ["Columnar"], "{} has not run on the columnar engine:\n{}", query.name, plan.join("\n"));
    Ok(())
}
