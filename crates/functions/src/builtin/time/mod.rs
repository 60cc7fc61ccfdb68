//! Functions of dates, times and intervals. Those of `timestamptz` use the clocks of the connection's time zone.

pub mod arithmetic;
pub mod current;
pub mod extract;
pub mod from_char;
pub mod make;
pub mod overlaps;
mod template;
pub mod time_tz;
pub mod to_char;
pub mod truncate;
mod unit;
