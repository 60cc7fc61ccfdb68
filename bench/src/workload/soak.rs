//! Memory, disk and speed over a long run of updates to a fixed set of rows, with and without an old snapshot.
//!
//! The log grows and is cut again, and deltas fill and are merged. So the run is split into periods, and their peaks
//! are compared: the last period's with the second's, as the first starts from a table that has no delta and no log.
//!
//! A machine's speed drifts over ten minutes. So the worn server ends by taking turns with a new one.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use postgres::Client;

use crate::answer::{self, Rows};
use crate::options::{Options, Snapshot};
use crate::rounds::{Contest, Unit, megabytes, rounded};
use crate::side::Server;

const ROWS_PER_SCALE: f64 = 100_000.0;
/// These take half of the updates.
const HOT_ROWS: i64 = 10;
const CLIENTS: u64 = 4;
/// Makes the log reach a checkpoint in every period.
const NOTE_BYTES: usize = 400;
const PERIODS: u32 = 5;
const SAMPLES_PER_PERIOD: u32 = 60;
const TURN: Duration = Duration::from_secs(2);
const TOTALS: &str = "SELECT count(*), sum(hits), sum(rank), max(note) FROM counters";
const FIGURES: [&str; 4] = ["updates/s", "peak resident MB", "peak MB in sys.tables", "peak disk MB"];

struct Subject {
    title: &'static str,
    client: Client,
    /// A connection that holds a snapshot from before the first update, and the totals that it saw then.
    reader: Option<(Client, Rows)>,
    server: Server,
    /// Those that have been acknowledged.
    updates: u64,
    /// The writers so far, which seed their random numbers.
    writers: u64,
    /// The `FIGURES` of each period.
    periods: Vec<[f64; FIGURES.len()]>,
}

/// Random text of one length, so that the rows need as much room at the end as at the start.
struct Notes {
    letters: String,
    rng: Rng,
}

pub fn run(options: &Options) -> Result<()> {
    let rows = ((options.scale.unwrap_or(1.0) * ROWS_PER_SCALE) as i64).max(HOT_ROWS);
    let snapshots: &[bool] = match options.snapshot {
        Snapshot::Without => &[false],
        Snapshot::With => &[true],
        Snapshot::Both => &[false, true],
    };
    let subjects = snapshots.iter().map(|holds| Subject::open(options, rows, *holds)).collect::<Result<Vec<_>>>()?;
    let duration = Duration::from_secs(options.seconds.unwrap_or(600));
    let soak = |mut subject: Subject| thread::spawn(move || subject.soak(rows, duration).map(|()| subject));
    let threads: Vec<_> = subjects.into_iter().map(soak).collect();
    // All are joined before any fails the run, so that every server is stopped.
    let outcomes: Vec<_> = threads.into_iter().map(|thread| thread.join()).collect();
    for outcome in outcomes {
        let worn = outcome.map_err(|_| anyhow!("a thread has panicked"))??;
        println!("{}", worn.report(duration));
        let title = format!("{}, afterwards", worn.title);
        let (sides, unit) = (["that server", "a new one"], Unit::TransactionsPerSecond);
        let mut pair = [worn, Subject::open(options, rows, false)?];
        let contest = Contest { title: &title, sides, unit, rounds: options.rounds };
        let line = contest.run(|side| pair[side].rate(rows))?;
        pair.iter_mut().try_for_each(|subject| subject.check(rows))?;
        println!("{line}");
    }
    Ok(())
}

impl Subject {
    fn open(options: &Options, rows: i64, holds_snapshot: bool) -> Result<Subject> {
        let server = Server::weir(options)?;
        let mut client = server.connect()?;
        client.batch_execute("CREATE TABLE counters (id bigint PRIMARY KEY, hits bigint, rank bigint, note text)")?;
        let (mut copy, mut notes) = (client.copy_in("COPY counters FROM STDIN")?, Notes::new(CLIENTS));
        (1..=rows).try_for_each(|id| writeln!(copy, "{id}\t0\t{id}\t{}", notes.take()))?;
        copy.finish()?;
        client.batch_execute("CREATE INDEX ON counters (rank)")?;
        client.batch_execute("CHECKPOINT")?;
        let hold = || {
            let mut reader = server.connect()?;
            reader.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ")?;
            answer::query(&mut reader, TOTALS).map(|totals| (reader, totals))
        };
        let reader = holds_snapshot.then(hold).transpose()?;
        let title = if holds_snapshot { "soak beside a snapshot" } else { "soak" };
        Ok(Subject { title, client, reader, server, updates: 0, writers: 0, periods: Vec::new() })
    }

    fn soak(&mut self, rows: i64, duration: Duration) -> Result<()> {
        self.under_load(rows, duration, |subject, start, updates| {
            (1..=PERIODS).try_for_each(|number| subject.watch(start + duration * number / PERIODS, updates))
        })
    }

