//! Moves the making of snippets above a `LIMIT`, so that it is spared for the rows that are sorted out or skipped.

use crate::binder::SNIPPET;
use crate::plan::passes_through;
use crate::{Column, ColumnSet, Expr, Plan};

pub(super) fn postpone_snippets(plan: &mut Plan) {
    plan.for_each_subplan_mut(&mut postpone_snippets);
    let mut taken = Vec::new();
    if let Plan::Limit { input, .. } = plan {
        take_snippets(input, ColumnSet::new(), &mut taken);
    }
    *plan = plan.take().extend(taken);
}

/// Takes the snippets that nothing between here and the limit reads, and lets their arguments through instead.
fn take_snippets(plan: &mut Plan, mut read: ColumnSet, taken: &mut Vec<(Column, Expr)>) {
    match plan {
        Plan::Sort { input, keys } => {
            read.extend(keys.iter().map(|key| key.column.id));
            take_snippets(input, read, taken);
        }
        Plan::Filter { input, predicates } => {
            read.extend(predicates.iter().flat_map(Expr::columns));
            take_snippets(input, read, taken);
        }
        Plan::Project { input, columns } => {
            let is_due = |(column, expr): &mut (Column, Expr)| {
                matches!(expr, Expr::Call { function, .. } if function.name == SNIPPET && function.routine().is_none())
                    && !read.contains(&column.id)
                    && !expr.is_volatile()
                    && !expr.has_subquery()
            };
            let (first, own) = (taken.len(), Vec::from_iter(columns.extract_if(.., is_due)));
            read.extend(columns.iter().filter(|entry| !passes_through(entry)).flat_map(|(_, expr)| expr.columns()));
            read.extend(own.iter().flat_map(|(_, expr)| expr.columns()));
            take_snippets(input, read, taken);
            taken.extend(own);
            if taken.len() == first {
                return;
            }
            let needed: ColumnSet = taken[first..].iter().flat_map(|(_, expr)| expr.columns()).collect();
            columns.retain(|(column, _)| !needed.contains(&column.id) && taken.iter().all(|it| it.0.id != column.id));
            columns.extend(input.output().into_iter().filter(|it| needed.contains(&it.id)).map(|it| (it, it.into())));
        }
        _ => {}
    }
}
