//! Tests of `weir-database` through its public interface. What SQL alone can show is tested by the `.slt` files.

mod concurrency;
mod depth;
mod driver;
mod examples;
mod files;
mod interruption;
mod live_views;
mod monitoring;
mod plan_cache;
mod protocol;
mod restarts;
mod simulation;
