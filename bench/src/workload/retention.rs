//! The memory of a stream that is at its retention, under steady input, with a dataflow and two windows on it.
//!
//! Rows expire and are merged away in bursts. So the run is split into periods, and their peaks are compared: the last
//! period's with the second's, as the stream is still filling in the first.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use postgres::{Client, Statement};

use crate::answer;
use crate::options::Options;
use crate::rounds::{megabytes, rounded};
use crate::side::Server;

const ROWS_A_SECOND_PER_SCALE: u64 = 20_000;
const BATCHES_A_SECOND: u32 = 100;
const BATCHES_PER_SAMPLE: u32 = 10;
const PERIODS: u32 = 6;
const SENSORS: i64 = 100;
/// The size and the slide of the window by rows.
const WINDOW_ROWS: i64 = 1000;
const FIGURES: [&str; 5] = ["rows/s", "peak rows kept", "peak lag", "peak MB in sys.memory", "peak resident MB"];
const SAMPLE: &str = "SELECT s.rows, d.lag, m.used_bytes FROM sys.streams s, sys.dataflows d, sys.memory m";

struct Feed {
    client: Client,
    server: Server,
    insert: Statement,
    batch_rows: i64,
    sent: i64,
}

pub fn run(options: &Options) -> Result<()> {
    let duration = Duration::from_secs(options.seconds.unwrap_or(90));
    let (period, retain) = (duration / PERIODS, duration / PERIODS / 3);
    let mut feed = Feed::open(options, retain)?;
    let (title, mut periods) = (format!("retention of {retain:.1?}, {duration:?}"), Vec::new());
    for number in 1..=PERIODS {
        let figures = feed.watch(period)?;
        let named = figures.iter().zip(FIGURES).map(|(figure, name)| format!("{} {name}", rounded(*figure)));
        eprintln!("{title}, period {number}: {}", Vec::from_iter(named).join(", "));
        periods.push(figures);
    }
    feed.check()?;
    for (at, name) in FIGURES.iter().enumerate() {
        let figures = Vec::from_iter(periods.iter().map(|period| rounded(period[at]))).join(", ");
        let (second, last) = (periods[1][at], periods[periods.len() - 1][at]);
        let ratio = if second > 0.0 { format!("; last over second {:.2}", last / second) } else { String::new() };
        println!("{title}, {name}: {figures}{ratio}");
    }
    Ok(())
}

impl Feed {
    fn open(options: &Options, retain: Duration) -> Result<Feed> {
        let server = Server::weir(options)?;
        let mut client = server.start_afresh(&format!(
            "CREATE STREAM readings (
                 id bigint PRIMARY KEY, sensor int, at timestamptz, note text, WATERMARK FOR at AS at
             ) WITH (retain = '{} milliseconds');
             CREATE TABLE sensors (id int PRIMARY KEY, readings bigint);
             CREATE TABLE tally (by_time bigint, by_rows bigint);
             INSERT INTO tally VALUES (0, 0);
             CREATE DATAFLOW watch (
                 WINDOW last_seconds ON readings RANGE INTERVAL '2 seconds' SLIDE INTERVAL '1 second',
                 WINDOW last_rows ON readings ROWS {WINDOW_ROWS} SLIDE {WINDOW_ROWS},
                 STEP count ON readings AS
                     INSERT INTO sensors SELECT sensor, count(*) FROM readings GROUP BY sensor
                     ON CONFLICT (id) DO UPDATE SET readings = sensors.readings + excluded.readings,
                 STEP by_time ON last_seconds AS UPDATE tally SET by_time = by_time + (SELECT count(*) FROM last_seconds),
                 STEP by_rows ON last_rows AS UPDATE tally SET by_rows = by_rows + (SELECT count(*) FROM last_rows)
             )",
            retain.as_millis()
        ))?;
        // Event time goes by the count of rows, so that no step of the machine's clock can make one late.
        let batch_rows = options.scaled(ROWS_A_SECOND_PER_SCALE).div_ceil(BATCHES_A_SECOND.into()) as i64;
        let rate = batch_rows * i64::from(BATCHES_A_SECOND);
        let insert = client.prepare(&format!(
            "INSERT INTO readings SELECT n, n % {SENSORS}, to_timestamp(n::float8 / {rate}), md5(n::text)
             FROM generate_series($1::bigint + 1, $1::bigint + {batch_rows}) n"
        ))?;
        Ok(Feed { client, server, insert, batch_rows, sent: 0 })
    }

    /// Sends batches at a steady pace for one period, and gives its `FIGURES`.
    fn watch(&mut self, period: Duration) -> Result<[f64; FIGURES.len()]> {
        let (start, before, mut peaks) = (Instant::now(), self.sent, [0; 4]);
        for batch in (0_u32..).take_while(|_| start.elapsed() < period) {
            self.client.execute(&self.insert, &[&self.sent])?;
            self.sent += self.batch_rows;
            if batch.is_multiple_of(BATCHES_PER_SAMPLE) {
                let counted = answer::query(&mut self.client, SAMPLE)?.concat();
                let mut sample = counted.iter().map(|figure| figure.parse()).collect::<Result<Vec<u64>, _>>()?;
                sample.push(self.server.resident_bytes()?);
                peaks.iter_mut().zip(sample).for_each(|(peak, figure)| *peak = figure.max(*peak));
            }
            thread::sleep((Duration::from_secs(1) * (batch + 1) / BATCHES_A_SECOND).saturating_sub(start.elapsed()));
        }
        let [kept, lag, counted, resident] = peaks;
        let rate = (self.sent - before) as f64 / start.elapsed().as_secs_f64();
        Ok([rate, kept as f64, lag as f64, megabytes(counted), megabytes(resident)])
    }

    /// Rows have expired, and yet each was counted once, in two slides by time and in one by rows.
    fn check(&mut self) -> Result<()> {
        let kept: i64 = answer::value(&mut self.client, "SELECT count(*) FROM readings")?.parse()?;
        ensure!(kept < self.sent, "none of the {kept} rows has expired");
        self.client.batch_execute("ALTER STREAM readings ADVANCE WATERMARK TO '2000-01-01'")?;
        self.client.batch_execute("CALL sys.drain()")?;
        let counts = answer::query(&mut self.client, "SELECT (SELECT sum(readings) FROM sensors), * FROM tally")?;
        let wanted = [self.sent, 2 * self.sent, self.sent - self.sent % WINDOW_ROWS].map(|count| count.to_string());
        answer::agree("the dataflow's counts against the rows sent", &counts, &vec![wanted.to_vec()])
    }
}
