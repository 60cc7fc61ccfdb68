//! `ALTER` and `DROP DATAFLOW`, and finding one by its name.
//!
//! Whoever changes a dataflow takes the lock that its lanes need for each transaction. It does not wait for them, since a
//! step may never end: what they are in the middle of is undone, and done again if the change is rolled back.

mod commit;
mod create;
mod options;
pub mod parts;
mod shorthand;

use std::sync::Arc;

use weir_functions::Context;
use weir_parser::ast::{DataflowChange, DataflowStatement, ObjectName};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Error, Privileges, Result, SqlState, error, nearest};

pub use self::commit::before_commit;
use super::dependency::{Item, Removal};
use super::names::{check_database, key_of};
use crate::Tag;
use crate::catalog::{Dataflow, Object};
use crate::dataflow::verdict;
use crate::session::Session;

pub fn run(session: &mut Session, statement: &DataflowStatement) -> Result<Tag> {
    let command = match statement {
        DataflowStatement::Create(_) | DataflowStatement::Shorthand(_) | DataflowStatement::AppendedView(_) => {
            "CREATE DATAFLOW"
        }
        DataflowStatement::Alter { .. } => "ALTER DATAFLOW",
        DataflowStatement::Drop { .. } => "DROP DATAFLOW",
    };
    session.check_writable(command)?;
    if session.stage.is_some() {
        return Err(Error::unsupported(format_args!("{command} in a step of a dataflow")));
    }
    match statement {
        DataflowStatement::Create(create) => create::create(session, create)?,
        DataflowStatement::Shorthand(step) => shorthand::create(session, step)?,
        DataflowStatement::AppendedView(view) => shorthand::create_appended_view(session, view)?,
        DataflowStatement::Alter { name, if_exists, change } => match lock(session, name, LockMode::AccessExclusive)? {
            Some(found) => alter(session, &found, change)?,
            None => session.skip_or_fail(*if_exists, missing(session, name).at(name.position))?,
        },
        DataflowStatement::Drop { names, if_exists, cascade } => {
            let mut removal = Removal::default();
            for name in names {
                match lock(session, name, LockMode::AccessExclusive)? {
                    Some(found) => removal.add(session, found.id, Item::Whole)?,
                    None => session.skip_or_fail(*if_exists, missing(session, name).at(name.position))?,
                }
            }
            removal.carry_out(session, *cascade)?;
        }
    }
    Ok(Tag::new(command))
}

pub fn find(session: &Session, name: &ObjectName) -> Result<Option<Arc<Dataflow>>> {
    check_database(session, name)?;
    name.schema.iter().try_for_each(|schema| session.context.require_schema(schema, Privileges::USAGE))?;
    let catalog = &session.context.catalog;
    Ok(schemas(session, name).iter().find_map(|schema| catalog.dataflow_named(schema, &name.name)).cloned())
}

pub fn lock(session: &mut Session, name: &ObjectName, mode: LockMode) -> Result<Option<Arc<Dataflow>>> {
    loop {
        let Some(id) = find(session, name)?.map(|found| found.id) else { return Ok(None) };
        session.lock_object(id, mode)?;
        if let Some(locked) = find(session, name)?.filter(|found| found.id == id) {
            return Ok(Some(locked));
        }
    }
}

pub fn missing(session: &Session, name: &ObjectName) -> Error {
    let (mut error, schemas) = (error!(UNDEFINED_OBJECT, "dataflow \"{name}\" does not exist"), schemas(session, name));
    let known =
        session.context.catalog.dataflows().filter(|it| schemas.contains(&it.schema)).map(|it| it.name.as_str());
    error.hint = nearest(&name.name, known).map(|near| format!("Perhaps you meant \"{near}\"."));
    session.missing_schema(name).unwrap_or(error)
}

/// Drops what a dataflow has in storage.
pub(super) fn discard(session: &mut Session, dataflow: &Dataflow) -> Result<()> {
    still(session, dataflow)?;
    [dataflow.progress, dataflow.verdicts].into_iter().try_for_each(|id| session.storage().drop_table(id))
}

