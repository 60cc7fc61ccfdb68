//! Sorts texts into classes that it has learned, or into clusters.
