//! One attempt at a step: a new session of the job's owner, and one transaction that also records the step as done.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weir_parser::ast::{JobStep, Sourced, Statement};
use weir_types::{Error, Interrupt, Result, error};

use super::JobOptions;
use super::driver::Order;
use super::history::{Entry, Event};
use crate::connection::panic_error;
use crate::database::Shared;
use crate::session::{Arguments, Block, Session};
use crate::{Client, Formats, Rows, Severity, command, stack};

pub(super) struct Attempt<'a> {
    pub shared: &'a Arc<Shared>,
    pub order: &'a Order,
    /// The run's parameters.
    pub settings: Vec<(String, String)>,
    /// The run, and the number that is kept for the entry of its success.
    pub entry: (i64, i64),
    pub interrupt: Interrupt,
}

/// Takes the place of a client. It drops rows, and passes notices on.
struct Relay<'a> {
    order: &'a Order,
    step: &'a str,
}

impl Attempt<'_> {
    /// Gives the entry that has been committed with the step.
    pub fn make(self, step: &JobStep) -> Result<Entry> {
        let work = || {
            let (mut session, mut relay) = (self.session()?, Relay { order: self.order, step: &step.name.name });
            let outcome = stack::deep(|| self.run(&mut session, step, &mut relay));
            if outcome.is_err() {
                session.unwind_rights();
                session.abort();
            }
            session.send_notices(&mut relay).and(outcome)
        };
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_error(&*panic)));
        outcome.map_err(|error| placed(error, step))
    }

    fn session(&self) -> Result<Session> {
        let Order { database, job, owner, .. } = self.order;
        let gone = || error!(UNDEFINED_OBJECT, "the database or the owner of job \"{}\" has been dropped", job.name);
        let home = self.shared.homes.get(*database).filter(|home| home.catalog.load().role_by_id(*owner).is_some());
        let own = [
            ("default_transaction_isolation", "read committed"),
            ("synchronous_commit", "on"),
            ("TimeZone", JobOptions::timing(job).1.unwrap_or("UTC")),
        ];
        let mut settings = job.settings.clone();
        settings.extend(own.map(|(name, value)| (name.into(), value.into())).into_iter().chain(self.settings.clone()));
        let (home, interrupt) = (home.ok_or_else(gone)?, self.interrupt.clone());
        let session = Session::of_owner(self.shared, home, (*owner, &job.name), settings, interrupt)?;
        session.peer.is_job.store(true, Relaxed);
        Ok(session)
    }

    fn run(&self, session: &mut Session, step: &JobStep, relay: &mut Relay<'_>) -> Result<Entry> {
        let Sourced { node: statement, text } = &step.statement;
        session.begin_statement()?;
        // Within a block, a procedure cannot commit. `VACUUM` refuses to be in one, and does no harm if it runs twice.
        if !matches!(statement, Statement::Vacuum(_)) {
            session.block = Block::Open;
        }
        session.peer.begin(text, session.context.statement_time, session.context.statement_time);
        let mut running = if statement.has_plan() {
            session.key.set_fingerprint(text, step.position);
            session.start_text(text, None, Some(statement), relay)?
        } else {
            command::run(session, statement, Arguments::default(), relay)?
        };
        let rows = running.send(session, &Formats::TEXT, u64::MAX, relay)?.and_then(|tag| tag.rows);
        drop(running);
        let entry = Entry::now(self.entry.0, self.entry.1, Some(&step.name.name), Event::Done { rows });
        entry.write(session.storage(), &self.order.job)?;
        session.commit().map(|()| entry)
    }
}

impl Client for Relay<'_> {
    fn rows(&mut self, _: Rows<'_>) -> Result<()> {
        Ok(())
    }

    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        let mut notice = notice.clone().with_context(format!("step \"{}\"", self.step));
        notice.position = None;
        self.order.tell(severity, notice);
        Ok(())
    }
}

/// A position in the job's text means nothing to whoever has said `RUN JOB`, so the error quotes the step.
fn placed(mut error: Error, step: &JobStep) -> Error {
    let offset = error.position.take().and_then(|position| position.checked_sub(step.position));
    if let Some(offset) = offset.filter(|offset| step.statement.text.is_char_boundary(*offset)) {
        error.query.get_or_insert_with(|| (step.statement.text.clone(), offset));
    }
    error
}
