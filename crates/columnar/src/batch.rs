//! Some rows, column by column, as they pass between operators.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::concat;
use arrow::datatypes::SchemaRef;
use weir_types::Result;

use crate::error::internal;
use crate::kernel::Frame;
use crate::run::{BATCH_ROWS, Run};

#[derive(Clone)]
pub struct Batch {
    pub columns: Vec<ArrayRef>,
    pub rows: usize,
}

impl Batch {
    /// `None` if there are no batches.
    pub fn concatenate(batches: &[Batch]) -> Result<Option<Batch>> {
        let Some(first) = batches.first() else { return Ok(None) };
        let column = |position: usize| {
            let pieces: Vec<&dyn Array> = batches.iter().map(|batch| batch.columns[position].as_ref()).collect();
            concat(&pieces).map_err(internal)
        };
        let columns = (0..first.columns.len()).map(column).collect::<Result<_>>()?;
        Ok(Some(Batch { columns, rows: batches.iter().map(|batch| batch.rows).sum() }))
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
