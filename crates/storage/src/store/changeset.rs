//! All that one transaction has changed. Recovery builds the same thing from the log, and publishes it the same way.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use weir_types::{Timestamp, Value};

use crate::capture::Turn;
use crate::index::Index;
use crate::rows::{Write, Writer};
use crate::sequence::SequenceEdit;
use crate::watermark::BatchTimes;
use crate::{IndexId, RowId, Table, TableId};

/// So many deletions are not worth packing.
const UNPACKED_DELETIONS: u64 = 256;

pub(crate) struct Changeset {
    pub writer: Arc<Writer>,
    /// The one that is writing.
    pub command: u32,
    pub touched: SmallVec<[Touched; 4]>,
    pub ddl: HashMap<TableId, Vec<Ddl>>,
    /// The table of each edit in `ddl`, in the order that they were made.
    edited: Vec<TableId>,
    /// `None` deletes the object.
    pub objects: Vec<(u32, Option<Arc<[u8]>>)>,
    pub sequences: Vec<SequenceEdit>,
    /// Where the watermarks of some streams are to go.
    pub advances: Vec<(TableId, Timestamp)>,
    /// How far at most its batches move those of others.
    pub holds: Vec<(TableId, Timestamp)>,
    /// What change streams need to know besides the writes, in the order that it happened.
    pub turns: Vec<Turn>,
    /// Whether the views that compare rows with the time are to take a step.
    pub is_tick: bool,
    /// What has been taken back, once somebody follows its writes.
    pub rewinds: Option<Vec<Rewind>>,
}

pub(crate) struct Rewind {
    pub table: TableId,
    /// A place in [`Changeset::touched`], and how many of the writes there were left.
    pub touched: usize,
    pub kept: usize,
    pub undone: Vec<Write>,
}

/// The writes to one set of rows. After `TRUNCATE` a table has another.
pub(crate) struct Touched {
    pub table: Table,
    /// In the order that they were made.
    pub writes: SmallVec<[Write; 2]>,
    pub inserted: u64,
    pub deleted: u64,
    /// Only for statistics, so going back to a savepoint leaves it alone.
    pub updated: u64,
    /// For a stream with a watermark, one for each row inserted.
    pub times: Option<Box<BatchTimes>>,
    /// It rises with each write, and the highest command that has made one. A savepoint takes neither back.
    pub touches: u64,
    pub last_command: u32,
    /// The command of the last deletion, and the length of `writes` after it.
    last_deletion: (u32, usize),
}

/// How far a changeset had got. The default is its start.
#[derive(Default)]
pub(crate) struct ChangesetMark {
    /// For each of `touched`: its writes, and the rows inserted and deleted.
    touched: SmallVec<[(usize, u64, u64); 8]>,
    edits: usize,
    objects: usize,
    sequences: usize,
    advances: usize,
    holds: usize,
    turns: usize,
}

/// Kept as edits and not as their result, since two transactions may add indexes to one table at once.
pub(crate) enum Ddl {
    Put(Table),
    Drop,
    AddIndex(Arc<Index>),
    DropIndex(IndexId),
    /// Rows have been moved, which changes nothing that a reader can tell.
    Compact,
}

impl Ddl {
    /// Whether earlier edits no longer matter.
    fn replaces(&self) -> bool {
        matches!(self, Ddl::Put(_) | Ddl::Drop)
    }
}

impl Touched {
    /// Counts rows that have gone into `table`, which is its latest handle. `value` reads one by row and column.
    #[inline]
    pub fn count_insertions(&mut self, table: &Table, rows: usize, value: impl Fn(usize, usize) -> Value) {
        self.inserted += rows as u64;
        if let Some(event_time) = table.event_time() {
            let times = self.times.get_or_insert_with(|| Box::new(BatchTimes::new(&table.stored().shape.budget)));
            times.extend((0..rows).map(|row| value(row, event_time.column)));
        }
    }

    /// Counts the last write, a deletion. Past the first few it is packed, here and in the delta. Says whether that
    /// has freed the row's lock.
    pub fn count_deletion(&mut self, id: RowId, command: u32) -> bool {
        self.deleted += 1;
        if self.deleted <= UNPACKED_DELETIONS {
            return false;
        }
        // No savepoint lies within a command.
        let is_next = self.last_deletion == (command, self.writes.len() - 1);
        if let [.., previous, _] = &mut self.writes[..]
            && let Some(both) = previous.and(id).filter(|_| is_next)
        {
            *previous = both;
            self.writes.pop();
        }
        self.last_deletion = (command, self.writes.len());
        self.table.stored().with_group(id.group(), |group| group.state.write().pack(id.slot())) == Some(true)
    }

