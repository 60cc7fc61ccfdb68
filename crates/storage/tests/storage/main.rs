//! Storage, through its public interface.

mod altered_columns;
mod checkpoints;
mod columns;
mod concurrency;
mod crashes;
mod damage;
mod ddl;
mod fixture;
mod format;
mod isolation;
mod locks;
mod model;
mod savepoints;
mod simulated_disk;
mod streams;
mod summing_view;
mod views;
