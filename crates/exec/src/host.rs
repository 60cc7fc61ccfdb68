//! What a running statement needs of its connection.

use weir_functions::Context;
use weir_plan::Table;
use weir_storage::{Row, Transaction};
use weir_types::{Budget, Result};

/// Lent to a [`Cursor`](crate::Cursor) for one call at a time, so that the connection is free between two rows.
pub trait Host {
    fn context(&self) -> &dyn Context;

    fn transaction(&mut self) -> &mut Transaction;

    fn budget(&self) -> &Budget;

    /// The rows of a system view, with all its columns. Each scan asks at most once per run.
    fn system_rows(&mut self, table: &Table) -> Result<Vec<Row>>;

    /// Likewise, the new rows of the marked relation of a monitoring select. `None` means all that it has.
    fn event_rows(&mut self, table: &Table) -> Result<Option<Vec<Row>>>;
}
