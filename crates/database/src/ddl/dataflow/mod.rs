//! `ALTER DATAFLOW`, and stopping one that is to be changed or dropped.
//!
//! Whoever changes a dataflow takes the lock that its lanes need for each transaction. It does not wait for them, since a
//! step may never end: what they are in the middle of is undone, and done again if the change is rolled back.

mod commit;
mod create;
mod options;
pub mod parts;
mod shorthand;

use std::sync::Arc;

use weir_parser::ast::{DataflowChange, DataflowStatement, NamedKind};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

pub use self::commit::before_commit;
use super::named;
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
    };
    session.check_writable(command)?;
    check_outside_step(session, command)?;
    match statement {
        DataflowStatement::Create(create) => create::create(session, create)?,
        DataflowStatement::Shorthand(step) => shorthand::create(session, step)?,
        DataflowStatement::AppendedView(view) => shorthand::create_appended_view(session, view)?,
        DataflowStatement::Alter { name, if_exists, change } => {
            if let Some(Object::Dataflow(old)) = named::lock_to_change(session, NamedKind::Dataflow, name, *if_exists)?
            {
                alter(session, &old, change)?;
            }
        }
    }
    Ok(Tag::new(command))
}

pub(super) fn check_outside_step(session: &Session, command: &str) -> Result<()> {
    if session.stage.is_some() {
        return Err(Error::unsupported(format_args!("{command} in a step of a dataflow")));
    }
    Ok(())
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
pub(super) fn still(session: &mut Session, dataflow: &Dataflow) -> Result<()> {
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
    if new.schema != old.schema || matches!(change, DataflowChange::Rename(_)) {
        named::claim_free(session, NamedKind::Dataflow, &new.schema, &new.name)?;
    }
    session.put(Object::Dataflow(Arc::new(new)))
}

/// Makes a dataflow depend on nothing but its inputs and the tables that it owns, so that the rest can be dropped and
/// made again while it keeps its position. The same transaction must replace it, and finds its text changed until then.
pub fn detach(session: &mut Session, name: &weir_parser::ast::ObjectName) -> Result<()> {
    let Some(Object::Dataflow(old)) = named::lock_to_change(session, NamedKind::Dataflow, name, false)? else {
        return Ok(());
    };
    session.context.require_owner(old.id)?;
    still(session, &old)?;
    let uses = old.uses.iter().copied().filter(|id| old.inputs.iter().any(|input| input.stream == *id)).collect();
    session.put(Object::Dataflow(Arc::new(Dataflow {
        uses,
        graph: format!("{} ", old.graph),
        ..Dataflow::clone(&old)
    })))
}
