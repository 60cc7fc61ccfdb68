//! A view of each construct, under random changes. Every order is total, since a view may break ties in its own way.

use super::random::{churn, seeds};
use crate::driver::Sql;

pub const JOINS: &[(&str, &str)] = &[
    ("left_join", "SELECT a.id, b.y FROM a LEFT JOIN b ON a.g = b.g AND b.y > a.x"),
    ("right_join", "SELECT b.id FROM a RIGHT JOIN b ON a.x = b.g WHERE a.id IS NULL"),
    ("full_join", "SELECT g, a.s, b.y FROM a FULL JOIN b USING (g)"),
    (
        "full_twice",
        "SELECT l.id, r.x, b.f FROM a l FULL JOIN a r ON l.x = r.g AND l.id <> r.id LEFT JOIN b ON b.id = r.id",
    ),
    ("unequal", "SELECT a.id, count(b.id) FROM a LEFT JOIN b ON a.x < b.y GROUP BY 1"),
    ("semi", "SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.g = a.g AND b.y > a.x)"),
    ("anti", "SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.g = a.x)"),
    ("with_in", "SELECT id, s FROM a WHERE x IN (SELECT g FROM b)"),
    (
        "asking",
        "SELECT a.id, b.id AS other FROM a LEFT JOIN b ON a.g = b.g AND b.id = (SELECT max(id) FROM b c WHERE c.g = a.g)",
    ),
    (
        "unnested",
        "SELECT part, n, count(*) FROM a, unnest(string_to_array(s, ' ')) WITH ORDINALITY u(part, n) GROUP BY 1, 2",
    ),
    ("series", "SELECT id, generate_series(1, x) AS i, generate_series(g, 3) AS j FROM a"),
    ("padded", "SELECT id, i FROM a LEFT JOIN generate_series(3, x) i ON i <> g"),
    ("latest", "SELECT a.id, t.y FROM a, LATERAL (SELECT y FROM b WHERE b.g = a.g ORDER BY y DESC, y::text LIMIT 2) t"),
    (
        "beside",
        "SELECT a.id, t.* FROM a LEFT JOIN LATERAL (SELECT f, count(*) FROM b WHERE b.id < a.x GROUP BY f) t ON count > 1",
    ),
    (
        "intersects",
        "(SELECT x FROM a INTERSECT ALL SELECT g FROM b) UNION ALL (SELECT g FROM a INTERSECT SELECT g FROM b)",
    ),
    (
        "excepts",
        "(SELECT g FROM a EXCEPT ALL TABLE two EXCEPT ALL SELECT g FROM b) UNION ALL (SELECT x FROM a EXCEPT SELECT g FROM b)",
    ),
];

