//! The end of a feed that waits for commits, and cuts them into steps.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;
use weir_types::{Error, Interrupt, Result, Timestamp, error};

use super::{Delivery, Ending, Feed, Saving, State, Step};
use crate::rows::{Rows, Write};
use crate::store::Shared;
use crate::{Position, Snapshot, Table, TableId};

/// How long commits gather while nobody waits for the view. It spares writers a wake-up each, and merges their changes.
const NAP: Duration = Duration::from_millis(4);

/// Follows the commits to a view's inputs, in order, on one thread.
///
/// Dropping it stops the view, and its readers get an error. If the view keeps state, no checkpoint can be written
/// after that, since a restart needs the last one and the log to bring the state back.
pub struct Follower {
    pub(super) shared: Arc<Shared>,
    pub(super) feed: Arc<Feed>,
    /// `None` for a tap.
    pub(super) view: Option<Table>,
    pub(super) is_in_step: bool,
}

/// Ends a follower, or waits for it, from another thread.
#[derive(Clone)]
pub struct Stopper(Arc<Feed>);

pub(super) struct Span {
    /// The inputs as of `before` are what earlier steps have given.
    pub(super) before: Position,
    pub(super) last: Position,
    /// That of the commit at `last`.
    pub(super) time: Timestamp,
    pub(super) kind: Kind,
    /// Keeps the input views from stepping across `last`.
    _cut: Option<Snapshot>,
}

pub(super) enum Kind {
    First(Vec<Arc<Rows>>),
    /// For each input.
    Commits(Vec<Vec<Delivery>>),
    Save,
}

impl Follower {
    /// The view, or the tapped relation.
    pub fn id(&self) -> TableId {
        self.view.as_ref().map_or_else(|| self.feed.inputs[0].id, Table::id)
    }

    /// Where it starts, and then the end of its last step.
    pub fn position(&self) -> Position {
        self.feed.state.lock().position
    }

    /// Takes the state that a checkpoint saved at the position of the first step. The view's table starts empty
    /// unless its rows were saved too. An empty state says that the view had failed by then, so that what it knew is lost.
    pub fn saved(&mut self) -> Option<Vec<u8>> {
        self.feed.state.lock().restored.take()
    }

