//! DDL is private until its commit, and leaves nothing if it is rolled back.

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, IndexDefinition, IndexId, IndexKey, KeyRange, LockMode, TableDefinition, WriteError};
use weir_types::{Interrupt, Numeric, Type};

use crate::fixture::*;

fn value_index(id: u32, unique: bool) -> IndexDefinition {
    IndexDefinition {
        id: IndexId(id),
        unique,
        deferrable: false,
        style: Default::default(),
        key: IndexKey::Columns(vec![1]),
    }
}

#[test]
fn a_rollback_undoes_every_kind_of_ddl() {
    let store = keyed_store(&[(1, 1)]);
    let mut transaction = begin(&store);
    transaction.create_table(U, pair_table()).unwrap();
    transaction.put_object(5, b"five").unwrap();
    assert_eq!(code(begin(&store).table(U, LockMode::AccessShare)), "42P01");
    assert!(!transaction.wrote(T));
    insert(&mut transaction, T, 2, 2).unwrap();
    transaction.truncate(T).unwrap();
    transaction.drop_index(T, KEY).unwrap();
    insert(&mut transaction, T, 1, 7).unwrap();
    assert!(transaction.wrote(T));
    assert_eq!(read_in(&mut transaction, T), Ok([(1, 7)].into()));
    transaction.drop_table(T).unwrap();
    assert_eq!(code(read_in(&mut transaction, T)), "42P01");
    drop(transaction);
    assert_eq!((read(&store, T), store.objects().len(), store.table(U).is_none()), ([(1, 1)].into(), 0, true));
    assert_eq!(code(insert(&mut begin(&store), T, 1, 0)), "23505");
    insert(&mut begin(&store), T, 2, 0).unwrap();
}

#[test]
fn two_indexes_can_be_built_at_once_while_writers_wait() {
    let store = keyed_store(&[(1, 10), (2, 20)]);
    let old = begin(&store).start_statement(Access::Read);
    commit(&store, |transaction| assert_eq!(add(transaction, T, 1, 5), Ok(true)));
    let (mut first, mut second) = (begin(&store), begin(&store));
    first.create_index(T, value_index(2, true)).unwrap();
    second.create_index(T, value_index(3, false)).unwrap();
    assert_eq!(code(insert(&mut impatient(&store), T, 3, 30)), "57014");
    first.commit().unwrap();
    second.commit().unwrap();
    assert_eq!(code(insert(&mut begin(&store), T, 3, 15)), "23505");
    for index in [2, 3] {
        let mut scan = store.table(T).unwrap().seek(&old, IndexId(index), KeyRange::equal(&[10.into()])).unwrap();
        assert_eq!(scan.advance().unwrap().map(pair), Some((1, 10)), "an older snapshot can use the new index");
    }
}

#[test]
fn a_unique_index_is_refused_only_for_live_duplicates() {
    let store = keyed_store(&[(1, 10), (2, 10)]);
    let mut transaction = begin(&store);
    assert_eq!(code(transaction.create_index(T, value_index(2, true))), "23505");
    delete(&mut transaction, T, 2).unwrap();
    transaction.create_index(T, value_index(2, true)).unwrap();
}

#[test]
fn ddl_objects_and_ids_come_back_from_the_log_and_from_a_checkpoint() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    let (dropped, unlogged) = (weir_storage::TableId(3), U);
    create(&store, T);
    create(&store, dropped);
    create_as(&store, unlogged, TableDefinition { logged: false, ..pair_table() });
    let id = store.next_id();
    commit(&store, |transaction| {
        [T, dropped, unlogged].into_iter().for_each(|table| insert(transaction, table, 1, 1).unwrap());
        transaction.truncate(T).unwrap();
        insert(transaction, T, 2, 2).unwrap();
        transaction.drop_table(dropped).unwrap();
        [(id, "old"), (9, "gone"), (id, "new")]
            .into_iter()
            .for_each(|(id, text)| transaction.put_object(id, text.as_bytes()).unwrap());
        transaction.delete_object(9).unwrap();
    });
    let logged = disk.copy();
    store.checkpoint(&Interrupt::default()).unwrap();
    for store in [open(&logged), open(&disk.copy())] {
        assert_eq!((read(&store, T), read(&store, unlogged)), ([(2, 2)].into(), Pairs::new()));
        assert_eq!((store.table(T).unwrap().rows(), store.table(dropped).is_none()), (1, true));
        assert_eq!(store.objects(), [(id, b"new"[..].into())]);
        assert!(store.next_id() > id);
    }
}

#[test]
fn a_duplicate_has_the_key_of_the_row_being_written() {
    let mut transaction = begin(&keyed_store(&[]));
    transaction.create_table(U, TableDefinition::table(vec![Type::NUMERIC])).unwrap();
    transaction.create_index(U, key_index()).unwrap();
    let table = transaction.table(U, LockMode::RowExclusive).unwrap();
    let holder = transaction.insert(&table, [Numeric::new(10, 1).into()].into()).unwrap();
    let refused = transaction.insert(&table, [Numeric::new(100, 2).into()].into());
    let Err(WriteError::Duplicate(duplicate)) = refused else { panic!("it went in") };
    assert_eq!((duplicate.row, &*duplicate.key[0].to_string()), (holder, "1.00"));
}

#[test]
fn the_oldest_broken_key_is_reported_in_whatever_order_indexes_were_restored() {
    let store = keyed_store(&[(1, 1)]);
    store.restore_index(T, value_index(2, true)).unwrap();
    store.restore_index(T, key_index()).unwrap();
    let Err(WriteError::Duplicate(duplicate)) = insert(&mut begin(&store), T, 1, 1) else { panic!("it went in") };
    assert_eq!(duplicate.index, KEY);
}
