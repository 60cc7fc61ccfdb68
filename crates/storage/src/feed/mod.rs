//! The commits as a live view sees them: a queue that writers fill and one follower empties.
//!
//! A commit tells each view over its tables only where it wrote. The view's **hold** keeps the versions from just
//! before its oldest waiting commit, so its follower can read each row as it was before a step and as it is after.
//! A row that a thousand commits of one step have changed costs one change, and an idle view holds nothing back.
//!
//! A view is complete for a snapshot when no commit at or before that snapshot waits in its queue. Readers wait for
//! that. Its rows are versions stamped with a step's last commit, so it is wrong at positions inside a step, and steps
//! are cut where anybody reads. Say commits 11, 12, 14 and 17 wait, a reader has a snapshot at 13, and 15 is durable:
//!
//! ```text
//! 11, 12    ends at the registered snapshot
//! 14        ends at durable, below which no new snapshot can start
//! 17        alone, since a snapshot may yet stand anywhere above durable
//! ```
//!
//! A view over a view hears of the commits to every table beneath it. Before a step it registers a snapshot at the
//! step's end and waits for its input views like any reader; by then they have passed their own writes on to it.
//!
//! A **tap** is a feed with no view. It takes one durable commit at a time, and so do the views beneath it. A view
//! that has a change stream takes one commit at a time too, and so do those beneath it. So do the views beneath one
//! that cuts its steps in places of its own.
//!
//! No step spans two seconds of the commits' times. So the second in which a view has done something is the same
//! however far behind it was, as after a restart.

mod audience;
mod changes;
mod follower;
mod needs;
mod sharing;
mod step;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex, MutexGuard};
use weir_types::{Error, Interrupt, Result, Timestamp, Type, error};

pub(crate) use self::audience::{Audience, Delivery};
pub use self::changes::{Change, Changes};
pub use self::follower::{Follower, Stopper};
pub use self::needs::ViewNeeds;
pub use self::sharing::Taken;
pub use self::step::Step;
use crate::rows::{Group, Rows};
use crate::store::Shared;
use crate::timeline::{Hold, Timeline};
use crate::{Part, Position, Snapshot, Table, TableDefinition, TableId, TableKind};

/// How far a live view has got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// It is complete up to here.
    pub position: Position,
    /// The commits that wait.
    pub lag: u64,
    pub steps: u64,
    /// What reading it raises.
    pub error: Option<Error>,
    /// Whether it has stopped following for good.
    pub has_failed: bool,
}

pub(crate) struct Feed {
    role: Role,
    inputs: Vec<Input>,
    /// The audiences of all the tables and streams beneath, however deep, and that of the clock if it ticks.
    sources: Vec<Arc<Audience>>,
    /// Those of them that are tables.
    tables: Vec<TableId>,
    covers_stream: bool,
    /// All the views beneath, however deep.
    upstream: Vec<Arc<Feed>>,
    /// The first position at which a view has rows.
    since: OnceLock<Position>,
    limit: usize,
    timeline: Arc<Timeline>,
    state: Mutex<State>,
    /// Wakes the follower.
    work: Condvar,
    /// Wakes those who wait for the follower.
    advanced: Condvar,
}

/// Why a feed takes no more commits.
#[derive(Clone)]
pub(crate) enum Ending {
    Dropped(Error),
    /// Its state is lost.
    Failed(Error),
    /// Its follower has gone, and the last checkpoint must stay so that a restart can bring its state back.
    Stopped(Error),
}

/// What a follower hands a checkpoint.
#[derive(Default)]
pub(crate) struct Saving {
    pub state: Vec<u8>,
    /// The view's rows, if they are to be saved as a table's are.
    pub groups: Vec<(Arc<Group>, Part)>,
}

#[derive(Clone, Copy)]
enum Role {
    View(ViewNeeds),
    Tap { start: Position },
}

struct Input {
    id: TableId,
    view: Option<(Arc<Feed>, Arc<Audience>)>,
}

#[derive(Default)]
struct State {
    /// Ascending. A commit leaves when its step has finished.
    pending: VecDeque<Position>,
    /// Those of the pending commits.
    times: VecDeque<Timestamp>,
    /// For each input, those that no step has taken.
    deliveries: Vec<VecDeque<Delivery>>,
    backlog: usize,
    hold: Option<Hold>,
    /// What the first step reads.
    start: Option<(Snapshot, Vec<Arc<Rows>>)>,
    /// Where the follower starts, and then the end of its last step.
    position: Position,
    steps: u64,
    restored: Option<Vec<u8>>,
    /// Where a checkpoint wants the follower's state.
    wanted: Option<Snapshot>,
    saved: Option<(Position, Saving)>,
    /// What reading raises, from each position on.
    errors: Vec<(Position, Option<Error>)>,
    /// Where each tap and change stream started, that is on this view or above it.
    taps: Vec<Position>,
    /// The audiences of its own change streams.
    outlets: Vec<Arc<Audience>>,
    waiters: usize,
    is_followed: bool,
    /// Whether writers wait as if its backlog were full.
    holds_writers: bool,
    ending: Option<Ending>,
}

