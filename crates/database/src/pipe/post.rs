//! One definition of a pipe while it runs: how it is doing, and the means to wait for it or to stop it.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};
use weir_plan::ObjectId;
use weir_storage::{Bell, Consumer, Position, Snapshot, Store, Table, TableId};
use weir_types::{Clock, Error, Interrupt, Result, SystemClock, Timestamp};

use super::state;
use crate::catalog::{Address, Catalog, Duty, Pipe, SUPERUSER};
use crate::matcher::Shelf;

pub struct Post {
    pub pipe: Arc<Pipe>,
    pub database: ObjectId,
    pub(super) owner: ObjectId,
    pub address: Option<Address>,
    /// A matcher's index, which outlasts its workers and its definitions.
    pub shelf: Arc<Shelf>,
    pub(super) bell: Arc<Bell>,
    /// One for each input, unless that has been dropped.
    pub(super) consumers: Vec<Option<Consumer>>,
    pub(super) standing: Mutex<Standing>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Standing {
    pub status: Status,
    /// It has dealt with all that its inputs had got by this commit.
    pub reached: Position,
    /// What `sys.drain` has last waited for.
    pub awaited: Position,
    /// A sink's table or view as of the commit that has made its change stream, until a worker has copied that.
    pub cut: Option<(Table, Snapshot)>,
    /// Whether a worker has reported.
    pub has_started: bool,
    /// That of the definition before, whose thread must end first.
    earlier: Option<Arc<Post>>,
    /// That of its worker.
    interrupt: Option<Interrupt>,
    /// How many transactions want it out of their way.
    holds: usize,
    has_turn: bool,
    has_ended: bool,
    is_retired: bool,
}

/// A row of `sys.sources` or `sys.sinks`. The counts are since the server started.
#[derive(Clone, Default)]
pub struct Status {
    pub has_failed: bool,
    /// Why it has failed or, until it works again, why its last try did.
    pub error: Option<Error>,
    /// What waits upstream of a source, with its unit.
    pub lag: Option<(u64, &'static str)>,
    /// How far it has got, in the other system's terms.
    pub position: Option<String>,
    pub rows: u64,
    pub rejects: u64,
    pub retries: u64,
    /// When it last moved a row.
    pub moved: Option<Timestamp>,
}

/// While it lasts, no worker starts.
pub struct Hold(Arc<Post>);

impl Post {
    pub(super) fn new(
        pipe: &Arc<Pipe>,
        catalog: &Catalog,
        earlier: Option<&Arc<Post>>,
        store: &Store,
        position: Option<Position>,
    ) -> Arc<Post> {
        let (bell, mut standing) = (Arc::<Bell>::default(), Standing::default());
        let mut consumers = Vec::new();
        for input in &pipe.inputs {
            let mut kept = earlier.into_iter().flat_map(|it| it.pipe.inputs.iter().zip(&it.consumers));
            let kept = kept.find(|(own, _)| own.stream == input.stream).and_then(|(_, it)| it.as_ref());
            let floor = match (kept, position) {
                (Some(kept), _) => kept.floor(),
                (None, None) => state::stored_floor(pipe, input.stream, store).unwrap_or_default(),
                (None, Some(position)) => {
                    let is_cut = pipe.duty == Duty::Sink && catalog.change_stream(input.stream).is_some();
                    let relation = store.table(TableId(pipe.end.0)).filter(|_| is_cut && !pipe.is_paused);
                    standing.cut = relation.map(|relation| (relation, store.snapshot_behind(position)));
                    Position::default()
                }
            };
            consumers.push(store.consume(TableId(input.stream.0), floor.max(input.since), &bell).ok());
        }
        standing.earlier = earlier.cloned();
        if let Some(earlier) = earlier {
            standing.status = Status { has_failed: false, error: None, ..earlier.status() };
        }
        Arc::new(Post {
            pipe: pipe.clone(),
            database: catalog.database,
            owner: owner(pipe, catalog),
            address: catalog.address_of(pipe),
            shelf: earlier.map(|earlier| earlier.shelf.clone()).unwrap_or_default(),
            bell,
            consumers,
            standing: Mutex::new(standing),
            changed: Condvar::new(),
        })
    }

    pub fn status(&self) -> Status {
        self.standing.lock().status.clone()
    }

    /// For each of its inputs, the last commit whose rows it is done with.
    pub fn floors(&self) -> impl Iterator<Item = (ObjectId, Position)> {
        let consumers = self.pipe.inputs.iter().zip(&self.consumers);
        consumers.filter_map(|(input, consumer)| Some((input.stream, consumer.as_ref()?.floor())))
    }

