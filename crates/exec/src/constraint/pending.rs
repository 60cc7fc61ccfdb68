//! The `AFTER` triggers that wait for the end of a statement, and the transition tables that they read.
//!
//! They take their turns among the events of foreign keys, as in PostgreSQL, where those are triggers too. What a foreign
//! key's action writes counts as a part of the statement: it joins the table's transition tables, and puts its statement
//! triggers off again. Once a trigger has read those tables they are closed, and a further action starts new ones.

use std::collections::VecDeque;
use std::sync::Arc;

use weir_plan::{ConstraintTrigger, ObjectId, Trigger, TriggerEvent, TriggerMoment};
use weir_storage::Row;
use weir_types::{Budget, Reservation, Result, Value};

use super::Rules;
use super::deferred::Check;
use super::trigger::{Change, NO_TRANSITIONS};
use crate::Host;

/// A row's triggers fire in order of name, and this is what PostgreSQL calls those of foreign keys.
const KEY_TRIGGERS: &str = "RI_ConstraintTrigger";

pub(super) struct Pending {
    writes: Vec<Write>,
    /// The places of the writes that are not closed.
    open: Vec<usize>,
    /// Those that the round of events at hand has yet to fire, and those of the next.
    due: VecDeque<Entry>,
    list: VecDeque<Entry>,
    memory: Reservation,
}

/// All that a statement does of one kind to one table.
struct Write {
    rules: Arc<Rules>,
    event: TriggerEvent,
    columns: Vec<usize>,
    /// The old rows and the new, each if some trigger reads them.
    transitions: [Option<Vec<Value>>; 2],
    /// The same as arrays, from their first reading on.
    closed: Option<[Value; 2]>,
    is_running: bool,
    /// How many entries there are for its statement triggers. Only the last one fires them.
    endings: usize,
}

