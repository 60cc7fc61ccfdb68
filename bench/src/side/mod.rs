//! The systems under test. Each runs in a process of its own, which ends when its handle is dropped.

mod duckdb;
mod flink;
mod lean;
mod postgres;
mod server;
mod splink;
mod weir;

pub use duckdb::DuckDb;
pub use flink::Flink;
pub use lean::{Http, Wire};
pub use server::{Server, copy_in};
pub use splink::{Matched, match_by_splink};
