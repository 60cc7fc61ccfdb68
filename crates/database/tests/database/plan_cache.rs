//! When a plan is used again, and when it must not be.

use crate::driver::{Sql, alone, connect, in_memory};
use crate::memory::limited;

const PLANS_OF_T: &str = "SELECT statement, hits FROM sys.plans WHERE statement LIKE '% FROM t WHERE%' AND statement NOT LIKE '%sys%' ORDER BY 1";

#[test]
fn texts_that_differ_in_literals_share_a_plan_across_connections() {
    let database = in_memory();
    let (mut first, mut second) = (connect(&database), connect(&database));
    first.ok("CREATE TABLE t (id int PRIMARY KEY, name text); INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    assert_eq!(first.rows("SELECT name FROM t WHERE id = 1"), ["a"]);
    assert_eq!(second.rows("select NAME from t /* again */ where id = 2"), ["b"]);
    assert!(second.rows("SELECT name FROM t WHERE id = 3").is_empty());
    assert_eq!(first.rows(PLANS_OF_T), ["SELECT name FROM t WHERE id = 1|2"]);
}

#[test]
fn a_literal_that_shapes_the_plan_is_part_of_its_key() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2), (2, 1)");
    for _ in 0..2 {
        assert_eq!(db.rows("SELECT a, b FROM t ORDER BY 1"), ["1|2", "2|1"]);
        assert_eq!(db.rows("SELECT a, b FROM t ORDER BY 2"), ["2|1", "1|2"]);
        assert_eq!(db.rows("SELECT 1.25::numeric(5, 1), 'abc'::varchar(1)"), ["1.3|a"]);
        assert_eq!(db.rows("SELECT 1.25::numeric(5, 2), 'abc'::varchar(2)"), ["1.25|ab"]);
        assert_eq!(db.rows("SELECT a + 1 FROM t GROUP BY a + 1 ORDER BY 1"), ["2", "3"]);
        db.fails("SELECT a + 1 FROM t GROUP BY a + 2 ORDER BY 1", "42803");
    }
}

#[test]
fn a_bad_literal_in_a_cached_statement_is_placed_in_its_own_text() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int, b varchar(2))");
    db.ok("INSERT INTO t VALUES ('1', 'ab')");
    let sql = "INSERT   INTO t VALUES ('one', 'ab')";
    assert_eq!(db.fails(sql, "22P02").position, sql.find("'one'"));
    db.fails("INSERT INTO t VALUES ('1', 'abc')", "22001");
}

#[test]
fn ddl_on_another_connection_renews_cached_and_prepared_plans() {
    let database = in_memory();
    let (mut db, mut other) = (connect(&database), connect(&database));
    db.ok("CREATE TABLE t (a int DEFAULT 1); PREPARE add AS INSERT INTO t DEFAULT VALUES RETURNING *");
    assert_eq!(db.rows("EXECUTE add; TABLE t"), ["1", "1"]);
    other.ok("DROP TABLE t; CREATE TABLE t (a int DEFAULT 2)");
    assert_eq!(db.rows("EXECUTE add; TABLE t"), ["2", "2"]);
    other.ok("DROP TABLE t; CREATE TABLE t AS SELECT 'x' AS b");
    assert_eq!(db.rows("TABLE t"), ["x"]);
    db.fails("EXECUTE add", "0A000");
    other.ok("DROP TABLE t");
    db.fails("TABLE t", "42P01");
    db.fails("EXECUTE add", "42P01");
}

#[test]
fn a_plan_over_uncommitted_ddl_is_not_shared_or_kept() {
    let database = in_memory();
    let (mut db, mut other) = (connect(&database), connect(&database));
    db.ok("BEGIN; CREATE TABLE t (a int); PREPARE s AS TABLE t; TABLE t; EXECUTE s");
    other.fails("TABLE t", "42P01");
    db.ok("ROLLBACK");
    db.fails("TABLE t", "42P01");
    db.fails("EXECUTE s", "42P01");
}

#[test]
fn the_search_path_and_the_time_zone_are_part_of_the_key() {
    let mut db = alone();
    db.ok("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 's' AS a; CREATE TABLE t AS SELECT 'public' AS a");
    let sql = "SELECT a, '2020-01-01 00:00'::timestamptz AT TIME ZONE 'UTC' FROM t";
    assert_eq!(db.rows(sql), ["public|2020-01-01 00:00:00"]);
    db.ok("SET search_path = s");
    assert_eq!(db.rows(sql), ["s|2020-01-01 00:00:00"]);
    db.ok("SET TIME ZONE 'Asia/Tokyo'");
    assert_eq!(db.rows(sql), ["s|2019-12-31 15:00:00"]);
}

#[test]
fn the_literal_now_is_never_frozen() {
    let mut db = alone();
    for _ in 0..3 {
        assert_eq!(db.rows("SELECT 'now'::timestamptz = now()"), ["t"]);
    }
}

#[test]
fn a_plan_is_made_again_when_its_table_has_grown() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int)");
    db.ok("SELECT count(*) FROM t WHERE a > 1");
    db.ok("INSERT INTO t SELECT generate_series(1, 1000)");
    assert_eq!(db.rows("SELECT count(*) FROM t WHERE a > 2"), ["998"]);
    assert_eq!(db.rows(PLANS_OF_T), ["SELECT count(*) FROM t WHERE a > 2|0"]);
}

#[test]
fn the_cache_is_bounded_and_keeps_the_plans_in_use() {
    let (_database, mut db, _) = limited(64 << 20);
    db.ok("CREATE TABLE t (a int)");
    let padding = " ".repeat(10_000);
    for number in 0..400 {
        db.ok("SELECT a FROM t WHERE a = 1");
        db.ok(&format!("SELECT 1 AS c{number}{padding}"));
    }
    assert_eq!(db.rows("SELECT sum(length(statement)) <= 2 * 1024 * 1024 FROM sys.plans"), ["t"]);
    assert_eq!(db.rows(PLANS_OF_T), ["SELECT a FROM t WHERE a = 1|399"]);
}