    /// Whether followers are to hear of it. Only retention deletes from a stream, and that is no change to them.
    pub fn is_news(&self) -> bool {
        if self.table.stored().shape.is_stream() { self.inserted > 0 } else { !self.writes.is_empty() }
    }
}

impl Changeset {
    pub fn new(id: u64) -> Changeset {
        Changeset {
            writer: Writer::new(id),
            command: 0,
            touched: SmallVec::new(),
            ddl: HashMap::new(),
            edited: Vec::new(),
            objects: Vec::new(),
            sequences: Vec::new(),
            advances: Vec::new(),
            holds: Vec::new(),
            turns: Vec::new(),
            is_tick: false,
            rewinds: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.touched.iter().all(|touched| touched.writes.is_empty())
            && !self.changes_catalog()
            && self.advances.is_empty()
    }

    pub fn changes_catalog(&self) -> bool {
        !self.ddl.is_empty() || !self.objects.is_empty() || !self.sequences.is_empty()
    }

    pub fn touch(&mut self, table: &Table) -> &mut Touched {
        let known = self.touched.iter().rposition(|touched| touched.table.shares_rows(table));
        let at = known.unwrap_or_else(|| {
            self.touched.push(Touched {
                table: table.clone(),
                writes: SmallVec::new(),
                inserted: 0,
                deleted: 0,
                updated: 0,
                times: None,
                touches: 0,
                last_command: 0,
                last_deletion: (0, 0),
            });
            self.touched.len() - 1
        });
        let touched = &mut self.touched[at];
        (touched.touches, touched.last_command) = (touched.touches + 1, touched.last_command.max(self.command));
        touched
    }

    pub fn edit(&mut self, id: TableId, ddl: Ddl) {
        self.ddl.entry(id).or_default().push(ddl);
        self.edited.push(id);
    }

    /// Whether it has done more to the table's definition than add or drop indexes.
    pub fn replaces(&self, id: TableId) -> bool {
        self.ddl.get(&id).is_some_and(|edits| edits.iter().rev().any(Ddl::replaces))
    }

    /// The table as this transaction has left it.
    pub fn edited(&self, id: TableId, committed: Option<Table>) -> Option<Table> {
        let Some(edits) = self.ddl.get(&id) else { return committed };
        edits[edits.iter().rposition(Ddl::replaces).unwrap_or(0)..].iter().fold(committed, |table, ddl| match ddl {
            Ddl::Put(table) => Some(table.clone()),
            Ddl::Drop => None,
            Ddl::Compact => table,
            Ddl::AddIndex(index) => Some(table?.with_index(index.clone())),
            Ddl::DropIndex(index) => Some(table?.without_index(*index)),
        })
    }

    pub fn mark(&self) -> ChangesetMark {
        let touched = self.touched.iter().map(|touched| (touched.writes.len(), touched.inserted, touched.deleted));
        ChangesetMark {
            touched: touched.collect(),
            edits: self.edited.len(),
            objects: self.objects.len(),
            sequences: self.sequences.len(),
            advances: self.advances.len(),
            holds: self.holds.len(),
            turns: self.turns.len(),
        }
    }

    /// Takes back all that came after `mark`.
    pub fn rewind(&mut self, mark: &ChangesetMark) {
        for (at, touched) in self.touched.iter_mut().enumerate().rev() {
            let kept;
            (kept, touched.inserted, touched.deleted) = mark.touched.get(at).copied().unwrap_or_default();
            if let Some(rewinds) = self.rewinds.as_mut().filter(|_| kept < touched.writes.len()) {
                let undone = touched.writes[kept..].to_vec();
                rewinds.push(Rewind { table: touched.table.id(), touched: at, kept, undone });
            }
            touched.table.stored().undo(&mut touched.writes[kept..]);
            touched.writes.truncate(kept);
            touched.times.iter_mut().for_each(|times| times.truncate(touched.inserted));
        }
        self.touched.truncate(mark.touched.len());
        for id in self.edited.drain(mark.edits..) {
            if self.ddl.get_mut(&id).is_some_and(|edits| edits.pop().is_some() && edits.is_empty()) {
                self.ddl.remove(&id);
            }
        }
        self.objects.truncate(mark.objects);
        self.sequences.truncate(mark.sequences);
        self.advances.truncate(mark.advances);
        self.holds.truncate(mark.holds);
        self.turns.truncate(mark.turns);
    }
}
