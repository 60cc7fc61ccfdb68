//! The commands that steer a connection: transaction blocks, savepoints, `SET`, `RESET`, `CLOSE` and `DISCARD`.

use weir_exec::{Host, run_deferred};
use weir_functions::{Backend, Context};
use weir_parser::ast::{Ident, Isolation, ObjectName, Set, TransactionModes};
use weir_plan::{ObjectId, Timing};
use weir_types::{Result, error};

use crate::ddl::{no_schema, temporary};
use crate::peers::Action;
use crate::session::{Block, Body, Session};
use crate::settings::{ROLE, SESSION_AUTHORIZATION, switch};
use crate::{Severity, Tag};

pub fn begin(session: &mut Session, modes: TransactionModes, start: bool) -> Result<Tag> {
    if session.block == Block::Open {
        session.report(Severity::Warning, error!(ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress"));
    }
    set_modes(session, modes, "")?;
    session.block = Block::Open;
    Ok(Tag::new(if start { "START TRANSACTION" } else { "BEGIN" }))
}

pub fn commit(session: &mut Session, chain: bool) -> Result<Tag> {
    if session.block == Block::Failed {
        return rollback(session, chain);
    }
    end(session, "COMMIT", chain, Session::commit)
}

pub fn rollback(session: &mut Session, chain: bool) -> Result<Tag> {
    end(session, "ROLLBACK", chain, Session::rollback)
}

pub fn savepoint(session: &mut Session, name: &Ident) -> Result<Tag> {
    require_block(session, "SAVEPOINT")?;
    session.savepoint(&name.name).map(|()| Tag::new("SAVEPOINT"))
}

pub fn release(session: &mut Session, name: &Ident) -> Result<Tag> {
    require_block(session, "RELEASE SAVEPOINT")?;
    session.release_savepoint(&name.name).map(|()| Tag::new("RELEASE"))
}

pub fn rollback_to(session: &mut Session, name: &Ident) -> Result<Tag> {
    require_block(session, "ROLLBACK TO SAVEPOINT")?;
    session.rollback_to(&name.name).map(|()| Tag::new("ROLLBACK"))
}

/// No names is `ALL`.
pub fn set_constraints(session: &mut Session, names: &[ObjectName], deferred: bool) -> Result<Tag> {
    warn_if_alone(session, "SET CONSTRAINTS");
    let mut ids = Vec::new();
    for name in names {
        for (id, timing) in constraints_named(session, name)? {
            if timing.is_deferrable() {
                ids.push(id);
            } else if deferred {
                return Err(error!(WRONG_OBJECT_TYPE, "constraint \"{}\" is not deferrable", name.name));
            }
        }
    }
    session.deferred().set_mode((!names.is_empty()).then_some(&ids), deferred);
    run_deferred(session, false).map(|()| Tag::new("SET CONSTRAINTS"))
}

pub fn set_transaction(session: &mut Session, modes: TransactionModes) -> Result<Tag> {
    warn_if_alone(session, "SET TRANSACTION");
    set_modes(session, modes, "").map(|()| Tag::new("SET"))
}

pub fn set_characteristics(session: &mut Session, modes: TransactionModes) -> Result<Tag> {
    set_modes(session, modes, "default_").map(|()| Tag::new("SET"))
}

pub fn set(session: &mut Session, set: &Set) -> Result<Tag> {
    if set.local {
        warn_if_alone(session, "SET LOCAL");
    }
    if set.values.len() < 2
        && session.context.set_identity(&set.name.name, set.values.first().map(|it| &**it), set.local)?
    {
        return Ok(Tag::new("SET"));
    }
    if let [value] = &set.values[..]
        && let Some(qualified) = session.context.qualified_setting(&set.name.name, value)?
    {
        return session.settings().set(&set.name.name, Some(&qualified), set.local).map(|()| Tag::new("SET"));
    }
    let bytes = set.values.iter().map(String::len).sum();
    session.context.settings.get_mut().make_room(bytes, &session.shared.budget)?;
    session.settings().set_list(&set.name.name, &set.values, set.local).map(|()| Tag::new("SET"))
}

pub fn reset(session: &mut Session, name: Option<&Ident>) -> Result<Tag> {
    match name {
        Some(name) if session.context.set_identity(&name.name, None, false)? => {}
        Some(name) => session.settings().set(&name.name, None, false)?,
        None => session.settings().reset_all()?,
    }
    Ok(Tag::new("RESET"))
}

pub fn discard_all(session: &mut Session) -> Result<Tag> {
    session.check_outside_block("DISCARD ALL")?;
    session.context.set_identity(SESSION_AUTHORIZATION, None, false)?;
    session.context.set_identity(ROLE, None, false)?;
    session.settings().reset_all()?;
    session.statements.clear();
    session.monitors.clear();
    session.cursors.clear();
    session.context.unlock_all();
    session.context.post(Action::Unlisten(None))?;
    temporary::discard(session)?;
    session.context.draws.forget();
    Ok(Tag::new("DISCARD ALL"))
}

/// No name is `ALL`.
pub fn close(session: &mut Session, name: Option<&Ident>) -> Result<Tag> {
    let Some(Ident { name, .. }) = name else {
        session.cursors.clear();
        return Ok(Tag::new("CLOSE CURSOR ALL"));
    };
    session.cursor(name)?;
    session.cursors.remove(name);
    Ok(Tag::new("CLOSE CURSOR"))
}

pub fn post(session: &Session, action: Action, command: &'static str) -> Result<Tag> {
    session.context.post(action).map(|()| Tag::new(command))
}

/// Each prepared statement is planned again when it next runs.
pub fn discard_plans(session: &Session) -> Tag {
    for prepared in session.statements.values() {
        if let Body::Plan(plans) = &prepared.body {
            plans.lock().iter().for_each(|plan| plan.retire());
        }
    }
    Tag::new("DISCARD PLANS")
}

pub fn discard_sequences(session: &mut Session) -> Tag {
    session.context.draws.forget();
    Tag::new("DISCARD SEQUENCES")
}

fn set_modes(session: &mut Session, modes: TransactionModes, prefix: &str) -> Result<()> {
    let isolation = modes.isolation.map(|level| match level {
        Isolation::ReadUncommitted => "read uncommitted",
        Isolation::ReadCommitted => "read committed",
        Isolation::RepeatableRead => "repeatable read",
        Isolation::Serializable => "serializable",
    });
    let (read_only, deferrable) = (modes.read_only.map(switch), modes.deferrable.map(switch));
    for (mode, value) in [("isolation", isolation), ("read_only", read_only), ("deferrable", deferrable)] {
        if value.is_some() {
            session.settings().set(&format!("{prefix}transaction_{mode}"), value, false)?;
        }
    }
    Ok(())
}

/// With `chain`, a block with the same modes starts at once.
fn end(session: &mut Session, command: &'static str, chain: bool, end: fn(&mut Session) -> Result<()>) -> Result<Tag> {
    let inherited = session.inherited_modes.take();
    if !chain {
        if session.block == Block::None {
            session.report(Severity::Warning, error!(NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress"));
        }
        return end(session).map(|()| Tag::new(command));
    }
    require_block(session, &format!("{command} AND CHAIN"))?;
    // As in PostgreSQL, an error has undone the modes that the block set, and left those that it inherited.
    let is_undone = session.block == Block::Failed && !session.has_savepoint();
    let modes = inherited.filter(|_| is_undone).unwrap_or_else(|| Box::new(session.settings().modes()));
    end(session)?;
    session.block = Block::Open;
    session.begin_statement()?;
    modes.iter().try_for_each(|(mode, value)| session.settings().set(mode, Some(value), false))?;
    session.inherited_modes = Some(modes);
    Ok(Tag::new(command))
}

/// All of that name in the first schema that has any, since several tables may share it.
fn constraints_named(session: &Session, name: &ObjectName) -> Result<Vec<(ObjectId, Timing)>> {
    let catalog = &session.context.catalog;
    let schemas = match &name.schema {
        Some(schema) if catalog.schema(schema).is_none() => return Err(no_schema(schema)),
        Some(schema) => vec![schema.clone()],
        None => session.context.search_path(true),
    };
    let mut found = schemas.iter().map(|schema| catalog.constraints_named(schema, &name.name));
    let missing = || error!(UNDEFINED_OBJECT, "constraint \"{}\" does not exist", name.name);
    found.find(|found| !found.is_empty()).ok_or_else(missing)
}

/// Several statements sent together are not enough.
fn require_block(session: &Session, command: &str) -> Result<()> {
    if session.block == Block::None {
        return Err(error!(NO_ACTIVE_SQL_TRANSACTION, "{command} can only be used in transaction blocks"));
    }
    Ok(())
}

fn warn_if_alone(session: &mut Session, command: &str) {
    if !session.is_in_block() {
        let warning = error!(NO_ACTIVE_SQL_TRANSACTION, "{command} can only be used in transaction blocks");
        session.report(Severity::Warning, warning);
    }
}
