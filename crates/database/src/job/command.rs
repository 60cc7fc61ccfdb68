//! `RUN JOB`, which asks for a run and waits for it.
//!
//! Cancelling the statement cancels the run. The end of the connection does not: that is also how a shutdown begins,
//! and a night's load should not hang on a terminal.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use weir_parser::ast::{NamedKind, RunJob};
use weir_types::{Error, Interrupt, Privileges, Result, SqlState};

use super::driver::{Message, Order, Request};
use super::{Jobs, Turn, options};
use crate::ddl::named;
use crate::session::Session;
use crate::{Client, Tag};

const COMMAND: &str = "RUN JOB";
/// So many notices may wait for the client before the steps do.
const UNSENT: usize = 64;
/// How long a statement that has been cancelled waits for its run to say so too.
const FAREWELL: Duration = Duration::from_secs(10);

pub fn run_job(session: &mut Session, statement: &RunJob, client: &mut dyn Client) -> Result<Tag> {
    session.check_outside_block(COMMAND)?;
    session.check_writable(COMMAND)?;
    let parameters = options::parameters(&statement.parameters)?;
    let request = if statement.resumes { Request::Resume(parameters) } else { Request::Start(parameters) };
    let (listener, messages) = mpsc::sync_channel(UNSENT);
    let turn = take_turn(session, statement, &request, listener)?;
    let cause = match listen(session, &messages, client) {
        Ok(outcome) => return outcome.map(|()| Tag::new(COMMAND)),
        Err(cause) => cause,
    };
    if cause.code == SqlState::QUERY_CANCELED {
        turn.is_canceled.store(true, Relaxed);
        session.context.interrupt.arm(Some(FAREWELL));
        // Whatever the run ends with, the cancellation is the error to report.
        let _ = listen(session, &messages, client);
    }
    Err(cause)
}

/// The job, its owner and the right to run it are those of the moment at which the turn is free.
fn take_turn(
    session: &mut Session,
    RunJob { name, .. }: &RunJob,
    request: &Request,
    listener: SyncSender<Message>,
) -> Result<Arc<Turn>> {
    let (shared, mut waiting) = (session.shared.clone(), None);
    loop {
        let (found, catalog) = (named::find(session, NamedKind::Job, name)?, &session.context.catalog);
        let missing = || named::missing(session, NamedKind::Job, name).at(name.position);
        let job = found.and_then(|id| catalog.job(id)).ok_or_else(missing)?;
        session.context.require_owner_or(job.id, Privileges::EXECUTE)?;
        waiting.get_or_insert_with(|| shared.jobs.wait(job.id));
        if let Some(turn) = Jobs::take_turn(&shared, Order::new(catalog, job, request.clone(), Some(listener.clone())))?
        {
            return Ok(turn);
        }
        session.context.interrupt.sleep(Some(Interrupt::POLL))?;
        session.refresh_catalog();
    }
}

/// Passes notices on, and gives the outcome of the run. The outer error is the connection's own.
fn listen(session: &mut Session, messages: &Receiver<Message>, client: &mut dyn Client) -> Result<Result<()>> {
    loop {
        match messages.recv_timeout(Interrupt::POLL) {
            Ok(Message::Outcome(outcome)) => return Ok(outcome),
            Ok(Message::Notice(severity, notice)) => {
                session.report(severity, notice);
                session.send_notices(client).and_then(|()| client.caught_up())?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(Error::internal("a run has ended with no outcome")),
        }
        session.context.interrupt.check()?;
    }
}
