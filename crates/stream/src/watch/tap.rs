//! One thread for each watched relation, which copies its changes into the buffer that all its readers share.
//!
//! Readers sleep until that thread wakes them. A table or view with both watches and subscriptions has a tap for each
//! kind, so that a watch never pays for the rows that go.

use std::sync::{Arc, Weak};
use std::thread::{self, Thread, ThreadId};
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex};
use weir_storage::{Access, Follower, Position, Row, Step, Stopper, Store, TableId};
use weir_types::{Budget, Error, Interrupt, Result, error};

use super::NAP;
use super::buffer::{Buffer, Commit, Found, Loss};
use super::contents::Contents;
use super::subscription::Portion;
use crate::rows::{identical, row_bytes};

pub struct Taps {
    pub(super) store: Store,
    pub(super) budget: Budget,
    by_relation: Mutex<HashMap<(TableId, Interest), Weak<Tap>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Interest {
    NewRows,
    Changes,
}

/// What a subscription has yet to read of the relation as it stood. `None` once the tap has taken it away.
pub type Loan = Mutex<Option<Contents>>;

/// A watch's place in a tap's buffer.
pub struct Reader {
    tap: Arc<Tap>,
    place: Position,
    /// How many changes of the next commit it has taken.
    pub(super) taken: usize,
    /// How far the buffer reached at its last look.
    looked: Position,
}

/// Its thread stops when its last reader goes.
struct Tap {
    shared: Arc<Shared>,
    stopper: Stopper,
}

struct Shared {
    buffer: Mutex<Buffer>,
    sleepers: Mutex<HashMap<ThreadId, Thread>>,
    /// Ends the tap's nap when a reader starts to wait.
    awaited: Condvar,
    /// Each holds a snapshot at that position, which a subscription that has lost its place must not keep.
    loans: Mutex<Vec<(Position, Weak<Loan>)>>,
}

impl Taps {
    pub fn new(store: Store, budget: Budget) -> Taps {
        Taps { store, budget, by_relation: Mutex::default() }
    }

    pub fn stop(&self) {
        self.by_relation.lock().values().filter_map(Weak::upgrade).for_each(|tap| tap.stopper.stop());
    }

    pub(super) fn reader(&self, relation: TableId, interest: Interest) -> Result<Reader> {
        let mut taps = self.by_relation.lock();
        let tap = match taps.get(&(relation, interest)).and_then(Weak::upgrade).filter(|tap| !tap.stopper.is_stopped())
        {
            Some(tap) => tap,
            None => {
                let tap = Arc::new(self.start(relation, interest)?);
                taps.retain(|_, tap| tap.strong_count() > 0);
                taps.insert((relation, interest), Arc::downgrade(&tap));
                tap
            }
        };
        let mut buffer = tap.shared.buffer.lock();
        let place = buffer.reached;
        buffer.enter(place);
        drop(buffer);
        Ok(Reader { tap, place, taken: 0, looked: place })
    }

    /// Raises the error that reading the relation would raise now.
    pub(super) fn check_readable(&self, relation: TableId, interrupt: &Interrupt) -> Result<()> {
        let snapshot = self.store.begin(interrupt).start_statement(Access::Write);
        self.store.table(relation).map_or(Ok(()), |table| table.wait(&snapshot, interrupt))
    }

