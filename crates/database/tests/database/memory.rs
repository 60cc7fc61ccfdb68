//! The memory budget: what is charged, what still works at the limit, and that every charge comes back.

use weir_database::{Connection, Database, Formats, Options};
use weir_types::{Budget, Value};

use crate::driver::{Recorder, Sql, code, connect};

const MIB: usize = 1 << 20;

pub fn limited(bytes: usize) -> (Database, Connection, Budget) {
    let budget = Budget::new(bytes);
    let database = Database::open(Options { budget: budget.clone(), ..Options::default() }).unwrap();
    let db = connect(&database);
    (database, db, budget)
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// Repeats a step until it is refused for want of memory, which must be within `most` steps.
#[track_caller]
fn until_refused(most: usize, mut step: impl FnMut(usize) -> String) {
    let outcome = (0..most).map(&mut step).find(|outcome| outcome != "success");
    assert_eq!(outcome.as_deref(), Some("53200"));
}

#[test]
fn long_values_are_charged_one_by_one_and_together() {
    let (_database, mut db, budget) = limited(4 * MIB);
    let idle = budget.used();
    let long = |n: usize| format!("repeat('0123456789', {})", 100_000 + n);
    for expression in [
        "repeat('x', 200000000)".to_owned(),
        "lpad('', 200000000, 'x')".to_owned(),
        "format('%200000000s', 'x')".to_owned(),
        "replace(repeat('x', 10000), 'x', repeat('y', 10000))".to_owned(),
        "regexp_replace(repeat('x', 10000), 'x', repeat('y', 10000), 'g')".to_owned(),
        "string_to_array(repeat('x', 200000), NULL)".to_owned(),
        list(5, long),
        format!("ARRAY[{}] IS NULL", list(5, long)),
        format!("ARRAY[x, x, x, x, x]::text FROM (SELECT {} x OFFSET 0) t", long(0)),
    ] {
        db.fails(&format!("SELECT {expression}"), "53200");
        assert_eq!(budget.used(), idle, "{expression}");
    }
    // Each value is free again once it has been used up, or its row has gone by.
    db.ok(&format!("SELECT {}", list(10, |n| format!("octet_length({})", long(n)))));
    let rows = "SELECT count(repeat('0123456789', 100000 + n)) FROM generate_series(1, 20) n";
    assert_eq!(db.rows(rows), ["20"]);
    db.fails(&format!("COPY (SELECT x, x, x FROM (SELECT {} x OFFSET 0) t) TO STDOUT", long(0)), "53200");
}

#[test]
fn long_statements_and_wide_plans_are_charged() {
    let (_database, mut db, budget) = limited(4 * MIB);
    db.ok(&format!("CREATE TABLE wide ({})", list(1000, |n| format!("c{n} int"))));
    let idle = budget.used();
    let values = format!("SELECT 1 IN ({})", list(50_000, |n| n.to_string()));
    db.fails(&values, "53200");
    assert_eq!(code(db.prepare("", &values, &[])), "53200");
    db.fails(&"SELECT 1;".repeat(20_000), "53200");
    db.fails(&format!("SELECT 1 FROM {}", list(30, |n| format!("wide w{n}"))), "53200");
    assert_eq!(budget.used(), idle);
    assert_eq!(db.rows(&format!("SELECT 1 IN ({})", list(5000, |n| n.to_string()))), ["t"]);
}

#[test]
fn folding_constants_does_not_blow_a_plan_up() {
    let (_database, mut db, budget) = limited(64 * MIB);
    let rows = list(1000, |n| format!("(repeat('0123456789', {}))", 5000 + n));
    db.ok(&format!("PREPARE p AS SELECT count(x) FROM (VALUES {rows}) t (x)"));
    assert!(budget.used() < 8 * MIB, "{} bytes are in use", budget.used());
}

#[test]
fn what_a_connection_keeps_is_charged_until_it_ends() {
    let (database, mut other, budget) = limited(4 * MIB);
    let idle = budget.used();
    let bind = |db: &mut Connection, portal: usize, text: &str| {
        code(db.bind(&portal.to_string(), "s", Formats::TEXT, |_, _| Ok(vec![Value::from(text)])))
    };
    let long = "x".repeat(MIB);
    type Hoard<'a> = &'a dyn Fn(&mut Connection, usize) -> String;
    let hoards: [(usize, Hoard); 5] = [
        (2000, &|db, n| code(db.prepare(&n.to_string(), "SELECT 1", &[]))),
        (100, &|db, n| bind(db, n, "short")),
        (5, &|db, n| bind(db, n, &long)),
        (100, &|db, n| code(db.attempt(&format!("SELECT set_config('my.s{n}', repeat('x', 50000), false)")))),
        (100, &|db, n| code(db.attempt(&format!("SET my.s{n} = '{}'", &long[..50_000])))),
    ];
    for (most, hoard) in hoards {
        let mut db = connect(&database);
        db.prepare("s", "SELECT $1::text", &[]).unwrap();
        until_refused(most, |n| hoard(&mut db, n));
        other.prepare("short", "SELECT 2", &[]).unwrap();
        other.close_statement("short");
        drop(db);
        assert_eq!(budget.used(), idle);
    }
}

#[test]
fn the_plan_cache_is_charged_and_keeps_to_its_share() {
    let (_database, mut db, budget) = limited(64 * MIB);
    let idle = budget.used();
    for n in 0..150 {
        db.ok(&format!("SELECT ARRAY[{}] AS a{n} FROM generate_series(1, 1) x", list(1000, |_| "x".to_owned())));
    }
    assert!((idle + 1..=idle + 2 * MIB).contains(&budget.used()), "{} bytes are in use", budget.used());
}

#[test]
fn definitions_are_charged() {
    let (_database, mut db, budget) = limited(2 * MIB);
    let columns = list(100, |n| format!("column_number_{n} int"));
    until_refused(300, |n| code(db.attempt(&format!("CREATE TABLE t{n} ({columns})"))));
    let full = budget.used();
    db.ok("DROP TABLE t0, t1, t2");
    assert!(budget.used() < full);
    db.ok(&format!("CREATE TABLE t0 ({columns})"));
}

#[test]
fn a_delete_at_the_limit_finds_its_rows_follows_its_keys_and_keeps_its_views() {
    let (_database, mut db, budget) = limited(32 * MIB);
    db.ok("CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE child (id int, orphaned int REFERENCES parent ON DELETE SET NULL,
            owner int REFERENCES parent ON DELETE CASCADE);
        CREATE TABLE bulk AS SELECT n FROM generate_series(1, 60000) n;
        INSERT INTO parent SELECT generate_series(1, 6000);
        INSERT INTO child SELECT n, n, 3000 + n FROM generate_series(1, 3000) n");
    db.ok("CREATE LIVE VIEW pairs AS SELECT id / 2 AS pair, count(*) AS n FROM parent GROUP BY 1");
    db.ok("CREATE LIVE VIEW sizes AS SELECT n % 2000 AS class, count(*) AS n FROM bulk GROUP BY 1");
    db.ok("SELECT count(*) FROM pairs, sizes WHERE pair = class");
    db.ok("VACUUM");
    let mut data = budget.reservation();
    let mut fill = || data.resize(data.bytes() + (28 * MIB + Budget::STEP).saturating_sub(budget.used()));
    fill();
    db.fails("INSERT INTO parent SELECT generate_series(7001, 8000)", "53200");
    for (statement, tag) in [
        ("DELETE FROM parent WHERE id IN (SELECT orphaned FROM child WHERE id % 2 = 0)", "DELETE 1500"),
        ("DELETE FROM parent WHERE id > 4000", "DELETE 2000"),
        ("DELETE FROM bulk WHERE n > 2000", "DELETE 58000"),
    ] {
        fill();
        assert_eq!(db.ok(statement).tags, [tag]);
    }
    assert_eq!(db.rows("SELECT count(*), count(orphaned) FROM child"), ["1000|500"]);
    assert_eq!(db.rows("SELECT (SELECT sum(n) FROM pairs), (SELECT sum(n) FROM sizes)"), ["2500|2000"]);
    db.ok("TRUNCATE parent CASCADE; DROP TABLE bulk CASCADE");
}

#[test]
fn a_query_that_takes_all_it_can_leaves_room_for_views() {
    let (database, mut db, budget) = limited(16 * MIB);
    db.ok("CREATE TABLE t AS SELECT n FROM generate_series(1, 2000) n");
    db.ok("CREATE LIVE VIEW v AS SELECT n / 2 AS pair, count(*) AS n FROM t GROUP BY 1");
    db.ok("SELECT count(*) FROM v");
    let mut query = budget.reservation();
    while query.grow(Budget::STEP).is_ok() {}
    db.ok("DELETE FROM t WHERE n % 2 = 0");
    assert_eq!(connect(&database).rows("SELECT sum(n) FROM v"), ["1000"]);
}

#[test]
fn a_serializable_transaction_is_charged_for_its_reads() {
    let (database, mut db, budget) = limited(64 * MIB);
    db.ok("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 10000)");
    db.ok("VACUUM t");
    let idle = budget.used();
    db.ok("BEGIN ISOLATION LEVEL SERIALIZABLE");
    db.prepare("s", "SELECT id FROM t WHERE id = $1", &[]).unwrap();
    for id in 0..2000 {
        db.bind("", "s", Formats::TEXT, |_, _| Ok(vec![Value::Int(2 * id)])).unwrap();
        db.execute("", 0, &mut Recorder::default()).unwrap();
    }
    assert!(budget.used() > idle + Budget::STEP);
    connect(&database).ok("DELETE FROM t");
    db.ok("COMMIT");
    db.ok("DROP TABLE t");
    // A merge may still have the table in hand. The limit only keeps a broken build from hanging.
    let is_freed = |_| {
        std::thread::sleep(std::time::Duration::from_millis(2));
        budget.used() <= idle
    };
    assert!((0..30_000).any(is_freed));
}

#[test]
fn wide_rows_make_short_groups_which_compaction_leaves_alone() {
    let (_database, mut db, _) = limited(32 * MIB);
    db.ok("CREATE TABLE t (body text)");
    for _ in 0..100 {
        db.ok("INSERT INTO t SELECT repeat(md5(random()::text), 1000) FROM generate_series(1, 4)");
    }
    db.ok("VACUUM t");
    let sizes = "SELECT rows, uncompressed_bytes / groups < 2200000, moved_rows FROM sys.tables WHERE name = 't'";
    assert_eq!(db.rows(sizes), ["400|t|0"]);
}

#[test]
fn row_locks_are_refused_unless_they_are_for_deleting() {
    let (_database, mut db, _) = limited(MIB);
    db.ok("CREATE TABLE t AS SELECT n FROM generate_series(1, 20000) n");
    db.fails("SELECT count(*) FROM (SELECT FROM t FOR SHARE) locked", "53200");
    db.fails("SELECT count(*) FROM (SELECT FROM t FOR UPDATE) locked", "53200");
    assert_eq!(db.ok("DELETE FROM t").tags, ["DELETE 20000"]);
}

#[test]
fn a_large_delete_takes_a_few_bytes_for_each_row() {
    let (_database, mut db, budget) = limited(64 * MIB);
    db.ok("CREATE TABLE t AS SELECT n FROM generate_series(1, 100000) n");
    let idle = budget.used();
    db.ok("BEGIN; DELETE FROM t WHERE n % 10 > 0");
    assert!(budget.used() < idle + 6 * 100_000, "{} bytes more", budget.used() - idle);
    db.ok("ROLLBACK");
    assert_eq!(db.rows("SELECT delta_rows < 1000 FROM sys.tables"), ["t"]);
    assert!(budget.used() <= idle + Budget::STEP);
}

#[test]
fn a_users_aggregate_is_charged_for_its_state_and_not_for_its_rows() {
    let (_database, mut db, budget) = limited(2 * MIB);
    db.ok("CREATE AGGREGATE highest(text) (sfunc = text_larger, stype = text)");
    db.ok("CREATE AGGREGATE gathered(text) (sfunc = array_append, stype = text[], initcond = '{}')");
    let of_rows =
        |call: &str| format!("SELECT {call} IS NULL FROM (SELECT repeat('x', 10000) || generate_series(1, 500)) t (s)");
    assert_eq!(db.rows(&of_rows("highest(s)")), ["f"]);
    let idle = budget.used();
    db.fails(&of_rows("gathered(s)"), "53200");
    assert!(budget.used() < idle + MIB / 4);
}

#[test]
fn endless_recursion_through_a_long_statement_stays_within_the_limit() {
    let (_database, mut db, _) = limited(8 * MIB);
    db.ok("CREATE FUNCTION dynamic(s text) RETURNS void LANGUAGE plpgsql
           AS $$ BEGIN EXECUTE 'SELECT dynamic($1) -- ' || s USING s; END $$");
    db.fails("SELECT dynamic(repeat('x', 200000))", "53200");
    let comment = "x".repeat(10_000);
    db.ok(&format!(
        "CREATE FUNCTION written() RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM /* {comment} */ written(); END $$"
    ));
    db.ok("DO $$ DECLARE context text; BEGIN PERFORM written(); EXCEPTION WHEN statement_too_complex THEN
           GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT; ASSERT length(context) < 2000000; END $$");
}
