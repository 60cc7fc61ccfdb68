//! A full-text index: building it, ranked top-10 search and inserts, against PostgreSQL's GIN and `ts_rank`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use postgres::Client;

use super::search_corpus::{QUERIES, document};
use crate::messy::Dice;
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{self, Contest, Unit, megabytes, rounded};
use crate::side::Server;
use crate::{answer, install};

const QUERIES_OF_A_KIND: usize = 40;
/// A side repeats a kind's queries until so much time has passed.
const SHORTEST_ROUND: Duration = Duration::from_millis(300);
const INSERTED_AT_ONCE: usize = 100;
const SETTINGS: [&str; 5] =
    ["shared_buffers=3GB", "maintenance_work_mem=2GB", "work_mem=256MB", "random_page_cost=1.1", "jit=off"];

/// Each has Weir's statement, and then PostgreSQL's.
const TABLES: [&str; 2] = [
    "CREATE TABLE documents (id int PRIMARY KEY, body text)",
    "CREATE TABLE documents (id int PRIMARY KEY, body text, \
        words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)",
];
const INDEXES: [&str; 2] = [
    "CREATE INDEX found ON documents USING fulltext (body) WITH (language = 'english')",
    "CREATE INDEX found ON documents USING gin (words)",
];
const MATCHES: [&str; 2] = ["search('found', $1)", "documents WHERE words @@ websearch_to_tsquery('english', $1)"];
const TOP_TEN: [&str; 2] = [
    "SELECT id, score FROM search('found', $1) ORDER BY score DESC LIMIT 10",
    "SELECT id, ts_rank(words, query) AS score FROM documents, websearch_to_tsquery('english', $1) AS query \
        WHERE words @@ query ORDER BY score DESC LIMIT 10",
];

pub fn run(options: &Options) -> Result<()> {
    let count = options.scaled(500_000) as usize;
    let mut servers =
        [Server::weir(options)?, Server::postgres_with(options, &install::postgres(options)?, &SETTINGS)?];
    let (mut clients, peer) = ([servers[0].connect()?, servers[1].connect()?], servers[1].name.clone());
    let rows = String::from_iter((0..count).map(|id| format!("{id}\t{}\n", document(id))));
    let title = format!("search, {count} documents, {} MB", rounded(megabytes(rows.len() as u64)));
    let contest = |title| Contest { title, sides: ["Weir", &peer], unit: Unit::Milliseconds, rounds: options.rounds };
    for (side, client) in clients.iter_mut().enumerate() {
        client.batch_execute(TABLES[side])?;
        let (start, mut copy) = (Instant::now(), client.copy_in("COPY documents (id, body) FROM STDIN")?);
        rows.as_bytes().chunks(1 << 16).try_for_each(|piece| copy.write_all(piece))?;
        copy.finish()?;
        println!("{title}, loading with no index: {} {} ms", servers[side].name, rounded(milliseconds(start)));
        ["VACUUM ANALYZE documents", "CHECKPOINT"].into_iter().try_for_each(|sql| client.batch_execute(sql))?;
    }
    drop(rows);

    let building = format!("{title}, CREATE INDEX");
    let built = contest(&building).run(|side| {
        ["DROP INDEX IF EXISTS found", "CHECKPOINT"]
            .into_iter()
            .try_for_each(|sql| clients[side].batch_execute(sql))?;
        let start = Instant::now();
        clients[side].batch_execute(INDEXES[side])?;
        Ok(milliseconds(start))
    })?;
    println!("{built}");
    for (server, client) in servers.iter().zip(&mut clients) {
        client.batch_execute("CHECKPOINT")?;
        let mut size = |sql| anyhow::Ok(rounded(megabytes(answer::value(client, sql)?.parse()?)));
        let (index, table) = (size("SELECT pg_relation_size('found')")?, size("SELECT pg_table_size('documents')")?);
        println!("{title}, sizes: {} has an index of {index} MB and a table of {table} MB", server.name);
    }

    let mut totals = [0, 1].map(|_| vec![0.0; options.rounds as usize]);
    for (kind, ask) in QUERIES {
        let mut dice = Dice::of(kind, 0);
        let queries = Vec::from_iter((0..QUERIES_OF_A_KIND).map(|_| ask(&mut dice, count)));
        let label = format!("{title}, top 10 for {kind}, of {} matches", agreed_matches(&mut clients, &queries)?);
        let times = rounds::measure(&label, ["Weir", &peer], Unit::Milliseconds, options.rounds, |side| {
            mean_time(&mut clients[side], TOP_TEN[side], &queries)
        })?;
        for (total, time) in totals.iter_mut().flatten().zip(times.iter().flatten()) {
            *total += time / QUERIES.len() as f64;
        }
        println!("{}", Contest { title: &label, ..contest(&title) }.report(times));
    }
    let mixed = format!("{title}, top 10 for all kinds");
    println!("{}", contest(&mixed).report(totals));

    let (inserting, mut next) = (format!("{title}, inserting {INSERTED_AT_ONCE} at a time"), count);
    let mut insert = |client: &mut Client| {
        next += count / 50;
        insert_rate(client, next - count / 50..next)
    };
    let rates = Contest { unit: Unit::Rate("rows/s"), ..contest(&inserting) };
    println!("{}", rates.run(|side| insert(&mut clients[side]))?);
    for state in ["with the index", "without"] {
        clients[0].batch_execute("CHECKPOINT")?;
        let start = servers[0].restart_weir(options, Stop::Kill)?;
        clients[0] = servers[0].connect()?;
        println!("{title}, Weir's restart {state}: {} ms", rounded(milliseconds(start)));
        clients[0].batch_execute("DROP INDEX IF EXISTS found")?;
    }
    println!("{inserting}, Weir without the index: {} rows/s", rounded(insert(&mut clients[0])?));
    Ok(())
}

