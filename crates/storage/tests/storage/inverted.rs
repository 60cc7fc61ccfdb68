//! Inverted indexes: a snapshot finds exactly its rows, and ranks them as an index of those rows alone would.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::{
    Access, IndexDefinition, IndexId, IndexKey, Inverter, Isolation, Keys, LockMode, Options, Query, Snapshot, Store,
    Table,
};
use weir_types::{Budget, Interrupt, Result, Type, Value, error};

use crate::fixture::*;
use crate::model::random_statement;

pub const DIGITS: IndexId = IndexId(2);
const POISON: i64 = i64::MAX;

/// The keys of a row are the digits of its value. It leaves out the multiples of seven.
struct Digits;

impl Inverter for Digits {
    fn columns(&self) -> &[usize] {
        &[1]
    }

    fn keys(&self, row: &[Value], keys: &mut Keys) -> Result<bool> {
        let value = row[1].as_int().filter(|value| *value != POISON).ok_or_else(|| error!(DATA_EXCEPTION, "poison"))?;
        value.to_string().bytes().zip(0..).for_each(|(digit, position)| keys.push(&[digit], position));
        Ok(value % 7 != 0)
    }
}

pub fn digit_index() -> IndexDefinition {
    IndexDefinition { id: DIGITS, unique: false, key: IndexKey::Inverted(Arc::new(Digits)), ..key_index() }
}

fn index(store: &Store) {
    commit(store, |transaction| transaction.create_index(T, digit_index()).unwrap());
}

/// Compares the index with a scan through the same snapshot.
#[track_caller]
pub fn check(table: &Table, snapshot: &Snapshot, digit: u8) {
    let (searcher, interrupt) = (table.searcher(snapshot, DIGITS).unwrap(), Interrupt::default());
    let rows = records(table, snapshot).into_iter().filter(|record| int(record, 1) % 7 != 0);
    let rows: Vec<_> = rows.map(|record| (record.id(), int(&record, 1).to_string())).collect();

    let mut all = searcher.find(&Query::All(Vec::new()), &interrupt).unwrap();
    let found: Vec<_> = std::iter::from_fn(|| all.advance().unwrap().map(|record| record.id())).collect();
    assert_eq!(found, Vec::from_iter(rows.iter().map(|(id, _)| *id)));

    let count = |text: &String| text.bytes().filter(|other| *other == b'0' + digit).count() as f64;
    let holders: Vec<_> = rows.iter().filter(|(_, text)| count(text) > 0.0).collect();
    let idf = (1.0 + ((rows.len() - holders.len()) as f64 + 0.5) / (holders.len() as f64 + 0.5)).ln();
    let mean = rows.iter().map(|(_, text)| text.len()).sum::<usize>() as f64 / rows.len() as f64;
    let mut ranking = searcher.rank(Arc::new(Query::key(&[b'0' + digit])), Some(3));
    let mut ranked: Vec<_> = std::iter::from_fn(|| ranking.advance(&interrupt).unwrap()).collect();
    assert!(ranked.is_sorted_by_key(|(id, score)| (-score, *id)));
    ranked.sort_by_key(|(id, _)| *id);
    assert_eq!(ranked.len(), holders.len());
    for ((id, score), (wanted, text)) in ranked.into_iter().zip(holders) {
        let bm25 = idf * count(text) * 2.2 / (count(text) + 1.2 * (0.25 + 0.75 * text.len() as f64 / mean));
        assert!(id == *wanted && (score - bm25).abs() < 1e-9, "{id:?} {score} is not {wanted:?} {bm25}");
    }
}

fn check_now(store: &Store) {
    check(&store.table(T).unwrap(), &begin(store).start_statement(Access::Read), 1);
}

#[test]
fn every_snapshot_of_a_random_history_ranks_its_own_rows() {
    for seed in 0..8 {
        let (mut rng, store) = (Rng::with_seed(seed), keyed_store(&[]));
        let (mut committed, mut readers) = (Pairs::new(), Vec::new());
        index(&store);
        for _ in 0..200 {
            let (mut transaction, mut model) = (begin(&store), committed.clone());
            let (keys, mut saved) = (if rng.bool() { 120 } else { 6 }, None);
            for _ in 0..rng.usize(1..12) {
                match rng.u8(..40) {
                    0 | 1 => saved = Some((transaction.savepoint(), model.clone())),
                    2..6 if saved.is_some() => {
                        let (savepoint, before) = saved.take().unwrap();
                        transaction.rollback_to(&savepoint);
                        model = before;
                    }
                    // Built again over old versions, pasts and the transaction's own writes.
                    6 => transaction.create_index(T, digit_index()).unwrap(),
                    7 => store.merge(T, &Default::default()).unwrap(),
                    8 | 9 => check_now(&store),
                    10..13 => {
                        let table = transaction.table(T, LockMode::AccessShare).unwrap();
                        check(&table, &transaction.start_statement(Access::Read), rng.u8(..10));
                    }
                    _ => random_statement(&mut rng, &mut transaction, &mut model, keys),
                }
            }
            if rng.u8(..4) > 0 {
                transaction.commit().unwrap();
                committed = model;
            }
            if rng.u8(..8) == 0 {
                readers.push(begin(&store).start_statement(Access::Read));
            }
            if !readers.is_empty() && rng.bool() {
                let at = rng.usize(..readers.len());
                check(&store.table(T).unwrap(), &readers[at], rng.u8(..10));
                (rng.u8(..5) == 0).then(|| readers.swap_remove(at));
            }
        }
        assert_eq!(read(&store, T), committed);
    }
}

