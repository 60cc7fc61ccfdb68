//! The state of a run: what its events add up to, whether they are read back or have just happened.
//!
//! Each `RUN JOB ... RESUME` starts a new **pass** of the same run, in which what has failed or was skipped is open
//! again. A restart goes on within the pass that was cut off.

use std::collections::BTreeMap;

use weir_types::{Error, Timestamp};

use super::history::{Entry, Event, Fault};
use super::options::{JobOptions, Parameters};
use crate::catalog::Job;

#[derive(Default)]
pub struct Run {
    /// From 1.
    pub number: i64,
    pub parameters: Parameters,
    pub by_schedule: bool,
    pub started: Timestamp,
    /// `None` while it runs, and after a crash has cut it off.
    pub ended: Option<Timestamp>,
    /// The first of this pass, with its step.
    pub failure: Option<(Option<String>, Error)>,
    /// Those that have begun or been skipped.
    pub steps: BTreeMap<String, StepRun>,
    pub(super) served: Timestamp,
    /// The highest number that an entry has been given.
    pub(super) entries: i64,
    pass: u32,
}

#[derive(Default)]
pub struct StepRun {
    pub state: State,
    /// Of its last attempt.
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub rows: Option<u64>,
    pub error: Option<Error>,
    pub attempts: u32,
    /// The attempts of this pass that were followed by a retry.
    pub(super) retries: u32,
    /// That of its last event.
    pass: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    Done,
    Failed,
    Skipped,
}

impl Run {
    pub(super) fn new(number: i64) -> Run {
        Run { number, ..Run::default() }
    }

    /// When a job's schedule wants the run after `last`. However many times have passed since, that is one run.
    pub fn next_due(job: &Job, options: &JobOptions, last: Option<&Run>) -> Option<Timestamp> {
        let served = last.map_or(job.scheduled_from, |last| last.served.max(job.scheduled_from));
        if job.is_paused { None } else { options.next_after(served) }
    }

    pub fn state(&self) -> State {
        match (self.ended, &self.failure) {
            (None, _) => State::Running,
            (Some(_), None) => State::Done,
            (Some(_), Some(_)) => State::Failed,
        }
    }

    /// How a step has ended, unless it has yet to run in this pass. One that runs on failure does so in every pass.
    pub(super) fn verdict(&self, name: &str, on_failure: bool) -> Option<State> {
        let step = self.steps.get(name).filter(|step| step.state != State::Running)?;
        (step.pass == self.pass || (step.state == State::Done && !on_failure)).then_some(step.state)
    }

    pub(super) fn apply(&mut self, Entry { number, time, step, event, .. }: Entry) {
        self.entries = self.entries.max(number);
        match (step, event) {
            (Some(name), event) => self.apply_to_step(name, time, event),
            (None, Event::Started { parameters, by_schedule, served }) => {
                (self.parameters, self.by_schedule) = (parameters, by_schedule);
                (self.started, self.served) = (time, Timestamp(served));
            }
            (None, Event::Resumed { parameters }) => {
                self.parameters.extend(parameters);
                (self.ended, self.failure, self.pass) = (None, None, self.pass + 1);
                self.steps.values_mut().for_each(|step| step.retries = 0);
            }
            (None, Event::Ended { error }) => {
                let error = error.map(|Fault(error)| error);
                // It was waiting for a retry or, if the run has no error, is no longer one of the job's steps.
                for step in self.steps.values_mut().filter(|step| step.state == State::Running) {
                    step.state = if error.is_some() { State::Failed } else { State::Skipped };
                    (step.ended, step.error) = (Some(time), step.error.take().or(error.clone()));
                }
                (self.ended, self.failure) = (Some(time), self.failure.take().or(error.map(|error| (None, error))));
            }
            (None, _) => {}
        }
    }

    fn apply_to_step(&mut self, name: String, time: Timestamp, event: Event) {
        let step = self.steps.entry(name.clone()).or_default();
        step.pass = self.pass;
        match event {
            Event::Began => {
                (step.state, step.attempts) = (State::Running, step.attempts + 1);
                (step.started, step.ended, step.rows) = (Some(time), None, None);
            }
            Event::Erred { error } => (step.error, step.retries) = (Some(error.0), step.retries + 1),
            Event::Failed { error } => {
                self.failure.get_or_insert_with(|| (Some(name), error.0.clone()));
                (step.state, step.ended, step.error) = (State::Failed, Some(time), Some(error.0));
            }
            Event::Done { rows } => {
                (step.state, step.ended, step.rows, step.error) = (State::Done, Some(time), rows, None)
            }
            Event::Skipped => (step.state, step.started, step.ended, step.error) = (State::Skipped, None, None, None),
            Event::Started { .. } | Event::Resumed { .. } | Event::Ended { .. } => {}
        }
    }
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            State::Running => "running",
            State::Done => "done",
            State::Failed => "failed",
            State::Skipped => "skipped",
        }
    }
}
