//! The workloads. Each loads its sides, checks their answers, and prints a line for each contest.

pub mod live_view;
pub mod pgbench;
pub mod tpch;
mod tpch_data;
