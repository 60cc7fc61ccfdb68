//! Windows: what follows `OVER`, and the `WINDOW` clause.

use super::{Expr, Ident, OrderItem};

#[derive(Clone, Debug, PartialEq)]
pub enum Over {
    /// `OVER name`, which takes the window with its frame.
    Named(Ident),
    Window(Window),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedWindow {
    pub name: Ident,
    pub window: Window,
}

/// `([base] [PARTITION BY ...] [ORDER BY ...] [frame])`
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<WindowFrame<Expr>>,
    /// Whether the frame is written with both its ends.
    pub has_between: bool,
    pub position: usize,
}

/// The rows of a partition that count for one of them. `E` is an offset: as written, bound or compiled.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowFrame<E> {
    pub unit: FrameUnit,
    pub start: FrameBound<E>,
    pub end: FrameBound<E>,
    pub exclusion: FrameExclusion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound<E> {
    /// The partition's first row for a start, and its last for an end.
    Unbounded,
    Preceding(E),
    CurrentRow,
    Following(E),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameExclusion {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

impl<E> WindowFrame<E> {
    /// The same frame with other offsets. `convert` is told whether its offset is that of the start.
    pub fn map<'a, T, F>(&'a self, mut convert: impl FnMut(&'a E, bool) -> Result<T, F>) -> Result<WindowFrame<T>, F> {
        let mut bound = |bound: &'a FrameBound<E>, is_start| match bound {
            FrameBound::Unbounded => Ok(FrameBound::Unbounded),
            FrameBound::Preceding(offset) => convert(offset, is_start).map(FrameBound::Preceding),
            FrameBound::CurrentRow => Ok(FrameBound::CurrentRow),
            FrameBound::Following(offset) => convert(offset, is_start).map(FrameBound::Following),
        };
        let (start, end) = (bound(&self.start, true)?, bound(&self.end, false)?);
        Ok(WindowFrame { unit: self.unit, start, end, exclusion: self.exclusion })
    }
}

/// From the partition's start to the current row's last peer.
impl<E> Default for WindowFrame<E> {
    fn default() -> WindowFrame<E> {
        let (start, end) = (FrameBound::Unbounded, FrameBound::CurrentRow);
        WindowFrame { unit: FrameUnit::Range, start, end, exclusion: FrameExclusion::NoOthers }
    }
}
