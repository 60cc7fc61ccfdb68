//! Every kind of loop stops when it is told to, and every kind of buffer at the memory limit.

use weir_functions::Context;
use weir_types::{Budget, SqlState};

use crate::bench::Bench;

const ENDLESS: &str = "generate_series(1, 1000000000000)";

#[test]
fn a_cancel_request_stops_any_loop() {
    let bench = Bench::new();
    for query in [
        "SELECT count(*) FROM @ a",
        "SELECT count(*) OVER () FROM @ a",
        "SELECT count(*) FROM @ a GROUP BY GROUPING SETS ((), ())",
        "SELECT * FROM @ a WHERE a < 0",
        "SELECT * FROM @ a OFFSET 999999999999",
        "SELECT 0 IN (SELECT a FROM @ a)",
        "SELECT * FROM generate_series(1, 3) a, LATERAL (SELECT FROM @ b WHERE b < -a) c",
        "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r",
    ] {
        let mut connection = bench.begin();
        let mut cursor = connection.open(&query.replace('@', ENDLESS), Vec::new()).unwrap();
        connection.context.interrupt().cancel();
        assert_eq!(connection.rows(&mut cursor).unwrap_err().code, SqlState::QUERY_CANCELED, "{query}");
    }
}

#[test]
fn buffers_fail_at_the_limit_and_give_their_memory_back() {
    let bench = Bench::new();
    for query in [
        "SELECT * FROM @ a ORDER BY a DESC",
        "SELECT a, count(*) FROM @ a GROUP BY a",
        "SELECT count(*) FROM @ a GROUP BY ROLLUP (a)",
        "SELECT count(*) OVER () FROM @ a",
        "SELECT mode() WITHIN GROUP (ORDER BY a) FROM @ a",
        "SELECT count(DISTINCT a) FROM @ a",
        "SELECT array_agg(a) FROM @ a",
        "SELECT string_agg(a::text, ',' ORDER BY a) FROM @ a",
        "SELECT count(*) FROM (SELECT DISTINCT a FROM @ a) d",
        "SELECT * FROM @ a FULL JOIN @ b ON a = b",
        "SELECT * FROM @ a EXCEPT SELECT 1",
        "SELECT ARRAY(SELECT a FROM @ a)",
        "SELECT 0 NOT IN (SELECT a FROM @ a)",
        "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r) SELECT count(*) FROM r",
    ] {
        let mut connection = bench.begin();
        connection.budget = Budget::new(200 << 10);
        assert_eq!(connection.run(&query.replace('@', ENDLESS)).unwrap_err().code, SqlState::OUT_OF_MEMORY, "{query}");
        assert_eq!(connection.budget.used(), 0, "{query}");
    }
}

#[test]
fn a_limit_bounds_the_memory_of_a_sort_and_ends_a_recursion() {
    let bench = Bench::new();
    let mut connection = bench.begin();
    connection.budget = Budget::new(0);
    let top = connection.run("SELECT a FROM generate_series(1, 20000) a ORDER BY a DESC LIMIT 2");
    assert_eq!(top.unwrap(), ["20000", "19999"]);
    let first =
        connection.run("WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r LIMIT 3");
    assert_eq!(first.unwrap(), ["1", "2", "3"]);
}
