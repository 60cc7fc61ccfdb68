//! Ending a running statement: by a cancel request, by the client's leaving, and by shutdown.

use std::thread;
use std::time::Duration;

use postgres::NoTls;

use crate::raw::Raw;
use crate::rig::{Rig, code};

const TABLES: &str = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0); CREATE STREAM s (a int)";

/// Returns once the query has started: its first statement's notice is sent at once.
fn start(raw: &mut Raw, sql: &str) {
    assert_eq!(raw.start_query(&format!("DROP TABLE IF EXISTS absent; {sql}")).reply().unwrap(), "N NOTICE 00000");
}

#[test]
fn a_cancel_request_ends_any_kind_of_wait() {
    let rig = Rig::start();
    rig.lines(TABLES);
    let mut holder = rig.raw();
    holder.query("BEGIN; UPDATE t SET n = 1");
    let mut client = rig.driver();
    for sql in [
        "SELECT pg_sleep(600)",
        "SELECT count(*) FROM generate_series(1, 1000000000000)",
        "UPDATE t SET n = 2",
        "SELECT * FROM /*+ EVENT */ s",
    ] {
        let token = client.cancel_token();
        thread::scope(|scope| {
            let statement = scope.spawn(|| client.batch_execute(sql));
            // A request that comes before the statement has no effect.
            while !statement.is_finished() {
                token.cancel_query(NoTls).unwrap();
                thread::sleep(Duration::from_millis(10));
            }
            assert_eq!(code(statement.join().unwrap()), "57014", "{sql}");
        });
    }
}

#[test]
fn a_wrong_key_and_an_idle_connection_are_left_alone() {
    let rig = Rig::start();
    rig.lines(TABLES);
    let (mut holder, mut waiter) = (rig.raw(), rig.raw());
    holder.query("BEGIN; UPDATE t SET n = 1");
    start(&mut waiter, "UPDATE t SET n = n + 1");
    let mut wrong = waiter.key.clone();
    wrong[7] ^= 1;
    Raw::cancel(rig.address(), &wrong);
    Raw::cancel(rig.address(), &holder.key);
    assert_eq!(holder.query("COMMIT"), ["C COMMIT", "Z I"]);
    assert_eq!(waiter.until_ready(), ["C DROP TABLE", "C UPDATE 1", "Z I"]);
}

#[test]
fn a_client_that_leaves_mid_statement_frees_its_locks() {
    let rig = Rig::start();
    rig.lines(TABLES);
    for farewell in [&b""[..], b"X\0\0\0\x04"] {
        let mut raw = rig.raw();
        raw.query("BEGIN; UPDATE t SET n = 99");
        start(&mut raw, "SELECT pg_sleep(600)");
        raw.bytes(farewell);
        drop(raw);
        assert_eq!(rig.raw().query("UPDATE t SET n = n + 1"), ["C UPDATE 1", "Z I"]);
    }
    assert_eq!(rig.lines("SELECT n FROM t"), ["2"]);
}

#[test]
fn messages_sent_during_a_long_statement_are_kept() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    // Long enough for the server to probe the socket.
    start(&mut raw, "SELECT pg_sleep(0.8)");
    assert_eq!(raw.query("SELECT 7 AS a").last().unwrap(), "Z I");
    assert_eq!(raw.until_ready(), ["T a:23", "D 7", "C SELECT 1", "Z I"]);
}

#[test]
fn shutdown_tells_each_client_why() {
    let rig = Rig::start();
    let (mut idle, mut busy) = (rig.raw(), rig.raw());
    start(&mut busy, "SELECT pg_sleep(600)");
    let Rig { server, database: _database } = rig;
    drop(server);
    assert_eq!(idle.until_closed(), ["E FATAL 57P01"]);
    assert_eq!(busy.until_closed().last().unwrap(), "E FATAL 57P01");
}
