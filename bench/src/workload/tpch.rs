//! TPC-H: against DuckDB, and on Weir against itself with fresh updates, with one thread and with little memory.

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use postgres::Client;

use super::analytics::{self, Query, add, fastest, timed};
use super::tpch_data::{TABLES, Table};
use super::tpch_queries;
use crate::answer::{self, Rows};
use crate::install;
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{self, Contest, Unit, megabytes, rounded};
use crate::side::{DuckDb, Server};

const FORMAT: &str = "(FORMAT csv, DELIMITER '|', HEADER false)";
const HEADROOM_BYTES: u64 = 1_000_000_000;

/// For each large table, a key that picks rows all over it, and the columns that change.
const UPDATED: [(&str, &str, &[&str]); 6] = [
    ("supplier", "s_suppkey", &["s_acctbal"]),
    ("customer", "c_custkey", &["c_acctbal"]),
    ("part", "p_partkey", &["p_retailprice"]),
    ("partsupp", "ps_suppkey", &["ps_availqty", "ps_supplycost"]),
    ("orders", "o_custkey", &["o_totalprice"]),
    ("lineitem", "l_partkey", &["l_quantity", "l_extendedprice"]),
];

pub fn run(options: &Options) -> Result<()> {
    let (queries, (_server, mut weir)) = (tpch_queries::chosen(options)?, loaded(options)?);
    let mut duckdb = DuckDb::start(options)?;
    for table in &TABLES {
        duckdb.run(&table.create_statement())?;
        duckdb.run(&copy_statement(table, &table.file(scale(options))?))?;
    }
    queries.iter().try_for_each(|query| analytics::check_columnar(&mut weir, query))?;
    let title = format!("tpch, scale {}, {} threads", scale(options), options.threads);
    analytics::compare(&title, &queries, &mut weir, &mut duckdb, options)
}

/// Each query runs once in a round. A merge begins about a second after the updates, which are then made again.
pub fn run_updated(options: &Options) -> Result<()> {
    let (_server, mut weir) = loaded(options)?;
    let (queries, title) = (answered(options, &mut weir)?, format!("tpch-updated, scale {}, total", scale(options)));
    let contest =
        Contest { title: &title, sides: ["updated", "merged"], unit: Unit::Milliseconds, rounds: options.rounds };
    let report = contest.run(|side| {
        weir.batch_execute("VACUUM")?;
        let (mut total, mut updated) = (0.0, 0);
        for (query, expected) in &queries {
            let mut taken = (side == 1 || updated > 0).then(|| timed(&mut weir, query, expected)).transpose()?;
            if side == 0 && (updated == 0 || size(&mut weir, "delta_rows")? < updated) {
                updated = update(&mut weir)?;
                taken = Some(timed(&mut weir, query, expected)?);
            }
            total += taken.unwrap_or_default().as_secs_f64() * 1000.0;
        }
        Ok(total)
    })?;
    println!("{report}");
    Ok(())
}

pub fn run_threads(options: &Options) -> Result<()> {
    let mut sides = [loaded(options)?, loaded(&Options { threads: NonZeroUsize::MIN, ..options.clone() })?];
    let (queries, many) = (answered(options, &mut sides[0].1)?, format!("{} threads", options.threads));
    let title = format!("tpch-threads, scale {}, total", scale(options));
    let contest =
        Contest { title: &title, sides: [&many, "1 thread"], unit: Unit::Milliseconds, rounds: options.rounds };
    let mut totals = [(); 2].map(|()| vec![0.0; options.rounds as usize]);
    for (query, rows) in &queries {
        let time = |side: usize| fastest(|| timed(&mut sides[side].1, query, rows));
        add(&mut totals, &rounds::measure(&query.name, contest.sides, contest.unit, contest.rounds, time)?);
    }
    println!("{}", contest.report(totals));
    Ok(())
}

pub fn run_memory(options: &Options) -> Result<()> {
    let (mut server, mut weir) = loaded(options)?;
    let (queries, tables) = (answered(options, &mut weir)?, size(&mut weir, "memory_bytes")?);
    drop(weir);
    server.restart_weir(&Options { memory: Some(tables + HEADROOM_BYTES), ..options.clone() }, Stop::Clean)?;
    let mut weir = server.connect()?;
    let seconds =
        queries.iter().map(|(query, rows)| Ok(timed(&mut weir, query, rows)?.as_secs_f64())).sum::<Result<f64>>()?;
    let [tables, limit, peak] =
        [tables, tables + HEADROOM_BYTES, server.peak_resident_bytes()?].map(megabytes).map(rounded);
    let (scale, seconds) = (scale(options), rounded(seconds));
    println!(
        "tpch-memory, scale {scale}: tables {tables} MB, limit {limit} MB, peak resident {peak} MB, {seconds} s in all"
    );
    Ok(())
}

