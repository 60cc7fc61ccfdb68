//! `CREATE VIEW`, and what all kinds of view share: their definition, and the rules for replacing one.

use std::sync::Arc;

use weir_parser::ast::{CreateView, Ident, NamedOption, ObjectName, Query, Sourced, Statement, TEMP_SCHEMA};
use weir_parser::quote_identifier;
use weir_plan::{CheckOption, ObjectId, Table, TableColumn, TableKind, ViewDefinition, is_temporary};
use weir_storage::{LockMode, TableDefinition, TableId};
use weir_types::{Error, Result, SqlState, error};

use super::columns;
use crate::Tag;
use crate::catalog::{Object, Relation};
use crate::options::OptionList;
use crate::session::{Session, result_column};

const COMMAND: &str = "CREATE VIEW";

pub fn create(session: &mut Session, create: &CreateView) -> Result<Tag> {
    session.check_writable(COMMAND)?;
    let (definition, columns) = match create.recursive {
        true => define(session, &recursion(create)?, &[]).map_err(|mut error| {
            error.position = None;
            error
        }),
        false => define(session, &create.query, &create.columns).map_err(|error| match &*error.message {
            columns::TOO_MANY_NAMES => error!(SYNTAX_ERROR, "CREATE VIEW specifies more column names than columns"),
            _ => error,
        }),
    }?;
    let name = placed(session, &create.name, &definition)?;
    let (schema, options) = (session.creation_schema(&name)?, options(&create.options)?);
    let existing = match create.or_replace {
        true => session.lock_or_claim(&schema, &name)?,
        false => session.claim_name(&schema, &name.name, false).map(|_| None)?,
    };
    let id = existing.as_ref().map_or_else(|| session.new_id(), |old| old.table.id);
    let mut view = Table::new(id, schema, name.name, TableKind::View { definition, check: None }, columns);
    view.triggers.extend(existing.iter().flat_map(|old| old.table.triggers.clone()));
    match existing {
        Some(old) => replace(session, &old.table, &mut view)?,
        None => drop(session.storage().create_table(TableId(id.0), TableDefinition::table(Vec::new()))?),
    }
    store(session, view, options).map(|()| Tag::new(COMMAND))
}

/// Puts a view with these options, which decide its check option.
pub fn store(session: &mut Session, mut view: Table, options: Vec<(String, String)>) -> Result<()> {
    let level = options.iter().find(|(name, _)| name == "check_option").map(|(_, level)| level == "local");
    if let TableKind::View { check, .. } = &mut view.kind {
        *check = level.map(|local| if local { CheckOption::Local } else { CheckOption::Cascaded });
    }
    let relation = Relation::new(view, options);
    session.put(relation.clone())?;
    if level.is_some()
        && let Some(reason) = session.bind(&[], |env| weir_plan::why_read_only(&relation.table, env))?
    {
        let message = "WITH CHECK OPTION is supported only on automatically updatable views";
        return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").with_hint(reason));
    }
    Ok(())
}

/// Binds a query where it is written, and locks what it reads against being changed or dropped.
pub fn define(
    session: &mut Session,
    query: &Sourced<Query>,
    names: &[Ident],
) -> Result<(ViewDefinition, Vec<TableColumn>)> {
    loop {
        let catalog = session.context.catalog.clone();
        let (definition, outputs) = session.bind(&[], |environment| weir_plan::define_view(query, environment))?;
        lock_inputs(session, &definition)?;
        let is_current = |id| catalog.relation(id).is_some_and(|then| session.context.catalog.holds(&then.table));
        if definition.inputs.iter().all(|input| is_current(input.id)) {
            let result =
                columns::with_domains(session, &query.node, &Vec::from_iter(outputs.iter().map(result_column)));
            return Ok((definition, columns::of_query(session, &result, names)?));
        }
        session.context.interrupt.check()?;
    }
}

pub fn lock_inputs(session: &mut Session, definition: &ViewDefinition) -> Result<()> {
    let mut ids = definition.inputs.iter().map(|input| input.id).chain(definition.sequences.iter().map(|(_, id)| *id));
    ids.try_for_each(|id| session.lock_by_id(id, LockMode::AccessShare).map(drop))
}

/// Binds a condition, and locks what it reads against being changed or dropped.
pub fn settled(
    session: &mut Session,
    define: impl Fn(&weir_plan::Environment) -> Result<ViewDefinition>,
) -> Result<ViewDefinition> {
    let mut definition = session.bind(&[], &define)?;
    loop {
        lock_inputs(session, &definition)?;
        let earlier = std::mem::replace(&mut definition, session.bind(&[], &define)?);
        if earlier == definition {
            return Ok(definition);
        }
        session.context.interrupt.check()?;
    }
}

