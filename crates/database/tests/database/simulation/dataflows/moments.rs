//! Bad moments, each brought about on purpose.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use weir_database::Connection;
use weir_simulation::SimulatedDisk;

use super::super::open;
use super::ordeal::{Raise, client};
use crate::driver::{Sql, code, in_memory};

/// Each row takes as long as `pace` says, which the dataflow does not own.
const SCHEMA: &str = "CREATE STREAM s (n int); CREATE TABLE t (n int); CREATE TABLE pace AS SELECT 0.0 AS seconds;
    CREATE PROCEDURE act(int) LANGUAGE sql AS 'SELECT pg_sleep(seconds) FROM pace; INSERT INTO t VALUES ($1)';
    CREATE DATAFLOW flow (STEP act ON s FOR EACH ROW AS CALL act(NEW.n))
        WITH (recovery = 'weak', owns = 't', batch = 'row')";
const SUM: &str = "SELECT sum(n) FROM t";

/// Runs each statement and drains, and gives what a crash would then leave.
fn crash_after(statements: &[&str]) -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    let mut db = client(&open(&disk, false).unwrap());
    for sql in [SCHEMA].iter().chain(statements) {
        db.ok(sql);
        db.ok("CALL sys.drain()");
    }
    disk.copy()
}

fn start(disk: &SimulatedDisk) -> Connection {
    client(&open(disk, false).unwrap())
}

fn drained(mut db: Connection, sql: &str) -> Vec<String> {
    db.ok("CALL sys.drain()");
    db.rows(sql)
}

#[test]
fn a_change_just_after_a_restart_waits_for_the_replay() {
    let crashed = crash_after(&["INSERT INTO s SELECT generate_series(1, 10)", "UPDATE pace SET seconds = 0.02"]);
    for change in [
        "DROP DATAFLOW flow",
        "CREATE OR REPLACE DATAFLOW flow AS INSERT INTO t SELECT -n FROM s",
        "CREATE OR REPLACE PROCEDURE act(int) LANGUAGE sql AS 'INSERT INTO t VALUES (-$1)'",
    ] {
        let mut db = start(&crashed.copy());
        // A busy machine can make the replay stand still.
        while let Err(error) = db.attempt(change) {
            assert_eq!(error.code.as_str(), "55006", "{change}: {error}");
        }
        assert_eq!(drained(db, SUM), ["55"], "{change}");
    }
}

#[test]
fn a_replay_that_never_ends_can_be_paused_and_then_dropped() {
    let mut db = start(&crash_after(&["INSERT INTO s VALUES (1)", "UPDATE pace SET seconds = 1000"]));
    db.ok("ALTER DATAFLOW flow PAUSE");
    db.ok("ALTER DATAFLOW flow RESUME");
    db.fails("DROP DATAFLOW flow", "55006");
    db.ok("ALTER DATAFLOW flow PAUSE; DROP DATAFLOW flow");
}

#[test]
fn a_new_procedure_or_index_never_meets_the_rows_of_an_older_checkpoint() {
    let crashed = crash_after(&[
        "INSERT INTO s VALUES (1), (1)",
        "CREATE OR REPLACE PROCEDURE act(int) LANGUAGE sql AS 'DELETE FROM t; INSERT INTO t VALUES ($1)'",
        "INSERT INTO s VALUES (5)",
        "CREATE UNIQUE INDEX ON t (n)",
        "INSERT INTO s VALUES (7)",
        "CREATE OR REPLACE PROCEDURE act(int) LANGUAGE sql AS 'INSERT INTO t VALUES (10 * $1)'",
        "INSERT INTO s VALUES (2)",
    ]);
    assert_eq!(drained(start(&crashed), SUM), ["27"]);
}

#[test]
fn a_stream_keeps_what_a_replay_will_need() {
    let crashed = crash_after(&[
        "ALTER STREAM s SET (retain = '1 millisecond')",
        "INSERT INTO s VALUES (1), (2)",
        "SELECT pg_sleep(0.002)",
        "VACUUM s",
        "TRUNCATE s",
    ]);
    assert_eq!(drained(start(&crashed), SUM), ["3"]);
}

