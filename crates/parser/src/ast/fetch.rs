//! Cursors.

use super::{Ident, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct Declare {
    pub name: Ident,
    /// `SCROLL` or `NO SCROLL`, if either is written.
    pub scroll: Option<bool>,
    pub binary: bool,
    pub hold: bool,
    pub query: Query,
    /// The whole statement.
    pub text: String,
}

/// `FETCH` or `MOVE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub cursor: Ident,
    pub motion: Motion,
    /// False for `MOVE`.
    pub shows_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Over that many rows, backward if it is negative. `ALL` is as many as can be written.
    Over(i64),
    /// To one row, counted from the end if it is negative.
    Absolute(i64),
    Relative(i64),
}
