//! `SYNC` with history, after a tenth of the customers have changed, against plain SQL on PostgreSQL.
//!
//! There are many ways to write that. Each is tried once on each layout of the table, and the fastest is the peer.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use postgres::Client;

use super::customers::{self, COLUMNS, KEY, Night, ROWS_PER_CHANGE};
use crate::answer;
use crate::install;
use crate::options::Options;
use crate::rounds::{Contest, Unit, rounded};
use crate::side::{Server, copy_in};

pub(super) const FIRST_NIGHT: &str = "2026-01-31 00:00+00";
pub(super) const SECOND_NIGHT: &str = "2026-02-01 00:00+00";

/// In each, `{same}` matches a row of `staging s` with its current row in `dim d`, and `{differs}` compares the two.
const FORMS: [(&str, &str); 4] = [
    (
        "two-joins",
        "UPDATE dim d SET valid_to = {now} FROM staging s WHERE {same} AND {differs};
         INSERT INTO dim SELECT s.*, {now} FROM staging s WHERE NOT EXISTS (SELECT FROM dim d WHERE {same})",
    ),
    (
        "one-statement",
        "WITH changed AS (
             SELECT s, d.ctid AS old FROM staging s LEFT JOIN dim d ON {same} WHERE d.ctid IS NULL OR {differs}
         ), closed AS (
             UPDATE dim SET valid_to = {now} WHERE ctid = ANY (ARRAY(SELECT old FROM changed)) RETURNING 1
         )
         INSERT INTO dim SELECT (s).*, {now} FROM changed WHERE (SELECT count(*) FROM closed) >= 0",
    ),
    (
        "merge",
        "WITH merged AS (
             MERGE INTO dim d USING staging s ON {same}
             WHEN MATCHED AND {differs} THEN UPDATE SET valid_to = {now}
             WHEN NOT MATCHED THEN INSERT VALUES (s.*, {now})
             RETURNING merge_action() AS action, s
         )
         INSERT INTO dim SELECT (s).*, {now} FROM merged WHERE action = 'UPDATE'",
    ),
    // Only in this one can the join run in parallel.
    (
        "temporary",
        "CREATE TEMPORARY TABLE changed ON COMMIT DROP AS
             SELECT s.*, d.ctid AS old FROM staging s LEFT JOIN dim d ON {same} WHERE d.ctid IS NULL OR {differs};
         UPDATE dim SET valid_to = {now} WHERE ctid = ANY (ARRAY(SELECT old FROM changed));
         INSERT INTO dim SELECT {columns}, {now} FROM changed",
    ),
];

/// A name, how full the pages of `dim` are, in percent, and whether its current rows have an index.
const LAYOUTS: [(&str, u8, bool); 3] = [("plain", 100, false), ("roomy", 85, false), ("indexed", 100, true)];

struct Way {
    name: String,
    /// Makes `dim` as it is after the first night.
    prepare: Vec<String>,
    sql: String,
}

pub fn run(options: &Options) -> Result<()> {
    let rows = customers::rows(options);
    let ways = options.choose(postgres_ways(), |way| &way.name)?;
    let servers = [Server::weir(options)?, Server::postgres(options, &install::postgres(options)?)?];
    let mut clients = [loaded(&servers[0], rows)?, loaded(&servers[1], rows)?];
    clients[1].batch_execute(&format!(
        "CREATE EXTENSION pg_prewarm; SET work_mem = '1GB'; SET temp_buffers = '1GB'; SET jit = off;
         SET parallel_tuple_cost = 0; SET max_parallel_workers_per_gather = {}",
        options.threads.get() - 1
    ))?;
    let mut trials = Vec::new();
    for way in ways {
        let taken = way.time(&mut clients[1], rows).with_context(|| way.name.clone())?;
        eprintln!("sync, trial of {}: {} ms", way.name, rounded(taken));
        trials.push((taken, way));
    }
    let (_, best) = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("there is no way to try")?;

    let prepare = vec![statement("earlier", FIRST_NIGHT), "VACUUM ANALYZE dim".into()];
    let ways = [Way { name: servers[0].name.clone(), prepare, sql: statement("staging", SECOND_NIGHT) }, best];
    let title = format!("sync, {rows} rows, {} threads", options.threads);
    let (peer, mut sums) = (format!("{} ({})", servers[1].name, ways[1].name), Vec::new());
    let contest =
        Contest { title: &title, sides: [&ways[0].name, &peer], unit: Unit::Milliseconds, rounds: options.rounds };
    let report = contest.run(|side| {
        let taken = ways[side].time(&mut clients[side], rows)?;
        sums.push(answer::query(&mut clients[side], &customers::checksum("dim", &["valid_from", "valid_to"]))?);
        Ok(taken)
    })?;
    sums.iter().try_for_each(|sum| answer::agree("the dimension", sum, &sums[0]))?;
    println!("{report}");
    Ok(())
}

