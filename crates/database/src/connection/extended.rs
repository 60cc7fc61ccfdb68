//! The extended query protocol: a statement is prepared, bound to values as a portal, and executed.
//!
//! Outside a block, everything up to [`Connection::sync`] is one transaction. The empty name is that of the unnamed
//! statement or portal, which the next one replaces.

use std::sync::Arc;
use std::time::Duration;

use weir_parser::ast::{Motion, Statement};
use weir_types::{Budget, Clock, Error, Locale, Reservation, Result, SystemClock, Type, Value, error};

use super::Connection;
use super::meter::{Held, between};
use crate::metrics::Kind;
use crate::session::{Block, Body, OpenCursor, Prepared, Running, Session};
use crate::{Client, Description, Formats, Progress, ResultColumn, Tag, footprint};

/// Each portal beyond these is charged a step, for all that its statement holds and is not charged for.
const FREE_PORTALS: usize = 16;

pub struct Portal {
    prepared: Arc<Prepared>,
    formats: Formats,
    values: Vec<Value>,
    /// The users' types among those of the values, as they were described when it was bound.
    defined: Vec<Type>,
    running: Option<Running>,
    /// The rows of the runs that stopped at their limit.
    sent: u64,
    /// The session's era when it was bound, and then when it started. A rollback to before that closes it.
    pub era: u64,
    _memory: Option<Reservation>,
}

impl Connection {
    /// A parameter whose type is missing or [`Type::Unknown`] gets the type that its use implies.
    pub fn prepare(&mut self, name: &str, sql: &str, types: &[Type]) -> Result<()> {
        self.conforming(sql, |connection, sql| connection.prepare_conforming(name, sql, types))
    }

    fn prepare_conforming(&mut self, name: &str, sql: &str, types: &[Type]) -> Result<()> {
        self.guard(|Connection { session, portals, .. }| {
            if name.is_empty() {
                session.statements.remove(name);
            }
            session.begin_statement()?;
            let mut prepared = session.prepare(sql, types)?;
            if let Body::Command(Statement::Fetch(fetch)) = &prepared.body
                && let Some(portal) = portals.get(&fetch.cursor.name).filter(|_| fetch.shows_rows)
            {
                prepared.description.columns = portal.prepared.description.columns.clone();
            }
            session.add_statement(name, prepared)
        })
        .inspect_err(|error| self.session.meter(Kind::Other, sql, self.session.elapsed(), Some(error)))
    }

    /// The user's type with this object id.
    pub fn defined_type(&mut self, oid: u32) -> Result<Option<Type>> {
        self.guard(|Connection { session, .. }| {
            session.begin_statement()?;
            Ok(session.context.catalog.type_by_oid(oid))
        })
    }

    pub fn describe_statement(&mut self, name: &str) -> Result<Description> {
        self.guard(|Connection { session, .. }| {
            let prepared = session.statement(name)?;
            if prepared.description.columns.is_some() {
                session.check_not_failed()?;
                // DDL may have changed its columns.
                if let Body::Plan(_) = prepared.body {
                    session.begin_statement()?;
                    session.prepared_plan(&prepared, &[])?;
                }
            }
            Ok(prepared.description.clone())
        })
    }

    /// Makes a portal. `parameters` is given the statement's parameter types, and makes a value of each.
    pub fn bind(
        &mut self,
        portal: &str,
        statement: &str,
        formats: Formats,
        parameters: impl FnOnce(&[Type], &Locale) -> Result<Vec<Value>>,
    ) -> Result<()> {
        self.guard(|Connection { session, portals, .. }| {
            session.begin_statement()?;
            let prepared = session.statement(statement)?;
            if !prepared.ends_failure() {
                session.check_not_failed()?;
            }
            if !portal.is_empty() && (portals.contains_key(portal) || session.cursors.contains_key(portal)) {
                return Err(taken(portal));
            }
            let mut types = std::borrow::Cow::Borrowed(&*prepared.description.parameters);
            if types.iter().any(|ty| ty.named_label().is_some()) {
                types = session.hold_parameters(&types)?.into();
            }
            let values = parameters(&types, &session.context.locale)?;
            check_counts(statement, &prepared.description, values.len(), &formats)?;
            let upkeep = if portals.len() < FREE_PORTALS { 0 } else { Budget::STEP };
            let _memory = session.shared.budget.reserve(upkeep + portal.len() + footprint::of_values(&values))?;
            let defined = types.iter().copied().filter(|ty| ty.named_label().is_some()).collect();
            portals.insert(
                portal.to_owned(),
                Portal { prepared, formats, values, defined, running: None, sent: 0, era: session.era, _memory },
            );
            Ok(())
        })
        .inspect_err(|error| {
            let (kind, text) =
                self.session.statements.get(statement).map_or((Kind::Other, ""), |it| (it.kind, &it.text));
            self.session.meter(kind, text, self.session.elapsed(), Some(error));
        })
    }

