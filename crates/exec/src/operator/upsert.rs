//! `INSERT ... ON CONFLICT`.
//!
//! Who holds a key is decided on the newest rows, not at the statement's snapshot, and may change between looking and
//! writing. So each row tries until either its insert goes through, or it has locked a row that holds its key.

use std::sync::Arc;

use weir_plan::{Branch, ConflictUpdate, OnConflict, Table, TriggerEvent};
use weir_storage::{IndexId, LockMode, Locked, Record, Row, RowId, RowLock, Wait, WriteError};
use weir_types::{Error, Result, Value, error};

use super::{Node, Operator};
use crate::compiler::{Compiler, Positional};
use crate::constraint::{Guard, wording};
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;

struct Code {
    table: Arc<Table>,
    arbiters: Vec<IndexId>,
    has_rules: bool,
    /// `None` is `DO NOTHING`.
    update: Option<Update>,
    input: Positional,
}

struct Update {
    strength: RowLock,
    /// Positions in the table, with their slots.
    existing: Vec<(usize, usize)>,
    filter: Vec<Predicate>,
    /// Positions with their new values, which are computed in this order.
    changes: Vec<(usize, Operand)>,
    stored: Vec<usize>,
}

struct Upsert {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    guard: Option<Guard>,
}

pub(super) fn compile(
    compiler: &mut Compiler<'_>,
    table: &Arc<Table>,
    input: &Branch,
    conflict: &OnConflict,
) -> Result<Node> {
    compiler.needs.lock(table.id, LockMode::RowExclusive);
    compiler.needs.writes = true;
    let changed = conflict.update.iter().flat_map(|update| &update.changes).map(|(position, _)| *position);
    let code = Code {
        table: table.clone(),
        arbiters: conflict.arbiters.iter().map(|index| IndexId(index.0)).collect(),
        has_rules: Guard::concerns_insert(table) || Guard::concerns_update(table, changed),
        update: conflict.update.as_ref().map(|update| Update::compile(compiler, table, update)).transpose()?,
        input: compiler.branch(input, 1.0)?,
    };
    Ok(Node::new(code, |code, budget| Upsert { input: code.input.node.instantiate(budget), code, guard: None }))
}

impl Operator for Upsert {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let guard = self.guard.insert(Guard::new(&self.code.table, self.code.has_rules, frame.host()?)?);
        if guard.has_triggers() {
            let (host, _, queue) = frame.writing(self.code.table.id)?;
            guard.begin(TriggerEvent::Insert, &[], queue, host)?;
            if let Some(update) = &self.code.update {
                let columns: Vec<_> = update.changes.iter().map(|(position, _)| *position).collect();
                guard.begin(TriggerEvent::Update, &columns, queue, host)?;
            }
        }
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(guard) = &mut self.guard else { return Ok(false) };
        while self.input.next(frame)? {
            let mut row: Row = frame.values(&self.code.input.slots).collect();
            if guard.has_triggers() {
                let Some(changed) = guard.before(None, Some(&row), frame.host()?)? else { continue };
                frame.store(&self.code.input.slots, &changed);
                row = changed;
            }
            // Expectations are for the row that is written, but they may keep this one from being a fault.
            let (host, _, queue) = frame.writing(self.code.table.id)?;
            if let Err(fault) = guard.check(&self.code.table, |position| &row[position], host) {
                if guard.is_as_expected(|position| &row[position], queue, host)? { Err(fault) } else { Ok(()) }?;
                continue;
            }
            let Some(stored) = self.code.write(row, guard, frame)? else { continue };
            self.code.update.iter().for_each(|update| frame.store(&update.stored, &stored));
            return Ok(true);
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        self.guard = None;
        self.input.release()
    }
}

