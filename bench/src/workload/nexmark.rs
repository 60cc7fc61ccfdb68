//! Nexmark's queries, as live views and on Apache Flink, over the same files. Neither side is durable.
//!
//! A result is compared by its number of rows and a total for each column. Every run gives those of its integers and
//! times. Text and decimals would cost Flink time to add up, so they are compared in the warm-up.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use postgres::Client;
use postgres::types::Type;

use super::nexmark_data::{Events, KINDS, Kind};
use super::nexmark_queries::{QUERIES, Query};
use crate::answer;
use crate::options::Options;
use crate::rounds::{self, Contest, Unit, megabytes, rounded};
use crate::side::{Flink, Server};

const EVENTS_PER_SCALE: u64 = 5_000_000;
const WARM_UPS: usize = 2;
/// A warm-up has one event for so many of a round's, unless the query reads no bids and is short anyway.
const WARM_UP_SHARE: u64 = 5;
/// Flink's parallelism, and the connections that load Weir.
const PARALLELISM: usize = 2;
const DELAY: &str = "INTERVAL '4' SECOND";
const UNIT: Unit = Unit::Rate("events/s");

/// One run of a query on one side.
struct Run {
    time: Duration,
    totals: Vec<String>,
    peak_bytes: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let queries = options.choose(QUERIES.iter().collect(), |query| query.name)?;
    let events = Events::open(options.scaled(EVENTS_PER_SCALE))?;
    if options.alone {
        return queries.iter().try_for_each(|query| run_alone(options, query, &events));
    }
    let few = Events::open(options.scaled(EVENTS_PER_SCALE / WARM_UP_SHARE))?;
    let mut logarithms = 0.0;
    for query in &queries {
        let warm_up = if query.inputs.contains(&"bid") { &few } else { &events };
        logarithms += compare(options, query, &events, warm_up)?.ln();
    }
    let mean = (logarithms / queries.len() as f64).exp();
    println!("nexmark, geometric mean of {} queries: speed ratio {mean:.2}", queries.len());
    Ok(())
}

/// Prints the query's lines, and gives its ratio.
fn compare(options: &Options, query: &Query, events: &Events, few: &Events) -> Result<f64> {
    let (title, mut flink) = (format!("nexmark {}", query.name), Flink::start(options, PARALLELISM)?);
    let expected = on_weir(options, query, few, true).with_context(|| format!("{title}, warm-up, Weir"))?;
    for _ in 0..WARM_UPS {
        agree(&format!("{title}, warm-up"), &expected.totals, &on_flink(&mut flink, query, few, true)?.totals)?;
    }
    let (mut peaks, mut first) = ([0; 2], None);
    let contest = Contest { title: &title, sides: ["Weir", "Flink"], unit: UNIT, rounds: options.rounds };
    let mut figures = rounds::measure(&title, contest.sides, UNIT, options.rounds, |side| {
        let run = if side == 0 {
            on_weir(options, query, events, false)
        } else {
            on_flink(&mut flink, query, events, false)
        }?;
        agree(&title, first.get_or_insert_with(|| run.totals.clone()), &run.totals)?;
        peaks[side] = run.peak_bytes.max(peaks[side]);
        Ok(rate(query, events, &run))
    })?;
    figures.iter_mut().for_each(|figures| figures.sort_by(f64::total_cmp));
    let ratio = rounds::median(&figures[0]) / rounds::median(&figures[1]);
    let [ours, theirs] = peaks.map(|bytes| rounded(megabytes(bytes)));
    println!("{}; peak resident: Weir {ours} MB, Flink {theirs} MB", contest.report(figures));
    Ok(ratio)
}

fn run_alone(options: &Options, query: &Query, events: &Events) -> Result<()> {
    let run = on_weir(options, query, events, false).context(query.name)?;
    let [rate, peak] = [rate(query, events, &run), megabytes(run.peak_bytes)].map(rounded);
    println!("nexmark {}: Weir {rate} events/s, {} rows, peak resident {peak} MB", query.name, run.totals[0]);
    Ok(())
}

fn agree(what: &str, ours: &[String], theirs: &[String]) -> Result<()> {
    ensure!(ours[0] != "0", "{what}: the result has no rows to compare; raise --scale");
    answer::agree(what, &vec![ours.to_vec()], &vec![theirs.to_vec()])
}

fn inputs(query: &Query) -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().filter(|kind| query.inputs.contains(&kind.name))
}

fn rate(query: &Query, events: &Events, run: &Run) -> f64 {
    inputs(query).map(|kind| events.count(kind)).sum::<u64>() as f64 / run.time.as_secs_f64()
}

