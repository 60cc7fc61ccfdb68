//! What a running statement needs of its connection.

use std::sync::Arc;

use weir_functions::{Context, RoutineCall, RowSource};
use weir_plan::{ObjectId, Table};
use weir_storage::{Row, Snapshot, Transaction};
use weir_types::{Budget, Error, Result, Type, Value};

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

    /// Runs a function that a user has defined, and gives its values: at most one, unless it returns a set. `types` are
    /// those of the arguments and of the result, and `snapshot` is that of the calling statement.
    fn call_routine(
        &mut self,
        _call: RoutineCall,
        _arguments: &[Value],
        _types: (&[Type], Type),
        _snapshot: &Snapshot,
    ) -> Result<Box<dyn RowSource>> {
        Err(Error::unsupported("a user's function outside a connection"))
    }

    /// The rows of a system view, with all its columns. Each scan asks at most once per run.
    fn system_rows(&mut self, table: &Table) -> Result<Vec<Row>>;

    /// Likewise, the new rows of the marked relation of a monitoring select. `None` means all that it has.
    fn event_rows(&mut self, table: &Table) -> Result<Option<Vec<Row>>>;
}
