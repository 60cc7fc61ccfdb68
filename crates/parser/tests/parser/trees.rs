//! Ways to look at a tree.

use weir_parser::ast::Statement;
use weir_parser::parse;
use weir_types::Error;

#[track_caller]
pub fn statement(sql: &str) -> Statement {
    let mut statements = parse(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    assert_eq!(statements.len(), 1, "{sql}");
    statements.remove(0).statement
}

#[track_caller]
pub fn error(sql: &str) -> Error {
    parse(sql).err().unwrap_or_else(|| panic!("no error for {sql}"))
}

/// Asserts that each pair of statements gives one tree, but for positions and for how a call was spelt.
#[track_caller]
pub fn assert_same(pairs: &[(&str, &str)]) {
    for (left, right) in pairs {
        assert_eq!(shape(left), shape(right), "{left} against {right}");
    }
}

#[track_caller]
pub fn assert_same_expressions(pairs: &[(&str, &str)]) {
    for (left, right) in pairs {
        assert_same(&[(&format!("SELECT {left}"), &format!("SELECT {right}"))]);
    }
}

#[track_caller]
pub fn shape(sql: &str) -> String {
    let tree = format!("{:?}", statement(sql)).replace("is_standard: true", "is_standard: false");
    tree.split("position: ").map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}
