//! Carries each term of a filter down to the first node that has all its columns.
//!
//! Terms keep their order, inner filters first, so one that guards another is still tested before it.

use std::collections::HashMap;
use std::mem::take;

use weir_functions::Volatility;

use super::Rewriter;
use crate::binder::Tuning;
use crate::plan::passes_through;
use crate::{Action, Branch, Column, ColumnId, ColumnSet, Comparison, Expr, Join, JoinKind, Plan, Scan};

impl Rewriter<'_> {
    /// Rewrites a plan, then the subqueries that are left in it.
    pub(super) fn push_everywhere(&mut self, plan: &mut Plan) {
        *plan = self.push(plan.take(), Vec::new());
        self.push_in_subqueries(plan);
    }

    /// The rows of `plan` that satisfy `terms`, none of which is volatile.
    pub(super) fn push(&mut self, mut plan: Plan, terms: Vec<Expr>) -> Plan {
        if self.interrupt.check().is_err() {
            return plan.filter(terms);
        }
        let rest = match &mut plan {
            Plan::Filter { input, predicates } => return self.through_filter(input.take(), take(predicates), terms),
            Plan::Join(_) => return self.through_join(plan, terms),
            Plan::Scan(scan) => into_scan(scan, terms),
            Plan::Project { input, columns } => self.through_definitions(input, columns, terms, &ColumnSet::new()),
            Plan::Aggregate { input, groups, aggregates } if !groups.is_empty() => {
                let results = aggregates.iter().map(|(column, _)| column.id).collect();
                self.through_definitions(input, groups, terms, &results)
            }
            Plan::Sort { input, .. } => self.push_into(input, terms),
            Plan::Limit { input, limit: None, offset: None } => {
                let (pushed, rest) = super::fence::crossing(input, terms);
                self.push_into(input, pushed);
                rest
            }
            // A term that reads only the partition's keys keeps or drops whole partitions.
            Plan::Window(window) => {
                let keys: ColumnSet = window.partition.iter().map(|key| key.id).collect();
                let (pushed, rest) = terms.into_iter().partition(|term| term.columns().is_subset(&keys));
                self.push_into(&mut window.input, pushed);
                rest
            }
            // Any other term would change the sessions, or could raise an error for a row that is in no window.
            Plan::TimeWindows(windows) => {
                let is_session = windows.kind == crate::WindowKind::Session;
                let free = if is_session { windows.partition.clone() } else { windows.input.output() };
                let free: ColumnSet = free.iter().map(|column| column.id).collect();
                let passes = |term: &Expr| term.columns().is_subset(&free) && super::fence::is_leakproof(term, false);
                let (pushed, rest) = terms.into_iter().partition(passes);
                self.push_into(&mut windows.input, pushed);
                rest
            }
            // Rows that fail are not to be locked. The terms also stay above, for a row that has changed meanwhile.
            Plan::Modify(modify) if matches!(modify.action, Action::Lock(..)) => {
                let copies = terms.iter().filter(|term| !term.has_subquery()).map(|term| self.ids.copy(term)).collect();
                self.push_into(&mut modify.input, copies);
                terms
            }
            Plan::With { definition, body, .. } => {
                self.push_into(&mut definition.plan, Vec::new());
                self.push_into(body, terms)
            }
            Plan::SetOperation { inputs, columns, .. } => self.through_branches(inputs, columns, terms),
            _ => {
                plan.for_each_input_mut(&mut |input| drop(self.push_into(input, Vec::new())));
                terms
            }
        };
        self.decorrelate_outputs(&mut plan);
        self.settle(plan, rest)
    }

    /// Gives the terms that are left over: none.
    pub(super) fn push_into(&mut self, plan: &mut Plan, terms: Vec<Expr>) -> Vec<Expr> {
        *plan = self.push(plan.take(), terms);
        Vec::new()
    }

    fn push_in_subqueries(&mut self, plan: &mut Plan) {
        plan.for_each_input_mut(&mut |input| self.push_in_subqueries(input));
        plan.for_each_expr_mut(&mut |expr| {
            expr.for_each_subquery_mut(&mut |subquery| self.push_everywhere(&mut subquery.plan));
        });
    }

    fn through_filter(&mut self, input: Plan, predicates: Vec<Expr>, outer: Vec<Expr>) -> Plan {
        let (fixed, mut terms) = split(predicates);
        terms.extend(outer);
        let plan = self.push(input, terms);
        self.settle(plan, fixed)
    }

    /// A term passes a projection or a grouping if what its columns stand for is cheap to repeat.
    fn through_definitions(
        &mut self,
        input: &mut Plan,
        columns: &[(Column, Expr)],
        terms: Vec<Expr>,
        opaque: &ColumnSet,
    ) -> Vec<Expr> {
        let computed = columns.iter().filter(|entry| !terms.is_empty() && !passes_through(entry));
        let computed: HashMap<ColumnId, &Expr> = computed.map(|(column, expr)| (column.id, expr)).collect();
        let passes = |term: &Expr| {
            let read = term.columns();
            let mut definitions = read.iter().filter_map(|id| computed.get(id));
            read.is_disjoint(opaque)
                && match term.has_subquery() {
                    true => definitions.next().is_none(),
                    false => definitions.all(|expr| expr.as_column().is_some() || (expr.is_cheap() && term.is_cheap())),
                }
        };
        let (mut pushed, rest): (Vec<_>, _) = terms.into_iter().partition(passes);
        pushed.iter_mut().for_each(|term| term.substitute(&|id| computed.get(&id).map(|expr| (*expr).clone())));
        self.push_into(input, pushed);
        rest
    }

    fn through_branches(&mut self, branches: &mut [Branch], columns: &[Column], terms: Vec<Expr>) -> Vec<Expr> {
        let (pushed, rest): (Vec<_>, _) = terms.into_iter().partition(Expr::is_cheap);
        for branch in branches {
            let own = |id| columns.iter().position(|column| column.id == id).map(|at| branch.columns[at].into());
            let mut terms = pushed.clone();
            terms.iter_mut().for_each(|term| term.substitute(&own));
            self.push_into(&mut branch.plan, terms);
        }
        rest
    }

    fn through_join(&mut self, plan: Plan, terms: Vec<Expr>) -> Plan {
        let Plan::Join(mut join) = plan else { return plan.filter(terms) };
        let equalities = take(&mut join.keys).into_iter().map(|(l, r)| Expr::compare(Comparison::Equal, l, r));
        join.predicates.splice(0..0, equalities);
        super::outer_join::strengthen(&mut join, &terms);
        if self.tuning == Tuning::ToData {
            super::widen::sink(&mut join, &terms);
        }
        if join.kind == JoinKind::Inner && !join.lateral && !join.as_of_event {
            return self.order_joins(join, terms);
        }
        let (left, right) = (join.left.output_ids(), join.right.output_ids());
        let (fixed, mut own) = split(take(&mut join.predicates));
        let (mut to_left, mut to_right, mut rest) = (Vec::new(), Vec::new(), terms);
        if join.kind == JoinKind::Inner {
            // What changes later must not be tested only once, when the event comes.
            own.extend(rest.extract_if(.., |term| !(join.as_of_event && (term.has_subquery() || term.moves()))));
        }
        if join.as_of_event
            && fixed.is_empty()
            && let Some((plan, above)) = self.sink_lookup(&mut join, &mut own)
        {
            return self.push(plan, [above, rest].concat());
        }
        // A filter above the join may drop preserved rows early, and a condition in it the rows that only match.
        if join.kind != JoinKind::Full {
            to_left.extend(rest.extract_if(.., |term| term.columns().is_disjoint(&right)));
            to_right.extend(own.extract_if(.., |term| join.lateral || term.columns().is_disjoint(&left)));
        }
        if join.kind == JoinKind::Inner {
            to_left.extend(own.extract_if(.., |term| join.as_of_event && term.columns().is_disjoint(&right)));
            to_left.extend(to_right.extract_if(.., |term| term.columns().is_disjoint(&right)));
        }
        if self.tuning == Tuning::ToData && join.kind != JoinKind::Full {
            to_right.extend(own.iter().filter_map(|term| super::factor::implied_restriction(term, &right)));
        }
        to_right.extend(super::join_order::implied_constants(&own, &to_left, &|id| right.contains(&id)));
        self.push_into(&mut join.left, to_left);
        self.push_into(&mut join.right, to_right);
        set_conditions(&mut join, own, &left, &right);
        join.predicates.extend(fixed);
        self.settle(Plan::Join(join), rest)
    }
}

