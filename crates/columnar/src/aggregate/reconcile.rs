//! Brings together partitions that each have many groups, on all threads.
//!
//! Putting one's groups into another's table would be the work of a single thread. Instead each partition looks its keys
//! up, by their hashes, among those of the partitions before it. A group that is found gives its states to the one that came
//! first, and the others stay where they are, which keeps their order.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{BooleanBufferBuilder, UInt32Array};
use arrow::compute::kernels::cmp;
use arrow::compute::take;
use weir_types::Result;

use super::Aggregation;
use super::partial::Partial;
use crate::batch::Batch;
use crate::error::internal;
use crate::hash::hashes;
use crate::join::{BYTES_PER_ROW, Table};
use crate::kernel::true_rows;
use crate::lanes;
use crate::spill::Room;

/// The groups of one partition.
struct Index {
    keys: Batch,
    /// The same, with bits that are equal where the keys are.
    forms: Batch,
    hashes: Vec<i64>,
    /// `None` for the last partition, in which nobody looks.
    table: Option<Table>,
}

/// Places of groups in a later partition, and of the same in an earlier one.
type Pairs = Vec<(u32, u32)>;

impl Aggregation {
    /// The groups that are left in each partition.
    pub(super) async fn reconcile(self: &Arc<Self>, all: Vec<Partial>) -> Result<Vec<(Batch, Room)>> {
        let (pool, count) = (&self.step.run.pool, all.len());
        let index = |(number, mut partial): (usize, Partial)| {
            let aggregation = self.clone();
            async move { aggregation.index(&mut partial, number + 1 < count).map(|index| (partial, index)) }
        };
        let (mut all, indexes): (Vec<_>, Vec<_>) =
            pool.run_all(all.into_iter().enumerate().map(index)).await?.into_iter().unzip();
        let indexes = Arc::<[Index]>::from(indexes);

        let (mut kept, threads) = (vec![Vec::new(); count], pool.threads());
        let searches = Vec::from_iter((0..count).flat_map(|later| (0..threads).map(move |share| (later, share))));
        let search = |&(later, share): &(usize, usize)| {
            let (indexes, rows) = (indexes.clone(), indexes[later].hashes.len());
            async move { indexes[later].search(rows * share / threads..rows * (share + 1) / threads, &indexes[..later]) }
        };
        for ((found, left), (later, _)) in pool.run_all(searches.iter().map(search)).await?.into_iter().zip(searches) {
            let (earlier, rest) = all.split_at_mut(later);
            earlier.iter_mut().zip(found).try_for_each(|(earlier, pairs)| earlier.merge_places(&rest[0], pairs))?;
            kept[later].extend(left);
        }

        let finish = |((partial, index), kept): ((Partial, &Index), Vec<u32>)| {
            let keys = index.keys.clone();
            async move { partial.finish_some(keys, kept) }
        };
        pool.run_all(all.into_iter().zip(indexes.iter()).zip(kept).map(finish)).await
    }

    fn index(&self, partial: &mut Partial, is_searched: bool) -> Result<Index> {
        let keys = partial.take_keys()?.unwrap_or_default();
        partial.charge(keys.size() + keys.rows * BYTES_PER_ROW)?;
        let forms = self.forms(&keys)?;
        let hashes = Vec::from_iter(hashes(&forms.columns, forms.rows)?.into_iter().map(|hash| hash as i64));
        let table = is_searched.then(|| Table::new(&hashes, None));
        Ok(Index { keys, forms, hashes, table })
    }
}

impl Index {
    /// Of some of its groups: for each earlier partition those that came first there, and then those that are in none.
    fn search(&self, places: Range<usize>, earlier: &[Index]) -> Result<(Vec<Pairs>, Vec<u32>)> {
        let (mut left, mut found) = (Vec::from_iter(places.start as u32..places.end as u32), Vec::new());
        for (other, table) in earlier.iter().filter_map(|other| Some((other, other.table.as_ref()?))) {
            let hashes = Vec::from_iter(left.iter().map(|place| self.hashes[*place as usize]));
            let (candidates, mut pairs) = (table.find(&hashes, None), Pairs::new());
            for (at, rank) in candidates.rows.into_iter().zip(candidates.ranks) {
                let entries = table.entries(rank).filter(|entry| table.has_word(*entry, hashes[at as usize]));
                pairs.extend(entries.map(|entry| (left[at as usize], table.row(entry))));
            }
            let pairs = self.equal(other, pairs)?;
            let mut is_found = BooleanBufferBuilder::new(places.len());
            is_found.append_n(places.len(), false);
            pairs.iter().for_each(|(own, _)| is_found.set_bit(*own as usize - places.start, true));
            left.retain(|place| !is_found.get_bit(*place as usize - places.start));
            found.push(pairs);
        }
        Ok((found, left))
    }

    fn equal(&self, other: &Index, pairs: Pairs) -> Result<Pairs> {
        let (own_places, other_places): (Vec<u32>, Vec<u32>) = pairs.iter().copied().unzip();
        let (places, mut equal) = ([own_places, other_places].map(UInt32Array::from), None);
        for (own, other) in self.forms.columns.iter().zip(&other.forms.columns) {
            let (own, other) = (take(own, &places[0], None), take(other, &places[1], None));
            let same = own.and_then(|own| cmp::not_distinct(&own, &other?)).map_err(internal)?;
            equal = lanes::both(equal.as_ref(), Some(&true_rows(&same)));
        }
        Ok(equal.iter().flat_map(|equal| equal.set_indices()).map(|at| pairs[at]).collect())
    }
}
