//! `CREATE OR REPLACE LIVE VIEW`, where there is one.
//!
//! A live view's id is higher than those of the relations whose rows it reads. Replacing one keeps that true by making it
//! and the live views over it again, in order, under new ids. Whatever else names them is pointed at those. The
//! transaction makes the swap atomic.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_plan::{KeyValue, ObjectId, Policy, Routine, Table, TableKind, ViewDefinition};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, error};

use super::dependency::{Item, Removal, describe};
use super::live_view::store;
use super::{changes, view};
use crate::catalog::{Access, Comment, Dataflow, Object, Relation, inputs};
use crate::session::Session;

/// By old id, the new one.
type Ids = HashMap<ObjectId, ObjectId>;

pub(super) fn replace(session: &mut Session, replaced: Arc<Table>, view: Table) -> Result<()> {
    if !is_live(&replaced) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a live view", replaced.name));
    }
    let has_failed = session.shared.views.status(replaced.id).is_some_and(|status| status.state == "failed");
    if (&replaced.kind, &replaced.columns) == (&view.kind, &view.columns) && !has_failed {
        return Ok(());
    }
    let mut removal = Removal::default();
    removal.add(session, replaced.id, Item::Whole)?;
    let catalog = session.context.catalog.clone();
    let all = removal.relations().filter_map(|id| catalog.object(id));
    let (views, others): (Vec<_>, Vec<_>) =
        all.partition(|it| matches!(it, Object::Relation(it) if is_live(&it.table)));
    let views = Vec::from_iter(views.iter().filter_map(|view| catalog.relation(view.id())).map(|it| it.table.clone()));
    let streams = check(session, &views, &replaced, &view)?;
    let mut ids = Ids::from_iter(views[1..].iter().map(|view| (view.id, session.new_id())));
    ids.insert(replaced.id, view.id);
    let mut waiting = Vec::new();
    // A column of a view's row type is only a part of its table, so the table is not among those.
    let direct = views.iter().flat_map(|view| catalog.dependant_objects(view.id));
    let direct = direct.filter(|other| matches!(other, Object::Relation(it) if it.table.definition().is_none()));
    for other in
        others.into_iter().chain(direct).filter(|other| other.references().iter().any(|id| ids.contains_key(id)))
    {
        waiting.push(repointed(session, other, &ids)?);
    }
    let rights = Vec::from_iter(views.iter().map(|view| session.rights_of(view.id)));
    removal.keep_only(|id| ids.contains_key(&id));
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
        Vec::from_iter(waiting.extract_if(.., is_ready)).into_iter().try_for_each(|other| session.put(other))?;
    }
    Ok(())
}

/// Rows may have left a stream since the statement looked.
pub fn check_at_commit(session: &mut Session) -> Result<()> {
    for (view, stream) in std::mem::take(session.whole_streams()) {
        let Some(view) = session.context.catalog.relation(view).map(|it| it.table.clone()) else { continue };
        check_whole(session, &view.name, stream)?;
    }
    Ok(())
}

/// Gives the streams from which the views will be built again.
fn check(session: &mut Session, views: &[Arc<Table>], old: &Table, new: &Table) -> Result<Vec<ObjectId>> {
    let catalog = session.context.catalog.clone();
    for view in views {
        let action = if view.id == old.id { "replacing" } else { "replacing a live view beneath" };
        changes::check_unread(session, view, None, action)?;
        if let Some((stream, _)) = catalog.changes_for(view.id).next() {
            return Err(lost_history(&old.name, format!("It, or a view over it, covers {}.", stream.name)));
        }
        if session.looks_up(view.id) {
            return Err(lost_history(&old.name, "It, or a view over it, has read tables as they were at each event."));
        }
    }
    let above = catalog.with_inputs(inputs(new));
    if views.iter().any(|view| above.contains(&view.id)) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "live view \"{}\" would depend on itself", old.name));
    }
    let visible = |table: &Table| Table { columns: table.columns[..table.width()].to_vec(), ..table.clone() };
    view::check_columns(&visible(old), &visible(new))?;
    for at in (old.width()..old.columns.len()).filter(|at| new.columns.get(*at) != Some(&old.columns[*at])) {
        let is_indexed = old.indexes.iter().flat_map(|index| &index.keys).any(|key| key.value == KeyValue::Column(at));
        let is_read = |other| !super::dependency::dependent_parts(other, old.id, Item::Column(at)).is_empty();
        if is_indexed || catalog.dependant_objects(old.id).any(is_read) {
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "cannot move or drop view column \"{}\"", old.columns[at].name
            ));
        }
    }
    let beneath = Vec::from_iter(catalog.with_inputs(views.iter().map(|view| view.id))).into_iter();
    let is_rebuilt = |id: &ObjectId| views.iter().any(|view| view.id == *id);
    let mut kept =
        beneath.clone().filter(|id| !is_rebuilt(id)).filter_map(|id| catalog.relation(id)).map(|it| &it.table);
    if let Some(view) = kept.find(|view| view.definition().is_some_and(|definition| definition.retain.is_some())) {
        return Err(lost_history(
            &old.name,
            format!("It, or a view over it, covers rows that may have left \"{}\".", view.name),
        ));
    }
    let streams = Vec::from_iter(beneath.filter(|id| catalog.relation(*id).is_some_and(|it| it.table.is_stream())));
    streams.iter().try_for_each(|stream| check_whole(session, &old.name, *stream)).map(|()| streams)
}

/// A history can be built again only from a stream that has never dropped a row.
fn check_whole(session: &mut Session, view: &str, stream: ObjectId) -> Result<()> {
    let stored = session.storage().table(TableId(stream.0), LockMode::AccessShare)?;
    if stored.last_offset() <= stored.rows() {
        return Ok(());
    }
    let stream = session.context.catalog.bare_name(stream);
    Err(lost_history(view, format!("It, or a view over it, covers rows that have left stream \"{stream}\".")))
}

/// Only a name in a query or a step can be pointed elsewhere, and not a use of the view's row type.
fn repointed(session: &Session, object: &Object, ids: &Ids) -> Result<Object> {
    let repoint = |definition: &ViewDefinition| repointed_inputs(definition, ids);
    let new = match object {
        Object::Relation(it) => {
            Object::Relation(Relation { table: Arc::new(with_inputs(&it.table, ids)), ..it.clone() })
        }
        Object::Function(it) => Object::Function(Arc::new(Routine { body: repoint(&it.body), ..Routine::clone(it) })),
        Object::Access(Access::Policy(it)) => {
            let (using, check) = (it.using.as_ref().map(repoint), it.check.as_ref().map(repoint));
            Object::Access(Access::Policy(Arc::new(Policy { using, check, ..Policy::clone(it) })))
        }
        Object::Dataflow(it) => {
            let uses = it.uses.iter().map(|id| *ids.get(id).unwrap_or(id)).collect();
            Object::Dataflow(Arc::new(Dataflow { uses, ..Dataflow::clone(it) }))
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
        .with_hint("Drop the view first.")
}
