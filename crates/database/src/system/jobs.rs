//! `sys.jobs` and `sys.job_runs`. They show the latest state, whatever the transaction's snapshot.

use std::sync::Arc;

use weir_storage::Row;
use weir_types::{Clock, Interval, Result, SystemClock, Timestamp, Type, Value};

use super::{View, row};
use crate::catalog::Job;
use crate::job::{JobOptions, Run, State, history};
use crate::session::Session;

pub const ID: u32 = 118;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[
    View {
        id: ID, name: "jobs", rows: jobs,
        columns: "schema text, name text, state text, lag interval, error text, error_code text, error_step text, \
            schedule text, time_zone text, next_run timestamptz, last_run int8, last_state text, \
            last_started timestamptz, last_ended timestamptz, definition text",
    },
    View {
        id: 119, name: "job_runs", rows: job_runs,
        columns: "schema text, job text, run int8, step text, state text, started timestamptz, ended timestamptz, \
            rows int8, error text, error_code text, attempts int4, scheduled bool, parameters jsonb",
    },
];

fn jobs(session: &mut Session) -> Result<Vec<Row>> {
    let (snapshot, mut rows) = (session.storage().latest(), Vec::new());
    for job in visible(session) {
        let last = history::last_run(job, &session.shared.store, &snapshot)?;
        let (last, options) = (last.as_ref(), JobOptions::of(job)?);
        let (failure, next) = (last.and_then(|run| run.failure.as_ref()), Run::next_due(job, &options, last));
        let state = match (job.is_paused, last.map(Run::state)) {
            (true, _) => "paused",
            (false, Some(State::Failed)) => "failed",
            (false, _) => "running",
        };
        let lag = Interval::from_micros(next.map_or(0, |next| (SystemClock.now().0 - next.0).max(0)));
        let (step, error) = (failure.and_then(|(step, _)| step.as_deref()), failure.map(|(_, error)| error));
        rows.push(row![
            &*job.schema,
            &*job.name,
            state,
            Value::Interval(lag),
            error.map(|error| &*error.message),
            error.map(|error| error.code.as_str()),
            step,
            JobOptions::timing(job).0,
            options.zone.name(),
            time(next),
            last.map(|run| run.number),
            last.map(|run| run.state().word()),
            time(last.map(|run| run.started)),
            time(last.and_then(|run| run.ended)),
            &*job.text,
        ]);
    }
    Ok(rows)
}

fn job_runs(session: &mut Session) -> Result<Vec<Row>> {
    let (snapshot, mut rows) = (session.storage().latest(), Vec::new());
    for job in visible(session) {
        session.context.interrupt.check()?;
        for run in history::runs(job, &session.shared.store, &snapshot)? {
            let parameters = serde_json::json!(run.parameters).to_string();
            let parameters = Value::parse(&parameters, Type::Jsonb, &session.context.locale)?;
            let mut steps = Vec::from_iter(&run.steps);
            steps.sort_by_key(|(_, step)| step.started.unwrap_or(Timestamp::INFINITY));
            rows.extend(steps.into_iter().map(|(name, step)| {
                row![
                    &*job.schema,
                    &*job.name,
                    run.number,
                    &**name,
                    step.state.word(),
                    time(step.started),
                    time(step.ended),
                    step.rows.map(|rows| rows as i64),
                    step.error.as_ref().map(|error| &*error.message),
                    step.error.as_ref().map(|error| error.code.as_str()),
                    i64::from(step.attempts),
                    run.by_schedule,
                    parameters.clone(),
                ]
            }));
        }
    }
    Ok(rows)
}

fn visible(session: &Session) -> impl Iterator<Item = &Arc<Job>> {
    let context = &session.context;
    context.catalog.jobs().filter(|job| context.catalog.may_follow(context.role(), job.id))
}

fn time(time: Option<Timestamp>) -> Value {
    time.map_or(Value::Null, Value::TimestampTz)
}
