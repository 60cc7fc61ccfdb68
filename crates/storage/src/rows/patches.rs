//! What the delta does to a base, as one snapshot sees it. What it does to each column is worked out once, when asked for.

use std::ops::Deref;
use std::sync::OnceLock;

use arrow_array::ArrayRef;
use weir_types::Value;
use weir_types::arrow::ColumnBuilder;

use super::{Bounds, Changed, Part, Row};

/// Ascending by slot.
#[derive(Default)]
pub(super) struct Patches {
    list: Vec<Patch>,
    /// How many of the first are updates.
    pub updates: usize,
    columns: OnceLock<Box<[Patched]>>,
}

/// An insert if it replaces nothing, a deletion if it has no row, and else an update.
pub(super) struct Patch {
    pub slot: u16,
    pub replaces: Option<usize>,
    pub row: Option<Row>,
    pub changed: Changed,
}

#[derive(Default)]
struct Patched {
    news: OnceLock<News>,
    bounds: OnceLock<Bounds>,
}

/// The values in one column that the base does not have.
pub(super) struct News {
    /// The patches that bring them, ascending.
    pub patches: Vec<u32>,
    pub values: ArrayRef,
    bounds: Bounds,
}

impl Patch {
    pub fn is_update(&self) -> bool {
        self.replaces.is_some() && self.row.is_some()
    }

    /// Unless it is known to be the base's.
    #[inline]
    fn value(&self, column: usize) -> Option<&Value> {
        self.row.as_ref().filter(|_| self.changed.may_hold(column)).map(|row| &row[column])
    }
}

impl From<Vec<Patch>> for Patches {
    fn from(list: Vec<Patch>) -> Patches {
        Patches { updates: list.iter().take_while(|patch| patch.is_update()).count(), list, columns: OnceLock::new() }
    }
}

impl Deref for Patches {
    type Target = [Patch];

    fn deref(&self) -> &[Patch] {
        &self.list
    }
}

impl Part {
    /// Limits on a column's values, those in the delta included.
    pub fn bounds(&self, column: usize) -> Bounds {
        let of_base = || self.base.as_ref().map(|base| base.column(column).bounds().clone()).unwrap_or_default();
        if self.patches.is_empty() {
            return of_base();
        }
        let widened = || {
            let mut bounds = of_base();
            match self.patched(column).news.get() {
                Some(news) => news.bounds.ends().for_each(|value| bounds.include(value)),
                None => self.patches.iter().filter_map(|it| it.value(column)).for_each(|value| bounds.include(value)),
            }
            bounds
        };
        self.patched(column).bounds.get_or_init(widened).clone()
    }

    /// Finds now what the delta does to a column. Its bounds then cost next to nothing, and so does a first read.
    pub fn prepare(&self, column: usize) {
        if !self.patches.is_empty() {
            self.news(column);
            self.bounds(column);
        }
    }

    /// How many patches [`Part::prepare`] would go through.
    pub fn unprepared(&self, column: usize) -> usize {
        if self.patches.is_empty() || self.patched(column).news.get().is_some() { 0 } else { self.patches.len() }
    }

    pub(super) fn news(&self, column: usize) -> &News {
        self.patched(column).news.get_or_init(|| {
            let (mut patches, mut values) = (Vec::new(), ColumnBuilder::new(self.shape.types[column], 0));
            let mut bounds = Bounds::default();
            for (number, patch) in (0..).zip(self.patches.iter()) {
                let Some(value) = patch.value(column) else { continue };
                let old = self.base.as_ref().zip(patch.replaces).map(|(base, old)| base.column(column).get(old));
                if !old.is_some_and(|old| old.identical(value)) {
                    patches.push(number);
                    values.push(value);
                    bounds.include(value);
                }
            }
            News { patches, values: values.finish(), bounds }
        })
    }

    fn patched(&self, column: usize) -> &Patched {
        &self.patches.columns.get_or_init(|| self.shape.types.iter().map(|_| Patched::default()).collect())[column]
    }
}
