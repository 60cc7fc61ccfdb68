//! Walks a plan from the top, and hands each node to the file of its operator.
//!
//! An operator compiles its own expressions before its inputs. So by the time that the walk reaches a node, every read
//! of its output has been noted, and a scan or a buffer can leave out the columns that nothing reads.

use std::sync::Arc;

use weir_functions::Volatility;
use weir_plan::{Branch, Column, ColumnId, CteId, ObjectId, Plan};
use weir_storage::LockMode;
use weir_types::{Interrupt, Result};

use crate::Offer;
use crate::access::Path;
use crate::explain::Outliner;
use crate::frame::{Cell, Dependencies};
use crate::operator::{self, Definition, Node, Source};

pub(crate) struct Compiler<'a> {
    /// By slot, whether something compiled so far reads it.
    read: Vec<bool>,
    pub names: &'a [String],
    pub offer: Option<Offer<'a>>,
    /// Whether the operator being compiled may be opened more than once in a run.
    pub repeated: bool,
    /// Whether an expression may keep a value from one row to the next.
    pub caching: bool,
    /// The calls that keep their last result, each with its slot.
    pub shared_calls: Vec<(weir_plan::Expr, usize)>,
    /// The CTEs in scope, innermost last.
    pub ctes: Vec<(CteId, Source)>,
    /// For each recursion in scope, the column that stands for its last round, and the slot that counts its rounds.
    pub rounds: Vec<(ColumnId, usize)>,
    pub needs: Needs,
    pub outliner: Outliner<'a>,
    pub interrupt: Option<&'a Interrupt>,
}

/// What a run must provide.
#[derive(Default)]
pub(crate) struct Needs {
    pub cells: usize,
    pub locks: Vec<(ObjectId, LockMode)>,
    pub locks_rows: bool,
    pub writes: bool,
    pub writing_ctes: Vec<Arc<Definition>>,
}

/// What an operator asks of its input. It passes through filters and projections.
#[derive(Clone)]
pub(crate) struct Demand<'p> {
    /// The share of the rows that is likely to be read.
    pub share: f64,
    /// How the scan underneath must read its table.
    pub path: Option<Path<'p>>,
    /// A slot that will hold the most rows that can be read. A filter does not pass this on.
    pub bound: Option<usize>,
    /// Likewise, but only a hint, which filters do pass on.
    pub limit: Option<usize>,
    /// Whether the reader takes columns, so that another engine is worth it even if it only hands them on.
    pub takes_columns: bool,
}

/// A plan whose rows are consumed by position.
pub(crate) struct Positional {
    pub node: Node,
    pub slots: Vec<usize>,
}