    /// Waits for the next step. `None` once the feed has ended.
    #[expect(clippy::should_implement_trait, reason = "a step borrows its follower, which no iterator can lend")]
    pub fn next(&mut self) -> Option<Step<'_>> {
        if self.is_in_step {
            self.feed.end(Ending::Failed(Error::internal("a live view left a step unfinished")));
        }
        loop {
            let mut span = self.wait_for_span()?;
            self.gather(&mut span)?;
            if self.view.is_some() || self.is_news(&span) {
                self.is_in_step = true;
                return Some(Step::new(self, span));
            }
            self.feed.advance(&span, None, None);
        }
    }

    /// Why the feed has ended, if it has.
    pub fn error(&self) -> Option<Error> {
        self.feed.ending_error()
    }

    pub fn stopper(&self) -> Stopper {
        Stopper(self.feed.clone())
    }

    /// Gives up. Reading the view raises `error` until the store is opened again, and it holds nothing back.
    pub fn fail(self, error: Error) {
        self.feed.end(Ending::Failed(error));
    }

    pub(crate) fn new(shared: Arc<Shared>, feed: Arc<Feed>, view: Option<Table>) -> Result<Follower> {
        if std::mem::replace(&mut feed.state.lock().is_followed, true) {
            return Err(Error::internal("a live view can have only one follower"));
        }
        Ok(Follower { shared, feed, view, is_in_step: false })
    }

    fn wait_for_span(&self) -> Option<Span> {
        let (feed, timeline) = (&*self.feed, &self.shared.timeline);
        let (mut state, mut has_napped) = (feed.state.lock(), false);
        while state.ending.is_none() {
            if let Some(wanted) = state.wanted.clone().filter(|wanted| state.has_reached(wanted.position())) {
                let last = wanted.position();
                return Some(Span {
                    before: last,
                    last,
                    time: Timestamp::default(),
                    kind: Kind::Save,
                    _cut: Some(wanted),
                });
            }
            let Some(next) = state.pending.front().copied() else {
                feed.work.wait(&mut state);
                continue;
            };
            let is_awaited = state.waiters > 0 || state.wanted.is_some();
            let ready = match (feed.is_tap(), is_awaited) {
                (true, _) => timeline.durable().min(timeline.committed()),
                (false, true) => timeline.committed(),
                (false, false) => timeline.readable(),
            };
            if !(has_napped || is_awaited || feed.is_tap() || !state.taps.is_empty() || state.start.is_some()) {
                feed.work.wait_for(&mut state, NAP);
                has_napped = true;
            } else if next <= ready {
                return Some(feed.cut(&mut state, next));
            } else {
                MutexGuard::unlocked(&mut state, || self.wait_durable(next));
            }
        }
        None
    }

    fn wait_durable(&self, position: Position) {
        if position > self.shared.timeline.committed() {
            // Its commit is still under way, and holds this lock.
            drop(self.shared.ledger.lock());
        } else if let Err(error) = self.shared.wait_durable(position) {
            self.feed.end(Ending::Stopped(error));
        }
    }

    /// Waits for the input views, and takes what the span covers.
    fn gather(&self, span: &mut Span) -> Option<()> {
        let check = || self.feed.ending_error().map_or(Ok(()), Err);
        for (view, _) in self.feed.inputs.iter().filter_map(|input| input.view.as_ref()) {
            let ending = view.wait_until(|state| state.has_reached(span.last), check).ok()?.ending.clone();
            // State that rests on a view which has merely stopped must not be saved as if that view had failed.
            if let Some(stopped @ Ending::Stopped(_)) = ending {
                self.feed.end(stopped);
            }
        }
        let mut state = self.feed.state.lock();
        if let Kind::Commits(taken) = &mut span.kind {
            for queue in &mut state.deliveries {
                let count = queue.partition_point(|delivery| delivery.position <= span.last);
                taken.push(queue.drain(..count).collect());
            }
        }
        state.ending.is_none().then_some(())
    }

    /// Whether a tap has something to tell: a commit beneath a view need not have changed it.
    fn is_news(&self, span: &Span) -> bool {
        let has_error = |position| self.feed.input_error(self.id(), position).is_some();
        span.deliveries().next().is_some() || has_error(span.before) || has_error(span.last)
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let has_panicked = std::thread::panicking();
        self.feed.end(if has_panicked {
            Ending::Failed(Error::internal("the live view has crashed"))
        } else {
            stopped()
        });
    }
}

impl Stopper {
    pub fn stop(&self) {
        self.0.end(stopped());
    }

    /// Waits until the follower has finished its steps up to `position`, or the feed has ended.
    pub fn wait_to_reach(&self, position: Position, interrupt: &Interrupt) -> Result<()> {
        self.0.wait_to_reach(position, interrupt).map(drop)
    }

    /// Whether the feed has ended, for whatever reason. A long step should look now and then.
    pub fn is_stopped(&self) -> bool {
        self.0.state.lock().ending.is_some()
    }
}

impl Span {
    fn deliveries(&self) -> impl Iterator<Item = &Delivery> {
        let taken = if let Kind::Commits(taken) = &self.kind { &taken[..] } else { &[] };
        taken.iter().flatten()
    }
}

