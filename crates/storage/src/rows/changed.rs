//! Which columns an update has changed, so that the log, scans and merges need not compare the others.

use weir_types::Value;

use super::Record;

/// A set of columns that may hold too many: columns 64 apart share a bit.
#[derive(Clone, Copy)]
pub(crate) struct Changed(u64);

impl Changed {
    pub const ALL: Changed = Changed(u64::MAX);

    pub fn between(old: &Record, new: &[Value]) -> Changed {
        let differing = new.iter().enumerate().filter(|(column, value)| !old.get(*column).identical(value));
        Changed::of(differing.map(|(column, _)| column))
    }

    pub fn of(columns: impl Iterator<Item = usize>) -> Changed {
        Changed(columns.fold(0, |bits, column| bits | 1 << (column % 64)))
    }

    #[inline]
    pub fn may_hold(self, column: usize) -> bool {
        self.0 >> (column % 64) & 1 == 1
    }

    pub fn and(self, other: Changed) -> Changed {
        Changed(self.0 | other.0)
    }
}
