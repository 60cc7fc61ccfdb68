//! Several clients at once, beside merges, checkpoints and DDL, until the power goes; and then again.
//!
//! The seed decides what each client tries and when the power goes. The threads' timing is the machine's.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use weir_database::Connection;
use weir_simulation::{Outcome, SimulatedDisk};
use weir_types::Result;

use super::open;
use crate::driver::{Sql, connect};

pub const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
const CLIENTS: u64 = 4;
const CRASHES: u64 = 3;
/// A conflict, a deadlock, and the disk's absence.
const EXPECTED: [&str; 3] = ["40001", "40P01", "58030"];

pub trait Workload: Sync {
    /// The table that gets DDL, and a column of it that the workload updates.
    const TABLE: (&str, &str);

    fn set_up(&self, db: &mut Connection);
    fn transact(&self, client: &mut Client);
    /// Runs after each crash.
    fn audit(&self, db: &mut Connection);
}

pub struct Client {
    /// No two connections share it, even across crashes.
    pub id: u64,
    pub rng: Rng,
    db: Connection,
    numbers: u64,
}

impl Client {
    /// A number that nobody else gets.
    pub fn number(&mut self) -> u64 {
        self.numbers += 1;
        self.id * 1_000_000 + self.numbers
    }

    /// Lets others get in between.
    pub fn run(&mut self, sql: &str) -> Result<Vec<String>> {
        thread::sleep(Duration::from_micros(self.rng.u64(..200)));
        self.db.attempt(sql).map(|answer| answer.rows).map_err(|error| error.with_detail(sql.to_owned()))
    }

    /// One in ten is rolled back by choice. Any error but the expected ones fails the test.
    pub fn transaction(&mut self, level: &str, body: impl FnOnce(&mut Client) -> Result<()>) -> Outcome {
        let done = self.run(&format!("BEGIN ISOLATION LEVEL {level}")).and_then(|_| body(self));
        let commits = is_ok(done) && self.rng.u8(..10) != 0;
        match self.run(if commits { "COMMIT" } else { "ROLLBACK" }) {
            Err(error) if commits && error.code.to_string() == "58030" => Outcome::InDoubt,
            ended => [Outcome::RolledBack, Outcome::Committed][usize::from(is_ok(ended) && commits)],
        }
    }
}

pub fn run<W: Workload>(seed: u64, workload: &W) {
    let (mut disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
    let mut database = open(&disk, true).unwrap();
    workload.set_up(&mut connect(&database));
    for crash in 0..CRASHES {
        let clients = (0..=CLIENTS).map(|number| {
            let mut db = connect(&database);
            // Only so that a broken build fails rather than hangs.
            db.ok("SET statement_timeout = '60s'");
            Client { id: crash * (CLIENTS + 1) + number, rng: rng.fork(), db, numbers: 0 }
        });
        let clients: Vec<_> = clients.collect();
        disk.cut_power_after(rng.usize(50..400));
        thread::scope(|scope| {
            for (number, mut client) in clients.into_iter().enumerate() {
                let disk = &disk;
                scope.spawn(move || {
                    while !disk.is_off() {
                        if number == 0 { chore(&mut client, W::TABLE) } else { workload.transact(&mut client) }
                    }
                });
            }
        });
        drop(database);
        disk = if rng.u8(..4) == 0 { disk.copy() } else { disk.crash(&mut rng) };
        database = open(&disk, true).unwrap_or_else(|error| panic!("seed {seed}, crash {crash}: {error}"));
        workload.audit(&mut connect(&database));
    }
}

fn chore(client: &mut Client, (table, column): (&str, &str)) {
    let sql = match client.rng.u8(..12) {
        0..4 => format!("VACUUM {table}"),
        4 => "CHECKPOINT".to_owned(),
        5 => format!("CREATE INDEX IF NOT EXISTS passing ON {table} ({column})"),
        6 => "DROP INDEX IF EXISTS passing".to_owned(),
        7 => format!("ALTER TABLE {table} ADD IF NOT EXISTS extra text DEFAULT '{}'", "wide ".repeat(20)),
        8 => format!("ALTER TABLE {table} DROP IF EXISTS extra"),
        9 => format!("BEGIN; ALTER TABLE {table} ADD never int DEFAULT 1; TRUNCATE {table} CASCADE; ROLLBACK"),
        _ => "DROP TABLE IF EXISTS ballast; CREATE TABLE ballast AS SELECT repeat('x', 100000)".to_owned(),
    };
    if !is_ok(client.run(&sql)) {
        is_ok(client.run("ROLLBACK"));
    }
    thread::sleep(Duration::from_millis(client.rng.u64(..8)));
}

fn is_ok<T>(result: Result<T>) -> bool {
    result.inspect_err(|error| assert!(EXPECTED.contains(&&*error.code.to_string()), "{error:?}")).is_ok()
}
