//! The end of a feed that takes steps, and writes a view's rows.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::MutexGuard;
use weir_types::{Error, Purpose, Result, error};

use super::{Changes, Delivery, Ending, Feed, State};
use crate::capture::{self, RowChange};
use crate::rows::{Charge, Rows, Stamp, Version, Write, Writer};
use crate::store::Shared;
use crate::{Position, Record, Row, RowId, Snapshot, Table, TableId};

/// How long commits gather while nobody waits for the view. It spares writers a wake-up each, and merges their changes.
const NAP: Duration = Duration::from_millis(4);

/// Follows the commits to a view's inputs, in order, on one thread.
///
/// Dropping it stops the view, and its readers get an error. If the view keeps state, no checkpoint can be written
/// after that, since a restart needs the last one and the log to bring the state back.
pub struct Follower {
    shared: Arc<Shared>,
    feed: Arc<Feed>,
    /// `None` for a tap.
    view: Option<Table>,
    is_in_step: bool,
}

/// Ends a follower from another thread.
#[derive(Clone)]
pub struct Stopper(Arc<Feed>);

/// One or more commits. Readers see none of what is written here until [`Step::finish`].
pub struct Step<'a> {
    follower: &'a mut Follower,
    span: Span,
    stamp: Stamp,
    writes: Vec<Write>,
    net_rows: i64,
    saved: Option<Vec<u8>>,
    /// What its writes have changed, if the view has a change stream.
    captured: Option<Vec<RowChange>>,
}

struct Span {
    /// The inputs as of `before` are what earlier steps have given.
    before: Position,
    last: Position,
    kind: Kind,
    /// Keeps the input views from stepping across `last`.
    _cut: Option<Snapshot>,
}

enum Kind {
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
    /// either way. An empty state says that the view had failed by then, so that what it knew is lost.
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
                let stamp = Stamp { writer: Writer::of_step(span.last), command: 0 };
                let is_captured = self.view.as_ref().is_some_and(|view| !view.captures().is_empty());
                let captured = (is_captured && matches!(span.kind, Kind::Commits(_))).then(Vec::new);
                let (writes, saved) = (Vec::new(), None);
                return Some(Step { follower: self, span, stamp, writes, net_rows: 0, saved, captured });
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
                return Some(Span { before: last, last, kind: Kind::Save, _cut: Some(wanted) });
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

    /// Whether the feed has ended, for whatever reason. A long step should look now and then.
    pub fn is_stopped(&self) -> bool {
        self.0.state.lock().ending.is_some()
    }
}

