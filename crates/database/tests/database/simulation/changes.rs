//! The changes of a table and of a live view, with a crash before each change to the disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use fastrand::Rng;
use parking_lot::Mutex;
use weir_database::Connection;
use weir_simulation::{SimulatedDisk, seeds};

use super::open;
use crate::driver::{Sql, connect};

const SCHEMA: &str = "CREATE TABLE goals (n int); CREATE LIVE VIEW score AS SELECT count(*) AS n FROM goals;
    CREATE LIVE VIEW doubled AS SELECT 2 * n AS n FROM score;
    CREATE LIVE VIEW of_table AS SELECT _offset AS place, n FROM ISTREAM(goals);
    CREATE LIVE VIEW of_view AS SELECT _offset AS place, _diff * n AS n, _op AS op FROM CHANGES(doubled)";
const SCORE: &str = "INSERT INTO goals SELECT count(*) + 1 FROM goals";

/// Checks that each goal has shown once and in order, and gives their number.
fn check(db: &mut Connection, place: &str) -> usize {
    let goals = db.rows("SELECT * FROM goals").len() as i64;
    let inserted: Vec<_> = (1..=goals).map(|n| format!("{n}|{n}")).collect();
    assert_eq!(db.rows("SELECT * FROM of_table ORDER BY 1"), inserted, "{place}");
    let update = |n: i64| [format!("{}|{}|update", 2 * n - 1, 2 - 2 * n), format!("{0}|{0}|update", 2 * n)];
    assert_eq!(db.rows("SELECT * FROM of_view ORDER BY 1"), Vec::from_iter((1..=goals).flat_map(update)), "{place}");
    goals as usize
}

#[test]
fn each_change_is_appended_once_and_in_order_wherever_a_crash_falls() {
    for seed in seeds(1) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let database = open(&disk, false).unwrap();
        let mut db = connect(&database);
        db.ok(SCHEMA);
        let crashes = Arc::new(Mutex::new(Vec::new()));
        let (taken, mut own) = (crashes.clone(), rng.fork());
        disk.observe(move |_, contents| taken.lock().push(contents.crash(&mut own)));
        for _ in 0..16 {
            db.ok(if rng.bool() { "SET synchronous_commit = on" } else { "SET synchronous_commit = off" });
            db.ok(SCORE);
            if rng.u8(..5) == 0 {
                db.ok("CHECKPOINT");
            }
        }
        disk.observe(|_, _| {});
        for (number, crashed) in std::mem::take(&mut *crashes.lock()).into_iter().enumerate() {
            let place = format!("seed {seed}, crash {number}");
            let mut db = connect(&open(&crashed, false).unwrap());
            db.ok(SCORE);
            let again = crashed.crash(&mut rng);
            let goals = check(&mut db, &place);
            assert_eq!(check(&mut connect(&open(&again, false).unwrap()), &place), goals);
        }
    }
}

#[test]
fn checkpoints_beside_a_busy_writer_skip_no_change() {
    for seed in seeds(1) {
        let (mut disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        connect(&open(&disk, false).unwrap()).ok(SCHEMA);
        for life in 0..4 {
            let (database, is_done) = (open(&disk, true).unwrap(), AtomicBool::new(false));
            let (mut db, mut writer) = (connect(&database), connect(&database));
            check(&mut db, &format!("seed {seed}, life {life}"));
            writer.ok("SET synchronous_commit = off");
            disk = std::thread::scope(|scope| {
                scope.spawn(|| (0..150).take_while(|_| !is_done.load(SeqCst)).for_each(|_| drop(writer.ok(SCORE))));
                (0..3).for_each(|_| drop(db.ok("CHECKPOINT")));
                let crashed = disk.crash(&mut rng);
                is_done.store(true, SeqCst);
                crashed
            });
        }
        check(&mut connect(&open(&disk, false).unwrap()), &format!("seed {seed}, at the end"));
    }
}
