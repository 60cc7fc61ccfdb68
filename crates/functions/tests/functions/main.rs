//! Tests of the registry, the casts and the built-in functions.

mod aggregates;
mod registry;
