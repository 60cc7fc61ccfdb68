//! `sys.drain`: waiting for all that has been committed, and for all that it leads to.
//!
//! Waiting until nothing is left to do would never end under steady input. So each dataflow is waited for up to a
//! position: at first that of the call, and then again up to the last output of each dataflow that feeds it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use weir_functions::Pattern;
use weir_parser::ast::{NamedKind, ParameterMode};
use weir_plan::{Language, ObjectId, Routine, RoutineInput, RoutineKind};
use weir_storage::{Position, TableId};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::{Flow, reach};
use crate::catalog::{Catalog, Object, Pipe};
use crate::ddl::named;
use crate::session::Session;
use crate::settings::object_name;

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
    let (shared, mut position) = (session.shared.clone(), session.shared.store.committed());
    session.refresh_catalog();
    let catalog = session.context.catalog.clone();
    let mut flows = shared.dataflows.of_database(catalog.database);
    let mut pipes = Vec::from_iter(catalog.pipes().filter(|pipe| !pipe.inputs.is_empty()));
    if let Some(name) = name {
        let (id, streams) = named(session, name)?;
        let upstream = reach::upstream(id, streams, &flows, &catalog);
        flows.retain(|flow| upstream.contains(&flow.definition.id));
        pipes.retain(|pipe| upstream.contains(&pipe.id));
    }
    // A delegated view or a matcher whose changes are read may feed another, and so calls for one more round. A sink
    // feeds nothing here.
    let (views, sinks): (Vec<_>, Vec<_>) = pipes.into_iter().partition(|pipe| pipe.is_keeper());
    let objects = if views.is_empty() { Vec::new() } else { catalog.objects() };
    let read =
        catalog.with_inputs(objects.iter().filter_map(|object| Some(catalog.change_stream(object.id())?.source)));
    let (rounds, mut failure) = (views.len().min(1 + views.iter().filter(|it| read.contains(&it.end)).count()), None);
    for round in 0..=rounds {
        failure = failure.or(wait_for_flows(session, &flows, position)?);
        if name.is_none() {
            wait_for_captures(session, &change_streams_of_views(&catalog), shared.store.committed())?;
        }
        position = shared.store.committed();
        for pipe in if round < rounds { &views } else { &sinks } {
            failure = failure.or(wait_for_pipe(session, pipe, position)?);
        }
        position = shared.store.committed();
    }
    session.observe(position);
    failure.map_or(Ok(()), Err)
}

/// Gives the error of one that has failed.
fn wait_for_pipe(session: &mut Session, pipe: &Pipe, position: Position) -> Result<Option<Error>> {
    while let Some(post) = session.shared.pipes.get(pipe.id).filter(|post| !post.pipe.is_paused) {
        session.refresh_catalog();
        let sources = session.context.catalog.with_inputs(post.pipe.inputs.iter().map(|input| input.stream));
        match post.wait(wait_for_captures(session, &sources, position)?, &session.context.interrupt)? {
            Ok(false) => {}
            Ok(true) => break,
            Err(error) => {
                let (id, noun) = (pipe.kind().map_or(pipe.end, |_| pipe.id), pipe.duty.noun());
                let error = error.with_context(format!("{noun} \"{}\"", session.context.catalog.bare_name(id)));
                return Ok(Some(shown(session, (id, noun), error)));
            }
        }
    }
    Ok(None)
}

/// Likewise.
fn wait_for_flows(session: &Session, flows: &[Arc<Flow>], start: Position) -> Result<Option<Error>> {
    let (shared, interrupt, catalog) = (&session.shared, &session.context.interrupt, &session.context.catalog);
    let sources: BTreeMap<_, _> =
        flows.iter().map(|it| (it.definition.id, reach::sources(&it.definition, catalog))).collect();
    let mut due: BTreeMap<_, _> = sources.keys().map(|id| (*id, start)).collect();
    let (mut reached, mut failure) = (BTreeMap::new(), None);
    while let Some((id, position)) = due.pop_first() {
        interrupt.check()?;
        let Some(flow) = shared.dataflows.get(id).filter(|flow| !flow.definition.is_paused) else { continue };
        match flow.wait(wait_for_captures(session, &sources[&id], position)?, interrupt)? {
            Ok(false) => drop(due.insert(id, position)),
            Ok(true) => drop(reached.insert(id, position)),
            Err(error) => {
                reached.insert(id, Position(u64::MAX));
                failure.get_or_insert_with(|| shown(session, (id, "dataflow"), error));
            }
        }
        for (output, last) in flow.counters.lock().outputs.iter() {
            let fed = sources.iter().filter(|(_, sources)| sources.contains(&ObjectId(output.0))).map(|(id, _)| *id);
            for other in fed.filter(|other| reached.get(other).is_none_or(|reached| reached < last)) {
                due.entry(other).and_modify(|due| *due = *last.max(due)).or_insert(*last);
            }
        }
    }
    Ok(failure)
}

fn check_may_wait(session: &Session) -> Result<()> {
    if let Some(noun) = session.peer.duty.get() {
        return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "a {noun} cannot call sys.drain"));
    }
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

/// The dataflow, the sink or the keeper of the delegated view or matcher with this name, and the streams that it reads.
fn named(session: &mut Session, name: &Value) -> Result<(ObjectId, Vec<ObjectId>)> {
    let text = name.as_str().ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "the name of a dataflow cannot be null"))?;
    let (name, catalog) = (object_name(text)?, session.context.catalog.clone());
    let mut found = named::find(session, NamedKind::Dataflow, &name)?.or(named::find(session, NamedKind::Sink, &name)?);
    if found.is_none()
        && let Some(view) = session.find_holder(&name)?
    {
        found = catalog.pipes().find(|pipe| pipe.is_keeper() && pipe.end == view.table.id).map(|pipe| pipe.id);
    }
    let (object, inputs, is_paused) = match found.and_then(|id| catalog.object(id)) {
        Some(object @ Object::Dataflow(dataflow)) => (object, &dataflow.inputs, dataflow.is_paused),
        Some(object @ Object::Pipe(pipe)) => (object, &pipe.inputs, pipe.is_paused),
        _ => return Err(named::missing(session, NamedKind::Dataflow, &name)),
    };
    if is_paused {
        let message = format!("{} \"{}\" is paused, skipping", object.noun(), name.name);
        session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
    }
    Ok((object.id(), inputs.iter().map(|input| input.stream).collect()))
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

fn shown(session: &Session, (id, noun): (ObjectId, &str), error: Error) -> Error {
    let catalog = &session.context.catalog;
    match catalog.may_follow(session.context.role(), id) {
        true => error,
        false => Error::new(error.code, format!("{noun} \"{}\" has failed", catalog.bare_name(id)))
            .with_detail("To see why takes the privilege SELECT on it."),
    }
}
