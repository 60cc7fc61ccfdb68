//! A backlog through a dataflow of two lanes, against one. Each row changes only its own key's row of a table.

use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;

use crate::answer;
use crate::options::Options;
use crate::rounds::{Contest, Unit};
use crate::side::Server;

const ROWS_PER_SCALE: u64 = 2_000_000;
const ACCOUNTS: i32 = 10_000;
const BATCH: u64 = 1000;
/// An account's digest depends on all its amounts, and on their order.
const FACTOR: i64 = 31;
const MODULUS: i64 = 1_000_000_007;

pub fn run(options: &Options) -> Result<()> {
    let (server, rows, mut conflicts) = (Server::weir(options)?, options.scaled(ROWS_PER_SCALE), [0; 2]);
    let (title, sides) = (format!("lanes, {rows} rows"), ["two lanes", "one lane"]);
    let line = Contest { title: &title, sides, unit: Unit::Rate("rows/s"), rounds: options.rounds }.run(|side| {
        let (rate, met) = work_off(&server, [2, 1][side], rows)?;
        conflicts[side] += met;
        Ok(rate)
    })?;
    println!("{line}; conflicts {} and {}", conflicts[0], conflicts[1]);
    Ok(())
}

/// The rows a second, and the conflicts that the lanes have met.
fn work_off(server: &Server, lanes: u32, rows: u64) -> Result<(f64, u64)> {
    let mut client = server.start_afresh(&format!(
        "CREATE TABLE accounts (id int PRIMARY KEY, digest bigint NOT NULL);
         INSERT INTO accounts SELECT id, 0 FROM generate_series(1, {ACCOUNTS}) id;
         CREATE STREAM payments (account int, amount bigint);
         CREATE DATAFLOW post (
             STEP post ON payments FOR EACH ROW AS
                 UPDATE accounts SET digest = (digest * {FACTOR} + NEW.amount) % {MODULUS} WHERE id = NEW.account
         ) PARTITION BY (account) WITH (parallelism = {lanes});
         ALTER DATAFLOW post PAUSE"
    ))?;
    let insert = client.prepare("INSERT INTO payments SELECT * FROM unnest($1::int[], $2::bigint[])")?;
    let (mut rng, mut digests) = (Rng::with_seed(1), vec![0; ACCOUNTS as usize]);
    for sent in (0..rows).step_by(BATCH as usize) {
        let payments = (0..BATCH.min(rows - sent)).map(|_| (rng.i32(1..=ACCOUNTS), rng.i64(0..MODULUS)));
        let (accounts, amounts): (Vec<_>, Vec<_>) = payments.unzip();
        for (account, amount) in accounts.iter().zip(&amounts) {
            let digest = &mut digests[*account as usize - 1];
            *digest = (*digest * FACTOR + amount) % MODULUS;
        }
        client.execute(&insert, &[&accounts, &amounts])?;
    }
    // So that no merge or checkpoint of the backlog takes a core from the lanes.
    client.batch_execute("VACUUM")?;
    client.batch_execute("CHECKPOINT")?;

    let start = Instant::now();
    client.batch_execute("ALTER DATAFLOW post RESUME")?;
    client.batch_execute("CALL sys.drain()")?;
    let rate = rows as f64 / start.elapsed().as_secs_f64();

    let found = answer::query(&mut client, "SELECT digest FROM accounts ORDER BY id")?;
    answer::agree("the accounts against the model", &found, &digests.iter().map(|it| vec![it.to_string()]).collect())?;
    Ok((rate, answer::value(&mut client, "SELECT conflicts FROM sys.dataflows")?.parse()?))
}
