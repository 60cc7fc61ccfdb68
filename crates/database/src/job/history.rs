//! The table in which a job records its runs.
//!
//! Each row is one event. Rows are only added, so that steps that commit side by side never conflict, and they go a
//! whole run at a time, oldest first. The JSON of [`Event`] is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weir_storage::{LockMode, Record, RowLock, Snapshot, Store, TableDefinition, Transaction, Wait, WriteError};
use weir_types::{Clock, Error, Result, SqlState, SystemClock, Timestamp, Type, Value, error};

use super::options::Parameters;
use super::run::Run;
use crate::catalog::Job;

/// The run; the entry's number within it; its time; the step, if it is about one; the event.
const COLUMNS: [Type; 5] = [Type::Int8, Type::Int8, Type::TIMESTAMPTZ, Type::Text, Type::Text];
/// As much of each text of an error as is stored.
const KEPT_BYTES: usize = 4096;

pub struct Entry {
    pub run: i64,
    /// It orders the events of one step among themselves, and among those of the run.
    pub number: i64,
    pub time: Timestamp,
    pub step: Option<String>,
    pub event: Event,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// `served` is the time up to which the schedule has had its runs. Each run hands it on, since old ones go.
    Started {
        parameters: Parameters,
        by_schedule: bool,
        served: i64,
    },
    /// By `RUN JOB ... RESUME`. Going on after a crash is no event.
    Resumed {
        parameters: Parameters,
    },
    /// The error is one that no step is to blame for.
    Ended {
        error: Option<Fault>,
    },
    /// An attempt at a step.
    Began,
    /// It has failed, and another will follow.
    Erred {
        error: Fault,
    },
    Failed {
        error: Fault,
    },
    Done {
        rows: Option<u64>,
    },
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "StoredError", from = "StoredError")]
pub struct Fault(pub Error);

#[derive(Serialize, Deserialize)]
struct StoredError {
    code: String,
    message: String,
    detail: Option<String>,
    hint: Option<String>,
    context: Option<String>,
}

pub fn create_table(transaction: &mut Transaction, job: &Job) -> Result<()> {
    transaction.create_table(job.runs, TableDefinition::table(COLUMNS.into())).map(drop)
}

/// Oldest first.
pub fn runs(job: &Job, store: &Store, snapshot: &Snapshot) -> Result<Vec<Run>> {
    read_from(i64::MIN, job, store, snapshot)
}

pub fn last_run(job: &Job, store: &Store, snapshot: &Snapshot) -> Result<Option<Run>> {
    let Some(table) = store.table(job.runs) else { return Ok(None) };
    let (mut scan, mut last) = (table.scan(snapshot), 0);
    while let Some(record) = scan.advance()? {
        last = last.max(run_of(record));
    }
    Ok(read_from(last, job, store, snapshot)?.pop())
}

/// Removes the runs up to this one.
pub(super) fn forget(transaction: &mut Transaction, job: &Job, last: i64) -> Result<()> {
    let table = transaction.table(job.runs, LockMode::RowExclusive)?;
    let (snapshot, mut doomed) = (transaction.latest(), Vec::new());
    let mut scan = table.scan(&snapshot);
    while let Some(record) = scan.advance()? {
        doomed.extend((run_of(record) <= last).then(|| record.id()));
    }
    drop(scan);
    doomed.into_iter().try_for_each(|id| {
        transaction.lock_row(&table, &snapshot, id, RowLock::Update, Wait::Block)?;
        transaction.delete(&table, id)
    })
}

impl Entry {
    pub fn now(run: i64, number: i64, step: Option<&str>, event: Event) -> Entry {
        Entry { run, number, time: SystemClock.now(), step: step.map(str::to_owned), event }
    }

    /// It works at the memory limit too: entries are bounded in size and in number, and a job may be what makes room.
    pub fn write(&self, transaction: &mut Transaction, job: &Job) -> Result<()> {
        let event = serde_json::to_string(&self.event).map_err(|cause| Error::internal(cause.to_string()))?;
        let (time, step) = (Value::TimestampTz(self.time), Value::from(self.step.as_deref()));
        let row = [Value::Int(self.run), Value::Int(self.number), time, step, event.into()];
        let table = transaction.table(job.runs, LockMode::RowExclusive)?;
        transaction.set_making_room(true);
        let written = transaction.insert(&table, row.into());
        transaction.set_making_room(false);
        written.map(drop).map_err(WriteError::of_unindexed)
    }

    fn decode(record: &Record) -> Option<Entry> {
        let Value::TimestampTz(time) = record.get(2) else { return None };
        let (step, event) = (record.get(3).as_str().map(str::to_owned), serde_json::from_str(record.get(4).as_str()?));
        Some(Entry { run: run_of(record), number: record.get(1).as_int()?, time, step, event: event.ok()? })
    }
}

impl From<Fault> for StoredError {
    fn from(Fault(error): Fault) -> StoredError {
        let cut = |text: &String| text[..text.floor_char_boundary(KEPT_BYTES)].to_owned();
        let [detail, hint, context] = [&error.detail, &error.hint, &error.context].map(|text| text.as_ref().map(cut));
        StoredError { code: error.code.as_str().to_owned(), message: cut(&error.message), detail, hint, context }
    }
}

impl From<StoredError> for Fault {
    fn from(StoredError { code, message, detail, hint, context }: StoredError) -> Fault {
        let mut error = Error::new(SqlState::from_code(&code).unwrap_or(SqlState::DATA_CORRUPTED), message);
        (error.detail, error.hint, error.context) = (detail, hint, context);
        Fault(error)
    }
}

fn read_from(first: i64, job: &Job, store: &Store, snapshot: &Snapshot) -> Result<Vec<Run>> {
    // It has none until the transaction that creates the job commits.
    let Some(table) = store.table(job.runs) else { return Ok(Vec::new()) };
    let damaged = || error!(DATA_CORRUPTED, "the runs of job \"{}\" cannot be read", job.name);
    let (mut scan, mut entries) = (table.scan(snapshot), Vec::new());
    while let Some(record) = scan.advance()? {
        if run_of(record) >= first {
            entries.push(Entry::decode(record).ok_or_else(damaged)?);
        }
    }
    entries.sort_unstable_by_key(|entry| entry.number);
    let mut runs = BTreeMap::new();
    for entry in entries {
        runs.entry(entry.run).or_insert_with(|| Run::new(entry.run)).apply(entry);
    }
    Ok(runs.into_values().collect())
}

fn run_of(record: &Record) -> i64 {
    record.get(0).as_int().unwrap_or_default()
}
