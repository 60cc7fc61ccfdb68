//! `ISTREAM` and `CHANGES`, seen through live views that keep every row of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use fastrand::Rng;
use weir_database::{Connection, Database, Options};
use weir_types::Budget;

use super::random::{OVER_TABLES, TABLES, change, seeds};
use super::{Server, outcome};
use crate::driver::{Sql, connect, in_memory};

/// The rows of a log after an offset, without their first two columns: the offset and the batch, which they share.
fn batch_after(db: &mut Connection, log: &str, offset: &mut usize) -> Vec<String> {
    let rows = db.rows(&format!("SELECT * FROM {log} WHERE place > {offset} ORDER BY place"));
    let mut batches = BTreeSet::new();
    let rest = |row: &String| {
        let [place, batch, rest] = row.splitn(3, '|').collect::<Vec<_>>()[..] else { panic!("{row}") };
        *offset += 1;
        assert_eq!(place, offset.to_string());
        batches.insert(batch.to_owned());
        rest.to_owned()
    };
    let rows = rows.iter().map(rest).collect();
    assert!(batches.len() <= 1, "{log}: one commit has made several batches");
    rows
}

fn create_log(db: &mut Connection, name: &str, input: &str) {
    db.ok(&format!("CREATE LIVE VIEW {name} AS SELECT _offset AS place, _batch AS batch, _op AS op, * FROM {input}"));
}

fn next_life(server: Server, rng: &mut Rng) -> Server {
    match rng.u8(..20) {
        0 => server.crashed(),
        1 => server.restarted(),
        chance => {
            let mut server = server;
            ["CHECKPOINT", "VACUUM"].get(usize::from(chance) - 2).into_iter().for_each(|sql| drop(server.db.ok(sql)));
            server
        }
    }
}

/// No id is given twice, so an id is a row.
fn statement(rng: &mut Rng) -> String {
    let filter = format!("id % 4 = {}", rng.u8(..4));
    match rng.u8(..40) {
        0..10 => format!("INSERT INTO t (x) SELECT g % 3 FROM generate_series(1, {}) g", rng.u8(1..6)),
        10..20 => format!("UPDATE t SET x = (x + {}) % 3 WHERE {filter}", rng.u8(..3)),
        20..26 => format!("DELETE FROM t WHERE {filter} AND x <> {}", rng.u8(..3)),
        26..28 => "TRUNCATE t".to_owned(),
        28..31 => "CLUSTER t USING t_pkey".to_owned(),
        31 => format!("ALTER TABLE t ADD c{} float8 DEFAULT random()", rng.u32(..)),
        32..35 => "SAVEPOINT s".to_owned(),
        _ => "ROLLBACK TO s".to_owned(),
    }
}

fn contents(db: &mut Connection) -> BTreeMap<String, String> {
    let rows = db.rows("SELECT id, x FROM t").into_iter();
    rows.map(|row| (row.split('|').next().unwrap().to_owned(), row)).collect()
}

#[test]
fn a_table_s_changes_are_each_transaction_s_net_effect() {
    for seed in seeds() {
        let (mut server, mut rng) = (Server::new(), Rng::with_seed(seed));
        server.db.ok("CREATE TABLE t (id serial PRIMARY KEY, x int); INSERT INTO t (x) VALUES (0), (1)");
        create_log(&mut server.db, "both_ways", "CHANGES(t)");
        create_log(&mut server.db, "new_rows", "ISTREAM(t)");
        let (mut offsets, mut before) = ([0, 0], contents(&mut server.db));
        for round in 0..120 {
            let statements = Vec::from_iter((0..rng.u8(1..8)).map(|_| statement(&mut rng))).join("; ");
            let sql = format!("BEGIN; SAVEPOINT s; {statements}; COMMIT");
            server.db.ok(&sql);
            server = next_life(server, &mut rng);
            let (after, place) = (contents(&mut server.db), format!("seed {seed}, round {round}: {sql}"));
            let mut expected = BTreeSet::new();
            for id in before.keys().chain(after.keys()) {
                expected.extend(match (before.get(id), after.get(id)) {
                    (Some(old), Some(new)) if old != new => Some(format!("update|{old}|-1 update|{new}|1")),
                    (Some(old), None) => Some(format!("delete|{old}|-1")),
                    (None, Some(new)) => Some(format!("insert|{new}|1")),
                    _ => None,
                });
            }
            let rows = batch_after(&mut server.db, "both_ways", &mut offsets[0]);
            let is_pair = |old: &String, _: &String| old.starts_with("update") && old.ends_with("-1");
            let mut found = Vec::from_iter(rows.chunk_by(is_pair).map(|change| change.join(" ")));
            found.sort();
            assert_eq!(found, Vec::from_iter(expected), "{place}");
            let new_rows = Vec::from_iter(rows.iter().filter_map(|row| row.strip_suffix("|1")));
            assert_eq!(batch_after(&mut server.db, "new_rows", &mut offsets[1]), new_rows, "{place}");
            before = after;
        }
    }
}

