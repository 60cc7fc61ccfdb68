//! One script, with a crash before each of its calls to the disk, and with each of them failing.
//!
//! The same script in memory says what the database holds after each step. Whatever happens, a start must find what
//! the last acknowledged step left, or else what the next one would.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use parking_lot::Mutex;
use weir_database::Connection;
use weir_simulation::{Action, Call, SimulatedDisk, seeds};

use super::open;
use crate::driver::{Sql, alone, connect};

/// Each step commits at most once.
const SCRIPT: &[&str] = &[
    "CREATE TABLE items (id serial PRIMARY KEY, name text UNIQUE, stock int NOT NULL DEFAULT 0);
     CREATE TABLE notes (item int REFERENCES items ON DELETE CASCADE, body text, n int)",
    "INSERT INTO items (name) SELECT 'item ' || g FROM generate_series(1, 40) g",
    "CREATE STREAM sales (item int, amount int); CREATE LIVE VIEW sold AS SELECT item, sum(amount) FROM sales GROUP BY 1",
    "INSERT INTO sales VALUES (1, 5), (2, 7); UPDATE items SET stock = stock - 1 WHERE id <= 2",
    "CHECKPOINT",
    "INSERT INTO notes VALUES (1, repeat('a', 150000), 0), (2, repeat('b', 200), 0)",
    "BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE notes SET n = 1; SAVEPOINT s; INSERT INTO notes VALUES (3, repeat('c', 140000), 0); DROP TABLE notes;
     ROLLBACK TO s; INSERT INTO notes VALUES (4, 'kept', 0); COMMIT",
    "BEGIN; DELETE FROM items; INSERT INTO items (name) VALUES (repeat('d', 500)); ROLLBACK",
    "CREATE TABLE bulk AS SELECT g AS id, g % 7 AS kind FROM generate_series(1, 4200) g",
    "VACUUM",
    "CHECKPOINT",
    "ALTER TABLE items ADD price numeric(6, 2) DEFAULT 1.50; DELETE FROM items WHERE id = 1",
    "INSERT INTO sales VALUES (1, 1); UPDATE bulk SET kind = 9 WHERE id % 500 = 0",
    "CHECKPOINT",
    "ALTER TABLE notes DROP n; ALTER TABLE items RENAME stock TO level; CREATE INDEX ON items (level)",
    "INSERT INTO items (name) VALUES ('item 2'), ('new') ON CONFLICT (name) DO UPDATE SET price = 9",
    "CREATE UNLOGGED TABLE scratch AS SELECT 1 AS n; CREATE UNIQUE INDEX ON items (upper(name)) WHERE level >= 0;
     CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY, amount int CHECK (amount > 0),
         item text REFERENCES items (name) ON UPDATE CASCADE DEFERRABLE INITIALLY DEFERRED)",
    "BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO orders (amount, item) SELECT count(*), 'late' FROM items;
     ALTER SEQUENCE items_id_seq RESTART 1000; INSERT INTO items (name) VALUES ('late'); COMMIT",
    "TRUNCATE bulk; INSERT INTO bulk VALUES (1, 1); UPDATE items SET name = 'later' WHERE name = 'late'",
    "CHECKPOINT",
    "DROP TABLE bulk; INSERT INTO sales VALUES (3, 3)",
];
const PROBES: &[&str] = &[
    "SELECT * FROM items",
    "SELECT id FROM items WHERE name = 'item 2'",
    "SELECT * FROM notes",
    "SELECT count(*), sum(kind) FROM bulk",
    "SELECT _offset, item, amount FROM sales",
    "SELECT * FROM sold",
    "SELECT * FROM orders",
    // Each of these breaks a constraint, once that is there.
    "INSERT INTO notes (item) VALUES (-1)",
    "INSERT INTO orders OVERRIDING SYSTEM VALUE VALUES (0, -1)",
    "INSERT INTO items (id, name) SELECT -1, upper(name) FROM items WHERE name = 'late'",
];

