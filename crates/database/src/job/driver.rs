//! A turn's thread. It starts each step once those before it are done, and records all but a step's success.
//!
//! | when | the steps that are running | the run |
//! |---|---|---|
//! | a step fails | go on, and so do all that do not depend on it | fails, after the steps `ON FAILURE` |
//! | it is cancelled | are undone, and fail | fails |
//! | the database closes | are undone | stays unfinished, for the next start |
//! | the job is dropped | are undone | is gone |

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Instant;

use weir_parser::ast::JobStep;
use weir_parser::quote_identifier;
use weir_plan::ObjectId;
use weir_storage::{Position, Transaction};
use weir_types::{Clock, Error, Interrupt, Result, SqlState, SystemClock, error};

use super::history::{self, Entry, Event, Fault};
use super::options::{PREFIX, Parameters};
use super::step::Attempt;
use super::{Graph, JobOptions, Run, State, Turn, no_thread, thread_named};
use crate::Severity;
use crate::catalog::{Catalog, Job};
use crate::connection::panic_error;
use crate::database::Shared;

/// What a turn is for. The definition and the owner stay as they are here, whatever is altered meanwhile.
pub(super) struct Order {
    pub database: ObjectId,
    pub job: Arc<Job>,
    pub owner: ObjectId,
    pub request: Request,
    /// The statement that waits, if one has asked.
    pub listener: Option<SyncSender<Message>>,
}

#[derive(Clone)]
pub(super) enum Request {
    Start(Parameters),
    Resume(Parameters),
    /// Whatever the job is owed.
    Due,
}

pub(super) enum Message {
    Notice(Severity, Error),
    Outcome(Result<()>),
}

struct Driver<'a> {
    shared: &'a Arc<Shared>,
    order: &'a Order,
    turn: &'a Turn,
    options: JobOptions,
    /// The latest. Its number is 0 if there is none.
    run: Run,
}

/// The steps that are running, by their places. They are stopped when this goes, since their threads are waited for.
#[derive(Default)]
struct Busy(BTreeMap<usize, Interrupt>);

impl Order {
    pub fn new(catalog: &Catalog, job: &Arc<Job>, request: Request, listener: Option<SyncSender<Message>>) -> Order {
        Order { database: catalog.database, job: job.clone(), owner: catalog.owner(job.id), request, listener }
    }

    /// With nobody to listen, warnings go to the server's log.
    pub fn tell(&self, severity: Severity, notice: Error) {
        let warning = (severity == Severity::Warning).then(|| notice.message.clone());
        let is_sent = self.listener.as_ref().is_some_and(|it| it.send(Message::Notice(severity, notice)).is_ok());
        if let Some(warning) = warning.filter(|_| !is_sent) {
            tracing::warn!(object = self.job.name, warning, "job warns");
        }
    }
}

pub(super) fn serve(shared: &Arc<Shared>, order: &Order, turn: &Turn) {
    let work = || Driver::new(shared, order, turn)?.obey();
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(panic_error(&*panic)));
    shared.jobs.end_turn(order.job.id, outcome.is_ok());
    let outcome = outcome.flatten();
    let is_sent = order.listener.as_ref().is_some_and(|it| it.send(Message::Outcome(outcome.clone())).is_ok());
    if let Some(error) = outcome.err().filter(|_| !is_sent && turn.halt.check().is_ok()) {
        shared.log_trouble(order.job.id, "failed", None, &error);
    }
}

impl<'a> Driver<'a> {
    fn new(shared: &'a Arc<Shared>, order: &'a Order, turn: &'a Turn) -> Result<Driver<'a>> {
        let mut transaction = shared.store.begin(&turn.halt);
        let run = history::last_run(&order.job, &shared.store, &transaction.latest())?.unwrap_or_default();
        Ok(Driver { shared, order, turn, options: JobOptions::of(&order.job)?, run })
    }

    /// Gives the outcome of the request. The outer error means that the run could not be brought to an end.
    fn obey(mut self) -> Result<Result<()>> {
        let (job, number) = (&self.order.job, self.run.number);
        let is_cut_off = number > 0 && self.run.ended.is_none();
        let notice =
            |text: String| self.order.tell(Severity::Notice, Error::new(SqlState::SUCCESSFUL_COMPLETION, text));
        match &self.order.request {
            Request::Resume(_) if number == 0 => {
                let error = error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "job \"{}\" has no run to resume", job.name);
                return Ok(Err(error.with_hint("Leave out RESUME.")));
            }
            Request::Resume(_) if self.run.state() == State::Done => {
                notice(format!("run {number} of job \"{}\" is done, skipping", job.name));
                return Ok(Ok(()));
            }
            Request::Resume(parameters) => self.record(None, Event::Resumed { parameters: parameters.clone() })?,
            Request::Start(parameters) => {
                if is_cut_off {
                    notice(format!("finishing run {number} of job \"{}\" first, which was cut off", job.name));
                    self.drive()?;
                }
                if self.turn.is_canceled.load(Relaxed) {
                    return Ok(Err(canceled()));
                }
                self.start(parameters, false)?;
            }
            Request::Due if is_cut_off => {}
            Request::Due => match Run::next_due(job, &self.options, Some(&self.run)) {
                Some(due) if due <= SystemClock.now() => self.start(&Parameters::new(), true)?,
                _ => return Ok(Ok(())),
            },
        }
        self.drive()?;
        Ok(self.run.failure.take().map_or(Ok(()), |(step, error)| Err(self.raised(step, error))))
    }

