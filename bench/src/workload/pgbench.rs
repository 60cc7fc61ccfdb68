//! pgbench's built-in scripts, on Weir and on PostgreSQL, from the same client.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use postgres::Client;

use crate::options::Options;
use crate::process::output;
use crate::rounds::{Contest, Unit};
use crate::side::Server;
use crate::{answer, install};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Script {
    SelectOnly,
    Tpcb,
}

const DEFAULT_SCALE: f64 = 10.0;
const CLIENTS: [&str; 7] = ["--no-vacuum", "-c", "8", "-j", "2", "-M", "prepared"];
/// With one seed both sides get the same transfers, whose order does not change the balances.
const SEEDED_TRANSFERS: [&str; 5] = ["-b", "tpcb-like", "-t", "100", "--random-seed=1"];
const CHANGED_ACCOUNTS: &str = "SELECT aid, abalance FROM pgbench_accounts WHERE abalance <> 0 ORDER BY aid";
const COMPARED: [&str; 4] = [
    CHANGED_ACCOUNTS,
    "SELECT count(*), sum(aid), sum(bid) FROM pgbench_accounts",
    "SELECT tid, tbalance FROM pgbench_tellers ORDER BY tid",
    "SELECT bid, bbalance FROM pgbench_branches ORDER BY bid",
];

struct Bank<'a> {
    server: &'a Server,
    pgbench: &'a Path,
    client: Client,
    /// How many transfers the server has acknowledged.
    transfers: u64,
}

pub fn run(options: &Options, script: Script) -> Result<()> {
    let scale = options.scale.unwrap_or(DEFAULT_SCALE);
    ensure!(scale.fract() == 0.0, "pgbench's scale is a whole number");
    let prefix = install::postgres(options)?;
    let pgbench = prefix.join("bin/pgbench");
    let servers = [Server::weir(options)?, Server::postgres(&prefix)?];
    let open = |server| Bank::open(server, &pgbench, scale).with_context(|| format!("loading {}", server.name));
    let mut banks = [open(&servers[0])?, open(&servers[1])?];
    for sql in COMPARED {
        let [ours, theirs] = banks.each_mut().map(|bank| answer::query(&mut bank.client, sql));
        answer::agree(sql, &ours?, &theirs?)?;
    }

    let (workload, builtin) =
        if script == Script::Tpcb { ("tpcb", "tpcb-like") } else { ("select-only", "select-only") };
    let contest = Contest {
        title: &format!("{workload}, scale {scale}"),
        sides: servers.each_ref().map(|server| server.name.as_str()),
        unit: Unit::TransactionsPerSecond,
        rounds: options.rounds,
    };
    let report = contest.run(|side| {
        let bank = &mut banks[side];
        let (count, rate) = bank.pgbench(&["-b", builtin, "-T", &options.seconds.to_string()])?;
        bank.transfers += if script == Script::Tpcb { count } else { 0 };
        bank.audit()?;
        Ok(rate)
    })?;
    println!("{report}");
    Ok(())
}

impl<'a> Bank<'a> {
    fn open(server: &'a Server, pgbench: &'a Path, scale: f64) -> Result<Bank<'a>> {
        eprintln!("loading {}", server.name);
        output(server.client(pgbench).args(["-i", "-I", "dtGvp", "-s", &scale.to_string()]))?;
        let mut bank = Bank { server, pgbench, client: server.connect()?, transfers: 0 };
        bank.transfers = bank.pgbench(&SEEDED_TRANSFERS)?.0;
        bank.check_lookups()?;
        bank.audit()?;
        bank.client.batch_execute("CHECKPOINT")?;
        Ok(bank)
    }

    /// How many transactions succeeded, and their rate.
    fn pgbench(&self, arguments: &[&str]) -> Result<(u64, f64)> {
        let report = output(self.server.client(self.pgbench).args(CLIENTS).args(arguments))?;
        let figure = |label: &str| {
            let rest = report.lines().find_map(|line| line.strip_prefix(label));
            rest.and_then(|rest| rest.split([' ', '/']).next()).with_context(|| format!("no \"{label}\" in:\n{report}"))
        };
        ensure!(figure("number of failed transactions: ")? == "0", "transactions failed:\n{report}");
        Ok((figure("number of transactions actually processed: ")?.parse()?, figure("tps = ")?.parse()?))
    }

    /// pgbench ignores what its point query returns, so that is compared with a scan here.
    fn check_lookups(&mut self) -> Result<()> {
        let lookup = self.client.prepare("SELECT abalance FROM pgbench_accounts WHERE aid = $1")?;
        for account in answer::query(&mut self.client, CHANGED_ACCOUNTS)? {
            let balance: i32 = self.client.query_one(&lookup, &[&account[0].parse::<i32>()?])?.try_get(0)?;
            ensure!(balance.to_string() == account[1], "a lookup gives {balance} where a scan gives {account:?}");
        }
        Ok(())
    }

    /// Every transfer is in the history once, and in the balance of an account, a teller and a branch.
    fn audit(&mut self) -> Result<()> {
        let recorded = answer::value(&mut self.client, "SELECT count(*) FROM pgbench_history")?;
        ensure!(recorded == self.transfers.to_string(), "the history has {recorded} of {} transfers", self.transfers);
        let moved = answer::value(&mut self.client, "SELECT sum(delta) FROM pgbench_history")?;
        for (table, column) in [("accounts", "abalance"), ("tellers", "tbalance"), ("branches", "bbalance")] {
            let total = answer::value(&mut self.client, &format!("SELECT sum({column}) FROM pgbench_{table}"))?;
            ensure!(total == moved, "the books do not balance: the {table} hold {total}, the history {moved}");
        }
        Ok(())
    }
}
