//! Proves that one condition follows from others, which is what lets a query use a partial index.
//!
//! The proof is by form, as PostgreSQL's is: `x > 5` gives `x >= 0`, `x <> 3` and `x IS NOT NULL`, and `AND` and `OR`
//! are taken apart. Failing to find a proof costs only speed.

use std::cmp::Ordering;

use weir_types::Value;

use crate::{Comparison, Expr};

/// Whether `goal` is true of every row of which all that is `known` is true.
pub fn implies(known: &[Expr], goal: &Expr) -> bool {
    match goal {
        Expr::And(parts) => parts.iter().all(|part| implies(known, part)),
        Expr::Or(arms) if arms.iter().any(|arm| implies(known, arm)) => true,
        _ => known.iter().any(|term| gives(term, goal)),
    }
}

fn gives(term: &Expr, goal: &Expr) -> bool {
    match (term, goal) {
        (Expr::Or(arms), _) => arms.iter().all(|arm| implies(std::slice::from_ref(arm), goal)),
        (Expr::And(parts), _) => implies(parts, goal),
        _ if term.same_as(goal) => true,
        (_, Expr::Not(inner)) if let Expr::IsNull(value) = &**inner => rejects_null(term, value),
        _ => match (restriction(term), restriction(goal)) {
            (Some((subject, values)), Some((other, allowed))) => subject.same_as(other) && values.within(&allowed),
            _ => false,
        },
    }
}

/// The values that a condition lets its subject have. Null is never one.
enum Values<'e> {
    Compared(Comparison, &'e Value),
    Among(Vec<&'e Value>),
    Outside(Vec<&'e Value>),
}

fn restriction(term: &Expr) -> Option<(&Expr, Values<'_>)> {
    fn known(expr: &Expr) -> Option<&Value> {
        expr.as_constant().filter(|value| !value.is_null())
    }
    match term {
        Expr::Compare { op, left, right } => {
            let (subject, op, value) = match known(right) {
                Some(value) => (left, *op, value),
                None => (right, op.flipped(), known(left)?),
            };
            let values = match op {
                Comparison::Equal | Comparison::Same => Values::Among(vec![value]),
                Comparison::NotEqual => Values::Outside(vec![value]),
                _ => Values::Compared(op, value),
            };
            Some((subject, values))
        }
        Expr::InList { input, list } => Some((input, Values::Among(list.iter().map(known).collect::<Option<_>>()?))),
        Expr::Not(inner) => match &**inner {
            Expr::InList { input, list } => {
                Some((input, Values::Outside(list.iter().map(known).collect::<Option<_>>()?)))
            }
            subject => Some((subject, Values::Among(vec![&Value::Bool(false)]))),
        },
        subject => Some((subject, Values::Among(vec![&Value::Bool(true)]))),
    }
}

impl Values<'_> {
    fn allows(&self, value: &Value) -> bool {
        match self {
            Values::Compared(op, bound) => op.holds(value.cmp(bound)),
            Values::Among(list) => list.iter().any(|item| value.cmp(item).is_eq()),
            Values::Outside(list) => list.iter().all(|item| value.cmp(item).is_ne()),
        }
    }

    fn within(&self, other: &Values) -> bool {
        match (self, other) {
            (Values::Among(list), _) => list.iter().all(|value| other.allows(value)),
            (_, Values::Outside(list)) => !list.iter().any(|value| self.allows(value)),
            (Values::Compared(op, bound), Values::Compared(wider, limit)) => {
                op.holds(Ordering::Less) == wider.holds(Ordering::Less)
                    && (other.allows(bound) || (Value::cmp(bound, limit).is_eq() && !op.holds(Ordering::Equal)))
            }
            _ => false,
        }
    }
}

/// Whether the term cannot be true if `value` is null.
fn rejects_null(term: &Expr, value: &Expr) -> bool {
    term.same_as(value)
        || match term {
            Expr::Compare { op, left, right } if *op != Comparison::Same => {
                rejects_null(left, value) || rejects_null(right, value)
            }
            Expr::InList { input, .. } | Expr::Not(input) | Expr::Cast { input, .. } => rejects_null(input, value),
            Expr::Call { function, arguments, .. } if function.strict => {
                arguments.iter().any(|argument| rejects_null(argument, value))
            }
            _ => false,
        }
}
