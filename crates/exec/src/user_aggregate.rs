//! The aggregates that users define. Their steps may run SQL, so they need the connection, which an `Accumulator` lacks.

use weir_types::{Reservation, Result, Value};

use crate::frame::Frame;
use crate::{Host, Origin};

/// An aggregate's functions, compiled for the types of one call.
pub trait UserAggregate: Send + Sync {
    fn start(&self) -> UserState;

    fn add(&self, state: &mut UserState, row: &[Value], host: &mut dyn Host, origin: Origin<'_>) -> Result<()>;

    /// Takes the oldest row out. False if it cannot, which leaves the state of no use.
    fn remove(&self, state: &mut UserState, row: &[Value], host: &mut dyn Host, origin: Origin<'_>) -> Result<bool>;

    fn finish(&self, state: &UserState, host: &mut dyn Host, origin: Origin<'_>) -> Result<Value>;
}

/// That of one group or frame.
pub struct UserState {
    /// `None` until a strict step, with no initial value, has taken its first row for the state.
    pub value: Option<Value>,
    /// What the value takes on the heap.
    pub bytes: usize,
    /// How many rows have counted.
    pub rows: u64,
}

impl UserState {
    pub fn set(&mut self, value: Value) {
        (self.bytes, self.value) = (value.heap_size(), Some(value));
    }

    /// Adds a row, and charges for the change in size.
    pub(crate) fn feed(
        &mut self,
        aggregate: &dyn UserAggregate,
        row: &[Value],
        memory: &mut Reservation,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        let (before, (host, origin)) = (self.bytes, frame.calling()?);
        aggregate.add(self, row, host, origin)?;
        memory.shrink(before.saturating_sub(self.bytes));
        memory.grow(self.bytes.saturating_sub(before))
    }

    pub(crate) fn result(&self, aggregate: &dyn UserAggregate, frame: &mut Frame<'_>) -> Result<Value> {
        let (host, origin) = frame.calling()?;
        aggregate.finish(self, host, origin)
    }
}
