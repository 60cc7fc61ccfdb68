//! What one connection does to another: notifications, cancelling and ending it.

use std::time::Duration;

use postgres::fallible_iterator::FallibleIterator;

use crate::rig::{Rig, code};

const PATIENCE: Duration = Duration::from_secs(30);

fn heard(listener: &mut postgres::Client, count: usize) -> Vec<String> {
    let mut notifications = listener.notifications();
    let found = notifications.timeout_iter(PATIENCE).take(count);
    found.map(|it| Ok(format!("{}:{}", it.channel(), it.payload()))).collect().unwrap()
}

#[test]
fn an_idle_listener_hears_what_was_committed_once_and_in_order() {
    let rig = Rig::start();
    let (mut listener, mut sender) = (rig.driver(), rig.driver());
    listener.batch_execute("LISTEN news; LISTEN sport").unwrap();
    sender.batch_execute("BEGIN; NOTIFY news, 'undone'; ROLLBACK").unwrap();
    assert_eq!(code(sender.batch_execute("NOTIFY news, 'failed'; SELECT 1 / 0")), "22012");
    sender
        .batch_execute("BEGIN; NOTIFY news, 'a'; SAVEPOINT s; NOTIFY news, 'b'; NOTIFY news, 'c'; ROLLBACK TO s")
        .unwrap();
    sender
        .batch_execute("NOTIFY news, 'a'; NOTIFY weather; SELECT pg_notify('sport', NULL); NOTIFY news, 'b'; COMMIT")
        .unwrap();
    assert_eq!(heard(&mut listener, 3), ["news:a", "sport:", "news:b"]);
}

#[test]
fn a_listener_hears_nothing_until_its_transaction_ends() {
    let rig = Rig::start();
    let mut listener = rig.driver();
    listener.batch_execute("LISTEN news").unwrap();
    listener.batch_execute("BEGIN; NOTIFY news, 'own'").unwrap();
    rig.lines("NOTIFY news, 'first'");
    listener.batch_execute("SELECT 1").unwrap();
    assert!(listener.notifications().is_empty());
    listener.batch_execute("COMMIT").unwrap();
    assert_eq!(heard(&mut listener, 2), ["news:first", "news:own"]);
}

#[test]
fn a_connection_is_found_by_its_statement_and_cancelled() {
    let rig = Rig::start();
    let mut sleeper = rig.raw();
    sleeper.start_query("SELECT pg_sleep(600)");
    let cancel =
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'SELECT pg_sl%'";
    while rig.lines(cancel).is_empty() {}
    assert!(sleeper.until_ready().ends_with(&["E 57014".into(), "Z I".into()]));
}

#[test]
fn ending_an_idle_connection_frees_its_locks_and_drops_its_temporary_tables() {
    let rig = Rig::start();
    let mut idler = rig.raw();
    idler.query("CREATE TEMP TABLE scratch (n serial); SELECT pg_advisory_lock(1)");
    idler.query("BEGIN; INSERT INTO scratch DEFAULT VALUES");
    let end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle in transaction'";
    assert_eq!(rig.lines(end), ["t"]);
    assert_eq!(idler.until_closed(), ["E FATAL 57P01"]);
    let left = "SELECT pg_try_advisory_lock(1), count(*) FROM pg_class WHERE relname LIKE 'scratch%'";
    assert_eq!(rig.lines(left), ["t|0"]);
}

#[test]
fn a_deadlock_of_advisory_locks_fails_one_of_the_two() {
    let rig = Rig::start();
    let (mut first, mut second) = (rig.raw(), rig.raw());
    first.query("BEGIN; SELECT pg_advisory_xact_lock(1)");
    second.query("BEGIN; SELECT pg_advisory_xact_lock(2)");
    first.start_query("SELECT pg_advisory_xact_lock(2)");
    second.start_query("SELECT pg_advisory_xact_lock(1)");
    let replies = [first.until_ready(), second.until_ready()].concat();
    assert_eq!(replies.iter().filter(|reply| *reply == "E 40P01").count(), 1);
}

#[test]
fn a_snapshot_is_shared_while_its_transaction_lasts() {
    let rig = Rig::start();
    rig.lines("CREATE TABLE t AS SELECT 1 AS n");
    let (mut leader, mut worker) = (rig.driver(), rig.raw());
    leader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO t VALUES (10)").unwrap();
    let name: String = leader.query_one("SELECT pg_export_snapshot()", &[]).unwrap().get(0);
    rig.lines("INSERT INTO t VALUES (100)");
    let import = format!("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '{name}'");
    worker.query(&import);
    leader.batch_execute("COMMIT").unwrap();
    assert_eq!(worker.query("SELECT sum(n) FROM t")[1], "D 1");
    assert_eq!(worker.query(&format!("SET TRANSACTION SNAPSHOT '{name}'")), ["E 25001", "Z E"]);
    assert!(worker.query(&import).ends_with(&["E 22023".into(), "Z E".into()]));
}
