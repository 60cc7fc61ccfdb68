//! `CREATE LIVE VIEW`. The view's upkeep is planned here, and starts when the transaction commits.
//!
//! A view's id is higher than those of its inputs. Replacing a view keeps that true by making it and its dependants
//! again, in order, under new ids; the transaction makes the swap atomic.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_parser::ast::{CreateLiveView, Distinct, Query, QueryBody};
use weir_plan::{Index, LATENESS_OF, ObjectId, Parameters, Table, TableColumn, TableKind, ViewDefinition};
use weir_stream::Upkeep;
use weir_types::{Error, Interval, Result, Type, Value, error};

use super::dependency::{Item, Removal};
use super::{changes, index, stream, view};
use crate::Tag;
use crate::catalog::{ChangeStream, Offer, Relation, Rights, inputs, is_system_schema};
use crate::session::{Session, Style};

const COMMAND: &str = "CREATE LIVE VIEW";

pub fn create(session: &mut Session, create: &CreateLiveView) -> Result<Tag> {
    session.check_writable(COMMAND)?;
    let (schema, name) = (session.creation_schema(&create.name)?, create.name.name.clone());
    let existing = if create.or_replace { session.lock_or_claim(&schema, &create.name)? } else { None };
    if !create.or_replace && !session.claim_name(&schema, &name, create.if_not_exists)? {
        return Ok(Tag::new(COMMAND));
    }
    let retain = stream::view_retention(&create.options, &session.context.locale)?;
    check_unordered(&create.query.node)?;
    let (id, offers) = change_streams(session, create, existing.as_ref().map(|old| old.table.id))?;
    let (definition, columns) = session.offering(offers, |session| define(session, create))?;
    let kind = TableKind::LiveView(ViewDefinition { retain, ..definition });
    let view = Table::new(id, schema, name, kind, columns);
    match existing {
        Some(old) => replace(session, old.table, view),
        None => store(session, view, &[], None),
    }
    // The upkeep is planned from the query's own text, so its positions are not those of the statement.
    .map_err(|mut error| {
        error.position = Some(create.query.node.position);
        error
    })?;
    Ok(Tag::new(COMMAND))
}

/// A view's rows have no order, so one that chooses no rows would be ignored.
fn check_unordered(query: &Query) -> Result<()> {
    let is_distinct_on = matches!(&query.body, QueryBody::Select(select) if matches!(select.distinct, Distinct::On(_)));
    if query.order_by.is_empty() || query.limit.is_some() || query.offset.is_some() || is_distinct_on {
        return Ok(());
    }
    let error = Error::unsupported("ORDER BY without LIMIT in a live view");
    Err(error.with_hint("Order the rows when you read the view.").at(query.position))
}

/// Gives the view's id, and a stream for each `ISTREAM` and `CHANGES` in its query. Those of the view that it would
/// replace are used again, so that the same text is still the same definition.
fn change_streams(
    session: &mut Session,
    create: &CreateLiveView,
    replaced: Option<ObjectId>,
) -> Result<(ObjectId, Vec<Offer>)> {
    // An error is left to the binding that counts.
    let (_, mut offers) = session.changes_met(|it| it.bind(&[], |env| weir_plan::define_view(&create.query, env)));
    let (reader, catalog) = (session.new_id(), session.context.catalog.clone());
    for Offer { source, kind, stream } in &mut offers {
        let mut old = replaced.into_iter().flat_map(|view| catalog.changes_for(view));
        *stream = match old.find(|(_, old)| (old.source, old.kind) == (*source, *kind)) {
            Some((old, _)) => old.clone(),
            None => changes::create_as(session, stream.id, ChangeStream { source: *source, kind: *kind, reader })
                .map_err(|error| error.at(create.query.node.position))?,
        };
    }
    Ok((reader, offers))
}

/// Binds the query where it is written, and locks what it reads against being dropped.
fn define(session: &mut Session, create: &CreateLiveView) -> Result<(ViewDefinition, Vec<TableColumn>)> {
    let (plan, _) = session.lock_plan(|session, _| {
        session.compile(&[], Style::RowsOnly, |environment| {
            weir_plan::plan_query(&create.query.node, environment, Parameters::None)
        })
    })?;
    plan.check_not_monitoring("a live view")?;
    if let Some(table) = plan.tables().find(|table| is_system_schema(&table.schema) || table.kind == TableKind::System)
    {
        return Err(Error::unsupported(format_args!("a live view over {}.{}", table.schema, table.name)));
    }
    if plan.tables().any(|table| weir_plan::is_temporary(&table.schema)) {
        return Err(Error::unsupported("a live view over a temporary relation"));
    }
    let (definition, mut columns) = view::define(session, &create.query, &create.columns)?;
    columns.iter_mut().for_each(|column| column.ty = column.ty.plain());
    for at in session.bind(&[], |environment| weir_plan::late_outputs(&definition, environment))? {
        let mut name = "_late".to_owned();
        while columns.iter().any(|column| column.name == name) {
            name.push('_');
        }
        let hints = vec![(LATENESS_OF.to_owned(), at.to_string())];
        columns.push(TableColumn { hidden: true, hints, ..TableColumn::new(&name, Type::Bool) });
    }
    Ok((definition, columns))
}

