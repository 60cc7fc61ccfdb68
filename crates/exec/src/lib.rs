//! The row executor.
