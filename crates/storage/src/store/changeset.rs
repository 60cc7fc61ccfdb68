//! All that one transaction has changed. Recovery builds the same thing from the log, and publishes it the same way.

use std::sync::Arc;

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::index::Index;
use crate::rows::{Write, Writer};
use crate::sequence::SequenceEdit;
use crate::{IndexId, Table, TableId};

pub(crate) struct Changeset {
    pub writer: Arc<Writer>,
    pub touched: SmallVec<[Touched; 4]>,
    pub ddl: HashMap<TableId, Vec<Ddl>>,
    /// `None` deletes the object.
    pub objects: Vec<(u32, Option<Arc<[u8]>>)>,
    pub sequences: Vec<SequenceEdit>,
}

/// The writes to one set of rows. After `TRUNCATE` a table has another.
pub(crate) struct Touched {
    pub table: Table,
    /// In the order that they were made.
    pub writes: SmallVec<[Write; 2]>,
    pub inserted: u64,
    pub deleted: u64,
}

/// Kept as edits and not as their result, since two transactions may add indexes to one table at once.
pub(crate) enum Ddl {
    Put(Table),
    Drop,
    AddIndex(Arc<Index>),
    DropIndex(IndexId),
}

impl Touched {
    /// Whether followers are to hear of it. Only retention deletes from a stream, and that is no change to them.
    pub fn is_news(&self) -> bool {
        if self.table.stored().shape.is_stream() { self.inserted > 0 } else { !self.writes.is_empty() }
    }
}

impl Changeset {
    pub fn new(id: u64) -> Changeset {
        Changeset {
            writer: Writer::new(id),
            touched: SmallVec::new(),
            ddl: HashMap::new(),
            objects: Vec::new(),
            sequences: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.touched.iter().all(|touched| touched.writes.is_empty()) && !self.changes_catalog()
    }

    pub fn changes_catalog(&self) -> bool {
        !self.ddl.is_empty() || !self.objects.is_empty() || !self.sequences.is_empty()
    }

    pub fn touch(&mut self, table: &Table) -> &mut Touched {
        let known = self.touched.iter().rposition(|touched| touched.table.shares_rows(table));
        let at = known.unwrap_or_else(|| {
            self.touched.push(Touched { table: table.clone(), writes: SmallVec::new(), inserted: 0, deleted: 0 });
            self.touched.len() - 1
        });
        &mut self.touched[at]
    }

    pub fn edit(&mut self, id: TableId, ddl: Ddl) {
        let edits = self.ddl.entry(id).or_default();
        if matches!(ddl, Ddl::Put(_) | Ddl::Drop) {
            edits.clear();
        }
        edits.push(ddl);
    }

    /// The table as this transaction has left it.
    pub fn edited(&self, id: TableId, committed: Option<Table>) -> Option<Table> {
        self.ddl.get(&id).into_iter().flatten().fold(committed, |table, ddl| match ddl {
            Ddl::Put(table) => Some(table.clone()),
            Ddl::Drop => None,
            Ddl::AddIndex(index) => Some(table?.with_index(index.clone())),
            Ddl::DropIndex(index) => Some(table?.without_index(*index)),
        })
    }

    pub fn undo(&mut self) {
        for touched in &mut self.touched {
            touched.table.stored().undo(&mut touched.writes);
        }
    }
}
