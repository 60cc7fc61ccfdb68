//! `CREATE OR REPLACE LIVE VIEW`, where there is one.
//!
//! A live view's id is higher than those of the relations whose rows it reads. Replacing one keeps that true by making it
//! and the live views over it again, in order, under new ids. Whatever else names them is pointed at those, their
//! change streams too. The transaction makes the swap atomic.
//!
//! A history starts again from the rows that its streams retain. That is what was asked of the replaced view, which so
//! only earns a warning. A view over it must lose nothing of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use weir_plan::{Expectation, KeyValue, ObjectId, Policy, Routine, Table, TableKind, ViewDefinition};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, error};

use super::dependency::{Item, Removal, describe};
use super::live_view::store;
use super::view;
use crate::Severity;
use crate::catalog::{Access, Catalog, ChangeStream, Comment, Dataflow, Object, Pipe, Relation, inputs};
use crate::delegate;
use crate::session::Session;

/// By old id, the new one.
type Ids = HashMap<ObjectId, ObjectId>;

pub(super) fn replace(session: &mut Session, replaced: Arc<Table>, view: Table) -> Result<()> {
    if !is_live(&replaced) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a live view", replaced.name));
    }
    let mut removal = Removal::sparing_readers();
    removal.add(session, replaced.id, Item::Whole)?;
    let catalog = session.context.catalog.clone();
    let all = removal.relations().filter_map(|id| catalog.object(id));
    let (views, others): (Vec<_>, Vec<_>) =
        all.partition(|it| matches!(it, Object::Relation(it) if is_live(&it.table)));
    let views = Vec::from_iter(views.iter().filter_map(|view| catalog.relation(view.id())).map(|it| it.table.clone()));
    check_fit(session, &views, &replaced, &view)?;
    let streams = check_histories(session, &views)?;
    let mut ids = Ids::from_iter(views[1..].iter().map(|view| (view.id, session.new_id())));
    ids.insert(replaced.id, view.id);
    let mut waiting = Vec::new();
    // A column of a view's row type is only a part of its table, so the table is not among those.
    let direct = views.iter().flat_map(|view| catalog.dependant_objects(view.id));
    let direct = direct.filter(|other| matches!(other, Object::Relation(it) if it.table.definition().is_none()));
    // A view's own change streams go with it.
    let mut own = Vec::from_iter(catalog.changes_for(replaced.id).map(|(stream, _)| stream.id));
    let mut others = BTreeMap::from_iter(others.into_iter().chain(direct).map(|other| (other.id(), other)));
    // Each delegated view is set up anew on its engine.
    own.extend(
        others.extract_if(.., |_, other| delegate::keeps(other, |view| ids.contains_key(&view))).map(|(id, _)| id),
    );
    for other in others.into_values().filter(|other| other.references().iter().any(|id| ids.contains_key(id))) {
        waiting.push(repointed(session, other, &ids)?);
    }
    let rights = Vec::from_iter(views.iter().map(|view| session.rights_of(view.id)));
    removal.keep_only(|id| ids.contains_key(&id) || own.contains(&id));
    removal.remove(session)?;
    session.whole_streams().extend(streams.into_iter().map(|stream| (view.id, stream)));
    let mut first = Some(view);
    for (old, rights) in views.iter().zip(rights) {
        let new =
            first.take().unwrap_or_else(|| Table { id: ids[&old.id], indexes: Vec::new(), ..with_inputs(old, &ids) });
        store(session, new, &old.indexes, Some(rights))?;
        for comment in catalog.comments(old.id) {
            session.put(Object::Comment(Comment { id: session.new_id(), subject: ids[&old.id], ..comment.clone() }))?;
        }
        let is_there = |id: &ObjectId| session.context.catalog.object(*id).is_some();
        let is_ready =
            |other: &mut Object| other.references().iter().filter(|id| ids.values().any(|it| it == *id)).all(is_there);
        for other in Vec::from_iter(waiting.extract_if(.., is_ready)) {
            if let Object::Relation(Relation { changes: Some(changes), table, .. }) = &other {
                session.storage().move_change_stream(TableId(table.id.0), TableId(changes.source.0))?;
            }
            session.put(other)?;
        }
    }
    Ok(())
}

