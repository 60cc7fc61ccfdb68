//! A run of a part's rows, small enough to be expanded into the cache and used there.
//!
//! A column that no patch of the slice gives a new value is read straight from the base, and can be filtered as it is
//! packed. Where all its patches are updates, a column of numbers is still read and filtered so, and then put right in a few
//! places. Only the others are woven together from the base and the patches.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::ArrowError;
use weir_encoding::{Encoded, Selection};
use weir_types::{Error, Result};

use super::Part;
use super::patches::Patch;
use super::weave::{BASE, NEWS, Weave, integers, overwrite};

/// Some consecutive rows of a [`Part`].
pub struct Slice {
    part: Part,
    base_rows: Range<usize>,
    patches: Range<usize>,
    rows: usize,
    has_deletions: bool,
    /// That of each column with no new values.
    survivors: OnceLock<Weave>,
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
        let held = self.part.base.as_ref().filter(|_| !self.base_rows.is_empty()).map(|it| it.column(column).encoded());
        let select = |held: &Encoded, picks| held.select(&Selection { rows: self.base_rows.clone(), picks });
        if let Some(held) = held.filter(|_| self.is_unchanged(column)) {
            return select(held, picks);
        }
        if let Some(held) = held.filter(|_| self.has_only_updates())
            && let news = &self.part.news(column).values
            && let Some(width) = news.data_type().primitive_width()
        {
            let among_picks = |(row, new): (usize, usize)| match picks {
                Some(picks) => Some((picks.binary_search(&(row as u32)).ok()?, new)),
                None => Some((row, new)),
            };
            let places = self.updates(column).filter_map(among_picks);
            return overwrite(select(held, picks)?, news, width, places).map_err(unpatchable);
        }
        let (news, own) = (&self.part.news(column).values, self.has_news(column).then(|| self.weave(Some(column))));
        let weave = own.as_ref().unwrap_or_else(|| self.survivors());
        let narrowed = picks.map(|picks| weave.narrowed(picks));
        let (picks, weave) = narrowed.as_ref().map_or((None, weave), |(picks, weave)| (Some(&picks[..]), weave));
        let of_base = held.map_or_else(|| Ok(news.slice(0, 0)), |held| select(held, picks))?;
        weave.values([&of_base, news]).map_err(unpatchable)
    }

    /// The rows whose integer in Arrow lies from `least` to `greatest`, if that can be told without reading them.
    pub fn within(&self, column: usize, least: i128, greatest: i128) -> Option<BooleanBuffer> {
        let test = |held: &Encoded| held.within(self.base_rows.clone(), least, greatest);
        if !self.has_only_updates() || !self.has_news(column) {
            return self.test(column, test);
        }
        let (news, mut truths) = (&self.part.news(column).values, BooleanBufferBuilder::new(self.rows));
        let integer = integers(news)?;
        truths.append_buffer(&test(self.part.base.as_ref()?.column(column).encoded())?);
        for (row, new) in self.updates(column) {
            truths.set_bit(row, news.is_valid(new) && (least..=greatest).contains(&integer(new).into()));
        }
        Some(truths.finish())
    }

    /// The rows whose entry in [`Part::dictionary`] is `wanted`, with the null ones if `wants_null`. `None` if a patch
    /// has a new value in the column.
    pub fn among(&self, column: usize, wanted: &BooleanBuffer, wants_null: bool) -> Option<BooleanBuffer> {
        self.test(column, |held| held.among(self.base_rows.clone(), wanted, wants_null))
    }

    pub(super) fn is_unchanged(&self, column: usize) -> bool {
        !self.has_deletions && !self.has_news(column)
    }

    fn new(part: &Part, base_rows: Range<usize>, patches: Range<usize>) -> Slice {
        let own = &part.patches[part.patches.updates.clamp(patches.start, patches.end)..patches.end];
        let count = |rows: usize, patch: &Patch| {
            rows + usize::from(patch.row.is_some()) - usize::from(patch.replaces.is_some())
        };
        let (rows, has_deletions) = (own.iter().fold(base_rows.len(), count), own.iter().any(|it| it.row.is_none()));
        Slice { part: part.clone(), base_rows, patches, rows, has_deletions, survivors: OnceLock::new() }
    }

    fn test(&self, column: usize, test: impl FnOnce(&Encoded) -> Option<BooleanBuffer>) -> Option<BooleanBuffer> {
        let truths = test(self.part.base.as_ref().filter(|_| !self.has_news(column))?.column(column).encoded())?;
        Some(if self.has_deletions { self.survivors().truths(&truths) } else { truths })
    }

    fn has_only_updates(&self) -> bool {
        !self.has_deletions && self.rows == self.base_rows.len()
    }

    /// If it [has only those](Slice::has_only_updates): each row with a new value, and that value's place among the part's.
    fn updates(&self, column: usize) -> impl Iterator<Item = (usize, usize)> {
        let patches = &self.part.news(column).patches;
        let row = move |new: usize| Some(self.part.patches[patches[new] as usize].replaces? - self.base_rows.start);
        self.news(column).filter_map(move |new| Some((row(new)?, new)))
    }

    fn has_news(&self, column: usize) -> bool {
        !self.patches.is_empty() && !self.news(column).is_empty()
    }

    /// Its own among the part's new values.
    fn news(&self, column: usize) -> Range<usize> {
        let before = |end: usize| self.part.news(column).patches.partition_point(|patch| (*patch as usize) < end);
        before(self.patches.start)..before(self.patches.end)
    }

    fn survivors(&self) -> &Weave {
        self.survivors.get_or_init(|| self.weave(None))
    }

    fn weave(&self, column: Option<usize>) -> Weave {
        let (mut weave, mut row, first) = (Weave::default(), 0, self.base_rows.start);
        let mut news = column
            .into_iter()
            .flat_map(|it| self.news(it).map(move |at| (at, self.part.news(it).patches[at])))
            .peekable();
        for (number, patch) in self.patches.clone().zip(&self.part.patches[self.patches.clone()]) {
            let new = news.next_if(|(_, patch)| *patch as usize == number);
            if new.is_none() && patch.row.is_some() {
                continue;
            }
            let before = || self.part.base.as_ref().map_or(0, |base| base.rows_before(patch.slot));
            let end = patch.replaces.unwrap_or_else(before) - first;
            weave.push(BASE, row..end);
            new.into_iter().for_each(|(at, _)| weave.push(NEWS, at..at + 1));
            row = end + usize::from(patch.replaces.is_some());
        }
        weave.push(BASE, row..self.base_rows.len());
        weave
    }
}

fn unpatchable(cause: ArrowError) -> Error {
    Error::internal(format!("could not patch a column: {cause}"))
}