/// Checks that both sides match the same documents, and that each ranks ten of those. Gives their mean number.
fn agreed_matches(clients: &mut [Client; 2], queries: &[String]) -> Result<i64> {
    let mut total = 0;
    for query in queries {
        let mut sums = Vec::new();
        for (side, client) in clients.iter_mut().enumerate() {
            let sql =
                format!("SELECT count(*), coalesce(sum(id::int8 * id % 1000003), 0)::int8 FROM {}", MATCHES[side]);
            let row = client.query_one(&sql, &[query])?;
            sums.push((row.try_get::<_, i64>(0)?, row.try_get::<_, i64>(1)?));
        }
        ensure!(sums[0] == sums[1], "the sides find different documents for {query}: {sums:?}");
        let all = "SELECT id FROM search('found', $1) ORDER BY -score, id LIMIT 10";
        let mut ids =
            |sql| anyhow::Ok(Vec::from_iter(clients[0].query(sql, &[query])?.iter().map(|it| it.get::<_, i32>(0))));
        ensure!(ids(TOP_TEN[0])? == ids(all)?, "the top 10 for {query} are not those of all its matches");
        total += sums[0].0;
    }
    Ok(total / queries.len() as i64)
}

fn mean_time(client: &mut Client, sql: &str, queries: &[String]) -> Result<f64> {
    let (statement, start, mut calls) = (client.prepare(sql)?, Instant::now(), 0);
    while start.elapsed() < SHORTEST_ROUND {
        queries.iter().try_for_each(|query| client.query(&statement, &[query]).map(drop))?;
        calls += queries.len();
    }
    Ok(milliseconds(start) / calls as f64)
}

fn insert_rate(client: &mut Client, ids: std::ops::Range<usize>) -> Result<f64> {
    let rows = Vec::from_iter(ids.map(|id| (id as i32, document(id))));
    let batches: Vec<(Vec<_>, Vec<_>)> =
        rows.chunks(INSERTED_AT_ONCE).map(|rows| rows.iter().cloned().unzip()).collect();
    let statement = client.prepare("INSERT INTO documents (id, body) SELECT * FROM unnest($1::int[], $2::text[])")?;
    let start = Instant::now();
    batches.iter().try_for_each(|(ids, bodies)| client.execute(&statement, &[ids, bodies]).map(drop))?;
    Ok(rows.len() as f64 / start.elapsed().as_secs_f64())
}

fn milliseconds(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}
