//! Jobs among other connections: steps side by side, schedules, and what stops a run.
//!
//! A step that is to stay in the middle of its work waits for an advisory lock that the test holds.

use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use weir_database::{Connection, Database, NAME};
use weir_types::{Interrupt, Result};

use crate::driver::{Recorder, Sql, alone, blocked, code, connect, in_folder, in_memory};

const GATED: &str = "CREATE TABLE log (step text);
    CREATE JOB j (
        STEP first AS INSERT INTO log VALUES ('first'),
        STEP gate AFTER first AS DO $$ BEGIN INSERT INTO log VALUES ('gate'); PERFORM pg_advisory_xact_lock(1); END $$,
        STEP last AFTER gate AS INSERT INTO log VALUES ('last'),
        STEP alarm ON FAILURE AS INSERT INTO log VALUES ('alarm')
    ) WITH (retries = 3);
    SELECT pg_advisory_lock(1)";
const STATES: &str = "SELECT step, state FROM sys.job_runs ORDER BY run, step";
const LOG: &str = "SELECT step FROM log ORDER BY 1";
const AT_GATE: &str = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'job' AND wait_event_type = 'Lock'";

#[track_caller]
pub fn eventually(db: &mut Connection, sql: &str, wanted: &[&str]) {
    let start = Instant::now();
    while db.rows(sql) != wanted {
        assert!(start.elapsed() < Duration::from_secs(120), "{sql}: {:?}", db.rows(sql));
        thread::sleep(Duration::from_millis(10));
    }
}

/// Starts a run of [`GATED`], and waits until it stands at the gate.
fn at_gate(database: &Database) -> (Connection, Interrupt, JoinHandle<Result<Recorder>>) {
    let (mut db, mut runner) = (connect(database), connect(database));
    db.ok(GATED);
    let (interrupt, run) = (runner.interrupt().clone(), thread::spawn(move || runner.attempt("RUN JOB j")));
    eventually(&mut db, AT_GATE, &["1"]);
    (db, interrupt, run)
}

#[test]
fn an_error_quotes_its_step_and_notices_reach_the_client() {
    let mut db = alone();
    db.ok("CREATE JOB j (STEP a AS DROP TABLE IF EXISTS t, STEP b AFTER a AS SELECT nope)");
    let error = db.fails("RUN JOB j", "42703");
    assert_eq!((error.position, &error.query), (None, &Some(("SELECT nope".to_owned(), 7))));
    assert_eq!(error.context.as_deref(), Some("job \"j\", run 1, step \"b\""));
    assert_eq!(error.hint.as_deref(), Some("RUN JOB public.j RESUME runs the steps that are not done."));
    db.ok("CREATE OR REPLACE JOB j (STEP a AS DO $$ BEGIN FOR n IN 1..500 LOOP RAISE NOTICE '%', n; END LOOP; END $$)");
    let run = db.ok("RUN JOB j");
    assert_eq!(
        (run.tags, run.notices),
        (vec!["RUN JOB".to_owned()], Vec::from_iter((1..=500).map(|n| format!("NOTICE: {n}"))))
    );
    assert_eq!(db.ok("RUN JOB j RESUME").notices, ["NOTICE: run 2 of job \"j\" is done, skipping"]);
}

#[test]
fn independent_steps_run_side_by_side_up_to_the_limit() {
    let database = in_memory();
    let mut db = connect(&database);
    let steps = Vec::from_iter((0..5).map(|n| format!("STEP s{n} AS SELECT pg_advisory_xact_lock_shared(1)")));
    db.ok(&format!("CREATE JOB j ({}) WITH (parallel = 3); SELECT pg_advisory_lock(1)", steps.join(", ")));
    let run = blocked(connect(&database), "RUN JOB j");
    eventually(&mut db, AT_GATE, &["3"]);
    assert_eq!(db.rows(STATES), ["s0|running", "s1|running", "s2|running"]);
    db.ok("SELECT pg_advisory_unlock(1)");
    assert_eq!(code(run.join().unwrap()), "success");
    assert_eq!(db.rows("SELECT count(*) FROM sys.job_runs WHERE state = 'done'"), ["5"]);
}

#[test]
fn a_second_run_waits_for_the_first_which_keeps_its_definition() {
    let database = in_memory();
    let (mut db, _, first) = at_gate(&database);
    let second = blocked(connect(&database), "RUN JOB j");
    db.ok("CREATE OR REPLACE JOB j (STEP new AS INSERT INTO log VALUES ('new'))");
    assert_eq!(db.rows("SELECT last_run, last_state FROM sys.jobs"), ["1|running"]);
    db.ok("SELECT pg_advisory_unlock(1)");
    assert_eq!([first, second].map(|run| code(run.join().unwrap())), ["success", "success"]);
    assert_eq!(db.rows(LOG), ["first", "gate", "last", "new"]);
}

#[test]
fn cancelling_the_statement_fails_the_run() {
    let database = in_memory();
    let (mut db, interrupt, run) = at_gate(&database);
    interrupt.cancel();
    assert_eq!(code(run.join().unwrap()), "57014");
    eventually(&mut db, "SELECT state, error_code, error_step FROM sys.jobs", &["failed|57014|gate"]);
    assert_eq!(db.rows(STATES), ["alarm|skipped", "first|done", "gate|failed", "last|skipped"]);
    db.ok("SELECT pg_advisory_unlock(1)");
    db.ok("RUN JOB j RESUME");
    assert_eq!(db.rows(LOG), ["first", "gate", "last"]);
}

