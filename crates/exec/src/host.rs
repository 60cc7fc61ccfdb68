//! What a running statement needs of its connection.

use std::sync::Arc;

use weir_functions::Context;
use weir_plan::{ObjectId, Table};
use weir_storage::{Row, Transaction};
use weir_types::{Budget, Result};

use crate::{Deferred, Rules};

/// Lent to a [`Cursor`](crate::Cursor) for one call at a time, so that the connection is free between two rows.
pub trait Host {
    fn context(&self) -> &dyn Context;

    fn transaction(&mut self) -> &mut Transaction;

    fn budget(&self) -> &Budget;

    fn deferred(&mut self) -> &mut Deferred;

    /// The constraints of a table that the transaction has locked, as they are now: it may have waited for that lock in
    /// the middle of a statement. `None` if it has been dropped. Asked by many writes, so it should keep them.
    fn rules(&mut self, table: ObjectId) -> Result<Option<Arc<Rules>>>;

    /// The rows of a system view, with all its columns. Each scan asks at most once per run.
    fn system_rows(&mut self, table: &Table) -> Result<Vec<Row>>;

    /// Likewise, the new rows of the marked relation of a monitoring select. `None` means all that it has.
    fn event_rows(&mut self, table: &Table) -> Result<Option<Vec<Row>>>;
}
