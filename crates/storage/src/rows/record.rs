//! One version of one row, as a reader holds it.

use std::sync::Arc;

use weir_types::Value;

use super::Base;
use crate::{HIDDEN_COLUMNS, RowId};

/// A row's values, each already fitted to its column's type.
pub type Row = Arc<[Value]>;

/// A row as a snapshot sees it. It holds no latch, and reads a column only when asked for it.
#[derive(Clone)]
pub struct Record {
    id: RowId,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Base(Arc<Base>, usize),
    Version(Row),
}

impl Record {
    pub fn id(&self) -> RowId {
        self.id
    }

    /// Null if the table has no such column, as after the rollback of one that an index was made on.
    #[inline]
    pub fn get(&self, column: usize) -> Value {
        match &self.source {
            Source::Base(base, row) => base.get(column, *row),
            Source::Version(row) => row.get(column).cloned().unwrap_or_default(),
        }
    }

    /// Of a stream's row, one of [`HIDDEN_COLUMNS`]. They follow the declared columns, of which a reader that holds no
    /// lock may meet more or fewer than it knows.
    #[inline]
    pub fn hidden(&self, which: usize) -> Value {
        self.get(self.declared() + which)
    }

    /// Of a stream's row, how many columns come before the hidden ones.
    #[inline]
    pub fn declared(&self) -> usize {
        match &self.source {
            Source::Base(base, _) => base.shape().declared,
            Source::Version(row) => row.len().saturating_sub(HIDDEN_COLUMNS.len()),
        }
    }

    pub fn values(&self) -> Vec<Value> {
        match &self.source {
            Source::Base(base, _) => (0..base.width()).map(|column| self.get(column)).collect(),
            Source::Version(row) => row.to_vec(),
        }
    }

    pub fn row(&self) -> Row {
        match &self.source {
            Source::Base(base, _) => (0..base.width()).map(|column| self.get(column)).collect(),
            Source::Version(row) => row.clone(),
        }
    }

    #[inline]
    pub(super) fn in_base(&self) -> Option<(&Arc<Base>, usize)> {
        if let Source::Base(base, row) = &self.source { Some((base, *row)) } else { None }
    }

    pub(crate) fn of_row(id: RowId, row: Row) -> Record {
        Record { id, source: Source::Version(row) }
    }

    pub(crate) fn of_base(group: u32, base: &Arc<Base>, row: usize) -> Record {
        Record { id: RowId::new(group, base.slot(row)), source: Source::Base(base.clone(), row) }
    }

    /// Points `current` at a row of `base`. Walking one base this way does not touch its shared reference count.
    #[inline]
    pub(crate) fn move_within<'a>(
        current: &'a mut Option<Record>,
        group: u32,
        base: &Arc<Base>,
        row: usize,
    ) -> &'a Record {
        match current {
            Some(Record { id, source: Source::Base(held, at) }) if Arc::ptr_eq(held, base) => {
                (*id, *at) = (RowId::new(group, base.slot(row)), row);
            }
            _ => *current = None,
        }
        current.get_or_insert_with(|| Record::of_base(group, base, row))
    }
}

impl std::fmt::Debug for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Record").field(&self.id).field(&self.values()).finish()
    }
}
