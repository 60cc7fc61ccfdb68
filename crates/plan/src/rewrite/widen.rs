//! Widens a group of inner joins, by moving aside what would cut it in two.
//!
//! A projection between two joins goes above both. A lateral or left join over a cross product goes down to the side
//! that it reads: `(a CROSS JOIN b) CROSS JOIN f(a)` is `(a CROSS JOIN f(a)) CROSS JOIN b`, so that a term can join `b`
//! with the rows of `f`.

use crate::plan::passes_through;
use crate::{Column, ColumnSet, Expr, Join, JoinKind, Plan};

/// Takes the projections out of the group, and gives what they computed. `above` are the terms that filter its rows;
/// like those in the group, they then read what the columns stand for.
pub(super) fn pull_up(plan: &mut Plan, above: &mut [Expr]) -> Vec<(Column, Expr)> {
    let mut computed = Vec::new();
    let nested = above.iter().filter(|term| !term.is_cheap()).flat_map(Expr::columns);
    if has_projected_join(plan) {
        take_projections(plan, &mut nested.collect(), &mut computed);
        above.iter_mut().for_each(|term| substitute(term, &computed));
    }
    computed
}

/// Makes `join` an inner join of two sides, one of which has the original beneath it, if that spares a cross product.
pub(super) fn sink(join: &mut Join, above: &[Expr]) {
    let is_fixed = join.kind == JoinKind::Left || (join.kind == JoinKind::Inner && join.lateral);
    let (true, Plan::Join(below)) = (is_fixed, &mut *join.left) else { return };
    sink(below, above);
    if !is_plain(below) || !below.predicates.is_empty() || !join.keys.is_empty() {
        return;
    }
    let sides = [below.left.output_ids(), below.right.output_ids()];
    let reads = |read: &ColumnSet| sides.each_ref().map(|side| !read.is_disjoint(side));
    let mut needs = join.right.free_columns();
    needs.extend(join.predicates.iter().filter(|_| join.kind == JoinKind::Left).flat_map(Expr::columns));
    // Where a term joins the two sides, it may keep out rows on which the right side would fail.
    let is_product = !above.iter().chain(&join.predicates).any(|term| reads(&term.columns()) == [true, true]);
    let is_volatile = join.right.volatility() == weir_functions::Volatility::Volatile
        || join.predicates.iter().any(Expr::is_volatile);
    let (side, other) = match reads(&needs) {
        [true, false] if is_product && !is_volatile => (below.left.take(), below.right.take()),
        [false, true] if is_product && !is_volatile => (below.right.take(), below.left.take()),
        _ => return,
    };
    let own = if join.kind == JoinKind::Left { std::mem::take(&mut join.predicates) } else { Vec::new() };
    *join.left = side.join(join.kind, join.right.take(), own);
    if let Plan::Join(sunk) = &mut *join.left {
        sink(sunk, above);
    }
    (*join.right, join.kind, join.lateral) = (other, JoinKind::Inner, false);
}

/// An inner join that has not been rewritten.
fn is_plain(join: &Join) -> bool {
    join.kind == JoinKind::Inner && !join.lateral && join.keys.is_empty()
}

fn is_group(plan: &Plan) -> bool {
    match plan {
        Plan::Join(join) => is_plain(join),
        Plan::Filter { input, .. } | Plan::Project { input, .. } => is_group(input),
        _ => false,
    }
}

fn has_projected_join(plan: &Plan) -> bool {
    match plan {
        Plan::Join(join) => is_plain(join) && (has_projected_join(&join.left) || has_projected_join(&join.right)),
        Plan::Filter { input, .. } => has_projected_join(input),
        Plan::Project { input, .. } => is_group(input),
        _ => false,
    }
}

/// `held` are the columns that cannot be replaced, since a term above reads them in a subquery or is too large to grow.
fn take_projections(plan: &mut Plan, held: &mut ColumnSet, computed: &mut Vec<(Column, Expr)>) {
    let first = computed.len();
    let mut hold = |terms: &[Expr]| held.extend(terms.iter().filter(|term| !term.is_cheap()).flat_map(Expr::columns));
    match plan {
        Plan::Filter { input, predicates } if !predicates.iter().any(Expr::is_volatile) => {
            hold(predicates);
            take_projections(input, held, computed);
        }
        Plan::Join(join) if is_plain(join) => {
            hold(&join.predicates);
            take_projections(&mut join.left, held, computed);
            take_projections(&mut join.right, held, computed);
        }
        Plan::Project { input, columns } if is_group(input) => {
            let is_free =
                |entry: &(Column, Expr)| passes_through(entry) || (entry.1.is_cheap() && !held.contains(&entry.0.id));
            if columns.iter().all(is_free) {
                // Only one level of computed columns is replaced in each term, so that none grows without bound.
                computed.extend(columns.drain(..).filter(|entry| !passes_through(entry)));
                *plan = input.take();
            }
            return;
        }
        _ => return,
    }
    plan.for_each_expr_mut(&mut |term| substitute(term, &computed[first..]));
}

fn substitute(term: &mut Expr, computed: &[(Column, Expr)]) {
    if !computed.is_empty() {
        term.substitute(&|id| computed.iter().find(|(column, _)| column.id == id).map(|(_, expr)| expr.clone()));
    }
}
