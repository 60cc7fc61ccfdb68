//! Lowers a typed plan to a physical plan, anew for each run, since the bounds of the data choose the kernels.
//!
//! An error here that [`may_be_avoidable`](crate::error::may_be_avoidable) leaves the run to the row executor.

mod aggregate;
mod join;
mod order;
mod relation;
mod scan;
mod union;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use weir_exec::Inputs;
use weir_plan::{Column, ColumnId, ColumnSet, Expr, Plan, SetOperator};
use weir_types::arrow::ColumnReader;
use weir_types::{Reservation, Result, Value};

use self::relation::Relation;
use crate::error::internal;
use crate::kernel::{Compiler, Environment, Sieve, Subqueries, Vector};
use crate::operator::{self, Rows};
use crate::pool::wait;
use crate::run::Run;
use crate::shape::Shape;

pub struct Lowering<'a> {
    inputs: &'a Inputs<'a>,
    run: &'a Arc<Run>,
    fallible: Cell<bool>,
    /// For the results of subqueries.
    memory: RefCell<Reservation>,
}

/// What an operator asks of its input.
#[derive(Clone, Default)]
struct Demand {
    /// May name other columns than the input's too.
    columns: ColumnSet,
    /// No more than so many rows will be read.
    first: Option<usize>,
    /// A row whose column fails its sieve may be left out.
    sieves: Vec<(ColumnId, Arc<Sieve>)>,
}

impl<'a> Lowering<'a> {
    pub fn new(inputs: &'a Inputs<'a>, run: &'a Arc<Run>) -> Lowering<'a> {
        Lowering { inputs, run, fallible: Cell::new(false), memory: RefCell::new(run.budget.reservation()) }
    }

    /// These columns of the plan's rows, with their shapes. The work starts when the first batch is asked for.
    pub fn rows(&self, plan: &Plan, columns: &[Column]) -> Result<(Rows, Vec<Shape>)> {
        let ids: Vec<ColumnId> = columns.iter().map(|column| column.id).collect();
        let relation = self.keep(self.lower(plan, Demand::columns(ids.iter().copied()))?, &ids)?;
        Ok((operator::in_order(&relation.node, self.run), relation.shapes))
    }

    /// Whether some row could make an expression fail.
    pub fn is_fallible(&self) -> bool {
        self.fallible.get()
    }

    pub fn into_memory(self) -> Reservation {
        self.memory.into_inner()
    }

    fn lower(&self, plan: &Plan, demand: Demand) -> Result<Relation> {
        match plan {
            Plan::Scan(scan) => self.scan(scan, &demand),
            Plan::Values { columns, rows } => self.values(columns, rows),
            Plan::Filter { input, predicates } => {
                let relation = self.lower(input, Demand { first: None, ..demand }.reading(predicates))?;
                self.filter(relation, predicates)
            }
            Plan::Project { input, columns } => self.project(input, columns, demand),
            Plan::Join(join) => self.join(join, &demand),
            Plan::Aggregate { input, groups, aggregates } => self.aggregate(input, groups, aggregates),
            Plan::DistinctOn { input, keys } => self.distinct_on(input, keys, demand),
            Plan::Sort { input, keys } => self.sort(input, keys, demand),
            Plan::Limit { input, limit, offset } => self.limit(input, limit.as_ref(), offset.as_ref(), demand),
            Plan::SetOperation { op: SetOperator::UnionAll, inputs, columns } => self.union(inputs, columns),
            _ => Err(internal("it accepted a plan that it cannot run")),
        }
    }

    /// Only notes the conditions, for the next operator to apply.
    fn filter(&self, mut relation: Relation, predicates: &[Expr]) -> Result<Relation> {
        let terms = self.compiler(&relation).vectors(predicates)?;
        terms.into_iter().for_each(|term| relation.pending.push(term));
        Ok(relation)
    }

    fn project(&self, input: &Plan, columns: &[(Column, Expr)], demand: Demand) -> Result<Relation> {
        let wanted =
            |(column, expr): &&(Column, Expr)| demand.columns.contains(&column.id) || expr.as_column().is_none();
        let (ids, exprs): (Vec<ColumnId>, Vec<&Expr>) =
            columns.iter().filter(wanted).map(|(column, expr)| (column.id, expr)).unzip();
        let relation = self.lower(input, Demand { columns: ColumnSet::new(), ..demand }.reading(exprs.clone()))?;
        let mut compiler = self.compiler(&relation);
        let outputs = compiler.vectors(exprs)?;
        if let Some(positions) = outputs.iter().map(Vector::as_column).collect::<Option<Vec<usize>>>() {
            return Ok(Relation { positions: ids.into_iter().zip(positions).collect(), ..relation });
        }
        Ok(relation.map(compiler.read(), outputs, self.run).named(&ids))
    }

    /// A relation with no pending conditions, whose batches have exactly these columns.
    fn keep(&self, relation: Relation, ids: &[ColumnId]) -> Result<Relation> {
        let mut compiler = self.compiler(&relation);
        let outputs = ids.iter().map(|id| compiler.column(*id)).collect::<Result<_>>()?;
        Ok(relation.map(compiler.read(), outputs, self.run).named(ids))
    }

    fn compiler(&self, relation: &Relation) -> Compiler<'_> {
        self.compiler_in(relation.scope())
    }

    fn compiler_in(&self, scope: BTreeMap<ColumnId, Vector>) -> Compiler<'_> {
        let Inputs { parameters, context, .. } = *self.inputs;
        Compiler::new(
            Environment { parameters, context, run: self.run, subqueries: self, fallible: &self.fallible },
            scope,
        )
    }

    fn value(&self, expr: &Expr) -> Result<Value> {
        self.compiler_in(BTreeMap::new()).value(expr)
    }
}

impl Subqueries for Lowering<'_> {
    fn values(&self, plan: &Plan, column: Option<Column>, limit: usize) -> Result<Vec<Value>> {
        let (mut rows, shapes) = self.rows(plan, column.as_slice())?;
        let mut values = Vec::new();
        while values.len() < limit
            && let Some(batch) = wait(rows.next(), self.inputs.context.interrupt())?.transpose()?
        {
            let column = batch.columns.first().zip(shapes.first());
            let reader = column.map(|(array, shape)| ColumnReader::new(array, shape.ty)).transpose()?;
            // The values, their copy as keys, and the table that those go in.
            self.memory.borrow_mut().grow(2 * (batch.size() + batch.rows * size_of::<Value>()))?;
            let taken = 0..batch.rows.min(limit - values.len());
            values.extend(taken.map(|row| reader.as_ref().map_or(Value::Null, |reader| reader.get(row))));
        }
        Ok(values)
    }
}

impl Demand {
    fn columns(ids: impl IntoIterator<Item = ColumnId>) -> Demand {
        Demand { columns: ids.into_iter().collect(), ..Demand::default() }
    }

    fn reading<'e>(mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Demand {
        self.columns.extend(exprs.into_iter().flat_map(Expr::columns));
        self
    }
}
