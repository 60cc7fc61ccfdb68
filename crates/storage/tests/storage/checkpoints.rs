//! Checkpoints: exact beside writers, no larger than the changes, and what they let go.

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::{Options, Store};
use weir_types::Interrupt;

use crate::concurrency::{open_accounts, transfers};
use crate::fixture::*;

fn checkpoint(store: &Store) {
    store.checkpoint(&Interrupt::default()).unwrap();
}

#[test]
fn a_checkpoint_beside_writers_is_a_snapshot() {
    let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(1));
    let store = open(&disk);
    open_accounts(&store);
    let expected = transfers(&store, 300, || {
        store.merge(T, &Default::default()).unwrap();
        checkpoint(&store);
        let durable = store.durable();
        let recovered = open(&disk.crash(&mut rng));
        assert!(recovered.committed() >= durable);
        assert_eq!(read(&recovered, T).values().sum::<i64>(), 0);
    });
    assert_eq!(read(&open(&disk.crash(&mut rng)), T), expected);
}

#[test]
fn only_changed_columns_are_written_and_sparse_files_go() {
    let disk = SimulatedDisk::default();
    let mut store = open(&disk);
    create(&store, T);
    commit(&store, |transaction| {
        (0..3).for_each(|group| load(transaction, T, group * 4100..(group + 1) * 4100).unwrap())
    });
    checkpoint(&store);
    let sizes = || disk.names("data").iter().map(|name| disk.read(name).len() as u64).collect::<Vec<_>>();
    let whole = sizes()[0];
    assert_eq!(store.table(T).unwrap().statistics().disk_bytes, whole - 32);
    drop(store);
    store = open(&disk);

    commit(&store, |transaction| assert_eq!(delete(transaction, T, 5), Ok(true)));
    store.merge(T, &Default::default()).unwrap();
    checkpoint(&store);
    assert!(matches!(sizes()[..], [old, new] if old == whole && new < whole / 2), "{:?}", sizes());
    commit(&store, |transaction| assert_eq!(change(transaction, T, 5000, |value| Some((-1, value))), Ok(true)));
    checkpoint(&store);
    assert!(sizes()[sizes().len() - 1] < whole / 6 + 100, "only the smaller of two columns has changed: {:?}", sizes());
    commit(&store, |transaction| assert_eq!(delete(transaction, T, 5001), Ok(true)));
    checkpoint(&store);
    assert_eq!(disk.names("data"), ["data-0000000002", "data-0000000004"]);
    assert_eq!(read(&open(&disk.copy()), T), read(&store, T));

    commit(&store, |transaction| transaction.drop_table(T).unwrap());
    checkpoint(&store);
    assert!(sizes().is_empty());
}

#[test]
fn endless_updates_beside_a_long_snapshot_leave_the_disk_level() {
    let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(2));
    let store = open(&disk);
    create(&store, T);
    commit(&store, |transaction| {
        (0..4).for_each(|group| load(transaction, T, group * 4100..(group + 1) * 4100).unwrap())
    });
    checkpoint(&store);
    let (data, _long) = (
        || disk.names("data").iter().map(|name| disk.read(name).len()).sum::<usize>(),
        begin(&store).start_statement(weir_storage::Access::Read),
    );
    let whole = data();
    for _ in 0..30 {
        commit(&store, |transaction| assert_eq!(add(transaction, T, rng.i64(0..16_400), 1), Ok(true)));
        checkpoint(&store);
        assert!(data() < 2 * whole + 1000 && disk.names("log").len() == 1, "{:?}", disk.names(""));
    }
    assert_eq!(read(&open(&disk.copy()), T), read(&store, T));
}

#[test]
fn a_data_file_that_is_damaged_while_open_is_written_again() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    [T, U].into_iter().for_each(|id| create(&store, id));
    commit(&store, |transaction| load(transaction, T, 0..4100).and_then(|()| load(transaction, U, 0..9000)).unwrap());
    checkpoint(&store);
    weir_storage::Disk::open(&disk, "data-0000000001").unwrap().write_at(200, b"rot").unwrap();
    commit(&store, |transaction| transaction.drop_table(U).unwrap());
    let error = store.checkpoint(&Interrupt::default()).unwrap_err();
    assert!(error.message.contains("\"data-0000000001\" is damaged: at byte"), "{error}");
    checkpoint(&store);
    assert_eq!(read(&open(&disk.copy()), T), read(&store, T));
}

#[test]
fn the_log_is_kept_for_a_large_transaction_that_is_still_open() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    let mut large = begin(&store);
    load(&mut large, T, 0..20_000).unwrap();
    commit(&store, |transaction| {
        insert(transaction, T, -1, 0).unwrap();
        transaction.put_object(1, &vec![1; 300_000]).unwrap();
    });
    checkpoint(&store);
    assert_eq!(disk.names("log").len(), 2);
    store.wait_durable(large.commit().unwrap()).unwrap();
    assert_eq!(open(&disk.copy()).table(T).unwrap().rows(), 20_001);
    checkpoint(&store);
    assert_eq!(disk.names("log"), ["log-0000000002"]);
}

#[test]
fn a_long_log_starts_a_checkpoint() {
    let disk = SimulatedDisk::default();
    let store = Store::open(disk.clone(), Options { checkpoint_bytes: 100_000, ..Options::default() }).unwrap();
    let first = disk.read("manifest");
    commit(&store, |transaction| transaction.put_object(1, &vec![1; 300_000]).unwrap());
    eventually(|| disk.read("manifest").len() > first.len() + 300_000);
    assert_eq!(open(&disk.copy()).objects(), store.objects());
}

#[test]
fn the_end_of_a_large_transaction_starts_a_checkpoint() {
    let disk = SimulatedDisk::default();
    let store = Store::open(disk.clone(), Options { checkpoint_bytes: 300_000, ..Options::default() }).unwrap();
    let mut large = begin(&store);
    large.put_object(1, &vec![1; 1_500_000]).unwrap();
    checkpoint(&store);
    assert!(disk.names("log").len() >= 6);
    drop(large);
    eventually(|| disk.names("log").len() <= 4);
}

#[test]
fn restarts_leave_no_trail_of_small_groups() {
    let disk = SimulatedDisk::default();
    create(&open(&disk), T);
    for key in 0..6 {
        let store = open(&disk);
        commit(&store, |transaction| insert(transaction, T, key, 0).unwrap());
        if key % 2 == 0 {
            store.close().unwrap();
        }
    }
    let store = open(&disk);
    let parts = store.table(T).unwrap().parts(&begin(&store).start_statement(weir_storage::Access::Read));
    assert_eq!(parts.iter().map(|part| part.rows()).collect::<Vec<_>>(), [6]);
}
