//! Tables of two integers, a key and a value, and the statements that the tests run on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Int64Array};
use weir_simulation::SimulatedDisk;
use weir_storage::{
    Access, IndexDefinition, IndexId, IndexKey, KeyRange, LockMode, Locked, Options, Position, Record, Row, RowLock,
    Snapshot, Store, Table, TableDefinition, TableId, TableKind, Transaction, Wait, WriteError,
};
use weir_types::{Error, Interrupt, Result, Type, Value};

pub const T: TableId = TableId(1);
pub const U: TableId = TableId(2);
pub const KEY: IndexId = IndexId(1);

pub type Pairs = BTreeMap<i64, i64>;

/// With no background threads, so that a test decides when anything happens.
pub fn manual() -> Options {
    Options { background: false, ..Options::default() }
}

/// Holds `T`, with a unique index on its key.
pub fn keyed_store(rows: &[(i64, i64)]) -> Store {
    let store = Store::in_memory(manual()).unwrap();
    create(&store, T);
    commit(&store, |transaction| rows.iter().for_each(|(key, value)| insert(transaction, T, *key, *value).unwrap()));
    store
}

/// Opens the store, and builds the key index of `T` and `U`.
pub fn open(disk: &SimulatedDisk) -> Store {
    let store = Store::open(disk.clone(), manual()).unwrap();
    for id in [T, U].into_iter().filter(|id| store.table(*id).is_some()) {
        store.restore_index(id, key_index()).unwrap();
    }
    store
}

pub fn pair_table() -> TableDefinition {
    TableDefinition::table(vec![Type::Int8, Type::Int8])
}

pub fn pair_stream(retain: Option<Duration>) -> TableDefinition {
    TableDefinition { kind: TableKind::Stream { retain }, ..pair_table() }
}

pub fn key_index() -> IndexDefinition {
    IndexDefinition {
        id: KEY,
        unique: true,
        deferrable: false,
        style: Default::default(),
        key: IndexKey::Columns(vec![0]),
    }
}

pub fn create(store: &Store, id: TableId) {
    create_as(store, id, pair_table());
}

pub fn create_as(store: &Store, id: TableId, definition: TableDefinition) {
    commit(store, |transaction| {
        transaction.create_table(id, definition).unwrap();
        transaction.create_index(id, key_index()).unwrap();
    });
}

pub fn begin(store: &Store) -> Transaction {
    store.begin(&Interrupt::default())
}

/// A transaction that fails with 57014 where it would have to wait.
pub fn impatient(store: &Store) -> Transaction {
    store.begin(&cancelled())
}

pub fn cancelled() -> Interrupt {
    let interrupt = Interrupt::default();
    interrupt.cancel();
    interrupt
}

pub fn commit(store: &Store, work: impl FnOnce(&mut Transaction)) -> Position {
    let mut transaction = begin(store);
    work(&mut transaction);
    let position = transaction.commit().unwrap();
    store.wait_durable(position).unwrap();
    position
}

pub fn row(key: i64, value: i64) -> Row {
    [Value::Int(key), Value::Int(value)].into()
}

pub fn int(record: &Record, column: usize) -> i64 {
    record.get(column).as_int().unwrap()
}

pub fn pair(record: &Record) -> (i64, i64) {
    (int(record, 0), int(record, 1))
}

pub fn insert(transaction: &mut Transaction, id: TableId, key: i64, value: i64) -> Result<(), WriteError> {
    let table = transaction.table(id, LockMode::RowExclusive)?;
    transaction.insert(&table, row(key, value)).map(drop)
}

/// Each row's value is [`scrambled`], so that it does not compress.
pub fn load(transaction: &mut Transaction, id: TableId, keys: Range<i64>) -> Result<(), WriteError> {
    let table = transaction.table(id, LockMode::RowExclusive)?;
    let arrays: Vec<ArrayRef> = vec![
        Arc::new(Int64Array::from_iter_values(keys.clone())),
        Arc::new(Int64Array::from_iter_values(keys.map(scrambled))),
    ];
    transaction.append(&table, arrays)
}

pub fn scrambled(key: i64) -> i64 {
    key.wrapping_mul(0x2545_F491_4F6C_DD1D) >> 20
}

/// One statement that replaces the row with `key` by what `change` makes of its value, or deletes it on `None`. Says
/// whether there was such a row.
pub fn change(
    transaction: &mut Transaction,
    id: TableId,
    key: i64,
    change: impl Fn(i64) -> Option<(i64, i64)>,
) -> Result<bool> {
    let table = transaction.table(id, LockMode::RowExclusive)?;
    let snapshot = transaction.start_statement(Access::Write);
    let Some(found) = find(&table, &snapshot, key) else { return Ok(false) };
    let current = match transaction.lock_row(&table, &snapshot, found.id(), RowLock::NoKeyUpdate, Wait::Block)? {
        Locked::Unchanged(found) => found,
        Locked::Changed(newest) if int(&newest, 0) == key => newest,
        _ => return Ok(false),
    };
    match change(int(&current, 1)) {
        Some((key, value)) => transaction.update(&table, current.id(), row(key, value))?,
        None => transaction.delete(&table, current.id())?,
    }
    Ok(true)
}

pub fn add(transaction: &mut Transaction, id: TableId, key: i64, amount: i64) -> Result<bool> {
    change(transaction, id, key, |value| Some((key, value + amount)))
}

pub fn delete(transaction: &mut Transaction, id: TableId, key: i64) -> Result<bool> {
    change(transaction, id, key, |_| None)
}

pub fn find(table: &Table, snapshot: &Snapshot, key: i64) -> Option<Record> {
    table.seek(snapshot, KEY, KeyRange::equal(&[key.into()])).unwrap().advance().unwrap().cloned()
}

pub fn records(table: &Table, snapshot: &Snapshot) -> Vec<Record> {
    let mut scan = table.scan(snapshot);
    std::iter::from_fn(|| scan.advance().unwrap().cloned()).collect()
}

pub fn pairs(table: &Table, snapshot: &Snapshot) -> Pairs {
    let records = records(table, snapshot);
    let pairs: Pairs = records.iter().map(pair).collect();
    assert_eq!(pairs.len(), records.len(), "a key is there twice");
    pairs
}

pub fn read_in(transaction: &mut Transaction, id: TableId) -> Result<Pairs> {
    let table = transaction.table(id, LockMode::AccessShare)?;
    let snapshot = transaction.start_statement(Access::Read);
    table.wait(&snapshot, &Interrupt::default())?;
    Ok(pairs(&table, &snapshot))
}

pub fn read(store: &Store, id: TableId) -> Pairs {
    read_in(&mut begin(store), id).unwrap()
}

/// The SQLSTATE of a result that must be an error.
#[track_caller]
pub fn code<T>(result: Result<T, impl Into<Error>>) -> String {
    result.err().expect("it should have failed").into().code.to_string()
}

/// Waits for another thread. The limit only keeps a broken build from hanging.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let held = (0..30_000).any(|_| {
        std::thread::sleep(Duration::from_millis(2));
        holds()
    });
    assert!(held, "it never happened");
}
