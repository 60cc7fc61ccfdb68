//! Functions of dates, times and intervals. Those of `timestamptz` use the clocks of the connection's time zone.

pub mod arithmetic;
pub mod current;
pub mod extract;
pub mod from_char;
pub mod make;
mod template;
pub mod to_char;
pub mod truncate;
mod unit;
