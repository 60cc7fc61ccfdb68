//! `json`, `jsonb` and `jsonpath`.
//!
//! A `json` value is checked text, read through [`Raw`]. A `jsonb` value is a tree of [`Node`]s in one run of bytes.
//! Every node is itself a whole value, so taking one out or putting one in is a copy, and a member is found by binary
//! search with nothing parsed. A node does not hold its own length; its first byte tells what follows:
//!
//! | low 3 bits | node | what follows |
//! |---|---|---|
//! | 0, 1, 2 | null, false, true | nothing |
//! | 3 | string | its UTF-8 |
//! | 4 | number | a `numeric` in [`stored`](crate::stored) form |
//! | 5 | array | the rest of a header, then the elements |
//! | 6 | object | the rest of a header, then the keys' UTF-8, then the values |
//!
//! A header starts with 16 bits, little-endian: 3 for the kind, 2 for the logarithm of a *width* of 1, 2 or 4 bytes, and
//! 11 for how deep the node nests. Then come, each in that width, the number of parts and the offset at which each part
//! ends. An object's keys are distinct, and sorted by length and then bytewise, which is the order that PostgreSQL shows.

mod build;
mod node;
mod order;
mod output;
mod parse;
pub mod path;
mod raw;

pub use node::{Jsonb, Kind, Node};
pub use output::{quote, write_string};
pub use path::JsonPath;
pub use raw::Raw;

use crate::{Error, Result, Value, error};

/// The most arrays and objects that may lie one inside another.
pub const MAX_DEPTH: usize = 1000;

/// Checks that `text` is JSON, and keeps it as it is.
pub fn parse(text: &str) -> Result<Value> {
    parse::check(text).map(|()| Value::Json(text.into()))
}

/// Runs one level of a recursion, on a new stack if this one is nearly full. Any thread may be handed a deep value.
#[inline]
pub fn descend<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}

#[cold]
fn too_deep() -> Error {
    error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
        .with_detail(format!("JSON may nest at most {MAX_DEPTH} levels deep."))
}
