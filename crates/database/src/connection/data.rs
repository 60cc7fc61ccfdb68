//! Moving data with no statement: posting events, following changes and importing a client's file.
//!
//! Each is a transaction of its own, and is durable when it returns. A relation's `name` is written as in SQL.

use weir_parser::ast::{Ident, Import, NamedOption, ObjectName, OptionValue, Statement};
use weir_types::{Result, error};

use super::Connection;
use super::meter::between;
use crate::metrics::Kind;
use crate::session::{Arguments, Session};
use crate::transfer::{self, post};
use crate::{Client, Follower, Imported, Outset, Post, Posted, Preview, stack};

impl Connection {
    /// Fails as [`Connection::post`] would whatever its body, for a caller that has yet to receive a large one.
    pub fn check_post(&mut self, name: &str) -> Result<()> {
        self.perform(("INSERT INTO", None), name, |session, name| post::lock_stream(session, &name).map(drop))
    }

    /// Adds one batch to a stream.
    pub fn post(&mut self, name: &str, batch: Post<'_>) -> Result<Posted> {
        self.perform(("INSERT INTO", Some(Kind::Insert)), name, |session, name| post::post(session, &name, batch))
    }

    /// As `SUBSCRIBE`. It ends only with an error.
    pub fn follow(&mut self, name: &str, outset: Outset, follower: &mut dyn Follower) -> Result<()> {
        // It waits by design, so each would count as slow and failed.
        self.perform(("SUBSCRIBE", None), name, |session, name| session.follow(name, outset, follower))
    }

    /// As `IMPORT` from `STDIN`, which the client supplies.
    pub fn import(&mut self, name: &str, options: &[(String, String)], client: &mut dyn Client) -> Result<Imported> {
        self.perform(("IMPORT INTO", Some(Kind::Copy)), name, |session, name| {
            transfer::run_import(session, &import(name, options), Arguments::default(), client)
        })
    }

    /// What that would do, with up to so many of the file's rows.
    pub fn preview_import(
        &mut self,
        name: &str,
        (options, rows): (&[(String, String)], usize),
        client: &mut dyn Client,
    ) -> Result<Preview> {
        self.perform(("IMPORT INTO", Some(Kind::Copy)), name, |session, name| {
            transfer::preview(session, &import(name, options), rows, client)
        })
    }

    /// `pg_stat_activity` shows it as a statement that starts with `command`. Without a `kind`, no metric counts it.
    fn perform<T>(
        &mut self,
        (command, kind): (&str, Option<Kind>),
        name: &str,
        work: impl FnOnce(&mut Session, ObjectName) -> Result<T>,
    ) -> Result<T> {
        let text = format!("{command} {name}");
        let outcome = self.guard(|Connection { session, .. }| {
            session.begin_statement()?;
            session.check_outside_block(command)?;
            session.peer.begin(&text, session.context.statement_time, session.context.locale.now);
            let done = stack::deep(|| work(session, relation_name(name)?))?;
            if !session.context.effective().synchronous_commit {
                session.settings().set("synchronous_commit", Some("on"), true)?;
            }
            session.commit().map(|()| done)
        });
        let took = between(self.session.context.statement_time, self.session.peer.rest(self.status()));
        if let Some(kind) = kind {
            self.session.meter(kind, &text, took, outcome.as_ref().err());
        }
        self.session.forget_notices();
        outcome.map_err(|mut error| {
            error.position = None;
            error
        })
    }
}

fn relation_name(text: &str) -> Result<ObjectName> {
    let mut parsed = weir_parser::parse(&format!("SUBSCRIBE {text}"))?;
    match (parsed.pop().map(|parsed| parsed.statement), &parsed[..]) {
        (Some(Statement::Subscribe(it)), []) if it.after.is_none() && it.options.is_empty() => Ok(it.relation),
        _ => Err(error!(INVALID_NAME, "invalid name syntax")),
    }
}

fn import(table: ObjectName, options: &[(String, String)]) -> Import {
    let option = |(name, value): &(String, String)| NamedOption {
        name: Ident { name: name.clone(), position: 0 },
        value: Some(OptionValue::Text(value.clone())),
    };
    Import { table, files: None, options: options.iter().map(option).collect() }
}
