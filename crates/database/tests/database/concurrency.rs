//! Transactions and DDL between connections.

use std::thread;
use std::time::Duration;

use weir_database::{Connection, Database};

use crate::driver::{Sql, blocked, code, connect, in_memory};

fn accounts() -> (Database, Connection) {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20)");
    (database, db)
}

#[test]
fn each_statement_sees_what_has_committed() {
    let (database, mut db) = accounts();
    let mut reader = connect(&database);
    db.ok("BEGIN; UPDATE t SET n = 0");
    assert_eq!(reader.rows("BEGIN; SELECT sum(n) FROM t"), ["30"]);
    db.ok("COMMIT");
    assert_eq!(reader.rows("SELECT sum(n) FROM t"), ["0"]);
}

#[test]
fn a_writer_waits_for_the_row_and_checks_its_filter_again() {
    let (database, mut db) = accounts();
    db.ok("BEGIN; UPDATE t SET n = n + 10");
    let update = blocked(connect(&database), "UPDATE t SET n = n + 1 WHERE n <= 20 RETURNING id, n");
    db.ok("COMMIT");
    assert_eq!(update.join().unwrap().unwrap().rows, ["1|21"]);
}

#[test]
fn a_key_in_doubt_waits_for_its_transaction() {
    for (end, outcome) in [("COMMIT", "23505"), ("ROLLBACK", "success")] {
        let (database, mut db) = accounts();
        db.ok("BEGIN; INSERT INTO t VALUES (3, 0)");
        let insert = blocked(connect(&database), "INSERT INTO t VALUES (3, 1)");
        db.ok(end);
        assert_eq!(code(insert.join().unwrap()), outcome);
    }
}

#[test]
fn a_deadlock_fails_one_side() {
    let (database, mut db) = accounts();
    let mut other = connect(&database);
    db.ok("BEGIN; DELETE FROM t WHERE id = 1");
    other.ok("BEGIN; DELETE FROM t WHERE id = 2");
    let first = blocked(other, "DELETE FROM t WHERE id = 1");
    let mut outcomes = [code(db.attempt("DELETE FROM t WHERE id = 2")), code(first.join().unwrap())];
    outcomes.sort();
    assert_eq!(outcomes, ["40P01", "success"]);
}

#[test]
fn dropping_a_connection_rolls_back_and_frees_its_locks() {
    let (database, mut db) = accounts();
    db.ok("BEGIN; TRUNCATE t");
    let count = blocked(connect(&database), "SELECT count(*) FROM t");
    drop(db);
    assert_eq!(count.join().unwrap().unwrap().rows, ["2"]);
}

#[test]
fn a_statement_that_waited_for_ddl_is_planned_again() {
    let (database, mut db) = accounts();
    db.ok("BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT 'new' AS word");
    let select = blocked(connect(&database), "SELECT * FROM t");
    db.ok("COMMIT");
    assert_eq!(select.join().unwrap().unwrap().rows, ["new"]);
    db.ok("BEGIN; ALTER TABLE t ALTER word SET NOT NULL");
    let insert = blocked(connect(&database), "INSERT INTO t VALUES (NULL)");
    db.ok("COMMIT");
    assert_eq!(code(insert.join().unwrap()), "23502");
}

#[test]
fn a_statement_is_described_as_it_will_run() {
    let (database, mut db) = accounts();
    let mut other = connect(&database);
    other.prepare("", "TABLE t", &[]).and_then(|()| other.sync()).unwrap();
    db.ok("BEGIN; DROP TABLE t; CREATE TABLE t (word text)");
    let describing =
        thread::spawn(move || other.prepare("", "TABLE t", &[]).and_then(|()| other.describe_statement("")));
    thread::sleep(Duration::from_millis(100));
    db.ok("COMMIT");
    assert_eq!(describing.join().unwrap().unwrap().columns.unwrap()[0].name, "word");
}

