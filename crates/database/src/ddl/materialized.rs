//! Materialized views: tables that keep a query's result until they are refreshed.

use std::sync::Arc;

use weir_parser::ast::{CreateMaterializedView, Refresh};
use weir_plan::{Index, Table, TableKind};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, error};

use super::{constraint, hints, table, view};
use crate::Tag;
use crate::session::{Session, Style};

pub fn create(session: &mut Session, create: &CreateMaterializedView) -> Result<Tag> {
    const COMMAND: &str = "CREATE MATERIALIZED VIEW";
    session.check_writable(COMMAND)?;
    let (definition, columns) = view::define(session, &create.query, &create.columns)?;
    if view::reads_temporary(&definition) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "materialized views must not use temporary tables or views"));
    }
    let schema = session.creation_schema(&create.name)?;
    if !session.claim_name(&schema, &create.name.name, create.if_not_exists)? {
        return Ok(Tag::new(COMMAND));
    }
    create.method.iter().try_for_each(super::method::check_for_table)?;
    let options = hints::of_table(&create.options, create.tablespace.as_ref())?;
    let stored = table::store(session, schema, &create.name.name, false, columns, options)?.table;
    // A deployment's scratch database runs no query, and must let steps be planned over the view.
    let is_scratch = session.shared.links.original.get().is_some();
    let (populated, fills) = (create.with_data || is_scratch, create.with_data && !is_scratch);
    let view = Table { kind: TableKind::Materialized { definition, populated }, ..Table::clone(&stored) };
    session.put_table(view.clone())?;
    if fills { Ok(Tag::counted("SELECT", fill(session, Arc::new(view))?)) } else { Ok(Tag::new(COMMAND)) }
}

pub fn refresh(session: &mut Session, Refresh { name, concurrently, with_data }: &Refresh) -> Result<Tag> {
    const COMMAND: &str = "REFRESH MATERIALIZED VIEW";
    session.check_writable(COMMAND)?;
    let mode = if *concurrently { LockMode::Exclusive } else { LockMode::AccessExclusive };
    let view = session.require_relation(name, mode)?.table;
    let TableKind::Materialized { definition, populated } = &view.kind else {
        return Err(error!(FEATURE_NOT_SUPPORTED, "\"{}\" is not a materialized view", view.name));
    };
    constraint::check_none_pending(session, &view, COMMAND)?;
    if *concurrently {
        check_concurrent(&view, *populated, *with_data)?;
        let (plan, tables) = session
            .lock_plan(|session, _| session.compile(&[], Style::RowsOnly, |env| weir_plan::plan_clear(&view, env)))?;
        session.open(&plan, tables, Vec::new())?.next(session)?;
    } else {
        session.storage().truncate(TableId(view.id.0))?;
        session.note_write();
    }
    if populated != with_data {
        let kind = TableKind::Materialized { definition: definition.clone(), populated: *with_data };
        session.put_table(Table { kind, ..Table::clone(&view) })?;
    }
    if *with_data {
        fill(session, view)?;
    }
    Ok(Tag::new(COMMAND))
}

fn fill(session: &mut Session, view: Arc<Table>) -> Result<u64> {
    let mark = weir_exec::Host::deferred(session).mark();
    let count = session.maintaining(view.id, |session| fill_as_owner(session, view))?;
    // It would run at the commit, with the rights of whoever refreshes the view.
    if weir_exec::Host::deferred(session).has_trigger_since(&mark) {
        return Err(error!(
            INSUFFICIENT_PRIVILEGE,
            "cannot fire deferred trigger within security-restricted operation"
        ));
    }
    Ok(count)
}

fn fill_as_owner(session: &mut Session, view: Arc<Table>) -> Result<u64> {
    let definition = view.definition().ok_or_else(|| Error::internal("a materialized view has no query"))?;
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Plain, |environment| weir_plan::plan_refresh(definition, environment))
    })?;
    let cursor = session.open(&plan, tables, Vec::new())?;
    super::table_as::load(session, view, cursor)
}

fn check_concurrent(view: &Table, populated: bool, with_data: bool) -> Result<()> {
    if !populated {
        let message = "CONCURRENTLY cannot be used when the materialized view is not populated";
        return Err(error!(FEATURE_NOT_SUPPORTED, "{message}"));
    }
    if !with_data {
        return Err(error!(SYNTAX_ERROR, "CONCURRENTLY and WITH NO DATA options cannot be used together"));
    }
    let is_key = |index: &Index| index.is_unique() && index.predicate.is_none() && index.columns().is_some();
    if !view.indexes.iter().any(is_key) {
        let message = format!("cannot refresh materialized view \"{}.{}\" concurrently", view.schema, view.name);
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}")
            .with_hint("Create a unique index with no WHERE clause on one or more columns of the materialized view."));
    }
    Ok(())
}
