//! A lane's life: it opens a session, reads what it has stored, and works until something stops it.
//!
//! It keeps nothing that is not stored or that it cannot read again. So the answer to a change of the catalog, to a
//! transaction that wants it out of the way and to a failure is the same: it drops its session, and with it whatever was
//! not committed.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use weir_storage::{LockMode, Position, RowId, TableId, Transaction};
use weir_types::{Clock, Error, Interrupt, Result, SystemClock, Timestamp, error};

use super::flow::{Flow, Post};
use super::graph::{Cue, Graph, Measure};
use super::intake::{Intake, Source};
use super::progress::{self, Header};
use super::round::{Contention, Outcome};
use super::stage::Stage;
use super::verdict::{self, Cause, Failure, Ruling, Verdict};
use super::window::Window;
use crate::connection::panic_error;
use crate::database::Shared;
use crate::session::Session;
use crate::{STACK_BYTES, Status};

/// While batches come closer together than this, the lane lets them gather for so long.
const NAP: Duration = Duration::from_millis(1);
/// How often a window by event time looks at its watermark, which moves with no batch too.
const WATERMARK_POLL: Duration = Duration::from_millis(100);

pub(super) struct Lane<'a> {
    pub flow: &'a Flow,
    pub number: usize,
    pub session: Session,
    pub graph: Arc<Graph>,
    /// That of the catalog which the graph was compiled from.
    pub version: u64,
    pub intake: Intake,
    pub header: Header,
    pub header_row: Option<RowId>,
    /// Stored rows that nothing needs any more.
    pub orphans: Vec<RowId>,
    pub verdicts: HashMap<Cause, Verdict>,
    /// The skipped batches, each after the commit that a checkpoint must cover before its verdict can go.
    pub skipped: std::collections::VecDeque<(Position, Cause)>,
    pub contention: Contention,
    /// Whether its last round began with a timer, so that rows come first in the next.
    pub has_ticked: bool,
    pub last_commit: Position,
}

/// `None` if there is no thread to be had, which fails the lane.
pub fn start(shared: &Arc<Shared>, flow: &Arc<Flow>, number: usize) -> Option<JoinHandle<()>> {
    let builder = thread::Builder::new().name(format!("dataflow {}", flow.definition.id.0)).stack_size(STACK_BYTES);
    let (shared, own) = (shared.clone(), flow.clone());
    let spawned = builder.spawn(move || own.posts[number].end(keep(&shared, &own, number)));
    let failure = |cause: &_| Failure::of_lane(error!(OUT_OF_MEMORY, "could not start a thread: {cause}"));
    spawned.inspect_err(|cause| flow.posts[number].end(Some(failure(cause)))).ok()
}

/// Runs until the lane fails, or its definition is no more.
fn keep(shared: &Arc<Shared>, flow: &Flow, number: usize) -> Option<Failure> {
    let post = &flow.posts[number];
    while let Some(interrupt) = post.next_turn() {
        let work =
            || Lane::open(shared, flow, number, interrupt)?.map_or(Ok(Outcome::Outdated), |mut lane| lane.work());
        let failure = match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_error(&*panic))) {
            _ if post.must_yield() => continue,
            Ok(Outcome::Failed(failure)) => failure,
            Ok(Outcome::Stopped) => return None,
            Ok(_) => continue,
            Err(error) if error == progress::moved() => continue,
            Err(error) => Failure::of_lane(error),
        };
        let recorded = record(shared, flow, number, &failure);
        if recorded.is_err() && post.must_yield() {
            continue;
        }
        shared.log_trouble(flow.definition.id, "failed", failure.step.as_deref(), &failure.error);
        recorded.unwrap_or_else(|error| {
            shared.log_trouble(flow.definition.id, "will run that batch again after a restart", None, &error)
        });
        return Some(failure);
    }
    None
}

