//! What a running statement needs of its connection.

use std::sync::Arc;

use weir_functions::{Context, Intrinsic, RoutineCall, RowSource};
use weir_plan::{ObjectId, Table};
use weir_storage::{Row, Snapshot, Transaction};
use weir_types::{Budget, Crew, Error, Result, Type, Value};

use crate::{Deferred, Firing, Rules, Tables, UserAggregate};

/// The statement that calls a function, if one does.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a> {
    /// What a function that is not volatile reads.
    pub snapshot: Option<&'a Snapshot>,
    /// What the function must not alter or drop.
    pub tables: Option<&'a Tables>,
    /// Likewise, the table whose check or default calls it.
    pub table: Option<ObjectId>,
}

/// Lent to a [`Cursor`](crate::Cursor) for one call at a time, so that the connection is free between two rows.
pub trait Host {
    fn context(&self) -> &dyn Context;

    fn transaction(&mut self) -> &mut Transaction;

    fn budget(&self) -> &Budget;

    /// What a bulk load may use.
    fn crew(&self) -> Crew {
        Crew { threads: None, budget: self.budget().clone(), interrupt: self.context().interrupt().clone() }
    }

    /// The origin of a rejected row that has none of its own.
    fn origin(&self) -> Option<String> {
        None
    }

    /// Sends the client a notice.
    fn remark(&mut self, _notice: Error) {}

    fn deferred(&mut self) -> &mut Deferred;

    /// The constraints of a table that the transaction has locked, as they are now: it may have waited for that lock in
    /// the middle of a statement. `None` if it has been dropped. Asked by many writes, so it should keep them.
    fn rules(&mut self, table: ObjectId) -> Result<Option<Arc<Rules>>>;

    /// Runs a function that a user has defined. `types` are those of the arguments and of the result.
    fn call_function(
        &mut self,
        _call: RoutineCall,
        _arguments: &[Value],
        _types: (&[Type], Type),
        _origin: Origin<'_>,
    ) -> Result<Value> {
        Err(no_routines())
    }

    /// Likewise, for one that returns a set.
    fn call_set_function(
        &mut self,
        _call: RoutineCall,
        _arguments: &[Value],
        _types: (&[Type], Type),
        _origin: Origin<'_>,
    ) -> Result<Box<dyn RowSource>> {
        Err(no_routines())
    }

    /// The rows of `find_matches` or `doubtful_matches`. A column that is not `read` may be left null.
    fn ask_matcher(
        &mut self,
        _what: Intrinsic,
        _arguments: &[Value],
        _read: &[bool],
        _origin: Origin<'_>,
    ) -> Result<Box<dyn RowSource>> {
        Err(Error::unsupported("a matcher outside a connection"))
    }

    /// An aggregate that a user has defined, for arguments of these types. `moves` asks for its form for a window
    /// frame whose start moves, if it has one.
    fn user_aggregate(&mut self, _call: RoutineCall, _types: &[Type], _moves: bool) -> Result<Arc<dyn UserAggregate>> {
        Err(no_routines())
    }

    /// Runs a trigger's function. It gives null, or a record of the table's type.
    fn fire(&mut self, _firing: &Firing<'_>) -> Result<Value> {
        Err(no_routines())
    }

    /// Asked once by each run that reads or writes another database.
    fn remotes(&mut self) -> Result<Box<dyn crate::Remotes>> {
        Err(Error::unsupported("a remote table outside a connection"))
    }

    /// Whether `session_replication_role` is `replica`, which silences foreign keys and most triggers.
    fn is_replica(&self) -> bool {
        false
    }

    /// Adds a row to a private stream of the dataflow whose step is running.
    fn emit(&mut self, table: &Table, _row: Row) -> Result<()> {
        Err(Error::internal(format!("stream {} is out of reach", table.name)))
    }

    /// The rows of a system view, or of a dataflow's private stream or window, with all its columns. Each scan asks at most once per run.
    fn system_rows(&mut self, table: &Table) -> Result<Vec<Row>>;

    /// Likewise, the new rows of a monitoring select's marked relation, or of a step's input. `None` means all that it has.
    fn event_rows(&mut self, table: &Table) -> Result<Option<Vec<Row>>>;
}

impl Origin<'_> {
    pub(crate) fn of(table: &Table) -> Origin<'static> {
        Origin { table: Some(table.id), ..Origin::default() }
    }
}

fn no_routines() -> Error {
    Error::unsupported("a user's function outside a connection")
}
