//! `REINDEX` and `CLUSTER`, which build again what is there, and the wait of `CONCURRENTLY`.

use std::time::{Duration, Instant};

use weir_functions::Context;
use weir_parser::ast::{Cluster, Ident, ObjectKind, ObjectName, Reindex, ReindexScope};
use weir_plan::{IndexMethod, ObjectId, Table, TableKind};
use weir_storage::{IndexId, LockMode, TableId};
use weir_types::{Interrupt, Result, SqlState, error};

use super::alter::rewrite::{self, Source};
use super::names::check_not_system;
use super::{constraint, drop, hints, index};
use crate::Tag;
use crate::catalog::Relation;
use crate::options::OptionList;
use crate::session::Session;

const LOCK: LockMode = LockMode::AccessExclusive;
/// The longest that a statement with `CONCURRENTLY` holds up others while it only waits itself.
const TURN: Duration = Duration::from_millis(40);
/// How many polls it then stays out of the queue.
const REST: usize = 8;

pub fn reindex(session: &mut Session, Reindex { scope, name, options }: &Reindex) -> Result<Tag> {
    const COMMAND: &str = "REINDEX";
    session.check_writable(COMMAND)?;
    let options = OptionList::of_command(COMMAND, options, &["concurrently", "tablespace", "verbose"])?;
    options.flag("verbose")?;
    let tablespace = options.text("tablespace")?.map(|it| Ident { name: it.to_owned(), position: name.position });
    hints::of_table(&[], tablespace.as_ref())?;
    let concurrently = options.flag("concurrently")? == Some(true);
    if concurrently {
        session.check_outside_block("REINDEX CONCURRENTLY")?;
    }
    if matches!(scope, ReindexScope::Index | ReindexScope::Table) {
        if concurrently {
            wait_aside(session, name, LOCK)?;
        }
        let table = named(session, *scope, name)?.table;
        if table.indexes.is_empty() {
            let message = format!("table \"{}\" has no indexes to reindex", table.name);
            session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
        }
        return rebuild(session, &table, (*scope == ReindexScope::Index).then_some(&*name.name))
            .map(|()| Tag::new(COMMAND));
    }
    for id in in_scope(session, *scope, &name.name, concurrently)? {
        // Each in a transaction of its own, so that only one table is locked at a time.
        session.lock_by_id(id, LOCK)?.map_or(Ok(()), |relation| rebuild(session, &relation.table, None))?;
        session.commit()?;
        session.begin_statement()?;
    }
    Ok(Tag::new(COMMAND))
}

pub fn cluster(session: &mut Session, Cluster { table, index, options }: &Cluster) -> Result<Tag> {
    const COMMAND: &str = "CLUSTER";
    session.check_writable(COMMAND)?;
    OptionList::of_command(COMMAND, options, &["verbose"])?.flag("verbose")?;
    let Some(name) = table else {
        session.check_outside_block(COMMAND)?;
        let is_own = |table: &Table| session.context.require_owner(table.id).is_ok();
        for id in tables(session, |table| table.indexes.iter().any(|index| index.traits.clustered) && is_own(table)) {
            session.lock_by_id(id, LOCK)?.map_or(Ok(()), |relation| reorder(session, Table::clone(&relation.table)))?;
            session.commit()?;
            session.begin_statement()?;
        }
        return Ok(Tag::new(COMMAND));
    };
    let mut table = Table::clone(&session.require_relation(name, LOCK)?.table);
    check_not_system(&table)?;
    if !matches!(table.kind, TableKind::Table { .. } | TableKind::Materialized { .. } | TableKind::Matcher(_)) {
        return Err(not_a_table(name));
    }
    if index.is_some() {
        mark_clustered(&mut table, index.as_ref())?;
    } else if !table.indexes.iter().any(|index| index.traits.clustered) {
        return Err(error!(UNDEFINED_OBJECT, "there is no previously clustered index for table \"{}\"", table.name));
    }
    reorder(session, table).map(|()| Tag::new(COMMAND))
}

