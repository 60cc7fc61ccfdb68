//! A statement that has started, and the rows that it has yet to send.

use std::sync::Arc;

use weir_exec::{Cursor, Tables};
use weir_parser::ast;
use weir_plan::{ObjectId, Parameters};
use weir_types::{Error, Result, Value};

use super::cursor::Walk;
use super::monitor::Delivery;
use super::prepared::parse_one;
use super::{Arguments, Body, Compiled, Prepared, Session, Subscriber};
use crate::{Client, Formats, ResultColumn, Row, Rows, Tag, command, stack};

#[expect(clippy::large_enum_variant, reason = "most are plans, and a box would cost each statement an allocation")]
pub enum Running {
    /// A command that has done its work, with the rows that it shows, if any.
    Command { tag: Tag, columns: Option<Arc<[ResultColumn]>>, rows: std::vec::IntoIter<Vec<Value>> },
    Plan {
        plan: Arc<Compiled>,
        /// `None` once it has given its last row.
        cursor: Option<Cursor>,
        /// Set for a monitoring select.
        delivery: Option<Box<Delivery>>,
    },
    /// `FETCH`, or with no columns `MOVE`.
    Fetch { walk: Walk, columns: Option<Arc<[ResultColumn]>> },
    /// `SUBSCRIBE` on its own, which has no last row.
    Subscription(Box<Subscriber>),
}

impl Session {
    /// Starts the query, `INSERT`, `UPDATE` or `DELETE` whose fingerprint is `self.key`. The caller has either found
    /// its plan in the cache or parsed it.
    pub fn start_text(
        &mut self,
        text: &str,
        mut found: Option<Arc<Compiled>>,
        parsed: Option<&ast::Statement>,
        client: &mut dyn Client,
    ) -> Result<Running> {
        self.check_not_failed()?;
        let mut obtain = |session: &mut Session, expand: &[ObjectId]| {
            if let Some(plan) = found.take().or_else(|| session.cached(expand)) {
                return Ok(plan);
            }
            let parameters = if session.key.is_cacheable() { Parameters::LiftLiterals } else { Parameters::None };
            let compile = |parsed: &ast::Statement| session.compile_and_cache(text, parsed, parameters, expand);
            let missing = || Error::internal("a cached statement has no text");
            parsed.map_or_else(|| stack::deep(|| compile(&parse_one(text)?.ok_or_else(missing)?)), compile)
        };
        let (plan, tables) = self.lock_plan(&mut obtain)?;
        let values = plan.literals.values(&self.key, &self.context.locale)?;
        if let Some(relation) = &plan.monitored {
            drop(tables);
            let values =
                |session: &Session, plan: &Compiled| plan.literals.values(&session.key, &session.context.locale);
            return self.monitor(relation, (text, &[]), &mut obtain, &values);
        }
        self.start_plan(plan, tables, values, client)
    }

    pub fn start_prepared(
        &mut self,
        prepared: &Prepared,
        values: Vec<Value>,
        client: &mut dyn Client,
    ) -> Result<Running> {
        if let Body::Command(parsed) = &prepared.body {
            let arguments = Arguments { types: &prepared.description.parameters, values: &values, variables: None };
            return command::run(self, parsed, arguments, client);
        }
        self.check_not_failed()?;
        let mut obtain = |session: &mut Session, expand: &[ObjectId]| session.prepared_plan(prepared, expand);
        let (plan, tables) = self.lock_plan(&mut obtain)?;
        if let Some(relation) = &plan.monitored {
            drop(tables);
            return self.monitor(relation, (&prepared.text, &values), &mut obtain, &|_, _| Ok(values.clone()));
        }
        self.start_plan(plan, tables, values, client)
    }

    /// Takes the snapshot that a plan reads.
    pub fn open(&mut self, plan: &Compiled, tables: Tables, values: Vec<Value>) -> Result<Cursor> {
        self.check_plan_allowed(plan)?;
        let snapshot = self.snapshot(plan.program.access());
        stack::with(plan.stack, || self.open_at(plan, tables, snapshot, values))
    }

