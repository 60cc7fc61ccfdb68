//! Values, types and their text, binary and Arrow forms; the error type; the memory budget.

mod budget;
mod error;
mod interrupt;
mod sqlstate;
mod ty;

pub use budget::{Budget, Reservation};
pub use error::{Error, Report, Result, nearest};
pub use interrupt::Interrupt;
pub use sqlstate::SqlState;
pub use ty::{Category, Digits, Type};
