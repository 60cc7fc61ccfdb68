//! One thread for each watched relation, which copies its new rows into the buffer that all its watches share.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex};
use weir_storage::{Access, Follower, Position, Row, Step, Stopper, Store, TableId};
use weir_types::{Budget, Error, Interrupt, Result, error};

use super::buffer::{Buffer, Commit, Found};
use crate::rows::row_bytes;

pub struct Taps {
    store: Store,
    budget: Budget,
    by_relation: Mutex<HashMap<TableId, Weak<Tap>>>,
}

/// A watch's place in a tap's buffer.
pub struct Reader {
    tap: Arc<Tap>,
    place: Position,
}

/// Its thread stops when its last reader goes.
struct Tap {
    shared: Arc<Shared>,
    stopper: Stopper,
}

struct Shared {
    buffer: Mutex<Buffer>,
    changed: Condvar,
}

impl Taps {
    pub fn new(store: Store, budget: Budget) -> Taps {
        Taps { store, budget, by_relation: Mutex::default() }
    }

    pub fn stop(&self) {
        self.by_relation.lock().values().filter_map(Weak::upgrade).for_each(|tap| tap.stopper.stop());
    }

    pub(super) fn reader(&self, relation: TableId) -> Result<Reader> {
        let mut taps = self.by_relation.lock();
        let tap = match taps.get(&relation).and_then(Weak::upgrade).filter(|tap| !tap.stopper.is_stopped()) {
            Some(tap) => tap,
            None => {
                let tap = Arc::new(self.start(relation)?);
                taps.retain(|_, tap| tap.strong_count() > 0);
                taps.insert(relation, Arc::downgrade(&tap));
                tap
            }
        };
        let mut buffer = tap.shared.buffer.lock();
        let place = buffer.reached;
        buffer.enter(place);
        drop(buffer);
        Ok(Reader { tap, place })
    }

    /// Raises the error that reading the relation would raise now.
    pub(super) fn check_readable(&self, relation: TableId, interrupt: &Interrupt) -> Result<()> {
        let snapshot = self.store.begin(interrupt).start_statement(Access::Write);
        self.store.table(relation).map_or(Ok(()), |table| table.wait(&snapshot, interrupt))
    }

    fn start(&self, relation: TableId) -> Result<Tap> {
        let follower = self.store.tap(relation)?;
        let buffer = Mutex::new(Buffer::new(follower.position(), &self.budget));
        let tap = Tap { shared: Arc::new(Shared { buffer, changed: Condvar::new() }), stopper: follower.stopper() };
        let (shared, builder) = (tap.shared.clone(), std::thread::Builder::new().name(format!("tap {}", relation.0)));
        let spawned = builder.spawn(move || {
            let error = shared.fill(follower, relation);
            shared.buffer.lock().ended = Some(error);
            shared.changed.notify_all();
        });
        spawned.map(|_| tap).map_err(|cause| error!(OUT_OF_MEMORY, "could not start a thread: {cause}"))
    }
}

impl Reader {
    /// Skips all that the buffer holds, and gives the new place.
    pub fn catch_up(&mut self) -> Position {
        self.change_place(|buffer| buffer.reached);
        self.place
    }

    pub fn move_to(&mut self, position: Position) {
        self.change_place(|_| position);
    }

    /// What there is after this place, once there is anything or `patience` is over; and whether the relation is a
    /// view in error.
    pub fn wait(&self, patience: Duration) -> (Found, bool) {
        let Shared { buffer, changed } = &*self.tap.shared;
        let mut buffer = buffer.lock();
        let mut found = buffer.after(self.place);
        if matches!(found, Found::Nothing) && !patience.is_zero() {
            changed.wait_for(&mut buffer, patience);
            found = buffer.after(self.place);
        }
        (found, buffer.is_in_error)
    }

    fn change_place(&mut self, choose: impl FnOnce(&Buffer) -> Position) {
        let mut buffer = self.tap.shared.buffer.lock();
        let place = choose(&buffer).max(self.place);
        buffer.enter(place);
        buffer.leave(std::mem::replace(&mut self.place, place));
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.tap.shared.buffer.lock().leave(self.place);
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.stopper.stop();
    }
}

impl Shared {
    /// Returns why it had to stop.
    fn fill(&self, mut follower: Follower, relation: TableId) -> Error {
        let limit = self.buffer.lock().limit;
        while let Some(step) = follower.next() {
            let commit = match new_rows(&step, relation, limit) {
                Ok(commit) => commit,
                Err(error) => return error,
            };
            let is_in_error = step.error(relation).is_some();
            step.finish(None);
            let mut buffer = self.buffer.lock();
            buffer.is_in_error = is_in_error;
            buffer.push(commit);
            drop(buffer);
            self.changed.notify_all();
        }
        follower.error().unwrap_or_else(|| Error::internal("a tap has ended for no reason"))
    }
}

/// Stops copying once it is past `limit`, since the buffer will not take such a commit.
fn new_rows(step: &Step<'_>, relation: TableId, limit: usize) -> Result<Commit> {
    let mut commit = Commit { position: step.position(), rows: Vec::new(), bytes: size_of::<Commit>() };
    let mut changes = step.changes(relation);
    while commit.bytes <= limit
        && let Some(change) = changes.advance()?
    {
        if let Some(row) = change.new.map(|record| record.row()) {
            commit.bytes += size_of::<Row>() + row_bytes(&row);
            commit.rows.push(row);
        }
    }
    Ok(commit)
}
