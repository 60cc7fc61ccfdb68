//! Tests of `weir-database` through its public interface. What SQL alone can show is tested by the `.slt` files.

mod access;
mod column_store;
mod concurrency;
mod databases;
mod dataflows;
mod depth;
mod driver;
mod durability;
mod examples;
mod files;
mod index_paths;
mod interruption;
mod jobs;
mod live_views;
mod matchers;
mod memory;
mod monitoring;
mod plan_cache;
mod protocol;
mod references;
mod restarts;
mod savepoints;
mod schema_changes;
mod simulation;
mod subscriptions;
mod transfer;
