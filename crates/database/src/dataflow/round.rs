//! One transaction of a lane.
//!
//! It takes batches for as long as nobody could tell them from separate transactions, each behind a savepoint, and ends
//! by storing where the lane stands. Sharing a commit is what makes a small batch cheap. What ends a round early is a
//! write that someone follows commit by commit: to a stream, or to a table that is watched.
//!
//! It is serializable, and a conflict undoes all of it. After two in a row, the lane locks the tables that it has used
//! before it takes its snapshot, and so cannot meet a third on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use weir_plan::{ObjectId, TableKind};
use weir_storage::{Access, LockMode, Position, TableId};
use weir_types::{Clock, Error, Result, SqlState, SystemClock, Timestamp};

use super::graph::{Cue, Measure};
use super::intake::{Place, offset_of};
use super::lane::{Lane, lock_progress};
use super::progress::{self, Header};
use super::verdict::{self, Cause, Failure, Ruling, Verdict};
use super::{stage, window};
use crate::connection::panic_error;
use crate::session::RAISED;

/// A round takes no further batch after this long, since it holds its row locks until it ends.
const LONGEST: Duration = Duration::from_millis(4);
/// A batch that holds up earlier ones for so long lets them commit, and starts over.
const PATIENCE: Duration = Duration::from_millis(100);
const CONFLICTS_BEFORE_LOCKING: u32 = 2;
/// So many failures to serialize, with every table locked, are the step's own doing.
const MOST_CONFLICTS: u32 = 10;

pub(super) enum Outcome {
    Idle,
    Worked,
    Retry,
    /// The catalog has changed.
    Outdated,
    Failed(Failure),
    /// It has come to a batch that had failed before.
    Stopped,
}

pub(super) enum Batch {
    /// Of the intake's current commit.
    Rows(Range<usize>),
    /// A window, and its next end.
    Slide(usize, i64),
    /// By its step.
    Timer(usize),
}

/// What the rounds since the last commit have run into.
#[derive(Default)]
pub(super) struct Contention {
    conflicts: u32,
    /// How many of them in a row had no table to add.
    unexplained: u32,
    /// Each with whether it is written.
    tables: BTreeMap<TableId, bool>,
}

/// What a round has done, which counts once it has committed.
#[derive(Default)]
struct Tally {
    batches: u64,
    rows: u64,
    rejects: u64,
    skipped: Option<Failure>,
    /// The new verdict on each of some batches.
    verdicts: Vec<(Cause, Option<Verdict>)>,
}

struct Mark {
    header: Header,
    place: Place,
    windows: Vec<window::Mark>,
}

