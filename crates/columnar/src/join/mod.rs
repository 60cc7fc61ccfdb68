//! The hash join. All partitions of one side are read into a table, which each partition of the other then probes.
//!
//! DataFusion's cannot spill, and hashes and compares keys that here are mostly their own address.
//!
//! If the build side does not fit, both sides are dealt out to buckets on disk, and each probing partition goes through
//! the buckets in turn. The rows then come in another order.
//!
//! Rows of the build side that show on their own, for having had a match or none, come last, in partitions of their own.

mod build;
mod keys;
mod probe;
mod table;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::{OnceCell, Semaphore};
use weir_types::Result;

use self::build::{Bucket, Built, Hashed, Held};
pub use self::keys::Keys;
use self::probe::Probing;
pub use self::table::{BYTES_PER_ROW, Table};
use crate::batch::Batch;
use crate::error::internal;
use crate::kernel::{Predicates, Sieve};
use crate::operator::{self, Node, Rows};
use crate::pool::once;
use crate::run::{BATCH_ROWS, Step};
use crate::shape::Shape;
use crate::spill::Scatter;

pub struct Join {
    pub build: Role,
    pub probe: Role,
    /// Of the build side's batches, and of the probe side's.
    pub shapes: [Vec<Shape>; 2],
    pub keys: Keys,
    /// What else a pair must satisfy, over the columns `tested`.
    pub condition: Predicates,
    pub tested: Vec<(Side, usize)>,
    pub outputs: Vec<(Side, usize)>,
    /// Each is filled from the build side's column at that position.
    pub sieves: Vec<(usize, Arc<Sieve>)>,
    pub step: Step,
}

#[derive(Clone, Copy)]
pub enum Side {
    Build,
    Probe,
}

#[derive(Clone, Copy)]
pub struct Role {
    /// Whether a row with no match shows in the result.
    pub preserved: bool,
    /// Whether its columns show in the result.
    pub shown: bool,
}

/// What the partitions of one join share.
struct Progress {
    join: Arc<Join>,
    inputs: [Node; 2],
    built: OnceCell<Result<Arc<Built>>>,
    /// Gets a permit from each partition that has probed with all its rows.
    probed: Semaphore,
    /// Set once all have, where nobody else reads them.
    drained: OnceCell<Result<()>>,
}

impl Join {
    pub fn output_shapes(&self) -> Vec<Shape> {
        let shape = |(side, position): &(Side, usize)| {
            let (shape, other) = (self.shapes[*side as usize][*position], [self.probe, self.build][*side as usize]);
            Shape { nullable: shape.nullable || other.preserved, ..shape }
        };
        self.outputs.iter().map(shape).collect()
    }

    pub fn over(self, inputs: [Node; 2]) -> Node {
        let probing = if self.probe.shown { operator::partitions(&inputs[1]) } else { 0 };
        let last = if self.probe.shown { usize::from(self.marks_build()) } else { self.step.run.pool.threads() };
        let (shapes, join, nodes) = (self.output_shapes(), Arc::new(self), inputs.to_vec());
        let (built, probed, drained) = (OnceCell::new(), Semaphore::new(0), OnceCell::new());
        let progress = Arc::new(Progress { join, inputs, built, probed, drained });
        operator::node("Join", &shapes, probing + last, nodes, move |_, partition| {
            match partition.checked_sub(probing) {
                None => operator::coalesced(progress.clone().probe(partition)),
                Some(share) => operator::after(progress.clone().lone_rows(share, last)),
            }
        })
    }

    fn marks_build(&self) -> bool {
        self.build.preserved || !self.probe.shown
    }

    fn probe_all(self: &Arc<Self>, built: Arc<Hashed>, rows: Rows) -> Rows {
        let join = self.clone();
        let pairs = move |batch| std::future::ready(Probing::new(&join, &built, batch).map(stream::iter));
        rows.and_then(pairs).try_flatten().boxed()
    }

