//! The running state of an aggregate.

use weir_types::{Locale, Result, Type, Value};

/// The state of one aggregate over one group.
pub trait Accumulator: Send {
    /// Is told, before any row, what few aggregates need: the types of all arguments, and the time zone.
    fn begin(&mut self, _types: &[Type], _locale: &Locale) {}

    /// Counts a row `weight` times. Nulls are skipped here, by the aggregates that skip them.
    ///
    /// Only a retractable accumulator takes a negative weight. It takes the rows of a step in any order, a retraction
    /// before its insertion too. A total that the result type cannot hold is an error of [`Accumulator::finish`], for
    /// as long as its cause is in the group.
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()>;

    /// The whole state, for [`Accumulator::merge`].
    fn save(&self) -> Vec<Value>;

    /// Adds the rows that another accumulator of the same aggregate and form had when it saved `state`.
    /// Merging into a new accumulator restores that one.
    fn merge(&mut self, state: &[Value]) -> Result<()>;

    /// The result so far. More rows may follow.
    fn finish(&self) -> Result<Value>;

    /// The bytes that the state takes, its box included, found in constant time.
    fn heap_size(&self) -> usize {
        size_of_val(self)
    }
}
