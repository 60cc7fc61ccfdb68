//! Chooses between looking rows up in an index, hashing one side, and running one side for each row of the other.

use weir_functions::Volatility;
use weir_plan::{Join, JoinKind, Plan};

use super::path::cost_of_scan;
use super::restriction::scan_under;
use super::{BUILD, PROBE, Path, Restriction};

/// An outer, semi or anti join hashes its left side only if the right has this many rows, and is this much larger.
/// Doing so costs a flag for each row, and loses the left's order.
const LARGE_SIDE: f64 = 10_000.0;
const LOPSIDED: f64 = 4.0;

pub(crate) enum Method<'p> {
    /// Runs the right side for each left row.
    Lateral,
    /// For each row of the outer side, looks up those of the other. The outer side is the left, unless `swapped`.
    Lookup { path: Path<'p>, swapped: bool },
    /// Keeps the right side in memory or, if `swapped`, the left.
    Hash { swapped: bool },
}

impl<'p> Method<'p> {
    /// `share` of the join's rows will be read. A `repeated` join runs many times in one statement.
    pub fn choose(join: &'p Join, share: f64, repeated: bool) -> Method<'p> {
        if join.lateral {
            return Method::Lateral;
        }
        let (left, right) = (join.left.estimated_rows(), join.right.estimated_rows());
        let may_swap = match join.kind {
            JoinKind::Inner => true,
            // The right side's keys are made distinct first, so nothing else of it may matter.
            JoinKind::Semi => join.predicates.is_empty() && !join.keys.is_empty(),
            JoinKind::Left | JoinKind::Full | JoinKind::Anti => false,
        };
        let mut best = (0.0, Method::Hash { swapped: hashes_left(join, left, right, repeated) });
        for (swapped, inner, outer_rows) in [(false, &join.right, left), (true, &join.left, right)] {
            let allowed = if swapped { may_swap } else { join.kind != JoinKind::Full };
            let Some((path, reading)) = allowed.then(|| lookup(join, inner)).flatten() else { continue };
            let (reading, probes) = if swapped { (reading * share, left * share) } else { (reading, left * share) };
            let hashing = reading + right * BUILD + probes * PROBE * if join.keys.is_empty() { right } else { 1.0 };
            let saving = hashing - (outer_rows * share).max(1.0) * path.cost;
            if saving > best.0 {
                best = (saving, Method::Lookup { path, swapped });
            }
        }
        best.1
    }
}

/// A path into `inner` that the join's conditions narrow, and the cost of reading `inner` without them.
fn lookup<'p>(join: &'p Join, inner: &'p Plan) -> Option<(Path<'p>, f64)> {
    let scan = scan_under(inner).filter(|scan| !scan.table.indexes.is_empty())?;
    if inner.volatility() == Volatility::Volatile {
        return None;
    }
    let mut restrictions = Restriction::of_join(inner, &join.keys, &join.predicates);
    restrictions.extend(Restriction::of_scan(scan));
    let reading = cost_of_scan(scan);
    Path::cheapest(scan, &restrictions).filter(|path| path.cost < reading).map(|path| (path, reading))
}

fn hashes_left(join: &Join, left: f64, right: f64, repeated: bool) -> bool {
    if join.keys.is_empty() {
        return false;
    }
    if repeated {
        // A side that is the same each time is hashed once: the table that a recursion joins in every round.
        let (left_varies, right_varies) = (!join.left.free_columns().is_empty(), !join.right.free_columns().is_empty());
        return join.kind == JoinKind::Inner && right_varies && !left_varies;
    }
    right > LARGE_SIDE && right > left * LOPSIDED
}
