//! `SET LOGGED` and `SET UNLOGGED`, which rewrite the table. Nothing that is kept may rest on rows that a restart loses.

use weir_plan::{Table, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use super::column;
use super::rewrite::{self, Source};
use crate::catalog::{Catalog, Relation, Sequence};
use crate::ddl::{changes, sequence};
use crate::session::Session;

pub fn set(session: &mut Session, table: &mut Table, logged: bool) -> Result<()> {
    column::check_reshapable(table, "changing the logging of")?;
    if weir_plan::is_temporary(&table.schema) {
        let message = format!("cannot change logged status of table \"{}\" because it is temporary", table.name);
        return Err(error!(INVALID_TABLE_DEFINITION, "{message}"));
    }
    let kind = TableKind::Table { unlogged: !logged };
    if table.kind == kind {
        return Ok(());
    }
    check_foreign_keys(session, table, logged)?;
    check_changes_unread(session, table)?;
    if let Some(view) = history_over(&session.context.catalog, table) {
        return Err(Error::unsupported("changing the logging of a table beneath a live view that covers a stream")
            .with_detail(format!(
                "Whether live view \"{}\" survives a restart was settled when it was made.",
                view.name
            )));
    }
    let source = Source::of(session, table)?;
    table.kind = kind;
    rewrite::run(session, table, source, &[])?;
    let owned: Vec<_> = session.context.catalog.owned_sequences(table.id).map(|(owned, _)| owned.table.id).collect();
    for id in owned {
        if let Some(relation @ Relation { sequence: Some(old), .. }) = session.lock_by_id(id, sequence::LOCK)? {
            session.put(Relation { sequence: Some(Sequence { unlogged: !logged, ..old }), ..relation })?;
        }
    }
    Ok(())
}

/// The other tables are locked, so that two transactions cannot each pass this test and together break the rule.
fn check_foreign_keys(session: &mut Session, table: &Table, logged: bool) -> Result<()> {
    let (wanted, opposite) = if logged { ("logged", "unlogged") } else { ("unlogged", "logged") };
    let others: Vec<_> = if logged {
        table.foreign_keys.iter().map(|key| key.parent).collect()
    } else {
        session.context.catalog.children(table.id).map(|child| child.id).collect()
    };
    for id in others.into_iter().filter(|id| *id != table.id) {
        let Some(Relation { table: other, .. }) = session.lock_by_id(id, LockMode::AccessShare)? else { continue };
        if other.kind == (TableKind::Table { unlogged: logged }) {
            let reason = format!("it references {opposite} table \"{}\"", other.name);
            return Err(error!(
                INVALID_TABLE_DEFINITION,
                "could not change table \"{}\" to {wanted} because {reason}", table.name
            ));
        }
    }
    Ok(())
}

/// Whether a change stream is logged was settled by all that lay beneath it when it was made.
fn check_changes_unread(session: &Session, table: &Table) -> Result<()> {
    let catalog = session.context.catalog.clone();
    changes::check_unread(session, table, None, "changing the logging of")?;
    for Relation { table: view, .. } in catalog.relations() {
        if catalog.changes_of(view.id).next().is_some() && catalog.with_inputs([view.id]).contains(&table.id) {
            changes::check_unread(session, view, None, "changing the logging of a table beneath")?;
        }
    }
    Ok(())
}

/// A live view that has both this table and a stream beneath it.
fn history_over<'a>(catalog: &'a Catalog, table: &Table) -> Option<&'a Table> {
    let views = catalog.relations().into_iter().map(|relation| &*relation.table);
    views.filter(|view| matches!(view.kind, TableKind::LiveView(_))).find(|view| {
        let beneath = catalog.with_inputs([view.id]);
        beneath.contains(&table.id)
            && beneath.iter().filter_map(|id| catalog.relation(*id)).any(|input| input.table.is_stream())
    })
}
