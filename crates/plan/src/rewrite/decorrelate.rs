//! Turns a correlated scalar aggregate into a join with its groups.
//!
//! `(SELECT avg(x) FROM t WHERE t.k = o.k)` becomes a left join of `o` with `SELECT k, avg(x) FROM t GROUP BY k`, which
//! reads `t` once and which the columnar engine can run. A row with no group sees nulls, and a count of 0.
//!
//! The join also aggregates the groups that no row asks for. So the subquery must be one that cannot fail on them.

use weir_types::{Type, Value};

use super::Rewriter;
use super::unnest::{ROWS_PER_LOOKUP, cannot_fail, lift_filters, may_fail};
use crate::binder::Tuning;
use crate::plan::passes_through;
use crate::{AggregateCall, ColumnSet, Comparison, Expr, Join, JoinKind, Plan, SubqueryKind};

/// For fewer enclosing rows, the subquery may as well run for each.
const FEWEST_ROWS: f64 = 50.0;

impl Rewriter<'_> {
    pub(super) fn decorrelate_outputs(&mut self, plan: &mut Plan) {
        if let Plan::Project { input, columns } = plan {
            self.decorrelate(input, &mut columns.iter_mut().map(|(_, expr)| expr));
        }
    }

    /// `exprs` read the rows of `plan`, which has been rewritten.
    pub(super) fn decorrelate(&mut self, plan: &mut Plan, exprs: &mut dyn Iterator<Item = &mut Expr>) {
        let mut exprs = exprs.filter(|expr| expr.has_subquery()).peekable();
        if self.tuning == Tuning::None || exprs.peek().is_none() {
            return;
        }
        // A join may change the order of its rows, and may read them all before it gives one.
        let is_delicate = |node: &Plan| {
            !matches!(
                node,
                Plan::Scan(_) | Plan::Filter { .. } | Plan::Project { .. } | Plan::Join(_) | Plan::Aggregate { .. }
            )
        };
        if !plan.contains(&is_delicate) && plan.estimated_rows() >= FEWEST_ROWS && plan.free_columns().is_empty() {
            exprs.for_each(|expr| self.decorrelate_within(plan, expr));
        }
    }

    fn decorrelate_within(&mut self, plan: &mut Plan, expr: &mut Expr) {
        let Expr::Subquery(subquery) = expr else {
            return expr.for_each_child_mut(&mut |child| self.decorrelate_within(plan, child));
        };
        if let SubqueryKind::Scalar(column) = subquery.kind
            && self.unnests_left > 0
            && let Some(value) = self.join_groups(plan, &subquery.plan, column.into())
        {
            self.unnests_left -= 1;
            *expr = value;
        }
    }

    /// Joins `plan` with the groups of `subquery`, and gives what `value`, its result, is over that join.
    fn join_groups(&mut self, plan: &mut Plan, mut subquery: &Plan, mut value: Expr) -> Option<Expr> {
        while let Plan::Project { input, columns } = subquery {
            let computed = || columns.iter().filter(|entry| !passes_through(entry));
            if !computed().all(|(_, expr)| expr.is_cheap()) || !value.is_cheap() {
                return None;
            }
            value.substitute(&|id| computed().find(|(column, _)| column.id == id).map(|(_, expr)| expr.clone()));
            subquery = input;
        }
        let Plan::Aggregate { input, groups, aggregates } = subquery else { return None };
        if !groups.is_empty() || !aggregates.iter().all(|(_, call)| is_total(call)) || !is_total_input(input) {
            return None;
        }
        let (outer, mut rows, mut terms) = (plan.output_ids(), Plan::clone(input), Vec::new());
        lift_filters(&mut rows, &outer, &mut terms);
        let own = rows.output_ids();
        let mut keys = terms.into_iter().map(|term| key_of(term, &outer, &own)).collect::<Option<Vec<_>>>()?;
        let reads_own = |(_, call): &(_, AggregateCall)| call.arguments.iter().all(|one| one.columns().is_subset(&own));
        if keys.is_empty() || !rows.free_columns().is_empty() || !aggregates.iter().all(reads_own) {
            return None;
        }
        let is_indexed =
            |node: &Plan| matches!(node, Plan::Scan(scan) if keys.iter().any(|(_, key)| scan.has_index_on(key)));
        if rows.contains(&is_indexed) && plan.estimated_rows() * ROWS_PER_LOOKUP < largest_table(&rows) {
            return None;
        }

        let mut group = |(_, key): &mut (Expr, Expr)| {
            let column = self.ids.fresh_for(key, "key");
            (column, std::mem::replace(key, column.into()))
        };
        let groups = keys.iter_mut().map(&mut group).collect();
        let input = Box::new(self.push(rows, Vec::new()));
        let right = Box::new(Plan::Aggregate { input, groups, aggregates: aggregates.clone() });
        let left = Box::new(plan.take());
        *plan = Plan::Join(Join {
            kind: JoinKind::Left,
            left,
            right,
            keys,
            predicates: Vec::new(),
            lateral: false,
            as_of_event: false,
        });
        value.substitute(&|id| {
            let (column, _) =
                aggregates.iter().find(|(column, call)| column.id == id && call.function.name == "count")?;
            Some(Expr::Coalesce(vec![(*column).into(), Expr::constant(Value::Int(0), Type::Int8)], Type::Int8))
        });
        Some(value)
    }
}

/// The enclosing and the own side of an equality between them.
fn key_of(term: Expr, outer: &ColumnSet, own: &ColumnSet) -> Option<(Expr, Expr)> {
    let Expr::Compare { op: Comparison::Equal, left, right } = term else { return None };
    let (left, right) = if left.columns().is_subset(own) { (*right, *left) } else { (*left, *right) };
    let is_key = |side: &Expr, columns| cannot_fail(side) && side.columns().is_subset(columns);
    (is_key(&left, outer) && is_key(&right, own)).then_some((left, right))
}

/// Whether the aggregate has a result for any rows, whatever their order.
fn is_total(call: &AggregateCall) -> bool {
    let is_exact = |argument: &Expr| argument.ty().is_integer() || matches!(argument.ty(), Type::Numeric(_));
    let is_known = match call.function.name {
        "count" | "min" | "max" | "bool_and" | "bool_or" | "every" => true,
        "sum" | "avg" => call.arguments.iter().all(is_exact),
        _ => false,
    };
    is_known && call.filter.is_none() && call.order_by.is_empty() && call.arguments.iter().all(cannot_fail)
}

fn is_total_input(plan: &Plan) -> bool {
    !plan.contains(&|node| {
        let mut is_risky = !matches!(node, Plan::Scan(_) | Plan::Filter { .. } | Plan::Project { .. } | Plan::Join(_));
        node.for_each_expr(&mut |expr| is_risky |= may_fail(expr));
        is_risky
    })
}

fn largest_table(plan: &Plan) -> f64 {
    let mut rows = if let Plan::Scan(scan) = plan { scan.statistics.rows } else { 0.0 };
    plan.for_each_input(&mut |input| rows = rows.max(largest_table(input)));
    rows
}
