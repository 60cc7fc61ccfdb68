//! Lineage: which columns feed which.
