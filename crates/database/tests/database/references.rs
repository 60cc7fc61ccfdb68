//! Foreign keys in bulk and along long chains; they and other writes under races.

use std::thread;

use fastrand::Rng;
use weir_database::Connection;

use crate::driver::{Sql, alone, blocked, code, connect, in_memory};

const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];

/// Each row refers to the one before it. Reading the table once for each row would not end in any time.
fn chain(db: &mut Connection, length: u32, actions: &str) {
    db.ok(&format!(
        "CREATE TABLE chain (id int PRIMARY KEY, before int REFERENCES chain {actions});
         INSERT INTO chain SELECT i, nullif(i - 1, 0) FROM generate_series({length}, 1, -1) i"
    ));
}

#[test]
fn a_long_cascade_needs_neither_stack_nor_an_index() {
    for index in ["SELECT", "CREATE INDEX ON chain (before)"] {
        let mut db = alone();
        chain(&mut db, 20_000, "ON DELETE CASCADE");
        db.ok(index);
        assert_eq!(db.ok("DELETE FROM chain WHERE id = 3").tags, ["DELETE 1"]);
        assert_eq!(db.rows("SELECT id FROM chain ORDER BY id"), ["1", "2"]);
    }
}

#[test]
fn keys_that_shift_onto_each_other_take_their_children_along() {
    let mut db = alone();
    chain(&mut db, 3000, "ON UPDATE CASCADE ON DELETE SET NULL");
    db.ok("UPDATE chain SET id = id + 1");
    assert_eq!(db.rows("SELECT count(*) FROM chain WHERE before = id - 1"), ["2999"]);
    db.ok("DELETE FROM chain WHERE id % 2 = 0");
    assert_eq!(db.rows("SELECT count(*), count(before) FROM chain"), ["1500|0"]);
}

#[test]
fn a_bulk_load_finds_its_one_orphan() {
    let mut db = alone();
    db.ok("CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT generate_series(0, 99);
           CREATE TABLE c (id int REFERENCES p)");
    let load = "INSERT INTO c SELECT CASE i WHEN @ THEN 100 ELSE i / 700 END FROM generate_series(1, 69000) i";
    for orphan in ["5", "68000"] {
        let detail = db.fails(&load.replace('@', orphan), "23503").detail.clone();
        assert_eq!(detail.unwrap(), "Key (id)=(100) is not present in table \"p\".");
    }
    assert_eq!(db.ok(&load.replace('@', "0")).tags, ["INSERT 0 69000"]);
}

#[test]
fn a_child_that_commits_during_a_cascade_goes_too() {
    let database = in_memory();
    let mut db = connect(&database);
    chain(&mut db, 300, "ON DELETE CASCADE");
    db.ok("BEGIN; INSERT INTO chain VALUES (1000, 200)");
    let delete = blocked(connect(&database), "DELETE FROM chain WHERE id = 2");
    db.ok("COMMIT");
    assert_eq!(code(delete.join().unwrap()), "success");
    assert_eq!(db.rows("SELECT id FROM chain"), ["1"]);
}

#[test]
fn text_that_refers_to_a_padded_key_may_end_in_blanks() {
    let mut db = alone();
    db.ok("CREATE TABLE p (code char(3) PRIMARY KEY); INSERT INTO p VALUES ('a');
           CREATE TABLE c (code text REFERENCES p ON UPDATE CASCADE); CREATE INDEX ON c (code);
           INSERT INTO c VALUES ('a'), ('a ')");
    db.fails("INSERT INTO c VALUES ('b ')", "23503");
    db.ok("UPDATE p SET code = 'b'");
    assert_eq!(db.rows("SELECT code FROM c"), ["b", "b"]);
}

#[test]
fn a_rollback_to_a_savepoint_brings_a_deferred_check_back() {
    let mut db = alone();
    chain(&mut db, 1, "DEFERRABLE INITIALLY DEFERRED");
    db.ok("BEGIN; INSERT INTO chain VALUES (3, 2); SAVEPOINT s; INSERT INTO chain VALUES (2, 1);
           SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK TO s");
    db.fails("COMMIT", "23503");
}

#[test]
fn racing_writers_leave_no_orphan_at_any_level() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE p (id int PRIMARY KEY, n int);
           CREATE TABLE kept (id int REFERENCES p);
           CREATE TABLE late (id int REFERENCES p DEFERRABLE INITIALLY DEFERRED);
           CREATE TABLE tied (id int REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE);
           CREATE INDEX ON tied (id)");
    let orphans =
        "SELECT count(*) FROM (SELECT id FROM kept UNION ALL SELECT id FROM late UNION ALL SELECT id FROM tied) c
                   WHERE NOT EXISTS (SELECT FROM p WHERE p.id = c.id)";
    let work = |seed: u64| {
        let (mut db, mut rng, mut commits) = (connect(&database), Rng::with_seed(seed), 0);
        for _ in 0..250 {
            let mut script = format!("BEGIN ISOLATION LEVEL {};", LEVELS[rng.usize(..3)]);
            for _ in 0..rng.usize(1..3) {
                let (key, other, child) = (rng.u8(..5), rng.u8(..5), ["kept", "late", "tied"][rng.usize(..3)]);
                script += &match rng.u8(..8) {
                    0 | 1 => format!("INSERT INTO p VALUES ({key}, 0) ON CONFLICT (id) DO UPDATE SET n = p.n + 1;"),
                    2 => format!("DELETE FROM p WHERE id = {key};"),
                    3 => format!("UPDATE p SET id = {other} WHERE id = {key};"),
                    4 => format!("INSERT INTO {child} VALUES ({key});"),
                    5 => format!("UPDATE {child} SET id = {other} WHERE id = {key};"),
                    _ => format!("DELETE FROM {child} WHERE id <> {key};"),
                };
            }
            let outcome = code(db.attempt(&format!("{script} COMMIT")));
            assert!(["success", "23503", "23505", "40001", "40P01"].contains(&&outcome[..]), "{script}: {outcome}");
            commits += usize::from(outcome == "success");
            db.ok("ROLLBACK");
            assert_eq!(db.rows(orphans), ["0"], "after {script}");
        }
        assert!(commits > 50, "only {commits} commits");
    };
    thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || work(seed)))));
}