/// Each probe's rows, or its SQLSTATE.
type State = Vec<Vec<String>>;
/// What a crash has left, after how many acknowledged steps, and before which call.
type Crash = (SimulatedDisk, usize, String);

/// Before the first step, and after each.
static STATES: LazyLock<Vec<State>> = LazyLock::new(|| {
    let mut db = alone();
    let mut states = vec![state(&mut db)];
    for step in SCRIPT {
        db.ok(step);
        states.push(state(&mut db));
    }
    states
});

fn state(db: &mut Connection) -> State {
    let probe = |sql: &&str| {
        let mut rows = db.attempt(sql).map_or_else(|error| vec![error.code.to_string()], |answer| answer.rows);
        rows.sort();
        rows
    };
    PROBES.iter().map(probe).collect()
}

/// Runs the script until a step fails, counting the others. A failed checkpoint harms nothing, so it does not stop it.
fn play(disk: &SimulatedDisk, acknowledged: &AtomicUsize) {
    let Ok(database) = open(disk, false) else { return };
    let mut db = connect(&database);
    for step in SCRIPT {
        if let Err(error) = db.attempt(step) {
            assert_eq!(error.code.to_string(), "58030", "{step}: {error}");
            if *step != "CHECKPOINT" {
                return;
            }
        }
        acknowledged.fetch_add(1, SeqCst);
    }
}

/// What crashes would leave before each change that `work` makes to the disk. One in four only kills the process.
fn crashes(disk: &SimulatedDisk, rng: &mut Rng, work: impl FnOnce(&AtomicUsize)) -> Vec<Crash> {
    let (acknowledged, crashes) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(Vec::new())));
    let (steps, taken, mut rng) = (acknowledged.clone(), crashes.clone(), rng.fork());
    disk.observe(move |call, contents| {
        let left = if rng.u8(..4) == 0 { contents.kill() } else { contents.crash(&mut rng) };
        taken.lock().push((left, steps.load(SeqCst), format!("{call:?}")));
    });
    work(&acknowledged);
    disk.observe(|_, _| {});
    std::mem::take(&mut *crashes.lock())
}

/// Starts from `disk`, and says how many steps it holds.
fn recover(disk: &SimulatedDisk, acknowledged: usize) -> Result<usize, String> {
    let database = open(disk, false).map_err(|error| format!("no start: {error}"))?;
    let mut db = connect(&database);
    let found = state(&mut db);
    let steps = (acknowledged..STATES.len()).take(2).find(|steps| STATES[*steps] == found);
    let steps = steps.ok_or_else(|| format!("it holds neither {acknowledged} steps nor one more"))?;
    if db.attempt("TABLE scratch").is_ok_and(|answer| !answer.rows.is_empty()) {
        return Err("an unlogged table has rows".to_owned());
    }
    let unused = "BEGIN; INSERT INTO items (name) VALUES ('unused'); ROLLBACK";
    match db.attempt(unused) {
        Err(error) if steps > 0 => Err(format!("a new row is refused: {error}")),
        _ => Ok(steps),
    }
}

#[test]
fn a_crash_before_any_call_loses_nothing_acknowledged_nor_does_another_during_the_start() {
    for seed in seeds(1) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let first = crashes(&disk, &mut rng, |acknowledged| play(&disk, acknowledged));
        assert_eq!(first.last().map(|crash| crash.1), Some(SCRIPT.len()));
        for (number, (disk, acknowledged, call)) in first.into_iter().enumerate() {
            let place = format!("seed {seed}, crash {number}, before {call}");
            let mut steps = 0;
            let second = crashes(&disk, &mut rng, |_| {
                steps = recover(&disk, acknowledged).unwrap_or_else(|fault| panic!("{place}: {fault}"));
            });
            // Any eight seeds in a row crash the start after every one of the first crashes.
            for (again, _, call) in second.into_iter().filter(|_| (number as u64 + seed).is_multiple_of(8)) {
                recover(&again, acknowledged).unwrap_or_else(|fault| panic!("{place}, then before {call}: {fault}"));
            }
            let later = recover(&disk.crash(&mut rng), steps);
            assert_eq!(later, Ok(steps), "{place}: what a start has shown must stay");
        }
    }
}

