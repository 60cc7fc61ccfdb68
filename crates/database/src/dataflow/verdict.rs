//! Failures, and what has been decided about them.
//!
//! A verdict is a row in a table of the dataflow's own, which is logged even if its recovery is weak. It names a batch,
//! and takes effect when a lane comes to that batch. So a lane that runs its input again stops, or skips, just where it
//! did the first time.

use weir_storage::{LockMode, Position, Record, Row, RowId, Snapshot, Store, Transaction};
use weir_types::{Error, Result, SqlState, Timestamp, Type, Value};

use super::progress::{damaged, erase, write};
use crate::catalog::Dataflow;

/// The lane and the ruling; the four parts of a cause; the step; the error's code, message, detail and context.
pub(super) const COLUMNS: [Type; 11] = [
    Type::Int8,
    Type::Int8,
    Type::Int8,
    Type::Int8,
    Type::Int8,
    Type::Text,
    Type::Text,
    Type::Text,
    Type::Text,
    Type::Text,
    Type::Text,
];

/// Which batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The rows of one commit.
    Commit(Position),
    /// One of them, by its stream and its offset.
    Row(Position, u32, i64),
    /// A slide of the window of this name, which ends then.
    Slide(String, Timestamp),
    Timer(String),
}

#[derive(Clone)]
pub struct Failure {
    /// `None` if no batch is to blame.
    pub cause: Option<Cause>,
    pub step: Option<String>,
    pub error: Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    /// The lane stops there.
    Failed,
    /// The batch is to go to `sys.rejects`.
    Skip,
    /// It has gone there, but a restart may bring the lane to it again.
    Skipped,
}

#[derive(Clone)]
pub struct Verdict {
    pub row: RowId,
    pub lane: usize,
    pub ruling: Ruling,
    pub failure: Failure,
}

impl Cause {
    pub fn batch(&self) -> Option<Position> {
        if let Cause::Commit(batch) | Cause::Row(batch, ..) = self { Some(*batch) } else { None }
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Cause::Commit(batch) => write!(f, "batch {batch}"),
            Cause::Row(batch, _, offset) => write!(f, "batch {batch}, offset {offset}"),
            Cause::Slide(window, end) => write!(f, "the slide of \"{window}\" to {}", Value::TimestampTz(*end)),
            Cause::Timer(_) => f.write_str("a tick of its timer"),
        }
    }
}

impl Failure {
    pub fn of_lane(error: Error) -> Failure {
        Failure { cause: None, step: None, error }
    }

    /// As `sys.drain` raises it.
    pub fn raised(&self, dataflow: &str) -> Error {
        let hint = match self.cause {
            Some(_) => "Mend the cause and ALTER DATAFLOW ... RESUME, or pass the batch with SKIP.",
            None => "Mend the cause and ALTER DATAFLOW ... RESUME.",
        };
        let place = self.place().map(|place| format!(", {place}")).unwrap_or_default();
        self.error.clone().with_context(format!("dataflow \"{dataflow}\"{place}")).with_hint(hint)
    }

    fn place(&self) -> Option<String> {
        let cause = self.cause.as_ref()?;
        Some(self.step.as_ref().map_or_else(|| cause.to_string(), |step| format!("step \"{step}\", {cause}")))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.place().iter().try_for_each(|place| write!(f, "{place}: "))?;
        f.write_str(&self.error.message)
    }
}

pub fn read(dataflow: &Dataflow, store: &Store, snapshot: &Snapshot) -> Result<Vec<Verdict>> {
    store.table(dataflow.verdicts).map_or(Ok(Vec::new()), |table| scan(&table, snapshot))
}

pub fn add(
    transaction: &mut Transaction,
    dataflow: &Dataflow,
    lane: usize,
    ruling: Ruling,
    failure: &Failure,
) -> Result<Verdict> {
    let (kind, first, second, name) = match &failure.cause {
        Some(Cause::Commit(batch)) => (0, batch.0 as i64, 0, String::new()),
        Some(Cause::Row(batch, stream, offset)) => (1, batch.0 as i64, *offset, stream.to_string()),
        Some(Cause::Slide(window, end)) => (2, end.0, 0, window.clone()),
        Some(Cause::Timer(step)) => (3, 0, 0, step.clone()),
        None => return Err(Error::internal("a verdict needs a batch")),
    };
    let (error, numbers) = (&failure.error, [lane as i64, ruling as i64, kind, first, second]);
    let (code, message) = (Some(error.code.as_str()), Some(error.message.as_str()));
    let texts =
        [Some(&*name), failure.step.as_deref(), code, message, error.detail.as_deref(), error.context.as_deref()];
    let row: Row = numbers.map(Value::Int).into_iter().chain(texts.map(Value::from)).collect();
    let table = transaction.table(dataflow.verdicts, LockMode::RowExclusive)?;
    Ok(Verdict { row: write(transaction, &table, None, row)?, lane, ruling, failure: failure.clone() })
}

pub fn remove(transaction: &mut Transaction, dataflow: &Dataflow, verdict: &Verdict) -> Result<()> {
    let table = transaction.table(dataflow.verdicts, LockMode::RowExclusive)?;
    erase(transaction, &table, verdict.row)
}

/// Lifts every failure, so that its batch is tried again or, if it `skips`, passed. Says whether there was any.
pub fn overrule(transaction: &mut Transaction, dataflow: &Dataflow, skips: bool) -> Result<bool> {
    let table = transaction.table(dataflow.verdicts, LockMode::RowExclusive)?;
    let mut failed = scan(&table, &transaction.latest())?;
    failed.retain(|verdict| verdict.ruling == Ruling::Failed);
    for verdict in &failed {
        remove(transaction, dataflow, verdict)?;
        if skips {
            add(transaction, dataflow, verdict.lane, Ruling::Skip, &verdict.failure)?;
        }
    }
    Ok(!failed.is_empty())
}

fn scan(table: &weir_storage::Table, snapshot: &Snapshot) -> Result<Vec<Verdict>> {
    let (mut scan, mut verdicts) = (table.scan(snapshot), Vec::new());
    while let Some(record) = scan.advance()? {
        verdicts.push(decode(record).ok_or_else(damaged)?);
    }
    Ok(verdicts)
}

fn decode(record: &Record) -> Option<Verdict> {
    let [lane, ruling, kind, first, second] = [0, 1, 2, 3, 4].map(|at| record.get(at).as_int());
    let [name, step, code, message, detail, context] =
        [5, 6, 7, 8, 9, 10].map(|at| record.get(at).as_str().map(str::to_owned));
    let cause = match kind? {
        0 => Cause::Commit(Position(first? as u64)),
        1 => Cause::Row(Position(first? as u64), name?.parse().ok()?, second?),
        2 => Cause::Slide(name?, Timestamp(first?)),
        _ => Cause::Timer(name?),
    };
    let mut error = Error::new(SqlState::from_code(&code?)?, message?);
    (error.detail, error.context) = (detail, context);
    let ruling = *[Ruling::Failed, Ruling::Skip, Ruling::Skipped].get(ruling? as usize)?;
    Some(Verdict {
        row: record.id(),
        lane: lane? as usize,
        ruling,
        failure: Failure { cause: Some(cause), step, error },
    })
}
