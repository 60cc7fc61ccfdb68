//! TPC-C's transactions beside one client that runs analytic queries on the same tables, as in CH-benCHmark, against
//! PostgreSQL.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use postgres::error::SqlState;
use postgres::{Client, Statement};

use super::mixed_queries::{CONDITIONS, QUERIES};
use crate::options::Options;
use crate::rounds::{Contest, Unit};
use crate::side::Server;
use crate::{answer, install};

const WAREHOUSES_PER_SCALE: u64 = 4;
const ITEMS: i32 = 100_000;

const CALLS: [&str; 5] = [
    "CALL new_order($1, $2, $3, $4, $5, $6)",
    "CALL payment($1, $2, $3, $4, $5, $6, $7)",
    "SELECT * FROM order_status($1, $2, $3, $4)",
    "CALL delivery($1, $2)",
    "SELECT stock_level($1, $2, $3)",
];

struct Terminal {
    client: Client,
    calls: Vec<Statement>,
    rng: Rng,
    warehouses: i32,
    home: i32,
}

pub fn run(options: &Options) -> Result<()> {
    let servers = [Server::weir(options)?, Server::postgres(options, &install::postgres(options)?)?];
    let (warehouses, mut analysts) = (options.scaled(WAREHOUSES_PER_SCALE) as i32, Vec::new());
    for server in &servers {
        let mut client = server.start_afresh(include_str!("mixed_schema.sql"))?;
        [&format!("CALL fill({warehouses})"), "VACUUM ANALYZE", "CHECKPOINT"]
            .iter()
            .try_for_each(|sql| client.batch_execute(sql))?;
        analysts.push(client);
    }
    for (name, sql) in QUERIES {
        answer::agree(name, &answer::query(&mut analysts[0], sql)?, &answer::query(&mut analysts[1], sql)?)?;
    }
    let (sides, rounds) = (servers.each_ref().map(|server| server.name.as_str()), options.rounds);
    for &clients in &options.clients {
        let (title, mut queries) =
            (format!("mixed, {warehouses} warehouses, clients {clients}"), [Vec::new(), Vec::new()]);
        let rates = Contest { title: &title, sides, unit: Unit::TransactionsPerSecond, rounds }.run(|side| {
            let seed = |number: u32| (queries[side].len() as u64) << 32 | u64::from(clients << 16 | number);
            let terminals = (0..clients).map(|number| Terminal::new(&servers[side], seed(number), warehouses, number));
            let least = Duration::from_secs(options.round_seconds());
            let [transactions, answers] = round(terminals.collect::<Result<_>>()?, &mut analysts[side], least)?;
            queries[side].push(answers);
            for (name, sql) in CONDITIONS {
                let broken = answer::value(&mut analysts[side], &format!("SELECT count(*) FROM ({sql}) broken"))?;
                ensure!(broken == "0", "{broken} rows break consistency condition {name}");
            }
            Ok(transactions)
        })?;
        println!(
            "{rates}\n{}",
            Contest { title: &title, sides, unit: Unit::Rate("queries/s"), rounds }.report(queries)
        );
    }
    Ok(())
}

/// The transactions and the queries a second. It ends with the first whole list of queries to end after `least`.
fn round(terminals: Vec<Terminal>, analyst: &mut Client, least: Duration) -> Result<[f64; 2]> {
    let (is_over, start) = (&AtomicBool::new(false), Instant::now());
    thread::scope(|scope| {
        let threads = Vec::from_iter(terminals.into_iter().map(|mut terminal| {
            scope.spawn(move || {
                let turns = (0..).take_while(|_| !is_over.load(Relaxed));
                turns.map(|_| terminal.transact().map(u64::from)).sum::<Result<u64>>()
            })
        }));
        let mut list =
            || QUERIES.iter().try_for_each(|(name, sql)| answer::query(analyst, sql).map(drop).context(*name));
        let lists = (0..).take_while(|_| start.elapsed() < least).try_fold(0, |done, _| list().map(|()| done + 1));
        is_over.store(true, Relaxed);
        let seconds = start.elapsed().as_secs_f64();
        let counts = threads.into_iter().map(|thread| thread.join().ok().context("a terminal has crashed")?);
        Ok([counts.sum::<Result<u64>>()? as f64 / seconds, (lists? * QUERIES.len()) as f64 / seconds])
    })
}

impl Terminal {
    fn new(server: &Server, seed: u64, warehouses: i32, number: u32) -> Result<Terminal> {
        let mut client = server.connect()?;
        let calls = CALLS.iter().map(|sql| client.prepare(sql)).collect::<Result<_, _>>()?;
        Ok(Terminal { client, calls, rng: Rng::with_seed(seed), warehouses, home: 1 + number as i32 % warehouses })
    }

    /// One transaction of TPC-C's mix. Says whether it counts, as one does not that has lost a deadlock.
    fn transact(&mut self) -> Result<bool> {
        let (w, d, c) = (self.home, self.rng.i32(1..=10), self.skewed(1023, 3000));
        let name = (self.rng.u8(..100) < 60).then(|| format!("name {}", self.skewed(255, 1000) - 1));
        let outcome = match self.rng.u8(..100) {
            ..45 => {
                let mut items = Vec::from_iter((0..self.rng.u8(5..=15)).map(|_| self.skewed(8191, ITEMS)));
                // In order, against deadlocks. One order in a hundred ends with an item that there is not, and fails.
                items.sort_unstable();
                items.extend((self.rng.u8(..100) == 0).then_some(ITEMS + 1));
                let suppliers = Vec::from_iter(items.iter().map(|_| self.warehouse(1)));
                let quantities = Vec::from_iter(items.iter().map(|_| self.rng.i32(1..=10)));
                self.client.query(&self.calls[0], &[&w, &d, &c, &items, &suppliers, &quantities])
            }
            45..88 => {
                let (of_customer, cents) = (self.warehouse(15), self.rng.i32(100..=500_000));
                self.client.query(&self.calls[1], &[&w, &d, &of_customer, &d, &c, &name, &cents])
            }
            88..92 => self.client.query(&self.calls[2], &[&w, &d, &c, &name]),
            92..96 => self.client.query(&self.calls[3], &[&w, &self.rng.i32(1..=10)]),
            _ => self.client.query(&self.calls[4], &[&w, &d, &self.rng.i32(10..=20)]),
        };
        match outcome {
            Err(error) if error.code() == Some(&SqlState::T_R_DEADLOCK_DETECTED) => Ok(false),
            Err(error) if error.code() != Some(&SqlState::NO_DATA_FOUND) => Err(error.into()),
            _ => Ok(true),
        }
    }

    /// TPC-C's NURand, from 1 to `most`.
    fn skewed(&mut self, mask: i32, most: i32) -> i32 {
        (self.rng.i32(0..=mask) | self.rng.i32(1..=most)) % most + 1
    }

    /// Its own, or so many times in a hundred another.
    fn warehouse(&mut self, remote: u8) -> i32 {
        let is_remote = self.warehouses > 1 && self.rng.u8(..100) < remote;
        if is_remote { (self.home + self.rng.i32(0..self.warehouses - 1)) % self.warehouses + 1 } else { self.home }
    }
}
