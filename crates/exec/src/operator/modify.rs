//! `UPDATE`, `DELETE`, and `FOR UPDATE` with its weaker kin.
//!
//! The input finds rows at the statement's snapshot. Locking one may mean waiting for another writer, who may have
//! changed it. Under `READ COMMITTED` the newest version then takes the place of the one that was found, and must pass
//! the conditions again. So of two `UPDATE t SET n = n + 1` that meet at a row, the second adds to the first's result.
//! At the higher levels, storage refuses the lock with 40001.

use std::sync::Arc;

use weir_plan::{Action, LockStrength, LockWait, Plan, Table, TriggerEvent, TriggerMoment};
use weir_storage::{LockMode, Locked, Record, Row, RowId, RowLock, Wait};
use weir_types::{Result, Value, error};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::constraint::{Guard, wording};
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;

struct Code {
    target: Target,
    /// The other tables of a query that locks several. No condition is tested again until the rows of all are locked,
    /// since one transaction may have changed both sides of a join.
    earlier: Vec<Target>,
    has_rules: bool,
    /// Each condition, with the slots that it reads.
    recheck: Vec<(Vec<usize>, Predicate)>,
    change: Change,
    input: Node,
}

struct Target {
    table: Arc<Table>,
    row_id: usize,
    strength: RowLock,
    wait: Wait,
    /// Positions in the table, with their slots.
    old: Vec<(usize, usize)>,
}

enum Change {
    Update(Update),
    Delete,
    None,
}

struct Update {
    /// The slot and value of each changed column.
    values: Vec<(usize, Operand)>,
    /// Where each column of the table comes from.
    sources: Vec<Source>,
    /// The changed columns that are part of a unique key: positions in the table, with their slots.
    keys: Vec<(usize, usize)>,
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
    displaced: Displaced,
}

/// The slots that newer versions have changed, each with what the input put there. The input gets those values back,
/// since a join may pair the same row with another.
type Displaced = Vec<(usize, Value)>;

pub(super) fn compile(compiler: &mut Compiler<'_>, modify: &weir_plan::Modify, share: f64) -> Result<Node> {
    let table = &modify.table;
    let (change, has_rules) = match &modify.action {
        Action::Update(changes) => {
            let kept = |position: usize| if table.columns[position].dropped { Source::Dropped } else { Source::Old };
            let sources = (0..table.width()).map(kept).collect();
            let mut update = Update { values: Vec::new(), sources, keys: Vec::new() };
            for (position, column, value) in changes {
                let slot = compiler.slot(*column);
                update.values.push((slot, compiler.operand(value)?));
                update.sources[*position] = Source::Slot(slot);
                update.keys.extend(Guard::is_key(table, *position).then_some((*position, slot)));
            }
            (Change::Update(update), Guard::concerns_update(table, changes.iter().map(|(position, ..)| *position)))
        }
        Action::Delete => (Change::Delete, Guard::concerns_delete(table)),
        Action::Lock(..) => (Change::None, false),
    };
    let (mut earlier, mut recheck, mut input) = (Vec::new(), conditions(compiler, modify)?, &modify.input);
    while let (Change::None, Plan::Modify(below)) = (&change, input)
        && matches!(below.action, Action::Lock(..))
    {
        earlier.insert(0, Target::compile(compiler, below));
        recheck.extend(conditions(compiler, below)?);
        input = &below.input;
    }
    let target = Target::compile(compiler, modify);
    let code = Code { target, earlier, has_rules, recheck, change, input: compiler.plan(input, Demand::share(share))? };
    Ok(Node::new(code, |code, budget| Modify {
        input: code.input.instantiate(budget),
        code,
        guard: None,
        displaced: Vec::new(),
    }))
}

fn conditions(compiler: &mut Compiler<'_>, modify: &weir_plan::Modify) -> Result<Vec<(Vec<usize>, Predicate)>> {
    let reads = modify.recheck.iter().map(|term| term.columns().into_iter().map(|id| id.0 as usize).collect());
    Ok(reads.zip(compiler.unlisted(|compiler| compiler.predicates(&modify.recheck))?).collect())
}

