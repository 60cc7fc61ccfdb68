//! Filters and projections, which run as one operator so that only the columns still needed are copied.

use std::sync::Arc;

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;
use arrow::compute::FilterBuilder;
use futures::{StreamExt, stream};
use weir_types::{Result, SqlState};

use super::{Node, node, partitions, rows};
use crate::batch::Batch;
use crate::error::{internal, may_be_avoidable};
use crate::kernel::{Predicates, Vector};
use crate::run::Run;
use crate::shape::Shape;

/// A filter, with the positions of the columns that are read after it. The others are left as they were.
pub struct Selection {
    pub predicates: Predicates,
    pub read: Vec<usize>,
}

impl Selection {
    /// The rows that pass.
    pub fn compact(&self, batch: Batch, run: &Run) -> Result<Batch> {
        match self.select(&batch, run)? {
            Some(selected) => self.keep(batch, selected),
            None => Ok(batch),
        }
    }

    /// The same, but if most rows pass, it is cheaper to mark them than to copy them.
    pub fn compact_or_mark(&self, batch: Batch, run: &Run) -> Result<(Batch, Option<BooleanBuffer>)> {
        match self.select(&batch, run)? {
            Some(selected) if selected.count_set_bits() * 2 < batch.rows => Ok((self.keep(batch, selected)?, None)),
            selected => Ok((batch, selected)),
        }
    }

    fn select(&self, batch: &Batch, run: &Run) -> Result<Option<BooleanBuffer>> {
        Ok(self.predicates.select(&mut batch.frame(run))?.filter(BooleanBuffer::has_false))
    }

    fn keep(&self, mut batch: Batch, selected: BooleanBuffer) -> Result<Batch> {
        let builder = FilterBuilder::new(&BooleanArray::new(selected, None));
        let filter = if self.read.len() > 1 { builder.optimize() } else { builder }.build();
        for position in &self.read {
            batch.columns[*position] = filter.filter(&batch.columns[*position]).map_err(internal)?;
        }
        Ok(Batch { rows: filter.count(), ..batch })
    }
}

/// `outputs` for each row that `selection` lets through.
pub fn map(input: Node, selection: Selection, outputs: Vec<Vector>, run: &Arc<Run>) -> Node {
    let shapes: Vec<Shape> = outputs.iter().map(|output| output.shape).collect();
    let map = Arc::new(Map { selection, outputs, run: run.clone() });
    node("Map", &shapes, partitions(&input), vec![input], move |inputs, partition| {
        let map = map.clone();
        let input = rows(&inputs[0], partition, &map.run);
        input
            .flat_map(move |batch| {
                stream::iter(batch.map_or_else(|error| vec![Err(error)], |batch| map.results(&batch)))
            })
            .boxed()
    })
}

struct Map {
    selection: Selection,
    outputs: Vec<Vector>,
    run: Arc<Run>,
}

impl Map {
    /// If a row fails, the rows before it still come first: a `LIMIT` or a cursor may want no more than those.
    /// Want of memory is no row's fault, and the halves together would need as much.
    fn results(&self, batch: &Batch) -> Vec<Result<Batch>> {
        match self.apply(batch.clone()) {
            Err(error) if batch.rows > 1 && may_be_avoidable(&error) && error.code != SqlState::OUT_OF_MEMORY => {
                let half = batch.rows / 2;
                let mut results = self.results(&batch.slice(0, half));
                if results.iter().all(Result::is_ok) {
                    results.extend(self.results(&batch.slice(half, batch.rows - half)));
                }
                results
            }
            result => result.transpose().into_iter().collect(),
        }
    }

    fn apply(&self, batch: Batch) -> Result<Option<Batch>> {
        let batch = self.selection.compact(batch, &self.run)?;
        if batch.rows == 0 {
            return Ok(None);
        }
        let mut frame = batch.frame(&self.run);
        let columns = self.outputs.iter().map(|output| output.evaluate(&mut frame, None)).collect::<Result<_>>()?;
        Ok(Some(Batch { columns, rows: batch.rows }))
    }
}