    fn rate(&mut self, rows: i64) -> Result<f64> {
        let before = self.updates;
        self.under_load(rows, TURN, |_, _, _| Ok(()))?;
        Ok((self.updates - before) as f64 / TURN.as_secs_f64())
    }

    /// `meanwhile` is given the writers' start and their count of updates.
    fn under_load(
        &mut self,
        rows: i64,
        duration: Duration,
        meanwhile: impl FnOnce(&mut Subject, Instant, &AtomicU64) -> Result<()>,
    ) -> Result<()> {
        let writers = (0..CLIENTS).map(|_| self.server.connect()).collect::<Result<Vec<_>>>()?;
        let (start, updates) = (Instant::now(), &AtomicU64::new(0));
        thread::scope(|scope| {
            let spawn = |(seed, writer)| scope.spawn(move || update(writer, seed, rows, start + duration, updates));
            let threads: Vec<_> = (self.writers..).zip(writers).map(spawn).collect();
            meanwhile(self, start, updates)?;
            threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a writer has panicked"))?)
        })?;
        (self.updates, self.writers) = (self.updates + updates.load(Relaxed), self.writers + CLIENTS);
        Ok(())
    }

    fn report(&self, duration: Duration) -> String {
        let lines = FIGURES.iter().enumerate().map(|(at, name)| {
            let figures: Vec<_> = self.periods.iter().map(|period| period[at]).collect();
            let ratio = figures[figures.len() - 1] / figures[1];
            let figures = figures.into_iter().map(rounded).collect::<Vec<_>>().join(", ");
            format!("{}, {duration:?}, {name}: {figures}; last over second {ratio:.2}", self.title)
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Samples one period.
    fn watch(&mut self, end: Instant, updates: &AtomicU64) -> Result<()> {
        let (start, before, mut peaks) = (Instant::now(), updates.load(Relaxed), [0; 3]);
        for left in (1..=SAMPLES_PER_PERIOD).rev() {
            thread::sleep(end.saturating_duration_since(Instant::now()) / left);
            let counted = "SELECT memory_bytes + index_bytes FROM sys.tables WHERE name = 'counters'";
            let counted = answer::value(&mut self.client, counted)?.parse()?;
            let sample = [self.server.resident_bytes()?, counted, self.server.disk_bytes()?];
            peaks = [0, 1, 2].map(|at| sample[at].max(peaks[at]));
        }
        let rate = (updates.load(Relaxed) - before) as f64 / start.elapsed().as_secs_f64();
        let [resident, counted, disk] = peaks.map(megabytes);
        let period = [rate, resident, counted, disk];
        let figures: Vec<_> =
            period.iter().zip(FIGURES).map(|(figure, name)| format!("{} {name}", rounded(*figure))).collect();
        self.periods.push(period);
        eprintln!("{}, period {}: {}", self.title, self.periods.len(), figures.join(", "));
        Ok(())
    }

    fn check(&mut self, rows: i64) -> Result<()> {
        let updates = self.updates;
        let totals = answer::query(&mut self.client, "SELECT count(*), sum(hits) FROM counters")?;
        answer::agree("the rows and their updates", &totals, &vec![vec![rows.to_string(), updates.to_string()]])?;
        let Some((reader, totals)) = &mut self.reader else { return Ok(()) };
        answer::agree("the old snapshot against what it first saw", &answer::query(reader, TOTALS)?, totals)?;
        for id in [1, HOT_ROWS, rows] {
            let found = answer::query(reader, &format!("SELECT id, hits FROM counters WHERE rank = {id}"))?;
            answer::agree("the old snapshot through the index", &found, &vec![vec![id.to_string(), "0".into()]])?;
        }
        Ok(())
    }
}

impl Notes {
    fn new(seed: u64) -> Notes {
        let mut rng = Rng::with_seed(seed);
        Notes { letters: std::iter::repeat_with(|| rng.alphanumeric()).take(1 << 20).collect(), rng }
    }

    fn take(&mut self) -> &str {
        &self.letters[self.rng.usize(..self.letters.len() - NOTE_BYTES)..][..NOTE_BYTES]
    }
}

/// Each update is a commit, and changes a plain column, an indexed one and a text.
fn update(mut client: Client, seed: u64, rows: i64, end: Instant, updates: &AtomicU64) -> Result<()> {
    let statement = client.prepare("UPDATE counters SET hits = hits + 1, rank = $2, note = $3 WHERE id = $1")?;
    let (mut rng, mut notes) = (Rng::with_seed(seed), Notes::new(seed));
    while Instant::now() < end {
        let among = if rng.bool() { HOT_ROWS } else { rows };
        let changed = client.execute(&statement, &[&rng.i64(1..=among), &rng.i64(0..1 << 40), &notes.take()])?;
        ensure!(changed == 1, "an update did not touch exactly one row");
        updates.fetch_add(1, Relaxed);
    }
    Ok(())
}
