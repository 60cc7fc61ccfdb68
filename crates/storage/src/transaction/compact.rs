//! The transaction that commits a compaction, and its replay. The log names only the groups, and no values.

use std::sync::Arc;
use std::time::Duration;

use weir_types::{Interrupt, Result, SqlState};

use super::{LockMode, Transaction};
use crate::format::{malformed, redo};
use crate::rows::{Charge, Move, Stamp, Version, Write};
use crate::store::{Changeset, Ddl, Shared};
use crate::timeline::{Sight, Timeline};
use crate::{Table, TableKind};

/// Everyone who comes later queues behind a request for the exclusive lock, so it soon gives up.
const LOCK_PATIENCE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compaction {
    Needless,
    Done,
    /// The table was in use, or changed meanwhile.
    Thwarted,
}

impl Transaction {
    /// Moves some small groups of a committed table into one. A stream's rows and a live view's stay where they are,
    /// since followers know them by their ids.
    pub(crate) fn compact(shared: &Arc<Shared>, table: &Table) -> Result<Compaction> {
        if table.kind() != TableKind::Table || table.is_kept_in_place() {
            return Ok(Compaction::Needless);
        }
        let Some(mut ready) = Move::prepare(table.stored(), table.indexes(), &shared.timeline)? else {
            return Ok(Compaction::Needless);
        };
        let mut transaction = Transaction::new(shared.clone(), Interrupt::default());
        transaction.set_lock_timeout(Some(LOCK_PATIENCE));
        let given_up = [SqlState::LOCK_NOT_AVAILABLE, SqlState::UNDEFINED_TABLE];
        let table = match transaction.table(table.id(), LockMode::AccessExclusive) {
            Ok(table) if !table.is_kept_in_place() && ready.holds(table.stored(), table.indexes()) => table,
            Err(error) if !given_up.contains(&error.code) => return Err(error),
            _ => return Ok(Compaction::Thwarted),
        };
        if table.logs_writes() {
            transaction.log(|out| redo::put_move(table.id(), ready.sources(), ready.target(), out))?;
        }
        transaction.work().changes.edit(table.id(), Ddl::Compact);
        transaction.commit_with(|_| ready.publish())?;
        Ok(Compaction::Done)
    }
}

impl Changeset {
    /// Replays a move as deletions and a load: live views have yet to follow the commits before it, and need the old
    /// rows for that.
    pub fn replay_move(&mut self, table: &Table, sources: &[u32], target: u32, timeline: &Timeline) -> Result<()> {
        let (rows, stamp) = (table.stored(), Stamp { writer: self.writer.clone(), command: 0 });
        let part = |number: &u32| rows.with_group(*number, |group| group.part(Sight::LATEST));
        let parts: Vec<_> = sources.iter().filter_map(part).collect();
        if parts.is_empty() {
            // The checkpoint has looked at the table only after the move.
            return Ok(());
        }
        if parts.len() != sources.len() {
            return Err(malformed());
        }
        let (base, touched) = (rows.gather(&parts)?.loaded_by(stamp.clone(), 0), self.touch(table));
        for part in &parts {
            let mut scan = part.scan();
            while let Some(record) = scan.advance()? {
                rows.replace(record.id(), Version::new(stamp.clone(), None), Charge::Forced, timeline)?;
                touched.writes.push(Write::version(record.id()));
            }
        }
        rows.load(Some(target), Arc::new(base));
        touched.writes.push(Write::Load(target));
        Ok(())
    }
}
