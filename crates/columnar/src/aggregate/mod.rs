//! Grouping and aggregation.
//!
//! DataFusion's own sums wrap on overflow and its averages round differently, and it would have a filter copy the rows
//! first. Here each partition filters, groups and folds its rows in one pass. The partitions are then merged in their
//! order, so groups come out as they first appeared. Partitions whose keys ascend from one to the next need no merge, and
//! those with many groups `reconcile` them.
//!
//! Aggregates share what they can. `sum(x)`, `avg(x)` and `count(x)` have one [`Input`], evaluated once, with a sum and
//! a count between them; the average is worked out from those afterwards.

mod grouper;
mod partial;
mod reconcile;
mod spill;
mod states;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use weir_types::Result;

pub use self::grouper::Grouper;
use self::partial::{Partial, evaluate};
pub use self::states::Fold;
use crate::batch::Batch;
use crate::kernel::{Vector, key};
use crate::native::{Folds, Fused};
use crate::operator::{self, Node, Rows, Selection};
use crate::run::Step;
use crate::shape::Shape;
use crate::spill::Buckets;

/// Outputs the keys, and then the folds of each input.
pub struct Aggregation {
    pub selection: Selection,
    pub keys: Vec<Vector>,
    pub inputs: Vec<Input>,
    /// An estimate of the rows in one partition.
    pub rows: f64,
    pub step: Step,
    /// For all the inputs that [`Input::is_fusible`].
    fused: Option<Folds>,
}

/// The values that some aggregates are taken over.
pub struct Input {
    pub filter: Option<Vector>,
    pub arguments: Vec<Vector>,
    pub distinct: bool,
    /// Each with the shape of its result.
    pub folds: Vec<(Fold, Shape)>,
}

impl Aggregation {
    pub fn new(selection: Selection, keys: Vec<Vector>, inputs: Vec<Input>, rows: f64, step: Step) -> Aggregation {
        let fusible = inputs.iter().filter(|input| input.is_fusible());
        let folds = fusible.flat_map(|input| {
            let fused = |combine| Fused { argument: input.arguments.first().cloned(), combine };
            input.folds.iter().filter_map(|(fold, shape)| fold.combine(*shape)).map(fused)
        });
        let fused = Folds::new(folds.collect(), !keys.is_empty(), &step.run, step.probe.clone());
        Aggregation { selection, keys, inputs, rows, step, fused }
    }

    pub fn shapes(&self) -> Vec<Shape> {
        let folds = self.inputs.iter().flat_map(|input| &input.folds).map(|(_, shape)| *shape);
        self.keys.iter().map(|key| key.shape).chain(folds).collect()
    }

    pub fn over(self, input: Node, partitions: usize) -> Node {
        let (shapes, aggregation) = (self.shapes(), Arc::new(self));
        operator::dealt("Aggregate", &shapes, partitions, input, move |input| {
            aggregation.clone().run(input, partitions)
        })
    }

    async fn run(self: Arc<Self>, input: Node, partitions: usize) -> Result<Vec<Rows>> {
        let run = &self.step.run;
        let read = operator::each_partition(&input, run, |rows| self.clone().read(rows)).await?;
        if read.iter().any(|(_, buckets)| !buckets.is_empty()) {
            return self.clone().by_bucket(read, partitions);
        }
        let all = Vec::from_iter(read.into_iter().map(|(partial, _)| partial).filter(|partial| partial.groups() > 0));
        let finished = if Partial::are_dear_to_merge(&all) {
            self.reconcile(all).await?
        } else {
            run.pool.run_all(Partial::merge(all)?.into_iter().map(|partial| async move { partial.finish() })).await?
        };
        let batches: Vec<Batch> = finished.iter().flat_map(|(groups, _)| groups.clone().split()).collect();
        // The memory is held until the last batch has been taken.
        let rooms = Arc::new(Vec::from_iter(finished.into_iter().map(|(_, room)| room)));
        let share = |batches: &[Batch]| {
            let rooms = rooms.clone();
            stream::iter(batches.to_vec()).inspect(move |_| _ = &rooms).map(Ok).boxed()
        };
        Ok(batches.chunks(batches.len().div_ceil(partitions).max(1)).map(share).collect())
    }

    /// Keys in the forms whose bits are equal where they are.
    fn forms(&self, keys: &Batch) -> Result<Batch> {
        let forms = Vec::from_iter(self.keys.iter().enumerate().map(|(at, own)| key(Vector::column(at, own.shape))));
        Ok(Batch { columns: evaluate(&forms, &mut keys.frame(&self.step.run), None)?, rows: keys.rows })
    }

    /// Also gives the rows that there has been no room for, if any.
    async fn read(self: Arc<Self>, mut rows: Rows) -> Result<(Partial, Buckets)> {
        let mut partial = Partial::new(&self, self.rows)?;
        while let Some(batch) = rows.try_next().await? {
            let (batch, active) = self.selection.compact_or_mark(batch, &self.step.run)?;
            if batch.rows > 0 {
                partial.add(&batch, active.as_ref())?;
            }
            if !partial.has_room()? {
                return Ok((partial, self.scatter(rows).await?));
            }
        }
        Ok((partial, Buckets::new()))
    }
}

impl Input {
    fn is_fusible(&self) -> bool {
        let is_plain = self.filter.is_none() && !self.distinct && self.arguments.iter().all(Folds::takes);
        is_plain && self.folds.iter().all(|(fold, shape)| fold.combine(*shape).is_some())
    }
}
