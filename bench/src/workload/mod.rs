//! The workloads. Each loads its sides, checks their answers, and prints a line for each contest.

mod bank;
pub mod footprint;
pub mod live_view;
pub mod pgbench;
pub mod scaling;
pub mod soak;
pub mod stalls;
pub mod tpch;
mod tpch_data;
