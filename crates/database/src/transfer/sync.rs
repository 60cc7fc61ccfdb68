//! `SYNC`: matches the source's columns with the target's, and hands the work to the executor.

use std::sync::Arc;

use weir_exec::{History, Synced, SyncedColumn, Synchronization};
use weir_functions::{Coercion, can_cast, cast};
use weir_link::sql::TableName;
use weir_parser::ast::{ExprKind, FromItem, FromKind, Ident, Literal, Query, QueryBody, Synchronize};
use weir_plan::Table;
use weir_storage::{Access, LockMode};
use weir_types::{Error, Privileges, Result, SqlState, Type, Value, error};

use super::target;
use crate::options::OptionList;
use crate::remote::{self, Connected, Described};
use crate::session::{Arguments, Running, Session, Style};
use crate::{ResultColumn, Tag};

const COMMAND: &str = "SYNC";
const MOMENT: &str = "pg_catalog.timestamptz";

pub(super) struct Choices<'a> {
    most_missing: Option<u64>,
    /// The names of the columns for the start and the end of a version.
    period: [&'a str; 2],
    surrogate_key: Option<&'a str>,
}

pub fn sync_columns() -> Arc<[ResultColumn]> {
    super::count_columns(&["inserted", "updated", "deleted", "unchanged"])
}

pub fn sync_parameters(session: &Session, sync: &Synchronize, given: &[Type]) -> Result<Vec<Type>> {
    let Some(moment) = &sync.as_of else { return super::parameters_of(session, &sync.source, given) };
    // One query, since each of the two alone would leave the other's parameters without types.
    let mut both = super::value_query(moment, MOMENT)?;
    if let QueryBody::Select(select) = &mut both.body {
        let kind = FromKind::Subquery { query: Box::new(sync.source.clone()), lateral: false };
        select.from.push(FromItem { kind, alias: None, position: sync.source.position });
    }
    super::parameters_of(session, &both, given)
}

pub fn synchronize(session: &mut Session, sync: &Synchronize, arguments: Arguments<'_>) -> Result<Running> {
    let choices = Choices::new(sync)?;
    // Two at once would each miss the rows that the other adds. The lock comes before any snapshot.
    let lock = |session: &mut Session| target::lock(session, &sync.table, LockMode::ShareRowExclusive, COMMAND);
    let remote = session.remote_name(&sync.table)?;
    let found = if remote.is_some() { None } else { target::find(session, &sync.table, COMMAND)? };
    if let Some(table) = &found {
        // As for `LOCK TABLE`.
        session.context.require(table.id, Privileges::UPDATE)?;
    }
    let locked = found.map(|_| lock(session)).transpose()?;
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Whole, |env| weir_plan::plan_query(&sync.source, env, arguments.parameters()))
    })?;
    plan.check_not_monitoring(COMMAND)?;
    let source = plan.columns.as_deref().unwrap_or_default();
    let (key, tracked) = (places(source, &sync.key)?, places(source, sync.history.as_deref().unwrap_or_default())?);
    if let Some((name, _)) = sync.history.iter().flatten().zip(&tracked).find(|(_, at)| key.contains(at)) {
        let message = format!("column \"{}\" is part of the key, and so has no history", name.name);
        return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(name.position));
    }
    let remote = remote.map(|it| remote_target(session, it, (sync, &choices), source, &key)).transpose()?;
    let table = match locked.or_else(|| remote.as_ref().map(|remote| remote.likeness().into())) {
        Some(table) => table,
        None => create(session, sync, &choices, source).and_then(|()| lock(session))?,
    };
    let history = sync.history.as_ref().map(|_| history(session, sync, &choices, &table, arguments)).transpose()?;
    let column = |(at, column): (usize, &ResultColumn)| {
        let is_tracked = history.is_some() && (tracked.is_empty() || tracked.contains(&at));
        Ok(SyncedColumn {
            ty: column.ty,
            position: position((&sync.source, source), at, &table, history.as_ref())?,
            is_tracked,
        })
    };
    let columns = source.iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
    let (deletes_missing, most_missing, rejects) =
        (sync.deletes_missing, choices.most_missing, session.context.catalog.rejects()?);
    if let Some(remote) = remote {
        if let Some(name) = choices.surrogate_key.filter(|name| table.column_position(name).is_none()) {
            return Err(no_surrogate_key(&table, name));
        }
        let work = Synchronization {
            table,
            columns,
            key,
            history,
            deletes_missing,
            most_missing,
            defaults: Vec::new(),
            rejects,
        };
        let source = (session.open(&plan, tables, arguments.values.to_vec())?, plan.is_remote);
        return crate::stack::with(plan.stack, || remote::synchronize(session, (&work, &remote), source)).map(result);
    }
    choices.check_surrogate_key(&table)?;
    let mut given = Vec::from_iter(columns.iter().map(|column| column.position));
    given.extend(history.iter().flat_map(|history| [history.valid_from.0, history.valid_to.0]));
    for privilege in [Privileges::SELECT, Privileges::INSERT, Privileges::UPDATE] {
        session.context.require_columns(table.id, &given, privilege)?;
    }
    if sync.deletes_missing && history.is_none() {
        session.context.require(table.id, Privileges::DELETE)?;
    }
    let defaults = target::defaults(session, &table, &given)?;
    let work = Synchronization { table, columns, key, history, deletes_missing, most_missing, defaults, rejects };
    let (cursor, snapshot) = (session.open(&plan, tables, arguments.values.to_vec())?, session.snapshot(Access::Write));
    let counts = crate::stack::with(plan.stack, || work.run(cursor, &snapshot, session))?;
    if counts.rejected > 0 {
        let message =
            format!("{} of the source's rows have been left out by expectations or triggers", counts.rejected);
        session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
    }
    Ok(result(counts))
}

