//! Makes an outer join an inner one where a filter above it would drop every padded row anyway.

use crate::{ColumnSet, Comparison, Expr, Join, JoinKind};

pub fn strengthen(join: &mut Join, terms: &[Expr]) {
    if terms.is_empty() || !matches!(join.kind, JoinKind::Left | JoinKind::Full) {
        return;
    }
    let needs = |columns: ColumnSet| terms.iter().any(|term| rejects(term, &columns));
    join.kind = match (join.kind == JoinKind::Left || needs(join.left.output_ids()), needs(join.right.output_ids())) {
        (true, true) => JoinKind::Inner,
        (true, false) => JoinKind::Left,
        (false, true) => {
            std::mem::swap(&mut join.left, &mut join.right);
            JoinKind::Left
        }
        (false, false) => JoinKind::Full,
    };
}

/// Whether `term` cannot be true while all of `nulls` are null.
fn rejects(term: &Expr, nulls: &ColumnSet) -> bool {
    match term {
        Expr::And(terms) => terms.iter().any(|term| rejects(term, nulls)),
        Expr::Or(terms) => terms.iter().all(|term| rejects(term, nulls)),
        Expr::Not(inner) if let Expr::IsNull(input) = &**inner => is_null(input, nulls),
        _ => is_null(term, nulls),
    }
}

fn is_null(expr: &Expr, nulls: &ColumnSet) -> bool {
    match expr {
        Expr::Column(column) => nulls.contains(&column.id),
        Expr::Cast { input, .. } | Expr::Not(input) | Expr::InList { input, .. } => is_null(input, nulls),
        Expr::Compare { op, left, right } => *op != Comparison::Same && (is_null(left, nulls) || is_null(right, nulls)),
        Expr::Call { function, arguments, .. } => function.strict && arguments.iter().any(|one| is_null(one, nulls)),
        _ => false,
    }
}