#[test]
fn any_call_may_fail_and_nothing_acknowledged_is_lost() {
    for seed in seeds(1) {
        let mut rng = Rng::with_seed(seed);
        // Any eight seeds in a row fail every call.
        for doomed in (seed as usize % 8..).step_by(8) {
            let (disk, calls, acknowledged) =
                (SimulatedDisk::default(), Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
            let counted = calls.clone();
            disk.fail(move |_| counted.fetch_add(1, SeqCst) == doomed);
            play(&disk, &acknowledged);
            let (crashed, restarted, steps) = (disk.crash(&mut rng), disk.copy(), acknowledged.load(SeqCst));
            let place = format!("seed {seed}, call {doomed}");
            recover(&crashed, steps).unwrap_or_else(|fault| panic!("{place}, after a power cut: {fault}"));
            let shown = recover(&restarted, steps).unwrap_or_else(|fault| panic!("{place}, after a restart: {fault}"));
            assert_eq!(recover(&restarted.crash(&mut rng), shown), Ok(shown), "{place}, after both");
            if calls.load(SeqCst) <= doomed {
                break;
            }
        }
    }
}

#[test]
fn a_start_that_meets_a_failing_call_says_so_and_the_next_one_succeeds() {
    let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(0));
    let all = crashes(&disk, &mut rng, |acknowledged| play(&disk, acknowledged));
    let (crashed, acknowledged, _) = all.iter().find(|crash| crash.1 >= 9).unwrap();
    for doomed in 0.. {
        let (disk, mut calls) = (crashed.copy(), 0..);
        disk.fail(move |_| calls.next() == Some(doomed));
        let Err(error) = open(&disk, false) else { return assert!(doomed > 20, "a failure has gone unnoticed") };
        assert_eq!(error.code.to_string(), "58030", "call {doomed}: {error}");
        recover(&disk, *acknowledged).unwrap_or_else(|fault| panic!("call {doomed}: {fault}"));
    }
}

#[test]
fn a_full_disk_refuses_writes_serves_reads_and_recovers() {
    let disk = SimulatedDisk::default();
    let mut db = connect(&open(&disk, false).unwrap());
    let mut refusals = 0;
    for (done, step) in SCRIPT.iter().enumerate() {
        disk.leave_room(Some(0));
        if let Err(error) = db.attempt(step) {
            assert_eq!(error.code.to_string(), "53100", "{step}: {error}");
            refusals += 1;
            db.ok("ROLLBACK");
            assert!(state(&mut db) == STATES[done], "{step}");
            disk.leave_room(None);
            db.ok(step);
        }
        assert_eq!(recover(&disk.crash(&mut Rng::with_seed(0)), done + 1), Ok(done + 1), "{step}");
    }
    assert!(refusals > SCRIPT.iter().filter(|step| **step == "CHECKPOINT").count(), "no write was refused");
}

/// The proof that the crashes above can tell: each kind of flush is needed.
#[test]
fn a_disk_that_ignores_any_kind_of_flush_is_found_out() {
    let kinds: [fn(&Call) -> bool; 5] = [
        |call| call.name.starts_with("log-"),
        |call| call.name == "log.new",
        |call| call.name.starts_with("data-"),
        |call| call.name == "manifest.new",
        |call| call.action == Action::FlushFolder,
    ];
    for (kind, ignores) in kinds.into_iter().enumerate() {
        let is_found_out = (0..20).any(|seed| {
            let disk = SimulatedDisk::default();
            disk.ignore_flushes(ignores);
            let all = crashes(&disk, &mut Rng::with_seed(seed), |acknowledged| play(&disk, acknowledged));
            all.iter().any(|(disk, acknowledged, _)| recover(disk, *acknowledged).is_err())
        });
        assert!(is_found_out, "kind {kind}");
    }
}
