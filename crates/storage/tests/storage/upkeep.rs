//! Merges past long snapshots, and compaction: what they free, and that nobody can tell that they have run.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::{Access, Isolation, KeyRange, LockMode, Options, Snapshot, Statistics, Store, TableId, Transaction};
use weir_types::{Budget, Interrupt};

use crate::fixture::*;
use crate::model::random_statement;
use crate::summing_view::{SummingView, sums};

const V: TableId = TableId(10);
/// The fewest rows that make a group of their own.
const LOADED: i64 = 4096;

fn statistics(store: &Store) -> Statistics {
    store.table(T).unwrap().statistics()
}

fn repeatable(store: &Store) -> (Transaction, Snapshot) {
    let mut transaction = begin(store);
    transaction.set_isolation(Isolation::RepeatableRead);
    let snapshot = transaction.start_statement(Access::Read);
    (transaction, snapshot)
}

fn by_index(store: &Store, snapshot: &Snapshot) -> Vec<(i64, i64)> {
    let mut scan = store.table(T).unwrap().seek(snapshot, KEY, KeyRange::equal(&[])).unwrap();
    std::iter::from_fn(|| scan.advance().unwrap().map(pair)).collect()
}

fn check(store: &Store, snapshot: &Snapshot, model: &Pairs) {
    assert_eq!(&pairs(&store.table(T).unwrap(), snapshot), model);
    assert_eq!(by_index(store, snapshot), Vec::from_iter(model.clone()));
}

/// Adds a group that has only `keys` left.
fn add_sparse_group(store: &Store, keys: std::ops::Range<i64>) {
    commit(store, |transaction| {
        let table = transaction.table(T, LockMode::RowExclusive).unwrap();
        let before = pairs(&table, &transaction.start_statement(Access::Write)).len();
        load(transaction, T, keys.start..keys.start + LOADED).unwrap();
        let all = records(&table, &transaction.start_statement(Access::Write));
        all[before + keys.count()..].iter().for_each(|record| transaction.delete(&table, record.id()).unwrap());
    });
}

#[test]
fn memory_stays_level_beside_a_long_snapshot() {
    let budget = Budget::unlimited();
    let store = Store::in_memory(Options { budget: budget.clone(), ..manual() }).unwrap();
    create(&store, T);
    commit(&store, |transaction| load(transaction, T, 0..5000).unwrap());
    let (old, model) = (begin(&store).start_statement(Access::Read), read(&store, T));
    let mut sizes = Vec::new();
    for round in 0..10 {
        let keys = round * 500..(round + 1) * 500;
        commit(&store, |transaction| keys.for_each(|key| assert_eq!(add(transaction, T, key, 1), Ok(true))));
        store.merge(T, &Default::default()).unwrap();
        assert_eq!(statistics(&store).delta_rows, 0);
        sizes.push(budget.used());
    }
    assert!(sizes.iter().all(|size| *size == sizes[0]), "{sizes:?}");
    check(&store, &old, &model);
    drop(old);
    store.merge(T, &Default::default()).unwrap();
    assert!(budget.used() < sizes[0] - 20_000);
}

#[test]
fn a_snapshot_that_a_merge_has_passed_still_finds_its_conflicts_and_its_keys() {
    let store = keyed_store(&[(1, 1), (2, 2), (3, 3), (4, 4)]);
    let ((mut first, old), model) = (repeatable(&store), read(&store, T));
    commit(&store, |transaction| assert_eq!(add(transaction, T, 1, 10), Ok(true)));
    let (mut second, _) = repeatable(&store);
    commit(&store, |transaction| {
        assert_eq!(change(transaction, T, 2, |value| Some((20, value))), Ok(true));
        assert_eq!(delete(transaction, T, 3), Ok(true));
    });
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(statistics(&store).delta_rows, 0);
    check(&store, &old, &model);
    assert_eq!([1, 2, 3].map(|key| code(add(&mut first, T, key, 1))), ["40001"; 3]);
    assert_eq!(add(&mut first, T, 4, 1), Ok(true));
    assert_eq!((add(&mut second, T, 1, 1), code(add(&mut second, T, 2, 1))), (Ok(true), "40001".into()));
    commit(&store, |transaction| [2, 3].into_iter().for_each(|key| insert(transaction, T, key, 0).unwrap()));
}

