//! Tells whether two snapshots see the same rows of a table, without reading them.

use super::Table;
use crate::{Position, Snapshot, TableKind, Transaction};

/// The rows of one table are the same wherever its editions are equal. They may also be where those differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edition {
    /// The commit that left them so, or a later one.
    pub position: Position,
    /// The transaction, whether it has redefined the table, and two counts of its writes.
    own: Option<(u64, bool, u64, usize)>,
}

/// Equal for the snapshots of one statement, and for no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment(Position, Option<(u64, u32)>);

impl Edition {
    /// Whether it has changes that only their transaction sees.
    pub fn is_private(&self) -> bool {
        self.own.is_some()
    }
}

impl Snapshot {
    pub fn moment(&self) -> Moment {
        Moment(self.sight.position, self.sight.own)
    }
}

impl Table {
    /// The last commit up to `position` that changed its rows. If that is no longer known, it gives `position`.
    pub fn changed_at(&self, position: Position) -> Position {
        self.audience().told_by(position)
    }
}

impl Transaction {
    /// It counts as a read of the whole table. `None` if the snapshot sees only some of this transaction's writes, and
    /// for a stream or a live view, whose rows change with no commit of their own.
    pub fn edition(&self, table: &Table, snapshot: &Snapshot) -> Option<Edition> {
        snapshot.note_table(table);
        let (touched, is_redefined) = self.changes_to(table);
        let sees = |written: u32| snapshot.sight.own.is_some_and(|(_, command)| written < command);
        if table.kind() != TableKind::Table || touched.is_some_and(|touched| !sees(touched.last_command)) {
            return None;
        }
        let (touches, writes) = touched.map_or((0, 0), |touched| (touched.touches, touched.writes.len()));
        let own = (is_redefined || writes > 0).then_some((self.id(), is_redefined, touches, writes));
        Some(Edition { position: table.changed_at(snapshot.position()), own })
    }
}
