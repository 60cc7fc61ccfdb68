//! Gathers a result into Arrow batches that mean the same to any reader of Arrow.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema};
use weir_database::{Client, ResultColumn, Row, Severity, Tag};
use weir_types::arrow::{ColumnBuilder, data_type, is_opaque};
use weir_types::{Error, Result, Type, Value};

/// The size of batch that Arrow's own readers and engines default to.
const BATCH_ROWS: usize = 8192;

#[derive(Default)]
pub(crate) struct Batches {
    fields: Vec<Arc<Field>>,
    /// With each builder, whether its values go in as text.
    builders: Vec<(ColumnBuilder, bool)>,
    rows: usize,
    finished: Vec<RecordBatch>,
}

impl Batches {
    pub(crate) fn finish(mut self) -> Result<Vec<RecordBatch>> {
        if self.rows > 0 || self.finished.is_empty() {
            self.cut()?;
        }
        Ok(self.finished)
    }

    fn cut(&mut self) -> Result<()> {
        let arrays = self.builders.iter_mut().map(|(builder, _)| builder.finish()).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        let batch = RecordBatch::try_new_with_options(Arc::new(Schema::new(self.fields.clone())), arrays, &options);
        self.finished.push(batch.map_err(|cause| Error::internal(cause.to_string()))?);
        Ok(())
    }
}

impl Client for Batches {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        for column in columns {
            let as_text = is_opaque(column.ty);
            let ty = if as_text { Type::Text } else { column.ty };
            self.fields.push(Arc::new(Field::new(&column.name, data_type(ty), true)));
            self.builders.push((ColumnBuilder::new(ty, 0), as_text));
        }
        Ok(())
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        for ((builder, as_text), value) in self.builders.iter_mut().zip(row.values) {
            if *as_text && !value.is_null() {
                builder.push(&value.to_text(row.locale).into());
            } else if matches!(value, Value::Numeric(number) if number.is_nan()) {
                return Err(Error::unsupported("NaN in an Arrow decimal").with_hint("Cast it to float8 or text."));
            } else {
                builder.push(value);
            }
        }
        self.rows += 1;
        if self.rows == BATCH_ROWS { self.cut() } else { Ok(()) }
    }

    fn complete(&mut self, _: Tag) -> Result<()> {
        Ok(())
    }

    fn notice(&mut self, _: Severity, _: &Error) -> Result<()> {
        Ok(())
    }
}