pub const SUBQUERIES: &[(&str, &str)] = &[
    ("not_in", "SELECT id FROM a WHERE x NOT IN (SELECT g FROM b WHERE y > 4)"),
    ("membership", "SELECT id, x IN (SELECT g FROM b WHERE b.id < a.id) AS found FROM a"),
    (
        "pairs",
        "SELECT id, (g, x) NOT IN (SELECT g, id FROM b) AS lacks, x > ALL (SELECT g FROM b WHERE y > 4) AS tops FROM a",
    ),
    ("scalar", "SELECT id, (SELECT count(*) FROM b WHERE b.g = a.g) AS n FROM a WHERE x > (SELECT avg(y) FROM b)"),
    ("extreme", "SELECT id, (SELECT max(x) FROM a) = x AS is_top, g <> (SELECT min(g) FROM b) AS other FROM a"),
    ("if_asked", "SELECT id FROM a WHERE g = 1 AND 12 / (SELECT count(*) FROM b WHERE g = 2) <= x"),
    ("if_single", "SELECT id, CASE WHEN x = 3 THEN g < (SELECT id FROM b WHERE g = 1) END FROM a"),
    ("within", "SELECT id, (SELECT count(*) FROM b WHERE b.g = a.g AND y >= (SELECT avg(x) FROM a)) FROM a"),
    ("too_many", "SELECT id, (SELECT f FROM b WHERE b.id = a.id AND b.g = 1) FROM a"),
    (
        "guarded",
        "SELECT id, CASE WHEN x <> 0 THEN (SELECT sum(g / x) FROM b) END, x = 0 OR EXISTS (SELECT 1 / x) AS o FROM a",
    ),
    (
        "shared",
        "SELECT id, CASE x + 1 WHEN (SELECT min(g) FROM b) THEN 1 WHEN (SELECT max(g) FROM b) THEN 2 END FROM a",
    ),
    ("listed", "SELECT id, ARRAY(SELECT f FROM b WHERE b.g <= a.g ORDER BY id DESC, f) FROM a"),
    (
        "nested",
        "SELECT id, (SELECT max((SELECT count(*) FROM a c WHERE c.g = b.g AND c.x > a.x)) FROM b WHERE b.id < a.id) FROM a",
    ),
    (
        "unions",
        "SELECT id, (SELECT sum(v) FROM (SELECT g FROM b WHERE id = a.id UNION SELECT a.x EXCEPT TABLE two) u(v)) FROM a",
    ),
    (
        "joins",
        "SELECT id, (SELECT count(*) FROM b FULL JOIN (SELECT * FROM a c WHERE c.x = a.x) d ON b.g = d.g) FROM a",
    ),
    (
        "inner_joins",
        "SELECT id, (SELECT count(c.id) FROM b LEFT JOIN a c ON c.g = b.g AND c.x = a.x JOIN two ON n <> a.g) FROM a",
    ),
    ("functions", "SELECT id, (SELECT max(i) FROM generate_series(x, (SELECT max(g) FROM b)) i) FROM a"),
    ("ranks", "SELECT id, (SELECT max(r) FROM (SELECT rank() OVER (ORDER BY y) r FROM b WHERE b.g = a.g) t) FROM a"),
    (
        "arguments",
        "SELECT g, sum((SELECT max(id) FROM b WHERE b.g = a.x)) FROM a GROUP BY g HAVING count(*) > (SELECT min(g) FROM b)",
    ),
    (
        "common",
        "SELECT id, (WITH c AS MATERIALIZED (SELECT g FROM b WHERE id < a.id) SELECT count(*) FROM c, c d WHERE c.g = d.g) FROM a",
    ),
    ("constant", "VALUES ((SELECT count(*) FROM a)), ((SELECT min(g) FROM b))"),
];

pub const ORDERS: &[(&str, &str)] = &[
    ("top_three", "SELECT id, x FROM a ORDER BY x DESC, id LIMIT 3"),
    ("middle", "SELECT g FROM a ORDER BY x NULLS FIRST, g OFFSET 2 LIMIT 4"),
    ("tail", "SELECT g FROM a ORDER BY g OFFSET 3"),
    ("ties", "SELECT id, g FROM a ORDER BY g FETCH FIRST 3 ROWS WITH TIES"),
    ("firsts", "SELECT DISTINCT ON (g) g, x FROM a ORDER BY g, x DESC"),
    (
        "collected",
        "SELECT g, string_agg(s, ',' ORDER BY id, s), array_agg(DISTINCT x), bit_or(x), bit_xor(x) FROM a GROUP BY g",
    ),
    ("inherited", "SELECT array_agg(x), jsonb_agg(s) FROM (SELECT * FROM a ORDER BY id DESC, x, s) t"),
    (
        "percentiles",
        "SELECT g, percentile_disc(0.3) WITHIN GROUP (ORDER BY x DESC), percentile_cont(0.5) WITHIN GROUP (ORDER BY x), \
         mode() WITHIN GROUP (ORDER BY s), rank(3) WITHIN GROUP (ORDER BY x), regr_count(x, id) FROM a GROUP BY g",
    ),
    ("rolled", "SELECT g, s, grouping(g, s), count(*), sum(g) FROM a GROUP BY CUBE (g, s)"),
];

