//! A write that meets a row which has changed since its snapshot.

use weir_types::Type;

use crate::bench::Bench;

/// Opens `late`, commits `early`, and then runs `late`. Gives its rows, and then the table's.
fn overtaken(early: &str, late: &str) -> (Vec<String>, Vec<String>) {
    let mut bench = Bench::new();
    bench.create("t", &[("id", Type::Int4), ("n", Type::Int4), ("note", Type::Text)], &[(&[0], true)]);
    bench.run("INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b')");
    let mut connection = bench.begin();
    let mut cursor = connection.open(late, Vec::new()).unwrap();
    bench.run(early);
    let rows = connection.rows(&mut cursor).unwrap();
    connection.commit();
    (rows, bench.run("SELECT * FROM t ORDER BY id"))
}

#[test]
fn an_update_builds_on_the_newest_version() {
    let (rows, table) = overtaken("UPDATE t SET n = 11, note = 'c' WHERE id = 1", "UPDATE t SET n = n + 5 RETURNING *");
    assert_eq!(rows, ["1|16|c", "2|25|b"]);
    assert_eq!(table, rows);
}

#[test]
fn a_row_that_no_longer_matches_is_left_alone() {
    let (rows, table) = overtaken("UPDATE t SET n = 30 - n", "DELETE FROM t WHERE n = 10 RETURNING id");
    assert_eq!(rows, [""; 0]);
    assert_eq!(table, ["1|20|a", "2|10|b"]);
}

#[test]
fn a_deleted_row_is_skipped() {
    let (rows, table) = overtaken("DELETE FROM t WHERE id = 1", "UPDATE t SET n = 0 RETURNING id");
    assert_eq!(rows, ["2"]);
    assert_eq!(table, ["2|0|b"]);
}

#[test]
fn for_update_gives_the_version_that_it_locked() {
    let (rows, _) = overtaken("UPDATE t SET n = n * 2", "SELECT id, n + 1 FROM t WHERE n < 30 FOR UPDATE");
    assert_eq!(rows, ["1|21"]);
}

#[test]
fn a_join_condition_is_checked_again() {
    let late = "UPDATE t SET note = v.note FROM (VALUES (10, 'x'), (20, 'y')) v (n, note) WHERE t.n = v.n RETURNING id";
    let (rows, table) = overtaken("UPDATE t SET n = 0 WHERE id = 1", late);
    assert_eq!(rows, ["2"]);
    assert_eq!(table, ["1|0|a", "2|20|y"]);
}

#[test]
fn concurrent_increments_all_count() {
    let mut bench = Bench::new();
    bench.create("t", &[("id", Type::Int4), ("n", Type::Int4)], &[(&[0], true)]);
    bench.run("INSERT INTO t VALUES (1, 0)");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..50).for_each(|_| drop(bench.run("UPDATE t SET n = n + 1 WHERE id = 1"))));
        }
    });
    assert_eq!(bench.run("SELECT n FROM t"), ["200"]);
}
