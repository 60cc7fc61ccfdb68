//! One definition of a dataflow while it runs: where each lane stands, and the means to wait for it or to stop it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use weir_plan::ObjectId;
use weir_storage::{Access, Bell, Consumer, Position, Store, TableId};
use weir_types::{Error, Interrupt, Result, error};

use super::intake::Cursor;
use super::progress;
use super::verdict::{self, Failure, Ruling};
use crate::catalog::Dataflow;

/// How long a change waits for a replay that commits nothing.
const REPLAY_PATIENCE: Duration = Duration::from_secs(1);

pub struct Flow {
    pub definition: Arc<Dataflow>,
    pub database: ObjectId,
    pub(super) posts: Vec<Post>,
    /// They outlast a change of the definition.
    pub(super) counters: Arc<Mutex<Counters>>,
    /// With weak recovery, it may have run the batches up to here before the restart.
    replay_end: Option<Position>,
}

/// A lane, as others see it.
pub(super) struct Post {
    pub bell: Arc<Bell>,
    /// One for each input, unless that has been dropped.
    pub consumers: Vec<Option<Consumer>>,
    pub standing: Mutex<Standing>,
    pub changed: Condvar,
}

#[derive(Default)]
pub(super) struct Standing {
    pub cursor: Cursor,
    /// It has dealt with all that was committed up to here.
    pub done: Position,
    pub failure: Option<Failure>,
    /// Whether it has no thread, and will get none.
    pub has_ended: bool,
    /// That of its session.
    interrupt: Option<Interrupt>,
    /// How many transactions want it out of their way.
    holds: usize,
    /// Whether it may have locks, or be waiting for one.
    has_turn: bool,
    is_retired: bool,
}

/// Since the server started.
#[derive(Clone, Default)]
pub struct Counters {
    pub batches: u64,
    pub rows: u64,
    pub commits: u64,
    pub conflicts: u64,
    pub rejects: u64,
    /// The last batch that `on_error = 'skip'` has passed over.
    pub skipped: Option<Failure>,
    /// The streams and watched tables that it has written, each with the last such commit.
    pub outputs: BTreeMap<TableId, Position>,
}

/// A row of `sys.dataflows`.
#[derive(Default)]
pub struct Status {
    pub has_failed: bool,
    pub lag: u64,
    pub failure: Option<Failure>,
    pub counters: Counters,
}

/// While it lasts, no lane begins anything.
pub struct Hold(Arc<Flow>);

impl Flow {
    /// `restart` is the last commit, if the database is being opened.
    pub(super) fn new(
        definition: Arc<Dataflow>,
        database: ObjectId,
        old: Option<&Arc<Flow>>,
        restart: Option<Position>,
        store: &Store,
    ) -> Arc<Flow> {
        let posts = || old.into_iter().flat_map(|old| &old.posts);
        let floor = posts().flat_map(|post| post.consumers.iter().flatten()).map(Consumer::floor).min();
        let done = posts().map(|post| post.standing.lock().cursor.done).min().unwrap_or_default();
        let post = |_| {
            let bell = Arc::<Bell>::default();
            let inputs = definition.inputs.iter().map(|input| (TableId(input.stream.0), input.since));
            let consume =
                |(stream, since): (_, Position)| store.consume(stream, since.max(floor.unwrap_or(since)), &bell);
            let standing = Mutex::new(Standing { cursor: Cursor { done, ..Cursor::default() }, ..Standing::default() });
            Post { consumers: inputs.map(consume).map(Result::ok).collect(), bell, standing, changed: Condvar::new() }
        };
        let is_ahead = |end: &Position| posts().any(|post| post.standing.lock().done < *end);
        let replay_end = restart.or_else(|| old?.replay_end.filter(is_ahead)).filter(|_| definition.is_weak());
        let counters = old.map(|old| old.counters.clone()).unwrap_or_default();
        counters.lock().skipped = None;
        Arc::new(Flow { posts: (0..definition.lanes).map(post).collect(), definition, database, counters, replay_end })
    }

