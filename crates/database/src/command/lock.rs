//! `LOCK TABLE`. It takes no snapshot, so a transaction that starts with it sees all that the lock has waited for.

use weir_parser::ast::{LockTables, ObjectName, TableLockMode};
use weir_plan::{Table, TableKind};
use weir_storage::{LockMode, TableId};
use weir_types::{Result, error};

use crate::Tag;
use crate::session::Session;

pub fn run(session: &mut Session, lock: &LockTables) -> Result<Tag> {
    if !session.is_in_block() {
        return Err(error!(NO_ACTIVE_SQL_TRANSACTION, "LOCK TABLE can only be used in transaction blocks"));
    }
    let mode = match lock.mode {
        TableLockMode::AccessShare => LockMode::AccessShare,
        TableLockMode::RowShare => LockMode::RowShare,
        TableLockMode::RowExclusive => LockMode::RowExclusive,
        TableLockMode::ShareUpdateExclusive => LockMode::ShareUpdateExclusive,
        TableLockMode::Share => LockMode::Share,
        TableLockMode::ShareRowExclusive => LockMode::ShareRowExclusive,
        TableLockMode::Exclusive => LockMode::Exclusive,
        TableLockMode::AccessExclusive => LockMode::AccessExclusive,
    };
    lock.tables.iter().try_for_each(|name| lock_one(session, name, mode, lock.nowait))?;
    Ok(Tag::new("LOCK TABLE"))
}

/// A live view is locked with all that it reads, as a view is in PostgreSQL.
fn lock_one(session: &mut Session, name: &ObjectName, mode: LockMode, nowait: bool) -> Result<()> {
    if let Some(table) = session.find_holder(name)?.map(|relation| relation.table.clone()) {
        let is_sequence = session.context.catalog.sequence(table.id).is_some();
        if is_sequence || table.name != name.name {
            let kind = if is_sequence { "sequences" } else { "indexes" };
            return Err(error!(WRONG_OBJECT_TYPE, "cannot lock relation \"{}\"", name.name)
                .with_detail(format!("This operation is not supported for {kind}.")));
        }
        if nowait {
            lock_at_once(session, &table, mode)?;
        }
    }
    let id = session.require_relation(name, mode)?.table.id;
    let catalog = session.context.catalog.clone();
    for input in catalog.with_inputs([id]).into_iter().rev().filter_map(|input| catalog.relation(input)) {
        if nowait {
            lock_at_once(session, &input.table, mode)?;
        }
        session.lock_by_id(input.table.id, mode)?;
    }
    Ok(())
}

fn lock_at_once(session: &mut Session, table: &Table, mode: LockMode) -> Result<()> {
    if table.kind != TableKind::System && session.storage().try_table(TableId(table.id.0), mode)?.is_none() {
        return Err(error!(LOCK_NOT_AVAILABLE, "could not obtain lock on relation \"{}\"", table.name));
    }
    Ok(())
}
