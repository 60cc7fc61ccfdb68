//! `SUBSCRIBE` through a cursor. The server's tests have the forms that push.

use std::collections::BTreeMap;
use std::thread;

use weir_database::{Connection, Database};

use crate::driver::{Sql, blocked, code, connect, in_memory};

const POLL: &str = "FETCH ALL c WITH (timeout = '20ms')";

fn tables() -> (Database, Connection) {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 5); CREATE STREAM s (n int)");
    db.ok("CREATE LIVE VIEW v AS SELECT sum(100 / n) AS total FROM t");
    (database, db)
}

fn subscriber(database: &Database, to: &str) -> Connection {
    let mut reader = connect(database);
    reader.ok(&format!("SET statement_timeout = '60s'; DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE {to}"));
    reader
}

#[track_caller]
fn fetch(reader: &mut Connection, count: usize) -> Vec<String> {
    let mut rows = Vec::new();
    while rows.len() < count {
        rows.extend(reader.rows(&format!("FETCH {} c", count - rows.len())));
    }
    rows
}

/// Without their positions.
#[track_caller]
fn changes(reader: &mut Connection, count: usize) -> Vec<String> {
    fetch(reader, count).iter().map(|row| row.split_once('|').unwrap().1.to_owned()).collect()
}

#[test]
fn a_table_gives_its_contents_and_then_each_net_change() {
    let (database, mut db) = tables();
    db.ok("ALTER TABLE t ADD gone int, ADD note text DEFAULT 'x'; ALTER TABLE t DROP gone");
    let (mut reader, mut late) = (subscriber(&database, "t"), subscriber(&database, "t WITH (snapshot = false)"));
    db.ok("BEGIN; DELETE FROM t; ROLLBACK; UPDATE t SET n = n");
    db.ok("INSERT INTO t VALUES (2, 1), (3, 1); UPDATE t SET n = n + 1; DELETE FROM t WHERE id = 3");
    db.ok("ALTER TABLE t RENAME TO u");
    db.ok("TRUNCATE u");
    assert_eq!(changes(&mut reader, 1), ["1|1|5|x"]);
    for reader in [&mut reader, &mut late] {
        assert_eq!(changes(reader, 5), ["-1|1|5|x", "1|1|6|x", "1|2|2|x", "-1|1|6|x", "-1|2|2|x"]);
        let empty = reader.ok(POLL);
        assert_eq!((empty.columns.join(" "), empty.tags), ("_position _diff id n note".into(), vec!["FETCH 0".into()]));
    }
}

#[test]
fn a_fetch_waits_for_a_commit() {
    let (database, mut db) = tables();
    let waiting = blocked(subscriber(&database, "s"), "FETCH 100 c");
    db.ok("INSERT INTO s VALUES (7), (8)");
    assert_eq!(waiting.join().unwrap().unwrap().rows, ["1|1|7", "2|1|8"]);
}

#[test]
fn a_wait_that_is_ended_loses_nothing() {
    let (database, mut db) = tables();
    let mut reader = subscriber(&database, "s");
    reader.ok("SET statement_timeout = 100");
    reader.fails("FETCH c WITH (timeout = '1 hour')", "57014");
    reader.ok("RESET statement_timeout");
    db.ok("INSERT INTO s VALUES (7), (8)");
    assert_eq!(reader.ok("MOVE c").tags, ["MOVE 1"]);
    assert_eq!(fetch(&mut reader, 1), ["2|1|8"]);
}

#[test]
fn it_sees_only_commits_whatever_its_transaction_does() {
    let (_database, mut db) = tables();
    db.ok("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t VALUES (2, 2)");
    db.ok("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t; DECLARE d CURSOR FOR SUBSCRIBE v");
    assert_eq!(changes(&mut db, 1), ["1|1|5"]);
    assert!(db.rows(POLL).is_empty());
    db.ok("COMMIT");
    assert_eq!(changes(&mut db, 1), ["1|2|2"]);
    db.fails("FETCH d", "34000");
}

