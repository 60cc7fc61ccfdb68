//! `weir demo`: the call-centre example on a temporary server, fed with generated calls.
//!
//! Three connections work at once, as three programs would: one inserts calls, one loops on the monitoring select, and
//! one reads the live views for the screen.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use weir::{Connection, Database, ServerOptions, SqlState};

/// Its last two statements are the queries of the board and of the alerts. All before them is the set-up.
const EXAMPLE: &str = include_str!("../../../../../examples/call_centre.sql");
const BATCH_INTERVAL: Duration = Duration::from_millis(50);
const CALLS_PER_BATCH: usize = 10;
const BATCHES_PER_RUSH: usize = 100;
/// The example's operators are numbered from 1, three to each of four regions.
const OPERATORS: u64 = 12;
const SHOWN_ALERTS: usize = 6;

#[derive(clap::Args)]
pub struct Flags {
    /// End after this many seconds [default: at Ctrl-C]
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
}

pub fn run(flags: &Flags) -> Result<()> {
    crate::log_to_stderr(tracing::Level::ERROR);
    let stop = crate::stop_requests()?;
    let folder =
        tempfile::Builder::new().prefix("weir-demo-").tempdir().context("could not make a temporary folder")?;
    let database = Database::open(folder.path())?;
    let password = weir_server::generate_password()?;
    database.set_password(&password)?;
    let server = database.serve("127.0.0.1:0", ServerOptions::default())?;
    let http = database.serve_http("127.0.0.1:0", ServerOptions::default())?;

    let statements: Vec<&str> = weir_parser::split(EXAMPLE).statements.into_iter().map(|span| &EXAMPLE[span]).collect();
    let [set_up @ .., board, watch] = statements.as_slice() else { bail!("the example lacks its two queries") };
    let (mut reader, producer, watcher) = (database.connect()?, database.connect()?, database.connect()?);
    set_up.iter().try_for_each(|statement| reader.execute(statement).map(drop))?;

    let mut screen =
        Screen::new(&format!("postgresql://weir:{password}@{}", server.address()), &http.ticket_url("weir")?);
    let limit = flags.seconds.map(|seconds| Duration::from_secs(seconds.into()));
    let interrupts = [producer.interrupt(), watcher.interrupt()];
    let (sender, alerts) = mpsc::channel();
    thread::scope(|scope| {
        let workers =
            [scope.spawn(|| produce(producer)), scope.spawn(move || watch_for_alerts(watcher, watch, &sender))];
        let shown = screen.show(&mut reader, board, &alerts, limit, &stop, || workers.iter().any(|w| w.is_finished()));
        interrupts.iter().for_each(weir::Interrupt::terminate);
        for worker in workers {
            match worker.join() {
                Ok(Err(error)) if error.code != SqlState::ADMIN_SHUTDOWN => return Err(error.into()),
                Ok(_) => {}
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        shown
    })?;
    drop((http, server));
    Ok(database.close()?)
}

/// Inserts calls until the connection is terminated. Every few seconds another region has a rush, and longer waits.
fn produce(mut connection: Connection) -> weir::Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for rushed_region in (0..OPERATORS / 3).cycle().flat_map(|region| std::iter::repeat_n(region, BATCHES_PER_RUSH)) {
        let mut call = || {
            let operator = random.u64(0..OPERATORS);
            let mean_wait = if operator / 3 == rushed_region { 32.0 } else { 15.0 };
            format!("({}, {})", operator + 1, (-mean_wait * (1.0 - random.f64()).ln()) as u32)
        };
        let calls: Vec<String> = (0..CALLS_PER_BATCH).map(|_| call()).collect();
        connection.execute(&format!("INSERT INTO calls (operator, wait_s) VALUES {}", calls.join(", ")))?;
        thread::sleep(BATCH_INTERVAL);
    }
    Ok(())
}

fn watch_for_alerts(mut connection: Connection, sql: &str, alerts: &Sender<String>) -> weir::Result<()> {
    loop {
        for row in connection.query(sql, &[])?.rows {
            if let [at, region, wait, limit] = row.as_slice() {
                let _ = alerts.send(format!("{at}  {region}: {wait} s on hold on average, over the {limit} s limit"));
            }
        }
    }
}

/// A terminal is redrawn in place. A pipe gets each alert once, and the board each second.
struct Screen {
    redraws: bool,
    heading: String,
    recent: VecDeque<String>,
}

impl Screen {
    fn new(url: &str, console: &str) -> Screen {
        let heading = format!(
            "Calls stream in, live views keep each region's waits, and a monitoring\n\
             select raises alerts. Ctrl-C ends the demo. To join in, run this in another\n\
             terminal, and try SELECT * FROM waits; or INSERT INTO calls VALUES (12, 9000);\n\n  psql {url}\n\n\
             Or watch it in the console. This link logs you in, once:\n\n  {console}\n"
        );
        let redraws = io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|name| name != "dumb");
        Screen { redraws, heading, recent: VecDeque::new() }
    }

    fn show(
        &mut self,
        reader: &mut Connection,
        board: &str,
        alerts: &Receiver<String>,
        limit: Option<Duration>,
        stop: &Receiver<()>,
        has_failed: impl Fn() -> bool,
    ) -> Result<()> {
        let (started, interval) = (Instant::now(), Duration::from_millis(if self.redraws { 200 } else { 1000 }));
        // The heading is drawn once, so that the psql line can be selected and copied while the rest changes.
        let (clear, save_cursor) = if self.redraws { ("\x1b[H\x1b[2J", "\x1b7") } else { ("", "") };
        write!(io::stdout(), "{clear}{}\n{save_cursor}", self.heading)?;
        loop {
            let frame = self.frame(&reader.query(board, &[])?.to_string(), alerts);
            io::stdout().write_all(frame.as_bytes()).and_then(|()| io::stdout().flush())?;
            let left = limit.map_or(interval, |limit| limit.saturating_sub(started.elapsed()));
            if left.is_zero() || has_failed() || stop.recv_timeout(left.min(interval)) != Err(RecvTimeoutError::Timeout)
            {
                return Ok(());
            }
        }
    }

    fn frame(&mut self, board: &str, alerts: &Receiver<String>) -> String {
        self.recent.extend(alerts.try_iter());
        if !self.redraws {
            let alerts: String =
                self.recent.drain(..).flat_map(|alert| ["ALERT ".into(), alert, "\n".into()]).collect();
            return format!("{alerts}{board}\n");
        }
        self.recent.drain(..self.recent.len().saturating_sub(SHOWN_ALERTS));
        let mut frame = format!("{board}\n");
        for alert in &self.recent {
            let _ = writeln!(frame, "\x1b[1;31mALERT\x1b[0m {alert}");
        }
        // Back to the saved place; each line erases what is left of the old one, and the last all below it.
        format!("\x1b8{}\x1b[J", frame.replace('\n', "\x1b[K\n"))
    }
}