pub const WINDOWS: &[(&str, &str)] = &[
    (
        "ranks",
        "SELECT g, x, rank() OVER w, dense_rank() OVER w, row_number() OVER w FROM a WINDOW w AS (PARTITION BY g ORDER BY x)",
    ),
    (
        "shares",
        "SELECT x, percent_rank() OVER w, cume_dist() OVER w, ntile(3) OVER w FROM a WINDOW w AS (ORDER BY x DESC)",
    ),
    (
        "lags",
        "SELECT id, s, lag(s) OVER w, lead(s, 2, 'none') OVER w, lag(id, -1) OVER w AS next FROM a WINDOW w AS (ORDER BY id, s)",
    ),
    ("far_lags", "SELECT id, lag(id, g) OVER (ORDER BY id, g) FROM a"),
    (
        "moving",
        "SELECT id, sum(x) OVER (PARTITION BY g ORDER BY id, x ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING) FROM a",
    ),
    (
        "running",
        "SELECT id, sum(x) OVER w, max(s) OVER w, count(*) FILTER (WHERE x > 2) OVER w FROM a WINDOW w AS (ORDER BY id)",
    ),
    (
        "ends",
        "SELECT x, first_value(x) OVER w, last_value(x) OVER w, nth_value(x, 3) OVER w FROM a WINDOW w AS (ORDER BY x)",
    ),
    ("gathered", "SELECT array_agg(x) OVER (ORDER BY id, x ROWS UNBOUNDED PRECEDING) FROM a"),
    ("ranges", "SELECT id, sum(x) OVER (ORDER BY id RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING) FROM a"),
    ("ranges_down", "SELECT x, count(*) OVER (ORDER BY x DESC RANGE BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM a"),
    ("groups", "SELECT id, sum(x) OVER (ORDER BY id GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE TIES) FROM a"),
    (
        "rest",
        "SELECT id, min(x) OVER (ORDER BY id RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), sum(x) OVER (PARTITION BY g) FROM a",
    ),
    (
        "top_two",
        "SELECT * FROM (SELECT g, x, row_number() OVER (PARTITION BY g ORDER BY x DESC) AS n FROM a) t WHERE n <= 2",
    ),
    ("leaders", "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY s ORDER BY x) AS n FROM a) t WHERE 3 > n"),
];

/// Each depends on an order that it does not name itself.
const INHERITED_ORDERS: &[(&str, &str)] = &[
    ("listed", "SELECT ARRAY(SELECT unnest(ARRAY[9, x, g])), (SELECT u FROM unnest(ARRAY[g, x]) u LIMIT 1) FROM a"),
    ("elements", "SELECT (SELECT jsonb_agg(e) FROM jsonb_array_elements(jsonb_build_array(x, s, g)) e) FROM a"),
    ("letters", "SELECT string_agg(c, '') FROM regexp_split_to_table('cab', '') c"),
    ("rows", "SELECT (SELECT array_agg(v) FROM (VALUES (x), (7), (g)) t (v)), (VALUES (5), (2) LIMIT 1) FROM a"),
    ("expanded", "SELECT g, array_agg(i) FROM (SELECT DISTINCT g FROM a) t, generate_series(g, 1, -1) i GROUP BY g"),
    (
        "nested",
        "SELECT array_agg(i) FROM (SELECT unnest(ARRAY[g, -g]) i FROM (SELECT DISTINCT g FROM a ORDER BY g DESC) s) t",
    ),
    ("tied", "SELECT id FROM (SELECT * FROM a ORDER BY id DESC) t ORDER BY g FETCH FIRST 2 ROWS WITH TIES"),
    ("steps", "SELECT i, lag(i) OVER (), count(*) OVER () FROM generate_series(5, 1, -2) i"),
    (
        "numbered",
        "SELECT id, x, lag(id) OVER (), row_number() OVER (), rank() OVER () FROM (SELECT * FROM a ORDER BY x DESC, id) t",
    ),
    (
        "firsts",
        "SELECT * FROM (SELECT g, x, row_number() OVER (PARTITION BY g) n FROM (SELECT * FROM a ORDER BY x DESC) t) u
         WHERE n <= 2",
    ),
    (
        "peers",
        "SELECT id, lead(id) OVER w, sum(id) OVER w FROM (SELECT * FROM a ORDER BY id DESC) t WINDOW w AS (ORDER BY g)",
    ),
];

