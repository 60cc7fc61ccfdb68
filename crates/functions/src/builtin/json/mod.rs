//! Functions of `json` and `jsonb`. Most have one body for both, which reads its argument as a `Document`.

pub mod aggregate;
pub mod build;
pub mod compare;
mod document;
pub mod edit;
pub mod expand;
pub mod extract;
pub mod path;
pub mod populate;
mod writer;

pub use writer::write_json;

use weir_types::{Error, SqlState};

/// The error for a value of the wrong kind, which is what most go wrong on.
fn invalid(message: impl Into<String>) -> Error {
    Error::new(SqlState::INVALID_PARAMETER_VALUE, message)
}
