//! Indexes of every shape change no answer, and are used where they fit.

use fastrand::Rng;
use weir_database::Connection;

use crate::driver::{Sql, alone};

const INDEXES: [&str; 10] = [
    "UNIQUE INDEX by_id ON keyed (id DESC)",
    "INDEX mixed ON keyed (a DESC, b NULLS FIRST)",
    "INDEX flipped ON keyed (b DESC NULLS LAST, s)",
    "INDEX by_text ON keyed (s DESC)",
    "INDEX lowered ON keyed (lower(s))",
    "INDEX summed ON keyed ((a + b) DESC NULLS LAST, id)",
    "INDEX flagged ON keyed (f, a NULLS FIRST)",
    "INDEX open ON keyed (n) WHERE f",
    "INDEX large ON keyed (n DESC) WHERE a > 20",
    "INDEX known ON keyed (n, b) WHERE b IS NOT NULL",
];

/// `keyed` and `plain` have the same rows, of which some were merged and some have changed since.
fn twins() -> Connection {
    let mut db = alone();
    db.ok("SET weir.engine = 'row'");
    for table in ["keyed", "plain"] {
        db.ok(&format!(
            "CREATE TABLE {table} (id int NOT NULL, a int, b int, n numeric, s text, f bool);
             INSERT INTO {table} SELECT i, nullif(i * 7 % 30 - 3, 13), nullif(i % 11, 3), nullif(i % 17, 2) / 2.0 - 3,
                 (ARRAY['k', 'K', 'k%', 'é', '', NULL, 'kk'])[i % 7 + 1] || i % 13, nullif(i % 3, 2) = 0
             FROM generate_series(1, 300) i"
        ));
        db.ok(&format!("VACUUM {table}"));
    }
    INDEXES.iter().for_each(|index| drop(db.ok(&format!("CREATE {index}"))));
    for table in ["keyed", "plain"] {
        db.ok(&format!("UPDATE {table} SET a = a + 5, b = nullif(b, 5), f = NOT f, s = upper(s) WHERE id % 9 = 0"));
        db.ok(&format!("DELETE FROM {table} WHERE id % 31 = 0"));
    }
    db
}

fn condition(rng: &mut Rng) -> String {
    let subjects = [("id", 310), ("a", 32), ("b", 12), ("n", 6), ("a + b", 40), ("s", 14), ("lower(s)", 14)];
    let ((subject, limit), kind) = (subjects[rng.usize(..subjects.len())], rng.u8(..13));
    let start = ["k", "K", "k\\%", "é", "", "k_", "%", "kk1"][rng.usize(..8)];
    let mut value = || match rng.i32(-4..limit) {
        -4 => "NULL".to_owned(),
        number if subject.contains('s') => format!("'k{number}'"),
        number => number.to_string(),
    };
    match kind {
        0 | 1 => format!("{subject} = {}", value()),
        2 => format!("{subject} IN ({}, {}, {})", value(), value(), value()),
        3 => format!("{subject} BETWEEN {} AND {}", value(), value()),
        4 => format!("{subject} > {}", value()),
        5 => format!("{subject} >= {}", value()),
        6 => format!("{} > {subject}", value()),
        7 => format!("{subject} <= {}", value()),
        8 => format!("{subject} IS NULL"),
        9 => format!("{subject} IS NOT NULL"),
        10 => ["f", "NOT f", "a > 25"][limit as usize % 3].to_owned(),
        _ => format!("{} LIKE '{start}%'", if kind == 11 { "s" } else { "lower(s)" }),
    }
}

#[test]
fn random_filters_and_orders_agree_with_and_without_indexes() {
    let (mut db, mut rng) = (twins(), Rng::with_seed(3));
    let keys = ["id", "a, b", "b, s", "s", "lower(s)", "a + b, id", "f, a", "n", "n, b", "id, a", "a", "b"];
    let directions = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"];
    let mut indexed = 0;
    for _ in 0..500 {
        let filter = (0..rng.usize(1..3)).map(|_| condition(&mut rng)).collect::<Vec<_>>().join(" AND ");
        let keys = keys[rng.usize(..keys.len())];
        let order: Vec<_> = keys.split(", ").map(|key| format!("{key}{}", directions[rng.usize(..4)])).collect();
        let extreme = ["min(a)", "max(a)", "min(b)", "max(s)", "max(n)", "count(*), sum(id)"][rng.usize(..6)];
        let top = format!("SELECT {keys} FROM @ WHERE {filter} ORDER BY {} LIMIT 9", order.join(", "));
        for query in [format!("SELECT {extreme} FROM @ WHERE {filter}"), top] {
            let keyed = query.replace('@', "keyed");
            assert_eq!(db.rows(&keyed), db.rows(&query.replace('@', "plain")), "{query}");
            indexed += usize::from(db.rows(&format!("EXPLAIN {keyed}")).concat().contains("Index Scan"));
        }
    }
    assert!(indexed > 500, "only {indexed} queries used an index");
}

