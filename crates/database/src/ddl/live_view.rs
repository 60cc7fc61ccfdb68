//! `CREATE LIVE VIEW`. The view's upkeep is planned here, and starts when the transaction commits.
//!
//! A view's id is higher than those of its inputs. Replacing a view keeps that true by making it and its dependants
//! again, in order, under new ids; the transaction makes the swap atomic.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::Context;
use weir_parser::ast::CreateLiveView;
use weir_plan::{Index, ObjectId, Parameters, Table, TableColumn, TableKind, ViewDefinition};
use weir_stream::Upkeep;
use weir_types::{Error, Result, error};

use super::drop::{self, Doomed};
use super::{columns, index};
use crate::Tag;
use crate::catalog::{Relation, is_system_schema};
use crate::options::OptionList;
use crate::session::{Session, Style};

const COMMAND: &str = "CREATE LIVE VIEW";

pub fn create(session: &mut Session, create: &CreateLiveView) -> Result<Tag> {
    session.check_writable(COMMAND)?;
    let (schema, name) = (session.creation_schema(&create.name)?, create.name.name.clone());
    let existing = if create.or_replace { session.lock_or_claim(&schema, &create.name)? } else { None };
    if !create.or_replace && !session.claim_name(&schema, &name, create.if_not_exists)? {
        return Ok(Tag::new(COMMAND));
    }
    OptionList::parameters(&create.options, &["retain"])?.refuse(&["retain"], "a live view")?;
    let (definition, columns) = define(session, create)?;
    let kind = TableKind::LiveView(definition);
    let view = Table { id: session.new_id(), schema, name, kind, columns, indexes: Vec::new() };
    match existing {
        Some(old) => replace(session, old, view),
        None => store(session, view, &[]),
    }
    // The upkeep is planned from the query's own text, so its positions are not those of the statement.
    .map_err(|mut error| {
        error.position = Some(create.query.node.position);
        error
    })?;
    Ok(Tag::new(COMMAND))
}

/// Binds the query where it is written, and locks what it reads against being dropped.
fn define(session: &mut Session, create: &CreateLiveView) -> Result<(ViewDefinition, Vec<TableColumn>)> {
    let (plan, _) = session.lock_plan(|session, _| {
        session.compile(&[], Style::RowsOnly, |environment| {
            weir_plan::plan_query(&create.query.node, environment, Parameters::None)
        })
    })?;
    plan.check_not_monitoring("a live view")?;
    if let Some(table) = plan.tables().find(|table| is_system_schema(&table.schema)) {
        return Err(Error::unsupported(format_args!("a live view over {}.{}", table.schema, table.name)));
    }
    let definition = ViewDefinition {
        sql: create.query.text.clone(),
        search_path: session.context.search_path(true),
        time_zone: session.context.locale.zone.name().to_owned(),
        inputs: plan.tables().map(|table| table.id).collect(),
    };
    Ok((definition, columns::of_query(plan.columns.as_deref().unwrap_or_default(), &create.columns)?))
}

/// Makes a view, with indexes like these.
fn store(session: &mut Session, view: Table, indexes: &[Index]) -> Result<()> {
    let mut relation = Relation::new(view, Vec::new());
    let upkeep = session.bind(&[], |environment| Upkeep::plan(relation.table.clone(), environment))?;
    upkeep.create(session.storage())?;
    session.put(relation.clone())?;
    session.start_at_commit(relation.table.id, upkeep);
    indexes
        .iter()
        .try_for_each(|like| index::add(session, &mut relation, like.name.clone(), like.columns.clone(), like.kind))
}

fn replace(session: &mut Session, old: Relation, view: Table) -> Result<()> {
    let replaced = old.table.clone();
    if !matches!(replaced.kind, TableKind::LiveView(_)) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a live view", replaced.name));
    }
    if (&replaced.kind, &replaced.columns) == (&view.kind, &view.columns) && !has_failed(session, replaced.id) {
        return Ok(());
    }
    let mut doomed = Doomed::from([(replaced.id, (old, None))]);
    drop::add_dependants(session, &mut doomed)?;
    check_replaceable(session, &doomed, &replaced, &view)?;
    drop::remove(session, &doomed)?;
    let mut renumbered = HashMap::<_, _>::from([(replaced.id, view.id)]);
    store(session, view, &replaced.indexes)?;
    for (dependant, _) in doomed.values().skip(1) {
        let mut again = Table { id: session.new_id(), indexes: Vec::new(), ..Table::clone(&dependant.table) };
        if let TableKind::LiveView(definition) = &mut again.kind {
            definition.inputs.iter_mut().for_each(|input| *input = renumbered.get(input).copied().unwrap_or(*input));
        }
        renumbered.insert(dependant.table.id, again.id);
        store(session, again, &dependant.table.indexes)?;
    }
    Ok(())
}

fn has_failed(session: &Session, view: ObjectId) -> bool {
    session.shared.views.status(view).is_some_and(|status| status.state == "failed")
}

fn check_replaceable(session: &Session, doomed: &Doomed, old: &Arc<Table>, new: &Table) -> Result<()> {
    let catalog = &session.context.catalog;
    if crate::catalog::inputs(new).iter().any(|input| doomed.contains_key(input)) {
        return Err(error!(INVALID_OBJECT_DEFINITION, "live view \"{}\" would depend on itself", old.name));
    }
    let beneath = catalog.with_inputs(doomed.keys().copied());
    if let Some(stream) = beneath.iter().filter_map(|id| catalog.relation(*id)).find(|found| found.table.is_stream()) {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "replacing live view \"{}\" would lose history", old.name
        )
        .with_detail(format!("It, or a view over it, covers rows that may have left stream \"{}\".", stream.table.name))
        .with_hint("Drop the view first."));
    }
    if new.columns.len() < old.columns.len() {
        return Err(error!(INVALID_TABLE_DEFINITION, "cannot drop columns from view"));
    }
    // A dependant's query is bound again, and a new column could change what its names or its `*` mean.
    if new.columns.len() > old.columns.len() && doomed.len() > 1 {
        return Err(Error::unsupported("adding columns to a live view that other views read"));
    }
    for (old, new) in old.columns.iter().zip(&new.columns) {
        let (what, from, to) = match () {
            () if old.name != new.name => ("name", String::new(), format!("\"{}\"", new.name)),
            () if old.ty != new.ty => ("data type", format!(" from {}", old.ty), new.ty.to_string()),
            () => continue,
        };
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "cannot change {what} of view column \"{}\"{from} to {to}", old.name
        ));
    }
    Ok(())
}