#[test]
fn the_background_merges_past_a_long_snapshot() {
    let store = Store::in_memory(Options::default()).unwrap();
    create(&store, T);
    let old = begin(&store).start_statement(Access::Read);
    commit(&store, |transaction| load(transaction, T, 0..2000).unwrap());
    eventually(|| statistics(&store).delta_rows == 0);
    check(&store, &old, &Pairs::new());
}

#[test]
fn the_background_compacts_what_a_queue_leaves_behind() {
    let store = Store::in_memory(Options::default()).unwrap();
    create(&store, T);
    (0..4).for_each(|group| add_sparse_group(&store, group..group + 1));
    eventually(|| statistics(&store).groups == 1);
    assert!(statistics(&store).memory_bytes < 1000);
    assert_eq!(read(&store, T), (0..4).map(|key| (key, scrambled(key))).collect());
}

#[test]
fn a_serializable_transaction_does_not_conflict_with_a_move() {
    let store = keyed_store(&[]);
    (0..4).for_each(|group| add_sparse_group(&store, group..group + 1));
    let mut transaction = begin(&store);
    transaction.set_isolation(Isolation::Serializable);
    drop(transaction.start_statement(Access::Read));
    store.merge(T, &Default::default()).unwrap();
    assert_eq!((statistics(&store).moved_rows, read_in(&mut transaction, T).unwrap().len()), (4, 4));
    assert_eq!(add(&mut transaction, T, 2, 1), Ok(true));
    transaction.commit().unwrap();
}

#[test]
fn a_move_is_no_change_to_snapshots_writers_views_or_taps() {
    let store = keyed_store(&[]);
    (0..4).for_each(|group| add_sparse_group(&store, group * 10..group * 10 + 5));
    let mut view = SummingView::create(&store, V, &[T], false);
    assert_eq!(view.step(), Some(20));
    let (mut tap, mut model) = (store.tap(T).unwrap(), read(&store, T));
    let (mut writer, old) = repeatable(&store);

    let mut reader = begin(&store);
    reader.table(T, LockMode::AccessShare).unwrap();
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(statistics(&store).groups, 4, "it gives way to whoever may hold a row's id");
    drop(reader);
    store.merge(T, &Default::default()).unwrap();
    assert_eq!((statistics(&store).groups, statistics(&store).moved_rows, statistics(&store).rows), (1, 20, 20));
    check(&store, &old, &model);

    assert_eq!((add(&mut writer, T, 31, 1), code(insert(&mut writer, T, 4, 0))), (Ok(true), "23505".into()));
    let position = writer.commit().unwrap();
    *model.get_mut(&31).unwrap() += 1;
    assert_eq!((view.step(), tap.next().unwrap().position()), (Some(1), position));
    assert_eq!((read(&store, V), read(&store, T)), (sums([&model]), model));
}

#[test]
fn a_move_is_replayed_under_a_live_view() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    let mut view = SummingView::create(&store, V, &[T], false);
    (0..2).for_each(|group| add_sparse_group(&store, group * 10..group * 10 + 5));
    store.checkpoint(&Interrupt::default()).unwrap();
    (2..4).for_each(|group| add_sparse_group(&store, group * 10..group * 10 + 5));
    while store.table(V).unwrap().progress().unwrap().lag > 0 {
        view.step();
    }
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(statistics(&store).groups, 1);
    commit(&store, |transaction| {
        assert_eq!((add(transaction, T, 1, 7), delete(transaction, T, 32)), (Ok(true), Ok(true)))
    });
    let (logged, model) = (disk.copy(), read(&store, T));
    store.checkpoint(&Interrupt::default()).unwrap();
    for store in [open(&logged), open(&disk.copy())] {
        let follower = SummingView::follow(&store, V, &[T]).spawn();
        assert_eq!((read(&store, V), statistics(&store).rows), (sums([&model]), 19));
        check(&store, &begin(&store).start_statement(Access::Read), &model);
        drop(store);
        follower.join().unwrap();
    }
}

