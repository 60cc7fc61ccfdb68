//! Creating, restarting and dropping sequences, which unlike counting is undone by a rollback.

use std::sync::atomic::Ordering::SeqCst;

use weir_types::Result;

use super::Transaction;
use crate::sequence::SavedSequence;
use crate::{SequenceId, SequenceState, Sequences};

impl Transaction {
    /// Creates or restarts a sequence. The caller keeps others from using or changing it meanwhile.
    pub fn put_sequence(&mut self, id: SequenceId, state: SequenceState) {
        let serial = self.shared.next_id.fetch_add(1, SeqCst);
        let edit = self.shared.counters.put(self.id, SavedSequence { id, serial, state });
        self.work().changes.sequences.push(edit);
    }

    pub fn drop_sequence(&mut self, id: SequenceId) {
        let edit = self.shared.counters.remove(id);
        self.work().changes.sequences.push(edit);
    }

    /// The committed sequences, and those that this transaction has put or will put.
    pub fn sequences(&self) -> Sequences {
        Sequences::new(self.shared.clone(), self.id)
    }

    /// Comes last before the commit, since a new counter logs nothing as it counts.
    pub(super) fn log_sequences(&mut self) -> Result<()> {
        let (Some(log), Some(work)) = (self.shared.log(), &mut self.work) else { return Ok(()) };
        work.changes.sequences.iter().try_for_each(|edit| work.redo.add(log, |out| edit.encode(out)))
    }
}
