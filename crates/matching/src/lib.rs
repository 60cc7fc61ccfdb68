//! Finding the records that stand for the same thing, with no labels.
