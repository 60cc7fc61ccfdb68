//! Adding and dropping columns, neither of which rewrites a table or renumbers a column.
//!
//! Adding one widens the rows in place, under the table's exclusive lock: each base gets a column that repeats one
//! value, and each version one more value. Followers and checkpoints take no lock, so they may meet rows that are wider
//! than their handle says, and never narrower ones. A rollback narrows the rows again.
//!
//! A stream's hidden columns stay last, so they move. Whoever takes no lock finds them by the width of what it has met,
//! through [`Shape::place_of`] or [`Record::hidden`](super::Record::hidden).
//!
//! Dropping one only marks it in the shape. Once that has committed, merges free its values.

use std::sync::Arc;

use weir_types::{Type, Value};

use super::{Base, Column, GroupState, Rows, Shape};

impl Shape {
    pub fn with_column(&self, ty: Type, fill: Value) -> Shape {
        let mut shape = self.clone();
        shape.types.insert(self.declared, ty);
        shape.fills.push(Some(fill));
        shape.declared += 1;
        shape
    }

    pub fn without_column(&self, column: usize) -> Shape {
        let mut shape = self.clone();
        shape.fills[column] = None;
        shape
    }

    /// Where this shape has a column of `other`, which is the same table's and no wider.
    pub fn place_of(&self, other: &Shape, column: usize) -> usize {
        if column < other.declared { column } else { column - other.declared + self.declared }
    }

    pub fn is_dropped(&self, column: usize) -> bool {
        self.fills.get(column).is_some_and(Option::is_none)
    }

    /// A column for `len` rows that were written before it was added, or for one that has been dropped.
    pub fn filled(&self, column: usize, len: usize) -> Arc<Column> {
        Column::repeating(self.types[column], self.fills[column].as_ref().unwrap_or(&Value::Null), len, &self.budget)
    }

    fn narrowed(&self, width: usize) -> Shape {
        let mut shape = self.clone();
        shape.declared = width.min(self.declared);
        shape.types.drain(shape.declared..self.declared);
        shape.fills.truncate(width);
        shape
    }
}

impl Rows {
    /// The same rows, read through another shape.
    pub fn seen_as(&self, shape: Shape) -> Arc<Rows> {
        Arc::new(Rows { shape: Arc::new(shape), contents: self.contents.clone() })
    }

    /// Gives every row the columns that this handle has added.
    pub fn widen(&self) {
        let _upkeep = self.upkeep.lock();
        self.groups().iter().for_each(|group| group.state.write().reshape(&self.shape));
    }

    pub(super) fn narrow(&self, width: usize) {
        let _upkeep = self.upkeep.lock();
        for group in self.groups().iter() {
            let mut state = group.state.write();
            let shape = Arc::new(state.shape.narrowed(width));
            state.reshape(&shape);
        }
    }
}

impl GroupState {
    fn reshape(&mut self, shape: &Arc<Shape>) {
        let old = std::mem::replace(&mut self.shape, shape.clone());
        for base in self.base.iter_mut().chain(self.pasts.iter_mut().flat_map(|past| &mut past.base)) {
            let had = base.shape().declared;
            let column = |at| if at < had { base.column(at).clone() } else { shape.filled(at, base.len()) };
            let hidden = (had..base.width()).filter(|_| base.stamp().is_none()).map(|at| base.column(at).clone());
            *base = Arc::new(base.with_columns(shape, (0..shape.declared).map(column).chain(hidden).collect()));
        }
        let (mut before, mut after) = (0, 0);
        self.delta.retain(|_, entry| {
            for version in &mut entry.versions {
                before += version.bytes();
                if let Some(row) = &mut version.row {
                    let (had, ordinal) = row.split_at(row.len() - usize::from(old.is_stream()));
                    let value = |at: usize| had.get(at).or(shape.fills[at].as_ref()).cloned().unwrap_or_default();
                    *row = (0..shape.declared).map(value).chain(ordinal.iter().cloned()).collect();
                }
                after += version.bytes();
            }
            true
        });
        self.memory.resize(self.memory.bytes() + after - before);
    }
}

impl Base {
    /// Whether it still has values in a column that `committed` has dropped.
    pub(super) fn has_dropped_values(&self, committed: &Shape) -> bool {
        (0..committed.declared).any(|at| committed.is_dropped(at) && !self.column(at).encoded().is_all_null())
    }

    pub(super) fn without_dropped_values(self: Arc<Base>, committed: &Shape) -> Arc<Base> {
        if !self.has_dropped_values(committed) {
            return self;
        }
        let column =
            |at| if committed.is_dropped(at) { committed.filled(at, self.len()) } else { self.column(at).clone() };
        Arc::new(self.with_columns(self.shape(), (0..self.width()).map(column).collect()))
    }
}
