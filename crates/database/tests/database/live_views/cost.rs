//! The memory that views take, and what happens at its limit.

use weir_database::{Connection, Database, Options};
use weir_types::Budget;

use crate::driver::{Sql, connect, in_folder};

fn limited(bytes: usize) -> (Connection, Budget) {
    let budget = Budget::new(bytes);
    (connect(&Database::open(Options { budget: budget.clone(), ..Options::default() }).unwrap()), budget)
}

/// The memory of the view `v`, once it is up to date.
fn memory(db: &mut Connection) -> usize {
    db.ok("SELECT count(*) FROM v");
    db.rows("SELECT memory_bytes FROM sys.live_views WHERE name = 'v'")[0].parse().unwrap()
}

#[test]
fn a_view_shows_as_failed_once_the_changes_that_it_reads_are_lost() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { dir: Some(folder.path().to_owned()), budget: Budget::new(8 << 20), ..Options::default() };
    let mut db = connect(&Database::open(options).unwrap());
    let status = "SELECT state, error FROM sys.live_views WHERE name = 'seen'";
    db.ok("CREATE TABLE t (n int); CREATE LIVE VIEW pairs AS SELECT l.n, r.n AS m FROM t l, t r");
    db.ok("CREATE LIVE VIEW seen AS SELECT count(*) FROM ISTREAM(pairs)");
    db.ok("TABLE seen");
    assert_eq!(db.rows(status), ["running|"]);
    db.ok("INSERT INTO t SELECT generate_series(1, 2000)");
    db.fails("TABLE seen", "53200");
    assert!(db.rows(status)[0].starts_with("failed|live view \"pairs\" has failed"));
    db.ok("DELETE FROM t");
    drop(db);
    let mut db = connect(&in_folder(folder.path()));
    db.fails("TABLE seen", "55000");
    assert!(db.rows(status)[0].starts_with("failed|some changes of a live view were lost"));
}

#[test]
fn each_operator_frees_its_state_with_its_rows() {
    let (mut db, _) = limited(256 << 20);
    db.ok("CREATE TABLE t (g int, n int)");
    for query in [
        "SELECT l.n, r.g FROM t l FULL JOIN t r ON l.g = r.n",
        "SELECT n, (SELECT string_agg(n::text, ',' ORDER BY n) FROM t i WHERE i.g = t.g) FROM t WHERE n NOT IN (SELECT g FROM t)",
        "SELECT DISTINCT ON (g) g, n FROM (SELECT * FROM t ORDER BY n OFFSET 5 FETCH FIRST 90 ROWS WITH TIES) f",
        "SELECT sum(n) OVER w, lag(n) OVER w FROM t WINDOW w AS (PARTITION BY g ORDER BY n)",
        "SELECT n FROM t EXCEPT ALL SELECT g FROM t",
    ] {
        db.ok(&format!("CREATE LIVE VIEW v AS {query}"));
        let state = |db: &mut Connection, change: &str| {
            db.ok(change);
            memory(db);
            db.ok("VACUUM v");
            memory(db)
        };
        let full = state(&mut db, "INSERT INTO t SELECT i % 40, i FROM generate_series(1, 400) i");
        state(&mut db, "UPDATE t SET n = n + 7 WHERE g < 9");
        let empty = state(&mut db, "DELETE FROM t");
        assert!(empty * 4 < full, "{query}: {empty} bytes are left of {full}");
        db.ok("DROP LIVE VIEW v");
    }
}

#[test]
fn the_best_rows_of_a_stream_take_no_more_memory_as_it_grows() {
    let (mut db, _) = limited(256 << 20);
    db.ok("CREATE STREAM s (g int, n int)");
    let ranked = "SELECT *, row_number() OVER (PARTITION BY g ORDER BY n) AS place FROM s";
    db.ok(&format!("CREATE LIVE VIEW v AS SELECT * FROM ({ranked}) r WHERE place <= 3"));
    db.ok("INSERT INTO s SELECT i % 10, i FROM generate_series(1, 100) i");
    let early = memory(&mut db);
    db.ok("INSERT INTO s SELECT i % 10, i FROM generate_series(101, 10000) i");
    assert!(memory(&mut db) < 2 * early);
}

