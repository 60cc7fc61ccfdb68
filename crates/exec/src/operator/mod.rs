//! The operators, one to a file. Each has an unchanging *code*, made when the statement compiles, and a state for each
//! run.

mod aggregate;
mod cte;
mod distinct;
mod emit;
mod external;
mod extremes;
mod filter;
mod functions;
mod grouping_sets;
mod hash_join;
mod insert;
mod limit;
mod merge;
mod modify;
mod nested_loop;
mod project;
mod recursive;
mod relational;
mod remote;
mod scan;
mod search;
mod set_operation;
mod sort;
mod source;
mod spool;
mod time_windows;
mod upsert;
mod values;
mod window;

use std::sync::Arc;

use weir_plan::{Plan, SetOperator};
use weir_types::{Budget, Result};

pub(crate) use self::cte::{Definition, Source};
pub(crate) use self::external::{external, offer};
pub(crate) use self::spool::spool;
pub use self::window::WindowKernel;
use crate::Columns;
use crate::access::{Method, extreme_paths};
use crate::compiler::{Compiler, Demand};
use crate::frame::Frame;

pub(crate) trait Operator: Send {
    /// Starts from the first row. It may be called again at any time, with other values in the enclosing row.
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()>;

    /// Puts the next row into its slots. After false, only `open` may be called.
    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool>;

    /// Passes over the next rows and gives their values in `slots`, if it has them at hand as columns.
    fn take_columns(&mut self, _slots: &[usize]) -> Option<Columns> {
        None
    }

    /// Lets go of all that it has of this run, if it can, so as to serve another. Only the operators that short
    /// statements are made of bother.
    fn release(&mut self) -> bool {
        false
    }
}

/// A compiled subtree, which makes the operators of each run.
pub(crate) struct Node(Box<Factory>);

type Factory = dyn Fn(&Budget) -> Box<dyn Operator> + Send + Sync;

impl Node {
    pub fn new<C, O>(code: C, start: impl Fn(Arc<C>, &Budget) -> O + Send + Sync + 'static) -> Node
    where
        C: Send + Sync + 'static,
        O: Operator + 'static,
    {
        let code = Arc::new(code);
        Node(Box::new(move |budget| Box::new(start(code.clone(), budget))))
    }

    pub fn instantiate(&self, budget: &Budget) -> Box<dyn Operator> {
        (self.0)(budget)
    }
}

pub(crate) fn compile<'p>(compiler: &mut Compiler<'_>, plan: &'p Plan, demand: Demand<'p>) -> Result<Node> {
    match plan {
        Plan::Scan(scan) => scan::compile(compiler, scan, demand),
        Plan::Values { columns, rows } => values::compile(compiler, columns, rows),
        _ if let Some((source, columns)) = plan.as_source() => Ok(source::compile(compiler, source, columns)),
        _ if let Some(found) = plan.as_search() => search::compile(compiler, found, &demand),
        Plan::Functions { calls, ordinality } => functions::compile(compiler, calls, *ordinality),
        Plan::Relational(call) => relational::compile(compiler, call),
        Plan::Filter { input, predicates } => filter::compile(compiler, input, predicates, demand),
        Plan::Project { input, columns } => project::compile(compiler, input, columns, demand),
        Plan::Join(join) => match Method::choose(join, demand.share, compiler.repeated) {
            Method::Lateral => nested_loop::compile(compiler, join, None, false, demand.share),
            Method::Lookup { path, swapped } => nested_loop::compile(compiler, join, Some(path), swapped, demand.share),
            Method::Hash { swapped } => hash_join::compile(compiler, join, swapped, demand.share),
        },
        Plan::Aggregate { input, groups, aggregates } if aggregates.is_empty() && !groups.is_empty() => {
            distinct::of_groups(compiler, input, groups)
        }
        Plan::Aggregate { input, groups, aggregates } => {
            match groups.is_empty().then(|| extreme_paths(input, aggregates)).flatten() {
                Some(paths) => extremes::compile(compiler, input, aggregates, paths),
                None => aggregate::compile(compiler, input, groups, aggregates),
            }
        }
        Plan::GroupingSets { input, groups, aggregates, sets, masks } => {
            grouping_sets::compile(compiler, input, groups, aggregates, sets, masks)
        }
        Plan::Window(window) => window::compile(compiler, window),
        Plan::TimeWindows(windows) => time_windows::compile(compiler, windows),
        Plan::Merge(merge) => merge::compile(compiler, merge),
        Plan::LimitWithTies { input, limit, offset, keys } => {
            limit::compile(compiler, input, Some(limit), offset.as_ref(), keys)
        }
        Plan::DistinctOn { input, keys } => distinct::on_columns(compiler, input, keys),
        Plan::Sort { input, keys } => sort::compile(compiler, input, keys, demand),
        Plan::Limit { input, limit, offset } => limit::compile(compiler, input, limit.as_ref(), offset.as_ref(), &[]),
        Plan::SetOperation { op: SetOperator::UnionAll, inputs, columns } => {
            set_operation::append(compiler, inputs, columns, demand.share)
        }
        Plan::SetOperation { op, inputs, columns } => set_operation::count(compiler, *op, inputs, columns),
        Plan::With { id, definition, body } => cte::with(compiler, *id, definition, body, demand.share),
        Plan::CteScan(scan) => cte::scan(compiler, scan),
        Plan::Recursive { id, anchor, step, distinct, columns } => {
            recursive::compile(compiler, *id, anchor, step, *distinct, columns)
        }
        Plan::Insert { table, input, .. } if table.is_private() => emit::compile(compiler, table, input),
        Plan::Insert { table, input, on_conflict: None } => insert::compile(compiler, table, input),
        Plan::Insert { table, input, on_conflict: Some(conflict) } => upsert::compile(compiler, table, input, conflict),
        Plan::Modify(modify) => modify::compile(compiler, modify, demand.share),
        Plan::RemoteRead(read) => remote::read(compiler, read),
        Plan::RemoteWrite(write) => remote::write(compiler, write),
    }
}
