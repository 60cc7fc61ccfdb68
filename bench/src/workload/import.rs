//! `IMPORT` of a file of customers: against DuckDB, and with expectations against without.

use std::fs;
use std::time::Instant;

use anyhow::Result;

use super::customers::{self, Night};
use crate::answer;
use crate::install::quoted;
use crate::options::Options;
use crate::rounds::{self, Contest, Unit, median, megabytes, rounded};
use crate::side::{DuckDb, Server};

const EMAIL: &str = "is_email(c_email_address)";
/// One row in a thousand breaks the first set, and about one in twenty the second.
const CHECKS: [(&str, &[&str]); 3] = [
    ("few rejects", &["c_customer_id IS NOT NULL", "c_current_addr_sk IS NOT NULL", EMAIL]),
    ("many rejects", &["c_last_name IS NOT NULL", "c_birth_country IS NOT NULL", EMAIL]),
    ("none", &[]),
];

/// Neither side is told anything about the file, and the time ends when the rows would outlast a crash.
pub fn run(options: &Options) -> Result<()> {
    let rows = customers::rows(options);
    let (file, server) = (customers::file(rows, Night::First)?, Server::weir(options)?);
    let (mut weir, mut duckdb, mut sums) = (server.connect()?, DuckDb::start(options)?, Vec::new());
    duckdb.use_file()?;
    let (size, peer) = (megabytes(fs::metadata(&file)?.len()), duckdb.name()?);
    let title = format!("import, {rows} rows, {} MB, {} threads", rounded(size), options.threads);
    let loads = [
        format!("IMPORT INTO customer FROM {}", quoted(&file)),
        format!("CREATE TABLE customer AS FROM read_csv({})", quoted(&file)),
    ];
    let contest = Contest { title: &title, sides: ["Weir", &peer], unit: Unit::Milliseconds, rounds: options.rounds };
    let mut times = rounds::measure(&title, contest.sides, contest.unit, contest.rounds, |side| {
        let mut run = |sql: &str| if side == 0 { answer::query(&mut weir, sql) } else { Ok(duckdb.run(sql)?.1) };
        let start = Instant::now();
        let taken = run(&loads[side]).map(|_| start.elapsed())?;
        sums.push(run(&customers::checksum("customer", &[]))?);
        ["DROP TABLE customer", "CHECKPOINT"].into_iter().try_for_each(|sql| run(sql).map(drop))?;
        Ok(taken.as_secs_f64() * 1000.0)
    })?;
    sums.iter().try_for_each(|sum| answer::agree("the rows loaded", sum, &sums[0]))?;
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let [ours, theirs] = times.each_ref().map(|times| rounded(size * 3600.0 / median(times)));
    println!("{}\n{title}, GB an hour: Weir {ours}, {peer} {theirs}", contest.report(times));
    Ok(())
}

pub fn run_expectations(options: &Options) -> Result<()> {
    let rows = customers::rows(options);
    let (file, server) = (quoted(&customers::file(rows, Night::First)?), Server::weir(options)?);
    let create = customers::create_statement("customer");
    let mut weir = server.start_afresh(&format!("{create}; COPY customer FROM {file} (FORMAT csv, HEADER)"))?;
    let mut wanted = Vec::new();
    for (_, checks) in CHECKS {
        let tests = String::from_iter(checks.iter().map(|check| format!(" AND ({check}) IS NOT FALSE")));
        wanted.push(answer::query(&mut weir, &customers::checksum(&format!("customer WHERE true{tests}"), &[]))?);
    }
    let (title, sides) = (format!("expectations, {rows} rows"), CHECKS.map(|(name, _)| name));
    let mut rejected = [0_u32; CHECKS.len()];
    let mut times = rounds::measure(&title, sides, Unit::Milliseconds, options.rounds, |side| {
        let expectations = CHECKS[side].1.iter().enumerate().map(|(number, check)| {
            format!("CREATE EXPECTATION rule_{number} ON customer CHECK ({check}) ON VIOLATION REJECT;")
        });
        let mut weir =
            server.start_afresh(&format!("DELETE FROM sys.rejects; {create}; {}", String::from_iter(expectations)))?;
        let start = Instant::now();
        let counts = answer::query(&mut weir, &format!("IMPORT INTO customer FROM {file}"))?;
        let taken = start.elapsed();
        let sum = answer::query(&mut weir, &customers::checksum("customer", &[]))?;
        answer::agree("the rows loaded against those that pass the checks", &sum, &wanted[side])?;
        rejected[side] = answer::value(&mut weir, "SELECT count(*) FROM sys.rejects")?.parse()?;
        let due = vec![rows.to_string(), sum[0][0].clone(), rejected[side].to_string()];
        answer::agree("the counts against the tables", &counts, &vec![due])?;
        Ok(taken.as_secs_f64() * 1000.0)
    })?;
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    let [with @ .., without] = times;
    for (with, rejected) in with.into_iter().zip(rejected) {
        let title = format!("{title}, {:.1}% rejected", 100.0 * f64::from(rejected) / rows as f64);
        let cost = 100.0 * (median(&with) / median(&without) - 1.0);
        let contest =
            Contest { title: &title, sides: ["three", "none"], unit: Unit::Milliseconds, rounds: options.rounds };
        println!("{}, cost {cost:.0}%", contest.report([with, without.clone()]));
    }
    Ok(())
}
