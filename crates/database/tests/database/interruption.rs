//! Timeouts, cancel requests and closing the database, while a statement computes or waits.

use weir_database::NAME;

use crate::driver::{Sql, alone, blocked, code, connect, in_memory};

const ENDLESS: &str = "SELECT count(*) FROM generate_series(1, 1000000000000)";

#[test]
fn a_timeout_ends_a_statement_and_undoes_it() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a bigint)");
    for sql in [ENDLESS, "SELECT pg_sleep(1000)", "INSERT INTO t SELECT generate_series(1, 1000000000000)"] {
        assert!(db.fails(&format!("SET statement_timeout = 50; {sql}"), "57014").message.contains("timeout"));
    }
    assert_eq!(db.rows("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn a_timeout_ends_a_search_inside_one_call() {
    let mut db = alone();
    let pattern = r"SELECT repeat('a', 500) || 'b' || repeat('a', 501) ~ '^(a*)(a*)(a*)(a*)b\1\2\3\4$'";
    let path = "SELECT (repeat('[', 200) || repeat(']', 200))::jsonb @? 'strict $.**.**.**.**.**.**.**.a'";
    for sql in [pattern, path] {
        db.fails(&format!("SET statement_timeout = 50; {sql}"), "57014");
    }
}

#[test]
fn a_timeout_ends_a_wait_for_a_lock() {
    let database = in_memory();
    let (mut holder, mut db) = (connect(&database), connect(&database));
    holder.ok("CREATE TABLE t AS SELECT 1 AS a; COMMIT; BEGIN; DELETE FROM t");
    for sql in ["UPDATE t SET a = 2", "DROP TABLE t"] {
        db.fails(&format!("SET statement_timeout = 50; {sql}"), "57014");
    }
    assert_eq!(db.rows("TABLE t"), ["1"]);
}

#[test]
fn a_cancel_request_ends_the_running_statement() {
    let db = alone();
    let interrupt = db.interrupt().clone();
    let running = blocked(db, ENDLESS);
    while !running.is_finished() {
        interrupt.cancel();
        std::thread::yield_now();
    }
    assert_eq!(code(running.join().unwrap()), "57014");
}

#[test]
fn a_cancel_request_between_statements_is_forgotten() {
    let mut db = alone();
    db.interrupt().cancel();
    assert_eq!(db.rows("SELECT 1"), ["1"]);
}

#[test]
fn closing_ends_every_connection() {
    let database = in_memory();
    let (running, mut idle) = (blocked(connect(&database), ENDLESS), connect(&database));
    database.close().unwrap();
    assert_eq!(code(running.join().unwrap()), "57P01");
    idle.fails("SELECT 1", "57P01");
    assert_eq!(code(database.connect(NAME, NAME, &[])), "57P01");
}