impl Ending {
    fn error(&self) -> &Error {
        let (Ending::Dropped(error) | Ending::Failed(error) | Ending::Stopped(error)) = self;
        error
    }
}

impl Feed {
    /// A view's table, whose feed hears nothing until [`Feed::start`]. A restart empties an unlogged input, so state
    /// that rests on one is not kept.
    pub fn view(id: TableId, columns: Vec<Type>, inputs: &[Table], needs: ViewNeeds, shared: &Shared) -> Table {
        let logged = inputs.iter().all(|input| input.definition().logged);
        let feed =
            Feed::new(Role::View(ViewNeeds { keeps_state: needs.keeps_state && logged, ..needs }), inputs, shared);
        Table::new(id, TableDefinition { kind: TableKind::View, logged, columns }, Some(feed), &shared.options.budget)
    }

    /// The caller holds the commit lock, and `start` is the last commit.
    pub fn tap(relation: &Table, start: Position, shared: &Shared) -> Arc<Feed> {
        let tap = Feed::new(Role::Tap { start }, std::slice::from_ref(relation), shared);
        tap.state.lock().position = start;
        tap.upstream.iter().for_each(|view| view.state.lock().taps.push(start));
        tap.audiences().for_each(|audience| audience.add(&tap));
        tap
    }

    /// Queues the first step, at the commit that is being published or at the checkpoint that has been read.
    pub fn start(
        self: &Arc<Self>,
        (position, time): (Position, Timestamp),
        shared: &Shared,
        restored: Option<Vec<u8>>,
    ) {
        self.since.get_or_init(|| position);
        let contents = self.inputs().filter_map(|id| Some(shared.table(id)?.stored().clone())).collect();
        let mut state = self.state.lock();
        state.start = Some((self.timeline.pin(position), contents));
        (state.position, state.restored) = (position, restored);
        self.queue(&mut state, position, time);
        drop(state);
        if self.needs().cuts() {
            self.upstream.iter().for_each(|view| view.state.lock().taps.push(position));
        }
        self.audiences().for_each(|audience| audience.add(self));
    }

    pub fn inputs(&self) -> impl ExactSizeIterator<Item = TableId> {
        self.inputs.iter().map(|input| input.id)
    }

    pub fn starts_after(&self, position: Position) -> bool {
        self.since.get().is_some_and(|since| *since > position)
    }

    /// The tables beneath, however deep, without the streams.
    pub fn tables(&self) -> &[TableId] {
        &self.tables
    }

    pub fn covers_stream(&self) -> bool {
        self.covers_stream
    }

    /// Greater than that of each of its inputs.
    pub fn depth(&self) -> usize {
        self.upstream.len() + 1
    }

    pub fn keeps_state(&self) -> bool {
        self.needs().keeps_state
    }

    pub fn needs(&self) -> ViewNeeds {
        if let Role::View(needs) = self.role { needs } else { ViewNeeds::default() }
    }

    pub fn wait_to_read(&self, position: Position, interrupt: &Interrupt) -> Result<()> {
        self.wait_until(|state| state.has_reached(position), || interrupt.check())?
            .error_at(position)
            .map_or(Ok(()), Err)
    }

    /// Gives the ending, if the feed has had one.
    pub fn wait_to_reach(&self, position: Position, interrupt: &Interrupt) -> Result<Option<Ending>> {
        Ok(self.wait_until(|state| state.has_reached(position), || interrupt.check())?.ending.clone())
    }

    /// Whether a table or stream lies beneath.
    pub fn hears(&self, audience: &Arc<Audience>) -> bool {
        self.sources.iter().any(|source| Arc::ptr_eq(source, audience))
    }

    /// Whether each of its steps is somebody's news.
    pub fn is_watched(&self) -> bool {
        !self.state.lock().taps.is_empty()
    }

    /// Hears of a change stream that gets what comes after `start`.
    pub fn add_outlet(&self, stream: &Arc<Audience>, start: Position) {
        self.state.lock().outlets.push(stream.clone());
        self.upstream.iter().map(Arc::as_ref).chain([self]).for_each(|view| view.state.lock().taps.push(start));
    }