    /// `None` if the portal returns no rows.
    pub fn describe_portal(&mut self, portal: &str) -> Result<Option<(&[ResultColumn], &Formats)>> {
        if !self.portals.contains_key(portal) && self.session.cursors.contains_key(portal) {
            return Ok(self.session.cursors.get(portal).map(|cursor| (&*cursor.columns, &cursor.formats)));
        }
        self.guard(|it| it.portals.get(portal).map(drop).ok_or_else(|| no_portal(&it.session, portal)))?;
        let portal = self.portals.get(portal);
        Ok(portal.and_then(|portal| Some((portal.prepared.description.columns.as_deref()?, &portal.formats))))
    }

    /// Runs a portal until it has sent `max_rows` more rows; 0 is no limit.
    pub fn execute(&mut self, portal: &str, max_rows: usize, client: &mut dyn Client) -> Result<Progress> {
        self.release_held(Duration::ZERO, None);
        let (mut ran, mut has_begun) = (None, false);
        let result = self.guard(|connection| {
            if connection.portals.len() > 1
                && let Some(prepared) = connection.portals.get(portal).map(|found| found.prepared.clone())
                && let Body::Command(statement) = &prepared.body
            {
                connection.offer_portals(statement, client)?;
            }
            let Connection { session, portals, .. } = connection;
            let Some(found) = portals.get_mut(portal) else { return fetch(session, portal, max_rows, client) };
            ran = Some((found.prepared.clone(), found.running.is_some()));
            if found.running.as_ref().is_some_and(|running| running.columns().is_none()) {
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "portal \"{portal}\" cannot be run"));
            }
            if !found.prepared.ends_failure() {
                session.check_not_failed()?;
            }
            has_begun = true;
            let progress = found.run(session, if max_rows == 0 { u64::MAX } else { max_rows as u64 }, client);
            progress.inspect_err(|_| drop(portals.remove(portal)))
        });
        if let Some((prepared, is_resumed)) = ran.filter(|(prepared, _)| !matches!(prepared.body, Body::Empty)) {
            let (took, error) =
                (if has_begun { self.session.elapsed() } else { Duration::ZERO }, result.as_ref().err());
            match error {
                _ if is_resumed => self.session.log_if_notable(&prepared.text, took, error),
                None if self.session.block == Block::None => self.held = Some(Held { prepared, took }),
                _ => self.session.meter(prepared.kind, &prepared.text, took, error),
            }
        }
        let sent = self.session.send_notices(client);
        result.and_then(|progress| sent.map(|()| progress)).map_err(|mut error| {
            error.position = None;
            error
        })
    }

    pub fn close_statement(&mut self, name: &str) {
        self.session.statements.remove(name);
    }

    pub fn close_portal(&mut self, name: &str) {
        if self.portals.remove(name).is_none() && !name.is_empty() {
            self.session.cursors.remove(name);
        }
    }

    /// Commits the transaction, unless it is a block, and waits until it is durable.
    pub fn sync(&mut self) -> Result<()> {
        let start = self.held.is_some().then(|| SystemClock.now());
        let outcome = self.guard(|Connection { session, .. }| {
            // The client may have paused since its last statement, and that time is not the commit's.
            session.context.interrupt.arm(session.context.effective().statement_timeout);
            session.commit_implicit()
        });
        let end = self.session.peer.rest(self.status());
        self.release_held(between(start.unwrap_or(end), end), outcome.as_ref().err());
        outcome
    }

    /// Hands over the notices that deferred triggers have raised at [`Connection::sync`].
    pub fn send_notices(&mut self, client: &mut dyn Client) -> Result<()> {
        self.session.send_notices(client)
    }

    /// Waits until all that the open transaction has seen is durable, for a caller that passes results on early.
    pub fn flush(&mut self) -> Result<()> {
        self.guard(|connection| connection.session.flush())
    }

    /// Portals and cursors have one set of names, so a portal that a statement names becomes a cursor first.
    pub(super) fn offer_portals(&mut self, statement: &Statement, client: &mut dyn Client) -> Result<()> {
        let name = match statement {
            Statement::Declare(declare) if self.portals.contains_key(&declare.name.name) => {
                return Err(taken(&declare.name.name));
            }
            Statement::DeclareSubscription(declare) if self.portals.contains_key(&declare.name.name) => {
                return Err(taken(&declare.name.name));
            }
            Statement::Close(None) => {
                self.portals.retain(|_, portal| !portal.is_query());
                return Ok(());
            }
            Statement::Close(Some(name)) => &name.name,
            Statement::Fetch(fetch) => &fetch.cursor.name,
            _ => return Ok(()),
        };
        if self.portals.get(name).is_some_and(Portal::is_query)
            && let Some(portal) = self.portals.remove(name)
        {
            let cursor = portal.into_cursor(&mut self.session, client)?;
            self.session.cursors.insert(name.clone(), cursor);
        }
        Ok(())
    }
}

