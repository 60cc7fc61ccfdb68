//! Seeded random changes. Values are few and often null, so that groups and matches come and go.

use fastrand::Rng;
use weir_database::Connection;

use super::{Server, outcome};
use crate::driver::Sql;

pub const TABLES: &str =
    "CREATE TABLE a (id int, g int, x int, s text); CREATE TABLE b (id int, g int, y numeric, f float8)";

pub const OVER_TABLES: &[(&str, &str)] = &[
    (
        "filtered",
        "SELECT g, x * 2 + 1 AS odd, upper(s), CASE WHEN x > 3 THEN 'high' END FROM a WHERE x <> 2 OR s LIKE 'a%'",
    ),
    ("copied", "SELECT y, f FROM b"),
    ("nothing", "SELECT count(*) FROM a WHERE false"),
    ("joined", "SELECT a.x, b.y FROM a JOIN b ON a.g = b.g"),
    ("computed_keys", "SELECT a.id, b.y FROM a JOIN b ON a.x + 1 = b.y AND a.g = b.g % 3"),
    (
        "self_joined",
        "SELECT l.id, r.id AS other, b.y FROM a l JOIN a r ON l.x < r.x AND l.g = r.g JOIN b ON b.id = r.id",
    ),
    ("unequal", "SELECT a.g, count(*) FROM a JOIN b ON a.x < b.y GROUP BY a.g"),
    ("crossed", "SELECT count(*) FROM a, b, a again"),
    ("one_row", "SELECT count(*) AS n, count(x), sum(x), min(s), max(x) FROM a WHERE g = 1"),
    ("grouped", "SELECT g, sum(y), avg(y), count(*) FILTER (WHERE y > 3) AS big FROM b GROUP BY g HAVING count(*) > 1"),
    ("extremes", "SELECT s, min(x), max(x), bool_and(x > 1), round(stddev(x), 6) FROM a GROUP BY s"),
    ("floats", "SELECT g, sum(f), avg(f), max(f) FROM b GROUP BY g"),
    ("kinds", "SELECT g, count(DISTINCT s), sum(DISTINCT x) FROM a GROUP BY g"),
    ("distinct_rows", "SELECT DISTINCT g, s FROM a"),
    ("unions", "(SELECT g FROM a UNION SELECT g FROM b) UNION ALL SELECT x FROM a"),
    ("regrouped", "SELECT n, count(*) FROM (SELECT g, count(*) AS n FROM a GROUP BY g) sizes GROUP BY n"),
    (
        "shared",
        "WITH tops AS (SELECT g, max(x) FROM a GROUP BY g) SELECT l.g, r.g AS h FROM tops l JOIN tops r USING (max)",
    ),
    (
        "labelled",
        "SELECT label, sum(x) FROM a JOIN (VALUES (1, 'one'), (2, 'two')) AS v(g, label) USING (g) GROUP BY 1",
    ),
    ("row_errors", "SELECT id, 100 / (x + g - 9) AS share FROM a"),
    ("group_errors", "SELECT g, 12 / (count(*) - 3) AS share FROM b GROUP BY g"),
    ("on_views", "SELECT d.s, sum(grouped.sum) FROM grouped JOIN distinct_rows d USING (g) GROUP BY d.s"),
    ("on_view_and_table", "SELECT a.id FROM a JOIN extremes e ON e.s = a.s AND e.max = a.x"),
    ("on_errors", "SELECT sum(share) FROM row_errors"),
];

/// Each is kept over the stream `events`, and compared with the same query over a table that gets the same rows.
const OVER_EVENTS: &[(&str, &str)] = &[
    ("passed", "SELECT g, y + 1 AS more FROM events WHERE g > 2"),
    ("totals", "SELECT count(*), count(DISTINCT g) AS kinds, min(g), max(g), sum(y), avg(y) FROM events"),
    ("enriched", "SELECT a.s, count(*), max(e.g), sum(e.y) FROM events e JOIN a USING (g) GROUP BY a.s"),
    ("paired", "SELECT l.g, count(*) FROM events l JOIN events r ON l.g = r.g AND l.y < r.y GROUP BY l.g"),
    ("three_ways", "SELECT a.x, b.f, count(*) FROM a JOIN events e USING (g) JOIN b ON b.id = a.id GROUP BY 1, 2"),
    ("beside_a_view", "SELECT k.count, sum(e.y) FROM events e JOIN kinds k USING (g) GROUP BY 1"),
    ("standing_errors", "SELECT count(*) FROM events UNION ALL SELECT 100 / (x + g - 9) FROM a"),
];

