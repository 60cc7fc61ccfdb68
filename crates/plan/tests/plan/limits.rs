//! Statements that are short to write and would be deep or huge to plan.

use weir_plan::Parameters;
use weir_types::SqlState;

use crate::fixture::plan;

/// Plans on a stack of the size that a connection has. Gives the number of column ids.
fn outcome(sql: String) -> Result<usize, SqlState> {
    let work =
        move || plan(&sql, Parameters::None).map(|planned| planned.column_names.len()).map_err(|error| error.code);
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap()
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn flat_text_that_makes_a_deep_plan_is_refused() {
    let tables = list(5000, ", ", |n| format!("small t{n}"));
    assert_eq!(outcome(format!("SELECT 1 FROM {tables}")), Err(SqlState::STATEMENT_TOO_COMPLEX));
    let chain = list(900, ", ", |n| format!("c{} AS (SELECT * FROM (SELECT * FROM c{n}) s)", n + 1));
    assert_eq!(outcome(format!("WITH c0 AS (SELECT 1), {chain} TABLE c900")), Err(SqlState::STATEMENT_TOO_COMPLEX));
}

#[test]
fn operands_that_are_read_twice_do_not_double_at_each_level() {
    let nested = |open: &str, close: &str| format!("SELECT {}n{} FROM small", open.repeat(200), close.repeat(200));
    assert!(outcome(nested("nullif(", ", 1)")).unwrap() < 1000);
    assert!(outcome(nested("CASE ", " WHEN 1 THEN 2 WHEN 2 THEN 1 END")).unwrap() < 1000);
    let doubled =
        (0..60).fold("SELECT n FROM small".to_owned(), |inner, _| format!("SELECT n + n AS n FROM ({inner}) s"));
    assert!(outcome(format!("{doubled} WHERE n > 0")).unwrap() < 1000);
}

#[test]
fn long_lists_are_not_nesting() {
    let terms = list(2000, " AND ", |n| format!("EXISTS (SELECT FROM small s WHERE s.id = m.id + {n})"));
    assert!(outcome(format!("SELECT 1 FROM medium m WHERE {terms}")).is_ok());
    assert!(outcome(list(3000, " UNION ALL ", |n| format!("SELECT {n}"))).is_ok());
}