#[test]
fn readers_agree_with_a_scan_while_writers_and_maintenance_run() {
    let store = Store::in_memory(Options::default()).unwrap();
    create(&store, T);
    index(&store);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let write = |seed: u64| {
            let mut rng = Rng::with_seed(seed);
            for _ in 0..1500 {
                let (mut transaction, key, value) = (begin(&store), rng.i64(0..60), rng.i64(0..40));
                let outcome = match rng.u8(..4) {
                    0 => insert(&mut transaction, T, key, value).is_ok(),
                    1 => delete(&mut transaction, T, key).is_ok(),
                    _ => change(&mut transaction, T, key, |_| Some((key, value))).is_ok(),
                };
                if outcome && rng.u8(..5) > 0 {
                    transaction.commit().unwrap();
                }
                (rng.u8(..100) == 0).then(|| store.merge(T, &Default::default()).unwrap());
            }
        };
        let read = || {
            while !is_done.load(SeqCst) {
                let mut transaction = begin(&store);
                let table = transaction.table(T, LockMode::AccessShare).unwrap();
                let snapshot = transaction.start_statement(Access::Read);
                (1..4).for_each(|digit| check(&table, &snapshot, digit));
            }
        };
        let writers = [1, 2, 3].map(|seed| scope.spawn(move || write(seed)));
        let _readers = [scope.spawn(read), scope.spawn(read)];
        let outcomes = writers.map(|writer| writer.join());
        is_done.store(true, SeqCst);
        outcomes.into_iter().for_each(Result::unwrap);
    });
}

#[test]
fn loads_moves_and_truncation_keep_it_exact_and_give_memory_back() {
    let budget = Budget::unlimited();
    let store = Store::in_memory(Options { budget: budget.clone(), ..manual() }).unwrap();
    create(&store, T);
    index(&store);
    let (table, before) = (store.table(T).unwrap(), begin(&store).start_statement(Access::Read));
    let mut undone = begin(&store);
    load(&mut undone, T, 0..4100).unwrap();
    check(&table, &undone.start_statement(Access::Read), 2);
    check_now(&store);
    drop(undone);
    for part in 0..4 {
        commit(&store, |transaction| load(transaction, T, part * 4100..(part + 1) * 4100).unwrap());
        commit(&store, |transaction| {
            let keys = (part * 4100..(part + 1) * 4100).filter(|key| key % 8 != 0);
            keys.for_each(|key| assert_eq!(delete(transaction, T, key), Ok(true)));
        });
    }
    check_now(&store);
    check(&table, &before, 3);
    drop(before);
    let first = find(&table, &begin(&store).start_statement(Access::Read), 8).unwrap().id();
    store.merge(T, &Default::default()).unwrap();
    assert_ne!(find(&table, &begin(&store).start_statement(Access::Read), 8).unwrap().id(), first);
    check_now(&store);

    let mut emptying = begin(&store);
    emptying.truncate(T).unwrap();
    insert(&mut emptying, T, 1, 11).unwrap();
    let widened = emptying.add_column(T, Type::Int8, Value::Null).unwrap();
    check(&widened, &emptying.start_statement(Access::Read), 1);
    drop((emptying, widened));
    check_now(&store);

    commit(&store, |transaction| (0..16_400).for_each(|key| drop(delete(transaction, T, key))));
    store.merge(T, &Default::default()).unwrap();
    assert_eq!((table.index_bytes(DIGITS), budget.used()), (0, 0));
}

#[test]
fn a_row_whose_keys_fail_is_refused_and_an_old_version_is_not() {
    let store = keyed_store(&[(1, POISON), (2, 12)]);
    assert_eq!(code(begin(&store).create_index(T, digit_index())), "22000");
    commit(&store, |transaction| assert_eq!(change(transaction, T, 1, |_| Some((1, 1))), Ok(true)));
    index(&store);
    commit(&store, |transaction| assert_eq!(code(insert(transaction, T, 3, POISON)), "22000"));
    check_now(&store);
}

#[test]
fn a_build_heeds_the_budget_and_the_interrupt() {
    let store = Store::in_memory(Options { budget: Budget::new(1 << 20), ..manual() }).unwrap();
    commit(&store, |transaction| drop(transaction.create_table(T, pair_table()).unwrap()));
    commit(&store, |transaction| load(transaction, T, 0..30_000).unwrap());
    assert_eq!(code(begin(&store).create_index(T, digit_index())), "53200");
    let store = keyed_store(&[(1, 1)]);
    assert_eq!(code(impatient(&store).create_index(T, digit_index())), "57014");
}

#[test]
fn it_is_built_again_after_a_crash() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    index(&store);
    commit(&store, |transaction| (0..50).for_each(|key| insert(transaction, T, key, key * 3).unwrap()));
    store.checkpoint(&Default::default()).unwrap();
    commit(&store, |transaction| (0..20).for_each(|key| drop(add(transaction, T, key, 100))));
    commit(&store, |transaction| (10..30).for_each(|key| drop(delete(transaction, T, key))));
    let store = open(&disk.crash(&mut Rng::with_seed(1)));
    store.restore_index(T, digit_index()).unwrap();
    assert_eq!(read(&store, T).len(), 30);
    check_now(&store);
}

#[test]
fn a_serializable_search_conflicts_with_what_it_would_have_found() {
    let store = keyed_store(&[]);
    index(&store);
    let [first, second] = [1, 2].map(|key| {
        let mut transaction = begin(&store);
        transaction.set_isolation(Isolation::Serializable);
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        table.searcher(&transaction.start_statement(Access::Read), DIGITS).unwrap();
        insert(&mut transaction, T, key, 1).unwrap();
        transaction
    });
    first.commit().unwrap();
    assert_eq!(code(second.commit()), "40001");
}
