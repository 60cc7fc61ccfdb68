//! Change streams: streams that nobody writes, and that get the changes of a table or a live view, their **source**.
//!
//! A row of one has the columns that the source had when the stream was made, then `_diff` if it also gets the rows
//! that go, then `_op`.
//!
//! | source | its changes are appended | see |
//! |---|---|---|
//! | table | by the writer, in its own commit | `net` |
//! | live view | by the view's follower, in a later commit for each commit that has changed the view | `view` |
//!
//! One of a view can move to the view that replaces it: see `handover`.
//!
//! Making or dropping a change stream stops no writer. Whoever appends notes the **version** of the source's list of
//! captures first, and tests it again under the commit lock. If it has moved, the rows are taken back and appended
//! anew. So a commit appends to exactly the streams that exist at its position.

mod appender;
mod handover;
mod net;
mod view;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use weir_types::stored::put_varint;
use weir_types::{Error, Result, Type, error};

pub(crate) use self::appender::Appender;
pub(crate) use self::handover::Handover;
pub(crate) use self::net::{Net, Turn, TurnKind};
pub(crate) use self::view::{append_waiting, failure, inherit, is_lost_by, submit, wait};
use crate::format::{get_byte, get_number};
use crate::store::{Changeset, Shared};
use crate::{Position, Row, Table, TableId};

/// The column that tells a row that comes, +1, from one that goes, -1.
pub const DIFF_COLUMN: (&str, Type) = ("_diff", Type::Int4);
/// `insert`, `update` or `delete`.
pub const OP_COLUMN: (&str, Type) = ("_op", Type::Text);

/// A row before and after. An insertion has no before, and a deletion no after.
pub(crate) type RowChange = (Option<Row>, Option<Row>);

/// The commit that caused a step of a view, and what the step has changed.
type Witnessed = (Position, Vec<RowChange>);

/// What makes a stream a change stream.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub source: TableId,
    /// Whether it gets the rows that go.
    pub has_removals: bool,
    /// Whether it gets what the commit that made it has done to a view.
    pub covers_creator: bool,
}

pub(crate) struct Capture {
    pub stream: TableId,
    pub origin: Origin,
    /// The last commit before those whose changes it gets, since the store was opened.
    start: AtomicU64,
    /// A view's changes up to this commit are not to be appended: they have been, or they are from before the start.
    mark: AtomicU64,
    /// Whether a checkpoint has passed changes that the view never gave.
    is_lost: AtomicBool,
}

/// The captures of one source.
#[derive(Default)]
pub(crate) struct Captures {
    list: ArcSwap<Vec<Arc<Capture>>>,
    /// Rises with each change to the list, and after it.
    version: AtomicU64,
    /// A view's changes that are yet to be appended, oldest first.
    waiting: Mutex<VecDeque<view::Batch>>,
    /// What a view that has replaced another is to net its first step against, until it takes that step.
    inherited: Mutex<Option<view::Batch>>,
    /// What each step has changed, while a handover is under way.
    witnessed: Mutex<Option<Vec<Witnessed>>>,
}

impl Origin {
    pub fn put(self, out: &mut Vec<u8>) {
        put_varint(self.source.0.into(), out);
        out.extend([self.has_removals, self.covers_creator].map(u8::from));
    }

    pub fn get(input: &mut &[u8]) -> Result<Origin> {
        let source = TableId(get_number(input)?);
        Ok(Origin { source, has_removals: get_byte(input)? != 0, covers_creator: get_byte(input)? != 0 })
    }
}

impl Capture {
    pub fn new(stream: TableId, origin: Origin) -> Arc<Capture> {
        let (start, mark, is_lost) = Default::default();
        Arc::new(Capture { stream, origin, start, mark, is_lost })
    }

    pub fn mark(&self, position: Position) {
        self.mark.fetch_max(position.0, SeqCst);
    }

    pub fn lose(&self) {
        self.is_lost.store(true, SeqCst);
    }
}

impl Captures {
    pub fn version(&self) -> u64 {
        self.version.load(SeqCst)
    }

    pub fn list(&self) -> Arc<Vec<Arc<Capture>>> {
        self.list.load_full()
    }

    pub fn is_empty(&self) -> bool {
        self.version() == 0 || self.list.load().is_empty()
    }

    /// Whether the first step of their view is news.
    pub fn are_inherited(&self) -> bool {
        self.inherited.lock().is_some()
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Arc<Capture>>)) {
        let mut list = Vec::clone(&self.list.load());
        change(&mut list);
        self.list.store(Arc::new(list));
        self.version.fetch_add(1, SeqCst);
    }
}

/// Lets a change stream get what comes after `start`. The caller holds the commit lock, or is recovering.
pub(crate) fn attach(shared: &Shared, stream: &Table, start: Position) {
    let Some((capture, source)) = source_of(shared, stream) else { return };
    capture.start.store(start.0, SeqCst);
    capture.mark(start);
    source.feed().into_iter().for_each(|view| view.add_outlet(stream.audience(), start));
    source.captures().change(|list| list.push(capture.clone()));
}

/// Attaches those of the tables that the commit at `position` has made.
pub(crate) fn attach_created(shared: &Shared, created: &[Table], position: Position) {
    for stream in created {
        let covers_creator = stream.capture().is_some_and(|capture| capture.origin.covers_creator);
        attach(shared, stream, if covers_creator { position.previous() } else { position });
    }
}

/// Attaches one that the commit at `position` has moved to a new view.
pub(crate) fn attach_moved(shared: &Shared, stream: &Table, position: Position) {
    source_of(shared, stream).into_iter().for_each(|(_, view)| inherit(&view, None));
    attach(shared, stream, position.previous());
}

/// Detaches those that a commit drops or moves. It comes before the commit's DDL is applied, which may drop the sources.
pub(crate) fn detach(shared: &Shared, changes: &Changeset) {
    for stream in changes.ddl.keys().filter_map(|id| shared.table(*id)) {
        if let Some((capture, source)) = source_of(shared, &stream)
            && changes.edited(stream.id(), Some(stream.clone())).is_none_or(|edited| edited.source() != stream.source())
        {
            let start = Position(capture.start.load(SeqCst));
            source.feed().into_iter().for_each(|view| view.remove_outlet(stream.audience(), start));
            source.captures().change(|list| list.retain(|other| other.stream != stream.id()));
        }
    }
}

/// Ends recovery. An unlogged stream has lost its rows and its mark, and must not get the log's changes again.
pub(crate) fn resume(shared: &Shared) {
    for stream in shared.all_tables().iter().filter(|table| !table.definition().logged) {
        stream.capture().into_iter().for_each(|capture| capture.mark(shared.timeline.committed()));
    }
}

/// Fails a commit whose captures are not those that it has appended for. It is tried again, so no client hears of it.
pub(crate) fn outdated() -> Error {
    error!(SERIALIZATION_FAILURE, "a change stream was made or dropped during the commit")
}

fn source_of<'a>(shared: &Shared, stream: &'a Table) -> Option<(&'a Arc<Capture>, Table)> {
    let capture = stream.capture()?;
    Some((capture, shared.table(capture.origin.source)?))
}
