//! Adding and dropping columns, under rollback, merges, checkpoints, recovery and live views.

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, LockMode, Store, TableDefinition, TableId, Transaction};
use weir_types::{Interrupt, Type, Value};

use crate::fixture::*;
use crate::summing_view::{SummingView, sums};

/// 5000 rows in a base and one in the delta.
fn filled(disk: &SimulatedDisk) -> Store {
    let store = open(disk);
    create(&store, T);
    commit(&store, |transaction| load(transaction, T, 0..5000).unwrap());
    commit(&store, |transaction| insert(transaction, T, 5000, 0).unwrap());
    store
}

fn rows(store: &Store, keys: [i64; 2]) -> [Vec<Value>; 2] {
    let mut transaction = begin(store);
    let table = transaction.table(T, LockMode::AccessShare).unwrap();
    let snapshot = transaction.start_statement(Access::Read);
    keys.map(|key| find(&table, &snapshot, key).unwrap().values()[2..].to_vec())
}

fn insert_wide(transaction: &mut Transaction, key: i64, third: Value) {
    let table = transaction.table(T, LockMode::RowExclusive).unwrap();
    transaction.insert(&table, [key.into(), 1.into(), third].into()).unwrap();
}

fn checkpoint(store: &Store) {
    store.checkpoint(&Interrupt::default()).unwrap();
}

#[test]
fn an_added_column_is_read_from_the_log_and_from_groups_saved_before_it() {
    let disk = SimulatedDisk::default();
    let store = filled(&disk);
    checkpoint(&store);
    let old = begin(&store).start_statement(Access::Read);
    commit(&store, |transaction| {
        insert(transaction, T, 5001, 0).unwrap();
        transaction.add_column(T, Type::Text, "old".into()).unwrap();
        insert_wide(transaction, 5002, "new".into());
    });
    assert_eq!(find(&store.table(T).unwrap(), &old, 5000).unwrap().get(2), "old".into());
    let logged = disk.copy();
    checkpoint(&store);
    for store in [open(&logged), open(&disk.copy()), store] {
        assert_eq!(rows(&store, [7, 5000]), [["old".into()], ["old".into()]]);
        assert_eq!(rows(&store, [5001, 5002]), [["old".into()], ["new".into()]]);
        assert_eq!(store.table(T).unwrap().rows(), 5003);
    }
}

#[test]
fn a_column_that_is_rolled_back_leaves_nothing_in_merges_or_checkpoints() {
    let disk = SimulatedDisk::default();
    let store = filled(&disk);
    let mut transaction = begin(&store);
    transaction.add_column(T, Type::Text, "gone".into()).unwrap();
    transaction.drop_column(T, 1).unwrap();
    insert_wide(&mut transaction, 5001, "gone".into());
    store.merge(T, &Default::default()).unwrap();
    checkpoint(&store);
    drop(transaction);
    assert_eq!(rows(&store, [7, 5000]), [[], []]);
    commit(&store, |transaction| drop(transaction.add_column(T, Type::Int4, 3.into()).unwrap()));
    checkpoint(&store);
    for store in [open(&disk.copy()), store] {
        assert_eq!(rows(&store, [7, 5000]), [[3.into()], [3.into()]]);
        assert_eq!((read(&store, T).len(), read(&store, T)[&7]), (5001, scrambled(7)));
    }
}

#[test]
fn a_dropped_column_gives_its_memory_back() {
    let disk = SimulatedDisk::default();
    let store = filled(&disk);
    checkpoint(&store);
    let before = store.table(T).unwrap().statistics().memory_bytes;
    commit(&store, |transaction| drop(transaction.drop_column(T, 1).unwrap()));
    let logged = disk.copy();
    checkpoint(&store);
    for store in [open(&logged), open(&disk.copy()), store] {
        store.merge(T, &Default::default()).unwrap();
        let (table, snapshot) = (store.table(T).unwrap(), begin(&store).start_statement(Access::Read));
        assert_eq!(find(&table, &snapshot, 7).unwrap().values(), [7.into(), Value::Null]);
        assert!(table.statistics().memory_bytes < before + 2000);
    }
}

#[test]
fn a_live_view_goes_on_over_changed_columns() {
    const V: TableId = TableId(10);
    let store = keyed_store(&[(1, 1), (2, 2)]);
    let mut view = SummingView::create(&store, V, &[T], false);
    assert_eq!(view.step(), Some(2));
    commit(&store, |transaction| {
        add(transaction, T, 1, 5).unwrap();
        transaction.add_column(T, Type::Bool, true.into()).unwrap();
        insert_wide(transaction, 3, false.into());
    });
    assert_eq!(view.step(), Some(2));
    assert_eq!(read(&store, V), sums([&read(&store, T)]));
}

#[test]
fn a_redefined_table_is_filled_from_its_old_rows() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    commit(&store, |transaction| insert(transaction, T, 1, 2).unwrap());
    commit(&store, |transaction| {
        let old = transaction.table(T, LockMode::AccessExclusive).unwrap();
        let snapshot = transaction.start_statement(Access::Write);
        let new = transaction.redefine(T, TableDefinition::table(vec![Type::Int8, Type::Text])).unwrap();
        for (key, value) in pairs(&old, &snapshot) {
            transaction.insert(&new, [key.into(), value.to_string().into()].into()).unwrap();
        }
    });
    let store = open(&disk.copy());
    let found = records(&store.table(T).unwrap(), &begin(&store).start_statement(Access::Read));
    assert_eq!(found.iter().map(|record| record.values()).collect::<Vec<_>>(), [[1.into(), "2".into()]]);
}
