//! `duplicates` and `link` on generated records, against Splink with a model written for each set.

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hash;
use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use postgres::Client;
use tempfile::TempDir;

use crate::answer;
use crate::messy::{self, KINDS, Set};
use crate::options::Options;
use crate::rounds::{Contest, Unit, median, megabytes, rounded, turns};
use crate::side::{Matched, Server, copy_in, match_by_splink};

const PEOPLE_PER_SCALE: u64 = 1_000_000;
const ROWS_PER_SCALE: u64 = 5000;

/// A set, as a CSV file for each of its tables.
pub struct Written {
    pub set: Set,
    files: Vec<PathBuf>,
    _folder: TempDir,
}

/// Time, memory and quality on people, at two sizes.
pub fn run(options: &Options) -> Result<()> {
    let mut medians = Vec::new();
    for rows in [people(options).div_ceil(10), people(options)] {
        let (written, title) =
            (Written::new(messy::people(rows))?, format!("matching, {rows} people, {} threads", options.threads));
        let (mut names, mut scores) = ([String::new(), String::new()], [0.0; 2]);
        let (mut times, mut peaks) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        for (round, side) in turns(options.rounds) {
            let matched = written.match_on(side, "many-people", options)?;
            let (time, peak) = (matched.taken.as_secs_f64() * 1000.0, megabytes(matched.peak_bytes));
            scores[side] = pair_f1(&written.set, &matched.rows)?;
            eprintln!("{title}, round {round}, {}: {} ms, {} MB", matched.side, rounded(time), rounded(peak));
            times[side].push(time);
            peaks[side].push(peak);
            names[side] = matched.side;
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        medians.push(median(&times[0]));
        let sides = names.each_ref().map(String::as_str);
        for (what, unit, figures) in [("time", Unit::Milliseconds, times), ("peak memory", Unit::Megabytes, peaks)] {
            let title = format!("{title}, {what}");
            println!("{}", Contest { title: &title, sides, unit, rounds: options.rounds }.report(figures));
        }
        println!("{title}, pair F1: {} {:.4}, {} {:.4}", sides[0], scores[0], sides[1], scores[1]);
    }
    println!("matching, Weir's time for ten times the rows: ratio {:.1}", medians[1] / medians[0]);
    Ok(())
}

/// Quality on each kind of record. Each side runs once.
pub fn run_kinds(options: &Options) -> Result<()> {
    let rows = options.scaled(ROWS_PER_SCALE) as usize;
    for (name, generate) in options.choose(KINDS.into(), |(name, _)| name)? {
        let (written, mut scores) = (Written::new(generate(rows))?, Vec::new());
        for side in 0..2 {
            let matched = written.match_on(side, name, options)?;
            scores.push(format!("{} {:.4}", matched.side, pair_f1(&written.set, &matched.rows)?));
        }
        println!("matching-kinds, {name}, {rows} rows, pair F1: {}", scores.join(", "));
    }
    Ok(())
}

pub fn people(options: &Options) -> usize {
    options.scaled(PEOPLE_PER_SCALE) as usize
}

impl Written {
    pub fn new(set: Set) -> Result<Written> {
        let (folder, mut files) = (TempDir::with_prefix("weir-bench-")?, Vec::new());
        for side in 0..=usize::from(set.has_sides()) {
            files.push(folder.path().join(format!("{side}.csv")));
            let mut out = BufWriter::new(File::create(&files[side])?);
            set.write_side(side, &mut out)?;
            out.into_inner()?.sync_all()?;
        }
        Ok(Written { set, files, _folder: folder })
    }

    /// Into `side_0`, and perhaps `side_1`. Every column but `id` is text.
    pub fn load(&self, client: &mut Client) -> Result<()> {
        let columns = String::from_iter(self.set.columns.iter().map(|column| format!(", {column} text")));
        for (side, file) in self.files.iter().enumerate() {
            client.batch_execute(&format!("CREATE TABLE side_{side} (id int PRIMARY KEY{columns})"))?;
            copy_in(client, &format!("COPY side_{side} FROM STDIN (FORMAT csv, HEADER)"), file)?;
        }
        Ok(client.batch_execute("CHECKPOINT")?)
    }

    /// On Weir or on Splink, in a new process: a process has only one peak.
    fn match_on(&self, side: usize, name: &str, options: &Options) -> Result<Matched> {
        if side == 1 {
            return match_by_splink(options, name, &self.files);
        }
        let server = Server::weir(options)?;
        let mut client = server.connect()?;
        self.load(&mut client)?;
        let query = match self.files.len() {
            1 => "SELECT key, cluster FROM duplicates(TABLE side_0)",
            _ => "SELECT left_key, right_key FROM link(TABLE side_0, TABLE side_1)",
        };
        let start = Instant::now();
        client.batch_execute(&format!("CREATE TEMPORARY TABLE found AS {query}"))?;
        let (taken, peak_bytes) = (start.elapsed(), server.peak_resident_bytes()?);
        let rows = answer::query(&mut client, "TABLE found")?;
        let rows = rows.iter().map(|row| Ok((row[0].parse()?, row[1].parse()?))).collect::<Result<_>>()?;
        Ok(Matched { side: server.name.clone(), taken, peak_bytes, rows })
    }
}

/// F1 over the pairs of rows that share a cluster or, for two tables, that are linked.
fn pair_f1(set: &Set, found: &[(usize, usize)]) -> Result<f64> {
    let truth = |id: usize| set.records[id].truth;
    let together = pairs_among(set.records.iter().map(|record| record.truth));
    let (right, claimed, wanted) = if set.has_sides() {
        let on_one_side = pairs_among(set.records.iter().map(|record| (record.truth, record.side)));
        (
            found.iter().filter(|(left, right)| truth(*left) == truth(*right)).count(),
            found.len(),
            together - on_one_side,
        )
    } else {
        let is_whole = found.len() == set.records.len() && pairs_among(found.iter().map(|(id, _)| id)) == 0;
        ensure!(is_whole, "the clusters do not hold each record once");
        let right = pairs_among(found.iter().map(|(id, cluster)| (truth(*id), cluster)));
        (right, pairs_among(found.iter().map(|(_, cluster)| cluster)), together)
    };
    Ok(2.0 * right as f64 / (claimed + wanted) as f64)
}

/// How many pairs of the values are equal.
fn pairs_among<T: Hash + Eq>(values: impl Iterator<Item = T>) -> usize {
    let mut seen = HashMap::new();
    values.map(|value| *seen.entry(value).and_modify(|earlier| *earlier += 1).or_insert(0)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messy::Record;

    fn set(records: &[(usize, usize)]) -> Set {
        let records = records.iter().map(|&(truth, side)| Record { truth, side, fields: Vec::new() });
        Set { columns: &[], records: records.collect() }
    }

    #[test]
    fn clusters_are_scored_by_their_pairs() {
        let set = set(&[(7, 0), (7, 0), (7, 0), (8, 0)]);
        assert_eq!(pair_f1(&set, &[(0, 0), (1, 0), (2, 0), (3, 3)]).unwrap(), 1.0);
        assert_eq!(pair_f1(&set, &[(0, 0), (1, 0), (2, 2), (3, 2)]).unwrap(), 0.4);
        assert!(pair_f1(&set, &[(0, 0), (1, 0), (2, 0), (2, 0)]).is_err());
    }

    #[test]
    fn only_pairs_across_two_tables_are_wanted_of_a_link() {
        let set = set(&[(7, 0), (7, 0), (7, 1), (8, 1)]);
        assert_eq!(pair_f1(&set, &[(0, 2), (1, 2)]).unwrap(), 1.0);
        assert_eq!(pair_f1(&set, &[(0, 2), (1, 3)]).unwrap(), 0.5);
    }

    #[test]
    fn every_set_is_repeatable_and_has_matches_but_not_only_those() {
        for (name, generate) in KINDS {
            let [first, second] = [(); 2].map(|()| generate(600));
            let whole = |(a, b): (&Record, &Record)| a.fields == b.fields && a.fields.len() == first.columns.len();
            assert!(first.records.len() == 600 && first.records.iter().zip(&second.records).all(whole), "{name}");
            let pairs = pairs_among(first.records.iter().map(|record| record.truth));
            assert!((150..40_000).contains(&pairs), "{name} has {pairs} pairs");
        }
    }
}
