//! Joins whose right side reads the left's row. One that reads nothing else, such as `unnest(tags)`, is computed afresh
//! for each row that comes or goes, and has no state.

use weir_plan::{ColumnSet, Comparison, Expr, Join, JoinKind, ObjectId, Plan, SetOperator};
use weir_types::{Error, Reservation, Result};

use super::dependent::dependent;
use super::{Emit, Operator};
use crate::circuit::{Compiler, Inputs, Node, Run, Visit, node_needs_state, refusal, with_columns};
use crate::rows::Weight;
use crate::stored::{Reader, Writer};

struct Expand {
    kind: JoinKind,
    left: Box<dyn Operator>,
    right: Box<dyn Operator>,
    padded: Vec<usize>,
}

/// One row of the left side, with its weight.
struct Seed(Weight);

pub fn lateral(compiler: &mut Compiler, join: &Join, needed: ColumnSet) -> Result<Node> {
    if join.kind == JoinKind::Full {
        return Err(refusal("a subquery or now() in the condition of a full join"));
    }
    let keys = join.keys.iter().map(|(left, right)| Expr::compare(Comparison::Equal, left.clone(), right.clone()));
    let right = Plan::Filter { input: join.right.clone(), predicates: keys.chain(join.predicates.clone()).collect() };
    let read = right.free_columns();
    let left = compiler.plan_open(&join.left, &needed | &read)?;
    match is_of_one_row(&right) {
        true => expand(compiler, join.kind, left, &right, needed),
        false => dependent(compiler, join.kind, left, read, &[], |compiler, _| compiler.plan(&right, needed)),
    }
}

/// `VALUES` or functions, with expressions that hold subqueries or read the enclosing row.
pub fn over_one_row(compiler: &mut Compiler, plan: &Plan, needed: ColumnSet) -> Result<Node> {
    let (mut plan, mut exprs) = (plan.clone(), Vec::new());
    plan.for_each_expr_mut(&mut |expr| exprs.push(expr));
    let mut row = compiler.plan(&Plan::unit(), with_columns(ColumnSet::new(), exprs.iter().map(|expr| &**expr)))?;
    for expr in exprs {
        *expr = compiler.unnested(&mut row, expr, None)?;
    }
    expand(compiler, JoinKind::Inner, row, &plan, needed)
}

fn expand(compiler: &mut Compiler, kind: JoinKind, mut left: Node, right: &Plan, needed: ColumnSet) -> Result<Node> {
    compiler.gather(&mut left, right)?;
    let right = compiler.for_each_row(left.flow, |compiler| compiler.plan(right, needed))?;
    let padded = right.columns.iter().map(|id| id.0 as usize).collect();
    Ok(Node { operator: Box::new(Expand { kind, left: left.operator, right: right.operator, padded }), ..left })
}

fn is_of_one_row(plan: &Plan) -> bool {
    !plan.contains(&|node| {
        let is_stateless = matches!(
            node,
            Plan::Values { .. }
                | Plan::Functions { .. }
                | Plan::Filter { .. }
                | Plan::Project { .. }
                | Plan::Sort { .. }
                | Plan::SetOperation { op: SetOperator::UnionAll, .. }
        );
        !is_stateless || node_needs_state(node)
    })
}

impl Operator for Expand {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let shows_pairs = matches!(self.kind, JoinKind::Inner | JoinKind::Left);
        self.left.step(run, inputs, &mut |run, weight| {
            let mut is_matched = false;
            self.right.step(run, &Seed(weight), &mut |run, weight| {
                is_matched = true;
                if shows_pairs { emit(run, weight) } else { Ok(()) }
            })?;
            if self.kind == JoinKind::Inner || is_matched != (self.kind == JoinKind::Semi) {
                return Ok(());
            }
            run.set_null(&self.padded);
            emit(run, weight)
        })
    }

    fn save(&self, out: &mut Writer) {
        self.left.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.left.restore(input, memory)
    }
}

impl Inputs for Seed {
    fn is_first(&self) -> bool {
        false
    }

    fn for_each_change(&self, _: ObjectId, _: Visit<'_>) -> Result<()> {
        Err(Error::internal("a row's own expansion reads a table"))
    }

    fn seed(&self) -> Weight {
        self.0
    }
}
