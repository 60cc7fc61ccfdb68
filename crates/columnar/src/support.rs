//! Which plans the engine can run exactly. The rest stay on the row executor, which offers their inputs in turn.

use weir_functions::Volatility;
use weir_plan::{AggregateCall, Expr, Plan, SetOperator, Subquery, SubqueryKind, TableKind};
use weir_types::{Reg, Type};

use crate::kernel::equated_with;

/// Of operators and expressions together. Lowering and running both recurse this far.
const MOST_DEPTH: usize = weir_exec::MOST_OFFERED_DEPTH;

pub fn can_run(plan: &Plan) -> bool {
    runs(plan, MOST_DEPTH)
}

pub fn can_evaluate(expr: &Expr) -> bool {
    evaluates(expr, MOST_DEPTH)
}

/// Whether there is more to do than to hand on every row, at which the row executor is as quick. That the plan reads
/// enough rows, and that no index does better, has been settled before it is offered.
pub fn has_bulk_work(plan: &Plan) -> bool {
    match plan {
        Plan::Scan(scan) => !scan.filter.is_empty(),
        Plan::Values { .. } | Plan::Functions { .. } | Plan::RemoteRead(_) => false,
        Plan::Project { input, .. } | Plan::Limit { input, .. } => has_bulk_work(input),
        Plan::SetOperation { inputs, .. } => inputs.iter().any(|branch| has_bulk_work(&branch.plan)),
        _ => true,
    }
}

fn runs(plan: &Plan, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    let mut supported = match plan {
        Plan::Scan(scan) => !scan.events && scan.row_id.is_none() && scan.table.kind != TableKind::System,
        Plan::Functions { .. } => plan.as_source().is_some(),
        Plan::Join(join) => !join.lateral,
        Plan::RemoteRead(read) => !read.locks,
        Plan::Aggregate { aggregates, .. } => aggregates.iter().all(|(_, call)| folds(call)),
        Plan::SetOperation { op, .. } => *op == SetOperator::UnionAll,
        Plan::Window(window) => window
            .calls
            .iter()
            .all(|(_, call)| call.function.routine().is_none() && call.function.volatility <= Volatility::Zoned),
        Plan::Values { .. }
        | Plan::With { .. }
        | Plan::CteScan(_)
        | Plan::Filter { .. }
        | Plan::Project { .. }
        | Plan::DistinctOn { .. }
        | Plan::Sort { .. }
        | Plan::Limit { .. } => true,
        _ => false,
    };
    plan.for_each_input(&mut |input| supported = supported && runs(input, depth));
    plan.for_each_expr(&mut |expr| supported = supported && evaluates(expr, depth));
    supported
}

/// `DISTINCT` sorts its values, which shows in all but a few aggregates.
fn folds(call: &AggregateCall) -> bool {
    let is_float = |argument: &Expr| matches!(argument.ty(), Type::Float4 | Type::Float8);
    let ignores_order = match call.function.name {
        "count" | "min" | "max" => true,
        "sum" | "avg" => !call.arguments.iter().any(is_float),
        _ => false,
    };
    call.function.volatility == Volatility::Immutable && call.order_by.is_empty() && (ignores_order || !call.distinct)
}

fn evaluates(expr: &Expr, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    let mut supported = true;
    expr.for_each_child(&mut |child| supported = supported && evaluates(child, depth));
    supported
        && match expr {
            Expr::Call { function, arguments, .. } if needs_catalog(function, arguments) => false,
            Expr::Call { function, .. } => match function.volatility {
                Volatility::Immutable | Volatility::Zoned => true,
                Volatility::Stable => expr.columns().is_empty() && !expr.calls_routine() && expr.as_mark().is_none(),
                Volatility::Volatile => false,
            },
            Expr::AnyElement { element, array, test } => {
                array.columns().is_empty() && equated_with(test, &[*element]).is_some()
            }
            Expr::Subquery(subquery) => precomputes(subquery, depth),
            _ => true,
        }
}

/// Whether a call may name a user's text search configuration or dictionary, whose meaning only a constant brings.
fn needs_catalog(function: &weir_functions::Function, arguments: &[Expr]) -> bool {
    let is_named = |argument: &Expr| matches!(argument.ty(), Type::Reg(Reg::Config | Reg::Dictionary));
    !function.parameters.is_empty() && arguments.iter().any(|it| is_named(it) && it.as_constant().is_none())
}

fn precomputes(Subquery { plan, kind }: &Subquery, depth: usize) -> bool {
    let known = match kind {
        SubqueryKind::Scalar(_) | SubqueryKind::Exists => true,
        SubqueryKind::Any(test) => equated_with(test, &plan.output()).is_some(),
        SubqueryKind::Array(_) => false,
    };
    known && runs(plan, depth) && plan.free_columns().is_empty()
}
