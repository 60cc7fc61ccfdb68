//! The statements that change the catalog, one file for each kind of object or verb.
//!
//! Each locks what it touches (`names`), changes storage, and records the new definitions in its transaction. None has
//! an effect that a rollback must undo by hand.

pub mod alter;
mod columns;
pub mod drop;
mod hints;
pub mod index;
pub mod live_view;
mod names;
pub mod schema;
pub mod stream;
pub mod table;
pub mod table_as;

pub use columns::column_positions;