impl Operator for Modify {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let guard = self.guard.insert(Guard::new(&self.code.target.table, self.code.has_rules, frame.host()?)?);
        if guard.has_triggers() {
            self.code.begin(guard, frame)?;
        }
        self.displaced.clear();
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(guard) = &mut self.guard else { return Ok(false) };
        loop {
            while let Some((slot, found)) = self.displaced.pop() {
                frame.slots[slot] = found;
            }
            if !self.input.next(frame)? {
                return Ok(false);
            }
            if self.code.handle(&mut self.displaced, guard, frame)? {
                return Ok(true);
            }
        }
    }

    fn release(&mut self) -> bool {
        self.guard = None;
        self.displaced.clear();
        self.input.release()
    }
}

impl Code {
    fn begin(&self, guard: &mut Guard, frame: &mut Frame<'_>) -> Result<()> {
        let (host, _, queue) = frame.writing(self.target.table.id)?;
        match &self.change {
            Change::Update(update) => {
                let named = (0..update.sources.len()).filter(|at| matches!(update.sources[*at], Source::Slot(_)));
                guard.begin(TriggerEvent::Update, &named.collect::<Vec<_>>(), queue, host)
            }
            Change::Delete => guard.begin(TriggerEvent::Delete, &[], queue, host),
            Change::None => Ok(()),
        }
    }

    /// Hands a row of a view to its triggers.
    fn instead(&self, old: &Row, displaced: &mut Displaced, guard: &Guard, frame: &mut Frame<'_>) -> Result<bool> {
        let Change::Update(update) = &self.change else {
            return Ok(guard.before(Some(old), None, frame.host()?)?.is_some());
        };
        update.compute(frame)?;
        let new = update.row(|position| old[position].clone(), frame);
        let new = guard.before(Some(old), Some(&new), frame.host()?)?;
        Ok(new.inspect(|new| self.show(update, new, displaced, frame)).is_some())
    }

    /// Lets `RETURNING` see what triggers have made of the new row.
    fn show(&self, update: &Update, new: &[Value], displaced: &mut Displaced, frame: &mut Frame<'_>) {
        for (position, slot) in &self.target.old {
            displaced.push((*slot, std::mem::replace(&mut frame.slots[*slot], new[*position].clone())));
        }
        for (source, value) in update.sources.iter().zip(new) {
            if let Source::Slot(slot) = source {
                frame.slots[*slot] = value.clone();
            }
        }
    }

    /// Locks and changes the row at hand. False if it is to be passed over.
    fn handle(&self, displaced: &mut Displaced, guard: &mut Guard, frame: &mut Frame<'_>) -> Result<bool> {
        for target in &self.earlier {
            if let Some(id) = target.row(frame)
                && target.lock(id, target.strength, displaced, frame)?.is_none()
            {
                return Ok(false);
            }
        }
        let target = &self.target;
        let Some(id) = target.row(frame) else {
            return match frame.slots[target.row_id].clone() {
                Value::Record(old) => self.instead(&old, displaced, guard, frame),
                _ => self.still_matches(displaced, frame),
            };
        };
        let strength = match &self.change {
            Change::Update(update) if !update.keys.is_empty() => update.strength(&target.table, id, frame)?,
            _ => target.strength,
        };
        let Some(old) = target.lock(id, strength, displaced, frame)? else {
            let (transaction, stored, _) = frame.target(target.table.id)?;
            return match (&self.change, transaction.is_written_within(stored, id)) {
                (Change::None, _) | (_, false) => Ok(false),
                (Change::Delete, _) if !target.table.has_row_trigger(TriggerMoment::Before, TriggerEvent::Delete) => {
                    Err(wording::already_modified("deleted"))
                }
                _ => Err(wording::already_modified("updated")),
            };
        };
        if !self.still_matches(displaced, frame)? {
            return Ok(false);
        }
        match &self.change {
            Change::Update(update) => {
                if update.keys.is_empty() || !displaced.is_empty() {
                    update.compute(frame)?;
                }
                let row = update.row(|position| old.get(position), frame);
                let (host, stored, queue) = frame.writing(target.table.id)?;
                let Some(new) = guard.update((&target.table, stored), &old, row, queue, host)? else {
                    return Ok(false);
                };
                if guard.has_triggers() {
                    self.show(update, &new, displaced, frame);
                }
            }
            Change::Delete => {
                let (host, stored, queue) = frame.writing(target.table.id)?;
                return guard.delete(stored, &old, queue, host);
            }
            Change::None => {}
        }
        Ok(true)
    }

