//! A whole database with no wire protocol: connections, transactions, the catalog, DDL and system views.
//!
//! A [`Database`] gives [`Connection`]s, which follow PostgreSQL's simple and extended query protocols and stream
//! results to a [`Client`]. Inside, a statement takes one of two paths. A query, `INSERT`, `UPDATE` or `DELETE` is
//! compiled once (`session::planning`), kept in the `cache`, and run by the row executor. Everything else is a
//! `command`, run straight from its syntax tree; those that change the `catalog` are in `ddl`. Each `dataflow`,
//! `job` and `pipe` runs on sessions of its own, and `federation` has the links to other systems. A pipe
//! also keeps each `matcher`. `model` keeps and runs models. `metrics` reads the counters of them all.
//! `deploy` writes the definitions as files, and brings the catalog to what files say.

mod access;
mod batcher;
mod cache;
mod catalog;
mod client;
mod command;
mod connection;
mod database;
mod dataflow;
mod ddl;
mod delegate;
mod deploy;
mod expectation;
mod extensions;
mod federation;
mod files;
mod footprint;
mod homes;
mod job;
mod lake;
mod lineage;
mod matcher;
mod metrics;
mod model;
mod monitoring;
mod options;
mod peers;
mod pipe;
mod remote;
mod session;
mod settings;
mod stack;
mod system;
mod transfer;

pub use access::{TokenLogin, Verifier, without_credentials};
pub use batcher::Batcher;
pub use client::{Client, Description, Format, Formats, Progress, ResultColumn, Row, Rows, Severity, Status, Tag};
pub use connection::{Connection, Fresh, Input, Returns, Signature};
pub use database::{Database, NAME, Options};
pub use deploy::EXPORT_MARK;
pub use files::Files;
pub use footprint::sending_bytes;
pub use metrics::METRICS_CONTENT_TYPE;
pub use monitoring::Protocol;
pub use peers::{Link, Notification};
pub use session::{Follower, Outset};
pub use stack::STACK_BYTES;
pub use transfer::post::{Post, Posted};
pub use transfer::{Imported, Preview, PreviewColumn};
pub use weir_exec::{Cells, Engine};
pub use weir_files::Saved;
pub use weir_link::Connector;
