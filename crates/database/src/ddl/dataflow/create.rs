//! `CREATE DATAFLOW`. Replacing one keeps its position, its windows and the changes that it has yet to read.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use weir_parser::ast::{self, ChangeKind, CreateDataflow, Cue, NamedKind};
use weir_plan::{Language, ObjectId, Plan, StepNames};
use weir_storage::{LockMode, Position, TableId};
use weir_types::{Clock, Error, Result, SqlState, SystemClock, error};

use super::commit::check_ownership;
use super::options::FlowOptions;
use super::{parts, still};
use crate::catalog::{Dataflow, FlowInput, Object, named_by, type_object};
use crate::dataflow::{Action, Graph, Step, create_tables, shared_position, verdict};
use crate::ddl::changes;
use crate::ddl::named::{self, Claim};
use crate::session::{InStep, Session};
use crate::stack;

/// A stream, or the changes of a relation.
type Wanted = (ObjectId, Option<ChangeKind>);

pub fn create(session: &mut Session, create: &CreateDataflow) -> Result<()> {
    let (kind, name) = (NamedKind::Dataflow, &create.name);
    let schema = named::lasting_schema(session, kind, name)?;
    let old = match named::claim_to_create(session, (kind, &schema, name), create.or_replace, create.if_not_exists)? {
        Claim::Skip => return Ok(()),
        Claim::New => None,
        Claim::Replace(id) => session.context.catalog.dataflow(id).cloned(),
    };
    old.iter().try_for_each(|old| still(session, old))?;
    let owner = old.as_ref().map_or(session.context.role(), |old| session.context.catalog.owner(old.id));
    let dataflow = session.as_role(owner, |session| define(session, create, schema, old.as_deref()))?;
    session.put(Object::Dataflow(Arc::new(dataflow)))
}

/// The relations that the commands among its steps name.
pub(super) fn commanded(session: &mut Session, graph: &Graph) -> Result<Vec<ObjectId>> {
    let mut found = Vec::new();
    for step in &graph.steps {
        let Action::Statement(statement, _) = &step.action else { continue };
        let outer = session.step.replace(step.scope.clone());
        let lock = |name| Ok(session.require_relation(name, LockMode::AccessShare)?.table.id);
        let named: Result<Vec<_>> = parts::named_by_command(statement).into_iter().map(lock).collect();
        session.step = outer;
        found.extend(named?);
    }
    Ok(found)
}

/// Plans every step. Gives the plans of each.
pub(super) fn rehearse(session: &mut Session, graph: &Graph) -> Result<Vec<Vec<weir_plan::Statement>>> {
    session.offering(graph.offers(), |session| {
        graph.steps.iter().map(|step| session.rehearse_step(step).map_err(|error| in_step(error, step))).collect()
    })
}

pub(super) fn named_by_plan(plan: &weir_plan::Statement) -> impl Iterator<Item = ObjectId> {
    plan.tables.iter().map(|(table, _)| table.id).chain(plan.sequences.iter().chain(&plan.uses).copied())
}

fn in_step(error: Error, step: &Step) -> Error {
    let lacks_row = step.new.is_none() && error.code == SqlState::UNDEFINED_TABLE && error.message.ends_with("\"new\"");
    let error = error.with_context(format!("step \"{}\"", step.name)).at(step.position);
    if lacks_row { error.with_hint("Only a step with FOR EACH ROW has NEW.") } else { error }
}

