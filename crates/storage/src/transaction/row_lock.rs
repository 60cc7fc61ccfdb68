//! Locking a row, and finding out what has become of it since the snapshot.

use weir_types::{Error, Result, error};

use super::line::Place;
use super::{Isolation, Transaction};
use crate::rows::{GroupState, Stamp};
use crate::timeline::Sight;
use crate::{Record, RowId, RowLock, Snapshot, Table};

/// What the budget is charged for a lock on a row that has no place in the delta yet.
const LOCK_BYTES: usize = 64;
/// Locks are charged this many at a time, so that a short transaction never touches the budget for them.
const CHARGED_AT_ONCE: usize = 1024;

/// What to do about a row that another transaction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Block,
    /// `NOWAIT`
    Refuse,
    /// `SKIP LOCKED`
    Skip,
}

/// What became of a row between a statement's snapshot and its lock.
#[derive(Clone, Debug)]
pub enum Locked {
    Unchanged(Record),
    /// The row as last committed, which the snapshot may not see. It is locked all the same.
    Changed(Record),
    /// It has been deleted.
    Gone,
    /// This transaction has written it since the snapshot.
    Written,
    /// Another transaction holds it, and the caller would not wait.
    Busy,
}

impl Transaction {
    /// Locks a row until the transaction ends. Above `READ COMMITTED` it fails with 40001 if another transaction has
    /// changed the row since `snapshot`, in a way that the lock would have prevented.
    pub fn lock_row(
        &mut self,
        table: &Table,
        snapshot: &Snapshot,
        id: RowId,
        lock: RowLock,
        wait: Wait,
    ) -> Result<Locked> {
        let (me, is_strict) = (self.id, self.isolation != Isolation::ReadCommitted);
        let examine = |state: &GroupState| match examine(state, id.slot(), snapshot.sight, me) {
            Locked::Changed(newest) if is_strict => match state.visible(id.slot(), snapshot.sight) {
                Some(seen) if lock == RowLock::KeyShare && !table.changes_key(&seen, &newest) => {
                    (Locked::Unchanged(seen), true)
                }
                _ => (Locked::Changed(newest), false),
            },
            locked => {
                let is_there = matches!(locked, Locked::Unchanged(_) | Locked::Changed(_));
                (locked, is_there)
            }
        };
        // Whatever the row's holder does next, a commit that the snapshot has missed is a failure.
        let is_lost = |state: &GroupState| {
            let is_missed = |stamp: &Stamp| stamp.is_seen(Sight::LATEST) && !stamp.is_seen(snapshot.sight);
            is_strict && lock != RowLock::KeyShare && state.committed_stamp(id.slot()).is_some_and(is_missed)
        };
        let locked = match self.take_lock(table, id, (lock, wait), is_lost, examine)? {
            Some(Locked::Unchanged(record)) => return Ok(Locked::Unchanged(record)),
            locked => locked.unwrap_or(Locked::Busy),
        };
        self.observe(self.shared.timeline.committed());
        match locked {
            Locked::Changed(_) if is_strict => Err(concurrent("update")),
            Locked::Gone if is_strict => Err(concurrent(if lock > RowLock::Share { "delete" } else { "update" })),
            _ => Ok(locked),
        }
    }

    /// Fails with 40001 if the transaction has one snapshot, and another has committed a change to this row since.
    pub fn check_visible(&mut self, table: &Table, id: RowId) -> Result<()> {
        let Some(snapshot) = &self.snapshot else { return Ok(()) };
        let sight = Sight { position: snapshot.position(), own: Some((self.id, u32::MAX)) };
        let is_seen = table.stored().with_group(id.group(), |group| {
            let state = group.state.read();
            let is_missed = |stamp: &Stamp| !stamp.is_seen(sight) && stamp.is_seen(Sight::LATEST);
            let newest = state.newest_stamp(id.slot());
            // A stream hides a batch even from its writer.
            let is_own = newest.is_some_and(|stamp| stamp.writer.id == self.id) && table.stored().shape.is_stream();
            is_own || (state.visible(id.slot(), sight).is_some() && !newest.is_some_and(is_missed))
        });
        if is_seen == Some(true) { Ok(()) } else { Err(concurrent("update")) }
    }

