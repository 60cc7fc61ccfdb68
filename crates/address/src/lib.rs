//! Parsing, standardising and geocoding postal addresses.

pub mod facts;
mod parse;

pub use parse::{Parsed, parse};
