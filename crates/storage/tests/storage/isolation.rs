//! One snapshot for a whole transaction, and what makes a serializable one fail.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::thread;

use fastrand::Rng;
use weir_storage::{Access, Isolation, KeyRange, LockMode, Store, Transaction};
use weir_types::{Result, Value};

use crate::fixture::*;

fn begin_at(store: &Store, isolation: Isolation) -> Transaction {
    let mut transaction = begin(store);
    transaction.set_isolation(isolation);
    transaction
}

/// Reads the keys from `lower` and below `upper`, through the index.
fn read_range(transaction: &mut Transaction, lower: i64, upper: i64) -> Vec<(i64, i64)> {
    let table = transaction.table(T, LockMode::AccessShare).unwrap();
    let (lower, upper) = (Value::Int(lower), Value::Int(upper));
    let range = KeyRange { lower: Bound::Included(&lower), upper: Bound::Excluded(&upper), ..KeyRange::equal(&[]) };
    let mut scan = table.seek(&transaction.start_statement(Access::Read), KEY, range).unwrap();
    std::iter::from_fn(|| scan.advance().unwrap().map(pair)).collect()
}

/// Whether it can commit a write to `U`, which nobody reads.
fn commits(store: &Store, mut transaction: Transaction) -> bool {
    insert(&mut transaction, U, store.committed().0 as i64, 0).unwrap();
    transaction.commit().map_err(|error| assert_eq!(error.code.to_string(), "40001")).is_ok()
}

#[test]
fn a_snapshot_lasts_through_merges_and_refuses_to_write_what_it_has_missed() {
    let store = keyed_store(&[(1, 0), (2, 0), (3, 0)]);
    let mut old = begin_at(&store, Isolation::RepeatableRead);
    let before = read_in(&mut old, T).unwrap();
    for _ in 0..50 {
        commit(&store, |transaction| assert!(add(transaction, T, 1, 1).unwrap()));
    }
    commit(&store, |transaction| assert!(delete(transaction, T, 2).unwrap()));
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(read_in(&mut old, T).unwrap(), before);
    assert_eq!([code(add(&mut old, T, 1, 1)), code(add(&mut old, T, 2, 1))], ["40001", "40001"]);
    assert!(add(&mut old, T, 3, 1).unwrap());
    let table = old.table(T, LockMode::AccessShare).unwrap();
    assert_eq!(pairs(&table, &old.latest()), Pairs::from([(1, 50), (3, 1)]));
}

#[test]
fn exactly_the_writes_inside_a_range_that_was_read_conflict() {
    let (store, mut rng) = (keyed_store(&[]), Rng::with_seed(1));
    create(&store, U);
    let mut outcomes = BTreeSet::new();
    for _ in 0..400 {
        let (mut reader, mut covered) = (begin_at(&store, Isolation::Serializable), BTreeSet::new());
        for _ in 0..rng.usize(1..12) {
            let lower = rng.i64(0..60);
            let upper = lower + rng.i64(-1..8);
            read_range(&mut reader, lower, upper);
            covered.extend(lower..upper);
        }
        let key = rng.i64(0..70);
        commit(&store, |writer| {
            if !delete(writer, T, key).unwrap() {
                insert(writer, T, key, 0).unwrap();
            }
        });
        assert_eq!(commits(&store, reader), !covered.contains(&key), "{key} in {covered:?}");
        outcomes.insert(covered.contains(&key));
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn too_many_filters_give_way_to_the_whole_table() {
    let store = keyed_store(&[(1, 0)]);
    create(&store, U);
    for (filters, is_precise) in [(64, true), (65, false)] {
        let mut reader = begin_at(&store, Isolation::Serializable);
        let (table, snapshot) = (reader.table(T, LockMode::AccessShare).unwrap(), reader.start_statement(Access::Read));
        for _ in 0..filters {
            records(&table, &snapshot.reading_where(&table, Box::new(|record| int(record, 1) < 0)));
        }
        commit(&store, |writer| assert!(add(writer, T, 1, 1).unwrap()));
        assert_eq!(commits(&store, reader), is_precise);
    }
}

#[test]
fn too_many_ranges_give_way_to_the_whole_table() {
    let store = keyed_store(&[(-1, 0)]);
    create(&store, U);
    for (ranges, is_precise) in [(1000, true), (50_000, false)] {
        let mut reader = begin_at(&store, Isolation::Serializable);
        (0..ranges).for_each(|at| drop(read_range(&mut reader, 2 * at, 2 * at + 1)));
        commit(&store, |writer| assert!(add(writer, T, -1, 1).unwrap()));
        assert_eq!(commits(&store, reader), is_precise);
    }
}

/// Each withdraws from its own account, as long as the two together stay above zero: write skew, if it gets the chance.
#[test]
fn a_rule_over_two_rows_holds_under_races() {
    let store = keyed_store(&[(0, 100), (1, 100), (2, 100), (3, 100)]);
    let withdraw = |account: i64| -> Result<()> {
        let mut transaction = begin_at(&store, Isolation::Serializable);
        let pair = account & !1;
        let total: i64 = read_range(&mut transaction, pair, pair + 2).iter().map(|(_, balance)| balance).sum();
        assert!(total >= 0);
        thread::yield_now();
        add(&mut transaction, T, account, if total >= 150 { -150 } else { 50 })?;
        transaction.commit().map(drop)
    };
    thread::scope(|scope| {
        for account in 0..4 {
            scope.spawn(move || {
                for _ in 0..300 {
                    while let Err(error) = withdraw(account) {
                        assert_eq!(error.code.to_string(), "40001");
                    }
                }
            });
        }
    });
    // In any serial order, each pair's total takes the same 600 steps.
    let mut serial = 200;
    (0..600).for_each(|_| serial += if serial >= 150 { -150 } else { 50 });
    let balances = read(&store, T);
    assert_eq!([balances[&0] + balances[&1], balances[&2] + balances[&3]], [serial, serial]);
}
