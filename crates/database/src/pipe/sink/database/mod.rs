//! A sink into a table of another database, or a stream of another Weir.
//!
//! The position that it has reached commits **there**, with the rows: see `progress`. That is all there is to exactly
//! once. Over ODBC no such table is kept, so what was sent just before a crash is sent again.

mod progress;
mod target;

use std::sync::Arc;
use std::time::Duration;

use weir_link::sql::{Client, Purpose};
use weir_types::{Error, Result, error};

use self::progress::Progress;
use self::target::Target;
use super::{Entry, Feed, Shape};
use crate::catalog::Pipe;
use crate::federation::Linked;
use crate::pipe::{Method, Worker, counterpart, is_of_data, restart};
use crate::session::Session;

const FIXED: &[&str] = &["table", "key", "start", "progress_table"];
pub static EXACTLY_ONCE: Method = Method {
    options: &["table", "key", "start", "on_error", "progress_table"],
    fixed: FIXED,
    prepare,
    run,
    discard: Some(discard),
};
pub static AT_LEAST_ONCE: Method =
    Method { options: &["table", "key", "start", "on_error"], fixed: FIXED, prepare, run, discard: None };

/// How often an idle sink looks whether its link is still there.
const PATIENCE: Duration = Duration::from_secs(1);
/// The last position that has gone to `sys.rejects`.
const REJECTED: &str = "rejected";

struct Sink {
    client: Box<dyn Client>,
    target: Target,
    progress: Option<Progress>,
    rejects: bool,
}

fn prepare(session: &mut Session, pipe: &mut Pipe, linked: &Arc<Linked>) -> Result<()> {
    rejects(pipe)?;
    let (catalog, interrupt) = (&session.context.catalog, &session.context.interrupt);
    let (shape, mut client) = (Shape::of(pipe, catalog)?, linked.lease(interrupt)?);
    let mut check = || {
        let name =
            counterpart::name(&pipe.options, "table", Some(catalog.bare_name(pipe.end)), (&mut *client, interrupt))?;
        Progress::name(pipe, &name, &mut *client, interrupt)?;
        match client.describe(&name, interrupt)? {
            Some(table) => Target::new(table, &shape, client.dialect()).map(drop),
            None => target::creation(&name, &shape, client.dialect()).map(drop),
        }
    };
    check().map_err(|error| linked.blame(error))?;
    // The relation here may get another name later.
    if pipe.options.text("table").is_none() {
        let name = weir_parser::quote_identifier(catalog.bare_name(pipe.end)).into_owned();
        pipe.options.0.push(("table".to_owned(), name));
    }
    Ok(())
}

fn run(worker: &mut Worker) -> Result<()> {
    let (mut feed, linked) = (Feed::open(worker)?, worker.linked().clone());
    let mut sink = Sink::open(worker, &feed).map_err(|error| linked.blame(error))?;
    let position = sink.progress.as_ref().map_or(feed.position(), Progress::position);
    feed.done(worker, position)?;
    loop {
        let entries = feed.next(worker, PATIENCE)?;
        if entries.is_empty() && !sink.client.is_reusable() {
            return Err(restart());
        }
        if let Err(error) = sink.deliver(worker, &mut feed, &entries) {
            return Err(if sink.is_outdated(worker, &error) { restart() } else { error });
        }
    }
}

fn discard(worker: &mut Worker) -> Result<()> {
    let (mut client, interrupt) = (worker.linked().connect(&worker.interrupt)?, &worker.interrupt);
    let target = counterpart::name(&worker.pipe.options, "table", None, (&mut *client, interrupt));
    target
        .and_then(|it| Progress::forget(&worker.pipe, &it, &mut *client, interrupt))
        .map_err(|it| worker.linked().blame(it))
}

