//! The charge for the long values that expressions have made for the row at hand.
//!
//! A call's result takes the place of its arguments, as on a stack. What is left counts until the next row.

use weir_types::{Category, Reservation, Result, Type, Value};

use crate::frame::Frame;

/// Shorter values go uncharged: a row or a call has a few thousand at most.
const SHORTEST: usize = 1024;

pub(crate) struct Held {
    memory: Reservation,
    /// The frame's ticks when it was last charged. Each row has others.
    ticks: u32,
}

pub(crate) fn may_be_long(ty: Type) -> bool {
    matches!(
        ty.category(),
        Category::Array
            | Category::BitString
            | Category::Range
            | Category::Composite
            | Category::String
            | Category::User
    )
}

impl Frame<'_> {
    /// Charges for the value of `make`, and no longer for those that it made on the way.
    #[inline]
    pub fn holding(&mut self, make: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let before = self.held.as_ref().filter(|held| held.ticks == self.ticks).map_or(0, |held| held.memory.bytes());
        let value = make(self)?;
        let bytes = value.heap_size();
        if bytes >= SHORTEST || self.held.is_some() {
            self.hold(before + bytes)?;
        }
        Ok(value)
    }

    fn hold(&mut self, bytes: usize) -> Result<()> {
        let held = self.held.take().map(|held| held.memory).or_else(|| Some(self.context().budget()?.reservation()));
        let Some(memory) = held else { return Ok(()) };
        self.held.insert(Held { memory, ticks: self.ticks }).memory.fit(bytes)
    }
}
