//! The workloads. Each loads its sides, checks their answers, and prints a line for each contest.

mod analytics;
mod bank;
pub mod chain;
pub mod flights;
pub mod footprint;
pub mod lanes;
pub mod leaderboard;
mod leaderboard_model;
pub mod live_view;
pub mod mixed;
mod mixed_queries;
pub mod nexmark;
mod nexmark_data;
mod nexmark_queries;
pub mod pgbench;
pub mod recovery;
pub mod retention;
pub mod scaling;
pub mod soak;
pub mod stalls;
pub mod subscribers;
pub mod tpcb_views;
pub mod tpch;
mod tpch_data;
mod tpch_queries;
mod voting;
pub mod window_memory;
