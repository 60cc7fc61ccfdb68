//! How soon a change reaches a subscriber, and what many subscribers of one view cost.
//!
//! One writer commits a sale, and waits until every subscriber has the view's new row before it commits the next.

use std::io::BufRead;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use postgres::Client;

use crate::options::Options;
use crate::rounds::{self, Contest, Unit};
use crate::side::Server;
use crate::{answer, latencies};

const CROWD_PER_SCALE: u64 = 1000;
const STORES: u64 = 10;
const PATIENCE: Duration = Duration::from_secs(60);
const VIEW: &str = "SELECT store, count(*) AS sales, max(id) AS latest FROM sales GROUP BY store";

/// Times are in milliseconds, from sending `COMMIT`.
#[derive(Default)]
struct Round {
    commits: Vec<f64>,
    /// At the last subscriber.
    arrivals: Vec<f64>,
    /// The server's processor time, and the view's steps, for each commit.
    busy: f64,
    steps: f64,
}

/// The latest sale that a subscriber has heard of, and when.
type News = Result<(u64, Instant)>;

pub fn run(options: &Options) -> Result<()> {
    let (server, crowd) = (Server::weir(options)?, options.scaled(CROWD_PER_SCALE));
    let (duration, rounds, unit) = (Duration::from_secs(options.round_seconds()), options.rounds, Unit::Milliseconds);
    let names = [format!("{crowd} subscribers"), "one".to_owned()];
    let (sides, mut played) = (names.each_ref().map(String::as_str), [Vec::new(), Vec::new()]);
    let busy = rounds::measure("subscribers, processor time for a commit", sides, unit, rounds, |side| {
        let round = play(&server, [crowd, 1][side], duration)?;
        let busy = round.busy;
        played[side].push(round);
        Ok(busy)
    })?;
    let tails = |rounds: &[Round], times: fn(&Round) -> &[f64]| -> Result<Vec<f64>> {
        rounds.iter().map(|round| latencies::percentile(&mut times(round).to_vec(), 99)).collect()
    };
    for (side, played) in sides.iter().zip(&played).rev() {
        let title = format!("subscribers, {side}, p99");
        let contest = Contest { title: &title, sides: ["the commit", "the change's arrival"], unit, rounds };
        println!("{}", contest.report([tails(played, |it| &it.commits)?, tails(played, |it| &it.arrivals)?]));
    }
    let each = [Vec::from_iter(busy[0].iter().map(|busy| busy / crowd as f64)), busy[1].clone()];
    let title = "subscribers, processor time for a commit and a subscriber";
    println!("{}", Contest { title, sides, unit, rounds }.report(each));
    let [many, one] = played.map(|rounds| rounds.iter().map(|round| round.steps).fold(0.0, f64::max));
    println!("subscribers, the view's steps for a commit: {} {many:.2}, one {one:.2}", sides[0]);
    Ok(())
}

fn play(server: &Server, subscribers: u64, duration: Duration) -> Result<Round> {
    let mut client = server.start_afresh(&format!(
        "CREATE TABLE sales (id bigint PRIMARY KEY, store bigint NOT NULL);
         INSERT INTO sales VALUES (0, 0);
         CREATE LIVE VIEW totals AS {VIEW}"
    ))?;
    let (sender, news) = mpsc::channel();
    for _ in 0..subscribers {
        let (subscriber, sender) = (server.connect()?, sender.clone());
        thread::spawn(move || listen(subscriber, &sender).or_else(|error| sender.send(Err(error))));
    }
    let last_to_hear = |sale: u64| {
        (0..subscribers).try_fold(None, |last, _| {
            let (heard, time) = news.recv_timeout(PATIENCE).context("a subscriber has missed a change")??;
            ensure!(heard == sale, "a subscriber has heard of sale {heard} in place of {sale}");
            Ok(last.max(Some(time)))
        })
    };
    last_to_hear(0)?;

    let steps =
        |client: &mut Client| anyhow::Ok(answer::value(client, "SELECT steps FROM sys.live_views")?.parse::<f64>()?);
    let (mut round, earlier_steps, earlier_busy) = (Round::default(), steps(&mut client)?, server.busy_time()?);
    let start = Instant::now();
    for sale in (1..).take_while(|_| start.elapsed() < duration) {
        client.batch_execute(&format!("BEGIN; INSERT INTO sales VALUES ({sale}, {})", sale % STORES))?;
        let sent = Instant::now();
        client.batch_execute("COMMIT")?;
        round.commits.push(sent.elapsed().as_secs_f64() * 1000.0);
        round.arrivals.extend(last_to_hear(sale)?.map(|time| (time - sent).as_secs_f64() * 1000.0));
    }
    let commits = round.commits.len() as f64;
    round.busy = (server.busy_time()? - earlier_busy).as_secs_f64() * 1000.0 / commits;
    round.steps = (steps(&mut client)? - earlier_steps) / commits;
    // That ends each subscription with an error.
    client.batch_execute("DROP LIVE VIEW totals")?;
    for _ in 0..subscribers {
        ensure!(news.recv_timeout(PATIENCE)?.is_err(), "a subscriber has heard of a sale twice");
    }
    Ok(round)
}

/// Tells of each row that comes, and checks its count.
fn listen(mut client: Client, sender: &Sender<News>) -> Result<()> {
    for line in client.copy_out("COPY (SUBSCRIBE totals) TO STDOUT")?.lines() {
        let (line, time) = (line?, Instant::now());
        if let [_, "1", _, sales, latest] = Vec::from_iter(line.split('\t'))[..] {
            let (sales, latest): (u64, u64) = (sales.parse()?, latest.parse()?);
            ensure!(sales == latest / STORES + 1, "a subscriber has got the wrong row: {line}");
            sender.send(Ok((latest, time))).ok().context("the writer has gone")?;
        }
    }
    Ok(())
}
