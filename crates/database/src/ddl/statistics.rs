//! Extended statistics. They tune PostgreSQL's estimates, so here they are checked and recorded, and change nothing.

use weir_functions::Context;
use weir_parser::ast::{Ident, ObjectName, StatisticsChange, StatisticsStatement};
use weir_plan::{ObjectId, Table, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use super::names::{check_not_system, joined, key_of};
use super::{columns, hints};
use crate::Tag;
use crate::catalog::{ExtendedStatistics, Object, STATISTICS_KINDS};
use crate::session::Session;

const MAX_COLUMNS: usize = 8;

pub fn run(session: &mut Session, statement: &StatisticsStatement) -> Result<Tag> {
    let command = match statement {
        StatisticsStatement::Create { .. } => "CREATE STATISTICS",
        StatisticsStatement::Alter { .. } => "ALTER STATISTICS",
        StatisticsStatement::Drop { .. } => "DROP STATISTICS",
    };
    session.check_writable(command)?;
    match statement {
        StatisticsStatement::Create { name, if_not_exists, kinds, columns, table } => {
            create(session, (name, *if_not_exists), kinds, columns, table)?;
        }
        StatisticsStatement::Alter { name, if_exists, change } => match lock(session, name)? {
            Some(found) => alter(session, found, change)?,
            None => session.skip_or_fail(*if_exists, missing(name))?,
        },
        StatisticsStatement::Drop { names, if_exists } => {
            for name in names {
                match lock(session, name)? {
                    Some(found) => session.delete(found.id)?,
                    None => session.skip_or_fail(*if_exists, session.missing_schema(name).unwrap_or(missing(name)))?,
                }
            }
        }
    }
    Ok(Tag::new(command))
}

pub fn find<'a>(session: &'a Session, name: &ObjectName) -> Option<&'a ExtendedStatistics> {
    let context = &session.context;
    let schemas =
        name.schema.as_ref().map_or_else(|| context.search_path(true), |it| vec![context.schema(it).to_owned()]);
    schemas.iter().find_map(|schema| context.catalog.statistics_named(schema, &name.name))
}

pub(super) fn lock(session: &mut Session, name: &ObjectName) -> Result<Option<ExtendedStatistics>> {
    loop {
        let Some(id) = find(session, name).map(|found| found.id) else { return Ok(None) };
        session.lock_object(id, LockMode::AccessExclusive)?;
        if let Some(locked) = find(session, name).filter(|found| found.id == id) {
            return Ok(Some(locked.clone()));
        }
    }
}

pub(super) fn missing(name: &ObjectName) -> Error {
    error!(UNDEFINED_OBJECT, "statistics object \"{name}\" does not exist")
}

/// Gives a new table statistics like another's.
pub(super) fn copy(
    session: &mut Session,
    old: &ExtendedStatistics,
    table: &Table,
    columns: Vec<usize>,
) -> Result<ObjectId> {
    let middle = columns::joined_names(table, &columns);
    let (mut name, mut number) = (joined(&table.name, &middle, "stat"), 0);
    while !is_free(session, &table.schema, &name)? {
        number += 1;
        name = joined(&table.name, &middle, &format!("stat{number}"));
    }
    let (id, schema, kinds) = (session.new_id(), table.schema.clone(), old.kinds.clone());
    let new = ExtendedStatistics { id, schema, name, table: table.id, columns, kinds, target: None };
    session.put(Object::Statistics(new)).map(|()| id)
}

fn create(
    session: &mut Session,
    (name, if_not_exists): (&ObjectName, bool),
    kinds: &[Ident],
    named: &[Ident],
    table: &ObjectName,
) -> Result<()> {
    let relation = session.require_relation(table, LockMode::ShareUpdateExclusive)?;
    let table = &relation.table;
    check_not_system(table)?;
    if !matches!(table.kind, TableKind::Table { .. } | TableKind::Materialized { .. } | TableKind::Matcher(_)) {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot define statistics for relation \"{}\"", table.name)
            .with_detail(format!("This operation is not supported for {}s.", relation.noun())));
    }
    let schema = session.creation_schema(name)?;
    if !is_free(session, &schema, &name.name)? {
        let exists = error!(DUPLICATE_OBJECT, "statistics object \"{}\" already exists", name.name);
        if !if_not_exists {
            return Err(exists);
        }
        session.notice(exists.code, format!("{}, skipping", exists.message));
        return Ok(());
    }
    if named.len() > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "cannot have more than {MAX_COLUMNS} columns in statistics"));
    }
    let mut positions =
        named.iter().map(|name| columns::plain_position(table, name, "")).collect::<Result<Vec<_>>>()?;
    if let Some(column) = positions.iter().map(|at| &table.columns[*at]).find(|column| !column.ty.is_comparable()) {
        let (name, reason) = (&column.name, format!("its type {} has no default btree operator class", column.ty));
        return Err(error!(FEATURE_NOT_SUPPORTED, "column \"{name}\" cannot be used in statistics because {reason}"));
    }
    if let Some(kind) = kinds.iter().find(|kind| STATISTICS_KINDS.iter().all(|(known, _)| *known != kind.name)) {
        return Err(error!(SYNTAX_ERROR, "unrecognized statistics kind \"{}\"", kind.name));
    }
    if positions.len() < 2 {
        return Err(error!(INVALID_OBJECT_DEFINITION, "extended statistics require at least 2 columns"));
    }
    positions.sort_unstable();
    if positions.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(error!(DUPLICATE_COLUMN, "duplicate column name in statistics definition"));
    }
    let is_wanted = |known: &&str| kinds.is_empty() || kinds.iter().any(|kind| kind.name == *known);
    let kinds = STATISTICS_KINDS.iter().map(|(known, _)| *known).filter(is_wanted).map(str::to_owned).collect();
    let (id, name, table) = (session.new_id(), name.name.clone(), table.id);
    session.put(Object::Statistics(ExtendedStatistics {
        id,
        schema,
        name,
        table,
        columns: positions,
        kinds,
        target: None,
    }))
}

fn alter(session: &mut Session, old: ExtendedStatistics, change: &StatisticsChange) -> Result<()> {
    let mut new = old.clone();
    match change {
        StatisticsChange::Rename(to) => new.name.clone_from(&to.name),
        StatisticsChange::Schema(to) => new.schema = super::schema::destination(session, (&old.schema, &old.name), to)?,
        StatisticsChange::Target(hint) => new.target = hints::statistics_target(session, hint)?,
        StatisticsChange::Owner(role) => return super::access::change_owner(session, old.id, role),
    }
    let moves = new.schema != old.schema || matches!(change, StatisticsChange::Rename(_));
    if moves && !is_free(session, &new.schema, &new.name)? {
        let (name, schema) = (&new.name, &new.schema);
        return Err(error!(DUPLICATE_OBJECT, "statistics object \"{name}\" already exists in schema \"{schema}\""));
    }
    session.put(Object::Statistics(new))
}

/// If so, the name is now this transaction's.
fn is_free(session: &mut Session, schema: &str, name: &str) -> Result<bool> {
    session.lock_schema(schema, LockMode::AccessShare)?;
    let key = key_of(("statistics", session.context.catalog.database, schema, name));
    session.storage().lock_key(key, LockMode::AccessExclusive)?;
    session.refresh_catalog();
    Ok(session.context.catalog.statistics_named(schema, name).is_none())
}
