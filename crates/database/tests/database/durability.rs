//! Which replies wait for the disk.

use weir_database::{Database, Options};
use weir_simulation::SimulatedDisk;

use crate::driver::{Sql, connect};

/// With no background thread, so that only a waiting statement flushes.
fn open(disk: &SimulatedDisk) -> Database {
    let storage = weir_storage::Options { background: false, ..Default::default() };
    Database::open_on(Some(disk.clone()), storage, Options::default()).unwrap()
}

fn after_power_cut(disk: &SimulatedDisk) -> Database {
    open(&disk.crash(&mut fastrand::Rng::with_seed(1)))
}

#[test]
fn unlogged_and_asynchronous_commits_flush_nothing() {
    let disk = SimulatedDisk::default();
    let database = open(&disk);
    let (mut db, mut other) = (connect(&database), connect(&database));
    db.ok("CREATE TABLE t (n int); CREATE UNLOGGED TABLE scratch (n int)");
    let flushes = disk.flushes();
    db.ok("INSERT INTO scratch VALUES (1); UPDATE scratch SET n = 2");
    assert_eq!(other.rows("TABLE scratch"), ["2"]);
    db.ok("SET LOCAL synchronous_commit = off; INSERT INTO t VALUES (1)");
    assert_eq!(disk.flushes(), flushes);
    // Having seen that commit, a synchronous reader waits for it.
    assert_eq!(other.rows("TABLE t"), ["1"]);
    assert!(disk.flushes() > flushes);
    assert_eq!(connect(&after_power_cut(&disk)).rows("TABLE t"), ["1"]);
}

#[test]
fn a_transaction_that_commits_nothing_waits_for_what_it_has_learnt() {
    let cases = [
        ("SELECT nextval('numbers')", true),
        ("INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING", true),
        ("BEGIN; SAVEPOINT p; UPDATE t SET id = 2; ROLLBACK TO p; ROLLBACK", true),
        ("INSERT INTO t VALUES (1)", false),
    ];
    for (sql, succeeds) in cases {
        let disk = SimulatedDisk::default();
        let database = open(&disk);
        let (mut db, mut hasty) = (connect(&database), connect(&database));
        db.ok("CREATE TABLE t (id int PRIMARY KEY); CREATE SEQUENCE numbers");
        let flushes = disk.flushes();
        hasty.ok("SET synchronous_commit = off; INSERT INTO t VALUES (1)");
        assert_eq!(db.attempt(sql).is_ok(), succeeds, "{sql}");
        assert!(disk.flushes() > flushes, "{sql}");
        assert_eq!(connect(&after_power_cut(&disk)).rows("TABLE t"), ["1"], "{sql}");
    }
}

#[test]
fn a_value_that_was_drawn_is_not_given_again_after_a_crash() {
    let disk = SimulatedDisk::default();
    let database = open(&disk);
    let mut db = connect(&database);
    db.ok("CREATE SEQUENCE numbers");
    assert_eq!(db.rows("BEGIN; SELECT nextval('numbers'); ROLLBACK"), ["1"]);
    assert_eq!(connect(&after_power_cut(&disk)).rows("SELECT nextval('numbers') > 1"), ["t"]);
}

#[test]
fn what_a_subscription_has_given_survives_a_power_cut() {
    let (declare, insert) = ("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t", "INSERT INTO t VALUES (1)");
    for is_in_contents in [false, true] {
        let disk = SimulatedDisk::default();
        let database = open(&disk);
        let mut db = connect(&database);
        db.ok("CREATE TABLE t (n int)");
        db.ok("SET synchronous_commit = off");
        for sql in if is_in_contents { [insert, declare] } else { [declare, insert] } {
            db.ok(sql);
        }
        assert_eq!(db.rows("FETCH c").len(), 1);
        assert_eq!(connect(&after_power_cut(&disk)).rows("TABLE t"), ["1"]);
    }
}