pub fn options(options: &[NamedOption]) -> Result<Vec<(String, String)>> {
    let options = OptionList::parameters(options, &["check_option", "security_barrier", "security_invoker"])?;
    let mut kept = Vec::new();
    for name in ["security_barrier", "security_invoker"] {
        kept.extend(options.flag(name)?.map(|on| (name.to_owned(), on.to_string())));
    }
    if let Some(level) = options.text("check_option")?.map(str::to_lowercase) {
        if level != "local" && level != "cascaded" {
            return Err(error!(INVALID_PARAMETER_VALUE, "invalid value for enum option \"check_option\": {level}")
                .with_detail("Valid values are \"local\" and \"cascaded\"."));
        }
        kept.push(("check_option".to_owned(), level));
    }
    Ok(kept)
}

pub fn reads_temporary(definition: &ViewDefinition) -> bool {
    definition.inputs.iter().any(|input| is_temporary(&input.schema))
}

/// A replacement may only add columns, at the end.
pub fn check_columns(old: &Table, new: &Table) -> Result<()> {
    if new.columns.len() < old.columns.len() {
        return Err(error!(INVALID_TABLE_DEFINITION, "cannot drop columns from view"));
    }
    for (old, new) in old.columns.iter().zip(&new.columns) {
        let (what, from, to) = match () {
            () if old.name != new.name => ("name", String::new(), format!("\"{}\"", new.name)),
            // A view from before they kept domains has the type beneath.
            () if old.ty != new.ty && old.ty != new.ty.plain() => {
                ("data type", format!(" from {}", old.ty), new.ty.to_string())
            }
            () => continue,
        };
        let message = format!("cannot change {what} of view column \"{}\"{from} to {to}", old.name);
        return Err(error!(INVALID_TABLE_DEFINITION, "{message}"));
    }
    Ok(())
}

/// A live view whose upkeep has this locked object's text in it, directly or through plain views and functions.
pub fn live_view_over(session: &mut Session, id: ObjectId) -> Result<Option<Arc<Table>>> {
    let (mut seen, mut next) = (vec![id], 0);
    while let Some(&id) = seen.get(next) {
        // Whoever is making a live view over it holds a lock on it.
        session.lock_object(id, LockMode::AccessExclusive)?;
        for other in session.context.catalog.dependant_objects(id) {
            match other {
                Object::Relation(Relation { table, .. }) if matches!(table.kind, TableKind::LiveView(_)) => {
                    return Ok(Some(table.clone()));
                }
                Object::Relation(Relation { table, .. }) if !matches!(table.kind, TableKind::View { .. }) => {}
                _ if !seen.contains(&other.id()) => seen.push(other.id()),
                _ => {}
            }
        }
        next += 1;
    }
    Ok(None)
}

fn replace(session: &mut Session, old: &Table, view: &mut Table) -> Result<()> {
    if !matches!(old.kind, TableKind::View { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a view", old.name));
    }
    check_columns(old, view)?;
    if old.definition() != view.definition()
        && let Some(live) = live_view_over(session, old.id)?
    {
        return Err(Error::unsupported("replacing a view that a live view reads")
            .with_detail(format!("Live view \"{}\" depends on view \"{}\".", live.name, old.name)));
    }
    view.columns[..old.columns.len()].clone_from_slice(&old.columns);
    Ok(())
}

/// A view of a temporary relation is temporary itself.
fn placed(session: &mut Session, name: &ObjectName, definition: &ViewDefinition) -> Result<ObjectName> {
    if !reads_temporary(definition) || name.schema.as_ref().is_some_and(|schema| schema.starts_with(TEMP_SCHEMA)) {
        return Ok(name.clone());
    }
    session.notice(SqlState::SUCCESSFUL_COMPLETION, format!("view \"{}\" will be a temporary view", name.name));
    if name.schema.is_some() {
        return Err(error!(INVALID_TABLE_DEFINITION, "cannot create temporary relation in non-temporary schema"));
    }
    Ok(ObjectName { schema: Some(TEMP_SCHEMA.to_owned()), ..name.clone() })
}

/// The query that a recursive view stands for.
fn recursion(create: &CreateView) -> Result<Sourced<Query>> {
    let list = Vec::from_iter(create.columns.iter().map(|column| quote_identifier(&column.name))).join(", ");
    let name = quote_identifier(&create.name.name);
    let text = format!("WITH RECURSIVE {name} ({list}) AS ({}) SELECT {list} FROM {name}", create.query.text);
    match weir_parser::parse(&text)?.pop().map(|parsed| parsed.statement) {
        Some(Statement::Query(query)) => Ok(Sourced { node: *query, text }),
        _ => Err(Error::internal("a recursive view has no query")),
    }
}
