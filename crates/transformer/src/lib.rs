//! Runs transformer models that label words or texts.
