//! The identifiers of tables, indexes, rows and commits.

use std::fmt;

/// The slots in a group. A slot number fits 16 bits, and rebuilding one column of a group takes about a millisecond.
pub const GROUP_ROWS: usize = 1 << 16;

/// A table, stream or live view. The catalog chooses it, from [`Store::next_id`](crate::Store::next_id).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IndexId(pub u32);

/// A row's group and slot. An update keeps it and compaction does not, and
/// while the store is open no other row of a table gets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RowId(pub u64);

/// A place in the order of commits. A snapshot at a position sees the commits up to and including it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub u64);

impl RowId {
    pub(crate) fn new(group: u32, slot: u16) -> RowId {
        RowId(u64::from(group) << 16 | u64::from(slot))
    }

    /// The numbers of all the ids in a group.
    pub(crate) fn of_group(group: u32) -> std::ops::Range<u64> {
        RowId::new(group, 0).0..RowId::new(group, u16::MAX).0 + 1
    }

    pub(crate) fn group(self) -> u32 {
        (self.0 >> 16) as u32
    }

    pub(crate) fn slot(self) -> u16 {
        self.0 as u16
    }
}

impl Position {
    /// Where an empty store stands, so that every real position has one before it.
    pub(crate) const FIRST: Position = Position(1);
    /// The position of a transaction that has not committed: later than every snapshot.
    pub(crate) const PENDING: Position = Position(u64::MAX);

    pub(crate) fn next(self) -> Position {
        Position(self.0 + 1)
    }

    pub(crate) fn previous(self) -> Position {
        Position(self.0.saturating_sub(1))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
