//! Seeded random queries over a table that has every kind of column and of change.

use fastrand::Rng;

use super::{answer, compare, sales};

const NUMBERS: &[&str] = &[
    "id",
    "kind",
    "big",
    "price",
    "rate",
    "loose",
    "ratio",
    "odd",
    "kind * 3 - id",
    "price * (1 - rate)",
    "price * price * big",
    "-price",
    "price / 7",
    "round(price * rate, 1)",
    "ratio * 0.1",
    "coalesce(kind, -1)",
    "CASE WHEN kind <> 0 THEN id / kind END",
    "CASE WHEN flag THEN price ELSE 0 END",
    "coalesce(rate, 0.5, price * rate)",
    "CASE WHEN id = 2000 THEN price * rate WHEN flag THEN NULL ELSE 1.5 END",
];
const KEYS: &[&str] = &[
    "kind",
    "flag",
    "code",
    "note",
    "big",
    "rate",
    "loose",
    "ratio",
    "odd",
    "day",
    "id % 7",
    "extract(year FROM day)",
    "date_trunc('month', at)",
    "upper(note)",
];
const CONDITIONS: &[&str] = &[
    "true",
    "id > 1500",
    "id BETWEEN 1000 AND 1200",
    "id IN (3, 2000, 4401, 9999)",
    "id < 0",
    "kind IS NULL",
    "kind <> 2",
    "flag",
    "flag IS NOT TRUE",
    "price < 150.005",
    "rate BETWEEN 0.02 AND 0.07",
    "odd > 5",
    "ratio >= 0",
    "code = 'AB'",
    "code NOT IN ('A', 'AB  ')",
    "note LIKE '%longer%3'",
    "note > 'n'",
    "day <= date '2020-06-01' - interval '90' day",
    "at >= '2020-03-01'",
    "(kind = 0 OR id / kind > 900)",
    "price > (SELECT avg(price) FROM sales)",
    "kind NOT IN (SELECT kind FROM kinds WHERE kind < 3)",
];

/// Every other query gets all the machine code that it can have.
fn compare_random(seeds: u64, query: impl Fn(&mut Rng) -> String) {
    let (_database, mut connection) = sales();
    for seed in 0..seeds {
        connection.execute(if seed % 2 == 0 { "SET jit_above_cost = 0" } else { "RESET jit_above_cost" }).unwrap();
        compare(&mut connection, &query(&mut Rng::with_seed(seed)));
    }
}

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

fn filter(rng: &mut Rng) -> String {
    format!("{} {} {}", pick(rng, CONDITIONS), pick(rng, &["AND", "AND", "OR"]), pick(rng, CONDITIONS))
}

fn aggregate(rng: &mut Rng) -> String {
    let (number, key) = (pick(rng, NUMBERS), pick(rng, KEYS));
    let call = match rng.u8(..10) {
        0 => "count(*)".to_owned(),
        1 => format!("count({} {key})", pick(rng, &["", "DISTINCT"])),
        2 => format!("{}(DISTINCT {})", pick(rng, &["sum", "avg"]), pick(rng, &["kind", "rate", "big", "odd"])),
        3 => format!("{}({})", pick(rng, &["min", "max"]), pick(rng, &["note", "code", "day", "at"])),
        4 => pick(rng, &["bool_or(flag)", "string_agg(note, ',')", "array_agg(kind)", "stddev(kind)"]).to_owned(),
        _ => format!("{}({number})", pick(rng, &["sum", "sum", "avg", "min", "max"])),
    };
    if rng.u8(..4) == 0 { format!("{call} FILTER (WHERE {})", pick(rng, CONDITIONS)) } else { call }
}

fn order(rng: &mut Rng) -> String {
    format!("{} {} {}", pick(rng, KEYS), pick(rng, &["", "DESC"]), pick(rng, &["", "NULLS FIRST", "NULLS LAST"]))
}

#[test]
fn filters_and_projections() {
    compare_random(40, |rng| {
        format!("SELECT id, {}, {} FROM sales WHERE {}", pick(rng, NUMBERS), pick(rng, KEYS), filter(rng))
    });
}

#[test]
fn aggregates() {
    compare_random(80, |rng| {
        let keys: Vec<&str> = (0..rng.u8(..4)).map(|_| pick(rng, KEYS)).collect();
        let outputs = keys.iter().map(|key| key.to_string()).chain((0..3).map(|_| aggregate(rng))).collect::<Vec<_>>();
        let groups = if keys.is_empty() { String::new() } else { format!("GROUP BY {}", keys.join(", ")) };
        format!("SELECT {} FROM sales WHERE {} {groups}", outputs.join(", "), filter(rng))
    });
}

#[test]
fn sorts_and_limits_keep_ties_in_order() {
    compare_random(40, |rng| {
        let limit = pick(rng, &["", "LIMIT 7", "LIMIT 20 OFFSET 1500", "OFFSET 3", "LIMIT 0"]);
        let order = if rng.u8(..5) == 0 { String::new() } else { format!("ORDER BY {}, {}", order(rng), order(rng)) };
        format!("SELECT id, {} FROM sales WHERE {} {order} {limit}", pick(rng, NUMBERS), pick(rng, CONDITIONS))
    });
}

