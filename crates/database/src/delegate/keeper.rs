//! The pipe of a delegated view. It feeds the engine round by round, and stores each round's changes with its position.
//!
//! Two [`Cursor`]s say how far the streams have gone: one is stored here with the result, and one by the engine with its
//! state. When a worker starts, it compares them:
//!
//! | the engine's is | because | so |
//! |---|---|---|
//! | the same | | It goes on. |
//! | ahead | The last round's changes were not stored. | The next round brings them. |
//! | behind, or missing | The engine has lost its state, or some of it. | The rows between are sent again, and the result stays as it is until they have been. |
//! | not of this server's past | This server has been restored from a backup. | The engine's state is removed, and all is sent again. |
//!
//! A cursor counts the rows that it covers. If fewer are left to send again, the view has failed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use weir_link::engine::{Round, Run, Task};
use weir_plan::Table;
use weir_storage::Position;
use weir_stream::Tether;
use weir_types::{Error, Result, Timestamp, error};

use super::reading::{Cursor, Reader, for_good};
use super::results::Results;
use super::{delegation, split, with_engine};
use crate::catalog::Pipe;
use crate::federation::Vault;
use crate::pipe::{Method, Worker, restart};
use crate::session::settings_of;

pub static METHOD: Method = Method { options: &[], fixed: &[], prepare: |_, _, _| Ok(()), run, discard: Some(discard) };

const KEY: &str = "progress";
const VERSION: u8 = 1;
/// A watermark may move with no row to wake the worker.
const REST: Duration = Duration::from_millis(500);
/// How often an engine that has nothing to do is asked whether it is still there.
const CHECK: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
struct Progress {
    mark: Mark,
    bookmark: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    cursor: Cursor,
    /// How many results had been stored when it was sent.
    stored: u64,
    /// It changes when a state that is not this server's is thrown away, so that no copy of the server takes ours for its own.
    line: u64,
}

struct Keeper<'a> {
    worker: &'a mut Worker,
    view: Arc<Table>,
    tether: Arc<Tether>,
    reader: Reader,
    results: Results,
    run: Box<dyn Run>,
    /// That of the engine's last round.
    mark: Mark,
    /// That of the catalog in which the owner's rights were last tested.
    version: Option<u64>,
}

fn run(worker: &mut Worker) -> Result<()> {
    let relation = worker.session.context.catalog.relation(worker.pipe.end).ok_or_else(restart)?;
    let (view, stored) = (relation.table.clone(), load(worker)?);
    // In either case its plan may not be the one that its tables were made for.
    worker.session.check_live_view(&view)?;
    let own = worker.session.shared.views.status(view.id).filter(|status| status.state == "failed");
    own.and_then(|status| status.error).map_or(Ok(()), |error| Err(for_good(error)))?;
    let (split, tether) = (split(&worker.session, &view)?, worker.session.shared.views.tether(view.id));
    worker.commit()?;
    let task = Task {
        place: place(&worker.pipe),
        inputs: split.intakes.iter().map(|intake| intake.input.clone()).collect(),
        queries: split.parts.iter().map(|part| part.query.clone()).collect(),
        settings: view.definition().map(settings_of).unwrap_or_default(),
    };
    let (reader, results) = (Reader::new(split.intakes, delegation(&view)?), Results::new(split.parts, worker));
    let (linked, interrupt) = (worker.linked().clone(), worker.interrupt.clone());
    let start = |bookmark: Option<&str>| with_engine(&linked, |engine| engine.start(&task, bookmark, &interrupt));
    let mut run = start(stored.as_ref().map(|it| it.bookmark.as_str()))?;
    let stored = stored.map(|progress| progress.mark);
    let (count, line) = stored.as_ref().map_or((0, 0), |mark| (mark.stored + 1, mark.line));
    let mut mark = Mark { cursor: reader.start(), stored: count, line };
    let found = run.mark().map(|text| serde_json::from_str::<Mark>(text).ok());
    let base = stored.as_ref().map_or(&mark.cursor, |stored| &stored.cursor).clone();
    match &found {
        None => {}
        Some(Some(found))
            if found.line == line && found.stored <= count && reader.follows(worker, &base, &found.cursor)? =>
        {
            mark.cursor = found.cursor.clone();
        }
        Some(_) => {
            drop(run);
            with_engine(&linked, |engine| engine.remove(&task.place, &interrupt))?;
            // Until a result is stored there is no telling the copies apart, and nothing to lose.
            (run, mark.line) = (start(None)?, if stored.is_some() { u64::from_le_bytes(Vault::random()?) } else { 0 });
        }
    }
    let is_behind = mark.cursor.through <= base.through && stored.is_some() && stored != found.flatten();
    let mut keeper = Keeper { worker, view, tether, reader, results, run, mark, version: None };
    if is_behind {
        keeper.replay(&base)?;
    }
    keeper.follow()
}

