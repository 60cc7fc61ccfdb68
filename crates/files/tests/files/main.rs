//! Reads and writes files through the crate's public interface. Every file is made by the test that uses it.

mod csv;
mod detection;
mod fuzz;
mod json;
mod load;
mod packing;
mod parquet;
mod writing;
mod xlsx;
mod xml;
