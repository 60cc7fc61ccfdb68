//! Indexes, skipped groups and join methods change no answer, and are chosen where they should be.

use fastrand::Rng;
use weir_types::{Budget, Type, Value};

use crate::bench::Bench;

const COLUMNS: [(&str, Type); 4] = [("id!", Type::Int4), ("a", Type::Int4), ("b", Type::Int4), ("s", Type::Text)];

/// `keyed` and `plain` have the same rows, of which some have changed since they were loaded.
fn twins() -> Bench {
    let mut bench = Bench::new();
    bench.create("keyed", &COLUMNS, &[(&[0], true), (&[1, 2], false), (&[3], false)]);
    bench.create("plain", &COLUMNS, &[]);
    bench.create("few", &[("x", Type::Int4), ("y", Type::Int4)], &[]);
    bench.run("INSERT INTO few VALUES (3, 1), (3, 2), (NULL, 4), (17, NULL), (40, 5), (9999, 0)");
    for table in ["keyed", "plain"] {
        bench.run(&format!(
            "INSERT INTO {table} SELECT i, nullif(i * 7 % 50, 13), nullif(i % 11, 3), 'k' || i % 90
             FROM generate_series(1, 1200) i"
        ));
        bench.run(&format!("UPDATE {table} SET a = a + 1, b = nullif(b, 5) WHERE id % 9 = 0"));
        bench.run(&format!("DELETE FROM {table} WHERE id % 31 = 0"));
    }
    bench
}

fn condition(rng: &mut Rng) -> String {
    let (column, limit) = [("id", 1300), ("a", 52), ("b", 12), ("s", 95)][rng.usize(..4)];
    let kind = rng.u8(..9);
    let mut value = || match rng.i32(-1..limit) {
        -1 => "NULL".to_owned(),
        number if column == "s" => format!("'k{number}'"),
        number => number.to_string(),
    };
    match kind {
        0 | 1 => format!("{column} = {}", value()),
        2 => format!("{column} IN ({}, {}, {})", value(), value(), value()),
        3 => format!("{column} BETWEEN {} AND {}", value(), value()),
        4 => format!("{column} > {}", value()),
        5 => format!("{} > {column}", value()),
        6 => format!("{column} IS NULL"),
        7 => format!("({column} = {} OR {column} = {})", value(), value()),
        _ => format!("{column} <= {}", value()),
    }
}

#[test]
fn random_filters_and_orders_agree_with_and_without_indexes() {
    let (bench, mut rng) = (twins(), Rng::with_seed(7));
    let orders = ["id", "id DESC", "a, b", "a DESC, b DESC", "a, b DESC", "a NULLS FIRST", "b", "b DESC", "s DESC"];
    let mut indexed = 0;
    for _ in 0..200 {
        let conditions: Vec<String> = (0..rng.usize(1..4)).map(|_| condition(&mut rng)).collect();
        let (filter, order) = (conditions.join(" AND "), orders[rng.usize(..orders.len())]);
        let keys = order.replace(" DESC", "").replace(" NULLS FIRST", "");
        let whole = format!("SELECT count(*), sum(id), min(a) FROM @ WHERE {filter}");
        for query in [whole, format!("SELECT {keys} FROM @ WHERE {filter} ORDER BY {order} LIMIT 7")] {
            assert_eq!(bench.run(&query.replace('@', "keyed")), bench.run(&query.replace('@', "plain")), "{query}");
            indexed += usize::from(bench.begin().explain(&query.replace('@', "keyed"), false).contains("Index Scan"));
        }
    }
    assert!(indexed > 200, "only {indexed} queries used an index");
}

#[test]
fn joins_and_subqueries_look_rows_up() {
    let bench = twins();
    for query in [
        "SELECT x, y, id FROM few JOIN @ ON id = x",
        "SELECT x, y, id FROM few JOIN @ ON a = x AND b = y",
        "SELECT x, y, id FROM few LEFT JOIN @ ON a = x AND b > y AND id < 600",
        "SELECT id FROM @ WHERE a IN (SELECT x FROM few) AND b = 1",
        "SELECT id FROM @ WHERE id IN (SELECT x FROM few)",
        "SELECT x FROM few WHERE EXISTS (SELECT FROM @ WHERE id = x)",
        "SELECT x FROM few WHERE NOT EXISTS (SELECT FROM @ WHERE id = x)",
        "SELECT x, id FROM few JOIN @ ON id BETWEEN x AND x + 2",
        "SELECT x, t.id FROM few, LATERAL (SELECT id FROM @ WHERE id > x ORDER BY id LIMIT 2) t",
        "SELECT (SELECT s FROM @ WHERE id = x) FROM few",
        "SELECT min(id), max(id), max(a), min(s) FROM @",
        "SELECT max(b) FROM @ WHERE a = 7",
        "SELECT id FROM @ WHERE id = ANY (ARRAY[5, 5, NULL, 8])",
    ] {
        let [mut keyed, mut plain] = ["keyed", "plain"].map(|table| bench.run(&query.replace('@', table)));
        keyed.sort();
        plain.sort();
        assert_eq!(keyed, plain, "{query}");
        let plan = bench.begin().explain(&query.replace('@', "keyed"), false);
        assert!(plan.contains("Index Scan") && !plan.contains("Seq Scan on keyed"), "{query}\n{plan}");
    }
}