impl Feed {
    /// The longest step from the commit `next` that has no reader inside it.
    fn cut(&self, state: &mut State, next: Position) -> Span {
        let before = next.previous();
        if let Some((snapshot, contents)) = state.start.take() {
            return Span {
                before,
                last: next,
                time: state.times[0],
                kind: Kind::First(contents),
                _cut: Some(snapshot),
            };
        }
        let cut = self.timeline.cut(next);
        let end = match state.taps.iter().min() {
            _ if self.is_tap() => next,
            Some(tapped) => cut.position().min(*tapped).max(next),
            None => cut.position(),
        };
        let second = |time: &Timestamp| time.0.div_euclid(1_000_000);
        let end =
            end.min(state.pending[state.times.partition_point(|time| second(time) == second(&state.times[0])) - 1]);
        let end = if self.needs().cuts() { self.before_next_edit(state, next, end) } else { end };
        // The views beneath stop only at `cut`.
        let end = first_load(state, end).filter(|_| self.upstream.is_empty()).map_or(end, |load| load.max(next));
        let at = state.pending.partition_point(|position| *position <= end) - 1;
        let (last, time, kind) = (state.pending[at], state.times[at], Kind::Commits(Vec::new()));
        Span { before, last, time, kind, _cut: (!self.upstream.is_empty()).then_some(cut) }
    }

    /// The last position before a commit after `next` that must begin a step, or else `end`.
    fn before_next_edit(&self, state: &State, next: Position, end: Position) -> Position {
        if !self.upstream.is_empty() {
            return next;
        }
        let needs = self.needs();
        let begins =
            |it: &&Delivery| if it.rows.shape.is_stream() { it.has_late && needs.meets_late } else { needs.looks_up };
        let first = |queue: &std::collections::VecDeque<Delivery>| {
            queue
                .iter()
                .skip_while(|it| it.position <= next)
                .take_while(|it| it.position <= end)
                .find(begins)
                .map(|it| it.position)
        };
        state.deliveries.iter().filter_map(first).min().map_or(end, Position::previous)
    }

    pub(super) fn advance(&self, span: &Span, error: Option<Error>, saved: Option<Saving>) {
        let weight: usize = span.deliveries().map(|delivery| delivery.weight).sum();
        let mut state = self.state.lock();
        if state.ending.is_some() {
            return;
        }
        if matches!(span.kind, Kind::Save) {
            // A checkpoint that gave up may have been followed by another.
            if state.wanted.take_if(|wanted| wanted.position() == span.last).is_some() {
                state.saved = saved.map(|saving| (span.last, saving));
            }
        } else {
            let done = state.pending.partition_point(|position| *position <= span.last);
            state.pending.drain(..done);
            state.times.drain(..done);
            state.backlog -= done + weight;
            (state.position, state.steps) = (span.last, state.steps + 1);
            if error != state.error_at(span.last) {
                let oldest = self.timeline.horizon().oldest();
                let unread = state.errors.partition_point(|(from, _)| *from <= oldest).saturating_sub(1);
                state.errors.drain(..unread);
                state.errors.push((span.last, error));
            }
            state.hold = state.pending.front().map(|next| self.timeline.hold(next.previous()));
        }
        drop(state);
        self.advanced.notify_all();
    }

    fn ending_error(&self) -> Option<Error> {
        self.state.lock().ending.as_ref().map(|ending| ending.error().clone())
    }

    pub(super) fn input_error(&self, id: TableId, position: Position) -> Option<Error> {
        let (view, _) = self.inputs.iter().find(|input| input.id == id)?.view.as_ref()?;
        view.state.lock().error_at(position)
    }
}

fn stopped() -> Ending {
    Ending::Stopped(error!(ADMIN_SHUTDOWN, "the live view has been stopped"))
}

/// The first commit up to `end` that brings a stream a bulk load. Events do not cancel out, so a step gains nothing from
/// going further, and a shorter one frees its closed state sooner and keeps the rest in the cache.
fn first_load(state: &State, end: Position) -> Option<Position> {
    let is_load = |delivery: &&Delivery| delivery.writes.iter().any(|write| matches!(write, Write::Load(_)));
    let streams = state.deliveries.iter().filter(|queue| queue.front().is_some_and(|it| it.rows.shape.is_stream()));
    let loads = streams.filter_map(|queue| queue.iter().take_while(|it| it.position <= end).find(is_load));
    loads.map(|delivery| delivery.position).min()
}