    fn start(&mut self, given: &Parameters, by_schedule: bool) -> Result<()> {
        let mut parameters = self.options.defaults.clone();
        parameters.extend(given.clone());
        let served = if by_schedule { SystemClock.now() } else { self.run.served }.0;
        self.run = Run::new(self.run.number + 1);
        self.record(None, Event::Started { parameters, by_schedule, served })?;
        let forgotten = self.run.number - i64::from(self.options.keep_runs);
        if forgotten > 0 {
            self.commit(|transaction| history::forget(transaction, &self.order.job, forgotten))?;
        }
        Ok(())
    }

    /// Brings the run to its end.
    fn drive(&mut self) -> Result<()> {
        let (steps, error) = match self.order.job.steps().and_then(|steps| Ok((Graph::new(&steps)?, steps))) {
            Ok((graph, steps)) => {
                let is_whole = self.run_all(&steps, &graph)?;
                (steps, (!is_whole).then(canceled))
            }
            Err(error) => (Vec::new(), Some(error)),
        };
        // In one transaction, or else a crash could leave steps skipped with nothing to say why.
        let unreached = steps.iter().filter(|step| !self.run.steps.contains_key(&step.name.name));
        let mut events = Vec::from_iter(unreached.map(|step| (Some(step), Event::Skipped)));
        events.push((None, Event::Ended { error: error.map(Fault) }));
        self.record_all(events).and_then(|position| self.shared.store.wait_durable(position))
    }

    /// False if it was cancelled before every step had its turn.
    fn run_all(&mut self, steps: &[JobStep], graph: &Graph) -> Result<bool> {
        let (alarms, ordinary) = graph.order.iter().partition(|place| steps[**place].on_failure);
        Ok(self.run_steps(steps, graph, ordinary)?
            && (self.run.failure.is_none() || self.run_steps(steps, graph, alarms)?))
    }

    /// Runs those of the steps at these places that are open. False if it was cancelled and has left some so.
    fn run_steps(&mut self, steps: &[JobStep], graph: &Graph, mut open: Vec<usize>) -> Result<bool> {
        let verdict = |run: &Run, place: usize| run.verdict(&steps[place].name.name, steps[place].on_failure);
        let ((sender, outcomes), mut delays) = (mpsc::channel(), BTreeMap::new());
        thread::scope(|scope| {
            let mut busy = Busy::default();
            loop {
                self.check_wanted()?;
                let is_canceled = self.turn.is_canceled.load(Relaxed);
                if is_canceled {
                    busy.stop();
                }
                for place in open.iter().copied().filter(|_| !is_canceled) {
                    if busy.0.contains_key(&place) || verdict(&self.run, place).is_some() {
                        continue;
                    }
                    let (step, needs) = (&steps[place], graph.needs[place].iter().map(|it| verdict(&self.run, *it)));
                    if needs.clone().any(|need| matches!(need, Some(State::Failed | State::Skipped))) {
                        self.record(Some(step), Event::Skipped)?;
                    } else if needs.clone().all(|need| need.is_some())
                        && busy.0.len() < self.options.parallel as usize
                        && delays.get(&place).is_none_or(|end| *end <= Instant::now())
                    {
                        let (attempt, own) = (self.begin(step)?, sender.clone());
                        busy.0.insert(place, attempt.interrupt.clone());
                        let thread = thread_named(format!("job {} step {place}", self.order.job.id.0));
                        if let Err(cause) = thread.spawn_scoped(scope, move || own.send((place, attempt.make(step)))) {
                            let _ = sender.send((place, Err(no_thread(cause))));
                        }
                    }
                }
                open.retain(|place| verdict(&self.run, *place).is_none());
                if busy.0.is_empty() && (open.is_empty() || is_canceled) {
                    return Ok(open.is_empty());
                }
                if let Ok((place, outcome)) = outcomes.recv_timeout(Interrupt::POLL) {
                    busy.0.remove(&place);
                    self.conclude(&steps[place], outcome)?;
                    delays.insert(place, Instant::now() + self.options.retry_delay);
                }
            }
        })
    }

