//! The simple query protocol: a text of any number of statements.

use weir_parser::Parsed;
use weir_types::Result;

use super::Connection;
use crate::session::{Arguments, Running};
use crate::{Client, Format, Formats, command, footprint, stack};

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
        let outcome = self.guard(|connection| {
            connection.close_statement("");
            connection.close_portal("");
            let session = &mut connection.session;
            session.begin_statement()?;
            session.peer.begin(sql, session.context.statement_time, session.context.locale.now);
            session.key.set_fingerprint(sql, 0);
            match session.cached(&[]) {
                Some(plan) => {
                    let running = session.start_text(sql, Some(plan), None, client)?;
                    connection.complete(running, true, client)
                }
                None => {
                    let _memory = footprint::reserve_for_text(sql, &session.shared.budget)?;
                    stack::deep(|| connection.run_parsed(sql, &weir_parser::parse(sql)?, client))
                }
            }
        });
        self.session.peer.rest(self.status());
        let sent = self.session.send_notices(client);
        outcome.and(sent)
    }

    fn run_parsed(&mut self, sql: &str, statements: &[Parsed], client: &mut dyn Client) -> Result<()> {
        if statements.is_empty() {
            self.session.commit_implicit()?;
            return client.empty();
        }
        let in_batch = statements.len() > 1;
        for (index, Parsed { statement, span }) in statements.iter().enumerate() {
            self.session.in_batch = in_batch;
            if index > 0 {
                self.session.begin_statement()?;
            }
            self.offer_portals(statement, client)?;
            let session = &mut self.session;
            let running = if statement.has_plan() {
                let text = if in_batch { &sql[span.clone()] } else { sql };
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
        drop(running);
        if is_last {
            self.session.commit_implicit()?;
        }
        self.session.send_notices(client)?;
        tag.map_or(Ok(()), |tag| client.complete(tag))
    }
}
