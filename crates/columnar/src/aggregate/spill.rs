//! An aggregation whose groups do not fit in memory.
//!
//! A partition that runs out of room keeps the groups that it has, and deals all its later rows out to buckets on disk.
//! Each bucket is then aggregated alone: partition by partition, first the groups in memory that belong to it and then
//! its rows. So each group still meets its rows in their order, and no kind of state needs a form on disk.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weir_types::Result;

use super::Aggregation;
use super::partial::{Partial, evaluate};
use crate::batch::Batch;
use crate::hash::hashes;
use crate::operator::Rows;
use crate::spill::{BUCKETS, Buckets, Scatter, rows_by_bucket};

/// What one partition has made of its rows.
pub struct Frozen {
    partial: Mutex<Partial>,
    keys: Option<Batch>,
    /// By bucket, the places of its groups among `keys`.
    groups: Vec<Vec<u32>>,
    rows: Buckets,
}

impl Aggregation {
    pub(super) async fn scatter(&self, mut rows: Rows) -> Result<Buckets> {
        let (mut scatter, run) = (Scatter::new(&self.step)?, &self.step.run);
        while let Some(batch) = rows.try_next().await? {
            let mut batch = self.selection.compact(batch, run)?;
            let hashes =
                self.hashes(&Batch { columns: evaluate(&self.keys, &mut batch.frame(run), None)?, rows: batch.rows })?;
            for (_, column) in batch.columns.iter_mut().enumerate().filter(|(at, _)| !self.selection.read.contains(at))
            {
                *column = Arc::new(NullArray::new(batch.rows)) as ArrayRef;
            }
            scatter.add(batch, hashes)?;
        }
        scatter.finish()
    }

    /// The groups, in so many partitions.
    pub(super) fn by_bucket(self: Arc<Self>, read: Vec<(Partial, Buckets)>, partitions: usize) -> Result<Vec<Rows>> {
        let freeze = |(mut partial, rows): (Partial, Buckets)| {
            let keys = partial.take_keys()?;
            let groups = rows_by_bucket(&keys.as_ref().map(|keys| self.hashes(keys)).transpose()?.unwrap_or_default());
            partial.charge(keys.as_ref().map_or(0, |keys| keys.size() + keys.rows * size_of::<u32>()))?;
            Ok(Frozen { partial: Mutex::new(partial), keys, groups, rows })
        };
        let frozen: Arc<[Frozen]> = read.into_iter().map(freeze).collect::<Result<_>>()?;
        let share = |share: usize| {
            let (aggregation, frozen) = (self.clone(), frozen.clone());
            let each = (BUCKETS * share / partitions..BUCKETS * (share + 1) / partitions).map(move |bucket| {
                let (groups, memory) = aggregation.bucket(&frozen, bucket)?.finish()?;
                Result::<_>::Ok(stream::iter(groups.split().inspect(move |_| _ = &memory).map(Ok)))
            });
            stream::iter(each).try_flatten().boxed()
        };
        Ok((0..partitions).map(share).collect())
    }

    fn bucket(self: &Arc<Self>, frozen: &[Frozen], bucket: usize) -> Result<Partial> {
        let mut whole = Partial::new(self, self.rows / BUCKETS as f64)?;
        for Frozen { partial, keys, groups, rows } in frozen {
            if let Some(keys) = keys {
                whole.merge_some(&partial.lock(), &keys.take(groups[bucket].clone())?, &groups[bucket])?;
            }
            for batch in rows.get(bucket).cloned().unwrap_or_default().read() {
                whole.add(&batch?, None)?;
                whole.charge(0)?;
            }
        }
        Ok(whole)
    }

    fn hashes(&self, keys: &Batch) -> Result<Vec<u64>> {
        hashes(&self.forms(keys)?.columns, keys.rows)
    }
}
