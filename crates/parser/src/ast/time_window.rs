//! Windows of time in `FROM`, and `KEEP`.

use super::{Expr, FromItem, Ident};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowKind {
    Tumble,
    Hop,
    Session,
}

/// `TUMBLE(source, time, size)`, `HOP(source, time, slide, size)` or `SESSION(source, time, gap)`
#[derive(Clone, Debug, PartialEq)]
pub struct TimeWindows {
    pub kind: WindowKind,
    /// A name or a subquery, with no alias.
    pub source: FromItem,
    /// Only sessions have one.
    pub partition: Vec<Ident>,
    pub time: Ident,
    /// One for each of [`WindowKind::spans`].
    pub spans: Vec<Expr>,
    pub time_zone: Option<Expr>,
}

/// `KEEP 100 ROWS` or `KEEP 1 HOUR`
#[derive(Clone, Debug, PartialEq)]
pub struct Keep {
    /// Above zero: rows, or else microseconds.
    pub amount: i64,
    pub is_timed: bool,
    /// The number and the unit.
    pub text: String,
    pub position: usize,
}

impl WindowKind {
    pub fn keyword(self) -> &'static str {
        match self {
            WindowKind::Tumble => "TUMBLE",
            WindowKind::Hop => "HOP",
            WindowKind::Session => "SESSION",
        }
    }

    /// The names of its intervals, in order.
    pub fn spans(self) -> &'static [&'static str] {
        match self {
            WindowKind::Tumble => &["size"],
            WindowKind::Hop => &["slide", "size"],
            WindowKind::Session => &["gap"],
        }
    }
}
