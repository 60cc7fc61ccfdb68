//! Cleansing and matching, as SQL functions.
