//! Runs the partitions of a node side by side, and brings their rows together in order.

use std::sync::Arc;

use futures::channel::mpsc;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;
use weir_types::{Reservation, Result};

use super::{Node, Rows, node, partitions, rows};
use crate::batch::Batch;
use crate::error::internal;
use crate::run::Run;
use crate::shape::Shape;

/// How far the partitions together may get ahead of the reader. A selective filter rarely fills it.
const AHEAD_BYTES: usize = 16 << 20;

/// The same rows, as one partition.
pub fn gather(input: Node, shapes: &[Shape], run: &Arc<Run>) -> Node {
    if partitions(&input) == 1 {
        return input;
    }
    let run = run.clone();
    node("Gather", shapes, 1, vec![input], move |inputs, _| in_order(&inputs[0], &run))
}

/// All the rows of a node. The work is done on the pool, so any thread can read them.
pub fn in_order(input: &Node, run: &Arc<Run>) -> Rows {
    let (input, run) = (input.clone(), run.clone());
    let start = async move {
        let ahead = AHEAD_BYTES / partitions(&input);
        let started = (0..partitions(&input)).map(|partition| read_ahead(rows(&input, partition, &run), ahead, &run));
        started.collect::<Result<Vec<Rows>>>().map(|all| stream::iter(all).flatten())
    };
    stream::once(start).try_flatten().boxed()
}

/// All the rows of a node, as one batch if there are any.
pub async fn collect(input: Node, run: Arc<Run>) -> Result<Option<Batch>> {
    async fn hold(mut rows: Rows, mut memory: Reservation) -> Result<(Vec<Batch>, Reservation)> {
        let mut batches = Vec::new();
        while let Some(batch) = rows.try_next().await? {
            // Once for the batch, and once for its copy in the whole.
            memory.grow(2 * batch.size())?;
            batches.push(batch);
        }
        Ok((batches, memory))
    }
    let start = |partition| run.pool.spawn(hold(rows(&input, partition, &run), run.budget.reservation()));
    let tasks = (0..partitions(&input)).map(start).collect::<Result<Vec<_>>>()?;
    let (mut batches, mut reservations) = (Vec::new(), Vec::new());
    for task in tasks {
        let (held, memory) = task.await?;
        batches.extend(held);
        reservations.push(memory);
    }
    Batch::concatenate(&batches)
}

fn read_ahead(mut rows: Rows, bytes: usize, run: &Run) -> Result<Rows> {
    let (sender, receiver) = mpsc::unbounded();
    let (room, budget) = (Arc::new(Semaphore::new(bytes)), run.budget.clone());
    let task = run.pool.spawn(async move {
        while let Some(batch) = rows.try_next().await? {
            let size = batch.size();
            let permit = room.clone().acquire_many_owned(size.min(bytes) as u32).await.map_err(internal)?;
            let mut memory = budget.reservation();
            memory.resize(size);
            if sender.unbounded_send((batch, permit, memory)).is_err() {
                break;
            }
        }
        Ok(())
    })?;
    let failure = stream::once(task).filter_map(|end| std::future::ready(end.err().map(Err)));
    Ok(receiver.map(|(batch, _, _)| Ok(batch)).chain(failure).boxed())
}