/// Stores a failure, so that it outlasts a restart. The lane's own interrupt may be what has caused it.
fn record(shared: &Shared, flow: &Flow, number: usize, failure: &Failure) -> Result<()> {
    let Some(interrupt) = flow.posts[number].next_turn().filter(|_| failure.cause.is_some()) else { return Ok(()) };
    let mut transaction = shared.store.begin(&interrupt);
    lock_progress(&mut transaction, flow, &interrupt)?;
    verdict::add(&mut transaction, &flow.definition, number, Ruling::Failed, failure)?;
    shared.store.wait_durable(transaction.commit()?)
}

/// Waits for whoever is changing the dataflow, and fails if that has ended this lane.
pub(super) fn lock_progress(
    transaction: &mut Transaction,
    flow: &Flow,
    interrupt: &Interrupt,
) -> Result<weir_storage::Table> {
    if flow.definition.is_weak() {
        transaction.act_as_keeper(flow.definition.id.0, false);
    }
    let table = transaction.table(flow.definition.progress, LockMode::RowExclusive);
    interrupt.check().and(table)
}

impl<'a> Lane<'a> {
    /// `None` if the catalog has changed meanwhile.
    fn open(shared: &Arc<Shared>, flow: &'a Flow, number: usize, interrupt: Interrupt) -> Result<Option<Lane<'a>>> {
        let (definition, mut session) = (&flow.definition, Session::of_lane(shared, flow, interrupt.clone())?);
        let (version, mut transaction) = (session.context.catalog.lasting_version, shared.store.begin(&interrupt));
        let table = lock_progress(&mut transaction, flow, &interrupt)?;
        let graph = Graph::of_stored(&mut session, definition);
        session.rollback()?;
        session.refresh_catalog();
        if session.context.catalog.lasting_version != version {
            return Ok(None);
        }
        let graph = Arc::new(graph?);
        graph.check_rights(&session)?;
        *session.offers.list.get_mut() = graph.offers();
        let snapshot = transaction.latest();
        let progress::Stored { row, mut header, mut chunks } = progress::load(&table, number, &snapshot)?;
        let mut orphans = Vec::new();
        if header.cursor.done.max(header.cursor.begun) <= shared.store.opened() {
            // A restart has emptied these windows' streams, and started their watermarks again.
            for plan in
                graph.windows.iter().filter(|it| graph.inputs.get(it.set).is_some_and(|it| it.table.is_unlogged()))
            {
                header.windows.remove(&plan.id);
                orphans.extend(chunks.extract_if(.., |(id, ..)| *id == plan.id).map(|(_, row, _)| row));
            }
        }
        let window =
            |plan: &Arc<_>| Window::new(Arc::clone(plan), header.windows.get(&plan.id).copied(), &shared.budget);
        let mut windows = Vec::from_iter(graph.windows.iter().map(window));
        for (id, row, chunk) in chunks {
            match windows.iter_mut().find(|window| window.plan.id == id) {
                Some(window) => window.restore(row, &chunk)?,
                None => orphans.push(row),
            }
        }
        session.stage = Some(Box::new(Stage::new(graph.clone(), windows, &shared.budget)));
        let verdicts = verdict::read(definition, &shared.store, &snapshot)?.into_iter().filter(|it| it.lane == number);
        let verdicts: HashMap<_, _> = verdicts.filter_map(|it| Some((it.failure.cause.clone()?, it))).collect();
        let is_behind = |cause: &&Cause| cause.batch().is_some_and(|batch| batch <= header.cursor.done);
        let skipped = verdicts.keys().filter(is_behind).map(|cause| (snapshot.position(), cause.clone())).collect();
        Ok(Some(Lane {
            flow,
            number,
            session,
            graph,
            version,
            intake: Intake::new(&header.cursor, &shared.budget),
            header,
            header_row: row,
            orphans,
            verdicts,
            skipped,
            contention: Contention::default(),
            has_ticked: false,
            last_commit: Position::default(),
        }))
    }

    pub fn post(&self) -> &'a Post {
        &self.flow.posts[self.number]
    }

