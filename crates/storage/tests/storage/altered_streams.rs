//! Adding a column to a stream, which moves its hidden columns under readers that hold no lock.

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, LockMode, Store, Transaction};
use weir_types::{Interrupt, Type, Value};

use crate::fixture::*;

const ROWS: i64 = 4200;

/// Keys are offsets. Rows lie in a saved base, in a bulk load and in the delta.
fn filled(disk: &SimulatedDisk) -> Store {
    let store = open(disk);
    create_as(&store, T, pair_stream(None));
    commit(&store, |transaction| (1..10).for_each(|key| insert(transaction, T, key, 0).unwrap()));
    store.merge(T, &Interrupt::default()).unwrap();
    store.checkpoint(&Interrupt::default()).unwrap();
    commit(&store, |transaction| {
        insert(transaction, T, 10, 0).unwrap();
        load(transaction, T, 11..ROWS + 1).unwrap();
    });
    store
}

fn widen(transaction: &mut Transaction, fill: &str) {
    transaction.add_column(T, Type::Text, fill.into()).unwrap();
}

/// The first `ROWS` rows have `fills`, and later ones their own text.
#[track_caller]
fn check(store: &Store, rows: i64, fills: &[&str]) {
    let table = store.table(T).unwrap();
    let records = records(&table, &begin(store).start_statement(Access::Read));
    assert_eq!((records.len() as i64, table.types().len()), (rows, fills.len() + 6));
    for record in records {
        let (key, values) = (int(&record, 0), record.values());
        let (added, hidden) = values[2..].split_at(fills.len());
        let expected = fills.iter().map(|fill| Value::from(if key > ROWS { "own" } else { *fill }));
        assert!(added.iter().cloned().eq(expected), "{record:?}");
        assert!(
            matches!(hidden, [Value::Int(_), offset, Value::TimestampTz(_), Value::Bool(false)] if *offset == values[0])
        );
    }
}

#[track_caller]
fn check_always(disk: &SimulatedDisk, store: &Store, rows: i64, fills: &[&str]) {
    check(store, rows, fills);
    check(&open(&disk.copy()), rows, fills);
    store.checkpoint(&Interrupt::default()).unwrap();
    check(&open(&disk.copy()), rows, fills);
    store.merge(T, &Interrupt::default()).unwrap();
    check(store, rows, fills);
}

#[test]
fn a_new_column_goes_before_the_hidden_ones() {
    let disk = SimulatedDisk::default();
    let store = filled(&disk);
    commit(&store, |transaction| widen(transaction, "a"));
    check_always(&disk, &store, ROWS, &["a"]);

    // Its groups were saved with fewer columns than it has.
    let disk = disk.copy();
    let store = open(&disk);
    commit(&store, |transaction| {
        widen(transaction, "b");
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        transaction.insert(&table, [Value::Int(ROWS + 1), Value::Null, "own".into(), "own".into()].into()).unwrap();
    });
    check_always(&disk, &store, ROWS + 1, &["a", "b"]);
}

#[test]
fn merges_checkpoints_and_estimates_go_on_beside_a_column_that_may_be_rolled_back() {
    for commits in [false, true] {
        let disk = SimulatedDisk::default();
        let store = filled(&disk);
        let mut altering = begin(&store);
        widen(&mut altering, "a");
        assert_eq!(store.table(T).unwrap().column_statistics(3).unwrap().max, Some(Value::Int(ROWS)));
        store.checkpoint(&Interrupt::default()).unwrap();
        store.merge(T, &Interrupt::default()).unwrap();
        check(&open(&disk.copy()), ROWS, &[]);
        match commits {
            true => store.wait_durable(altering.commit().unwrap()).unwrap(),
            false => drop(altering),
        }
        check_always(&disk, &store, ROWS, if commits { &["a"] } else { &[] });
    }
}

#[test]
fn a_follower_that_is_behind_finds_the_hidden_columns() {
    let store = filled(&SimulatedDisk::default());
    commit(&store, |transaction| {
        drop(
            transaction
                .create_view(U, Vec::new(), &[T], weir_storage::ViewNeeds { keeps_state: false, ..Default::default() })
                .unwrap(),
        )
    });
    commit(&store, |transaction| insert(transaction, T, ROWS + 1, 0).unwrap());
    commit(&store, |transaction| widen(transaction, "a"));
    let (mut follower, mut offsets) = (store.follow(U).unwrap(), Vec::new());
    for _ in 0..2 {
        let step = follower.next().unwrap();
        let mut changes = step.changes(T);
        while let Some(change) = changes.advance().unwrap() {
            offsets.extend(change.new.and_then(|record| record.hidden(1).as_int()));
        }
        step.finish(None);
    }
    assert_eq!(offsets, Vec::from_iter(1..=ROWS + 1));
}
