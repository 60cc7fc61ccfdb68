//! The Leaderboard as a dataflow, against one procedure on PostgreSQL.
//!
//! A vote gets cheaper as contestants go, and a dataflow may fall behind. So every run has the same number of votes,
//! starts from none, and lasts until the last has had all its effects.

use anyhow::Result;

use super::voting::{self, Design, Sending, Show};
use crate::install;
use crate::options::Options;
use crate::rounds::{self, Contest, Unit};
use crate::side::Server;

pub fn run(options: &Options) -> Result<()> {
    let prefix = install::postgres(options)?;
    let (weir, postgres, pgbench) =
        (Server::weir(options)?, Server::postgres(options, &prefix)?, prefix.join("bin/pgbench"));
    let (votes, unit, rounds) = (voting::votes(options), Unit::Rate("votes/s"), options.rounds);
    for &clients in &options.clients {
        let singly = Sending::Singly { pgbench: &pgbench, clients };
        let runs = [
            (&weir, Design::Strong, singly),
            (&postgres, Design::Procedure, singly),
            (&weir, Design::Strong, Sending::InBatches),
        ];
        let names = runs.map(|(server, _, sending)| format!("{} ({})", server.name, sending.name()));
        let (names, title) = (names.each_ref().map(String::as_str), format!("leaderboard, {votes} votes"));
        let mut shares = [0.0; 3];
        let rates = rounds::measure(&title, names, unit, rounds, |side| {
            let (server, design, sending) = runs[side];
            let mut show = Show::open(server, design, options)?;
            let rate = show.vote(server, sending, votes)?;
            shares[side] += show.check()? / f64::from(rounds);
            // Leaves the server nothing to tidy up during another's turn.
            server.start_afresh("")?;
            Ok(rate)
        })?;
        for side in [0, 2] {
            let contest = Contest { title: &title, sides: [names[side], names[1]], unit, rounds };
            let [ours, theirs] = [shares[side], shares[1]].map(|share| share * 100.0);
            let line = contest.report([rates[side].clone(), rates[1].clone()]);
            println!("{line}; accepted {ours:.1}% and {theirs:.1}%");
        }
    }
    Ok(())
}
