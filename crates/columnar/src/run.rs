//! What all the tasks of one running query share: its memory, its time zone and its signal to stop.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use datafusion_common::DataFusionError;
use datafusion_execution::TaskContext;
use datafusion_execution::config::SessionConfig;
use datafusion_execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion_execution::memory_pool::{MemoryPool, MemoryReservation};
use datafusion_execution::runtime_env::RuntimeEnvBuilder;
use parking_lot::Mutex;
use weir_exec::Probe;
use weir_functions::{Context, FixedContext};
use weir_types::{Budget, Interrupt, Locale, Reservation, Result};

use crate::error::internal;
use crate::pool::Pool;

/// Small enough for the dozen arrays of a wide aggregation to stay in a core's second-level cache.
pub const BATCH_ROWS: usize = 8192;

pub struct Run {
    /// Has an interrupt of its own. The connection's is armed anew for each statement, and so must not be read on
    /// behalf of a portal that is suspended.
    pub context: FixedContext,
    pub budget: Budget,
    /// Settings under which DataFusion's operators charge the budget and touch no file.
    pub task_context: Arc<TaskContext>,
    pub pool: Arc<Pool>,
    /// After how many rows an expression gets machine code, if ever.
    pub native_after: Option<usize>,
    /// The bytes in all its [`Room`](crate::spill::Room)s.
    pub held: AtomicUsize,
    /// Set once it has been refused room to spill, after which the row executor need not try.
    pub has_outgrown_disk: AtomicBool,
}

/// A run, as one node of its plan sees it.
#[derive(Clone)]
pub struct Step {
    pub run: Arc<Run>,
    pub budget: Budget,
    pub probe: Option<Arc<Probe>>,
}

impl Step {
    pub fn new(run: &Arc<Run>, probe: Option<Arc<Probe>>) -> Step {
        let budget = probe.as_ref().map_or_else(|| run.budget.clone(), |probe| run.budget.gauged(&probe.gauge));
        Step { run: run.clone(), budget, probe }
    }

    pub fn count(&self, what: &'static str, more: usize) {
        self.probe.iter().for_each(|probe| probe.count(what, more));
    }

    pub fn choose(&self, what: &'static str, choice: &'static str) {
        self.probe.iter().for_each(|probe| probe.choose(what, choice));
    }
}

impl Run {
    pub fn new(locale: Locale, budget: &Budget, pool: Arc<Pool>, native_after: Option<usize>) -> Result<Arc<Run>> {
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(Memory(Mutex::new(budget.reservation()))))
            .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled))
            .build_arc()
            .map_err(internal)?;
        let config = SessionConfig::new().with_batch_size(BATCH_ROWS);
        let task_context = Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime));
        let context = FixedContext::new(locale, Interrupt::default()).with_budget(Some(budget));
        let (held, has_outgrown_disk) = Default::default();
        Ok(Arc::new(Run { context, budget: budget.clone(), task_context, pool, native_after, held, has_outgrown_disk }))
    }

    pub fn stop(&self) {
        self.context.interrupt().cancel();
    }

    /// Fails once the query has been stopped.
    pub fn check(&self) -> Result<()> {
        self.context.interrupt().check()
    }
}

#[derive(Debug)]
struct Memory(Mutex<Reservation>);

impl MemoryPool for Memory {
    fn name(&self) -> &str {
        "budget"
    }

    fn grow(&self, _: &MemoryReservation, additional: usize) {
        let mut held = self.0.lock();
        let bytes = held.bytes().saturating_add(additional);
        held.resize(bytes);
    }

    fn shrink(&self, _: &MemoryReservation, bytes: usize) {
        self.0.lock().shrink(bytes);
    }

    fn try_grow(&self, _: &MemoryReservation, additional: usize) -> Result<(), DataFusionError> {
        self.0.lock().grow(additional).map_err(|error| DataFusionError::ResourcesExhausted(error.to_string()))
    }

    fn reserved(&self) -> usize {
        self.0.lock().bytes()
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
