//! The immutable part of an inverted index. This crate knows nothing of rows, transactions or languages.
//!
//! A *document* is a list of [`Keys`] with positions. A [`Builder`] turns up to 65,536 of them into a [`Segment`], which
//! has for each key the documents that hold it. A [`View`] is some segments, each with the documents that are
//! [`Shown`], and answers a [`Query`] as if no others existed.
//!
//! | module | job |
//! |---|---|
//! | `keys`, `spellings`, `builder` | from documents to a segment |
//! | `segment`, `list` | the sorted keys, and the compressed postings of each |
//! | `merge` | several segments as one, without their dead documents |
//! | `query`, `near` | what can be asked; keys within a few edits of a word |
//! | `view`, `matcher`, `bm25` | finding and ranking |

mod bm25;
mod builder;
mod keys;
mod list;
mod matcher;
mod merge;
mod near;
mod query;
mod segment;
mod spellings;
mod view;

pub use builder::{Builder, Normalize};
pub use keys::Keys;
pub use query::{KeySet, Query, Term};
pub use segment::{Label, MOST_DOCUMENTS, Segment, Shown};
pub use view::{Hit, Stopped, View};
