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

/// Whether a term can tell nothing of a row but by its result.
pub(super) fn is_leakproof(term: &Expr) -> bool {
    match term {
        Expr::Compare { left, right, .. } => is_leakproof(left) && is_leakproof(right),
        Expr::InList { input, list } => is_leakproof(input) && list.iter().all(is_leakproof),
        Expr::And(terms) | Expr::Or(terms) => terms.iter().all(is_leakproof),
        Expr::Not(input) | Expr::IsNull(input) => is_leakproof(input),
        _ => cannot_fail(term),
    }
}

pub(super) fn remove_fences(plan: &mut Plan) {
    while let Plan::Limit { input, limit: None, offset: None } = plan {
        *plan = input.take();
    }
    plan.for_each_subplan_mut(&mut remove_fences);
}