fn define(session: &mut Session, create: &CreateDataflow, schema: String, old: Option<&Dataflow>) -> Result<Dataflow> {
    let (options, parsed) = (FlowOptions::new(create)?, &create.graph.node);
    parts::check_names(parsed)?;
    let kept_lanes = old.filter(|old| !old.partition.is_empty()).map(|old| old.lanes);
    let [id, progress, verdicts] = [(); 3].map(|()| session.new_id().0);
    let mut dataflow = Dataflow {
        id: old.map_or(ObjectId(id), |old| old.id),
        schema,
        name: create.name.name.clone(),
        graph: create.graph.text.clone(),
        settings: named::text_settings(session),
        partition: create.partition.iter().map(|column| column.name.clone()).collect(),
        lanes: options.lanes.or(kept_lanes).unwrap_or_else(FlowOptions::usual_lanes),
        by_row: options.by_row,
        skips_errors: options.skips_errors,
        starts_earliest: options.starts_earliest,
        owned: options.lock_owned(session)?,
        inputs: Vec::new(),
        windows: old.map(|old| old.windows.clone()).unwrap_or_default(),
        uses: Vec::new(),
        progress: TableId(progress),
        verdicts: TableId(verdicts),
        defined: old.filter(|old| has_timers_of(old, parsed)).map_or_else(|| SystemClock.now(), |old| old.defined),
        is_paused: old.is_some_and(|old| old.is_paused),
    };
    dataflow.inputs = inputs(session, &dataflow, parsed, old)?;
    if let Some(column) = create.partition.first().filter(|_| dataflow.inputs.is_empty()) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "PARTITION BY needs an input to split").at(column.position));
    }
    let graph = Graph::new(session, &dataflow, parsed)?;
    graph.check_rights(session)?;
    if dataflow.starts_earliest && graph.inputs.iter().all(|input| input.source.is_some()) {
        return Err(error!(INVALID_PARAMETER_VALUE, "start = 'earliest' needs a stream among the inputs")
            .with_detail("The changes of a table or a view start when their reader is created."));
    }
    dataflow.uses = uses(session, &dataflow, &graph)?;
    let id = |known: u32| if known == 0 { session.new_id().0 } else { known };
    dataflow.windows = graph.windows.iter().map(|window| window.outline(id(window.id))).collect();
    if dataflow.is_weak() {
        check_replayable(&graph, parsed)?;
        check_ownership(session, &dataflow)?;
    }
    match old {
        Some(old) => inherit(session, old, &mut dataflow)?,
        None => create_tables(session.storage(), &dataflow)?,
    }
    Ok(dataflow)
}

/// If so, a timer that has yet to tick goes on waiting as it was.
fn has_timers_of(old: &Dataflow, new: &ast::Graph) -> bool {
    let timers = |graph: &ast::Graph| {
        let steps = graph.steps.iter().filter(|step| matches!(step.cue, Cue::Every(_)));
        BTreeSet::from_iter(steps.map(|step| step.name.name.clone()))
    };
    stack::deep(|| weir_parser::parse_graph(&old.graph)).is_ok_and(|old| timers(new).is_subset(&timers(&old)))
}

/// Makes the change streams that are needed, and drops those that no longer are.
fn inputs(
    session: &mut Session,
    dataflow: &Dataflow,
    parsed: &ast::Graph,
    old: Option<&Dataflow>,
) -> Result<Vec<FlowInput>> {
    let mut earlier = old.map(|old| old.inputs.clone()).unwrap_or_default();
    let (mut inputs, mut seen) = (Vec::new(), Vec::new());
    for wanted in wanted(session, parsed)? {
        if seen.contains(&wanted) {
            continue;
        }
        seen.push(wanted);
        let catalog = &session.context.catalog;
        let meaning = |id| catalog.change_stream(id).map_or((id, None), |changes| (changes.source, Some(changes.kind)));
        inputs.push(match (earlier.iter().position(|input| meaning(input.stream) == wanted), wanted) {
            (Some(at), _) => earlier.remove(at),
            (None, (source, Some(kind))) => FlowInput {
                stream: changes::create(session, source, kind, dataflow.id)?.id,
                since: Position::default(),
            },
            (None, (stream, None)) if dataflow.starts_earliest && old.is_none() => {
                FlowInput { stream, since: Position::default() }
            }
            (None, (stream, None)) => FlowInput { stream, since: session.shared.store.committed() },
        });
    }
    earlier.retain(|input| session.context.catalog.change_stream(input.stream).is_some());
    earlier.iter().try_for_each(|input| changes::remove(session, input.stream))?;
    Ok(inputs)
}

