//! The Leaderboard on Weir and on PostgreSQL: setting it up, sending it votes, and checking it against the model.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use postgres::Client;
use tempfile::NamedTempFile;

use super::bank::CLIENT_THREADS;
use super::leaderboard_model::{BALLOTS, Ballot, Rules, replay};
use crate::answer;
use crate::options::Options;
use crate::process::output;
use crate::side::Server;

/// Enough for two eliminations, the second of which comes after about 102,100.
const VOTES_PER_SCALE: u64 = 104_000;
const RULES: Rules = Rules { contestants: 25, window: 100, slide: 10, threshold: 50_000 };
const BATCH: u64 = 1000;
const IDS: [i64; 2] = [1, 1 << 62];
const PHONES: [i64; 2] = [1_000_000_000, 9_999_999_999];

const EXAMPLE: &str = include_str!("../../../examples/leaderboard.sql");
const POSTGRES: &str = include_str!("leaderboard_postgres.sql");
const WEAK: &str = "WITH (batch = 'row', recovery = 'weak', owns = 'contestants, votes, counter, trending, removed')";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Design {
    Strong,
    Weak,
    /// PostgreSQL's: one call does all the steps.
    Procedure,
}

#[derive(Clone, Copy)]
pub enum Sending<'a> {
    /// A transaction for each vote, from pgbench.
    Singly { pgbench: &'a Path, clients: u32 },
    /// From one connection, as three arrays to a statement.
    InBatches,
}

/// One run, from no votes.
pub struct Show {
    pub client: Client,
    design: Design,
    rules: Rules,
    /// How many the server has acknowledged.
    sent: u64,
}

pub fn votes(options: &Options) -> u64 {
    options.scaled(VOTES_PER_SCALE)
}

impl Show {
    pub fn open(server: &Server, design: Design, options: &Options) -> Result<Show> {
        // A small run has its eliminations too.
        let rules = Rules { threshold: options.scaled(RULES.threshold).min(RULES.threshold), ..RULES };
        Ok(Show { client: server.start_afresh(&schema(design, rules.threshold)?)?, design, rules, sent: 0 })
    }

    /// Gives the votes a second, from the start until all their work is done.
    pub fn vote(&mut self, server: &Server, sending: Sending<'_>, votes: u64) -> Result<f64> {
        let start = match sending {
            Sending::Singly { pgbench, clients } => self.send_singly(server, pgbench, clients, votes)?,
            Sending::InBatches => self.send_in_batches(votes)?,
        };
        self.catch_up()?;
        Ok(self.sent as f64 / start.elapsed().as_secs_f64())
    }

    /// Waits for the dataflow, and then for the live views, which a read does.
    pub fn catch_up(&mut self) -> Result<()> {
        if self.design != Design::Procedure {
            self.client.batch_execute("CALL sys.drain()")?;
            self.client.batch_execute("SELECT count(*) FROM totals, by_state")?;
        }
        Ok(())
    }

    /// Fails unless every table and view is what the model makes of the ballots. Gives the share that was accepted.
    pub fn check(&mut self) -> Result<f64> {
        let rows = answer::query(&mut self.client, BALLOTS)?;
        let ballots = rows.iter().map(|row| Ballot::parse(row.iter().map(String::as_str)));
        let ballots = ballots.collect::<Option<Vec<_>>>().context("a ballot is not three numbers")?;
        ensure!(ballots.len() as u64 == self.sent, "there are {} of {} ballots", ballots.len(), self.sent);
        let outcome = replay(self.rules, &ballots);
        for (sql, wanted) in outcome.answers() {
            let found = answer::query(&mut self.client, sql)?;
            if !(found.is_empty() && wanted.is_empty()) {
                answer::agree(&format!("{sql}, against the model"), &found, &wanted)?;
            }
        }
        Ok(outcome.accepted as f64 / self.sent as f64)
    }

