//! The simple query protocol: a text of any number of statements.

use std::time::Duration;

use weir_parser::Parsed;
use weir_types::Result;

use super::Connection;
use super::meter::between;
use crate::metrics::Kind;
use crate::session::{Arguments, Running};
use crate::{Client, Format, Formats, command, footprint, stack};

/// The kind and the text of the statement at hand, unless the text has none.
type Current<'a> = Option<(Kind, &'a str)>;

impl Connection {
    /// Runs statements until one fails. Unless they say otherwise, they are one transaction. The position of an error
    /// is a byte offset into `sql`.
    pub fn run(&mut self, sql: &str, client: &mut dyn Client) -> Result<()> {
        self.conforming(sql, |connection, sql| connection.run_conforming(sql, client))
    }

    /// Hands on the text in the standard's spelling of strings, whichever the client uses.
    pub(super) fn conforming(&mut self, sql: &str, run: impl FnOnce(&mut Self, &str) -> Result<()>) -> Result<()> {
        if !self.session.context.effective().backslashes_escape {
            return run(self, sql);
        }
        let (respelt, _memory) = self.guard(|Connection { session, .. }| {
            let memory = footprint::reserve_for_text(sql, &session.shared.budget)?;
            Ok((weir_parser::Conforming::new(sql)?, memory))
        })?;
        run(self, &respelt.sql).map_err(|error| respelt.locate(error))
    }

    fn run_conforming(&mut self, sql: &str, client: &mut dyn Client) -> Result<()> {
        self.release_held(Duration::ZERO, None);
        let mut current = Some((Kind::Other, sql));
        let outcome = self.guard(|connection| {
            connection.close_statement("");
            connection.close_portal("");
            let session = &mut connection.session;
            session.begin_statement()?;
            session.peer.begin(sql, session.context.statement_time, session.context.locale.now);
            session.key.set_fingerprint(sql, 0);
            match session.cached(&[]) {
                Some(plan) => {
                    current = Some((Kind::of_plan(plan.command), sql));
                    let running = session.start_text(sql, Some(plan), None, client)?;
                    connection.complete(running, true, client)
                }
                None => {
                    let _memory = footprint::reserve_for_text(sql, &session.shared.budget)?;
                    stack::deep(|| connection.run_parsed(sql, &weir_parser::parse(sql)?, &mut current, client))
                }
            }
        });
        let took = between(self.session.context.timed_from, self.session.peer.rest(self.status()));
        if let Some((kind, text)) = current {
            self.session.meter(kind, text, took, outcome.as_ref().err());
        }
        let sent = self.session.send_notices(client);
        outcome.and(sent)
    }

    fn run_parsed<'a>(
        &mut self,
        sql: &'a str,
        statements: &[Parsed],
        current: &mut Current<'a>,
        client: &mut dyn Client,
    ) -> Result<()> {
        if statements.is_empty() {
            *current = None;
            self.session.commit_implicit()?;
            return client.empty();
        }
        let in_batch = statements.len() > 1;
        for (index, Parsed { statement, span }) in statements.iter().enumerate() {
            self.session.in_batch = in_batch;
            let text = if in_batch { &sql[span.clone()] } else { sql };
            if let Some((kind, before)) = current.replace((Kind::of(statement), text)).filter(|_| index > 0) {
                self.session.meter(kind, before, self.session.elapsed(), None);
                self.session.begin_statement()?;
            }
            self.offer_portals(statement, client)?;
            let session = &mut self.session;
            let running = if statement.has_plan() {
                if in_batch {
                    session.key.set_fingerprint(text, span.start);
                }
                session.start_text(text, None, Some(statement), client)?
            } else {
                command::run(session, statement, Arguments::default(), client)?
            };
            self.complete(running, index + 1 == statements.len(), client)?;
        }
        self.session.in_batch = false;
        Ok(())
    }

    fn complete(&mut self, mut running: Running, is_last: bool, client: &mut dyn Client) -> Result<()> {
        let formats = match &running {
            Running::Fetch { walk, .. } if self.session.cursor(&walk.cursor)?.is_binary => Formats::All(Format::Binary),
            _ => Formats::TEXT,
        };
        if let Some(columns) = running.columns() {
            client.columns_in(columns, &formats)?;
        }
        let tag = running.send(&mut self.session, &formats, u64::MAX, client)?;
        self.session.peer.tally.rows_returned.add(running.columns().and(tag).and_then(|tag| tag.rows).unwrap_or(0));
        drop(running);
        if is_last {
            self.session.commit_implicit()?;
        }
        self.session.send_notices(client)?;
        tag.map_or(Ok(()), |tag| client.complete(tag))
    }
}
