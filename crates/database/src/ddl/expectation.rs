//! `CREATE` and `ALTER EXPECTATION`. Neither looks at the stored rows.

use std::sync::Arc;

use weir_parser::ast::{CreateExpectation, ExpectationChange, ExpectationStatement, NamedKind};
use weir_plan::{Expectation, Table, TableKind, is_temporary};
use weir_storage::{LockMode, TableDefinition, TableId};
use weir_types::{Result, Type, error};

use super::named::{self, Claim};
use super::names::{check_database, check_not_system};
use super::view;
use crate::Tag;
use crate::catalog::Object;
use crate::session::Session;

/// It waits for the table's writers, so that each writes under one set of expectations.
pub(super) const TABLE_LOCK: LockMode = LockMode::ShareRowExclusive;

const KIND: NamedKind = NamedKind::Expectation;

pub fn run(session: &mut Session, statement: &ExpectationStatement) -> Result<Tag> {
    let command = match statement {
        ExpectationStatement::Create(_) => "CREATE EXPECTATION",
        ExpectationStatement::Alter { .. } => "ALTER EXPECTATION",
    };
    session.check_writable(command)?;
    match statement {
        ExpectationStatement::Create(written) => create(session, written)?,
        ExpectationStatement::Alter { name, if_exists, change } => {
            if let Some(Object::Expectation(old)) = named::lock_to_change(session, KIND, name, *if_exists)? {
                alter(session, Arc::unwrap_or_clone(old), change)?;
            }
        }
    }
    Ok(Tag::new(command))
}

fn create(session: &mut Session, create: &CreateExpectation) -> Result<()> {
    let table = session.require_relation(&create.table, TABLE_LOCK)?;
    check_not_system(&table.table)?;
    if !matches!(table.table.kind, TableKind::Table { .. } | TableKind::Stream { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "{} \"{}\" cannot have expectations", table.noun(), table.table.name)
            .with_hint("Expectations test the rows that are written to a table or a stream.")
            .at(create.table.position));
    }
    let (table, name) = (table.table, &create.name);
    check_database(session, name)?;
    if name.schema.as_ref().is_some_and(|schema| session.context.schema(schema) != table.schema) {
        let message = format!("expectation \"{name}\" must be in the schema of \"{}\"", table.name);
        return Err(error!(INVALID_OBJECT_DEFINITION, "{message}")
            .with_hint("Leave out its schema.")
            .at(name.position));
    }
    let old =
        match named::claim_to_create(session, (KIND, &table.schema, name), create.or_replace, create.if_not_exists)? {
            Claim::Skip => return Ok(()),
            Claim::New => None,
            Claim::Replace(id) => session.context.catalog.expectation(id).cloned(),
        };
    if let Some(old) = old.as_ref().filter(|old| old.table != table.id) {
        let other = session.context.catalog.bare_name(old.table);
        return Err(error!(DUPLICATE_OBJECT, "expectation \"{}\" already exists on \"{other}\"", old.name)
            .with_hint("Drop it first, or choose another name.")
            .at(name.position));
    }
    let condition = view::settled(session, |env| weir_plan::define_expectation(&create.condition, &table, env))?;
    if view::reads_temporary(&condition) && !is_temporary(&table.schema) {
        let message =
            format!("an expectation on permanent {} \"{}\" cannot read a temporary relation", table.noun(), table.name);
        return Err(error!(INVALID_TABLE_DEFINITION, "{message}").at(create.condition.node.position));
    }
    let (id, counts) = old.as_ref().map_or_else(|| (session.new_id(), session.new_id()), |old| (old.id, old.counts));
    if old.is_none() {
        let columns = [Type::TIMESTAMPTZ, Type::Int8, Type::Int8];
        session.storage().create_table(TableId(counts.0), TableDefinition::table(columns.into()))?;
    }
    let (name, action) = (name.name.clone(), create.action);
    session.put(Object::Expectation(Arc::new(Expectation { id, table: table.id, name, action, condition, counts })))
}

fn alter(session: &mut Session, mut expectation: Expectation, change: &ExpectationChange) -> Result<()> {
    match change {
        ExpectationChange::Action(action) => expectation.action = *action,
        ExpectationChange::Rename(to) => {
            let schema = session.locked(expectation.table)?.table.schema.clone();
            named::claim_free(session, KIND, &schema, &to.name).map_err(|error| error.at(to.position))?;
            expectation.name.clone_from(&to.name);
        }
    }
    session.put(Object::Expectation(Arc::new(expectation)))
}

/// Takes the names of a table's expectations in the schema that it moves to.
pub(super) fn claim_names(session: &mut Session, table: &Table, schema: &str) -> Result<()> {
    table.expected.iter().try_for_each(|expectation| named::claim_free(session, KIND, schema, &expectation.name))
}
