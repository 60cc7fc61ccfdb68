//! `sys.secrets`, `sys.connections`, `sys.sources` and `sys.sinks`.

use weir_parser::ast::NamedKind;
use weir_parser::{quote_identifier, quote_literal};
use weir_storage::{Row, TableId};
use weir_types::{Error, Result, Value};

use super::definition::qualified;
use super::{View, row};
use crate::catalog::{Catalog, Duty, Pipe, Setting};
use crate::pipe::{Post, Status};
use crate::session::Session;

pub const SECRETS: u32 = 123;
pub const CONNECTIONS: u32 = 124;
pub const SOURCES: u32 = 125;
pub const SINKS: u32 = 126;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[
    View { id: SECRETS, name: "secrets", rows: secrets, columns: "schema text, name text, owner text" },
    View {
        id: CONNECTIONS, name: "connections", rows: connections,
        columns: "schema text, name text, owner text, type text, url text, options text",
    },
    View {
        id: SOURCES, name: "sources", rows: |session| pipes(session, &Duty::Source),
        columns: "schema text, name text, state text, lag int8, lag_unit text, error text, error_code text, \
            connection text, target text, position text, rows int8, rejects int8, retries int8, last_row timestamptz",
    },
    View {
        id: SINKS, name: "sinks", rows: |session| pipes(session, &Duty::Sink),
        columns: "schema text, name text, state text, lag int8, lag_unit text, error text, error_code text, \
            connection text, input text, position text, rows int8, rejects int8, retries int8, last_row timestamptz",
    },
];

/// An option of a connection as DDL has it, but for what is secret.
pub fn connection_option(catalog: &Catalog, (option, setting): &(String, Setting)) -> String {
    let name = |id| catalog.object(id).and_then(|it| it.schema_and_name()).map(|it| qualified(it.0, it.1));
    let value = match setting {
        Setting::Plain(shown) | Setting::Hidden { shown, .. } => quote_literal(shown).to_string(),
        Setting::Secret(id) => format!("SECRET {}", name(*id).unwrap_or_default()),
        Setting::Connection(id) => quote_literal(&name(*id).unwrap_or_default()).to_string(),
    };
    format!("{} = {value}", quote_identifier(option))
}

fn secrets(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, role) = (&session.context.catalog, session.context.role());
    let own = catalog.all_named(NamedKind::Secret).filter(|(secret, ..)| catalog.owns(role, secret.id()));
    Ok(own.map(|(secret, schema, name)| row![schema, name, catalog.role_name(catalog.owner(secret.id()))]).collect())
}

fn connections(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, mut rows) = (&session.context.catalog, Vec::new());
    for it in catalog.connections().filter(|it| catalog.object(it.id).is_some_and(|it| session.is_shown(it))) {
        let (urls, others): (Vec<_>, Vec<_>) = it.options.iter().partition(|(option, _)| option == "url");
        let url = match urls.first() {
            Some((_, Setting::Plain(shown) | Setting::Hidden { shown, .. })) => shown,
            _ => crate::federation::MASK,
        };
        let options = Vec::from_iter(others.into_iter().map(|option| connection_option(catalog, option))).join(", ");
        rows.push(row![&*it.schema, &*it.name, catalog.role_name(catalog.owner(it.id)), &*it.kind, url, options]);
    }
    Ok(rows)
}

fn pipes(session: &mut Session, duty: &Duty) -> Result<Vec<Row>> {
    let (catalog, role, mut rows) = (&session.context.catalog, session.context.role(), Vec::new());
    for pipe in catalog.pipes().filter(|pipe| pipe.duty == *duty && catalog.may_follow(role, pipe.id)) {
        let post = session.shared.pipes.get(pipe.id);
        let Status { has_failed, error, mut lag, position, rows: count, rejects, retries, moved } =
            post.as_ref().map(|post| post.status()).unwrap_or_default();
        if let Some(post) = post.filter(|_| *duty == Duty::Sink) {
            lag = Some((lag.map_or(0, |(contents, _)| contents) + waiting_rows(session, &post)?, "rows"));
        }
        rows.push(row![
            &*pipe.schema,
            &*pipe.name,
            state(pipe, has_failed),
            lag.map(|(count, _)| count as i64),
            lag.map(|(_, unit)| unit),
            error.as_ref().map(error_text),
            error.as_ref().map(|error| error.code.as_str()),
            catalog.bare_name(pipe.connection),
            catalog.bare_name(pipe.end),
            position,
            count as i64,
            rejects as i64,
            retries as i64,
            moved.map_or(Value::Null, Value::TimestampTz),
        ]);
    }
    Ok(rows)
}

pub(super) fn state(pipe: &Pipe, has_failed: bool) -> &'static str {
    match (pipe.is_paused, has_failed) {
        (true, _) => "paused",
        (false, true) => "failed",
        (false, false) => "running",
    }
}

pub(super) fn error_text(error: &Error) -> String {
    let more = [&error.detail, &error.hint].into_iter().flatten();
    more.fold(error.message.clone(), |text, more| format!("{text}\n{more}"))
}

/// The rows in a pipe's inputs that it is not done with.
pub fn waiting_rows(session: &Session, post: &Post) -> Result<u64> {
    let store = &session.shared.store;
    let snapshot = store.begin(&session.context.interrupt).latest();
    let streams = post.floors().filter_map(|(stream, floor)| Some((store.table(TableId(stream.0))?, floor)));
    streams.map(|(stream, floor)| stream.rows_after(&snapshot, floor)).sum()
}
