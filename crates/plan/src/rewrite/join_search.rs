//! Finds the cheapest tree of joins for a few relations, by dynamic programming over their subsets.
//!
//! A join costs the rows that it gives and those of its smaller side, which it hashes. Only sides that a term connects
//! are joined.

use crate::estimate::JoinShare;

/// The search takes 3^n steps.
pub const MOST_SEARCHED: usize = 10;
/// Estimates are rough, so a tree must promise this share of the greedy one's cost, or less, to replace it.
const WORTHWHILE: f64 = 0.8;

/// A bit for each relation.
pub type Subset = usize;

/// Joins the parts that hold these two relations, each the first of its part, for this many rows.
pub type Step = ([usize; 2], f64);

#[derive(Clone, Copy)]
struct Tree {
    cost: f64,
    rows: f64,
    /// Its side with its first relation. Empty for a single one.
    first: Subset,
}

/// The joins in their order, if they beat joining the smallest pair each time. `terms` are the relations that each
/// reads, and what it keeps.
pub fn cheaper_order(rows: &[f64], terms: &[(Subset, JoinShare)]) -> Option<Vec<Step>> {
    let leaves: Vec<_> =
        rows.iter().enumerate().map(|(at, &rows)| (1 << at, Tree { cost: 0.0, rows, first: 0 })).collect();
    let mut best: Vec<Option<Tree>> = vec![None; 1 << rows.len()];
    leaves.iter().for_each(|(subset, tree)| best[*subset] = Some(*tree));
    for whole in 1..best.len() {
        let rest = whole & (whole - 1);
        let mut second = rest;
        while second != 0 {
            let first = whole ^ second;
            if let (Some(left), Some(right)) = (best[first], best[second])
                && let Some(tree) = joined((first, left), (second, right), terms)
                && best[whole].is_none_or(|known| tree.cost < known.cost)
            {
                best[whole] = Some(tree);
            }
            second = (second - 1) & rest;
        }
    }
    let (all, mut steps) = (best.len() - 1, Vec::new());
    let cost = best[all]?.cost;
    list_steps(&best, all, &mut steps);
    greedy_cost(leaves, terms).is_none_or(|greedy| cost < greedy * WORTHWHILE).then_some(steps)
}

fn joined(
    (first, left): (Subset, Tree),
    (second, right): (Subset, Tree),
    terms: &[(Subset, JoinShare)],
) -> Option<Tree> {
    let connects = |read: Subset| read & !(first | second) == 0 && read & first != 0 && read & second != 0;
    let share = terms.iter().filter(|(read, _)| connects(*read)).map(|(_, share)| *share).reduce(JoinShare::and)?;
    let rows = (left.rows * right.rows * share.total()).clamp(1.0, 1e100);
    Some(Tree { cost: left.cost + right.cost + rows + left.rows.min(right.rows), rows, first })
}

fn greedy_cost(mut parts: Vec<(Subset, Tree)>, terms: &[(Subset, JoinShare)]) -> Option<f64> {
    while parts.len() > 1 {
        let pairs = (0..parts.len()).flat_map(|a| (a + 1..parts.len()).map(move |b| (a, b)));
        let joins = pairs.filter_map(|(a, b)| Some((a, b, joined(parts[a], parts[b], terms)?)));
        let (a, b, tree) = joins.min_by(|one, other| one.2.rows.total_cmp(&other.2.rows))?;
        let (subset, _) = parts.remove(b);
        parts[a] = (parts[a].0 | subset, tree);
    }
    parts.first().map(|(_, tree)| tree.cost)
}

fn list_steps(best: &[Option<Tree>], whole: Subset, steps: &mut Vec<Step>) {
    let Some(Tree { rows, first, .. }) = best[whole].filter(|tree| tree.first != 0) else { return };
    let sides = [first, whole ^ first];
    sides.into_iter().for_each(|side| list_steps(best, side, steps));
    steps.push((sides.map(|side| side.trailing_zeros() as usize), rows));
}