#[test]
fn a_step_that_is_cancelled_is_not_tried_again() {
    let database = in_memory();
    let (mut db, _, run) = at_gate(&database);
    db.ok("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE backend_type = 'job'");
    assert_eq!(code(run.join().unwrap()), "57014");
    assert_eq!(db.rows(LOG), ["alarm", "first"]);
}

#[test]
fn a_run_outlives_its_connection() {
    let database = in_memory();
    let (mut db, interrupt, run) = at_gate(&database);
    interrupt.terminate();
    assert_eq!(code(run.join().unwrap()), "57P01");
    db.ok("SELECT pg_advisory_unlock(1)");
    eventually(&mut db, "SELECT last_state FROM sys.jobs", &["done"]);
    assert_eq!(db.rows("SELECT max(attempts) FROM sys.job_runs"), ["1"]);
}

#[test]
fn dropping_a_job_undoes_its_running_step_once_that_commits() {
    let database = in_memory();
    let (mut db, _, run) = at_gate(&database);
    db.ok("BEGIN; DROP JOB j; ROLLBACK");
    assert_eq!(db.rows(STATES), ["first|done", "gate|running"]);
    db.ok("DROP JOB j");
    assert_eq!(code(run.join().unwrap()), "42704");
    assert_eq!((db.rows(LOG), db.rows(AT_GATE)), (vec!["first".to_owned()], vec!["0".to_owned()]));
}

#[test]
fn a_database_with_a_running_step_is_dropped_by_force() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE DATABASE other");
    let mut other = database.connect(NAME, "other", &[]).unwrap();
    other.ok("CREATE TABLE t (n int); CREATE EXPECTATION e ON t CHECK (n > 0);
        CREATE JOB j (STEP a AS INSERT INTO t SELECT 1 FROM pg_sleep(1000)) WITH (schedule = '* * * * * *')");
    drop(other);
    let steps = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'job'";
    eventually(&mut db, steps, &["1"]);
    db.ok("DROP DATABASE other WITH (FORCE)");
    eventually(&mut db, steps, &["0"]);
}

#[test]
fn a_run_that_a_shutdown_has_cut_off_goes_on_unless_its_job_is_paused() {
    let folder = tempfile::tempdir().unwrap();
    let database = in_folder(folder.path());
    let (mut db, _, run) = at_gate(&database);
    db.ok("ALTER JOB j PAUSE");
    database.close().unwrap();
    assert_eq!(code(run.join().unwrap()), "57P01");
    drop((db, database));

    let mut db = connect(&in_folder(folder.path()));
    assert_eq!(db.rows(STATES), ["first|done", "gate|running"]);
    db.ok("ALTER JOB j RESUME");
    eventually(&mut db, STATES, &["alarm|skipped", "first|done", "gate|done", "last|done"]);
    assert_eq!(db.rows(LOG), ["first", "gate", "last"]);
}

#[test]
fn a_schedule_starts_runs_one_at_a_time_and_lets_a_statement_in() {
    let mut db = alone();
    db.ok("CREATE JOB j (STEP a AS SELECT pg_sleep(1.1)) WITH (schedule = '* * * * * *')");
    eventually(&mut db, "SELECT count(*) >= 2 FROM sys.job_runs WHERE scheduled", &["t"]);
    db.ok("RUN JOB j");
    assert_eq!(db.rows("SELECT state FROM sys.job_runs WHERE NOT scheduled"), ["done"]);
    let overlaps = "SELECT count(*) FROM sys.job_runs a, sys.job_runs b WHERE a.run < b.run AND b.started < a.ended";
    assert_eq!(db.rows(overlaps), ["0"]);
}

#[test]
fn the_runs_that_were_missed_while_it_was_closed_become_one() {
    let mut clock = alone();
    // On a slow machine it takes longer to close the database before the first of them.
    for lead in (1..).map(|doublings| 1 << doublings) {
        let folder = tempfile::tempdir().unwrap();
        let mut db = connect(&in_folder(folder.path()));
        // Three seconds of one minute, which will not come again for a year.
        let times = clock.rows(&format!(
            "SELECT t, to_char(t, 'SS-') || to_char(t + '2 s', 'SS MI HH24 DD MM *')
            FROM generate_series(0, 3) n, LATERAL (SELECT date_trunc('second', now()) + (n + {lead}) * '1 s'::interval) v (t)
            WHERE extract(second FROM t) < 58 ORDER BY t LIMIT 1"
        ));
        let (first, schedule) = times[0].split_once('|').unwrap();
        db.ok(&format!("CREATE JOB j (STEP a AS SELECT 1) WITH (schedule = '{schedule}')"));
        drop(db);
        if clock.rows(&format!("SELECT now() < '{first}'")) != ["t"] {
            continue;
        }
        eventually(&mut clock, &format!("SELECT now() - '2 s'::interval > '{first}'"), &["t"]);
        for _ in 0..2 {
            let state = "SELECT last_run, last_state, next_run > now() + '300 days' FROM sys.jobs";
            eventually(&mut connect(&in_folder(folder.path())), state, &["1|done|t"]);
        }
        return;
    }
}