#[test]
fn random_histories_with_moves_match_a_map_at_old_snapshots_and_after_restarts() {
    let mut moved = 0;
    for seed in 0..3 {
        let (mut rng, disk) = (Rng::with_seed(seed), SimulatedDisk::default());
        let store = open(&disk);
        create(&store, T);
        let (mut model, mut readers, mut keys) = (Pairs::new(), Vec::new(), 10);
        for round in 0..100 {
            if round % 10 == 0 {
                add_sparse_group(&store, keys..keys + 10);
                model.extend((keys..keys + 10).map(|key| (key, scrambled(key))));
                keys += 10;
            }
            commit(&store, |transaction| random_statement(&mut rng, transaction, &mut model, keys));
            match rng.u8(..12) {
                0..4 => store.merge(T, &Default::default()).unwrap(),
                4 => readers.push((begin(&store).start_statement(Access::Read), model.clone())),
                5 | 6 if !readers.is_empty() => drop(readers.swap_remove(rng.usize(..readers.len()))),
                7 => store.checkpoint(&Interrupt::default()).unwrap(),
                8 => assert_eq!(read(&open(&disk.copy()), T), model),
                _ => {}
            }
            readers.iter().for_each(|(snapshot, model)| check(&store, snapshot, model));
        }
        check(&store, &begin(&store).start_statement(Access::Read), &model);
        moved += statistics(&store).moved_rows;
    }
    assert!(moved > 50);
}

#[test]
fn merges_moves_and_checkpoints_beside_transfers_keep_the_total() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    (0..12).for_each(|group| add_sparse_group(&store, group * 10..group * 10 + 10));
    let total = |rows: &Pairs| (rows.len(), rows.values().sum::<i64>());
    let (expected, is_over) = (total(&read(&store, T)), AtomicBool::new(false));
    let transfer = |rng: &mut Rng| {
        let (from, to) = (rng.i64(0..60), rng.i64(60..120));
        commit(&store, |transaction| {
            assert_eq!((add(transaction, T, from, -5), add(transaction, T, to, 5)), (Ok(true), Ok(true)))
        });
    };
    thread::scope(|scope| {
        for seed in 0..2 {
            let (mut rng, is_over, transfer) = (Rng::with_seed(seed), &is_over, &transfer);
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    transfer(&mut rng);
                    thread::sleep(std::time::Duration::from_micros(rng.u64(..3000)));
                }
            });
        }
        let upkeep = scope.spawn(|| (0..200).for_each(|_| store.merge(T, &Default::default()).unwrap()));
        let audit = scope.spawn(|| {
            while !is_over.load(SeqCst) {
                let (mut reader, snapshot) = repeatable(&store);
                store.checkpoint(&Interrupt::default()).unwrap();
                reader.table(T, LockMode::AccessShare).unwrap();
                let rows = pairs(&store.table(T).unwrap(), &snapshot);
                assert_eq!((total(&rows), by_index(&store, &snapshot)), (expected, Vec::from_iter(rows)));
                drop((reader, snapshot));
                assert_eq!(total(&read(&open(&disk.copy()), T)), expected);
            }
        });
        let outcome = upkeep.join();
        is_over.store(true, SeqCst);
        outcome.and(audit.join()).unwrap();
    });
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(total(&read(&store, T)), expected);
    assert!(statistics(&store).groups < 4);
}
