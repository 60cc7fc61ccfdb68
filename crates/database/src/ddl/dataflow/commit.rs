//! What a transaction that has changed the catalog owes the dataflows, before it commits.
//!
//! Their steps are text, which names things by the names that they have now. So DDL must leave each one able to run,
//! or else replace it in the same transaction. And a dataflow with weak recovery must never run a batch again under
//! other definitions than the first time, so a checkpoint comes before any change to what it may use.

use std::collections::BTreeSet;

use weir_plan::ObjectId;
use weir_types::{Result, SqlState, error};

use super::create::{commanded, named_by_plan, rehearse};
use super::still;
use crate::catalog::{Change, Dataflow};
use crate::dataflow::{Graph, not_owned};
use crate::session::Session;

pub fn before_commit(session: &mut Session, changes: &[Change]) -> Result<()> {
    session.refresh_catalog();
    let (old, new) = (session.context.home.catalog.load(), session.context.catalog.clone());
    if old.dataflows().chain(new.dataflows()).next().is_none() {
        return Ok(());
    }
    // An expectation decides what a write does, so a change to it is one to its table.
    let table_of = |id| Some(old.expectation(id).or(new.expectation(id))?.table);
    let changed: BTreeSet<ObjectId> = changes.iter().map(Change::id).map(|id| table_of(id).unwrap_or(id)).collect();
    let is_touched = |dataflow: &Dataflow| dataflow.references().any(|id| changed.contains(&id));
    for dataflow in new.dataflows() {
        // A relation with the name of one that it uses may come first in its search path.
        let name = |id: ObjectId| new.relation(id).map(|relation| &relation.table.name);
        let is_namesake = |id: &ObjectId| {
            let mut known = dataflow.references();
            name(*id).is_some() && dataflow.references().all(|it| it != *id) && known.any(|it| name(it) == name(*id))
        };
        let namesakes = Vec::from_iter(changed.iter().copied().filter(is_namesake));
        if is_touched(dataflow) || !namesakes.is_empty() {
            check_runs(session, dataflow, &namesakes)?;
        }
        check_ownership(session, dataflow)?;
    }
    let changes_code = changed.iter().any(|id| old.routine(*id).is_some());
    let mut must_save = false;
    for dataflow in old.dataflows() {
        let is_replayed = dataflow.is_weak() && (changes_code || is_touched(dataflow));
        if is_replayed || changed.contains(&dataflow.id) {
            still(session, dataflow)?;
            must_save |= dataflow.is_weak();
        }
    }
    if must_save { session.shared.store.checkpoint(&session.context.interrupt) } else { Ok(()) }
}

/// A restart takes an owned table back to its last checkpoint, so nothing that is logged may rest on its rows.
pub(super) fn check_ownership(session: &Session, dataflow: &Dataflow) -> Result<()> {
    let Some(owned) = &dataflow.owned else { return Ok(()) };
    let catalog = &session.context.catalog;
    let refusal = |table: ObjectId, what: &str| {
        let (table, owner) = (catalog.bare_name(table), &dataflow.name);
        error!(INSUFFICIENT_PRIVILEGE, "{what} table \"{table}\" if dataflow \"{owner}\" owns it")
            .with_detail("With weak recovery, a restart writes its latest rows a second time.")
    };
    for table in owned.iter().copied() {
        let is_rival = |other: &&std::sync::Arc<Dataflow>| {
            other.id != dataflow.id && other.owned.iter().flatten().any(|id| *id == table)
        };
        if let Some(other) = catalog.dataflows().find(is_rival) {
            return Err(not_owned(catalog.bare_name(table), &other.name));
        }
        if let Some(child) = catalog.children(table).find(|child| !owned.contains(&child.id)) {
            return Err(refusal(table, &format!("table \"{}\" cannot refer to", child.name)));
        }
    }
    for (stream, _) in catalog.relations().into_iter().flat_map(|source| catalog.changes_of(source.table.id)) {
        if let Some(table) = catalog.with_inputs([stream.id]).into_iter().find(|id| owned.contains(id)) {
            return Err(refusal(table, "ISTREAM and CHANGES cannot feed on"));
        }
    }
    for view in catalog.relations().into_iter().map(|relation| relation.table.id).filter(|id| session.looks_up(*id)) {
        if let Some(table) = catalog.with_inputs([view]).into_iter().find(|id| owned.contains(id)) {
            return Err(refusal(table, "a live view with FOR SYSTEM_TIME cannot read"));
        }
        let definition = catalog.relation(view).and_then(|relation| relation.table.definition());
        if let Some(table) = definition.iter().flat_map(|it| &it.reach.lookups).find(|id| owned.contains(id)) {
            return Err(refusal(*table, "the functions of a live view cannot read"));
        }
    }
    Ok(())
}

/// Rights play no part: anyone may take them away, and the dataflow then fails.
fn check_runs(session: &mut Session, dataflow: &Dataflow, namesakes: &[ObjectId]) -> Result<()> {
    let (owner, mark) = (session.context.catalog.owner(dataflow.id), session.settings().mark());
    let compile = |session: &mut Session| {
        let graph = Graph::of_stored(session, dataflow)?;
        let mut used = commanded(session, &graph)?;
        for plan in rehearse(session, &graph)?.into_iter().flatten() {
            used.extend(named_by_plan(&plan));
        }
        used.into_iter().find(|id| namesakes.contains(id)).map_or(Ok(()), |id| {
            Err(error!(AMBIGUOUS_ALIAS, "\"{}\" would name another relation", session.context.catalog.bare_name(id)))
        })
    };
    let compiled = session.as_role(owner, |session| session.with_settings(&dataflow.settings, compile));
    session.settings().rewind(&mark);
    session.settings().release(&mark);
    session.context.follow_zone();
    match compiled {
        Err(error) if error.code == SqlState::INSUFFICIENT_PRIVILEGE => Ok(()),
        Err(error) if matches!(&error.code.as_str()[..2], "40" | "53" | "57") => Err(error),
        Err(error) => {
            Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "dataflow \"{}\" could not run after this change", dataflow.name)
                .with_detail(error.message.clone())
                .with_hint("Replace or drop the dataflow in the same transaction."))
        }
        Ok(()) => Ok(()),
    }
}
