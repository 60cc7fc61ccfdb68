//! The columnar engine: typed plans lowered to DataFusion's physical plans, and run on all cores.
//!
//! It changes speed, never answers. The plan's nodes are mostly ours: DataFusion's expressions and aggregates differ from
//! PostgreSQL's in overflow, rounding and errors, and its joins and sorts know nothing of the data's bounds. What cannot
//! be run exactly stays on the row executor, which also takes over if a run fails before its first row.
//!
//! | module | job |
//! |---|---|
//! | `engine`, `support` | the seam to the row executor, and which plans are accepted |
//! | `lower` | a physical plan for one run, one file for each kind of node |
//! | `shape` | what the bounds of the data tell about each column, which chooses the kernels |
//! | `kernel`, `lanes`, `dictionary` | expressions over batches, and the loops and tables under them |
//! | `native` | machine code for hot expressions and aggregates |
//! | `operator`, `join`, `aggregate`, `sort`, `window` | our nodes in a physical plan |
//! | `spill`, `hash` | rows that do not fit in memory |
//! | `run`, `pool`, `os` | a query's memory and its signal to stop; the threads |

mod aggregate;
mod batch;
mod dictionary;
mod engine;
mod error;
mod evaluate;
mod hash;
mod join;
mod kernel;
mod lanes;
mod lower;
mod native;
mod operator;
mod os;
mod pool;
mod run;
mod shape;
mod sort;
mod spill;
mod support;
mod window;

pub use engine::Columnar;
pub use evaluate::evaluate;