/// What the steps and windows are on, in that order, locked.
fn wanted(session: &mut Session, parsed: &ast::Graph) -> Result<Vec<Wanted>> {
    let mut wanted = Vec::new();
    let mut named = Vec::new();
    for step in &parsed.steps {
        match &step.cue {
            Cue::On { input, .. } => named.push(input),
            Cue::Implied => wanted = implied(session, step)?,
            Cue::Every(_) => {}
        }
    }
    let private = || parsed.streams.iter().map(|it| &it.name.name).chain(parsed.windows.iter().map(|it| &it.name.name));
    for input in named.into_iter().chain(parsed.windows.iter().map(|window| &window.input)) {
        if private().any(|name| parts::names(input, name)) {
            continue;
        }
        let table = session.require_relation(&input.name, LockMode::AccessShare)?.table;
        match input.changes {
            Some(kind) => {
                weir_plan::check_change_source(&table, kind).map_err(|error| error.at(input.name.position))?
            }
            None if table.is_stream() => {}
            None => {
                return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a stream", table.name)
                    .with_hint("The changes of a table or a live view are ISTREAM(name) and CHANGES(name).")
                    .at(input.name.position));
            }
        }
        wanted.push((table.id, input.changes));
    }
    Ok(wanted)
}

/// The streams and the changes that a lone statement reads.
fn implied(session: &mut Session, step: &ast::FlowStep) -> Result<Vec<Wanted>> {
    let (statement, names) =
        (&step.statement.node, Arc::new(StepNames { survey: Some(Mutex::default()), ..StepNames::default() }));
    let outer = session.step.replace(InStep { key: 0, owner: session.context.role(), names: names.clone() });
    let (bound, offers) = session.changes_met(|session| match statement.has_plan() {
        true => {
            session.bind(&[], |env| weir_plan::plan_statement(statement, env, weir_plan::Parameters::None).map(drop))
        }
        false => Ok(()),
    });
    session.step = outer;
    bound?;
    let read = names.survey.iter().filter_map(|read| read.lock().ok()).flat_map(|read| read.clone());
    let meaning = |id| offers.iter().find(|it| it.stream.id == id).map_or((id, None), |it| (it.source, Some(it.kind)));
    let wanted = Vec::from_iter(read.map(|stream| meaning(stream.id)));
    if wanted.is_empty() {
        return Err(error!(INVALID_OBJECT_DEFINITION, "the statement reads no stream, so nothing would run it")
            .with_hint("Read a stream, ISTREAM(t) or CHANGES(t), or write (STEP name ON input AS ...).")
            .at(step.position));
    }
    wanted.iter().try_for_each(|(id, _)| session.lock_by_id(*id, LockMode::AccessShare).map(drop))?;
    Ok(wanted)
}

/// Checks each step's plans, and locks what they name.
fn uses(session: &mut Session, dataflow: &Dataflow, graph: &Graph) -> Result<Vec<ObjectId>> {
    let mut uses =
        BTreeSet::from_iter(graph.inputs.iter().map(|it| it.source.as_ref().map_or(it.table.id, |it| it.0.id)));
    for column in graph.streams.iter().flat_map(|stream| &stream.table.columns) {
        uses.extend(type_object(column.ty).into_iter().chain(column.default.iter().flat_map(named_by)));
    }
    for (step, plans) in graph.steps.iter().zip(rehearse(session, graph)?) {
        for plan in plans {
            check_plan(session, dataflow, &plan).map_err(|error| error.at(step.position))?;
            uses.extend(named_by_plan(&plan));
            uses.extend(plan.called.map(|called| called.routine.id));
        }
    }
    uses.extend(commanded(session, graph)?);
    uses.retain(|id| session.context.catalog.change_stream(*id).is_none());
    for id in &uses {
        let dropped = || error!(UNDEFINED_OBJECT, "object {} was concurrently dropped", id.0);
        let object = session.lock_object(*id, LockMode::AccessShare)?.ok_or_else(dropped)?;
        if object.is_temporary() {
            return Err(Error::unsupported(format_args!("a dataflow that uses a temporary {}", object.noun())));
        }
    }
    Ok(uses.into_iter().collect())
}

