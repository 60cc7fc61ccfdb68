//! pgbench's log of single transactions, and percentiles of their times.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

/// From when the client sent its first statement until it had the last answer.
pub type Transaction = Range<SystemTime>;

/// Reads every file in a folder: pgbench writes one for each of its threads.
pub fn read(folder: &Path) -> Result<Vec<Transaction>> {
    let mut transactions = Vec::new();
    for file in fs::read_dir(folder)? {
        for line in fs::read_to_string(file?.path())?.lines() {
            transactions.push(parse(line).with_context(|| format!("pgbench has logged \"{line}\""))?);
        }
    }
    Ok(transactions)
}

pub fn milliseconds(span: &Range<SystemTime>) -> f64 {
    span.end.duration_since(span.start).unwrap_or_default().as_secs_f64() * 1000.0
}

/// The least time that `percent` of the times do not exceed.
pub fn percentile(times: &mut [f64], percent: usize) -> Result<f64> {
    let rank = (times.len() * percent).div_ceil(100).checked_sub(1).context("no transaction was logged")?;
    Ok(*times.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// A line has the client, a number, the microseconds taken, the script, and the second and microsecond of the end.
fn parse(line: &str) -> Option<Transaction> {
    let fields: Vec<u64> = line.split(' ').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    let [_, _, taken, _, seconds, microseconds] = fields[..] else { return None };
    let end = UNIX_EPOCH + Duration::from_secs(seconds) + Duration::from_micros(microseconds);
    Some(end - Duration::from_micros(taken)..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_the_time_before_its_stamp() {
        let transaction = parse("3 17 2500 0 100 1000").unwrap();
        assert_eq!(transaction.start, UNIX_EPOCH + Duration::from_micros(99_998_500));
        assert_eq!(milliseconds(&transaction), 2.5);
        assert_eq!(parse("3 17 failed 0 100 1000"), None);
    }

    #[test]
    fn a_percentile_is_one_of_the_times() {
        let mut times: Vec<_> = (1..=250).rev().map(f64::from).collect();
        assert_eq!(percentile(&mut times, 99).unwrap(), 248.0);
        assert_eq!(percentile(&mut times, 100).unwrap(), 250.0);
        assert!(percentile(&mut [], 99).is_err());
    }
}
