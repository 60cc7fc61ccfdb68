//! Compressed columns. This crate knows nothing of tables, files or SQL's operators.
//!
//! An [`Encoded`] column is made from an Arrow array, in whichever encoding suits its values. Every encoding gives one
//! value in constant time, a run of rows as an Arrow array, and bytes that are read back with no new encoding.
//!
//! | module | job |
//! |---|---|
//! | `column` | a column of any type, and its nulls |
//! | `fixed` | the types of a fixed width, as 64-bit integers |
//! | `numbers`, `runs`, `bits` | integers: from a frame of reference, along a slope, by dictionary or in runs |
//! | `dictionary` | repeated strings, as codes into a sorted list |
//! | `strings`, `symbols` | other strings, end to end, and compressed by FSST where that pays |
//! | `sketch` | how many distinct values a column has |

mod bits;
mod column;
mod dictionary;
mod fixed;
mod numbers;
mod runs;
mod sketch;
mod strings;
mod symbols;

pub use column::{Effort, Encoded, Selection};
pub use fixed::Unpacked;
pub use sketch::Sketch;
use weir_types::stored::get_varint;
use weir_types::{Error, Result, error};

fn malformed() -> Error {
    error!(DATA_CORRUPTED, "a column is malformed")
}

fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed()) }
}

fn get_slice<'a>(input: &mut &'a [u8], len: usize) -> Result<&'a [u8]> {
    input.split_off(..len).ok_or_else(malformed)
}

fn get_byte(input: &mut &[u8]) -> Result<u8> {
    Ok(get_slice(input, 1)?[0])
}

/// A varint from 1 to `most`.
fn get_count(input: &mut &[u8], most: usize) -> Result<usize> {
    usize::try_from(get_varint(input)?).ok().filter(|count| (1..=most).contains(count)).ok_or_else(malformed)
}
