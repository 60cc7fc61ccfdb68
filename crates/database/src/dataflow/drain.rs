//! `sys.drain`: waiting for all that has been committed, and for all that it leads to.
//!
//! Waiting until nothing is left to do would never end under steady input. So each dataflow is waited for up to a
//! position: at first that of the call, and then again up to the last output of each dataflow that feeds it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_functions::Pattern;
use weir_parser::ast::{NamedKind, ObjectName, ParameterMode};
use weir_plan::{Language, ObjectId, Routine, RoutineInput, RoutineKind};
use weir_storage::{Position, TableId};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::reach;
use crate::catalog::{Catalog, Dataflow, Object};
use crate::ddl::named;
use crate::session::Session;
use crate::settings::split_names;

/// Its two forms, for the catalog.
pub fn procedures() -> [Object; 2] {
    // Above the oids of the built-in functions, which share `pg_proc` with them, and below those of users.
    [(14_998, None), (14_999, Some("dataflow"))].map(|(id, parameter)| {
        let mut routine = Routine::new(ObjectId(id), "sys".into(), "drain".into(), Language::Internal, "drain".into());
        let input =
            |name: &str| RoutineInput { name: name.to_owned(), pattern: Pattern::Exact(Type::Text), default: None };
        routine.inputs.extend(parameter.map(input));
        routine.modes.extend(parameter.map(|_| ParameterMode::In));
        Object::Function(Arc::new(Routine { kind: RoutineKind::Procedure, ..routine }))
    })
}

pub fn drain(session: &mut Session, name: Option<&Value>) -> Result<()> {
    check_may_wait(session)?;
    let (shared, interrupt) = (session.shared.clone(), session.context.interrupt.clone());
    let start = shared.store.committed();
    session.refresh_catalog();
    let catalog = session.context.catalog.clone();
    let mut flows = shared.dataflows.of_database(catalog.database);
    if let Some(name) = name {
        let dataflow = named(session, name)?;
        if dataflow.is_paused {
            let message = format!("dataflow \"{}\" is paused, skipping", dataflow.name);
            session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
        }
        let upstream = reach::upstream(&dataflow, &flows, &catalog);
        flows.retain(|flow| upstream.contains(&flow.definition.id));
    }
    let sources: BTreeMap<_, _> =
        flows.iter().map(|it| (it.definition.id, reach::sources(&it.definition, &catalog))).collect();
    let mut due: BTreeMap<_, _> = sources.keys().map(|id| (*id, start)).collect();
    let (mut reached, mut failure) = (BTreeMap::new(), None);
    while let Some((id, position)) = due.pop_first() {
        interrupt.check()?;
        let Some(flow) = shared.dataflows.get(id).filter(|flow| !flow.definition.is_paused) else { continue };
        match flow.wait(wait_for_captures(session, &sources[&id], position)?, &interrupt)? {
            Ok(false) => drop(due.insert(id, position)),
            Ok(true) => drop(reached.insert(id, position)),
            Err(error) => {
                reached.insert(id, Position(u64::MAX));
                failure.get_or_insert_with(|| shown(session, &flow.definition, error));
            }
        }
        for (output, last) in flow.counters.lock().outputs.iter() {
            let fed = sources.iter().filter(|(_, sources)| sources.contains(&ObjectId(output.0))).map(|(id, _)| *id);
            for other in fed.filter(|other| reached.get(other).is_none_or(|reached| reached < last)) {
                due.entry(other).and_modify(|due| *due = *last.max(due)).or_insert(*last);
            }
        }
    }
    if name.is_none() {
        wait_for_captures(session, &change_streams_of_views(&catalog), shared.store.committed())?;
    }
    session.observe(shared.store.committed());
    failure.map_or(Ok(()), Err)
}

fn check_may_wait(session: &Session) -> Result<()> {
    if session.stage.is_some() {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "a step of a dataflow cannot call sys.drain"));
    }
    if session.has_written() {
        return Err(error!(ACTIVE_SQL_TRANSACTION, "sys.drain cannot run in a transaction that has written")
            .with_detail("No dataflow can see its rows yet, and one might wait for its locks.")
            .with_hint("Commit first, and send the call as a statement of its own."));
    }
    Ok(())
}

fn named(session: &Session, name: &Value) -> Result<Arc<Dataflow>> {
    let text = name.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "the name of a dataflow cannot be null"))?;
    let mut parts = split_names(text, '.').filter(|parts| parts.len() <= 2).unwrap_or_default();
    let name = parts.pop().ok_or_else(|| error!(INVALID_NAME, "invalid name syntax"))?;
    let name = ObjectName { database: None, schema: parts.pop(), name, position: 0 };
    let found = named::find(session, NamedKind::Dataflow, &name)?.and_then(|id| session.context.catalog.dataflow(id));
    found.cloned().ok_or_else(|| named::missing(session, NamedKind::Dataflow, &name))
}

/// A view's changes are appended by later commits. Gives a position by which those up to `position` are there.
fn wait_for_captures(session: &Session, relations: &BTreeSet<ObjectId>, mut position: Position) -> Result<Position> {
    let (store, catalog) = (&session.shared.store, &session.context.catalog);
    // A stream's id is higher than those of the streams that lead to it.
    for stream in relations.iter().filter(|id| is_of_view(catalog, **id)) {
        position = position.max(store.wait_for_changes(TableId(stream.0), position, &session.context.interrupt)?);
    }
    Ok(position)
}

fn change_streams_of_views(catalog: &Catalog) -> BTreeSet<ObjectId> {
    let views = catalog.relations().into_iter().filter(|view| view.table.definition().is_some());
    let streams = views.flat_map(|view| catalog.changes_for(view.table.id));
    streams.map(|(stream, _)| stream.id).collect()
}

fn is_of_view(catalog: &Catalog, stream: ObjectId) -> bool {
    let source = catalog.change_stream(stream).and_then(|changes| catalog.relation(changes.source));
    source.is_some_and(|source| source.table.definition().is_some())
}

fn shown(session: &Session, dataflow: &Dataflow, error: Error) -> Error {
    match session.context.catalog.may_follow(session.context.role(), dataflow.id) {
        true => error,
        false => Error::new(error.code, format!("dataflow \"{}\" has failed", dataflow.name))
            .with_detail("To see why takes the privilege SELECT on it."),
    }
}
