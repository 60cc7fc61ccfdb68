//! `MERGE`.
//!
//! A clause is chosen by the version of the target's row that the join found, and only then is the row locked. If it has
//! changed meanwhile, the clauses are tried again on its newest version. If it has gone, or no longer meets the join's
//! condition, the source's row is one with no match after all.

use std::sync::Arc;

use weir_plan::{MergeAction, MergeClause, Table, TriggerEvent};
use weir_storage::{LockMode, Locked, Record, Row, RowId, RowLock, Wait};
use weir_types::{Result, Value, error};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand, Positional};
use crate::constraint::{Guard, wording};
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;

struct Code {
    table: Arc<Table>,
    row_id: usize,
    /// Positions in the table, with their slots.
    old: Vec<(usize, usize)>,
    recheck: Vec<Predicate>,
    clauses: Vec<Clause>,
    input: Node,
}

struct Clause {
    matched: bool,
    condition: Option<Predicate>,
    action: Action,
}

enum Action {
    /// Positions with their new values, which are computed in this order.
    Update(Vec<(usize, Operand)>, RowLock),
    Delete,
    Insert(Positional),
    Nothing,
}

struct Merge {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    /// By clause, what computes the row that it inserts.
    new_rows: Vec<Option<Box<dyn Operator>>>,
    guard: Option<Guard>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, merge: &weir_plan::Merge) -> Result<Node> {
    compiler.needs.lock(merge.table.id, LockMode::RowExclusive);
    (compiler.needs.writes, compiler.needs.locks_rows) = (true, true);
    let clauses = merge.clauses.iter().map(|clause| Clause::compile(compiler, &merge.table, clause));
    let code = Code {
        clauses: clauses.collect::<Result<_>>()?,
        table: merge.table.clone(),
        row_id: compiler.read(merge.row_id),
        old: merge.old.iter().map(|(position, column)| (*position, compiler.slot(*column))).collect(),
        recheck: compiler.unlisted(|compiler| compiler.predicates(&merge.recheck))?,
        input: compiler.plan(&merge.input, Demand::ALL)?,
    };
    Ok(Node::new(code, |code, budget| {
        let new_row = |clause: &Clause| match &clause.action {
            Action::Insert(row) => Some(row.node.instantiate(budget)),
            _ => None,
        };
        let new_rows = code.clauses.iter().map(new_row).collect();
        Merge { input: code.input.instantiate(budget), new_rows, guard: None, code }
    }))
}