    fn start_plan(
        &mut self,
        plan: Arc<Compiled>,
        tables: Tables,
        values: Vec<Value>,
        client: &mut dyn Client,
    ) -> Result<Running> {
        let cursor = self.open(&plan, tables, values)?;
        let Some(called) = &plan.called else {
            return Ok(Running::Plan { plan, cursor: Some(cursor), delivery: None });
        };
        let outputs = self.call_procedure((&plan, called), cursor, !self.is_in_block(), client)?;
        let rows = Vec::from_iter(outputs.as_record().map(<[_]>::to_vec)).into_iter();
        Ok(Running::Command { tag: Tag::new(plan.command), columns: plan.columns.clone(), rows })
    }
}

impl Running {
    pub fn done(tag: Tag) -> Running {
        Running::Command { tag, columns: None, rows: Vec::new().into_iter() }
    }

    pub fn showing(tag: Tag, columns: Arc<[ResultColumn]>, rows: Vec<Vec<Value>>) -> Running {
        Running::Command { tag, columns: Some(columns), rows: rows.into_iter() }
    }

    pub fn columns(&self) -> Option<&[ResultColumn]> {
        match self {
            Running::Command { columns, .. } | Running::Fetch { columns, .. } => columns.as_deref(),
            Running::Plan { plan, .. } => plan.columns.as_deref(),
            Running::Subscription(subscriber) => Some(&subscriber.columns),
        }
    }

    /// Sends at most `limit` rows. Returns the tag, unless it stopped at the limit.
    pub fn send(
        &mut self,
        session: &mut Session,
        formats: &Formats,
        limit: u64,
        client: &mut dyn Client,
    ) -> Result<Option<Tag>> {
        let mut count = 0;
        match self {
            Running::Command { tag, columns, rows } => {
                let (columns, locale) = (columns.as_deref().unwrap_or_default(), &session.context.locale);
                for values in rows.take(usize::try_from(limit).unwrap_or(usize::MAX)) {
                    client.row(Row { values: &values, columns, formats, locale })?;
                    count += 1;
                }
                Ok((count < limit).then_some(*tag))
            }
            Running::Fetch { walk, columns: None } => {
                Ok(Some(Tag::counted("MOVE", session.walk(walk, u64::MAX, |_, _| Ok(()))?)))
            }
            Running::Fetch { walk, columns: Some(columns) } => {
                let count = session.walk(walk, limit, |values, session| {
                    client.row(Row { values, columns, formats, locale: &session.context.locale })
                })?;
                Ok((count < limit).then_some(Tag::counted("FETCH", count)))
            }
            Running::Subscription(subscriber) => {
                let columns = subscriber.columns.clone();
                for _ in 0..limit {
                    let values = subscriber.next(session, &mut || client.caught_up())?;
                    client.row(Row { values, columns: &columns, formats, locale: &session.context.locale })?;
                }
                Ok(None)
            }
            Running::Plan { plan, cursor, delivery } => stack::with(plan.stack, || {
                let emit = |values: &[Value], session: &mut Session, client: &mut dyn Client| match &plan.columns {
                    Some(columns) => {
                        session.send_notices(client)?;
                        client.row(Row { values, columns, formats, locale: &session.context.locale })
                    }
                    None => Ok(()),
                };
                if let Some(first) = delivery.as_mut().and_then(|delivery| delivery.first.take()) {
                    emit(&first, session, client)?;
                    count += 1;
                }
                while let Some(open) = cursor {
                    if count == limit && plan.columns.is_some() {
                        return Ok(None);
                    }
                    let Some(values) = open.next(session)? else {
                        *cursor = None;
                        break;
                    };
                    emit(values, session, client)?;
                    count += 1;
                    if let (Some(columns), u64::MAX) = (&plan.columns, limit)
                        && let Some(more) = open.take_columns()
                    {
                        let (cells, locale) = (&more.cells()?, &session.context.locale);
                        client.rows(Rows { count: more.rows, cells, columns, formats, locale })?;
                        count += more.rows as u64;
                    }
                }
                if let Some(delivery) = delivery.take() {
                    session.monitors.delivered(&delivery);
                }
                Ok(Some(Tag::counted(plan.command, count)))
            }),
        }
    }
}
