//! The monitoring select.

use weir_database::{Connection, Database};

use crate::driver::{Sql, blocked, code, connect, in_memory};

const WATCH: &str = "SELECT id, n FROM /*+ EVENT */ t WHERE n > 10 ORDER BY id";

fn table() -> (Database, Connection) {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 5)");
    (database, db)
}

#[track_caller]
fn assert_waits(db: &mut Connection, sql: &str) {
    db.ok("SET statement_timeout = 100");
    db.fails(sql, "57014");
    db.ok("RESET statement_timeout");
}

#[test]
fn it_waits_for_a_committed_match() {
    let (database, mut db) = table();
    let watching = blocked(connect(&database), WATCH);
    db.ok("INSERT INTO t VALUES (2, 6)");
    db.ok("BEGIN; INSERT INTO t VALUES (3, 99); ROLLBACK");
    db.ok("UPDATE t SET n = 11 WHERE id = 1");
    assert_eq!(watching.join().unwrap().unwrap().rows, ["1|11"]);
}

#[test]
fn a_loop_misses_no_row_and_gets_none_twice() {
    let (_database, mut db) = table();
    db.ok("INSERT INTO t VALUES (2, 20)");
    assert_eq!(db.rows(WATCH), ["2|20"]);
    assert_waits(&mut db, WATCH);
    db.ok("INSERT INTO t VALUES (3, 30), (4, 0), (5, 50)");
    assert_eq!(db.rows(WATCH), ["3|30", "5|50"]);
    db.ok("DELETE FROM t WHERE id = 2");
    assert_waits(&mut db, WATCH);
    db.ok("DISCARD ALL");
    assert_eq!(db.rows(WATCH), ["3|30", "5|50"]);
}

#[test]
fn each_set_of_parameters_has_its_own_place() {
    let (_database, mut db) = table();
    db.ok("PREPARE above AS SELECT id FROM EVENTS(t) WHERE n > $1");
    assert_eq!(db.rows("EXECUTE above(1)"), ["1"]);
    assert_eq!(db.rows("EXECUTE above(2)"), ["1"]);
    assert_waits(&mut db, "EXECUTE above(1)");
}

#[test]
fn a_run_that_fails_leaves_its_rows_to_the_next() {
    let (_database, mut db) = table();
    db.ok("CREATE TABLE divisor AS SELECT 1 AS d");
    let watch = "SELECT n / d FROM /*+ EVENT */ t, divisor";
    assert_eq!(db.rows(watch), ["5"]);
    db.ok("INSERT INTO t VALUES (2, 8); UPDATE divisor SET d = 0");
    db.fails(watch, "22012");
    db.ok("UPDATE divisor SET d = 2");
    assert_eq!(db.rows(watch), ["4"]);
}

#[test]
fn its_wait_holds_no_lock() {
    let (database, mut db) = table();
    let watching = blocked(connect(&database), WATCH);
    db.ok("CREATE INDEX ON t (n); DROP TABLE t");
    assert_eq!(code(watching.join().unwrap()), "42P01");
}

#[test]
fn it_runs_only_on_its_own() {
    let (_database, mut db) = table();
    db.fails(&format!("BEGIN; {WATCH}"), "25001");
    db.ok("ROLLBACK");
    for sql in [
        "SELECT * FROM EVENTS(t) LIMIT 1",
        "SELECT * FROM EVENTS(t) AS e, t AS locked FOR UPDATE OF locked",
        "INSERT INTO t SELECT id + 1, n FROM EVENTS(t)",
        "CREATE TABLE u AS SELECT * FROM EVENTS(t)",
        "CREATE LIVE VIEW v AS SELECT * FROM EVENTS(t)",
        "COPY (SELECT * FROM EVENTS(t)) TO STDOUT",
    ] {
        db.fails(sql, "0A000");
    }
}

#[test]
fn it_starts_over_once_the_columns_have_changed_but_not_for_a_rename() {
    let (_database, mut db) = table();
    db.ok("UPDATE t SET n = 11");
    assert_eq!(db.rows(WATCH), ["1|11"]);
    db.ok("INSERT INTO t VALUES (2, 12); ALTER TABLE t ADD CHECK (id > 0); ALTER INDEX t_pkey RENAME TO key");
    assert_eq!(db.rows(WATCH), ["2|12"]);
    db.ok("ALTER TABLE t ALTER n TYPE text");
    db.ok("ALTER TABLE t ALTER n TYPE int USING n::int");
    db.fails(WATCH, "55000");
    assert_eq!(db.rows(WATCH), ["1|11", "2|12"]);
}

#[test]
fn a_run_gets_every_commit_from_before_it() {
    let (_database, mut db) = table();
    db.ok("UPDATE t SET n = 11");
    assert_eq!(db.rows(WATCH), ["1|11"]);
    for id in (10..200).step_by(3) {
        (id..id + 3).for_each(|id| drop(db.ok(&format!("INSERT INTO t VALUES ({id}, 20)"))));
        assert_eq!(db.rows(WATCH).len(), 3);
    }
}
