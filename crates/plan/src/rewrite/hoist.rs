//! Takes left joins out of a group of inner joins, so that the relations on either side of them can be ordered freely.
//!
//! `(a LEFT JOIN b ON p) JOIN c ON q` is `(a JOIN c ON q) LEFT JOIN b ON p` if `q` does not read `b`. A left join drops
//! no rows, so it is put back last, or else just before its rows are multiplied. A term such as `b.id IS NULL` goes
//! with it. One that ties `b` to another relation holds it where it is, unless it makes it an inner join.

use super::Rewriter;
use super::join_order::implied_constants;
use super::outer_join::strengthen;
use super::pushdown::set_conditions;
use super::widen::sink;
use crate::estimate::{Estimator, JoinShare};
use crate::{ColumnSet, Expr, Join, JoinKind, Plan};

/// A left join that is expected to multiply its rows by no more than this may come early.
const HARMLESS_GROWTH: f64 = 1.2;

/// The right side of a left join, and the join's condition.
pub(super) struct Optional {
    plan: Plan,
    terms: Vec<Expr>,
    /// The columns of the left side that the terms read.
    needs: ColumnSet,
    /// The terms above the join that read its right side.
    filter: Vec<Expr>,
    /// The rows that each left row is expected to become.
    growth: f64,
}

/// Gives the left joins that it has taken out of `plan`, innermost first. `above` are the terms that filter its rows.
pub(super) fn hoist(plan: &mut Plan, above: &[Expr]) -> Vec<Optional> {
    let mut hoisted = Vec::new();
    if has_fixed_join(plan) {
        take_out(plan, &mut above.to_vec(), &mut hoisted);
    }
    hoisted.reverse();
    hoisted
}

impl Optional {
    /// Takes those of the group's terms that read the right side.
    pub fn claim(&mut self, terms: &mut Vec<Expr>) {
        let own = self.plan.output_ids();
        self.filter.extend(terms.extract_if(.., |term| !term.columns().is_disjoint(&own)));
    }
}

impl Rewriter<'_> {
    /// Rewrites the right side. `filters` hold of every row of the group.
    pub(super) fn prepare(&mut self, optional: &mut Optional, filters: &[Expr], estimator: &mut Estimator) {
        let own = optional.plan.output_ids();
        let is_own = |term: &mut Expr| term.columns().is_disjoint(&optional.needs);
        let mut pushed: Vec<Expr> = optional.terms.extract_if(.., is_own).collect();
        pushed.extend(implied_constants(&optional.terms, filters, &|id| own.contains(&id)));
        self.push_into(&mut optional.plan, pushed);
        let (rows, mut share) = (estimator.rows(&optional.plan), JoinShare::default());
        optional.terms.iter().for_each(|term| estimator.add_term(&mut share, term));
        optional.growth = rows * share.total();
    }

    /// Joins `plan`, whose output is `columns`, with each right side that it has the columns for. Unless `is_last`, only
    /// with those that add no rows to speak of.
    pub(super) fn put_back(
        &mut self,
        optionals: &mut Vec<Optional>,
        plan: &mut Plan,
        columns: &mut ColumnSet,
        is_last: bool,
    ) {
        for optional in std::mem::take(optionals) {
            if !is_last && (optional.growth > HARMLESS_GROWTH || !optional.needs.is_subset(columns)) {
                optionals.push(optional);
                continue;
            }
            let (mut own, left, right) = (optional.plan.output_ids(), Box::new(plan.take()), Box::new(optional.plan));
            let mut join = Join {
                kind: JoinKind::Left,
                left,
                right,
                keys: Vec::new(),
                predicates: Vec::new(),
                lateral: false,
                as_of_event: false,
            };
            set_conditions(&mut join, optional.terms, columns, &own);
            columns.append(&mut own);
            *plan = self.settle(Plan::Join(join), optional.filter);
        }
    }
}

fn has_fixed_join(plan: &Plan) -> bool {
    match plan {
        Plan::Join(join) => {
            join.kind != JoinKind::Inner || join.lateral || has_fixed_join(&join.left) || has_fixed_join(&join.right)
        }
        Plan::Filter { input, .. } => has_fixed_join(input),
        _ => false,
    }
}

fn take_out(plan: &mut Plan, above: &mut Vec<Expr>, hoisted: &mut Vec<Optional>) {
    match plan {
        Plan::Filter { input, predicates } if !predicates.iter().any(Expr::is_volatile) => {
            above.extend_from_slice(predicates);
            take_out(input, above, hoisted);
        }
        // Only a join that has been rewritten has keys.
        Plan::Join(join) if join.keys.is_empty() && !join.predicates.iter().any(Expr::is_volatile) => {
            strengthen(join, above);
            if join.lateral {
                sink(join, above);
            }
            if join.lateral {
                return;
            }
            if join.kind == JoinKind::Inner {
                above.extend_from_slice(&join.predicates);
                take_out(&mut join.right, above, hoisted);
                return take_out(&mut join.left, above, hoisted);
            }
            let own = join.right.output_ids();
            let (mut terms, left) = (Vec::new(), join.left.output_ids());
            let needs: ColumnSet =
                join.predicates.iter().flat_map(Expr::columns).filter(|id| left.contains(id)).collect();
            let ties = |read: ColumnSet| {
                !read.is_disjoint(&own) && read.iter().any(|id| !own.contains(id) && !needs.contains(id))
            };
            if join.kind != JoinKind::Left || above.iter().map(Expr::columns).any(ties) {
                sink(join, above);
                if join.kind == JoinKind::Inner {
                    take_out(plan, above, hoisted);
                }
                return;
            }
            join.predicates.drain(..).for_each(|predicate| predicate.split_into(&mut terms));
            hoisted.push(Optional { plan: join.right.take(), terms, needs, filter: Vec::new(), growth: 1.0 });
            *plan = join.left.take();
            take_out(plan, above, hoisted);
        }
        _ => {}
    }
}
