//! The handle through which a table, a stream or a live view is read.

mod edition;
mod statistics;

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use weir_encoding::Effort;
use weir_types::{Budget, Error, Interrupt, Result, Type, Value};

pub use self::edition::{Edition, Moment};
pub use self::statistics::{ColumnStatistics, Statistics};
use crate::capture::{Capture, Captures, Origin};
use crate::consumer::Consumers;
use crate::feed::{Audience, Ending, Feed};
use crate::index::Index;
use crate::rows::{Rows, Shape};
use crate::standing::Standings;
use crate::transaction::{Keeping, Lock};
use crate::watermark::Turns;
use crate::{EventTime, IndexId, IndexScan, KeyRange, Marks, Part, Progress, Record, RowId, Scan, Snapshot, TableId};

/// The columns that follow a stream's declared ones. `_batch` is the position of the row's commit.
pub const HIDDEN_COLUMNS: [(&str, Type); 4] =
    [("_batch", Type::Int8), ("_offset", Type::Int8), ("_time", Type::TIMESTAMPTZ), ("_late", Type::Bool)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableDefinition {
    pub kind: TableKind,
    /// If not, a restart empties the table.
    pub logged: bool,
    /// The declared columns.
    pub columns: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Table,
    /// Append-only. Rows go once their commit is older than `retain`.
    Stream {
        retain: Option<Duration>,
    },
    /// Made by [`Transaction::create_view`](crate::Transaction::create_view), and written only by its follower.
    View,
}

/// A table with the rows and indexes that it had when the handle was taken. Take it anew for each statement.
#[derive(Clone)]
pub struct Table(Arc<Contents>);

/// Immutable: DDL makes a new one, which is private to its transaction until that commits.
#[derive(Clone)]
struct Contents {
    definition: TableDefinition,
    rows: Arc<Rows>,
    indexes: Vec<Arc<Index>>,
    /// Outlives `TRUNCATE`, so that a stream never gives an offset twice.
    last_offset: Arc<AtomicU64>,
    event_time: Option<EventTime>,
    /// These outlive it too. They change under the commit lock.
    marks: Arc<Mutex<Marks>>,
    turns: Arc<Mutex<Turns>>,
    standings: Arc<Mutex<Standings>>,
    lock: Arc<Lock>,
    audience: Arc<Audience>,
    consumers: Arc<Consumers>,
    keeping: Arc<Keeping>,
    feed: Option<Arc<Feed>>,
    /// Only for a change stream.
    capture: Option<Arc<Capture>>,
    estimates: Arc<statistics::Estimates>,
    /// Each [`InPlace`] has a weak reference to it.
    anchor: Arc<()>,
}

/// While one lasts, a table may be read at any position that is held back, and with no lock: compaction leaves its rows
/// where they are, and `TRUNCATE` deletes them one by one.
pub struct InPlace {
    _anchor: Weak<()>,
}

impl TableDefinition {
    /// A logged table.
    pub fn table(columns: Vec<Type>) -> TableDefinition {
        TableDefinition { kind: TableKind::Table, logged: true, columns }
    }

    fn shape(&self, id: TableId, budget: &Budget) -> Shape {
        let (mut types, declared) = (self.columns.clone(), self.columns.len());
        if matches!(self.kind, TableKind::Stream { .. }) {
            types.extend(HIDDEN_COLUMNS.map(|(_, ty)| ty));
        }
        Shape {
            id,
            types,
            declared,
            fills: vec![Some(Value::Null); declared],
            effort: self.effort(),
            budget: budget.clone(),
        }
    }

    fn effort(&self) -> Effort {
        /// Compressing text takes a third of a load's time, which rows that are kept no longer than this do not repay.
        const FLEETING: Duration = Duration::from_secs(10);
        match self.kind {
            TableKind::Stream { retain: Some(retain) } if retain <= FLEETING => Effort::None,
            TableKind::View => Effort::Some,
            _ => Effort::Full,
        }
    }
}

impl Table {
    pub fn id(&self) -> TableId {
        self.0.rows.shape.id
    }

    pub fn kind(&self) -> TableKind {
        self.0.definition.kind
    }

    pub fn definition(&self) -> &TableDefinition {
        &self.0.definition
    }

    /// The types of a row as it is read, a stream's [`HIDDEN_COLUMNS`] included.
    pub fn types(&self) -> &[Type] {
        &self.0.rows.shape.types
    }

    /// The number of committed rows, in constant time.
    pub fn rows(&self) -> u64 {
        self.0.rows.count()
    }

    /// The last commit that has changed its rows, if any has since the store was opened.
    pub fn last_commit(&self) -> crate::Position {
        self.audience().last_told()
    }

    /// The `_offset` of the last row ever committed to a stream, or 0.
    pub fn last_offset(&self) -> u64 {
        self.0.last_offset.load(SeqCst)
    }

    /// `None` unless it is a stream with a watermark.
    pub fn event_time(&self) -> Option<EventTime> {
        self.0.event_time
    }

    /// Nothing, unless it is a live view.
    pub fn needs(&self) -> crate::ViewNeeds {
        self.feed().map(|feed| feed.needs()).unwrap_or_default()
    }

    /// Waits until a live view has reached `snapshot`, and raises the error that its query has there, if any. It must
    /// come before any read of a view. For other tables it does nothing.
    pub fn wait(&self, snapshot: &Snapshot, interrupt: &Interrupt) -> Result<()> {
        self.0.feed.as_ref().map_or(Ok(()), |feed| feed.wait_to_read(snapshot.position(), interrupt))
    }

    /// Whether someone hears of its commits one by one: a change stream or a tap, on it or on any view above it.
    pub fn is_watched(&self) -> bool {
        self.audience().is_watched()
    }

    /// The caller has a lock on it.
    pub fn keep_in_place(&self) -> InPlace {
        self.audience().start_history();
        InPlace { _anchor: Arc::downgrade(&self.0.anchor) }
    }

    pub fn has_index(&self, id: IndexId) -> bool {
        self.0.indexes.iter().any(|index| index.id() == id)
    }

    /// `None` unless it is a live view.
    pub fn progress(&self) -> Option<Progress> {
        self.feed().map(|feed| feed.progress())
    }

    pub fn scan(&self, snapshot: &Snapshot) -> Scan {
        snapshot.note_table(self);
        Scan::new(&self.0.rows, snapshot.sight, Some(snapshot.clone()))
    }

    pub fn fetch(&self, snapshot: &Snapshot, row: RowId) -> Option<Record> {
        self.0.rows.fetch(row, snapshot.sight)
    }

    /// The visible rows, one part for each group that has any.
    pub fn parts(&self, snapshot: &Snapshot) -> Vec<Part> {
        snapshot.note_table(self);
        self.0.rows.parts(snapshot.sight)
    }

    /// The visible rows whose key in `index` lies in `range`, in key order.
    pub fn seek(&self, snapshot: &Snapshot, index: IndexId, range: KeyRange<'_>) -> Result<IndexScan> {
        Ok(IndexScan::new(self, self.index(index)?.clone(), snapshot.clone(), range))
    }

    pub(crate) fn new(id: TableId, definition: TableDefinition, feed: Option<Arc<Feed>>, budget: &Budget) -> Table {
        let rows = Rows::new(Arc::new(definition.shape(id, budget)));
        let (last_offset, lock, audience, estimates) = Default::default();
        Table(Arc::new(Contents {
            definition,
            rows,
            indexes: Vec::new(),
            last_offset,
            event_time: None,
            marks: Arc::default(),
            turns: Arc::default(),
            standings: Arc::default(),
            lock,
            audience,
            consumers: Arc::default(),
            keeping: Arc::default(),
            feed,
            capture: None,
            estimates,
            anchor: Arc::default(),
        }))
    }

    pub(crate) fn is_kept_in_place(&self) -> bool {
        Arc::weak_count(&self.0.anchor) > 0
    }

    /// A live view's rows and indexes, for a reader that has waited for them already.
    pub(crate) fn without_feed(&self) -> Table {
        Table(Arc::new(Contents { feed: None, ..Contents::clone(&self.0) }))
    }

    pub(crate) fn emptied(&self) -> Table {
        let rows = Rows::new(self.0.rows.shape.clone());
        let indexes = self.0.indexes.iter().map(|index| index.emptied(&rows)).collect();
        Table(Arc::new(Contents { rows, indexes, estimates: Arc::default(), ..Contents::clone(&self.0) }))
    }

    pub(crate) fn redefined(&self, definition: TableDefinition) -> Table {
        let rows = Rows::new(Arc::new(definition.shape(self.id(), &self.0.rows.shape.budget)));
        let (indexes, estimates) = Default::default();
        Table(Arc::new(Contents { definition, rows, indexes, estimates, ..Contents::clone(&self.0) }))
    }

    /// Its rows have yet to be widened.
    pub(crate) fn with_column(&self, ty: Type, fill: Value) -> Table {
        let mut contents = Contents::clone(&self.0);
        contents.definition.columns.push(ty);
        contents.rows = contents.rows.seen_as(contents.rows.shape.with_column(ty, fill));
        contents.estimates = Arc::default();
        Table(Arc::new(contents))
    }

    pub(crate) fn without_column(&self, column: usize) -> Result<Table> {
        let rows = &self.0.rows;
        if column >= rows.shape.declared {
            return Err(Error::internal(format!("table {} has no column {column}", self.id().0)));
        }
        let rows = rows.seen_as(rows.shape.without_column(column));
        Ok(Table(Arc::new(Contents { rows, ..Contents::clone(&self.0) })))
    }

    /// `fills` has one entry for each declared column.
    pub(crate) fn with_fills(&self, fills: Vec<Option<Value>>) -> Table {
        let rows = self.0.rows.seen_as(Shape { fills, ..Shape::clone(&self.0.rows.shape) });
        Table(Arc::new(Contents { rows, ..Contents::clone(&self.0) }))
    }

    pub(crate) fn retaining(&self, retain: Option<Duration>) -> Table {
        let mut contents = Contents::clone(&self.0);
        contents.definition.kind = TableKind::Stream { retain };
        let effort = contents.definition.effort();
        if effort != contents.rows.shape.effort {
            contents.rows = contents.rows.seen_as(Shape { effort, ..Shape::clone(&contents.rows.shape) });
        }
        Table(Arc::new(contents))
    }

    pub(crate) fn timed(&self, event_time: EventTime) -> Result<Table> {
        self.check_event_time(event_time)?;
        Ok(Table(Arc::new(Contents { event_time: Some(event_time), ..Contents::clone(&self.0) })))
    }

    pub(crate) fn marks(&self) -> &Mutex<Marks> {
        &self.0.marks
    }

    pub(crate) fn standings(&self) -> &Mutex<Standings> {
        &self.0.standings
    }

    pub(crate) fn turns(&self) -> &Mutex<Turns> {
        &self.0.turns
    }

    /// Indexes stay in order of id, however they arrive, since the order decides which of two broken keys is reported.
    pub(crate) fn with_index(&self, index: Arc<Index>) -> Table {
        let mut contents = Contents::clone(&self.without_index(index.id()).0);
        let place = contents.indexes.partition_point(|other| other.id() < index.id());
        contents.indexes.insert(place, index);
        Table(Arc::new(contents))
    }

    pub(crate) fn without_index(&self, id: IndexId) -> Table {
        let mut contents = Contents::clone(&self.0);
        contents.indexes.retain(|index| index.id() != id);
        Table(Arc::new(contents))
    }

    pub(crate) fn capturing(&self, origin: Option<Origin>) -> Table {
        let capture = origin.map(|origin| Capture::new(self.id(), origin));
        Table(Arc::new(Contents { capture, ..Contents::clone(&self.0) }))
    }

    pub(crate) fn capture(&self) -> Option<&Arc<Capture>> {
        self.0.capture.as_ref()
    }

    /// That of a change stream.
    pub(crate) fn source(&self) -> Option<TableId> {
        self.capture().map(|capture| capture.origin.source)
    }

    /// The same change stream, of a view that its commit makes.
    pub(crate) fn moved_to(&self, source: TableId) -> Table {
        self.capturing(self.capture().map(|capture| Origin { source, covers_creator: false, ..capture.origin }))
    }

    pub(crate) fn captures(&self) -> &Captures {
        &self.0.audience.captures
    }

    pub(crate) fn stored(&self) -> &Arc<Rows> {
        &self.0.rows
    }

    pub(crate) fn shares_rows(&self, other: &Table) -> bool {
        self.0.rows.is(&other.0.rows)
    }

    pub(crate) fn lock(&self) -> &Arc<Lock> {
        &self.0.lock
    }

    pub(crate) fn audience(&self) -> &Arc<Audience> {
        &self.0.audience
    }

    pub(crate) fn consumers(&self) -> &Arc<Consumers> {
        &self.0.consumers
    }

    pub(crate) fn keeping(&self) -> &Keeping {
        &self.0.keeping
    }

    /// Ends its own feed, and the taps on it.
    pub(crate) fn end_feeds(&self, ending: &Ending) {
        self.audience().end_taps(ending);
        self.feed().into_iter().for_each(|feed| feed.end(ending.clone()));
    }

    pub(crate) fn indexes(&self) -> &[Arc<Index>] {
        &self.0.indexes
    }

    pub(crate) fn index(&self, id: IndexId) -> Result<&Arc<Index>> {
        let found = self.0.indexes.iter().find(|index| index.id() == id);
        found.ok_or_else(|| Error::internal(format!("table {} has no index {}", self.id().0, id.0)))
    }

    pub(crate) fn feed(&self) -> Option<&Arc<Feed>> {
        self.0.feed.as_ref()
    }

    /// Takes the next `count` offsets of a stream, and gives the first.
    pub(crate) fn take_offsets(&self, count: u64) -> u64 {
        self.0.last_offset.fetch_add(count, SeqCst) + 1
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Table").field(&self.id()).field(self.definition()).finish()
    }
}