#[test]
fn an_owned_table_that_has_been_compacted_is_made_again_and_can_be_handed_back() {
    let disk = crash_after(&["CREATE OR REPLACE PROCEDURE act(int) LANGUAGE sql AS
        'INSERT INTO t SELECT CASE WHEN g = 1 THEN $1 END FROM generate_series(1, 4200) g;
        DELETE FROM t WHERE n IS NULL'"]);
    let mut db = start(&disk);
    for sql in ["INSERT INTO s VALUES (1), (2)", "CHECKPOINT", "INSERT INTO s VALUES (3), (4)", "VACUUM t"] {
        db.ok(sql);
        db.ok("CALL sys.drain()");
    }
    assert_eq!(db.rows("SELECT moved_rows FROM sys.tables WHERE name = 't'"), ["4"]);
    assert_eq!(drained(start(&disk.copy()), SUM), ["10"]);
    db.ok("DROP DATAFLOW flow");
    db.ok("UPDATE t SET n = 10 * n");
    assert_eq!(drained(start(&disk.copy()), SUM), ["100"]);
}

#[test]
fn a_full_disk_fails_a_batch_that_resume_then_runs_once() {
    let disk = SimulatedDisk::default();
    let mut db = start(&disk);
    db.ok("CREATE STREAM s (n int); CREATE TABLE t (n int, wide text);
        CREATE DATAFLOW flow AS INSERT INTO t SELECT n, repeat('x', 300000) FROM s WITH (on_error = 'skip')");
    disk.leave_room(Some(0));
    db.ok("INSERT INTO s VALUES (6)");
    db.fails("CALL sys.drain()", "53100");
    let crashed = disk.copy();
    disk.leave_room(None);
    for mut db in [db, start(&crashed)] {
        db.ok("ALTER DATAFLOW flow RESUME");
        assert_eq!(drained(db, SUM), ["6"]);
    }
}

#[test]
fn with_no_room_for_a_checkpoint_a_weak_dataflow_stays_as_it_is() {
    let disk = crash_after(&["INSERT INTO s VALUES (1)"]);
    let mut db = start(&disk);
    db.ok("CALL sys.drain()");
    disk.leave_room(Some(0));
    db.fails("DROP DATAFLOW flow", "53100");
    db.fails("DELETE FROM t", "42501");
    db.ok("INSERT INTO s VALUES (2)");
    let crashed = disk.copy();
    [db, start(&crashed)].into_iter().for_each(|db| assert_eq!(drained(db, SUM), ["3"]));
}

#[test]
fn a_window_by_commit_time_slides_as_it_did_before() {
    let disk = SimulatedDisk::default();
    let mut db = start(&disk);
    db.ok("CREATE STREAM s (n int); CREATE TABLE t (at timestamptz, n bigint);
        CREATE DATAFLOW flow (WINDOW w ON s RANGE INTERVAL '6 milliseconds' SLIDE INTERVAL '2 milliseconds',
            STEP add ON w AS INSERT INTO t SELECT now(), sum(n) FROM w) WITH (recovery = 'weak', owns = 't')");
    (0..12).for_each(|n| drop(db.ok(&format!("INSERT INTO s VALUES (1 << {n}); SELECT pg_sleep({n} / 1000.0)"))));
    // Each row is in three slides, and a drain does not wait for the clock.
    let slides = |db: &mut Connection| {
        db.ok("DO $$ BEGIN WHILE coalesce((SELECT sum(n) FROM t), 0) < 3 * 4095
            LOOP PERFORM pg_sleep(0.002); END LOOP; END $$");
        db.rows("SELECT * FROM t WHERE n IS NOT NULL ORDER BY at")
    };
    let before = slides(&mut db);
    assert_eq!(db.rows(SUM), [(3 * 4095).to_string()]);
    assert_eq!(slides(&mut start(&disk.copy())), before);
}

#[test]
fn an_owned_table_is_never_free_while_its_dataflow_changes() {
    let (database, is_over) = (in_memory(), AtomicBool::new(false));
    let (mut db, mut intruder) = (client(&database), client(&database));
    db.ok(SCHEMA);
    thread::scope(|scope| {
        let _over = Raise(&is_over);
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                assert_eq!(code(intruder.attempt("INSERT INTO t VALUES (1)")), "42501");
            }
        });
        (0..100).for_each(|_| drop(db.ok("ALTER DATAFLOW flow PAUSE")));
    });
}

#[test]
fn a_change_is_in_no_deadlock_with_a_lane_that_waits_for_it() {
    let database = in_memory();
    let (mut db, mut watcher) = (client(&database), client(&database));
    db.ok(SCHEMA);
    db.ok("BEGIN; ALTER TABLE t ADD extra int");
    watcher.ok("INSERT INTO s VALUES (3)");
    while watcher.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'").is_empty() {
        thread::yield_now();
    }
    db.ok("COMMIT");
    assert_eq!(drained(db, SUM), ["3"]);
}

#[test]
fn a_lock_that_is_not_to_be_had_is_no_reason_to_skip_a_batch() {
    let database = in_memory();
    let (mut db, mut holder) = (client(&database), client(&database));
    db.ok("CREATE STREAM s (n int); CREATE TABLE t (n int);
        CREATE DATAFLOW flow (STEP add ON s AS DO $$ BEGIN LOCK t NOWAIT; INSERT INTO t TABLE s; END $$)
            WITH (on_error = 'skip')");
    holder.ok("BEGIN; LOCK t IN SHARE MODE");
    db.ok("INSERT INTO s VALUES (4)");
    db.fails("CALL sys.drain()", "55P03");
    holder.ok("COMMIT");
    db.ok("ALTER DATAFLOW flow RESUME");
    assert_eq!(drained(db, SUM), ["4"]);
}

#[test]
fn a_new_expectation_never_meets_the_rows_of_an_older_checkpoint() {
    let crashed =
        crash_after(&["INSERT INTO s VALUES (1), (2)", "CREATE EXPECTATION e ON t CHECK (n > 1) ON VIOLATION REJECT"]);
    assert_eq!(drained(start(&crashed), SUM), ["3"]);
}
