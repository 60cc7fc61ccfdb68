//! pgbench's built-in scripts, on Weir and on PostgreSQL, from the same client.

use anyhow::Result;

use super::bank::Bank;
pub use super::bank::Script;
use crate::latencies;
use crate::options::Options;
use crate::rounds::{Contest, Unit};

/// Logging every transaction would take time from the server, whose cores pgbench shares.
const LOGGED_SHARE: f64 = 0.2;

pub fn run(options: &Options, script: Script) -> Result<()> {
    let mut banks = Bank::open_both(options)?;
    let names = banks.each_ref().map(|bank| bank.server.name.clone());
    let (sides, rounds) = (names.each_ref().map(String::as_str), options.rounds);
    let workload = if script == Script::Tpcb { "tpcb" } else { "select-only" };
    for &clients in &options.clients {
        let title = format!("{workload}, scale {}, clients {clients}", banks[0].scale);
        let mut tails = [Vec::new(), Vec::new()];
        let rates = Contest { title: &title, sides, unit: Unit::TransactionsPerSecond, rounds }.run(|side| {
            let (rate, logged) = banks[side].run(script, clients, options.round_seconds(), LOGGED_SHARE)?;
            banks[side].audit()?;
            tails[side]
                .push(latencies::percentile(&mut Vec::from_iter(logged.iter().map(latencies::milliseconds)), 99)?);
            Ok(rate)
        })?;
        let title = format!("{title}, p99");
        println!("{rates}\n{}", Contest { title: &title, sides, unit: Unit::Milliseconds, rounds }.report(tails));
    }
    Ok(())
}
