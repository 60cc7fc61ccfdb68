//! Deals rows out to buckets on disk by the hash of their keys, keeping their order within each.

use std::sync::Arc;

use weir_types::{Reservation, Result};

use super::{Pieces, SpillFile};
use crate::batch::Batch;
use crate::run::{BATCH_ROWS, Step};

pub const BUCKETS: usize = 128;

pub type Buckets = Vec<Pieces>;

pub struct Scatter {
    file: Arc<SpillFile>,
    buckets: Buckets,
    /// Gathered until a bucket's share of them is worth a write.
    batches: Vec<Batch>,
    hashes: Vec<u64>,
    memory: Reservation,
    most_bytes: usize,
}

impl Scatter {
    pub fn new(step: &Step) -> Result<Scatter> {
        let most_bytes = (step.budget.limit() / (64 * step.run.pool.threads())).min(16 << 20);
        let (file, buckets) = (SpillFile::create(step)?, vec![Pieces::default(); BUCKETS]);
        Ok(Scatter {
            file,
            buckets,
            batches: Vec::new(),
            hashes: Vec::new(),
            memory: step.budget.reservation(),
            most_bytes,
        })
    }

    pub fn add(&mut self, batch: Batch, hashes: Vec<u64>) -> Result<()> {
        // The batch is there already, and refusing it would free nothing.
        self.memory.resize(self.memory.bytes() + batch.size() + size_of_val(&hashes[..]));
        self.batches.push(batch.compacted());
        self.hashes.extend(hashes);
        if self.memory.bytes() < self.most_bytes { Ok(()) } else { self.write() }
    }

    pub fn finish(mut self) -> Result<Buckets> {
        self.write().map(|()| self.buckets)
    }

    fn write(&mut self) -> Result<()> {
        let Some(all) = Batch::concatenate(&std::mem::take(&mut self.batches))? else { return Ok(()) };
        for (bucket, rows) in self.buckets.iter_mut().zip(rows_by_bucket(&std::mem::take(&mut self.hashes))) {
            rows.chunks(BATCH_ROWS).try_for_each(|rows| bucket.write(&self.file, all.take(rows.to_vec())?))?;
        }
        self.memory.resize(0);
        Ok(())
    }
}

pub fn rows_by_bucket(hashes: &[u64]) -> Vec<Vec<u32>> {
    let mut rows = vec![Vec::new(); BUCKETS];
    hashes.iter().zip(0..).for_each(|(hash, row)| rows[*hash as usize % BUCKETS].push(row));
    rows
}