/// Stops the dataflows that will go with an object, since a step that never ends would keep its lock on that.
pub(super) fn still_users(session: &mut Session, object: ObjectId) -> Result<()> {
    let users = session.context.catalog.dataflows().filter(|it| it.references().any(|id| id == object));
    for id in Vec::from_iter(users.map(|dataflow| dataflow.id)) {
        if let Some(Object::Dataflow(dataflow)) = session.lock_object(id, LockMode::AccessExclusive)? {
            still(session, &dataflow)?;
        }
    }
    Ok(())
}

/// Keeps a dataflow's lanes, and compaction, from its tables until the transaction ends.
fn still(session: &mut Session, dataflow: &Dataflow) -> Result<()> {
    if session.stage.is_some() {
        return Err(Error::unsupported(format_args!("changing dataflow \"{}\" in a step", dataflow.name)));
    }
    let is_still = session.table_locks().contains(&(dataflow.progress, LockMode::Exclusive));
    let flow = session.shared.dataflows.get(dataflow.id).filter(|_| !is_still);
    // A pause is the way out of a replay that never ends.
    if let Some(flow) = flow.as_ref().filter(|_| !dataflow.is_paused) {
        flow.finish_replay(&session.context.interrupt)?;
    }
    let _hold = flow.map(|flow| flow.hold(&session.context.interrupt)).transpose()?;
    let kept = dataflow.kept().map(|id| (id, LockMode::AccessShare));
    for (id, mode) in [(dataflow.progress, LockMode::Exclusive)].into_iter().chain(kept) {
        match session.storage().table(id, mode) {
            // This transaction has dropped it, and so has its lock.
            Err(error) if error.code == SqlState::UNDEFINED_TABLE => {}
            locked => drop(locked?),
        }
    }
    Ok(())
}

fn alter(session: &mut Session, old: &Dataflow, change: &DataflowChange) -> Result<()> {
    let mut new = old.clone();
    new.is_paused |= matches!(change, DataflowChange::Pause);
    still(session, &new)?;
    match change {
        DataflowChange::Pause => {}
        DataflowChange::Resume => {
            verdict::overrule(session.storage(), old, false)?;
            new.is_paused = false;
        }
        DataflowChange::Skip if verdict::overrule(session.storage(), old, true)? => {}
        DataflowChange::Skip => {
            return Err(error!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "dataflow \"{}\" has no failed batch to skip", old.name
            ));
        }
        DataflowChange::Rename(to) => new.name.clone_from(&to.name),
        DataflowChange::Schema(to) => new.schema = super::schema::destination(session, (&old.schema, &old.name), to)?,
        DataflowChange::Owner(role) => super::access::change_owner(session, old.id, role)?,
    }
    let moves = new.schema != old.schema || matches!(change, DataflowChange::Rename(_));
    if moves && claim(session, &new.schema, &new.name)?.is_some() {
        return Err(name_in_use(&new.name));
    }
    session.put(Object::Dataflow(Arc::new(new)))
}

/// Locks a name, and gives the dataflow that has it.
fn claim(session: &mut Session, schema: &str, name: &str) -> Result<Option<Arc<Dataflow>>> {
    session.lock_schema(schema, LockMode::AccessShare)?;
    let key = key_of(("dataflow", session.context.catalog.database, schema, name));
    session.storage().lock_key(key, LockMode::AccessExclusive)?;
    session.refresh_catalog();
    Ok(session.context.catalog.dataflow_named(schema, name).cloned())
}

fn name_in_use(name: &str) -> Error {
    error!(DUPLICATE_OBJECT, "dataflow \"{name}\" already exists")
}

fn schemas(session: &Session, name: &ObjectName) -> Vec<String> {
    name.schema.clone().map_or_else(|| session.context.search_path(true), |schema| vec![schema])
}
