//! One group as one snapshot sees it: a base, and the patches that the delta makes to it.
//!
//! Scans, merges and checkpoints all read groups this way. A column that no patch changes is handed on as it is.

use std::sync::Arc;

use arrow_array::ArrayRef;
use weir_types::{Result, Value};

use super::{Base, Bounds, Column, Group, Row, Scan, Shape};
use crate::Position;
use crate::timeline::Sight;

/// Up to [`GROUP_ROWS`](crate::GROUP_ROWS) rows of a table, fixed when the part was taken. Parts can be read in
/// parallel, and need no snapshot to stay alive.
#[derive(Clone)]
pub struct Part {
    pub(super) shape: Arc<Shape>,
    pub(super) group: u32,
    pub(super) base: Option<Arc<Base>>,
    /// Ascending by slot.
    pub(super) patches: Arc<Vec<Patch>>,
    rows: usize,
    /// The newest commit that shows in this part.
    pub(crate) changed: Position,
}

/// An insert if it replaces nothing, a deletion if it has no row, and else an update.
pub(super) struct Patch {
    pub slot: u16,
    pub replaces: Option<usize>,
    pub row: Option<Row>,
}

/// Where a visible row is: which row of the base, or which patch.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Base(usize),
    Patch(usize),
}

/// A walk over the visible rows of a part, in slot order.
#[derive(Default)]
pub(super) struct Walk {
    pub row: usize,
    pub patch: usize,
}

impl Group {
    pub fn part(&self, sight: Sight) -> Part {
        let state = self.state.read();
        let sight = state.shape.restrict(sight);
        let base = state.visible_base(sight).cloned();
        let loaded = base.as_ref().and_then(|base| base.stamp()).map(|stamp| stamp.position());
        let folded = state.past(sight).map_or(state.folded, |past| past.changed).max(loaded.unwrap_or_default());
        let mut rows = base.as_ref().map_or(0, |base| base.len());
        let mut patches = Vec::new();
        let unfolded = base.as_ref().map_or(0, |base| usize::from(base.slot(base.len() - 1)) + 1);
        let newest = state.delta.each_visible(sight, unfolded, |slot, version| {
            let (replaces, row) = (base.as_ref().and_then(|base| base.find(slot)), state.shape.settled(version));
            rows = rows + usize::from(row.is_some()) - usize::from(replaces.is_some());
            if replaces.is_some() || row.is_some() {
                patches.push(Patch { slot, replaces, row });
            }
        });
        let changed = folded.max(newest);
        Part { shape: state.shape.clone(), group: self.number, base, patches: Arc::new(patches), rows, changed }
    }
}

