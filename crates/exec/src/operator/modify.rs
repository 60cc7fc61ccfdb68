//! `UPDATE`, `DELETE` and `FOR UPDATE`, under READ COMMITTED.
//!
//! The input finds rows at the statement's snapshot. Locking one may mean waiting for another writer, who may have
//! changed it. The newest version then takes the place of the one that was found, and must pass the conditions again.
//! So of two `UPDATE t SET n = n + 1` that meet at a row, the second adds to the first's result.

use std::sync::Arc;

use weir_plan::{Action, Table};
use weir_storage::{LockMode, Locked, Record, RowId, RowLock, Wait};
use weir_types::{Error, Result, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::constraint;
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;

struct Code {
    table: Arc<Table>,
    row_id: usize,
    /// Positions in the table, with their slots.
    old: Vec<(usize, usize)>,
    recheck: Vec<Predicate>,
    change: Change,
    input: Node,
}

enum Change {
    /// The slot and value of each changed column; and for each column of the table, that slot if it changes.
    Update(Vec<(usize, Operand)>, Vec<Option<usize>>),
    Delete,
    None,
}

struct Modify {
    code: Arc<Code>,
    input: Box<dyn Operator>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, modify: &weir_plan::Modify, share: f64) -> Result<Node> {
    let change = match &modify.action {
        Action::Update(changes) => {
            let (mut values, mut sources) = (Vec::new(), vec![None; modify.table.width()]);
            for (position, column, value) in changes {
                let slot = compiler.slot(*column);
                values.push((slot, compiler.operand(value)?));
                sources[*position] = Some(slot);
            }
            Change::Update(values, sources)
        }
        Action::Delete => Change::Delete,
        Action::Lock => Change::None,
    };
    let writes = !matches!(change, Change::None);
    compiler.needs.lock(modify.table.id, if writes { LockMode::RowExclusive } else { LockMode::RowShare });
    compiler.needs.locks_rows = true;
    compiler.needs.writes |= writes;
    let code = Code {
        table: modify.table.clone(),
        row_id: compiler.read(modify.row_id),
        old: modify.old.iter().map(|(position, column)| (*position, compiler.slot(*column))).collect(),
        recheck: compiler.unlisted(|compiler| compiler.predicates(&modify.recheck))?,
        change,
        input: compiler.plan(&modify.input, Demand::share(share))?,
    };
    Ok(Node::new(code, |code, budget| Modify { input: code.input.instantiate(budget), code }))
}

impl Operator for Modify {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while self.input.next(frame)? {
            if self.code.apply(frame)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Code {
    /// Whether the row at hand counts.
    fn apply(&self, frame: &mut Frame<'_>) -> Result<bool> {
        // The null side of an outer join has no row to lock.
        let Value::Int(id) = frame.slots[self.row_id] else { return Ok(matches!(self.change, Change::None)) };
        let id = RowId(id as u64);
        let (transaction, table, snapshot) = frame.target(self.table.id)?;
        let newest = match transaction.lock_row(table, snapshot, id, RowLock::Update, Wait::Block)? {
            Locked::Gone | Locked::Written | Locked::Busy => return Ok(false),
            Locked::Unchanged(_) => None,
            Locked::Changed(record) => {
                self.old.iter().for_each(|(position, slot)| frame.slots[*slot] = record.get(*position));
                if !Predicate::all_hold(&self.recheck, frame)? {
                    return Ok(false);
                }
                Some(record)
            }
        };
        match &self.change {
            Change::Update(values, sources) => self.update(id, newest, values, sources, frame)?,
            Change::Delete => {
                let (transaction, table, _) = frame.target(self.table.id)?;
                transaction.delete(table, id)?;
            }
            Change::None => {}
        }
        Ok(true)
    }

    fn update(
        &self,
        id: RowId,
        newest: Option<Record>,
        values: &[(usize, Operand)],
        sources: &[Option<usize>],
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        for (slot, value) in values {
            frame.slots[*slot] = value.value(frame)?;
        }
        let (table, snapshot) = frame.table(self.table.id)?;
        let old = newest.or_else(|| table.fetch(snapshot, id));
        let old = old.ok_or_else(|| Error::internal("a locked row has no version"))?;
        let value = |(position, source): (usize, &Option<usize>)| match source {
            Some(slot) => frame.slots[*slot].clone(),
            None => old.get(position),
        };
        let row: weir_storage::Row = sources.iter().enumerate().map(value).collect();
        constraint::check_not_null(&self.table, row.iter(), frame.context().locale())?;
        let (transaction, table, _) = frame.target(self.table.id)?;
        transaction
            .update(table, id, row)
            .map_err(|error| constraint::word(error, &self.table, frame.context().locale()))
    }
}
