//! Parsing, standardising and geocoding postal addresses.
//!
//! | module | job |
//! |---|---|
//! | `parse` | gives each word its field |
//! | `facts` | the built-in countries, regions, ZIP codes and towns |
//! | `standard` | the usual way to write each field, and the whole |
//! | `cleanse` | completes and corrects the fields |
//! | `reference` | indexes a user's own list of places |

mod cleanse;
pub mod facts;
mod parse;
mod reference;
mod standard;

pub use cleanse::{Action, Change, Cleansed, Field, Level, Problem, Status, cleanse, cleanse_parsed, misspelt_country};
pub use parse::{Parsed, parse, training};
pub use reference::{Reference, ReferenceBuilder, ReferenceRow};
