//! The values of PostgreSQL's text search: `tsvector`, `tsquery`, and the ids of the built-in configurations.

mod names;
mod query;
mod query_text;
mod vector;
mod vector_text;
mod word;

pub use names::{LANGUAGES, SIMPLE_CONFIG, SIMPLE_DICTIONARY, built_in_id, built_in_name, language_ids, missing};
pub(crate) use query::CODEC as QUERY;
pub use query::{Node, Operator, Term, TsQuery, descend};
pub use query_text::read_query;
pub(crate) use vector::CODEC as VECTOR;
pub use vector::{Entry, Position, TsVector, VectorBuilder};
pub use word::is_space;

/// In bytes.
pub const LONGEST_LEXEME: usize = 2046;
/// The most bytes in a value's lexemes and positions together.
pub const MOST_BYTES: usize = (1 << 20) - 1;
/// Every later word of a document counts as being here.
pub const LAST_POSITION: u16 = (1 << 14) - 1;
/// Of one lexeme.
pub const MOST_POSITIONS: usize = 256;
/// The letter of each weight, from 0.
pub const WEIGHTS: [u8; 4] = *b"DCBA";

/// The weight that a letter stands for, in either case.
pub fn weight_of(letter: u8) -> Option<u8> {
    WEIGHTS.iter().position(|known| known.eq_ignore_ascii_case(&letter)).map(|weight| weight as u8)
}