/// Makes a view again as it is, since what it computes with has changed. Its history is not its owner's to give up here.
pub(super) fn rebuild(session: &mut Session, view: Arc<Table>) -> Result<()> {
    if let Some(loss) = history(session, &view)? {
        return Err(lost_history(&view.name, format!("It {loss}.")));
    }
    let (id, inputs) = (session.new_id(), direct_inputs(&session.context.catalog, &view));
    session.whole_streams().extend(inputs.iter().filter(|input| input.is_stream()).map(|stream| (id, stream.id)));
    replace(session, view.clone(), Table { id, indexes: Vec::new(), ..Table::clone(&view) })
}

/// What a relation knows that it could not learn again, if it is a live view.
pub fn history(session: &mut Session, view: &Table) -> Result<Option<String>> {
    if is_live(view) { loss(session, view, &direct_inputs(&session.context.catalog, view)) } else { Ok(None) }
}

/// Rows may have left a stream since the statement looked.
pub fn check_at_commit(session: &mut Session) -> Result<()> {
    for (view, stream) in std::mem::take(session.whole_streams()) {
        let Some(view) = session.context.catalog.relation(view).map(|it| it.table.clone()) else { continue };
        if !is_whole(session, stream)? {
            let stream = session.context.catalog.bare_name(stream);
            let detail = format!("A live view over it covers rows that have left stream \"{stream}\".");
            return Err(lost_history(&view.name, detail));
        }
    }
    Ok(())
}

/// Fails unless `new` can take the place of `old` under its dependants.
fn check_fit(session: &Session, views: &[Arc<Table>], old: &Table, new: &Table) -> Result<()> {
    let catalog = &session.context.catalog;
    let above = catalog.with_inputs(inputs(new));
    if views.iter().any(|view| above.contains(&view.id)) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "live view \"{}\" would depend on itself", old.name));
    }
    let visible = |table: &Table| Table { columns: table.columns[..table.width()].to_vec(), ..table.clone() };
    view::check_columns(&visible(old), &visible(new))?;
    for at in (old.width()..old.columns.len()).filter(|at| new.columns.get(*at) != Some(&old.columns[*at])) {
        let is_indexed = old.indexes.iter().flat_map(|index| &index.keys).any(|key| key.value == KeyValue::Column(at));
        let is_read = |other| !super::dependency::dependent_parts(other, old.id, Item::Column(at)).is_empty();
        let is_captured = catalog.changes_of(old.id).any(|(stream, changes)| at < changes.width(stream));
        if is_indexed || is_captured || catalog.dependant_objects(old.id).any(is_read) {
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot move or drop view column \"{}\"", old.columns[at].name
            ));
        }
    }
    Ok(())
}

/// `views` starts with the replaced one. Gives the streams from which the others will be built again.
fn check_histories(session: &mut Session, views: &[Arc<Table>]) -> Result<Vec<ObjectId>> {
    let (replaced, mut streams) = (&views[0].name, Vec::new());
    for view in &views[1..] {
        let mut events = direct_inputs(&session.context.catalog, view);
        events.retain(|input| views.iter().all(|rebuilt| rebuilt.id != input.id));
        if let Some(loss) = loss(session, view, &events)? {
            return Err(lost_history(replaced, format!("Live view \"{}\", which is over it, {loss}.", view.name)));
        }
        streams.extend(events.iter().filter(|input| input.is_stream()).map(|stream| stream.id));
    }
    if let Some(loss) = history(session, &views[0])? {
        let warning = error!(WARNING, "live view \"{replaced}\" starts its history again");
        session.report(Severity::Warning, warning.with_detail(format!("The view that it replaces {loss}.")));
    }
    Ok(streams)
}