#[test]
fn a_view_s_changes_replay_to_the_view() {
    // Of `3` and `3.00` a group may show the other after a restart, so those that would show one are left out.
    let captured = ["filtered", "joined", "self_joined", "one_row", "extremes", "unions", "shared", "row_errors"];
    let captured = [&captured[..], &["group_errors", "on_view_and_table"]].concat();
    for seed in seeds() {
        let (mut server, mut rng) = (Server::new(), Rng::with_seed(seed));
        server.db.ok(TABLES);
        server.db.ok("CREATE STREAM events (g int, y numeric); CREATE TABLE all_events (g int, y numeric)");
        let mut replicas = Vec::new();
        for (name, query) in OVER_TABLES.iter().filter(|(name, _)| captured.contains(name)) {
            server.db.ok(&format!("CREATE LIVE VIEW {name} AS {query}"));
            create_log(&mut server.db, &format!("{name}_log"), &format!("CHANGES({name})"));
            replicas.push((name, 0, server.db.rows(&format!("TABLE {name}"))));
        }
        for round in 0..70 {
            let sql = Vec::from_iter((0..rng.u8(1..4)).map(|_| change(&mut rng))).join("; ");
            // An empty text would print as a null does.
            let sql = sql.replace("''", "'-'");
            server.db.ok(&sql);
            server = next_life(server, &mut rng);
            for (name, offset, replica) in &mut replicas {
                let place = format!("{name}, seed {seed}, round {round}: {sql}");
                let rows = batch_after(&mut server.db, &format!("{name}_log"), offset);
                let (mut gone, mut come, mut ops) = (Vec::new(), Vec::new(), String::new());
                for row in &rows {
                    let (op, (values, diff)) =
                        row.split_once('|').map(|it| (it.0, it.1.rsplit_once('|').unwrap())).unwrap();
                    ops += &format!("{op}{diff} ");
                    if diff == "1" { &mut come } else { &mut gone }.push(values.to_owned());
                }
                let unpaired =
                    ["update-1 update1 ", "insert1 ", "delete-1 "].iter().fold(ops, |it, op| it.replace(op, ""));
                assert!(unpaired.is_empty() && gone.iter().all(|row| !come.contains(row)), "{place}: {rows:?}");
                for row in gone {
                    replica.swap_remove(replica.iter().position(|known| *known == row).expect(&place));
                }
                replica.extend(come);
                replica.sort();
                if let Ok(expected) = outcome(&mut server.db, &format!("TABLE {name}")) {
                    assert_eq!(*replica, expected, "{place}");
                }
            }
        }
    }
}

