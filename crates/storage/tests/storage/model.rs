//! Random histories against a map: every way of reading agrees with it, at old snapshots too, across merges.

use std::ops::Bound;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use fastrand::Rng;
use weir_storage::{
    Access, IndexDefinition, IndexId, IndexKey, KeyRange, LockMode, Options, Snapshot, Store, Table, Transaction,
};
use weir_types::{Budget, Value};

use crate::fixture::*;

const KEYS: i64 = 300;

/// One random statement on `T`, made to the model too.
pub fn random_statement(rng: &mut Rng, transaction: &mut Transaction, model: &mut Pairs, keys: i64) {
    let (key, other, value) = (rng.i64(0..keys), rng.i64(0..keys), rng.i64(-50..50));
    let exists = model.contains_key(&key);
    match rng.u8(..10) {
        0..4 if exists => assert_eq!(code(insert(transaction, T, key, value)), "23505"),
        0..4 => {
            insert(transaction, T, key, value).unwrap();
            model.insert(key, value);
        }
        4..7 => {
            assert_eq!(add(transaction, T, key, value), Ok(exists));
            model.entry(key).and_modify(|old| *old += value);
        }
        7 if exists && other != key && model.contains_key(&other) => {
            assert_eq!(code(change(transaction, T, key, |value| Some((other, value)))), "23505");
        }
        7 => {
            assert_eq!(change(transaction, T, key, |value| Some((other, value))), Ok(exists));
            let moved = model.remove(&key);
            model.extend(moved.map(|value| (other, value)));
        }
        _ => assert_eq!(delete(transaction, T, key), Ok(model.remove(&key).is_some())),
    }
}

fn check(rng: &mut Rng, table: &Table, snapshot: &Snapshot, model: &Pairs) {
    assert_eq!(&pairs(table, snapshot), model);

    let mut columnar = Pairs::new();
    for part in table.parts(snapshot) {
        let arrays = part.read(&[0, 1]).unwrap();
        let [keys, values] = [0, 1].map(|column| arrays[column].as_primitive::<Int64Type>().values().to_vec());
        let bounds = part.bounds(1);
        assert_eq!(keys.len(), part.rows());
        assert!(bounds.min <= values.iter().min().map(|min| Value::Int(*min)));
        assert!(bounds.max >= values.iter().max().map(|max| Value::Int(*max)));
        let mut sliced = Vec::new();
        for slice in part.slices(rng.usize(1..100)) {
            let picks: Vec<u32> = (0..slice.rows() as u32).filter(|_| rng.bool()).collect();
            let read = |picks| slice.read(1, picks).unwrap().as_primitive::<Int64Type>().values().to_vec();
            let all = read(None);
            assert_eq!(read(Some(&picks)), picks.iter().map(|pick| all[*pick as usize]).collect::<Vec<_>>());
            let expected = all.iter().map(|value| (-10..=20).contains(value)).collect();
            assert!(slice.within(1, -10, 20).is_none_or(|found| found == expected));
            sliced.extend(all);
        }
        assert_eq!(sliced, values);
        columnar.extend(keys.into_iter().zip(values));
    }
    assert_eq!(&columnar, model);

    let (low, reverse) = (rng.i64(0..KEYS), rng.bool());
    let (lower, upper) = (Value::Int(low), Value::Int(low + 100));
    let range = KeyRange { prefix: &[], lower: Bound::Excluded(&lower), upper: Bound::Included(&upper), reverse };
    let mut scan = table.seek(snapshot, KEY, range).unwrap();
    let mut found: Vec<_> = std::iter::from_fn(|| scan.advance().unwrap().map(pair)).collect();
    if reverse {
        found.reverse();
    }
    assert_eq!(found, model.range(low + 1..=low + 100).map(|(key, value)| (*key, *value)).collect::<Vec<_>>());
}

#[test]
fn random_histories_match_a_map() {
    for seed in 0..6 {
        let (mut rng, store) = (Rng::with_seed(seed), keyed_store(&[]));
        let (mut committed, mut readers) = (Pairs::new(), Vec::new());
        for _ in 0..250 {
            let (mut transaction, mut model) = (begin(&store), committed.clone());
            let keys = if rng.bool() { KEYS } else { 6 };
            for _ in 0..rng.usize(1..12) {
                random_statement(&mut rng, &mut transaction, &mut model, keys);
            }
            if rng.u8(..6) == 0 {
                store.merge(T, &Default::default()).unwrap();
            }
            let table = store.table(T).unwrap();
            if rng.u8(..5) == 0 {
                check(&mut rng, &table, &transaction.start_statement(Access::Read), &model);
                assert_eq!(read(&store, T), committed);
            }
            if rng.u8(..4) > 0 {
                transaction.commit().unwrap();
                committed = model;
            }
            assert_eq!(table.rows(), committed.len() as u64);
            if rng.u8(..10) == 0 {
                readers.push((begin(&store).start_statement(Access::Read), committed.clone()));
            }
            if readers.len() > rng.usize(..30) {
                let (snapshot, model) = readers.swap_remove(rng.usize(..readers.len()));
                check(&mut rng, &table, &snapshot, &model);
            }
        }
    }
}