/// The terms of the predicates: those that are volatile, and the others.
pub(super) fn split(predicates: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
    let mut terms = Vec::with_capacity(predicates.len());
    predicates.into_iter().for_each(|predicate| predicate.split_into(&mut terms));
    terms.into_iter().partition(|term| term.volatility() == Volatility::Volatile)
}

/// Makes a key of each equality between the two sides, and a predicate of each other term.
pub(super) fn set_conditions(join: &mut Join, terms: Vec<Expr>, left: &ColumnSet, right: &ColumnSet) {
    let side = |expr: &Expr| {
        let read = expr.columns();
        (!read.is_disjoint(left), !read.is_disjoint(right))
    };
    for term in terms {
        match term {
            Expr::Compare { op: Comparison::Equal, left: a, right: b } if !join.lateral => match (side(&a), side(&b)) {
                ((true, false), (false, true)) => join.keys.push((*a, *b)),
                ((false, true), (true, false)) => join.keys.push((*b, *a)),
                _ => join.predicates.push(Expr::Compare { op: Comparison::Equal, left: a, right: b }),
            },
            other => join.predicates.push(other),
        }
    }
}

/// Gives back the terms that a scan cannot take.
fn into_scan(scan: &mut Scan, mut terms: Vec<Expr>) -> Vec<Expr> {
    for term in &mut terms {
        if let Expr::Compare { op, left, right } = term
            && scan.position_of(left).is_none()
            && scan.position_of(right).is_some()
        {
            std::mem::swap(left, right);
            *op = op.flipped();
        }
    }
    scan.filter.extend(terms.extract_if(.., |term| !term.has_subquery()));
    terms
}