#[test]
fn joins() {
    compare_random(60, |rng| {
        let keys = ["s.kind = k.kind", "s.code = k.code", "s.note = k.note", "s.rate = k.rate", "s.ratio = k.ratio"];
        let others =
            ["true", "true", "s.odd = k.rate", "s.id = k.kind", "s.price > k.rate * 100", "s.flag", "k.kind > 0"];
        let (sales, kinds) = (format!("(SELECT * FROM sales WHERE {}) s", pick(rng, CONDITIONS)), "kinds k");
        let (key, other) = (pick(rng, &keys), pick(rng, &others));
        let totals = "count(*), count(s.id), sum(s.price), min(s.day)";
        match pick(rng, &["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "EXISTS", "NOT EXISTS", "CROSS"]) {
            "CROSS" => format!("SELECT {totals} FROM {sales} LEFT JOIN {kinds} ON s.kind < k.kind AND {other}"),
            test @ ("EXISTS" | "NOT EXISTS") => {
                format!("SELECT {totals} FROM {sales} WHERE {test} (SELECT FROM {kinds} WHERE {key} AND k.kind < s.id)")
            }
            join => format!(
                "SELECT k.kind, s.flag, {totals} FROM {sales} {join} {kinds} ON {key} AND {other} GROUP BY 1, 2 ORDER BY 1, 2"
            ),
        }
    });
}

#[test]
fn operators_stack_in_any_order() {
    /// Has the columns `a`, `b` and `c`, and rows that depend on no order that SQL leaves open.
    fn relation(rng: &mut Rng, depth: u8) -> String {
        if depth == 0 {
            return match rng.u8(..3) {
                0 => "SELECT kind AS a, kind + 1 AS b, note AS c FROM kinds".to_owned(),
                _ => format!("SELECT id AS a, kind AS b, note AS c FROM sales WHERE {}", pick(rng, CONDITIONS)),
            };
        }
        let (x, y) = (relation(rng, depth - 1), relation(rng, depth - 1));
        match pick(rng, &["JOIN", "JOIN", "LEFT JOIN", "FULL JOIN", "IN", "UNION", "LIMIT", "GROUP"]) {
            "IN" => format!("SELECT * FROM ({x}) x WHERE b IN (SELECT a FROM ({y}) y)"),
            "UNION" => format!("({x}) UNION ALL ({y})"),
            "LIMIT" => format!("SELECT * FROM ({x}) x ORDER BY b DESC, a, c LIMIT 2000"),
            "GROUP" => format!("SELECT a, count(b) AS b, max(c) AS c FROM ({x}) x GROUP BY a"),
            join => format!("SELECT x.a, y.b, {} FROM ({x}) x {join} ({y}) y ON x.a = y.a", pick(rng, &["x.c", "y.c"])),
        }
    }
    compare_random(30, |rng| {
        format!("SELECT c, count(*), sum(a), sum(b) FROM ({}) AS r GROUP BY c ORDER BY c", relation(rng, 3))
    });
}

#[test]
fn a_join_can_probe_with_the_very_columns_of_another() {
    let (_database, mut connection) = sales();
    compare(
        &mut connection,
        "SELECT count(a.note) FROM kinds a RIGHT JOIN sales s ON s.id = a.kind LEFT JOIN kinds b ON s.big = b.kind",
    );
}

#[test]
fn a_plan_of_any_depth_gets_its_answer() {
    let (_database, mut connection) = sales();
    for depth in [20, 48, 95, 150] {
        let nested =
            |start: &str, wrap: fn(String) -> String| (0..depth).fold(start.to_owned(), |inner, _| wrap(inner));
        for sql in [
            format!("SELECT sum({}) FROM kinds", nested("kind", |inner| format!("coalesce({inner}, kind)"))),
            nested("SELECT kind FROM kinds", |inner| format!("SELECT kind FROM ({inner}) AS k ORDER BY 1 LIMIT 5")),
            nested("SELECT 1", |inner| format!("SELECT max(kind) FROM kinds WHERE kind >= ({inner})")),
        ] {
            assert_eq!(answer(&mut connection, "columnar", &sql), answer(&mut connection, "row", &sql), "{sql}");
        }
    }
}

#[test]
fn unions_and_distinct_rows() {
    compare_random(30, |rng| {
        let (first, second, key) = (pick(rng, NUMBERS), pick(rng, NUMBERS), pick(rng, KEYS));
        match pick(rng, &["UNION", "UNION ALL", "DISTINCT", "ON"]) {
            "DISTINCT" => format!("SELECT DISTINCT {key}, {first} FROM sales WHERE {}", filter(rng)),
            "ON" => format!("SELECT DISTINCT ON ({key}) id, {first} FROM sales ORDER BY {key}, price DESC"),
            union => format!(
                "SELECT {first}, code FROM sales WHERE {} {union} SELECT {second}, code FROM sales WHERE id > 4000
                 {union} SELECT 1.5, NULL {union} SELECT rate, code FROM kinds",
                filter(rng)
            ),
        }
    });
}

#[test]
fn a_scan_sees_its_snapshot_and_its_own_writes() {
    let (database, mut connection) = sales();
    let mut other = database.connect().unwrap();
    let query = "SELECT count(*), sum(price), max(id) FROM sales WHERE id > 4440 OR price < 0";
    let before = answer(&mut other, "columnar", query);
    connection
        .execute("BEGIN; INSERT INTO sales (id, price) VALUES (9000, 1); UPDATE sales SET price = -5 WHERE id = 1")
        .unwrap();
    compare(&mut connection, query);
    compare(&mut connection, "SELECT id FROM sales WHERE price < 0");
    assert_ne!(answer(&mut connection, "columnar", query), before);
    assert_eq!(answer(&mut other, "columnar", query), before);
    connection.execute("COMMIT").unwrap();
    connection.execute("VACUUM sales").unwrap();
    compare(&mut other, query);
    assert_ne!(answer(&mut other, "columnar", query), before);
}

#[test]
fn errors_are_those_of_the_row_executor() {
    let (_database, mut connection) = sales();
    for sql in [
        "SELECT sum(id / kind) FROM sales",
        "SELECT big * 3 FROM sales WHERE id > 4000",
        "SELECT kind, max(price::numeric(4,1)) FROM sales GROUP BY 1",
        "SELECT sum(ratio * 1e308) FROM sales WHERE ratio < 1",
        "SELECT id FROM sales WHERE 1 / (id - 4000) > 0 AND id < 10",
        "SELECT id FROM sales WHERE kind = (SELECT kind FROM kinds)",
        "SELECT id FROM sales LIMIT -1",
    ] {
        let expected = answer(&mut connection, "row", sql);
        assert!(expected.is_err(), "{sql}");
        for jit in ["SET jit = off", "SET jit = on; SET jit_above_cost = 0"] {
            connection.execute(jit).unwrap();
            assert_eq!(answer(&mut connection, "columnar", sql), expected, "{jit}: {sql}");
        }
    }
    compare(&mut connection, "SELECT 100 / (id - 2500) FROM sales LIMIT 2400");
}

#[test]
fn window_functions() {
    compare_random(60, |rng| {
        let (number, key) = (pick(rng, NUMBERS), pick(rng, KEYS));
        let call = match rng.u8(..8) {
            0 => pick(rng, &["row_number()", "rank()", "dense_rank()", "ntile(7)", "cume_dist()"]).to_owned(),
            1 => format!("{}({key}{})", pick(rng, &["lag", "lead"]), pick(rng, &["", ", 3", ", -1", ", 0", ", kind"])),
            2 => format!("{}({key})", pick(rng, &["first_value", "last_value", "count"])),
            3 => format!("count(*) FILTER (WHERE {})", pick(rng, &CONDITIONS[..10])),
            _ => format!("{}({number})", pick(rng, &["sum", "avg", "min", "max"])),
        };
        let frames = [
            "",
            "",
            "ROWS 3 PRECEDING",
            "ROWS BETWEEN 2 FOLLOWING AND 5 FOLLOWING",
            "ROWS BETWEEN 4 PRECEDING AND 1 PRECEDING",
            "RANGE CURRENT ROW",
            "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW",
        ];
        let partition = if rng.u8(..4) == 0 { String::new() } else { format!("PARTITION BY {}", pick(rng, KEYS)) };
        format!(
            "SELECT id, {call} OVER ({partition} ORDER BY {} {}) FROM sales WHERE id % 4 = 0 AND {} ORDER BY id",
            order(rng),
            pick(rng, &frames),
            pick(rng, CONDITIONS)
        )
    });
}

#[test]
fn common_tables_with_several_readers() {
    compare_random(15, |rng| {
        format!(
            "WITH totals AS (SELECT kind, day, {} AS total FROM sales WHERE {} GROUP BY 1, 2)
             SELECT a.kind, count(*), count(b.total) FROM totals a JOIN totals b ON a.day = b.day + 1
             WHERE a.day > (SELECT min(day) FROM totals) GROUP BY 1 ORDER BY 1",
            aggregate(rng),
            filter(rng)
        )
    });
}

#[test]
fn runs_of_wide_keys() {
    compare_random(10, |rng| {
        format!(
            "SELECT note, code, id / 2, at::date, kind, count(*), {} FROM (
                 SELECT s.* FROM sales s JOIN kinds k ON k.rate > 0 WHERE id % 3 = 0 ORDER BY id, k.kind OFFSET 1
             ) sales WHERE {} GROUP BY 1, 2, 3, 4, 5, big",
            aggregate(rng),
            pick(rng, CONDITIONS)
        )
    });
}

#[test]
fn many_groups_in_each_partition() {
    compare_random(12, |rng| {
        let key =
            pick(rng, &["id * 7 % 1700 * 1e12::int8", "id * 7 % 1300 || note", "(id * 7 % 1500)::float8", "price"]);
        format!("SELECT {key}, flag, count(*), {}, {} FROM sales GROUP BY 1, 2", aggregate(rng), aggregate(rng))
    });
}
