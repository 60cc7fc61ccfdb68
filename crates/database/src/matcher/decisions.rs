//! People's decisions: a stream in storage alone, which keeps every row. The last word on a pair of keys stands.
//!
//! A decision is about keys. While the table lacks one of the two it is not **in force**, and it is again when the key
//! comes back, so emptying a table and loading it again loses none.

use hashbrown::HashSet;
use weir_parser::ast::Verdict;
use weir_plan::ObjectId;
use weir_storage::{LockMode, Position, Record, Snapshot, TableDefinition, TableId, TableKind, WriteError};
use weir_types::{Error, Result, Type, Value, error, stored};

use super::DECISIONS;
use super::subject::Subject;
use crate::catalog::Pipe;
use crate::session::Session;

/// The keys, the verdict, the role's name and the time. The keys are a version byte, and then both in stored form.
const COLUMNS: [Type; 4] = [Type::Bytea, Type::Text, Type::Text, Type::TimestampTz(None)];
const VERSION: u8 = 1;

pub struct Decision {
    pub keys: [Value; 2],
    pub verdict: Verdict,
    pub by: Value,
    pub at: Value,
    pub(super) commit: Position,
}

pub fn create(session: &mut Session) -> Result<ObjectId> {
    let (id, kind) = (session.new_id(), TableKind::Stream { retain: None });
    let definition = TableDefinition { kind, ..TableDefinition::table(COLUMNS.into()) };
    session.storage().create_table(TableId(id.0), definition).map(|_| id)
}

pub fn stream(keeper: &Pipe) -> TableId {
    TableId(keeper.inputs[DECISIONS].stream.0)
}

/// Gives the matcher's keeper.
pub fn record(session: &mut Session, id: ObjectId, verdict: Verdict, keys: [Value; 2]) -> Result<ObjectId> {
    let subject = Subject::lock(session, id)?;
    let stream = session.storage().table(stream(&subject.keeper), LockMode::RowExclusive)?;
    let (snapshot, [left, right]) = (session.storage().latest(), &keys);
    if left == right {
        return Err(error!(INVALID_PARAMETER_VALUE, "a decision is on two different keys, but both are {left}"));
    }
    if verdict == Verdict::Forget {
        let is_on_pair = |earlier: &Decision| earlier.is_standing() && earlier.pair() == ordered(&keys);
        if !last_words(session, &subject.keeper, &snapshot)?.iter().any(is_on_pair) {
            return Err(error!(UNDEFINED_OBJECT, "there is no decision on ({left}, {right})")
                .with_hint("sys.matcher_decisions lists them."));
        }
    } else if let Some(key) = missing(&subject, &snapshot, &keys)? {
        let (table, column) = (&subject.table.name, &subject.table.columns[subject.matcher().key].name);
        return Err(error!(FOREIGN_KEY_VIOLATION, "key ({column})=({key}) is not present in table \"{table}\""));
    }
    let (context, mut bytes) = (&session.context, vec![VERSION]);
    keys.iter().for_each(|key| stored::encode(key, &mut bytes));
    let (by, at) = (context.catalog.role_name(context.role()).into(), Value::TimestampTz(context.statement_time));
    let row = [Value::Bytea(bytes[..].into()), verdict.keyword().into(), by, at];
    session.note_write();
    session.storage().insert(&stream, row.into()).map_err(WriteError::of_unindexed)?;
    Ok(subject.keeper.id)
}

/// Those that stand, the oldest first, each with whether it is in force.
pub fn list(session: &mut Session, id: ObjectId) -> Result<Vec<(Decision, bool)>> {
    let subject = Subject::lock(session, id)?;
    let snapshot = session.storage().latest();
    let standing = last_words(session, &subject.keeper, &snapshot)?.into_iter().filter(Decision::is_standing);
    standing.map(|it| missing(&subject, &snapshot, &it.keys).map(|key| key.is_none()).map(|all| (it, all))).collect()
}

/// For each pair the last that was said of it, the oldest first.
pub(super) fn last_words(session: &mut Session, keeper: &Pipe, snapshot: &Snapshot) -> Result<Vec<Decision>> {
    let transaction = session.storage();
    let stream = transaction.table(stream(keeper), LockMode::AccessShare)?;
    let (mut scan, mut records) = (stream.scan(snapshot), Vec::new());
    while let Some(record) = scan.advance()? {
        records.push(record.clone());
    }
    records.sort_by_cached_key(|record| record.hidden(1).as_int());
    records.extend(transaction.own_events(&stream));
    let (mut last, mut seen) = (records.iter().rev().map(Decision::of).collect::<Result<Vec<_>>>()?, HashSet::new());
    last.retain(|decision| seen.insert(decision.pair()));
    last.reverse();
    Ok(last)
}

pub(super) fn ordered([left, right]: &[Value; 2]) -> [Value; 2] {
    [left.min(right).clone(), left.max(right).clone()]
}

impl Decision {
    pub(super) fn is_standing(&self) -> bool {
        self.verdict != Verdict::Forget
    }

    pub(super) fn pair(&self) -> [Value; 2] {
        ordered(&self.keys)
    }

    fn of(record: &Record) -> Result<Decision> {
        let damaged = || -> Error {
            error!(DATA_CORRUPTED, "a matcher's decision cannot be read")
                .with_hint("A newer version of Weir may have written it.")
        };
        let bytes = record.get(0);
        let mut input = bytes.as_bytes().and_then(|bytes| bytes.strip_prefix(&[VERSION])).ok_or_else(damaged)?;
        Ok(Decision {
            keys: [stored::decode(&mut input)?, stored::decode(&mut input)?],
            verdict: record.get(1).as_str().and_then(Verdict::of_keyword).ok_or_else(damaged)?,
            by: record.get(2),
            at: record.get(3),
            commit: Position(record.hidden(0).as_int().unwrap_or_default() as u64),
        })
    }
}

fn missing<'k>(subject: &Subject, snapshot: &Snapshot, keys: &'k [Value; 2]) -> Result<Option<&'k Value>> {
    for key in keys {
        if subject.find(snapshot, key)?.is_none() {
            return Ok(Some(key));
        }
    }
    Ok(None)
}
