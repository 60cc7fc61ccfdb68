//! What makes large queries fast shows in their plans.

use weir::{Connection, Database, Options};

use super::{answer, compare, details, numbers};

/// Orders, each with three lines, of customers in five regions. Days rise with the orders.
fn shop() -> (Database, Connection) {
    let database = Database::open_with(Options::default()).unwrap();
    let mut connection = database.connect().unwrap();
    let tables = "
        CREATE TABLE regions AS SELECT region, 'region ' || region AS name FROM generate_series(0, 4) region;
        CREATE TABLE customers AS SELECT customer, customer % 5 AS region FROM generate_series(0, 4999) customer;
        CREATE TABLE orders AS SELECT id, id * 7 % 5000 AS customer, date '2020-01-01' + id / 100 AS day
            FROM generate_series(0, 29999) id;
        CREATE TABLE lines AS SELECT n / 3 AS id, n % 500 AS item, (n % 77)::numeric(9,2) AS price
            FROM generate_series(0, 89999) n;
        VACUUM";
    tables.split(';').for_each(|sql| _ = connection.execute(sql).unwrap());
    (database, connection)
}

/// For each node that starts with `node`, from the top down: its estimated and its actual rows.
fn rows(connection: &mut Connection, sql: &str, node: &str) -> Vec<[f64; 2]> {
    let plan = answer(connection, "columnar", &format!("EXPLAIN (ANALYZE, TIMING OFF) {sql}")).unwrap();
    let counts = |line: &String| {
        let mut figures = line.split("rows=").skip(1).map(|rest| rest.split([' ', ')']).next().unwrap());
        [(); 2].map(|()| figures.next().unwrap().parse().unwrap())
    };
    let found = Vec::from_iter(plan.iter().filter(|line| line.contains(node) && line.contains("rows=")).map(counts));
    assert!(!found.is_empty(), "{node} is not in\n{}", plan.join("\n"));
    found
}

#[test]
fn estimates_follow_the_distinct_counts_and_ranges_of_the_data() {
    let (_database, mut connection) = shop();
    for (sql, node) in [
        ("SELECT item, count(*) FROM lines GROUP BY item", "Aggregate"),
        ("SELECT id, count(*) FROM lines GROUP BY id", "Aggregate"),
        ("SELECT count(*) FROM lines WHERE item = 7", "on lines"),
        ("SELECT count(*) FROM orders WHERE day < date '2020-01-01' + interval '1 month'", "on orders"),
        ("SELECT count(*) FROM orders JOIN lines USING (id)", "Join"),
    ] {
        let [estimated, actual] = rows(&mut connection, sql, node)[0];
        assert!((0.8..1.25).contains(&(estimated / actual)), "{estimated} for {actual} in {sql}");
    }
}

#[test]
fn joins_start_from_the_filter_in_whatever_order_they_are_written() {
    let (_database, mut connection) = shop();
    for tables in ["lines l, orders o, customers c, regions r", "regions r, lines l, customers c, orders o"] {
        let sql = format!(
            "SELECT sum(price) FROM {tables}
             WHERE l.id = o.id AND o.customer = c.customer AND c.region = r.region AND r.name = 'region 2'"
        );
        let actual = Vec::from_iter(rows(&mut connection, &sql, "Join").iter().map(|[_, actual]| *actual));
        assert_eq!(actual, [18_000.0, 6000.0, 1000.0], "{tables}");
        assert_eq!(details(&mut connection, "columnar", &sql, "Table"), ["direct"; 3]);
    }
}

#[test]
fn the_smaller_side_of_a_join_is_held() {
    let (_database, mut connection) = shop();
    for (sql, side) in [
        ("SELECT count(*) FROM lines LEFT JOIN regions ON item = region", "inner"),
        ("SELECT count(*) FROM regions LEFT JOIN lines ON item = region", "outer"),
        ("SELECT count(*) FROM customers WHERE EXISTS (SELECT FROM lines WHERE item = customer)", "outer"),
    ] {
        assert_eq!(details(&mut connection, "columnar", sql, "Build Side"), [side], "{sql}");
    }
}

