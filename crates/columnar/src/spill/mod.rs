//! What a sort, join or aggregate does when its rows do not fit in memory.
//!
//! Such an operator holds its memory as a [`Room`], which says when to spill. That is well before the budget is used up:
//! a query keeps no more than it leaves free for writers, so that they are not refused on its account.

mod buckets;
mod file;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weir_types::{Purpose, Reservation, Result};

pub use self::buckets::{BUCKETS, Buckets, Scatter, rows_by_bucket};
pub use self::file::{Folder, Pieces, SpillFile};
use crate::run::{Run, Step};

/// However little is free, a query may hold this share of the limit before it spills.
const LEAST_SHARE: usize = 64;

pub struct Room {
    memory: Reservation,
    run: Arc<Run>,
}

impl Room {
    pub fn new(step: &Step) -> Room {
        Room { memory: step.budget.reservation(), run: step.run.clone() }
    }

    /// Grows by `bytes`, or else says that it is time to spill.
    pub fn admits(&mut self, bytes: usize) -> bool {
        let (held, budget) = (self.run.held.load(Relaxed) + bytes, &self.run.budget);
        let is_fair = held <= budget.limit() / LEAST_SHARE || budget.check(held + bytes, Purpose::Write).is_ok();
        (bytes == 0 || is_fair) && self.fit(self.bytes() + bytes).is_ok()
    }

    /// For what cannot be spilled. Fails with 53200.
    pub fn fit(&mut self, bytes: usize) -> Result<()> {
        let before = self.bytes();
        self.memory.fit(bytes)?;
        self.run.held.fetch_add(bytes.wrapping_sub(before), Relaxed);
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes()
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.run.held.fetch_sub(self.bytes(), Relaxed);
    }
}