pub(super) fn statement(source: &str, night: &str) -> String {
    format!("SYNC INTO dim FROM {source} KEY ({KEY}) KEEP HISTORY AS OF '{night}'")
}

/// Fails unless `dim` has a current row for each customer, and a closed one for each that has changed.
pub(super) fn check_counts(client: &mut Client, rows: u64) -> Result<()> {
    let found = answer::query(client, "SELECT count(*) - count(valid_to), count(valid_to) FROM dim")?;
    answer::agree(
        "current and closed rows",
        &found,
        &vec![vec![rows.to_string(), (rows / ROWS_PER_CHANGE).to_string()]],
    )
}

impl Way {
    /// In milliseconds, until the change would outlast a crash.
    fn time(&self, client: &mut Client, rows: u64) -> Result<f64> {
        client.batch_execute("DROP TABLE IF EXISTS dim")?;
        self.prepare.iter().try_for_each(|sql| client.batch_execute(sql))?;
        client.batch_execute("CHECKPOINT")?;
        let start = Instant::now();
        let taken = client.batch_execute(&self.sql).map(|()| start.elapsed())?;
        check_counts(client, rows).map(|()| taken.as_secs_f64() * 1000.0)
    }
}

fn postgres_ways() -> Vec<Way> {
    let list = |prefix: &str, skipped: &str| {
        let names = COLUMNS.iter().filter(|(name, _)| *name != skipped).map(|(name, _)| format!("{prefix}{name}"));
        Vec::from_iter(names).join(", ")
    };
    let way = |(form, sql): (&str, &str), (layout, fill, is_indexed): (&str, u8, bool)| {
        let mut prepare = vec![format!(
            "CREATE TABLE dim WITH (fillfactor = {fill}, autovacuum_enabled = off) AS
             SELECT *, timestamptz '{FIRST_NIGHT}' AS valid_from, NULL::timestamptz AS valid_to FROM earlier"
        )];
        prepare.extend(is_indexed.then(|| format!("CREATE INDEX ON dim ({KEY}) WHERE valid_to IS NULL")));
        prepare.extend(
            ["VACUUM (FREEZE, ANALYZE) dim", "SELECT pg_prewarm('dim'), pg_prewarm('staging')"].map(Into::into),
        );
        let sql = sql
            .replace("{same}", &format!("d.{KEY} = s.{KEY} AND d.valid_to IS NULL"))
            .replace("{differs}", &format!("({}) IS DISTINCT FROM ({})", list("d.", KEY), list("s.", KEY)))
            .replace("{columns}", &list("", ""))
            .replace("{now}", &format!("timestamptz '{SECOND_NIGHT}'"));
        Way { name: format!("{form}/{layout}"), prepare, sql }
    };
    FORMS.into_iter().flat_map(|form| LAYOUTS.map(|layout| way(form, layout))).collect()
}

/// A connection to a database with the first night's rows in `earlier`, and the second's in `staging`.
fn loaded(server: &Server, rows: u64) -> Result<Client> {
    let mut client = server.connect()?;
    for (table, night) in [("earlier", Night::First), ("staging", Night::Second)] {
        client.batch_execute(&customers::create_statement(table))?;
        let copy = format!("COPY {table} FROM STDIN (FORMAT csv, HEADER)");
        let loaded = copy_in(&mut client, &copy, &customers::file(rows, night)?)?;
        ensure!(loaded == rows, "{loaded} of {rows} rows were loaded");
        client.batch_execute(&format!("VACUUM (FREEZE, ANALYZE) {table}"))?;
    }
    Ok(client)
}
