//! The rows that a side gave, as text, and whether two sides agree.

use anyhow::{Result, bail, ensure};
use postgres::{Client, SimpleQueryMessage};

pub type Rows = Vec<Vec<String>>;

/// Starts a value that its side computed in floating point, where the other may be exact.
const APPROXIMATE: char = '~';
/// Relative; a mean of millions of terms in double precision is well within it.
const TOLERANCE: f64 = 1e-9;

pub fn query(client: &mut Client, sql: &str) -> Result<Rows> {
    let rows = client.simple_query(sql)?.into_iter().filter_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).unwrap_or("NULL").into()).collect()),
        _ => None,
    });
    Ok(rows.collect())
}

/// The first value of the first row.
pub fn value(client: &mut Client, sql: &str) -> Result<String> {
    let Some(value) = query(client, sql)?.into_iter().flatten().next() else { bail!("no answer to {sql}") };
    Ok(value)
}

/// Fails unless there are rows, and both sides have the same ones in the same order.
pub fn agree(what: &str, ours: &Rows, theirs: &Rows) -> Result<()> {
    ensure!(ours.len() == theirs.len(), "{what}: {} rows against {}", ours.len(), theirs.len());
    ensure!(!ours.is_empty(), "{what}: there are no rows to compare");
    for (number, (ours, theirs)) in (1..).zip(ours.iter().zip(theirs)) {
        let same = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| equal(ours, theirs));
        ensure!(same, "{what}: row {number} differs:\n  {}\n  {}", ours.join(" | "), theirs.join(" | "));
    }
    Ok(())
}

/// Only PostgreSQL's types pad a `char(n)`.
fn equal(ours: &str, theirs: &str) -> bool {
    match (ours.parse::<f64>(), theirs.strip_prefix(APPROXIMATE).map(str::parse::<f64>)) {
        (Ok(ours), Some(Ok(theirs))) => (ours - theirs).abs() <= TOLERANCE * theirs.abs(),
        _ => ours.trim_end_matches(' ') == theirs.trim_end_matches(' '),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees(ours: &[&str], theirs: &[&str]) -> bool {
        let rows = |lines: &[&str]| lines.iter().map(|line| line.split('|').map(String::from).collect()).collect();
        agree("test", &rows(ours), &rows(theirs)).is_ok()
    }

    #[test]
    fn only_floats_and_padding_may_differ() {
        assert!(agrees(&["AIR  |25.5220058532573370"], &["AIR|~25.522005853257337"]));
        assert!(!agrees(&["25.52201"], &["~25.522005853257337"]));
        assert!(!agrees(&["56586554400.73"], &["56586554400.74"]));
    }

    #[test]
    fn rows_must_be_present_complete_and_in_order() {
        assert!(!agrees(&[], &[]));
        assert!(!agrees(&["1"], &["1", "2"]));
        assert!(!agrees(&["1"], &["1|2"]));
        assert!(!agrees(&["1", "2"], &["2", "1"]));
    }
}
