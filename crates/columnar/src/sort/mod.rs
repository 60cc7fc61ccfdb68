//! The stable sort. `codes` and `words` order the rows in memory, and `top` keeps only the first few.
//!
//! A partition that runs out of room sorts what it has and writes it to disk as a run. DataFusion then merges the runs.

mod codes;
mod top;
mod words;

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use futures::{StreamExt, TryStreamExt, stream};
use weir_plan::Direction;
use weir_types::Result;

use self::codes::Codes;
use self::words::Share;
use crate::batch::Batch;
use crate::error::internal;
use crate::operator::{self, Node, Rows, column_at};
use crate::run::{BATCH_ROWS, Step};
use crate::shape::Shape;
use crate::spill::{Pieces, Room, SpillFile};

/// For its words, twice over, and its number.
const BYTES_PER_ROW: usize = 40;
/// A row's number must leave room in a word for one key of any kind, and the rank of the others.
const MOST_ROWS: usize = 1 << 30;

pub struct Sort {
    /// The positions of columns whose order in Arrow is SQL's.
    pub keys: Vec<(usize, Direction)>,
    pub shapes: Vec<Shape>,
    pub step: Step,
}

/// What one partition has read.
struct Held {
    batches: Vec<Batch>,
    rows: usize,
    room: Room,
    file: Option<Arc<SpillFile>>,
    runs: Vec<Pieces>,
}

impl Sort {
    /// Gives so many partitions. Rows that agree in the first `whole` keys, if any, are in the same one.
    pub fn over(self, input: Node, partitions: usize, whole: usize) -> Node {
        let (shapes, sort) = (self.shapes.clone(), Arc::new(self));
        operator::dealt("Sort", &shapes, partitions, input, move |input| sort.clone().sort(input, partitions, whole))
    }

    async fn sort(self: Arc<Self>, input: Node, partitions: usize, whole: usize) -> Result<Vec<Rows>> {
        let run = &self.step.run;
        let mut held = operator::each_partition(&input, run, |rows| self.clone().read(rows)).await?;
        if held.iter().any(|it| !it.runs.is_empty()) {
            held.iter_mut().try_for_each(|it| self.spill(it))?;
            return Ok(vec![self.merge(held.into_iter().flat_map(|it| it.runs).collect())?]);
        }
        let batches = Vec::from_iter(held.iter_mut().flat_map(|it| std::mem::take(&mut it.batches)));
        let Some(all) = Batch::concatenate_on(batches, &run.pool).await? else { return Ok(Vec::new()) };
        let code = |(position, direction): &(usize, Direction)| {
            let (array, direction, run) = (all.columns[*position].clone(), *direction, run.clone());
            async move { Codes::new(&array, direction, &run) }
        };
        let keys = run.pool.run_all(self.keys.iter().map(code)).await?;
        let (shares, held) = (words::shares(keys, all.rows, partitions, whole, run)?, Arc::new(held));
        let rows = |share: Share| {
            let (all, run, held) = (all.clone(), run.clone(), held.clone());
            operator::after(async move {
                let order = share(&run)?;
                let starts = (0..order.len()).step_by(BATCH_ROWS);
                let batches =
                    starts.map(move |start| all.take(order[start..order.len().min(start + BATCH_ROWS)].to_vec()));
                // The memory is held until the last batch has been taken.
                Ok(stream::iter(batches.inspect(move |_| _ = &held)).boxed())
            })
        };
        Ok(shares.into_iter().map(rows).collect())
    }

    /// The numbers of a batch's rows, in order.
    fn order(&self, batch: &Batch) -> Result<Vec<u32>> {
        let run = &self.step.run;
        let keys = self.keys.iter().map(|(position, direction)| Codes::new(&batch.columns[*position], *direction, run));
        let mut shares = words::shares(keys.collect::<Result<_>>()?, batch.rows, 1, 0, run)?;
        shares.pop().map_or(Ok(Vec::new()), |share| share(run))
    }

    async fn read(self: Arc<Self>, mut rows: Rows) -> Result<Held> {
        let mut held = Held { batches: Vec::new(), rows: 0, room: Room::new(&self.step), file: None, runs: Vec::new() };
        while let Some(batch) = rows.try_next().await? {
            // Once for the batch, and once for its copy in the whole.
            let fits = held.room.admits(2 * batch.size() + batch.rows * (BYTES_PER_ROW + 4 * self.keys.len()));
            held.rows += batch.rows;
            held.batches.push(batch.compacted());
            if !fits || held.rows > MOST_ROWS / (4 * self.step.run.pool.threads()) {
                self.spill(&mut held)?;
            }
        }
        Ok(held)
    }

    fn spill(&self, held: &mut Held) -> Result<()> {
        let Some(all) = Batch::concatenate(&std::mem::take(&mut held.batches))? else { return Ok(()) };
        let file = match &mut held.file {
            Some(file) => file,
            none => none.insert(SpillFile::create(&self.step)?),
        };
        // The merge holds a few pieces of each run, and there may be hundreds of runs.
        let piece_bytes = (self.step.budget.limit() / 8192).clamp(4 << 10, 1 << 20);
        let (piece_rows, mut run) =
            ((piece_bytes * all.rows / all.size().max(1)).clamp(1, BATCH_ROWS), Pieces::default());
        self.order(&all)?.chunks(piece_rows).try_for_each(|rows| run.write(file, all.take(rows.to_vec())?))?;
        held.runs.push(run);
        held.rows = 0;
        held.room.fit(0)
    }

    /// Of rows that tie, that of the earlier run comes first.
    fn merge(&self, runs: Vec<Pieces>) -> Result<Rows> {
        let key = |&(position, Direction { descending, nulls_first }): &(usize, Direction)| {
            PhysicalSortExpr::new(column_at(position), SortOptions { descending, nulls_first })
        };
        let order = LexOrdering::new(self.keys.iter().map(key)).ok_or_else(|| internal("a sort has no keys"))?;
        let (count, read) = (runs.len(), move |_: &[Node], run: usize| stream::iter(runs[run].clone().read()).boxed());
        let merge = SortPreservingMergeExec::new(order, operator::node("Runs", &self.shapes, count, Vec::new(), read));
        Ok(operator::rows(&(Arc::new(merge.with_round_robin_repartition(false)) as Node), 0, &self.step.run))
    }
}
