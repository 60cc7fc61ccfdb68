//! The last few records that immutable functions have returned on this thread.
//!
//! `(f(x)).a` and `(f(x)).b` are two calls, and may stand where no plan joins them: in two generated columns, or in a
//! filter and a select list. Whatever works a row at a time makes the second call straight after the first.

use std::cell::RefCell;
use std::collections::VecDeque;

use weir_types::{Result, Value};

/// More than the different calls that one row is likely to make.
const MOST_CALLS: usize = 8;
/// Nothing is charged for what is kept, so it must be small.
const MOST_BYTES: usize = 4096;

struct Recent {
    function: &'static str,
    arguments: Vec<Value>,
    record: Value,
}

thread_local! {
    static RECENT: RefCell<VecDeque<Recent>> = const { RefCell::new(VecDeque::new()) };
}

pub(crate) fn record(
    function: &'static str,
    arguments: Vec<Value>,
    compute: impl FnOnce(&[Value]) -> Result<Value>,
) -> Result<Value> {
    let is_same = |known: &&Recent| {
        known.function == function
            && known.arguments.len() == arguments.len()
            && known.arguments.iter().zip(&arguments).all(|(known, given)| known.identical(given))
    };
    if let Some(record) = RECENT.with_borrow(|recent| recent.iter().find(is_same).map(|known| known.record.clone())) {
        return Ok(record);
    }
    let record = compute(&arguments)?;
    if arguments.iter().chain([&record]).map(Value::heap_size).sum::<usize>() <= MOST_BYTES {
        RECENT.with_borrow_mut(|recent| {
            recent.truncate(MOST_CALLS - 1);
            recent.push_front(Recent { function, arguments, record: record.clone() });
        });
    }
    Ok(record)
}