fn result(counts: Synced) -> Running {
    let tag = Tag::counted(COMMAND, counts.inserted + counts.updated + counts.deleted);
    super::counted(tag, sync_columns(), &[counts.inserted, counts.updated, counts.deleted, counts.unchanged])
}

/// Creates it if it is missing, and locks it.
fn remote_target(
    session: &mut Session,
    (connection, name): (Connected, TableName),
    (sync, choices): (&Synchronize, &Choices<'_>),
    source: &[ResultColumn],
    key: &[usize],
) -> Result<Arc<Described>> {
    session.check_writable(COMMAND)?;
    if session.describe_remote(&connection, &name)?.is_none() {
        let key = Vec::from_iter(key.iter().copied().chain(sync.history.as_ref().map(|_| source.len())));
        let columns = new_columns(sync, choices, source);
        remote::create_target(session, (&connection, &name), &columns, (&key, choices.surrogate_key))?;
    }
    let target = session.remote_table(&sync.table)?.ok_or_else(|| Error::internal("a connection has gone"))?;
    remote::lock_target(session, &target).map(|()| target)
}

/// Each has a name, a type, and what follows those in `CREATE TABLE`.
fn new_columns<'a>(
    sync: &Synchronize,
    choices: &Choices<'a>,
    source: &'a [ResultColumn],
) -> Vec<(&'a str, Type, &'a str)> {
    let period = [(choices.period[0], Type::TIMESTAMPTZ, "NOT NULL"), (choices.period[1], Type::TIMESTAMPTZ, "")];
    let period = period.into_iter().filter(|_| sync.history.is_some());
    source.iter().map(|it| (&*it.name, it.ty, "")).chain(period).collect()
}

fn no_surrogate_key(table: &Table, name: &str) -> Error {
    error!(UNDEFINED_COLUMN, "\"{}\" has no identity column \"{name}\"", table.name)
}

fn create(session: &mut Session, sync: &Synchronize, choices: &Choices<'_>, source: &[ResultColumn]) -> Result<()> {
    let surrogate_key =
        choices.surrogate_key.map(|name| (name, Type::Int8, "GENERATED ALWAYS AS IDENTITY PRIMARY KEY"));
    let columns = Vec::from_iter(surrogate_key.into_iter().chain(new_columns(sync, choices, source)));
    target::create(session, &sync.table, &columns)
}

fn history(
    session: &mut Session,
    sync: &Synchronize,
    choices: &Choices<'_>,
    table: &Table,
    arguments: Arguments<'_>,
) -> Result<History> {
    let moment = match &sync.as_of {
        Some(moment) => super::evaluate(session, (moment, MOMENT), "AS OF", arguments)?,
        // Taken after the lock, so that it is later than that of any run before, whenever the transaction began.
        None => Value::TimestampTz(weir_functions::Context::clock_time(&session.context)),
    };
    let bound = |name: &str| {
        let position = table.column_position(name).ok_or_else(|| {
            error!(UNDEFINED_COLUMN, "KEEP HISTORY needs a column \"{name}\" in \"{}\"", table.name)
                .with_hint("Add it, or name another with the options valid_from and valid_to.")
        })?;
        let column = &table.columns[position];
        if column.generated || !matches!(column.ty.plain(), Type::Date | Type::Timestamp(_) | Type::TimestampTz(_)) {
            return Err(error!(
                DATATYPE_MISMATCH,
                "column \"{name}\" must be a date or a timestamp, and not generated"
            ));
        }
        Ok((position, cast(moment.clone(), Type::TIMESTAMPTZ, column.ty, false, &session.context.locale)?))
    };
    Ok(History { valid_from: bound(choices.period[0])?, valid_to: bound(choices.period[1])? })
}