impl Step<'_> {
    /// Its last commit.
    pub fn position(&self) -> Position {
        self.span.last
    }

    /// A view's first step gives all the rows of its inputs as insertions.
    pub fn is_first(&self) -> bool {
        matches!(self.span.kind, Kind::First(_))
    }

    /// The net change to a table or view, or the rows added to a stream in the order of their offsets. Nothing is read
    /// until it is asked for. It is good only until the step finishes.
    pub fn changes(&self, input: TableId) -> Changes {
        let Span { before, last, kind, .. } = &self.span;
        let changes = match kind {
            Kind::First(contents) => {
                contents.iter().find(|rows| rows.shape.id == input).map(|rows| Changes::whole(rows, *last))
            }
            Kind::Commits(taken) => {
                let at = self.follower.feed.inputs().position(|id| id == input);
                at.map(|at| Changes::between(*before, *last, &taken[at]))
            }
            Kind::Save => None,
        };
        changes.unwrap_or_default()
    }

    /// What reading an input view raises at this step's position.
    pub fn error(&self, input: TableId) -> Option<Error> {
        self.follower.feed.input_error(input, self.span.last)
    }

    /// Whether anybody takes [`Step::update`] to mean that a row has changed, and not just that its slot is used again.
    pub fn is_watched(&self) -> bool {
        !self.is_first() && self.follower.feed.is_watched()
    }

    /// Whether a checkpoint waits for [`Step::save`]. Such a step has no changes.
    pub fn must_save(&self) -> bool {
        matches!(self.span.kind, Kind::Save)
    }

    pub fn save(&mut self, state: Vec<u8>) {
        self.saved = Some(state);
    }

    pub fn insert(&mut self, row: Row) -> Result<RowId> {
        let id = self.write(None, Some(row))?;
        self.net_rows += 1;
        Ok(id)
    }

    pub fn update(&mut self, id: RowId, row: Row) -> Result<()> {
        self.write(Some(id), Some(row)).map(drop)
    }

    pub fn delete(&mut self, id: RowId) -> Result<()> {
        self.write(Some(id), None)?;
        self.net_rows -= 1;
        Ok(())
    }

    /// Lets readers at the step go on. They and later ones get `error`, if there is one.
    pub fn finish(self, error: Option<Error>) {
        if let Some(view) = self.follower.view.as_ref().filter(|_| !self.writes.is_empty()) {
            view.stored().count_commit(self.net_rows, self.writes.len());
            view.audience().pass_on(|| Delivery::of_writes(self.span.last, view.stored(), &self.writes));
            if let Some(changes) = self.captured {
                capture::submit(&self.follower.shared, view, self.span.last, changes);
            }
        }
        self.follower.feed.advance(&self.span, error, self.saved);
        self.follower.is_in_step = false;
    }

    fn write(&mut self, id: Option<RowId>, row: Option<Row>) -> Result<RowId> {
        let view = self.follower.view.as_ref().filter(|_| !self.must_save());
        let rows = view.ok_or_else(|| Error::internal("this step cannot write"))?.stored();
        row.iter().try_for_each(|row| rows.shape.check_width(row.len()))?;
        let (version, timeline) =
            (Version { stamp: self.stamp.clone(), row: row.clone() }, &self.follower.shared.timeline);
        // A follower takes no table lock, so this is what keeps it from the build of an index.
        let _upkeep = rows.upkeep.lock();
        let (id, previous) = match id {
            Some(id) => (id, Some(rows.replace(id, version, Charge::Refusable(Purpose::View), timeline)?)),
            None => (rows.insert(version, Charge::Refusable(Purpose::View), timeline)?, None),
        };
        self.writes.push(Write::version(id));
        self.captured.iter_mut().for_each(|changes| changes.push((previous.as_ref().map(Record::row), row.clone())));
        if let Some(record) = row.map(|row| Record::of_row(id, row)) {
            rows.indexes().iter().try_for_each(|index| index.add(rows, &record, previous.as_ref(), 0).map(drop))?;
        }
        Ok(id)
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
            return Span { before, last: next, kind: Kind::First(contents), _cut: Some(snapshot) };
        }
        let cut = self.timeline.cut(next);
        let end = match state.taps.iter().min() {
            _ if self.is_tap() => next,
            Some(tapped) => cut.position().min(*tapped).max(next),
            None => cut.position(),
        };
        let last = state.pending[state.pending.partition_point(|position| *position <= end) - 1];
        Span { before, last, kind: Kind::Commits(Vec::new()), _cut: (!self.upstream.is_empty()).then_some(cut) }
    }

    fn advance(&self, span: &Span, error: Option<Error>, saved: Option<Vec<u8>>) {
        let weight: usize = span.deliveries().map(|delivery| delivery.weight).sum();
        let mut state = self.state.lock();
        if state.ending.is_some() {
            return;
        }
        if matches!(span.kind, Kind::Save) {
            // A checkpoint that gave up may have been followed by another.
            if state.wanted.take_if(|wanted| wanted.position() == span.last).is_some() {
                state.saved = saved.map(|bytes| (span.last, bytes));
            }
        } else {
            let done = state.pending.partition_point(|position| *position <= span.last);
            state.pending.drain(..done);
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

    fn input_error(&self, id: TableId, position: Position) -> Option<Error> {
        let (view, _) = self.inputs.iter().find(|input| input.id == id)?.view.as_ref()?;
        view.state.lock().error_at(position)
    }
}

fn stopped() -> Ending {
    Ending::Stopped(error!(ADMIN_SHUTDOWN, "the live view has been stopped"))
}
