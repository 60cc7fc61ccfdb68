//! When the server started, and the numbers that transactions are given when they ask for one.

use std::sync::atomic::{AtomicI64, Ordering};

use weir_types::{Clock, SystemClock, Timestamp};

/// Numbers count on from the microsecond of the start. Fewer than one is drawn in each, so they rise across restarts
/// with nothing stored.
pub struct Numbering {
    pub started: Timestamp,
    drawn: AtomicI64,
}

impl Numbering {
    pub fn draw(&self) -> i64 {
        self.started.0 + self.drawn.fetch_add(1, Ordering::Relaxed)
    }
}

impl Default for Numbering {
    fn default() -> Numbering {
        Numbering { started: SystemClock.now(), drawn: AtomicI64::new(0) }
    }
}