/// Their state is restored from checkpoints, where that of the others is built again.
const OVER_EVENTS: &[(&str, &str)] = &[
    ("outer_joins", "SELECT e.y, a.id FROM events e FULL JOIN a USING (g)"),
    ("unmatched", "SELECT y FROM events e WHERE NOT EXISTS (SELECT FROM a WHERE a.g = e.g AND a.x > e.y)"),
    ("asked", "SELECT y, (SELECT count(*) FROM a WHERE a.g = e.g), g NOT IN (SELECT x FROM a) AS lacks FROM events e"),
    ("asking", "SELECT id, (SELECT string_agg(y::text, ' ' ORDER BY y::text) FROM events e WHERE e.g = a.g) FROM a"),
    ("best", "SELECT y::text FROM events ORDER BY y DESC NULLS LAST FETCH FIRST 2 ROWS WITH TIES"),
    (
        "shared",
        "WITH c AS (SELECT g, count(*) AS n FROM events GROUP BY g), d AS (SELECT n, sum(g) AS s FROM c GROUP BY n)
         SELECT c.g, s, (SELECT count(*) FROM d e WHERE e.n < c.n) FROM c JOIN d USING (n) WHERE n >= (SELECT avg(n) FROM c)",
    ),
    ("others", "SELECT g FROM events EXCEPT ALL SELECT x FROM a"),
    ("windows", "SELECT g, count(y) OVER w, lag(g) OVER w, rank() OVER w FROM events WINDOW w AS (ORDER BY g)"),
    ("expanded", "SELECT i, count(*) FROM events, generate_series(1, g) i GROUP BY ROLLUP (i)"),
];

fn check(views: &[(&str, &str)]) {
    let views = [&[("two", "SELECT 2 AS n")], views].concat();
    seeds().for_each(|seed| churn(&views, seed));
}

#[test]
fn joins_and_set_operations() {
    check(JOINS);
}

#[test]
fn subqueries() {
    check(SUBQUERIES);
}

#[test]
fn limits_and_ordered_aggregates() {
    check(ORDERS);
}

#[test]
fn window_functions() {
    check(WINDOWS);
}

#[test]
fn inherited_orders() {
    check(INHERITED_ORDERS);
}

#[test]
fn over_a_stream() {
    check(OVER_EVENTS);
}

#[test]
fn statistics() {
    let views = [
        (
            "middle",
            "SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY x), mode() WITHIN GROUP (ORDER BY x DESC) FROM a GROUP BY g",
        ),
        (
            "quarters",
            "SELECT percentile_disc(ARRAY[0, 0.25, 1]) WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY s) FROM a",
        ),
        ("bits", "SELECT g, bit_and(x - 2), bit_or(x - 2), bit_xor(x - 2) FROM a GROUP BY g"),
        (
            "pairs",
            "SELECT g, corr(x, id)::numeric(9, 5), regr_slope(x, id)::numeric(9, 7), regr_count(x, id), \
             stddev(x / 7::float8)::numeric(9, 6) FROM a GROUP BY g",
        ),
    ];
    seeds().for_each(|seed| churn(&views, seed));
}

/// More values than one block of an order statistic holds.
#[test]
fn percentiles_of_many_values() {
    let mut server = super::Server::new();
    let query = "SELECT percentile_disc(ARRAY[0, 0.31, 0.5, 1]) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY n) FROM t";
    server.db.ok(&format!("CREATE TABLE t (n int); CREATE LIVE VIEW v AS {query}"));
    for change in [
        "INSERT INTO t SELECT i * 7919 % 3001 FROM generate_series(1, 3500) i",
        "DELETE FROM t WHERE n BETWEEN 300 AND 1500",
        "UPDATE t SET n = 2000 WHERE n < 4",
        "DELETE FROM t",
    ] {
        server.db.ok(change);
        assert_eq!(server.db.rows("TABLE v"), server.db.rows(query), "{change}");
    }
}
