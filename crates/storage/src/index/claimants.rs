//! For keys of a unique index that are deleted and inserted again and again: the one row that can hold each.
//!
//! The entries of deleted rows stay until a merge, and a check of the key would have to visit them all. But a row that
//! has passed the check settles the matter for the rows before it. They had lost the key, either for good or to the
//! same transaction, which cannot bring them back without first taking back that row. So until another row gains the
//! key, and as long as its insertion has not been rolled back, it is the only one to look at.

use hashbrown::HashMap;

use crate::RowId;

/// With so many bytes of keys it starts over. A table that churns more keys than that has few dead rows for each.
const MOST_BYTES: usize = 256 << 10;
/// What a key takes besides its own bytes.
const ENTRY_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Claimants {
    rows: HashMap<Box<[u8]>, RowId>,
    bytes: usize,
}

impl Claimants {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<RowId> {
        if self.rows.is_empty() { None } else { self.rows.get(key).copied() }
    }

    /// `row` is new, and has just passed the check.
    pub fn set(&mut self, key: &[u8], row: RowId) {
        if let Some(known) = self.rows.get_mut(key) {
            return *known = row;
        }
        if self.bytes > MOST_BYTES {
            *self = Claimants::default();
        }
        self.bytes += ENTRY_BYTES + key.len();
        self.rows.insert(key.into(), row);
    }

    pub fn forget(&mut self, key: &[u8]) {
        if self.rows.is_empty() || self.rows.remove(key).is_none() {
            return;
        }
        self.bytes -= ENTRY_BYTES + key.len();
        self.rows.shrink_to(4 * self.rows.len());
    }
}
