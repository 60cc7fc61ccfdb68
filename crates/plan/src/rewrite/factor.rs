//! Finds, in an `OR`, something that an index or a join can use.

use crate::{Comparison, Expr};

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

fn terms_of(expr: &Expr) -> &[Expr] {
    if let Expr::And(terms) = expr { terms } else { std::slice::from_ref(expr) }
}