/// Where the source has these columns.
fn places(source: &[ResultColumn], names: &[Ident]) -> Result<Vec<usize>> {
    let place = |(number, Ident { name, position }): (usize, &Ident)| {
        if names[..number].iter().any(|earlier| earlier.name == *name) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once").at(*position));
        }
        source.iter().position(|column| column.name == *name).ok_or_else(|| {
            let error = error!(UNDEFINED_COLUMN, "the source has no column \"{name}\"").at(*position);
            error.suggesting(name, source.iter().map(|column| &*column.name))
        })
    };
    names.iter().enumerate().map(place).collect()
}

/// Where the target has a column of the source.
fn position(
    (query, source): (&Query, &[ResultColumn]),
    at: usize,
    table: &Table,
    history: Option<&History>,
) -> Result<usize> {
    let ResultColumn { name, ty, .. } = &source[at];
    if source[..at].iter().any(|earlier| earlier.name == *name) {
        return Err(error!(DUPLICATE_COLUMN, "the source has more than one column \"{name}\""));
    }
    let Some(position) = table.column_position(name) else {
        let error = error!(UNDEFINED_COLUMN, "the source has a column \"{name}\", which \"{}\" lacks", table.name)
            .with_hint("Add it to the table, or leave it out with FROM (SELECT ...).");
        return Err(error.suggesting(name, table.visible_columns().map(|(_, column)| &*column.name)));
    };
    let column = &table.columns[position];
    let is_kept =
        |history: &History| column.identity.is_some() || [history.valid_from.0, history.valid_to.0].contains(&position);
    if column.generated || column.identity.is_some_and(|identity| identity.always) || history.is_some_and(is_kept) {
        return Err(error!(
            GENERATED_ALWAYS,
            "the source has a column \"{name}\", whose values \"{}\" makes itself", table.name
        )
        .with_hint("Leave it out or rename it, with FROM (SELECT ...)."));
    }
    if !can_cast(*ty, column.ty.plain(), Coercion::Assignment) && !is_untyped(query, name) {
        let message = format!("column \"{name}\" is of type {} but the source has it as {ty}", column.ty);
        return Err(error!(DATATYPE_MISMATCH, "{message}").with_hint("Cast it, with FROM (SELECT ...)."));
    }
    Ok(position)
}

/// Whether a column is a bare string or `NULL`, which takes the type of wherever it goes.
fn is_untyped(query: &Query, name: &str) -> bool {
    let QueryBody::Select(select) = &query.body else { return false };
    let mut named = select.items.iter().filter(|item| item.alias.as_ref().is_some_and(|alias| alias.name == name));
    named.any(|item| matches!(item.expr.kind, ExprKind::Literal(Literal::Null | Literal::String(_))))
}

impl<'a> Choices<'a> {
    pub fn new(sync: &'a Synchronize) -> Result<Choices<'a>> {
        let options =
            OptionList::parameters(&sync.options, &["max_missing", "valid_from", "valid_to", "surrogate_key"])?;
        let (most_missing, from, to) =
            (super::count_option(&options, "max_missing")?, options.text("valid_from")?, options.text("valid_to")?);
        let needs = [
            ("max_missing", most_missing.is_some(), "DELETE MISSING", sync.deletes_missing),
            ("valid_from", from.is_some(), "KEEP HISTORY", sync.history.is_some()),
            ("valid_to", to.is_some(), "KEEP HISTORY", sync.history.is_some()),
            ("AS OF", sync.as_of.is_some(), "KEEP HISTORY", sync.history.is_some()),
        ];
        if let Some((what, _, other, _)) = needs.iter().find(|(_, is_given, _, is_met)| *is_given && !is_met) {
            return Err(error!(INVALID_PARAMETER_VALUE, "{what} needs {other}"));
        }
        let period = [from.unwrap_or("valid_from"), to.unwrap_or("valid_to")];
        if period[0] == period[1] {
            return Err(error!(INVALID_PARAMETER_VALUE, "valid_from and valid_to must be different columns"));
        }
        Ok(Choices { most_missing, period, surrogate_key: options.text("surrogate_key")? })
    }

    fn check_surrogate_key(&self, table: &Table) -> Result<()> {
        let is_made =
            |name: &str| table.column_position(name).is_some_and(|at| target::has_default(&table.columns[at]));
        match self.surrogate_key.filter(|name| !is_made(name)) {
            Some(name) => Err(no_surrogate_key(table, name)),
            None => Ok(()),
        }
    }
}
