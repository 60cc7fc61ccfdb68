//! Window functions over sorted rows. Whole partitions are gathered until they fill a batch, and computed together.
//!
//! `native` has the common functions and frames as loops over arrays. Any other goes through the row executor's own
//! code, a partition at a time.

mod native;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::partition;
use futures::{StreamExt, TryStreamExt, stream};
use weir_exec::WindowKernel;
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Reservation, Result, Value};

use self::native::Layout;
pub use self::native::{Bound, Frame, Native};
use crate::batch::Batch;
use crate::error::internal;
use crate::operator::{self, Node, Rows};
use crate::run::Step;
use crate::shape::Shape;

/// For the bounds of its frame, and a running total.
const BYTES_PER_ROW: usize = 48;

/// Outputs the first `passed` columns, then the results of `native`, then those of `general`.
pub struct Window {
    pub shapes: Vec<Shape>,
    pub passed: usize,
    /// The positions of keys whose bits are equal where their values are.
    pub partition: Vec<usize>,
    pub order: Vec<usize>,
    pub native: Vec<(Native, Shape)>,
    pub general: Option<General>,
    pub step: Step,
}

pub struct General {
    pub kernel: WindowKernel,
    /// The positions of the values in the kernel's rows.
    pub inputs: Vec<usize>,
    pub results: Vec<Shape>,
}

/// One of the node's partitions, and the rows of the last window partition that it has met.
struct Reading {
    window: Arc<Window>,
    input: Rows,
    open: Vec<Batch>,
    memory: Reservation,
}

impl Window {
    pub fn output_shapes(&self) -> Vec<Shape> {
        let general = self.general.iter().flat_map(|general| &general.results);
        self.shapes[..self.passed].iter().chain(self.native.iter().map(|(_, it)| it)).chain(general).copied().collect()
    }

    /// No window partition may span two of the input's.
    pub fn over(self, input: Node) -> Node {
        let (shapes, window) = (self.output_shapes(), Arc::new(self));
        operator::node("Window", &shapes, operator::partitions(&input), vec![input], move |inputs, partition| {
            let (window, step) = (window.clone(), &window.step);
            let input = operator::rows(&inputs[0], partition, &step.run).fuse().boxed();
            let reading = Reading { window, input, open: Vec::new(), memory: step.budget.reservation() };
            let results = stream::try_unfold(reading, async |mut it| it.next().await.map(|batch| Some((batch?, it))));
            results.map_ok(|batch: Batch| stream::iter(batch.split().map(Ok))).try_flatten().boxed()
        })
    }

    fn compute(&self, rows: &Batch) -> Result<Batch> {
        let (partitions, keys) = (runs(rows, &self.partition)?, [&self.partition[..], &self.order].concat());
        let needs_peers = self.native.iter().any(|(native, _)| native.needs_peers());
        let layout = Layout { peers: if needs_peers { runs(rows, &keys)? } else { Vec::new() }, partitions };
        let mut columns = rows.columns[..self.passed].to_vec();
        for (native, shape) in &self.native {
            self.step.run.check()?;
            columns.push(native.compute(rows, &layout, *shape)?);
        }
        if let Some(general) = &self.general {
            columns.extend(self.call_kernel(general, rows, &layout.partitions)?);
        }
        Ok(Batch { columns, rows: rows.rows })
    }

    fn call_kernel(&self, general: &General, rows: &Batch, partitions: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
        let readers = general.inputs.iter().map(|at| ColumnReader::new(&rows.columns[*at], self.shapes[*at].ty));
        let (readers, Step { run, budget, .. }) = (readers.collect::<Result<Vec<_>>>()?, &self.step);
        let mut builders = Vec::from_iter(general.results.iter().map(|shape| ColumnBuilder::new(shape.ty, rows.rows)));
        let mut memory = budget.reservation();
        for partition in partitions {
            run.check()?;
            let _values =
                budget.reserve(partition.len() * (readers.len() + builders.len() + 2) * size_of::<Value>())?;
            let values = Vec::from_iter(partition.clone().flat_map(|row| readers.iter().map(move |it| it.get(row))));
            let held = Vec::from_iter(values.chunks(readers.len()));
            for results in general.kernel.values(&held, 0..held.len(), &run.context, budget)? {
                for (builder, result) in builders.iter_mut().zip(results?) {
                    memory.grow(result.heap_size())?;
                    builder.push(&result);
                }
            }
        }
        Ok(builders.iter_mut().map(ColumnBuilder::finish).collect())
    }
}

impl Reading {
    async fn next(&mut self) -> Result<Option<Batch>> {
        let bytes = |batch: &Batch| 2 * batch.size() + batch.rows * BYTES_PER_ROW;
        self.memory.resize(self.open.iter().map(bytes).sum());
        let mut closed = Vec::new();
        while closed.is_empty() {
            let Some(batch) = self.input.try_next().await? else {
                closed = std::mem::take(&mut self.open);
                break;
            };
            self.memory.grow(bytes(&batch))?;
            let keys = &self.window.partition;
            let last = runs(&batch, keys)?.last().map_or(0, |run| run.start);
            let ends = self.open.last().map(|open| [open.slice(open.rows - 1, 1), batch.slice(0, 1)]);
            let ends = ends.filter(|_| last == 0).map(|ends| Batch::concatenate(&ends)).transpose()?.flatten();
            if last > 0 || ends.map(|ends| runs(&ends, keys)).transpose()?.is_some_and(|runs| runs.len() > 1) {
                closed = std::mem::take(&mut self.open);
                closed.extend((last > 0).then(|| batch.slice(0, last)));
            }
            self.open.push(batch.slice(last, batch.rows - last));
        }
        Batch::concatenate(&closed)?.map(|rows| self.window.compute(&rows)).transpose()
    }
}

/// The stretches of rows that agree in the columns at `positions`.
fn runs(batch: &Batch, positions: &[usize]) -> Result<Vec<Range<usize>>> {
    if positions.is_empty() {
        return Ok(std::iter::once(0..batch.rows).collect());
    }
    Ok(partition(&Vec::from_iter(positions.iter().map(|at| batch.columns[*at].clone()))).map_err(internal)?.ranges())
}