fn check_plan(session: &Session, dataflow: &Dataflow, plan: &weir_plan::Statement) -> Result<()> {
    if plan.monitored.is_some() {
        return Err(Error::unsupported("a monitoring select in a dataflow"));
    }
    if plan.called.as_ref().is_some_and(|called| called.routine.language == Language::Internal) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "a step of a dataflow cannot call sys.drain"));
    }
    session.check_needs(&plan.needs)?;
    let is_written =
        |id: ObjectId| plan.plan.contains(&|node: &Plan| node.target().is_some_and(|table| table.id == id));
    let others = || session.context.catalog.dataflows().filter(|other| other.id != dataflow.id);
    for (table, _) in plan.tables.iter().filter(|(table, _)| is_written(table.id)) {
        if dataflow.owned.as_ref().is_some_and(|owned| !owned.contains(&table.id)) {
            return Err(error!(
                INSUFFICIENT_PRIVILEGE,
                "the dataflow does not own {} \"{}\"",
                table.noun(),
                table.name
            )
            .with_detail("With weak recovery, it writes only the tables that it owns."));
        }
        if dataflow.owned.is_some() && !table.expected.is_empty() {
            let what = format!("writing \"{}\", which has expectations, with weak recovery", table.name);
            return Err(
                Error::unsupported(what).with_detail("Its rejects and counts would be recorded twice after a crash.")
            );
        }
        if let Some(other) = others().find(|other| other.owned.iter().flatten().any(|id| *id == table.id)) {
            return Err(crate::dataflow::not_owned(&table.name, &other.name));
        }
    }
    Ok(())
}

/// Weak recovery runs the input again, so all that sets a step off must be in the log.
fn check_replayable(graph: &Graph, parsed: &ast::Graph) -> Result<()> {
    let refusal = |what: String| {
        error!(INVALID_OBJECT_DEFINITION, "weak recovery cannot run {what} again").with_detail("It is not logged.")
    };
    if let Some(step) = parsed.steps.iter().find(|step| matches!(step.cue, Cue::Every(_))) {
        return Err(refusal(format!("the timer of step \"{}\"", step.name.name)).at(step.name.position));
    }
    graph
        .inputs
        .iter()
        .find(|input| input.table.is_unlogged())
        .map_or(Ok(()), |input| Err(refusal(format!("input {}", input.name))))
}

/// Hands on the stored state. A batch that has failed is tried again, since the change may have mended it.
fn inherit(session: &mut Session, old: &Dataflow, new: &mut Dataflow) -> Result<()> {
    if (old.lanes, &old.partition) == (new.lanes, &new.partition) || (old.lanes, new.lanes) == (1, 1) {
        (new.progress, new.verdicts) = (old.progress, old.verdicts);
        return verdict::overrule(session.storage(), old, false).map(drop);
    }
    let refusal =
        || error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot change how dataflow \"{}\" is partitioned", old.name);
    if let Some(window) = new.windows.iter().find(|new| old.windows.iter().any(|old| old.id == new.id)) {
        return Err(refusal()
            .with_detail(format!("Each lane has its own rows in window \"{}\".", window.name))
            .with_hint("To start it empty, give the window another name."));
    }
    let snapshot = session.storage().latest();
    let position = shared_position(old, &session.shared.store, &snapshot)?.ok_or_else(|| {
        refusal()
            .with_detail("Its lanes stand at different batches.")
            .with_hint("Stop its producers, and CALL sys.drain().")
    })?;
    new.inputs.iter_mut().for_each(|input| input.since = input.since.max(position));
    [old.progress, old.verdicts].into_iter().try_for_each(|id| session.storage().drop_table(id))?;
    create_tables(session.storage(), new)
}
