//! The columnar engine: typed plans lowered to DataFusion's physical plans, and run on all cores.
//!
//! It changes speed, never answers. DataFusion's operators do the joins, sorts, limits and unions, on keys in a form
//! for which Arrow's equality and order are SQL's. Scans, expressions and aggregates are ours, since DataFusion's differ
//! from PostgreSQL's in overflow, rounding and errors. What cannot be run exactly stays on the row executor, which also
//! takes over if a run fails before its first row.
//!
//! | module | job |
//! |---|---|
//! | `engine`, `support` | the seam to the row executor, and which plans are accepted |
//! | `lower` | a physical plan for one run, one file for each kind of node |
//! | `shape` | what the bounds of the data tell about each column, which chooses the kernels |
//! | `kernel`, `lanes`, `dictionary` | expressions over batches, and the loops and tables under them |
//! | `operator`, `aggregate` | our nodes in a physical plan |
//! | `run`, `pool` | a query's memory and its signal to stop; the threads |

mod aggregate;
mod batch;
mod dictionary;
mod engine;
mod error;
mod evaluate;
mod kernel;
mod lanes;
mod lower;
mod operator;
mod pool;
mod run;
mod shape;
mod support;

pub use engine::Columnar;
pub use evaluate::evaluate;
