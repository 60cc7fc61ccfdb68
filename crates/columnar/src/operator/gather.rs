//! Runs the partitions of a node side by side, and brings their rows together in order.

use std::sync::Arc;

use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};
use weir_types::Result;

use super::{Node, Rows, after, node, partitions, rows};
use crate::error::internal;
use crate::pool::once;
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

/// What `read` makes of each partition's rows, in a task of its own.
pub fn each_partition<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    input: &Node,
    run: &Arc<Run>,
    read: impl Fn(Rows) -> F,
) -> BoxFuture<'static, Result<Vec<T>>> {
    run.pool.run_all((0..partitions(input)).map(|partition| read(rows(input, partition, run))))
}

/// An operator that does its `work` once, when any partition is first read. That gives the rows of the first partitions.
pub fn dealt<F: Future<Output = Result<Vec<Rows>>> + Send + 'static>(
    name: &'static str,
    shapes: &[Shape],
    count: usize,
    input: Node,
    work: impl Fn(Node) -> F + Send + Sync + 'static,
) -> Node {
    let shared = Arc::new((work, OnceCell::new()));
    node(name, shapes, count, vec![input], move |inputs, partition| {
        let (shared, input) = (shared.clone(), inputs[0].clone());
        after(async move {
            let (work, done) = &*shared;
            let all = once(done, || work(input).map_ok(Mutex::new)).await.as_ref().map_err(Clone::clone)?;
            let (none, mut all) = (|| stream::empty().boxed(), all.lock());
            Ok(all.get_mut(partition).map_or_else(none, |own| std::mem::replace(own, none())))
        })
    })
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
