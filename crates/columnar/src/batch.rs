//! Some rows, column by column, as they pass between operators.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::buffer::Buffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{BinaryViewType, ByteViewType, SchemaRef, StringViewType};
use weir_types::Result;

use crate::error::internal;
use crate::kernel::Frame;
use crate::pool::Pool;
use crate::run::{BATCH_ROWS, Run};
use crate::shape::Shape;

/// Text in more buffers than this is copied into few: each copy of some of its rows would list them all.
const MOST_BUFFERS: usize = 32;

#[derive(Clone, Default)]
pub struct Batch {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

impl Batch {
    pub fn nulls(shapes: &[Shape], rows: usize) -> Batch {
        Batch { columns: shapes.iter().map(|shape| new_null_array(&shape.data_type(), rows)).collect(), rows }
    }

    /// `None` if there are no batches.
    pub fn concatenate(batches: &[Batch]) -> Result<Option<Batch>> {
        let Some(first) = batches.first() else { return Ok(None) };
        let columns = (0..first.columns.len()).map(|position| whole(batches, position)).collect::<Result<_>>()?;
        Ok(Some(Batch { columns, rows: batches.iter().map(|batch| batch.rows).sum() }))
    }

    /// Likewise, with a task for each column.
    pub async fn concatenate_on(batches: Vec<Batch>, pool: &Pool) -> Result<Option<Batch>> {
        let Some(width) = batches.get(1).map(|batch| batch.columns.len()) else { return Batch::concatenate(&batches) };
        let (rows, batches) = (batches.iter().map(|batch| batch.rows).sum(), Arc::new(batches));
        let column = |(position, batches): (usize, Arc<Vec<Batch>>)| async move { whole(&batches, position) };
        let columns = pool.run_all((0..width).zip(std::iter::repeat(batches)).map(column));
        Ok(Some(Batch { columns: columns.await?, rows }))
    }

    pub fn take(&self, rows: Vec<u32>) -> Result<Batch> {
        let rows = UInt32Array::from(rows);
        let columns = self.columns.iter().map(|column| take(column, &rows, None).map_err(internal));
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: rows.len() })
    }

    /// The same rows, which keep no text of any others alive.
    pub fn detached(self) -> Batch {
        Batch { columns: self.columns.into_iter().map(|column| collected(column, |_, _| true)).collect(), ..self }
    }

    /// Likewise, but they may keep about as much again as their own.
    pub fn compacted(self) -> Batch {
        let is_wasteful =
            |used: usize, buffers: &[Buffer]| buffers.iter().map(Buffer::capacity).sum::<usize>() > 2 * used;
        Batch { columns: self.columns.into_iter().map(|column| collected(column, is_wasteful)).collect(), ..self }
    }

    pub fn frame<'a>(&'a self, run: &'a Run) -> Frame<'a> {
        Frame::new(&self.columns, self.rows, run)
    }

    pub fn slice(&self, start: usize, rows: usize) -> Batch {
        Batch { columns: self.columns.iter().map(|column| column.slice(start, rows)).collect(), rows }
    }

    /// The same rows, at most [`BATCH_ROWS`] at a time, with no copy.
    pub fn split(self) -> impl Iterator<Item = Batch> {
        (0..self.rows).step_by(BATCH_ROWS).map(move |start| self.slice(start, BATCH_ROWS.min(self.rows - start)))
    }

    /// The bytes of the values themselves. The buffers that they lie in may be larger, and shared with a table.
    pub fn size(&self) -> usize {
        let size = |column: &ArrayRef| match (column.as_string_view_opt(), column.as_binary_view_opt()) {
            (Some(text), _) => text.views().inner().len() + text.total_buffer_bytes_used(),
            (_, Some(bytes)) => bytes.views().inner().len() + bytes.total_buffer_bytes_used(),
            _ => column.len() * column.data_type().primitive_width().unwrap_or(1),
        };
        self.columns.iter().map(|column| size(column) + size_of_val(column.as_ref())).sum()
    }

    pub fn into_record_batch(self, schema: &SchemaRef) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        RecordBatch::try_new_with_options(schema.clone(), self.columns, &options).map_err(internal)
    }
}

impl From<RecordBatch> for Batch {
    fn from(batch: RecordBatch) -> Batch {
        let (_, columns, rows) = batch.into_parts();
        Batch { columns, rows }
    }
}

fn whole(batches: &[Batch], position: usize) -> Result<ArrayRef> {
    let pieces: Vec<&dyn Array> = batches.iter().map(|batch| batch.columns[position].as_ref()).collect();
    Ok(collected(concat(&pieces).map_err(internal)?, |_, buffers| buffers.len() > MOST_BUFFERS))
}

/// Copies the long strings of a column into buffers of their own, if that is `wanted` for their bytes and their buffers.
fn collected(column: ArrayRef, wanted: impl Fn(usize, &[Buffer]) -> bool) -> ArrayRef {
    fn of<T: ByteViewType>(column: &ArrayRef, wanted: impl Fn(usize, &[Buffer]) -> bool) -> Option<ArrayRef> {
        let strings = column.as_byte_view_opt::<T>().filter(|strings| !strings.data_buffers().is_empty())?;
        wanted(strings.total_buffer_bytes_used(), strings.data_buffers()).then(|| Arc::new(strings.gc()) as _)
    }
    of::<StringViewType>(&column, &wanted).or_else(|| of::<BinaryViewType>(&column, &wanted)).unwrap_or(column)
}
