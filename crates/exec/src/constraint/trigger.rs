//! Firing a table's triggers.

use weir_plan::{Environment, ObjectId, Table, Trigger, TriggerEvent, TriggerMode, TriggerMoment};
use weir_storage::Row;
use weir_types::{Result, Type, Value, error};

use crate::{Host, Origin, Scalar};

/// One call of a trigger's function.
pub struct Firing<'a> {
    pub table: &'a Table,
    pub trigger: &'a Trigger,
    pub event: TriggerEvent,
    /// The positions that an update names.
    pub columns: &'a [usize],
    pub row_type: Type,
    /// Each a record or null.
    pub old: Value,
    pub new: Value,
    /// The transition tables, old and new, as arrays of records.
    pub transitions: &'a [Value; 2],
    /// Whether it runs within a foreign key's action, which has the rights of the table's owner.
    pub by_key: bool,
}

/// What a table's triggers need, compiled.
pub(super) struct Triggers {
    pub row_type: Type,
    /// By the trigger's place.
    conditions: Vec<Option<Scalar>>,
    /// By position. They are computed once no trigger can change the row any more.
    generations: Vec<(usize, Scalar)>,
}

/// What is done to a table, or to one row of it.
#[derive(Clone, Copy)]
pub(super) struct Change<'a> {
    pub table: &'a Table,
    pub event: TriggerEvent,
    /// The positions that an update names.
    pub columns: &'a [usize],
    pub old: Option<&'a Row>,
    pub new: Option<&'a Row>,
    /// As in a [`Firing`].
    pub by_key: bool,
}

pub(super) const NO_TRANSITIONS: &[Value; 2] = &[Value::Null, Value::Null];

/// The table must be locked.
pub fn fire_truncate(table: ObjectId, moment: TriggerMoment, host: &mut dyn Host) -> Result<()> {
    let Some(rules) = host.rules(table)? else { return Ok(()) };
    let change = Change {
        table: &rules.table,
        event: TriggerEvent::Truncate,
        columns: &[],
        old: None,
        new: None,
        by_key: false,
    };
    rules.triggers.iter().try_for_each(|triggers| triggers.fire_statement(moment, change, host))
}

impl Firing<'_> {
    /// The built-in trigger function, which calls off an update that changes nothing.
    pub fn suppress_redundant_update(&self) -> Result<Value> {
        let wanted = match self.trigger {
            _ if self.event != TriggerEvent::Update => "on update",
            trigger if trigger.moment != TriggerMoment::Before => "before update",
            trigger if !trigger.for_each_row => "for each row",
            _ => {
                let (old, new) = (self.old.as_record().unwrap_or_default(), self.new.as_record().unwrap_or_default());
                let mut columns = self.table.visible_columns().zip(old.iter().zip(new));
                let is_same = columns.all(|((_, column), (old, new))| column.generated || old.identical(new));
                return Ok(if is_same { Value::Null } else { self.new.clone() });
            }
        };
        Err(error!(TRIGGER_PROTOCOL_VIOLATED, "{}: must be called {wanted}", self.trigger.function.built_in_name()))
    }
}

impl Triggers {
    /// `None` if the table has none.
    pub fn compile(table: &Table, environment: &Environment<'_>) -> Result<Option<Triggers>> {
        if table.triggers.is_empty() {
            return Ok(None);
        }
        let condition = |trigger| {
            let planned = weir_plan::plan_trigger_condition(trigger, table, environment)?;
            planned.map(|planned| Scalar::calling(&planned.expr)).transpose()
        };
        let generated = table.visible_columns().filter(|(_, column)| column.generated);
        let generation =
            |(at, _)| Ok((at, Scalar::calling(&weir_plan::plan_generation(table, at, environment)?.expr)?));
        Ok(Some(Triggers {
            row_type: table.row_type()?,
            conditions: table.triggers.iter().map(condition).collect::<Result<_>>()?,
            generations: generated.map(generation).collect::<Result<_>>()?,
        }))
    }

