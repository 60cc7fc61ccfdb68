//! Statements within a statement, as a function or a trigger runs them.
//!
//! The outer statement goes on writing under its own command. So a row that has a later one was written from within.

use super::{Suspect, Transaction};
use crate::{RowId, Table};

/// A statement that waits for those within it.
pub struct Suspended {
    command: u32,
    suspects: Vec<Suspect>,
}

impl Transaction {
    pub fn suspend_statement(&mut self) -> Suspended {
        Suspended { command: self.command, suspects: self.take_suspects() }
    }

    pub fn resume_statement(&mut self, Suspended { command, suspects }: Suspended) {
        self.command = command;
        if !suspects.is_empty() {
            self.work().suspects.extend(suspects);
        }
    }

    /// Whether a statement within the one at hand has changed or deleted the row.
    #[inline]
    pub fn is_written_within(&self, table: &Table, id: RowId) -> bool {
        let is_later = |state: &crate::rows::GroupState| {
            state
                .newest_stamp(id.slot())
                .is_some_and(|stamp| stamp.writer.id == self.id && stamp.command > self.command)
        };
        self.last_command > self.command
            && table.stored().with_group(id.group(), |group| is_later(&group.state.read())) == Some(true)
    }
}
