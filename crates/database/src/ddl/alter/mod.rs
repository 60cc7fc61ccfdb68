//! `ALTER TABLE`, of tables, streams and views.
//!
//! As in PostgreSQL, the actions of one statement run in passes and not in the order written: what is dropped goes
//! first, then types change, then columns come, then constraints. Rows are tested against checks and foreign keys last.

mod attributes;
mod column;
mod marks;
mod persistence;
mod retype;
pub mod rewrite;

use weir_parser::ast::{AlterAction, AlterTable, Ident, ObjectKind};
use weir_plan::{ObjectId, Table};
use weir_storage::LockMode;
use weir_types::Result;

use self::retype::Retyping;
use super::constraint::{self, Rows};
use super::dependency::{Item, Removal};
use super::names::check_not_system;
use super::{foreign_key, generated, key, rename, stream};
use crate::Tag;
use crate::session::Session;

pub fn run(session: &mut Session, AlterTable { kind, table: name, if_exists, actions }: &AlterTable) -> Result<Tag> {
    let command = rename::command(*kind);
    session.check_writable(command)?;
    let mode = actions.iter().map(lock_mode).max().unwrap_or(LockMode::AccessExclusive);
    if session.skip_missing(name, *if_exists, mode)? {
        return Ok(Tag::new(command));
    }
    if let Some(holder) = session.lock_holder(name, mode)?.filter(|holder| holder.table.name != name.name)
        && matches!(kind, ObjectKind::Table | ObjectKind::Index)
    {
        return marks::alter_index(session, holder.table.id, &name.name, actions).map(|()| Tag::new(command));
    }
    let relation = session.require_relation(name, mode)?;
    check_not_system(&relation.table)?;
    if *kind != ObjectKind::Table && super::drop::kind_of(&relation, &name.name) != *kind {
        return Err(super::drop::wrong_kind(name, *kind));
    }
    attributes::check_kind(&relation, actions).map_err(|error| error.at(name.position))?;
    super::typed_table::check_actions(&relation, actions)?;
    constraint::check_none_pending(session, &relation.table, command)?;
    let (id, mut rows) = (relation.table.id, Rows::Untested(Vec::new()));

    for action in actions {
        if let AlterAction::AdvanceWatermark(to) = action {
            stream::watermark::advance(session, &relation.table, to)?;
        }
    }
    if actions.iter().all(|action| matches!(action, AlterAction::AdvanceWatermark(_))) {
        // The definition stands, and so do the plans that were made for it.
        return Ok(Tag::new(command));
    }
    let retyping = Retyping::plan(session, &relation.table, actions)?;
    actions.iter().try_for_each(|action| drop_part(session, id, action))?;
    let mut table = session.edit_table(id)?;
    retyping.map_or(Ok(()), |retyping| retyping.apply(session, &mut table, &mut rows))?;
    let added = column::add_all(session, &mut table, actions)?;
    for action in actions {
        match action {
            AlterAction::SetNotNull { column } => column::set_not_null(session, &mut table, column)?,
            AlterAction::AddKey(key) => key::add_all(session, &mut table, std::slice::from_ref(key))?,
            _ => {}
        }
    }
    added.into_iter().try_for_each(|constraints| constraint::add_all(session, &mut table, constraints, &mut rows))?;
    actions.iter().try_for_each(|action| add_part(session, &mut table, action, &mut rows))?;
    actions.iter().try_for_each(|action| adjust(session, &mut table, action, &mut rows))?;
    session.put_table(table)?;
    if actions.iter().any(|action| matches!(action, AlterAction::SetType { .. })) {
        super::matcher::follow_columns(session, id)?;
    }
    actions.iter().try_for_each(|action| attributes::apply(session, id, action))?;
    actions.iter().try_for_each(|action| marks::apply(session, id, action))?;
    rows.test(session)?;
    Ok(Tag::new(command))
}

fn lock_mode(action: &AlterAction) -> LockMode {
    match action {
        AlterAction::AdvanceWatermark(_) => LockMode::RowExclusive,
        AlterAction::ValidateConstraint { .. } => LockMode::ShareUpdateExclusive,
        AlterAction::AddForeignKey(_) | AlterAction::SetTriggerMode { .. } => LockMode::ShareRowExclusive,
        _ => LockMode::AccessExclusive,
    }
}

fn drop_part(session: &mut Session, id: ObjectId, action: &AlterAction) -> Result<()> {
    match action {
        AlterAction::DropColumn { column, if_exists, cascade } => {
            column::remove(session, id, column, *if_exists, *cascade)
        }
        AlterAction::DropConstraint { name, if_exists, cascade } => {
            drop_constraint(session, id, name, *if_exists, *cascade)
        }
        AlterAction::DropExpression { column, if_exists } => generated::make_plain(session, id, column, *if_exists),
        AlterAction::DropNotNull { column } => column::drop_not_null(session, id, column),
        AlterAction::DropDefault { column } => column::drop_default(session, id, column),
        AlterAction::DropIdentity { column, if_exists } => column::drop_identity(session, id, column, *if_exists),
        _ => Ok(()),
    }
}

fn add_part(session: &mut Session, table: &mut Table, action: &AlterAction, rows: &mut Rows) -> Result<()> {
    match action {
        AlterAction::AddCheck(check) => constraint::add_check(session, table, check, rows),
        AlterAction::AddForeignKey(key) => foreign_key::add(session, table, key, rows),
        AlterAction::SetDefault { column, default } => column::set_default(session, table, column, default),
        AlterAction::AddIdentity { column, identity } => column::add_identity(session, table, column, identity),
        _ => Ok(()),
    }
}

fn adjust(session: &mut Session, table: &mut Table, action: &AlterAction, rows: &mut Rows) -> Result<()> {
    match action {
        AlterAction::ValidateConstraint { name } => constraint::validate(table, name, rows),
        AlterAction::AlterConstraint { name, timing } => foreign_key::set_timing(session, table, name, *timing),
        AlterAction::SetIdentity { column, always, options } => {
            column::set_identity(session, table, column, *always, options)
        }
        AlterAction::SetTriggerMode { with_keys: true, .. }
            if !session.context.is_superuser() && super::trigger::has_keys(session, table) =>
        {
            Err(weir_types::error!(
                INSUFFICIENT_PRIVILEGE,
                "permission denied: only a superuser may enable or disable foreign keys"
            ))
        }
        AlterAction::SetTriggerMode { name, with_keys, mode } => {
            super::trigger::set_mode(table, name.as_ref(), *with_keys && session.context.is_superuser(), *mode)
        }
        AlterAction::SetLogged(logged) => persistence::set(session, table, *logged),
        _ => Ok(()),
    }
}

fn drop_constraint(session: &mut Session, id: ObjectId, name: &Ident, if_exists: bool, cascade: bool) -> Result<()> {
    let table = session.locked(id)?.table.clone();
    let Some(found) = constraint::find(&table, &name.name) else {
        return session.skip_or_fail(if_exists, constraint::missing(&table, name));
    };
    let is_key = table.indexes.iter().any(|index| index.id == found);
    let mut removal = Removal::default();
    removal.add(session, id, if is_key { Item::Index(found) } else { Item::Constraint(found) })?;
    removal.carry_out(session, cascade)
}