#[test]
fn a_view_that_runs_out_of_memory_fails_alone() {
    let (mut db, budget) = limited(8 << 20);
    db.ok("CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 1000)");
    db.ok("CREATE LIVE VIEW total AS SELECT sum(n) FROM t");
    db.ok("SELECT * FROM total");
    db.ok("CREATE LIVE VIEW pairs AS SELECT l.n, r.n AS m FROM t l, t r");
    assert!(db.fails("SELECT count(*) FROM pairs", "53200").message.contains("\"pairs\" has failed"));
    assert!(budget.used() < 2 << 20, "{} bytes are in use", budget.used());
    db.ok("CREATE LIVE VIEW above AS SELECT count(*) FROM pairs");
    db.fails("SELECT * FROM above", "53200");
    db.ok("DELETE FROM t WHERE n > 3");
    assert_eq!(db.rows("SELECT * FROM total"), ["6"]);
    assert_eq!(db.rows("SELECT name FROM sys.live_views WHERE state = 'running'"), ["total"]);
    db.ok("CREATE OR REPLACE LIVE VIEW pairs AS SELECT l.n, r.n AS m FROM t l, t r");
    assert_eq!(db.rows("SELECT * FROM above"), ["9"]);
}

#[test]
fn a_history_that_has_failed_is_not_passed_off_as_whole_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { dir: Some(folder.path().into()), budget: Budget::new(8 << 20), ..Options::default() };
    let database = Database::open(options).unwrap();
    let mut db = connect(&database);
    db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW pairs AS SELECT l.n, r.n AS m FROM s l, s r");
    db.ok("INSERT INTO s SELECT generate_series(1, 1000)");
    db.fails("SELECT count(*) FROM pairs", "53200");
    db.ok("TRUNCATE s");
    database.close().unwrap();
    connect(&in_folder(folder.path())).fails("SELECT count(*) FROM pairs", "55000");
}

#[test]
fn state_is_given_back_when_its_rows_go() {
    let (mut db, _) = limited(1 << 30);
    db.ok("CREATE TABLE t (n int, s text)");
    db.ok("CREATE LIVE VIEW v AS SELECT count(*) FROM (
        SELECT l.n / 10, max(r.s), count(DISTINCT l.s) AS kinds FROM t l JOIN t r USING (n) GROUP BY 1) g
        WHERE max > '' AND kinds > 0");
    let empty = memory(&mut db);
    db.ok("INSERT INTO t SELECT i, repeat('x', 20) || i FROM generate_series(1, 3000) i");
    assert!(memory(&mut db) > empty + 3000 * 100);
    db.ok("DELETE FROM t");
    assert!(memory(&mut db) < empty + 10_000);
}

#[test]
fn totals_over_a_stream_take_no_more_memory_as_it_grows() {
    let (mut db, _) = limited(1 << 30);
    db.ok("CREATE STREAM s (n int); CREATE LIVE VIEW v AS SELECT count(*), avg(n), min(n), max(n) FROM s");
    db.ok("INSERT INTO s VALUES (0)");
    let small = memory(&mut db);
    db.ok("INSERT INTO s SELECT generate_series(1, 10000)");
    assert!(memory(&mut db) < small + 10_000);
    assert_eq!(db.rows("SELECT count, min, max FROM v"), ["10001|0|10000"]);
}

#[test]
fn dropping_a_view_ends_a_step_that_would_never_finish() {
    let (mut db, _) = limited(1 << 30);
    db.ok("CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 1000)");
    db.ok("CREATE LIVE VIEW v AS SELECT count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0");
    db.ok("SET statement_timeout = 50");
    db.fails("SELECT * FROM v", "57014");
    db.ok("RESET statement_timeout");
    db.ok("DROP LIVE VIEW v");
    assert_eq!(db.rows("SELECT count(*) FROM sys.live_views"), ["0"]);
}

#[test]
fn a_busy_history_holds_up_neither_the_vacuum_of_another_table_nor_closing() {
    let folder = tempfile::tempdir().unwrap();
    let database = in_folder(folder.path());
    let mut db = connect(&database);
    db.ok("CREATE TABLE t (n int); CREATE STREAM s (n int)");
    db.ok("CREATE LIVE VIEW v AS SELECT count(*) FROM s a, s b, s c, s d WHERE a.n + b.n + c.n + d.n < 0");
    db.ok("INSERT INTO s SELECT generate_series(1, 1000); INSERT INTO t VALUES (1)");
    db.ok("VACUUM t");
    database.close().unwrap();
    let mut db = connect(&in_folder(folder.path()));
    assert_eq!(db.rows("SELECT (SELECT count(*) FROM s), n FROM t"), ["1000|1"]);
}