    fn start(&self, relation: TableId, interest: Interest) -> Result<Tap> {
        let follower = self.store.tap(relation)?;
        let buffer = Mutex::new(Buffer::new(follower.position(), &self.budget));
        let (sleepers, awaited, loans) = Default::default();
        let shared = Arc::new(Shared { buffer, sleepers, awaited, loans });
        let tap = Tap { shared: shared.clone(), stopper: follower.stopper() };
        let (store, builder) = (self.store.clone(), thread::Builder::new().name(format!("tap {}", relation.0)));
        let spawned = builder.spawn(move || {
            let error = shared.fill(follower, interest, &store);
            shared.buffer.lock().ended = Some(error);
            shared.wake();
            shared.recall_loans(|_| true);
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

    /// Waits until the buffer has all the commits up to `position`, or the tap has ended.
    pub fn wait_for(&self, position: Position, interrupt: &Interrupt) -> Result<()> {
        self.tap.shared.awaited.notify_one();
        self.tap.stopper.wait_to_reach(position, interrupt)
    }

    pub fn move_to(&mut self, position: Position) {
        self.change_place(|_| position);
    }

    /// What there is after this place, and whether the relation is a view in error.
    pub fn look(&mut self) -> (Found, bool) {
        let buffer = self.tap.shared.buffer.lock();
        self.looked = buffer.reached;
        (buffer.after(self.place), buffer.is_in_error)
    }

    /// Fills an empty portion with the next changes, if there are any, and moves past them.
    pub fn take(&mut self, into: &mut Portion) -> Result<(), Loss> {
        let (mut buffer, old) = (self.tap.shared.buffer.lock(), self.place);
        self.looked = buffer.reached;
        (self.place, self.taken) = buffer.take((old, self.taken), into)?;
        if self.place != old {
            buffer.enter(self.place);
            buffer.leave(old);
        }
        Ok(())
    }

    /// Sleeps for at most `limit`, unless something has happened since the last look. It may return for no reason.
    pub fn sleep(&self, interrupt: &Interrupt, limit: Option<Duration>) -> Result<()> {
        let (Shared { buffer, sleepers, awaited, .. }, id) = (&*self.tap.shared, thread::current().id());
        sleepers.lock().insert(id, thread::current());
        awaited.notify_one();
        let buffer = buffer.lock();
        let is_quiet = buffer.reached == self.looked && buffer.ended.is_none();
        drop(buffer);
        let outcome = if is_quiet { interrupt.sleep(limit) } else { interrupt.check() };
        sleepers.lock().remove(&id);
        outcome
    }

    /// Keeps the relation as it stood at this place, until the place is lost.
    pub fn borrow(&self, contents: Contents) -> Arc<Loan> {
        let (loan, mut loans) = (Arc::new(Mutex::new(Some(contents))), self.tap.shared.loans.lock());
        loans.retain(|(_, loan)| loan.strong_count() > 0);
        loans.push((self.place, Arc::downgrade(&loan)));
        loan
    }

    /// Why its loan has been taken away.
    pub fn loss(&self) -> Loss {
        self.tap.shared.buffer.lock().ending().unwrap_or(Loss::Overrun)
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
    fn fill(&self, mut follower: Follower, interest: Interest, store: &Store) -> Error {
        let (limit, relation) = (self.buffer.lock().limit, follower.id());
        // The last commit from before the end of its latest nap.
        let mut gathered = Position::default();
        while let Some(step) = follower.next() {
            let mut commit = match copy(&step, relation, interest, limit) {
                Ok(commit) => commit,
                Err(error) => return error,
            };
            let error = step.error(relation);
            let is_in_error = error.is_some();
            if interest == Interest::Changes {
                commit.error = error;
            }
            // Readers learn of new columns from the catalog, which a commit publishes just after its rows.
            if store.committed() == commit.position {
                store.settled();
            }
            let mut buffer = self.buffer.lock();
            let lost_before = buffer.lost;
            buffer.is_in_error = is_in_error;
            buffer.push(commit);
            let (lost, reached) = (buffer.lost, buffer.reached);
            drop(buffer);
            // Whoever waits for the feed to get here then finds the commit in the buffer.
            step.finish(None);
            let was_awaited = self.wake();
            if lost > lost_before {
                self.recall_loans(|place| place < lost);
            }
            if !was_awaited && reached >= gathered {
                self.nap();
                gathered = store.committed();
            }
        }
        follower.error().unwrap_or_else(|| Error::internal("a tap has ended for no reason"))
    }

    /// Says whether anybody slept.
    fn wake(&self) -> bool {
        let sleepers = std::mem::take(&mut *self.sleepers.lock());
        sleepers.values().for_each(Thread::unpark);
        !sleepers.is_empty()
    }

    fn nap(&self) {
        let mut sleepers = self.sleepers.lock();
        if sleepers.is_empty() {
            self.awaited.wait_for(&mut sleepers, NAP);
        }
    }

    fn recall_loans(&self, is_due: impl Fn(Position) -> bool) {
        let due = Vec::from_iter(self.loans.lock().extract_if(.., |(place, _)| is_due(*place)));
        due.iter().filter_map(|(_, loan)| loan.upgrade()).for_each(|loan| *loan.lock() = None);
    }
}

/// Stops copying once it is past `limit`, since the buffer will not take such a commit.
fn copy(step: &Step<'_>, relation: TableId, interest: Interest, limit: usize) -> Result<Commit> {
    let (position, bytes) = (step.position(), size_of::<Commit>());
    let mut commit = Commit { position, rows: Vec::new(), gone: Vec::new(), error: None, bytes };
    let mut changes = step.changes(relation);
    while commit.bytes <= limit
        && let Some(change) = changes.advance()?
    {
        let old = change.old.filter(|_| interest == Interest::Changes).map(|record| record.row());
        let new = change.new.map(|record| record.row());
        if old.as_ref().zip(new.as_ref()).is_some_and(|(old, new)| identical(old, new)) {
            continue;
        }
        commit.bytes += old.iter().chain(&new).map(|row| size_of::<Row>() + row_bytes(row)).sum::<usize>();
        commit.gone.extend(old);
        commit.rows.extend(new);
    }
    Ok(commit)
}
