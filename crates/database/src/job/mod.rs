//! Jobs: their steps, options and schedules.

mod graph;
pub mod history;
mod options;
mod schedule;

pub use self::graph::Graph;
pub use self::options::JobOptions;
