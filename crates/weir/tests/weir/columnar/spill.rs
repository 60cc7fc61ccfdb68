//! Queries whose rows do not fit in memory.

use std::num::NonZeroUsize;

use weir::{Connection, Database, Options, SqlState};

use super::{answer, compare, details, numbers};

/// About 7 MB in all.
const WIDE: &str = "(SELECT n, m, n || repeat('x', 75) AS wide FROM large)";

fn cramped() -> (Database, Connection) {
    numbers(Options { memory: 16 << 20, threads: NonZeroUsize::new(2).unwrap(), ..Options::default() })
}

fn used_bytes(connection: &mut Connection) -> u64 {
    answer(connection, "row", "SELECT used_bytes FROM sys.memory").unwrap()[0].parse().unwrap()
}

/// The query's own rows go to a table, so that one run gives both them and the plan.
fn check_spilled(sql: &str, expected: &str) {
    let (_database, mut connection) = cramped();
    connection.execute("CREATE TABLE result (line text)").unwrap();
    let insert = format!("INSERT INTO result SELECT found::text FROM ({sql}) found");
    assert!(!details(&mut connection, "columnar", &insert, "Spilled Bytes").is_empty());
    assert_eq!(answer(&mut connection, "row", "TABLE result").unwrap(), [expected]);
}

#[test]
fn a_sort_spills() {
    let sorted = format!("SELECT n, wide FROM {WIDE} w ORDER BY m DESC, -n OFFSET 34997");
    let first = format!("SELECT sum(length(wide)), (array_agg(n))[1:5] FROM ({sorted}) sorted");
    check_spilled(&first, "(2794630,\"{2500,1500,500,69499,68499}\")");
}

#[test]
fn groups_spill() {
    let groups = format!("SELECT count(*) AS rows, sum(m) FROM {WIDE} w GROUP BY wide");
    check_spilled(&format!("SELECT count(*), max(rows), sum(sum) FROM ({groups}) groups"), "(70000,1,34965000)");
}

#[test]
fn a_join_spills_and_still_shows_the_rows_with_no_match() {
    let join = format!("{WIDE} a FULL JOIN {WIDE} b ON a.wide = b.wide AND a.m + b.m > 18");
    check_spilled(&format!("SELECT count(*), count(a.n), sum(b.m) FROM {join}"), "(70700,70000,34965000)");
}

#[test]
fn a_join_spills_with_most_of_its_probing_rows_in_one_bucket() {
    let skewed = "(SELECT greatest(m, 900) || repeat('x', 75) AS wide FROM large)";
    let join = format!("{skewed} a JOIN {WIDE} b USING (wide)");
    check_spilled(&format!("SELECT count(*), min(n), max(n) FROM {join}"), "(70000,900,999)");
}

#[test]
fn a_runaway_query_fails_and_gives_back_its_memory_and_its_files() {
    let (database, mut connection) = cramped();
    let mut other = database.connect().unwrap();
    let before = used_bytes(&mut other);
    connection.execute("SET weir.engine = 'columnar'").unwrap();
    connection.execute(&format!("CREATE TABLE few AS SELECT wide FROM {WIDE} w WHERE n <= 1000")).unwrap();
    let error = connection.execute("SELECT count(*) FROM (SELECT DISTINCT wide, n FROM few, large) pairs").unwrap_err();
    assert_eq!(error.code, SqlState::OUT_OF_MEMORY);
    assert!(error.detail.as_ref().is_some_and(|detail| detail.contains("spill")), "{error:?}");
    other.execute("INSERT INTO small VALUES (1)").unwrap();
    compare(&mut other, "SELECT sum(m) FROM large");
    // The files of all queries share one limit, so this fails unless those of the first have gone.
    let spilling = format!("SELECT count(DISTINCT wide) FROM {WIDE} w");
    assert_eq!(answer(&mut connection, "columnar", &spilling).unwrap(), ["70000"]);
    assert!(used_bytes(&mut other) < before + (4 << 20));
}