    fn work(&mut self) -> Result<Outcome> {
        let (mut has_worked, mut is_busy) = (false, false);
        loop {
            self.session.context.interrupt.arm(None);
            self.session.context.interrupt.check()?;
            let is_current = self.intake.current().is_none() && self.fill()?;
            if self.is_outdated() {
                return Ok(Outcome::Outdated);
            }
            match self.round()? {
                Outcome::Worked => has_worked = true,
                Outcome::Idle => {}
                Outcome::Retry => continue,
                outcome => return Ok(outcome),
            }
            let has_more = self.peek().is_some();
            self.report(has_more)?;
            if has_more || !is_current || self.intake.current().is_some() {
                continue;
            }
            if std::mem::take(&mut has_worked) && is_busy {
                self.post().bell.nap(NAP);
            } else {
                is_busy = self.rest()? < NAP;
            }
        }
    }

    pub fn is_outdated(&mut self) -> bool {
        self.session.refresh_catalog();
        self.session.context.catalog.lasting_version != self.version
    }

    /// Says whether the intake now has all that was committed.
    fn fill(&mut self) -> Result<bool> {
        let (store, graph) = (&self.session.shared.store, &self.graph);
        // Both hold as of a commit that the snapshot, which is taken afterwards, sees.
        let time = graph.windows.iter().any(|window| window.measure != Measure::Rows).then(|| store.clock().0);
        let mut marks = Vec::new();
        for (number, input) in graph.inputs.iter().enumerate().filter(|(_, input)| input.event_time.is_some()) {
            marks.extend(store.watermark(TableId(input.table.id.0))?.0.watermark.map(|mark| (number, mark)));
        }
        let (snapshot, consumers) = (&store.begin(&self.session.context.interrupt).latest(), &self.post().consumers);
        let filled =
            self.intake.fill(graph, Source { store, consumers, snapshot, lane: self.number }, &self.header.cursor);
        // A commit shows its rows a moment before what it does to the catalog, which is looked at next.
        store.settled();
        if let (Ok(true), Some(time)) = (&filled, time) {
            self.intake.add_time(time, marks);
        }
        filled
    }

    /// Tells those who wait how far it has got. A slide that is due is still a part of the commit that has caused it.
    fn report(&mut self, has_more: bool) -> Result<()> {
        let stored = self.post().standing.lock().cursor.done;
        let is_sliding = self.session.stage()?.windows.iter().any(|window| window.due().is_some());
        match has_more || stored != self.header.cursor.done {
            false => self.post().reach(self.intake.through),
            true if is_sliding => {}
            true => self.post().reach(stored),
        }
        Ok(())
    }

    /// Sleeps until there may be work, and gives for how long. Others read only what is durable, so it flushes first.
    fn rest(&mut self) -> Result<Duration> {
        let start = Instant::now();
        self.session.shared.store.wait_durable(self.last_commit)?;
        self.session.peer.rest(Status::Idle);
        let (now, mut wakes) = (SystemClock.now(), Vec::new());
        let until = |time: i64| Duration::from_micros(time.saturating_sub(now.0).max(0) as u64);
        wakes.extend(self.timers().map(|(_, due)| until(due.0)));
        for window in &self.session.stage()?.windows {
            wakes.extend(match window.plan.measure {
                Measure::Rows => None,
                Measure::Clock => window.next_end().map(until),
                Measure::Event(_) => (!window.is_empty()).then_some(WATERMARK_POLL),
            });
        }
        self.post().bell.wait(wakes.into_iter().min());
        Ok(start.elapsed())
    }

    /// Each with the number of its step, and when it is due. Only the first lane has them.
    pub fn timers(&self) -> impl Iterator<Item = (usize, Timestamp)> {
        self.graph.steps.iter().enumerate().filter(|_| self.number == 0).filter_map(|(number, step)| {
            let Cue::Timer(every) = step.cue else { return None };
            let last = self.header.timers.get(&step.name).unwrap_or(&self.flow.definition.defined);
            Some((number, Timestamp(last.0.saturating_add(every))))
        })
    }
}

impl Session {
    pub fn stage(&mut self) -> Result<&mut Stage> {
        self.stage.as_deref_mut().ok_or_else(|| Error::internal("the session runs no dataflow"))
    }
}
