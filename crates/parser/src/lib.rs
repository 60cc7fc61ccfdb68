//! SQL text to syntax tree, by PostgreSQL 15's lexical rules, keyword classes and operator precedence.
//!
//! The parser knows no catalog and no types. Valid syntax that Weir does not run is refused here with 0A000 and its
//! name, so whoever walks the [`ast`] never has to ignore a part of it. Time is linear in the text, and a tree is at
//! most [`MAX_DEPTH`] deep; the deepest needs a stack of 64 MiB in an unoptimised build.

pub mod ast;
mod backslashes;
mod extent;
mod fingerprint;
mod grammar;
mod keyword;
mod lexer;
mod names;
mod parameters;
mod quote;
mod respell;
mod split;

pub use backslashes::Conforming;
pub use extent::{Extent, extent};
pub use fingerprint::{LiteralToken, fingerprint};
pub use grammar::{
    MAX_DEPTH, Parsed, leading_name, parse, parse_expression, parse_graph, parse_job, parse_names, parse_plpgsql,
    parse_type_name,
};
pub use keyword::{KeywordClass, keywords, needs_as};
pub use names::{parse_object_name, split_names};
pub use parameters::parameters;
pub use quote::{quote_identifier, quote_literal};
pub use respell::respell;
pub use split::{Split, split};
