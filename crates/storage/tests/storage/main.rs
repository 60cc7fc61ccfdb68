//! Storage, through its public interface.

mod altered_columns;
mod altered_streams;
mod busy_rows;
mod change_streams;
mod checkpoints;
mod churn;
mod columns;
mod concurrency;
mod crashes;
mod damage;
mod ddl;
mod fixture;
mod format;
mod index_builds;
mod isolation;
mod locks;
mod log;
mod model;
mod savepoints;
mod sequences;
mod streams;
mod summing_view;
mod upkeep;
mod views;
mod watermarks;
