//! Gathers a whole result as Arrow batches.

use arrow_array::RecordBatch;
use weir_database::{Batcher, Client, ResultColumn, Row};
use weir_types::Result;

#[derive(Default)]
pub(crate) struct Batches {
    batcher: Batcher,
    finished: Vec<RecordBatch>,
}

impl Batches {
    pub(crate) fn finish(mut self) -> Result<Vec<RecordBatch>> {
        if self.batcher.rows() > 0 || self.finished.is_empty() {
            self.finished.push(self.batcher.cut()?);
        }
        Ok(self.finished)
    }
}

impl Client for Batches {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        self.batcher = Batcher::new(columns);
        Ok(())
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        self.batcher.push(row)?;
        if self.batcher.rows() == Batcher::ROWS {
            self.finished.push(self.batcher.cut()?);
        }
        Ok(())
    }
}
