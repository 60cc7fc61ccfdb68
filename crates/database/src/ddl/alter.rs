//! `ALTER TABLE`: keys, `NOT NULL` and defaults, of tables and streams.

use std::sync::Arc;

use weir_parser::ast::{AlterAction, AlterTable, Ident};
use weir_plan::{IndexKind, Table, TableKind};
use weir_storage::LockMode;
use weir_types::{Result, SqlState, error};

use super::names::check_not_system;
use super::{columns, drop, index};
use crate::Tag;
use crate::catalog::Relation;
use crate::session::Session;

pub fn run(session: &mut Session, alter: &AlterTable) -> Result<Tag> {
    const COMMAND: &str = "ALTER TABLE";
    session.check_writable(COMMAND)?;
    let name = &alter.table;
    if alter.if_exists && session.lock_holder(name, LockMode::AccessExclusive)?.is_none() {
        session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("relation \"{}\" does not exist, skipping", name.name));
        return Ok(Tag::new(COMMAND));
    }
    let mut relation = session.require_relation(name, LockMode::AccessExclusive)?;
    check_not_system(&relation.table)?;
    if let TableKind::LiveView(_) = relation.table.kind {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", name.name).at(name.position));
    }
    // As in PostgreSQL, what is dropped goes first, wherever it is written.
    let mut actions: Vec<_> = alter.actions.iter().collect();
    actions.sort_by_key(|action| match action {
        AlterAction::DropConstraint { .. } | AlterAction::DropNotNull { .. } | AlterAction::DropDefault { .. } => 0,
        AlterAction::AddKey(_) | AlterAction::SetNotNull { .. } | AlterAction::SetDefault { .. } => 1,
    });
    actions.into_iter().try_for_each(|action| apply(session, &mut relation, action))?;
    session.put(relation)?;
    Ok(Tag::new(COMMAND))
}

fn apply(session: &mut Session, relation: &mut Relation, action: &AlterAction) -> Result<()> {
    let column = match action {
        AlterAction::AddKey(key) => return index::add_keys(session, relation, std::slice::from_ref(key)),
        AlterAction::DropConstraint { name, if_exists, cascade } => {
            return drop_constraint(session, relation, name, *if_exists, *cascade);
        }
        AlterAction::SetNotNull { column }
        | AlterAction::DropNotNull { column }
        | AlterAction::SetDefault { column, .. }
        | AlterAction::DropDefault { column } => column,
    };
    let table = Arc::make_mut(&mut relation.table);
    let position = columns::column_position(table, column)?;
    if table.columns[position].hidden {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter hidden column \"{}\"", column.name).at(column.position));
    }
    match action {
        AlterAction::SetNotNull { .. } => columns::forbid_nulls(session, table, &[position])?,
        AlterAction::DropNotNull { .. } => allow_nulls(table, position)?,
        AlterAction::SetDefault { default, .. } => {
            columns::set_default(session, &mut table.columns[position], default)?
        }
        _ => table.columns[position].default = None,
    }
    Ok(())
}

fn allow_nulls(table: &mut Table, position: usize) -> Result<()> {
    if table.indexes.iter().any(|index| index.kind == IndexKind::PrimaryKey && index.columns.contains(&position)) {
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "column \"{}\" is in a primary key", table.columns[position].name
        ));
    }
    table.columns[position].not_null = false;
    Ok(())
}

fn drop_constraint(
    session: &mut Session,
    relation: &mut Relation,
    name: &Ident,
    if_exists: bool,
    cascade: bool,
) -> Result<()> {
    let found = relation.table.indexes.iter().find(|index| index.name == name.name);
    if let Some(id) = found.filter(|index| index::is_constraint(index)).map(|index| index.id) {
        index::remove(session, relation, id)?;
        return drop::views_that_needed_key(session, &relation.table, &name.name, cascade);
    }
    let message = format!("constraint \"{}\" of relation \"{}\" does not exist", name.name, relation.table.name);
    if !if_exists {
        return Err(error!(UNDEFINED_OBJECT, "{message}").at(name.position));
    }
    session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("{message}, skipping"));
    Ok(())
}
