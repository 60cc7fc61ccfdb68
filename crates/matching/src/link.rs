//! The pairs that match across two tables.
//!
//! A row may have several partners. But in most pairs of tables it has one, and then a second-best partner is far likelier
//! a relative of the best: the same paper's journal version, the next size of a product. How seldom two partners are
//! equally good shows how seldom a table repeats itself, and a pair that is not a row's best must overcome those odds.

use foldhash::HashMap;

use crate::model::weight_of;
use crate::store::CROWD;
use crate::{Host, Index, Pair, Records, Row, Stopped};

/// In bits: two weights that are closer than this are a tie.
const TIE: f32 = 2.0;

/// In bits: the most that a pair gains because nearly all rows have a partner, and its two rows have no better.
const MOST_GAINED: f32 = 3.0;

/// The rows before `first_right` are the left table. Pairs come in the order of their rows.
pub fn link(records: Records, first_right: Row, threshold: f64, host: &dyn Host) -> Result<Vec<Pair>, Stopped> {
    let index = Index::train_apart(records, Some(first_right), host)?;
    let least = weight_of(threshold);
    let pairs = index.pairs(f64::from(crate::model::score(least.min(0.0) - MOST_GAINED)), host)?;
    let sides = [Side::new(&pairs, |pair| pair.left), Side::new(&pairs, |pair| pair.right)];
    let unmatched = |side: &Side, records: usize| 1.0 - side.matched as f32 / (records + 1) as f32;
    let [left_records, right_records] = index.records_by_side();
    let gain = (-(unmatched(&sides[0], left_records) * unmatched(&sides[1], right_records)).log2()).min(MOST_GAINED);

    let rows = |row| index.store.record_of(row).into_iter().flat_map(|id| index.store.rows_of(id));
    let (mut all, held) = (Vec::new(), index.bytes());
    let is_crowd = |row| index.store.record_of(row).is_some_and(|id| index.store.copies(id) > CROWD);
    // Two crowds would give millions of pairs.
    for pair in pairs.iter().filter(|pair| !is_crowd(pair.left) || !is_crowd(pair.right)) {
        let loss = sides[0].loss(pair.left, pair.weight) + sides[1].loss(pair.right, pair.weight);
        let weight = if loss > 0.0 { pair.weight - loss } else { pair.weight + gain };
        for left in rows(pair.left).take_while(|_| weight >= least) {
            all.extend(rows(pair.right).map(|right| Pair::new(left, right, weight)));
            host.check().and_then(|()| host.hold(held + all.capacity() * size_of::<Pair>()))?;
        }
    }
    all.sort_unstable_by_key(|pair| (pair.left, pair.right));
    Ok(all)
}

/// In bits, the odds against a second partner, given the rows that have a partner and those with two that tie.
fn odds_against_second(matched: f64, tied: f64) -> f32 {
    // About a third of true seconds tie with the first. A few rows show nothing, and count as repeating.
    let share = ((3.0 * tied + 2.0) / (matched + 2.0)).min(1.0);
    // Some ties are relatives too, so a low share is lower than it looks.
    (-2.0 * share.log2()).min(10.0) as f32
}

/// The rows of one table.
struct Side {
    /// The weights of each row's two best pairs.
    best: HashMap<Row, [f32; 2]>,
    matched: usize,
    against_second: f32,
}

impl Side {
    fn new(pairs: &[Pair], row_of: fn(&Pair) -> Row) -> Side {
        let mut best = HashMap::<Row, [f32; 2]>::default();
        for pair in pairs {
            let [first, second] = best.entry(row_of(pair)).or_insert([f32::MIN; 2]);
            (*first, *second) = (first.max(pair.weight), second.max(first.min(pair.weight)));
        }
        let matched = best.values().filter(|[first, _]| *first > 0.0).count();
        let tied = best.values().filter(|[first, second]| *second > 0.0 && first - second < TIE).count();
        Side { best, matched, against_second: odds_against_second(matched as f64, tied as f64) }
    }

    fn loss(&self, row: Row, weight: f32) -> f32 {
        let best = self.best.get(&row).map_or(weight, |[first, _]| *first);
        if weight < best { self.against_second.min(best.max(0.01)) } else { 0.0 }
    }
}