#[test]
fn each_kind_of_index_is_chosen_where_it_fits() {
    let mut db = twins();
    for (tail, step) in [
        ("ORDER BY id LIMIT 3", "Backward using by_id"),
        ("ORDER BY id DESC, s LIMIT 3", "Scan using by_id"),
        ("ORDER BY a DESC, b NULLS FIRST LIMIT 3", "Scan using mixed"),
        ("ORDER BY a, b DESC NULLS LAST LIMIT 3", "Backward using mixed"),
        ("WHERE a IN (4, 11, 18) ORDER BY a DESC, b NULLS FIRST LIMIT 30", "Scan using mixed"),
        ("WHERE lower(s) = 'k1'", "Index Cond: (lower(s) = 'k1'"),
        ("WHERE s LIKE 'kk1%'", "Index Cond: (s starts as 'kk1%'"),
        ("WHERE a + b BETWEEN 3 AND 5", "Scan using summed"),
        ("ORDER BY a + b DESC NULLS LAST, id LIMIT 3", "Scan using summed"),
        ("WHERE NOT f ORDER BY a NULLS FIRST LIMIT 3", "Scan using flagged"),
        ("WHERE f ORDER BY n LIMIT 1 FOR UPDATE SKIP LOCKED", "Scan using open"),
        ("WHERE a > 22 AND n = 1", "Scan using large"),
        ("WHERE (a, b) IN ((4, 2), (11, 5))", "Index Cond: (a IN (4, 11))"),
        ("WHERE (a = 4 AND b = 2) OR (id = 7 AND s = 'k')", "Seq Scan"),
        ("WHERE a > 2 AND n = 1", "Seq Scan"),
        ("WHERE s LIKE '%1'", "Seq Scan"),
    ] {
        let plan = db.rows(&format!("EXPLAIN SELECT id FROM keyed {tail}")).join("\n");
        assert!(plan.contains(step) && !plan.contains("Sort"), "{tail}\n{plan}");
    }
}

#[test]
fn alternatives_of_several_conditions_lose_no_row() {
    let (mut db, mut rng) = (twins(), Rng::with_seed(7));
    for _ in 0..100 {
        let mut pair = || format!("(a = {} AND {})", rng.i32(0..30), condition(&mut rng));
        let filter = format!("{} OR {} OR {}", pair(), pair(), condition(&mut rng));
        let [keyed, plain] =
            ["keyed", "plain"].map(|table| format!("SELECT id FROM {table} WHERE {filter} ORDER BY id"));
        assert_eq!(db.rows(&keyed), db.rows(&plain), "{filter}");
    }
}

#[test]
fn a_batch_of_jobs_is_taken_without_reading_the_queue() {
    let mut db = twins();
    let take =
        "DELETE FROM keyed WHERE id IN (SELECT id / 2 FROM keyed ORDER BY keyed.id LIMIT 5 FOR UPDATE SKIP LOCKED)";
    let plan = db.rows(&format!("EXPLAIN {take}")).join("\n");
    assert!(!plan.contains("Seq Scan"), "{plan}");
    assert_eq!(db.rows(&format!("{take} RETURNING id")), ["1", "2"]);
}

#[test]
fn a_prepared_pattern_may_be_anything() {
    let mut db = twins();
    for table in ["keyed", "plain"] {
        db.ok(&format!("INSERT INTO {table} (id, s) VALUES (901, chr(1114111) || 'x'), (902, chr(55295) || 'x')"));
        db.ok(&format!("PREPARE {table} (text) AS SELECT count(*), sum(id) FROM {table} WHERE s LIKE $1"));
    }
    for pattern in
        ["'k1%'", "'%1'", "''", "NULL", "'k\\%_'", "'é%'", "'K3'", "chr(1114111) || '%'", "chr(55295) || '_'"]
    {
        assert_eq!(db.rows(&format!("EXECUTE keyed ({pattern})")), db.rows(&format!("EXECUTE plain ({pattern})")));
    }
}
