//! A run of a part's rows, small enough to be expanded into the cache and used there.
//!
//! A column that no patch of the slice changes is read straight from the base, and can be filtered as it is packed.
//! Only the others are woven together from the base and the patches.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use arrow_select::interleave::interleave;
use weir_encoding::{Encoded, Selection};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Error, Result};

use super::Part;
use super::part::{Patch, Place, Walk};

/// Some consecutive rows of a [`Part`].
pub struct Slice {
    part: Part,
    base_rows: Range<usize>,
    patches: Range<usize>,
    rows: usize,
    /// For each row, its array (0 for the base, 1 for the patches) and its row there. Shared by all columns.
    weave: OnceLock<Vec<(usize, usize)>>,
}

impl Part {
    /// Its rows in order, cut into slices that each take up to `rows` from the base and as many from the delta.
    pub fn slices(&self, rows: usize) -> Vec<Slice> {
        let (mut slices, mut row, mut patch) = (Vec::new(), 0, 0);
        let base_slot = |row: usize| self.base.as_ref().filter(|base| row < base.len()).map(|base| base.slot(row));
        while row < self.base_len() || patch < self.patches.len() {
            let ends = [base_slot(row + rows), self.patches.get(patch + rows).map(|patch| patch.slot)];
            let (row_end, patch_end) = match ends.into_iter().flatten().min() {
                Some(end) => (
                    self.base.as_ref().map_or(0, |base| base.rows_before(end)),
                    self.patches.partition_point(|patch| patch.slot < end),
                ),
                None => (self.base_len(), self.patches.len()),
            };
            slices.push(Slice::new(self, row..row_end, patch..patch_end));
            (row, patch) = (row_end, patch_end);
        }
        slices.retain(|slice| slice.rows > 0);
        slices
    }

    pub(super) fn whole(&self) -> Slice {
        Slice::new(self, 0..self.base_len(), 0..self.patches.len())
    }

    fn base_len(&self) -> usize {
        self.base.as_ref().map_or(0, |base| base.len())
    }
}

impl Slice {
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// A column in the form of [`weir_types::arrow`]: all of its rows, or those that are picked.
    pub fn read(&self, column: usize, picks: Option<&[u32]>) -> Result<ArrayRef> {
        match self.unchanged(column) {
            Some(held) => held.select(&Selection { rows: self.base_rows.clone(), picks }),
            None => self.patched(column, picks),
        }
    }

    /// The rows whose integer in Arrow lies from `least` to `greatest`, if that can be told without reading them.
    pub fn within(&self, column: usize, least: i128, greatest: i128) -> Option<BooleanBuffer> {
        self.unchanged(column)?.within(self.base_rows.clone(), least, greatest)
    }

    /// The rows whose entry in [`Part::dictionary`] is `wanted`, with the null ones if `wants_null`. `None` if a patch
    /// has changed the column.
    pub fn among(&self, column: usize, wanted: &BooleanBuffer, wants_null: bool) -> Option<BooleanBuffer> {
        self.unchanged(column)?.among(self.base_rows.clone(), wanted, wants_null)
    }

    pub(super) fn unchanged(&self, column: usize) -> Option<&Encoded> {
        let held = self.part.base.as_ref()?.column(column).encoded();
        let keeps = |patch: &Patch| match (patch.replaces, &patch.row) {
            (Some(old), Some(row)) => held.get(old).identical(&row[column]),
            _ => false,
        };
        self.patches().iter().all(keeps).then_some(held)
    }

    /// The values of the patches alone.
    pub(super) fn added(&self, column: usize) -> ArrayRef {
        let mut builder = ColumnBuilder::new(self.part.shape.types[column], self.patches.len());
        self.patches().iter().filter_map(|patch| patch.row.as_ref()).for_each(|row| builder.push(&row[column]));
        builder.finish()
    }

    pub(super) fn patched(&self, column: usize, picks: Option<&[u32]>) -> Result<ArrayRef> {
        let added = self.added(column);
        let held = match self.part.base.as_ref().filter(|_| !self.base_rows.is_empty()) {
            Some(base) => base.column(column).encoded().select(&Selection::all(self.base_rows.clone()))?,
            None if picks.is_none() => return Ok(added),
            None => added.slice(0, 0),
        };
        let weave = self.weave.get_or_init(|| self.weave());
        let picked: Option<Vec<_>> = picks.map(|picks| picks.iter().map(|pick| weave[*pick as usize]).collect());
        interleave(&[&held, &added], picked.as_ref().unwrap_or(weave))
            .map_err(|cause| Error::internal(format!("could not patch a column: {cause}")))
    }

    fn new(part: &Part, base_rows: Range<usize>, patches: Range<usize>) -> Slice {
        let count = |rows: usize, patch: &Patch| {
            rows + usize::from(patch.row.is_some()) - usize::from(patch.replaces.is_some())
        };
        let rows = part.patches[patches.clone()].iter().fold(base_rows.len(), count);
        Slice { part: part.clone(), base_rows, patches, rows, weave: OnceLock::new() }
    }

    fn patches(&self) -> &[Patch] {
        &self.part.patches[self.patches.clone()]
    }

    fn weave(&self) -> Vec<(usize, usize)> {
        let (mut weave, mut patched) = (Vec::with_capacity(self.rows), 0..);
        let mut walk = Walk { row: self.base_rows.start, patch: self.patches.start };
        let places = std::iter::from_fn(|| walk.next(&self.part)).take(self.rows);
        weave.extend(places.map(|(_, place)| match place {
            Place::Base(row) => (0, row - self.base_rows.start),
            Place::Patch(_) => (1, patched.next().unwrap_or_default()),
        }));
        weave
    }
}