impl Lane<'_> {
    /// The next batch, short of timers. It moves the lane past the commits that have nothing more for it.
    pub fn peek(&mut self) -> Option<Batch> {
        let windows = &mut self.session.stage.as_mut()?.windows;
        loop {
            let clock = self.intake.current().map_or(self.header.clock, |it| it.time.max(self.header.clock));
            self.header.clock = clock;
            windows.iter_mut().filter(|it| it.plan.measure == Measure::Clock).for_each(|window| window.reach(clock));
            let timed = windows.iter().enumerate().filter(|(_, window)| window.plan.measure != Measure::Rows);
            if let Some((end, window)) = timed.filter_map(|(number, window)| Some((window.due()?, number))).min() {
                return Some(Batch::Slide(window, end));
            }
            let (commit, rows) = (self.intake.current()?, self.intake.next_rows(self.flow.definition.by_row));
            if !rows.is_empty() {
                return Some(Batch::Rows(rows));
            }
            for (input, mark) in &commit.marks {
                let is_moved =
                    |it: &&mut window::Window| it.plan.set == *input && matches!(it.plan.measure, Measure::Event(_));
                windows.iter_mut().filter(is_moved).for_each(|window| window.reach(*mark));
            }
            self.intake.pass_commit(&mut self.header.cursor);
        }
    }

    pub fn round(&mut self) -> Result<Outcome> {
        let next = self.peek();
        let may_tick = !std::mem::take(&mut self.has_ticked) || next.is_none();
        let timer = self.timers().filter(|(_, due)| may_tick && *due <= SystemClock.now()).min_by_key(|(_, due)| *due);
        let first = timer.map(|(step, _)| Batch::Timer(step)).or(next);
        self.intake.settle();
        if first.is_none() && self.header.cursor == self.post().standing.lock().cursor {
            return Ok(Outcome::Idle);
        }
        let mark = Mark { header: self.header.clone(), place: self.intake.place, windows: self.window_marks()? };
        let error = match self.transact(first) {
            Err(error) if is_conflict(&error) => error,
            outcome => return outcome,
        };
        self.note_tables();
        self.session.abort();
        (self.header, self.intake.place) = (mark.header, mark.place);
        self.rewind_windows(&mark.windows)?;
        self.flow.counters.lock().conflicts += 1;
        self.contention.conflicts += 1;
        if self.contention.conflicts > CONFLICTS_BEFORE_LOCKING {
            tracing::debug!(object = self.flow.definition.name, sqlstate = error.code.as_str(), "dataflow tries again");
            self.post().bell.nap(Duration::from_millis(self.contention.conflicts.min(100).into()));
        }
        Ok(Outcome::Retry)
    }

    fn transact(&mut self, first: Option<Batch>) -> Result<Outcome> {
        let (start, mut tally, mut next) = (Instant::now(), Tally::default(), first);
        let Some(table) = self.begin()? else { return Ok(Outcome::Outdated) };
        let mut outcome = Outcome::Worked;
        while let Some(batch) = next.take() {
            self.has_ticked |= matches!(batch, Batch::Timer(_));
            if let Some(end) = self.take(&batch, &mut tally)? {
                outcome = end;
                break;
            }
            next = self.peek().filter(|_| start.elapsed() < LONGEST && self.session.may_share_commit());
        }
        match (self.commit(&table, tally), outcome) {
            // What came before it is then run again, and the failure stands.
            (Err(error), failed @ Outcome::Failed(_)) if !is_conflict(&error) && error != progress::moved() => {
                Ok(failed)
            }
            (committed, outcome) => committed.map(|()| outcome),
        }
    }

    /// Takes the locks, and then the snapshot. Gives the table of progress, unless the catalog has changed.
    fn begin(&mut self) -> Result<Option<weir_storage::Table>> {
        self.session.begin_round(&self.flow.definition.name)?;
        let (interrupt, transaction) = (self.session.context.interrupt.clone(), self.session.storage());
        let table = lock_progress(transaction, self.flow, &interrupt)?;
        let inputs = self.graph.inputs.iter().map(|input| (TableId(input.table.id.0), LockMode::AccessShare));
        let used = self.contention.tables.iter().filter(|_| self.contention.conflicts >= CONFLICTS_BEFORE_LOCKING);
        let used = used.map(|(id, is_written)| (*id, if *is_written { LockMode::Exclusive } else { LockMode::Share }));
        let locked = used.chain(inputs).try_for_each(|(id, mode)| transaction.table(id, mode).map(drop));
        if self.is_outdated() {
            return Ok(None);
        }
        locked?;
        self.session.snapshot(Access::Write);
        Ok(Some(table))
    }

    /// Runs a batch, or does what has been decided about it. `Some` ends the round before it.
    fn take(&mut self, batch: &Batch, tally: &mut Tally) -> Result<Option<Outcome>> {
        let verdict = (!self.verdicts.is_empty()).then(|| self.verdicts.get(&self.cause(batch)).cloned()).flatten();
        match verdict {
            Some(Verdict { ruling: Ruling::Failed, .. }) => return Ok(Some(Outcome::Stopped)),
            Some(verdict) => self.skip(batch, verdict.failure.clone(), Some(verdict), tally)?,
            None => match self.attempt(batch, tally.batches > 0)? {
                None if std::mem::take(&mut self.session.stage()?.wants_own) => return Ok(Some(Outcome::Worked)),
                None => {}
                Some(failure) if self.flow.definition.skips_errors && !is_of_server(&failure.error) => {
                    tally.skipped = Some(failure.clone());
                    self.skip(batch, failure, None, tally)?;
                }
                Some(failure) => return Ok(Some(Outcome::Failed(failure))),
            },
        }
        tally.batches += 1;
        match batch {
            Batch::Rows(rows) => {
                tally.rows += rows.len() as u64;
                self.intake.pass_rows(rows.clone(), &self.graph, &mut self.header.cursor);
            }
            Batch::Slide(window, end) => self.session.stage()?.windows[*window].slide_to(*end),
            Batch::Timer(step) => self.pass_ticks(*step),
        }
        Ok(None)
    }

    /// Runs the steps. A failure has been undone, and an error is a reason to undo the round.
    fn attempt(&mut self, batch: &Batch, has_company: bool) -> Result<Option<Failure>> {
        let (marks, definition) = (self.window_marks()?, &self.flow.definition);
        let clock = match batch {
            Batch::Slide(window, end) if self.graph.windows[*window].measure == Measure::Clock => Timestamp(*end),
            _ => self.header.clock,
        };
        // To come out the same when it runs again, a batch must not see the time of day.
        let now = if let Batch::Slide(_, end) = batch { Timestamp(*end) } else { clock };
        let savepoint =
            self.session.begin_batch(definition.is_weak().then_some(now), has_company.then_some(PATIENCE))?;
        self.session.stage()?.has_company = has_company;
        let keeper = definition.is_weak().then_some(definition.id.0);
        keeper.iter().for_each(|id| self.session.storage().act_as_keeper(*id, true));
        let performed = catch_unwind(AssertUnwindSafe(|| self.perform(batch, clock)));
        let performed = performed.unwrap_or_else(|panic| Err((None, panic_error(&*panic))));
        keeper.iter().for_each(|id| self.session.storage().act_as_keeper(*id, false));
        let stage = self.session.stage()?;
        stage.clear();
        let is_late = |error: &Error| error.code == SqlState::QUERY_CANCELED && error.message.ends_with("timeout");
        stage.wants_own |= has_company && performed.as_ref().is_err_and(|(_, error)| is_late(error));
        let wants_own = stage.wants_own;
        if let Err((_, error)) =
            performed.as_ref().map(drop).or_else(|failed| if wants_own { Ok(()) } else { Err(failed) })
            && is_conflict(error)
            && (is_deadlock(error) || self.contention.unexplained < MOST_CONFLICTS)
        {
            return Err(error.clone());
        }
        let is_kept = performed.is_ok() && !wants_own;
        self.session.end_batch(savepoint, is_kept);
        if !is_kept {
            self.rewind_windows(&marks)?;
        }
        Ok(performed.err().filter(|_| !wants_own).map(|(step, mut error)| {
            error.position = None;
            Failure {
                cause: Some(self.cause(batch)),
                step: step.map(|step| self.graph.steps[step].name.clone()),
                error,
            }
        }))
    }

    fn perform(&mut self, batch: &Batch, clock: Timestamp) -> Result<(), (Option<usize>, Error)> {
        let mut set_stage = || {
            let stage = self.session.stage()?;
            match (batch, self.intake.current()) {
                (Batch::Rows(rows), Some(commit)) => {
                    commit.rows[rows.clone()].iter().try_for_each(|(input, record)| stage.add(*input, record.row()))?;
                }
                (Batch::Slide(window, end), _) => stage.slide(*window, *end),
                _ => {}
            }
            Ok(())
        };
        set_stage().map_err(|error| (None, error))?;
        let timer = if let Batch::Timer(step) = batch { Some(*step) } else { None };
        stage::perform(&mut self.session, &self.graph, clock, timer, self.flow.definition.is_weak())
    }

    /// Moves a batch to `sys.rejects`, unless its verdict says that it is there.
    fn skip(&mut self, batch: &Batch, failure: Failure, verdict: Option<Verdict>, tally: &mut Tally) -> Result<()> {
        let (definition, cause) = (&self.flow.definition, self.cause(batch));
        let failed = self.graph.steps.iter().find(|step| Some(&step.name) == failure.step.as_ref());
        if let Some(Cue::Window(window)) = failed.map(|step| &step.cue) {
            self.session.stage()?.windows[*window].note_skip();
        }
        if verdict.as_ref().is_some_and(|verdict| verdict.ruling == Ruling::Skipped) {
            tally.verdicts.push((cause, verdict));
            return Ok(());
        }
        let (context, reason) = (&self.session.context, failure.error.message.as_str());
        let report = |origin: &str, place: String, raw: Option<&[weir_types::Value]>| {
            let (target, locale) = ((definition.id, definition.name.as_str()), &context.locale);
            weir_stream::reject_row(target, Some((origin, place)), reason, raw, locale)
        };
        let reports: Vec<_> = match (batch, self.intake.current()) {
            (Batch::Rows(rows), Some(commit)) => {
                let rejected = commit.rows[rows.clone()].iter().map(|(input, record)| {
                    let input = &self.graph.inputs[*input];
                    let values = Vec::from_iter(input.table.visible_columns().map(|(at, _)| record.get(at)));
                    report(&input.name, format!("offset {}", offset_of(record)), Some(&values))
                });
                rejected.collect()
            }
            _ => vec![report(failure.step.as_deref().unwrap_or(&definition.name), cause.to_string(), None)],
        };
        let (rejects, transaction) = (TableId(context.catalog.rejects()?.0), self.session.storage());
        let table = transaction.table(rejects, LockMode::RowExclusive)?;
        tally.rejects += reports.len() as u64;
        reports.into_iter().try_for_each(|row| progress::write(transaction, &table, None, row).map(drop))?;
        verdict.iter().try_for_each(|verdict| verdict::remove(transaction, definition, verdict))?;
        let lasting =
            definition.is_weak().then(|| verdict::add(transaction, definition, self.number, Ruling::Skipped, &failure));
        tally.verdicts.push((cause, lasting.transpose()?));
        Ok(())
    }

    fn commit(&mut self, table: &weir_storage::Table, mut tally: Tally) -> Result<()> {
        // A cancel request was for the batch that it has ended.
        self.session.context.interrupt.arm(None);
        if self.contention.conflicts > 0 {
            self.note_tables();
        }
        let (definition, saved) = (&self.flow.definition, self.session.shared.store.saved());
        let mut windows = std::mem::take(&mut self.session.stage()?.windows);
        let transaction = self.session.storage();
        let outputs = Vec::from_iter(transaction.written().filter(|it| is_followed(it)).map(|table| table.id()));
        let chunks: Result<Vec<_>> =
            windows.iter_mut().map(|window| window.save(transaction, table, self.number)).collect();
        self.header.windows = windows.iter().map(|window| (window.plan.id, window.extent)).collect();
        self.session.stage()?.windows = windows;
        let (chunks, transaction) = (chunks?, self.session.storage());
        self.orphans.iter().try_for_each(|row| progress::erase(transaction, table, *row))?;
        let covered = self.skipped.partition_point(|(commit, _)| *commit <= saved);
        for (_, cause) in self.skipped.iter().take(covered) {
            self.verdicts.get(cause).map_or(Ok(()), |verdict| verdict::remove(transaction, definition, verdict))?;
            tally.verdicts.push((cause.clone(), None));
        }
        let row = self.header.save(transaction, table, self.number, self.header_row)?;
        self.last_commit = self.session.commit_round()?;

        (self.header_row, self.contention) = (Some(row), Contention::default());
        self.orphans.clear();
        self.skipped.drain(..covered);
        self.session.stage()?.windows.iter_mut().zip(chunks).for_each(|(window, chunks)| window.settle(chunks));
        self.intake.settle();
        self.publish(tally, &outputs, self.last_commit);
        Ok(())
    }

    fn publish(&mut self, tally: Tally, outputs: &[TableId], position: Position) {
        for (cause, verdict) in tally.verdicts {
            self.skipped.extend(verdict.as_ref().map(|_| (position, cause.clone())));
            match verdict {
                Some(verdict) => self.verdicts.insert(cause, verdict),
                None => self.verdicts.remove(&cause),
            };
        }
        self.flow.advance(self.number, &self.header.cursor, position);
        let mut counters = self.flow.counters.lock();
        counters.batches += tally.batches;
        counters.rows += tally.rows;
        counters.rejects += tally.rejects;
        counters.commits += 1;
        counters.skipped = tally.skipped.or(counters.skipped.take());
        for output in outputs {
            counters.outputs.entry(*output).and_modify(|last| *last = position.max(*last)).or_insert(position);
        }
    }

    fn cause(&self, batch: &Batch) -> Cause {
        let commit = self.intake.current();
        let position = commit.and_then(|commit| commit.position).unwrap_or_default();
        match batch {
            Batch::Rows(rows) => match commit
                .map(|commit| &commit.rows[rows.start])
                .filter(|_| self.flow.definition.by_row)
            {
                Some((input, record)) => Cause::Row(position, self.graph.inputs[*input].table.id.0, offset_of(record)),
                None => Cause::Commit(position),
            },
            Batch::Slide(window, end) => Cause::Slide(self.graph.windows[*window].table.name.clone(), Timestamp(*end)),
            Batch::Timer(step) => Cause::Timer(self.graph.steps[*step].name.clone()),
        }
    }

    /// One run stands for all the ticks that a timer has missed.
    fn pass_ticks(&mut self, number: usize) {
        let (step, due) = (&self.graph.steps[number], self.timers().find(|(step, _)| *step == number));
        if let (Cue::Timer(every), Some((_, due))) = (&step.cue, due) {
            let missed = (SystemClock.now().0 - due.0).max(0) / every;
            self.header.timers.insert(step.name.clone(), Timestamp(due.0 + missed * every));
        }
    }

    /// Adds the tables that the transaction has used, and those beneath the live views among them.
    fn note_tables(&mut self) {
        let (locks, known) = (self.session.table_locks(), self.contention.tables.clone());
        let catalog = &self.session.context.catalog;
        for (id, mode) in locks {
            let is_written = mode > LockMode::AccessShare && mode != LockMode::Share;
            let is_read_stream = !is_written && catalog.relation(ObjectId(id.0)).is_some_and(|it| it.table.is_stream());
            for used in catalog
                .with_inputs((!is_read_stream).then_some(ObjectId(id.0)))
                .into_iter()
                .filter_map(|id| catalog.relation(id))
            {
                let is_written = is_written && used.table.id.0 == id.0;
                if matches!(
                    used.table.kind,
                    TableKind::Table { .. } | TableKind::Materialized { .. } | TableKind::Matcher(_)
                ) || is_written
                {
                    *self.contention.tables.entry(TableId(used.table.id.0)).or_default() |= is_written;
                }
            }
        }
        let is_locked = self.contention.conflicts >= CONFLICTS_BEFORE_LOCKING && known == self.contention.tables;
        self.contention.unexplained = if is_locked { self.contention.unexplained + 1 } else { 0 };
    }

    fn window_marks(&mut self) -> Result<Vec<window::Mark>> {
        Ok(self.session.stage()?.windows.iter().map(window::Window::mark).collect())
    }

    fn rewind_windows(&mut self, marks: &[window::Mark]) -> Result<()> {
        self.session.stage()?.windows.iter_mut().zip(marks).for_each(|(window, mark)| window.rewind(*mark));
        Ok(())
    }
}

/// Whether someone sees each commit to a table on its own.
pub fn is_followed(table: &weir_storage::Table) -> bool {
    table.kind() != weir_storage::TableKind::Table || table.is_watched()
}

pub fn is_conflict(error: &Error) -> bool {
    [SqlState::SERIALIZATION_FAILURE, SqlState::DEADLOCK_DETECTED].contains(&error.code)
}

/// A real one, which takes another transaction, and so is never the step's own doing.
fn is_deadlock(error: &Error) -> bool {
    error.code == SqlState::DEADLOCK_DETECTED && error.routine != Some(RAISED)
}

/// Want of memory, disk or a lock, an operator's doing or a fault of Weir's is no reason to lose a batch.
fn is_of_server(error: &Error) -> bool {
    matches!(&error.code.as_str()[..2], "53" | "57" | "58" | "XX") || error.code == SqlState::LOCK_NOT_AVAILABLE
}
