//! The Leaderboard with weak recovery against strong: its rate, its log, and its restart after a kill.

use anyhow::{Result, ensure};

use super::voting::{self, Design, Sending, Show};
use crate::install;
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{self, Contest, Unit, megabytes};
use crate::side::Server;

const SIDES: [&str; 2] = ["weak", "strong"];
const RATE: Unit = Unit::Rate("votes/s");

pub fn run(options: &Options) -> Result<()> {
    let (pgbench, rounds) = (install::postgres(options)?.join("bin/pgbench"), options.rounds);
    let singly = options.clients.iter().map(|&clients| Sending::Singly { pgbench: &pgbench, clients });
    for sending in singly.chain([Sending::InBatches]) {
        let title = format!("recovery, {} votes, {}", voting::votes(options), sending.name());
        let (mut logs, mut restarts) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
        let rates = rounds::measure(&title, SIDES, RATE, rounds, |side| {
            let [rate, log, restart] = vote_and_kill(options, [Design::Weak, Design::Strong][side], sending)?;
            logs[side].push(log);
            restarts[side].push(restart);
            Ok(rate)
        })?;
        let contests =
            [("rate", RATE, rates), ("log", Unit::Megabytes, logs), ("restart", Unit::Milliseconds, restarts)];
        for (name, unit, figures) in contests {
            println!("{}", Contest { title: &format!("{title}, {name}"), sides: SIDES, unit, rounds }.report(figures));
        }
    }
    Ok(())
}

/// The votes a second, the megabytes that they add to the log, and the milliseconds of the restart.
fn vote_and_kill(options: &Options, design: Design, sending: Sending<'_>) -> Result<[f64; 3]> {
    let mut server = Server::weir(options)?;
    let mut show = Show::open(&server, design, options)?;
    let (checkpoint, before) = (server.manifest()?, server.log_bytes()?);
    let rate = show.vote(&server, sending, voting::votes(options))?;
    show.check()?;
    let log = server.log_bytes()?.saturating_sub(before);
    ensure!(server.manifest()? == checkpoint, "a checkpoint has cut the log short; use a smaller --scale");

    let start = server.restart_weir(options, Stop::Kill)?;
    show.client = server.connect()?;
    show.catch_up()?;
    let restart = start.elapsed().as_secs_f64() * 1000.0;
    show.check()?;
    Ok([rate, megabytes(log), restart])
}