#[test]
fn one_plan_serves_narrow_and_wide_ranges() {
    let bench = twins();
    for least in [Value::Int(1195), Value::Int(2), Value::Null] {
        let count =
            |table| bench.begin().run_with(&format!("SELECT count(*) FROM {table} WHERE id > $1"), vec![least.clone()]);
        assert_eq!(count("keyed").unwrap(), count("plain").unwrap());
    }
}

#[test]
fn a_guard_still_protects_an_index_key() {
    let bench = twins();
    let run = |sql| bench.begin().run_with(sql, vec![Value::Int(0)]);
    assert_eq!(run("SELECT id FROM keyed WHERE s = 'none' || $1::int AND id = 10 / $1").unwrap(), [""; 0]);
    assert_eq!(run("SELECT id FROM keyed WHERE id = 10 / $1").unwrap_err().code.to_string(), "22012");
}

#[test]
fn large_tables_skip_groups_and_hash_the_smaller_side() {
    let mut bench = Bench::new();
    bench.create("big", &[("n", Type::Int4)], &[]);
    bench.create("few", &[("x", Type::Int4)], &[]);
    bench.run("INSERT INTO big SELECT generate_series(1, 72000)");
    bench.run("INSERT INTO few VALUES (5), (5), (NULL), (0), (71000)");
    bench.run("UPDATE big SET n = CASE n WHEN 70000 THEN 5 END WHERE n IN (70000, 70001)");
    for (filter, count) in
        [("n = 5", "2"), ("n > 65535", "6463"), ("n >= 72000", "1"), ("n < 1", "0"), ("n IS NULL", "1")]
    {
        assert_eq!(bench.run(&format!("SELECT count(*) FROM big WHERE {filter}")), [count], "{filter}");
    }
    for (query, step, rows) in [
        ("SELECT count(*), count(n) FROM few LEFT JOIN big ON n = x", "Hash Right Join", "7|5"),
        ("SELECT count(*) FROM few WHERE EXISTS (SELECT FROM big WHERE n = x)", "Hash Right Semi Join", "3"),
        ("SELECT count(*) FROM few WHERE NOT EXISTS (SELECT FROM big WHERE n = x)", "Hash Right Anti Join", "2"),
    ] {
        assert!(bench.begin().explain(query, false).contains(step), "{query}");
        assert_eq!(bench.run(query), [rows], "{query}");
    }
}

#[test]
fn the_top_rows_are_those_of_a_full_sort() {
    let bench = twins();
    for order in ["a DESC, id", "b NULLS FIRST, s DESC, id", "s || repeat('x', 20) || a, id DESC"] {
        let all = bench.run(&format!("SELECT id FROM plain ORDER BY {order}"));
        assert_eq!(bench.run(&format!("SELECT id FROM plain ORDER BY {order} LIMIT 40 OFFSET 3")), all[3..43]);
    }
}

#[test]
fn a_correlated_scan_with_no_index_finds_the_same_rows_with_any_memory() {
    let bench = twins();
    bench.run("INSERT INTO few SELECT i, i % 7 FROM generate_series(1, 30) i");
    let query = "SELECT (SELECT string_agg(s, ',' ORDER BY id) FROM @ WHERE id % 2 = y % 2 AND a = x AND b = y),
        (SELECT s FROM @ WHERE id = x ORDER BY 1 LIMIT 1) FROM few";
    for budget in [Budget::unlimited(), Budget::new(0)] {
        let mut connection = bench.begin();
        connection.budget = budget;
        assert_eq!(connection.run(&query.replace('@', "plain")).unwrap(), bench.run(&query.replace('@', "keyed")));
    }
}

#[test]
fn nested_extremes_compile_once_each() {
    let nest = |inner: String, _| format!("SELECT max(id) - min(id) FROM keyed WHERE id > ({inner}) / 10000");
    assert_eq!(twins().run(&(0..30).fold("SELECT 0".to_owned(), nest)), ["1199"]);
}

#[test]
fn explain_shows_each_choice_and_its_counts() {
    let query =
        "SELECT s, (SELECT max(id) FROM keyed) FROM few JOIN keyed k ON id = x WHERE y < 3 ORDER BY s DESC LIMIT 1";
    let expected = "\
Limit (actual rows=1 loops=1)
  Engine: Row
  ->  Top-N Sort (actual rows=1 loops=1)
        Sort Key: k.s DESC
        ->  Nested Loop (actual rows=2 loops=1)
              Join Cond: (k.id = few.x)
              ->  Seq Scan on few (actual rows=3 loops=1)
                    Filter: (few.y < 3)
              ->  Index Scan using keyed_0 on keyed k (actual rows=1 loops=3)
                    Index Cond: (id = few.x)
  InitPlan
    ->  Aggregate (actual rows=1 loops=1)
          ->  Index Scan Backward using keyed_0 on keyed (actual rows=1 loops=1)";
    assert_eq!(twins().begin().explain(query, true), expected);
}
