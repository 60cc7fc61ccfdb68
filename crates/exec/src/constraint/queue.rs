//! The events that writes leave for their foreign keys.

use smallvec::SmallVec;
use weir_plan::{ForeignKey, ObjectId, ReferentialAction, Table, Timing};
use weir_types::{Budget, Reservation, Result, Value};

use super::counts::Counts;

pub(super) type Key = SmallVec<[Value; 1]>;

/// It names things by id, since the catalog may change before a deferred one is handled.
pub(super) struct Event {
    pub kind: Kind,
    pub constraint: ObjectId,
    pub child: ObjectId,
    pub parent: ObjectId,
    pub action: ReferentialAction,
    pub timing: Timing,
    /// In the order of the foreign key's columns, and in the types of the table that was written.
    pub values: Key,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A child has taken this key.
    Refers,
    /// The parent with this key has been deleted.
    Deleted,
    /// A parent's key has changed from the first half of the values to the second.
    Changed,
}

#[derive(Default)]
pub(crate) struct Queue {
    pub(super) events: Vec<Event>,
    memory: Option<Reservation>,
    /// Only a write to a table with triggers has any.
    pub(super) triggers: Option<Box<super::pending::Pending>>,
    /// What expectations have found, which is stored once the statement has written its rows.
    pub(super) counts: Option<Box<Counts>>,
}

impl Event {
    pub fn new(kind: Kind, child: ObjectId, key: &ForeignKey, values: Key) -> Event {
        let action = match kind {
            Kind::Refers => ReferentialAction::NoAction,
            Kind::Deleted => key.on_delete,
            Kind::Changed => key.on_update,
        };
        let timing = if action == ReferentialAction::NoAction { key.timing } else { Timing::NotDeferrable };
        Event { kind, constraint: key.id, child, parent: key.parent, action, timing, values }
    }

    /// The table whose write left it.
    pub fn table(&self) -> ObjectId {
        if self.kind == Kind::Refers { self.child } else { self.parent }
    }

    pub fn writes(&self) -> bool {
        !matches!(self.action, ReferentialAction::NoAction | ReferentialAction::Restrict)
    }

    pub fn bytes(&self) -> usize {
        let spilled = if self.values.spilled() { size_of_val(&self.values[..]) } else { 0 };
        size_of::<Event>() + spilled + self.values.iter().map(Value::heap_size).sum::<usize>()
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub(super) fn counts(&mut self) -> &mut Counts {
        self.counts.get_or_insert_default()
    }

    /// The writes so far have had their last row.
    pub(super) fn end_writes(&mut self) {
        self.triggers.iter_mut().for_each(|triggers| triggers.end_writes(self.events.len()));
    }

    /// `later` has no triggers.
    pub fn append(&mut self, mut later: Queue, budget: &Budget) {
        later.counts.take().into_iter().for_each(|counts| self.counts().append(*counts));
        if self.events.is_empty() {
            return (self.events, self.memory) = (later.events, later.memory);
        }
        later.events.drain(..).for_each(|event| self.force(event, budget));
    }

    /// Notes that a row of `child` has these values in the columns of `key`, unless that needs no check.
    pub(super) fn refer(&mut self, child: &Table, key: &ForeignKey, values: Key, budget: &Budget) -> Result<()> {
        let nulls = values.iter().filter(|value| value.is_null()).count();
        if nulls == values.len() || (nulls > 0 && !key.match_full) {
            return Ok(());
        }
        // The children of one parent tend to come together.
        let mut recent = self.events.iter().rev().take(child.foreign_keys.len());
        if recent.any(|event| event.constraint == key.id && event.kind == Kind::Refers && event.values == values) {
            return Ok(());
        }
        self.push(Event::new(Kind::Refers, child.id, key, values), budget)
    }

    pub(super) fn push(&mut self, event: Event, budget: &Budget) -> Result<()> {
        self.memory.get_or_insert_with(|| budget.reservation()).grow(event.bytes())?;
        self.events.push(event);
        Ok(())
    }

    /// Works at the memory limit too, as a delete must.
    pub(super) fn force(&mut self, event: Event, budget: &Budget) {
        let memory = self.memory.get_or_insert_with(|| budget.reservation());
        memory.overdraw(event.bytes());
        self.events.push(event);
    }

    /// Takes out the events from the one numbered `start` on.
    pub(super) fn split_off(&mut self, start: usize) -> Vec<Event> {
        let tail = self.events.split_off(start);
        self.memory.iter_mut().for_each(|memory| memory.shrink(tail.iter().map(Event::bytes).sum()));
        tail
    }
}
