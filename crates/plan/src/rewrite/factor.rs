//! Finds, in an `OR`, something that an index or a join can use.

use super::unnest::may_fail;
use crate::{ColumnSet, Comparison, Expr};

/// Only the first terms of the first alternative are looked for in the others.
const MOST_CANDIDATES: usize = 16;

/// `x = 1 OR x = 2` is `x IN (1, 2)`. Takes the terms if it gives a replacement.
pub fn equalities_as_list(terms: &mut Vec<Expr>) -> Option<Expr> {
    let column_of = |term: &Expr| match term {
        Expr::Compare { op: Comparison::Equal, left, right } => {
            left.as_column().filter(|_| matches!(**right, Expr::Constant(_) | Expr::Parameter(..)))
        }
        _ => None,
    };
    let column = column_of(terms.get(1)?)?;
    if !terms.iter().all(|term| column_of(term) == Some(column)) {
        return None;
    }
    let value = |term| if let Expr::Compare { right, .. } = term { Some(*right) } else { None };
    Some(Expr::InList { input: Box::new(column.into()), list: terms.drain(..).filter_map(value).collect() })
}

/// `(a AND b) OR (a AND c)` is `a AND (b OR c)`.
pub fn common_terms(alternatives: Vec<Expr>) -> Expr {
    let [first, others @ ..] = &alternatives[..] else { return Expr::any(alternatives) };
    let is_common = |term: &&Expr| term.is_cheap() && others.iter().all(|other| terms_of(other).contains(term));
    let candidates = terms_of(first).iter().take(if others.is_empty() { 0 } else { MOST_CANDIDATES });
    let mut common: Vec<Expr> = candidates.filter(is_common).cloned().collect();
    if common.is_empty() {
        return Expr::any(alternatives);
    }
    let mut remainders = Vec::new();
    for alternative in alternatives {
        let mut terms = Vec::new();
        alternative.split_into(&mut terms);
        terms.retain(|term| !common.contains(term));
        if terms.is_empty() {
            return Expr::all(common);
        }
        remainders.push(Expr::all(terms));
    }
    common.push(equalities_as_list(&mut remainders).unwrap_or_else(|| Expr::any(remainders)));
    Expr::And(common)
}

/// What a term that reads several relations says of one: `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies
/// `a.x = 1 OR a.x = 3`. It will be tested on rows that the term might never meet, so it must be unable to fail.
pub fn implied_restriction(term: &Expr, own: &ColumnSet) -> Option<Expr> {
    let Expr::Or(alternatives) = term else { return None };
    let is_own = |term: &&Expr| term.is_cheap() && !may_fail(term) && term.columns().is_subset(own);
    let part = |alternative| {
        let terms: Vec<Expr> = terms_of(alternative).iter().filter(is_own).cloned().collect();
        (!terms.is_empty()).then(|| Expr::all(terms))
    };
    let mut parts = alternatives.iter().map(part).collect::<Option<Vec<_>>>()?;
    Some(equalities_as_list(&mut parts).unwrap_or_else(|| Expr::any(parts)))
}

fn terms_of(expr: &Expr) -> &[Expr] {
    if let Expr::And(terms) = expr { terms } else { std::slice::from_ref(expr) }
}
