//! One group as one snapshot sees it: a base, and the patches that the delta makes to it.
//!
//! Scans, merges and checkpoints all read groups this way. A column that no patch changes is handed on as it is.

use std::sync::Arc;

use arrow_array::ArrayRef;
use weir_encoding::Sketch;
use weir_types::{Result, Value};

use super::patches::{Patch, Patches};
use super::{Base, Changed, Column, Group, GroupState, Scan, Shape};
use crate::timeline::Sight;
use crate::{Position, RowId};

/// A part with fewer patches is as quickly made again.
const FEWEST_REMEMBERED: usize = 64;

/// Up to [`GROUP_ROWS`](crate::GROUP_ROWS) rows of a table, fixed when the part was taken. Parts can be read in
/// parallel, and need no snapshot to stay alive.
#[derive(Clone)]
pub struct Part {
    pub(super) shape: Arc<Shape>,
    pub(super) group: u32,
    pub(super) base: Option<Arc<Base>>,
    pub(super) patches: Arc<Patches>,
    rows: usize,
    /// The newest commit that shows in this part.
    pub(crate) changed: Position,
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
        if let Some(part) = state.whole.get().filter(|part| part.changed <= sight.position) {
            return Part::clone(part);
        }
        // Asked first, so that no commit can come between the part and a yes.
        let is_whole = state.delta.len() >= FEWEST_REMEMBERED && state.is_all_committed_by(sight.position);
        let part = state.part(sight);
        if is_whole && part.changed <= sight.position {
            state.whole.get_or_init(|| part.clone().into());
        }
        part
    }
}

impl GroupState {
    fn is_all_committed_by(&self, position: Position) -> bool {
        let newest = self.delta.iter().filter_map(|(_, slot)| slot.versions.last()).map(|version| &version.stamp);
        let mut stamps = self.base.iter().filter_map(|base| base.stamp()).chain(newest);
        self.folded <= position && stamps.all(|stamp| stamp.position() <= position)
    }

    fn part(&self, sight: Sight) -> Part {
        let base = self.visible_base(sight).cloned();
        let loaded = base.as_ref().and_then(|base| base.stamp()).map(|stamp| stamp.position());
        let folded = self.past(sight).map_or(self.folded, |past| past.changed).max(loaded.unwrap_or_default());
        let mut rows = base.as_ref().map_or(0, |base| base.len());
        let (mut patches, is_current) = (Vec::new(), self.past(sight).is_none());
        let unfolded = base.as_ref().map_or(0, |base| usize::from(base.slot(base.len() - 1)) + 1);
        let newest = self.delta.each_visible(sight, unfolded, |slot, version| {
            let (replaces, row) = (base.as_ref().and_then(|base| base.find(slot)), self.shape.settled(version));
            rows = rows + usize::from(row.is_some()) - usize::from(replaces.is_some());
            if replaces.is_some() || row.is_some() {
                let changed = if replaces.is_some() && is_current { version.changed } else { Changed::ALL };
                patches.push(Patch { slot, replaces, row, changed });
            }
        });
        let changed = folded.max(newest);
        Part { shape: self.shape.clone(), group: self.number, base, patches: Arc::new(patches.into()), rows, changed }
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

    /// Those of its rows, in order.
    pub fn ids(&self) -> Vec<RowId> {
        self.places().map(|(slot, _)| RowId::new(self.group, slot)).collect()
    }

    /// The numbers of all the ids that its rows may have.
    pub(crate) fn id_range(&self) -> std::ops::Range<u64> {
        RowId::of_group(self.group)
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
            let anew = || Column::new(*ty, &whole.read(column, None)?, self.shape.effort, budget);
            let Some(held) = self.base.as_ref().map(|base| base.column(column)) else { return anew() };
            if whole.is_unchanged(column) {
                return Ok(held.clone());
            }
            let longer = if is_append { held.encoded().appended(&self.news(column).values)? } else { None };
            let new = longer.map_or_else(anew, |longer| Ok(Column::of(longer, budget)))?;
            new.take_after(held);
            Ok(new)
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

    /// That of its base, and how many of its rows that leaves out.
    pub(crate) fn sketch(&self, column: usize) -> (Option<&Sketch>, usize) {
        let sketch = self.base.as_ref().and_then(|base| base.column(column).sketch());
        (
            sketch,
            if sketch.is_some() { self.patches.iter().filter(|it| it.replaces.is_none()).count() } else { self.rows },
        )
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
