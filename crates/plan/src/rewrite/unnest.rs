//! Turns the subqueries of a filter into joins.
//!
//! `EXISTS` and `IN` become semi joins, and `NOT EXISTS` an anti join, if the subquery reads the enclosing row only in
//! filters that can be lifted into the join's condition. Any other subquery stays, and runs for each distinct row.

use std::mem::take;

use weir_functions::{Volatility, cast_is_noop};
use weir_types::Value;

use super::Rewriter;
use super::pushdown::set_conditions;
use crate::binder::Tuning;
use crate::{ColumnSet, Comparison, Expr, Join, JoinKind, Plan, Subquery, SubqueryKind};

/// Looking a row up in an index costs about as much as scanning this many.
pub(super) const ROWS_PER_LOOKUP: f64 = 20.0;

impl Rewriter<'_> {
    /// Applies terms that can go no further down, to a plan that has been rewritten.
    pub(super) fn settle(&mut self, mut plan: Plan, terms: Vec<Expr>) -> Plan {
        let (mut nested, plain): (Vec<_>, _) = terms.into_iter().partition(Expr::has_subquery);
        plan = plan.filter(plain);
        if self.tuning == Tuning::ToData {
            plan = self.look_up_by_subquery(plan, &mut nested);
            plan = self.look_up_by_volatile_rows(plan, &mut nested);
        }
        nested.retain_mut(|term| !self.unnest(&mut plan, term));
        self.decorrelate(&mut plan, &mut nested.iter_mut());
        plan.filter(nested)
    }

    /// Joins `plan` with the subquery that `term` is, if it can.
    fn unnest(&mut self, plan: &mut Plan, term: &mut Expr) -> bool {
        if self.unnests_left == 0 || term.is_volatile() {
            return false;
        }
        let left = plan.output_ids();
        if term.columns().is_disjoint(&left) {
            return false;
        }
        let (kind, tested) = match term {
            Expr::Not(inner) => (JoinKind::Anti, &mut **inner),
            other => (JoinKind::Semi, other),
        };
        let Expr::Subquery(subquery) = tested else { return false };
        match (&subquery.kind, kind) {
            (SubqueryKind::Exists, _) => keep_only_existence(&mut subquery.plan),
            (SubqueryKind::Any(_), JoinKind::Semi) => {}
            _ => return false,
        }
        let mut terms = Vec::new();
        lift_filters(&mut subquery.plan, &left, &mut terms);
        if !subquery.plan.free_columns().is_disjoint(&left) {
            subquery.plan = subquery.plan.take().filter(terms);
            return false;
        }
        if let SubqueryKind::Any(test) = &mut subquery.kind {
            test.take().split_into(&mut terms);
        }
        self.unnests_left -= 1;
        let own = terms.extract_if(.., |term| term.columns().is_disjoint(&left)).collect();
        let right = Box::new(self.push(subquery.plan.take(), own));
        let (keys, predicates, columns) = (Vec::new(), Vec::new(), right.output_ids());
        let mut join =
            Join { kind, left: Box::new(plan.take()), right, keys, predicates, lateral: false, as_of_event: false };
        set_conditions(&mut join, terms, &left, &columns);
        self.drive_from_subquery(&mut join);
        *plan = Plan::Join(join);
        true
    }

    /// A semi join reads all of its left side. If the subquery gives few keys and an index finds their rows, an inner
    /// join with the distinct keys is the same and lets the executor start from them.
    fn drive_from_subquery(&mut self, join: &mut Join) {
        let Plan::Scan(scan) = &*join.left else { return };
        if self.tuning == Tuning::None
            || join.kind != JoinKind::Semi
            || !join.predicates.is_empty()
            || !join.keys.iter().any(|(key, _)| scan.has_index_on(key))
            || join.right.estimated_rows() * ROWS_PER_LOOKUP > join.left.estimated_rows()
        {
            return;
        }
        let mut group = |(_, key): &mut (Expr, Expr)| {
            let column = self.ids.fresh_for(key, "key");
            (column, std::mem::replace(key, column.into()))
        };
        let groups = join.keys.iter_mut().map(&mut group).collect();
        *join.right = Plan::Aggregate { input: Box::new(join.right.take()), groups, aggregates: Vec::new() };
        join.kind = JoinKind::Inner;
    }

    /// For `indexed_column = (SELECT ...)`, computes the value first, so that the scan can look it up.
    fn look_up_by_subquery(&mut self, mut plan: Plan, terms: &mut Vec<Expr>) -> Plan {
        let own = if terms.is_empty() { ColumnSet::new() } else { plan.output_ids() };
        let Plan::Scan(scan) = &mut plan else { return plan };
        let is_lookup = |term: &Expr| match term {
            Expr::Compare { op: Comparison::Equal, left, right } if scan.has_index_on(left) => {
                // A subquery that reads no enclosing row runs once, even if it is volatile.
                let runs_once = matches!(**right, Expr::Subquery(_)) && right.columns().is_empty();
                runs_once || (!right.is_volatile() && right.columns().is_disjoint(&own))
            }
            _ => false,
        };
        let Some(at) = terms.iter().position(is_lookup) else { return plan };
        let mut term = terms.remove(at);
        let Expr::Compare { right, .. } = &mut term else { return plan.filter(vec![term]) };
        let column = self.ids.fresh("key", right.ty());
        let key = Plan::Values { columns: vec![column], rows: vec![vec![std::mem::replace(right, column.into())]] };
        scan.filter.insert(0, term);
        key.join(JoinKind::Inner, plan, Vec::new())
    }

    /// Likewise for `indexed_column IN (SELECT ... FOR UPDATE SKIP LOCKED)`, which takes a batch of jobs off a queue.
    /// It is volatile, so it is not unnested; but it runs once, so its distinct keys can come first.
    fn look_up_by_volatile_rows(&mut self, mut plan: Plan, terms: &mut Vec<Expr>) -> Plan {
        let Plan::Scan(scan) = &mut plan else { return plan };
        for (at, term) in terms.iter_mut().enumerate() {
            let Expr::Subquery(subquery) = term else { continue };
            let Subquery { plan: rows, kind: SubqueryKind::Any(test) } = &mut **subquery else { continue };
            let Expr::Compare { op: Comparison::Equal, left, right } = test else { continue };
            let is_closed = || rows.free_columns().is_empty() && right.columns().is_subset(&rows.output_ids());
            if rows.volatility() != Volatility::Volatile || !scan.has_index_on(left) || !is_closed() {
                continue;
            }
            let column = self.ids.fresh_for(right, "key");
            let groups = vec![(column, std::mem::replace(&mut **right, column.into()))];
            let input = Box::new(self.push(rows.take(), Vec::new()));
            scan.filter.insert(0, test.take());
            terms.remove(at);
            return Plan::Aggregate { input, groups, aggregates: Vec::new() }.join(JoinKind::Inner, plan, Vec::new());
        }
        plan
    }
}

