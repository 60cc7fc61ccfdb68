//! The latency of TPC-B while a checkpoint or a merge runs, beside its latency between them.
//!
//! A client that is held up sends nothing more, so a full stop would touch too few transactions to move a percentile.
//! The longest time and the rate are reported too, and would show it.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use postgres::Client;

use super::bank::{Bank, Script};
use crate::latencies::{Transaction, milliseconds, percentile};
use crate::options::Options;
use crate::rounds::{rounded, turns};

/// `VACUUM` makes Weir merge every changed group of every table, one straight after another.
const CHORES: [&str; 2] = ["CHECKPOINT", "VACUUM"];
/// Stands beside the indexes of `CHORES`.
const NO_CHORE: usize = CHORES.len();
const PAUSE: Duration = Duration::from_millis(400);

/// What one side did under one chore, or under none, in all rounds.
#[derive(Default)]
struct Tally {
    latencies: Vec<f64>,
    spans: usize,
    milliseconds: f64,
    /// The transactions that ended within the spans.
    ended: usize,
}

/// A chore's index, and when it ran.
type Span = (usize, Range<SystemTime>);

pub fn run(options: &Options) -> Result<()> {
    let mut banks = Bank::open_both(options)?;
    for &clients in &options.clients {
        let mut tallies: [[Tally; NO_CHORE + 1]; 2] = Default::default();
        for (round, side) in turns(options.rounds) {
            eprintln!("stalls, round {round}, {}", banks[side].server.name);
            let (spans, transactions) = measure(&mut banks[side], clients, options.round_seconds())?;
            count(&mut tallies[side], &spans, &transactions);
        }
        for (bank, tallies) in banks.iter().zip(&mut tallies) {
            let title = format!("stalls, scale {}, clients {clients}, {}", bank.scale, bank.server.name);
            let usual = percentile(&mut tallies[NO_CHORE].latencies, 99)?;
            println!("{title}, in between: {}", tallies[NO_CHORE].summary()?);
            for (chore, tally) in CHORES.iter().zip(tallies) {
                let summary = tally.summary().with_context(|| format!("no {chore} has run; give more --seconds"))?;
                let ratio = percentile(&mut tally.latencies, 99)? / usual;
                let (spans, mean) = (tally.spans, rounded(tally.milliseconds / tally.spans as f64));
                println!("{title}, during {chore} ({spans} of {mean} ms): {summary}, p99 ratio {ratio:.2}");
            }
        }
    }
    Ok(())
}

impl Tally {
    fn summary(&mut self) -> Result<String> {
        let [tail, longest] =
            [percentile(&mut self.latencies, 99)?, percentile(&mut self.latencies, 100)?].map(rounded);
        let (rate, count) = (rounded(self.ended as f64 * 1000.0 / self.milliseconds), self.latencies.len());
        Ok(format!("p99 {tail} ms of {count} transactions, longest {longest} ms, {rate} tx/s"))
    }
}

fn measure(bank: &mut Bank, clients: u32, seconds: u64) -> Result<(Vec<Span>, Vec<Transaction>)> {
    let (client, (running, ended)) = (bank.server.connect()?, mpsc::channel());
    let chores = thread::spawn(move || do_chores(client, &ended));
    let outcome = bank.run(Script::Tpcb, clients, seconds, 1.0);
    drop(running);
    let spans = chores.join().map_err(|_| anyhow!("the thread of the chores has panicked"))??;
    let (_, transactions) = outcome?;
    bank.audit()?;
    Ok((spans, transactions))
}

/// The spans follow one another with no gap.
#[expect(clippy::disallowed_methods, reason = "pgbench stamps its log with the system's clock")]
fn do_chores(mut client: Client, ended: &Receiver<()>) -> Result<Vec<Span>> {
    let (mut spans, mut paused) = (Vec::new(), SystemTime::now());
    for (chore, sql) in CHORES.iter().enumerate().cycle() {
        let is_over = ended.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout);
        let start = SystemTime::now();
        spans.push((NO_CHORE, paused..start));
        if is_over {
            break;
        }
        client.batch_execute(sql)?;
        paused = SystemTime::now();
        spans.push((chore, start..paused));
    }
    Ok(spans)
}

/// A transaction's latency counts for a chore if any part of it falls within that chore.
fn count(tallies: &mut [Tally], spans: &[Span], transactions: &[Transaction]) {
    let first = transactions.iter().map(|transaction| transaction.start).min();
    let Some((first, last)) = first.zip(transactions.iter().map(|transaction| transaction.end).max()) else { return };
    for (chore, span) in spans.iter().filter(|(_, span)| span.start < last && span.end > first) {
        tallies[*chore].spans += 1;
        tallies[*chore].milliseconds += milliseconds(&(span.start.max(first)..span.end.min(last)));
    }
    for transaction in transactions {
        let from = spans.partition_point(|(_, span)| span.end <= transaction.start);
        let met = spans[from..].iter().take_while(|(_, span)| span.start < transaction.end).map(|(chore, _)| *chore);
        tallies[met.clone().min().unwrap_or(NO_CHORE)].latencies.push(milliseconds(transaction));
        tallies[met.last().unwrap_or(NO_CHORE)].ended += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_that_touches_a_chore_counts_for_it() {
        let at = |span: Range<u64>| {
            let [start, end] = [span.start, span.end].map(|time| SystemTime::UNIX_EPOCH + Duration::from_secs(time));
            start..end
        };
        let mut tallies: [Tally; NO_CHORE + 1] = Default::default();
        let spans = [(NO_CHORE, at(0..10)), (1, at(10..20)), (NO_CHORE, at(20..30)), (0, at(30..40))];
        count(&mut tallies, &spans, &[at(2..3), at(9..11), at(8..21), at(21..25)]);
        let [checkpoint, merge, between] = tallies.map(|it| (it.latencies, it.spans, it.milliseconds, it.ended));
        assert_eq!(checkpoint, (vec![], 0, 0.0, 0));
        assert_eq!(merge, (vec![2000.0, 13_000.0], 1, 10_000.0, 1));
        assert_eq!(between, (vec![1000.0, 4000.0], 2, 13_000.0, 3));
    }
}
