//! The stored form of a trigger.

use serde::{Deserialize, Serialize};
use weir_plan::{
    ConstraintTrigger, ObjectId, Timing, Trigger, TriggerEvent, TriggerFunction, TriggerMode, TriggerMoment,
};

use super::constraint::StoredExpression;

/// The moment and the events are in SQL's words, and the mode is its letter in `pg_trigger`.
#[derive(Serialize, Deserialize)]
pub struct StoredTrigger {
    id: u32,
    name: String,
    moment: String,
    events: Vec<String>,
    columns: Vec<usize>,
    for_each_row: bool,
    condition: Option<StoredExpression>,
    old_table: Option<String>,
    new_table: Option<String>,
    /// Its id, or its place among those that are built in.
    function: u32,
    arguments: Vec<String>,
    mode: String,
    constraint: Option<StoredConstraint>,
}

#[derive(Serialize, Deserialize)]
struct StoredConstraint {
    id: u32,
    name: String,
    deferrable: bool,
    deferred: bool,
    referenced: Option<u32>,
}

impl From<Trigger> for StoredTrigger {
    fn from(trigger: Trigger) -> StoredTrigger {
        let Trigger { name, columns, for_each_row, old_table, new_table, arguments, .. } = trigger;
        let built_in = TriggerFunction::BUILT_IN.iter().position(|(known, _)| *known == trigger.function);
        StoredTrigger {
            id: trigger.id.0,
            name,
            moment: trigger.moment.name().to_owned(),
            events: trigger.events.iter().map(|event| event.name().to_owned()).collect(),
            columns,
            for_each_row,
            condition: trigger.condition.map(Into::into),
            old_table,
            new_table,
            function: trigger.function.routine().map_or(built_in.unwrap_or(0) as u32, |id| id.0),
            arguments,
            mode: trigger.mode.letter().to_owned(),
            constraint: trigger.constraint.map(|ConstraintTrigger { id, name, timing, referenced }| StoredConstraint {
                id: id.0,
                name,
                deferrable: timing.is_deferrable(),
                deferred: timing == Timing::Deferred,
                referenced: referenced.map(|table| table.0),
            }),
        }
    }
}

impl StoredTrigger {
    /// `None` if one of its words is unknown.
    pub fn load(self) -> Option<Trigger> {
        let StoredTrigger { name, columns, for_each_row, old_table, new_table, arguments, .. } = self;
        let event = |name: &String| TriggerEvent::ALL.into_iter().find(|event| event.name() == name);
        let constraint = |StoredConstraint { id, name, deferrable, deferred, referenced }| {
            let timing = match (deferrable, deferred) {
                (false, _) => Timing::NotDeferrable,
                (true, false) => Timing::Immediate,
                (true, true) => Timing::Deferred,
            };
            ConstraintTrigger { id: ObjectId(id), name, timing, referenced: referenced.map(ObjectId) }
        };
        Some(Trigger {
            id: ObjectId(self.id),
            name,
            moment: TriggerMoment::ALL.into_iter().find(|moment| moment.name() == self.moment)?,
            events: self.events.iter().map(event).collect::<Option<_>>()?,
            columns,
            for_each_row,
            condition: self.condition.map(Into::into),
            old_table,
            new_table,
            function: match TriggerFunction::BUILT_IN.get(self.function as usize) {
                Some((built_in, _)) => *built_in,
                None => TriggerFunction::Routine(ObjectId(self.function)),
            },
            arguments,
            mode: TriggerMode::ALL.into_iter().find(|mode| mode.letter() == self.mode)?,
            constraint: self.constraint.map(constraint),
        })
    }
}
