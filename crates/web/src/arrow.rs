//! A result as an Arrow IPC stream.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use weir_database::{Batcher, ResultColumn, Row, sending_bytes};
use weir_types::{Budget, Error, Reservation, Result};

/// A batch of wide rows is cut short at this.
const BATCH_BYTES: usize = 4 << 20;
/// The most that a cell takes beside its text: as it is built, as it is cast, and as it is written.
const CELL_BYTES: usize = 48;

pub(crate) struct ArrowStream {
    batcher: Batcher,
    schema: SchemaRef,
    writer: StreamWriter<Vec<u8>>,
    memory: Reservation,
}

impl ArrowStream {
    pub(crate) fn new(columns: &[ResultColumn], budget: &Budget) -> Result<ArrowStream> {
        let mut batcher = Batcher::new(columns);
        let portable = |field: &Arc<Field>| Field::new(field.name(), portable(field.data_type()), true);
        let schema = Arc::new(Schema::new(Vec::from_iter(batcher.cut()?.schema().fields().iter().map(portable))));
        let writer = StreamWriter::try_new(Vec::new(), &schema).map_err(failed)?;
        Ok(ArrowStream { batcher, schema, writer, memory: budget.reservation() })
    }

    pub(crate) fn push(&mut self, row: Row<'_>, out: &mut Vec<u8>) -> Result<()> {
        self.memory.grow(2 * sending_bytes(row.values) + CELL_BYTES * row.values.len())?;
        self.batcher.push(row)?;
        if self.batcher.rows() < Batcher::ROWS && self.memory.bytes() < BATCH_BYTES { Ok(()) } else { self.cut(out) }
    }

    pub(crate) fn finish(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.batcher.rows() > 0 {
            self.cut(out)?;
        }
        self.writer.finish().map_err(failed)?;
        out.append(self.writer.get_mut());
        Ok(())
    }

    fn cut(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let batch = self.batcher.cut()?;
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns =
            columns.map(|(array, field)| arrow_cast::cast(array, field.data_type())).collect::<Result<_, _>>();
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        columns
            .and_then(|columns| RecordBatch::try_new_with_options(self.schema.clone(), columns, &options))
            .and_then(|batch| self.writer.write(&batch))
            .map_err(failed)?;
        out.append(&mut std::mem::take(self.writer.get_mut()));
        self.memory.resize(0);
        Ok(())
    }
}

/// Views and narrow decimals are late additions to the format, which many readers lack.
fn portable(ty: &DataType) -> DataType {
    match ty {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Decimal64(precision, scale) => DataType::Decimal128(*precision, *scale),
        other => other.clone(),
    }
}

fn failed(cause: ArrowError) -> Error {
    Error::internal(format!("could not write Arrow: {cause}"))
}
