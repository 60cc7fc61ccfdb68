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
mod index_builds;
mod locks;
mod log;
mod model;
mod sequences;
mod streams;
mod summing_view;
mod upkeep;
mod views;
