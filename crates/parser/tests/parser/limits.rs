//! Deep text is refused, and long text is not.

use std::thread;

use weir_parser::{MAX_DEPTH, fingerprint, parse, split};
use weir_types::SqlState;

use crate::trees::{error, statement};

/// Each way to nest: what comes first, what opens a level, the core, and what closes a level.
const NESTS: [(&str, &str, &str, &str); 17] = [
    ("SELECT ", "(", "1", ")"),
    ("SELECT ", "f(", "1", ")"),
    ("SELECT ", "NOT ", "a", ""),
    ("SELECT ", "+", "a", ""),
    ("SELECT ", "CASE WHEN a THEN ", "1", " END"),
    ("SELECT ", "ARRAY[", "1", "]"),
    ("SELECT ", "a IN (SELECT ", "1", ")"),
    ("SELECT ", "", "1", " + 1"),
    ("SELECT ", "", "1", "::int"),
    ("SELECT ", "", "a", " IS NULL"),
    ("", "(", "SELECT 1", ")"),
    ("", "WITH a AS (", "SELECT 1", ") TABLE a"),
    ("", "SELECT FROM (", "SELECT 1", ") s"),
    ("", "SELECT FETCH FIRST (", "SELECT 1", ") ROWS ONLY"),
    ("", "", "SELECT 1", " UNION SELECT 1 EXCEPT SELECT 1"),
    ("SELECT FROM ", "(", "a CROSS JOIN b", ")"),
    ("SELECT FROM ", "", "a", " JOIN b ON x"),
];

fn with_promised_stack(test: fn()) {
    thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn nesting_is_bounded() {
    with_promised_stack(|| {
        for (first, open, core, close) in NESTS {
            let nest = |levels| format!("{first}{}{core}{}", open.repeat(levels), close.repeat(levels));
            statement(&nest(MAX_DEPTH / 2 - 5));
            for levels in [MAX_DEPTH + 1, 100_000] {
                assert_eq!(error(&nest(levels)).code, SqlState::STATEMENT_TOO_COMPLEX, "{open}{core}{close}");
            }
        }
    });
}

#[test]
fn chains_within_chains_add_up() {
    with_promised_stack(|| {
        let chains =
            |count| format!("SELECT {}1{}", "(".repeat(count), format!("{})", " + 1".repeat(99)).repeat(count));
        statement(&chains(10));
        assert_eq!(error(&chains(11)).code, SqlState::STATEMENT_TOO_COMPLEX);
        statement(&format!("SELECT {}1{}", "(".repeat(990), " + 1)".repeat(990)));
    });
}

#[test]
fn flat_lists_are_not_nesting() {
    statement(&format!("SELECT a IN (0{})", ", 1".repeat(100_000)));
    statement(&format!("VALUES (0){}", ", (1)".repeat(100_000)));
    statement(&format!("SELECT a{}", " OR a = 1 AND b".repeat(10_000)));
    statement(&format!("SELECT 1{}", " UNION ALL SELECT 1".repeat(10_000)));
    assert_eq!(parse(&"SELECT 1 + 1;".repeat(2000)).unwrap().len(), 2000);
}

#[test]
fn a_long_run_of_signs_is_read_once() {
    let (signs, mut key) = ("+-".repeat(100_000), Vec::new());
    fingerprint(&signs, &mut key, &mut Vec::new()).unwrap();
    assert!(key.len() >= signs.len());
    assert_eq!(split(&signs).rest, Some(0));
}