    /// Whether the trigger at this place is to fire at this moment. One for each row does if the change has a row.
    pub fn fires(&self, place: usize, moment: TriggerMoment, change: Change<'_>, host: &mut dyn Host) -> Result<bool> {
        let (trigger, Change { table, event, columns, old, new, .. }) = (&change.table.triggers[place], change);
        let is_named = || trigger.columns.is_empty() || trigger.columns.iter().any(|at| columns.contains(at));
        let is_meant = trigger.moment == moment
            && trigger.for_each_row == old.or(new).is_some()
            && trigger.events.contains(&event)
            && (event != TriggerEvent::Update || is_named())
            && match trigger.mode {
                TriggerMode::Origin => !host.is_replica(),
                TriggerMode::Replica => host.is_replica(),
                mode => mode == TriggerMode::Always,
            };
        let Some(condition) = self.conditions[place].as_ref().filter(|_| is_meant) else { return Ok(is_meant) };
        let value = |row: Option<&Row>, at: usize| row.map_or(Value::Null, |row| row[at].clone());
        let both: Vec<_> =
            [old, new].into_iter().flat_map(|row| (0..table.width()).map(move |at| value(row, at))).collect();
        let holds = condition.call(&mut vec![Value::Null; condition.slots()], &both, host, Origin::of(table))?;
        Ok(holds.as_bool() == Some(true))
    }

    pub fn fire(
        &self,
        place: usize,
        change: Change<'_>,
        transitions: &[Value; 2],
        host: &mut dyn Host,
    ) -> Result<Value> {
        let Change { table, event, old, new, by_key, .. } = change;
        let (old, new) = (self.record(table, old), self.record(table, new));
        let (trigger, row_type) = (&table.triggers[place], self.row_type);
        host.fire(&Firing { table, trigger, event, columns: change.columns, row_type, old, new, transitions, by_key })
    }

    pub fn fire_statement(&self, moment: TriggerMoment, change: Change<'_>, host: &mut dyn Host) -> Result<()> {
        for place in 0..self.conditions.len() {
            if self.fires(place, moment, change, host)? {
                self.fire(place, change, NO_TRANSITIONS, host)?;
            }
        }
        Ok(())
    }

    /// Fires those that come before a row's change, or instead of it. Gives the row to go on with: the new one as they
    /// have left it, or else the old. `None` if one of them has called the change off.
    pub fn fire_first(&self, change: Change<'_>, host: &mut dyn Host) -> Result<Option<Row>> {
        let table = change.table;
        let moment = if table.definition().is_some() { TriggerMoment::InsteadOf } else { TriggerMoment::Before };
        let mut new = change.new.cloned();
        if !table.has_row_trigger(moment, change.event) {
            return Ok(new.or_else(|| change.old.cloned()));
        }
        if let Some(new) = &mut new {
            self.generations.iter().for_each(|(at, _)| Row::make_mut(new)[*at] = Value::Null);
        }
        for place in 0..self.conditions.len() {
            let change = Change { new: new.as_ref(), ..change };
            if self.fires(place, moment, change, host)? {
                let Value::Record(fields) = self.fire(place, change, NO_TRANSITIONS, host)? else { return Ok(None) };
                new = new.map(|_| stored_row(table, fields));
            }
        }
        let Some(mut new) = new else { return Ok(change.old.cloned()) };
        for (at, generation) in &self.generations {
            let mut slots = new.to_vec();
            slots.resize(generation.slots().max(slots.len()), Value::Null);
            Row::make_mut(&mut new)[*at] = generation.call(&mut slots, &[], host, Origin::of(table))?;
        }
        Ok(Some(new))
    }

    /// A row without its dropped columns.
    pub fn record(&self, table: &Table, row: Option<&Row>) -> Value {
        match row {
            None => Value::Null,
            Some(row) if self.row_type.fields().map(<[_]>::len) == Some(row.len()) => Value::Record(row.clone()),
            Some(row) => Value::Record(table.visible_columns().map(|(at, _)| row[at].clone()).collect()),
        }
    }
}

fn stored_row(table: &Table, fields: Row) -> Row {
    if fields.len() == table.width() {
        return fields;
    }
    let mut fields = fields.iter();
    let value = |column: &weir_plan::TableColumn| if column.dropped { None } else { fields.next().cloned() };
    table.columns[..table.width()].iter().map(value).map(Option::unwrap_or_default).collect()
}