#[test]
fn a_reader_starts_exactly_at_its_creation_beside_busy_writers() {
    let (database, is_done) = (in_memory(), AtomicBool::new(false));
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (n int); CREATE SEQUENCE numbers; CREATE STREAM witness (n int);
           CREATE LIVE VIEW copied AS TABLE t");
    std::thread::scope(|scope| {
        for mut writer in [connect(&database), connect(&database)] {
            let sql = "INSERT INTO t VALUES (nextval('numbers')); INSERT INTO witness VALUES (currval('numbers'))";
            let is_done = &is_done;
            scope.spawn(move || (0..3000).take_while(|_| !is_done.load(SeqCst)).for_each(|_| drop(writer.ok(sql))));
        }
        for reader in 1..=8 {
            let source = ["t", "copied"][reader % 2];
            db.ok(&format!(
                "CREATE LIVE VIEW r{reader} AS SELECT n FROM ISTREAM({source}); INSERT INTO witness VALUES (-{reader})"
            ));
            db.ok(&format!("CREATE LIVE VIEW brief AS SELECT n FROM CHANGES({source})"));
            db.ok("DROP LIVE VIEW brief");
        }
        is_done.store(true, SeqCst);
    });
    for reader in 1..=8 {
        let later =
            format!("SELECT n FROM witness WHERE n > 0 AND _batch > (SELECT _batch FROM witness WHERE n = -{reader})");
        assert_eq!(outcome(&mut db, &format!("TABLE r{reader}")), outcome(&mut db, &later), "reader {reader}");
    }
}

/// The rows of `v` and of `above`, as their logs add up to them, less the rows that they have.
const UNACCOUNTED: &str = "
    SELECT n FROM (SELECT n, _diff FROM v_log UNION ALL SELECT n, -1 FROM v) t GROUP BY n HAVING sum(_diff) <> 0
    UNION ALL
    SELECT n FROM (SELECT n, _diff FROM above_log UNION ALL SELECT n, -1 FROM above) t GROUP BY n HAVING sum(_diff) <> 0";