impl Part {
    pub(super) fn of_base(group: u32, base: &Arc<Base>) -> Part {
        let (shape, rows, changed) = (base.shape().clone(), base.len(), Position::default());
        Part { shape, group, base: Some(base.clone()), patches: Arc::default(), rows, changed }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Limits on a column's values, those in the delta included.
    pub fn bounds(&self, column: usize) -> Bounds {
        let mut bounds = self.base.as_ref().map(|base| base.column(column).bounds().clone()).unwrap_or_default();
        self.patch_rows().for_each(|row| bounds.include(&row[column]));
        bounds
    }

    /// The visible rows of each of `columns`, in the forms of [`weir_types::arrow`]. A scan does better with
    /// [`Part::slices`].
    pub fn read(&self, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let whole = self.whole();
        columns.iter().map(|column| whole.read(*column, None)).collect()
    }

    /// The distinct strings of a column of the base, if it holds them by dictionary. See [`Slice::among`].
    ///
    /// [`Slice::among`]: super::Slice::among
    pub fn dictionary(&self, column: usize) -> Option<&ArrayRef> {
        self.base.as_ref()?.column(column).encoded().dictionary()
    }

    pub fn scan(&self) -> Scan {
        Scan::of_part(self.clone())
    }

    /// Its base, if that has exactly its rows.
    pub(crate) fn unpatched(&self) -> Option<&Arc<Base>> {
        self.base.as_ref().filter(|_| self.patches.is_empty())
    }

    /// Where it has a column of `shape`, for a reader that holds no lock.
    pub(crate) fn place_of(&self, shape: &Shape, column: usize) -> usize {
        self.shape.place_of(shape, column)
    }

    pub(crate) fn has_deletions(&self) -> bool {
        self.patches.iter().any(|patch| patch.row.is_none())
    }

    /// The part as a base of its own, sharing the columns that have not changed. `None` if it has no rows.
    pub(crate) fn fold(&self) -> Result<Option<Base>> {
        if self.rows == 0 {
            return Ok(None);
        }
        let (whole, budget) = (self.whole(), &self.shape.budget);
        let is_append = self.is_append();
        let fold = |(column, ty): (usize, &_)| {
            if let Some(held) = self.base.as_ref().map(|base| base.column(column)) {
                if whole.unchanged(column).is_some() {
                    return Ok(held.clone());
                }
                if is_append && let Some(longer) = held.encoded().appended(&whole.added(column))? {
                    return Ok(Column::of(longer, budget));
                }
            }
            Column::new(*ty, &whole.patched(column, None)?, self.shape.effort, budget)
        };
        let columns = self.shape.types.iter().enumerate().map(fold).collect::<Result<_>>()?;
        let slots = match &self.base {
            Some(base) if self.patches.iter().all(Patch::is_update) => base.slots().cloned(),
            _ => Some(self.places().map(|(slot, _)| slot).collect()),
        };
        Ok(Some(Base::new(&self.shape, self.rows, slots, columns)))
    }

    /// Like [`Part::fold`], but the very same base if nothing has changed.
    pub(super) fn merged(&self) -> Result<Option<Arc<Base>>> {
        if self.patches.is_empty() { Ok(self.base.clone()) } else { Ok(self.fold()?.map(Arc::new)) }
    }

    /// The value in `column` of some row, picked by a number below [`Part::rows`]. For estimates: it may be deleted.
    pub(crate) fn sample(&self, column: usize, pick: usize) -> Option<Value> {
        match &self.base {
            Some(base) if pick < base.len() => Some(base.column(column).get(pick)),
            _ => Some(self.patches.iter().rev().nth(self.rows - 1 - pick)?.row.as_ref()?[column].clone()),
        }
    }

    /// Whether all its patches are new rows that come after the base's.
    fn is_append(&self) -> bool {
        self.base.as_ref().zip(self.patches.first()).is_some_and(|(base, first)| first.slot > base.slot(base.len() - 1))
    }

    fn places(&self) -> impl Iterator<Item = (u16, Place)> {
        let mut walk = Walk::default();
        std::iter::from_fn(move || walk.next(self))
    }

    fn patch_rows(&self) -> impl Iterator<Item = &Row> {
        self.patches.iter().filter_map(|patch| patch.row.as_ref())
    }
}

impl Patch {
    fn is_update(&self) -> bool {
        self.replaces.is_some() && self.row.is_some()
    }
}

impl Walk {
    #[inline]
    pub fn next(&mut self, part: &Part) -> Option<(u16, Place)> {
        loop {
            let in_base = part.base.as_ref().filter(|base| self.row < base.len()).map(|base| base.slot(self.row));
            let Some(patch) =
                part.patches.get(self.patch).filter(|patch| in_base.is_none_or(|slot| patch.slot <= slot))
            else {
                let slot = in_base?;
                self.row += 1;
                return Some((slot, Place::Base(self.row - 1)));
            };
            self.patch += 1;
            self.row += usize::from(patch.replaces.is_some());
            if patch.row.is_some() {
                return Some((patch.slot, Place::Patch(self.patch - 1)));
            }
        }
    }
}
