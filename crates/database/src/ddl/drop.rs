//! `DROP`. A live view depends on the relations that it reads, and a relation on its schema.

use std::collections::BTreeMap;

use weir_functions::Context;
use weir_parser::ast::{DropObjects, ObjectKind, ObjectName};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Table, TableKind};
use weir_storage::{LockMode, TableId};
use weir_types::{Error, Result, SqlState, error};

use super::index;
use super::names::{check_not_system, no_schema};
use crate::catalog::{Relation, is_system_schema};
use crate::session::Session;
use crate::{Severity, Tag};

/// A message names this many dependants, and counts the rest.
const LISTED: usize = 100;

/// Locked relations by id, each with a description of what it depends on; none for those that the statement names.
pub(super) type Doomed = BTreeMap<ObjectId, (Relation, Option<String>)>;

pub fn run(session: &mut Session, drop: &DropObjects) -> Result<Tag> {
    let command = command(drop.kind);
    session.check_writable(command)?;
    match drop.kind {
        ObjectKind::Schema => schemas(session, drop)?,
        ObjectKind::Index => drop.names.iter().try_for_each(|name| drop_index(session, drop, name))?,
        ObjectKind::Table | ObjectKind::Stream | ObjectKind::LiveView => relations(session, drop)?,
    }
    Ok(Tag::new(command))
}

/// Locks and adds the live views that read any of these relations, however indirectly.
pub(super) fn add_dependants(session: &mut Session, doomed: &mut Doomed) -> Result<()> {
    let mut waiting: Vec<_> = doomed.values().rev().map(|(relation, _)| relation.table.clone()).collect();
    while let Some(table) = waiting.pop() {
        let views: Vec<_> =
            session.context.catalog.dependants(table.id).filter(|id| !doomed.contains_key(id)).collect();
        for id in views {
            if let Some(view) = session.lock_by_id(id, LockMode::AccessExclusive)? {
                waiting.push(view.table.clone());
                doomed.insert(id, (view, Some(describe(session, &table))));
            }
        }
    }
    Ok(())
}

/// A view's id is higher than those of its inputs, so it goes before them.
pub(super) fn remove(session: &mut Session, doomed: &Doomed) -> Result<()> {
    doomed.keys().rev().try_for_each(|id| {
        session.storage().drop_table(TableId(id.0))?;
        session.delete(*id)
    })
}

/// Deals with the live views that needed a primary key that has just been dropped: one that groups by the key may read
/// the table's other columns.
pub(super) fn views_that_needed_key(session: &mut Session, table: &Table, key: &str, cascade: bool) -> Result<()> {
    let constraint = format!("constraint {} on {}", quote_identifier(key), describe(session, table));
    let (catalog, mut doomed) = (session.context.catalog.clone(), Doomed::new());
    for view in catalog.dependants(table.id).filter_map(|id| catalog.relation(id)) {
        let TableKind::LiveView(definition) = &view.table.kind else { continue };
        let planned = session.bind(&[], |environment| weir_plan::plan_view(definition, environment).map(drop));
        if planned.is_err_and(|error| error.code == SqlState::GROUPING_ERROR)
            && let Some(view) = session.lock_by_id(view.table.id, LockMode::AccessExclusive)?
        {
            doomed.insert(view.table.id, (view, Some(constraint.clone())));
        }
    }
    remove_with_dependants(session, cascade, &[constraint], doomed)
}

fn relations(session: &mut Session, drop: &DropObjects) -> Result<()> {
    let (mut doomed, mut named) = (Doomed::new(), Vec::new());
    for name in &drop.names {
        if let Some(relation) = find(session, drop, name)? {
            named.push(describe(session, &relation.table));
            doomed.insert(relation.table.id, (relation, None));
        }
    }
    remove_with_dependants(session, drop.cascade, &named, doomed)
}

fn schemas(session: &mut Session, drop: &DropObjects) -> Result<()> {
    let (mut doomed, mut named, mut ids) = (Doomed::new(), Vec::new(), Vec::new());
    for ObjectName { name, position, .. } in &drop.names {
        let description = format!("schema {}", quote_identifier(name));
        if is_system_schema(name) {
            let reason = "it is required by the database system";
            return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop {description} because {reason}"));
        }
        let Some(id) = session.lock_schema(name, LockMode::AccessExclusive)? else {
            skip_or_fail(session, drop, no_schema(name).at(*position))?;
            continue;
        };
        let catalog = session.context.catalog.clone();
        for member in catalog.relations().into_iter().filter(|relation| relation.table.schema == *name) {
            if let Some(member) = session.lock_by_id(member.table.id, LockMode::AccessExclusive)? {
                doomed.insert(member.table.id, (member, Some(description.clone())));
            }
        }
        named.push(description);
        ids.push(id);
    }
    remove_with_dependants(session, drop.cascade, &named, doomed)?;
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().try_for_each(|id| session.delete(id))
}