struct Entry {
    /// How many of its round's events come before it.
    turn: usize,
    write: usize,
    /// `None` stands for the write's statement triggers.
    row: Option<RowEvent>,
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
        let (writes, open, due, list) = Default::default();
        Pending { writes, open, due, list, memory: budget.reservation() }
    }

    /// Says whether this is the statement's first such write.
    pub fn begin(&mut self, rules: &Arc<Rules>, event: TriggerEvent, columns: &[usize]) -> bool {
        if let Some(known) = self.find(rules.table.id, event) {
            let Write { columns: known, is_running, .. } = &mut self.writes[known];
            known.extend(Vec::from_iter(columns.iter().filter(|at| !known.contains(at))));
            *is_running = true;
            return false;
        }
        let triggers = || rules.table.triggers.iter().filter(|trigger| trigger.events.contains(&event));
        let reads = [triggers().any(|it| it.old_table.is_some()), triggers().any(|it| it.new_table.is_some())];
        let (rules, columns, transitions) = (rules.clone(), columns.to_vec(), reads.map(|it| it.then(Vec::new)));
        self.open.push(self.writes.len());
        self.writes.push(Write { rules, event, columns, transitions, closed: None, is_running: true, endings: 0 });
        true
    }

    /// Notes a row that has been written. `events` is the length of the queue before the row's own, and after them.
    pub fn add(&mut self, change: Change<'_>, events: [usize; 2], host: &mut dyn Host) -> Result<()> {
        let Some(write) = self.find(change.table.id, change.event) else { return Ok(()) };
        let Write { rules, transitions, .. } = &mut self.writes[write];
        let Some(triggers) = &rules.triggers else { return Ok(()) };
        for (rows, row) in transitions.iter_mut().zip([change.old, change.new]) {
            if let Some(rows) = rows.as_mut().filter(|_| row.is_some()) {
                self.memory.grow(size_of::<Value>() + row_bytes(row))?;
                rows.push(triggers.record(change.table, row));
            }
        }
        for (place, trigger) in rules.table.triggers.iter().enumerate() {
            if triggers.fires(place, TriggerMoment::After, change, host)? {
                let (old, new) = (change.old.cloned(), change.new.cloned());
                let event = RowEvent { rules: rules.clone(), place, event: change.event, old, new };
                self.memory.grow(event.bytes())?;
                let turn = events[usize::from(*trigger.name > *KEY_TRIGGERS)];
                self.list.push_back(Entry { turn, write, row: Some(event) });
            }
        }
        Ok(())
    }

    /// The writes so far have had their last row, and have left this many events.
    pub fn end_writes(&mut self, events: usize) {
        for at in self.open.iter().rev() {
            let write = &mut self.writes[*at];
            let has_any = || write.rules.table.triggers.iter().any(|trigger| !trigger.for_each_row);
            if write.is_running && has_any() {
                write.endings += 1;
                self.list.push_back(Entry { turn: events, write: *at, row: None });
            }
            write.is_running = false;
        }
    }

    /// Says whether the round has any.
    pub fn start_round(&mut self) -> bool {
        self.due = std::mem::take(&mut self.list);
        !self.due.is_empty()
    }

    /// Whether any comes before the round's event with this number.
    pub fn is_due(&self, event: usize) -> bool {
        self.due.front().is_some_and(|entry| entry.turn <= event)
    }

    /// Fires those that do.
    pub fn fire_due(&mut self, event: usize, host: &mut dyn Host) -> Result<()> {
        while self.is_due(event)
            && let Some(Entry { write, row, .. }) = self.due.pop_front()
        {
            match row {
                Some(row) if row.constraint().is_some_and(|it| host.deferred().defers(it.id, it.timing)) => {
                    super::enforcer::defer(Check::Trigger(row), host);
                }
                Some(row) => row.fire(self.transitions(write, &row.rules.table.triggers[row.place]), host)?,
                None => self.fire_statement(write, host)?,
            }
        }
        Ok(())
    }

    fn fire_statement(&mut self, at: usize, host: &mut dyn Host) -> Result<()> {
        let write = &mut self.writes[at];
        write.endings -= 1;
        let (rules, event, columns) = (write.rules.clone(), write.event, write.columns.clone());
        let Some(triggers) = rules.triggers.as_ref().filter(|_| write.endings == 0) else { return Ok(()) };
        let change = Change { table: &rules.table, event, columns: &columns, old: None, new: None, by_key: false };
        for (place, trigger) in rules.table.triggers.iter().enumerate() {
            if triggers.fires(place, TriggerMoment::After, change, host)? {
                triggers.fire(place, change, self.transitions(at, trigger), host)?;
            }
        }
        Ok(())
    }

    /// Closes them, if the trigger reads them.
    fn transitions(&mut self, at: usize, trigger: &Trigger) -> &[Value; 2] {
        if trigger.old_table.is_none() && trigger.new_table.is_none() {
            return NO_TRANSITIONS;
        }
        self.open.retain(|open| *open != at);
        let Write { transitions, closed, .. } = &mut self.writes[at];
        closed.get_or_insert_with(|| std::mem::take(transitions).map(Value::from))
    }

    fn find(&self, table: ObjectId, event: TriggerEvent) -> Option<usize> {
        self.open.iter().copied().find(|at| self.writes[*at].rules.table.id == table && self.writes[*at].event == event)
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
        size_of::<Entry>() + row_bytes(self.old.as_ref()) + row_bytes(self.new.as_ref())
    }

    /// Does nothing if the trigger has been dropped meanwhile.
    pub fn fire_deferred(&self, host: &mut dyn Host) -> Result<()> {
        let id = self.rules.table.triggers[self.place].id;
        let exists = host.rules(self.table())?.is_some_and(|now| now.table.triggers.iter().any(|it| it.id == id));
        if exists { self.fire(NO_TRANSITIONS, host) } else { Ok(()) }
    }

    fn fire(&self, transitions: &[Value; 2], host: &mut dyn Host) -> Result<()> {
        let (old, new) = (self.old.as_ref(), self.new.as_ref());
        let change = Change { table: &self.rules.table, event: self.event, columns: &[], old, new, by_key: false };
        self.rules
            .triggers
            .iter()
            .try_for_each(|triggers| triggers.fire(self.place, change, transitions, host).map(drop))
    }
}

fn row_bytes(row: Option<&Row>) -> usize {
    row.map_or(0, |row| size_of_val(&**row) + row.iter().map(Value::heap_size).sum::<usize>())
}
