//! Weir as a library: open a folder, connect, run SQL, get rows or Arrow batches.
//!
//! A [`Database`] is shared by all threads, and each thread takes its own [`Connection`]. `examples/embedded.rs` is a
//! whole program. This crate only wires the others together: the database, the columnar engine, the clients of other
//! systems and the server.

mod batches;
mod connection;
mod database;
mod machine;
mod rows;
mod table;
mod transformers;

pub use arrow_array::{self, RecordBatch};
pub use connection::Connection;
pub use database::{Database, Options};
pub use rows::Rows;
pub use table::TextTable;
pub use weir_database::{Client, Files, Format, ResultColumn, Row, Severity, Status, Tag};
pub use weir_server::{Server, ServerOptions, Tls};
pub use weir_types::{
    Date, Error, Interrupt, Interval, Locale, Numeric, Result, SqlState, Time, Timestamp, Type, Value,
};
pub use weir_web::HttpServer;
