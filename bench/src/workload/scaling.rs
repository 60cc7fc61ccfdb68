//! Load time, restart time and memory for a table with a primary key, and for another ten times as large.
//!
//! Every figure is divided by the millions of rows, so a ratio of 1 means that it grows just as fast as the data.

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use tempfile::NamedTempFile;

use crate::answer::{self, Rows};
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{Contest, Unit, median, megabytes, rounded, turns};
use crate::side::{Server, copy_in};

const ROWS_PER_SCALE: f64 = 1_000_000.0;
const CREATE: &str = "CREATE TABLE orders (id bigint PRIMARY KEY, customer int NOT NULL, amount numeric(12,2) NOT NULL, \
    placed date NOT NULL, status text NOT NULL, note text NOT NULL)";
const TOTALS: &str = "SELECT count(*), sum(id), sum(customer), sum(length(note)) FROM orders";
const STATUSES: [&str; 4] = ["open", "paid", "shipped", "returned"];
const WORDS: [&str; 12] =
    ["leave", "at", "the", "door", "gift", "wrap", "call", "before", "noon", "fragile", "second", "floor"];

const LOAD: usize = 0;
const RESTARTS: [usize; 2] = [1, 2];
const FIGURES: [(&str, Unit); 5] = [
    ("load", Unit::Milliseconds),
    ("restart after a kill", Unit::Milliseconds),
    ("restart after a clean stop", Unit::Milliseconds),
    ("memory in sys.tables", Unit::Megabytes),
    ("resident memory", Unit::Megabytes),
];

struct Data {
    rows: u64,
    file: NamedTempFile,
    /// The answer to `TOTALS`.
    totals: Rows,
}

pub fn run(options: &Options) -> Result<()> {
    let rows = (options.scale.unwrap_or(1.0) * ROWS_PER_SCALE).ceil() as u64;
    let data = [Data::generate(rows.saturating_mul(10), options.shuffled)?, Data::generate(rows, options.shuffled)?];
    let names = data.each_ref().map(|data| format!("{} rows", data.rows));
    let mut figures: [[Vec<f64>; 2]; FIGURES.len()] = Default::default();
    for (round, side) in turns(options.rounds) {
        let measured = measure(options, &data[side])?;
        let wording = FIGURES.iter().zip(measured).map(|((name, _), figure)| format!("{name} {}", rounded(figure)));
        eprintln!("scaling, round {round}, {}: {}", names[side], wording.collect::<Vec<_>>().join(", "));
        for (figures, figure) in figures.iter_mut().zip(measured) {
            figures[side].push(figure * 1e6 / data[side].rows as f64);
        }
    }
    figures.iter_mut().flatten().for_each(|figures| figures.sort_by(f64::total_cmp));
    let title = if options.shuffled { "scaling, keys shuffled" } else { "scaling, keys in order" };
    let sides = names.each_ref().map(String::as_str);
    for ((name, unit), figures) in FIGURES.into_iter().zip(figures.clone()) {
        let title = format!("{title}, {name}, per million rows");
        println!("{}", Contest { title: &title, sides, unit, rounds: options.rounds }.report(figures));
    }
    for restart in RESTARTS {
        let [large, small] = [0, 1].map(|side| median(&figures[LOAD][side]) / median(&figures[restart][side]));
        println!("{title}, load time over {}: {} {large:.1}, {} {small:.1}", FIGURES[restart].0, sides[0], sides[1]);
    }
    Ok(())
}

/// The `FIGURES`, on a new server.
fn measure(options: &Options, data: &Data) -> Result<[f64; FIGURES.len()]> {
    let mut server = Server::weir(options)?;
    let mut client = server.connect()?;
    client.batch_execute(CREATE)?;
    let (empty, start) = (server.resident_bytes()?, Instant::now());
    let loaded = copy_in(&mut client, "COPY orders FROM STDIN (FORMAT csv)", data.file.path())?;
    let load = start.elapsed();
    ensure!(loaded == data.rows, "{loaded} of {} rows were loaded", data.rows);
    let (after_kill, _) = restart(&mut server, options, Stop::Kill, data)?;
    let (after_stop, resident) = restart(&mut server, options, Stop::Clean, data)?;
    let counted = "SELECT memory_bytes + index_bytes FROM sys.tables WHERE name = 'orders'";
    let counted = answer::value(&mut server.connect()?, counted)?.parse()?;
    let [load, after_kill, after_stop] = [load, after_kill, after_stop].map(|taken| taken.as_secs_f64() * 1000.0);
    Ok([load, after_kill, after_stop, megabytes(counted), megabytes(resident.saturating_sub(empty))])
}

/// The time from the start of the process until it has found a row by its key, and its resident bytes then.
fn restart(server: &mut Server, options: &Options, how: Stop, data: &Data) -> Result<(Duration, u64)> {
    let start = server.restart_weir(options, how)?;
    let mut client = server.connect()?;
    let found = answer::value(&mut client, &format!("SELECT id FROM orders WHERE id = {}", data.rows))?;
    let (taken, resident) = (start.elapsed(), server.resident_bytes()?);
    ensure!(found == data.rows.to_string(), "a lookup of {} gives {found}", data.rows);
    answer::agree("the table against its file", &answer::query(&mut client, TOTALS)?, &data.totals)?;
    Ok((taken, resident))
}

impl Data {
    fn generate(rows: u64, is_shuffled: bool) -> Result<Data> {
        eprintln!("generating {rows} rows");
        let (mut rng, mut ids) = (Rng::with_seed(1), Vec::from_iter(1..=rows));
        if is_shuffled {
            rng.shuffle(&mut ids);
        }
        let (mut out, mut customers, mut letters) = (BufWriter::new(NamedTempFile::with_prefix("weir-bench-")?), 0, 0);
        for id in &ids {
            let (customer, cents, status) = (rng.u64(1..=100_000), rng.u32(..100_000), STATUSES[rng.usize(..4)]);
            let (month, day) = (rng.u8(1..=12), rng.u8(1..=28));
            let note = [(); 5].map(|()| WORDS[rng.usize(..WORDS.len())]).join(" ");
            writeln!(
                out,
                "{id},{customer},{}.{:02},2024-{month:02}-{day:02},{status},{note}",
                cents / 100,
                cents % 100
            )?;
            (customers, letters) = (customers + customer, letters + note.len() as u64);
        }
        let file = out.into_inner()?;
        // Or the system would write it out during a load, whose flushes would wait for that.
        file.as_file().sync_all()?;
        let totals = [rows, ids.iter().sum(), customers, letters].map(|total| total.to_string());
        Ok(Data { rows, file, totals: vec![totals.into()] })
    }
}