    pub fn remove_outlet(&self, stream: &Arc<Audience>, start: Position) {
        self.state.lock().outlets.retain(|outlet| !Arc::ptr_eq(outlet, stream));
        self.upstream.iter().map(Arc::as_ref).chain([self]).for_each(|view| view.forget_tap(start));
    }

    pub fn hold_writers(&self, holds: bool) {
        self.state.lock().holds_writers = holds;
        self.advanced.notify_all();
    }

    /// Whether it is running, and has finished every commit so far.
    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.pending.is_empty() && state.ending.is_none()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.state.lock().ending.clone()
    }

    pub fn progress(&self) -> Progress {
        let committed = self.timeline.committed();
        let state = self.state.lock();
        let idle = if state.ending.is_some() { state.position } else { committed };
        Progress {
            position: state.pending.front().map_or(idle, |next| next.previous()),
            lag: state.pending.len() as u64,
            steps: state.steps,
            error: state.error_at(Position::PENDING),
            has_failed: state.ending.is_some(),
        }
    }

    /// Whether a checkpoint can expect an answer from this view.
    pub fn can_save(&self) -> bool {
        let answers = |feed: &Feed| {
            let state = feed.state.lock();
            state.ending.as_ref().map_or(state.is_followed, |ending| !matches!(ending, Ending::Stopped(_)))
        };
        !self.holds_checkpoints() || (answers(self) && self.upstream.iter().all(|view| answers(view)))
    }

    /// Whether a checkpoint at `position` would not wait for this view, once `patience` has run out or before.
    pub fn catches_up(&self, position: Position, patience: &Interrupt) -> bool {
        !self.holds_checkpoints() || self.wait_until(|state| state.has_reached(position), || patience.check()).is_ok()
    }

    /// Asks for the follower's state at `snapshot`, which is at the last commit. The caller holds the commit lock.
    pub fn ask_to_save(&self, snapshot: &Snapshot) {
        let mut state = self.state.lock();
        if self.keeps_state() && state.ending.is_none() {
            (state.wanted, state.saved) = (Some(snapshot.clone()), None);
            self.work.notify_one();
        }
    }

    /// `None` if the view is to be built anew after a restart, and empty if it has failed and lost its state.
    pub fn wait_for_save(&self, position: Position, interrupt: &Interrupt) -> Result<Option<Saving>> {
        if !self.keeps_state() {
            return Ok(None);
        }
        let mut state = self.wait_until(|state| state.wanted.is_none(), || interrupt.check())?;
        match (state.saved.take(), &state.ending) {
            (Some((at, saving)), _) if at == position => Ok(Some(saving)),
            (_, Some(Ending::Stopped(_))) => {
                Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "a live view has stopped, so its state cannot be saved"))
            }
            (_, Some(Ending::Failed(_))) => Ok(Some(Saving::default())),
            _ => Ok(None),
        }
    }

    /// Frees all that the feed holds back. The first ending stands.
    pub fn end(&self, ending: Ending) {
        let mut state = self.state.lock();
        if state.ending.is_some() {
            return;
        }
        let (position, steps, waiters, saved) = (state.position, state.steps, state.waiters, state.saved.take());
        let outlets = std::mem::take(&mut state.outlets);
        let ended = State { position, steps, waiters, saved, outlets, ending: Some(ending), ..State::default() };
        let _freed = std::mem::replace(&mut *state, ended);
        drop(state);
        self.work.notify_one();
        self.advanced.notify_all();
        self.audiences().for_each(|audience| audience.remove(self));
        let start = match self.role {
            Role::Tap { start } => Some(start),
            Role::View(needs) => self.since.get().copied().filter(|_| needs.cuts()),
        };
        if let Some(start) = start {
            self.upstream.iter().for_each(|view| view.forget_tap(start));
        }
    }

    fn forget_tap(&self, start: Position) {
        let taps = &mut self.state.lock().taps;
        taps.iter().position(|tap| *tap == start).map(|at| taps.swap_remove(at));
    }

    fn holds_checkpoints(&self) -> bool {
        self.keeps_state() || !self.state.lock().outlets.is_empty()
    }

    fn new(role: Role, tables: &[Table], shared: &Shared) -> Arc<Feed> {
        let (mut inputs, mut sources, mut upstream) = (Vec::new(), Vec::new(), Vec::new());
        let mut beneath = Vec::new();
        for table in tables {
            beneath.extend(table.feed().into_iter().flat_map(|feed| feed.tables()));
            beneath.extend((table.kind() == TableKind::Table).then(|| table.id()));
            let view = table.feed().map(|feed| (feed.clone(), table.audience().clone()));
            match table.feed() {
                Some(feed) => {
                    sources.extend(feed.sources.iter().cloned());
                    upstream.extend(feed.upstream.iter().chain([feed]).cloned());
                }
                None => sources.push(table.audience().clone()),
            }
            inputs.push(Input { id: table.id(), view });
        }
        sources.extend(matches!(role, Role::View(needs) if needs.ticks).then(|| shared.clock.clone()));
        let covers_stream =
            tables.iter().any(|it| it.feed().map_or(it.kind() != TableKind::Table, |view| view.covers_stream));
        beneath.sort_unstable();
        beneath.dedup();
        inputs.sort_by_key(|input| input.id);
        inputs.dedup_by_key(|input| input.id);
        let state = State { deliveries: vec![VecDeque::new(); inputs.len()], ..State::default() };
        Arc::new(Feed {
            role,
            inputs,
            sources: distinct(sources),
            tables: beneath,
            covers_stream,
            upstream: distinct(upstream),
            since: OnceLock::new(),
            limit: shared.options.backlog,
            timeline: shared.timeline.clone(),
            state: Mutex::new(state),
            work: Condvar::new(),
            advanced: Condvar::new(),
        })
    }

    fn is_tap(&self) -> bool {
        matches!(self.role, Role::Tap { .. })
    }

    fn audiences(&self) -> impl Iterator<Item = &Arc<Audience>> {
        self.sources.iter().chain(self.inputs.iter().filter_map(|input| Some(&input.view.as_ref()?.1)))
    }

    fn announce(&self, position: Position, time: Timestamp, delivery: Option<&Delivery>) {
        let mut state = self.state.lock();
        if self.is_tap() && state.backlog > self.limit && state.pending.back() != Some(&position) {
            drop(state);
            return self.end(Ending::Failed(error!(PROGRAM_LIMIT_EXCEEDED, "the reader has fallen too far behind")));
        }
        if state.ending.is_none() {
            self.queue(&mut state, position, time);
            delivery.into_iter().for_each(|delivery| self.deliver(&mut state, delivery));
        }
    }

    fn queue(&self, state: &mut State, position: Position, time: Timestamp) {
        if state.pending.is_empty() {
            state.hold = Some(self.timeline.hold(position.previous()));
            self.work.notify_one();
        }
        if state.pending.back() != Some(&position) {
            state.pending.push_back(position);
            state.times.push_back(time);
            state.backlog += 1;
        }
    }

    fn deliver(&self, state: &mut State, delivery: &Delivery) {
        let input = self.inputs.binary_search_by_key(&delivery.rows.shape.id, |input| input.id);
        // A view that is behind may pass on a step from before this feed's start.
        if let Some(at) = input.ok().filter(|_| state.ending.is_none() && delivery.position > state.position) {
            state.backlog += delivery.weight;
            state.deliveries[at].push_back(delivery.clone());
        }
    }

    /// Also in the views over its change streams, which its follower fills without waiting.
    fn wait_for_room(&self, interrupt: &Interrupt) -> Result<()> {
        let has_room = |state: &State| self.is_tap() || (state.backlog <= self.limit && !state.holds_writers);
        let outlets = self.wait_until(has_room, || interrupt.check())?.outlets.clone();
        outlets.iter().try_for_each(|outlet| outlet.wait_for_room(interrupt))
    }

    /// Hurries the follower until `is_done` or the feed ends. `check` can give up, and runs with no latch held.
    fn wait_until(
        &self,
        is_done: impl Fn(&State) -> bool,
        check: impl Fn() -> Result<()>,
    ) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        while state.ending.is_none() && !is_done(&state) {
            state.waiters += 1;
            self.work.notify_one();
            self.advanced.wait_for(&mut state, Interrupt::POLL);
            let checked = MutexGuard::unlocked(&mut state, &check);
            state.waiters -= 1;
            checked?;
        }
        Ok(state)
    }
}

impl State {
    fn has_reached(&self, position: Position) -> bool {
        self.pending.front().is_none_or(|next| *next > position)
    }

    fn error_at(&self, position: Position) -> Option<Error> {
        match &self.ending {
            Some(ending) => Some(ending.error().clone()),
            None => self.errors.iter().rfind(|(from, _)| *from <= position)?.1.clone(),
        }
    }
}

fn distinct<T>(mut items: Vec<Arc<T>>) -> Vec<Arc<T>> {
    items.sort_by_key(Arc::as_ptr);
    items.dedup_by(|a, b| Arc::ptr_eq(a, b));
    items
}