/// What follows `CREATE STREAM` on Weir, and `CREATE TABLE` on Flink.
fn definition(Kind { name, columns, event_time, .. }: &Kind) -> String {
    format!("{name} ({columns}, WATERMARK FOR {event_time} AS {event_time} - {DELAY})")
}

fn on_flink(flink: &mut Flink, query: &Query, events: &Events, is_thorough: bool) -> Result<Run> {
    let create = |kind| {
        let path = events.folder(kind).display().to_string().replace('\'', "''");
        let definition = definition(kind).replace(" text", " string");
        format!("CREATE TABLE {definition} WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{path}')")
    };
    let (time, totals) = flink.run(&Vec::from_iter(inputs(query).map(create)), query.sql, is_thorough)?;
    Ok(Run { time, totals, peak_bytes: flink.peak_resident_bytes()? })
}

fn on_weir(options: &Options, query: &Query, events: &Events, is_thorough: bool) -> Result<Run> {
    let server = Server::weir(options)?;
    let mut client = server.connect()?;
    for kind in inputs(query) {
        // Flink keeps none of its input.
        client
            .batch_execute(&format!("CREATE UNLOGGED STREAM {} WITH (retain = '1 millisecond')", definition(kind)))?;
    }
    let emit = if query.has_windows { " EMIT ON WINDOW CLOSE" } else { "" };
    client.batch_execute(&format!("CREATE LIVE VIEW answer AS {}{emit}", query.sql))?;
    let mut loaders = (0..PARALLELISM).map(|_| server.connect()).collect::<Result<Vec<_>>>()?;

    let (start, busy) = (Instant::now(), server.busy_time()?);
    load(&mut loaders, query, events)?;
    for kind in inputs(query) {
        client.batch_execute(&format!("ALTER STREAM {} ADVANCE WATERMARK TO '2025-01-01'", kind.name))?;
    }
    client.batch_execute("SELECT * FROM answer LIMIT 1")?;
    let (time, peak_bytes) = (start.elapsed(), server.peak_resident_bytes()?);
    eprintln!("{}: Weir was busy for {:.2?} in {time:.2?}", query.name, server.busy_time()? - busy);
    Ok(Run { time, totals: totals(&mut client, is_thorough)?, peak_bytes })
}

/// The loaders take the slices in turn, each as one transaction. A token goes round, so that they commit in order.
fn load(loaders: &mut [Client], query: &Query, events: &Events) -> Result<()> {
    let (mut senders, receivers): (Vec<_>, Vec<_>) = loaders.iter().map(|_| mpsc::channel()).unzip();
    senders[0].send(())?;
    senders.rotate_left(1);
    let share = |first: usize, client: &mut Client, turn: Receiver<()>, next: Sender<()>| {
        for slice in (first..events.slices()).step_by(PARALLELISM) {
            client.batch_execute("BEGIN")?;
            inputs(query).try_for_each(|kind| copy_slice(client, kind, events, slice))?;
            // The loader before has failed, and its error is the one to tell.
            let Ok(()) = turn.recv() else { break };
            client.batch_execute("COMMIT")?;
            let _ = next.send(());
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let parts = loaders.iter_mut().zip(receivers).zip(senders).enumerate();
        let threads =
            parts.map(|(first, ((client, turn), next))| scope.spawn(move || share(first, client, turn, next)));
        Vec::from_iter(threads).into_iter().try_for_each(|thread| thread.join().ok().context("a loader has crashed")?)
    })
}

fn copy_slice(client: &mut Client, kind: &Kind, events: &Events, slice: usize) -> Result<()> {
    let mut copy = client.copy_in(&format!("COPY {} FROM STDIN (FORMAT csv)", kind.name))?;
    for (path, bytes) in events.slice(kind, slice) {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(bytes.start))?;
        io::copy(&mut BufReader::with_capacity(1 << 16, file.take(bytes.end - bytes.start)), &mut copy)?;
    }
    Ok(copy.finish().map(drop)?)
}

/// As `FlinkDriver.java` takes them.
fn totals(client: &mut Client, is_thorough: bool) -> Result<Vec<String>> {
    let mut totals = vec!["count(*)".to_owned()];
    for column in client.prepare("SELECT * FROM answer")?.columns() {
        let name = column.name();
        totals.push(match *column.type_() {
            Type::INT8 => format!("sum({name})"),
            Type::TIMESTAMP => format!("sum(round(date_part('epoch', {name}) * 1000)::bigint % 86400000)"),
            Type::TEXT | Type::NUMERIC if !is_thorough => "0".into(),
            Type::TEXT => format!("sum(length({name}))"),
            Type::NUMERIC => format!("sum(trunc({name}))"),
            _ => bail!("a column of type {} has no total", column.type_()),
        });
    }
    Ok(answer::query(client, &format!("SELECT {} FROM answer", totals.join(", ")))?.concat())
}