#[test]
fn one_that_starts_beside_writers_passes_through_every_committed_state() {
    let (database, mut db) = tables();
    db.ok("CREATE TABLE accounts AS SELECT id, 0 AS balance FROM generate_series(0, 9) id");
    db.ok("CREATE LIVE VIEW groups AS SELECT id % 3 AS g, sum(balance) FROM accounts GROUP BY 1");
    let writer = thread::spawn(move || {
        for round in 0..300 {
            let add = |sign, id| format!("UPDATE accounts SET balance = balance {sign} {round} WHERE id = {id};");
            db.ok(&(add('+', round % 10) + &add('-', round * 7 / 3 % 10)));
        }
        db.ok("INSERT INTO accounts VALUES (NULL, 0)");
        db
    });
    let mut readers = Vec::new();
    while readers.len() < 2 || (!writer.is_finished() && readers.len() < 40) {
        let name = ["accounts", "groups"][readers.len() % 2];
        readers.push((name, subscriber(&database, name)));
    }
    let mut db = writer.join().unwrap();
    for (name, mut reader) in readers {
        let (mut held, mut position, mut total) = (BTreeMap::new(), 0, 0);
        while !held.contains_key("") {
            for row in reader.rows("FETCH ALL c") {
                let [at, diff, key, value] = row.split('|').collect::<Vec<_>>()[..] else { panic!("{row}") };
                let [at, diff, value] = [at, diff, value].map(|text| text.parse::<i64>().unwrap());
                assert!(at == position || (at > position && total == 0), "{name}: {row}");
                (position, total) = (at, total + diff * value);
                match diff {
                    1 => assert_eq!(held.insert(key.to_owned(), value), None),
                    _ => assert_eq!(held.remove(key), Some(value)),
                }
            }
        }
        let held = Vec::from_iter(held.iter().map(|(key, value)| format!("{key}|{value}")));
        assert_eq!(held, db.rows(&format!("SELECT * FROM {name} ORDER BY 1 NULLS FIRST")));
    }
}

#[test]
fn a_stream_resumes_in_the_order_of_its_offsets() {
    let (database, mut db) = tables();
    let mut slow = connect(&database);
    slow.ok("BEGIN; INSERT INTO s VALUES (70001)");
    db.ok("INSERT INTO s SELECT generate_series(1, 70000)");
    slow.ok("COMMIT");
    db.ok("INSERT INTO s SELECT generate_series(70002, 140000)");
    db.ok("VACUUM s");
    let mut readers =
        [0, 69_999, 139_999, 140_000].map(|after| (after, subscriber(&database, &format!("s AFTER {after}"))));
    db.ok("TRUNCATE s");
    db.ok("INSERT INTO s VALUES (140001)");
    for (after, reader) in &mut readers {
        let wanted = Vec::from_iter((*after + 1..=140_001).map(|n| format!("{n}|1|{n}")));
        assert!(fetch(reader, wanted.len()) == wanted, "after {after}");
    }
    db.fails("SUBSCRIBE s AFTER 139999", "55000");
    db.fails("SUBSCRIBE s AFTER 140002", "22023");
    assert_eq!(fetch(&mut subscriber(&database, "s"), 1), ["140001|1|140001"]);
}

#[test]
fn it_delays_no_ddl_and_ends_when_its_source_is_another() {
    for (source, change, wanted) in [
        ("t", "DROP TABLE t CASCADE", "42P01"),
        ("s", "DROP STREAM s", "42P01"),
        ("v", "CREATE OR REPLACE LIVE VIEW v AS SELECT sum(n) AS total FROM t", "42P01"),
        ("t", "DROP LIVE VIEW v; ALTER TABLE t ALTER n TYPE text", "55000"),
        ("t", "ALTER TABLE t ADD m int; INSERT INTO t VALUES (2, 2, 2)", "55000"),
        ("s", "ALTER STREAM s ADD m int; INSERT INTO s VALUES (2, 2)", "55000"),
    ] {
        let (database, mut db) = tables();
        let mut reader = connect(&database);
        reader.ok(&format!("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE {source} WITH (snapshot = false)"));
        let waiting = blocked(reader, "FETCH c");
        db.ok(change);
        assert_eq!(code(waiting.join().unwrap()), wanted, "{change}");
    }
}

