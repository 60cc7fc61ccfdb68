//! Folding text for comparison, and how far apart two spellings are.

mod distance;
mod fold;

pub use distance::{edits_within, jaro, jaro_winkler};
pub use fold::{fold, fold_into};
