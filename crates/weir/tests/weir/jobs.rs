//! Jobs in a server that is killed or told to stop.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use postgres::Client;

use crate::process::{Home, PATIENCE};

#[track_caller]
fn eventually(client: &mut Client, sql: &str, wanted: &str) {
    let start = Instant::now();
    loop {
        let found: Option<String> = client.query_one(sql, &[]).unwrap().get(0);
        if found.as_deref() == Some(wanted) {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "{sql}: {found:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_run_goes_on_by_itself_after_a_kill_and_after_a_shutdown() {
    const STATES: &str = "SELECT string_agg(step || ' ' || state, ', ' ORDER BY step) FROM sys.job_runs";
    let home = Home::new();
    let mut server = home.serve(&[]);
    let set_up = "CREATE TABLE log (what text); CREATE TABLE gates (name text);
        CREATE PROCEDURE pass(gate text) LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO log VALUES (gate || current_setting('job.day'));
            WHILE NOT EXISTS (SELECT FROM gates WHERE name = gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
        END $$;
        CREATE JOB j (STEP a AS CALL pass('a'), STEP b AS CALL pass('b'), STEP c AFTER (a, b) AS CALL pass('c'));
        INSERT INTO gates VALUES ('a')";
    let mut runner = server.connect();
    runner.batch_execute(set_up).unwrap();
    let run = std::thread::spawn(move || runner.batch_execute("RUN JOB j WITH (day = 31)"));
    eventually(&mut server.connect(), STATES, "a done, b running");
    drop(server);
    assert!(run.join().unwrap().is_err());

    server = home.serve(&[]);
    server.connect().batch_execute("INSERT INTO gates VALUES ('b')").unwrap();
    eventually(&mut server.connect(), STATES, "a done, b done, c running");
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.end(), Some(0));

    server = home.serve(&[]);
    let client = &mut server.connect();
    client.batch_execute("INSERT INTO gates VALUES ('c')").unwrap();
    eventually(client, STATES, "a done, b done, c done");
    eventually(client, "SELECT string_agg(what, ' ' ORDER BY what) FROM log", "a31 b31 c31");
}
