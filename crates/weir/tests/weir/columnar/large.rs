//! Queries over many batches.

use weir::{Options, SqlState};

use super::{answer, compare, engines, numbers};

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
        ("Columnar", "SELECT * FROM large"),
        ("Row", "SELECT * FROM large LIMIT 5"),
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
fn rows_that_are_not_merged_yet_count_with_their_new_values() {
    let (database, mut connection) = numbers(Options::default());
    let queries = [
        "SELECT count(*), sum(m), min(m), max(m), count(m) FROM large",
        "SELECT n, m FROM large WHERE m BETWEEN 998 AND 5000 OR m IS NULL",
        "SELECT n, m FROM large WHERE m < 0",
        "SELECT n, m FROM large ORDER BY m DESC NULLS LAST, n LIMIT 5",
        "SELECT count(*), sum(large.n) FROM large JOIN small ON m = small.n",
    ];
    // An older snapshot reads the same groups in between, so that neither is served what was kept for the other.
    let mut older = database.connect().unwrap();
    older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ").unwrap();
    let before = queries.map(|sql| answer(&mut older, "columnar", sql));
    for change in [
        "UPDATE large SET m = 69999 WHERE n % 997 = 0",
        "UPDATE large SET m = NULL WHERE n % 1009 = 0",
        "DELETE FROM large WHERE n % 1013 = 0",
        "UPDATE large SET m = -m WHERE n % 997 = 0 AND n > 30000",
        "INSERT INTO large VALUES (80000, 5)",
    ] {
        connection.execute(change).unwrap();
        queries.iter().for_each(|sql| compare(&mut connection, sql));
        assert_eq!(queries.map(|sql| answer(&mut older, "columnar", sql)), before, "{change}");
    }
}

#[test]
fn a_large_insert_keeps_the_rows_of_its_query_and_their_order() {
    let (_database, mut connection) = numbers(Options::default());
    let query = "SELECT n, nullif(m, 7) AS m, 'row ' || m AS label, m * 0.01 AS share FROM large WHERE m <> 5";
    let expected = answer(&mut connection, "row", query);
    for making in [
        format!("CREATE TABLE copy AS {query}"),
        format!(
            "CREATE TABLE copy (n bigint PRIMARY KEY, m int, label text, share numeric(5,2)); INSERT INTO copy {query}"
        ),
    ] {
        answer(&mut connection, "auto", "SELECT").unwrap();
        connection.execute(&making).unwrap();
        assert_eq!(answer(&mut connection, "row", "TABLE copy"), expected, "{making}");
        connection.execute("DROP TABLE copy").unwrap();
    }
}

#[test]
fn a_large_insert_obeys_constraints() {
    let (_database, mut connection) = numbers(Options::default());
    for (columns, code) in [
        ("n int, m int NOT NULL", SqlState::NOT_NULL_VIOLATION),
        ("n int CHECK (n < 69000), m int", SqlState::CHECK_VIOLATION),
        ("n int, m int UNIQUE", SqlState::UNIQUE_VIOLATION),
        ("n smallint, m int", SqlState::NUMERIC_VALUE_OUT_OF_RANGE),
    ] {
        connection.execute(&format!("DROP TABLE IF EXISTS copy; CREATE TABLE copy ({columns})")).unwrap();
        let insert = "INSERT INTO copy SELECT n, nullif(m + n / 69000 * 1000, 1500) FROM large WHERE m <> 5";
        assert_eq!(connection.execute(insert).unwrap_err().code, code, "{columns}");
        assert_eq!(answer(&mut connection, "row", "SELECT count(*) FROM copy").unwrap(), ["0"]);
    }
}
