//! Queries that are answered from live views: which are, which are not, and that nobody can tell but by `EXPLAIN`.

use std::collections::BTreeSet;

use fastrand::Rng;
use weir_database::{Connection, Database, NAME, Options};
use weir_types::Budget;

use super::outcome;
use super::random::{OVER_TABLES, TABLES, change, seeds};
use super::shapes::{JOINS, ORDERS, SUBQUERIES, WINDOWS};
use crate::driver::{Sql, connect, in_memory};

/// A view's query, the queries that it answers, and some that look like them and that it must not answer.
type Family = (&'static str, &'static [&'static str], &'static [&'static str]);

const FAMILIES: &[Family] = &[
    (
        "SELECT a.id, a.g, a.x + 1 AS more, b.y FROM a JOIN b ON a.g = b.g WHERE a.x > 1 AND b.y < 7",
        &[
            "select  Y, 1 * (l.X + 1) from B r, A l where 7 > y and r.G = l.G and 1 < x",
            "SELECT count(*), max(b.g) FROM b JOIN a USING (g) WHERE x > 1 AND y < 7 AND b.g IN (2, 3)",
            "SELECT a.id FROM a JOIN b ON a.g = b.g AND x > 1 WHERE y < 7 AND x + 1 = 4 ORDER BY a.id DESC LIMIT 2",
            "WITH j AS (SELECT a.id, y FROM a JOIN b USING (g) WHERE x > 1 AND y < 7) SELECT y FROM j WHERE id > 5",
            "SELECT y FROM a JOIN b USING (g) WHERE x > 1 AND y < 7 AND a.id IN (SELECT id FROM b WHERE f > 0)",
            "SELECT (SELECT max(y) FROM a JOIN b USING (g) WHERE x > 1 AND y < 7 AND a.id = o.x) FROM a o",
        ],
        &[
            "SELECT a.id, y FROM a JOIN b USING (g) WHERE x > 2 AND y < 7",
            "SELECT a.id, y FROM a JOIN b USING (g) WHERE x >= 1 AND y < 7",
            "SELECT a.id, y FROM a JOIN b USING (g) WHERE x > 1",
            "SELECT a.id, y FROM a JOIN b USING (g) WHERE x > 1 OR y < 7",
            "SELECT b.id FROM a JOIN b USING (g) WHERE x > 1 AND y < 7",
            "SELECT a.id FROM a JOIN b USING (g) WHERE x > 1 AND y < 7 AND s = 'ant'",
            "SELECT a.id FROM a LEFT JOIN b ON a.g = b.g AND y < 7 WHERE x > 1",
            "SELECT a.id FROM a JOIN b USING (g) WHERE x > 1 AND y < 7 AND random() < 2",
        ],
    ),
    (
        "SELECT g, s, count(*) AS n, sum(x) FROM a GROUP BY g, s HAVING count(x) > 0",
        &[
            "SELECT sum(x) FROM a WHERE g = 2 GROUP BY s, g HAVING count(x) > 0",
            "SELECT g, sum(x) / count(*) FROM a WHERE upper(s) LIKE 'A%' GROUP BY s, g HAVING count(*) < 3 AND count(x) > 0",
            "SELECT s, count(*) FROM a WHERE g IN (SELECT g FROM b) GROUP BY g, s HAVING 0 < count(x)",
            "SELECT * FROM (SELECT g, count(*) AS c FROM a GROUP BY g, s HAVING count(x) > 0) q JOIN b USING (g) WHERE c > 1",
        ],
        &[
            "SELECT g, s, count(*) FROM a GROUP BY g, s",
            "SELECT g, count(*) FROM a GROUP BY g HAVING count(x) > 0",
            "SELECT g, count(*) FROM a WHERE x > 2 GROUP BY g, s HAVING count(x) > 0",
            "SELECT g, sum(DISTINCT x) FROM a GROUP BY g, s HAVING count(x) > 0",
            "SELECT g, count(*) FILTER (WHERE x > 2) FROM a GROUP BY g, s HAVING count(x) > 0",
            "SELECT g, count(*) FROM a GROUP BY ROLLUP (g, s) HAVING count(x) > 0",
        ],
    ),
    (
        "SELECT count(*), max(x) FROM a",
        &["SELECT max(x) + 1 FROM a HAVING count(*) > 4", "SELECT id FROM a WHERE x = (SELECT max(x) FROM a)"],
        &["SELECT count(*) FROM a WHERE now() IS NULL", "SELECT count(x) FROM a", "SELECT count(*) FROM b"],
    ),
    (
        "SELECT y = 3 AS is_three, y::float8, count(*) FROM b GROUP BY y",
        &["SELECT count(*) FROM b WHERE y = 3 GROUP BY y"],
        &["SELECT count(*) FROM b WHERE y::float8 = 3 GROUP BY y"],
    ),
    (
        "SELECT a.g, sum(y) FROM a JOIN b ON a.g = b.g GROUP BY a.g",
        &["SELECT g, sum(y) FROM b JOIN a USING (g) WHERE b.g < 4 GROUP BY g"],
        &["SELECT a.g, sum(y) FROM a JOIN b ON a.g = b.g WHERE a.g = a.x GROUP BY a.g"],
    ),
    (
        "SELECT a.id, a.x, b.y, coalesce(b.g, 0) AS g FROM a LEFT JOIN b ON a.g = b.g AND b.y > 2",
        &[
            "SELECT a.id FROM b RIGHT JOIN a ON b.y > 2 AND b.g = a.g WHERE y IS NULL AND x < 5",
            "SELECT a.id, coalesce(r.g, 0) FROM a LEFT JOIN (SELECT * FROM b WHERE y > 2) r ON a.g = r.g",
        ],
        &[
            "SELECT a.id FROM a LEFT JOIN b ON a.g = b.g WHERE b.y > 2",
            "SELECT a.id FROM a LEFT JOIN b ON a.g = b.g AND b.y > 2 AND a.x < 5",
            "SELECT a.id, h FROM a LEFT JOIN (SELECT *, coalesce(g, 0) AS h FROM b) r ON a.g = r.g AND y > 2",
            "SELECT a.id FROM a FULL JOIN b ON a.g = b.g AND b.y > 2",
        ],
    ),
    (
        "SELECT l.id, r.s FROM a l JOIN a r ON l.x = r.g",
        &["SELECT p.s, q.id FROM a p, a q WHERE p.g = q.x AND q.id < 9"],
        &["SELECT p.id, q.s FROM a p, a q WHERE p.g = q.x", "SELECT p.id FROM a p, a q WHERE p.x = p.g"],
    ),
    (
        "SELECT id, x FROM a ORDER BY x DESC, id LIMIT 3",
        &["SELECT array_agg(id) FROM (SELECT id FROM a ORDER BY x DESC, id LIMIT 3) q WHERE id <> 4"],
        &[
            "SELECT id FROM a WHERE id <> 4 ORDER BY x DESC, id LIMIT 3",
            "SELECT id FROM a ORDER BY x DESC NULLS LAST, id LIMIT 3",
            "SELECT id FROM a ORDER BY x DESC, id LIMIT 4",
        ],
    ),
    (
        "SELECT id, g, rank() OVER (PARTITION BY g ORDER BY x) AS place FROM a",
        &[
            "SELECT id, rank() OVER w FROM a WHERE g = 2 WINDOW w AS (PARTITION BY g ORDER BY x)",
            "SELECT id FROM (SELECT id, rank() OVER (PARTITION BY g ORDER BY x) FROM a) q WHERE rank = 1 AND id > 3",
        ],
        &[
            "SELECT id, rank() OVER (PARTITION BY g ORDER BY x) FROM a WHERE id > 3",
            "SELECT id, rank() OVER (PARTITION BY g ORDER BY x DESC) FROM a",
            "SELECT id FROM a",
        ],
    ),
    (
        "SELECT id, (SELECT jsonb_agg(y::text ORDER BY y::text) FROM b WHERE b.g = a.g) AS ys FROM a",
        &["SELECT (SELECT jsonb_agg(i.y::text ORDER BY i.y::text) FROM b i WHERE h.g = i.g) FROM a h WHERE id < 9"],
        &["SELECT (SELECT jsonb_agg(y::text ORDER BY y::text DESC) FROM b WHERE b.g = a.g) FROM a"],
    ),
    (
        "SELECT id, part FROM a, unnest(string_to_array(s, ' ')) part",
        &["SELECT id FROM a, unnest(string_to_array(s, ' ')) word WHERE word = 'too'"],
        &["SELECT string_agg(part, '-') FROM a, unnest(string_to_array(s, ' ')) part GROUP BY id"],
    ),
    (
        "SELECT window_end, count(*) FROM TUMBLE(dated, at, INTERVAL '3 hours') GROUP BY 1",
        &[
            "SELECT count(*) FROM TUMBLE(TABLE dated, DESCRIPTOR(at), INTERVAL '3 hours') WHERE window_end > '2024-01-01 04:00' GROUP BY window_end",
        ],
        &[
            "SELECT count(*) FROM TUMBLE(dated, at, INTERVAL '2 hours') GROUP BY window_end",
            "SELECT count(*) FROM SESSION(dated, at, INTERVAL '3 hours') GROUP BY window_end",
        ],
    ),
    (
        "SELECT g, id FROM a EXCEPT SELECT g, id FROM b",
        &["SELECT id FROM (SELECT g, id FROM a EXCEPT SELECT g, id FROM b) q WHERE g > 1"],
        &["SELECT g, id FROM b EXCEPT SELECT g, id FROM a", "SELECT g FROM a EXCEPT SELECT g FROM b"],
    ),
];

const SUMS: &str = "SELECT g, sum(100 / n) FROM t GROUP BY g";

fn answering(database: &Database) -> Connection {
    database.connect(NAME, NAME, &[]).unwrap()
}

fn with_tables() -> (Connection, Connection) {
    let database = in_memory();
    let (mut plain, db) = (connect(&database), answering(&database));
    plain.ok(TABLES);
    plain.ok("CREATE VIEW dated AS SELECT timestamp '2024-01-01' + id * interval '1 hour' AS at FROM a");
    plain.ok("CREATE STREAM events (g int, y numeric); CREATE TABLE all_events (g int, y numeric)");
    (plain, db)
}

/// A table `t`, and a view `v` of [`SUMS`] that has caught up.
fn with_sums() -> (Connection, Connection) {
    let database = in_memory();
    let mut db = answering(&database);
    db.ok("CREATE TABLE t (g int, n int); INSERT INTO t VALUES (1, 1), (1, 2), (2, 4)");
    db.ok(&format!("CREATE LIVE VIEW v AS {SUMS}"));
    db.ok("TABLE v");
    (db, answering(&database))
}

fn plan(db: &mut Connection, query: &str) -> String {
    db.rows(&format!("EXPLAIN (COSTS OFF) {query}")).join("\n") + "\n"
}

fn reads(db: &mut Connection, query: &str, view: &str) -> bool {
    plan(db, query).contains(&format!(" on {view}\n"))
}

/// Whether running the query reads `v`. A table's rows come as they were inserted, and so do those of a view: `v` is
/// made to hold its rows in the other order.
fn is_from_view(db: &mut Connection, query: &str) -> bool {
    let ids = db.rows(query);
    assert!(ids == ["1", "2"] || ids == ["2", "1"], "{query}: {ids:?}");
    ids[0] == "2"
}

#[test]
fn a_view_answers_its_query_however_that_is_written_and_no_other() {
    for (seed, (definition, answered, others)) in seeds().flat_map(|seed| FAMILIES.iter().map(move |it| (seed, it))) {
        let ((mut plain, mut db), mut rng) = (with_tables(), Rng::with_seed(seed));
        db.ok(&format!("CREATE LIVE VIEW v AS {definition}"));
        for query in answered.iter().chain([definition]) {
            assert!(reads(&mut db, query, "v"), "{query}\n{}", plan(&mut db, query));
            assert!(!reads(&mut plain, query, "v"), "{query}, with the setting off");
        }
        others.iter().for_each(|query| assert!(!reads(&mut db, query, "v"), "{query}"));
        for _ in 0..12 {
            (0..8).for_each(|_| drop(db.ok(&change(&mut rng))));
            for query in answered.iter().chain(*others).chain([definition]) {
                assert_eq!(outcome(&mut db, query), outcome(&mut plain, query), "{query}, seed {seed}");
            }
        }
    }
}

#[test]
fn views_of_every_shape_answer_their_own_queries_among_the_others() {
    let mut missed = BTreeSet::new();
    for (seed, views) in seeds().flat_map(|seed| [OVER_TABLES, JOINS, SUBQUERIES, ORDERS, WINDOWS].map(|it| (seed, it)))
    {
        let ((mut plain, mut db), mut rng) = (with_tables(), Rng::with_seed(seed));
        db.ok("CREATE LIVE VIEW two AS SELECT 2 AS n");
        views.iter().for_each(|(name, query)| drop(db.ok(&format!("CREATE LIVE VIEW {name} AS {query}"))));
        missed.extend(views.iter().filter(|(name, query)| !reads(&mut db, query, name)).map(|(name, _)| *name));
        for _ in 0..6 {
            (0..10).for_each(|_| drop(db.ok(&change(&mut rng))));
            for (_, query) in views {
                assert_eq!(outcome(&mut db, query), outcome(&mut plain, query), "{query}, seed {seed}");
            }
        }
    }
    // One only copies a table, and the others leave out their sort keys.
    assert_eq!(missed, BTreeSet::from(["copied", "middle"]));
}

#[test]
fn every_way_to_run_a_query_finds_the_view_and_follows_its_life() {
    let mut db = answering(&in_memory());
    let query = |least: &str, most: &str| format!("SELECT id FROM t WHERE n > {least} AND id < {most}");
    db.ok("CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 0), (2, 9)");
    db.ok(&format!("PREPARE p AS {}", query("5", "$1")));
    db.ok(&format!("CREATE FUNCTION f(most int) RETURNS SETOF int STABLE LANGUAGE sql AS '{}'", query("5", "most")));
    let body = format!("BEGIN RETURN QUERY {}; END", query("5", "most"));
    db.ok(&format!("CREATE FUNCTION g(most int) RETURNS SETOF int LANGUAGE plpgsql AS '{body}'"));
    let cursor = format!("DECLARE c CURSOR FOR SELECT * FROM ({}) q; FETCH ALL c", query("5", "7"));
    let ways = [&query("5", "7"), &query("5", "8"), "EXECUTE p(7)", "SELECT f(7)", "SELECT g(7)", &cursor];
    ways.iter().for_each(|way| assert_eq!(db.rows(way), ["2"]));
    db.ok("CREATE LIVE VIEW v AS SELECT id FROM t WHERE n > 5");
    db.ok("TABLE v");
    db.ok("UPDATE t SET n = 9");
    db.ok("TABLE v");
    // Its plan must not be taken for the same statement with the view's literal, nor the other way round.
    assert!(!is_from_view(&mut db, &query("4", "7")));
    ways.iter().for_each(|way| assert!(is_from_view(&mut db, way), "{way}"));
    assert!(db.rows(&query("9", "7")).is_empty());
    db.ok("DROP LIVE VIEW v");
    ways.iter().for_each(|way| assert!(!is_from_view(&mut db, way), "{way}"));
}

#[test]
fn an_index_decides_between_the_view_and_the_tables() {
    let mut db = answering(&in_memory());
    db.ok("CREATE TABLE h (id int PRIMARY KEY, name text); CREATE TABLE i (id int PRIMARY KEY, h int, n int)");
    db.ok("INSERT INTO h SELECT n, 'h' || n FROM generate_series(1, 100) n");
    db.ok("INSERT INTO i SELECT n, n % 100 + 1, n % 5000 FROM generate_series(1, 12000) n");
    let join = "SELECT i.id, i.n, h.name FROM h JOIN i ON i.h = h.id";
    db.ok(&format!("CREATE LIVE VIEW v AS {join}"));
    db.ok("SELECT count(*) FROM v");
    assert!(!reads(&mut db, &format!("{join} WHERE i.id = 7"), "v"));
    assert!(reads(&mut db, &format!("{join} WHERE i.n = 7"), "v"));
    db.ok("CREATE INDEX by_id ON v (id)");
    assert!(plan(&mut db, &format!("{join} WHERE i.id = 7")).contains("using by_id on v"));
    assert_eq!(db.rows(&format!("{join} WHERE i.id = 7")), ["7|7|h8"]);
}

#[test]
fn ddl_on_the_view_and_its_readers_never_meet() {
    let (mut db, mut other) = with_sums();
    let sorted = format!("{SUMS} ORDER BY g");
    db.ok("SET lock_timeout = '1ms'");
    other.ok("SET lock_timeout = '1ms'");
    other.ok("BEGIN; DROP LIVE VIEW v");
    assert!(reads(&mut db, SUMS, "v"));
    assert_eq!(db.rows(&sorted), ["1|150", "2|25"]);
    other.ok("ROLLBACK; CREATE INDEX ON v (g)");
    db.ok("BEGIN; DECLARE c CURSOR FOR SELECT sum(100 / n) FROM t WHERE g = 2 GROUP BY g");
    other.ok("INSERT INTO t VALUES (2, 1)");
    other.ok("DROP LIVE VIEW v");
    assert_eq!(db.rows("FETCH ALL c; MOVE ABSOLUTE 0 c; FETCH ALL c"), ["25", "25"]);
    assert_eq!(db.rows(&sorted), ["1|150", "2|125"]);
}

#[test]
fn a_view_with_an_error_is_passed_over() {
    let (mut db, _) = with_sums();
    db.ok("INSERT INTO t VALUES (3, 0)");
    assert_eq!(db.rows("SELECT sum(100 / n) FROM t WHERE g = 2 GROUP BY g"), ["25"]);
    db.fails(SUMS, "22012");
    db.fails("TABLE v", "22012");
    assert!(!reads(&mut db, SUMS, "v"));
    db.ok("DELETE FROM t WHERE n = 0");
    db.ok("TABLE v");
    assert!(reads(&mut db, SUMS, "v"));
}

#[test]
fn a_transaction_reads_the_view_only_where_that_is_what_it_would_see() {
    let (mut db, mut other) = with_sums();
    let sorted = format!("{SUMS} ORDER BY g");
    db.ok("BEGIN; SAVEPOINT s; DELETE FROM t WHERE g = 1");
    assert_eq!((db.rows(&sorted), reads(&mut db, SUMS, "v")), (vec!["2|25".to_owned()], false));
    db.ok("ROLLBACK TO s");
    assert!(reads(&mut db, SUMS, "v"));
    assert!(!reads(&mut db, &format!("SELECT FROM t WHERE g IN (SELECT g FROM ({SUMS}) q) FOR UPDATE"), "v"));

    db.ok("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    other.ok("INSERT INTO t VALUES (2, 1); CREATE LIVE VIEW later AS SELECT count(*) FROM t");
    assert!(reads(&mut db, SUMS, "v") && !reads(&mut db, "SELECT count(*) FROM t", "later"));
    assert_eq!(db.rows(&format!("{sorted}; SELECT count(*) FROM t")), ["1|150", "2|25", "3"]);

    // Neither reads what the other writes, though each would by reading the view.
    db.ok("ROLLBACK");
    let mut both = [(&mut db, 1), (&mut other, 2)];
    for (db, g) in &mut both {
        db.ok(&format!("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT sum(100 / n) FROM t WHERE g = {g} GROUP BY g"));
    }
    both.iter_mut().for_each(|(db, g)| drop(db.ok(&format!("INSERT INTO t VALUES ({g}, 5); COMMIT"))));

    db.ok("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    other.ok("TRUNCATE t");
    assert_eq!(db.rows(SUMS), db.rows(&format!("SET weir.answer_from_views = off; {SUMS}")));
}

#[test]
fn the_reader_needs_the_tables_and_not_the_view() {
    let (mut db, mut owner) = with_sums();
    owner.ok("CREATE ROLE ann; GRANT SELECT ON v TO ann");
    db.ok("SET ROLE ann");
    db.fails(SUMS, "42501");
    owner.ok("REVOKE SELECT ON v FROM ann; GRANT SELECT ON t TO ann");
    assert!(reads(&mut db, SUMS, "v"));
    assert_eq!(outcome(&mut db, SUMS).unwrap(), ["1|150", "2|25"]);
    owner.ok("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (g = 2)");
    assert!(!reads(&mut db, SUMS, "v") && reads(&mut owner, SUMS, "v"));
    assert_eq!(db.rows(SUMS), ["2|25"]);
}

#[test]
fn a_view_that_would_read_otherwise_is_not_used() {
    let (mut db, _) = with_sums();
    let (days, floats) = ("SELECT at::date, count(*) FROM u GROUP BY 1", "SELECT max(f::text) FROM u");
    let (rows, history) = ("SELECT jsonb_agg(u ORDER BY at) FROM u", "SELECT count(*) FROM s");
    db.ok("CREATE TABLE u (at timestamptz, f float8); INSERT INTO u VALUES ('2024-01-01', 0.125); CREATE STREAM s ()");
    for (name, query) in [("days", days), ("floats", floats), ("whole", rows), ("history", history)] {
        db.ok(&format!("CREATE LIVE VIEW {name} AS {query}"));
        assert_eq!(reads(&mut db, query, name), name != "history", "{query}");
    }
    db.ok("SET TIME ZONE 'America/Lima'");
    assert_eq!(db.rows(days), ["2023-12-31|1"]);
    assert!(reads(&mut db, SUMS, "v"));
    db.ok("SET TIME ZONE 'UTC'; SET extra_float_digits = -14");
    assert_eq!(db.rows(floats), ["0.1"]);
    db.ok("RESET extra_float_digits; ALTER TABLE u RENAME f TO other");
    assert!(db.rows(rows)[0].contains("other"));
    db.ok("ALTER TABLE u ADD added int");
    assert!(db.rows(rows)[0].contains("added"));
}

#[test]
fn whatever_follows_the_time_zone_is_answered_only_in_the_views_own() {
    let (mut plain, mut db) = with_tables();
    db.ok("CREATE TABLE u (at timestamptz); INSERT INTO u VALUES ('2024-03-09 17:00+00'), ('2024-03-10 16:30+00')");
    let queries = [
        "SELECT count(*) OVER (ORDER BY at RANGE '1 day' PRECEDING) FROM u",
        "SELECT jsonb_agg(at) OVER (ORDER BY at) FROM u",
        "SELECT jsonb_agg(at ORDER BY at) FROM u GROUP BY ROLLUP (at)",
        "SELECT max(ROW(1, ARRAY[at])::text) FROM u",
        "SELECT max(u::text) FROM u",
    ];
    for (at, query) in queries.iter().enumerate() {
        db.ok(&format!("CREATE LIVE VIEW v{at} AS {query}"));
        assert!(reads(&mut db, query, &format!("v{at}")), "{query}");
    }
    db.ok("SET TIME ZONE 'America/New_York'");
    plain.ok("SET TIME ZONE 'America/New_York'");
    queries.iter().for_each(|query| assert_eq!(outcome(&mut db, query), outcome(&mut plain, query), "{query}"));
}

#[test]
fn a_window_is_answered_only_with_its_peers_in_the_same_order() {
    let (_, mut db) = with_tables();
    let query = "SELECT x, row_number() OVER (PARTITION BY g) FROM (SELECT g, x FROM a ORDER BY x DESC) t";
    db.ok(&format!("CREATE LIVE VIEW v AS {query}"));
    assert!(reads(&mut db, query, "v"));
    assert!(!reads(&mut db, &query.replace("DESC", "ASC"), "v"));
}

#[test]
fn a_view_over_views_answers_the_query_that_they_come_to() {
    let (mut db, _) = with_sums();
    db.ok("CREATE VIEW small AS SELECT * FROM t WHERE n < 3; CREATE LIVE VIEW counted AS SELECT count(*) FROM small");
    db.ok("CREATE LIVE VIEW grand AS SELECT max(sum) FROM v");
    assert!(reads(&mut db, "SELECT count(*) FROM t WHERE n < 3", "counted"));
    assert!(reads(&mut db, &format!("SELECT max(sum) FROM ({SUMS}) q"), "grand"));
    db.ok(&format!("CREATE VIEW plain AS {SUMS}"));
    assert!(reads(&mut db, "SELECT sum FROM plain WHERE g = 1", "v"));
    assert_eq!(db.rows(&format!("SELECT max(sum) FROM ({SUMS}) q")), ["150"]);
}

#[test]
fn a_view_that_is_far_behind_or_has_failed_holds_no_query_up() {
    let options = Options { budget: Budget::new(8 << 20), ..Options::default() };
    let mut db = answering(&Database::open(options).unwrap());
    let endless = "SELECT a.n, count(*) FROM t a, t b, t c, t d WHERE a.n + b.n + c.n + d.n < 0";
    let pairs = "SELECT l.n, r.n AS m FROM u l, u r";
    db.ok("CREATE TABLE t AS SELECT generate_series(1, 1000) AS n; CREATE TABLE u (n int)");
    db.ok(&format!("CREATE LIVE VIEW slow AS {endless} GROUP BY a.n; CREATE LIVE VIEW large AS {pairs}"));
    let narrow = format!("{endless} AND a.n = 0 GROUP BY a.n");
    assert!(reads(&mut db, &narrow, "slow"));
    assert!(db.rows(&narrow).is_empty());
    db.ok("DROP LIVE VIEW slow; INSERT INTO u SELECT generate_series(1, 2000)");
    db.fails("TABLE large", "53200");
    let narrow = format!("{pairs} WHERE l.n = 1 AND r.n = 2");
    assert_eq!((db.rows(&narrow), reads(&mut db, &narrow, "large")), (vec!["1|2".to_owned()], false));
}
