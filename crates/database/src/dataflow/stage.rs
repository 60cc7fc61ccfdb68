//! The rows that a dataflow's own names read as during one batch, and running its steps over them.

use std::sync::Arc;

use smallvec::SmallVec;
use weir_plan::{ObjectId, PRIVATE_IDS};
use weir_storage::{Row, TableId};
use weir_types::{Budget, Error, Reservation, Result, Timestamp};

use super::graph::{Cue, Graph, Measure, Step};
use super::window::Window;
use crate::footprint;
use crate::session::Session;

/// A lane's session holds it, since plans reach the rows through their host.
pub struct Stage {
    graph: Arc<Graph>,
    /// The rows of the batch: of each input, and then of each private stream.
    sets: Vec<Vec<Row>>,
    /// The set of each row that a step has added, in order.
    emitted: Vec<usize>,
    pub(super) windows: Vec<Window>,
    /// By window: how many rows of its set it has taken, and the ends of its slides in this batch.
    slides: Vec<(usize, Vec<i64>)>,
    /// A window, and the slide of it that is running.
    showing: Option<(usize, i64)>,
    /// The time of the batch.
    clock: Timestamp,
    memory: Reservation,
    /// Whether earlier batches share the transaction.
    pub(super) has_company: bool,
    /// Set if the batch should start over in a transaction of its own.
    pub(super) wants_own: bool,
}

impl Stage {
    pub(super) fn new(graph: Arc<Graph>, windows: Vec<Window>, budget: &Budget) -> Stage {
        Stage {
            sets: vec![Vec::new(); graph.inputs.len() + graph.streams.len()],
            emitted: Vec::new(),
            slides: vec![(0, Vec::new()); windows.len()],
            windows,
            showing: None,
            clock: Timestamp::default(),
            memory: budget.reservation(),
            has_company: false,
            wants_own: false,
            graph,
        }
    }

    /// Those of an input, a private stream or a window.
    pub fn rows(&self, id: ObjectId) -> Option<Vec<Row>> {
        let set = match id.0.checked_sub(PRIVATE_IDS.start).filter(|_| PRIVATE_IDS.contains(&id.0)) {
            Some(number) => self.graph.inputs.len() + number as usize,
            None => self.graph.inputs.iter().position(|input| input.table.id == id)?,
        };
        let Some(number) = set.checked_sub(self.sets.len()) else { return Some(self.sets[set].clone()) };
        let window = self.windows.get(number)?;
        Some(window.contents(self.showing.filter(|(shown, _)| *shown == number).map_or(window.extent.end, |it| it.1)))
    }

    /// Adds a row to a private stream.
    pub fn emit(&mut self, stream: ObjectId, row: Row) -> Result<()> {
        let set = self.graph.inputs.len() + (stream.0 - PRIVATE_IDS.start) as usize;
        self.add(set, row).map(|()| self.emitted.push(set))
    }

    pub fn mark(&self) -> usize {
        self.emitted.len()
    }

    /// Takes back the rows that steps have added since the mark.
    pub fn rewind(&mut self, mark: usize) {
        for set in self.emitted.drain(mark.min(self.emitted.len())..) {
            self.memory.shrink(self.sets[set].pop().as_deref().map_or(0, bytes_of));
        }
    }

    /// A live view whose tables the transaction has written is read by running its query. Earlier batches must not
    /// bring that cost on this one.
    pub fn check_may_expand(&mut self) -> Result<()> {
        self.wants_own |= self.has_company;
        if self.has_company {
            Err(Error::new(weir_types::SqlState::SERIALIZATION_FAILURE, "the batch will start over"))
        } else {
            Ok(())
        }
    }

    /// Whether the error is the lane's business, and so not for a step's handlers: it may run the batch again.
    pub fn hides(&self, error: &Error) -> bool {
        super::round::is_conflict(error) || (self.has_company && error.code == weir_types::SqlState::QUERY_CANCELED)
    }

    pub(super) fn add(&mut self, set: usize, row: Row) -> Result<()> {
        self.memory.grow(bytes_of(&row)).map(|()| self.sets[set].push(row))
    }

    /// Forgets the batch, however it has ended.
    pub(super) fn clear(&mut self) {
        const KEPT: usize = 1024;
        for set in &mut self.sets {
            set.clear();
            set.shrink_to(KEPT);
        }
        self.emitted.clear();
        self.emitted.shrink_to(KEPT);
        for (taken, ends) in &mut self.slides {
            *taken = 0;
            ends.clear();
        }
        self.showing = None;
        self.memory.resize(0);
    }

