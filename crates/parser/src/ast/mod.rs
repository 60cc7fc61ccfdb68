//! The syntax tree. It holds only what Weir supports: the parser refuses the rest by name.
//!
//! Every `position` is a byte offset into the whole text given to the parser. Names are already folded to lower case
//! (unless quoted) and cut to 63 bytes. No tree is deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).

mod access;
mod alter;
mod changes;
mod constraint;
mod database;
mod dataflow;
mod ddl;
mod deployment;
mod dml;
mod expectation;
mod expr;
mod federation;
mod fetch;
mod function;
mod job;
mod matcher;
mod merge;
mod model;
mod name;
mod named;
pub mod pl;
mod query;
mod sequence;
mod statement;
mod text_search;
mod time_window;
mod token;
mod transfer;
mod trigger;
mod user_type;
mod view;
mod window;

pub use access::*;
pub use alter::*;
pub use changes::*;
pub use constraint::*;
pub use database::*;
pub use dataflow::*;
pub use ddl::*;
pub use deployment::*;
pub use dml::*;
pub use expectation::*;
pub use expr::*;
pub use federation::*;
pub use fetch::*;
pub use function::*;
pub use job::*;
pub use matcher::*;
pub use merge::*;
pub use model::*;
pub use name::*;
pub use named::*;
pub use query::*;
pub use sequence::*;
pub use statement::*;
pub use text_search::*;
pub use time_window::*;
pub use token::*;
pub use transfer::*;
pub use trigger::*;
pub use user_type::*;
pub use view::*;
pub use window::*;
