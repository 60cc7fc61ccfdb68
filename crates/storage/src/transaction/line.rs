//! The lines that form for busy rows.
//!
//! If all who want a row waited for its holder, each commit would wake them all, for one to win and the rest to sleep
//! again. So each waits for the one who came before it, who will hold the row to its own end. A commit then wakes one
//! thread, and nobody is overtaken by a later waiter. Whoever leaves the line without the row says that it has taken
//! something back, which wakes the next.
//!
//! All in one line want a lock that only one of them can have, and none holds a lock on that row. So whoever keeps the
//! first waiting keeps them all waiting, and a cycle through a line is a deadlock, as it is in PostgreSQL.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;

use crate::rows::{Blocker, Writer};
use crate::{RowId, TableId};

type Wanted = (TableId, RowId);

/// The last of each line.
#[derive(Clone, Default)]
pub(super) struct Lines(Arc<Mutex<HashMap<Wanted, Blocker>>>);

/// A place in a line, which is left when this is dropped.
pub(super) struct Place {
    lines: Lines,
    wanted: Wanted,
    writer: Arc<Writer>,
    pub has_row: bool,
}

impl Lines {
    /// Also gives the one to wait for, unless the line was empty.
    pub fn join(&self, wanted: Wanted, writer: Arc<Writer>) -> (Place, Option<Blocker>) {
        let ahead = self.0.lock().insert(wanted, Blocker::of(&writer));
        (Place { lines: self.clone(), wanted, writer, has_row: false }, ahead)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut lines = self.lines.0.lock();
        if lines.get(&self.wanted).is_some_and(|last| last.id() == self.writer.id) {
            lines.remove(&self.wanted);
        } else if !self.has_row {
            self.writer.took_back();
        }
    }
}
