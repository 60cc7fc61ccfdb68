//! Finds entities and facts in text, by models, dictionaries and rules.
//!
//! | module | job |
//! |---|---|
//! | `kind` | The types of entity |
//! | `finder` | Goes through a text, and settles what overlaps |
//! | `pieces` | Cuts a text into runs of letters, runs of digits, and signs |
//! | `folding` | The form in which pieces are compared |
//! | `phrases` | Finds which of many phrases start at a piece |
//! | `spoken` | A text's language, and whether that can be relied on |
//! | `dictionary` | A user's own phrases |
//! | `patterns` | Dates, times, amounts, phones, links and addresses |
//! | `names` | Persons, organizations and places |
//! | `rules` | The language of rules, and the facts that they find |
//!
//! `cargo xtask entities` writes the tables in `words/`, and `cargo xtask train entities` the model.

mod dictionary;
mod finder;
mod folding;
mod kind;
mod names;
mod patterns;
mod phrases;
mod pieces;
pub mod rules;
mod spoken;

pub use dictionary::{Dictionary, DictionaryBuilder, LongVariant};
pub use finder::{Entity, Options, find, overlay, try_find};
pub use kind::Kind;
// For the generators in xtask.
#[doc(hidden)]
pub use names::training;

/// The first line of each table in `words/`.
pub const TABLE_VERSION: &str = "weir entities 1";
