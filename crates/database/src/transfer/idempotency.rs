//! The keys under which batches have been posted to a stream, so that a client may send one again.
//!
//! A stream's keys are the rows of a hidden table, made for the first of them. A key is written by the transaction that
//! adds its batch, so after a crash both are there or neither is. A post locks its key before it looks for it, so of
//! several with one key the first does the work and the rest wait for its outcome.
//!
//! Each role has keys of its own, and numbers them as they come. Only its newest so many are kept, which bounds their
//! memory and lets no role push out another's. `docs/storage-format.md` has the layout.

use std::ops::Bound;

use ring::digest::{Context, SHA256};
use weir_exec::Loaded;
use weir_plan::{ObjectId, Table, TableKind};
use weir_storage::{
    IndexDefinition, IndexId, IndexKey, IndexScan, KeyRange, LockMode, Locked, Record, RowLock, Snapshot, Store,
    TableDefinition, TableId, Transaction, Wait, WriteError,
};
use weir_types::{Clock, Result, SystemClock, Timestamp, Type, Value, error};

use crate::session::Session;

/// The table's id is its stream's with this bit, which storage never reaches.
const HIDDEN: u32 = 1 << 31;
const COLUMNS: [Type; 8] =
    [Type::Int2, Type::Int8, Type::Int8, Type::Bytea, Type::Bytea, Type::TIMESTAMPTZ, Type::Int8, Type::Int8];
const VERSION: i64 = 1;
const ROLE: usize = 1;
const NUMBER: usize = 2;
const KEY: usize = 3;
const BODY: usize = 4;
const EXPIRES: usize = 5;
const LOADED: usize = 6;
const REJECTED: usize = 7;
const BY_KEY: IndexId = IndexId(1);
const BY_AGE: IndexId = IndexId(2);

/// A role keeps this many keys of a stream, but no more than one for so many bytes of the budget.
const MOST_KEYS: usize = 1_000_000;
const BUDGET_BYTES_PER_KEY: usize = 16 << 10;
/// Each time that a role has used so many keys, the old ones of all roles are removed, up to so many for each.
const SWEEP_EVERY: i64 = 64;
const MOST_SWEPT: usize = 4096;

type Digest = [u8; 16];

/// A key that this transaction has locked.
pub struct Claim {
    /// What came of the post that has used it.
    pub earlier: Option<Loaded>,
    table: TableId,
    key: Digest,
    body: Digest,
}

/// That of a stream's keys, if it has had any. The caller has locked the stream.
pub fn table(store: &Store, stream: ObjectId) -> Option<TableId> {
    Some(TableId(stream.0 | HIDDEN)).filter(|id| store.table(*id).is_some())
}

pub fn indexes() -> [IndexDefinition; 2] {
    [(BY_KEY, vec![KEY]), (BY_AGE, vec![ROLE, NUMBER])].map(|(id, columns)| IndexDefinition {
        id,
        unique: false,
        deferrable: false,
        key: IndexKey::Columns(columns),
        style: Default::default(),
    })
}

impl Claim {
    /// The stream is locked.
    pub fn new(session: &mut Session, stream: &Table, key: &str, body: &[u8]) -> Result<Claim> {
        let (id, role) = (ensure_table(session, stream)?, session.context.role());
        let (key, body) = (digest(&[&id.0.to_le_bytes(), &role.0.to_le_bytes(), key.as_bytes()]), digest(&[body]));
        let transaction = session.storage();
        lock(transaction, key)?;
        let (table, snapshot) = (transaction.table(id, LockMode::RowExclusive)?, transaction.latest());
        let prefix = &[Value::Bytea(key[..].into())];
        let range = KeyRange { prefix, lower: Bound::Unbounded, upper: Bound::Unbounded, reverse: false };
        let (mut found, mut earlier, now) = (table.seek(&snapshot, BY_KEY, range)?, None, SystemClock.now());
        while let Some(record) = found.advance()? {
            if has_expired(record, now) {
                continue;
            } else if record.get(BODY).as_bytes() != Some(&body) {
                return Err(error!(DUPLICATE_OBJECT, "the idempotency key has been used with another body")
                    .with_hint("Give each batch a key of its own, and send the very same bytes when you retry."));
            }
            let count = |column| number(record, column).cast_unsigned();
            earlier = Some(Loaded { loaded: count(LOADED), rejected: count(REJECTED) });
        }
        Ok(Claim { earlier, table: id, key, body })
    }