/// Strips the nodes that cannot change whether there is a row.
fn keep_only_existence(plan: &mut Plan) {
    loop {
        *plan = match plan {
            Plan::Project { input, .. } | Plan::Sort { input, .. } | Plan::DistinctOn { input, .. } => input.take(),
            Plan::Aggregate { input, groups, .. } if !groups.is_empty() => input.take(),
            Plan::Limit { input, limit: Some(limit), offset: None }
                if matches!(limit.as_constant(), Some(Value::Int(1..) | Value::Null)) =>
            {
                input.take()
            }
            _ => return,
        };
    }
}

/// Takes out the terms that read `outer` and hold of the plan's rows just as well above it.
pub(super) fn lift_filters(plan: &mut Plan, outer: &ColumnSet, lifted: &mut Vec<Expr>) {
    let lift = |predicates: &mut Vec<Expr>, lifted: &mut Vec<Expr>| {
        let mut terms = Vec::new();
        take(predicates).into_iter().for_each(|predicate| predicate.split_into(&mut terms));
        lifted.extend(terms.extract_if(.., |term| !term.columns().is_disjoint(outer)));
        *predicates = terms;
    };
    match plan {
        Plan::Filter { input, predicates } => {
            lift_filters(input, outer, lifted);
            lift(predicates, lifted);
        }
        Plan::Sort { input, .. } => lift_filters(input, outer, lifted),
        Plan::Join(join) if join.kind != JoinKind::Full => {
            lift_filters(&mut join.left, outer, lifted);
            if join.kind == JoinKind::Inner {
                lift_filters(&mut join.right, outer, lifted);
                lift(&mut join.predicates, lifted);
            }
        }
        // The projection will run on more rows, so it must be one that cannot fail.
        Plan::Project { input, columns } if columns.iter().all(|(_, expr)| cannot_fail(expr)) => {
            lift_filters(input, outer, lifted);
            let present: ColumnSet = columns.iter().map(|(column, _)| column.id).collect();
            let missing = input.output().into_iter().filter(|column| !present.contains(&column.id));
            columns.extend(missing.map(|column| (column, column.into())));
        }
        _ => {}
    }
}

/// Whether it is more than tests of values that [cannot fail](cannot_fail).
pub(super) fn may_fail(expr: &Expr) -> bool {
    expr.contains(&|part| {
        let is_test = matches!(
            part,
            Expr::Compare { .. } | Expr::And(_) | Expr::Or(_) | Expr::Not(_) | Expr::IsNull(_) | Expr::InList { .. }
        );
        !is_test && !cannot_fail(part)
    })
}

pub(super) fn cannot_fail(expr: &Expr) -> bool {
    match expr {
        Expr::Column(_) | Expr::Constant(_) | Expr::Parameter(..) => true,
        Expr::Cast { input, ty, .. } => cast_is_noop(input.ty(), *ty) && cannot_fail(input),
        _ => false,
    }
}