    /// A condition whose columns are as they were is not tested again: its subquery may take a job off a queue, and a
    /// second run would take another.
    fn still_matches(&self, displaced: &[(usize, Value)], frame: &mut Frame<'_>) -> Result<bool> {
        for (reads, condition) in &self.recheck {
            if displaced.iter().any(|(slot, _)| reads.contains(slot)) && !condition.holds(frame)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Target {
    fn compile(compiler: &mut Compiler<'_>, modify: &weir_plan::Modify) -> Target {
        let (strength, wait) = match modify.action {
            Action::Update(_) => (RowLock::NoKeyUpdate, Wait::Block),
            Action::Delete => (RowLock::Update, Wait::Block),
            Action::Lock(strength, wait) => (row_lock(strength), patience(wait)),
        };
        let writes = !matches!(modify.action, Action::Lock(..));
        compiler.needs.lock(modify.table.id, if writes { LockMode::RowExclusive } else { LockMode::RowShare });
        compiler.needs.locks_rows = true;
        compiler.needs.writes |= writes;
        let old = modify.old.iter().map(|(position, column)| (*position, compiler.slot(*column))).collect();
        Target { table: modify.table.clone(), row_id: compiler.read(modify.row_id), strength, wait, old }
    }

    /// The null side of an outer join has no row.
    fn row(&self, frame: &Frame<'_>) -> Option<RowId> {
        if let Value::Int(id) = frame.slots[self.row_id] { Some(RowId(id as u64)) } else { None }
    }

    /// Gives the version that is locked, and puts it in the place of the one that was found.
    fn lock(
        &self,
        id: RowId,
        strength: RowLock,
        displaced: &mut Displaced,
        frame: &mut Frame<'_>,
    ) -> Result<Option<Record>> {
        let (transaction, table, snapshot) = frame.target(self.table.id)?;
        match transaction.lock_row(table, snapshot, id, strength, self.wait)? {
            Locked::Unchanged(record) => Ok(Some(record)),
            Locked::Changed(newest) => {
                for (position, slot) in &self.old {
                    let found = std::mem::replace(&mut frame.slots[*slot], newest.get(*position));
                    displaced.extend((!found.identical(&frame.slots[*slot])).then_some((*slot, found)));
                }
                Ok(Some(newest))
            }
            Locked::Busy if self.wait == Wait::Refuse => {
                Err(error!(LOCK_NOT_AVAILABLE, "could not obtain lock on row in relation \"{}\"", self.table.name))
            }
            Locked::Gone | Locked::Written | Locked::Busy => Ok(None),
        }
    }
}

impl Update {
    /// Computes the new values from the version that was found, to learn whether a key changes. Storage would take the
    /// stronger lock by itself, but only on top of the weaker: a deadlock with a key-share holder who updates the row.
    fn strength(&self, table: &Table, id: RowId, frame: &mut Frame<'_>) -> Result<RowLock> {
        self.compute(frame)?;
        let (stored, snapshot) = frame.table(table.id)?;
        let differs = |found: Record| self.keys.iter().any(|(at, slot)| !found.get(*at).identical(&frame.slots[*slot]));
        Ok(if stored.fetch(snapshot, id).is_some_and(differs) { RowLock::Update } else { RowLock::NoKeyUpdate })
    }

    fn compute(&self, frame: &mut Frame<'_>) -> Result<()> {
        for (slot, value) in &self.values {
            frame.slots[*slot] = value.value(frame)?;
        }
        Ok(())
    }

    fn row(&self, old: impl Fn(usize) -> Value, frame: &Frame<'_>) -> Row {
        let value = |(position, source): (usize, &Source)| match source {
            Source::Old => old(position),
            Source::Slot(slot) => frame.slots[*slot].clone(),
            Source::Dropped => Value::Null,
        };
        self.sources.iter().enumerate().map(value).collect()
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
