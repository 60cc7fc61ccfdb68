//! Which slots of a page of the delta end in a deletion, so that a scan can pass over them all at once.
//!
//! A small table that is emptied and filled again, or one that serves as a queue, has far more deleted rows than live
//! ones until the next merge, and a merge cannot come within a transaction. This is only a shortcut: a deletion may be
//! missing from it, and a reader that does not see all of them looks at each slot.

use std::sync::Arc;

use super::Stamp;
use crate::Position;
use crate::timeline::Sight;

pub(super) struct Graves {
    slots: u64,
    /// The last writer to delete here, with the latest of its commands that did.
    last: Stamp,
    /// The latest commit among the writers before it.
    earlier: Position,
}

impl Graves {
    pub fn new(deletion: &Stamp) -> Graves {
        Graves { slots: 0, last: deletion.clone(), earlier: Position::default() }
    }

    /// Leaves the deletion out while another open transaction has some here.
    pub fn add(&mut self, slot: u16, deletion: &Stamp) {
        if Arc::ptr_eq(&self.last.writer, &deletion.writer) {
            self.last.command = self.last.command.max(deletion.command);
        } else if self.last.writer.is_open() {
            return;
        } else {
            // A writer that has rolled back has taken its deletions out.
            let committed = Some(self.last.position()).filter(|position| *position != Position::PENDING);
            (self.earlier, self.last) = (self.earlier.max(committed.unwrap_or_default()), deletion.clone());
        }
        self.slots |= 1 << (slot % 64);
    }

    pub fn remove(&mut self, slot: u16) {
        self.slots &= !(1 << (slot % 64));
    }

    /// The slots and the newest commit among their deletions, if `sight` sees them all.
    #[inline]
    pub fn seen(&self, sight: Sight) -> Option<(u64, Position)> {
        (self.slots != 0 && self.earlier <= sight.position && self.last.is_seen(sight))
            .then(|| (self.slots, self.earlier.max(self.last.position())))
    }
}
