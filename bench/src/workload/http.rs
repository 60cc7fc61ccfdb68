//! The HTTP routes: a call and a load against the same over PostgreSQL's protocol, and the real-time services.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value as Json, json};

use super::lookups::{self, ARGUMENTS};
use super::matching::{self, Written};
use crate::answer;
use crate::latencies::percentile;
use crate::messy::{self, Dice, Set};
use crate::options::Options;
use crate::rounds::{Contest, Unit, median, megabytes, rounded};
use crate::side::{Http, Server, Wire};

const JSON: &str = "application/json";
const ROWS_PER_SCALE: u64 = 2_000_000;
/// The rows of a request, and how many requests a round has at most.
const BATCHES: [(u64, u64); 3] = [(100_000, u64::MAX), (1000, 1000), (1, 5000)];
const STREAM: &str = "CREATE STREAM calls \
    (id bigint, at timestamptz, operator int, region text, caller text, wait_s int, cost numeric(10, 2), resolved bool)";
const CHECKSUM: &str = "SELECT count(*), sum(id), min(at), max(at), sum(operator), count(DISTINCT region), \
    sum(length(caller)), sum(wait_s), sum(cost), count(*) FILTER (WHERE resolved) FROM calls";
const SERVICE_CLIENTS: [usize; 3] = [1, 10, 50];

/// What all clients have done in a round.
struct Load {
    rate: f64,
    /// Of each call, in milliseconds.
    times: Vec<f64>,
}

pub fn run_call(options: &Options) -> Result<()> {
    let (server, port) = Server::weir_with_http(options)?;
    server.connect()?.batch_execute("CREATE FUNCTION plus_one(n int) RETURNS int LANGUAGE sql AS 'SELECT n + 1'")?;
    let call = |n: usize| [n.to_string(), format!("{{\"n\":{n}}}"), (n + 1).to_string()].map(String::into_bytes);
    let calls = Vec::from_iter((0..ARGUMENTS).map(call));
    for clients in options.clients.iter().map(|clients| *clients as usize) {
        let title = format!("http-call, {clients} clients");
        let (sides, unit) = (["/v1/call", "a prepared SELECT"], Unit::Rate("calls/s"));
        let by_wire = || Wire::connect(&server).and_then(|mut it| it.prepare("SELECT plus_one($1)").map(|()| it));
        let report = Contest { title: &title, sides, unit, rounds: options.rounds }.run(|side| {
            let right =
                |is_right: bool| is_right.then_some(()).ok_or_else(|| anyhow!("a call has given a wrong value"));
            let load = match side {
                0 => drive(options, clients, &|| Http::connect(&server, port), &|http, at| {
                    right(http.post("/v1/call/plus_one", JSON, &calls[at][1])?.trim_ascii() == calls[at][2])
                }),
                _ => drive(options, clients, &by_wire, &|wire, at| right(wire.call(&calls[at][0], &calls[at][2])?)),
            };
            Ok(load?.rate)
        })?;
        println!("{report}");
    }
    Ok(())
}

pub fn run_ingest(options: &Options) -> Result<()> {
    let (server, port) = Server::weir_with_http(options)?;
    for (batch, most) in BATCHES {
        let batch = batch.min(options.scaled(ROWS_PER_SCALE));
        let requests = (options.scaled(ROWS_PER_SCALE) / batch).min(options.scaled(most.min(u32::MAX.into())));
        let mut dice = Dice::of("calls", 0);
        let bodies =
            (0..requests).map(|request| calls(request * batch, batch, &mut dice)).collect::<Result<Vec<_>>>()?;
        let size = |side: usize| rounded(megabytes(bodies.iter().map(|body| body[side].len() as u64).sum()));
        let title = format!("http-ingest, {requests} batches of {batch}, {} and {} MB", size(0), size(1));
        let (sides, unit, mut sums) = (["JSON lines", "COPY"], Unit::Rate("rows/s"), Vec::new());
        let report = Contest { title: &title, sides, unit, rounds: options.rounds }.run(|side| {
            let mut client = server.start_afresh(STREAM)?;
            let (mut http, mut wire) = (Http::connect(&server, port)?, Wire::connect(&server)?);
            // The first request of a role hashes its password.
            http.post("/v1/streams/calls", JSON, b"[]")?;
            let start = Instant::now();
            bodies.iter().try_for_each(|[lines, csv]| match side {
                0 => http.post("/v1/streams/calls", "application/x-ndjson", lines).map(drop),
                _ => wire.copy("COPY calls FROM STDIN (FORMAT csv)", csv),
            })?;
            let taken = start.elapsed();
            sums.push(answer::query(&mut client, CHECKSUM)?);
            Ok((requests * batch) as f64 / taken.as_secs_f64())
        })?;
        ensure!(sums[0][0][0] == (requests * batch).to_string(), "the stream has {} rows", sums[0][0][0]);
        sums.iter().try_for_each(|sum| answer::agree("the rows added", sum, &sums[0]))?;
        println!("{report}");
    }
    Ok(())
}

