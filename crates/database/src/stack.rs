//! Room on the stack for the parser, the binder and the executor, which all recurse as deep as a statement nests.

use weir_plan::{Expr, Plan};

/// A thread with this much stack never has to switch to a larger one. Only what a statement touches is ever resident.
pub const STACK_BYTES: usize = 72 << 20;

/// Enough for the deepest statement that the parser lets through, in a build without optimisation.
const DEEPEST: usize = 64 << 20;
const PER_LEVEL: usize = DEEPEST / 1000;
const BASE: usize = 512 << 10;

/// Runs `work` with stack enough for any statement.
pub fn deep<T>(work: impl FnOnce() -> T) -> T {
    with(DEEPEST, work)
}

pub fn with<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes, STACK_BYTES, work)
}

/// The stack that it takes to run a plan. Mapping a new stack costs more than a short statement does, so a caller
/// on an ordinary thread pays for one only if the plan is deep.
pub fn needed(plan: &Plan) -> usize {
    (BASE + plan_depth(plan) * PER_LEVEL).min(DEEPEST)
}

/// The stack that it takes to evaluate an expression on its own.
pub fn needed_by(expr: &Expr) -> usize {
    (expr_depth(expr) * PER_LEVEL).min(DEEPEST)
}

/// The stack that it takes to run a function whose statements nest this deep.
pub fn needed_for_levels(levels: usize) -> usize {
    (BASE + levels * PER_LEVEL / 2).min(DEEPEST)
}

fn plan_depth(plan: &Plan) -> usize {
    let (mut inputs, mut expressions) = (0, 0);
    // One input may run from inside another, as a common table does from the scan that reads it.
    plan.for_each_input(&mut |input| inputs += plan_depth(input));
    plan.for_each_expr(&mut |expr| expressions = expressions.max(expr_depth(expr)));
    1 + inputs + expressions
}

fn expr_depth(expr: &Expr) -> usize {
    let mut depth = if let Expr::Subquery(subquery) = expr { plan_depth(&subquery.plan) } else { 0 };
    expr.for_each_child(&mut |child| depth = depth.max(expr_depth(child)));
    1 + depth
}
