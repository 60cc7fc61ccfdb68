//! What live views, and a monitoring select that waits, cost the writers of TPC-B.
//!
//! One server plays every side. The views and the select are there only for their own turns.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use postgres::Client;

use super::bank::{Bank, Script};
use crate::answer;
use crate::options::Options;
use crate::rounds::{self, Contest, Unit};

const SIDES: [&str; 3] = ["plain", "two live views", "a monitoring select"];
/// Each transfer changes the first view's input, and both of the second's.
const VIEWS: [(&str, &str); 2] = [
    ("deposits", "SELECT bid, count(*) AS accounts, sum(abalance) AS total FROM pgbench_accounts GROUP BY bid"),
    (
        "statements",
        "SELECT aid, h.mtime, h.delta, a.abalance FROM pgbench_history h JOIN pgbench_accounts a USING (aid)",
    ),
];
/// No run of transfers comes near it.
const FORTUNE: i32 = 1_000_000_000;
/// The monitoring select's first round scans the accounts, which is not part of waiting.
const SETTLING: Duration = Duration::from_secs(1);

pub fn run(options: &Options) -> Result<()> {
    let mut bank = Bank::open_weir(options)?;
    let (mut client, unit, rounds) = (bank.server.connect()?, Unit::TransactionsPerSecond, options.rounds);
    for &clients in &options.clients {
        let title = format!("tpcb-views, scale {}, clients {clients}", bank.scale);
        let transfer = |bank: &mut Bank| bank.rate(Script::Tpcb, clients, options.round_seconds());
        let figures = rounds::measure(&title, SIDES, unit, rounds, |side| {
            let rate = match side {
                0 => transfer(&mut bank),
                1 => with_views(&mut client, options, || transfer(&mut bank)),
                _ => with_monitor(&mut client, bank.server.connect()?, || transfer(&mut bank)),
            }?;
            bank.audit().map(|()| rate)
        })?;
        for side in 1..SIDES.len() {
            let contest = Contest { title: &title, sides: [SIDES[side], SIDES[0]], unit, rounds };
            println!("{}", contest.report([figures[side].clone(), figures[0].clone()]));
        }
    }
    Ok(())
}

/// The rate pays for any backlog that the views have at the end.
fn with_views(client: &mut Client, options: &Options, transfer: impl FnOnce() -> Result<f64>) -> Result<f64> {
    let read = |client: &mut Client| {
        VIEWS.iter().try_for_each(|(view, _)| client.batch_execute(&format!("SELECT * FROM {view} LIMIT 1")))
    };
    VIEWS.iter().try_for_each(|(view, query)| client.batch_execute(&format!("CREATE LIVE VIEW {view} AS {query}")))?;
    read(client)?;
    let (rate, end) = (transfer()?, Instant::now());
    read(client)?;
    let (seconds, backlog) = (options.round_seconds() as f64, end.elapsed().as_secs_f64());
    for (view, query) in VIEWS {
        let kept = answer::query(client, &format!("SELECT v::text FROM {view} v ORDER BY 1"))?;
        // First, or the query would be answered from it.
        client.batch_execute(&format!("DROP LIVE VIEW {view}"))?;
        answer::agree(view, &kept, &answer::query(client, &format!("SELECT v::text FROM ({query}) v ORDER BY 1"))?)?;
    }
    Ok(rate * seconds / (seconds + backlog))
}

/// The select considers every transfer, and must return only for the account that is made rich afterwards.
fn with_monitor(client: &mut Client, mut monitor: Client, transfer: impl FnOnce() -> Result<f64>) -> Result<f64> {
    let select = format!("SELECT aid FROM /*+ EVENT */ pgbench_accounts WHERE abalance > {}", FORTUNE / 2);
    let waiting = thread::spawn(move || answer::query(&mut monitor, &select));
    thread::sleep(SETTLING);
    let rate = transfer()?;
    ensure!(!waiting.is_finished(), "the monitoring select has not waited: {:?}", waiting.join());
    let pay = |amount: i32| format!("UPDATE pgbench_accounts SET abalance = abalance + {amount} WHERE aid = 1");
    client.batch_execute(&pay(FORTUNE))?;
    let found = waiting.join().ok().context("the monitoring select's thread has crashed")??;
    client.batch_execute(&pay(-FORTUNE))?;
    answer::agree("the monitoring select", &found, &vec![vec!["1".into()]]).map(|()| rate)
}
