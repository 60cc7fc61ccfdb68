//! Tests of `weir` through its public interface: the library, the commands, the SQL tests and the docs' examples.

#[path = "../../../server/tests/server/certificate.rs"]
mod certificate;
mod columnar;
mod definitions;
mod demo;
mod deploy;
mod docs;
mod duplicates;
mod examples;
mod export;
mod file_queries;
mod fuzz;
mod generated;
mod http;
mod http_data;
mod import;
mod jobs;
mod library;
mod logs;
#[cfg(target_os = "linux")]
mod memory;
mod models;
mod process;
mod serve;
mod settings;
mod shell;
mod sinks;
mod slt;
mod sql;
mod visibility;
