//! What another engine tells of each step that it runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use weir_plan::Plan;
use weir_types::Gauge;

use crate::access::for_each_subplan;

#[derive(Default)]
pub struct Probe {
    pub gauge: Arc<Gauge>,
    findings: Mutex<Findings>,
}

#[derive(Clone, Default)]
pub(super) struct Findings {
    pub has_run: bool,
    pub rows: u64,
    /// That of the slowest thread, with the step's inputs.
    pub time: Duration,
    pub counts: BTreeMap<&'static str, u64>,
    pub choices: BTreeMap<&'static str, &'static str>,
}

impl Probe {
    /// One thread has given more rows, and has taken `time` for all its rows so far.
    pub fn note_rows(&self, rows: usize, time: Duration) {
        self.edit(|it| (it.has_run, it.rows, it.time) = (true, it.rows + rows as u64, it.time.max(time)));
    }

    pub fn count(&self, what: &'static str, more: usize) {
        self.edit(|findings| *findings.counts.entry(what).or_default() += more as u64);
    }

    pub fn choose(&self, what: &'static str, choice: &'static str) {
        self.edit(|findings| _ = findings.choices.insert(what, choice));
    }

    pub(super) fn findings(&self) -> Findings {
        self.edit(|findings| findings.clone())
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Findings) -> T) -> T {
        edit(&mut self.findings.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The nodes of a plan and of its subqueries, in the order of their probes.
pub fn for_each_probed(plan: &Plan, visit: &mut dyn FnMut(&Plan)) {
    visit(plan);
    plan.for_each_input(&mut |input| for_each_probed(input, visit));
    plan.for_each_expr(&mut |expr| for_each_subplan(expr, &mut |subplan| for_each_probed(subplan, visit)));
}
