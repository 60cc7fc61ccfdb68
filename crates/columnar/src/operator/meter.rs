//! Counts a node's rows and time, for `EXPLAIN ANALYZE`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use weir_exec::Probe;

use super::{Node, node, partitions, rows};
use crate::run::Run;
use crate::shape::Shape;

/// A partition's time is what its reader has waited for its batches.
pub fn metered(input: Node, shapes: &[Shape], probe: Arc<Probe>, run: &Arc<Run>) -> Node {
    let run = run.clone();
    node("Meter", shapes, partitions(&input), vec![input], move |inputs, partition| {
        let start = (rows(&inputs[0], partition, &run), probe.clone(), Duration::ZERO);
        let counted = stream::unfold(start, async |(mut rows, probe, before)| {
            let asked = Instant::now();
            let batch = rows.next().await;
            let time = before + asked.elapsed();
            probe.note_rows(batch.iter().flatten().map(|batch| batch.rows).sum(), time);
            Some((batch?, (rows, probe, time)))
        });
        counted.boxed()
    })
}
