//! `CREATE`, `ALTER` and `DROP TRIGGER`, and enabling one.

use weir_parser::ast::{CreateTrigger, Ident, ObjectName, RoutineClass, Signature, TriggerStatement};
use weir_plan::{
    ConstraintTrigger, Table, TableKind, Trigger, TriggerEvent, TriggerFunction, TriggerMode, TriggerMoment,
};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use super::dependency::{Item, Removal};
use super::names::check_not_system;
use super::{column_positions, constraint, function};
use crate::Tag;
use crate::session::Session;

pub fn run(session: &mut Session, statement: &TriggerStatement) -> Result<Tag> {
    let command = match statement {
        TriggerStatement::Create(_) => "CREATE TRIGGER",
        TriggerStatement::Rename { .. } => "ALTER TRIGGER",
        TriggerStatement::Drop { .. } => "DROP TRIGGER",
    };
    session.check_writable(command)?;
    match statement {
        TriggerStatement::Create(definition) => create(session, definition),
        TriggerStatement::Rename { name, table, to } => rename(session, name, table, to),
        TriggerStatement::Drop { name, table, if_exists } => remove(session, name, table, *if_exists),
    }?;
    Ok(Tag::new(command))
}

/// The place of the trigger with this name.
pub fn find(table: &Table, Ident { name, .. }: &Ident) -> Result<usize> {
    let missing = || error!(UNDEFINED_OBJECT, "trigger \"{name}\" for table \"{}\" does not exist", table.name);
    table.triggers.iter().position(|trigger| trigger.name == *name).ok_or_else(missing)
}

/// With no name, that of all triggers and, `with_keys`, of the table's part in foreign keys.
pub fn set_mode(table: &mut Table, name: Option<&Ident>, with_keys: bool, mode: TriggerMode) -> Result<()> {
    let places = name.map_or(Ok(0..table.triggers.len()), |name| find(table, name).map(|at| at..at + 1))?;
    table.triggers[places].iter_mut().for_each(|trigger| trigger.mode = mode);
    if with_keys {
        table.ignores_keys = mode == TriggerMode::Disabled;
    }
    Ok(())
}

/// Whether it is at either end of a foreign key.
pub fn has_keys(session: &Session, table: &Table) -> bool {
    !table.foreign_keys.is_empty() || session.context.catalog.children(table.id).next().is_some()
}

pub fn check_retypable(table: &Table, position: usize) -> Result<()> {
    let Some(trigger) = table.triggers.iter().find(|trigger| trigger.reads(position)) else { return Ok(()) };
    let (name, column) = (&trigger.name, &table.columns[position].name);
    Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter type of a column used in a trigger definition")
        .with_detail(format!("trigger {name} on {} {} depends on column \"{column}\"", table.noun(), table.name)))
}

fn create(session: &mut Session, create: &CreateTrigger) -> Result<()> {
    // This keeps writers out, whose plans say whether there are triggers.
    let relation = session.require_relation(&create.table, LockMode::ShareRowExclusive)?;
    check_not_system(&relation.table)?;
    check_kind(&relation.table, relation.noun(), create)?;
    check_form(create)?;
    let mut table = session.edit_table(relation.table.id)?;
    let (old_table, new_table) = transitions(create)?;
    let mut trigger = Trigger {
        id: session.new_id(),
        name: create.name.name.clone(),
        moment: create.moment,
        events: create.events.clone(),
        columns: column_positions(&table, &create.columns)?,
        for_each_row: create.for_each_row,
        condition: None,
        old_table,
        new_table,
        function: trigger_function(session, &create.function)?,
        arguments: create.arguments.clone(),
        mode: TriggerMode::Origin,
        constraint: None,
    };
    if let Some(condition) = &create.condition {
        let defined = session.bind(&[], |env| weir_plan::define_trigger_condition(condition, &trigger, &table, env));
        trigger.condition = Some(defined?);
    }
    match find(&table, &create.name).map(|place| table.triggers.remove(place)) {
        Ok(_) if !create.or_replace => return Err(taken(&table, &create.name, "already exists")),
        Ok(Trigger { constraint: Some(_), .. }) => return Err(taken(&table, &create.name, "is a constraint trigger")),
        Ok(old) => trigger.id = old.id,
        Err(_) => {}
    }
    if let Some(timing) = create.timing {
        constraint::check_name(&table, &create.name)?;
        let referenced = create.referenced.as_ref().map(|name| session.require_relation(name, LockMode::AccessShare));
        let (referenced, name) = (referenced.transpose()?.map(|it| it.table.id), trigger.name.clone());
        trigger.constraint = Some(ConstraintTrigger { id: session.new_id(), name, timing, referenced });
    }
    table.triggers.push(trigger);
    store(session, table)
}

fn rename(session: &mut Session, name: &Ident, table: &ObjectName, to: &Ident) -> Result<()> {
    let id = session.require_relation(table, LockMode::AccessExclusive)?.table.id;
    let mut table = session.edit_table(id)?;
    let place = find(&table, name)?;
    if find(&table, to).is_ok_and(|other| other != place) {
        return Err(taken(&table, to, "already exists"));
    }
    table.triggers[place].name.clone_from(&to.name);
    store(session, table)
}

