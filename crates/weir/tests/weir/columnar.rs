//! The columnar engine changes speed, never answers: both engines get the same queries, most of them seeded and random.

use std::num::NonZeroUsize;

use fastrand::Rng;
use weir::{Connection, Database, Options, SqlState};

/// Enough for a load to become a group of its own.
const LOAD_ROWS: usize = 1100;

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

/// Three threads, over several groups that each have nulls, updated rows and deleted ones, and a delta of new rows.
fn sales() -> (Database, Connection) {
    let database =
        Database::open_with(Options { threads: NonZeroUsize::new(3).unwrap(), ..Options::default() }).unwrap();
    let mut connection = database.connect().unwrap();
    let mut run = |sql: &str| connection.execute(sql).unwrap();
    run("CREATE TABLE sales (id int NOT NULL, kind smallint, big bigint, price numeric(15,2), rate numeric(4,2),
             odd numeric(20,1), loose numeric, ratio float8, flag bool, code char(4), note text, day date, at timestamptz);
         CREATE TABLE kinds (kind bigint, code char(2), note varchar(30), rate numeric(6,3), ratio float8);
         INSERT INTO kinds VALUES (0, 'A', 'n1', 0.01, 0), (1, 'AB', 'n2', 0.015, 'NaN'), (1, NULL, NULL, NULL, NULL),
             (4, 'ZZ', 'a somewhat longer note 3', 0.05, 0.3), (99, 'A', 'n1', 7, 1), (NULL, 'AB', '', 0, '-0')");
    for (first, rows) in (0..4).map(|load| (load * LOAD_ROWS, LOAD_ROWS)).chain([(4 * LOAD_ROWS, 50)]) {
        run(&format!(
            "INSERT INTO sales SELECT i, nullif(i * 7 % 6, 5), (i % 5 - 2) * 4000000000000000000, nullif(i * 7919 % 30011, 7) * 0.01,
                 nullif(i % 11, 10) * 0.01, CASE WHEN i % 97 = 0 THEN 'NaN' ELSE i % 9 * 1.5 END, round(i % 4, i % 3),
                 CASE i % 13 WHEN 0 THEN '-0' WHEN 1 THEN NULL ELSE i % 9 / 10::float8 END, nullif(i % 3, 2) = 0,
                 nullif(left('ABCD', i % 6), ''), CASE i % 7 WHEN 0 THEN NULL WHEN 1 THEN 'a somewhat longer note ' ELSE 'n' END || i % 5,
                 date '2019-11-01' + i / 10, timestamptz '2020-01-01' + i * interval '1 hour'
             FROM generate_series({first}, {}) AS i",
            first + rows - 1
        ));
    }
    run("UPDATE sales SET price = price * 1000, ratio = 'NaN', note = 'changed' WHERE id % 701 = 3;
         DELETE FROM sales WHERE id % 53 = 0 AND id < 3000");
    (database, connection)
}

fn answer(connection: &mut Connection, engine: &str, sql: &str) -> Result<Vec<String>, String> {
    connection.execute(&format!("SET weir.engine = '{engine}'")).unwrap();
    connection.query(sql, &[]).map(|rows| rows.lines()).map_err(|error| error.to_string())
}

/// The engines that ran `sql`, from the top of its plan down.
fn engines(connection: &mut Connection, engine: &str, sql: &str) -> Vec<String> {
    let plan = answer(connection, engine, &format!("EXPLAIN ANALYZE {sql}")).unwrap();
    plan.iter().filter_map(|line| line.trim().strip_prefix("Engine: ")).map(str::to_owned).collect()
}

/// The rows must also come in the same order, and the columnar engine must have run the whole query.
fn compare(connection: &mut Connection, sql: &str) {
    let expected = answer(connection, "row", sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let found = answer(connection, "columnar", sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    assert_eq!(found.iter().zip(&expected).find(|(found, expected)| found != expected), None, "{sql}");
    assert_eq!(found.len(), expected.len(), "{sql}");
    assert_eq!(engines(connection, "columnar", sql), ["Columnar"], "{sql}");
}

fn compare_random(seeds: u64, query: impl Fn(&mut Rng) -> String) {
    let (_database, mut connection) = sales();
    (0..seeds).for_each(|seed| compare(&mut connection, &query(&mut Rng::with_seed(seed))));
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
        assert_eq!(answer(&mut connection, "columnar", sql), expected, "{sql}");
    }
    compare(&mut connection, "SELECT 100 / (id - 2500) FROM sales LIMIT 2400");
}

/// One table of many batches, large enough for the engine to be chosen unasked.
fn numbers(options: Options) -> (Database, Connection) {
    let database = Database::open_with(options).unwrap();
    let mut connection = database.connect().unwrap();
    let tables = "CREATE TABLE large (n int PRIMARY KEY, m int); CREATE TABLE small (n int);
        INSERT INTO large SELECT n, n % 1000 FROM generate_series(1, 70000) AS n;
        INSERT INTO small VALUES (5), (69999), (70001), (NULL)";
    connection.execute(tables).unwrap();
    (database, connection)
}

#[test]
fn the_engine_is_chosen_for_large_scans_alone() {
    let (_database, mut connection) = numbers(Options::default());
    for (engine, sql) in [
        ("Columnar", "SELECT m, count(*) FROM large GROUP BY m"),
        ("Columnar", "SELECT n FROM large WHERE m = 5"),
        ("Columnar", "SELECT n FROM large ORDER BY m LIMIT 3"),
        ("Columnar", "SELECT count(*) FROM large JOIN small ON m = small.n"),
        ("Row", "SELECT m FROM large WHERE n = 5"),
        ("Row", "SELECT max(n) FROM large"),
        ("Row", "SELECT * FROM large"),
        ("Row", "SELECT count(*) FROM small"),
        ("Row", "SELECT count(*) FROM large WHERE m > random()"),
    ] {
        assert_eq!(engines(&mut connection, "auto", sql), [engine], "{sql}");
    }
    assert_eq!(engines(&mut connection, "row", "SELECT sum(m) FROM large"), ["Row"]);
    let partly = "SELECT string_agg(m::text, ',' ORDER BY n) FROM large WHERE m = 5";
    assert_eq!(engines(&mut connection, "auto", partly), ["Row", "Columnar"]);
}

#[test]
fn large_inputs_cross_batches_and_swap_the_sides_of_a_join() {
    let (_database, mut connection) = numbers(Options::default());
    for sql in [
        "SELECT n FROM small WHERE EXISTS (SELECT FROM large WHERE large.n = small.n) ORDER BY 1",
        "SELECT n FROM small WHERE NOT EXISTS (SELECT FROM large WHERE large.m = small.n) ORDER BY 1",
        "SELECT small.n, count(m) FROM small LEFT JOIN large ON m = small.n GROUP BY 1 ORDER BY 1",
        "SELECT count(*), count(small.n), sum(m) FROM small FULL JOIN large ON m = small.n",
        "SELECT sum(a.n) FROM large a, large b, small WHERE a.m = b.n AND b.m = small.n",
        "SELECT count(*), sum(total) FROM (SELECT sum(m) AS total FROM large GROUP BY n / 3) AS totals",
        "SELECT n FROM large WHERE m < 300 ORDER BY m DESC OFFSET 20990",
        "SELECT 1 / (n - 20000) FROM large LIMIT 3 OFFSET 19995",
    ] {
        compare(&mut connection, sql);
    }
}

#[test]
fn a_timeout_or_a_cancel_stops_an_endless_query() {
    let (_database, mut connection) = numbers(Options::default());
    let endless = "SELECT count(*) FROM large a, large b, large c WHERE a.m + b.m + c.m < 0";
    connection.execute("SET weir.engine = 'columnar'; SET statement_timeout = 50").unwrap();
    assert_eq!(connection.execute(endless).unwrap_err().code, SqlState::QUERY_CANCELED);
    connection.execute("SET statement_timeout = 0").unwrap();
    let interrupt = connection.interrupt();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| connection.execute(endless));
        while !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(30));
            interrupt.cancel();
        }
        assert_eq!(running.join().unwrap().unwrap_err().code, SqlState::QUERY_CANCELED);
    });
    compare(&mut connection, "SELECT count(*) FROM large");
}

#[test]
fn a_query_stays_within_the_memory_limit() {
    let (_database, mut connection) = numbers(Options { memory: 24 << 20, ..Options::default() });
    connection.execute("SET weir.engine = 'columnar'").unwrap();
    for sql in [
        "SELECT repeat('x', 1000) || n FROM large ORDER BY 1",
        "SELECT count(DISTINCT repeat('x', 1000) || n) FROM large",
        "SELECT count(*) FROM large a JOIN large b ON repeat('x', 1000) || a.n = repeat('x', 1000) || b.n",
    ] {
        assert_eq!(connection.execute(sql).unwrap_err().code, SqlState::OUT_OF_MEMORY, "{sql}");
    }
    compare(&mut connection, "SELECT sum(m) FROM large");
}
