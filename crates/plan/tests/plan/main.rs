//! The shapes of plans. What they compute is tested by the `.slt` files.

mod fixture;
mod indexes;
mod limits;
mod parameters;
mod rewrites;