impl Operator for Merge {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let guard = self.guard.insert(Guard::new(&self.code.table, true, frame.host()?)?);
        if guard.has_triggers() {
            self.code.begin(guard, frame)?;
        }
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Some(guard) = &mut self.guard else { return Ok(false) };
        while self.input.next(frame)? {
            let (mut found, mut has_written) = (Vec::new(), None);
            if let Value::Int(id) = frame.slots[self.code.row_id] {
                has_written = self.code.change(RowId(id as u64), &mut found, guard, frame)?;
            }
            // The join may pair the version that it found with another row.
            found.into_iter().for_each(|(slot, value)| frame.slots[slot] = value);
            if has_written.map_or_else(|| self.code.insert(&mut self.new_rows, guard, frame), Ok)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Code {
    /// Fires the statement triggers of each kind of clause that it has.
    fn begin(&self, guard: &mut Guard, frame: &mut Frame<'_>) -> Result<()> {
        let (mut columns, mut events) = (Vec::new(), [None; 3]);
        for clause in &self.clauses {
            match &clause.action {
                Action::Insert(_) => events[0] = Some(TriggerEvent::Insert),
                Action::Update(changes, _) => {
                    columns.extend(changes.iter().map(|(position, _)| *position));
                    events[1] = Some(TriggerEvent::Update);
                }
                Action::Delete => events[2] = Some(TriggerEvent::Delete),
                Action::Nothing => {}
            }
        }
        let (host, _, queue) = frame.writing(self.table.id)?;
        events.into_iter().flatten().try_for_each(|event| guard.begin(event, &columns, queue, host))
    }

    /// The number of the first clause that fits.
    fn choose(&self, matched: bool, frame: &mut Frame<'_>) -> Result<Option<usize>> {
        for (number, clause) in self.clauses.iter().enumerate().filter(|(_, clause)| clause.matched == matched) {
            if clause.condition.as_ref().map_or(Ok(true), |condition| condition.holds(frame))? {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Whether it changed the row, or `None` if that is no longer a match. `found` takes the values that a newer version
    /// displaces.
    fn change(
        &self,
        id: RowId,
        found: &mut Vec<(usize, Value)>,
        guard: &mut Guard,
        frame: &mut Frame<'_>,
    ) -> Result<Option<bool>> {
        let mut is_newest = false;
        loop {
            let (changes, strength) = match self.choose(true, frame)?.map(|number| &self.clauses[number].action) {
                Some(Action::Update(changes, strength)) => (Some(changes), *strength),
                Some(Action::Delete) => (None, RowLock::Update),
                _ => return Ok(Some(false)),
            };
            let (transaction, stored, snapshot) = frame.target(self.table.id)?;
            let old = match transaction.lock_row(stored, snapshot, id, strength, Wait::Block)? {
                Locked::Changed(newest) if !is_newest => {
                    for (position, slot) in &self.old {
                        found.push((*slot, std::mem::replace(&mut frame.slots[*slot], newest.get(*position))));
                    }
                    if !Predicate::all_hold(&self.recheck, frame)? {
                        return Ok(None);
                    }
                    is_newest = true;
                    continue;
                }
                Locked::Unchanged(record) | Locked::Changed(record) => record,
                Locked::Gone | Locked::Busy => return Ok(None),
                Locked::Written if transaction.is_written_within(stored, id) => {
                    return Err(wording::already_modified("updated or deleted"));
                }
                Locked::Written => {
                    return Err(error!(CARDINALITY_VIOLATION, "MERGE command cannot affect row a second time")
                        .with_hint("Ensure that not more than one source row matches any one target row."));
                }
            };
            let row = changes.map(|changes| self.changed(changes, &old, frame)).transpose()?;
            let (host, stored, queue) = frame.writing(self.table.id)?;
            return Ok(Some(match row {
                Some(row) => guard.update((&self.table, stored), &old, row, queue, host)?.is_some(),
                None => guard.delete(stored, &old, queue, host)?,
            }));
        }
    }

    fn changed(&self, changes: &[(usize, Operand)], old: &Record, frame: &mut Frame<'_>) -> Result<Row> {
        let kept = |position: usize| if self.table.columns[position].dropped { Value::Null } else { old.get(position) };
        let mut row: Vec<Value> = (0..self.table.width()).map(kept).collect();
        for (position, value) in changes {
            row[*position] = value.value(frame)?;
        }
        Ok(row.into_iter().collect())
    }

    fn insert(
        &self,
        new_rows: &mut [Option<Box<dyn Operator>>],
        guard: &mut Guard,
        frame: &mut Frame<'_>,
    ) -> Result<bool> {
        let Some(number) = self.choose(false, frame)? else { return Ok(false) };
        let (Action::Insert(code), Some(new_row)) = (&self.clauses[number].action, &mut new_rows[number]) else {
            return Ok(false);
        };
        new_row.open(frame)?;
        if !new_row.next(frame)? {
            return Ok(false);
        }
        let row: Row = frame.values(&code.slots).collect();
        let (host, stored, queue) = frame.writing(self.table.id)?;
        Ok(guard.insert((&self.table, stored), row, queue, host)?.is_some())
    }
}

impl Clause {
    fn compile(compiler: &mut Compiler<'_>, table: &Table, clause: &MergeClause) -> Result<Clause> {
        let condition = clause.condition.as_ref().map(|condition| compiler.predicate(condition)).transpose()?;
        let action = match &clause.action {
            MergeAction::Update(changes) => {
                let values = changes.iter().map(|(position, value)| Ok((*position, compiler.operand(value)?)));
                let values = values.collect::<Result<_>>()?;
                let sets_key = changes.iter().any(|(position, _)| Guard::is_key(table, *position));
                Action::Update(values, if sets_key { RowLock::Update } else { RowLock::NoKeyUpdate })
            }
            MergeAction::Insert(row) => {
                let row = compiler.repeating(true, |compiler| compiler.branch(row, 1.0))?;
                compiler.outliner.set_aside("Insert");
                Action::Insert(row)
            }
            MergeAction::Delete => Action::Delete,
            MergeAction::Nothing => Action::Nothing,
        };
        Ok(Clause { matched: clause.matched, condition, action })
    }
}
