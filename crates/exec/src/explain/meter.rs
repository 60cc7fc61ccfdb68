//! Counts the rows, runs, time and memory of an operator.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use weir_types::{Gauge, Result};

use super::probe::{Findings, Probe};
use crate::Columns;
use crate::frame::Frame;
use crate::operator::{Node, Operator};

#[derive(Default)]
pub(super) struct Counters {
    loops: AtomicU64,
    rows: AtomicU64,
    /// With those of its inputs.
    nanoseconds: AtomicU64,
    gauge: Arc<Gauge>,
}

/// As in PostgreSQL, the time and the rows are those of an average run.
pub(super) struct Actual {
    pub loops: u64,
    pub milliseconds: f64,
    pub rows: f64,
    pub details: Vec<String>,
}

struct Meter {
    counters: Arc<Counters>,
    input: Box<dyn Operator>,
}

pub(super) fn metered(node: Node, counters: Arc<Counters>) -> Node {
    Node::new(node, move |node, budget| Meter {
        counters: counters.clone(),
        input: node.instantiate(&budget.gauged(&counters.gauge)),
    })
}

impl Counters {
    pub fn loops(&self) -> u64 {
        self.loops.load(Relaxed)
    }

    pub fn actual(&self) -> Actual {
        let average = |total: &AtomicU64| total.load(Relaxed) as f64 / self.loops().max(1) as f64;
        let (milliseconds, rows) = (average(&self.nanoseconds) / 1e6, average(&self.rows));
        Actual { loops: self.loops(), milliseconds, rows, details: Vec::from_iter(memory(&self.gauge)) }
    }

    fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
    }
}

impl Actual {
    pub fn of_probe(probe: &Probe) -> Actual {
        let Findings { has_run, rows, time, counts, choices } = probe.findings();
        let choices = choices.into_iter().map(|(what, choice)| format!("{what}: {choice}"));
        let counts = counts.into_iter().map(|(what, count)| format!("{what}: {count}"));
        let details = choices.chain(counts).chain(memory(&probe.gauge)).collect();
        Actual { loops: has_run.into(), milliseconds: time.as_secs_f64() * 1e3, rows: rows as f64, details }
    }

    pub fn summary(&self, timing: bool) -> String {
        let Actual { loops, milliseconds, rows, .. } = self;
        if *loops == 0 {
            return "never executed".to_owned();
        }
        let time = if timing { format!("time={milliseconds:.3} ") } else { String::new() };
        format!("actual {time}rows={rows:.0} loops={loops}")
    }
}

impl Operator for Meter {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.counters.loops.fetch_add(1, Relaxed);
        self.counters.time(|| self.input.open(frame))
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let found = self.counters.time(|| self.input.next(frame))?;
        self.counters.rows.fetch_add(found.into(), Relaxed);
        Ok(found)
    }

    fn take_columns(&mut self, slots: &[usize]) -> Option<Columns> {
        self.input.take_columns(slots).inspect(|columns| _ = self.counters.rows.fetch_add(columns.rows as u64, Relaxed))
    }
}

/// Less than the budget's step is not charged, and so not shown.
fn memory(gauge: &Gauge) -> Option<String> {
    (gauge.peak() > 0).then(|| format!("Peak Memory: {} kB", gauge.peak() >> 10))
}
