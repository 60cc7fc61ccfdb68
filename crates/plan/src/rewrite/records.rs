//! Makes a column of each call of a built-in function that returns a record, for its fields to share.
//!
//! `FROM t, f(t.x) p` is bound as a lateral join with one row, which the columnar engine cannot run. It becomes a
//! projection of `t`. In `SELECT (f(x)).a, (f(x)).b`, a projection beneath the select list makes the one call.

use std::mem::take;

use crate::ids::Ids;
use crate::plan::passes_through;
use crate::{Column, Expr, JoinKind, Plan};

/// Each call is looked for in all the expressions of its node, so only this many are.
const MOST_SHARED: usize = 32;

pub(super) fn compute_once(plan: &mut Plan, ids: &mut Ids) {
    plan.for_each_subplan_mut(&mut |beneath| compute_once(beneath, ids));
    match plan {
        Plan::Join(join) if join.lateral && !join.as_of_event && join.keys.is_empty() => {
            let may_drop = !join.predicates.is_empty() || join.right.contains(&|it| matches!(it, Plan::Filter { .. }));
            let is_inner = join.kind == JoinKind::Inner || (join.kind == JoinKind::Left && !may_drop);
            if is_inner && is_one_record(&join.right) {
                *plan = graft(join.right.take(), join.left.take()).filter(take(&mut join.predicates));
            }
        }
        Plan::Project { .. } | Plan::Aggregate { .. } => share_calls(plan, ids),
        _ => {}
    }
}

/// A live view has to keep the results of such a call, so it must be made once, and for a plain row.
pub(super) fn has_consulting_call(plan: &mut Plan) -> bool {
    let mut found = false;
    plan.for_each_expr(&mut |expr| found |= expr.contains(&Expr::consults));
    plan.for_each_subplan_mut(&mut |beneath| found |= has_consulting_call(beneath));
    found
}

fn is_record_call(expr: &Expr) -> bool {
    matches!(expr, Expr::Call { function, .. } if function.returns_record())
}

fn is_one_record(plan: &Plan) -> bool {
    match plan {
        Plan::Values { rows, .. } => matches!(&rows[..], [row] if row.iter().any(is_record_call)),
        Plan::Filter { input, .. } | Plan::Project { input, .. } => is_one_record(input),
        _ => false,
    }
}

/// Computes `row`, of which [`is_one_record`] holds, beside each row of `left`.
fn graft(row: Plan, left: Plan) -> Plan {
    match row {
        Plan::Values { columns, rows } => left.extend(columns.into_iter().zip(rows.into_iter().flatten()).collect()),
        Plan::Filter { input, predicates } => graft(*input, left).filter(predicates),
        Plan::Project { input, mut columns } => {
            let beneath = graft(*input, left);
            let present = beneath.output_ids();
            columns.retain(|entry| !(passes_through(entry) && present.contains(&entry.0.id)));
            beneath.extend(columns)
        }
        other => left.join(JoinKind::Inner, other, Vec::new()),
    }
}

fn share_calls(plan: &mut Plan, ids: &mut Ids) {
    let mut calls = Vec::new();
    match &*plan {
        Plan::Project { columns, .. } => columns.iter().for_each(|(_, expr)| certain_calls(expr, &mut calls)),
        Plan::Aggregate { groups, aggregates, .. } => {
            groups.iter().for_each(|(_, expr)| certain_calls(expr, &mut calls));
            for (_, call) in aggregates {
                let certain = call.filter.as_ref().map_or(&call.arguments[..], std::slice::from_ref);
                certain.iter().for_each(|expr| certain_calls(expr, &mut calls));
            }
        }
        _ => {}
    }
    for call in calls {
        let mut count = 0;
        plan.for_each_expr(&mut |expr| count += occurrences(expr, &call));
        if count > 1 {
            let column = ids.fresh_for(&call, "record");
            plan.for_each_expr_mut(&mut |expr| replace(expr, &call, column));
            plan.for_each_input_mut(&mut |input| *input = input.take().extend(vec![(column, call.clone())]));
        }
    }
}

/// Lists the calls that every row makes. One behind a condition may fail on the rows that the condition keeps from it.
fn certain_calls(expr: &Expr, calls: &mut Vec<Expr>) {
    let may_share = || match expr {
        Expr::Call { arguments, .. } if expr.consults() => arguments.iter().all(Expr::is_cheap),
        _ => expr.is_cheap(),
    };
    if is_record_call(expr) && calls.len() < MOST_SHARED && !calls.contains(expr) && may_share() {
        calls.push(expr.clone());
    }
    let is_lazy = !matches!(expr, Expr::Call { .. } | Expr::Compare { .. } | Expr::Array(..));
    let mut is_certain = !matches!(expr, Expr::Subquery(_));
    expr.for_each_child(&mut |child| {
        if is_certain {
            certain_calls(child, calls);
        }
        is_certain &= !is_lazy;
    });
}

fn occurrences(expr: &Expr, call: &Expr) -> usize {
    let mut count = usize::from(expr == call);
    expr.for_each_child(&mut |child| count += occurrences(child, call));
    count
}

fn replace(expr: &mut Expr, call: &Expr, column: Column) {
    match expr == call {
        true => *expr = column.into(),
        false => expr.for_each_child_mut(&mut |child| replace(child, call, column)),
    }
}
