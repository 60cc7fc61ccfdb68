//! Batches, their hidden columns, and retention.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, LockMode, Options, Store, TableKind};
use weir_types::{Clock, Interrupt, MICROS_PER_SECOND, Timestamp};

use crate::fixture::*;

/// In seconds.
#[derive(Default)]
pub struct SetClock(pub AtomicI64);

impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.load(SeqCst) * MICROS_PER_SECOND)
    }
}

/// Each row's `_offset`, key, `_batch` and `_time` in seconds, in that order.
fn events(store: &Store) -> Vec<[i64; 4]> {
    let records = records(&store.table(T).unwrap(), &begin(store).start_statement(Access::Read));
    let seconds = |record: &weir_storage::Record| record.get(4).as_timestamp().unwrap().0 / MICROS_PER_SECOND;
    let mut events: Vec<_> =
        records.iter().map(|record| [int(record, 3), int(record, 0), int(record, 2), seconds(record)]).collect();
    events.sort_unstable();
    events
}

#[test]
fn offsets_follow_the_commits_with_no_gaps() {
    let (disk, clock) = (SimulatedDisk::default(), Arc::new(SetClock(50.into())));
    let store = Store::open(disk.clone(), Options { clock: clock.clone(), ..manual() }).unwrap();
    create_as(&store, T, pair_stream(None));
    let (mut slow, mut lost) = (begin(&store), begin(&store));
    insert(&mut slow, T, 2, 0).unwrap();
    insert(&mut lost, T, -1, 0).unwrap();
    let first = commit(&store, |transaction| insert(transaction, T, 1, 0).unwrap()).0 as i64;
    assert_eq!(code(insert(&mut slow, T, 1, 0)), "23505");
    load(&mut slow, T, 3..4200).unwrap();
    insert(&mut slow, T, 4200, 0).unwrap();
    assert_eq!(read_in(&mut slow, T).unwrap().len(), 1, "a batch is not seen before its commit");
    assert_eq!(code(add(&mut lost, T, 1, 1)), "42809");
    assert_eq!(code(delete(&mut lost, T, 1)), "42809");
    drop(lost);
    clock.0.store(40, SeqCst);
    store.wait_durable(slow.commit().unwrap()).unwrap();

    let expected: Vec<_> = (1..=4200).map(|offset| [offset, offset, first + i64::from(offset > 1), 50]).collect();
    assert_eq!(events(&store), expected);
    assert_eq!(events(&open(&disk.copy())), expected);
    store.merge(T, &Default::default()).unwrap();
    store.checkpoint(&Interrupt::default()).unwrap();
    assert_eq!(events(&open(&disk.copy())), expected);
}

#[test]
fn retention_and_truncate_drop_rows_but_never_reuse_an_offset() {
    let (disk, clock) = (SimulatedDisk::default(), Arc::new(SetClock::default()));
    let store = Store::open(disk.clone(), Options { clock: clock.clone(), ..manual() }).unwrap();
    create_as(&store, T, pair_stream(None));
    for key in 1..=4 {
        clock.0.store(10 * key, SeqCst);
        commit(&store, |transaction| insert(transaction, T, key, 0).unwrap());
    }
    let offsets = |store: &Store| events(store).iter().map(|event| event[0]).collect::<Vec<_>>();
    let retain = Some(Duration::from_secs(15));
    commit(&store, |transaction| transaction.set_retention(T, retain).unwrap());
    commit(&store, |vacuum| {
        vacuum.table(T, LockMode::ShareUpdateExclusive).unwrap();
        store.merge(T, &Default::default()).unwrap();
    });
    commit(&store, |transaction| insert(transaction, T, 1, 0).unwrap());
    let recovered = open(&disk.copy());
    assert_eq!((offsets(&store), offsets(&recovered)), (vec![3, 4, 5], vec![3, 4, 5]));
    assert_eq!(recovered.table(T).unwrap().kind(), TableKind::Stream { retain });

    commit(&store, |transaction| {
        insert(transaction, T, 7, 0).unwrap();
        transaction.truncate(T).unwrap();
    });
    let logged = disk.copy();
    store.close().unwrap();
    for store in [open(&logged), open(&disk)] {
        commit(&store, |transaction| insert(transaction, T, 1, 0).unwrap());
        assert_eq!(offsets(&store), [6]);
    }
}

#[test]
fn rows_expire_in_the_background() {
    let clock = Arc::new(SetClock::default());
    let store = Store::in_memory(Options { clock: clock.clone(), ..Options::default() }).unwrap();
    create_as(&store, T, pair_stream(Some(Duration::from_secs(5))));
    commit(&store, |transaction| load(transaction, T, 0..4200).unwrap());
    clock.0.store(10, SeqCst);
    commit(&store, |transaction| insert(transaction, T, -1, 0).unwrap());
    eventually(|| store.table(T).unwrap().rows() == 1);
    assert_eq!(events(&store)[0][..2], [4201, -1]);
}

#[test]
fn whole_loads_expire_at_once_and_old_snapshots_keep_them() {
    let (disk, clock) = (SimulatedDisk::default(), Arc::new(SetClock::default()));
    let store = Store::open(disk.clone(), Options { clock: clock.clone(), ..manual() }).unwrap();
    create_as(&store, T, pair_stream(Some(Duration::from_secs(15))));
    for (second, keys) in [(0, 0..4200), (1, 4200..4201), (2, 4201..8500), (10, 8500..12_700)] {
        clock.0.store(second, SeqCst);
        commit(&store, |transaction| load(transaction, T, keys).unwrap());
    }
    let before = begin(&store).start_statement(Access::Read);
    clock.0.store(20, SeqCst);
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(records(&store.table(T).unwrap(), &before).len(), 12_700);
    assert_eq!(store.table(T).unwrap().rows(), 4200);
    // The keys have left with their rows.
    commit(&store, |transaction| insert(transaction, T, 7, 0).unwrap());
    for store in [&store, &open(&disk.copy())] {
        assert!(events(store).iter().map(|event| event[0]).eq(8501..=12_701));
    }
}
