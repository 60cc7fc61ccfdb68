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

mod compiler;
mod domain;
mod faults;
mod formula;
mod output;
mod run;
mod subquery;

use weir_plan::{ObjectId, Statement};
use weir_storage::Record;
use weir_types::{Error, Locale, Result};

pub use self::compiler::{Compiler, Flow, Node, has_subquery, ordering, with_columns};
pub use self::domain::{Dependence, Domain};
pub use self::faults::Reject;
pub use self::formula::{Formula, check_function, is_of_server, note};
use self::output::Output;
pub use self::output::ViewRows;
pub use self::run::Run;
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
    output: Output,
    slots: usize,
    layout: String,
}

impl Circuit {
    /// Refuses, with 0A000 and the reason, a query that it has no operators for.
    pub fn compile(statement: &Statement, locale: &Locale) -> Result<Circuit> {
        let columns: Vec<_> = statement.output.iter().flatten().map(|output| output.column).collect();
        let mut compiler = Compiler::new(statement.column_names.len(), locale);
        let root = compiler.plan(&statement.plan, columns.iter().map(|column| column.id).collect())?.operator;
        let output = Output::new(compiler.keep("output", columns.iter().map(|column| column.id)));
        let (slots, layout) = compiler.finish();
        Ok(Circuit { root, output, slots, layout })
    }

    /// The least length of the frame.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// An error here is no row's fault, and leaves the state half changed: it is the end of the circuit.
    pub fn step(&mut self, run: &mut Run, inputs: &dyn Inputs) -> Result<()> {
        self.root.step(run, inputs, &mut |run, weight| self.output.add(run, weight))
    }

    /// Writes the net effect of the steps since the last call.
    pub fn write(&mut self, run: &mut Run, rows: &mut dyn ViewRows) -> Result<()> {
        self.output.write(run, rows)
    }

    /// The state, once all steps are written.
    pub fn save(&self, run: &Run) -> Vec<u8> {
        let mut out = Writer::new(&self.layout);
        self.root.save(&mut out);
        run.faults.save(&mut out);
        self.output.save(&mut out);
        out.finish()
    }

    /// Stands in for the first step.
    pub fn restore(&mut self, run: &mut Run, state: &[u8]) -> Result<()> {
        let mut input = Reader::new(state, &self.layout)?;
        self.root.restore(&mut input, &mut run.memory)?;
        run.faults.restore(&mut input, &mut run.memory)?;
        self.output.restore(&mut input, &mut run.memory)?;
        input.finish()
    }
}

/// The error for a part of a query that cannot be kept incrementally.
pub fn refusal(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("{what} in a live view"))
}
