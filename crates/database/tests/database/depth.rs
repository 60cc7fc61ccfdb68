//! Deep nesting and long flat lists, on a test's ordinary stack.

use crate::driver::{Sql, alone};

/// An opening part, what stands innermost, and a closing part. Each nests to a query that gives 1.
const NESTINGS: [(&str, &str, &str); 8] = [
    ("(", "a", ")"),
    ("abs(", "a", ")"),
    ("", "a", " + 0"),
    ("", "a", "::int"),
    ("coalesce(NULL, ", "a", ")"),
    ("CASE WHEN a = 1 THEN ", "a", " END"),
    ("(SELECT ", "a", ")"),
    ("(SELECT x FROM (SELECT ", "a", " AS x) AS q)"),
];

fn nested((open, inner, close): (&str, &str, &str), depth: usize) -> String {
    format!("SELECT {}{inner}{} FROM t", open.repeat(depth), close.repeat(depth))
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn nesting_runs_up_to_the_limit_and_is_refused_beyond_it() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT 1 AS a");
    for nesting in NESTINGS {
        assert_eq!(db.rows(&nested(nesting, 150)), ["1"]);
        for depth in [240, 330, 490, 990] {
            match db.attempt(&nested(nesting, depth)) {
                Ok(done) => assert_eq!(done.rows, ["1"]),
                Err(error) => assert_eq!(error.code.to_string(), "54001", "{nesting:?} at {depth}: {error}"),
            }
        }
    }
    db.fails(&nested(NESTINGS[0], 100_000), "54001");
    db.fails(&nested(NESTINGS[6], 100_000), "54001");
}

#[test]
fn a_live_view_is_kept_or_refused_at_any_depth() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT 1 AS a");
    let membership = ("(SELECT a FROM t WHERE a NOT IN (SELECT -", "a", "))");
    for (nesting, depth) in [(NESTINGS[6], 100), (NESTINGS[7], 60), (NESTINGS[5], 150), (membership, 2)] {
        db.ok(&format!("CREATE OR REPLACE LIVE VIEW v (n) AS {}", nested(nesting, depth)));
        assert_eq!(db.rows("TABLE v"), ["1"]);
    }
    db.fails(&format!("CREATE LIVE VIEW w AS {}", nested(membership, 40)), "54001");
    db.fails(&format!("CREATE LIVE VIEW w AS SELECT {}", list(301, " + ", |_| "(TABLE t)".to_owned())), "54001");
}

#[test]
fn a_deep_statement_can_be_prepared_run_and_forgotten() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT 1 AS a");
    let deep = nested(NESTINGS[1], 900);
    db.prepare("explain", &format!("EXPLAIN {deep}"), &[]).unwrap();
    db.prepare("deep", &deep, &[]).unwrap();
    assert_eq!(db.rows("EXECUTE deep"), ["1"]);
    assert_eq!(db.rows(&format!("CREATE LIVE VIEW v AS {deep}; COMMIT; TABLE v")), ["1"]);
    db.close_statement("explain");
}

#[test]
fn long_flat_lists_are_not_nesting() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int)");
    let values = list(100_000, ",", |number| format!("({number})"));
    assert_eq!(db.ok(&format!("INSERT INTO t VALUES {values}")).tags, ["INSERT 0 100000"]);
    let evens = list(100_000, ",", |number| (2 * number).to_string());
    assert_eq!(db.rows(&format!("SELECT count(*) FROM t WHERE a IN ({evens})")), ["50000"]);
    db.ok("CREATE TABLE few AS SELECT a * 5000 AS a FROM t WHERE a <= 3");
    let terms = list(10_000, " OR ", |number| format!("a = {number}"));
    assert_eq!(db.rows(&format!("SELECT count(*) FROM few WHERE {terms}")), ["2"]);
    let terms = list(10_000, " AND ", |number| format!("a <> {number}"));
    assert_eq!(db.rows(&format!("SELECT count(*) FROM few WHERE {terms}")), ["1"]);
    let branches = list(2000, " UNION ALL ", |number| format!("SELECT {number}"));
    assert_eq!(db.rows(&branches).len(), 2000);
}

#[test]
fn json_nests_to_the_limit_on_a_small_stack() {
    let nested = |depth| format!("'{}1{}'", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let work = move || {
        let mut db = alone();
        db.ok(&format!("CREATE TABLE t (b jsonb PRIMARY KEY, j json); INSERT INTO t VALUES ({0}, {0})", nested(1000)));
        let tests =
            "b = j::jsonb, b @> b, jsonb_strip_nulls(b) = json_strip_nulls(j)::jsonb, b::text < jsonb_pretty(b)";
        assert_eq!(db.rows(&format!("SELECT {tests} FROM t")), ["t|t|t|f"]);
        assert_eq!(db.rows("SELECT jsonb_path_query(b, '$.**{last}') FROM t"), ["1"]);
        for deeper in ["jsonb_build_array(b)", "json_build_array(j)", "jsonb_set(b, '{a}', b)", "b || '1'"] {
            db.fails(&format!("SELECT {deeper} FROM t"), "54001");
        }
        db.fails(&format!("SELECT {}::json", nested(1001)), "54001");
        let path = |depth| format!("SELECT jsonb_path_query('1', '{}${}')", "-(".repeat(depth), ")".repeat(depth));
        assert_eq!(db.rows(&path(998)), ["1"]);
        db.fails(&path(100_000), "54001");
        db.fails(&format!("SELECT '1{}'::jsonpath", "+1".repeat(100_000)), "54001");
    };
    std::thread::Builder::new().stack_size(640 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_table_has_at_most_1600_columns() {
    let mut db = alone();
    let columns = |count| list(count, ",", |number| format!("c{number} int"));
    db.ok(&format!("CREATE TABLE wide ({}); INSERT INTO wide (c1600) VALUES (1)", columns(1600)));
    assert_eq!(db.rows("SELECT c1, c1600 FROM wide"), ["|1"]);
    db.fails(&format!("CREATE TABLE wider ({})", columns(1601)), "54011");
}

#[test]
fn a_deep_check_is_safe_under_a_short_statement_on_a_small_stack() {
    let deep = format!("{}a{}", "abs(".repeat(900), ")".repeat(900));
    let work = move || {
        let mut db = alone();
        db.ok("CREATE TABLE p (a int PRIMARY KEY); INSERT INTO p VALUES (1)");
        db.ok(&format!("CREATE TABLE c (a int CHECK ({deep} < 9) REFERENCES p ON UPDATE CASCADE)"));
        for sql in ["INSERT INTO c VALUES (1)", "UPDATE p SET a = a + 1", "UPDATE p SET a = a + 1"] {
            db.ok(sql);
        }
        db.fails("UPDATE p SET a = a + 9", "23514");
    };
    std::thread::Builder::new().stack_size(640 << 10).spawn(work).unwrap().join().unwrap();
}
