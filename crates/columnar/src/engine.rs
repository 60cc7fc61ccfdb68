//! The engine as the row executor sees it: accepting a plan, starting a run, and handing over its rows.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use weir_exec::{Batches, Columns, Engine, External, Fetched, Inputs};
use weir_plan::Plan;
use weir_types::{Error, Interrupt, Reservation, Result, Threads};

use crate::batch::Batch;
use crate::error::may_be_avoidable;
use crate::lower::Lowering;
use crate::native;
use crate::operator::Rows;
use crate::pool::{Pool, wait};
use crate::run::{BATCH_ROWS, Run};
use crate::shape::Shape;
use crate::support::{can_run, has_bulk_work};

pub struct Columnar {
    pool: Arc<Pool>,
}

impl Columnar {
    /// The threads are shared by all queries, and start with the first. What does not fit in memory goes to `folder`.
    pub fn new(threads: NonZeroUsize, folder: PathBuf) -> Columnar {
        Columnar { pool: Arc::new(Pool::new(threads, folder)) }
    }
}

impl Engine for Columnar {
    fn name(&self) -> &'static str {
        "Columnar"
    }

    fn accept(&self, plan: &Plan, _: &[String], forced: bool) -> Option<Arc<dyn External>> {
        let chosen = can_run(plan) && (forced || has_bulk_work(plan));
        chosen.then(|| Arc::new(Accepted { plan: plan.clone(), pool: self.pool.clone() }) as _)
    }

    fn threads(&self) -> Option<Arc<dyn Threads>> {
        Some(self.pool.clone())
    }
}

struct Accepted {
    plan: Plan,
    pool: Arc<Pool>,
}

impl External for Accepted {
    fn open(&self, inputs: &Inputs<'_>) -> Result<Option<Box<dyn Batches>>> {
        let (locale, native_after) = (inputs.context.locale().clone(), native::threshold(inputs.context)?);
        let run = Stopping(Run::new(locale, inputs.budget, self.pool.clone(), native_after)?);
        let lowering = Lowering::new(&self.plan, inputs, &run.0);
        let (rows, shapes) = match lowering.rows(&self.plan, &self.plan.output()) {
            Err(error) if run.leaves_to_rows(&error) => return Ok(None),
            lowered => lowered?,
        };
        Ok(Some(Box::new(Results {
            rows: rows.fuse().boxed(),
            shapes,
            interrupt: inputs.context.interrupt().clone(),
            trial_rows: if lowering.is_fallible() { BATCH_ROWS } else { 1 },
            held: VecDeque::new(),
            _memory: lowering.into_memory(),
            run,
        })))
    }
}

struct Results {
    rows: Rows,
    shapes: Vec<Shape>,
    interrupt: Interrupt,
    /// How many more rows must be at hand before the first is given out. Until then, the row executor can still take
    /// over from an error and settle whether it is one: an index might spare it the row at fault.
    trial_rows: usize,
    held: VecDeque<Batch>,
    _memory: Reservation,
    run: Stopping,
}

impl Batches for Results {
    fn next(&mut self) -> Result<Fetched> {
        while self.trial_rows > 0 {
            match self.fetch() {
                Ok(Some(batch)) => {
                    self.trial_rows = self.trial_rows.saturating_sub(batch.rows);
                    self.held.push_back(batch);
                }
                Ok(None) => self.trial_rows = 0,
                Err(error) if self.run.leaves_to_rows(&error) => return Ok(Fetched::GaveUp),
                Err(error) => return Err(error),
            }
        }
        let Some(batch) = self.held.pop_front().map_or_else(|| self.fetch(), |batch| Ok(Some(batch)))? else {
            return Ok(Fetched::End);
        };
        let arrays = batch.columns.into_iter().zip(self.shapes.iter().map(|shape| shape.ty)).collect();
        Ok(Fetched::Batch(Columns { rows: batch.rows, arrays }))
    }
}

impl Results {
    fn fetch(&mut self) -> Result<Option<Batch>> {
        wait(self.rows.next(), &self.interrupt)?.transpose()
    }
}

/// Stops the run's tasks when nobody is left to read their rows, also those that are in the middle of a batch.
struct Stopping(Arc<Run>);

impl Stopping {
    fn leaves_to_rows(&self, error: &Error) -> bool {
        may_be_avoidable(error) && !self.0.has_outgrown_disk.load(Relaxed)
    }
}

impl Drop for Stopping {
    fn drop(&mut self) {
        self.0.stop();
    }
}