fn value(rng: &mut Rng, column: &str) -> String {
    let choices: &[&str] = match column {
        _ if rng.f32() < 0.15 => &["NULL"],
        "g" => &["1", "2", "3", "4", "5"],
        "x" => &["0", "1", "2", "3", "4", "5", "6"],
        "s" => &["'ant'", "'ape'", "'Bee'", "''", "'a text that is too long to be inline'"],
        "y" => &["0.5", "2.250", "3", "3.00", "4.1", "7.75"],
        _ => &["0.25", "-1.5", "8", "'Infinity'"],
    };
    choices[rng.usize(..choices.len())].to_owned()
}

pub fn change(rng: &mut Rng) -> String {
    let (table, columns) = if rng.bool() { ("a", ["g", "x", "s"]) } else { ("b", ["g", "y", "f"]) };
    let filter = match rng.u8(..3) {
        0 => format!("id = {}", rng.u8(..20)),
        1 => format!("id % 5 = {}", rng.u8(..5)),
        _ => format!("g IS NOT DISTINCT FROM {}", value(rng, "g")),
    };
    let column = columns[rng.usize(..3)];
    match rng.u8(..100) {
        0..35 => {
            let count = rng.usize(1..5);
            let row = |_| format!("({}, {})", rng.u8(..20), columns.map(|column| value(rng, column)).join(", "));
            format!("INSERT INTO {table} VALUES {}", (0..count).map(row).collect::<Vec<_>>().join(", "))
        }
        35..50 => {
            let row = format!("({}, {})", value(rng, "g"), value(rng, "y"));
            format!("INSERT INTO events VALUES {row}; INSERT INTO all_events VALUES {row}")
        }
        50..75 => format!("UPDATE {table} SET {column} = {} WHERE {filter}", value(rng, column)),
        75..98 => format!("DELETE FROM {table} WHERE {filter}"),
        _ => format!("TRUNCATE {table}"),
    }
}

fn compare(db: &mut Connection, views: &[(&str, &str)], when: &str) {
    for (name, query) in views {
        let expected = outcome(db, &query.replace("events", "all_events"));
        assert!(
            expected.as_ref().err().is_none_or(|code| ["22012", "21000"].contains(&code.as_str())),
            "{name}: {expected:?}"
        );
        assert_eq!(outcome(db, &format!("SELECT * FROM {name}")), expected, "{name}, {query}, {when}");
    }
}

pub fn churn(views: &[(&str, &str)], seed: u64) {
    churn_with("", views, seed);
}

/// `definitions` are run first.
pub fn churn_with(definitions: &str, views: &[(&str, &str)], seed: u64) {
    let (mut server, mut rng) = (Server::new(), Rng::with_seed(seed));
    server.db.ok(&format!("{TABLES}; {definitions}"));
    server.db.ok("CREATE STREAM events (g int, y numeric); CREATE TABLE all_events (g int, y numeric)");
    let early: Vec<String> = (0..15).map(|_| change(&mut rng)).collect();
    // Half of the rows are committed before the views are created, and half along with them.
    let (committed, along) = early.split_at(early.len() / 2);
    server.db.ok(&committed.join("; "));
    let creations = views.iter().map(|(name, query)| format!("CREATE LIVE VIEW {name} AS {query}"));
    server.db.ok(&along.iter().cloned().chain(creations).collect::<Vec<_>>().join("; "));
    compare(&mut server.db, views, &format!("at creation, seed {seed}"));
    for round in 1..=60 {
        // Several commits may come between two reads, so that a step spans them.
        let mut changes = Vec::new();
        for _ in 0..rng.usize(1..4) {
            let statements = (0..rng.usize(1..3)).map(|_| change(&mut rng)).collect::<Vec<_>>().join("; ");
            changes.push(format!("BEGIN; {statements}; {}", if rng.u8(..8) == 0 { "ROLLBACK" } else { "COMMIT" }));
        }
        changes.iter().for_each(|sql| drop(server.db.ok(sql)));
        match round {
            7 | 11 | 24 | 35 => drop(server.db.ok("TRUNCATE events")),
            12 | 33 => drop(server.db.ok("CHECKPOINT")),
            8 | 18 | 36 => server = server.crashed(),
            25 | 50 => server = server.restarted(),
            5 | 28 | 44 => drop(["VACUUM a", "VACUUM b", "VACUUM events"].map(|sql| server.db.ok(sql))),
            _ => {}
        }
        compare(&mut server.db, views, &format!("after round {round}, seed {seed}: {changes:?}"));
    }
}

/// `WEIR_SEEDS=0..100` tries more.
pub fn seeds() -> std::ops::Range<u64> {
    weir_simulation::seeds(1)
}

#[test]
fn views_over_tables_read_as_their_queries() {
    seeds().for_each(|seed| churn(OVER_TABLES, seed));
}

#[test]
fn views_over_a_stream_cover_all_that_it_ever_held() {
    let beneath = OVER_TABLES.iter().filter(|(name, _)| *name == "kinds");
    let views: Vec<_> = beneath.chain(OVER_EVENTS).copied().collect();
    seeds().for_each(|seed| churn(&views, seed));
}