#[test]
fn a_statement_does_not_see_its_own_writes() {
    let store = keyed_store(&[(1, 1), (2, 2)]);
    commit(&store, |transaction| {
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        let snapshot = transaction.start_statement(Access::Write);
        let mut scan = table.scan(&snapshot);
        while let Some((key, value)) = scan.advance().unwrap().map(pair) {
            transaction.insert(&table, row(key + 10, value)).unwrap();
        }
        assert_eq!(pairs(&table, &snapshot).len(), 2);
    });
    assert_eq!(read(&store, T), [(1, 1), (2, 2), (11, 1), (12, 2)].into());
}

#[test]
fn a_hot_row_stays_small_under_a_long_snapshot() {
    let store = keyed_store(&[(1, 0)]);
    let old = begin(&store).start_statement(Access::Read);
    for _ in 0..3000 {
        commit(&store, |transaction| assert_eq!(add(transaction, T, 1, 1), Ok(true)));
    }
    let table = store.table(T).unwrap();
    assert!(table.statistics().memory_bytes < 4000, "{:?}", table.statistics());
    assert_eq!((pairs(&table, &old), read(&store, T)), ([(1, 0)].into(), [(1, 3000)].into()));
}

#[test]
fn deleted_and_rolled_back_rows_give_all_their_memory_back() {
    let budget = Budget::unlimited();
    let store = Store::in_memory(Options { budget: budget.clone(), ..manual() }).unwrap();
    create(&store, T);
    load(&mut begin(&store), T, 0..5000).unwrap();
    commit(&store, |transaction| load(transaction, T, 0..5000).unwrap());
    assert!(budget.used() > 20_000);
    commit(&store, |transaction| (0..5000).for_each(|key| assert_eq!(delete(transaction, T, key), Ok(true))));
    store.merge(T, &Default::default()).unwrap();
    let statistics = store.table(T).unwrap().statistics();
    assert_eq!((statistics.rows, statistics.delta_rows, statistics.memory_bytes, budget.used()), (0, 0, 0, 0));
    assert!(statistics.index_bytes < 1000);
}

#[test]
fn at_the_memory_limit_writes_are_refused_and_deletes_work() {
    let store = Store::in_memory(Options { budget: Budget::new(300_000), ..manual() }).unwrap();
    create(&store, T);
    assert_eq!(code(load(&mut begin(&store), T, 0..60_000)), "53200");
    let mut transaction = begin(&store);
    let refused = (0..).find(|key| insert(&mut transaction, T, *key, 0).is_err()).unwrap();
    assert_eq!(code(insert(&mut transaction, T, refused, 0)), "53200");
    transaction.commit().unwrap();
    commit(&store, |transaction| (0..refused).for_each(|key| assert_eq!(delete(transaction, T, key), Ok(true))));
    store.merge(T, &Default::default()).unwrap();
    commit(&store, |transaction| insert(transaction, T, 1, 1).unwrap());
}

#[test]
fn a_computed_index_leaves_rows_out_and_lets_nulls_repeat() {
    let store = keyed_store(&[(1, 10), (2, -5), (3, 0), (4, 0)]);
    let key = |row: &[Value]| {
        Ok(row[1].as_int().filter(|value| *value >= 0).map(|value| vec![(value > 0).then_some(value / 10).into()]))
    };
    let index = IndexDefinition {
        id: IndexId(2),
        unique: true,
        deferrable: false,
        style: Default::default(),
        key: IndexKey::Computed(std::sync::Arc::new(key)),
    };
    commit(&store, |transaction| transaction.create_index(T, index).unwrap());
    let mut transaction = begin(&store);
    assert_eq!(code(insert(&mut transaction, T, 5, 19)), "23505");
    [(5, -5), (6, 0), (7, 20)].into_iter().for_each(|(key, value)| insert(&mut transaction, T, key, value).unwrap());
    let snapshot = transaction.start_statement(Access::Read);
    let mut scan = store.table(T).unwrap().seek(&snapshot, IndexId(2), KeyRange::equal(&[])).unwrap();
    let keys: Vec<_> = std::iter::from_fn(|| scan.advance().unwrap().map(|record| int(record, 0))).collect();
    assert_eq!(keys, [1, 7, 3, 4, 6]);
}

#[test]
fn deltas_are_merged_in_the_background() {
    let store = Store::in_memory(Options::default()).unwrap();
    create(&store, T);
    commit(&store, |transaction| load(transaction, T, 0..2000).unwrap());
    eventually(|| store.table(T).unwrap().statistics().delta_rows == 0);
    assert_eq!(read(&store, T).len(), 2000);
}
