//! How good or bad a text says that things are.