#[test]
fn a_rewrite_gives_each_row_again() {
    let (database, mut db) = tables();
    let mut reader = subscriber(&database, "t WITH (snapshot = false)");
    db.ok("CLUSTER t USING t_pkey");
    assert_eq!(changes(&mut reader, 2), ["-1|1|5", "1|1|5"]);
}

#[test]
fn a_views_error_comes_after_the_changes_from_before_it() {
    let (database, mut db) = tables();
    let mut reader = subscriber(&database, "v");
    db.ok("UPDATE t SET n = 10");
    db.ok("UPDATE t SET n = 0");
    db.fails("SUBSCRIBE v WITH (snapshot = false)", "22012");
    db.ok("UPDATE t SET n = 1");
    assert_eq!(changes(&mut reader, 3), ["1|20", "-1|20", "1|10"]);
    reader.fails("FETCH c", "22012");
    reader.fails("FETCH c", "34000");
}

#[test]
fn rights_are_checked_for_as_long_as_it_runs() {
    for (change, wanted) in
        [("REVOKE SELECT (n) ON t FROM ann", "42501"), ("ALTER TABLE t ENABLE ROW LEVEL SECURITY", "0A000")]
    {
        let (database, mut db) = tables();
        db.ok("CREATE ROLE ann; GRANT SELECT (id, n) ON t TO ann");
        let mut reader = connect(&database);
        reader.ok("SET ROLE ann; DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t");
        assert_eq!(changes(&mut reader, 1), ["1|1|5"]);
        db.ok(change);
        db.ok("INSERT INTO t VALUES (2, 2)");
        reader.fails("FETCH c", wanted);
        reader.fails("SUBSCRIBE t", wanted);
        reader.fails("COPY (SUBSCRIBE t) TO STDOUT", wanted);
    }
}

#[test]
fn mistakes_are_refused() {
    let (_database, mut db) = tables();
    db.ok("CREATE VIEW plain AS TABLE t; CREATE TEMP TABLE own (n int)");
    db.ok("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE s; DECLARE q CURSOR WITH HOLD FOR TABLE t");
    for (sql, wanted) in [
        ("SUBSCRIBE absent", "42P01"),
        ("SUBSCRIBE plain", "42809"),
        ("SUBSCRIBE pg_class", "42809"),
        ("SUBSCRIBE own", "0A000"),
        ("SUBSCRIBE t AFTER 1", "42809"),
        ("SUBSCRIBE s AFTER -1", "42601"),
        ("SUBSCRIBE s AFTER 99999999999999999999", "42601"),
        ("SUBSCRIBE s AFTER $1", "42P02"),
        ("SUBSCRIBE s AFTER 0 WITH (snapshot = false)", "22023"),
        ("SUBSCRIBE s WITH (snapshots = false)", "42601"),
        ("SUBSCRIBE s WITH (snapshot = 'perhaps')", "42601"),
        ("EXPLAIN SUBSCRIBE s", "0A000"),
        ("COPY (SUBSCRIBE s) TO 'file'", "0A000"),
        ("DO 'BEGIN EXECUTE ''SUBSCRIBE s''; END'", "0A000"),
        ("INSERT INTO s VALUES (1); SUBSCRIBE s", "25001"),
        ("CREATE TABLE new (n int); DECLARE d CURSOR FOR SUBSCRIBE new", "55000"),
        ("DECLARE d CURSOR FOR SUBSCRIBE s", "25P01"),
        ("DECLARE d SCROLL CURSOR WITH HOLD FOR SUBSCRIBE s", "0A000"),
        ("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE s", "42P03"),
        ("FETCH PRIOR c", "55000"),
        ("FETCH LAST c", "55000"),
        ("FETCH c WITH (timeout = '-1s')", "22023"),
        ("FETCH c WITH (wait = '1s')", "42601"),
        ("FETCH q WITH (timeout = '1s')", "0A000"),
    ] {
        db.fails(sql, wanted);
    }
    assert!(db.rows(POLL).is_empty());
}
