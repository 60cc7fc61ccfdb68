//! Times of day.

use super::{MICROS_PER_DAY, MICROS_PER_SECOND, round_micros};
use crate::Interval;

/// Microseconds since midnight, up to and including 24:00:00.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    /// The time, if its fields are in range. A leap second runs over into the next minute.
    #[inline]
    pub fn from_hms(hour: u32, minute: u32, second: u32, micros: u32) -> Option<Time> {
        let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
        let total = seconds * MICROS_PER_SECOND + i64::from(micros);
        (minute < 60 && second <= 60 && micros <= 1_000_000 && total <= MICROS_PER_DAY).then_some(Time(total))
    }

    /// The hour, minute, second and microsecond.
    #[inline]
    pub fn hms(self) -> (u32, u32, u32, u32) {
        let seconds = (self.0 / MICROS_PER_SECOND) as u32;
        (seconds / 3600, seconds / 60 % 60, seconds % 60, (self.0 % MICROS_PER_SECOND) as u32)
    }

    /// Wraps around midnight, and ignores the interval's months and days.
    #[must_use]
    pub fn plus(self, interval: Interval) -> Time {
        Time((self.0 + interval.micros % MICROS_PER_DAY).rem_euclid(MICROS_PER_DAY))
    }

    #[must_use]
    pub fn minus(self, interval: Interval) -> Time {
        Time((self.0 - interval.micros % MICROS_PER_DAY).rem_euclid(MICROS_PER_DAY))
    }

    pub fn since(self, earlier: Time) -> Interval {
        Interval::from_micros(self.0 - earlier.0)
    }

    /// Rounds to `digits` decimals of a second.
    #[must_use]
    pub fn round(self, digits: u8) -> Time {
        round_micros(self.0, digits).map_or(self, Time)
    }
}