    /// Makes the lock on a row that this transaction has just written the strongest.
    pub(super) fn lock_keys(&mut self, table: &Table, id: RowId) -> Result<()> {
        self.take_lock(table, id, (RowLock::Update, Wait::Block), |_| false, |_| (Locked::Written, true)).map(drop)
    }

    /// Once nobody is in the way, or the row `is_lost`, `examine` says what it has become and whether to lock it. `None`
    /// if it is busy.
    fn take_lock(
        &mut self,
        table: &Table,
        id: RowId,
        (lock, wait): (RowLock, Wait),
        is_lost: impl Fn(&GroupState) -> bool,
        examine: impl Fn(&GroupState) -> (Locked, bool),
    ) -> Result<Option<Locked>> {
        let mut place: Option<Place> = None;
        loop {
            let stamp = self.stamp();
            let attempt = table.stored().with_group(id.group(), |group| {
                let mut state = group.state.write();
                let blockers = state.blockers(id.slot(), self.id, lock);
                if !blockers.is_empty() && !is_lost(&state) {
                    return Err((blockers, lock >= RowLock::NoKeyUpdate && !state.is_holder(id.slot(), self.id)));
                }
                let (locked, takes) = examine(&state);
                place.iter_mut().for_each(|place| place.has_row = takes);
                Ok((locked, takes && state.lock(id.slot(), stamp, lock)))
            });
            match attempt.unwrap_or(Ok((Locked::Gone, false))) {
                Ok((locked, false)) => return Ok(Some(locked)),
                Ok((locked, true)) => return self.charge_lock().map(|()| Some(locked)),
                Err(_) if wait != Wait::Block => return Ok(None),
                // With one snapshot, it is the holder's commit that decides, so there is no waiting behind others.
                Err((blockers, true)) if place.is_none() && self.snapshot.is_none() => {
                    let writer = self.stamp().writer;
                    let (joined, ahead) = self.shared.waits.lines.join((table.id(), id), writer);
                    place = Some(joined);
                    self.wait_for(ahead.map_or(blockers, |ahead| [ahead].into()))?;
                }
                Err((blockers, _)) => self.wait_for(blockers)?,
            }
        }
    }

    /// A deletion's lock is never refused, since deleting is the way to make room.
    fn charge_lock(&mut self) -> Result<()> {
        let work = self.work();
        work.row_locks += 1;
        if work.row_locks < CHARGED_AT_ONCE {
            return Ok(());
        }
        work.row_locks = 0;
        let bytes = CHARGED_AT_ONCE * LOCK_BYTES;
        if std::mem::take(&mut work.is_deleting) || self.is_making_room {
            self.memory().overdraw(bytes);
            return Ok(());
        }
        self.memory().grow(bytes)
    }
}

impl Table {
    /// Whether two versions of a row differ in a key that a foreign key could refer to.
    pub(super) fn changes_key(&self, old: &Record, new: &Record) -> bool {
        self.indexes().iter().any(|index| index.changes_key(old, new))
    }
}

fn examine(state: &GroupState, slot: u16, sight: Sight, me: u64) -> Locked {
    match state.newest_stamp(slot).filter(|stamp| !stamp.is_seen(sight)) {
        None => state.newest(slot).map_or(Locked::Gone, Locked::Unchanged),
        Some(stamp) if stamp.writer.id == me => Locked::Written,
        // A key-share lock gets past an open update, whose version is not for it to see.
        Some(_) => state.visible(slot, Sight::LATEST).map_or(Locked::Gone, Locked::Changed),
    }
}

fn concurrent(change: &str) -> Error {
    error!(SERIALIZATION_FAILURE, "could not serialize access due to concurrent {change}")
}