fn discard(worker: &mut Worker) -> Result<()> {
    with_engine(worker.linked(), |engine| engine.remove(&place(&worker.pipe), &worker.interrupt))
}

impl Keeper<'_> {
    fn follow(&mut self) -> Result<()> {
        let (mut is_first, mut heard) = (true, Instant::now());
        loop {
            self.check_rights()?;
            let (target, time) = self.reader.target(self.worker)?;
            // The target may have a commit that has both added rows and taken the right to them.
            self.worker.session.shared.store.settled();
            self.check_rights()?;
            if std::mem::take(&mut is_first) || target.marks != self.mark.cursor.marks {
                while !self.round(&target)? {
                    // Only the last round says what has expired.
                    if !self.reader.expires() {
                        self.store()?;
                    }
                }
                self.store()?;
                heard = Instant::now();
            } else if heard.elapsed() >= CHECK {
                self.run.check(&self.worker.interrupt).map_err(|error| self.worker.linked().blame(error))?;
                heard = Instant::now();
            }
            self.tether.hold_from(time);
            self.worker.is_well();
            self.worker.reach(Position(target.through));
            self.worker.rest(REST)?;
        }
    }

    /// Brings the engine to where the stored result is.
    fn replay(&mut self, stored: &Cursor) -> Result<()> {
        self.check_rights()?;
        self.tether.hold_from(Timestamp::NEG_INFINITY);
        let _holds = self.reader.hold(self.worker, &self.mark.cursor)?;
        let counted = self.reader.count(self.worker, &self.mark.cursor, stored)?;
        self.check_whole(&counted, stored)?;
        while !self.round(stored)? {}
        self.check_whole(&self.mark.cursor.clone(), stored)?;
        // They were reported the first time.
        self.results.forget_rejects();
        self.store()
    }

    /// Says whether it has reached the target.
    fn round(&mut self, target: &Cursor) -> Result<bool> {
        let (deliveries, _memory) = self.reader.read(self.worker, &mut self.mark.cursor, target)?;
        let round = Round { deliveries, mark: json(&self.mark)? };
        let bookmark = self.run.round(&round, &mut self.results, &self.worker.interrupt);
        self.results.bookmark = bookmark.map_err(|error| self.worker.linked().blame(error))?;
        Ok(self.mark.cursor.through == target.through)
    }

    fn store(&mut self) -> Result<()> {
        let progress = Progress { mark: self.mark.clone(), bookmark: std::mem::take(&mut self.results.bookmark) };
        self.results.store(self.worker)?;
        self.worker.save(KEY, &[&[VERSION], json(&progress)?.as_bytes()].concat())?;
        (0..self.worker.pipe.inputs.len())
            .try_for_each(|at| self.worker.release(at, Position(self.mark.cursor.through)))?;
        self.tether.set_fault(None);
        self.mark.stored += 1;
        self.worker.commit()
    }

    fn check_whole(&mut self, found: &Cursor, stored: &Cursor) -> Result<()> {
        let Some(stream) = self.reader.short_of(found, stored) else { return Ok(()) };
        let (view, engine) = (&self.view.name, self.worker.linked().name());
        let loss = error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "live view \"{view}\" has failed: engine \"{engine}\" has lost its state"
        )
        .with_detail(format!("Stream \"{stream}\" no longer has all the rows that the view covers."))
        .with_hint("Bring the engine's state back, or replace the view, which starts its history again.");
        // The view hears of it with the next write to the pipe's table.
        self.tether.set_fault(Some(loss.clone()));
        self.worker.save("failed", &[VERSION]).and_then(|()| self.worker.commit())?;
        Err(loss)
    }

    /// No row leaves this server that the view's owner may not read.
    fn check_rights(&mut self) -> Result<()> {
        self.worker.check()?;
        let version = self.worker.session.context.catalog.version;
        if self.version.replace(version) == Some(version) {
            return Ok(());
        }
        self.worker.session.check_live_view(&self.view)
    }
}

pub(super) fn place(pipe: &Pipe) -> String {
    format!("{}{}", super::peer::PREFIX, pipe.token)
}

fn load(worker: &mut Worker) -> Result<Option<Progress>> {
    let Some(bytes) = worker.load(KEY)? else { return Ok(None) };
    let progress = bytes.strip_prefix(&[VERSION]).and_then(|text| serde_json::from_slice(text).ok());
    progress.map(Some).ok_or_else(|| worker.damaged())
}

pub(super) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::internal(cause.to_string()))
}