#[test]
fn two_transactions_cannot_take_one_name() {
    for (end, outcome) in [("COMMIT", "42P07"), ("ROLLBACK", "success")] {
        let (database, mut db) = accounts();
        db.ok("BEGIN; CREATE INDEX u ON t (n)");
        let create = blocked(connect(&database), "CREATE TABLE u ()");
        db.ok(end);
        assert_eq!(code(create.join().unwrap()), outcome);
    }
}

#[test]
fn ddl_on_different_objects_neither_waits_nor_is_lost() {
    let (database, mut db) = accounts();
    db.ok("BEGIN; CREATE TABLE a ()");
    connect(&database).ok("CREATE TABLE b (); CREATE INDEX ON t (n)");
    db.ok("TABLE a; TABLE b; CREATE INDEX ON t (n); COMMIT");
    let names = "SELECT relname FROM pg_class WHERE relnamespace = 2200 ORDER BY 1";
    assert_eq!(connect(&database).rows(names), ["a", "b", "t", "t_n_idx", "t_n_idx1", "t_pkey"]);
}

#[test]
fn a_drop_finds_the_dependant_that_it_waited_for() {
    for (create, drop) in [
        ("BEGIN; CREATE LIVE VIEW v AS SELECT n FROM t", "DROP TABLE t"),
        ("CREATE SCHEMA s; COMMIT; BEGIN; CREATE TABLE s.u ()", "DROP SCHEMA s"),
    ] {
        let (database, mut db) = accounts();
        db.ok(create);
        let drop = blocked(connect(&database), drop);
        db.ok("COMMIT");
        assert_eq!(code(drop.join().unwrap()), "2BP01");
    }
}

#[test]
fn only_the_writer_sees_its_changes_in_a_live_view() {
    let (database, mut db) = accounts();
    db.ok(
        "CREATE LIVE VIEW total AS SELECT sum(n) AS n FROM t; CREATE LIVE VIEW twice AS SELECT 2 * n AS n FROM total",
    );
    db.ok("PREPARE twice AS TABLE twice");
    let mut other = connect(&database);
    db.ok("BEGIN; UPDATE t SET n = 100 WHERE id = 1");
    assert_eq!(db.rows("TABLE total; TABLE twice; EXECUTE twice"), ["120", "240", "240"]);
    assert_eq!(other.rows("TABLE total; TABLE twice"), ["30", "60"]);
    assert_eq!(db.rows("TRUNCATE t; TABLE twice"), [""]);
    assert_eq!(db.rows("ROLLBACK; TABLE twice; EXECUTE twice"), ["60", "60"]);
}

#[test]
fn transfers_keep_the_total_for_every_reader_of_the_table_and_its_view() {
    let (database, mut db) = accounts();
    db.ok("CREATE LIVE VIEW parts AS SELECT id, sum(n) AS n FROM t GROUP BY id");
    thread::scope(|scope| {
        for amount in 1..=3 {
            let mut writer = connect(&database);
            let sql = format!("UPDATE t SET n = n - {amount} WHERE id = 1; UPDATE t SET n = n + {amount} WHERE id = 2");
            scope.spawn(move || (0..100).for_each(|_| drop(writer.ok(&sql))));
        }
        for _ in 0..100 {
            assert_eq!(db.rows("SELECT sum(t.n), count(*) FROM t JOIN parts USING (id, n)"), ["30|2"]);
        }
    });
    assert_eq!(db.rows("SELECT n FROM parts ORDER BY id"), ["-590", "620"]);
}

#[test]
fn a_deadlock_between_an_advisory_lock_and_a_row_lock_is_found() {
    let database = in_memory();
    let (mut first, mut second) = (connect(&database), connect(&database));
    first.ok("CREATE TABLE t AS SELECT 1 AS a");
    first.ok("BEGIN; UPDATE t SET a = 2");
    second.ok("SELECT pg_advisory_lock(1)");
    let waiting = blocked(second, "UPDATE t SET a = 3");
    first.fails("SELECT pg_advisory_lock(1)", "40P01");
    assert_eq!(waiting.join().unwrap().unwrap().tags, ["UPDATE 1"]);
}