fn create_replaceable(db: &mut Connection) {
    db.ok("CREATE TABLE t (n int); CREATE STREAM s (n int); CREATE LIVE VIEW v AS TABLE t;
           CREATE LIVE VIEW above AS SELECT sum(n) AS n FROM v GROUP BY n % 3");
    create_log(db, "v_log", "CHANGES(v)");
    create_log(db, "above_log", "CHANGES(above)");
}

fn replacement(rng: &mut Rng) -> String {
    let (distinct, from) =
        (["", "DISTINCT"][rng.usize(..2)], ["t", "s", "(TABLE t UNION ALL TABLE s) u"][rng.usize(..3)]);
    format!("CREATE OR REPLACE LIVE VIEW v AS SELECT {distinct} n FROM {from} WHERE n % {} <> 0", rng.u8(2..6))
}

#[test]
fn a_replaced_view_s_changes_go_on_with_the_difference() {
    for seed in seeds() {
        let (mut server, mut rng) = (Server::new(), Rng::with_seed(seed));
        create_replaceable(&mut server.db);
        let mut offset = 0;
        for round in 0..60 {
            let statement = |rng: &mut Rng| match (rng.u8(..5), rng.u8(..20)) {
                (0, n) => format!("INSERT INTO t VALUES ({n}), ({n} / 2)"),
                (1, n) => format!("INSERT INTO s VALUES ({n})"),
                (2, n) => format!("UPDATE t SET n = {n} WHERE n % 5 = {n} % 5"),
                _ => replacement(rng),
            };
            let sql = Vec::from_iter((0..rng.u8(1..4)).map(|_| statement(&mut rng))).join("; ");
            server.db.ok(&sql);
            server = if rng.u8(..4) == 0 { server.crashed() } else { next_life(server, &mut rng) };
            let place = format!("seed {seed}, round {round}: {sql}");
            assert!(server.db.rows(UNACCOUNTED).is_empty(), "{place}");
            let rows = batch_after(&mut server.db, "v_log", &mut offset);
            let values = |diff| rows.iter().filter_map(move |row| row.split_once('|')?.1.strip_suffix(diff));
            assert!(values("|1").all(|come| values("|-1").all(|gone| gone != come)), "{place}: {rows:?}");
        }
    }
}

#[test]
fn a_view_whose_changes_are_read_is_replaced_beside_busy_writers() {
    let (mut server, mut rng, is_done) = (Server::new(), Rng::with_seed(1), AtomicBool::new(false));
    create_replaceable(&mut server.db);
    server.db.ok("CREATE SEQUENCE numbers");
    std::thread::scope(|scope| {
        for mut writer in [connect(&server.database), connect(&server.database)] {
            let sql = "INSERT INTO t VALUES (nextval('numbers')); DELETE FROM t WHERE n = currval('numbers') - 50";
            let is_done = &is_done;
            scope.spawn(move || (0..3000).take_while(|_| !is_done.load(SeqCst)).for_each(|_| drop(writer.ok(sql))));
        }
        let replace =
            |_| server.db.attempt(&replacement(&mut rng)).and_then(|_| server.db.attempt("TABLE v_log")).err();
        let errors = Vec::from_iter((0..12).filter_map(replace));
        is_done.store(true, SeqCst);
        assert!(errors.is_empty(), "{errors:?}");
    });
    assert!(server.db.rows(UNACCOUNTED).is_empty());
    server = server.crashed();
    assert!(server.db.rows(UNACCOUNTED).is_empty());
}

#[test]
fn readers_find_a_view_while_it_is_replaced() {
    let (mut server, is_done) = (Server::new(), AtomicBool::new(false));
    server
        .db
        .ok("CREATE TABLE t AS SELECT 1 AS n; CREATE LIVE VIEW low AS TABLE t; CREATE LIVE VIEW high AS TABLE low");
    std::thread::scope(|scope| {
        let (mut reader, is_done) = (connect(&server.database), &is_done);
        let read = move |_| reader.attempt("SELECT count(*) FROM high").err();
        let errors = scope.spawn(move || Vec::from_iter((0..).take_while(|_| !is_done.load(SeqCst)).filter_map(read)));
        let replace = |n| server.db.attempt(&format!("CREATE OR REPLACE LIVE VIEW low AS SELECT n + {n} AS n FROM t"));
        let refusals = Vec::from_iter((0..100).map(replace).filter_map(Result::err));
        is_done.store(true, SeqCst);
        let errors = errors.join().unwrap();
        assert!(errors.is_empty() && refusals.is_empty(), "{errors:?} {refusals:?}");
    });
}

#[test]
fn an_unlogged_source_s_changes_end_with_a_restart() {
    let mut server = Server::new();
    server.db.ok("CREATE TABLE t (n int); CREATE TABLE u (n int); CREATE LIVE VIEW v AS TABLE t UNION ALL TABLE u");
    server.db.ok("ALTER TABLE u SET UNLOGGED");
    server.db.ok("CREATE LIVE VIEW seen AS SELECT n FROM ISTREAM(v) UNION ALL SELECT -n FROM ISTREAM(u)");
    server.db.ok("INSERT INTO t VALUES (1); INSERT INTO u VALUES (2)");
    assert_eq!(server.db.rows("TABLE seen ORDER BY 1"), ["-2", "1", "2"]);
    server = server.crashed();
    server.db.ok("INSERT INTO t VALUES (3)");
    assert_eq!(server.db.rows("TABLE seen"), ["3"]);
}

#[test]
fn a_captured_table_can_be_emptied_at_the_memory_limit() {
    for emptying in ["DELETE FROM t", "TRUNCATE t"] {
        let budget = Budget::new(64 << 20);
        let mut db = connect(&Database::open(Options { budget: budget.clone(), ..Options::default() }).unwrap());
        db.ok("CREATE TABLE t (n int); CREATE TABLE probe (n int); INSERT INTO t SELECT generate_series(1, 5000)");
        db.ok("CREATE LIVE VIEW gone AS SELECT sum(_diff) FROM CHANGES(t)");
        while db.attempt("INSERT INTO probe VALUES (1)").is_ok() {
            budget.force(256 << 10);
        }
        db.ok(emptying);
        assert_eq!(db.rows("TABLE gone"), ["-5000"]);
    }
}
