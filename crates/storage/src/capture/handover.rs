//! A change stream that moves from a live view to the one that replaces it.
//!
//! The stream gets all that the commits before the swap have caused in the old view, and then one batch with the
//! difference between the old view's last rows and the new one's first. Recovery drops the old view before it could
//! build it again, so the swap logs those last rows, and the new view **inherits** them:
//!
//! 1. The old view's rows are copied at a snapshot, while writers go on.
//! 2. Writers beneath it are held as by a full backlog, until it has taken the commits that wait. What those have
//!    changed is added to the copy.
//! 3. The swap commits if the view is still idle. A tick, or a writer that was already past the hold, repeats step 2.
//!
//! The new view's first step is then captured like any other, with its mark, and netted against the inherited rows.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_types::{Error, Result, error, stored};

use super::{RowChange, append_waiting, view};
use crate::feed::{Changes, Feed};
use crate::format::redo;
use crate::store::Shared;
use crate::{Position, Row, Table, Transaction};

pub(crate) struct Handover {
    old: Table,
    feed: Arc<Feed>,
    new: Table,
    /// Whether one of the streams is logged.
    is_logged: bool,
    /// Where the rows were copied.
    copied: Position,
}

impl Handover {
    /// Copies the rows of `old`, which the transaction has locked.
    pub fn begin(transaction: &mut Transaction, shared: &Shared, old: Table, new: Table) -> Result<Handover> {
        let feed = old.feed().ok_or_else(|| Error::internal("only a live view hands over its changes"))?.clone();
        let streams = Vec::from_iter(old.captures().list().iter().filter_map(|it| shared.table(it.stream)));
        if streams.iter().any(|stream| view::failure(shared, stream.id()).is_some()) {
            return Err(broken());
        }
        *old.captures().witnessed.lock() = Some(Vec::new());
        let (is_logged, snapshot) = (streams.iter().any(|it| it.definition().logged), shared.timeline.latest());
        let handover = Handover { old, feed, new, is_logged, copied: snapshot.position() };
        handover.wait_to_reach(handover.copied, transaction)?;
        let mut rows = Changes::whole(handover.old.stored(), handover.copied);
        while let Some(change) = rows.advance()? {
            handover.bequeath((change.new.map(|record| record.row()), None), transaction)?;
        }
        Ok(handover)
    }

    pub fn hold_writers(&self) {
        self.feed.hold_writers(true);
    }

    pub fn catch_up(&self, transaction: &mut Transaction, shared: &Arc<Shared>) -> Result<()> {
        self.wait_to_reach(shared.timeline.committed(), transaction)?;
        append_waiting(shared, &self.old)?;
        let steps = self.old.captures().witnessed.lock().replace(Vec::new()).unwrap_or_default();
        let mut changes = steps.into_iter().filter(|(cause, _)| *cause > self.copied).flat_map(|(_, it)| it);
        changes.try_for_each(|(before, after)| self.bequeath((after, before), transaction))
    }

    /// Whether the streams and the new view have all that the old one will ever do. The caller holds the commit lock,
    /// which whoever appends takes while it holds `waiting`.
    pub fn is_complete(&self) -> bool {
        let captures = self.old.captures();
        self.feed.is_idle()
            && captures.waiting.try_lock().is_some_and(|waiting| waiting.is_empty())
            && captures.witnessed.lock().as_ref().is_some_and(Vec::is_empty)
    }

    fn wait_to_reach(&self, position: Position, transaction: &Transaction) -> Result<()> {
        self.feed.wait_to_reach(position, transaction.interrupt())?.map_or(Ok(()), |_| Err(broken()))
    }

    fn bequeath(&self, change: RowChange, transaction: &mut Transaction) -> Result<()> {
        transaction.interrupt().check()?;
        if self.is_logged {
            transaction.log(|out| redo::put_inherited(self.new.id(), &change, out))?;
        }
        view::inherit(&self.new, Some(change));
        self.new.stored().shape.budget.check(0, weir_types::Purpose::View)
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        *self.old.captures().witnessed.lock() = None;
        self.feed.hold_writers(false);
    }
}

/// The deletions and then the insertions that are left once rows which agree in their first `width` columns cancel out.
pub(super) fn difference(changes: &[RowChange], width: usize) -> Vec<RowChange> {
    let key = |row: &Row| {
        let mut key = Vec::new();
        row[..width].iter().for_each(|value| stored::encode(value, &mut key));
        key
    };
    let going = changes.iter().filter_map(|(old, _)| Some((old.as_ref()?, -1)));
    let rows = going.chain(changes.iter().filter_map(|(_, new)| Some((new.as_ref()?, 1))));
    let mut counts = HashMap::<Vec<u8>, i64>::new();
    rows.clone().for_each(|(row, sign)| *counts.entry(key(row)).or_default() += sign);
    let unmatched = rows.filter_map(|(row, sign)| {
        let count = counts.get_mut(&key(row)).filter(|count| count.signum() == sign)?;
        *count -= sign;
        Some(if sign < 0 { (Some(row.clone()), None) } else { (None, Some(row.clone())) })
    });
    unmatched.collect()
}

fn broken() -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot replace a live view that has failed while its changes are read")
        .with_hint("Drop what reads the view's changes, and create it again afterwards.")
}
