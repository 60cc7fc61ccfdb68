//! Seeded columns of every type and pattern, against the values that they were made from.

mod columns;
mod properties;