fn remove(session: &mut Session, name: &Ident, written: &ObjectName, if_exists: bool) -> Result<()> {
    if session.skip_missing(written, if_exists, LockMode::AccessExclusive)? {
        return Ok(());
    }
    let table = session.require_relation(written, LockMode::AccessExclusive)?.table;
    let place = match find(&table, name) {
        Err(_) if if_exists => {
            let notice = format!("trigger \"{}\" for relation \"{written}\" does not exist, skipping", name.name);
            session.notice(SqlState::SUCCESSFUL_COMPLETION, notice);
            return Ok(());
        }
        place => place?,
    };
    let mut removal = Removal::default();
    removal.add(session, table.id, Item::Trigger(table.triggers[place].id))?;
    removal.carry_out(session, false)
}

fn store(session: &mut Session, mut table: Table) -> Result<()> {
    table.triggers.sort_by(|first, second| first.name.cmp(&second.name));
    session.put_table(table)
}

fn trigger_function(session: &mut Session, name: &ObjectName) -> Result<TriggerFunction> {
    if let Some((built_in, _)) = TriggerFunction::BUILT_IN.into_iter().find(|(_, known)| *known == name.name)
        && matches!(name.schema.as_deref(), None | Some("pg_catalog"))
    {
        return Ok(built_in);
    }
    let signature = Signature { name: name.clone(), inputs: Some(Vec::new()), class: RoutineClass::Routine };
    let missing = |_| error!(UNDEFINED_FUNCTION, "function {name}() does not exist");
    let routine = function::lock(session, &signature, LockMode::AccessShare)?.map_err(missing)?;
    session.context.require(routine.id, weir_types::Privileges::EXECUTE)?;
    if !routine.is_trigger() {
        return Err(error!(INVALID_OBJECT_DEFINITION, "function {name} must return type trigger"));
    }
    Ok(TriggerFunction::Routine(routine.id))
}

fn check_kind(table: &Table, noun: &str, create: &CreateTrigger) -> Result<()> {
    let is_instead = create.moment == TriggerMoment::InsteadOf;
    let detail = match table.kind {
        TableKind::Table { .. } if is_instead => "Tables cannot have INSTEAD OF triggers.",
        TableKind::View { .. } if create.for_each_row && !is_instead => {
            "Views cannot have row-level BEFORE or AFTER triggers."
        }
        TableKind::View { .. } if create.events.contains(&TriggerEvent::Truncate) => {
            "Views cannot have TRUNCATE triggers."
        }
        TableKind::View { .. } if !create.transitions.is_empty() => "Triggers on views cannot have transition tables.",
        TableKind::Stream { .. } if is_instead => "Streams cannot have INSTEAD OF triggers.",
        TableKind::Stream { .. } if create.events != [TriggerEvent::Insert] => "Streams can have only INSERT triggers.",
        TableKind::Table { .. } | TableKind::View { .. } | TableKind::Stream { .. } => return Ok(()),
        _ => {
            return Err(error!(WRONG_OBJECT_TYPE, "relation \"{}\" cannot have triggers", table.name)
                .with_detail(format!("This operation is not supported for {noun}s.")));
        }
    };
    Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is a {noun}", table.name).with_detail(detail))
}

fn check_form(create: &CreateTrigger) -> Result<()> {
    let (is_instead, truncates) =
        (create.moment == TriggerMoment::InsteadOf, create.events.contains(&TriggerEvent::Truncate));
    let fault = match () {
        () if truncates && create.for_each_row => "TRUNCATE FOR EACH ROW triggers are not supported",
        () if is_instead && !create.for_each_row => "INSTEAD OF triggers must be FOR EACH ROW",
        () if is_instead && create.condition.is_some() => "INSTEAD OF triggers cannot have WHEN conditions",
        () if is_instead && !create.columns.is_empty() => "INSTEAD OF triggers cannot have column lists",
        () if create.transitions.is_empty() => return Ok(()),
        () if create.moment != TriggerMoment::After => {
            return Err(invalid("transition table name can only be specified for an AFTER trigger"));
        }
        () if truncates => "TRUNCATE triggers with transition tables are not supported",
        () if create.events.len() > 1 => "transition tables cannot be specified for triggers with more than one event",
        () if !create.columns.is_empty() => "transition tables cannot be specified for triggers with column lists",
        () => return Ok(()),
    };
    Err(error!(FEATURE_NOT_SUPPORTED, "{fault}"))
}

/// The old table's name and the new one's.
fn transitions(create: &CreateTrigger) -> Result<(Option<String>, Option<String>)> {
    let (mut old, mut new) = (None, None);
    for (is_new, Ident { name, .. }) in &create.transitions {
        let (place, word, other, events) = match is_new {
            true => (&mut new, "NEW", TriggerEvent::Delete, "an INSERT"),
            false => (&mut old, "OLD", TriggerEvent::Insert, "a DELETE"),
        };
        if create.events.contains(&other) {
            return Err(invalid(&format!("{word} TABLE can only be specified for {events} or UPDATE trigger")));
        }
        if place.replace(name.clone()).is_some() {
            return Err(invalid(&format!("{word} TABLE cannot be specified multiple times")));
        }
    }
    if old.is_some() && old == new {
        return Err(invalid("OLD TABLE name and NEW TABLE name cannot be the same"));
    }
    Ok((old, new))
}

fn invalid(message: &str) -> Error {
    error!(INVALID_OBJECT_DEFINITION, "{message}")
}

fn taken(table: &Table, Ident { name, .. }: &Ident, fault: &str) -> Error {
    error!(DUPLICATE_OBJECT, "trigger \"{name}\" for relation \"{}\" {fault}", table.name)
}
