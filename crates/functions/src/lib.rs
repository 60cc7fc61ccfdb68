//! The function registry and PostgreSQL's built-in functions.
