//! The shapes of plans. What they compute is tested by the `.slt` files.

mod fixture;
mod limits;
mod parameters;
mod rewrites;