    fn send_singly(&mut self, server: &Server, pgbench: &Path, clients: u32, votes: u64) -> Result<Instant> {
        let statement = match self.design {
            Design::Procedure => "CALL vote(:id, :phone, :contestant)",
            _ => "INSERT INTO ballots VALUES (:id, :phone, :contestant) ON CONFLICT DO NOTHING",
        };
        let draws = [("id", IDS), ("phone", PHONES), ("contestant", [1, self.rules.contestants])];
        let draws = draws.map(|(name, [low, high])| format!("\\set {name} random({low}, {high})\n")).concat();
        let (script, each) = (NamedTempFile::with_prefix("weir-bench-")?, votes.div_ceil(clients.into()));
        fs::write(&script, format!("{draws}{statement};\n"))?;
        let mut command = server.client(pgbench);
        command.args(["--no-vacuum", "-M", "prepared", "--random-seed=1", "-t", &each.to_string()]);
        command.args(["-c", &clients.to_string(), "-j", &clients.min(CLIENT_THREADS).to_string()]);
        let start = Instant::now();
        output(command.arg("-f").arg(script.path()))?;
        self.sent += each * u64::from(clients);
        Ok(start)
    }

    fn send_in_batches(&mut self, votes: u64) -> Result<Instant> {
        let insert = self.client.prepare(
            "INSERT INTO ballots SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[]) ON CONFLICT DO NOTHING",
        )?;
        let (mut rng, start) = (Rng::with_seed(1), Instant::now());
        while self.sent < votes {
            let size = BATCH.min(votes - self.sent);
            let column = |[low, high]: [i64; 2]| Vec::from_iter((0..size).map(|_| rng.i64(low..=high)));
            let [ids, phones, contestants] = [IDS, PHONES, [1, self.rules.contestants]].map(column);
            self.client.execute(&insert, &[&ids, &phones, &contestants])?;
            self.sent += size;
        }
        Ok(start)
    }
}

impl Sending<'_> {
    pub fn name(self) -> String {
        match self {
            Sending::Singly { clients, .. } => format!("singly, clients {clients}"),
            Sending::InBatches => format!("{BATCH} to a batch, clients 1"),
        }
    }
}

/// Weir's is the example's, up to where that makes its own votes.
fn schema(design: Design, threshold: u64) -> Result<String> {
    let replace = |text: &str, old: &str, new: &str| {
        ensure!(text.matches(old).count() == 1, "the Leaderboard's SQL does not have \"{old}\" once");
        Ok(text.replace(old, new))
    };
    let (example, _) = EXAMPLE.split_once("-- The show:").context("the Leaderboard's SQL has no show")?;
    let text = match design {
        Design::Strong => example.to_owned(),
        Design::Weak => replace(example, "WITH (batch = 'row')", WEAK)?,
        Design::Procedure => POSTGRES.to_owned(),
    };
    replace(&text, "so_far % 250 = 0", &format!("so_far % {threshold} = 0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_design_takes_the_threshold() {
        for design in [Design::Strong, Design::Weak, Design::Procedure] {
            let sql = schema(design, 777).unwrap();
            assert!(sql.contains("% 777 = 0") && !sql.contains("setseed"));
            assert_eq!(sql.contains("'weak'"), design == Design::Weak);
        }
    }

    #[test]
    fn the_model_breaks_a_tie_and_frees_the_loser_s_phones() {
        let sent = [(7, 1), (7, 2), (8, 9), (8, 2), (8, 2), (8, 1), (9, 3), (6, 3)];
        let ballots = (1..).zip(sent).map(|(id, (phone, contestant))| Ballot { id, phone, contestant });
        let outcome = replay(Rules { contestants: 3, window: 2, slide: 3, threshold: 2 }, &Vec::from_iter(ballots));
        let answers = outcome.answers().map(|(_, rows)| Vec::from_iter(rows.iter().map(|row| row.join("|"))).join(" "));
        assert_eq!(answers, ["4", "2|2|1 4|3|1", "1", "1|2", "1|1", "1|XX|2", "1|7|1 6|8|1"]);
    }
}
