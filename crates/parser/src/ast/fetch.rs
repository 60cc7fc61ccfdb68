//! Cursors and subscriptions.

use super::{Ident, NamedOption, ObjectName, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct Declare<Source = Query> {
    pub name: Ident,
    /// `SCROLL` or `NO SCROLL`, if either is written.
    pub scroll: Option<bool>,
    pub binary: bool,
    pub hold: bool,
    pub query: Source,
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
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subscribe {
    pub relation: ObjectName,
    /// With its position.
    pub after: Option<(Offset, usize)>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Number(i64),
    /// `$n`, as written.
    Parameter(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Over that many rows, backward if it is negative. `ALL` is as many as can be written.
    Over(i64),
    /// To one row, counted from the end if it is negative.
    Absolute(i64),
    Relative(i64),
}