    /// It comes last before the commit, since the role's other posts to the stream wait from here until then.
    pub fn record(self, session: &mut Session, counts: Loaded) -> Result<()> {
        let role = session.context.role().0;
        let lifetime = session.settings().timeout("weir.idempotency_timeout");
        let expires = lifetime.map(|it| Value::TimestampTz(Timestamp(SystemClock.now().0 + it.as_micros() as i64)));
        let transaction = session.storage();
        lock(transaction, digest(&[&self.table.0.to_be_bytes(), &role.to_be_bytes()]))?;
        let (table, snapshot) = (transaction.table(self.table, LockMode::RowExclusive)?, transaction.latest());
        let next = newest(&table, &snapshot, role.into())? + 1;
        let row = [
            Value::Int(VERSION),
            Value::Int(role.into()),
            Value::Int(next),
            Value::Bytea(self.key[..].into()),
            Value::Bytea(self.body[..].into()),
            expires.unwrap_or_default(),
            Value::Int(counts.loaded.cast_signed()),
            Value::Int(counts.rejected.cast_signed()),
        ];
        transaction.insert(&table, row.into()).map_err(WriteError::of_unindexed)?;
        if next % SWEEP_EVERY == 0 { sweep(session, self.table) } else { Ok(()) }
    }
}

/// In a transaction of its own, so that other posts need not wait for this one.
fn ensure_table(session: &Session, stream: &Table) -> Result<TableId> {
    let store = &session.shared.store;
    if let Some(id) = table(store, stream.id) {
        return Ok(id);
    }
    let (id, mut transaction) = (TableId(stream.id.0 | HIDDEN), store.begin(&session.context.interrupt));
    lock(&mut transaction, digest(&[&id.0.to_le_bytes()]))?;
    if store.table(id).is_none() {
        // A restart empties an unlogged stream, and must then forget its keys too.
        let logged = stream.kind != TableKind::Stream { unlogged: true };
        transaction.create_table(id, TableDefinition { logged, ..TableDefinition::table(COLUMNS.into()) })?;
        indexes().into_iter().try_for_each(|it| transaction.create_index(id, it)).map_err(WriteError::of_unindexed)?;
    }
    transaction.commit().map(|_| id)
}

/// In a transaction of its own, which no level of isolation can fail.
fn sweep(session: &Session, id: TableId) -> Result<()> {
    let kept = MOST_KEYS.min(session.shared.budget.limit() / BUDGET_BYTES_PER_KEY) as i64;
    let mut transaction = session.shared.store.begin(&session.context.interrupt);
    let (table, snapshot) = (transaction.table(id, LockMode::RowExclusive)?, transaction.latest());
    let (mut role, now) = (-1, SystemClock.now());
    while let Some(next) = role_after(&table, &snapshot, role)? {
        role = next;
        let (mut keys, last) = (by_age(&table, &snapshot, role, false)?, newest(&table, &snapshot, role)?);
        let is_old = |record: &&Record| has_expired(record, now) || number(record, NUMBER) <= last - kept;
        for _ in 0..MOST_SWEPT {
            let Some(row) = keys.advance()?.filter(is_old).map(Record::id) else { break };
            if let Locked::Unchanged(_) = transaction.lock_row(&table, &snapshot, row, RowLock::Update, Wait::Skip)? {
                transaction.delete(&table, row)?;
            }
        }
    }
    transaction.commit().map(drop)
}

fn role_after(table: &weir_storage::Table, snapshot: &Snapshot, role: i64) -> Result<Option<i64>> {
    let lower = Bound::Excluded(&Value::Int(role));
    let range = KeyRange { prefix: &[], lower, upper: Bound::Unbounded, reverse: false };
    Ok(table.seek(snapshot, BY_AGE, range)?.advance()?.map(|record| number(record, ROLE)))
}

fn newest(table: &weir_storage::Table, snapshot: &Snapshot, role: i64) -> Result<i64> {
    Ok(by_age(table, snapshot, role, true)?.advance()?.map_or(0, |record| number(record, NUMBER)))
}

fn by_age(table: &weir_storage::Table, snapshot: &Snapshot, role: i64, reverse: bool) -> Result<IndexScan> {
    let prefix = &[Value::Int(role)];
    table.seek(snapshot, BY_AGE, KeyRange { prefix, lower: Bound::Unbounded, upper: Bound::Unbounded, reverse })
}

fn has_expired(record: &Record, now: Timestamp) -> bool {
    record.get(EXPIRES).as_timestamp().is_some_and(|end| end <= now)
}

fn number(record: &Record, column: usize) -> i64 {
    record.get(column).as_int().unwrap_or_default()
}

fn lock(transaction: &mut Transaction, digest: Digest) -> Result<()> {
    transaction.lock_key(u128::from_le_bytes(digest) as u64, LockMode::AccessExclusive)
}

fn digest(parts: &[&[u8]]) -> Digest {
    let mut context = Context::new(&SHA256);
    parts.iter().for_each(|part| context.update(part));
    let whole = context.finish();
    std::array::from_fn(|at| whole.as_ref()[at])
}