/// What a view knows that it could not learn again from these of its inputs.
fn loss(session: &mut Session, view: &Table, inputs: &[Arc<Table>]) -> Result<Option<String>> {
    if session.looks_up(view.id) {
        return Ok(Some("has read tables as they were at each event".to_owned()));
    }
    for input in inputs {
        if session.context.catalog.change_stream(input.id).is_some() {
            return Ok(Some(format!("covers {}", input.name)));
        }
        if input.definition().is_some_and(|definition| definition.retain.is_some()) {
            return Ok(Some(format!("covers rows that may have left \"{}\"", input.name)));
        }
        if input.is_stream() && !is_whole(session, input.id)? {
            return Ok(Some(format!("covers rows that have left stream \"{}\"", input.name)));
        }
    }
    Ok(None)
}

/// The relations whose rows a view reads, seen through plain views.
fn direct_inputs(catalog: &Catalog, view: &Table) -> Vec<Arc<Table>> {
    let (mut waiting, mut seen, mut found) = (Vec::from_iter(inputs(view)), BTreeSet::new(), Vec::new());
    while let Some(id) = waiting.pop() {
        match catalog.relation(id).filter(|_| seen.insert(id)).map(|it| &it.table) {
            Some(plain) if matches!(plain.kind, TableKind::View { .. }) => waiting.extend(inputs(plain)),
            other => found.extend(other.cloned()),
        }
    }
    found
}

/// Whether a stream has never dropped a row.
fn is_whole(session: &mut Session, stream: ObjectId) -> Result<bool> {
    let stored = session.storage().table(TableId(stream.0), LockMode::AccessShare)?;
    Ok(stored.last_offset() <= stored.rows())
}

/// Only a name in a query or a step can be pointed elsewhere, and not a use of the view's row type.
fn repointed(session: &Session, object: &Object, ids: &Ids) -> Result<Object> {
    let repoint = |definition: &ViewDefinition| repointed_inputs(definition, ids);
    let new = match object {
        Object::Relation(it) => {
            let changes =
                it.changes.map(|it| ChangeStream { source: *ids.get(&it.source).unwrap_or(&it.source), ..it });
            Object::Relation(Relation { table: Arc::new(with_inputs(&it.table, ids)), changes, ..it.clone() })
        }
        Object::Function(it) => Object::Function(Arc::new(Routine { body: repoint(&it.body), ..Routine::clone(it) })),
        Object::Access(Access::Policy(it)) => {
            let (using, check) = (it.using.as_ref().map(repoint), it.check.as_ref().map(repoint));
            Object::Access(Access::Policy(Arc::new(Policy { using, check, ..Policy::clone(it) })))
        }
        Object::Expectation(it) => {
            Object::Expectation(Arc::new(Expectation { condition: repoint(&it.condition), ..Expectation::clone(it) }))
        }
        Object::Dataflow(it) => {
            let uses = it.uses.iter().map(|id| *ids.get(id).unwrap_or(id)).collect();
            Object::Dataflow(Arc::new(Dataflow { uses, ..Dataflow::clone(it) }))
        }
        Object::Pipe(it) => {
            Object::Pipe(Arc::new(Pipe { end: *ids.get(&it.end).unwrap_or(&it.end), ..Pipe::clone(it) }))
        }
        other => other.clone(),
    };
    if !new.references().iter().any(|id| ids.contains_key(id)) {
        return Ok(new);
    }
    let error = Error::unsupported("replacing a live view whose row type is in use");
    Err(error.with_detail(format!("{} uses it.", describe(session, object.id(), Item::Whole)?)))
}

fn with_inputs(table: &Table, ids: &Ids) -> Table {
    let mut table = table.clone();
    if let TableKind::LiveView(definition)
    | TableKind::View { definition, .. }
    | TableKind::Materialized { definition, .. } = &mut table.kind
    {
        *definition = repointed_inputs(definition, ids);
    }
    table
}

fn repointed_inputs(definition: &ViewDefinition, ids: &Ids) -> ViewDefinition {
    let mut definition = definition.clone();
    definition.inputs.iter_mut().for_each(|input| input.id = ids.get(&input.id).copied().unwrap_or(input.id));
    definition
}

fn is_live(table: &Table) -> bool {
    matches!(table.kind, TableKind::LiveView(_))
}

fn lost_history(view: &str, detail: impl Into<String>) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "replacing live view \"{view}\" would lose history")
        .with_detail(detail.into())
        .with_hint("Drop that view first.")
}
