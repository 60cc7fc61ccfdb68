//! The pairs that match across two tables.

use crate::model::weight_of;
use crate::{Host, Index, Pair, Records, Row, Stopped};

/// The rows before `first_right` are the left table. Pairs come in the order of their rows.
pub fn link(records: Records, first_right: Row, threshold: f64, host: &dyn Host) -> Result<Vec<Pair>, Stopped> {
    let index = Index::train_apart(records, Some(first_right), host)?;
    let mut pairs = index.pairs(threshold, host)?;
    let _ = weight_of(threshold);
    let rows = |row| index.store.record_of(row).into_iter().flat_map(|id| index.store.rows_of(id));
    let mut all = Vec::new();
    for pair in pairs.drain(..) {
        for left in rows(pair.left) {
            all.extend(rows(pair.right).map(|right| Pair { left, right, ..pair }));
            host.check().and_then(|()| host.hold(index.bytes() + all.capacity() * size_of::<Pair>()))?;
        }
    }
    all.sort_unstable_by_key(|pair| (pair.left, pair.right));
    Ok(all)
}
