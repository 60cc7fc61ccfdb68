//! The loop of one view's thread: take the next step from the store, run the circuit, write the result.
//!
//! The store decides where steps begin and end, makes readers wait, and feeds the log again after a restart. The first
//! step is at the view's creation, or at the checkpoint that the store opened from. It reads the inputs whole, unless
//! that checkpoint holds the view's state.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use weir_functions::FixedContext;
use weir_plan::ObjectId;
use weir_storage::{Follower, Position, Step, Stopper, Store, TableId};
use weir_types::{Budget, Error, Interrupt, Result, Timestamp};

use crate::circuit::{Inputs, Run, Visit};
use crate::rejects::Rejects;
use crate::{Upkeep, stored};

pub struct Worker {
    store: Store,
    upkeep: Upkeep,
    run: Run,
    /// What `now()` was in the last step.
    now: Timestamp,
    rejects: Rejects,
    counters: Arc<Counters>,
}

#[derive(Default)]
pub struct Counters {
    pub memory_bytes: AtomicUsize,
    pub rejects: AtomicU64,
}

impl Worker {
    pub fn new(
        upkeep: Upkeep,
        store: &Store,
        budget: &Budget,
        closing: &Interrupt,
        stopper: &Stopper,
        counters: &Arc<Counters>,
    ) -> Worker {
        let context = FixedContext::new(upkeep.locale.clone(), closing.clone()).with_budget(Some(budget));
        let context = context.with_routines(upkeep.routines.clone());
        let run = Run::new(upkeep.circuit.slots(), context, budget, stopper.clone());
        let rejects = Rejects::new(store.clone(), &upkeep, closing.clone());
        Worker { store: store.clone(), upkeep, run, now: Timestamp::default(), rejects, counters: counters.clone() }
    }

    /// Returns when the view is dropped or has failed, or the store closes.
    pub fn keep(mut self, mut follower: Follower) {
        let outcome = self.follow(&mut follower);
        let (schema, name) = (self.upkeep.view.schema.clone(), self.upkeep.view.name.clone());
        self.counters.memory_bytes.store(0, Relaxed);
        // Whoever hears of a failure for want of memory finds that memory free again.
        drop(self);
        if let Err(error) = outcome
            && !follower.stopper().is_stopped()
        {
            tracing::warn!(
                schema,
                object = name,
                sqlstate = error.code.as_str(),
                error = error.message,
                "live view failed"
            );
            follower.fail(failure(&name, error));
        }
    }

    fn follow(&mut self, follower: &mut Follower) -> Result<()> {
        if self.upkeep.is_history() {
            self.rejects.recall()?;
        }
        let mut saved = follower.saved();
        let mut reached = Position::default();
        while let Some(mut step) = follower.next() {
            let mut inherited = self.inherited_error(&step)?;
            match (&self.upkeep.tether, self.upkeep.whole) {
                (Some(tether), Some(_)) => self.run.hold = tether.hold(),
                (Some(tether), None) => inherited = inherited.or_else(|| tether.fault()),
                (None, _) => {}
            }
            self.run.is_watched = step.is_watched();
            self.upkeep.routines.iter().for_each(|routines| routines.move_to(step.position().0));
            self.take(&mut step, saved.take())?;
            let rejects = self.run.faults.take_rejects(&mut self.run.memory)?;
            self.rejects.report(rejects, reached, step.position());
            self.counters.memory_bytes.store(self.run.memory.bytes(), Relaxed);
            self.counters.rejects.store(self.rejects.count(), Relaxed);
            reached = step.position();
            step.finish(inherited.or_else(|| self.run.faults.first()));
        }
        Ok(())
    }

    /// A view with no stream beneath it is built again after a restart. All that it saves is its time, so that no change
    /// which the passing of time brings is lost in that first step.
    fn take(&mut self, step: &mut Step<'_>, saved: Option<Vec<u8>>) -> Result<()> {
        let (is_history, circuit) = (self.upkeep.is_history(), &mut self.upkeep.circuit);
        if step.must_save() && is_history {
            return circuit.save(&self.run, step);
        }
        if step.must_save() {
            step.save(stored::of_time(self.now));
            return Ok(());
        }
        match saved {
            Some(state) if is_history => return circuit.restore(&mut self.run, step, &state),
            Some(state) if !state.is_empty() => self.now = stored::time_of(&state)?,
            _ => self.now = step.time(),
        }
        circuit.step(&mut self.run, step, self.now)
    }

    /// The error that stands in a view beneath. If that view has failed, so does this one: it would miss that view's
    /// changes from here on, and state that it saved would not fit that view once it is rebuilt.
    fn inherited_error(&self, step: &Step<'_>) -> Result<Option<Error>> {
        let mut first = None;
        for input in &self.upkeep.inputs {
            let Some(error) = step.error(*input) else { continue };
            if self.store.table(*input).and_then(|table| table.progress()).is_some_and(|progress| progress.has_failed) {
                return Err(error);
            }
            first.get_or_insert(error);
        }
        Ok(first)
    }
}

/// What the readers of a view get once `cause` has ended its upkeep.
pub fn failure(view: &str, mut cause: Error) -> Error {
    cause.message = format!("live view \"{view}\" has failed: {}", cause.message);
    cause.with_hint("Drop the view and create it again.")
}

impl Inputs for Step<'_> {
    fn is_first(&self) -> bool {
        Step::is_first(self)
    }

    fn for_each_change(&self, input: ObjectId, visit: Visit<'_>) -> Result<()> {
        let mut changes = self.changes(TableId(input.0));
        while let Some(change) = changes.advance()? {
            visit(change.old, change.new)?;
        }
        Ok(())
    }
}
