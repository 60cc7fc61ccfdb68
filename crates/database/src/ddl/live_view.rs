//! `CREATE LIVE VIEW`. The view's upkeep is planned here, and starts when the transaction commits.

use std::sync::Arc;

use weir_parser::ast::{CreateLiveView, Distinct, Query, QueryBody};
use weir_plan::{Index, LATENESS_OF, ObjectId, Parameters, Table, TableColumn, TableKind, ViewDefinition};
use weir_types::{Error, Interval, Result, Type, Value};

use super::live_view_swap::replace;
use super::{changes, index, stream, view};
use crate::catalog::{ChangeStream, Object, Offer, Relation, Rights, is_system_schema};
use crate::session::{Session, Style};
use crate::{Tag, delegate};

const COMMAND: &str = "CREATE LIVE VIEW";

pub fn create(session: &mut Session, create: &CreateLiveView) -> Result<Tag> {
    session.check_writable(COMMAND)?;
    let (schema, name) = (session.creation_schema(&create.name)?, create.name.name.clone());
    let existing = if create.or_replace { session.lock_or_claim(&schema, &create.name)? } else { None };
    if !create.or_replace && !session.claim_name(&schema, &name, create.if_not_exists)? {
        return Ok(Tag::new(COMMAND));
    }
    let (retain, engine) = stream::view_options(&create.options, &session.context.locale)?;
    check_unordered(&create.query.node)?;
    let define = |session: &mut Session, offers| {
        let (definition, columns) = session.offering(offers, |session| define(session, create))?;
        Result::<_>::Ok((TableKind::LiveView(ViewDefinition { retain, ..definition }), columns))
    };
    // An error is left to the binding that counts.
    let (_, mut offers) = session.changes_met(|it| it.bind(&[], |env| weir_plan::define_view(&create.query, env)));
    if let Some(Relation { table: old, .. }) = &existing
        && session.shared.views.status(old.id).is_none_or(|status| status.state != "failed")
        && delegate::is_same_choice(session, old, engine)
        && delegate::standing(session, old)?.is_none_or(|standing| !standing.status.has_failed)
        && let Some(offers) = own_streams(session, old.id, &offers)
        && define(session, offers).is_ok_and(|(kind, columns)| is_defined_as(old, &kind, &columns))
    {
        return Ok(Tag::new(COMMAND));
    }
    let id = session.new_id();
    for Offer { source, kind, stream } in &mut offers {
        *stream = changes::create_as(session, stream.id, ChangeStream { source: *source, kind: *kind, reader: id })
            .map_err(|error| error.at(create.query.node.position))?;
    }
    let (kind, columns) = define(session, offers)?;
    let view = with_engine(session, Table::new(id, schema, name, kind, columns), engine, create)?;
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

/// The view that the statement would make, for `EXPLAIN`.
pub fn foresee(session: &mut Session, create: &CreateLiveView) -> Result<Table> {
    let (retain, engine) = stream::view_options(&create.options, &session.context.locale)?;
    check_unordered(&create.query.node)?;
    // The streams that those read exist only once the view does.
    let (_, offers) = session.changes_met(|it| it.bind(&[], |env| weir_plan::define_view(&create.query, env)));
    if !offers.is_empty() {
        let error = Error::unsupported("EXPLAIN of CREATE LIVE VIEW with ISTREAM or CHANGES");
        return Err(error.with_hint("Create the view, and explain a query on it."));
    }
    let (definition, columns) = define(session, create)?;
    let (schema, kind) =
        (session.creation_schema(&create.name)?, TableKind::LiveView(ViewDefinition { retain, ..definition }));
    let view = Table::new(session.new_id(), schema, create.name.name.clone(), kind, columns);
    with_engine(session, view, engine, create)
}

fn with_engine(session: &mut Session, mut view: Table, engine: Option<&str>, create: &CreateLiveView) -> Result<Table> {
    let Some(engine) = engine else { return Ok(view) };
    let delegation = delegate::choose(session, &Arc::new(view.clone()), engine).map_err(|mut error| {
        error.position = create.options.iter().find(|it| it.name.name == "engine").map(|it| it.name.position);
        error
    })?;
    delegate::set_delegation(&mut view, delegation);
    Ok(view)
}

/// Wherever it runs.
fn is_defined_as(view: &Table, kind: &TableKind, columns: &[TableColumn]) -> bool {
    let mut view = view.clone();
    delegate::set_delegation(&mut view, None);
    view.kind == *kind && view.columns == columns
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

/// The change streams that a view has for each `ISTREAM` and `CHANGES` of a query, if it has them all. With those, the
/// same text is still the same definition.
fn own_streams(session: &Session, view: ObjectId, wanted: &[Offer]) -> Option<Vec<Offer>> {
    let own = |&Offer { source, kind, .. }: &Offer| {
        let mut own = session.context.catalog.changes_for(view);
        let (stream, _) = own.find(|(_, own)| (own.source, own.kind) == (source, kind))?;
        Some(Offer { source, kind, stream: stream.clone() })
    };
    wanted.iter().map(own).collect()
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
    let (mut definition, mut columns) = view::define(session, &create.query, &create.columns)?;
    definition.reach = session.survey_calls(&definition)?;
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
pub(super) fn store(session: &mut Session, mut view: Table, indexes: &[Index], rights: Option<Rights>) -> Result<()> {
    let keeper = delegate::create_parts(session, &mut view)?;
    let relation = Relation::new(view.clone(), Vec::new());
    let upkeep = session.plan_upkeep(relation.table.clone())?;
    upkeep.create(session.storage())?;
    session.start_at_commit(view.id, upkeep);
    // They keep their ids, by which stored searches know them.
    indexes.iter().try_for_each(|index| index::add(session, &mut view, index.clone()))?;
    let retain = view.definition().and_then(|definition| definition.retain);
    let retain = retain.map(|retain| Interval::from_micros(retain.as_micros() as i64).justify_hours()).transpose()?;
    let relation =
        Relation::new(view, Vec::from_iter(retain.map(|it| ("retain".into(), Value::Interval(it).to_string()))));
    session.put(relation.clone())?;
    keeper.map_or(Ok(()), |pipe| session.put(Object::Pipe(Arc::new(pipe))))?;
    rights.map_or(Ok(()), |rights| session.put_rights(Rights { subject: relation.table.id, ..rights }))?;
    session.check_live_view(&relation.table)
}
