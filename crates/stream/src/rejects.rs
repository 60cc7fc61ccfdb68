//! `sys.rejects`, as live views write it.
//!
//! After a restart a view reads the log again from its checkpoint, and meets the same bad rows again. Users may have
//! deleted their reports by then, so the table itself cannot tell what has been reported. Each report therefore commits
//! together with a **mark**, in a table of its own: the last position whose rejects the view has written.

use std::sync::Arc;

use weir_exec::reject_row;
use weir_plan::{ObjectId, Table, TableColumn, TableKind};
use weir_storage::{
    Access, LockMode, Position, Row, RowId, RowLock, Store, TableDefinition, TableId, Transaction, Wait, WriteError,
};
use weir_types::{Interrupt, Locale, Result, Type, Value};

use crate::Upkeep;
use crate::circuit::Reject;

/// Each database has a table of its own. This one comes with the store.
pub const FIRST_REJECTS: ObjectId = ObjectId(100);
/// A row for each view that has rejects: its id, its mark, and how many it has had.
const MARKS: TableId = TableId(101);

/// Writes the rejects of one view.
pub struct Rejects {
    store: Store,
    table: TableId,
    view: Arc<Table>,
    /// The view that users know.
    target: ObjectId,
    locale: Locale,
    closing: Interrupt,
    mark: Mark,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    row: Option<RowId>,
    position: Position,
    count: u64,
}

/// `sys.rejects`, for the catalog. Its rows are stored as any table's are.
pub fn rejects_table(id: ObjectId) -> Table {
    let text = ["origin", "target", "place", "reason", "raw"].map(|name| TableColumn::new(name, Type::Text));
    // A row outlives its view, whose name anyone may then take. So the id is what decides who may read it.
    let (at, target_oid) = (TableColumn::new("at", Type::TIMESTAMPTZ), TableColumn::new("target_oid", Type::Oid));
    Table {
        id,
        schema: "sys".into(),
        name: "rejects".into(),
        kind: TableKind::Table { unlogged: false },
        columns: [at].into_iter().chain(text).chain([target_oid]).collect(),
        indexes: Vec::new(),
        checks: Vec::new(),
        foreign_keys: Vec::new(),
        triggers: Vec::new(),
        ignores_keys: false,
        expected: Vec::new(),
    }
}

pub fn create_rejects(transaction: &mut Transaction, id: ObjectId) -> Result<()> {
    let columns = rejects_table(id).columns.iter().map(|column| column.ty).collect();
    transaction.create_table(TableId(id.0), TableDefinition::table(columns)).map(drop)
}

/// Creates both tables in a new store. In an old one, adds `target_oid` and removes the marks of dropped views.
pub fn prepare(store: &Store, interrupt: &Interrupt) -> Result<()> {
    let mut transaction = store.begin(interrupt);
    if store.table(MARKS).is_none() {
        create_rejects(&mut transaction, FIRST_REJECTS)?;
        transaction.create_table(MARKS, TableDefinition::table(vec![Type::Int8; 3]))?;
    }
    let first = TableId(FIRST_REJECTS.0);
    if store.table(first).is_some_and(|table| table.types().len() < rejects_table(FIRST_REJECTS).columns.len()) {
        transaction.add_column(first, Type::Oid, Value::Null)?;
    }
    let table = transaction.table(MARKS, LockMode::RowExclusive)?;
    let snapshot = transaction.start_statement(Access::Write);
    for (view, mark) in marks(&table, &snapshot)? {
        if let Some(row) = mark.row.filter(|_| store.table(view).is_none()) {
            transaction.lock_row(&table, &snapshot, row, RowLock::Update, Wait::Block)?;
            transaction.delete(&table, row)?;
        }
    }
    store.wait_durable(transaction.commit()?)
}

impl Rejects {
    pub fn new(store: Store, upkeep: &Upkeep, closing: Interrupt) -> Rejects {
        let (table, view, locale) = (TableId(upkeep.rejects.0), upkeep.view.clone(), upkeep.locale.clone());
        Rejects { store, table, target: upkeep.whole.unwrap_or(view.id), view, locale, closing, mark: Mark::default() }
    }

    pub fn count(&self) -> u64 {
        self.mark.count
    }

    /// Finds the view's mark from before the restart.
    pub fn recall(&mut self) -> Result<()> {
        let mut transaction = self.store.begin(&self.closing);
        let table = transaction.table(MARKS, LockMode::AccessShare)?;
        let marks = marks(&table, &transaction.start_statement(Access::Write))?;
        self.mark =
            marks.into_iter().find(|(view, _)| view.0 == self.view.id.0).map(|found| found.1).unwrap_or_default();
        Ok(())
    }

    /// Makes the rejects of the step from `after` to `position` durable. It comes before the step is published, so
    /// whoever has read the view finds them, and no checkpoint gets ahead of them.
    pub fn report(&mut self, mut rejects: Vec<Reject>, after: Position, position: Position) {
        let cause = |reject: &Reject| reject.event.as_ref().map_or(after.0 + 1, |event| event.batch as u64);
        rejects.retain(|reject| cause(reject) > self.mark.position.0);
        if rejects.is_empty() {
            return;
        }
        // A full disk or budget must not cost the view its history, which matters more than this report.
        if let Err(error) = self.write(&rejects, position) {
            let (count, view) = (rejects.len(), &self.view.name);
            tracing::warn!(object = %view, rows = count, %error, "live view could not report the rows that it rejected");
        }
    }

    fn write(&mut self, rejects: &[Reject], position: Position) -> Result<()> {
        let mut transaction = self.store.begin(&self.closing);
        let table = transaction.table(self.table, LockMode::RowExclusive)?;
        let marks = transaction.table(MARKS, LockMode::RowExclusive)?;
        let snapshot = transaction.start_statement(Access::Write);
        for reject in rejects {
            transaction.insert(&table, self.row(reject)).map_err(WriteError::of_unindexed)?;
        }
        let count = self.mark.count + rejects.len() as u64;
        let values = [self.view.id.0.into(), position.0, count].map(|number| Value::Int(number as i64));
        let row = match self.mark.row {
            None => transaction.insert(&marks, values.into()).map_err(WriteError::of_unindexed)?,
            Some(row) => {
                transaction.lock_row(&marks, &snapshot, row, RowLock::Update, Wait::Block)?;
                transaction.update(&marks, row, values.into()).map_err(WriteError::of_unindexed).map(|()| row)?
            }
        };
        let committed = transaction.commit()?;
        self.mark = Mark { row: Some(row), position, count };
        self.store.wait_durable(committed)
    }

    fn row(&self, reject: &Reject) -> Row {
        let origin =
            reject.event.as_ref().map(|event| (event.stream.name.as_str(), format!("offset {}", event.offset)));
        reject_row((self.target, &self.view.name), origin, &reject.error.message, Some(&reject.values), &self.locale)
    }
}

fn marks(table: &weir_storage::Table, snapshot: &weir_storage::Snapshot) -> Result<Vec<(TableId, Mark)>> {
    let (mut scan, mut marks) = (table.scan(snapshot), Vec::new());
    while let Some(record) = scan.advance()? {
        let [view, position, count] = [0, 1, 2].map(|column| record.get(column).as_int().unwrap_or_default() as u64);
        marks.push((TableId(view as u32), Mark { row: Some(record.id()), position: Position(position), count }));
    }
    Ok(marks)
}
