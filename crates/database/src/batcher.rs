//! Gathers rows into Arrow batches that mean the same to any reader of Arrow.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema};
use weir_types::arrow::{ColumnBuilder, data_type, is_opaque};
use weir_types::{Error, Result, Type, Value};

use crate::{ResultColumn, Row};

#[derive(Default)]
pub struct Batcher {
    fields: Vec<Arc<Field>>,
    /// With each builder, whether its values go in as text.
    builders: Vec<(ColumnBuilder, bool)>,
    rows: usize,
}

impl Batcher {
    /// The size of batch that Arrow's own readers and engines default to.
    pub const ROWS: usize = 8192;

    pub fn new(columns: &[ResultColumn]) -> Batcher {
        let mut batcher = Batcher::default();
        for column in columns {
            let as_text = is_opaque(column.ty);
            let ty = if as_text { Type::Text } else { column.ty };
            batcher.fields.push(Arc::new(Field::new(&column.name, data_type(ty), true)));
            batcher.builders.push((ColumnBuilder::new(ty, 0), as_text));
        }
        batcher
    }

    pub fn push(&mut self, row: Row<'_>) -> Result<()> {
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
        Ok(())
    }

    /// Those since the last cut.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cut(&mut self) -> Result<RecordBatch> {
        let arrays = self.builders.iter_mut().map(|(builder, _)| builder.finish()).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(self.fields.clone())), arrays, &options)
            .map_err(|cause| Error::internal(cause.to_string()))
    }
}