fn drop_index(session: &mut Session, drop: &DropObjects, name: &ObjectName) -> Result<()> {
    let Some(mut relation) = find(session, drop, name)? else { return Ok(()) };
    let Some(found) = relation.table.indexes.iter().find(|index| index.name == name.name) else { return Ok(()) };
    if index::is_constraint(found) {
        let name = quote_identifier(&found.name);
        let constraint = format!("constraint {name} on {}", describe(session, &relation.table));
        return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop index {name} because {constraint} requires it")
            .with_hint(format!("You can drop {constraint} instead.")));
    }
    let id = found.id;
    index::remove(session, &mut relation, id)
}

/// Removes the relations with their dependants, if `CASCADE` allows it or there are none.
fn remove_with_dependants(session: &mut Session, cascade: bool, named: &[String], mut doomed: Doomed) -> Result<()> {
    add_dependants(session, &mut doomed)?;
    let line = |(relation, cause): &(Relation, Option<String>)| {
        let (cause, dependant) = (cause.as_ref()?, describe(session, &relation.table));
        Some(if cascade { format!("drop cascades to {dependant}") } else { format!("{dependant} depends on {cause}") })
    };
    let mut lines: Vec<_> = doomed.values().filter_map(line).collect();
    let count = lines.len();
    if count > LISTED {
        lines.splice(LISTED.., [format!("and {} other objects", count - LISTED)]);
    }
    let lines = lines.join("\n");
    if count > 0 && !cascade {
        let (what, pronoun) = if let [only] = named { (only.as_str(), "it") } else { ("desired object(s)", "them") };
        return Err(error!(
            DEPENDENT_OBJECTS_STILL_EXIST,
            "cannot drop {what} because other objects depend on {pronoun}"
        )
        .with_detail(lines)
        .with_hint("Use DROP ... CASCADE to drop the dependent objects too."));
    }
    match count {
        0 => {}
        1 => session.notice(SqlState::SUCCESSFUL_COMPLETION, lines),
        _ => {
            let notice = error!(SUCCESSFUL_COMPLETION, "drop cascades to {count} other objects").with_detail(lines);
            session.report(Severity::Notice, notice);
        }
    }
    remove(session, &doomed)
}

/// Locks the named relation, or that of the named index. `None` if `IF EXISTS` skips it.
fn find(session: &mut Session, drop: &DropObjects, name: &ObjectName) -> Result<Option<Relation>> {
    let Some(relation) = session.lock_holder(name, LockMode::AccessExclusive)? else {
        let code = if drop.kind == ObjectKind::Index { SqlState::UNDEFINED_OBJECT } else { SqlState::UNDEFINED_TABLE };
        let error = Error::new(code, format!("{} \"{}\" does not exist", noun(drop.kind).1, name.name));
        let error = session.missing_schema(name).unwrap_or(error).at(name.position);
        return skip_or_fail(session, drop, error).map(|()| None);
    };
    check_not_system(&relation.table)?;
    let kind = match relation.table.kind {
        _ if relation.table.name != name.name => ObjectKind::Index,
        TableKind::Stream { .. } => ObjectKind::Stream,
        TableKind::LiveView(_) => ObjectKind::LiveView,
        TableKind::Table { .. } | TableKind::System => ObjectKind::Table,
    };
    if kind != drop.kind {
        let (wanted, actual) = (noun(drop.kind), noun(kind));
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not {} {}", name.name, wanted.0, wanted.1)
            .with_hint(format!("Use {} to remove {} {}.", command(kind), actual.0, actual.1))
            .at(name.position));
    }
    Ok(Some(relation))
}

fn skip_or_fail(session: &mut Session, drop: &DropObjects, missing: Error) -> Result<()> {
    if !drop.if_exists {
        return Err(missing);
    }
    session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("{}, skipping", missing.message));
    Ok(())
}

/// As in `table public.t`, without the schema if it is on the search path.
fn describe(session: &Session, table: &Table) -> String {
    let (noun, name) = (table.noun(), quote_identifier(&table.name));
    if session.context.search_path(true).contains(&table.schema) {
        return format!("{noun} {name}");
    }
    format!("{noun} {}.{name}", quote_identifier(&table.schema))
}

fn command(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Table => "DROP TABLE",
        ObjectKind::Index => "DROP INDEX",
        ObjectKind::Stream => "DROP STREAM",
        ObjectKind::LiveView => "DROP LIVE VIEW",
        ObjectKind::Schema => "DROP SCHEMA",
    }
}

/// With its article.
fn noun(kind: ObjectKind) -> (&'static str, &'static str) {
    match kind {
        ObjectKind::Table => ("a", "table"),
        ObjectKind::Index => ("an", "index"),
        ObjectKind::Stream => ("a", "stream"),
        ObjectKind::LiveView => ("a", "live view"),
        ObjectKind::Schema => ("a", "schema"),
    }
}