/// Each side reads lineitem's file itself, and the time ends when the rows would outlast a crash.
pub fn run_load(options: &Options) -> Result<()> {
    let table = TABLES.iter().find(|table| table.name == "lineitem").context("there is no lineitem")?;
    let (copy, server) = (copy_statement(table, &table.file(scale(options))?), Server::weir(options)?);
    let (mut weir, mut duckdb, mut counts) = (server.connect()?, DuckDb::start(options)?, Vec::new());
    let (title, peer) = (format!("load, scale {}, {} threads", scale(options), options.threads), duckdb.name()?);
    duckdb.use_file()?;
    let contest = Contest { title: &title, sides: ["Weir", &peer], unit: Unit::Milliseconds, rounds: options.rounds };
    let report = contest.run(|side| {
        let mut run = |sql: &str| if side == 0 { answer::query(&mut weir, sql) } else { Ok(duckdb.run(sql)?.1) };
        run(&table.create_statement())?;
        let start = Instant::now();
        let taken = run(&copy).map(|_| start.elapsed())?;
        counts.push(run("SELECT count(*), sum(l_extendedprice), sum(length(l_comment)) FROM lineitem")?);
        ["DROP TABLE lineitem", "CHECKPOINT"].into_iter().try_for_each(|sql| run(sql).map(drop))?;
        Ok(taken.as_secs_f64() * 1000.0)
    })?;
    counts.iter().try_for_each(|count| answer::agree("the rows loaded", count, &counts[0]))?;
    println!("{report}");
    Ok(())
}

pub(super) fn copy_statement(table: &Table, file: &Path) -> String {
    format!("COPY {} FROM {} {FORMAT}", table.name, install::quoted(file))
}

pub(super) fn load(table: &Table, file: &Path, weir: &mut Client) -> Result<()> {
    let statements = [table.create_statement(), copy_statement(table, file), format!("VACUUM ANALYZE {}", table.name)];
    statements.iter().try_for_each(|sql| weir.batch_execute(sql)).with_context(|| format!("loading {}", table.name))
}

fn scale(options: &Options) -> f64 {
    options.scale.unwrap_or(1.0)
}

fn loaded(options: &Options) -> Result<(Server, Client)> {
    let server = Server::weir(options)?;
    let mut weir = server.connect()?;
    TABLES.iter().try_for_each(|table| load(table, &table.file(scale(options))?, &mut weir))?;
    weir.batch_execute("CHECKPOINT")?;
    Ok((server, weir))
}

fn answered(options: &Options, weir: &mut Client) -> Result<Vec<(Query, Rows)>> {
    tpch_queries::chosen(options)?
        .into_iter()
        .map(|query| answer::query(weir, &query.sql).map(|rows| (query, rows)))
        .collect()
}

fn size(weir: &mut Client, column: &str) -> Result<u64> {
    Ok(answer::value(weir, &format!("SELECT sum({column}) FROM sys.tables WHERE schema = 'public'"))?.parse()?)
}

/// Changes one row in a hundred, merges that, and changes them back: the answers are as they were, and the deltas have
/// other values than the bases. Gives the rows in the deltas.
fn update(weir: &mut Client) -> Result<u64> {
    let all = |sign: char| {
        let statement = |(table, key, columns): (_, _, &[&str])| {
            let changes = Vec::from_iter(columns.iter().map(|column| format!("{column} = {column} {sign} 1")));
            format!("UPDATE {table} SET {} WHERE {key} % 100 = 7", changes.join(", "))
        };
        UPDATED.map(statement)
    };
    weir.batch_execute(&all('+').join("; "))?;
    weir.batch_execute("VACUUM")?;
    // The largest comes first, so that the others have not been merged by the time that it is done.
    let updated = all('-').iter().rev().map(|sql| weir.execute(sql, &[])).sum::<Result<u64, _>>()?;
    ensure!(size(weir, "delta_rows")? >= updated / 10 * 9, "the updates were merged before any query could run");
    Ok(updated / 10 * 9)
}
