//! Indexes built over several groups, whose keys come in order, overlap or repeat.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use weir_storage::{Access, IndexDefinition, IndexId, IndexKey, KeyRange, LockMode, Store, WriteError};
use weir_types::Value;

use crate::fixture::*;

const BY_VALUE: IndexId = IndexId(2);
/// Enough for a load to make a group of.
const GROUP: i64 = 4100;

/// Each row's key is its number.
fn store_of(groups: i64, value: impl Fn(i64) -> i64) -> Store {
    let store = keyed_store(&[]);
    commit(&store, |transaction| {
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        for keys in (0..groups).map(|group| group * GROUP..(group + 1) * GROUP) {
            let values: ArrayRef = Arc::new(Int64Array::from_iter_values(keys.clone().map(&value)));
            transaction.append(&table, vec![Arc::new(Int64Array::from_iter_values(keys)), values]).unwrap();
        }
    });
    store
}

/// Builds an index on the values, and checks that it gives every row in order. Gives the value that is taken twice.
fn build(store: &Store, unique: bool) -> Option<Value> {
    let mut transaction = begin(store);
    let definition = IndexDefinition { id: BY_VALUE, unique, key: IndexKey::Columns(vec![1]), ..key_index() };
    match transaction.create_index(T, definition) {
        Err(WriteError::Duplicate(duplicate)) => return Some(duplicate.key[0].clone()),
        built => built.map(drop).unwrap(),
    }
    let table = transaction.table(T, LockMode::AccessShare).unwrap();
    let snapshot = transaction.start_statement(Access::Read);
    let mut expected: Vec<_> = records(&table, &snapshot).iter().map(pair).collect();
    expected.sort_by_key(|(key, value)| (*value, *key));
    let mut scan = table.seek(&snapshot, BY_VALUE, KeyRange::equal(&[])).unwrap();
    assert!(std::iter::from_fn(|| scan.advance().unwrap().map(pair)).eq(expected));
    None
}

#[test]
fn a_built_index_has_every_row_in_order() {
    assert_eq!(build(&store_of(3, |key| key), true), None);
    assert_eq!(build(&store_of(3, |key| -key), true), None);
    assert_eq!(build(&store_of(3, |key| key % 7), false), None);
    // Two groups overlap, between two that don't.
    assert_eq!(build(&store_of(4, |key| if key / GROUP == 2 { key - GROUP } else { key }), false), None);
    // More than one slice of the merge.
    assert_eq!(build(&store_of(17, scrambled), true), None);
}

#[test]
fn a_duplicate_is_found_wherever_its_two_rows_are() {
    for (first, second) in [(5, 6), (5, 900), (GROUP - 1, GROUP), (5, 2 * GROUP + 5)] {
        let store = store_of(3, |key| if key == second { first } else { key });
        assert_eq!(build(&store, true), Some(Value::Int(first)));
    }
}

#[test]
fn only_the_newest_versions_can_be_duplicates() {
    let store = store_of(2, |key| if key % 1000 == 1 { 1 } else { key });
    let mut reader = begin(&store);
    let _snapshot = reader.start_statement(Access::Read);
    let give_up = |key: i64| commit(&store, |transaction| assert!(add(transaction, T, key, -key - 9).unwrap()));
    for key in [1, 2001, 3001, 4001, 5001, 6001, 8001] {
        give_up(key);
    }
    assert_eq!(build(&store, true), Some(Value::Int(1)));
    give_up(7001);
    assert_eq!(build(&store, true), None);
}