impl Portal {
    fn run(&mut self, session: &mut Session, limit: u64, client: &mut dyn Client) -> Result<Progress> {
        session.begin_statement()?;
        session.peer.begin(&self.prepared.text, session.context.statement_time, session.context.locale.now);
        if let Body::Empty = self.prepared.body {
            return client.empty().map(|()| Progress::Complete);
        }
        let running = match &mut self.running {
            Some(running) => running,
            None => {
                self.era = session.era;
                if let Some(ty) = self.defined.iter().find(|ty| session.context.catalog.current_type(**ty) != **ty) {
                    return Err(error!(OBJECT_IN_USE, "type {ty} has changed since a parameter of it was bound"));
                }
                let running = session.start_prepared(&self.prepared, std::mem::take(&mut self.values), client)?;
                self.running.insert(running)
            }
        };
        let tag = running.send(session, &self.formats, limit, client)?;
        let rows = running.columns().and_then(|_| tag.map_or(Some(limit), |tag| tag.rows));
        session.peer.tally.rows_returned.add(rows.unwrap_or(0));
        session.send_notices(client)?;
        match tag {
            Some(tag) => {
                session.end_pipelined()?;
                client.complete(tag).map(|()| Progress::Complete)
            }
            None => {
                self.sent += limit;
                Ok(Progress::Suspended)
            }
        }
    }

    fn is_query(&self) -> bool {
        matches!(self.prepared.body, Body::Plan(_)) && self.prepared.description.columns.is_some()
    }

    fn into_cursor(self, session: &mut Session, client: &mut dyn Client) -> Result<OpenCursor> {
        let Portal { prepared, formats, values, running, sent, era, .. } = self;
        let (running, era) = match running {
            Some(running) => (running, era),
            None => (session.start_prepared(&prepared, values, client)?, session.era),
        };
        let Running::Plan { plan, cursor, delivery: None } = running else {
            return Err(Error::unsupported("a monitoring select as a cursor"));
        };
        OpenCursor::after_portal(session, &prepared.text, (plan, cursor), (formats, era, sent.cast_signed()))
    }
}

/// A cursor is a portal too.
fn fetch(session: &mut Session, name: &str, max_rows: usize, client: &mut dyn Client) -> Result<Progress> {
    let cursor = session.cursors.get(name).ok_or_else(|| no_portal(session, name))?;
    let (columns, formats) = (Some(cursor.columns.clone()), cursor.formats.clone());
    session.check_not_failed()?;
    session.begin_statement()?;
    let mut running = Running::Fetch { walk: session.start_walk(name, Motion::Over(i64::MAX))?, columns };
    match running.send(session, &formats, if max_rows == 0 { u64::MAX } else { max_rows as u64 }, client)? {
        Some(tag) => client.complete(Tag { command: "SELECT", ..tag }).map(|()| Progress::Complete),
        None => Ok(Progress::Suspended),
    }
}

fn check_counts(statement: &str, description: &Description, values: usize, formats: &Formats) -> Result<()> {
    let wanted = description.parameters.len();
    if values != wanted {
        return Err(error!(
            PROTOCOL_VIOLATION,
            "bind message supplies {values} parameters, but prepared statement \"{statement}\" requires {wanted}"
        ));
    }
    match (formats, &description.columns) {
        (Formats::Each(formats), Some(columns)) if formats.len() != columns.len() => Err(error!(
            PROTOCOL_VIOLATION,
            "bind message has {} result formats but query has {} columns",
            formats.len(),
            columns.len()
        )),
        _ => Ok(()),
    }
}

/// In a failed block it has most likely gone with the failure, which is then the thing to tell.
fn no_portal(session: &Session, name: &str) -> Error {
    session.check_not_failed().err().unwrap_or_else(|| error!(INVALID_CURSOR_NAME, "portal \"{name}\" does not exist"))
}

fn taken(name: &str) -> Error {
    error!(DUPLICATE_CURSOR, "cursor \"{name}\" already exists")
}
