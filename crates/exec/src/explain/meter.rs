//! Counts the rows, runs and time of an operator.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use weir_types::Result;

use crate::frame::Frame;
use crate::operator::{Node, Operator};

#[derive(Default)]
pub(super) struct Counters {
    loops: AtomicU64,
    rows: AtomicU64,
    /// With those of its inputs.
    nanoseconds: AtomicU64,
}

struct Meter {
    counters: Arc<Counters>,
    input: Box<dyn Operator>,
}

pub(super) fn metered(node: Node, counters: Arc<Counters>) -> Node {
    Node::new(node, move |node, budget| Meter { counters: counters.clone(), input: node.instantiate(budget) })
}

impl Counters {
    pub fn loops(&self) -> u64 {
        self.loops.load(Relaxed)
    }

    /// As in PostgreSQL, the time in milliseconds and the rows are those of an average run.
    pub fn summary(&self, timing: bool) -> String {
        let loops = self.loops();
        if loops == 0 {
            return "never executed".to_owned();
        }
        let (milliseconds, rows) = self.averages();
        let time = if timing { format!("time={milliseconds:.3} ") } else { String::new() };
        format!("actual {time}rows={rows:.0} loops={loops}")
    }

    /// The milliseconds and the rows of a run.
    pub fn averages(&self) -> (f64, f64) {
        let average = |total: &AtomicU64| total.load(Relaxed) as f64 / self.loops().max(1) as f64;
        (average(&self.nanoseconds) / 1e6, average(&self.rows))
    }

    fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.nanoseconds.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        result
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
}
