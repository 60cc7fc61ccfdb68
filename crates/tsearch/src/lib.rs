//! PostgreSQL's text search, with its answers. The values themselves are in `weir_types::search`.
//!
//! The [`Parser`] cuts a text into tokens, and a [`Configuration`] sends each to the [`Dictionary`] for its kind, which
//! gives a lexeme. A [`Document`] gathers those into a `tsvector`, and [`queries`] into a `tsquery`. The rest works on
//! such values: [`matches`], [`rank`], [`cover_density`], [`Headliner`], [`Rewriter`], and the edits in [`vectors`].

pub mod queries;
pub mod vectors;

mod census;
mod configuration;
mod cover;
mod dictionary;
mod document;
mod headline;
mod matching;
mod options;
mod parser;
mod rank;
mod rewrite;
mod snowball;
mod web;
mod work;

pub use census::Census;
pub use configuration::{Configuration, Mapped};
pub use cover::cover_density;
pub use dictionary::{Dictionary, Filter, Verdict};
pub use document::Document;
pub use headline::Headliner;
pub use matching::matches;
pub use parser::{Kind, PARSER, Parser};
pub use rank::{Weights, rank};
pub use rewrite::Rewriter;
pub use snowball::has_stop_words;
pub use work::Work;