#[test]
fn a_scan_drops_the_rows_that_the_other_side_of_a_join_lacks() {
    let (_database, mut connection) = shop();
    for sql in [
        "SELECT sum(price) FROM lines JOIN orders USING (id) WHERE day = '2020-02-01'",
        "SELECT sum(total) FROM (SELECT id, sum(price) AS total FROM lines GROUP BY id) totals JOIN orders USING (id)
         WHERE day = '2020-02-01'",
        "SELECT count(*) FROM orders o WHERE day = '2020-02-01' AND customer > (SELECT avg(price) FROM lines WHERE id = o.id)",
    ] {
        compare(&mut connection, sql);
        assert_eq!(rows(&mut connection, sql, "on lines")[0][1], 300.0, "{sql}");
    }
}

#[test]
fn groups_that_a_filter_rules_out_are_not_read() {
    let (_database, mut connection) = shop();
    let skipped = details(&mut connection, "columnar", "SELECT sum(price) FROM lines WHERE id > 25000", "Rows Skipped");
    assert_eq!(skipped, ["65536"]);
}

#[test]
fn a_limit_holds_only_the_first_rows_of_a_sort() {
    let (_database, mut connection) = shop();
    for (limit, method) in [("LIMIT 10", "top-N"), ("", "whole")] {
        let sql = format!("SELECT * FROM lines ORDER BY price DESC, id {limit}");
        assert_eq!(details(&mut connection, "columnar", &sql, "Sort Method"), [method]);
    }
}

#[test]
fn both_engines_give_each_operator_its_time_rows_and_memory() {
    let (_database, mut connection) = numbers(Options::default());
    let sql = "SELECT repeat('x', 50) || n, count(*) FROM large WHERE m < 500 GROUP BY 1";
    for engine in ["row", "columnar"] {
        let plan = answer(&mut connection, engine, &format!("EXPLAIN ANALYZE {sql}")).unwrap();
        for node in ["Aggregate", "on large"] {
            let line = plan.iter().find(|line| line.contains(node)).unwrap();
            assert!(line.contains("(actual time=") && line.ends_with(" rows=35000 loops=1)"), "{engine}: {line}");
        }
        let peak = &details(&mut connection, engine, sql, "Peak Memory")[0];
        assert!(peak.strip_suffix(" kB").unwrap().parse::<u32>().unwrap() > 1500, "{engine}: {peak}");
    }
}

#[test]
fn hot_expressions_get_machine_code_where_that_wins() {
    let (_database, mut connection) = shop();
    let sums = "SELECT item, sum(price * (1 - price)), max(id), count(*) FROM lines GROUP BY item";
    for (setting, sql, loops) in [
        ("SET jit_above_cost = 20000", sums, 1),
        ("SET jit_above_cost = 20000", "SELECT max(CASE WHEN item > 9 THEN id ELSE item * 2 END) FROM lines", 1),
        ("SET jit_above_cost = 20000", "SELECT count(*) FROM lines WHERE (id * 3 + item) % 7 = 2", 1),
        ("SET jit_above_cost = 20000", "SELECT count(*) FROM lines WHERE id > 9 OR item = 3", 0),
        ("SET jit_above_cost = 200000", sums, 0),
        ("SET jit_above_cost = 0; SET jit = off", sums, 0),
    ] {
        connection.execute(setting).unwrap();
        compare(&mut connection, sql);
        assert_eq!(details(&mut connection, "columnar", sql, "Native Loops"), vec!["1"; loops], "{setting}: {sql}");
    }
}

#[test]
fn a_range_between_two_parameters_is_taken_to_be_narrow() {
    let (_database, mut connection) = numbers(Options::default());
    let prepare =
        "PREPARE near AS SELECT count(*) FROM large a JOIN large b ON b.n = a.m WHERE a.n >= $1 - 20 AND a.n < $1";
    connection.execute(prepare).unwrap();
    assert_eq!(details(&mut connection, "auto", "EXECUTE near(500)", "Engine"), ["Row"]);
}
