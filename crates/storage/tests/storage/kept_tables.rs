//! Tables whose writes are not logged: a restart finds them as the last checkpoint left them.

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, LockMode, Store, Transaction};
use weir_types::{Interrupt, error};

use crate::fixture::*;

const KEEPER: u32 = 7;

/// `T` is kept, and has one logged row. `U` is not.
fn kept_store(disk: &SimulatedDisk) -> Store {
    let store = open(disk);
    [T, U].into_iter().for_each(|id| create(&store, id));
    commit(&store, |transaction| insert(transaction, T, -1, 0).unwrap());
    store.table(T).unwrap().set_keeper(Some((KEEPER, error!(OBJECT_IN_USE, "it is kept"))));
    store
}

fn as_keeper(store: &Store, work: impl FnOnce(&mut Transaction)) {
    commit(store, |transaction| {
        transaction.act_as_keeper(KEEPER, false);
        work(transaction);
    });
}

fn checkpoint(store: &Store) {
    store.checkpoint(&Interrupt::default()).unwrap();
}

fn recovered(disk: &SimulatedDisk) -> Pairs {
    read(&open(&disk.copy()), T)
}

/// Gives `T` a group with one row.
fn add_small_group(store: &Store, key: i64) {
    as_keeper(store, |transaction| {
        load(transaction, T, key..key + 4200).unwrap();
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        let all = records(&table, &transaction.start_statement(Access::Write));
        all.iter().filter(|it| int(it, 0) > key).for_each(|it| transaction.delete(&table, it.id()).unwrap());
    });
}

#[test]
fn only_its_keeper_writes_it_and_a_confined_keeper_nothing_else() {
    let store = kept_store(&SimulatedDisk::default());
    let mut transaction = begin(&store);
    assert_eq!(code(insert(&mut transaction, T, 1, 0)), "55006");
    assert_eq!(code(transaction.truncate(T)), "55006");
    assert_eq!(code(transaction.redefine(T, pair_table())), "55006");
    transaction.act_as_keeper(KEEPER + 1, false);
    assert_eq!(code(insert(&mut transaction, T, 1, 0)), "55006");
    transaction.act_as_keeper(KEEPER, true);
    insert(&mut transaction, T, 1, 0).unwrap();
    assert_eq!(code(insert(&mut transaction, U, 1, 0)), "42501");
    assert_eq!(code(transaction.truncate(U)), "42501");
}

#[test]
fn a_restart_takes_back_writes_and_truncations_since_the_last_checkpoint() {
    let disk = SimulatedDisk::default();
    let store = kept_store(&disk);
    as_keeper(&store, |transaction| {
        assert_eq!(add(transaction, T, -1, 5), Ok(true));
        [T, U].into_iter().for_each(|id| insert(transaction, id, 1, 1).unwrap());
    });
    assert_eq!((recovered(&disk), read(&open(&disk.copy()), U)), ([(-1, 0)].into(), [(1, 1)].into()));
    checkpoint(&store);
    as_keeper(&store, |transaction| {
        transaction.truncate(T).unwrap();
        insert(transaction, T, 2, 2).unwrap();
    });
    assert_eq!(code(insert(&mut begin(&store), T, 3, 0)), "55006", "it is still kept");
    assert_eq!(recovered(&disk), [(-1, 5), (1, 1)].into());
    checkpoint(&store);
    assert_eq!(recovered(&disk), [(2, 2)].into());
}

#[test]
fn its_groups_move_unlogged_and_can_be_written_where_a_checkpoint_has_them() {
    let disk = SimulatedDisk::default();
    let store = kept_store(&disk);
    (0..2).for_each(|key| add_small_group(&store, key));
    checkpoint(&store);
    let saved = read(&store, T);
    (2..4).for_each(|key| add_small_group(&store, key));
    store.merge(T, &Interrupt::default()).unwrap();
    store.wait_durable(store.committed()).unwrap();
    assert_eq!(store.table(T).unwrap().statistics().moved_rows, 4);
    assert_eq!(recovered(&disk), saved);

    checkpoint(&store);
    store.table(T).unwrap().set_keeper(None);
    commit(&store, |transaction| {
        assert_eq!((add(transaction, T, 3, 1), delete(transaction, T, 0)), (Ok(true), Ok(true)))
    });
    assert_eq!(recovered(&disk), read(&store, T));
}