    /// Undoes what the lanes are in the middle of, however long that would have run. They take it up again afterwards.
    ///
    /// It returns once they have let go. Until then one may seem to wait for the caller, and so to be in a deadlock.
    pub fn hold(self: &Arc<Flow>, interrupt: &Interrupt) -> Result<Hold> {
        self.posts.iter().for_each(|post| post.stop(|standing| standing.holds += 1));
        let hold = Hold(self.clone());
        for post in &self.posts {
            let mut standing = post.standing.lock();
            while standing.has_turn && !standing.has_ended {
                interrupt.check()?;
                post.changed.wait_for(&mut standing, Interrupt::POLL);
            }
        }
        Ok(hold)
    }

    /// Waits until it has made again all that the restart has taken back, which a change would otherwise lose or alter.
    /// It gives up on a replay that stands still, since that may be waiting for the caller's own locks.
    pub fn finish_replay(&self, interrupt: &Interrupt) -> Result<()> {
        let Some(end) = self.replay_end else { return Ok(()) };
        let (mut commits, mut since) = (0, Instant::now());
        for post in &self.posts {
            while !post.has_reached(end) {
                interrupt.check()?;
                let now = self.counters.lock().commits;
                if std::mem::replace(&mut commits, now) != now {
                    since = Instant::now();
                } else if since.elapsed() > REPLAY_PATIENCE {
                    let name = &self.definition.name;
                    return Err(error!(OBJECT_IN_USE, "dataflow \"{name}\" is still catching up after a restart")
                        .with_detail("Its recovery is weak, so it must run its latest batches again as it did before.")
                        .with_hint("CALL sys.drain() first, or pause it to make the change where it stands."));
                }
            }
        }
        Ok(())
    }

    pub fn status(&self, store: &Store, interrupt: &Interrupt) -> Result<Status> {
        let (snapshot, mut lag, mut failure) = (store.begin(interrupt).start_statement(Access::Write), 0, None);
        let mut cursors = Vec::new();
        for post in &self.posts {
            let standing = post.standing.lock();
            failure = failure.or_else(|| standing.failure.clone());
            cursors.push(standing.cursor.clone());
        }
        let slowest = cursors.into_iter().min_by_key(|cursor| cursor.done).unwrap_or_default();
        for input in &self.definition.inputs {
            let Some(stream) = store.table(TableId(input.stream.0)) else { continue };
            // No more changes come from a live view that has failed.
            let ended = store.wait_for_changes(stream.id(), Position::default(), interrupt).err();
            failure = failure.or(ended.map(Failure::of_lane));
            let waiting = stream.rows_after(&snapshot, slowest.done.max(input.since))?;
            let begun = slowest.offset(input.stream).map(|offset| stream.last_offset().saturating_sub(offset as u64));
            lag += waiting.min(begun.unwrap_or(waiting));
        }
        let counters = self.counters.lock().clone();
        Ok(Status {
            has_failed: failure.is_some(),
            lag,
            failure: failure.or_else(|| counters.skipped.clone()),
            counters,
        })
    }

    pub(super) fn retire(&self) {
        self.posts.iter().for_each(|post| post.stop(|standing| standing.is_retired = true));
    }

    /// After a restart, a batch that had failed may have gone with its unlogged stream. If not, it fails again.
    pub(super) fn forget_lost_failures(&self, store: &Store) -> Result<()> {
        let mut streams = self.definition.inputs.iter().filter_map(|input| store.table(TableId(input.stream.0)));
        if streams.all(|stream| stream.definition().logged) {
            return Ok(());
        }
        let mut transaction = store.begin(&Interrupt::default());
        verdict::overrule(&mut transaction, &self.definition, false)?;
        transaction.commit().map(drop)
    }