/// With `None`, no index is marked.
pub fn mark_clustered(table: &mut Table, name: Option<&Ident>) -> Result<()> {
    if let Some(name) = name {
        let index = index::require(table, name)?;
        let name = &name.name;
        if !matches!(index.traits.method, IndexMethod::Btree | IndexMethod::Gist) || !index.is_searchable() {
            let reason = "access method does not support clustering";
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot cluster on index \"{name}\" because {reason}"));
        }
        if index.predicate.is_some() {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot cluster on partial index \"{name}\""));
        }
    }
    table.indexes.iter_mut().for_each(|index| index.traits.clustered = name.is_some_and(|it| it.name == index.name));
    Ok(())
}

/// Locks a relation, or an index's, as `CONCURRENTLY` does. A plain wait for a long transaction would hold up everyone
/// who comes later. This one keeps leaving the queue, to let them pass.
pub fn wait_aside(session: &mut Session, name: &ObjectName, mode: LockMode) -> Result<()> {
    let (started, limit) = (Instant::now(), session.context.effective().lock_timeout);
    loop {
        session.storage().set_lock_timeout(Some(TURN));
        let locked = session.lock_holder(name, mode);
        session.storage().set_lock_timeout(limit);
        match locked {
            Err(error)
                if error.code == SqlState::LOCK_NOT_AVAILABLE && limit.is_none_or(|it| started.elapsed() < it) => {}
            locked => return locked.map(|_| ()),
        }
        for _ in 0..REST {
            session.context.interrupt.check()?;
            std::thread::sleep(Interrupt::POLL);
        }
    }
}

fn named(session: &mut Session, scope: ReindexScope, name: &ObjectName) -> Result<Relation> {
    let holder = match session.lock_holder(name, LOCK)? {
        Some(holder) => holder,
        None => session.require_relation(name, LOCK)?,
    };
    match (scope, drop::kind_of(&holder, &name.name)) {
        (ReindexScope::Index, ObjectKind::Index) => Ok(holder),
        (ReindexScope::Index, _) => Err(drop::wrong_kind(name, ObjectKind::Index)),
        (_, ObjectKind::Index | ObjectKind::View | ObjectKind::Sequence) => Err(not_a_table(name)),
        _ => Ok(holder),
    }
}

fn in_scope(session: &mut Session, scope: ReindexScope, name: &str, concurrently: bool) -> Result<Vec<ObjectId>> {
    if scope == ReindexScope::Schema {
        session.check_outside_block("REINDEX SCHEMA")?;
        let schema = session.context.schema(name);
        session.context.catalog.schema(schema).ok_or_else(|| super::no_schema(name))?;
        return Ok(tables(session, |table| table.schema == schema && !table.indexes.is_empty()));
    }
    let is_system = scope == ReindexScope::System;
    session.check_outside_block(if is_system { "REINDEX SYSTEM" } else { "REINDEX DATABASE" })?;
    if is_system && concurrently {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot reindex system catalogs concurrently"));
    }
    if name != session.context.database() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "can only reindex the currently open database"));
    }
    // The system's relations have no indexes.
    Ok(tables(session, |table| !is_system && !table.indexes.is_empty()))
}

fn tables(session: &Session, is_wanted: impl Fn(&Table) -> bool) -> Vec<ObjectId> {
    let tables = session.context.catalog.relations().into_iter().map(|relation| &relation.table);
    tables
        .filter(|table| is_wanted(table) && !session.context.is_foreign(&table.schema))
        .map(|table| table.id)
        .collect()
}

pub(super) fn rebuild(session: &mut Session, table: &Table, only: Option<&str>) -> Result<()> {
    if table.indexes.is_empty() {
        return Ok(());
    }
    constraint::check_none_pending(session, table, "REINDEX")?;
    for index in table.indexes.iter().filter(|index| only.is_none_or(|name| index.name == name)) {
        session.storage().drop_index(TableId(table.id.0), IndexId(index.id.0))?;
        index::build(session, table, index)?;
    }
    session.put_table(table.clone())
}

fn reorder(session: &mut Session, table: Table) -> Result<()> {
    let Some(index) = table.indexes.iter().find(|index| index.traits.clustered) else { return Ok(()) };
    constraint::check_none_pending(session, &table, "CLUSTER")?;
    let source = Source::in_order_of(session, &table, index)?;
    rewrite::run(session, &table, source, &[])?;
    session.put_table(table)
}

fn not_a_table(name: &ObjectName) -> weir_types::Error {
    error!(WRONG_OBJECT_TYPE, "\"{}\" is not a table or materialized view", name.name)
}
