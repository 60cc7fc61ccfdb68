//! TPC-H queries, on Weir and on DuckDB. To add a query, add a line to `QUERIES`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use postgres::Client;
use tpchgen::q_and_a::queries::{Q1, Q3, Q6};

use super::tpch_data::{TABLES, Table};
use crate::options::Options;
use crate::rounds::{Contest, Unit};
use crate::side::{DuckDb, Server, copy_in};
use crate::{answer, install};

struct Query {
    name: &'static str,
    template: &'static str,
    /// For `:1`, `:2` and so on: the values with which the specification validates the query.
    parameters: &'static [&'static str],
    limit: Option<u32>,
}

const QUERIES: [Query; 3] = [
    Query { name: "Q1", template: Q1, parameters: &["90"], limit: None },
    Query { name: "Q3", template: Q3, parameters: &["BUILDING", "1995-03-15"], limit: Some(10) },
    Query { name: "Q6", template: Q6, parameters: &["1994-01-01", "0.06", "24"], limit: None },
];

/// A round's figure is the fastest of this many runs.
const RUNS: usize = 3;

pub fn run(options: &Options) -> Result<()> {
    let (scale, python) = (options.scale.unwrap_or(1.0), install::duckdb(options)?);
    let tables = TABLES.iter().filter(|table| QUERIES.iter().any(|query| query.reads(table)));
    let files = tables.map(|table| Ok((table, table.file(scale)?))).collect::<Result<Vec<_>>>()?;
    let server = Server::weir(options)?;
    let (mut weir, mut duckdb) = (server.connect()?, DuckDb::start(&python)?);
    duckdb.run(&format!("SET threads = {}", options.threads))?;
    let peer = duckdb.name()?;
    for (table, file) in &files {
        load(table, file, &mut weir, &mut duckdb).with_context(|| format!("loading {}", table.name))?;
    }
    weir.batch_execute("CHECKPOINT")?;

    for query in &QUERIES {
        let sql = query.sql();
        // These first runs also warm both sides up.
        let (_, expected) = duckdb.run(&sql)?;
        let mut timed = |side| {
            let start = Instant::now();
            let (taken, rows) = match side {
                0 => answer::query(&mut weir, &sql).map(|rows| (start.elapsed(), rows))?,
                _ => return Ok(duckdb.run(&sql)?.0),
            };
            answer::agree(query.name, &rows, &expected).map(|()| taken)
        };
        timed(0)?;
        let title = format!("tpch {}, scale {scale}, {} threads", query.name, options.threads);
        let sides = [server.name.as_str(), &peer];
        let report =
            Contest { title: &title, sides, unit: Unit::Milliseconds, rounds: options.rounds }.run(|side| {
                let fastest =
                    (0..RUNS).try_fold(Duration::MAX, |fastest, _| timed(side).map(|taken| fastest.min(taken)))?;
                Ok(fastest.as_secs_f64() * 1000.0)
            })?;
        println!("{report}");
    }
    Ok(())
}

impl Query {
    fn sql(&self) -> String {
        // Neither side takes the precision that Q1 gives its interval.
        let mut sql = self.template.trim().trim_end_matches(';').replace("day (3)", "day");
        // From the last, so that `:1` does not take the start of `:10`.
        for (index, value) in self.parameters.iter().enumerate().rev() {
            sql = sql.replace(&format!(":{}", index + 1), value);
        }
        self.limit.map(|rows| format!("{sql} limit {rows}")).unwrap_or(sql)
    }

    fn reads(&self, table: &Table) -> bool {
        self.template.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == table.name)
    }
}

pub(super) fn load(table: &Table, file: &Path, weir: &mut Client, duckdb: &mut DuckDb) -> Result<()> {
    let (name, options) = (table.name, "(FORMAT csv, DELIMITER '|', HEADER false)");
    weir.batch_execute(&table.create_statement())?;
    let start = Instant::now();
    let (rows, ours) = (copy_in(weir, &format!("COPY {name} FROM STDIN {options}"), file)?, start.elapsed());
    weir.batch_execute(&format!("VACUUM ANALYZE {name}"))?;

    duckdb.run(&table.create_statement())?;
    let path = file.display().to_string().replace('\'', "''");
    let (theirs, count) = duckdb.run(&format!("COPY {name} FROM '{path}' {options}"))?;
    eprintln!("loaded {rows} rows of {name}: Weir in {ours:.1?}, DuckDB in {theirs:.1?}");
    answer::agree("the rows loaded", &vec![vec![rows.to_string()]], &count)
}
