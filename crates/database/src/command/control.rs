//! The commands that steer a connection: transaction blocks, `SET`, `RESET` and `DISCARD`.

use weir_parser::ast::{Ident, Isolation, Set, TransactionModes};
use weir_types::{Result, error};

use crate::session::{Block, Session};
use crate::settings::switch;
use crate::{Severity, Tag};

pub fn begin(session: &mut Session, modes: TransactionModes, start: bool) -> Result<Tag> {
    if session.block == Block::Open {
        session.report(Severity::Warning, error!(ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress"));
    }
    set_modes(session, modes, "")?;
    session.block = Block::Open;
    Ok(Tag::new(if start { "START TRANSACTION" } else { "BEGIN" }))
}

pub fn commit(session: &mut Session) -> Result<Tag> {
    if session.block == Block::Failed {
        return rollback(session);
    }
    warn_if_no_block(session);
    session.commit().map(|()| Tag::new("COMMIT"))
}

pub fn rollback(session: &mut Session) -> Result<Tag> {
    warn_if_no_block(session);
    session.rollback().map(|()| Tag::new("ROLLBACK"))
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
    session.settings().set_list(&set.name.name, &set.values, set.local).map(|()| Tag::new("SET"))
}

pub fn reset(session: &mut Session, name: Option<&Ident>) -> Result<Tag> {
    match name {
        Some(name) => session.settings().set(&name.name, None, false)?,
        None => session.settings().reset_all()?,
    }
    Ok(Tag::new("RESET"))
}

pub fn discard_all(session: &mut Session) -> Result<Tag> {
    session.check_outside_block("DISCARD ALL")?;
    session.settings().reset_all()?;
    session.statements.clear();
    session.monitors.clear();
    Ok(Tag::new("DISCARD ALL"))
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

fn warn_if_no_block(session: &mut Session) {
    if session.block == Block::None {
        session.report(Severity::Warning, error!(NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress"));
    }
}

fn warn_if_alone(session: &mut Session, command: &str) {
    if !session.is_in_block() {
        let warning = error!(NO_ACTIVE_SQL_TRANSACTION, "{command} can only be used in transaction blocks");
        session.report(Severity::Warning, warning);
    }
}
