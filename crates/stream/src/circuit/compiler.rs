//! Walks the typed plan from the top, and tells each node which of its columns are needed, so that scans read no
//! others and joins keep no others.

use std::fmt::Write;

use hashbrown::HashMap;
use weir_plan::{Branch, Column, ColumnId, ColumnSet, CteId, Expr, JoinKind, Plan, SetOperator};
use weir_types::{Error, Result, error};

use super::{Formula, refusal};
use crate::operator::{self, Operator};

/// A common table gets its own operators at each use, so a short query could ask for very many.
const MOST_OPERATORS: usize = 10_000;

pub struct Compiler<'p> {
    slots: usize,
    operators: usize,
    common_tables: HashMap<CteId, &'p Branch>,
    /// What each column is, in words that do not depend on how the planner numbers columns.
    origins: HashMap<ColumnId, String>,
    layout: String,
}

pub struct Node {
    pub operator: Box<dyn Operator>,
    pub flow: Flow,
}

/// What is known of the rows that an operator emits.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    /// Some stand for single rows of a stream.
    pub events: bool,
    /// Some are taken back later.
    pub retracts: bool,
}

impl<'p> Compiler<'p> {
    pub(super) fn new(slots: usize) -> Compiler<'p> {
        Compiler { slots, operators: 0, common_tables: HashMap::new(), origins: HashMap::new(), layout: String::new() }
    }

    /// `needed` may also name columns that `plan` does not output.
    pub fn plan(&mut self, plan: &'p Plan, needed: ColumnSet) -> Result<Node> {
        self.operators += 1;
        if self.operators > MOST_OPERATORS {
            return Err(error!(STATEMENT_TOO_COMPLEX, "a live view can have at most {MOST_OPERATORS} operators"));
        }
        match plan {
            Plan::Scan(scan) => operator::scan(self, scan, needed),
            Plan::Values { columns, rows } => operator::values(self, columns, rows),
            Plan::Filter { input, predicates } => {
                let input = self.plan(input, with_columns(needed, predicates))?;
                operator::filter(self, input, predicates)
            }
            Plan::Project { input, columns } => operator::project(self, input, columns, &needed),
            Plan::Join(join) => match join.kind {
                JoinKind::Semi | JoinKind::Anti => Err(refusal("a subquery under EXISTS or IN")),
                JoinKind::Left | JoinKind::Full => Err(refusal("an outer join")),
                JoinKind::Inner if join.lateral => Err(refusal("a lateral join")),
                JoinKind::Inner => operator::join(self, join, needed),
            },
            Plan::Aggregate { input, groups, aggregates } => operator::aggregate(self, input, groups, aggregates),
            Plan::SetOperation { op, inputs, columns } => match op {
                SetOperator::UnionAll => operator::union(self, inputs, columns, &needed),
                SetOperator::Intersect { .. } => Err(refusal("INTERSECT")),
                SetOperator::Except { .. } => Err(refusal("EXCEPT")),
            },
            Plan::With { definition, .. } if definition.plan.writes() => Err(refusal("a statement that writes")),
            Plan::With { id, definition, body } => {
                self.common_tables.insert(*id, definition);
                self.plan(body, needed)
            }
            Plan::CteScan(scan) => {
                let definition = self.common_tables.get(&scan.id).copied();
                let definition = definition.ok_or_else(|| Error::internal("a common table has no definition"))?;
                operator::union(self, std::slice::from_ref(definition), &scan.columns, &needed)
            }
            Plan::Functions { .. } => Err(refusal("a set-returning function")),
            Plan::DistinctOn { .. } => Err(refusal("DISTINCT ON")),
            Plan::Sort { .. } => Err(refusal("ORDER BY").with_hint("Order the rows when you read the view.")),
            Plan::Limit { .. } | Plan::LimitWithTies { .. } => Err(refusal("LIMIT or OFFSET")),
            Plan::Window(_) => Err(refusal("a window function")),
            Plan::GroupingSets { .. } => Err(refusal("GROUPING SETS, ROLLUP or CUBE")),
            Plan::Recursive { .. } => Err(refusal("a recursive query")),
            Plan::Insert { .. } | Plan::Modify(_) | Plan::Merge(_) => Err(refusal("writing or locking rows")),
        }
    }

    /// Compiles an expression over the rows of `flow`.
    pub fn formula(&mut self, expr: &Expr, flow: Flow) -> Result<Formula> {
        let formula = Formula::compile(expr, flow)?;
        if let Formula::Computed { scalar, .. } = &formula {
            self.slots = self.slots.max(scalar.slots());
        }
        Ok(formula)
    }

    pub fn formulas<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, flow: Flow) -> Result<Vec<Formula>> {
        exprs.into_iter().map(|expr| self.formula(expr, flow)).collect()
    }

    /// Says what a new column is, and gives its slot.
    pub fn define(&mut self, column: Column, origin: String) -> usize {
        self.origins.insert(column.id, origin);
        column.id.0 as usize
    }

    /// What the value of `expr` is, for the layout.
    pub fn describe(&self, expr: &Expr) -> String {
        let known = expr.as_column().and_then(|column| self.origins.get(&column.id));
        known.cloned().unwrap_or_else(|| expr.ty().to_string())
    }

    /// Adds to the layout that `part` of an operator's state holds these things.
    pub fn lay_out(&mut self, part: &str, contents: &[String]) {
        let _ = write!(self.layout, "{part}({});", contents.join(","));
    }

    /// Likewise for columns, whose slots it gives.
    pub fn keep(&mut self, part: &str, columns: impl IntoIterator<Item = ColumnId>) -> Vec<usize> {
        let describe = |id: ColumnId| (id.0 as usize, self.origins.get(&id).cloned().unwrap_or_default());
        let (slots, origins): (Vec<usize>, Vec<String>) = columns.into_iter().map(describe).unzip();
        self.lay_out(part, &origins);
        slots
    }

    /// The length of the frame, and the layout.
    pub(super) fn finish(self) -> (usize, String) {
        (self.slots, self.layout)
    }
}

impl Node {
    pub fn new(operator: impl Operator + 'static, flow: Flow) -> Node {
        Node { operator: Box::new(operator), flow }
    }
}

impl Flow {
    /// That of rows which come from both.
    #[must_use]
    pub fn merged(self, other: Flow) -> Flow {
        Flow { events: self.events || other.events, retracts: self.retracts || other.retracts }
    }
}

/// Adds the columns that `exprs` read.
pub fn with_columns<'e>(mut columns: ColumnSet, exprs: impl IntoIterator<Item = &'e Expr>) -> ColumnSet {
    columns.extend(exprs.into_iter().flat_map(Expr::columns));
    columns
}
