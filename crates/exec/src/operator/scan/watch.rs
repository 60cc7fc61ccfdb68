//! What a `SERIALIZABLE` scan that uses no index has read: not its whole table, but the rows that pass its filter.
//!
//! At the commit, the filter is tested on the rows that others have written since. It may err only towards true. So a
//! condition is left out if its answer may change with time, and one that fails counts as true.

use std::sync::Arc;

use weir_functions::FixedContext;
use weir_storage::{Record, Snapshot};
use weir_types::{Interrupt, Result};

use super::Code;
use crate::frame::{Caller, Frame};

/// The statement's snapshot, to read the table through without that counting as a read of all of it.
pub(super) fn narrowed(code: &Arc<Code>, frame: &Frame<'_>) -> Result<Option<Snapshot>> {
    let (table, snapshot) = frame.table(code.table.id)?;
    if !snapshot.records_reads() || !code.lasting.contains(&true) {
        return Ok(None);
    }
    let (code, mut slots, parameters) = (code.clone(), frame.slots.to_vec(), frame.parameters.to_vec());
    let context = FixedContext::new(frame.context().locale().clone(), Interrupt::default());
    let passes = move |record: &Record| {
        let mut frame = Frame {
            slots: &mut slots,
            parameters: &parameters,
            ticks: 0,
            held: None,
            caller: Caller::Scalar(&context),
        };
        code.tests.iter().zip(&code.lasting).all(|((loads, predicate), lasts)| {
            loads.iter().for_each(|(position, slot)| frame.slots[*slot] = record.get(*position));
            !lasts || predicate.holds(&mut frame).unwrap_or(true)
        })
    };
    Ok(Some(snapshot.reading_where(table, Box::new(passes))))
}
