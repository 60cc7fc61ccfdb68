//! A view's query as a tree of operators on weighted rows, with all their state. It knows nothing of threads.
//!
//! A step takes what changed in the inputs, and gives what changes in the view. A row that comes has weight +1, one
//! that goes has -1, and an update is one of each. Take `SELECT g, sum(x) FROM t GROUP BY g`, when `x` in the row
//! `(a, 5)` becomes 7:
//!
//! | operator | emits |
//! |---|---|
//! | scan | `(a, 5)` -1, `(a, 7)` +1 |
//! | aggregate | once its input is done: `(a, 12)` -1, `(a, 14)` +1 |
//! | output | one update of the view's stored row |
//!
//! As in the row executor, there is one frame with a slot for each column id. An operator puts a row into its columns'
//! slots and calls the operator above it, so nothing is buffered between two operators however large a step is.

mod clock;
mod closing;
mod compiler;
mod copying;
mod domain;
mod faults;
mod floors;
mod formula;
mod lookups;
mod output;
mod run;
mod settled;
mod subquery;

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::FixedContext;
use weir_plan::{ObjectId, Statement, Table};
use weir_storage::{Record, Step, ViewNeeds};
use weir_types::{Error, Result, Timestamp, error};

use self::clock::Clock;
pub use self::closing::{Closing, Sweeper, ordinal};
pub use self::compiler::{Compiler, Flow, Node, needs_state, node_needs_state, ordering, with_columns};
use self::copying::Copying;
pub use self::domain::{Dependence, Domain};
pub use self::faults::Reject;
pub use self::floors::{BranchFloors, Floor, Floors, Gate, Promise, firm_floors};
pub use self::formula::{Formula, check_function, is_of_server, note};
use self::output::Output;
pub use self::run::Run;
use self::settled::Settled;
use crate::operator::Operator;
use crate::rows::Weight;
use crate::stored::{Reader, Writer};

/// Is given a row before and after a step. An insertion has no before, and a deletion no after.
pub type Visit<'a> = &'a mut dyn FnMut(Option<&Record>, Option<&Record>) -> Result<()>;

/// What one step brings.
pub trait Inputs {
    /// Whether the view has held nothing so far, so that every row of its inputs comes as an insertion.
    fn is_first(&self) -> bool;

    fn for_each_change(&self, input: ObjectId, visit: Visit<'_>) -> Result<()>;

    /// The weight with which the rows come that rest on no table, such as those of `VALUES`.
    fn seed(&self) -> Weight {
        self.is_first().into()
    }

    /// Within a subquery.
    fn dependence(&self) -> Option<&Dependence> {
        None
    }
}

pub struct Circuit {
    root: Box<dyn Operator>,
    copying: Option<Copying>,
    output: Output,
    clock: Clock,
    slots: usize,
    layout: String,
    /// All but `keeps_state`.
    pub needs: ViewNeeds,
    pub promise: Arc<Promise>,
}

impl Circuit {
    /// Refuses, with 0A000 and the reason, a query that it has no operators for.
    pub fn compile(
        view: &Table,
        statement: &Statement,
        context: FixedContext,
        promises: HashMap<ObjectId, Arc<Promise>>,
    ) -> Result<Circuit> {
        let ids = Vec::from_iter(statement.output.iter().flatten().map(|output| output.column.id));
        let mut compiler = Compiler::new(statement.column_names.len(), context, promises);
        compiler.looks_up = view.definition().is_some_and(|definition| !definition.reach.lookups.is_empty());
        let mut plan = Cow::Borrowed(&statement.plan);
        if compiler.looks_up {
            compiler.sink_lookups(plan.to_mut());
        }
        let Node { operator: root, flow, floors, .. } = compiler.plan(&plan, ids.iter().copied().collect())?;
        let columns = Vec::from_iter(ids.iter().zip(&view.columns).map(|(id, column)| (*id, column.ty)));
        let copying = Copying::compile(&mut compiler, &plan, &columns)?;
        let retain = view.definition().and_then(|definition| definition.retain);
        let held =
            Vec::from_iter(ids.iter().chain(floors.keys().filter(|id| flow.retracts && !ids.contains(id))).copied());
        let timed =
            held.iter().enumerate().filter_map(|(at, id)| Some((at, floors.get(id).filter(|_| flow.retracts)?)));
        let sweeper = Sweeper::heeding(&mut compiler, timed)?;
        let settled = Settled::new(view.columns.iter().map(|column| column.ty).collect(), retain);
        let output = Output::new(compiler.keep("output", held), flow.retracts, sweeper, settled);
        if retain.is_some() && (compiler.streams == 0 || !output.settles()) {
            return Err(error!(INVALID_PARAMETER_VALUE, "\"retain\" would drop no row of live view \"{}\"", view.name)
                .with_detail("It drops rows that can no longer change, and any row of this query can.")
                .with_hint("Group by the window_end of windows over a column with a watermark."));
        }
        // Another view takes other steps, so it has another `now()`.
        let floors =
            ids.iter().enumerate().filter_map(|(at, id)| Some((at, Floor { basis: None, ..floors.get(id)?.clone() })));
        let floors = floors.filter(|(_, floor)| !floor.expr.contains(&weir_plan::Expr::is_now)).collect();
        let promise = Promise { flow, floors };
        let (looks_up, meets_late) = (compiler.looks_up, compiler.meets_late);
        let (slots, layout, clock) = compiler.finish();
        let needs = ViewNeeds { looks_up, meets_late, ticks: clock.needs().ticks || retain.is_some(), ..clock.needs() };
        Ok(Circuit { root, copying, output, clock, slots, layout, needs, promise: Arc::new(promise) })
    }

    /// The least length of the frame.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Takes a step and writes its net effect. An error here is no row's fault, and leaves the state half changed: it
    /// is the end of the circuit.
    pub fn step(&mut self, run: &mut Run, step: &mut Step<'_>, now: Timestamp) -> Result<()> {
        self.clock.read(run, step, now)?;
        if !self.copying.as_mut().map_or(Ok(false), |copying| copying.step(run, step, &mut self.output.settled))? {
            self.root.step(run, step, &mut |run, weight| self.output.add(run, weight))?;
        }
        self.output.write(run, step)
    }

    pub fn save(&self, run: &Run, step: &mut Step<'_>) -> Result<()> {
        let mut out = Writer::new(&self.layout);
        self.root.save(&mut out);
        run.faults.save(&mut out);
        self.output.save(&mut out);
        if self.output.settles() {
            return step.save_with_rows(out.finish());
        }
        step.save(out.finish());
        Ok(())
    }

    /// Stands in for the first step.
    pub fn restore(&mut self, run: &mut Run, step: &mut Step<'_>, state: &[u8]) -> Result<()> {
        let mut input = Reader::new(state, &self.layout)?;
        self.root.restore(&mut input, &mut run.memory)?;
        run.faults.restore(&mut input, &mut run.memory)?;
        self.output.restore(&mut input, &mut run.memory)?;
        input.finish()?;
        if self.output.settles() { Ok(()) } else { self.output.write(run, step) }
    }
}

/// The error for a part of a query that cannot be kept incrementally.
pub fn refusal(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("{what} in a live view"))
}
