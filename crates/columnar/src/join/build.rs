//! The build side of a join: one table in memory, or else buckets on disk that each become a table in turn.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow::array::NullBufferBuilder;
use arrow::buffer::NullBuffer;
use futures::TryStreamExt;
use weir_types::{Result, error};

use super::table::{BYTES_PER_ROW, MOST_ROWS, Table};
use super::{Join, Side};
use crate::batch::Batch;
use crate::operator::{self, Node, Rows};
use crate::spill::{BUCKETS, Buckets, Pieces, Room, Scatter};

pub struct Built {
    /// One, or [`BUCKETS`].
    pub buckets: Vec<Bucket>,
    _room: Room,
}

pub struct Bucket {
    pub rows: Held,
    /// For each row, whether it has had a match. Empty unless that decides whether it shows.
    pub marks: Arc<[AtomicBool]>,
}

pub enum Held {
    Memory(Arc<Hashed>),
    Disk(Pieces),
}

pub struct Hashed {
    pub rows: Batch,
    pub table: Table,
    pub marks: Arc<[AtomicBool]>,
    /// For each taken slot, whether all its rows are known to be marked. Empty unless only the marks count.
    pub settled: Vec<AtomicBool>,
    _room: Room,
}

/// What one partition has read.
struct Share {
    batches: Vec<Batch>,
    room: Room,
    scatter: Option<Scatter>,
}

impl Join {
    pub(super) async fn build(self: Arc<Self>, input: Node) -> Result<Arc<Built>> {
        let shares = operator::each_partition(&input, &self.step.run, |rows| self.clone().read(rows)).await?;
        let rows = shares.iter().flat_map(|share| &share.batches).map(|batch| batch.rows).sum::<usize>();
        let mut room = Room::new(&self.step);
        if rows < MOST_ROWS && shares.iter().all(|share| share.scatter.is_none()) {
            let batches = Vec::from_iter(shares.into_iter().flat_map(|share| share.batches));
            let hashed = self.clone().hash_side_by_side(batches.into(), self.marks(rows)).await?;
            self.step.choose("Table", if hashed.table.is_direct() { "direct" } else { "hashed" });
            let bucket = Bucket { marks: hashed.marks.clone(), rows: Held::Memory(hashed) };
            return Ok(Arc::new(Built { buckets: vec![bucket], _room: room }));
        }
        let mut all: Buckets = vec![Pieces::default(); BUCKETS];
        for mut share in shares {
            self.spill(&mut share)?;
            let buckets = share.scatter.map(Scatter::finish).transpose()?;
            all.iter_mut().zip(buckets.into_iter().flatten()).for_each(|(all, own)| all.append(own));
        }
        room.fit(if self.marks_build() { all.iter().map(Pieces::rows).sum() } else { 0 })?;
        let buckets =
            all.into_iter().map(|pieces| Bucket { marks: self.marks(pieces.rows()), rows: Held::Disk(pieces) });
        Ok(Arc::new(Built { buckets: buckets.collect(), _room: room }))
    }

    pub(super) fn load(&self, bucket: &Bucket) -> Result<Arc<Hashed>> {
        let pieces = match &bucket.rows {
            Held::Memory(hashed) => return Ok(hashed.clone()),
            Held::Disk(pieces) if pieces.rows() >= MOST_ROWS => {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "more than {MOST_ROWS} rows of a join have one key"));
            }
            Held::Disk(pieces) => pieces.clone(),
        };
        let mut room = Room::new(&self.step);
        let hold = |batch: Result<Batch>| batch.and_then(|it| room.fit(room.bytes() + it.size()).map(|()| it));
        let batches: Vec<Batch> = pieces.read().map(hold).collect::<Result<_>>()?;
        let room = self.room_for(&batches)?;
        Ok(self.hashed(self.whole(&batches)?, self.table(&batches)?, bucket.marks.clone(), room))
    }

    async fn read(self: Arc<Self>, mut rows: Rows) -> Result<Share> {
        let mut share = Share { batches: Vec::new(), room: Room::new(&self.step), scatter: None };
        while let Some(batch) = rows.try_next().await? {
            // Once for the batch, and once for its copy in the whole.
            let fits = share.scatter.is_none() && share.room.admits(2 * batch.size() + batch.rows * BYTES_PER_ROW);
            share.batches.push(batch.compacted());
            if !fits {
                self.spill(&mut share)?;
            }
        }
        Ok(share)
    }

    fn spill(&self, share: &mut Share) -> Result<()> {
        let scatter = match &mut share.scatter {
            Some(scatter) => scatter,
            none => none.insert(Scatter::new(&self.step)?),
        };
        for batch in share.batches.drain(..) {
            let hashes = self.keys.hashes(&batch, Side::Build)?;
            scatter.add(batch, hashes)?;
        }
        share.room.fit(0)
    }

    /// One task makes the table, while another joins up the rows and fills the sieves.
    async fn hash_side_by_side(
        self: Arc<Self>,
        batches: Arc<[Batch]>,
        marks: Arc<[AtomicBool]>,
    ) -> Result<Arc<Hashed>> {
        let (room, pool) = (self.room_for(&batches)?, &self.step.run.pool);
        let (join, shared) = (self.clone(), batches.clone());
        let rows = pool.spawn(async move {
            let rows = join.whole(&shared)?;
            join.sieves.iter().try_for_each(|(position, sieve)| sieve.fill(&rows.columns[*position])).map(|()| rows)
        })?;
        let join = self.clone();
        let table = pool.spawn(async move { join.table(&batches) })?;
        Ok(self.hashed(rows.await?, table.await?, marks, room))
    }

    fn room_for(&self, batches: &[Batch]) -> Result<Room> {
        let mut room = Room::new(&self.step);
        room.fit(batches.iter().map(|batch| batch.size() + batch.rows * BYTES_PER_ROW).sum()).map(|()| room)
    }

    fn whole(&self, batches: &[Batch]) -> Result<Batch> {
        Ok(Batch::concatenate(batches)?.unwrap_or_else(|| Batch::nulls(&self.shapes[Side::Build as usize], 0)))
    }

    fn table(&self, batches: &[Batch]) -> Result<Table> {
        let rows = batches.iter().map(|batch| batch.rows).sum();
        let (mut words, mut valid) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
        for batch in batches {
            self.step.run.check()?;
            let own = self.keys.words(batch, Side::Build)?;
            words.extend_from_slice(&own.words);
            match own.valid {
                Some(own) => valid.append_buffer(&own.into()),
                None => valid.append_n_non_nulls(batch.rows),
            }
        }
        Ok(Table::new(&words, valid.finish().as_ref().map(NullBuffer::inner)))
    }

    fn hashed(&self, rows: Batch, table: Table, marks: Arc<[AtomicBool]>, room: Room) -> Arc<Hashed> {
        let settled = (0..if self.probe.shown { 0 } else { rows.rows }).map(|_| AtomicBool::new(false)).collect();
        Arc::new(Hashed { rows, table, marks, settled, _room: room })
    }

    fn marks(&self, rows: usize) -> Arc<[AtomicBool]> {
        (0..if self.marks_build() { rows } else { 0 }).map(|_| AtomicBool::new(false)).collect()
    }
}