/// Makes a view, with indexes like these, and the rights of the one that it replaces.
fn store(session: &mut Session, mut view: Table, indexes: &[Index], rights: Option<Rights>) -> Result<()> {
    let relation = Relation::new(view.clone(), Vec::new());
    let upkeep =
        session.bind(&[], |environment| Upkeep::plan(relation.table.clone(), environment, &session.shared.views))?;
    upkeep.create(session.storage())?;
    session.start_at_commit(view.id, upkeep);
    for like in indexes {
        let index = Index { id: session.new_id(), ..like.clone() };
        index::add(session, &mut view, index)?;
    }
    let retain = view.definition().and_then(|definition| definition.retain);
    let retain = retain.map(|retain| Interval::from_micros(retain.as_micros() as i64).justify_hours()).transpose()?;
    let relation =
        Relation::new(view, Vec::from_iter(retain.map(|it| ("retain".into(), Value::Interval(it).to_string()))));
    session.put(relation.clone())?;
    rights.map_or(Ok(()), |rights| session.put_rights(Rights { subject: relation.table.id, ..rights }))?;
    session.check_live_view(&relation.table)
}

fn replace(session: &mut Session, replaced: Arc<Table>, view: Table) -> Result<()> {
    if !matches!(replaced.kind, TableKind::LiveView(_)) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a live view", replaced.name));
    }
    if (&replaced.kind, &replaced.columns) == (&view.kind, &view.columns) && !has_failed(session, replaced.id) {
        return Ok(());
    }
    let mut removal = Removal::default();
    removal.add(session, replaced.id, Item::Whole)?;
    for Relation { table, changes, .. } in removal.relations().filter_map(|id| session.context.catalog.relation(id)) {
        let action = if table.id == replaced.id { "replacing" } else { "replacing a live view beneath" };
        changes::check_unread(session, table, None, action)?;
        if changes.is_some() {
            return Err(lost_history(&replaced, format!("It, or a view over it, covers {}.", table.name)));
        }
    }
    let is_live = |id| session.locked(id).is_ok_and(|found| matches!(found.table.kind, TableKind::LiveView(_)));
    if !removal.relations().all(is_live) {
        return Err(Error::unsupported("replacing a live view that another kind of view or a function reads"));
    }
    let doomed = removal.relations().map(|id| session.edit_table(id)).collect::<Result<Vec<_>>>()?;
    check_replaceable(session, &doomed, &replaced, &view)?;
    let mut rights = Vec::from_iter(doomed.iter().map(|view| session.rights_of(view.id))).into_iter();
    removal.remove(session)?;
    let mut renumbered = HashMap::<_, _>::from([(replaced.id, view.id)]);
    store(session, view, &replaced.indexes, rights.next())?;
    for dependant in &doomed[1..] {
        let mut again = Table { id: session.new_id(), indexes: Vec::new(), ..dependant.clone() };
        if let TableKind::LiveView(definition) = &mut again.kind {
            for input in &mut definition.inputs {
                input.id = renumbered.get(&input.id).copied().unwrap_or(input.id);
            }
        }
        renumbered.insert(dependant.id, again.id);
        store(session, again, &dependant.indexes, rights.next())?;
    }
    Ok(())
}

fn has_failed(session: &Session, view: ObjectId) -> bool {
    session.shared.views.status(view).is_some_and(|status| status.state == "failed")
}

fn check_replaceable(session: &Session, doomed: &[Table], old: &Table, new: &Table) -> Result<()> {
    let catalog = &session.context.catalog;
    if inputs(new).any(|input| doomed.iter().any(|view| view.id == input)) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "live view \"{}\" would depend on itself", old.name));
    }
    let beneath = catalog.with_inputs(doomed.iter().map(|view| view.id));
    if let Some(stream) = beneath.iter().filter_map(|id| catalog.relation(*id)).find(|found| found.table.is_stream()) {
        let detail = format!("It, or a view over it, covers rows that may have left stream \"{}\".", stream.table.name);
        return Err(lost_history(old, detail));
    }
    view::check_columns(old, new)
}

fn lost_history(view: &Table, detail: String) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "replacing live view \"{}\" would lose history", view.name)
        .with_detail(detail)
        .with_hint("Drop the view first.")
}
