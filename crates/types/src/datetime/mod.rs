//! Dates, times of day, timestamps, intervals and time zones.
//!
//! The calendar is the Gregorian one, extended backwards. Years are astronomical: year 0 is 1 BC. Dates and timestamps
//! count from 1970, as Arrow's do, where PostgreSQL's count from 2000. So the last timestamp falls in the year 294246,
//! thirty years before PostgreSQL's; every other bound is the same.

mod abbreviation;
mod date;
mod fields;
mod input;
mod interval;
mod interval_input;
mod interval_shape;
mod output;
mod style;
mod time;
mod time_tz;
mod timestamp;
mod token;
mod zone;

pub use date::{Date, days_in_month};
pub(crate) use input::IsoReader;
pub use interval::{Interval, IntervalField};
pub use interval_shape::IntervalShape;
pub use style::Style;
pub use time::Time;
pub use time_tz::TimeTz;
pub use timestamp::Timestamp;
pub use zone::TimeZone;

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
pub const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;
pub const MICROS_PER_DAY: i64 = 24 * MICROS_PER_HOUR;

/// Rounds to `digits` decimals of a second, halves away from zero.
fn round_micros(micros: i64, digits: u8) -> Option<i64> {
    let unit = 10i64.pow(6u32.saturating_sub(digits.into()));
    Some(micros.checked_add(micros.signum() * (unit / 2))? / unit * unit)
}
