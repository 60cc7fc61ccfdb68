//! What all constraints share, which is their names and the test of the rows that exist, and `CHECK` constraints.

use weir_exec::Host;
use weir_parser::ast::{CheckConstraint, Constraints, Ident};
use weir_plan::{Check, ObjectId, Purpose, Table};
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use super::names::Named;
use super::{columns, foreign_key, key};
use crate::catalog::constraints;
use crate::session::Session;

/// The rows that a statement's checks and foreign keys have to hold for.
pub enum Rows {
    /// The table is new, so even a constraint written `NOT VALID` is valid.
    None,
    /// The constraints to test once the catalog has the new definitions, each after its table.
    Untested(Vec<(ObjectId, ObjectId)>),
}

impl Rows {
    /// Notes a new constraint, and says whether it will count as valid.
    pub fn admit(&mut self, table: ObjectId, constraint: ObjectId, not_valid: bool) -> bool {
        match self {
            Rows::None => return true,
            Rows::Untested(_) if not_valid => {}
            Rows::Untested(waiting) => waiting.push((table, constraint)),
        }
        !not_valid
    }

    pub fn test(self, session: &mut Session) -> Result<()> {
        let Rows::Untested(waiting) = self else { return Ok(()) };
        for (table, id) in waiting {
            let table = session.locked(table)?.table.clone();
            columns::check_scannable(session, &table)?;
            if let Some(check) = table.checks.iter().find(|check| check.id == id) {
                session.check_rules(&table)?;
                weir_exec::validate_check(session, table.id, &check.name)?;
            }
            if let Some(key) = table.foreign_keys.iter().find(|key| key.id == id) {
                session.lock_by_id(key.parent, LockMode::RowShare)?;
                weir_exec::validate_foreign_key(session, table.id, &key.name)?;
            }
        }
        Ok(())
    }
}

/// In PostgreSQL's order, which decides the invented names and lets a foreign key refer to a key beside it.
pub fn add_all(session: &mut Session, table: &mut Table, constraints: &Constraints, rows: &mut Rows) -> Result<()> {
    constraints.checks.iter().try_for_each(|check| add_check(session, table, check, rows))?;
    key::add_all(session, table, &constraints.keys)?;
    constraints.foreign_keys.iter().try_for_each(|key| foreign_key::add(session, table, key, rows))
}

pub fn add_check(session: &mut Session, table: &mut Table, check: &CheckConstraint, rows: &mut Rows) -> Result<()> {
    let expr = columns::define(session, |env| weir_plan::define_expr(&check.expr, Purpose::Check, table, env))?;
    let name = match &check.name {
        Some(name) if matches!(rows, Rows::None) && find(table, &name.name).is_some() => {
            return Err(error!(DUPLICATE_OBJECT, "check constraint \"{}\" already exists", name.name).at(name.position));
        }
        Some(name) => check_name(table, name).map(|()| name.name.clone())?,
        None => {
            let only = if expr.columns.len() == 1 { &expr.columns[..] } else { &[] };
            session.invent_name(table, &columns::joined_names(table, only), "check", Named::Constraint)?
        }
    };
    let id = session.new_id();
    table.checks.push(Check { id, name, expr, validated: rows.admit(table.id, id, check.not_valid) });
    Ok(())
}

/// `VALIDATE CONSTRAINT`
pub fn validate(table: &mut Table, name: &Ident, rows: &mut Rows) -> Result<()> {
    let id = find(table, &name.name).ok_or_else(|| missing(table, name))?;
    let checks = table.checks.iter_mut().map(|check| (check.id, &mut check.validated));
    let keys = table.foreign_keys.iter_mut().map(|key| (key.id, &mut key.validated));
    let Some((_, validated)) = checks.chain(keys).find(|(found, _)| *found == id) else {
        return Err(wrong_kind(table, name, "a foreign key or check constraint"));
    };
    *validated = *validated || rows.admit(table.id, id, false);
    Ok(())
}

pub fn find(table: &Table, name: &str) -> Option<ObjectId> {
    constraints(table).find(|(found, ..)| *found == name).map(|(_, id, _)| id)
}

/// Refuses a name that another of the table's constraints has.
pub fn check_name(table: &Table, Ident { name, position }: &Ident) -> Result<()> {
    if find(table, name).is_some() {
        let error = error!(DUPLICATE_OBJECT, "constraint \"{name}\" for relation \"{}\" already exists", table.name);
        return Err(error.at(*position));
    }
    Ok(())
}

/// A deferred test must find its table as the write left it, and a cursor as it was declared.
pub fn check_none_pending(session: &mut Session, table: &Table, command: &str) -> Result<()> {
    if session.is_using(table.id) {
        let reason = "it is being used by active queries in this session";
        return Err(error!(OBJECT_IN_USE, "cannot {command} \"{}\" because {reason}", table.name));
    }
    if session.deferred().has_pending(table.id) {
        return Err(error!(OBJECT_IN_USE, "cannot {command} \"{}\" because it has pending trigger events", table.name)
            .with_hint("SET CONSTRAINTS ALL IMMEDIATE runs the deferred checks now."));
    }
    Ok(())
}

pub fn missing(table: &Table, Ident { name, position }: &Ident) -> Error {
    error!(UNDEFINED_OBJECT, "constraint \"{name}\" of relation \"{}\" does not exist", table.name).at(*position)
}

pub fn wrong_kind(table: &Table, Ident { name, position }: &Ident, wanted: &str) -> Error {
    error!(WRONG_OBJECT_TYPE, "constraint \"{name}\" of relation \"{}\" is not {wanted}", table.name).at(*position)
}