    fn begin(&mut self, step: &JobStep) -> Result<Attempt<'a>> {
        self.record(Some(step), Event::Began)?;
        self.run.entries += 1;
        let mut parameters = self.run.parameters.clone();
        parameters.insert("run".to_owned(), self.run.number.to_string());
        if let Some((failed, error)) = self.run.failure.as_ref().filter(|_| step.on_failure) {
            parameters.insert("failed_step".to_owned(), failed.clone().unwrap_or_default());
            parameters.insert("error".to_owned(), error.message.clone());
            parameters.insert("error_code".to_owned(), error.code.as_str().to_owned());
        }
        Ok(Attempt {
            shared: self.shared,
            order: self.order,
            settings: parameters.into_iter().map(|(name, value)| (format!("{PREFIX}{name}"), value)).collect(),
            entry: (self.run.number, self.run.entries),
            interrupt: Interrupt::default(),
        })
    }

    fn conclude(&mut self, step: &JobStep, outcome: Result<Entry>) -> Result<()> {
        let error = match outcome {
            Ok(done) => {
                self.run.apply(done);
                return Ok(());
            }
            Err(error) if error.code == SqlState::ADMIN_SHUTDOWN && self.turn.is_canceled.load(Relaxed) => canceled(),
            Err(error) => error,
        };
        self.check_wanted()?;
        // What somebody has stopped is to stay so.
        let is_stopped = error.code.as_str().starts_with("57");
        let retries = self.run.steps.get(&step.name.name).map_or(0, |step| step.retries);
        let (is_last, error) = (is_stopped || retries >= self.options.retries, Fault(error));
        self.record(Some(step), if is_last { Event::Failed { error } } else { Event::Erred { error } })
    }

    fn check_wanted(&self) -> Result<()> {
        self.turn.halt.check()?;
        let Order { database, job, .. } = self.order;
        match self.shared.homes.get(*database).filter(|home| home.catalog.load().job(job.id).is_some()) {
            Some(_) => Ok(()),
            None => Err(error!(UNDEFINED_OBJECT, "job \"{}\" was dropped while it ran", job.name)),
        }
    }

    /// It does not wait for the disk. The log has it before any step that comes after it.
    fn record(&mut self, step: Option<&JobStep>, event: Event) -> Result<()> {
        self.record_all(vec![(step, event)]).map(drop)
    }

    fn record_all(&mut self, events: Vec<(Option<&JobStep>, Event)>) -> Result<Position> {
        let entries = Vec::from_iter(events.into_iter().zip(self.run.entries + 1..).map(|((step, event), number)| {
            Entry::now(self.run.number, number, step.map(|step| &*step.name.name), event)
        }));
        let job = &self.order.job;
        let position = self.commit(|transaction| entries.iter().try_for_each(|entry| entry.write(transaction, job)))?;
        entries.into_iter().for_each(|entry| self.run.apply(entry));
        Ok(position)
    }

    fn commit(&self, write: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<Position> {
        let mut transaction = self.shared.store.begin(&self.turn.halt);
        write(&mut transaction).and_then(|()| transaction.commit()).or_else(|error| {
            // A table leaves storage a moment before its job leaves the catalog.
            self.shared.store.settled();
            self.check_wanted().and(Err(error))
        })
    }

    fn raised(&self, step: Option<String>, mut error: Error) -> Error {
        let (job, step) = (&self.order.job, step.map(|step| format!(", step \"{step}\"")).unwrap_or_default());
        let name = format!("{}.{}", quote_identifier(&job.schema), quote_identifier(&job.name));
        error.hint.get_or_insert_with(|| format!("RUN JOB {name} RESUME runs the steps that are not done."));
        error.with_context(format!("job \"{}\", run {}{step}", job.name, self.run.number))
    }
}

impl Busy {
    /// A request to cancel could be caught by a handler, or come before the statement starts.
    fn stop(&self) {
        self.0.values().for_each(Interrupt::terminate);
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.stop();
    }
}

fn canceled() -> Error {
    error!(QUERY_CANCELED, "the run was canceled")
}
