//! The kernels against the row executor's scalar functions. Whole queries are compared in `crates/weir/tests`.

mod expressions;
mod kernels;
mod values;