impl<'a> Compiler<'a> {
    pub fn new(names: &'a [String], offer: Option<Offer<'a>>, explained: bool) -> Compiler<'a> {
        Compiler {
            read: vec![false; names.len()],
            names,
            offer,
            repeated: false,
            caching: true,
            shared_calls: Vec::new(),
            ctes: Vec::new(),
            rounds: Vec::new(),
            needs: Needs::default(),
            outliner: Outliner::new(names, explained),
            interrupt: None,
        }
    }

    pub fn for_scalar() -> Compiler<'a> {
        Compiler { caching: false, ..Compiler::new(&[], None, false) }
    }

    pub fn plan<'p>(&mut self, plan: &'p Plan, demand: Demand<'p>) -> Result<Node> {
        self.interrupt.map_or(Ok(()), Interrupt::check)?;
        self.outliner.enter(plan);
        let node = if self.repeated && demand.path.is_none() && is_worth_keeping(plan) {
            operator::spool(self, plan)
        } else if let Some((name, external)) = operator::offer(self, plan, &demand) {
            operator::external(self, plan, name, external, demand)
        } else {
            operator::compile(self, plan, demand)
        }?;
        Ok(self.outliner.leave(node))
    }

    /// Compiles expressions whose subqueries `EXPLAIN` shows elsewhere.
    pub fn unlisted<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let listed = self.outliner.asides();
        let compiled = compile(self);
        self.outliner.forget_asides(listed);
        compiled
    }

    /// Compiles with `repeated` set as given.
    pub fn repeating<T>(&mut self, repeated: bool, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.repeated, repeated);
        let compiled = compile(self);
        self.repeated = outer;
        compiled
    }

    /// Compiles something that is evaluated once in a run anyway.
    pub fn without_caching<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.caching, false);
        let compiled = compile(self);
        self.caching = outer;
        compiled
    }

    /// Compiles an input whose rows its consumer keeps until the dependencies change.
    pub fn kept(&mut self, plan: &Plan) -> Result<(Node, Dependencies)> {
        let dependencies = if self.repeated { self.dependencies(plan) } else { Dependencies::new(Vec::new()) };
        let node = self.repeating(!dependencies.slots().is_empty(), |compiler| compiler.plan(plan, Demand::ALL))?;
        Ok((node, dependencies))
    }

    pub fn branch(&mut self, branch: &Branch, share: f64) -> Result<Positional> {
        let slots = self.read_all(&branch.columns);
        Ok(Positional { node: self.plan(&branch.plan, Demand::share(share))?, slots })
    }

    /// The slots outside `plan` that its rows depend on.
    pub fn dependencies(&self, plan: &Plan) -> Dependencies {
        let slot = |id: ColumnId| match self.rounds.iter().find(|(column, _)| *column == id) {
            Some((_, counter)) => *counter,
            None => id.0 as usize,
        };
        Dependencies::new(plan.free_columns().into_iter().map(slot).collect())
    }

    /// The slot of a column that is being defined.
    pub fn slot(&mut self, column: Column) -> usize {
        let slot = column.id.0 as usize;
        if slot >= self.read.len() {
            self.read.resize(slot + 1, false);
        }
        slot
    }

    pub fn slots(&mut self, columns: &[Column]) -> Vec<usize> {
        columns.iter().map(|column| self.slot(*column)).collect()
    }

    /// The slot of a column that is being read.
    pub fn read(&mut self, column: Column) -> usize {
        let slot = self.slot(column);
        self.read[slot] = true;
        slot
    }

    pub fn read_all(&mut self, columns: &[Column]) -> Vec<usize> {
        columns.iter().map(|column| self.read(*column)).collect()
    }

    pub fn is_read(&self, column: Column) -> bool {
        self.read.get(column.id.0 as usize) == Some(&true)
    }

    /// The slots of the output of `plan` that something above it reads.
    pub fn live(&self, plan: &Plan) -> Vec<usize> {
        plan.output().into_iter().filter(|column| self.is_read(*column)).map(|column| column.id.0 as usize).collect()
    }

    /// A slot that belongs to no column. It starts each run as null.
    pub fn spare_slot(&mut self) -> usize {
        self.read.push(true);
        self.read.len() - 1
    }

    pub fn slot_count(&self) -> usize {
        self.read.len()
    }

    pub fn cell(&mut self) -> Cell {
        self.needs.cells += 1;
        Cell(self.needs.cells - 1)
    }
}

impl Needs {
    /// Each table is locked once, in the strongest mode asked for: among these three, that covers the others.
    pub fn lock(&mut self, table: ObjectId, mode: LockMode) {
        match self.locks.iter_mut().find(|(known, _)| *known == table) {
            None => self.locks.push((table, mode)),
            Some((_, held)) if *held == LockMode::AccessShare || mode == LockMode::RowExclusive => *held = mode,
            Some(_) => {}
        }
    }
}

impl<'p> Demand<'p> {
    pub const ALL: Demand<'p> = Demand { share: 1.0, path: None, bound: None, limit: None, takes_columns: false };

    pub fn share(share: f64) -> Demand<'p> {
        Demand { share, ..Demand::ALL }
    }

    pub fn path(path: Path<'p>) -> Demand<'p> {
        Demand { path: Some(path), ..Demand::ALL }
    }
}

/// Whether `plan` gives the same rows each time, and replaying them beats making them again.
fn is_worth_keeping(plan: &Plan) -> bool {
    match plan {
        Plan::Functions { .. } if plan.as_search().is_none() => plan.as_source().is_some(),
        Plan::Values { .. } | Plan::CteScan(_) => false,
        Plan::Scan(scan) if scan.filter.is_empty() => false,
        _ => plan.free_columns().is_empty() && plan.volatility() != Volatility::Volatile,
    }
}