impl Code {
    /// The row that was inserted or updated, if either.
    fn write(&self, row: Row, guard: &mut Guard, frame: &mut Frame<'_>) -> Result<Option<Row>> {
        let mut is_tested = false;
        loop {
            frame.tick()?;
            let Some(holder) = self.holder(&row, frame)? else {
                let (host, stored, queue) = frame.writing(self.table.id)?;
                if !std::mem::replace(&mut is_tested, true) && !guard.is_as_expected(|at| &row[at], queue, host)? {
                    return Ok(None);
                }
                let start = queue.len();
                match host.transaction().insert(stored, row.clone()) {
                    Ok(_) => guard.note_insert(|position| &row[position], queue, host.budget())?,
                    Err(WriteError::Duplicate(duplicate)) if self.arbiters.contains(&duplicate.index) => continue,
                    Err(failure) => return Err(wording::failed_write(failure, &self.table, host.context())),
                }
                return guard.after((None, Some(&row)), start, queue, host).map(|()| Some(row));
            };
            let Some(update) = &self.update else { return Ok(None) };
            let (transaction, stored, snapshot) = frame.target(self.table.id)?;
            let old = match transaction.lock_row(stored, snapshot, holder, update.strength, Wait::Block)? {
                Locked::Unchanged(record) => record,
                // Now that it is locked, it either has the key or will never get it.
                Locked::Changed(record) if self.holder(&row, frame)? == Some(holder) => record,
                Locked::Changed(_) | Locked::Gone | Locked::Busy => continue,
                Locked::Written => {
                    let (transaction, stored, _) = frame.target(self.table.id)?;
                    let is_within = transaction.is_written_within(stored, holder);
                    return Err(if is_within { wording::already_modified("updated") } else { second_time() });
                }
            };
            let Some(new) = update.row(&self.table, &old, frame)? else { return Ok(None) };
            let (host, stored, queue) = frame.writing(self.table.id)?;
            return guard.update((&self.table, stored), &old, new, queue, host);
        }
    }

    fn holder(&self, row: &Row, frame: &mut Frame<'_>) -> Result<Option<RowId>> {
        let (transaction, stored, _) = frame.target(self.table.id)?;
        transaction.find_conflict(stored, row, &self.arbiters)
    }
}

impl Update {
    fn compile(compiler: &mut Compiler<'_>, table: &Table, update: &ConflictUpdate) -> Result<Update> {
        let filter = compiler.predicates(&update.filter)?;
        let changes = update.changes.iter().map(|(position, value)| Ok((*position, compiler.operand(value)?)));
        let changes = changes.collect::<Result<_>>()?;
        let sets_key = update.changes.iter().any(|(position, _)| Guard::is_key(table, *position));
        let read = update.existing.iter().enumerate().filter(|(_, column)| compiler.is_read(**column));
        Ok(Update {
            strength: if sets_key { RowLock::Update } else { RowLock::NoKeyUpdate },
            existing: read.map(|(position, column)| (position, column.id.0 as usize)).collect(),
            filter,
            changes,
            stored: compiler.slots(&update.stored),
        })
    }

    /// What `old` becomes, if it passes the filter.
    fn row(&self, table: &Table, old: &Record, frame: &mut Frame<'_>) -> Result<Option<Row>> {
        self.existing.iter().for_each(|(position, slot)| frame.slots[*slot] = old.get(*position));
        if !Predicate::all_hold(&self.filter, frame)? {
            return Ok(None);
        }
        let kept = |position: usize| if table.columns[position].dropped { Value::Null } else { old.get(position) };
        let mut row: Vec<Value> = (0..table.width()).map(kept).collect();
        for (position, value) in &self.changes {
            row[*position] = value.value(frame)?;
        }
        Ok(Some(row.into()))
    }
}

#[cold]
fn second_time() -> Error {
    error!(CARDINALITY_VIOLATION, "ON CONFLICT DO UPDATE command cannot affect row a second time").with_hint(
        "Ensure that no rows proposed for insertion within the same command have duplicate constrained values.",
    )
}
