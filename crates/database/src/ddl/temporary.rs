//! Temporary objects. Each connection that has any keeps them in a schema of its own, `pg_temp_` and its number.
//!
//! They are catalog objects like any others, and their tables are unlogged. The connection drops them as it ends, and
//! opening a database drops those that a crash has left.

use weir_parser::ast::OnCommit;
use weir_plan::{Table, is_temporary};
use weir_storage::{LockMode, TableId};
use weir_types::{Result, error};

use super::dependency::{Item, Removal};
use crate::catalog::{Object, Schema};
use crate::session::Session;

/// The name of the connection's schema, which is made when it is first needed.
pub fn schema(session: &mut Session) -> Result<String> {
    session.context.require_temporary()?;
    let name = format!("pg_temp_{}", session.context.process_id);
    session.context.temp_schema = Some(name.clone());
    if session.lock_schema(&name, LockMode::AccessShare)?.is_none() {
        session.put(Object::Schema(Schema { id: session.new_id(), name: name.clone() }))?;
    }
    Ok(name)
}

pub fn note_on_commit(session: &mut Session, table: &Table, action: Option<OnCommit>) -> Result<()> {
    if action.is_some() && !is_temporary(&table.schema) {
        return Err(error!(INVALID_TABLE_DEFINITION, "ON COMMIT can only be used on temporary tables"));
    }
    session.on_commit.extend(action.filter(|action| *action != OnCommit::PreserveRows).map(|it| (table.id, it)));
    Ok(())
}

/// Empties and drops the tables that were made to be.
pub fn before_commit(session: &mut Session) -> Result<()> {
    // A table that this transaction has dropped comes back if the commit fails.
    let (catalog, committed) = (session.context.catalog.clone(), session.context.home.catalog.load());
    session.on_commit.retain(|(id, _)| catalog.relation(*id).or(committed.relation(*id)).is_some());
    let (actions, mut removal) = (session.on_commit.clone(), Removal::default());
    for (id, action) in actions.iter().filter(|(id, _)| catalog.relation(*id).is_some()) {
        if *action == OnCommit::Drop {
            removal.add(session, *id, Item::Whole)?;
        } else if catalog.children(*id).any(|child| actions.iter().all(|(other, _)| *other != child.id)) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "unsupported ON COMMIT and foreign key combination"));
        } else if session.storage().wrote(TableId(id.0)) {
            session.storage().truncate(TableId(id.0))?;
        }
    }
    removal.remove(session)
}

/// Drops the connection's own.
pub fn discard(session: &mut Session) -> Result<()> {
    session.context.temp_schema.clone().map_or(Ok(()), |name| remove(session, &name))
}

/// Drops everyone's, for a database that has no connections yet.
pub fn discard_all(session: &mut Session) -> Result<()> {
    let catalog = session.context.catalog.clone();
    let mut schemas = catalog.schemas().into_iter().filter(|schema| is_temporary(&schema.name));
    schemas.try_for_each(|schema| remove(session, &schema.name))?;
    session.commit()
}

fn remove(session: &mut Session, name: &str) -> Result<()> {
    let Some(id) = session.lock_schema(name, LockMode::AccessExclusive)? else { return Ok(()) };
    let mut removal = Removal::default();
    removal.add_schema(session, name)?;
    removal.remove(session)?;
    session.delete(id)
}
