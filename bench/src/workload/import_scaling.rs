//! The time and peak memory of `IMPORT` and `SYNC`, for some customers and for ten times as many.
//!
//! Every figure is divided by the millions of rows, so a ratio of 1 means that it grows just as fast as the data.

use std::time::Instant;

use anyhow::Result;

use super::customers::{self, Night};
use super::sync::{self, FIRST_NIGHT, SECOND_NIGHT};
use crate::answer;
use crate::install::quoted;
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{Contest, Unit, megabytes, rounded, turns};
use crate::side::Server;

const FIGURES: [(&str, Unit); 4] = [
    ("IMPORT's time", Unit::Milliseconds),
    ("IMPORT's peak memory", Unit::Megabytes),
    ("SYNC's time", Unit::Milliseconds),
    ("SYNC's peak memory", Unit::Megabytes),
];

pub fn run(options: &Options) -> Result<()> {
    let rows = [10, 1].map(|times| customers::rows(options).saturating_mul(times));
    let names = rows.map(|rows| format!("{rows} rows"));
    let mut figures: [[Vec<f64>; 2]; FIGURES.len()] = Default::default();
    for (round, side) in turns(options.rounds) {
        let measured = measure(options, rows[side])?;
        let wording = FIGURES.iter().zip(measured).map(|((name, _), figure)| format!("{name} {}", rounded(figure)));
        eprintln!("import-scaling, round {round}, {}: {}", names[side], Vec::from_iter(wording).join(", "));
        for (figures, figure) in figures.iter_mut().zip(measured) {
            figures[side].push(figure * 1e6 / rows[side] as f64);
        }
    }
    let sides = names.each_ref().map(String::as_str);
    for ((name, unit), figures) in FIGURES.into_iter().zip(figures) {
        let title = format!("import-scaling, {name}, per million rows");
        println!("{}", Contest { title: &title, sides, unit, rounds: options.rounds }.report(figures));
    }
    Ok(())
}

/// The `FIGURES`, on a new server. A peak includes the tables, but not what the server takes when it is empty.
fn measure(options: &Options, rows: u64) -> Result<[f64; FIGURES.len()]> {
    let [first, second] =
        [quoted(&customers::file(rows, Night::First)?), quoted(&customers::file(rows, Night::Second)?)];
    let mut server = Server::weir(options)?;
    let (mut client, empty) = (server.connect()?, server.resident_bytes()?);
    let peak = |server: &Server| anyhow::Ok(megabytes(server.peak_resident_bytes()?.saturating_sub(empty)));
    let start = Instant::now();
    let counts = answer::query(&mut client, &format!("IMPORT INTO staging FROM {first}"))?;
    let (import_time, import_peak) = (start.elapsed(), peak(&server)?);
    answer::agree("the counts of IMPORT", &counts, &vec![[rows, rows, 0].map(|count| count.to_string()).into()])?;

    client.batch_execute(&sync::statement("staging", FIRST_NIGHT))?;
    client.batch_execute(&format!("IMPORT INTO staging FROM {second} WITH (mode = 'replace')"))?;
    client.batch_execute("VACUUM ANALYZE")?;
    drop(client);
    // A process has only one peak.
    server.restart_weir(options, Stop::Clean)?;
    let (mut client, start) = (server.connect()?, Instant::now());
    client.batch_execute(&sync::statement("staging", SECOND_NIGHT))?;
    let (sync_time, sync_peak) = (start.elapsed(), peak(&server)?);
    sync::check_counts(&mut client, rows)?;
    Ok([import_time.as_secs_f64() * 1000.0, import_peak, sync_time.as_secs_f64() * 1000.0, sync_peak])
}