    async fn probe_buckets(self: Arc<Self>, built: Arc<Built>, mut rows: Rows) -> Result<Rows> {
        let mut scatter = Scatter::new(&self.step)?;
        while let Some(batch) = rows.try_next().await? {
            let hashes = self.keys.hashes(&batch, Side::Probe)?;
            scatter.add(batch, hashes)?;
        }
        let buckets = scatter.finish()?.into_iter().enumerate().filter(|(_, pieces)| pieces.rows() > 0);
        let each = buckets.map(move |(number, pieces)| {
            let rows = operator::paced(operator::coalesced(stream::iter(pieces.read()).boxed()), &self.step.run);
            self.load(&built.buckets[number]).map(|hashed| self.probe_all(hashed, rows))
        });
        Ok(stream::iter(each).try_flatten().boxed())
    }

    /// One of so many shares of the rows of a bucket that show on their own.
    fn lone_rows(self: &Arc<Self>, bucket: &Bucket, share: usize, shares: usize) -> Result<Rows> {
        let (join, built) = (self.clone(), self.load(bucket)?);
        let rows = built.rows.rows * share / shares..built.rows.rows * (share + 1) / shares;
        let batch = move |start: usize| {
            let shows = |row: &usize| built.marks[*row].load(Relaxed) != join.build.preserved;
            let lone = built
                .rows
                .take((start..rows.end.min(start + BATCH_ROWS)).filter(shows).map(|it| it as u32).collect())?;
            let sides = [&lone, &Batch::nulls(&join.shapes[Side::Probe as usize], lone.rows)];
            let columns = join.outputs.iter().map(|(side, position)| sides[*side as usize].columns[*position].clone());
            Ok(Batch { columns: columns.collect(), rows: lone.rows })
        };
        Ok(stream::iter(rows.step_by(BATCH_ROWS).map(batch)).boxed())
    }
}

impl Progress {
    async fn built(&self) -> Result<Arc<Built>> {
        once(&self.built, || self.join.clone().build(self.inputs[0].clone())).await.clone()
    }

    fn probe(self: Arc<Self>, partition: usize) -> Rows {
        operator::after(async move {
            let (join, built) = (&self.join, self.built().await?);
            let rows = operator::rows(&self.inputs[1], partition, &join.step.run);
            let pairs = match &built.buckets[0].rows {
                Held::Memory(hashed) if hashed.rows.rows == 0 && !join.probe.preserved => stream::empty().boxed(),
                Held::Memory(hashed) => join.probe_all(hashed.clone(), rows),
                Held::Disk(_) => join.clone().probe_buckets(built, rows).await?,
            };
            let end = stream::once(async move { self.probed.add_permits(1) });
            Ok(pairs.chain(end.filter_map(|()| std::future::ready(None))).boxed())
        })
    }

    async fn lone_rows(self: Arc<Self>, share: usize, shares: usize) -> Result<Rows> {
        let (join, built, partitions) = (self.join.clone(), self.built().await?, operator::partitions(&self.inputs[1]));
        if join.probe.shown {
            drop(self.probed.acquire_many(partitions as u32).await.map_err(internal)?);
        } else {
            once(&self.drained, || self.drain(partitions)).await.clone()?;
        }
        let count = built.buckets.len();
        if count == 1 {
            return join.lone_rows(&built.buckets[0], share, shares);
        }
        let each = (count * share / shares..count * (share + 1) / shares)
            .map(move |it| join.lone_rows(&built.buckets[it], 0, 1));
        Ok(stream::iter(each).try_flatten().boxed())
    }

    async fn drain(self: &Arc<Self>, partitions: usize) -> Result<()> {
        let run = &self.join.step.run;
        let start = |partition| {
            run.pool.spawn(operator::paced(self.clone().probe(partition), run).try_for_each(async |_| Ok(())))
        };
        for task in (0..partitions).map(start).collect::<Result<Vec<_>>>()? {
            task.await?;
        }
        Ok(())
    }
}