impl Sink {
    fn open(worker: &Worker, feed: &Feed) -> Result<Sink> {
        let (pipe, interrupt) = (&worker.pipe, &worker.interrupt);
        let mut client = worker.linked().connect(interrupt)?;
        let name = counterpart::name(&pipe.options, "table", None, (&mut *client, interrupt))?;
        let progress = Progress::open(pipe, &name, feed, &mut *client, interrupt)?;
        let table = match client.describe(&name, interrupt)? {
            Some(table) => table,
            None if progress.as_ref().map_or(feed.position(), Progress::position) == 0 => {
                let creation = target::creation(&name, &feed.shape, client.dialect())?;
                target::create(&name, &creation, &mut *client, interrupt)?
            }
            None => {
                return Err(counterpart::missing(&name)
                    .with_hint("The sink has written to it. Bring it back, or drop the sink and create it again."));
            }
        };
        let target = Target::new(table, &feed.shape, client.dialect())?;
        Ok(Sink { client, target, progress, rejects: rejects(pipe)? })
    }

    /// In one transaction there, unless a row is refused: then in halves, until that row is alone.
    fn deliver(&mut self, worker: &mut Worker, feed: &mut Feed, entries: &[Entry]) -> Result<()> {
        let Some(last) = entries.last() else { return Ok(()) };
        match self.commit(worker, entries, last.position) {
            Ok(()) => worker.count(entries.len() as u64, 0),
            Err(error) if !is_of_data(&error) || !self.target.table.is_transactional => return Err(error),
            Err(_) if entries.len() > 1 && self.rejects => {
                let (first, second) = entries.split_at(entries.len() / 2);
                return self.deliver(worker, feed, first).and_then(|()| self.deliver(worker, feed, second));
            }
            Err(error) if self.rejects => {
                if worker.load_numbers(REJECTED)?.is_none_or(|[before]| before < last.position) {
                    let raw = last.to_text(&worker.session.context.locale);
                    worker.reject(format!("position {}", last.position), &error, &raw)?;
                    worker.save_numbers(REJECTED, &[last.position])?;
                }
                worker.commit().and_then(|()| self.commit(worker, &[], last.position))?;
            }
            Err(error) => {
                let remedy = "Mend the table there and resume the sink, or set its on_error to 'reject'.";
                return Err(error.with_hint(remedy));
            }
        }
        feed.done(worker, last.position)
    }

    fn commit(&mut self, worker: &Worker, entries: &[Entry], position: i64) -> Result<()> {
        let (client, interrupt) = (&mut *self.client, &worker.interrupt);
        let mut attempt = || {
            if !self.target.table.is_transactional {
                return self.target.write(entries, client, interrupt);
            }
            client.begin(Purpose::Write, interrupt)?;
            let written = self.progress.iter().try_for_each(|progress| progress.advance(position, client, interrupt));
            let outcome = written.and_then(|()| self.target.write(entries, client, interrupt));
            let outcome = outcome.and_then(|()| client.commit(interrupt));
            // If that fails too, the next use of the client says so.
            outcome.inspect_err(|_| drop(client.rollback(interrupt)))
        };
        attempt().map_err(|error| if error == restart() { error } else { worker.linked().blame(error) })?;
        self.progress.iter_mut().for_each(|progress| progress.committed(position));
        Ok(())
    }

    /// Whether the table has been altered there, which may be what has caused an error.
    fn is_outdated(&mut self, worker: &Worker, error: &Error) -> bool {
        let known = &self.target.table;
        let same = |now: &weir_link::sql::Table| {
            now.columns.iter().map(|it| (&it.name, it.ty)).eq(known.columns.iter().map(|it| (&it.name, it.ty)))
        };
        !weir_link::is_passing(error)
            && self.client.describe(&known.name, &worker.interrupt).is_ok_and(|now| !now.as_ref().is_some_and(same))
    }
}

fn rejects(pipe: &Pipe) -> Result<bool> {
    Ok(pipe.options.word("on_error", &["fail", "reject"])? == Some("reject"))
}

fn unfit(table: &weir_link::sql::Table, why: &str) -> Error {
    error!(WRONG_OBJECT_TYPE, "the sink cannot write to {} \"{}\"", table.kind, table.name).with_detail(why)
}
