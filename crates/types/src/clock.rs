//! The one source of the time of day, and the settings on which a value's text depends.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{TimeZone, Timestamp};

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

/// The operating system's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

/// What reading and writing text needs to know of a connection.
#[derive(Clone, Debug, Default)]
pub struct Locale {
    pub zone: TimeZone,
    /// The instant that `now` and `today` stand for.
    pub now: Timestamp,
}

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "this is the clock that all other code reads")]
    fn now(&self) -> Timestamp {
        Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_micros() as i64))
    }
}
