//! Live views, kept incrementally from commits.
