//! `UPDATE`, `DELETE`, and `FOR UPDATE` with its weaker kin.
//!
//! The input finds rows at the statement's snapshot. Locking one may mean waiting for another writer, who may have
//! changed it. Under `READ COMMITTED` the newest version then takes the place of the one that was found, and must pass
//! the conditions again. So of two `UPDATE t SET n = n + 1` that meet at a row, the second adds to the first's result.
//! At the higher levels, storage refuses the lock with 40001.

use std::sync::Arc;

use smallvec::SmallVec;
use weir_plan::{Action, LockStrength, LockWait, Table};
use weir_storage::{LockMode, Locked, Record, Row, RowId, RowLock, Wait};
use weir_types::{Result, Value, error};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::constraint::Guard;
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;

struct Code {
    table: Arc<Table>,
    row_id: usize,
    strength: RowLock,
    wait: Wait,
    has_rules: bool,
    /// Positions in the table, with their slots.
    old: Vec<(usize, usize)>,
    /// Each condition, with the slots that it reads.
    recheck: Vec<(Vec<usize>, Predicate)>,
    change: Change,
    input: Node,
}

enum Change {
    /// The slot and value of each changed column, and where each column of the table comes from.
    Update(Vec<(usize, Operand)>, Vec<Source>),
    Delete,
    None,
}

enum Source {
    Old,
    Slot(usize),
    Dropped,
}

struct Modify {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    guard: Option<Guard>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, modify: &weir_plan::Modify, share: f64) -> Result<Node> {
    let table = &modify.table;
    let (change, strength, wait, has_rules) = match &modify.action {
        Action::Update(changes) => {
            let kept = |position: usize| if table.columns[position].dropped { Source::Dropped } else { Source::Old };
            let (mut values, mut sources) = (Vec::new(), (0..table.width()).map(kept).collect::<Vec<_>>());
            for (position, column, value) in changes {
                let slot = compiler.slot(*column);
                values.push((slot, compiler.operand(value)?));
                sources[*position] = Source::Slot(slot);
            }
            let has_rules = Guard::concerns_update(table, changes.iter().map(|(position, ..)| *position));
            // Storage takes the stronger lock itself, if a key turns out to change.
            (Change::Update(values, sources), RowLock::NoKeyUpdate, Wait::Block, has_rules)
        }
        Action::Delete => (Change::Delete, RowLock::Update, Wait::Block, Guard::concerns_delete(table)),
        Action::Lock(strength, wait) => (Change::None, row_lock(*strength), patience(*wait), false),
    };
    let writes = !matches!(change, Change::None);
    compiler.needs.lock(table.id, if writes { LockMode::RowExclusive } else { LockMode::RowShare });
    compiler.needs.locks_rows = true;
    compiler.needs.writes |= writes;
    let reads = modify.recheck.iter().map(|term| term.columns().into_iter().map(|id| id.0 as usize).collect());
    let code = Code {
        table: table.clone(),
        row_id: compiler.read(modify.row_id),
        strength,
        wait,
        has_rules,
        old: modify.old.iter().map(|(position, column)| (*position, compiler.slot(*column))).collect(),
        recheck: reads.zip(compiler.unlisted(|compiler| compiler.predicates(&modify.recheck))?).collect(),
        change,
        input: compiler.plan(&modify.input, Demand::share(share))?,
    };
    Ok(Node::new(code, |code, budget| Modify { input: code.input.instantiate(budget), code, guard: None }))
}

impl Operator for Modify {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.guard = Some(Guard::new(&self.code.table, self.code.has_rules, frame.host()?)?);
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(guard) = &mut self.guard else { return Ok(false) };
        while self.input.next(frame)? {
            // The null side of an outer join has no row to lock.
            let Value::Int(id) = frame.slots[self.code.row_id] else { return Ok(true) };
            if let Some(old) = self.code.lock(RowId(id as u64), frame)? {
                return self.code.apply(&old, guard, frame).map(|()| true);
            }
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        self.guard = None;
        self.input.release()
    }
}

impl Code {
    /// The version that is locked, unless the row is to be passed over.
    fn lock(&self, id: RowId, frame: &mut Frame<'_>) -> Result<Option<Record>> {
        let (transaction, table, snapshot) = frame.target(self.table.id)?;
        match transaction.lock_row(table, snapshot, id, self.strength, self.wait)? {
            Locked::Unchanged(record) => Ok(Some(record)),
            Locked::Changed(record) => Ok(self.still_matches(&record, frame)?.then_some(record)),
            Locked::Busy if self.wait == Wait::Refuse => {
                Err(error!(LOCK_NOT_AVAILABLE, "could not obtain lock on row in relation \"{}\"", self.table.name))
            }
            Locked::Gone | Locked::Written | Locked::Busy => Ok(None),
        }
    }

    /// Puts the newest version in the place of the one that was found. A condition whose columns are as they were is not
    /// tested again: its subquery may take a job off a queue, and a second run would take another.
    fn still_matches(&self, newest: &Record, frame: &mut Frame<'_>) -> Result<bool> {
        let mut changed = SmallVec::<[usize; 8]>::new();
        for (position, slot) in &self.old {
            let found = std::mem::replace(&mut frame.slots[*slot], newest.get(*position));
            changed.extend((!found.identical(&frame.slots[*slot])).then_some(*slot));
        }
        for (reads, condition) in &self.recheck {
            if reads.iter().any(|slot| changed.contains(slot)) && !condition.holds(frame)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn apply(&self, old: &Record, guard: &mut Guard, frame: &mut Frame<'_>) -> Result<()> {
        match &self.change {
            Change::Update(values, sources) => {
                for (slot, value) in values {
                    frame.slots[*slot] = value.value(frame)?;
                }
                let value = |(position, source): (usize, &Source)| match source {
                    Source::Old => old.get(position),
                    Source::Slot(slot) => frame.slots[*slot].clone(),
                    Source::Dropped => Value::Null,
                };
                let row: Row = sources.iter().enumerate().map(value).collect();
                let (host, stored, queue) = frame.writing(self.table.id)?;
                guard.update((&self.table, stored), old, row, queue, host)
            }
            Change::Delete => {
                let (host, stored, queue) = frame.writing(self.table.id)?;
                guard.delete(stored, old, queue, host)
            }
            Change::None => Ok(()),
        }
    }
}

fn row_lock(strength: LockStrength) -> RowLock {
    match strength {
        LockStrength::KeyShare => RowLock::KeyShare,
        LockStrength::Share => RowLock::Share,
        LockStrength::NoKeyUpdate => RowLock::NoKeyUpdate,
        LockStrength::Update => RowLock::Update,
    }
}

fn patience(wait: LockWait) -> Wait {
    match wait {
        LockWait::Wait => Wait::Block,
        LockWait::SkipLocked => Wait::Skip,
        LockWait::NoWait => Wait::Refuse,
    }
}