pub fn run_services(options: &Options) -> Result<()> {
    let (written, (server, port)) =
        (Written::new(messy::people(matching::people(options)))?, Server::weir_with_http(options)?);
    let (set, mut dice) = (&written.set, Dice::of("lookups", 0));
    lookups::create_matcher(&written, &server, &mut server.connect()?, "services")?;
    let ids = Vec::from_iter((0..ARGUMENTS).map(|_| lookups::known_by_name(set, &mut dice)));
    let probes =
        ids.iter().map(|id| format!("[\"same\", {}]", lookups::misspelt(set, *id, set.columns.len(), &mut dice)));
    let addresses =
        |abroad| Vec::from_iter(messy::addresses(ARGUMENTS, abroad).iter().map(|it| json!([it]).to_string()));
    let services = [
        ("US address", "/v1/call/cleanse_address", addresses(0)),
        ("world address", "/v1/call/cleanse_address", addresses(100)),
        ("duplicate check", "/v1/call/find_matches", probes.collect()),
    ];
    for (name, path, bodies) in services {
        // This also loads the models and the gazetteer, before any call is timed.
        let (mut http, mut hits) = (Http::connect(&server, port)?, 0);
        let checked = options.scaled(2000).clamp(100, ARGUMENTS as u64) as usize;
        for (body, id) in bodies.iter().zip(&ids).take(checked) {
            hits += usize::from(is_hit(&serde_json::from_slice(http.post(path, JSON, body.as_bytes())?)?, set, *id));
        }
        ensure!(2 * hits > checked, "only {hits} of {checked} calls of {name} give what is wanted");
        println!(
            "services, {name}: {:.1}% of {checked} calls give what is wanted",
            100.0 * hits as f64 / checked as f64
        );
        for clients in SERVICE_CLIENTS {
            let (mut rates, mut times) = (Vec::new(), Vec::new());
            for round in 1..=options.rounds {
                let call = |http: &mut Http, at: usize| http.post(path, JSON, bodies[at].as_bytes()).map(drop);
                let load = drive(options, clients, &|| Http::connect(&server, port), &call)?;
                eprintln!("services, {name}, {clients} clients, round {round}: {} calls/s", rounded(load.rate));
                rates.push(load.rate);
                times.extend(load.times);
            }
            rates.sort_by(f64::total_cmp);
            let [low, rate, high] = [rates[0], median(&rates), rates[rates.len() - 1]].map(rounded);
            let [p50, p99] = [percentile(&mut times, 50)?, percentile(&mut times, 99)?].map(rounded);
            println!(
                "services, {name}, {clients} clients: {rate} calls/s ({low} to {high}), p50 {p50} ms, p99 {p99} ms"
            );
        }
    }
    Ok(())
}

/// Each client has a thread, starts at an argument of its own, and calls again as soon as it has its answer.
fn drive<C: Send>(
    options: &Options,
    clients: usize,
    connect: &dyn Fn() -> Result<C>,
    call: &(dyn Fn(&mut C, usize) -> Result<()> + Sync),
) -> Result<Load> {
    let ready = (0..clients).map(|_| connect().and_then(|mut client| call(&mut client, 0).map(|()| client)));
    let ready = ready.collect::<Result<Vec<_>>>()?;
    let (start, length) = (Instant::now(), Duration::from_secs(options.round_seconds()));
    let run = |number: usize, mut client: C| -> Result<Vec<f64>> {
        let (mut times, mut last) = (Vec::new(), Instant::now());
        while last - start < length {
            call(&mut client, (number * ARGUMENTS / clients + times.len()) % ARGUMENTS)?;
            let sent = std::mem::replace(&mut last, Instant::now());
            times.push((last - sent).as_secs_f64() * 1000.0);
        }
        Ok(times)
    };
    let times = std::thread::scope(|scope| {
        let spawn = |(number, client)| scope.spawn(move || run(number, client));
        let threads = Vec::from_iter(ready.into_iter().enumerate().map(spawn));
        threads
            .into_iter()
            .map(|it| it.join().map_err(|_| anyhow!("a client has panicked"))?)
            .collect::<Result<Vec<_>>>()
    })?;
    let (taken, times) = (start.elapsed(), times.concat());
    Ok(Load { rate: times.len() as f64 / taken.as_secs_f64(), times })
}

/// An address has a city and a street or box. The best match is of the person that the probe was made from.
fn is_hit(answer: &Json, set: &Set, id: usize) -> bool {
    let Some(rows) = answer.as_array() else {
        return answer["city"].is_string() && (answer["street"].is_string() || answer["po_box"].is_string());
    };
    let found = rows.iter().filter_map(|row| row["score"].as_f64().zip(row["key"].as_u64()));
    let best = found.min_by(|a, b| b.0.total_cmp(&a.0));
    best.is_some_and(|(_, key)| set.records[key as usize].truth == set.records[id].truth)
}

/// The same rows as JSON lines and as CSV.
fn calls(first: u64, count: u64, dice: &mut Dice) -> Result<[Vec<u8>; 2]> {
    let (mut lines, mut csv) = (Vec::new(), Vec::new());
    for id in first..first + count {
        let (seconds, millis) = (id / 100 % 86_400, id % 100 * 10);
        let at = format!("2026-03-02T{:02}:{:02}:{:02}.{millis:03}Z", seconds / 3600, seconds / 60 % 60, seconds % 60);
        let (operator, region) = (dice.below(500), dice.pick(&["north", "south", "east", "west", "overseas"]));
        let (caller, wait, resolved) = (format!("+1{}", dice.digits(10)), dice.below(600), dice.percent(80));
        let cost = format!("{}.{}", dice.below(40), dice.digits(2));
        writeln!(csv, "{id},{at},{operator},{region},{caller},{wait},{cost},{resolved}")?;
        writeln!(
            lines,
            "{{\"id\":{id},\"at\":\"{at}\",\"operator\":{operator},\"region\":\"{region}\",\"caller\":\"{caller}\",\
             \"wait_s\":{wait},\"cost\":{cost},\"resolved\":{resolved}}}"
        )?;
    }
    Ok([lines, csv])
}
