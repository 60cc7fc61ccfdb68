//! What full-text search makes of text. This crate knows nothing of tables or SQL.
//!
//! | module | job |
//! |---|---|
//! | `piece` | cutting text into the pieces that have positions, and taking their accents off |
//! | `analyzer` | the keys under which a piece is filed, and those under which it is looked for |
//! | `query` | the language of queries |
//! | `snippet` | the best passage of a text, with its matches marked |

mod analyzer;
mod piece;
mod query;
mod snippet;

pub use analyzer::Analyzer;
pub use snippet::Style;
