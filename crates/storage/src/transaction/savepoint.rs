//! Savepoints. All that a transaction does is kept in lists that only grow, so a savepoint is their lengths.
//!
//! Two things outlast a rollback to one: the snapshot, and what a serializable transaction has read, since the client
//! has seen it.

use super::Transaction;
use crate::format::redo::RedoMark;
use crate::store::ChangesetMark;

/// Good until its transaction rolls back to an earlier one. Releasing it is dropping it.
pub struct Savepoint {
    /// The first command that a rollback undoes.
    command: u32,
    locks: usize,
    changes: ChangesetMark,
    redo: RedoMark,
}

impl Transaction {
    pub fn savepoint(&mut self) -> Savepoint {
        let (changes, redo) =
            self.work.as_ref().map(|work| (work.changes.mark(), work.redo.mark())).unwrap_or_default();
        Savepoint { command: self.next_command(), locks: self.locks.len(), changes, redo }
    }

    /// Undoes every write and frees every lock since `savepoint`, which stays good.
    pub fn rollback_to(&mut self, savepoint: &Savepoint) {
        let next = self.next_command();
        if let Some(work) = &mut self.work {
            work.changes.rewind(&savepoint.changes);
            work.redo.rewind(savepoint.redo);
            work.suspects.clear();
            work.changes.writer.undo_commands(savepoint.command..next);
        }
        if self.locks.len() > savepoint.locks {
            self.locks.release_from(savepoint.locks, self.id, &self.shared.waits);
            self.shared.waits.forget_holder(self.id);
        }
    }
}
