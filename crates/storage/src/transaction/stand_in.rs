//! Reading a live view in place of the query that it keeps.
//!
//! The reader has not asked for the view, so the view must never fail it or hold it up for long. It takes no lock
//! either: the handle keeps the view's rows and indexes, even if they are dropped while it reads.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use weir_types::{Interrupt, Result};

use super::Transaction;
use crate::{IndexId, Snapshot, Table, TableId};

pub enum StandIn {
    /// It is complete for the snapshot, and reading it raises nothing.
    Ready(Table),
    /// It has yet to reach the snapshot.
    Behind,
    Unfit,
}

impl Transaction {
    /// The view, with these indexes, if it holds just what its query would give through `snapshot`. The caller has
    /// locked the tables beneath it.
    pub fn stand_in(
        &self,
        view: TableId,
        mut indexes: impl Iterator<Item = IndexId>,
        snapshot: &Snapshot,
        mut patience: Duration,
    ) -> Result<StandIn> {
        let position = snapshot.position();
        let Some(table) = self.shared.table(view) else { return Ok(StandIn::Unfit) };
        let Some(feed) = table.feed() else { return Ok(StandIn::Unfit) };
        // A serializable read of a view counts as one of all its tables' rows, and would meet more conflicts. An old
        // snapshot finds a truncated table empty, and the view as it was.
        if snapshot.records_reads()
            || self.shared.last_replaced.load(SeqCst) > position.0
            || feed.covers_stream()
            || feed.starts_after(position)
            || feed.tables().iter().any(|id| self.wrote(*id))
            || indexes.any(|id| !table.has_index(id))
        {
            return Ok(StandIn::Unfit);
        }
        loop {
            let progress = feed.progress();
            if progress.has_failed || progress.position >= position {
                let is_sound = feed.wait_to_read(position, &self.interrupt).is_ok();
                return Ok(if is_sound { StandIn::Ready(table.without_feed()) } else { StandIn::Unfit });
            }
            if patience.is_zero() {
                return Ok(StandIn::Behind);
            }
            let slice = Interrupt::default();
            slice.arm(Some(Interrupt::POLL));
            if feed.wait_to_reach(position, &slice).is_err() {
                patience = patience.saturating_sub(Interrupt::POLL);
            }
            self.interrupt.check()?;
        }
    }
}
