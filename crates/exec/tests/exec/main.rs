//! The executor on a store in memory. What plain SQL can show is in the `.slt` files; these tests need more control.

mod access;
mod bench;
mod concurrency;
mod copy;
mod engine;
mod limits;
