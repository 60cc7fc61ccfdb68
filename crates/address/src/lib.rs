//! Parsing, standardising and geocoding postal addresses.

mod parse;

pub use parse::{Parsed, parse};