    pub(super) fn slide(&mut self, window: usize, end: i64) {
        self.windows[window].slide_to(end);
        self.slides[window].1.push(end);
    }

    /// Lets the rows that are new in their sets into the windows. Those by rows slide at once; a slide by time is a
    /// batch of its own.
    fn fill_windows(&mut self) -> Result<()> {
        for (window, (taken, ends)) in self.windows.iter_mut().zip(&mut self.slides) {
            let rows = &self.sets[window.plan.set][*taken..];
            *taken += rows.len();
            let late = window.plan.late_column;
            for row in rows.iter().filter(|row| late.is_none_or(|late| row[late].as_bool() != Some(true))) {
                window.add(row, self.clock)?;
            }
            while let Some(end) = (window.plan.measure == Measure::Rows).then(|| window.due()).flatten() {
                window.slide_to(end);
                ends.push(end);
            }
        }
        Ok(())
    }

    /// A private stream's watermark moves when the batch ends, as a stream's does at its commit.
    fn move_watermarks(&mut self) {
        for window in self.windows.iter_mut().filter(|window| window.plan.set >= self.graph.inputs.len()) {
            let Measure::Event(event_time) = window.plan.measure else { continue };
            let mark = |row: &Row| event_time.mark(row[event_time.column].as_timestamp()?, self.clock);
            self.sets[window.plan.set].iter().filter_map(mark).max().into_iter().for_each(|mark| window.reach(mark));
        }
    }
}

/// Runs every step that has rows in the batch, or is its `timer`. An error comes with the number of its step.
pub(super) fn perform(
    session: &mut Session,
    graph: &Graph,
    clock: Timestamp,
    timer: Option<usize>,
    is_weak: bool,
) -> Result<(), (Option<usize>, Error)> {
    let of_no_step = |error| (None, error);
    session.stage().map_err(of_no_step)?.clock = clock;
    let mut seals = SmallVec::<[_; 4]>::new();
    for (number, step) in graph.steps.iter().enumerate() {
        // Planning refuses most such writes, but not those of a key's action or of code that runs as another role.
        for (id, error) in step.newly_sealed.iter().map(|at| &step.scope.names.sealed[*at]) {
            seals.push((TableId(id.0), error, session.storage().writes(TableId(id.0))));
        }
        session.stage().and_then(Stage::fill_windows).map_err(of_no_step)?;
        perform_step(session, step, timer == Some(number)).map_err(|error| (Some(number), error))?;
    }
    session.stage().and_then(|stage| stage.fill_windows().map(|()| stage.move_watermarks())).map_err(of_no_step)?;
    session.finish_batch(is_weak).map_err(of_no_step)?;
    let broken = seals.into_iter().find(|(id, _, before)| session.storage().writes(*id) != *before);
    broken.map_or(Ok(()), |(_, error, _)| Err((None, error.clone())))
}

fn perform_step(session: &mut Session, step: &Step, is_timer_due: bool) -> Result<()> {
    match &step.cue {
        Cue::Timer(_) if is_timer_due => session.run_step(step, None)?,
        Cue::Timer(_) => {}
        Cue::Sets(sets) if step.new.is_none() => {
            let stage = session.stage()?;
            if sets.iter().any(|set| !stage.sets[*set].is_empty()) {
                session.run_step(step, None)?;
            }
        }
        Cue::Sets(sets) => {
            for at in 0.. {
                let Some(row) = session.stage()?.sets[sets[0]].get(at).cloned() else { break };
                session.run_step(step, Some(&row))?;
            }
        }
        Cue::Window(window) => {
            for at in 0.. {
                let stage = session.stage()?;
                stage.showing = stage.slides[*window].1.get(at).map(|end| (*window, *end));
                match stage.showing {
                    None => break,
                    Some(_) if step.new.is_none() => session.run_step(step, None)?,
                    Some((_, end)) => {
                        stage.windows[*window]
                            .contents(end)
                            .iter()
                            .try_for_each(|row| session.run_step(step, Some(row)))?;
                    }
                }
            }
        }
    }
    Ok(())
}

fn bytes_of(row: &[weir_types::Value]) -> usize {
    size_of::<Row>() + footprint::of_values(row)
}
