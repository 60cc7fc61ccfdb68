//! Views and monitoring selects beside busy writers.

use std::thread;

use fastrand::Rng;

use super::Server;
use crate::driver::{Sql, connect, in_memory};

#[test]
fn views_agree_with_their_inputs_within_every_statement() {
    let mut server = Server::new();
    let db = &mut server.db;
    db.ok("CREATE TABLE t (id int PRIMARY KEY, g int, n int); CREATE STREAM moves (n int)");
    db.ok("INSERT INTO t SELECT i, i % 3, 0 FROM generate_series(0, 29) i");
    db.ok("CREATE LIVE VIEW sums AS SELECT g, sum(n) AS total, max(n) AS most FROM t GROUP BY g");
    db.ok("CREATE LIVE VIEW grand AS SELECT sum(total) AS total FROM sums");
    db.ok("CREATE LIVE VIEW leaders AS SELECT t.id, t.n FROM t JOIN sums s ON s.g = t.g AND s.most = t.n");
    db.ok("CREATE LIVE VIEW moved AS SELECT count(*) AS total FROM moves");
    let gaps =
        "SELECT (SELECT sum(n) FROM t) - (SELECT total FROM grand), (SELECT sum(n) FROM t) - (SELECT total FROM moved),
        (SELECT max(n) FROM t) - (SELECT max(n) FROM leaders), (SELECT sum(n) FROM t) - (SELECT total FROM newest)";
    let newest = "CREATE LIVE VIEW newest AS SELECT sum(n) AS total FROM t";
    db.ok(newest);
    let write = |writer: u64| {
        let (mut db, mut rng) = (connect(&server.database), Rng::with_seed(writer));
        thread::spawn(move || {
            for _ in 0..150 {
                let (group, id) = (rng.u8(..3), rng.u8(..30));
                db.ok(&format!("UPDATE t SET n = n + 1, g = {group} WHERE id = {id}; INSERT INTO moves VALUES (1)"));
            }
        })
    };
    let writers = [0, 1, 2].map(write);
    for round in 0.. {
        assert_eq!(db.rows(gaps), ["0|0|0|0"]);
        match round % 8 {
            _ if writers.iter().all(|writer| writer.is_finished()) => break,
            2 => drop(db.ok(&format!("DROP LIVE VIEW newest; {newest}"))),
            4 => drop(db.ok("VACUUM t")),
            6 => drop(db.ok("CHECKPOINT")),
            _ => {}
        }
    }
    writers.into_iter().for_each(|writer| writer.join().unwrap());
    assert_eq!(server.crashed().db.rows("SELECT * FROM grand, moved, newest"), ["450|450|450"]);
}

#[test]
fn watchers_get_each_change_of_a_view_once_and_in_order() {
    const LAST: usize = 200;
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW v AS SELECT count(*) AS n FROM s");
    let watch = "SELECT n FROM EVENTS(v)";
    let watchers = [(); 3].map(|()| {
        let mut watcher = connect(&database);
        let mut seen = watcher.rows(watch);
        thread::spawn(move || {
            while seen.last() != Some(&LAST.to_string()) {
                seen.extend(watcher.rows(watch));
            }
            seen
        })
    });
    (0..LAST).for_each(|_| drop(db.ok("INSERT INTO s VALUES (1)")));
    let expected: Vec<String> = (0..=LAST).map(|count| count.to_string()).collect();
    watchers.into_iter().for_each(|watcher| assert_eq!(watcher.join().unwrap(), expected));
}

#[test]
fn a_watcher_that_begins_beside_a_writer_gets_each_row_once() {
    const ROWS: usize = 300;
    let database = in_memory();
    let (mut db, mut writer) = (connect(&database), connect(&database));
    db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW v AS SELECT n FROM s");
    let writing =
        thread::spawn(move || (0..ROWS).for_each(|n| drop(writer.ok(&format!("INSERT INTO s VALUES ({n})")))));
    let watches = ["SELECT n FROM EVENTS(s)", "SELECT n FROM EVENTS(v)"];
    for (watch, mut seen) in watches.map(|watch| (watch, db.rows(watch))) {
        while seen.len() < ROWS {
            seen.extend(db.rows(watch));
        }
        seen.sort_by_key(|n| n.parse::<usize>().unwrap());
        assert_eq!(seen, (0..ROWS).map(|n| n.to_string()).collect::<Vec<_>>(), "{watch}");
    }
    writing.join().unwrap();
}

#[test]
fn columns_are_added_to_a_stream_beside_producers_that_repeat_each_other() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE STREAM s (id int PRIMARY KEY); CREATE LIVE VIEW v AS SELECT sum(id) AS ids, sum(_offset) FROM s");
    let producers = [(); 2].map(|()| {
        let mut producer = connect(&database);
        thread::spawn(move || {
            for first in (1..1000).step_by(20) {
                let rows = format!("generate_series({first}, {first} + 19)");
                producer.ok(&format!("INSERT INTO s (id) SELECT * FROM {rows} ON CONFLICT DO NOTHING"));
            }
        })
    });
    for column in 0..20 {
        let end = if column % 2 == 0 { "COMMIT" } else { "ROLLBACK" };
        db.ok(&format!("BEGIN; ALTER STREAM s ADD c{column} text DEFAULT 'x'; {end}"));
    }
    producers.into_iter().for_each(|producer| producer.join().unwrap());
    assert_eq!(db.rows("SELECT *, (SELECT count(c18) FROM s WHERE _offset = id) FROM v"), ["500500|500500|1000"]);
}
