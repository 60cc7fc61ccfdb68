//! A small model that labels each word of a sequence, and its training.
