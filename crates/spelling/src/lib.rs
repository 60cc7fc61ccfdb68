//! Folding text for comparison, how far apart two spellings are, and the form of built-in tables of words.

mod distance;
mod fold;
mod script;
mod table;

pub use distance::{edits_within, jaro, jaro_winkler};
pub use fold::{fold, fold_into};
pub use script::scripts;
pub use table::built_in_table;
