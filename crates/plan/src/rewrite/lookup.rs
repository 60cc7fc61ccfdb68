//! Moves a join `FOR SYSTEM_TIME AS OF PROCTIME()` down to its events.
//!
//! A session or another join may take a row back and give it again, which would then look its partners up a second time.
//! Beneath those, each event comes once.

use std::mem::take;

use weir_types::Type;

use super::Rewriter;
use crate::{ColumnSet, Comparison, Expr, Join, JoinKind, Plan, WindowKind};

impl Rewriter<'_> {
    /// If the lookup can go beneath the top of its left side: the plan that it then is in, and terms to filter that by.
    /// `terms` are its condition, and are taken in that case.
    pub(super) fn sink_lookup(&mut self, lookup: &mut Join, terms: &mut Vec<Expr>) -> Option<(Plan, Vec<Expr>)> {
        let right = lookup.right.output_ids();
        let reads_only =
            |term: &Expr, side: &ColumnSet| term.columns().iter().all(|id| side.contains(id) || right.contains(id));
        let is_inner = lookup.kind == JoinKind::Inner;
        // An inner join's other terms can be tested later, unless they are what it looks up by.
        let can_take = |side: &Plan| {
            let columns = side.output_ids();
            let can_wait = |term: &Expr| is_inner && !matches!(term, Expr::Compare { op: Comparison::Equal, .. });
            side.contains(&|node| matches!(node, Plan::Scan(scan) if scan.table.is_stream()))
                && terms.iter().all(|term| reads_only(term, &columns) || can_wait(term))
        };
        let (side, keeps_all) = match &mut *lookup.left {
            Plan::TimeWindows(windows) if windows.kind == WindowKind::Session && can_take(&windows.input) => {
                (&mut windows.input, true)
            }
            Plan::Join(Join { kind, left, right, lateral, as_of_event: false, .. }) => match kind {
                JoinKind::Inner | JoinKind::Left if can_take(left) => (&mut **left, false),
                JoinKind::Inner if !*lateral && can_take(right) => (&mut **right, false),
                _ => return None,
            },
            _ => return None,
        };
        let columns = side.output_ids();
        let (predicates, mut above): (Vec<_>, Vec<_>) =
            take(terms).into_iter().partition(|term| reads_only(term, &columns));
        let (mut kind, mut found) = (lookup.kind, lookup.right.take());
        // An event with no partner still lengthens its session.
        if keeps_all && is_inner {
            let present = self.ids.fresh("present", Type::Bool);
            (kind, found) = (JoinKind::Left, found.extend(vec![(present, Expr::boolean(true))]));
            above.insert(0, present.into());
        }
        let (left, right) = (Box::new(side.take()), Box::new(found));
        *side = Plan::Join(Join { kind, left, right, keys: Vec::new(), predicates, lateral: false, as_of_event: true });
        Some((lookup.left.take(), above))
    }
}