    /// Ends its worker, and returns once that has let go of its locks and its link.
    pub fn hold(self: Arc<Post>, interrupt: &Interrupt) -> Result<Hold> {
        self.stop(|standing| standing.holds += 1);
        let hold = Hold(self.clone());
        self.wait_until(interrupt, |standing| !standing.has_turn).map(|_| hold)
    }

    /// Waits until it has dealt with the commits up to `position`, or has failed. False if its definition is no more.
    pub fn wait(&self, position: Position, interrupt: &Interrupt) -> Result<Result<bool, Error>> {
        let mut standing = self.standing.lock();
        standing.awaited = standing.awaited.max(position);
        drop(standing);
        self.bell.hurry();
        let standing = self.wait_until(interrupt, |it| {
            it.is_retired || it.has_ended || it.status.has_failed || it.reached >= position
        })?;
        let failure = standing.status.error.clone().filter(|_| standing.status.has_failed && !standing.is_retired);
        Ok(failure.map_or(Ok(!standing.is_retired), Err))
    }

    /// Waits until its first worker has said that it works, or has failed.
    pub(super) fn await_start(&self, interrupt: &Interrupt) {
        let is_over = |it: &Standing| {
            it.has_started || it.is_retired || it.has_ended || it.holds > 0 || it.status.error.is_some()
        };
        drop(self.wait_until(interrupt, is_over));
    }

    pub(super) fn is_current(&self, catalog: &Catalog) -> bool {
        catalog.pipe(self.pipe.id).is_some_and(|now| Arc::ptr_eq(now, &self.pipe))
            && self.owner == owner(&self.pipe, catalog)
            && self.address == catalog.address_of(&self.pipe)
    }

    pub(super) fn retire(&self) {
        self.stop(|standing| standing.is_retired = true);
    }

    /// Waits until nothing is in a worker's way, and gives its interrupt. `None` if there is to be none.
    pub(super) fn next_turn(&self) -> Option<Interrupt> {
        let earlier = self.standing.lock().earlier.take();
        if let Some(earlier) = earlier {
            // Whoever holds this one has then stopped that too.
            self.standing.lock().has_turn = true;
            drop(earlier.wait_until(&Interrupt::default(), |standing| standing.has_ended));
        }
        let mut standing = self.standing.lock();
        standing.has_turn = false;
        self.changed.notify_all();
        while standing.holds > 0 && !standing.is_retired {
            self.changed.wait(&mut standing);
        }
        standing.has_turn = !standing.is_retired && !self.pipe.is_paused;
        standing.has_turn.then(|| standing.interrupt.insert(Interrupt::default()).clone())
    }

    /// Whether its worker has been ended to make way, and not for any fault.
    pub(super) fn must_yield(&self) -> bool {
        self.standing.lock().interrupt.is_none()
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut Standing)) {
        change(&mut self.standing.lock());
        self.changed.notify_all();
    }

    pub(super) fn end(&self, failure: Option<Error>) {
        self.update(|standing| {
            (standing.has_ended, standing.has_turn, standing.cut) = (true, false, None);
            (standing.status.has_failed, standing.status.error) = (failure.is_some(), failure);
        });
    }

    fn stop(&self, mark: impl FnOnce(&mut Standing)) {
        self.update(|standing| {
            mark(standing);
            standing.interrupt.take().iter().for_each(Interrupt::terminate);
        });
        self.bell.hurry();
    }

    fn wait_until(
        &self,
        interrupt: &Interrupt,
        is_over: impl Fn(&Standing) -> bool,
    ) -> Result<MutexGuard<'_, Standing>> {
        let mut standing = self.standing.lock();
        while !is_over(&standing) {
            interrupt.check()?;
            self.changed.wait_for(&mut standing, Interrupt::POLL);
        }
        Ok(standing)
    }
}

impl Status {
    pub(super) fn count(&mut self, rows: u64, rejects: u64) {
        (self.rows, self.rejects) = (self.rows + rows, self.rejects + rejects);
        if rows > 0 {
            self.moved = Some(SystemClock.now());
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.update(|standing| standing.holds -= 1);
    }
}

fn owner(pipe: &Pipe, catalog: &Catalog) -> ObjectId {
    match pipe.duty {
        Duty::Source | Duty::Sink => catalog.owner(pipe.id),
        Duty::View | Duty::Matcher => catalog.owner(pipe.end),
        Duty::Remnant { .. } => SUPERUSER,
    }
}