    /// Reads where the lanes stand. Gives those that have work to do.
    pub(super) fn recall(&self, store: &Store) -> Vec<usize> {
        let (definition, snapshot) = (&self.definition, store.begin(&Interrupt::default()).latest());
        let stored = progress::cursors(definition, store, &snapshot)
            .and_then(|cursors| Ok((cursors, verdict::read(definition, store, &snapshot)?)));
        let mut lanes = Vec::new();
        for (number, post) in self.posts.iter().enumerate() {
            let (cursors, verdicts) = match &stored {
                Ok(stored) => stored,
                Err(error) => {
                    post.end(Some(Failure::of_lane(error.clone())));
                    continue;
                }
            };
            self.advance(number, &cursors[number], snapshot.position());
            let failed = verdicts.iter().find(|it| it.lane == number && it.ruling == Ruling::Failed);
            post.standing.lock().failure = failed.map(|verdict| verdict.failure.clone());
            // With weak recovery, the batches before the one that failed may have to run again.
            match definition.is_paused || (failed.is_some() && !definition.is_weak()) {
                true => post.end(None),
                false => lanes.push(number),
            }
        }
        lanes
    }

    /// Says that a lane's cursor has been stored by the commit at `position`, or before.
    pub(super) fn advance(&self, lane: usize, cursor: &Cursor, position: Position) {
        for consumer in self.posts[lane].consumers.iter().flatten() {
            match self.definition.is_weak() {
                true => consumer.release_when_saved(cursor.done, position),
                false => consumer.release(cursor.done),
            }
        }
        self.posts[lane].standing.lock().cursor.clone_from(cursor);
    }

    /// Waits until each lane has dealt with the commits up to `position`. False if this definition has been replaced.
    pub(super) fn wait(&self, position: Position, interrupt: &Interrupt) -> Result<Result<bool, Error>> {
        let mut failure = None;
        for post in self.posts.iter().filter(|_| !self.definition.is_paused) {
            let mut standing = post.standing.lock();
            while !standing.is_retired
                && !standing.has_ended
                && (standing.done < position || standing.failure.is_some())
            {
                post.bell.hurry();
                post.changed.wait_for(&mut standing, Interrupt::POLL);
                interrupt.check()?;
            }
            if standing.is_retired {
                return Ok(Ok(false));
            }
            failure = failure.or_else(|| standing.failure.as_ref().map(|it| it.raised(&self.definition.name)));
        }
        Ok(failure.map_or(Ok(true), Err))
    }
}

impl Post {
    /// Waits until nobody holds the lane, and gives the interrupt for its next session. `None` if it is to end.
    pub fn next_turn(&self) -> Option<Interrupt> {
        let mut standing = self.standing.lock();
        standing.has_turn = false;
        self.changed.notify_all();
        while standing.holds > 0 && !standing.is_retired {
            self.changed.wait(&mut standing);
        }
        standing.has_turn = !standing.is_retired;
        (!standing.is_retired).then(|| standing.interrupt.insert(Interrupt::default()).clone())
    }

    /// Whether its session has been ended to make way, and not for any fault.
    pub fn must_yield(&self) -> bool {
        self.standing.lock().interrupt.is_none()
    }

    pub fn reach(&self, done: Position) {
        let mut standing = self.standing.lock();
        standing.done = standing.done.max(done);
        self.changed.notify_all();
    }

    pub fn end(&self, failure: Option<Failure>) {
        let mut standing = self.standing.lock();
        (standing.has_ended, standing.failure) = (true, failure.or(standing.failure.take()));
        self.changed.notify_all();
    }

    /// Says whether it has got to `position`, or never will. If neither, it waits a little.
    fn has_reached(&self, position: Position) -> bool {
        let mut standing = self.standing.lock();
        let is_over = standing.done >= position || standing.has_ended || standing.is_retired;
        if !is_over {
            self.bell.hurry();
            self.changed.wait_for(&mut standing, Interrupt::POLL);
        }
        is_over
    }

    fn stop(&self, mark: impl FnOnce(&mut Standing)) {
        let mut standing = self.standing.lock();
        mark(&mut standing);
        standing.interrupt.take().iter().for_each(Interrupt::terminate);
        self.changed.notify_all();
        self.bell.hurry();
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        for post in &self.0.posts {
            post.standing.lock().holds -= 1;
            post.changed.notify_all();
        }
    }
}
