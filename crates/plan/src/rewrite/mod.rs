//! Rules that turn a plan into an equivalent one that is cheaper to run, one rule to a file.
//!
//! `fold` simplifies expressions and `prune` drops the columns that nothing reads. `pushdown` then carries each filter
//! as far down as it can go. On the way it hands outer joins to `outer_join`, lookups to `lookup`,
//! each group of inner joins to
//! `widen`, `hoist` and `join_order`, the subqueries in filters to `unnest`, and correlated aggregates to `decorrelate`.
//! `records` then lets the fields of a record share its call, and `postpone` makes snippets after a limit.
//! Last, `narrow` lets the readers of files skip by the filters that have come to rest on them.
//!
//! A volatile expression is never moved, copied or dropped.

mod decorrelate;
mod factor;
mod fence;
mod fold;
mod hoist;
mod join_order;
mod join_search;
mod lookup;
mod narrow;
mod ordinal;
mod outer_join;
mod postpone;
mod prune;
mod pushdown;
mod records;
mod unnest;
mod widen;

use weir_functions::Context;
use weir_types::{Interrupt, Result};

pub use self::fold::{fold, fold_expr};
pub use self::ordinal::number_listed_rows;
pub use self::prune::prune;
use crate::binder::Tuning;
use crate::ids::Ids;
use crate::{ColumnSet, Plan};

/// Each subquery that becomes a join deepens the plan, so only this many do.
const MOST_UNNESTED: usize = 100;

struct Rewriter<'a> {
    ids: &'a mut Ids,
    tuning: Tuning,
    interrupt: &'a Interrupt,
    unnests_left: usize,
}

/// `wanted` are the plan's columns that the statement returns.
pub fn rewrite(
    mut plan: Plan,
    wanted: &ColumnSet,
    ids: &mut Ids,
    tuning: Tuning,
    context: &dyn Context,
) -> Result<Plan> {
    fold::fold(&mut plan, context);
    prune::prune(&mut plan, wanted, tuning);
    Rewriter { ids, tuning, interrupt: context.interrupt(), unnests_left: MOST_UNNESTED }.push_everywhere(&mut plan);
    fence::remove_fences(&mut plan);
    if tuning == Tuning::ToData || records::has_consulting_call(&mut plan) {
        records::compute_once(&mut plan, ids);
    }
    prune::prune(&mut plan, wanted, tuning);
    postpone::postpone_snippets(&mut plan);
    narrow::narrow_sources(&mut plan, context);
    context.interrupt().check()?;
    Ok(plan)
}
