//! The `AFTER` triggers that wait for the end of a statement, and the transition tables that they read.
//!
//! What foreign keys write counts as a part of the statement: a table's statement triggers fire once for each event.

use std::sync::Arc;

use weir_plan::{ConstraintTrigger, ObjectId, TriggerEvent, TriggerMoment};
use weir_storage::Row;
use weir_types::{Budget, Reservation, Result, Value};

use super::Rules;
use super::deferred::Check;
use super::trigger::{Change, NO_TRANSITIONS};
use crate::Host;

pub(super) struct Pending {
    writes: Vec<Write>,
    /// The statement triggers of the writes before this one are in the list.
    ended: usize,
    /// Each with the place of its write. `None` stands for that write's statement triggers.
    list: Vec<(usize, Option<RowEvent>)>,
    memory: Reservation,
}

/// All that a statement does of one kind to one table.
struct Write {
    rules: Arc<Rules>,
    event: TriggerEvent,
    columns: Vec<usize>,
    /// The old rows and the new, each if some trigger reads them.
    transitions: [Option<Vec<Value>>; 2],
}

#[derive(Clone)]
pub(super) struct RowEvent {
    rules: Arc<Rules>,
    /// That of the trigger.
    place: usize,
    event: TriggerEvent,
    old: Option<Row>,
    new: Option<Row>,
}

impl Pending {
    pub fn new(budget: &Budget) -> Pending {
        Pending { writes: Vec::new(), ended: 0, list: Vec::new(), memory: budget.reservation() }
    }

    /// Says whether this is the statement's first such write.
    pub fn begin(&mut self, rules: &Arc<Rules>, event: TriggerEvent, columns: &[usize]) -> bool {
        if let Some(known) = self.find(rules.table.id, event) {
            let known = &mut self.writes[known].columns;
            known.extend(Vec::from_iter(columns.iter().filter(|at| !known.contains(at))));
            return false;
        }
        let triggers = || rules.table.triggers.iter().filter(|trigger| trigger.events.contains(&event));
        let reads = [triggers().any(|it| it.old_table.is_some()), triggers().any(|it| it.new_table.is_some())];
        let transitions = reads.map(|is_read| is_read.then(Vec::new));
        self.writes.push(Write { rules: rules.clone(), event, columns: columns.to_vec(), transitions });
        true
    }

    /// Notes a row that has been written.
    pub fn add(&mut self, change: Change<'_>, host: &mut dyn Host) -> Result<()> {
        let Some(at) = self.find(change.table.id, change.event) else { return Ok(()) };
        let Write { rules, transitions, .. } = &mut self.writes[at];
        let Some(triggers) = &rules.triggers else { return Ok(()) };
        for (rows, row) in transitions.iter_mut().zip([change.old, change.new]) {
            if let Some(rows) = rows.as_mut().filter(|_| row.is_some()) {
                self.memory.grow(size_of::<Value>() + row_bytes(row))?;
                rows.push(triggers.record(change.table, row));
            }
        }
        for place in 0..rules.table.triggers.len() {
            if triggers.fires(place, TriggerMoment::After, change, host)? {
                let (old, new) = (change.old.cloned(), change.new.cloned());
                let event = RowEvent { rules: rules.clone(), place, event: change.event, old, new };
                self.memory.grow(event.bytes())?;
                self.list.push((at, Some(event)));
            }
        }
        Ok(())
    }

    /// The writes so far have had their last row.
    pub fn end_writes(&mut self) {
        let ended = std::mem::replace(&mut self.ended, self.writes.len());
        self.list.extend((ended..self.ended).rev().map(|at| (at, None)));
    }

    pub fn fire(mut self, host: &mut dyn Host) -> Result<()> {
        let tables = |write: &mut Write| std::mem::take(&mut write.transitions).map(Value::from);
        let transitions: Vec<[Value; 2]> = self.writes.iter_mut().map(tables).collect();
        for (at, event) in self.list {
            match event {
                Some(event) if event.constraint().is_some_and(|it| host.deferred().defers(it.id, it.timing)) => {
                    super::enforcer::defer(Check::Trigger(event), host);
                }
                Some(event) => event.fire(&transitions[at], host)?,
                None => {
                    let Write { rules, event, columns, .. } = &self.writes[at];
                    let change = Change { table: &rules.table, event: *event, columns, old: None, new: None };
                    if let Some(triggers) = &rules.triggers {
                        triggers.fire_statement(TriggerMoment::After, change, &transitions[at], host)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn find(&self, table: ObjectId, event: TriggerEvent) -> Option<usize> {
        self.writes.iter().position(|write| write.rules.table.id == table && write.event == event)
    }
}

impl RowEvent {
    pub fn constraint(&self) -> Option<&ConstraintTrigger> {
        self.rules.table.triggers[self.place].constraint.as_ref()
    }

    pub fn table(&self) -> ObjectId {
        self.rules.table.id
    }

    pub fn bytes(&self) -> usize {
        size_of::<(usize, RowEvent)>() + row_bytes(self.old.as_ref()) + row_bytes(self.new.as_ref())
    }

    /// Does nothing if the trigger has been dropped meanwhile.
    pub fn fire_deferred(&self, host: &mut dyn Host) -> Result<()> {
        let id = self.rules.table.triggers[self.place].id;
        let exists = host.rules(self.table())?.is_some_and(|now| now.table.triggers.iter().any(|it| it.id == id));
        if exists { self.fire(NO_TRANSITIONS, host) } else { Ok(()) }
    }

    fn fire(&self, transitions: &[Value; 2], host: &mut dyn Host) -> Result<()> {
        let (old, new) = (self.old.as_ref(), self.new.as_ref());
        let change = Change { table: &self.rules.table, event: self.event, columns: &[], old, new };
        self.rules
            .triggers
            .iter()
            .try_for_each(|triggers| triggers.fire(self.place, change, transitions, host).map(drop))
    }
}

fn row_bytes(row: Option<&Row>) -> usize {
    row.map_or(0, |row| size_of_val(&**row) + row.iter().map(Value::heap_size).sum::<usize>())
}
