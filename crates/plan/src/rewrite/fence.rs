//! A fence keeps a statement's terms from the rows that a policy or a view hides.
//!
//! It is a `Limit` with no bounds, which no rule moves anything across. Only a term that can neither fail nor have an
//! effect is let through, so that an index can still serve it. Once all terms have settled the fences go: the engines
//! test terms in the order in which the plan has them.

use super::unnest::cannot_fail;
use crate::{Expr, Plan};

impl Plan {
    pub(crate) fn fenced(self) -> Plan {
        Plan::Limit { input: Box::new(self), limit: None, offset: None }
    }
}

/// The terms that may cross the fence above `guarded`, and the others.
pub(super) fn crossing(guarded: &Plan, terms: Vec<Expr>) -> (Vec<Expr>, Vec<Expr>) {
    // The scan then tests the guard's terms first, so what fails whatever the row is tells of no hidden one.
    let is_ordered = matches!(guarded, Plan::Filter { input, predicates } if matches!(**input, Plan::Scan(_))
        && predicates.iter().all(|term| !term.has_subquery() && !term.is_volatile()));
    terms.into_iter().partition(|term| is_leakproof(term, is_ordered))
}

pub(super) fn remove_fences(plan: &mut Plan) {
    while let Plan::Limit { input, limit: None, offset: None } = plan {
        *plan = input.take();
    }
    plan.for_each_subplan_mut(&mut remove_fences);
}

/// Whether a term can tell nothing of a row but by its result.
pub(super) fn is_leakproof(term: &Expr, is_ordered: bool) -> bool {
    let passes = |part: &Expr| is_leakproof(part, is_ordered);
    match term {
        Expr::Compare { left, right, .. } | Expr::AnyElement { array: left, test: right, .. } => {
            passes(left) && passes(right)
        }
        Expr::InList { input, list } => passes(input) && list.iter().all(passes),
        Expr::And(terms) | Expr::Or(terms) => terms.iter().all(passes),
        Expr::Not(input) | Expr::IsNull(input) => passes(input),
        _ if cannot_fail(term) => true,
        _ => is_ordered && !term.has_subquery() && !term.contains(&Expr::calls_routine) && term.columns().is_empty(),
    }
}
