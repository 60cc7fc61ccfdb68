//! Values, types and their text, binary and Arrow forms; the error type; the memory budget.

pub mod arrow;
pub mod cpu;
pub mod json;
pub mod key;
pub mod mac;
pub mod search;
pub mod stored;

mod array;
mod binary;
mod bits;
mod budget;
mod clock;
mod condition;
mod datetime;
mod defined;
mod encoding;
mod errand;
mod error;
mod fit;
mod internal;
mod interrupt;
mod named;
mod network;
mod numeric;
mod order;
mod packed;
mod privilege;
mod range;
mod sqlstate;
mod text;
mod tuple_id;
mod ty;
mod uuid;
mod value;

pub use array::{Array, Dimension};
pub use budget::{Budget, Excuse, Gauge, Purpose, Reservation};
pub use clock::{Clock, Locale, SystemClock};
pub use datetime::{
    Date, Interval, IntervalField, IntervalShape, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE,
    MICROS_PER_SECOND, Style, Time, TimeTz, TimeZone, Timestamp, days_in_month,
};
pub use defined::{ARRAY_OID_BIT, Description, Field, Form, TypeLabel};
pub use encoding::Encoding;
pub use errand::{Crew, Pipeline, Threads};
pub use error::{Error, Report, Result, nearest, spelling_distance};
pub use internal::Internal;
pub use interrupt::Interrupt;
pub use named::{Meaning, Named, Reg};
pub use network::Inet;
pub use numeric::{Numeric, division_by_zero};
pub use packed::{Packed, Packing};
pub use privilege::{AclItem, Privileges};
pub use range::{Cut, Ranges, Span, Subtype};
pub use sqlstate::SqlState;
pub use text::{parse_bool, utf8};
pub use tuple_id::ROWS_IN_BLOCK;
pub use ty::{Category, Digits, Type};
pub use uuid::Uuid;
pub use value::{Bytes, Text, Value};