#[test]
fn racing_upserts_and_deletes_lose_no_increment() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE counts (id int PRIMARY KEY, n int)");
    let drain = |db: &mut Connection, filter: &str| -> u32 {
        db.rows(&format!("DELETE FROM counts WHERE {filter} RETURNING n"))
            .iter()
            .map(|n| n.parse::<u32>().unwrap())
            .sum()
    };
    let work = || {
        let (mut db, mut drained) = (connect(&database), 0);
        for round in 0..150 {
            let key = round % 2;
            db.ok(&format!("INSERT INTO counts VALUES ({key}, 1) ON CONFLICT (id) DO UPDATE SET n = counts.n + 1"));
            drained += if round % 5 == 0 { drain(&mut db, "id = 0") } else { 0 };
        }
        drained
    };
    let drained: u32 =
        thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()).iter().sum());
    assert_eq!(drained + drain(&mut db, "true"), 600);
}

#[test]
fn a_row_that_changed_in_other_columns_does_not_run_a_subquery_again() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0); CREATE SEQUENCE s");
    db.ok("BEGIN; UPDATE t SET n = 5");
    let update = blocked(connect(&database), "UPDATE t SET n = n + 1 WHERE id = (SELECT nextval('s')) RETURNING *");
    db.ok("COMMIT");
    assert_eq!(update.join().unwrap().unwrap().rows, ["1|6"]);
}

#[test]
fn a_serializable_scan_conflicts_only_with_rows_that_pass_its_filter() {
    for (written, outcome) in [("7", "success"), ("9", "40001")] {
        let database = in_memory();
        let (mut db, mut other) = (connect(&database), connect(&database));
        db.ok("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (3)");
        db.ok("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t WHERE n % 3 = 0");
        other.ok(&format!(
            "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t; INSERT INTO t VALUES ({written}); COMMIT"
        ));
        assert_eq!(code(db.attempt("INSERT INTO t VALUES (4); COMMIT")), outcome);
    }
}
